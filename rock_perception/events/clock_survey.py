"""The clocks of TF and of the L515, against the events' own.

Each says how far the picture moved between two of its stamps. The events say that too, and the two
stories fit at only one offset, provided that the rig's speed varies.
"""

from collections import deque
from typing import NamedTuple

import numpy as np

from rock_perception.events import patches
from rock_perception.events.clock_offset import ClockOffset, Fix
from rock_perception.events.sightings import Sighting
from rock_perception.events.windows import RATE_HZ, SECOND_NS, tick_stamp_ns
from rock_perception.geometry.rectification import Rectification

SURVEY_TICKS, PERIOD_TICKS = 4 * RATE_HZ, 20 * RATE_HZ  # of motion; clocks drift slowly
PICTURE_AGE_NS = 15_000_000  # the quick channel shows the roof where it was this long ago
LAGS_S = np.arange(-2.5, 2.5, 0.01)  # about the offset that the order of delivery suggests
LONGEST_MOVE_NS = SECOND_NS // 2
FARTHEST_PX = 44  # between two of the L515's shots
LEAST_MOVES, MOST_MOVES = 4, 100
MOVE_NOISE_PX = 0.15
GREATEST_SIGMA_S = 0.012
MOST_FIXES = 4000


class _Move(NamedTuple):
    start_ns: int
    end_ns: int
    shift_px: np.ndarray  # of the picture's centre


class _Reference:
    """One other clock."""

    def __init__(self, offset: ClockOffset) -> None:
        self.offset = offset
        self.moves = deque[_Move](maxlen=MOST_MOVES)
        self._last: tuple[int, np.ndarray] | None = None

    def before(self, stamp_ns: int, state: np.ndarray) -> tuple[int, np.ndarray] | None:
        """The pose or picture before this one, if that was a moment ago."""
        last, self._last = self._last, (stamp_ns, state)
        if last and not 0 < stamp_ns - last[0] < SURVEY_TICKS * SECOND_NS / RATE_HZ:
            self.moves.clear()
        return last if last and 0 < stamp_ns - last[0] < LONGEST_MOVE_NS else None

    def fit(self, steps_px: dict[int, np.ndarray]) -> None:
        """A survey's later fit replaces its earlier one, and any from a loop's last pass."""
        if len(self.moves) >= LEAST_MOVES and (fix := _fit(steps_px, list(self.moves))):
            began_ns = tick_stamp_ns(min(steps_px))
            older = [f for f in self.offset.fixes[-MOST_FIXES:] if f.event_ns < began_ns]
            self.offset = ClockOffset((*older, fix))


class ClockSurvey:
    """Watches for four seconds in every twenty."""

    def __init__(self, host: ClockOffset, l515: ClockOffset) -> None:
        self.host, self.l515 = _Reference(host), _Reference(l515)
        self._steps_px: dict[int, np.ndarray] = {}  # the picture's motion into each tick
        self.ticks = 0  # since the last survey began
        self._disparity_px = 0.0

    @property
    def is_watching(self) -> bool:
        return self.ticks < SURVEY_TICKS

    def restart(self) -> None:
        self.ticks = 0
        self._steps_px.clear()

    def tick(self, sighting: Sighting | None) -> None:
        if not self.is_watching:
            self.ticks += 1
            if self.ticks == PERIOD_TICKS:
                self.restart()
        elif sighting:
            self.ticks += 1
            if sighting.motion_px is not None:
                self._steps_px[sighting.tick] = sighting.motion_px
            if sighting.rows:
                self._disparity_px = -np.median(sighting.pair.shifts_px[sighting.pair.found, 0])
            if self.ticks % RATE_HZ == 0:
                self.fit()

    def fit(self) -> None:
        for reference in (self.host, self.l515) if self._steps_px else ():
            reference.fit(self._steps_px)

    def add_pose(self, stamp_ns: int, odom_from_view: np.ndarray, pair: Rectification) -> None:
        before = self.host.before(stamp_ns, odom_from_view)
        if before and self._disparity_px > 0:
            focal_px = pair.left.camera.fx
            roof = 0, 0, focal_px * pair.baseline_m / self._disparity_px, 1
            x, y, z, _ = np.linalg.solve(odom_from_view, before[1] @ roof)
            if z > 0:
                self.host.moves.append(_Move(before[0], stamp_ns, focal_px * np.array([x, y]) / z))

    def add_shot(self, stamp_ns: int, depth_m: np.ndarray, pair: Rectification) -> None:
        relief, camera = patches.relief(depth_m), pair.left.camera
        if (before := self.l515.before(stamp_ns, relief)) and before[1].shape == relief.shape:
            reach_px = -FARTHEST_PX, FARTHEST_PX
            matches = patches.match(before[1], relief, reach_px, reach_px)
            if (shift_px := matches.motion_px(np.array([camera.cx, camera.cy]))) is not None:
                self.l515.moves.append(_Move(before[0], stamp_ns, shift_px))


def _fit(steps_px: dict[int, np.ndarray], moves: list[_Move]) -> Fix | None:
    ticks = sorted(steps_px)
    now_ns = tick_stamp_ns(ticks[-1])
    spans_s = np.array([(m.start_ns, m.end_ns) for m in moves]) - moves[-1].end_ns
    spans_s, shifts_px = spans_s / SECOND_NS, np.array([m.shift_px for m in moves])

    def misfits(lags_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean squared difference at each lag, and over how many moves."""
        seen_px = _travel_px(steps_px, ticks, spans_s - lags_s[:, None, None])
        known = np.isfinite(seen_px[..., :1])
        seen_px, told_px = np.nan_to_num(seen_px), shifts_px * known
        # The roof's slope and the lens make one story a little larger than the other.
        gain = (seen_px * told_px).sum((1, 2)) / ((seen_px**2).sum((1, 2)) + 1e-9)
        errors_px = told_px - np.clip(gain, 0.8, 1.25)[:, None, None] * seen_px
        counts = known.sum((1, 2))
        return (errors_px**2).sum((1, 2)) / np.maximum(counts, 1) + MOVE_NOISE_PX**2, counts

    misfit, counts = misfits(LAGS_S)
    misfit[counts < max(LEAST_MOVES, counts.max() / 2)] = np.inf
    best = int(misfit.argmin())
    rivals = misfit[abs(LAGS_S - LAGS_S[best]) > 0.15]
    if not (np.isfinite(rivals).any() and rivals.min() > 3 * misfit[best]):
        return None
    near_s = np.linspace(-0.02, 0.02, 9)
    curve, slope, _ = np.polyfit(near_s, misfits(LAGS_S[best] + near_s)[0], 2)
    independent = min(counts[best], 2 * len(ticks) / RATE_HZ + 2)
    if curve * independent * GREATEST_SIGMA_S**2 < misfit[best] or abs(slope) > 0.04 * curve:
        return None
    lag_s = LAGS_S[best] - slope / (2 * curve)
    return Fix(now_ns, moves[-1].end_ns - now_ns + PICTURE_AGE_NS + round(lag_s * SECOND_NS))


def _travel_px(
    steps_px: dict[int, np.ndarray], ticks: list[int], spans_s: np.ndarray
) -> np.ndarray:
    """The motion over spans of time that count from the last tick; NaN where any is unknown."""
    ends_s = (np.array(ticks) - ticks[-1]) / RATE_HZ
    path = np.cumsum([(*steps_px[tick], 1 / RATE_HZ) for tick in ticks], axis=0)
    across_px, down_px, watched_s = (np.diff(np.interp(spans_s, ends_s, p)) for p in path.T)
    whole = watched_s > np.diff(spans_s) - 1e-6
    return np.where(whole, np.concatenate([across_px, down_px], axis=-1), np.nan)

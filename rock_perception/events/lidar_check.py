"""Stereo depth against the L515's. It shows the knocks in yaw, which leave the rows aligned."""

from collections import deque
from typing import NamedTuple

import cv2
import numpy as np

from rock_perception.events import patches
from rock_perception.events.checks import LidarError
from rock_perception.events.clock_offset import ClockOffset
from rock_perception.events.sightings import Sighting
from rock_perception.events.windows import RATE_HZ, tick_stamp_ns

NEAR_NS = 250_000_000  # a shot disagrees only if no tick this near to it agrees
TIMED_NEAR_NS = 150_000_000  # or this near, once the L515's clock has been measured
SHOTS_IN_A_ROW = 3
TOLERATED_SHARE = 0.02  # of the disparity, since a near roof's slopes and straps blur a patch
RECOVERY = 0.7  # of the limit


class _Shot(NamedTuple):
    stamp_ns: int  # on the L515's clock
    nearness: np.ndarray  # the mean of 1 / depth over each pixel's patch, at half size


class LidarCheck:
    """Its verdict stands while the laser is off, since that mends no mount."""

    def __init__(self, error: LidarError | None = None, is_wrong: bool = False) -> None:
        self.error, self.is_wrong = error, is_wrong
        self.has_judged = False
        self._shots = deque[_Shot](maxlen=16)
        self._sightings = deque[Sighting](maxlen=3 * RATE_HZ)
        self._votes = deque[tuple[bool, LidarError]](maxlen=SHOTS_IN_A_ROW)

    def forget(self) -> None:
        self._sightings.clear()

    def add_shot(self, stamp_ns: int, depth_m: np.ndarray) -> None:
        if self._shots and stamp_ns < self._shots[-1].stamp_ns:
            self._shots.clear()
        coarse_m = depth_m[:: patches.SCALE, :: patches.SCALE]
        seen, square = np.isfinite(coarse_m), (patches.SIDE,) * 2
        share = cv2.blur(seen.astype(np.float32), square)
        total = cv2.blur(1 / np.where(seen, coarse_m, np.float32(np.inf)), square)
        self._shots.append(_Shot(stamp_ns, total / np.where(share > 0.7, share, np.nan)))

    def add_sighting(self, sighting: Sighting) -> None:
        if sighting.rows:
            self._sightings.append(sighting)

    def judge(
        self, now_ns: int, clock: ClockOffset, focal_baseline: float, limit_px: float
    ) -> None:
        """A shot waits for the ticks after it, so it does not matter when it was delivered."""
        while self._shots and clock.to_event_time(self._shots[0].stamp_ns) + NEAR_NS <= now_ns:
            shot = self._shots.popleft()
            self._vote(shot, clock, focal_baseline, limit_px)
            if len(self._votes) == SHOTS_IN_A_ROW and len({v for v, _ in self._votes}) == 1:
                self.is_wrong, self.has_judged = self._votes[0][0], True

    def _vote(
        self, shot: _Shot, clock: ClockOffset, focal_baseline: float, limit_px: float
    ) -> None:
        taken_ns = clock.to_event_time(shot.stamp_ns)
        near_ns = TIMED_NEAR_NS if clock.fixes else NEAR_NS
        apart_ns = {i: abs(tick_stamp_ns(s.tick) - taken_ns) for i, s in enumerate(self._sightings)}
        near = sorted((i for i in apart_ns if apart_ns[i] <= near_ns), key=apart_ns.__getitem__)
        if not near:
            return
        x, y = (self._sightings[near[0]].pair.pixels / patches.SCALE).astype(int).T
        true_px = focal_baseline * shot.nearness[y, x]
        stereo_px = [-self._sightings[i].pair.shifts_px[:, 0] for i in near]
        errors_px = [e[np.isfinite(e)] for e in stereo_px - true_px]
        if len(errors_px[0]) < patches.LEAST_PATCHES:
            return
        error_px, roof_px = float(np.median(errors_px[0])), float(np.nanmedian(true_px))
        limit_px = max(limit_px, TOLERATED_SHARE * roof_px) * (RECOVERY if self.is_wrong else 1)
        wrong = abs(error_px) > limit_px
        # Dust in the beam spoils some patches. A calibration spoils them all, and at every tick.
        if wrong and not all(
            np.mean(np.sign(error_px) * e > limit_px / 2) > 0.75 for e in errors_px if len(e)
        ):
            return
        depth_m = focal_baseline / max(roof_px + error_px, 0.1) - focal_baseline / roof_px
        self._votes.append((wrong, LidarError(error_px, depth_m)))
        errors = sorted((error for _, error in self._votes), key=lambda e: e.disparity_px)
        self.error = errors[len(errors) // 2]

"""Stereo depth against the L515's. It shows the knocks in yaw, which leave the rows aligned."""

from collections import deque
from typing import NamedTuple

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
LEAST_SEEN_SHARE = 0.7  # of a patch
ROUGHEST_SHARE = 0.1  # of its depth, between a patch's quartiles; more is dust, or a ledge
RECOVERY = 0.7  # of the limit


class _Shot(NamedTuple):
    stamp_ns: int  # on the L515's clock
    middle_m: np.ndarray  # of each patch; NaN where the L515 does not show it well
    front_m: np.ndarray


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
        self._shots.append(_Shot(stamp_ns, *_depths_of_patches(depth_m)))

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
        true_px = focal_baseline / shot.middle_m
        stereo_px = [-self._sightings[i].pair.shifts_px[:, 0] for i in near]
        errors_px = stereo_px[0] - true_px
        if np.isfinite(errors_px).sum() < patches.LEAST_PATCHES:
            return
        error_px, roof_px = float(np.nanmedian(errors_px)), float(np.nanmedian(true_px))
        limit_px = max(limit_px, TOLERATED_SHARE * roof_px) * (RECOVERY if self.is_wrong else 1)
        wrong = abs(error_px) > limit_px
        # Stereo may have seen only the mesh, or an edge, that is in front of a plain surface.
        front_px = focal_baseline / shot.front_m
        beyond_px = stereo_px - front_px if error_px > 0 else true_px - stereo_px
        # A wrong match spoils some patches. A calibration spoils them all, and at every tick.
        spoilt, compared = (beyond_px > limit_px / 2).sum(1), np.isfinite(beyond_px).sum(1)
        if wrong and (spoilt < 0.75 * compared).any():
            return
        depth_m = focal_baseline / max(roof_px + error_px, 0.1) - focal_baseline / roof_px
        self._votes.append((wrong, LidarError(error_px, depth_m)))
        errors = sorted((error for _, error in self._votes), key=lambda e: e.disparity_px)
        self.error = errors[len(errors) // 2]


def _depths_of_patches(depth_m: np.ndarray) -> np.ndarray:
    """The middle is a median, since a few echoes from dust near the lens would move every mean."""
    depths_m = np.sort(patches.patches_of(depth_m))
    seen = np.isfinite(depths_m).sum(axis=1)
    ranks = np.outer([0.05, 0.25, 0.5, 0.75], seen).astype(int)
    front_m, near_m, middle_m, far_m = depths_m[np.arange(len(seen)), ranks]
    whole = seen > LEAST_SEEN_SHARE * depths_m.shape[1]
    even = far_m - near_m < ROUGHEST_SHARE * middle_m
    return np.where(whole & even, [middle_m, front_m], np.nan)

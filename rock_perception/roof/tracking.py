"""Following the rig: which views go into the map, and whether the map still tells the truth."""

import math

import numpy as np

from rock_perception.roof.alignment import PoseNoise, fit_to_map
from rock_perception.roof.fusion import LEAST_RISE, fuse
from rock_perception.roof.layers import Layers
from rock_perception.roof.status import Status
from rock_perception.roof.view import Sight, View

VIEW_PERIOD_NS = 90_000_000  # every third tick: successive stacks are much alike
SILENCE_NS = 250_000_000  # a live camera may be quiet for a tick or two
LEAST_KNOWN_SHARE = 0.02
WIDE_SHARE = 0.25  # a view with less is of something that passes, or through mud
STILL_PX, BRISK_PX = 0.75, 5.25  # of motion between views; a slow rig sees more steel as rock
UNSEEN_PX = 25.0
REST_M, REST_SIGMAS = 0.01, 6.0  # how far a pose may stray with nothing seen to move
GREATEST_SPEED_M_S, LEAST_JUMP_M = 5.0, 0.15  # of the view's middle, across the roof
AROUND_MIDDLE = np.array([[1, -1, 0, 0], [0, 0, 1, -1], [3, 3, 3, 3]]) / 3  # rays, as columns
MISFITS_TO_RESTART = 3
VIEWS_TO_RECOVER = 6


class Tracker:
    def __init__(self, layers: Layers, pose_sigma_m: float = 0.0, confirmed: bool = True) -> None:
        self.layers, self.pose_noise = layers, PoseNoise(pose_sigma_m)
        self.revision = 0  # it changes whenever the map does
        self.restarts = 0
        self.has_poses = not confirmed
        self._confirmed = confirmed
        self._fault: Status | None = None
        self._live_ns: int | None = None
        self._tick: tuple[int, np.ndarray] | None = None  # the latest stamp with a pose, and that
        self._looked: tuple[int, np.ndarray] | None = None  # the same, for views that were fused
        self._saw: tuple[int, np.ndarray] | None = None  # and for those that were wide
        self._range_m, self._focal_px = 2.0, 325.0  # only to judge motion, until a view gives them
        self._usual_px = 0.0  # the motion that may pass before the next view is due
        self._misfits = self._recovering = 0
        self._rest, self._strayed = np.eye(4), False  # the pose when the pictures ceased

    def add(self, view: View) -> None:
        if view.live:
            self._live_ns = view.stamp_ns
        sight, pose = view.sight() if view.live else None, view.odom_from_camera
        self.has_poses |= view.expects_poses
        self._fault = self._fault_of(view)
        if view.lost_calibration:
            if self.layers.views.any():  # depth was wrong for a while before that was noticed
                self._restart(recovering=0)
            return
        if pose is None:
            if self.has_poses and sight and sight.known_depths_m()[1] >= WIDE_SHARE:
                self._confirmed = False
            return
        self.has_poses = True
        if self._has_jumped(view.stamp_ns, pose):
            self._restart()
        self._tick = view.stamp_ns, pose
        self._looked, self._saw = self._looked or self._tick, self._saw or self._tick
        self._check_rest(view.stamp_ns - self._saw[0], pose)
        due = view.stamp_ns - self._looked[0] >= VIEW_PERIOD_NS
        if not (sight and due and pose[2, 2] > LEAST_RISE):
            return
        depths_m, known_share = sight.known_depths_m()
        if known_share >= LEAST_KNOWN_SHARE:
            self._range_m, self._focal_px = float(np.median(depths_m)), sight.camera.fx
            self._look(sight, pose, wide=known_share >= WIDE_SHARE)

    @property
    def status(self) -> Status:
        if self._fault or not (self._tick and self._saw):
            return self._fault or Status.UNFUSED
        moved_px = self._moved_px(self._saw[1], self._tick[1])
        if self._strayed or moved_px > UNSEEN_PX + self._usual_px:
            return Status.MOVED_UNSEEN
        if self._recovering or self._misfits:
            return Status.POSE_WRONG if self._recovering else Status.UNCONFIRMED
        if not self.layers.views.any():
            return Status.MUST_MOVE
        if not self._confirmed:
            return Status.UNCONFIRMED
        return Status.MAPPING if self._tick[0] - self._saw[0] < SILENCE_NS else Status.PARKED

    def _fault_of(self, view: View) -> Status | None:
        if view.lost_calibration:
            return Status.CALIBRATION_LOST
        if self._live_ns is None or view.stamp_ns - self._live_ns > SILENCE_NS:
            return Status.CAMERA_DEAD
        if view.camera is None or (view.odom_from_camera is None and view.rig_from_camera is None):
            return Status.NO_CALIBRATION
        return Status.POSE_LOST if self.has_poses and view.odom_from_camera is None else None

    @property
    def _slack_m(self) -> float:
        return REST_M + REST_SIGMAS * self.pose_noise.sigma_m

    def _check_rest(self, blind_ns: int, pose: np.ndarray) -> None:
        if blind_ns < SILENCE_NS:
            self._rest = pose
            return
        strayed_m = self._moved_px(self._rest, pose) * self._range_m / self._focal_px
        if strayed_m > self._slack_m and self.layers.views.any():
            self._strayed, self._confirmed = True, False

    def _look(self, sight: Sight, pose: np.ndarray, wide: bool) -> None:
        assert self._looked
        then_ns, then = self._looked
        self._looked = sight.stamp_ns, pose
        moved_px = self._moved_px(then, pose)
        speed_px = moved_px * VIEW_PERIOD_NS / (sight.stamp_ns - then_ns)
        worth = float(np.clip((speed_px - STILL_PX) / (BRISK_PX - STILL_PX), 0, 1))
        middle_m = self._middle_m(pose)[:2]
        self.layers = self.layers.centred_on(middle_m)
        fit = fit_to_map(self.layers, sight, pose, middle_m, not self._confirmed) if wide else None
        if fit and fit.matches and (self._confirmed or np.hypot(*fit.shift_m) <= self._slack_m):
            self._confirmed, self._misfits = True, 0
            self._recovering = max(self._recovering - bool(worth), 0)
            pose = pose.copy()
            pose[:2, 3] += self.pose_noise.correction_m(fit.shift_m, self._range_m / self._focal_px)
        elif fit or (wide and not self._confirmed):
            self._misfits += 1
            if self._misfits >= MISFITS_TO_RESTART:
                self._restart()
        if wide:
            self._saw, self._usual_px, self._strayed = self._looked, 2 * speed_px, False
        if self._confirmed and not self._misfits:
            fuse(self.layers, sight, pose, worth)
            self.revision += 1

    def _restart(self, recovering: int = VIEWS_TO_RECOVER) -> None:
        self.layers, self.pose_noise = Layers.empty(len(self.layers.views)), PoseNoise()
        self._confirmed, self._misfits, self._recovering = True, 0, recovering
        self.revision += 1
        self.restarts += 1

    def _has_jumped(self, stamp_ns: int, pose: np.ndarray) -> bool:
        if self._tick is None:
            return False
        moved_m = self._moved_px(self._tick[1], pose) * self._range_m / self._focal_px
        return moved_m > LEAST_JUMP_M + GREATEST_SPEED_M_S * (stamp_ns - self._tick[0]) / 1e9

    def _middle_m(self, pose: np.ndarray) -> np.ndarray:
        return pose[:3, 3] + self._range_m * pose[:3, 2]

    def _moved_px(self, before: np.ndarray, after: np.ndarray) -> float:
        """About how far the picture moves: the mean for four points around its middle."""
        change = (after - before)[:3]
        moved = change[:, :3] @ AROUND_MIDDLE + change[:, 3:] / self._range_m
        return self._focal_px * sum(math.hypot(*each) for each in moved.T.tolist()) / 4

"""Watching the rig's clocks and mounts, and deciding whether its depth can be trusted."""

import math
from collections import deque

import numpy as np

from rock_perception.config import EventsConfig
from rock_perception.events.checks import Alignment, Checks, Clocks, Withheld
from rock_perception.events.clock_survey import ClockSurvey
from rock_perception.events.lidar_check import RECOVERY, LidarCheck
from rock_perception.events.sightings import Sighter, Sighting
from rock_perception.events.sync import LEAST_OFFSET_NS, Synchroniser
from rock_perception.events.windows import RATE_HZ, tick_stamp_ns
from rock_perception.geometry.rectification import Rectification

GLANCE_TICKS = 8  # a sound rig is measured at two ticks in this many
VOTES = 5  # the last sightings, of which most decide
ABSENT_TICKS = RATE_HZ // 2  # a camera that was away this long may have restarted
_ROW_FAULTS = Withheld.UNCHECKED, Withheld.UNMATCHED, Withheld.MISALIGNED, Withheld.SWAPPED


class RigMonitor:
    """It starts from `known`, or else in doubt. The verdicts depend on the input alone."""

    def __init__(self, known: Checks | None = None) -> None:
        self.checks = start = known or Checks(Withheld.UNCHECKED)
        in_doubt = start.withheld in (Withheld.UNCHECKED, Withheld.CLOCKS)
        self.sync = Synchroniser(start.clocks.right_offset_ns, trusted=not in_doubt)
        self.sync.is_proven = start.sync_is_proven
        self.survey = ClockSurvey(start.clocks.host, start.clocks.l515)
        self.lidar = LidarCheck(start.lidar_error, start.withheld is Withheld.LIDAR)
        self._row_fault = start.withheld if start.withheld in _ROW_FAULTS else None
        self._alignment = start.alignment
        self._pair: Rectification | None = None
        self._sighter: Sighter | None = None
        self._recent = deque[Sighting](maxlen=VOTES)
        self._last_tick: int | None = None
        self._absent_ticks = 0

    @property
    def wants_poses(self) -> bool:
        """Listening to a busy /tf is dear, and most of the time there is no need."""
        return self.survey.is_watching and bool(self._recent)

    def add_lidar(self, stamp_ns: int, depth_m: np.ndarray) -> None:
        """The L515's depth in the left rectified view, with its own stamp; five a second."""
        if self._pair and depth_m.shape[::-1] == self._pair.left.camera.size:
            self.lidar.add_shot(stamp_ns, depth_m)
            if self.survey.is_watching:
                self.survey.add_shot(stamp_ns, depth_m, self._pair)

    def add_pose(self, stamp_ns: int, odom_from_view: np.ndarray) -> None:
        """The left rectified camera's pose, with the stamp of TF. Ten a second will do."""
        if self._pair and self.survey.is_watching:
            self.survey.add_pose(stamp_ns, odom_from_view, self._pair)

    def tick(
        self, tick: int, left: np.ndarray, right: np.ndarray | None,
        pair: Rectification | None, config: EventsConfig,
    ) -> Checks:  # fmt: skip
        """Take both stacks of a tick. `sync.offset_ns` then holds for the next one."""
        self._follow_changes(tick, right is not None, pair)
        sighting, offset_ns = None, self.sync.offset_ns
        if self._sighter and right is not None and self._is_due(tick, config):
            sighting = self._sighter(tick, left, right)
            self._judge_rows(sighting, config.max_misalignment_px)
        lost = self._absent_ticks > 2 or self._row_fault in (
            Withheld.UNMATCHED,
            Withheld.MISALIGNED,
        )
        self.sync.tick(sighting, lost)
        self.survey.tick(sighting if sighting and sighting.rows else None)
        if self._pair:
            if sighting and self.sync.is_trusted and not self._row_fault:
                self.lidar.add_sighting(sighting)
            focal_baseline = self._pair.left.camera.fx * self._pair.baseline_m
            clock, limit_px = self.survey.l515.offset, config.max_lidar_error_px
            self.lidar.judge(tick_stamp_ns(tick), clock, focal_baseline, limit_px)
        if abs(self.sync.offset_ns - offset_ns) > LEAST_OFFSET_NS:
            self._doubt_rows()
        return self._checked()

    def conclude(self) -> Checks:
        """The best that can be said where the input ends."""
        self.sync.conclude()
        self.survey.fit()
        return self._checked()

    def _checked(self) -> Checks:
        self.checks = Checks(
            self._withheld(), self.clocks, self.sync.is_proven, self._alignment, self.lidar.error
        )
        return self.checks

    @property
    def clocks(self) -> Clocks:
        """An offset of the right camera that is still on trial is left out."""
        return Clocks(self.sync.trusted_offset_ns, self.survey.host.offset, self.survey.l515.offset)

    def _withheld(self) -> Withheld | None:
        fault, sync = self._row_fault, self.sync
        if sync.is_suspect and not (sync.is_harmless or fault is Withheld.SWAPPED):
            return Withheld.CLOCKS
        # Until the clocks are known to agree, they may be what puts the rows apart.
        if fault is Withheld.MISALIGNED and not (sync.is_trusted or self.checks.lost_calibration):
            return Withheld.UNCHECKED
        if fault:
            return fault
        if self.lidar.is_wrong:
            return Withheld.LIDAR
        return None if sync.is_trusted or sync.is_harmless else Withheld.UNCHECKED

    def _follow_changes(self, tick: int, paired: bool, pair: Rectification | None) -> None:
        jumped = self._last_tick is not None and tick != self._last_tick + 1
        self._last_tick, self._absent_ticks = tick, 0 if paired else self._absent_ticks + 1
        if jumped or self._absent_ticks == ABSENT_TICKS:
            self.sync.doubt()
            self.survey.restart()
            self.lidar.forget()
        if pair and pair.right and pair is not self._pair:
            if self._pair:
                self._doubt_rows()
                self.lidar = LidarCheck()
            self._pair, self._sighter = pair, Sighter(pair)
        elif not (pair and pair.right):
            self._sighter = None
        elif not self._sighter:
            self._sighter = Sighter(pair)

    def _doubt_rows(self) -> None:
        self._row_fault, self._alignment = Withheld.UNCHECKED, None
        self._recent.clear()
        self.lidar.forget()

    def _is_due(self, tick: int, config: EventsConfig) -> bool:
        last = self._recent[-1] if self._recent else None
        alarming = not (last and last.rows) or last.rows.worst_px > config.max_misalignment_px
        unsure = self._row_fault or not self.sync.is_trusted or alarming
        return bool(unsure or self.survey.is_watching or tick % GLANCE_TICKS < 2)

    def _judge_rows(self, sighting: Sighting, limit_px: float) -> None:
        if not (sighting.rows or sighting.mismatched) or self._pair is None:
            return
        self._recent.append(sighting)
        planes = sorted((s.rows for s in self._recent if s.rows), key=lambda rows: rows.worst_px)
        if planes:
            rows = planes[len(planes) // 2]
            pitch_deg = math.degrees(rows.centre_px / self._pair.left.camera.fx)
            self._alignment = Alignment(rows.worst_px, pitch_deg, math.degrees(rows.slope))
        if self._row_fault is Withheld.MISALIGNED:
            limit_px *= RECOVERY
        votes = [_fault_in(each, limit_px) for each in self._recent]
        # At the start, two good sightings will do.
        if votes.count(votes[-1]) > VOTES // 2 or (
            self._row_fault is Withheld.UNCHECKED and votes[-2:] == [None, None]
        ):
            self._row_fault = votes[-1]


def _fault_in(sighting: Sighting, limit_px: float) -> Withheld | None:
    if sighting.rows is None:
        return Withheld.UNMATCHED
    if sighting.swapped:
        return Withheld.SWAPPED
    return Withheld.MISALIGNED if sighting.rows.worst_px > limit_px else None

"""Watching the rig's clocks and mounts, and deciding whether its depth can be trusted."""

import math
from collections import deque

import numpy as np

from rock_perception.config import EventsConfig
from rock_perception.events.checks import Alignment, Checks, Clocks, Withheld
from rock_perception.events.clock_survey import ClockSurvey
from rock_perception.events.lidar_check import RECOVERY, LidarCheck
from rock_perception.events.planes import Plane
from rock_perception.events.sightings import NEAREST_M, Sighter, Sighting
from rock_perception.events.sync import LEAST_OFFSET_NS, Synchroniser
from rock_perception.events.windows import LONGEST_GAP_TICKS, RATE_HZ, SECOND_NS, tick_stamp_ns
from rock_perception.geometry.rectification import Rectification

GLANCE_TICKS = 8  # a sound rig is measured at two ticks in this many
VOTES = 5  # the last sightings, of which most decide
ABSENT_TICKS = RATE_HZ // 2  # a camera that was away this long may have restarted
WAIT_TICKS = RATE_HZ // 2  # how long depth waits for a check, if nothing speaks against it
BLAME_TICKS = RATE_HZ  # rows that are apart for this long are not just a clock's doing
LATEST_SHOT_NS = SECOND_NS // 2  # one stamped farther from the events may be on another clock
_ROW_FAULTS = Withheld.UNCHECKED, Withheld.UNMATCHED, Withheld.MISALIGNED, Withheld.SWAPPED


class RigMonitor:
    """It starts from `known`, or else in doubt. The verdicts depend on the input alone."""

    def __init__(self, known: Checks | None = None, nearest_m: float = NEAREST_M) -> None:
        self._nearest_m = nearest_m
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
        self._recent = deque[Plane | None](maxlen=VOTES)
        self._votes = deque[Withheld | None](maxlen=VOTES)
        self._last_tick: int | None = None
        self._absent_ticks = self._waited_ticks = self._misaligned_ticks = 0
        self._has_moved = False

    @property
    def wants_poses(self) -> bool:
        """Listening to a busy /tf is dear, and most of the time there is no need."""
        return self.survey.is_watching and bool(self._recent)

    def add_lidar(self, stamp_ns: int, depth_m: np.ndarray) -> None:
        """The L515's depth in the left rectified view, with its own stamp; five a second."""
        if self._pair and depth_m.shape[::-1] == self._pair.left.camera.size:
            on_time = abs(stamp_ns - tick_stamp_ns(self._last_tick or 0)) < LATEST_SHOT_NS
            if on_time or self.survey.l515.offset.fixes:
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
        if self._sighter and right is not None and self._is_due(tick):
            sighting = self._sighter(tick, left, right)
            self._count_wait(sighting)
            self._judge_rows(sighting, config.max_misalignment_px)
        misaligned = self._row_fault is Withheld.MISALIGNED
        self._misaligned_ticks = self._misaligned_ticks + 1 if misaligned else 0
        self.sync.tick(sighting, misaligned or self._row_fault is Withheld.UNMATCHED)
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

    def restart(self) -> None:
        """Drivers that start again have new clocks. A knock is not forgotten."""
        self.sync.restart()
        self._doubt_clocks()

    def conclude(self) -> Checks:
        """The best that can be said where the input ends."""
        self.sync.conclude()
        self.survey.fit()
        self._waited_ticks, self._misaligned_ticks = WAIT_TICKS, BLAME_TICKS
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
        """Only evidence withholds depth for long. A sparse scene may never give any."""
        fault, sync = self._row_fault, self.sync
        if sync.is_suspect and fault is not Withheld.SWAPPED:
            return Withheld.CLOCKS
        # Until the clocks are known to agree, they may be what puts the rows apart.
        blamed = sync.is_proven or self._misaligned_ticks >= BLAME_TICKS
        if fault is Withheld.MISALIGNED and not (blamed or self.checks.lost_calibration):
            return Withheld.UNCHECKED
        if fault and fault.is_fault:
            return fault
        if self.lidar.is_wrong:
            return Withheld.LIDAR
        waits = self._waited_ticks < WAIT_TICKS and (fault or not sync.is_trusted)
        return Withheld.UNCHECKED if waits or sync.is_closing_in else None

    def _count_wait(self, sighting: Sighting) -> None:
        """A rig that starts parked waits once more, when its first motion allows a check."""
        self._waited_ticks += 1
        if sighting.rows and sighting.motion_px is not None and not self._has_moved:
            self._waited_ticks, self._has_moved = 0, True

    def _follow_changes(self, tick: int, paired: bool, pair: Rectification | None) -> None:
        # A short gap is only a busy node that has skipped ahead.
        jumped = self._last_tick is not None and not 0 < tick - self._last_tick <= LONGEST_GAP_TICKS
        self._last_tick, self._absent_ticks = tick, 0 if paired else self._absent_ticks + 1
        if jumped or self._absent_ticks == ABSENT_TICKS:
            self._doubt_clocks()
        if pair and pair.right and pair is not self._pair:
            if self._pair:
                self._doubt_rows()
                self.lidar = LidarCheck()
            self._pair, self._sighter = pair, Sighter(pair, self._nearest_m)
        elif not (pair and pair.right):
            self._sighter = None
        elif not self._sighter:
            self._sighter = Sighter(pair, self._nearest_m)

    def _doubt_clocks(self) -> None:
        self._waited_ticks, self._has_moved = 0, False
        self.sync.doubt()
        self.survey.restart()
        self.lidar.forget()

    def _doubt_rows(self) -> None:
        self._row_fault, self._alignment, self._waited_ticks = Withheld.UNCHECKED, None, 0
        self._recent.clear()
        self._votes.clear()
        self.lidar.forget()

    def _is_due(self, tick: int) -> bool:
        sound = self._votes and not (self._votes[-1] or self._row_fault) and self.sync.is_trusted
        return not sound or self.survey.is_watching or tick % GLANCE_TICKS < 2

    def _judge_rows(self, sighting: Sighting, limit_px: float) -> None:
        if not (sighting.rows or sighting.mismatched) or self._pair is None:
            return
        limit_px *= RECOVERY if self._row_fault is Withheld.MISALIGNED else 1
        vote, votes = _fault_in(sighting, limit_px + self.sync.row_doubt_px), self._votes
        rows = sighting.rows
        if rows and vote is Withheld.MISALIGNED and rows.worst_px < limit_px + rows.doubt_px:
            return
        self._recent.append(rows)
        self._measure_alignment(self._pair.left.camera.fx)
        if self.sync.is_proven and votes and vote is not votes[-1]:
            # A knock, or its mending, at a change of speed would look like a clock's offset.
            self.sync.forget_rows()
        seconded = list(votes)[-1:] == [vote]
        votes.append(vote)
        # At the start, two good sightings will do.
        starts_well = self._row_fault is Withheld.UNCHECKED and seconded and not vote
        if starts_well or votes.count(vote) > VOTES // 2:
            self._row_fault = vote

    def _measure_alignment(self, focal_px: float) -> None:
        if planes := sorted(filter(None, self._recent), key=lambda rows: rows.worst_px):
            rows = planes[len(planes) // 2]
            pitch_deg, roll_deg = map(math.degrees, (rows.centre_px / focal_px, rows.slope))
            self._alignment = Alignment(rows.worst_px, pitch_deg, roll_deg)


def _fault_in(sighting: Sighting, limit_px: float) -> Withheld | None:
    if sighting.rows is None:
        return Withheld.UNMATCHED
    if sighting.swapped:
        return Withheld.SWAPPED
    return Withheld.MISALIGNED if sighting.rows.worst_px > limit_px else None

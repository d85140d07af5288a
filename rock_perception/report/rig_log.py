"""What is remembered of a run's checks of the clocks and the calibration."""

from collections import Counter

from rock_perception.events.accumulator import EventFrame
from rock_perception.events.advice import why_withheld
from rock_perception.events.checks import Alignment, Checks, Clocks, LidarError, Withheld
from rock_perception.events.clock_offset import ClockOffset
from rock_perception.events.sync import LEAST_OFFSET_NS
from rock_perception.events.windows import RATE_HZ
from rock_perception.report.summary import ClockSummary, RigSummary, WithheldSpan

MOST_SPANS = 100


class RigLog:
    def __init__(self) -> None:
        self.clocks, self.sync_is_proven = Clocks(), False
        self.right_offset_ns = self.ticks_before_offset = 0  # of the latest correction
        self.alignment: Alignment | None = None
        self.lidar_error: LidarError | None = None
        self.withheld_ticks: Counter[Withheld] = Counter()
        self.first: dict[Withheld, tuple[float, Checks]] = {}  # when each cause began, and how
        self._spans: list[WithheldSpan] = []

    def add(self, frame: EventFrame, ticks_before: int) -> dict[str, float]:
        """Gives the tick's figures for the timeline."""
        checks, figures = frame.checks, {}
        if abs(checks.clocks.right_offset_ns - self.right_offset_ns) > LEAST_OFFSET_NS:
            self.ticks_before_offset = ticks_before
        self.clocks, self.right_offset_ns = checks.clocks, checks.clocks.right_offset_ns
        self.sync_is_proven |= checks.sync_is_proven
        if not (frame.right and frame.rectification and frame.rectification.right):
            return {}
        if rows := checks.alignment:
            figures['misalignment_px'] = rows.worst_px
            self.alignment = max(self.alignment or rows, rows, key=lambda each: each.worst_px)
        if error := checks.lidar_error:
            figures['lidar_error_px'] = abs(error.disparity_px)
            errors = self.lidar_error or error, error
            self.lidar_error = max(errors, key=lambda each: abs(each.disparity_px))
        if checks.withheld:
            self._withhold(checks.withheld, checks, ticks_before)
        return figures

    def main_cause(self) -> str:
        """Of withheld depth, in plain words."""
        faults = [reason for reason, _ in self.withheld_ticks.most_common() if reason.is_fault]
        return why_withheld(self.first[faults[0]][1]) if faults else ''

    def summary(self) -> RigSummary:
        return RigSummary(
            sync_is_proven=self.sync_is_proven,
            host_clock=_clock_summary(self.clocks.host),
            l515_clock=_clock_summary(self.clocks.l515),
            alignment=self.alignment,
            lidar_error=self.lidar_error,
            withheld_ticks=dict(self.withheld_ticks),
            withheld_spans=self._spans,
        )

    def _withhold(self, reason: Withheld, checks: Checks, ticks_before: int) -> None:
        from_s, to_s = (round(ticks / RATE_HZ, 3) for ticks in (ticks_before, ticks_before + 1))
        self.withheld_ticks[reason] += 1
        self.first.setdefault(reason, (from_s, checks))
        if self._spans and (self._spans[-1].reason, self._spans[-1].to_s) == (reason, from_s):
            self._spans[-1].to_s = to_s
        elif len(self._spans) < MOST_SPANS:
            self._spans.append(WithheldSpan(reason=reason, from_s=from_s, to_s=to_s))


def _clock_summary(clock: ClockOffset) -> ClockSummary:
    lead_ms = None if clock.lead_ns is None else round(clock.lead_ns / 1e6, 1)
    return ClockSummary(lead_ms=lead_ms, drift_ppm=clock.drift_ppm, corrected=clock.is_corrected)

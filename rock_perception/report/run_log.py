"""What is remembered of a run. Its size does not depend on the run's length."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from rock_perception.classes import Surface
from rock_perception.events.filters import FLICKERING
from rock_perception.events.packet import SIDES, EventPacket, Side
from rock_perception.events.windows import RATE_HZ
from rock_perception.pipeline import Result
from rock_perception.recordings.sources import Sources
from rock_perception.report.rig_log import RigLog
from rock_perception.report.summary import CameraSummary

SERIES = (
    'left_rate', 'right_rate', 'rock', 'not_rock', 'unknown', 'with_depth', 'range_m',
    'misalignment_px', 'lidar_error_px',
    'paired_with_depth',  # over only the ticks that had both cameras
)  # fmt: skip
TIMELINE_BINS = 400
MOST_MOMENTS = 8
FLICKER_FLOOR_EVENTS = 1000  # fewer events lean to one polarity by chance
_SAMPLE = np.s_[::4, ::4]


@dataclass(frozen=True)
class Moment:
    """The pictures of one tick."""

    time_s: float
    event_image: np.ndarray
    classes: np.ndarray
    depth_m: np.ndarray | None


class Timeline:
    """The mean of each series over bins of ticks, which widen as the run goes on."""

    def __init__(self) -> None:
        self._sums, self._counts = np.zeros((2, TIMELINE_BINS, len(SERIES)))
        self._ticks, self._ticks_per_bin = 0, 1

    def add(self, values: dict[str, float]) -> None:
        if self._ticks == TIMELINE_BINS * self._ticks_per_bin:
            self._ticks_per_bin *= 2
            for table in self._sums, self._counts:
                merged = table[::2] + table[1::2]
                table[:] = np.vstack([merged, np.zeros_like(merged)])
        for name, value in values.items():
            cell = self._ticks // self._ticks_per_bin, SERIES.index(name)
            self._sums[cell] += value
            self._counts[cell] += 1
        self._ticks += 1

    def series(self, name: str) -> np.ndarray:
        """NaN where nothing is known."""
        cells = np.s_[: -(-self._ticks // self._ticks_per_bin), SERIES.index(name)]
        return self._sums[cells] / np.where(self._counts[cells], self._counts[cells], np.nan)

    def mean(self, name: str) -> float | None:
        column = SERIES.index(name)
        count = self._counts[:, column].sum()
        return float(self._sums[:, column].sum() / count) if count else None


class RunLog:
    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        names = sources.names
        self.cameras = {side: CameraSummary(source=names[side]) for side in SIDES if side in names}
        self.ticks = self.depth_ticks = 0
        self.rig = RigLog()
        self.cut: str | None = None  # why the file could not be read to its end
        self.timeline = Timeline()
        self.moments: list[Moment] = []
        self._ticks_per_moment = 1
        self._skipped: Counter[str] = Counter()
        self._first_reasons: dict[str, str] = {}

    @property
    def duration_s(self) -> float:
        return round(self.ticks / RATE_HZ, 3)

    def skip(self, source: str, reason: str) -> None:
        self._skipped[source] += 1
        self._first_reasons.setdefault(source, reason)

    def faults(self) -> list[str]:
        """What could not be read or used."""
        faults = [
            f'Skipped {count:,} of the messages on {source}. {self._first_reasons[source]}'
            for source, count in self._skipped.items()
        ]
        if self.cut is not None:
            faults.insert(0, f'The recording is damaged, and the results stop there ({self.cut}).')
        return faults

    def add_packet(self, side: Side, packet: EventPacket) -> None:
        camera, stamps_ns = self.cameras[side], packet.events['stamp_ns']
        if len(stamps_ns):
            camera.last_ns = int(stamps_ns[-1])
            if camera.first_ns is None:
                camera.first_ns = int(stamps_ns[0])
        camera.width, camera.height = packet.width, packet.height

    def add_counts(self, counts: dict[Side, Counter[str]]) -> None:
        for side, camera in self.cameras.items():
            camera.events, camera.mistimed_events = counts[side]['events'], counts[side]['mistimed']
            camera.clock_resets = counts[side]['clock_resets']

    def add_result(self, result: Result) -> None:
        rig_figures, withheld = self.rig.add(result.frame, self.ticks), result.checks.withheld
        self.ticks += 1
        depth = None if withheld and withheld.is_fault else result.depth
        self.depth_ticks += depth is not None
        depth_m = depth.depth_m if depth else None
        self.timeline.add(
            rig_figures | self._camera_figures(result) | _roof_figures(result, depth_m)
        )
        if self.ticks % self._ticks_per_moment == 0:
            pictures = result.frame.left.image, result.segmentation.classes, depth_m
            self.moments.append(Moment(self.duration_s, *pictures))
        if len(self.moments) == MOST_MOMENTS:
            self.moments, self._ticks_per_moment = self.moments[1::2], 2 * self._ticks_per_moment

    def _camera_figures(self, result: Result) -> dict[str, float]:
        rates = {}
        for side, camera in self.cameras.items():
            view = getattr(result.frame, side)
            rates[f'{side}_rate'] = view.health.events * RATE_HZ / 1e6 if view else 0.0
            camera.silent_ticks += not (view and view.health.live)
            if view:
                health = view.health
                camera.noise_events += health.noise
                camera.outside_events += health.outside
                camera.hot_pixels = max(camera.hot_pixels, health.hot_pixels)
                enough = health.events - health.noise >= FLICKER_FLOOR_EVENTS
                camera.flicker_ticks += health.burst or (enough and health.flicker >= FLICKERING)
        return rates


def _roof_figures(result: Result, depth_m: np.ndarray | None) -> dict[str, float]:
    """Shares of the view in per cent, and the middle distance."""
    classes = result.segmentation.classes[_SAMPLE]
    rock, unknown = (
        100 * float(np.mean(classes == s.value)) for s in (Surface.ROCK, Surface.UNKNOWN)
    )
    figures = {
        'rock': rock,
        'not_rock': 100 - rock - unknown,
        'unknown': unknown,
        'with_depth': 0.0,
    }
    if depth_m is not None and (known := np.isfinite(depth_m[_SAMPLE])).any():
        figures['with_depth'] = 100 * float(known.mean())
        figures['range_m'] = float(np.median(depth_m[_SAMPLE][known]))
    left, right = result.frame.left, result.frame.right
    if depth_m is not None and left.health.live and right and right.health.live:
        figures['paired_with_depth'] = figures['with_depth']
    return figures

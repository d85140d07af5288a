"""The stages in order. The nodes drive the same objects, so a replay and the rig agree."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from threading import Event

from rock_perception.config import Config
from rock_perception.events.accumulator import EventAccumulator, EventFrame
from rock_perception.events.checks import Checks
from rock_perception.events.monitor import RigMonitor
from rock_perception.events.packet import EventPacket, Side
from rock_perception.geometry.rectification import Rectification
from rock_perception.inference.depth_memory import DepthMemory
from rock_perception.inference.mask_memory import MaskMemory
from rock_perception.inference.segmentation import Segmentation, Segmenter
from rock_perception.inference.stereo import Depth, StereoMatcher


@dataclass(frozen=True)
class Result:
    """Everything that is known at one tick."""

    frame: EventFrame
    segmentation: Segmentation
    depth: Depth | None  # None without a calibrated stereo pair, and all NaN while it is withheld

    @property
    def checks(self) -> Checks:
        """Whether depth is `withheld`, whether for `lost_calibration`, and the `clocks`."""
        return self.frame.checks


class Perceiver:
    """The networks. Frames `begin` in order, and may then be perceived on several threads."""

    def __init__(self, config: Config) -> None:
        self.segmenter = Segmenter(config.segmentation)
        self.matcher = StereoMatcher(config.stereo)
        self._masks, self._depths, self._last_is_done = MaskMemory(), DepthMemory(), Event()
        self._last_is_done.set()

    def perceive(self, frame: EventFrame) -> Result:
        return self.begin(frame)()

    def begin(self, frame: EventFrame) -> Callable[[], Result]:
        """The job must be run, since the next frame's job ends by waiting for it."""
        turn, self._last_is_done = self._last_is_done, Event()
        return partial(self._perceive, frame, turn, self._last_is_done)

    def _perceive(self, frame: EventFrame, turn: Event, done: Event) -> Result:
        left, right, pair = frame.left.stack, frame.trusted_right_stack, frame.rectification
        try:
            chances, depth = self.segmenter.chances(left, frame.stamp_ns), None
            if right is not None and pair and pair.right:
                depth = self.matcher(left, right, pair.left.camera.fx, pair.baseline_m)
            turn.wait()
            chances = self._masks.add(chances, left, frame.stamp_ns)
            if depth:
                depth = self._depths.add(depth, left, frame.stamp_ns)
        finally:
            done.set()
        return Result(frame, chances.decided(self.segmenter.config.rock_threshold), depth)


class Pipeline(Perceiver):
    """Event packets in; rock masks and roof depth out, 30 times a second."""

    def __init__(
        self, config: Config, rectification: Rectification | None = None,
        known: Checks | None = None,
    ) -> None:  # fmt: skip
        """Depth waits for the rig's first check, unless its result is `known`, as `Checks()`."""
        super().__init__(config)
        monitor = RigMonitor(known, config.stereo.min_range_m)
        self.accumulator = EventAccumulator(config.events, rectification, monitor)

    def add(self, side: Side, packet: EventPacket) -> Iterator[Result]:
        return map(self.perceive, self.accumulator.add(side, packet))

    def flush(self) -> Iterator[Result]:
        return map(self.perceive, self.accumulator.flush())

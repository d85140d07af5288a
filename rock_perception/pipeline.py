"""The stages in order. The nodes drive the same objects, so a replay and the rig agree."""

from collections.abc import Iterator
from dataclasses import dataclass

from rock_perception.config import Config
from rock_perception.events.accumulator import EventAccumulator, EventFrame
from rock_perception.events.checks import Checks
from rock_perception.events.monitor import RigMonitor
from rock_perception.events.packet import EventPacket, Side
from rock_perception.geometry.rectification import Rectification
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
    """The stages that keep no state, so frames may be perceived on several threads at once."""

    def __init__(self, config: Config) -> None:
        self.segmenter = Segmenter(config.segmentation)
        self.matcher = StereoMatcher(config.stereo)

    def perceive(self, frame: EventFrame) -> Result:
        segmentation = self.segmenter(frame.left.stack)
        pair, right, depth = frame.rectification, frame.trusted_right_stack, None
        if right is not None and pair and pair.right:
            depth = self.matcher(frame.left.stack, right, pair.left.camera.fx, pair.baseline_m)
        return Result(frame, segmentation, depth)


class Pipeline(Perceiver):
    """Event packets in; rock masks and roof depth out, 30 times a second."""

    def __init__(
        self, config: Config, rectification: Rectification | None = None,
        known: Checks | None = None,
    ) -> None:  # fmt: skip
        """Depth waits for the rig's first check, unless its result is `known`, as `Checks()`."""
        super().__init__(config)
        self.accumulator = EventAccumulator(config.events, rectification, RigMonitor(known))

    def add(self, side: Side, packet: EventPacket) -> Iterator[Result]:
        return map(self.perceive, self.accumulator.add(side, packet))

    def flush(self) -> Iterator[Result]:
        return map(self.perceive, self.accumulator.flush())

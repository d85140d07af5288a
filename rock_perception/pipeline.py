"""The stages in order. The nodes drive the same objects, so a replay and the rig agree."""

from collections.abc import Iterator
from dataclasses import dataclass

from rock_perception.config import Config
from rock_perception.events.accumulator import EventAccumulator, EventFrame
from rock_perception.events.packet import EventPacket, Side
from rock_perception.geometry.rectification import Rectification
from rock_perception.inference.segmentation import Segmentation, Segmenter
from rock_perception.inference.stereo import Depth, StereoMatcher


@dataclass(frozen=True)
class Result:
    """Everything that is known at one tick."""

    frame: EventFrame
    segmentation: Segmentation
    depth: Depth | None  # None without a calibrated stereo pair


class Pipeline:
    """Event packets in; rock masks and roof depth out, 30 times a second."""

    def __init__(self, config: Config, rectification: Rectification | None = None) -> None:
        self.accumulator = EventAccumulator(config.events, rectification)
        self.segmenter = Segmenter(config.segmentation)
        self.matcher = StereoMatcher(config.stereo)

    def add(self, side: Side, packet: EventPacket) -> Iterator[Result]:
        return map(self.perceive, self.accumulator.add(side, packet))

    def flush(self) -> Iterator[Result]:
        return map(self.perceive, self.accumulator.flush())

    def perceive(self, frame: EventFrame) -> Result:
        """Keeps no state, so frames may be perceived on several threads at once."""
        segmentation = self.segmenter(frame.left.stack)
        pair, depth = frame.rectification, None
        if frame.right and pair and pair.right:
            depth = self.matcher(
                frame.left.stack, frame.right.stack, pair.left.camera.fx, pair.baseline_m
            )
        return Result(frame, segmentation, depth)

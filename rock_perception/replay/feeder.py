"""From a recording's items to event frames, with the calibration and checks that go with them."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from rock_perception.config import Config
from rock_perception.errors import InputError
from rock_perception.events.accumulator import EventAccumulator, EventFrame
from rock_perception.events.monitor import RigMonitor
from rock_perception.events.packet import Side
from rock_perception.recordings.recording import Events, Item, SensorImage, SensorInfo, Transforms
from rock_perception.replay.recorded_calibration import RecordedCalibration
from rock_perception.replay.references import References


class Feeder:
    def __init__(
        self, calibration: RecordedCalibration, config: Config, monitor: RigMonitor
    ) -> None:
        self._accumulator = EventAccumulator(config.events, monitor=monitor)
        self._calibration, self._monitor, self._lidar = calibration, monitor, config.lidar
        self._references = References(calibration.known, config.frames)
        self.poses = self._references.poses  # all of TF that has been fed
        self._sizes: dict[Side, tuple[int, int]] = {}

    def feed(self, item: Item) -> Iterator[EventFrame]:
        """An InputError says that the item held a transform which cannot be used."""
        match item:
            case Events(side, packet):
                if self._sizes.get(side) != (size := (packet.width, packet.height)):
                    self._sizes[side] = size
                    self._calibration.known.set_size(side, size)
                    self._rectify()
                return self._accumulator.add(side, packet)
            case SensorImage('depth', image):
                for feed in self._references.from_depth(image, self._lidar):
                    with suppress(InputError):
                        feed(self._monitor)
            case SensorInfo() | Transforms():
                self._learn(item)
        return iter(())

    def flush(self) -> Iterator[EventFrame]:
        return self._accumulator.flush()

    @property
    def counts(self) -> dict[Side, Counter[str]]:
        return self._accumulator.windows.counts

    def _learn(self, item: SensorInfo | Transforms) -> None:
        if isinstance(item, Transforms):
            self.poses.add(item.message, item.static)
            for feed in self._references.from_poses() if self._monitor.wants_poses else ():
                feed(self._monitor)
        try:
            self._calibration.learn(item)
        finally:
            if isinstance(item, SensorInfo) or item.static:
                self._rectify()

    def _rectify(self) -> None:
        self._accumulator.rectification = self._calibration.known.stereo().rectification

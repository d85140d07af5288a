"""What every kind of recording gives."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

from rock_perception.events.packet import EventPacket, Side
from rock_perception.geometry.rig import SensorName
from rock_perception.recordings.sources import Sources


@dataclass(frozen=True)
class Events:
    side: Side
    packet: EventPacket


@dataclass(frozen=True)
class SensorInfo:
    sensor: SensorName
    message: Any  # CameraInfo


@dataclass(frozen=True)
class SensorImage:
    sensor: SensorName
    message: Any  # Image


@dataclass(frozen=True)
class Transforms:
    static: bool
    message: Any  # TFMessage


@dataclass(frozen=True)
class Damage:
    """A message that was skipped."""

    source: str
    reason: str


@dataclass(frozen=True)
class Cut:
    """The point beyond which the file cannot be read."""

    reason: str


Item = Events | SensorInfo | SensorImage | Transforms | Damage | Cut


class Recording(Protocol):
    sources: Sources

    @property
    def share_read(self) -> float:
        """How far `items` has come, from 0 to 1."""

    def calibration_items(self) -> Iterator[Item]:
        """Only CameraInfo and TF, from the start, for looking ahead."""

    def items(self, images: set[SensorName]) -> Iterator[Item]:
        """Everything from the start, with the cameras in step, but only these sensors' images."""

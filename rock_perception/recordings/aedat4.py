"""Reading iniVation's aedat4 files, of one camera or two. They hold no calibration.

A file is a header, then packets, then an index. Each packet is its stream's number, its length and
a compressed flatbuffer. dv-processing is not used, since it never returns from a corrupt packet.
"""

import heapq
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any, TypeVar
from xml.etree import ElementTree

import lz4.frame
import numpy as np
import zstandard
from flatbuffers.number_types import Int16Flags, Int32Flags, Int64Flags
from flatbuffers.table import Table

from rock_perception.config import TopicsConfig
from rock_perception.errors import InputError
from rock_perception.events.packet import EVENT, SIDES, EventPacket, Side, check_sensor_size
from rock_perception.geometry.rig import SensorName
from rock_perception.recordings.recording import Cut, Damage, Events, Item
from rock_perception.recordings.sources import choose_cameras

Content = TypeVar('Content')

MAX_HEADER_BYTES = 1 << 20
MAX_PACKET_BYTES = 1 << 26

_MAGIC = b'#!AER-DAT4.0\r\n'
_PACKET_START = struct.Struct('<II')  # stream, length
_FIRST_FIELD, _SECOND_FIELD, _THIRD_FIELD = 4, 6, 8  # as flatbuffers numbers them
_FRAME_SIZE_FIELDS, _FRAME_PIXELS_FIELD = (16, 18), 24
_LAST_STAMP_US = 2**31 * 10**6  # ROS time ends here
_DECOMPRESSORS: dict[int, Callable[[BytesIO], Any]] = {
    0: lambda plain: plain, 1: lz4.frame.open, 2: lz4.frame.open,
    3: zstandard.open, 4: zstandard.open,
}  # fmt: skip
_MALFORMED = (
    struct.error, LookupError, TypeError, ValueError, EOFError, RuntimeError,
    zstandard.ZstdError, ElementTree.ParseError,
)  # fmt: skip


@dataclass(frozen=True)
class Stream:
    number: int
    size: tuple[int, int]


class Aedat4File:
    """`streams` holds each camera's first stream of one kind, EVTS or FRME, by its name."""

    def __init__(self, path: Path, kind: str) -> None:
        self._path, self.share_read = path, 0.0
        with path.open('rb') as file:
            start = file.read(MAX_HEADER_BYTES)
        if not start.startswith(_MAGIC):
            raise InputError(f'{path} is not an aedat4 file. DV can convert older aedat formats.')
        try:
            header, header_bytes = _root_table(start[len(_MAGIC) :])
            self._decompress = _DECOMPRESSORS[header.GetSlot(_FIRST_FIELD, 0, Int32Flags)]
            index_at = header.GetSlot(_SECOND_FIELD, -1, Int64Flags)  # -1 if it was never closed
            self.streams = _streams(header.String(header.Pos + header.Offset(_THIRD_FIELD)), kind)
        except _MALFORMED as error:
            raise InputError(f'{path} has a damaged header. Copy the file again.') from error
        self._start = len(_MAGIC) + header_bytes
        self._end = index_at if index_at >= self._start else path.stat().st_size

    def decoded(self, name: str, decode: Callable[[bytes], Content]) -> Iterator[Content | None]:
        """A camera's packets, with None for a corrupt one. A cut file ends in an EOFError."""
        for data in self._packets(self.streams[name].number):
            try:
                yield decode(self._decompress(BytesIO(data)).read(MAX_PACKET_BYTES))
            except _MALFORMED:
                yield None

    def _packets(self, wanted: int) -> Iterator[bytes]:
        last = min(self._end, self._path.stat().st_size)
        with self._path.open('rb') as file:
            at = self._start
            while at < self._end:
                if at + _PACKET_START.size > last:
                    raise EOFError
                file.seek(at)
                number, length = _PACKET_START.unpack(file.read(_PACKET_START.size))
                at += _PACKET_START.size + length
                if at > last or not 0 < length <= MAX_PACKET_BYTES:
                    raise EOFError
                if number == wanted:
                    self.share_read = max(self.share_read, at / last)
                    yield file.read(length)


class Aedat4Recording(Aedat4File):
    def __init__(self, path: Path, config: TopicsConfig) -> None:
        super().__init__(path, 'EVTS')
        if not self.streams:
            raise InputError(f"{path} has no events. Record the camera's event stream.")
        self.sources = choose_cameras(list(self.streams), config, in_order=True)

    def calibration_items(self) -> Iterator[Item]:
        return iter(())

    def items(self, images: set[SensorName]) -> Iterator[Item]:
        """By event time: a writer may hold a quiet camera's events back for long."""
        cameras = [self._camera_items(side) for side in SIDES if side in self.sources.names]
        return heapq.merge(*cameras, key=_time_of)

    def _camera_items(self, side: Side) -> Iterator[Item]:
        name = self.sources.names[side]
        try:
            for events in self.decoded(name, _events):
                if events is None:
                    yield Damage(name, 'An event packet is corrupt.')
                else:
                    yield Events(side, EventPacket(events, *self.streams[name].size))
        except EOFError:
            yield Cut('a packet runs past the end of the file')


def frame_in(data: bytes) -> tuple[int, np.ndarray]:
    """A frame's stamp in nanoseconds, and its pixels as (height, width, channels), blue first."""
    table, _ = _root_table(data)
    width, height = (table.GetSlot(field, 0, Int16Flags) for field in _FRAME_SIZE_FIELDS)
    field = table.Offset(_FRAME_PIXELS_FIELD)
    pixels = np.frombuffer(data, np.uint8, table.VectorLen(field), table.Vector(field))
    if min(width, height) < 1 or len(pixels) / (width * height) not in (1, 3, 4):
        raise ValueError
    return 1000 * table.GetSlot(_FIRST_FIELD, 0, Int64Flags), pixels.reshape(height, width, -1)


def _root_table(data: bytes) -> tuple[Table, int]:
    """A flatbuffer that has its length before it, and the bytes that the two take."""
    length, root = struct.unpack_from('<II', data)
    if 4 + length > len(data):
        raise EOFError
    return Table(data, 4 + root), 4 + length


def _streams(description: bytes, kind: str) -> dict[str, Stream]:
    streams: dict[str, Stream] = {}
    for node in ElementTree.fromstring(description).iterfind('node/node'):
        facts = {fact.get('key'): fact.text or '' for fact in node.iter('attr')}
        if facts.get('typeIdentifier') == kind:
            size = int(facts['sizeX']), int(facts['sizeY'])
            check_sensor_size(*size)
            streams.setdefault(
                facts.get('source', 'events'), Stream(int(node.attrib['name']), size)
            )
    return streams


def _events(data: bytes) -> np.ndarray:
    """The file's events have the layout of ours, but count in microseconds."""
    table, _ = _root_table(data)
    field = table.Offset(_FIRST_FIELD)
    if not field:
        return np.empty(0, EVENT)
    events = np.frombuffer(data, EVENT, table.VectorLen(field), table.Vector(field)).copy()
    stamps = events['stamp_ns']
    if len(events) and not 0 <= stamps.min() <= stamps.max() < _LAST_STAMP_US:
        raise ValueError
    stamps *= 1000
    return events


def _time_of(item: Item) -> int:
    if isinstance(item, Events) and len(item.packet.events):
        return int(item.packet.events['stamp_ns'][-1])
    return 0

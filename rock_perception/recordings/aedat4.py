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
from typing import Any
from xml.etree import ElementTree

import lz4.frame
import numpy as np
import zstandard
from flatbuffers.number_types import Int32Flags, Int64Flags
from flatbuffers.table import Table

from rock_perception.config import TopicsConfig
from rock_perception.errors import InputError
from rock_perception.events.packet import EVENT, SIDES, EventPacket, Side, check_sensor_size
from rock_perception.geometry.rig import SensorName
from rock_perception.recordings.recording import Cut, Damage, Events, Item
from rock_perception.recordings.sources import choose_cameras

MAX_HEADER_BYTES = 1 << 20
MAX_PACKET_BYTES = 1 << 26

_MAGIC = b'#!AER-DAT4.0\r\n'
_PACKET_START = struct.Struct('<II')  # stream, length
_FIRST_FIELD, _SECOND_FIELD, _THIRD_FIELD = 4, 6, 8  # as flatbuffers numbers them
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
class _Stream:
    number: int
    size: tuple[int, int]


class Aedat4Recording:
    def __init__(self, path: Path, config: TopicsConfig) -> None:
        self._path, self.share_read = path, 0.0
        with path.open('rb') as file:
            start = file.read(MAX_HEADER_BYTES)
        if not start.startswith(_MAGIC):
            raise InputError(f'{path} is not an aedat4 file. DV can convert older aedat formats.')
        try:
            header, header_bytes = _root_table(start[len(_MAGIC) :])
            self._decompress = _DECOMPRESSORS[header.GetSlot(_FIRST_FIELD, 0, Int32Flags)]
            index_at = header.GetSlot(_SECOND_FIELD, -1, Int64Flags)  # -1 if it was never closed
            self._streams = _event_streams(header.String(header.Pos + header.Offset(_THIRD_FIELD)))
        except _MALFORMED as error:
            raise InputError(f'{path} has a damaged header. Copy the file again.') from error
        if not self._streams:
            raise InputError(f"{path} has no events. Record the camera's event stream.")
        self._start = len(_MAGIC) + header_bytes
        self._end = index_at if index_at >= self._start else path.stat().st_size
        self.sources = choose_cameras(list(self._streams), config, in_order=True)

    def calibration_items(self) -> Iterator[Item]:
        return iter(())

    def items(self, images: set[SensorName]) -> Iterator[Item]:
        """By event time: a writer may hold a quiet camera's events back for long."""
        cameras = [self._camera_items(side) for side in SIDES if side in self.sources.names]
        return heapq.merge(*cameras, key=_time_of)

    def _camera_items(self, side: Side) -> Iterator[Item]:
        name = self.sources.names[side]
        stream = self._streams[name]
        try:
            for data in self._packets(stream.number):
                try:
                    events = _events(self._decompress(BytesIO(data)).read(MAX_PACKET_BYTES))
                except _MALFORMED:
                    yield Damage(name, 'An event packet is corrupt.')
                else:
                    yield Events(side, EventPacket(events, *stream.size))
        except EOFError:
            yield Cut('a packet runs past the end of the file')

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


def _root_table(data: bytes) -> tuple[Table, int]:
    """A flatbuffer that has its length before it, and the bytes that the two take."""
    length, root = struct.unpack_from('<II', data)
    if 4 + length > len(data):
        raise EOFError
    return Table(data, 4 + root), 4 + length


def _event_streams(description: bytes) -> dict[str, _Stream]:
    """Each camera's first stream of events, by the camera's name."""
    streams: dict[str, _Stream] = {}
    for node in ElementTree.fromstring(description).iterfind('node/node'):
        facts = {fact.get('key'): fact.text or '' for fact in node.iter('attr')}
        if facts.get('typeIdentifier') == 'EVTS':
            size = int(facts['sizeX']), int(facts['sizeY'])
            check_sensor_size(*size)
            streams.setdefault(
                facts.get('source', 'events'), _Stream(int(node.attrib['name']), size)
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

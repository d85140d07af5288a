"""Reading iniVation's aedat4 files, of one camera or two. They hold no calibration.

A file is a header, then packets, then an index. Each packet is its stream's number, its length and
a compressed flatbuffer. dv-processing is not used, since it never returns from a corrupt packet.
"""

import math
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO, TypeVar
from xml.etree import ElementTree

import lz4.frame
import numpy as np
import zstandard
from flatbuffers.number_types import Int16Flags, Int32Flags, Int64Flags
from flatbuffers.table import Table

from rock_perception.errors import InputError
from rock_perception.events.packet import EVENT, LAST_STAMP_NS, check_sensor_size, joined

Content = TypeVar('Content')

MAX_HEADER_BYTES = 1 << 20
MAX_PACKET_BYTES = 1 << 26

_MAGIC = b'#!AER-DAT4.0\r\n'
_PACKET_START = struct.Struct('<II')  # stream, length
_FIRST_FIELD, _SECOND_FIELD, _THIRD_FIELD = 4, 6, 8  # as flatbuffers numbers them
_FRAME_SIZE_FIELDS, _FRAME_PIXELS_FIELD = (16, 18), 24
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
        self.path, self.share_read = path, 0.0
        with path.open('rb') as file:
            start = file.read(MAX_HEADER_BYTES)
        if not start.startswith(_MAGIC):
            cause = (
                'is not an aedat4 file. DV can convert older aedat formats' if start else 'is empty'
            )
            raise InputError(f'{path} {cause}.')
        try:
            header, header_bytes = _root_table(start[len(_MAGIC) :])
            self._decompress = _DECOMPRESSORS[header.GetSlot(_FIRST_FIELD, 0, Int32Flags)]
            index_at = header.GetSlot(_SECOND_FIELD, -1, Int64Flags)  # -1 if it was never closed
            self.streams = _streams(header.String(header.Pos + header.Offset(_THIRD_FIELD)), kind)
        except _MALFORMED as error:
            raise InputError(f'{path} has a damaged header. Copy the file again.') from error
        self._start = len(_MAGIC) + header_bytes
        self._end = index_at if index_at >= self._start else math.inf

    def decoded(
        self, name: str, decode: Callable[[bytes], Content], skip: int = 0
    ) -> Iterator[Content | None]:
        """A camera's packets, with None for a corrupt one. A cut file ends in an EOFError."""
        with self.path.open('rb') as file:
            for length in islice(self._packets(file, self.streams[name].number), skip, None):
                try:
                    plain = self._decompress(BytesIO(file.read(length))).read(MAX_PACKET_BYTES)
                    yield decode(plain)
                except _MALFORMED:
                    yield None

    def _packets(self, file: BinaryIO, wanted: int) -> Iterator[int]:
        """Seeks to each packet of a stream, and gives its length."""
        at, last = self._start, min(self._end, self.path.stat().st_size)
        while at < self._end:
            if at + _PACKET_START.size > last:
                raise EOFError
            file.seek(at)
            number, length = _PACKET_START.unpack(file.read(_PACKET_START.size))
            at += _PACKET_START.size + length
            if at > last or not 0 < length <= MAX_PACKET_BYTES:
                raise EOFError
            if number == wanted:
                self.share_read = at / last
                yield length


def events_in(data: bytes) -> np.ndarray:
    """The file's events have the layout of ours, but count in microseconds."""
    table, _ = _root_table(data)
    field = table.Offset(_FIRST_FIELD)
    if not field:
        return np.empty(0, EVENT)
    events = joined([np.frombuffer(data, EVENT, table.VectorLen(field), table.Vector(field))])
    stamps = events['stamp_ns']
    if len(events) and not 0 <= stamps.min() <= stamps.max() < LAST_STAMP_NS // 1000:
        raise ValueError
    stamps *= 1000
    return events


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

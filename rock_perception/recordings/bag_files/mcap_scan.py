"""An MCAP file's messages, without its index. The libraries lose the whole of a cut chunk."""

from collections.abc import Iterator
from pathlib import Path

from rosbags.typesys.msg import normalize_msgtype

from rock_perception.recordings.bag_files.bag_file import Channel, Row
from rock_perception.recordings.bag_files.streams import DECOMPRESSORS, Stream, written_part

MCAP_MAGIC = b'\x89MCAP0\r\n'

_SCHEMA, _CHANNEL, _MESSAGE, _CHUNK, _DATA_END = 3, 4, 5, 6, 15


def scan_mcap(path: Path) -> Iterator[Row]:
    msgtypes: dict[int, str] = {}
    channels: dict[int, Channel] = {}
    with written_part(path) as file:
        file.take(len(MCAP_MAGIC))
        for kind, record in _unchunked(file):
            if kind == _SCHEMA:
                (number,), name = record.unpack('<H'), record.counted().decode()
                msgtypes[number] = normalize_msgtype(name)
            elif kind == _CHANNEL:
                number, schema = record.unpack('<HH')
                topic, encoding = record.counted().decode(), record.counted().decode()
                channels[number] = Channel(topic, msgtypes.get(schema, ''), encoding)
            elif kind == _MESSAGE:
                number, logged_ns = record.unpack('<H4xq8x')
                yield channels[number], logged_ns, record.message()
            elif kind == _DATA_END:
                return
    raise EOFError


def _unchunked(file: Stream) -> Iterator[tuple[int, Stream]]:
    for kind, record in _records(file):
        if kind == _CHUNK:
            (plain_bytes,), compression = record.unpack('<16xQ4x'), record.counted()
            packed = Stream(record, *record.unpack('<Q'))
            yield from _records(Stream(DECOMPRESSORS[compression](packed), plain_bytes))
        else:
            yield kind, record


def _records(stream: Stream) -> Iterator[tuple[int, Stream]]:
    while stream.left:
        kind, length = stream.unpack('<BQ')
        if not kind:
            raise EOFError
        yield kind, (record := Stream(stream, length))
        record.skip_rest()

"""A ROS 1 bag's messages, without the index that its recorder writes last."""

import struct
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

from rosbags.typesys.msg import normalize_msgtype

from rock_perception.events.windows import SECOND_NS
from rock_perception.recordings.bag_files.bag_file import Channel, Row
from rock_perception.recordings.bag_files.streams import DECOMPRESSORS, Stream, written_part

ROS1_MAGIC = b'#ROSBAG V2.0\n'

_MESSAGE, _CHUNK, _CONNECTION = b'\2', b'\5', b'\7'

Header = dict[bytes, bytes]


def scan_ros1(path: Path) -> Iterator[Row]:
    channels: dict[bytes, Channel] = {}
    with written_part(path) as file:
        file.take(len(ROS1_MAGIC))
        for header, record in _unchunked(file):
            if header[b'op'] == _CONNECTION:
                msgtype = normalize_msgtype(_header(record.take(record.left))[b'type'].decode())
                channels[header[b'conn']] = Channel(header[b'topic'].decode(), msgtype, 'ros1')
            elif header[b'op'] == _MESSAGE:
                sec, nanosec = struct.unpack('<II', header[b'time'])
                yield channels[header[b'conn']], sec * SECOND_NS + nanosec, record.message()
    raise EOFError  # a bag that was finished has an index, and is never scanned


def _unchunked(file: Stream) -> Iterator[tuple[Header, Stream]]:
    for header, record in _records(file):
        if header[b'op'] == _CHUNK:
            # A chunk's lengths are zero until it is full, and then it runs to the end of the file.
            plain_bytes = int.from_bytes(header[b'size'], 'little') or 2**32
            plain = DECOMPRESSORS[header[b'compression']](record if record.left else file)
            yield from _records(Stream(plain, plain_bytes))


def _records(stream: Stream) -> Iterator[tuple[Header, Stream]]:
    while stream.left:
        header = _header(stream.counted())
        yield header, (record := Stream(stream, *stream.unpack('<I')))
        record.skip_rest()


def _header(data: bytes) -> Header:
    fields, header = Stream(BytesIO(data), len(data)), {}
    while fields.left:
        name, value = fields.counted().split(b'=', 1)
        header[name] = value
    return header

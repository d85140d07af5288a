"""The messages in a broken SQLite bag, page by page.

SQLite reaches rows through a tree whose upper pages are written last, so it may find nothing in a
file that was cut. The leaves lie in the order of recording: https://sqlite.org/fileformat.html
"""

import sqlite3
import struct
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from io import BytesIO
from pathlib import Path

from rock_perception.recordings.bag_files.bag_file import Channel, Row
from rock_perception.recordings.bag_files.sqlite import channels_in, connect
from rock_perception.recordings.bag_files.streams import MAX_MESSAGE_BYTES, written_part

_TABLE_LEAF = 13
_INTEGER_BYTES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8, 8: 0, 9: 0}  # by a column's type
_ONE, _FIRST_BLOB = 9, 12


def scan_sqlite(path: Path) -> Iterator[Row]:
    channels, last_id = _channels(path), 0
    with written_part(path) as written, path.open('rb') as file:
        (stated,) = written.unpack('>16xH')
        page_bytes, end = max(512, 65536 if stated == 1 else stated), written.left + 18

        def page(number: int) -> bytes:
            if not 0 < number * page_bytes <= end:
                raise EOFError
            file.seek((number - 1) * page_bytes)
            return file.read(page_bytes)

        for number in range(2, end // page_bytes + 1):
            for row_id, record in _records(page(number), page):
                if (message := _message(record)) and message[0] in channels and row_id > last_id:
                    last_id = row_id
                    yield channels[message[0]], *message[1:]
    raise EOFError  # a sound file is never scanned


def _channels(path: Path) -> dict[int, Channel]:
    channels: dict[int, Channel] = {}
    with suppress(sqlite3.Error, ValueError), closing(connect(path)) as database:
        database.execute('PRAGMA writable_schema = ON')  # lets it be shorter than it says
        channels.update(channels_in(database))
    return channels


def _records(leaf: bytes, page: Callable[[int], bytes]) -> Iterator[tuple[int, bytes]]:
    """A page's rows, less those that go on in a page that is lost."""
    if leaf[0] != _TABLE_LEAF:
        return
    (count,), cell = struct.unpack_from('>H', leaf, 3), BytesIO(leaf)
    least, most, spilled = (len(leaf) - 12) * 32 // 255 - 23, len(leaf) - 35, len(leaf) - 4
    for at in struct.unpack_from(f'>{count}H', leaf, 8):
        cell.seek(at)
        length, row_id = _varint(cell), _varint(cell)
        local = length if length <= most else least + (length - least) % spilled
        record = bytearray(cell.read(local if local <= most else least))
        following = cell.read(4)
        with suppress(EOFError):
            while len(record) < length <= MAX_MESSAGE_BYTES:
                more = page(int.from_bytes(following, 'big'))
                following = more[:4]
                record += more[4:]
            yield row_id, bytes(record[:length])


def _message(record: bytes) -> tuple[int, int, bytes] | None:
    """The topic's number, the log time and the data, unless it is a row of another table."""
    row = BytesIO(record)
    header_bytes, key, topic, time, data = (_varint(row) for _ in range(5))
    is_message = row.tell() == header_bytes and not key and {topic, time} <= _INTEGER_BYTES.keys()
    if not is_message or data < _FIRST_BLOB or data % 2:
        return None
    number, logged_ns = (
        int.from_bytes(row.read(_INTEGER_BYTES[kind]), 'big', signed=True) + (kind == _ONE)
        for kind in (topic, time)
    )
    return number, logged_ns, row.read()


def _varint(stream: BytesIO) -> int:
    value = 0
    while byte := stream.read(1):
        value = value << 7 | byte[0] & 0x7F
        if byte[0] < 0x80:
            break
    return value

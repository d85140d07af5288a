"""Whole MCAP files and ROS 1 bags, which rosbags reads by their indexes."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from rosbags import rosbag1
from rosbags.rosbag2.storage_mcap import McapReader

from rock_perception.recordings.bag_files.bag_file import Channel, Contents, Row

LARGEST_LOADED_CHUNK_BYTES = 1 << 26


class IndexedFile:
    def __init__(self, reader: Any) -> None:
        reader.open()
        self._reader = reader

    def rows(self, channels: Collection[Channel], span_ns: range) -> Iterator[Row]:
        connections = [c for c in self._reader.connections if _channel(c) in channels]
        by_id = {c.id: _channel(c) for c in connections}
        if connections:  # rosbags would take none to mean all
            for c, at_ns, data in self._reader.messages(connections, span_ns.start, span_ns.stop):
                yield by_id[c.id], at_ns, data

    def close(self) -> None:
        self._reader.close()

    def _contents(self, times: Any) -> Contents:
        found = Contents(first_ns=times.start_time, last_ns=times.end_time - 1)
        for connection in self._reader.connections:
            found.counts[_channel(connection)] += connection.msgcount
        return found


class Ros1File(IndexedFile):
    def __init__(self, path: Path) -> None:
        super().__init__(rosbag1.Reader(path))

    def contents(self) -> Contents:
        return self._contents(self._reader)


class McapFile(IndexedFile):
    def __init__(self, path: Path) -> None:
        super().__init__(McapReader(path))

    def contents(self) -> Contents:
        found, chunks = self._contents(self._reader.metadata), self._reader.chunks
        if sum(sum(chunk.channel_count.values()) for chunk in chunks) != found.counts.total():
            raise ValueError('rosbags would overlook the messages that the index lacks')
        largest_bytes = max(chunk.uncompressed_size for chunk in chunks)
        if found.first_ns == found.last_ns or largest_bytes > LARGEST_LOADED_CHUNK_BYTES:
            raise ValueError('rosbags would hold too much in memory')
        return found


def _channel(connection: Any) -> Channel:
    encoding = getattr(connection.ext, 'serialization_format', 'ros1')
    return Channel(connection.topic, connection.msgtype, encoding)

"""Whole MCAP files and ROS 1 bags, which rosbags reads by their indexes."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from rosbags import rosbag1
from rosbags.rosbag2.storage_mcap import McapReader

from rock_perception.recordings.bag_files.bag_file import Channel, Contents, Row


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
        """Without a full index rosbags loses messages, and with one log time it holds them all."""
        found = self._contents(self._reader.metadata)
        indexed = sum(sum(chunk.channel_count.values()) for chunk in self._reader.chunks)
        if indexed != found.counts.total() or found.first_ns == found.last_ns:
            raise ValueError('its index is of no use')
        return found


def _channel(connection: Any) -> Channel:
    encoding = getattr(connection.ext, 'serialization_format', 'ros1')
    return Channel(connection.topic, connection.msgtype, encoding)

"""Writing a rosbag2 folder."""

from pathlib import Path
from typing import Any

from rosbags.interfaces import (
    Connection,
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from rock_perception.recordings.message_types import TF_STATIC_TOPIC, TYPESTORE

_UNSET = QosTime(0, 0)
# A late listener must get every static transform, also where they came in several messages.
_LATCHED = Qos(
    QosHistory.KEEP_LAST, 100, QosReliability.RELIABLE, QosDurability.TRANSIENT_LOCAL,
    _UNSET, _UNSET, QosLiveliness.AUTOMATIC, _UNSET, False,
)  # fmt: skip


class BagWriter:
    """An MCAP bag in a new folder. It gets its index and metadata only if no error ends it."""

    def __init__(self, path: Path, compress: bool = False) -> None:
        # Version 9 stores QoS in a form that Humble cannot read.
        self._writer = Writer(path, version=8, storage_plugin=StoragePlugin.MCAP)
        if compress:
            self._writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
        self._connections: dict[str, Connection] = {}

    def __enter__(self) -> 'BagWriter':
        self._writer.open()
        return self

    def __exit__(self, *error: Any) -> None:
        self._writer.__exit__(*error)

    @property
    def message_counts(self) -> dict[str, int]:
        return {topic: self._writer.counts[c.id] for topic, c in sorted(self._connections.items())}

    def write(self, topic: str, msgtype: str, stamp_ns: int, data: bytes) -> None:
        """Messages may come in any order: a player sorts them by `stamp_ns`."""
        if topic not in self._connections:
            qos = [_LATCHED] if topic == TF_STATIC_TOPIC else []
            self._connections[topic] = self._writer.add_connection(
                topic, msgtype, typestore=TYPESTORE, offered_qos_profiles=qos
            )
        self._writer.write(self._connections[topic], max(int(stamp_ns), 0), data)

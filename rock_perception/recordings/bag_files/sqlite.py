"""rosbag2's SQLite files. rosbags would overlook the messages in an unfinished one's journal."""

import sqlite3
from collections.abc import Collection, Iterator
from pathlib import Path

from rock_perception.recordings.bag_files.bag_file import Channel, Contents, Row

SQLITE_MAGIC = b'SQLite format 3\0'

_TOPICS = 'SELECT id, name, type, serialization_format FROM topics'


def connect(path: Path) -> sqlite3.Connection:
    """Nothing is locked or written, in the file or beside it."""
    options = 'mode=ro&vfs=unix-none' if _has_journal(path) else 'immutable=1'
    uri = f'{path.resolve().as_uri()}?{options}'
    database = sqlite3.connect(uri, uri=True, check_same_thread=False)
    database.execute('PRAGMA locking_mode = EXCLUSIVE')  # keeps the journal's index in memory
    return database


class SqliteFile:
    def __init__(self, path: Path) -> None:
        self._path, self._database = path, connect(path)

    def contents(self) -> Contents:
        found, channels = Contents(is_cut=_has_journal(self._path)), self._channels()
        query = 'SELECT topic_id, COUNT(*), MIN(timestamp), MAX(timestamp) FROM messages GROUP BY 1'
        for number, count, first_ns, last_ns in self._database.execute(query):
            found.counts[channels[number]] += count
            found.first_ns = min(found.first_ns, first_ns)
            found.last_ns = max(found.last_ns, last_ns)
        return found

    def rows(self, channels: Collection[Channel], span_ns: range) -> Iterator[Row]:
        wanted = {n: channel for n, channel in self._channels().items() if channel in channels}
        query = (
            'SELECT topic_id, timestamp, CAST(data AS BLOB) FROM messages '
            'WHERE timestamp >= ? AND timestamp < ? '
            f'AND topic_id IN ({",".join("?" * len(wanted))}) ORDER BY timestamp'
        )
        values = span_ns.start, span_ns.stop, *wanted
        for number, logged_ns, data in self._database.execute(query, values):
            yield wanted[number], int(logged_ns), data or b''

    def close(self) -> None:
        self._database.close()

    def _channels(self) -> dict[int, Channel]:
        return dict(channels_in(self._database))


def channels_in(database: sqlite3.Connection) -> Iterator[tuple[int, Channel]]:
    for number, *words in database.execute(_TOPICS):
        yield number, Channel(*map(str, words))


def _has_journal(path: Path) -> bool:
    journal = Path(f'{path.resolve()}-wal')
    return journal.exists() and journal.stat().st_size > 0

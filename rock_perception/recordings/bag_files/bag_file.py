"""What every kind of bag file gives."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

from rock_perception.recordings.selection import END_OF_TIME_NS


class Channel(NamedTuple):
    topic: str
    msgtype: str  # as ROS 2 spells it
    encoding: str  # 'cdr' or 'ros1'


Row = tuple[Channel, int, bytes]  # with its log time in ns


@dataclass
class Contents:
    counts: Counter[Channel] = field(default_factory=Counter)
    first_ns: int = END_OF_TIME_NS
    last_ns: int = 0
    is_cut: bool = False  # it ends before its recorder had finished it


class BagFile(Protocol):
    """A damaged file may raise anything, at any point. It serves one pass at a time."""

    def contents(self) -> Contents: ...

    def rows(self, channels: Collection[Channel], span_ns: range) -> Iterator[Row]: ...

    def close(self) -> None: ...


class ScannedFile:
    """A file whose index is missing or of no use, read from its start in the order of writing.

    `scan` raises an EOFError where the file stops making sense.
    """

    def __init__(self, scan: Callable[[Path], Iterator[Row]], path: Path) -> None:
        self._scan, self._path = scan, path

    def contents(self) -> Contents:
        found = Contents()
        try:
            for channel, logged_ns, _ in self._scan(self._path):
                found.counts[channel] += 1
                found.first_ns = min(found.first_ns, logged_ns)
                found.last_ns = max(found.last_ns, logged_ns)
        except EOFError:
            found.is_cut = True
        return found

    def rows(self, channels: Collection[Channel], span_ns: range) -> Iterator[Row]:
        with suppress(EOFError):  # `contents` has told of it
            yield from (r for r in self._scan(self._path) if r[0] in channels and r[1] in span_ns)

    def close(self) -> None:
        pass

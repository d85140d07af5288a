"""A bag of any kind as one stream of CDR messages: ROS 1 or 2, split, compressed or cut off."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import zstandard
from rosbags.serde import SerdeError

from rock_perception.errors import InputError
from rock_perception.events.windows import SECOND_NS
from rock_perception.events.wire import EVENT_ARRAY_TYPES, events_from_ros1
from rock_perception.recordings.bag_files.bag_file import BagFile, Channel, Row
from rock_perception.recordings.bag_files.folder import (
    bag_files,
    listed_files,
    part_number,
    plain_name,
    several_recordings,
)
from rock_perception.recordings.bag_files.parts import ZSTD_MAGIC, NotABagFile, Part, examine
from rock_perception.recordings.bag_files.streams import MAX_MESSAGE_BYTES
from rock_perception.recordings.message_types import TF_MESSAGE, TYPESTORE
from rock_perception.recordings.selection import END_OF_TIME_NS

ALL_TIME = range(END_OF_TIME_NS)
LONGEST_SPLIT_NS = 5 * SECOND_NS  # between one part's last message and the next one's first
FIRST_LEAP_NS = SECOND_NS // 20  # past a corrupt place; it doubles until reading succeeds

_OLD_NAMES = {'tf/msg/tfMessage': TF_MESSAGE}


class Connection(NamedTuple):
    topic: str  # with a leading slash
    msgtype: str
    msgcount: int


@contextmanager
def open_reader(path: Path) -> Iterator['Bag']:
    with ExitStack() as stack:
        yield Bag(path, stack)


class Bag:
    """Several passes may be under way at once."""

    def __init__(self, path: Path, stack: ExitStack) -> None:
        self.path = path
        self.warnings: list[str] = []
        self.parts: list[Part] = []
        self._idle: tuple[Part, BagFile] | None = None  # an index can take long to load
        self._corrupt: set[Path] = set()
        self._scratch = cache(
            lambda: Path(stack.enter_context(TemporaryDirectory(prefix='rock_perception-')))
        )
        stack.callback(self._keep, None)
        if path.is_dir():
            self._add_folder(path)
        else:
            self._add(path)
        counts = Counter[tuple[str, str]]()
        for part in self.parts:
            counts.update({_named(channel): n for channel, n in part.contents.counts.items() if n})
        self.connections = [Connection(*named, count) for named, count in sorted(counts.items())]
        self.first_ns = min(part.contents.first_ns for part in self.parts)
        self.last_ns = max(part.contents.last_ns for part in self.parts)
        if not self.connections:
            cause = ''.join(f' {fault}.' for fault in self.faults()[:1])
            raise InputError(f'{path} has no message that can be read.{cause} Record it again.')

    def faults(self) -> list[str]:
        """Which files could not be read in full, as far as that has been found."""
        return [
            f'{part.path.name} was cut off, as by a power failure or an unfinished copy'
            if part.contents.is_cut else f'{part.path.name} is corrupt in places'
            for part in self.parts if part.contents.is_cut or part.path in self._corrupt
        ]  # fmt: skip

    def messages(
        self, connections: Collection[Connection], span_ns: range = ALL_TIME
    ) -> Iterator[tuple[Connection, int, bytes]]:
        """With their log times. A message that cannot be made into CDR comes as no bytes."""
        by_name = {(c.topic, c.msgtype): c for c in connections}
        for part in self.parts:
            found = part.contents
            wanted = {c: by_name[_named(c)] for c in found.counts if _named(c) in by_name}
            if wanted and span_ns.start <= found.last_ns and found.first_ns < span_ns.stop:
                for channel, logged_ns, data in self._rows(part, wanted, span_ns):
                    yield wanted[channel], logged_ns, _as_cdr(channel, data)

    def _rows(self, part: Part, channels: Collection[Channel], span_ns: range) -> Iterator[Row]:
        if self._idle and self._idle[0] is part:
            (_, file), self._idle = self._idle, None
        else:
            file = part.open()
        try:
            reached_ns, leap_ns = max(span_ns.start, part.contents.first_ns), FIRST_LEAP_NS
            while span_ns and span_ns.start <= part.contents.last_ns:
                try:
                    for row in file.rows(channels, span_ns):
                        reached_ns = max(reached_ns, row[1])
                        yield row
                    return
                except Exception:  # a damaged file can fail anywhere in its library
                    self._corrupt.add(part.path)
                    leap_ns = 2 * leap_ns if reached_ns <= span_ns.start else FIRST_LEAP_NS
                    reached_ns += leap_ns
                    span_ns = range(reached_ns, span_ns.stop)
        finally:
            self._keep((part, file))

    def _keep(self, opened: tuple[Part, BagFile] | None) -> None:
        if self._idle:
            self._idle[1].close()
        self._idle = opened

    def _add(self, path: Path) -> None:
        part, file = examine(path, self._scratch)
        self.parts.append(part)
        self._keep((part, file))

    def _add_folder(self, folder: Path) -> None:
        paths, listed = bag_files(folder), listed_files(folder)
        present = {plain_name(path.name): path for path in paths}
        if known := [present[name] for name in listed if name in present]:
            lost = [f'{name} is missing' for name in listed if name not in present]
            lost += [f'{p.name} is not in metadata.yaml' for p in paths if p not in known]
        else:
            lost = _missing_numbers(folder, paths)
        for path in known or paths:
            try:
                self._add(path)
            except NotABagFile:  # a recorder that stops just after a split leaves an empty file
                if not self.parts and path == (known or paths)[-1]:
                    raise
                lost.append(f'{path.name} is empty or unreadable')
        if not known and any(map(_are_apart, pairwise(self.parts))):
            raise several_recordings(folder, [path.name for path in paths])
        self.warnings += [f'Only a part of the bag was read: {cause}.' for cause in lost]
        last = self.parts[-1]
        if not known and last.path.suffix == '.db3' and not last.contents.is_cut:
            # SQLite looks whole after any of its transactions.
            self.warnings.append(
                'The bag has no usable metadata.yaml, so it may have been cut off, as by a power '
                'failure. All that it holds was read.'
            )


def _missing_numbers(folder: Path, paths: list[Path]) -> list[str]:
    numbers = sorted({n for n in map(part_number, paths) if n is not None})
    if len(paths) > 1 and len(numbers) < len(paths):
        raise several_recordings(folder, [path.name for path in paths])
    return [f'file number {a + 1} is missing' for a, b in pairwise(numbers) if b > a + 1]


def _are_apart(neighbours: tuple[Part, Part]) -> bool:
    """Numbered files may be separate runs, whose poses must never meet in one map."""
    first, second = (part.contents for part in neighbours)
    steps = (part_number(neighbours[1].path) or 0) - (part_number(neighbours[0].path) or 0)
    if first.is_cut or not (first.counts.total() and second.counts.total()):
        return False
    missing_ns = 2 * (steps - 1) * (first.last_ns - first.first_ns)
    return not -LONGEST_SPLIT_NS < second.first_ns - first.last_ns < LONGEST_SPLIT_NS + missing_ns


def _named(channel: Channel) -> tuple[str, str]:
    return '/' + channel.topic.lstrip('/'), _OLD_NAMES.get(channel.msgtype, channel.msgtype)


def _as_cdr(channel: Channel, data: bytes) -> bytes:
    with suppress(InputError, SerdeError, zstandard.ZstdError):
        if channel.encoding != 'ros1':
            if data.startswith(ZSTD_MAGIC):  # CDR starts with a zero
                return zstandard.ZstdDecompressor().stream_reader(data).read(MAX_MESSAGE_BYTES)
            return data
        if channel.msgtype in EVENT_ARRAY_TYPES:
            return events_from_ros1(data)
        return bytes(TYPESTORE.ros1_to_cdr(data, _named(channel)[1]))
    return b''

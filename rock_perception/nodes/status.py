"""How one part of a node is doing, and the counters behind that. None of it needs ROS."""

import time
from dataclasses import dataclass, field
from enum import IntEnum

from rock_perception.errors import InputError

FAULT_SHOWN_S = 3.0  # long enough for a few reports to carry it


class Level(IntEnum):
    """As in DiagnosticStatus."""

    OK = 0
    WARN = 1
    ERROR = 2


@dataclass(frozen=True)
class Status:
    level: Level
    message: str  # the cause and the remedy, in plain words
    values: dict[str, object] = field(default_factory=dict)


class Rate:
    """A running total, and how fast it grew since the last reading."""

    def __init__(self) -> None:
        self.total = 0
        self._read = 0, time.monotonic()

    def per_second(self) -> float:
        (before, then_s), self._read = self._read, (self.total, time.monotonic())
        return round((self._read[0] - before) / max(self._read[1] - then_s, 1e-9), 1)


class Faults:
    """What a node has survived: bad messages, jumps in time, errors of its own."""

    def __init__(self) -> None:
        self._count = 0
        self._latest, self._shown_until_s = Status(Level.OK, ''), 0.0

    def note(self, message: str, level: Level = Level.WARN) -> None:
        self._count += 1
        self._latest = Status(level, message)
        self._shown_until_s = time.monotonic() + FAULT_SHOWN_S

    def note_error(self, error: Exception, source: str = '') -> None:
        prefix = f'{source}: ' if source else ''
        if isinstance(error, InputError):
            self.note(f'{prefix}{error}')
        else:
            self.note(f'{prefix}Unexpected {error!r}. Please report it.', Level.ERROR)

    def status(self) -> Status:
        values: dict[str, object] = {'count': self._count, 'latest': self._latest.message}
        if time.monotonic() < self._shown_until_s:
            return Status(self._latest.level, self._latest.message, values)
        return Status(Level.OK, 'None lately.', values)

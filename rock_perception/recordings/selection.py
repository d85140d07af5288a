"""Which part of a recording to read."""

import math
from dataclasses import dataclass
from pathlib import Path

from rock_perception.errors import InputError
from rock_perception.events.windows import SECOND_NS

END_OF_TIME_NS = 2**63 - 1


@dataclass(frozen=True)
class Selection:
    start_s: float = 0.0  # after the left camera's first events
    duration_s: float | None = None
    right: Path | None = None  # the right camera's aedat4 file, where each has its own

    def __post_init__(self) -> None:
        if not 0 <= self.start_s < math.inf:
            raise InputError(f'--start is {self.start_s:g}. Give 0 or more seconds.')
        if self.duration_s is not None and not self.duration_s > 0:
            raise InputError(f'--duration is {self.duration_s:g}. Give more than 0 seconds.')

    def span_ns(self, first_ns: int) -> range:
        """From the very beginning unless a start is given, since not all begins with events."""

        def after(seconds: float) -> int:
            return min(first_ns + round(min(seconds * SECOND_NS, END_OF_TIME_NS)), END_OF_TIME_NS)

        start_ns = after(self.start_s) if self.start_s else 0
        return range(start_ns, after(self.start_s + (self.duration_s or math.inf)))

    def starts_too_late(self, lasts_ns: int) -> InputError:
        return InputError(
            f'--start is {self.start_s:g} s, but the recording lasts {lasts_ns / SECOND_NS:.1f} s.'
        )


WHOLE = Selection()

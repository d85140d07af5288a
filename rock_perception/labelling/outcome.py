"""What became of each image."""

from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from rock_perception.labelling.origin import Origin


class Status(Enum):
    FAILED = 'failed'
    NO_HINTS = 'without hints'
    MADE = 'made'
    UP_TO_DATE = 'up to date'
    USERS = 'yours, and left alone'


@dataclass(frozen=True)
class Outcome:
    image: Path
    status: Status
    origin: Origin | None = None
    doubt: float = 0.0  # the share of pixels that matting could hardly decide
    problem: str = ''

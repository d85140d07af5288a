"""Which stretch of which recording shows which area of the mine."""

import math
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Literal

from pydantic import ConfigDict, Field, model_validator

from rock_perception.config import Section
from rock_perception.datasets.index import Split
from rock_perception.errors import InputError
from rock_perception.files import as_text


class _Named(Section):
    model_config = ConfigDict(coerce_numbers_to_str=True)  # crosscut 12 is a fair name


class Span(_Named):
    """Part of a recording, in seconds from its first event."""

    recording: str = Field(min_length=1)
    from_s: float = Field(0.0, ge=0)
    to_s: float | None = None

    @model_validator(mode='after')
    def _is_not_empty(self) -> 'Span':
        if self.to_s is not None and self.to_s <= self.from_s:
            raise ValueError('to_s must be later than from_s.')
        return self


class Area(_Named):
    name: str = Field(min_length=1)
    split: Split | None = None
    recordings: list[str] = Field(default_factory=list)
    spans: list[Span] = Field(default_factory=list)

    @model_validator(mode='after')
    def _is_not_empty(self) -> 'Area':
        if not (self.recordings or self.spans):
            raise ValueError('give it recordings or spans.')
        return self


class Areas(Section):
    """The areas file. A recording that it does not name is an area of its own."""

    version: Literal[1] = 1
    areas: list[Area]

    @model_validator(mode='after')
    def _names_differ(self) -> 'Areas':
        for name, count in Counter(area.name for area in self.areas).items():
            if count > 1:
                raise ValueError(f'{count} areas are named {name}. Join them, or rename one.')
        return self


@dataclass(frozen=True, order=True)
class Stretch:
    from_s: float
    to_s: float
    area: str


def stretches_of(recordings: Sequence[Path], areas: Sequence[Area]) -> list[list[Stretch]]:
    """For each recording, its stretches in order."""
    paths = [Path(os.path.abspath(path)) for path in recordings]  # noqa: PTH100, links keep names
    if len(set(paths)) < len(paths):
        raise InputError(f'{Counter(paths).most_common(1)[0][0]} is given twice. Give it once.')
    names = _short_names(paths)
    stretches: list[list[Stretch]] = [[] for _ in paths]
    for area in areas:
        for span in [*(Span(recording=name) for name in area.recordings), *area.spans]:
            stretch = Stretch(span.from_s, span.to_s or math.inf, area.name)
            stretches[_meant(span.recording, paths, names)].append(stretch)
    for name, own in zip(names, stretches, strict=True):
        own.sort()
        for first, second in pairwise(own):
            if second.from_s < first.to_s:
                raise InputError(
                    f'The areas {first.area} and {second.area} both hold {name} at '
                    f'{second.from_s:g} s. Give each moment to one area.'
                )
        if not own and any(area.name == name for area in areas):
            raise InputError(f'The area {name} does not list the recording {name}. Rename it.')
    return [own or [Stretch(0, math.inf, name)] for name, own in zip(names, stretches, strict=True)]


def _short_names(paths: Sequence[Path]) -> list[str]:
    """The end of each path: as much as tells it from the others, less what every bag is called."""
    named = [_less_common_ending(path).parts for path in paths]

    def ending(parts: tuple[str, ...]) -> tuple[str, ...]:
        endings = (parts[-length:] for length in range(1, len(parts)))
        return next((e for e in endings if sum(o[-len(e) :] == e for o in named) == 1), parts)

    return [as_text(Path(*ending(parts))) for parts in named]


def _less_common_ending(path: Path) -> Path:
    return _less_common_ending(path.parent) if path.name in ('bag', 'metadata.yaml') else path


def _meant(reference: str, paths: Sequence[Path], names: Sequence[str]) -> int:
    end = Path(reference).expanduser().parts
    found = [
        index
        for index, path in enumerate(paths)
        if end in (path.parts[-len(end) :], _less_common_ending(path).parts[-len(end) :])
    ]
    if len(found) != 1:
        raise InputError(
            f'The areas name {reference}, which fits {len(found) or "none"} of the recordings. '
            f'Use one of: {", ".join(names)}.'
        )
    return found[0]

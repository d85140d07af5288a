"""Which hints belong to which image."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rock_perception.errors import InputError
from rock_perception.image_files import SUFFIXES, files_by_stem
from rock_perception.labelling.hints import Hints, hints_from_probability
from rock_perception.labelling.labelme import read_labelme
from rock_perception.labelling.origin import Origin
from rock_perception.labelling.painted import read_rough_masks, read_trimap


@dataclass(frozen=True)
class Source:
    """Where one image's hints come from."""

    read: Callable[..., Hints]  # takes the files, then the image
    files: tuple[Path, ...] = ()
    origin: Origin = Origin(kind='hints')  # noqa: RUF009 (it is frozen)

    def hints(self, rgb: np.ndarray) -> Hints:
        return self.read(*self.files, rgb)


def hint_sources(
    trimaps: Path | None, rock: Path | None, not_rock: Path | None, labelme: Path | None
) -> dict[str, Source]:
    """By stem. A trimap wins over two masks, and those over LabelMe's shapes."""
    if bool(rock) != bool(not_rock):
        raise InputError('The two rough masks go together. Give both --rock and --not-rock.')
    sources = {}
    for stem, path in _hint_files(labelme, ('.json',)).items():
        sources[stem] = Source(read_labelme, (path,))
    rocks, not_rocks = _hint_files(rock), _hint_files(not_rock)
    for stem, path in (rocks | not_rocks).items():
        if stem in rocks and stem in not_rocks:
            sources[stem] = Source(read_rough_masks, (rocks[stem], not_rocks[stem]))
        else:
            sources[stem] = Source(_refuse_lone_mask, (path,))
    for stem, path in _hint_files(trimaps).items():
        sources[stem] = Source(read_trimap, (path,))
    return sources


def model_source(model: str) -> Source:
    from rock_perception.inference.color import ColorSegmenter  # ONNX Runtime is slow to import
    from rock_perception.inference.model import model_path

    segmenter = ColorSegmenter(model)
    return Source(
        lambda rgb: hints_from_probability(segmenter(rgb).rock_probability),
        origin=Origin.of_model(model_path('color', model)),
    )


def _hint_files(folder: Path | None, suffixes: tuple[str, ...] = SUFFIXES) -> dict[str, Path]:
    if folder is None:
        return {}
    if files := files_by_stem(folder, suffixes):
        return files
    raise InputError(f'{folder} holds no hints. Name the folder with the {suffixes[0]} files.')


def _refuse_lone_mask(path: Path, _: np.ndarray) -> Hints:
    raise InputError(f'{path} is only one of the two rough masks. Add the other.')

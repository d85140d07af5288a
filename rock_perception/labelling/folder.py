"""`label`: a folder of images becomes a folder of masks."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path

from rock_perception.errors import InputError
from rock_perception.image_files import images_in, read_color
from rock_perception.labelling.contact_sheet import ContactSheet
from rock_perception.labelling.mask_file import (
    Receipt,
    is_the_users,
    read_receipt,
    sha256,
    write_mask,
)
from rock_perception.labelling.matting import matte
from rock_perception.labelling.origin import read_origins, write_origins
from rock_perception.labelling.outcome import Outcome, Status
from rock_perception.labelling.sources import Source, hint_sources, model_source

METHOD = 1  # raise it when the same hints would give another mask
THRESHOLDS = 0.1, 0.9
NAMES_SHOWN = 5


@dataclass(frozen=True)
class Labelled:
    masks: Path
    contact_sheet: Path
    outcomes: list[Outcome]  # in the order of the images
    warnings: list[str]

    def with_status(self, status: Status) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.status is status]


def label_folder(
    images: Path,
    out: Path,
    *,
    trimaps: Path | None = None,
    rock: Path | None = None,
    not_rock: Path | None = None,
    labelme: Path | None = None,
    model: str = '',
    propose: bool = False,
    threshold: float = 0.5,
    workers: int | None = None,
    progress: Callable[[float], None] = lambda share: None,
) -> Labelled:
    """An image that fails does not stop the others: look for `Status.FAILED` in the result.

    The model labels the images without hints if there are no hints at all, if it is named, or if
    `propose` is set.
    """
    if not THRESHOLDS[0] <= threshold <= THRESHOLDS[1]:
        raise InputError(f'Give a threshold from {THRESHOLDS[0]} to {THRESHOLDS[1]}.')
    paths, masks = images_in(images), out / 'masks'
    if masks.resolve() in [path.resolve() for path in (images, trimaps, rock, not_rock) if path]:
        raise InputError(
            f'{masks} is an input, so the masks cannot go there. Choose another --out.'
        )
    sources = hint_sources(trimaps, rock, not_rock, labelme)
    unused = sorted(sources.keys() - {path.stem for path in paths})
    if sources and len(unused) == len(sources):
        raise InputError(
            f'No hint is named after an image: there is {sources[unused[0]].files[0]}, but '
            f'{paths[0]}. Give each hint the name of its image.'
        )
    proposer = model_source(model) if propose or model or not sources else None
    origins = read_origins(masks)
    labeller = _Labeller(masks, ContactSheet(out), threshold)
    masks.mkdir(exist_ok=True)
    if proposer:  # said first, so that no kill leaves a prediction looking like a person's label
        new = [p.stem for p in paths if p.stem not in sources and labeller.is_due(p, proposer)]
        write_origins(masks, origins | dict.fromkeys(new, proposer.origin))

    pool = ThreadPoolExecutor(workers or os.cpu_count())
    try:
        jobs = [pool.submit(labeller, path, sources.get(path.stem, proposer)) for path in paths]
        for done, job in enumerate(as_completed(jobs), 1):
            job.result()
            progress(done / len(jobs))
    finally:
        pool.shutdown(cancel_futures=True)

    outcomes = [job.result() for job in jobs]
    origins |= {outcome.image.stem: outcome.origin for outcome in outcomes if outcome.origin}
    write_origins(masks, {s: o for s, o in origins.items() if (masks / f'{s}.png').exists()})
    warnings = _warnings(outcomes, unused)
    return Labelled(masks, labeller.sheet.write(outcomes, warnings), outcomes, warnings)


@dataclass(frozen=True)
class _Labeller:
    masks: Path
    sheet: ContactSheet
    threshold: float

    def mask_of(self, image: Path) -> Path:
        return self.masks / f'{image.stem}.png'

    def __call__(self, image: Path, source: Source | None) -> Outcome:
        try:
            outcome = self._label(image, source)
            if outcome.status in (Status.USERS, Status.UP_TO_DATE):
                self.sheet.refresh(image, self.mask_of(image))
            return outcome
        except (InputError, OSError) as error:
            left = f' {self.mask_of(image)} is left as it was.' * self.mask_of(image).exists()
            return Outcome(image, Status.FAILED, problem=f'{error}{left}')

    def is_due(self, image: Path, source: Source) -> bool:
        mask = self.mask_of(image)
        return not is_the_users(mask) and not self._standing_receipt(image, source)

    def _label(self, image: Path, source: Source | None) -> Outcome:
        mask = self.mask_of(image)
        if is_the_users(mask):
            return Outcome(image, Status.USERS)
        if old := self._standing_receipt(image, source):
            return Outcome(image, Status.UP_TO_DATE, old.origin, old.doubt)
        if source is None:
            if mask.exists():
                raise InputError(f'{image} has changed, and has no hints. Give it some.')
            return Outcome(image, Status.NO_HINTS)
        # Hashed before they are read, so that an edit in between is seen by the next run.
        image_sha256 = sha256(image.read_bytes())
        hints_sha256, rgb = self._hints_sha256(source), read_color(image)
        result = matte(rgb, source.hints(rgb), self.threshold)
        if is_the_users(mask):  # since a moment ago
            return Outcome(image, Status.USERS)
        doubt = float(result.doubtful.mean())
        receipt = Receipt(
            image_sha256=image_sha256, hints_sha256=hints_sha256, origin=source.origin, doubt=doubt
        )
        write_mask(mask, result.rock, receipt)
        self.sheet.draw(image, rgb, result.rock, result.doubtful)
        return Outcome(image, Status.MADE, source.origin, doubt)

    def _standing_receipt(self, image: Path, source: Source | None) -> Receipt | None:
        """That of a mask which needs no work. A proposal never replaces what hints gave."""
        old = read_receipt(self.mask_of(image))
        if not old or old.image_sha256 != sha256(image.read_bytes()):
            return None
        if source is None or (old.origin.kind, source.origin.kind) == ('hints', 'model'):
            return old
        return old if old.hints_sha256 == self._hints_sha256(source) else None

    def _hints_sha256(self, source: Source) -> str:
        settings = f'{METHOD} {self.threshold} {source.origin.model_sha256}'
        return sha256(settings.encode(), *(path.read_bytes() for path in source.files))


def _warnings(outcomes: list[Outcome], unused: list[str]) -> list[str]:
    bare = [outcome.image.name for outcome in outcomes if outcome.status is Status.NO_HINTS]
    proposed = [o.image.name for o in outcomes if o.origin and o.origin.kind == 'model']
    findings = {
        'No hints, so no mask: {}. Add hints, or --propose to let the model try.': bare,
        'Hints that match no image: {}. Check their names.': unused,
        "Masks that are a model's proposals: {}. Look them over before training.": proposed,
    }
    return [text.format(_some_of(names)) for text, names in findings.items() if names]


def _some_of(names: list[str]) -> str:
    more = f' and {len(names) - NAMES_SHOWN} more' if len(names) > NAMES_SHOWN else ''
    return ', '.join(names[:NAMES_SHOWN]) + more

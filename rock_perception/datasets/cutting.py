"""Recordings in; a data set out."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

from rock_perception.config import Config
from rock_perception.datasets.areas import Area, Stretch, stretches_of
from rock_perception.datasets.choosing import Chooser
from rock_perception.datasets.findings import findings
from rock_perception.datasets.folder import Dataset
from rock_perception.datasets.index import (
    DESCRIPTION_FILE,
    SAMPLES_FILE,
    SPLITS,
    AreaNotes,
    CutOptions,
    Description,
    Entry,
    RecordingNotes,
    Split,
)
from rock_perception.datasets.moments import Moments
from rock_perception.datasets.splits import assign_splits, split_warnings
from rock_perception.datasets.writing import without_right_view, write_sample
from rock_perception.errors import InputError
from rock_perception.events.sync import LEAST_OFFSET_NS
from rock_perception.events.windows import SECOND_NS
from rock_perception.files import as_text
from rock_perception.geometry.rig import Rig
from rock_perception.output_folder import output_folder
from rock_perception.recordings.opening import open_recording
from rock_perception.replay.ordered_pool import run_in_order


def cut_dataset(
    recordings: Sequence[Path],
    out: Path,
    *,
    config: Config | None = None,
    rig: Rig | None = None,
    options: CutOptions | None = None,
    areas: Sequence[Area] = (),
    splits: Mapping[str, Split] | None = None,
    overwrite: bool = False,
    progress: Callable[[float], object] = lambda share: None,
) -> Description:
    """Write a data set to `out`, and return what its `dataset.json` says.

    `areas` group recordings, or spans of them, and any other recording is an area of its own.
    `splits` forces areas, by name, into splits. `progress` is told the share that is done.
    """
    config, options = config or Config(), options or CutOptions()
    stretches = stretches_of(recordings, areas)
    names = list(dict.fromkeys(stretch.area for own in stretches for stretch in own))
    forced = {area.name: area.split for area in areas if area.split} | dict(splits or {})
    if unknown := forced.keys() - names:
        raise InputError(f'There is no area {min(unknown)}. Use one of: {", ".join(names)}.')
    for path in recordings:  # so that a mistyped last one does not cost the work on the others
        with open_recording(path, config.topics):
            pass
    with output_folder(out, 'dataset', overwrite, recordings) as folder:
        cutter = _Cutter(folder, config, rig, options)
        for index, (path, own) in enumerate(zip(recordings, stretches, strict=True)):
            cutter.add(path, own, partial(_part_done, progress, index, len(recordings)))
        if not cutter.entries:
            raise InputError('\n'.join(['No moment could be made a sample.', *cutter.warnings]))
        description = cutter.describe(names, _earlier_splits(out, cutter.entries, options) | forced)
        (folder / DESCRIPTION_FILE).write_text(description.model_dump_json(indent=2), 'utf-8')
        lines = (entry.model_dump_json() + '\n' for entry in cutter.entries)
        (folder / SAMPLES_FILE).write_text(''.join(lines), 'utf-8')
    return description


class _Cutter:
    def __init__(self, folder: Path, config: Config, rig: Rig | None, options: CutOptions) -> None:
        self.folder, self.config, self.rig, self.options = folder, config, rig, options
        self.entries: list[Entry] = []
        self.recordings: list[RecordingNotes] = []
        self.warnings: list[str] = []

    def add(
        self, path: Path, stretches: Sequence[Stretch], progress: Callable[[float], object]
    ) -> None:
        text = as_text(path.resolve())
        lidar_offset_ns = round(self.options.lidar_offset_s * SECOND_NS)
        with open_recording(path, self.config.topics) as source:
            moments = Moments(source, self.config, self.rig, lidar_offset_ns, progress)
            chooser = Chooser(moments, stretches, self.options, self.config.lidar)
            with closing(run_in_order(self._jobs(text, chooser))) as written:
                entries = list(written)
        # Nothing says for how long before a correction the right camera's clock was wrong.
        offset_ns = moments.right_offset_ns
        entries = [
            without_right_view(self.folder, entry)
            if abs(entry.right_offset_ns - offset_ns) > LEAST_OFFSET_NS
            else entry
            for entry in entries
        ]
        notes = [
            *source.sources.warnings,
            *findings(chooser, entries, 'right' in source.sources.names),
        ]
        self.warnings += [f'{as_text(path)}: {note}' for note in notes]
        self.entries += entries
        self.recordings.append(
            RecordingNotes(
                path=text,
                id=moments.id,
                topics=dict(source.sources.names.items()),
                duration_s=round(moments.time_s, 3),
                right_offset_ns=offset_ns,
                samples=len(entries),
                skipped=chooser.skipped,
            )
        )

    def describe(self, names: Iterable[str], fixed: Mapping[str, Split]) -> Description:
        counts, options = Counter(entry.area for entry in self.entries), self.options
        splits = assign_splits(counts, fixed, options.shares, options.seed)
        empty = [f'The area {name} has no samples.' for name in names if name not in counts]
        return Description(
            areas={name: AreaNotes(split=splits[name], samples=n) for name, n in counts.items()},
            recordings=self.recordings,
            warnings=[*self.warnings, *empty, *split_warnings(splits, options.shares)],
            calibration='rig file' if self.rig else 'recordings',
            options=options,
            config=self.config,
        )

    def _jobs(self, path: str, chooser: Chooser) -> Iterator[Callable[[], Entry]]:
        earlier = {notes.id: notes.path for notes in self.recordings}
        for choice in chooser:
            if original := earlier.get(chooser.moments.id):
                raise InputError(
                    f'{path} starts with the same events as {original}. A copy could put one '
                    'place in two splits, so give only one of them.'
                )
            yield partial(write_sample, self.folder, path, choice)


def _part_done(progress: Callable[[float], object], index: int, parts: int, share: float) -> None:
    progress((index + share) / parts)


def _earlier_splits(out: Path, entries: Iterable[Entry], options: CutOptions) -> dict[str, Split]:
    """Areas stay where the data set that is being replaced had them.

    Otherwise a new recording could move an area that a model was trained on into the test.
    """
    try:
        earlier = Dataset(out)
        stated = CutOptions.model_validate(earlier.description.get('options'))
    except (InputError, ValueError):
        return {}
    if (stated.seed, stated.shares) != (options.seed, options.shares):
        return {}
    was = {sample.name: sample.split for sample in earlier.samples()}
    splits = {e.area: earlier.splits[e.area] for e in entries if e.area in earlier.splits}
    # Names of areas may change. Where areas were joined, training wins.
    known = [(entry.area, was[entry.name]) for entry in entries if entry.name in was]
    return splits | dict(sorted(known, key=lambda pair: -SPLITS.index(pair[1])))

"""Opening a recording of any kind."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rock_perception.config import TopicsConfig
from rock_perception.errors import InputError
from rock_perception.recordings.aedat4_recording import Aedat4Recording, aedat4_files
from rock_perception.recordings.bag_reader import BagRecording
from rock_perception.recordings.bag_storage import Bag, open_reader
from rock_perception.recordings.recording import Recording
from rock_perception.recordings.selection import WHOLE, Selection

Storage = Bag | list[Path]  # or else aedat4 files


@contextmanager
def open_recording(
    path: Path, config: TopicsConfig, selection: Selection = WHOLE
) -> Iterator[Recording]:
    with open_storage(path, selection) as storage:
        yield recording_in(storage, config, selection)


@contextmanager
def open_storage(path: Path, selection: Selection = WHOLE) -> Iterator[Storage]:
    """A recording's files, whether or not they hold events that can be used."""
    for given in path, selection.right or path:
        if not (given.is_file() or given.is_dir()):
            raise InputError(f'There is no recording at {given}.')
    is_rosbag2 = (path / 'metadata.yaml').exists() and not selection.right
    if not is_rosbag2 and (files := aedat4_files(path, selection)):
        yield files
    else:
        with open_reader(path) as bag:
            yield bag


def recording_in(storage: Storage, config: TopicsConfig, selection: Selection) -> Recording:
    if isinstance(storage, Bag):
        return BagRecording(storage, config, selection)
    return Aedat4Recording(storage, config, selection)

"""Opening a recording of any kind."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from rock_perception.config import TopicsConfig
from rock_perception.errors import InputError
from rock_perception.recordings.aedat4 import Aedat4Recording
from rock_perception.recordings.bag_reader import open_bag
from rock_perception.recordings.recording import Recording


def open_recording(path: Path, config: TopicsConfig) -> AbstractContextManager[Recording]:
    if not path.exists():
        raise InputError(f'There is no recording at {path}.')
    if path.suffix.lower() == '.aedat4':
        return nullcontext(Aedat4Recording(path, config))
    return open_bag(path, config)

"""Opening a bag's files, or saying why they cannot be opened."""

import os
from contextlib import AbstractContextManager, closing
from pathlib import Path
from urllib.parse import quote

from rosbags.rosbag2 import Reader

from rock_perception.errors import InputError

_MCAP_MAGIC = b'\x89MCAP0\r\n'  # a whole file starts and ends with it


class _UriPath(type(Path())):  # type: ignore[misc]
    """rosbags formats a path into an SQLite URI as it is, where #, ? and % have meanings."""

    def __format__(self, _: str) -> str:
        return quote(os.fsencode(self))


def open_reader(path: Path) -> AbstractContextManager[Reader]:
    files = sorted([*path.glob('*.mcap'), *path.glob('*.db3')]) if path.is_dir() else [path]
    if path.is_dir() and files and not (path / 'metadata.yaml').exists():
        if len(files) > 1:
            raise InputError(
                f'{path} has no metadata.yaml to join its {len(files)} files. Give one of them, '
                'or run `ros2 bag reindex` on the folder.'
            )
        path = files[0]
    try:
        reader = Reader(_UriPath(path))
        reader.open()
    except Exception as error:  # a damaged file can fail anywhere in rosbags
        if short := next(filter(_is_cut_short, files), None):
            raise InputError(
                f'{short} was cut short. Copy it again or, if the recorder was stopped abruptly, '
                'save what it holds with `mcap recover FILE -o recovered.mcap`.'
            ) from error
        cause = str(error).partition('\n')[0].rstrip('.')
        raise InputError(
            f'{path} is not a readable recording ({cause}). Give a rosbag2 folder, the .mcap or '
            '.db3 file inside one, or an .aedat4 file.'
        ) from error
    return closing(reader)


def _is_cut_short(path: Path) -> bool:
    with path.open('rb') as file:
        if file.read(len(_MCAP_MAGIC)) != _MCAP_MAGIC:
            return False
        file.seek(-len(_MCAP_MAGIC), os.SEEK_END)
        return file.read() != _MCAP_MAGIC

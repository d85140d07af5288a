"""One file of a bag: read by its index where that works, and from its start where not."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import zstandard

from rock_perception.errors import InputError
from rock_perception.recordings.bag_files.bag_file import BagFile, Contents, Row, ScannedFile
from rock_perception.recordings.bag_files.folder import RECORDING_KINDS
from rock_perception.recordings.bag_files.indexed import McapFile, Ros1File
from rock_perception.recordings.bag_files.mcap_scan import MCAP_MAGIC, scan_mcap
from rock_perception.recordings.bag_files.ros1_scan import ROS1_MAGIC, scan_ros1
from rock_perception.recordings.bag_files.sqlite import SQLITE_MAGIC, SqliteFile
from rock_perception.recordings.bag_files.sqlite_scan import scan_sqlite

ZSTD_MAGIC = b'\x28\xb5\x2f\xfd'

_FORMATS: dict[bytes, tuple[str, Callable[[Path], BagFile], Callable[[Path], Iterator[Row]]]] = {
    MCAP_MAGIC: ('rosbag2 in MCAP', McapFile, scan_mcap),
    SQLITE_MAGIC: ('rosbag2 in sqlite3', SqliteFile, scan_sqlite),
    ROS1_MAGIC: ('ROS 1 bag', Ros1File, scan_ros1),
}


class NotABagFile(InputError):
    """It is empty, or something else."""


@dataclass(frozen=True)
class Part:
    path: Path
    kind: str
    contents: Contents
    open: Callable[[], BagFile]


def examine(path: Path, scratch: Callable[[], Path]) -> tuple[Part, BagFile]:
    """A file's contents, and the file, open. `scratch` gives a folder to decompress it into."""
    plain = _decompressed(path, scratch()) if _start_of(path).startswith(ZSTD_MAGIC) else path
    start = _start_of(plain)
    magic = next((magic for magic in _FORMATS if start.startswith(magic)), None)
    if magic is None:
        cause = 'is not a recording' if start else 'is empty'
        raise NotABagFile(f'{path} {cause}. {RECORDING_KINDS}')
    kind, whole, scan = _FORMATS[magic]
    with suppress(Exception):  # a damaged file can fail anywhere in its library
        return _opened(path, kind, partial(whole, plain))
    return _opened(path, kind, partial(ScannedFile, scan, plain))


def _opened(path: Path, kind: str, opener: Callable[[], BagFile]) -> tuple[Part, BagFile]:
    file = opener()
    try:
        return Part(path, kind, file.contents(), opener), file
    except BaseException:
        file.close()
        raise


def _start_of(path: Path) -> bytes:
    with path.open('rb') as file:
        return file.read(len(SQLITE_MAGIC))


def _decompressed(path: Path, folder: Path) -> Path:
    """As far as it goes: a cut is found when the result is read."""
    plain = folder / path.name
    try:
        with (
            suppress(zstandard.ZstdError),
            zstandard.open(path) as packed,
            plain.open('wb') as file,
        ):
            shutil.copyfileobj(packed, file)
    except OSError as error:
        raise InputError(
            f'{path} could not be decompressed into {folder.parent} ({error.strerror}). '
            'Set TMPDIR to a folder with room for the whole bag.'
        ) from error
    return plain

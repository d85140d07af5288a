"""A command's output folder: it appears whole or not at all, and replaces only our own results."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from rock_perception.errors import InputError
from rock_perception.files import NO_ROOM

MANIFEST = '.rock_perception.json'  # lists what we wrote, which is all that we may delete
MANIFEST_VERSION = 1


@contextmanager
def output_folder(
    out: Path, command: str, overwrite: bool = False, inputs: Iterable[Path] = ()
) -> Iterator[Path]:
    """Gives a folder to fill, which becomes `out` once the block ends without an error."""
    out, inputs = out.resolve(), [path.resolve() for path in inputs]
    check_replaceable(out, command, overwrite, inputs)
    out.parent.mkdir(parents=True, exist_ok=True)
    try:
        with TemporaryDirectory(prefix=f'{out.name}.unfinished-', dir=out.parent) as scratch:
            new = Path(scratch, 'new')
            new.mkdir()
            yield new
            _seal(new, command)
            check_replaceable(out, command, overwrite, inputs)  # it may have changed by now
            _put_in_place(new, out)
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise
        raise InputError(
            f'There is no room for {out} ({error.strerror}), so nothing was written. '
            'Free some space, or choose a folder on another disk.'
        ) from error


def _seal(folder: Path, command: str) -> None:
    """A rename can reach the disk before the files do, and survive a power failure alone."""
    files = sorted(_files_in(folder))
    manifest = {'version': MANIFEST_VERSION, 'command': command, 'files': files}
    (folder / MANIFEST).write_text(json.dumps(manifest))
    for name in (*files, MANIFEST):
        with (folder / name).open('rb+') as file:
            os.fsync(file.fileno())


def _put_in_place(new: Path, out: Path) -> None:
    """Earlier results enter the unfinished folder, which anyone may delete, only once replaced."""
    earlier = out.with_name(f'{out.name}.earlier-{uuid4().hex[:8]}')
    try:
        if out.exists():
            out.rename(earlier)
        new.rename(out)
    finally:
        if earlier.exists():
            earlier.rename(out if new.exists() else new)


def check_replaceable(
    out: Path, command: str, overwrite: bool, inputs: Iterable[Path] = ()
) -> None:
    if not out.exists():
        return
    if not out.is_dir():
        raise InputError(f'{out} is a file. Choose another folder.')
    if Path.cwd().is_relative_to(out) or os.path.ismount(out):
        raise InputError(f'{out} is in use and cannot be replaced. Name a new folder inside it.')
    for path in inputs:
        if path.is_relative_to(out):
            raise InputError(f'{out} holds the input {path.name}. Choose another folder.')
    files, (writer, written) = _files_in(out), _read_manifest(out)
    if foreign := files - written:
        raise InputError(
            f'{out} holds {min(foreign)}, which is not one of our results, so it is never '
            'replaced. Choose another folder.'
        )
    if files and writer != command:
        raise InputError(
            f'{out} was written by `{writer}`, so `{command}` never replaces it. '
            'Choose another folder.'
        )
    if files and not overwrite:
        raise InputError(f'{out} holds earlier results. Choose another folder, or add --overwrite.')


def _files_in(folder: Path) -> set[str]:
    files = (path for path in folder.rglob('*') if path.is_symlink() or not path.is_dir())
    return {path.relative_to(folder).as_posix() for path in files}


def _read_manifest(folder: Path) -> tuple[str, set[str]]:
    """The command that wrote a folder, and the files that it wrote."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        return manifest['command'], {MANIFEST, *manifest['files']}
    except (OSError, ValueError, LookupError, TypeError):
        return '', set()

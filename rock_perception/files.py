"""Writing a single file safely, naming it in text, and saying what went wrong with it."""

import errno
import os
from pathlib import Path
from uuid import uuid4

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def write_whole(path: Path, content: bytes) -> None:
    """The file appears whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f'.{uuid4().hex}.unfinished')
    try:
        unfinished.write_bytes(content)
        unfinished.replace(path)
    except OSError as error:  # which names the hidden file, or none
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        unfinished.unlink(missing_ok=True)


def explained(error: OSError) -> str:
    """The file, the cause and the remedy, in one line."""
    if not error.strerror:
        return str(error)
    where = f'{error.filename}: ' if error.filename else ''
    if error.errno in NO_ROOM:
        return f'{where}{error.strerror}. Free some space, or choose another disk.'
    return f'{where}{error.strerror}.' + ' Check the path, and its permissions.' * bool(where)


def as_text(path: Path) -> str:
    """A file's name need not be valid in any encoding, but JSON and HTML must be."""
    return os.fsencode(path).decode(errors='replace')

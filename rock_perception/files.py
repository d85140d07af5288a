"""Writing a single file safely, and naming it in text."""

import os
from pathlib import Path
from uuid import uuid4


def write_whole(path: Path, content: bytes) -> None:
    """The file appears whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f'.{uuid4().hex}.unfinished')
    try:
        unfinished.write_bytes(content)
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def as_text(path: Path) -> str:
    """A file's name need not be valid in any encoding, but JSON and HTML must be."""
    return os.fsencode(path).decode(errors='replace')

"""Reading a file that a power failure may have ended at any byte."""

import bz2
import io
import os
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import lz4.frame
import zstandard

MAX_MESSAGE_BYTES = 1 << 28

DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    b'': lambda plain: plain, b'none': lambda plain: plain,
    b'bz2': bz2.open, b'lz4': lz4.frame.open, b'zstd': zstandard.open,
}  # fmt: skip
MALFORMED = (struct.error, LookupError, ValueError, RuntimeError, zstandard.ZstdError)

_BLOCK_BYTES = 1 << 16


class Stream(io.RawIOBase):
    """The next `length` bytes of a source, or as many of them as there are."""

    def __init__(self, source: Any, length: int) -> None:
        self._source, self.left = source, length

    def read(self, size: int = -1) -> bytes:
        data = self._source.read(self.left if size < 0 else min(size, self.left))
        self.left -= len(data)
        return data

    def readable(self) -> bool:
        return True

    def take(self, size: int) -> bytes:
        """Exactly that many bytes, or an EOFError."""
        if not 0 <= size <= min(self.left, MAX_MESSAGE_BYTES):
            raise EOFError
        if len(data := self.read(size)) < size:
            raise EOFError
        return data

    def unpack(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack(layout, self.take(struct.calcsize(layout)))

    def counted(self) -> bytes:
        """Bytes that have their number before them."""
        return self.take(*self.unpack('<I'))

    def message(self) -> bytes:
        """The rest. A message that is too large comes as no bytes, and so is skipped."""
        if self.left <= MAX_MESSAGE_BYTES:
            return self.take(self.left)
        self.skip_rest()
        return b''

    def skip_rest(self) -> None:
        while self.left:
            self.take(min(self.left, _BLOCK_BYTES))


@contextmanager
def written_part(path: Path) -> Iterator[Stream]:
    """A file without the zeros that end it where its last blocks never reached the disk.

    Whatever cannot be parsed inside the block becomes an EOFError.
    """
    with path.open('rb') as file:
        end, block = file.seek(0, os.SEEK_END), b''
        while end and not block:
            start = file.seek(max(end - _BLOCK_BYTES, 0))
            block = file.read(end - start).rstrip(b'\0')
            end = start + len(block)
        file.seek(0)
        try:
            yield Stream(file, end)
        except (*MALFORMED, OSError) as error:  # bz2 raises OSError, as does a bad sector
            raise EOFError from error

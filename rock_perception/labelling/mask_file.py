"""A mask that carries its own receipt, so that a run can be killed at any moment and resumed."""

import hashlib
from io import BytesIO
from pathlib import Path
from typing import Literal

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo
from pydantic import BaseModel

from rock_perception.files import write_whole
from rock_perception.labelling.origin import Origin

KEY = 'rock_perception label'  # of the PNG's text chunk


class Receipt(BaseModel):
    version: Literal[1] = 1
    image_sha256: str
    hints_sha256: str  # covers the settings too
    origin: Origin
    doubt: float = 0.0
    pixels_sha256: str = ''


def write_mask(path: Path, rock: np.ndarray, receipt: Receipt) -> None:
    mask, text, png = Image.fromarray(rock * np.uint8(255)), PngInfo(), BytesIO()
    signed = receipt.model_copy(update={'pixels_sha256': sha256(mask.tobytes())})
    text.add_text(KEY, signed.model_dump_json())
    mask.save(png, 'PNG', pnginfo=text, compress_level=3)
    write_whole(path, png.getvalue())


def read_receipt(path: Path) -> Receipt | None:
    """None unless the file is a mask of ours, with every pixel as we wrote it."""
    try:
        with Image.open(path, formats=['PNG']) as mask:
            receipt = Receipt.model_validate_json(mask.info[KEY])
            return receipt if receipt.pixels_sha256 == sha256(mask.tobytes()) else None
    except (OSError, ValueError, KeyError, SyntaxError, Image.DecompressionBombError):
        return None


def is_the_users(path: Path) -> bool:
    """Whether the mask was retouched, or was never ours."""
    return path.is_symlink() or (path.exists() and read_receipt(path) is None)


def sha256(*parts: bytes) -> str:
    return hashlib.sha256(b''.join(parts)).hexdigest()

"""Where each mask came from: `labels.json`, which lies beside the folder of masks."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from rock_perception.errors import InputError
from rock_perception.files import write_whole

FILE_NAME = 'labels.json'
MAX_BYTES = 256 * 2**20


class Origin(BaseModel):
    """`hints`: matted from a person's hints. `model`: a prediction. `simulator`: exact truth."""

    model_config = ConfigDict(frozen=True, protected_namespaces=())

    kind: Literal['hints', 'model', 'simulator']
    model_name: str = ''
    model_sha256: str = ''

    @classmethod
    def of_model(cls, onnx_file: Path) -> 'Origin':
        sha256 = hashlib.sha256(onnx_file.read_bytes()).hexdigest()
        return cls(kind='model', model_name=onnx_file.name, model_sha256=sha256)


class _Labels(BaseModel):
    version: Literal[1]
    folders: dict[str, dict[str, Origin]]  # by the folder's name, then by the mask's stem


def read_origins(masks_folder: Path) -> dict[str, Origin]:
    """By stem. A mask of unknown origin has no entry."""
    masks_folder = masks_folder.resolve()
    return _read(masks_folder.parent / FILE_NAME).folders.get(masks_folder.name, {})


def write_origins(masks_folder: Path, origins: Mapping[str, Origin]) -> None:
    """Replaces what is known of this folder's masks. Folders beside it keep their entries."""
    masks_folder = masks_folder.resolve()
    path = masks_folder.parent / FILE_NAME
    labels = _read(path)
    labels.folders[masks_folder.name] = dict(sorted(origins.items()))
    write_whole(path, labels.model_dump_json(indent=1, exclude_defaults=True).encode())


def _read(path: Path) -> _Labels:
    if not path.exists():
        return _Labels(version=1, folders={})
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f'{path} is larger than {MAX_BYTES // 2**20} MiB. Move it away.')
    try:
        return _Labels.model_validate_json(path.read_text('utf-8-sig'))
    except (ValidationError, UnicodeError) as error:
        raise InputError(
            f'{path} is not a list of where masks came from, in version 1. Move it away.'
        ) from error

"""The map on disk: a compressed .npz of its layers, which holds no pickle."""

import zipfile
import zlib
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from rock_perception.errors import InputError
from rock_perception.roof.layers import Layers

FORMAT = 'rock_perception roof map 1'
_DAMAGE = (ValueError, LookupError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error)


def save_layers(layers: Layers, pose_sigma_m: float, path: Path) -> None:
    """The file appears whole or not at all, and replaces nothing but an earlier map."""
    try:
        if path.exists() and _format_of(path) != FORMAT:
            raise InputError(
                f'{path} is not a roof map, so it is never replaced. Name another file.'
            )
        with TemporaryDirectory(dir=path.parent) as scratch:
            new = Path(scratch, 'map.npz')
            np.savez_compressed(new, format=FORMAT, pose_sigma_m=pose_sigma_m, **vars(layers))
            new.replace(path)
    except OSError as error:
        raise InputError(f'Cannot write {path}: {error.strerror}. Name another file.') from error


def load_layers(path: Path, cells: int) -> tuple[Layers, float]:
    """The layers, and the deviation of the poses that they were built with."""
    layers, remedy = Layers.empty(cells), 'Name a map that this release saved.'
    pose_sigma_m = np.zeros(())
    try:
        if (stated := _format_of(path)) != FORMAT:
            raise InputError(f'{path} is {stated or "not a roof map"}, and not {FORMAT}. {remedy}')
        with np.load(path, allow_pickle=False) as file:
            for name, plan in {**vars(layers), 'pose_sigma_m': pose_sigma_m}.items():
                # The size is checked first, so that a small file cannot ask for all the memory.
                fits = file.zip.getinfo(f'{name}.npy').file_size < plan.nbytes + 4096
                if not fits or (stored := file[name]).shape != plan.shape:
                    raise InputError(
                        f'{path} has another size. Set roof.map_size_m as it was then.'
                    )
                if stored.dtype != plan.dtype or not np.isfinite(stored).all():
                    raise ValueError(name)
                plan[...] = stored
    except OSError as error:
        raise InputError(f'Cannot read {path}: {error.strerror}. {remedy}') from error
    except _DAMAGE as error:
        raise InputError(f'{path} is damaged. {remedy}') from error
    return layers, float(pose_sigma_m)


def _format_of(path: Path) -> str:
    try:
        with zipfile.ZipFile(path) as archive, archive.open('format.npy') as member:
            return str(np.lib.format.read_array(member, allow_pickle=False))[:80]
    except _DAMAGE:
        return ''

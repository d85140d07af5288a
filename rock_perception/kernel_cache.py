"""Room for numba's compiled kernels, where neither the install nor the home can be written."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path

VARIABLE = 'NUMBA_CACHE_DIR'


def ensure_kernel_cache() -> None:
    """Numba tries those two places by itself, and would then refuse to import any kernel."""
    own_cache = Path(os.environ.get('XDG_CACHE_HOME') or os.path.expanduser('~/.cache'))  # noqa: PTH111
    if VARIABLE not in os.environ and not any(map(_can_fill, [Path(__file__).parent, own_cache])):
        # A new private folder each time, since numba runs whatever it finds there.
        os.environ[VARIABLE] = folder = tempfile.mkdtemp(prefix='rock_perception-kernels-')
        atexit.register(shutil.rmtree, folder, ignore_errors=True)


def _can_fill(folder: Path) -> bool:
    nearest = next(path for path in (folder, *folder.parents) if os.access(path, os.F_OK))
    return os.access(nearest, os.W_OK)

"""pymatting's closed form (Levin, Lischinski and Weiss), for the undecided pixels alone."""

import sys
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from itertools import pairwise
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import cv2
import numpy as np
from scipy import sparse

MOST_AT_ONCE = 500_000  # unknowns, which take about a kilobyte each
OVERLAP_ROWS = 48
STRIP_ROWS = 48
REACH_PX = 2  # of one pixel's row of the Laplacian
MOST_FILL = 200  # entries of the preconditioner for each unknown


class Effort(NamedTuple):
    """A threshold follows, so pymatting's seven digits would be wasted."""

    tolerance: float
    discard: float  # smaller entries are left out of the preconditioner
    shifts: tuple[float, ...]  # tried in turn, until it is positive definite


THOROUGH = Effort(1e-4, 1e-3, (1e-4, 3e-3, 0.01, 0.1, 1.0, 10.0, 100.0))
POLISH = Effort(1e-3, 0.03, (0.1, 1.0, 10.0, 100.0))  # for a guess that lacks only fine detail


def _part_of_pymatting(part: str) -> ModuleType:
    """`import pymatting` would compile all its methods for half a minute; we need three files."""
    name = f'pymatting.{part}'
    if name not in sys.modules:
        package = find_spec('pymatting')
        assert package and package.origin, 'pymatting is not installed'
        path = Path(package.origin).parent.joinpath(*part.split('.')).with_suffix('.py')
        spec = spec_from_file_location(name, path)
        assert spec and spec.loader
        sys.modules[name] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
        # Its advice, printed whenever it moves on to the next shift, is not for our users.
        vars(sys.modules[name])['print'] = lambda *_: None
    return sys.modules[name]


cf_laplacian = _part_of_pymatting('laplacian.cf_laplacian').cf_laplacian
ichol = _part_of_pymatting('preconditioner.ichol').ichol
cg = _part_of_pymatting('solver.cg').cg


def solve(rgb: np.ndarray, alpha: np.ndarray, unknown: np.ndarray, effort: Effort) -> np.ndarray:
    """`alpha` with its unknown pixels solved. What it holds there is the first guess."""
    alpha, above = alpha.copy(), np.cumsum(unknown.sum(axis=1))
    cuts = np.searchsorted(above, range(MOST_AT_ONCE, above[-1], MOST_AT_ONCE))
    for top, bottom in pairwise([0, *cuts, len(alpha)]):
        slab = np.zeros_like(unknown)
        rows = slice(max(top - OVERLAP_ROWS, 0), bottom + OVERLAP_ROWS)
        slab[rows] = unknown[rows]
        if slab.any():
            alpha[slab] = _solved(rgb, alpha, slab, effort).clip(0, 1)
    return alpha


def _solved(rgb: np.ndarray, alpha: np.ndarray, unknown: np.ndarray, effort: Effort) -> np.ndarray:
    rows = _laplacian_rows(rgb, unknown)
    pull = -(rows @ np.where(unknown, 0.0, alpha).ravel())
    system = rows[:, np.flatnonzero(unknown)]
    preconditioner = ichol(system, effort.discard, effort.shifts, max_nnz=MOST_FILL * len(pull))
    guess = alpha[unknown].astype(float)
    return cg(system, pull, guess, atol=1e-9, rtol=effort.tolerance, M=preconditioner)


def _laplacian_rows(rgb: np.ndarray, unknown: np.ndarray) -> sparse.csr_matrix:
    """The unknown pixels' rows. pymatting takes 400 bytes a pixel, so it gets narrow strips."""
    height, width = unknown.shape
    reach = np.ones((1, 2 * REACH_PX + 1), np.uint8)
    blocks = []
    for top in range(0, height, STRIP_ROWS):
        wanted = unknown[top : top + STRIP_ROWS]
        if not wanted.any():
            continue
        xs = np.flatnonzero(cv2.dilate(wanted.view(np.uint8).max(axis=0)[None], reach))
        ys = np.arange(max(top - REACH_PX, 0), min(top + STRIP_ROWS + REACH_PX, height))
        inside = np.zeros((len(ys), len(xs)), bool)
        inside[top - ys[0] :][: len(wanted)] = wanted[:, xs]
        strip = cf_laplacian(rgb[ys][:, xs] / 255, is_known=~inside)[np.flatnonzero(inside)]
        strip.eliminate_zeros()
        pixels = (width * ys[:, None] + xs).ravel().astype(np.int32)
        entries = strip.data, pixels[strip.indices], strip.indptr
        blocks.append(sparse.csr_matrix(entries, (strip.shape[0], unknown.size)))
    return sparse.vstack(blocks, 'csr')

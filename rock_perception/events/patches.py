"""Where a few patches of one event stack lie in another: across the pair, or from tick to tick.

It is far coarser than the stereo network. But it is cheap, it also searches up and down, and it
goes on measuring while depth is withheld.
"""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numba
import numpy as np

from rock_perception.events.planes import Plane, fit_plane
from rock_perception.events.stack import STEPS_PER_EVENT

QUICK_CHANNEL, SLOW_CHANNEL = 1, 3  # one tells the time well; the other shows a slow rig's roof
SCALE = 2  # all is matched at half size
SIDE = 16  # of a patch, at that size
GRID = 9, 7  # columns and rows of patches
CONTRAST_FLOOR_EVENTS = 0.05  # weaker texture is not amplified
LEAST_LIKENESS = 0.6  # the correlation of a patch that counts as found
RELIEF_FLOOR_M = 0.0005
LEAST_PATCHES = 8  # fewer prove nothing
f32 = np.float32


@dataclass(frozen=True)
class Matches:
    """One row for each patch. Where it was not found, its shift is NaN."""

    pixels: np.ndarray  # the patch's centre, as x and y
    shifts_px: np.ndarray  # where it is in the other picture, less where it is in this one
    sharpness: np.ndarray  # how well each part of the shift is fixed; an edge fixes only one
    likeness: np.ndarray  # the best correlation; NaN where either picture is blank

    @property
    def found(self) -> np.ndarray:
        return np.isfinite(self.shifts_px[:, 0])

    def plane(self, axis: int, centre_px: np.ndarray) -> Plane | None:
        """The shift along x (0) or y (1) as a plane over the picture, if the patches agree."""
        found = self.found
        if found.sum() < LEAST_PATCHES:
            return None
        likeness = self.likeness[found]
        certainty = self.sharpness[found, axis] * likeness / (1.05 - likeness)
        places_px, shifts_px = self.pixels[found] - centre_px, self.shifts_px[found, axis]
        plane = Plane(*fit_plane(places_px, shifts_px, certainty, SCALE * SIDE))
        return plane if plane.patches >= max(LEAST_PATCHES, len(likeness) / 2) else None

    def motion_px(self, centre_px: np.ndarray) -> np.ndarray | None:
        """The shift of the picture's centre."""
        across, down = self.plane(0, centre_px), self.plane(1, centre_px)
        return np.array([across.centre_px, down.centre_px]) if across and down else None


def texture(stack: np.ndarray, channel: int) -> np.ndarray:
    """What is matched of an event stack."""
    sixteenths = cv2.pyrDown(stack[channel].astype(np.int16) << 4)
    picture = cv2.transpose(sixteenths).astype(f32)
    picture -= cv2.blur(picture, (7, 7))
    return _evened(picture, 16 * STEPS_PER_EVENT * CONTRAST_FLOOR_EVENTS)


def relief(depth_m: np.ndarray) -> np.ndarray:
    """What is matched of a depth image."""
    seen = np.isfinite(depth_m)
    total_m, share = (cv2.pyrDown(a.astype(f32)).T.copy() for a in (np.nan_to_num(depth_m), seen))
    around_m = cv2.blur(total_m, (7, 7)) / np.maximum(cv2.blur(share, (7, 7)), f32(1e-3))
    return _evened(total_m - share * around_m, RELIEF_FLOOR_M)


def patches_of(image: np.ndarray) -> np.ndarray:
    """A row of a full-size image's values for each row of `Matches`."""
    coarse = image[::SCALE, ::SCALE].T
    x, y = _corners(*coarse.shape).T[..., None]
    across, down = np.divmod(np.arange(SIDE * SIDE), SIDE)
    return coarse[x + across, y + down]


def _evened(picture: np.ndarray, floor: float) -> np.ndarray:
    return picture / np.sqrt(cv2.blur(picture * picture, (9, 9)) + f32(floor**2))


def match(
    picture: np.ndarray, other: np.ndarray,
    across_px: tuple[float, float], down_px: tuple[float, float],
) -> Matches:  # fmt: skip
    """Search within these shifts. Pictures are transposed, so that a patch's columns adjoin."""
    corners = _corners(*picture.shape)
    energy = cv2.sqrBoxFilter(other, cv2.CV_32F, (SIDE, SIDE), anchor=(0, 0), normalize=False)
    # A peak is known by its neighbours, so the search goes one step farther.
    limits = np.array(
        [
            round(px / SCALE) + step
            for px, step in zip((*across_px, *down_px), (-1, 1) * 2, strict=True)
        ]
    )
    peaks = _search(picture, other, energy, corners, limits)
    pixels = SCALE * (corners + (SIDE - 1) / 2)
    return Matches(pixels, SCALE * peaks[:, :2], peaks[:, 2:4], peaks[:, 4])


@lru_cache(maxsize=4)
def _corners(width: int, height: int) -> np.ndarray:
    margin = 2
    xs, ys = (
        np.unique(np.linspace(margin, side - SIDE - margin, count).astype(np.int64))
        for side, count in zip((width, height), GRID, strict=True)
    )
    corners = np.stack([xs.repeat(len(ys)), np.tile(ys, len(xs))], axis=1)
    return corners if min(width, height) >= SIDE + 2 * margin else corners[:0]


@numba.njit(cache=True, nogil=True, fastmath={'reassoc', 'contract'})
def _search(
    picture: np.ndarray, other: np.ndarray, energy: np.ndarray, corners: np.ndarray,
    limits: np.ndarray,
) -> np.ndarray:  # fmt: skip
    width, height = other.shape
    peaks = np.full((len(corners), 5), np.nan)
    patch, strip = np.empty(SIDE * SIDE, f32), np.empty(SIDE * width, f32)
    for index in range(len(corners)):
        x, y = corners[index]
        _copy_columns(picture, x, y, SIDE, patch)
        own = _dot(patch, patch)
        left, right = max(x + limits[0], 0), min(x + limits[1], width - SIDE)
        top, bottom = max(y + limits[2], 0), min(y + limits[3], height - SIDE)
        if own < 0.25 * SIDE * SIDE or min(right - left, bottom - top) < 2:
            continue
        scores = np.empty((bottom - top + 1, right - left + 1), f32)
        for row in range(len(scores)):
            _copy_columns(other, left, top + row, right - left + SIDE, strip)
            for column in range(scores.shape[1]):
                theirs = max(energy[left + column, top + row], f32(1))
                scores[row, column] = _dot(patch, strip[SIDE * column :]) / np.sqrt(own * theirs)
        row, column = divmod(scores.argmax(), scores.shape[1])
        if energy[left + column, top + row] < 0.25 * SIDE * SIDE:
            continue
        peaks[index, 4] = scores[row, column]
        inside = 0 < row < len(scores) - 1 and 0 < column < scores.shape[1] - 1
        if inside and scores[row, column] >= LEAST_LIKENESS:
            _fit_peak(scores[row - 1 : row + 2, column - 1 : column + 2], peaks[index])
            peaks[index, 0] += left + column - x
            peaks[index, 1] += top + row - y
    return peaks


@numba.njit(inline='always')
def _copy_columns(picture: np.ndarray, x: int, y: int, columns: int, into: np.ndarray) -> None:
    for column in range(columns):
        for i in range(SIDE):
            into[np.uint64(SIDE * column + i)] = picture[np.uint64(x + column), np.uint64(y + i)]


@numba.njit(inline='always')
def _dot(patch: np.ndarray, other: np.ndarray) -> np.float32:
    total = f32(0)
    for i in range(SIDE * SIDE):
        total += patch[i] * other[i]
    return total


@numba.njit(cache=True, nogil=True)
def _fit_peak(scores: np.ndarray, peak: np.ndarray) -> None:
    """The top of a bell through 3x3 scores, and its sharpness along x and y."""
    s = np.log(np.maximum(scores, f32(-0.4)) + f32(0.5))
    gx, gy = (s[1, 2] - s[1, 0]) / 2, (s[2, 1] - s[0, 1]) / 2
    xx, yy = 2 * s[1, 1] - s[1, 2] - s[1, 0], 2 * s[1, 1] - s[2, 1] - s[0, 1]
    xy = (s[0, 2] + s[2, 0] - s[0, 0] - s[2, 2]) / 4
    determinant = xx * yy - xy * xy
    if determinant > 1e-4:
        dx, dy = (yy * gx - xy * gy) / determinant, (xx * gy - xy * gx) / determinant
        if max(abs(dx), abs(dy)) < 1:
            peak[0], peak[1], peak[2], peak[3] = dx, dy, determinant / yy, determinant / xx

"""Where a few patches of one event stack lie in another: across the pair, or from tick to tick.

It is far coarser than the stereo network. But it is cheap, it also searches up and down, and it
goes on measuring while depth is withheld.
"""

from dataclasses import dataclass

import cv2
import numba
import numpy as np

from rock_perception.events.stack import STEPS_PER_EVENT

QUICK_CHANNEL, SLOW_CHANNEL = 1, 3  # one tells the time well; the other shows a slow rig's roof
SCALE = 2  # all is matched at half size
SIDE = 16  # of a patch, at that size
GRID = 9, 7  # columns and rows of patches
CONTRAST_FLOOR_EVENTS = 0.05  # weaker texture is not amplified
LEAST_LIKENESS = 0.6  # the correlation of a patch that counts as found
RELIEF_FLOOR_M = 0.0005
LEAST_PATCHES = 8  # fewer prove nothing
LEAST_SCATTER_PX = 0.3  # patches this near to their plane are never outliers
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

    def plane(self, axis: int, centre_px: np.ndarray) -> 'Plane | None':
        """The shift along x (0) or y (1) as a plane over the picture, if the patches agree."""
        found = self.found
        if found.sum() < LEAST_PATCHES:
            return None
        shifts_px, likeness = self.shifts_px[found, axis], self.likeness[found]
        terms = np.column_stack([np.ones(len(likeness)), self.pixels[found] - centre_px])
        certainty = self.sharpness[found, axis] * likeness / (1.05 - likeness)
        # Patches that lie close together say little of a slope, which is then taken to be level.
        level = np.diag([1e-9, 1, 1]) * certainty.mean() * (SCALE * SIDE) ** 2
        errors_px = shifts_px - _middle(shifts_px)
        for _ in range(3):
            scatter_px = max(2.5 * _middle(abs(errors_px)), LEAST_SCATTER_PX)
            weighted = terms.T * (certainty / (1 + (errors_px / scatter_px) ** 4))
            factors = np.linalg.solve(weighted @ terms + level, weighted @ shifts_px)
            errors_px = shifts_px - terms @ factors
        agree = abs(errors_px) < 3 * LEAST_SCATTER_PX + 0.1 * abs(factors[0])
        if agree.sum() < max(LEAST_PATCHES, len(agree) / 2):
            return None
        worst_px = abs(terms[agree] @ factors).max()
        return Plane(float(factors[0]), float(factors[1]), float(worst_px), int(agree.sum()))

    def motion_px(self, centre_px: np.ndarray) -> np.ndarray | None:
        """The shift of the picture's centre."""
        across, down = self.plane(0, centre_px), self.plane(1, centre_px)
        return np.array([across.centre_px, down.centre_px]) if across and down else None


@dataclass(frozen=True)
class Plane:
    centre_px: float
    slope: float  # from left to right
    worst_px: float  # the greatest shift at any of the patches
    patches: int


def _middle(values: np.ndarray) -> float:
    """np.median takes longer than all the rest of a fit."""
    return np.sort(values)[len(values) // 2]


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


def _evened(picture: np.ndarray, floor: float) -> np.ndarray:
    return picture / np.sqrt(cv2.blur(picture * picture, (9, 9)) + f32(floor**2))


def match(
    picture: np.ndarray, other: np.ndarray,
    across_px: tuple[float, float], down_px: tuple[float, float],
) -> Matches:  # fmt: skip
    """Search within these shifts. Pictures are transposed, so that a patch's columns adjoin."""
    (width, height), margin = picture.shape, 2
    xs, ys = (
        np.unique(np.linspace(margin, side - SIDE - margin, count).astype(np.int64))
        for side, count in zip((width, height), GRID, strict=True)
    )
    corners = np.stack([xs.repeat(len(ys)), np.tile(ys, len(xs))], axis=1)
    if min(width, height) < SIDE + 2 * margin:
        corners = corners[:0]
    energy = cv2.sqrBoxFilter(other, cv2.CV_32F, (SIDE, SIDE), anchor=(0, 0), normalize=False)
    # A peak is known by its neighbours, so the search goes one step farther.
    limits = np.rint(np.divide([*across_px, *down_px], SCALE)).astype(np.int64) + np.tile(
        [-1, 1], 2
    )
    peaks = _search(picture, other, energy, corners, limits)
    pixels = SCALE * (corners + (SIDE - 1) / 2)
    return Matches(pixels, SCALE * peaks[:, :2], peaks[:, 2:4], peaks[:, 4])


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
def _dot(patch: np.ndarray, other: np.ndarray) -> float:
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

"""One tick's measurement of the pair: the shift between the two views, and the picture's motion."""

from dataclasses import dataclass

import cv2
import numpy as np

from rock_perception.events import patches
from rock_perception.events.patches import QUICK_CHANNEL, SLOW_CHANNEL, Matches
from rock_perception.events.planes import Plane
from rock_perception.events.windows import RATE_HZ
from rock_perception.geometry.rectification import Rectification, RectifiedView

NEAREST_M = 0.6  # the search always reaches this near
ROWS_PX = 2  # the usual search, above and below where the rows were last found
LOST_PX = 44  # how far a knock, or the other camera's calibration, may shift a view
FASTEST_PX = 12  # in one tick
CLEAR_PICTURE_PATCHES = 24  # where this many are followed over time, the pair must match too
SLOW_PX = 0.8  # in one tick


@dataclass(frozen=True)
class Sighting:
    tick: int
    pair: Matches  # from the left view to the right
    rows: Plane | None  # None where the views were not matched
    swapped: bool  # the views fit together better the other way round
    mismatched: bool  # both views are clear, and yet they have nothing in common
    motion_px: np.ndarray | None  # of the left view's centre, since the last tick


class Sighter:
    """It keeps its aim on the right view, wherever a knock has put that."""

    def __init__(self, rectification: Rectification, nearest_m: float = NEAREST_M) -> None:
        self._rectification, camera = rectification, rectification.left.camera
        self._centre_px = np.array([camera.cx, camera.cy])
        widest_px = camera.fx * rectification.baseline_m / min(nearest_m, NEAREST_M)
        self._widest_px = min(widest_px, camera.width / 2)
        self._rows_px, self._swapped = 0.0, False
        self._channel = QUICK_CHANNEL
        self._last: tuple[int, np.ndarray, np.ndarray] | None = None
        self._widened_tick: int | None = None

    def __call__(self, tick: int, left_stack: np.ndarray, right_stack: np.ndarray) -> Sighting:
        left, right = (patches.texture(s, self._channel) for s in (left_stack, right_stack))
        last, self._last = self._last, (tick, left, right)
        last = last if last and last[0] == tick - 1 else None
        followed = _follow(last[1], left) if last else None
        clear = int(followed.found.sum()) if followed else 0
        pair, rows = self._match(left, right, self._rows_px, self._swapped)
        if self._needs_wide_search(tick, clear, rows):
            self._widened_tick = tick
            pair, rows = self._search_widely(left, right, pair, rows)
        if rows:
            self._rows_px = rows.centre_px
        quick = self._channel == QUICK_CHANNEL
        mismatched = bool(
            last and followed and quick and not rows and pair.found.sum() < clear / 4
            and _is_clear(followed) and _is_clear(_follow(last[2], right))
        )  # fmt: skip
        motion_px = followed.motion_px(self._centre_px) if followed and quick else None
        if followed:
            self._choose_channel(followed, rows)
        swapped = bool(rows and _is_swapped(pair, rows, self._rectification))
        return Sighting(tick, pair, rows, swapped, mismatched, motion_px)

    def _needs_wide_search(self, tick: int, clear: int, rows: Plane | None) -> bool:
        """Once at the start, and then while the pair matches badly, or not as calibrated."""
        if clear < patches.LEAST_PATCHES or self._widened_tick is None:
            return clear >= patches.LEAST_PATCHES
        waited = abs(tick - self._widened_tick)
        if not rows:
            return waited >= RATE_HZ / 5
        # Mesh would hold an aim that is a whole square off, and so keep a sound rig at fault.
        is_astray = self._swapped or abs(rows.centre_px) > ROWS_PX
        return (is_astray or rows.patches < clear / 2) and waited >= RATE_HZ

    def _choose_channel(self, followed: Matches, rows: Plane | None) -> None:
        """The slow one serves only while the quick one shows too little."""
        if self._channel == QUICK_CHANNEL:
            change = not rows and followed.found.sum() < CLEAR_PICTURE_PATCHES
        else:
            change = _speed_px(followed) >= SLOW_PX
        if change:
            self._channel, self._last = QUICK_CHANNEL + SLOW_CHANNEL - self._channel, None

    def _match(
        self, left: np.ndarray, right: np.ndarray, rows_px: float, swapped: bool
    ) -> tuple[Matches, Plane | None]:
        across_px = (0.0, self._widest_px + LOST_PX / 2) if swapped else (-self._widest_px, 0.0)
        pair = patches.match(left, right, across_px, (rows_px - ROWS_PX, rows_px + ROWS_PX))
        return pair, pair.plane(1, self._centre_px)

    def _search_widely(
        self, left: np.ndarray, right: np.ndarray, pair: Matches, rows: Plane | None
    ) -> tuple[Matches, Plane | None]:
        """Mesh matches in many places, so a new aim must do clearly better than the present one."""
        reach_px = self._widest_px + LOST_PX / 2
        wide = patches.match(left, right, (-reach_px, reach_px), (-LOST_PX, LOST_PX))
        if wide.found.sum() >= patches.LEAST_PATCHES:
            shift_px, rows_px = np.median(wide.shifts_px[wide.found], axis=0)
            rival, rival_rows = self._match(left, right, rows_px, shift_px > 0)
            if rival_rows and (not rows or _support(rival) > 1.3 * _support(pair)):
                self._swapped = bool(shift_px > 0)
                return rival, rival_rows
        return pair, rows


def _follow(before: np.ndarray, now: np.ndarray) -> Matches:
    return patches.match(before, now, (-FASTEST_PX, FASTEST_PX), (-FASTEST_PX, FASTEST_PX))


def _is_clear(followed: Matches) -> bool:
    """A picture that is only fading is followed too, and so is its noise, but neither moves."""
    return followed.found.sum() >= CLEAR_PICTURE_PATCHES and _speed_px(followed) >= SLOW_PX


def _is_swapped(pair: Matches, rows: Plane, rectification: Rectification) -> bool:
    """A roof beyond infinity shows it. So do rows that meet under each other's calibration."""
    lefts_px, shifts_px = pair.pixels[pair.found], pair.shifts_px[pair.found]
    if np.sort(shifts_px[:, 0])[len(shifts_px) // 2] > 1:
        return True
    left, right = rectification.left, rectification.right
    if rows.worst_px < 2 or right is None or left.sensor.size != right.sensor.size:
        return False
    # A driver's lens goes with its camera, but a rig file's goes with the topic.
    for first, second in (left, right), (right, left):
        as_right_px = _seen_as(lefts_px, left, first, right)
        across_px, down_px = (as_right_px - _seen_as(lefts_px + shifts_px, right, second, left)).T
        if np.median(across_px) < 0 and np.median(abs(down_px)) < min(1, rows.worst_px / 6):
            return True
    return False


def _seen_as(
    pixels: np.ndarray, view: RectifiedView, lens: RectifiedView, mount: RectifiedView
) -> np.ndarray:
    """Where a view's pixels would be, had it been rectified with this lens and mount."""
    rays = _sample(lens.sensor.rays, _sample(view.sensor_pixels, pixels))
    points = rays @ mount.rectified_from_optical.T
    return view.camera.fx * points[:, :2] / points[:, 2:]


def _sample(image: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    where = pixels[None].astype(np.float32)
    return cv2.remap(image, where, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)[0]


def _speed_px(followed: Matches) -> float:
    shifts_px = followed.shifts_px[followed.found]
    return float(np.median(np.hypot(*shifts_px.T))) if len(shifts_px) else np.inf


def _support(pair: Matches) -> float:
    return float((pair.likeness[pair.found] - patches.LEAST_LIKENESS).sum())

"""Finding a board in one picture."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from scipy.spatial.distance import cdist

from rock_perception.calibration.board import Board
from rock_perception.calibration.corners import exact_corners, warp_through

# A DAVIS346's codes are read better when enlarged, and colour's sooner when shrunk.
SEARCH_SIDE_PX = 700
LEAST_CODES = 3
LEAST_SEEDS = 6
REACH = 1.5  # squares
MAX_ROUNDS = 8
MAX_OFF_GRID = 0.2  # squares
SHARPENING_PX = 2.5
LEAST_CORNERS = 12


@dataclass(frozen=True, eq=False)
class Sighting:
    """A board's corners in one camera."""

    ids: np.ndarray
    pixels: np.ndarray
    px_per_s: np.ndarray  # zero where only a still picture is known

    def only(self, kept: np.ndarray) -> 'Sighting':
        return Sighting(self.ids[kept], self.pixels[kept], self.px_per_s[kept])


def find_board(grey: np.ndarray, board: Board) -> Sighting | None:
    scale = SEARCH_SIDE_PX / max(grey.shape)
    how = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    searched = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=how)
    seeds = _codes(searched, board) if board.has_codes else _checkers(searched, board)
    if seeds is None:
        return None
    seed_pixels = (seeds[1] + 0.5) / scale - 0.5
    places, pixels = seeds[0], seed_pixels
    # The corners that are found show where the next ones lie. A far guess could slip by a square.
    ids = np.empty(0, int)
    for _ in range(MAX_ROUNDS):
        if len(places) < LEAST_SEEDS or (warp := warp_through(places, pixels)) is None:
            return None
        near = np.flatnonzero(cdist(board.grid, places).min(axis=1) < REACH)
        corners, found = exact_corners(grey, board.grid[near], warp)
        before, ids, pixels = len(ids), near[found], corners[found]
        places = board.grid[ids]
        if len(ids) <= before:
            break
    if not spans_a_plane(places) or _contradicts(places, pixels, seeds[0], seed_pixels):
        return None
    return Sighting(ids, pixels, np.zeros_like(pixels))


def spans_a_plane(places: np.ndarray) -> bool:
    return len(places) >= LEAST_CORNERS and np.ptp(places, axis=0).min() >= 2


def _contradicts(
    places: np.ndarray, pixels: np.ndarray, seed_places: np.ndarray, seed_pixels: np.ndarray
) -> bool:
    """Whether the corners fail to lie on one smooth grid with the codes that led to them."""
    warp = warp_through(places, pixels)
    if warp is None:
        return True
    square_px = np.linalg.norm(warp(places + np.array([1, 0])) - warp(places), axis=1).mean()
    off_px = np.abs(warp(places) - pixels).max(), np.median(np.abs(warp(seed_places) - seed_pixels))
    return bool(max(off_px) > MAX_OFF_GRID * square_px)


def _checkers(grey: np.ndarray, board: Board) -> tuple[np.ndarray, np.ndarray] | None:
    found, corners = cv2.findChessboardCornersSB(grey, board.corners)
    if not found:
        return None
    rows = corners.reshape(*board.corners[::-1], 2).astype(float)
    (x1, y1), (x2, y2) = rows[0, -1] - rows[0, 0], rows[-1, 0] - rows[0, 0]
    return board.grid, (rows if x1 * y2 > x2 * y1 else rows[::-1]).reshape(-1, 2)  # never mirrored


def _codes(grey: np.ndarray, board: Board) -> tuple[np.ndarray, np.ndarray] | None:
    # Blur closes the thin white line around each code.
    sharp = cv2.addWeighted(grey, 2.5, cv2.GaussianBlur(grey, (0, 0), SHARPENING_PX), -1.5, 0)
    outlines, ids, _ = _code_reader(board).detectMarkers(sharp)
    known = dict(zip(np.ravel(board.charuco.getIds()), board.charuco.getObjPoints(), strict=True))
    read = [(known[i], o) for i, o in zip(np.ravel(ids), outlines, strict=False) if i in known]
    if len(read) < LEAST_CODES:
        return None
    places = np.array([place[:, :2] for place, _ in read], float).reshape(-1, 2) / board.square_m
    pixels = np.array([outline for _, outline in read], float).reshape(-1, 2)
    code_px = np.median(np.linalg.norm(pixels[::4] - pixels[1::4], axis=1))
    _, agree = cv2.findHomography(places, pixels, cv2.RANSAC, code_px / 2)  # a code may be misread
    kept = agree.ravel() > 0
    return (places[kept], pixels[kept]) if kept.sum() >= 4 * LEAST_CODES else None


@lru_cache(maxsize=2)
def _code_reader(board: Board) -> cv2.aruco.ArucoDetector:
    settings = cv2.aruco.DetectorParameters()
    settings.adaptiveThreshWinSizeMin, settings.adaptiveThreshWinSizeMax = 13, 23
    settings.minMarkerPerimeterRate = 0.08  # smaller ones cannot be read, and noise makes many
    settings.minMarkerDistanceRate = 0.05
    return cv2.aruco.ArucoDetector(board.charuco.getDictionary(), settings)

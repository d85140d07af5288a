"""No two cameras expose together, so a board is followed from a frame to the wanted moment."""

import cv2
import numpy as np

from rock_perception.calibration.board import Board
from rock_perception.calibration.corners import exact_corners, warp_through
from rock_perception.calibration.detection import LEAST_CORNERS, Sighting, spans_a_plane
from rock_perception.calibration.footage import Shot

MAX_SPEED = 0.3  # picture widths a second
FLOW_WINDOW_PX = (21, 21)


def at_its_moment(sighting: Sighting, board: Board, shot: Shot) -> Sighting | None:
    """Along a parabola through three frames: a hand turns hardest just where it is slowest."""
    if not shot.neighbours:
        return sighting
    places, others = board.grid[sighting.ids], shot.neighbours.values()
    pixels = [_followed(places, sighting.pixels, shot.grey, other) for other in others]
    powers = np.vander(np.array([0, *shot.neighbours]) - shot.early_s, increasing=True)
    at_moment, px_per_s, *_ = np.tensordot(np.linalg.inv(powers), [sighting.pixels, *pixels], 1)
    moving = Sighting(sighting.ids, at_moment, px_per_s).only(np.isfinite(px_per_s[:, 0]))
    if not spans_a_plane(board.grid[moving.ids]):
        return None
    return moving if np.abs(moving.px_per_s).max() <= MAX_SPEED * shot.grey.shape[1] else None


def _followed(
    places: np.ndarray, pixels: np.ndarray, grey: np.ndarray, other: np.ndarray
) -> np.ndarray:
    """The same corners in another picture, and NaN for those that are lost."""
    starts, lost = pixels.astype(np.float32), np.full_like(pixels, np.nan)
    ends, status, _ = cv2.calcOpticalFlowPyrLK(
        grey, other, starts, starts.copy(), winSize=FLOW_WINDOW_PX, maxLevel=2
    )
    flowed = status.ravel() > 0
    if flowed.sum() < LEAST_CORNERS:
        return lost
    flow, _ = cv2.findHomography(starts[flowed], ends[flowed], cv2.LMEDS)  # a corner may slip
    if flow is None:
        return lost
    if (warp := warp_through(places, cv2.perspectiveTransform(pixels[None], flow)[0])) is None:
        return lost
    corners, found = exact_corners(other, places, warp)
    return np.where(found[:, None], corners, lost)

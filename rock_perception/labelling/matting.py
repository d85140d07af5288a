"""One image and its hints become a mask: matting, a threshold, then morphology."""

from dataclasses import dataclass

import cv2
import numpy as np

from rock_perception.labelling.closed_form import POLISH, THOROUGH, solve
from rock_perception.labelling.hints import Hints, distance_px, square

WIDE_PX = 12  # undecided pixels this far from any hint call for a coarse pass first
LEAST_WIDE_SHARE = 0.02
COARSE_STEP = 3
SETTLED = 0.05  # a coarse alpha this close to 0 or 1 is not solved again
SHORTEST_STROKE_AREA_PX = 100  # at a width of five pixels, which bridges its gaps
WIRE_ALPHA = 0.3
WIRE_FRINGE_PX = 1.5
WIRE_ROUNDS = 2
SPECK_PX = 6  # in area
DOUBTFUL = 0.25  # either side of one half


@dataclass(frozen=True)
class Matte:
    rock: np.ndarray
    alpha: np.ndarray  # 1 is rock

    @property
    def doubtful(self) -> np.ndarray:
        return abs(self.alpha - 0.5) < DOUBTFUL


def matte(rgb: np.ndarray, hints: Hints, threshold: float = 0.5) -> Matte:
    """Rock is where alpha exceeds the threshold. No hint is ever overruled."""
    if hints.rock.any() and hints.not_rock.any():
        alpha = _narrow_wires(rgb, _coarse_to_fine(rgb, hints), hints)
        return Matte(_without_specks(alpha > threshold, hints), alpha)
    # With nothing to compare it to, what is undecided cannot be called rock.
    return Matte(hints.rock, hints.alpha(0.5))


def _coarse_to_fine(rgb: np.ndarray, hints: Hints) -> np.ndarray:
    undecided = hints.undecided
    wide = cv2.erode(undecided.view(np.uint8), square(WIDE_PX))
    if np.count_nonzero(wide) > LEAST_WIDE_SHARE * np.count_nonzero(undecided):
        rock, not_rock = (_shrunk(hint * np.uint8(255)) > 0 for hint in hints)
        coarse = Hints.of(rock, not_rock)
        if coarse.rock.any() and coarse.not_rock.any():
            guess = cv2.resize(_coarse_to_fine(_shrunk(rgb), coarse), rgb.shape[1::-1])
            alpha = hints.alpha(guess)
            unsettled = (alpha > SETTLED) & (alpha < 1 - SETTLED)
            return solve(rgb, alpha, undecided & _grown(unsettled, 1), POLISH)
    return solve(rgb, hints.alpha(0.5), undecided, THOROUGH)


def _narrow_wires(rgb: np.ndarray, alpha: np.ndarray, hints: Hints) -> np.ndarray:
    """Where colours tell little, matting puts an edge halfway between the hints.

    That suits a brushed margin. But a stroke lies on the wire itself, which would come out several
    times too thick. So beside strokes, rock is moved up to the wire, and the fringe solved again.
    """
    broad = cv2.morphologyEx(hints.not_rock.view(np.uint8), cv2.MORPH_OPEN, square(1)).view(bool)
    strokes = hints.not_rock & ~_grown(broad, 1)
    strokes &= ~_specks(_grown(strokes, 2), SHORTEST_STROKE_AREA_PX)
    if not strokes.any():
        return alpha
    to_stroke_px = distance_px(strokes)
    beside = hints.undecided & (to_stroke_px < np.minimum(distance_px(broad), WIDE_PX))
    for _ in range(WIRE_ROUNDS):
        clear = beside & (distance_px(alpha < WIRE_ALPHA) > WIRE_FRINGE_PX)
        alpha = solve(rgb, np.where(clear, np.float32(1), alpha), beside & ~clear, POLISH)
    return alpha


def _without_specks(rock: np.ndarray, hints: Hints) -> np.ndarray:
    """By area, since an opening or a closing would wipe out wires and small holes."""
    rock = rock & ~_specks(rock, SPECK_PX, hints.rock)
    # A faint wire is a row of specks, so only those that lie alone are filled.
    return rock | _specks(_grown(~rock, 2), 6 * SPECK_PX, hints.not_rock)


def _specks(mask: np.ndarray, most_px: int, hinted: np.ndarray | None = None) -> np.ndarray:
    pieces = np.asarray(cv2.connectedComponents(mask.view(np.uint8))[1], np.intp)
    is_speck = np.bincount(pieces.ravel()) <= most_px
    is_speck[0] = False
    if hinted is not None:
        is_speck[pieces[hinted]] = False
    return is_speck[pieces]


def _grown(mask: np.ndarray, by_px: int) -> np.ndarray:
    return cv2.dilate(mask.view(np.uint8), square(by_px)).view(bool)


def _shrunk(image: np.ndarray) -> np.ndarray:
    size = [max(round(side / COARSE_STEP), 1) for side in image.shape[1::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)

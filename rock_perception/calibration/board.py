"""The printed patterns: the board that is waved about, and the marker that stays in its place."""

import re
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from rock_perception.errors import InputError

PATTERNS = ('charuco', 'checkerboard', 'charuco-legacy')
DICTIONARY = '4X4_250'  # a DAVIS346 has few pixels, and no codes need fewer
CODE_SHARE = 0.75  # of a square's side
SQUARE_LIMITS_MM = (5.0, 300.0)
CORNER_LIMITS = (3, 30)


@dataclass(frozen=True)
class Board:
    """Its frame is at the pattern's middle, with x right, y down and z into the paper."""

    corners: tuple[int, int]  # where four squares meet: across, and down
    square_m: float
    pattern: str = 'charuco'
    dictionary: str = DICTIONARY
    code_share: float = CODE_SHARE
    first_code: int = 0
    flaws: tuple[float, ...] = (0.0,) * 4  # how much of each of `flaw_shapes` it has, in metres

    @property
    def squares(self) -> tuple[int, int]:
        return self.corners[0] + 1, self.corners[1] + 1

    @property
    def has_codes(self) -> bool:
        return self.pattern != 'checkerboard'

    def could_be_part_of(self, other: 'Board') -> bool:
        """Without codes, any squares will do."""
        return not self.has_codes and all(np.sort(self.corners) <= np.sort(other.corners))

    @cached_property
    def grid(self) -> np.ndarray:
        """The corners, row by row, in squares from the top left of the pattern."""
        return np.mgrid[: self.corners[0], : self.corners[1]].T.reshape(-1, 2) + 1.0

    @cached_property
    def points_m(self) -> np.ndarray:
        flat_m = (self.grid - np.divide(self.squares, 2)) * self.square_m
        return np.pad(flat_m, ((0, 0), (0, 1))) + self.flaw_shapes @ self.flaws

    @cached_property
    def flaw_shapes(self) -> np.ndarray:
        """As (corners, 3, 4): a board bows both ways and twists, and a printer stretches a page."""
        x, y = (2 * self.grid / self.squares - 1).T
        shapes = np.zeros((len(x), 3, 4))
        shapes[:, 2, :3], shapes[:, 1, 3] = np.column_stack([x * x, y * y, x * y]), y
        return shapes

    @cached_property
    def charuco(self) -> cv2.aruco.CharucoBoard:
        codes = cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, f'DICT_{self.dictionary}'))
        ids = self.first_code + np.arange(self.squares[0] * self.squares[1] // 2, dtype=np.int32)
        if ids[-1] >= len(codes.bytesList):
            raise InputError(
                f'{self.dictionary} has too few codes for this board. Check --corners.'
            )
        sizes_m = self.square_m, self.square_m * self.code_share
        board = cv2.aruco.CharucoBoard(self.squares, *sizes_m, codes, ids)
        board.setLegacyPattern(self.pattern == 'charuco-legacy')
        return board


def stated_board(
    corners: str, square_mm: float, pattern: str = 'charuco', dictionary: str = DICTIONARY,
    code_share: float = CODE_SHARE,
) -> Board:  # fmt: skip
    """From the command line's words."""
    counts = re.fullmatch(
        r'\s*(\d{1,3})\s*[x\N{MULTIPLICATION SIGN},]\s*(\d{1,3})\s*', corners.lower()
    )
    least, most = CORNER_LIMITS
    if not counts or not all(least <= int(count) <= most for count in counts.groups()):
        raise InputError(
            f'--corners is {corners!r}. Count where four squares meet, across and down, such as '
            f'9x6 for 10x7 squares. Each is {least} to {most}.'
        )
    if pattern not in PATTERNS:
        raise InputError(f'--pattern is {pattern!r}. Use one of: {", ".join(PATTERNS)}.')
    dictionary = dictionary.upper().removeprefix('DICT_')
    if not hasattr(cv2.aruco, f'DICT_{dictionary}'):
        raise InputError(f"--dictionary is {dictionary!r}. Use one of OpenCV's, such as 5X5_100.")
    across, down = map(int, counts.groups())
    return Board((across, down), _square_m(square_mm), pattern, dictionary, code_share)


def marker_board(square_mm: float) -> Board:
    """A small ChArUco board with the dictionary's last codes. One code alone shows tilt poorly."""
    return Board((6, 4), _square_m(square_mm), first_code=233)


def _square_m(square_mm: float) -> float:
    if not SQUARE_LIMITS_MM[0] <= square_mm <= SQUARE_LIMITS_MM[1]:
        raise InputError(
            f'No board has squares of {square_mm:g} mm. Give their side in millimetres.'
        )
    return square_mm / 1000

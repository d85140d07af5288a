"""The board and the marker as pages to print, at their true size."""

from collections.abc import Iterator
from io import BytesIO

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path as Outline

from rock_perception.calibration.board import Board, marker_board, stated_board
from rock_perception.errors import InputError

PAPERS_MM = {
    'A4': (297, 210), 'A3': (420, 297), 'A2': (594, 420), 'A1': (841, 594), 'A0': (1189, 841),
    'LETTER': (279.4, 215.9), 'TABLOID': (431.8, 279.4),
}  # fmt: skip
MARGIN = 0.08  # of the paper's height; a board needs white around it, and printers need an edge
MM_AN_INCH = 25.4


def target_pages(paper: str, corners: str, pattern: str) -> tuple[Board, Board, list[Figure]]:
    """The board and the marker, each as large as whole millimetres allow, and their pages."""
    if paper.upper() not in PAPERS_MM:
        raise InputError(f'--paper is {paper!r}. Use one of: {", ".join(PAPERS_MM)}.')
    page_mm = np.array(PAPERS_MM[paper.upper()], float)

    def largest_square_mm(board: Board) -> int:
        return int(((page_mm - 2 * MARGIN * page_mm[1]) / board.squares).min())

    board = stated_board(corners, largest_square_mm(stated_board(corners, 10, pattern)), pattern)
    marker = marker_board(largest_square_mm(marker_board(10)))
    board_page = _page(page_mm, board, f'The board: {board_options(board)}')
    marker_page = _page(
        page_mm, marker, f'The marker: --marker-square-mm {1000 * marker.square_m:g}'
    )
    _draw_axes(marker_page.axes[0], marker, page_mm)
    return board, marker, [board_page, marker_page]


def board_options(board: Board) -> str:
    across, down = board.corners
    return (
        f'--pattern {board.pattern} --corners {across}x{down} --square-mm {1000 * board.square_m:g}'
    )


def pdf_of(pages: list[Figure]) -> bytes:
    content = BytesIO()
    with PdfPages(content) as pdf:
        for page in pages:
            pdf.savefig(page)
    return content.getvalue()


def _page(page_mm: np.ndarray, board: Board, title: str) -> Figure:
    """Its axes count millimetres from the middle, with y up."""
    figure, (right, top) = Figure(figsize=tuple(page_mm / MM_AN_INCH)), page_mm / 2
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-right, right), ylim=(-top, top))
    axes.set_axis_off()
    square_mm, around = 1000 * board.square_m, np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    squares = np.array([corner + side * around for corner, side in _black_squares(board)])
    squares_mm = (squares - np.divide(board.squares, 2)) * (square_mm, -square_mm)
    # As one outline, so that no hairline shows between neighbours.
    axes.add_patch(PathPatch(Outline.make_compound_path_from_polys(squares_mm), fc='black', lw=0))
    across = board.squares[0]
    caption = (
        f'{title}\nPrint at 100% and glue it flat. The {across} squares across must measure '
        f'{across * square_mm:g} mm; if not, give the true side of one.'
    )
    _write(axes, -across * square_mm / 2, -top * (1 - 1.25 * MARGIN), caption, top / 16)
    return figure


def _black_squares(board: Board) -> Iterator[tuple[np.ndarray, float]]:
    """Each one's top left corner and side, in the board's squares."""
    cells = np.mgrid[: board.squares[0], : board.squares[1]].T.reshape(-1, 2)
    if not board.has_codes:
        yield from ((cell, 1.0) for cell in cells if cell.sum() % 2 == 0)
        return
    codes = board.charuco.getDictionary()
    bits = codes.markerSize + 2  # with its black border
    starts = np.array(board.charuco.getObjPoints())[:, 0, :2] / board.square_m
    white = {(int(x), int(y)) for x, y in starts}
    yield from ((cell, 1.0) for cell in cells if tuple(cell) not in white)
    for code, start in zip(np.ravel(board.charuco.getIds()), starts, strict=True):
        side, black = board.code_share / bits, codes.generateImageMarker(int(code), bits) == 0
        yield from ((start + side * place, side) for place in np.argwhere(black.T))


def _draw_axes(axes: Axes, marker: Board, page_mm: np.ndarray) -> None:
    """Ticks in the margin, whose lines cross at the marker's origin."""
    half_mm, gap_mm = 500 * marker.square_m * np.array(marker.squares), MARGIN * page_mm[1] / 6
    for direction in np.vstack([np.eye(2), -np.eye(2)]):
        ends = [direction * (half_mm + gap_mm * steps) for steps in (0.7, 1.7)]
        axes.plot(*np.transpose(ends), color='black', lw=0.6)
    size = page_mm[1] / 22
    _write(axes, half_mm[0] + 2 * gap_mm, 0, '+x', size)
    note = '+y    The origin is the middle of the pattern. +z points out of the paper, at the rig.'
    _write(axes, -gap_mm, half_mm[1] + 3 * gap_mm, note, 0.7 * size)


def _write(axes: Axes, x_mm: float, y_mm: float, text: str, size: float) -> None:
    axes.text(x_mm, y_mm, text, va='center', fontsize=size, color='0.25')

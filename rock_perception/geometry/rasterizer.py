"""Draws a depth image as another pinhole camera sees it.

Each cell of four neighbouring depth pixels is two triangles. Triangles leave no holes at any
magnification, and each target pixel reads the surface along its own ray, which has no near bias.
In a cell that a depth edge or a gap breaks, each measured corner keeps just its own quarter.
"""

from typing import Any

import numba
import numpy as np

NEAREST_M = 0.02
FARTHEST_M = 1000.0
_SAFE_MATH = {'contract', 'arcp', 'nsz', 'reassoc'}  # NaN keeps its meaning
_kernel = numba.njit(cache=True, nogil=True, error_model='numpy', fastmath=_SAFE_MATH)
_inline = numba.njit(inline='always', error_model='numpy')
_UNSEEN, _ONE_PIXEL, _MANY_PIXELS, _BROKEN = range(4)  # the kinds of cell
f32: Any = np.float32  # one plain constant would turn a whole loop to float64, at half the speed
Vertex = tuple[float, float, float]  # the target's column and row, and 1 / depth there


@_kernel
def draw_depth(
    depth_m: np.ndarray, warp: np.ndarray, step_share: float, step_m: float, nearness: np.ndarray
) -> None:
    """Raise `nearness`, which is 1 / depth in the target, wherever the surface is nearer.

    `warp` is 3x4 float32, from (column * z, row * z, z, 1) to the same in the target.
    A cell is broken if its depths span more than `step_share` of the nearest, plus `step_m`.
    """
    height, width = depth_m.shape
    above, below = np.empty((4, width), f32), np.empty((4, width), f32)
    columns, rows, nears = np.zeros(width, f32), np.zeros(width, f32), np.zeros(width, f32)
    kinds = np.zeros(width, np.uint8)
    simple, cells = np.empty(width, np.uint32), np.empty(width, np.uint32)
    ratio, shape = f32(1 + step_share), nearness.shape
    _project_row(depth_m[0], 0, warp, below)
    for y in range(height - 1):
        above, below = below, above
        _project_row(depth_m[y + 1], y + 1, warp, below)
        _sort_cells(above, below, ratio, f32(step_m), shape, kinds, columns, rows)
        simple_count = count = 0
        for x in range(width - 1):  # listed with no branch, which would often be mispredicted
            simple[np.uint32(simple_count)] = cells[np.uint32(count)] = x
            simple_count += kinds[x] == _ONE_PIXEL
            count += kinds[x] > _ONE_PIXEL
        if simple_count:
            _read_cells(above, below, columns, rows, nears)
        for i in range(simple_count):
            row, column = np.uint32(rows[simple[i]]), np.uint32(columns[simple[i]])
            nearness[row, column] = max(nearness[row, column], nears[simple[i]])
        for i in range(count):
            x = cells[i]
            a, b = _vertex(above, x), _vertex(above, x + 1)
            c, d = _vertex(below, x), _vertex(below, x + 1)
            if kinds[x] == _MANY_PIXELS:
                _draw_cell(a, b, c, d, nearness)
            else:
                _draw_quarter(a, above[3, x], f32(0.5), f32(0.5), warp, nearness)
                _draw_quarter(b, above[3, x + 1], f32(-0.5), f32(0.5), warp, nearness)
                _draw_quarter(c, below[3, x], f32(0.5), f32(-0.5), warp, nearness)
                _draw_quarter(d, below[3, x + 1], f32(-0.5), f32(-0.5), warp, nearness)


@_inline
def _project(warp: np.ndarray, x: float, y: float, z: float) -> Vertex:
    """A nearness of 0 marks a point that is unmeasured, or behind the target."""
    u = z * (warp[0, 0] * x + (warp[0, 1] * y + warp[0, 2])) + warp[0, 3]
    v = z * (warp[1, 0] * x + (warp[1, 1] * y + warp[1, 2])) + warp[1, 3]
    w = z * (warp[2, 0] * x + (warp[2, 1] * y + warp[2, 2])) + warp[2, 3]
    usable = (z > f32(NEAREST_M)) & (z < f32(FARTHEST_M)) & (w > f32(NEAREST_M))
    near = f32(1) / w
    return (
        (u * near if usable else f32(0)),
        (v * near if usable else f32(0)),
        (near if usable else f32(0)),
    )


@_kernel
def _project_row(depth_m: np.ndarray, y: int, warp: np.ndarray, row: np.ndarray) -> None:
    us, vs, nears, zs = row[0], row[1], row[2], row[3]
    for x in range(len(depth_m)):
        u, v, near = _project(warp, f32(np.int32(x)), f32(y), depth_m[x])
        us[x], vs[x], nears[x], zs[x] = u, v, near, depth_m[x] if near > 0 else f32(0)


@_inline
def _span(above: np.ndarray, below: np.ndarray, x: int) -> tuple[float, float]:
    a, b, c, d = above[x], above[x + 1], below[x], below[x + 1]
    return min(min(a, b), min(c, d)), max(max(a, b), max(c, d))


@_inline
def _pixels_between(low: float, high: float, side: int) -> tuple[float, float]:
    return max(np.ceil(low), f32(0)), min(np.floor(high), f32(side - 1))


@numba.njit(cache=True, nogil=True, fastmath=True)
def _sort_cells(
    above: np.ndarray, below: np.ndarray, step_ratio: float, step_m: float, shape: tuple[int, int],
    kinds: np.ndarray, columns: np.ndarray, rows: np.ndarray,
) -> None:  # fmt: skip
    """Each cell's kind, and the first pixel whose centre it may hold."""
    u0, v0, z0, u1, v1, z1 = above[0], above[1], above[3], below[0], below[1], below[3]
    for x in range(len(kinds) - 1):
        low, high = _span(u0, u1, x)
        left, right = _pixels_between(low, high, shape[1])
        low, high = _span(v0, v1, x)
        top, bottom = _pixels_between(low, high, shape[0])
        near_m, far_m = _span(z0, z1, x)
        kind = np.uint8(_ONE_PIXEL if (left == right) & (top == bottom) else _MANY_PIXELS)
        kind = kind if (left <= right) & (top <= bottom) else np.uint8(_UNSEEN)
        kind = np.uint8(_BROKEN) if (near_m == 0) | (far_m > near_m * step_ratio + step_m) else kind
        kinds[x] = kind if far_m > 0 else np.uint8(_UNSEEN)
        columns[x], rows[x] = left, top


@_inline
def _vertex(row: np.ndarray, x: int) -> Vertex:
    return row[0, x], row[1, x], row[2, x]


@_inline
def _area(p: Vertex, q: Vertex, u: float, v: float) -> float:
    return (p[0] - u) * (q[1] - v) - (p[1] - v) * (q[0] - u)


@_inline
def _nearness_at(a: Vertex, b: Vertex, c: Vertex, d: Vertex, u: float, v: float) -> float:
    """0 outside the cell. Its top corners are a and b, its bottom ones c and d."""
    diagonal = _area(d, a, u, v)
    upper = diagonal >= 0
    ab, bd, dc, ca = _area(a, b, u, v), _area(b, d, u, v), _area(d, c, u, v), _area(c, a, u, v)
    of_a, of_d, of_third = bd if upper else dc, ab if upper else ca, abs(diagonal)
    total = of_a + of_d + of_third
    near = (of_a * a[2] + of_d * d[2] + of_third * (b[2] if upper else c[2])) / total
    # The slack keeps rounding from opening a crack along a shared edge.
    return near if (min(of_a, of_d) >= f32(-1e-3) * total) & (total > 0) else f32(0)


@_kernel
def _read_cells(
    above: np.ndarray, below: np.ndarray, columns: np.ndarray, rows: np.ndarray, nears: np.ndarray
) -> None:
    """Reading every cell, many at a time, is quicker than picking out those that need it."""
    for x in range(len(nears) - 1):
        a, b = _vertex(above, x), _vertex(above, x + 1)
        c, d = _vertex(below, x), _vertex(below, x + 1)
        nears[x] = _nearness_at(a, b, c, d, columns[x], rows[x])


@_inline
def _draw_cell(a: Vertex, b: Vertex, c: Vertex, d: Vertex, nearness: np.ndarray) -> None:
    height, width = nearness.shape
    left, right = _pixels_between(min(a[0], b[0], c[0], d[0]), max(a[0], b[0], c[0], d[0]), width)
    v, bottom = _pixels_between(min(a[1], b[1], c[1], d[1]), max(a[1], b[1], c[1], d[1]), height)
    while (v <= bottom) & (left <= right):
        u = left
        while u <= right:
            row, column = np.uint32(v), np.uint32(u)
            nearness[row, column] = max(nearness[row, column], _nearness_at(a, b, c, d, u, v))
            u += f32(1)
        v += f32(1)


@_inline
def _draw_quarter(
    corner: Vertex, z: float, across: float, down: float, warp: np.ndarray, nearness: np.ndarray
) -> None:
    """The patch from a corner to `across` and `down` depth pixels from it, at its own depth."""
    u, v, near = corner
    if near > 0:
        across, down = across * z * near, down * z * near
        ux, vx = across * (warp[0, 0] - u * warp[2, 0]), across * (warp[1, 0] - v * warp[2, 0])
        uy, vy = down * (warp[0, 1] - u * warp[2, 1]), down * (warp[1, 1] - v * warp[2, 1])
        b, c = (u + ux, v + vx, near), (u + uy, v + vy, near)
        if across * down < 0:  # keep the patch facing the camera
            b, c = c, b
        _draw_cell(corner, b, c, (u + ux + uy, v + vx + vy, near), nearness)

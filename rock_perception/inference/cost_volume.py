"""The search: how well each cell of the left stack matches the right one at every disparity.

Small networks learn to search slowly and badly, so this part is built in. It has no weights, and
so serves any range of disparities. The stereo network refines its answer and judges it.
"""

from dataclasses import dataclass

import cv2
import numba
import numpy as np

from rock_perception.events.stack import STEPS_PER_EVENT

CELL_PX = 4
MOST_DISPARITIES = 1024
BANDS = ((0, -1), (2, 0), (4, 2))  # one channel of the stack less another; -1 is none
CONTRAST_FLOOR_EVENTS = 0.2  # weaker texture is not amplified
SMALL_STEP_COST, JUMP_COST = 0.25, 2.0  # between neighbouring cells, in units of correlation
STEPS = 256  # in one unit of correlation: the paths are summed as int16, which is quickest
PROFILE_PX = (-4, -2, -1, 0, 1, 2, 4)
LEAD, RIVAL, IN_RANGE, EVIDENCE_CHANNELS = range(len(PROFILE_PX), len(PROFILE_PX) + 4)
f32 = np.float32


@dataclass(frozen=True)
class CoarseMatch:
    disparity_px: np.ndarray  # for each cell
    evidence: np.ndarray  # the volume about that disparity, its rivals, and whether it is in range
    aligned_right: np.ndarray  # the right stack, moved onto the left by that disparity


def coarse_match(left: np.ndarray, right: np.ndarray, disparities: int) -> CoarseMatch:
    """Match two stacks, whose sides are multiples of `CELL_PX`, from 0 px up to `disparities`."""
    volume = _pool(_correlate(_texture(left), _texture(right), disparities))
    disparity_px, evidence = _choose(volume, _support(volume))
    disparity_px = cv2.medianBlur(disparity_px, 3)
    each_pixel = cv2.resize(disparity_px, left.shape[:0:-1])
    return CoarseMatch(disparity_px, evidence, _align(right, each_pixel))


def _texture(stack: np.ndarray) -> np.ndarray:
    """Each band of time at half height, band-passed, and evened out to unit contrast."""
    bands = _bands(stack)
    power = np.zeros(bands.shape[1:], f32)
    for band in bands:
        band -= cv2.blur(band, (13, 7))
        cv2.accumulateSquare(band, power)
    floor = len(BANDS) * CONTRAST_FLOOR_EVENTS**2
    bands /= np.sqrt(cv2.blur(power, (9, 5)) + f32(floor))
    return bands


@numba.njit(cache=True, nogil=True, fastmath=True)
def _bands(stack: np.ndarray) -> np.ndarray:
    width = stack.shape[2]
    bands = np.empty((len(BANDS), stack.shape[1] // 2, width), f32)
    row = np.zeros(width + 2, f32)
    for band, (slow, fast) in enumerate(BANDS):
        less = f32(fast >= 0)
        for y in range(bands.shape[1]):
            for x in range(width):
                row[x + 1] = f32(stack[slow, 2 * y, x]) + f32(stack[slow, 2 * y + 1, x])
                row[x + 1] -= less * (f32(stack[fast, 2 * y, x]) + f32(stack[fast, 2 * y + 1, x]))
            for x in range(width):
                bands[band, y, x] = (row[x] + row[x + 1] + row[x + 2]) * f32(
                    1 / 6 / STEPS_PER_EVENT
                )
    return bands


@numba.njit(cache=True, nogil=True, fastmath=True)
def _correlate(left: np.ndarray, right: np.ndarray, disparities: int) -> np.ndarray:
    """The volume, as (rows of cells, columns of cells, disparities)."""
    bands, height, width = left.shape
    volume = np.zeros((height // 2, width // CELL_PX, disparities), f32)
    # Reversed, the pixels that one left pixel may match lie side by side in order of disparity.
    backward = np.zeros(width + disparities, f32)
    for y in range(height):
        for band in range(bands):
            backward[:width] = right[band, y, ::-1]
            for column in range(volume.shape[1]):
                x, cell = CELL_PX * column + 1, volume[y // 2, column]
                first, second = left[band, y, x] * f32(0.25), left[band, y, x + 2] * f32(0.25)
                for_first, for_second = backward[width - 1 - x :], backward[width - 3 - x :]
                for d in range(disparities):
                    cell[d] += first * for_first[d] + second * for_second[d]
    return volume


@numba.njit(cache=True, nogil=True, fastmath=True)
def _pool(volume: np.ndarray) -> np.ndarray:
    """Average each cell with its neighbours."""
    rows, columns, disparities = volume.shape
    flat, pooled = volume.reshape(rows, -1), np.empty((rows, columns * disparities), f32)
    line = np.zeros((columns + 2) * disparities, f32)
    middle, last = line[disparities:], line[2 * disparities :]
    for y in range(rows):
        above, here, below, out = (
            flat[max(y - 1, 0)],
            flat[y],
            flat[min(y + 1, rows - 1)],
            pooled[y],
        )
        for i in range(len(here)):
            middle[i] = above[i] + f32(2) * here[i] + below[i]
        for i in range(len(here)):
            out[i] = (line[i] + f32(2) * middle[i] + last[i]) * f32(1 / 16)
    return pooled.reshape(volume.shape)


@numba.njit(cache=True, nogil=True, fastmath=True)
def _support(volume: np.ndarray) -> np.ndarray:
    """Semi-global matching: for each entry, the best smooth paths to it from four sides."""
    rows, columns, disparities = volume.shape
    support = np.zeros(volume.shape, np.int16)
    scores = (volume * f32(STEPS)).astype(np.int16)
    paths = np.zeros((2, columns + 1, disparities + 2), np.int16)
    for forward in (True, False):
        paths[:] = 0
        for step in range(rows):
            y, old, new = step if forward else rows - 1 - step, step % 2, 1 - step % 2
            paths[:, columns] = 0
            for across in range(columns):
                x = across if forward else columns - 1 - across
                score, total, side = scores[y, x], support[y, x], across % 2
                _extend(paths[old, x], score, paths[new, x], total)
                _extend(paths[side, columns], score, paths[1 - side, columns], total)
    return support


@numba.njit(inline='always')
def _extend(before: np.ndarray, score: np.ndarray, after: np.ndarray, total: np.ndarray) -> None:
    """Carry a path on by one cell."""
    i16 = np.int16
    best = i16(-30000)
    for d in range(len(score)):
        best = max(best, before[d + 1])
    jump = i16(best - i16(STEPS * JUMP_COST))
    for d in range(len(score)):
        step = i16(max(before[d], before[d + 2]) - i16(STEPS * SMALL_STEP_COST))
        value = i16(score[d] + max(max(before[d + 1], step), jump) - jump)
        after[d + 1] = value
        total[d] += value


@numba.njit(cache=True, nogil=True, fastmath=True)
def _choose(volume: np.ndarray, support: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's best supported disparity, to a fraction of a pixel, and the evidence for it."""
    rows, columns, disparities = volume.shape
    disparity_px = np.empty((rows, columns), f32)
    evidence = np.empty((EVIDENCE_CHANNELS, rows, columns), f32)
    last = disparities - 1
    for y in range(rows):
        for x in range(columns):
            scores, votes = volume[y, x], support[y, x]
            # With the disparity in its low bits, the greatest vote also says where it was.
            winner = np.int32(-(1 << 30))
            for d in range(disparities):
                winner = max(winner, np.int32(np.int32(votes[d]) * MOST_DISPARITIES + d))
            best, rival, rival_score = winner % MOST_DISPARITIES, np.int32(0), np.int32(0)
            for d in range(disparities):
                far = np.int32(abs(np.int32(d - best)) > 3)
                rival = max(rival, np.int32(far * votes[d]))
                rival_score = max(rival_score, np.int32(far * np.int32(scores[d] * f32(STEPS))))
            for channel, offset in enumerate(PROFILE_PX):
                evidence[channel, y, x] = scores[min(max(best + offset, 0), last)]
            evidence[LEAD, y, x] = (votes[best] - rival) / (4 * STEPS * JUMP_COST)
            evidence[RIVAL, y, x] = rival_score / STEPS
            evidence[IN_RANGE, y, x] = 0 < best < min(last, CELL_PX * x)
            below, above = scores[max(best - 1, 0)], scores[min(best + 1, last)]
            peak = (above - below) / (2 * max(2 * scores[best] - above - below, f32(0.03)))
            disparity_px[y, x] = best + min(max(peak, -0.8), 0.8)
    return disparity_px, evidence


@numba.njit(cache=True, nogil=True, fastmath=True)
def _align(right: np.ndarray, disparity_px: np.ndarray) -> np.ndarray:
    channels, height, width = right.shape
    aligned = np.zeros(right.shape, f32)
    shifts, parts = np.empty(width, np.int32), np.empty(width, f32)
    for y in range(height):
        for x in range(width):
            whole = np.ceil(disparity_px[y, x])
            shifts[x], parts[x] = whole, whole - disparity_px[y, x]
        # Neighbours mostly share a whole shift, and such a run needs no gathering.
        start = 0
        for end in range(1, width + 1):
            shift = shifts[start]
            if end < width and shifts[end] == shift:
                continue
            first, last = max(start, shift), max(min(end, width - 1 + shift), 0)
            for channel in range(channels):
                source, out = right[channel, y, first - shift :], aligned[channel, y, first:last]
                part = parts[first:last]
                for i in range(len(out)):
                    out[i] = f32(source[i]) + part[i] * (f32(source[i + 1]) - f32(source[i]))
            start = end
    return aligned

"""Running scores of masks and depth, in memory that does not grow.

A figure that cannot be computed, such as precision where nothing was called rock, is NaN.
"""

import math
from collections import Counter

import cv2
import numpy as np

from rock_perception.classes import Surface

Figures = dict[str, float]

# The median is read from a histogram whose steps start at 0.05 mm and widen to 0.1% of the error.
ERROR_KNEE_M, ERROR_STEP = 0.05, 0.001
ERROR_STEPS = 10_000  # up to a kilometre
GROSS_SHARE = 0.1


def _share(part: float, whole: float) -> float:
    return float(part / whole) if whole else math.nan


class MaskTally:
    """Over the pixels with a true class. Rock is positive, and unknown counts as not rock."""

    def __init__(self) -> None:
        self._counts = np.zeros((len(Surface), 2), np.int64)  # by true class, and if called rock
        self._missed_at_edges = self._unknown = 0

    def add(self, rock_mask: np.ndarray, true_classes: np.ndarray) -> None:
        called = rock_mask > 0
        cells = (2 * true_classes + called).ravel()
        self._counts += np.bincount(cells, minlength=self._counts.size).reshape(-1, 2)
        near_steel = cv2.dilate(true_classes, np.ones((3, 3), np.uint8)) > Surface.ROCK
        self._missed_at_edges += int((near_steel & ~called & (true_classes == Surface.ROCK)).sum())

    def add_classes(self, classes: np.ndarray, true_classes: np.ndarray) -> None:
        """The same from predicted `Surface` codes, which also tell what was left unknown."""
        self.add(classes == Surface.ROCK, true_classes)
        self._unknown += int(np.count_nonzero(true_classes[classes == Surface.UNKNOWN]))

    def include(self, other: 'MaskTally') -> None:
        self._counts += other._counts
        self._missed_at_edges += other._missed_at_edges
        self._unknown += other._unknown

    def figures(self) -> Figures:
        missed, found = self._counts[Surface.ROCK].tolist()
        refused, mistaken = self._counts[Surface.STRAP :].sum(axis=0).tolist()
        total = missed + found + refused + mistaken
        return {
            'pixels': total,
            'true_positives': found,
            'false_positives': mistaken,
            'false_negatives': missed,
            'true_negatives': refused,
            'accuracy': _share(found + refused, total),
            'accuracy_1px': _share(found + refused + self._missed_at_edges, total),
            'precision': _share(found, found + mistaken),
            'recall': _share(found, found + missed),
            'f1': _share(2 * found, 2 * found + missed + mistaken),
            'iou': _share(found, found + missed + mistaken),
            'not_rock_called_rock': _share(mistaken, mistaken + refused),
            'rock_called_not_rock': _share(missed, missed + found),
            'unknown': _share(self._unknown, total),
            **{
                f'{kind.name.lower()}_called_rock': _share(
                    self._counts[kind, 1], self._counts[kind].sum()
                )
                for kind in Surface
                if kind > Surface.ROCK
            },
        }


class DepthTally:
    """Over the pixels that have a true depth. `focal_baseline` turns depth into disparity."""

    def __init__(self) -> None:
        self._errors = np.zeros(ERROR_STEPS + 1, np.int64)
        self._sums: Counter = Counter()

    def add(self, depth_m: np.ndarray, true_m: np.ndarray, focal_baseline: float) -> None:
        pixels = int(np.isfinite(true_m).sum())
        both = np.isfinite(true_m) & np.isfinite(depth_m)
        depth_m, true_m = depth_m[both], true_m[both].astype(float)
        error_m = np.abs(depth_m - true_m)
        steps = np.minimum(np.log1p(error_m / ERROR_KNEE_M) / ERROR_STEP, ERROR_STEPS).astype(int)
        self._errors += np.bincount(steps, minlength=len(self._errors))
        squares_m2 = float(np.square(error_m).sum())
        sums: dict = {
            'pixels': pixels,
            'close': int(within_one_pixel(depth_m, true_m, focal_baseline).sum()),
            'gross': int((error_m > GROSS_SHARE * true_m).sum()),
            'errors_m': float(error_m.sum()),
            'signed_m': float((depth_m - true_m).sum()),
            'squares_m2': squares_m2,
            'norms_m': math.sqrt(squares_m2),
            'images': int(both.any()),
        }
        self._sums.update(sums)

    def include(self, other: 'DepthTally') -> None:
        self._errors += other._errors
        self._sums.update(other._sums)

    def figures(self) -> Figures:
        given, sums = int(self._errors.sum()), self._sums
        middle = int(np.searchsorted(self._errors.cumsum(), given / 2))
        median_m = ERROR_KNEE_M * math.expm1((middle + 0.5) * ERROR_STEP)
        return {
            'pixels': sums['pixels'],
            'coverage': _share(given, sums['pixels']),
            'within_1px': _share(sums['close'], sums['pixels']),
            'median_mm': 1000 * median_m if given else math.nan,
            'mean_mm': 1000 * _share(sums['errors_m'], given),
            'rmse_mm': 1000 * math.sqrt(_share(sums['squares_m2'], given)),
            'bias_mm': 1000 * _share(sums['signed_m'], given),
            'frobenius_m': _share(sums['norms_m'], sums['images']),  # the mean of the images' norms
            'gross': _share(sums['gross'], given),
        }


def within_one_pixel(depth_m: np.ndarray, true_m: np.ndarray, focal_baseline: float) -> np.ndarray:
    """Of disparity. False where either depth is unknown."""
    return focal_baseline * np.abs(depth_m - true_m) < depth_m * true_m

"""Running scores of masks and depth, in memory that does not grow."""

import cv2
import numpy as np

from rock_perception.classes import Surface

ERROR_STEP_MM = 0.05
ERROR_STEPS = 20_000
GROSS_SHARE = 0.1


def _share(part: float, whole: float) -> float:
    return float(part / whole) if whole else float('nan')


class MaskTally:
    """Rock is the positive class, and unknown counts as not rock."""

    def __init__(self) -> None:
        self._counts = np.zeros(
            (len(Surface), 2), np.int64
        )  # by true class, and whether called rock
        self._missed_at_edges = 0

    def add(self, rock_mask: np.ndarray, true_classes: np.ndarray) -> None:
        called = rock_mask > 0
        cells = (2 * true_classes + called).ravel()
        self._counts += np.bincount(cells, minlength=self._counts.size).reshape(-1, 2)
        near_steel = cv2.dilate(true_classes, np.ones((3, 3), np.uint8)) > Surface.ROCK
        self._missed_at_edges += int((near_steel & ~called & (true_classes == Surface.ROCK)).sum())

    def figures(self) -> dict[str, float]:
        missed, found = self._counts[Surface.ROCK]
        refused, mistaken = self._counts[Surface.STRAP :].sum(axis=0)
        total = missed + found + refused + mistaken
        return {
            'accuracy': _share(found + refused, total),
            'accuracy_1px': _share(found + refused + self._missed_at_edges, total),
            'recall': _share(found, found + missed),
            'not_rock_called_rock': _share(mistaken, mistaken + refused),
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
        self._pixels = self._close = self._gross = 0

    def add(self, depth_m: np.ndarray, true_m: np.ndarray, focal_baseline: float) -> None:
        self._pixels += int(np.isfinite(true_m).sum())
        both = np.isfinite(true_m) & np.isfinite(depth_m)
        depth_m, true_m = depth_m[both], true_m[both]
        error_m = np.abs(depth_m - true_m)
        steps = np.minimum(error_m * (1000 / ERROR_STEP_MM), ERROR_STEPS).astype(int)
        self._errors += np.bincount(steps, minlength=len(self._errors))
        self._close += int((focal_baseline * error_m < depth_m * true_m).sum())
        self._gross += int((error_m > GROSS_SHARE * true_m).sum())

    def figures(self) -> dict[str, float]:
        given = int(self._errors.sum())
        middle = int(np.searchsorted(self._errors.cumsum(), given / 2))
        return {
            'coverage': _share(given, self._pixels),
            'median_mm': (middle + 0.5) * ERROR_STEP_MM if given else float('nan'),
            'within_1px': _share(self._close, self._pixels),
            'gross': _share(self._gross, given),
        }

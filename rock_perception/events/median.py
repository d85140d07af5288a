"""The median of a few thousand values, which NumPy sorts faster than it selects from."""

import numpy as np


def median(values: np.ndarray) -> float:
    """There must be at least one, and no NaN."""
    ordered = np.sort(values, axis=None)
    return float(ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2

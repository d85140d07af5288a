"""Filters over the map's layers, and the way between cells and dots."""

import cv2
import numpy as np

from rock_perception.roof.layers import DOTS


def disc(radius: float) -> np.ndarray:
    steps = np.arange(-int(radius), int(radius) + 1)
    return (np.hypot(steps, steps[:, None]) <= radius).view(np.uint8)


def most_within(plan: np.ndarray, radius: float) -> np.ndarray:
    return cv2.dilate(plan, disc(radius))


def mean_around(plan: np.ndarray, counted: np.ndarray, width: int) -> np.ndarray:
    """The mean of the counted places in a square about each place; 0 where there are none."""
    total, count = (
        cv2.boxFilter(field, cv2.CV_32F, (width, width), None, (-1, -1), False, cv2.BORDER_CONSTANT)
        for field in (plan * counted, counted.view(np.uint8))
    )
    return total / np.maximum(count, np.float32(0.5))


def distance_to(chosen: np.ndarray) -> np.ndarray:
    """In places, to the nearest chosen one or the edge of the plan."""
    free = np.pad(~chosen, 1).view(np.uint8)
    return cv2.distanceTransform(free, cv2.DIST_L2, 5)[1:-1, 1:-1]


def most_in_cells(dots: np.ndarray) -> np.ndarray:
    most = cv2.dilate(dots, np.ones((DOTS, DOTS), np.uint8), anchor=(0, 0))
    return np.ascontiguousarray(most[::DOTS, ::DOTS])


def in_cells(dots: np.ndarray) -> np.ndarray:
    """The mean of each cell's dots."""
    return cv2.resize(dots, None, fx=1 / DOTS, fy=1 / DOTS, interpolation=cv2.INTER_AREA)


def as_dots(cells: np.ndarray) -> np.ndarray:
    return cells.repeat(DOTS, axis=1).repeat(DOTS, axis=0)

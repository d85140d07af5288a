"""Rock against not rock, as both slim U-Nets learn it."""

import cv2
import numpy as np
from torch import Tensor
from torch.nn import functional

from rock_perception.classes import Surface

# Rock that touches steel is no use for drilling, so doubt at an edge should fall on its side.
EDGE_ROCK_WEIGHT = 0.3


def rock_targets(
    rock: np.ndarray, surface: np.ndarray, labelled: np.ndarray
) -> dict[str, np.ndarray]:
    at_edge = rock & (cv2.dilate(surface, np.ones((3, 3), np.uint8)) > Surface.ROCK.value)
    return {
        'rock': rock.astype(np.float32),
        'weight': labelled - at_edge * np.float32(1 - EDGE_ROCK_WEIGHT),
    }


def rock_losses(logits: Tensor, batch: dict[str, Tensor]) -> dict[str, Tensor]:
    weight, right = batch['weight'], (logits > 0) == (batch['rock'] > 0)
    return {
        'loss': functional.binary_cross_entropy_with_logits(logits, batch['rock'], weight),
        'accuracy': (right * weight).sum() / weight.sum().clamp(min=1),
    }

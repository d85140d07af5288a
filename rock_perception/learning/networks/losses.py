"""Rock against not rock, as both slim U-Nets learn it."""

import cv2
import numpy as np
from torch import Tensor
from torch.nn import functional

from rock_perception.classes import Surface


def rock_targets(
    rock: np.ndarray, surface: np.ndarray, labelled: np.ndarray, edge_weight: float
) -> dict[str, np.ndarray]:
    """Rock that touches steel is no use for drilling, so doubt at an edge falls on steel's side."""
    at_edge = rock & (cv2.dilate(surface, np.ones((3, 3), np.uint8)) > Surface.ROCK.value)
    return {
        'rock': rock.astype(np.float32),
        'weight': labelled - at_edge * np.float32(1 - edge_weight),
    }


def rock_losses(logits: Tensor, batch: dict[str, Tensor]) -> dict[str, Tensor]:
    weight, right = batch['weight'], (logits > 0) == (batch['rock'] > 0)
    return {
        'loss': functional.binary_cross_entropy_with_logits(logits, batch['rock'], weight),
        'accuracy': (right * weight).sum() / weight.sum().clamp(min=1),
    }

"""What a user would pick instead of each stage."""

import cv2
import numpy as np

SGBM_BLOCK_PX = 15


def sgbm_image(changes: list[np.ndarray]) -> np.ndarray:
    """The signed events of the last two windows, lightly blurred."""
    signed = cv2.GaussianBlur(np.sum(changes[-2:], axis=(0, 1)), (0, 0), 0.7)
    return np.clip(128 + 32 * signed, 0, 255).astype(np.uint8)


def sgbm_disparity(left: np.ndarray, right: np.ndarray, disparities: int = 48) -> np.ndarray:
    """OpenCV's 3-way SGBM. The padding lets it match right up to the left edge."""
    area = SGBM_BLOCK_PX**2
    matcher = cv2.StereoSGBM_create(
        0, disparities, SGBM_BLOCK_PX, 8 * area, 32 * area, mode=cv2.STEREO_SGBM_MODE_SGBM_3WAY
    )
    pair = (
        np.pad(image, ((0, 0), (disparities, 0)), constant_values=128) for image in (left, right)
    )
    sixteenths = matcher.compute(*pair)[:, disparities:]
    return np.where(sixteenths > 0, sixteenths / 16, np.nan)


def classic_unet():
    """The published segmentation network: four levels from 64 channels, in eager torch."""
    import torch

    from rock_perception.learning.networks.classic import ClassicNetwork

    torch.set_num_threads(1)
    network = ClassicNetwork().eval().requires_grad_(False)
    return lambda height, width: network(torch.zeros(1, 3, height, width))

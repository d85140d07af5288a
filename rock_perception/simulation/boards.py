"""Pictures of a calibration board, as a rig with known lenses and poses would take them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from rock_perception.geometry.camera import Camera
from rock_perception.geometry.transforms import rigid_motion

SUBPIXELS = 2
TEXELS_A_SQUARE = 64
INK, PAPER, WALL = 0.06, 0.85, 0.35  # reflectances


@dataclass(frozen=True, eq=False)
class Sheet:
    """Its frame is at the pattern's middle, with x right, y down and z into the paper."""

    texture: np.ndarray  # reflectance, with one square of margin
    square_m: float
    bow_m: float = 0.0  # how far its left and right edges stand back
    stretch: float = 1.0  # its height, over what the printer was asked for


@dataclass(frozen=True)
class Exposure:
    blur_px: float = 0.7
    noise_levels: float = 3.0  # of 255
    beam: tuple[float, ...] = (0.0, 0.0)  # the ray, at z = 1, that the lamp lights most


def checkerboard(squares: tuple[int, int], square_m: float) -> Sheet:
    white = np.indices(squares[::-1]).sum(axis=0) % 2
    return _sheet(np.kron(white, np.ones((TEXELS_A_SQUARE, TEXELS_A_SQUARE))), square_m)


def charuco(board: cv2.aruco.CharucoBoard) -> Sheet:
    """Not by OpenCV's generateImage, whose black squares are a texel too large in 4.8."""
    n, square_m = TEXELS_A_SQUARE, board.getSquareLength()
    white = np.zeros(n * np.array(board.getChessboardSize()[::-1]))
    for code, outline_m in zip(np.ravel(board.getIds()), board.getObjPoints(), strict=True):
        (left, top, _), _, (right, bottom, _), _ = np.rint(
            np.multiply(outline_m, n / square_m)
        ).astype(int)
        white[top // n * n :, left // n * n :][:n, :n] = 1
        picture = board.getDictionary().generateImageMarker(int(code), int(right - left))
        white[top:bottom, left:right] = picture / 255
    return _sheet(white, square_m)


def waved(sheet: Sheet, camera: Camera, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Poses in a camera's frame, as someone would hold it: tilted, and all over the picture."""
    width_m = (sheet.texture.shape[1] / TEXELS_A_SQUARE - 2) * sheet.square_m
    while True:
        share = rng.uniform(0.5, 0.8)  # of the picture's width
        pixel = (0.5 + rng.uniform(-1, 1, 2) * (0.6 - share / 2)) * camera.size
        middle_m = camera.rays_at(pixel) * camera.fx * width_m / (share * camera.width)
        turn = Rotation.from_rotvec(rng.uniform(-1, 1, 3) * (0.6, 0.6, 0.3))
        yield rigid_motion(turn.as_matrix(), middle_m)


def photograph(
    sheet: Sheet, camera: Camera, camera_from_sheet: np.ndarray, exposure: Exposure,
    rng: np.random.Generator,
) -> np.ndarray:  # fmt: skip
    """In 8-bit grey, by one lamp that lights the picture unevenly."""
    texels_a_m = TEXELS_A_SQUARE / sheet.square_m
    middle = (np.array(sheet.texture.shape[::-1]) - 1) / 2
    texel_from_sheet = np.diag([texels_a_m, texels_a_m / sheet.stretch, 1])
    texel_from_sheet[:2, 2] = middle
    texel_from_ray = texel_from_sheet @ np.linalg.inv(camera_from_sheet[:3, [0, 1, 3]])
    texels = cv2.perspectiveTransform(_fine_rays(camera), texel_from_ray)
    if sheet.bow_m:  # each ray goes a little beyond the flat sheet
        eye_m = np.linalg.inv(camera_from_sheet)[:3, 3]
        eye = (texel_from_sheet @ (*eye_m[:2], 1))[:2].astype(np.float32)
        across = np.clip(texels[..., :1] / np.float32(middle[0]) - 1, -1, 1)
        texels += (texels - eye) * across**2 * np.float32(sheet.bow_m / -eye_m[2])
    texels_a_sample = texels_a_m * camera_from_sheet[2, 3] / (SUBPIXELS * camera.fx)
    texture = cv2.GaussianBlur(sheet.texture, (0, 0), 0.5 * texels_a_sample)  # against aliasing
    fine = cv2.remap(texture, texels[..., 0], texels[..., 1], cv2.INTER_LINEAR, borderValue=WALL)
    seen = cv2.resize(fine, camera.size, interpolation=cv2.INTER_AREA)
    off_beam = camera.rays[..., :2] - np.array(exposure.beam, np.float32)
    lit = cv2.GaussianBlur(seen, (0, 0), exposure.blur_px) / (1 + np.sum(off_beam**2, -1))
    noise = exposure.noise_levels * rng.standard_normal(lit.shape, np.float32)
    return np.clip(255 * lit + noise, 0, 255).round().astype(np.uint8)


def _sheet(white: np.ndarray, square_m: float) -> Sheet:
    padded = np.pad(white, TEXELS_A_SQUARE, constant_values=1)
    return Sheet((INK + (PAPER - INK) * padded).astype(np.float32), square_m)


@lru_cache(maxsize=3)
def _fine_rays(camera: Camera) -> np.ndarray:
    n, shift = SUBPIXELS, (SUBPIXELS - 1) / 2
    fine = replace(
        camera, width=n * camera.width, height=n * camera.height, fx=n * camera.fx,
        fy=n * camera.fy, cx=n * camera.cx + shift, cy=n * camera.cy + shift,
    )  # fmt: skip
    return np.ascontiguousarray(fine.rays[..., :2])

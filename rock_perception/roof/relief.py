"""Relief that is too fine for one view's depth, from the two cameras' pictures over many views.

The stereo network smooths away whatever it cannot tell from noise, and a mean of smooth views is
as smooth. But what it has missed still leaves the pictures a little out of register, in the same
way in every view, so that does add up.
"""

from dataclasses import dataclass

import cv2
import numba
import numpy as np

from rock_perception.classes import Surface
from rock_perception.roof.layers import Layers
from rock_perception.roof.plans import distance_to, mean_around
from rock_perception.roof.view import Sight

BRIEF_CHANNEL = 1  # the last 24 ms: successive views then share none of their noise
LEAST_NOISE = 1.0  # squared steps of the stack
TILES = (8, 5)  # across and down the picture
BLURS = (1.0, 2.2, 8.0)  # cells; between them lie a fine band and a coarse one
NOISE = (0.26, 0.135)  # the mean size of each band on a flat roof, for a weight of 1
GAINS = (1.6, 1.3)  # noise adds to the weights, and so shrinks the misfit
MESH_FADING = 3.6  # in mesh the pictures show two depths
ROOF_CELLS = 61  # the width over which a roof is taken to be equally rough


@dataclass(frozen=True)
class Relief:
    height_m: np.ndarray  # to add to the map's
    roughness_m: np.ndarray  # the usual size of the coarse band hereabouts, less its noise

    @classmethod
    def of(cls, layers: Layers) -> 'Relief':
        """Each band counts by the share of it that is not noise, as in a Wiener filter."""
        sums = layers.misfit * layers.views[..., None]
        blurred = np.array([cv2.GaussianBlur(sums, (0, 0), width) for width in BLURS])
        wide_weight = blurred[-1, ..., 1] + np.float32(1e-3)
        weights = blurred[..., 1] + wide_weight / 10
        bands_m = -np.diff(blurred[..., 0] / weights, axis=0)
        inner, height_m = distance_to(layers.views == 0) > 3, np.zeros_like(wide_weight)
        for band_m, noise, gain in zip(bands_m, NOISE, GAINS, strict=True):
            power = mean_around(abs(band_m) * np.sqrt(weights[1]), inner, ROOF_CELLS) ** 2
            signal = np.maximum(power - noise**2, 0)
            height_m += gain * band_m * signal / (signal + noise**2)
        mesh = mean_around(layers.classes[..., Surface.MESH], inner, 11)
        roughness_m = np.sqrt((signal + (noise / 3) ** 2) / wide_weight)
        return cls(np.exp(-MESH_FADING * mesh) * height_m, roughness_m)


def misfit_of(sight: Sight) -> tuple[np.ndarray, np.ndarray]:
    """A weight times the share by which each pixel seems farther, and that weight.

    Their rows are pairs of the picture's, which halves the work.
    """
    left, right = (_detail(stack[BRIEF_CHANNEL]) for stack in (sight.stack, sight.right_stack))
    focal_baseline = np.float32(sight.camera.fx * sight.baseline_m)
    disparity_px, right = _register(left, right, sight.depth_m[::2], focal_baseline)
    gain = cv2.norm(left) / (cv2.norm(right) + 1e-9)  # the cameras' thresholds differ
    both, unlike = cv2.scaleAdd(right, gain, left), cv2.scaleAdd(right, -gain, left)
    across, down = (cv2.Sobel(both, -1, *way, ksize=1, scale=0.25) for way in ((1, 0), (0, 1)))
    # Rows that are a little out of line would pass for relief wherever the texture is oblique.
    unlike -= down * _local_ratio(unlike * down, down * down)
    across *= disparity_px
    trusted = across / (cv2.sqrBoxFilter(unlike, cv2.CV_32F, (9, 5)) + np.float32(LEAST_NOISE))
    return trusted * unlike, trusted * across


@numba.njit(cache=True, nogil=True, error_model='numpy')
def _register(
    left: np.ndarray, right: np.ndarray, depth_m: np.ndarray, focal_baseline: float
) -> tuple[np.ndarray, np.ndarray]:
    """The disparity, and `right` moved onto `left`. All three are 0 where there is no match."""
    disparity_px, moved = np.zeros_like(left), np.zeros_like(left)
    for v in range(left.shape[0]):
        for u in range(left.shape[1]):
            shift = focal_baseline / depth_m[v, u]
            if 0 < shift < u:
                at, share = u - int(shift), shift - int(shift)
                moved[v, u] = right[v, at] + share * (right[v, at - 1] - right[v, at])
                disparity_px[v, u] = shift
            else:
                left[v, u] = 0
    return disparity_px, moved


def _local_ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    """Of their means over tiles, blended from one tile to the next."""
    top, bottom = (cv2.resize(plan, TILES, interpolation=cv2.INTER_AREA) for plan in (above, below))
    return cv2.resize(top / (bottom + np.float32(1e-3)), above.shape[::-1])


def _detail(picture: np.ndarray) -> np.ndarray:
    rows = picture[::2].astype(np.float32)
    rows[: len(picture) // 2] += picture[1::2]
    return cv2.GaussianBlur(rows, (3, 1), 0) - cv2.blur(rows, (11, 5))

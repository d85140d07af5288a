"""Open holes in straps.

The network points to a hole, but it takes the head of a bolt for one too, and now and then a stain.
So the picture must show a rim there, which is round or slotted. The two then share the measuring.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from rock_perception.classes import Surface
from rock_perception.roof.layers import DOT_M, DOTS, Layers
from rock_perception.roof.plans import as_dots, mean_around
from rock_perception.roof.seats import Seats

# Places and directions are complex numbers here, x + iy, and places are in metres from dot 0.
SPOKES = np.exp(2j * np.pi * np.arange(32) / 32)
RADII_M = np.arange(64) * 0.001
SEARCH_STEPS_M = (0.002, 0.0006)
SHIFTS, GROWTHS = (np.arange(-3, 4) + 1j * np.arange(-3, 4)[:, None]).ravel(), np.arange(-3, 4)
HIDDEN_M = 0.004  # of the radius, since the network draws steel too wide
LARGEST_PIXEL_M = 0.006  # through a larger one, a square bolt head looks round
LEAST_DIP = 0.25  # of the doubt, from the strap to the hole
MOST_DOUBT_INSIDE, LEAST_DOUBT_AROUND = 0.42, 0.8
MOST_PLATE_SHARE, LEAST_STRAP_SHARE = 0.1, 0.35
MOST_RAGGEDNESS = 0.06  # of the radius
LEAST_ROUNDNESS = 0.7  # 1 where every edge runs along the rim, and 0 for texture
MOST_SQUARENESS = 0.38  # 1 for a sharp square, and 0 for a circle
MOST_LOPSIDEDNESS = 0.35  # 0.64 where half a rim shows, which misleads the network too
SIGMA_PX = 0.3  # mostly the lag of the sensor's pixels, which no number of views averages out
SIGMA_OF_HEIGHT = 0.4  # a wrong height moves a hole along the sightline
SIGMA_OF_DISAGREEMENT = 0.3  # between the network's centre and the picture's


@dataclass(frozen=True)
class Hole:
    centre_m: np.ndarray  # x and y
    radius_m: float  # the least
    sigma_m: float  # of the centre, with exact poses


@dataclass(frozen=True, eq=False)
class _Ring:
    centre_m: complex
    radii_m: np.ndarray  # along each of SPOKES


def find_holes(layers: Layers, allowed: np.ndarray, seats: Seats) -> list[Hole]:
    """`allowed` marks the dots at which a hole's centre may be."""
    run_x, run_y, pixel_m = np.moveaxis(layers.sightline, -1, 0)
    plates, straps = (
        mean_around(layers.classes[..., surface], layers.views > 0, 5)
        for surface in (Surface.PLATE, Surface.STRAP)
    )
    on_strap = (plates <= MOST_PLATE_SHARE) & (straps >= LEAST_STRAP_SHARE)
    allowed = allowed & as_dots(on_strap & (pixel_m <= LARGEST_PIXEL_M))
    holes, picture = [], _Picture(layers.picture)
    for row, column in _dips(layers.doubt, allowed):
        outline = _outline(layers.doubt, complex(column, row) * DOT_M)
        if not (outline and (rim := picture.rim_near(outline))):
            continue
        cell, centre_m = (row // DOTS, column // DOTS), (outline.centre_m + rim.centre_m) / 2
        if not allowed[_dot(centre_m, allowed.shape)]:  # the dip may lie well off the centre
            continue
        # Where a strap bridges a hollow, depth is of neither.
        height_sigma_m = np.hypot(seats.sigma_m[cell], seats.step_m[cell] / 2)
        sigmas_m = (
            SIGMA_PX * pixel_m[cell],
            SIGMA_OF_HEIGHT * height_sigma_m * np.hypot(run_x[cell], run_y[cell]),
            SIGMA_OF_DISAGREEMENT * abs(outline.centre_m - rim.centre_m),
        )
        place_m = layers.corner_m + DOT_M / 2 + (centre_m.real, centre_m.imag)
        radius_m = min(rim.radii_m.min(), outline.radii_m.min() + HIDDEN_M)
        holes.append(Hole(place_m, float(radius_m), float(np.linalg.norm(sigmas_m))))
    return holes


def _dot(place_m: complex, shape: tuple[int, ...]) -> tuple[int, ...]:
    nearest = np.rint(np.array([place_m.imag, place_m.real]) / DOT_M)
    return tuple(np.clip(nearest, 0, np.subtract(shape, 1)).astype(int))


def _dips(doubt: np.ndarray, allowed: np.ndarray) -> list[np.ndarray]:
    """The row and column of the most rocklike dot of each small patch that steel surrounds."""
    if not allowed.any():
        return []
    levels = cv2.blur(cv2.convertScaleAbs(doubt, alpha=255), (3, 3))  # bytes are filtered faster
    around = cv2.morphologyEx(levels, cv2.MORPH_CLOSE, np.ones((13, 13), np.uint8))
    dips = allowed & (around - levels > round(255 * LEAST_DIP)) & (around > round(255 * 0.7))
    dips &= levels == cv2.erode(levels, np.ones((9, 9), np.uint8))
    patches, _ = cv2.findContours(dips.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return [np.rint(patch.mean(axis=(0, 1))[::-1]).astype(int) for patch in patches]


def _outline(doubt: np.ndarray, centre_m: complex) -> _Ring | None:
    """The network's hole as a circle or a slot, if it is one."""
    for _ in range(3):
        spokes = _sampled(doubt, centre_m + SPOKES[:, None] * RADII_M, cv2.INTER_CUBIC)
        inside, around = spokes[:, :6].mean(), spokes.max(axis=1).min()
        if around < LEAST_DOUBT_AROUND:
            return None
        # The first harmonic shifts a circle, and the second stretches it.
        waves_m = 2 * np.fft.ifft(RADII_M[(spokes > (inside + around) / 2).argmax(axis=1)])
        centre_m += waves_m[1]
    radius_m = waves_m[0].real / 2
    if inside > MOST_DOUBT_INSIDE or np.linalg.norm(waves_m[3:8]) >= MOST_RAGGEDNESS * radius_m:
        return None
    return _Ring(centre_m, radius_m + (waves_m[2] / SPOKES**2).real)


@dataclass(frozen=True, eq=False)
class _Picture:
    plan: np.ndarray

    @cached_property
    def _slopes(self) -> np.ndarray:
        return cv2.merge([cv2.Scharr(self.plan, -1, *way) for way in ((1, 0), (0, 1))])

    def rim_near(self, outline: _Ring) -> _Ring | None:
        """Either way round, since the rock may be lighter than the strap here and darker there."""
        rim = _Ring(outline.centre_m, outline.radii_m + HIDDEN_M)
        for step_m in SEARCH_STEPS_M:
            centres_m = rim.centre_m + step_m * SHIFTS
            radii_m = rim.radii_m + step_m * GROWTHS[:, None]
            places_m = (centres_m[:, None, None] + radii_m * SPOKES).reshape(-1, len(SPOKES))
            slopes = _sampled(self._slopes, places_m, cv2.INTER_LINEAR).view(np.complex64)[..., 0]
            turned = slopes * SPOKES.conj().astype(np.complex64)
            across, along = abs(turned.real), abs(turned.imag)
            roundness = np.mean(1 - 2 * along**2 / (across**2 + along**2 + 1e-9), axis=1)
            best = np.argmax(roundness * np.sqrt(np.maximum((across - along).mean(axis=1), 0)))
            rim = _Ring(centres_m[best // len(GROWTHS)], radii_m[best % len(GROWTHS)])
        powers, edges = abs(slopes[best]) ** 2, across[best]
        is_rim = (
            roundness[best] > LEAST_ROUNDNESS
            and abs(powers @ np.exp(4j * np.angle(slopes[best]))) < MOST_SQUARENESS * powers.sum()
            and abs(edges @ SPOKES) < MOST_LOPSIDEDNESS * edges.sum()
        )
        return rim if is_rim else None


def _sampled(plan: np.ndarray, places_m: np.ndarray, interpolation: int) -> np.ndarray:
    at = (places_m / DOT_M).astype(np.complex64)
    return cv2.remap(plan, at[..., None].view(np.float32), None, interpolation)

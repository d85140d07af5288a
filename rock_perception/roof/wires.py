"""Wire mesh, found by its regularity.

A wire that is thinner than a pixel escapes the network, and is lost in the rock's texture at any
one place. But a sheet has hundreds of them, evenly spaced, and rock has nothing like that.
"""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from rock_perception.roof.layers import DOT_M, DOTS
from rock_perception.roof.plans import mean_around

TILE = 128  # dots; a sheet's wires are straight enough over this 0.8 m
ANGLES = np.linspace(0, np.pi, 180, endpoint=False)
PITCHES_M = np.geomspace(0.047, 0.21, 72)
BAND = (0.055, 0.3)  # cycles a dot: the rock's texture rules below, and blur above
CROSSING_DEG = 30  # the second set of wires is this near to square with the first
LEAST_SCORE = 7.5  # standard deviations; the best of all these combs scores about 5 on bare rock
SUSPECT_SCORE = 6.5
LEAST_SWING = 0.15  # of log doubt, for the wires' places to be trusted
THICKEST_WIRE_M = 0.009


@dataclass(frozen=True)
class Lattice:
    score: float
    waves: np.ndarray  # for each of the two sets of wires, its cycles a dot along x and y

    @property
    def may_be_mesh(self) -> bool:
        return self.score >= SUSPECT_SCORE

    @property
    def is_mesh(self) -> bool:
        return self.score >= LEAST_SCORE


def find_lattice(picture: np.ndarray, rock: np.ndarray) -> Lattice:
    """The two crossing combs that best fit the spectrum of the picture, where `rock` is set."""
    spectrum, (teeth, gaps, weights) = _spectrum(picture, rock), _combs()
    on, between = (cv2.remap(spectrum, at, None, cv2.INTER_LINEAR) for at in (teeth, gaps))
    on, between = (a.reshape(len(ANGLES), len(PITCHES_M), -1) for a in (on, between))
    # A strap's edge is a streak in the spectrum, as bright between the teeth as on them.
    floor = np.maximum((between[..., :-1] + between[..., 1:]) / 2, 0)
    scores = np.einsum('apk,pk->ap', on - floor, weights)
    quarter = len(ANGLES) // 2
    reach = np.ones((2 * CROSSING_DEG * len(ANGLES) // 180 + 1, 9), np.uint8)
    crossing = cv2.dilate(np.vstack([scores, scores]), reach)[quarter : 3 * quarter]
    score = (scores + np.minimum(crossing, scores)).max() / np.sqrt(2)

    first = np.unravel_index(scores.argmax(), scores.shape)
    across = abs(np.cos(ANGLES - ANGLES[first[0]])) <= np.sin(np.radians(CROSSING_DEG))
    second = np.unravel_index((scores * across[:, None]).argmax(), scores.shape)
    waves = [
        np.array([np.cos(ANGLES[a]), np.sin(ANGLES[a])]) * DOT_M / PITCHES_M[p]
        for a, p in (first, second)
    ]
    return Lattice(float(score), np.array(waves, np.float32))


def distance_to_wires_m(lattice: Lattice, doubt: np.ndarray, rock: np.ndarray) -> np.ndarray:
    """For each dot; 0 unless the doubt about it swings in step with both sets of wires."""
    log_doubt = cv2.log(doubt + np.float32(0.01))
    swing = (log_doubt - mean_around(log_doubt, rock, 25)) * rock
    rows, columns = (np.arange(count, dtype=np.float32) for count in doubt.shape)
    cells, nearest_m = (len(columns) // DOTS, len(rows) // DOTS), np.float32(np.inf)
    for wave in lattice.waves:
        pitch = 1 / np.linalg.norm(wave)
        carrier = np.outer(
            np.exp(2j * np.pi * wave[1] * rows), np.exp(2j * np.pi * wave[0] * columns)
        )
        carrier = carrier.astype(np.complex64)
        local = (swing * carrier.conj()).view(np.float32).reshape(*doubt.shape, 2)
        local = cv2.resize(local, cells, interpolation=cv2.INTER_AREA)
        local = cv2.resize(cv2.GaussianBlur(local, (0, 0), pitch / DOTS), doubt.shape[::-1])
        fitted = local.view(np.complex64)[..., 0] * carrier
        from_wire_m = abs(np.angle(fitted)) * np.float32(pitch * DOT_M / (2 * np.pi))
        nearest_m = np.minimum(nearest_m, from_wire_m * (abs(fitted) >= LEAST_SWING))
    return np.maximum(nearest_m - np.float32(THICKEST_WIRE_M / 2), 0)


def _spectrum(picture: np.ndarray, rock: np.ndarray) -> np.ndarray:
    """How far each frequency stands out from its neighbours over all tiles, in deviations."""
    detail = (picture - mean_around(picture, rock, 7)) * rock
    detail /= np.sqrt(mean_around(detail * detail, rock, 21) + np.float32(1e-6))
    inside = cv2.blur(rock.astype(np.float32), (5, 5)) * rock
    detail, inside = (np.pad(plan, TILE // 2) for plan in (detail * inside * inside, inside))
    taper = np.minimum(1.5 * np.sin(np.pi * (np.arange(TILE) + 0.5) / TILE), 1).astype(np.float32)
    taper[::2] *= -1  # which puts the lowest frequency in the middle
    taper = np.outer(taper, taper)
    total, shares = np.zeros((TILE, TILE), np.float32), [1e-3]
    tops, lefts = (range(TILE // 4, side - TILE, 3 * TILE // 4) for side in detail.shape)
    for tile in (np.s_[top : top + TILE, left : left + TILE] for top in tops for left in lefts):
        if (share := cv2.mean(inside[tile])[0]) > 0.2:
            waves = cv2.dft(detail[tile] * taper, flags=cv2.DFT_COMPLEX_OUTPUT)
            power = waves[..., 0] ** 2 + waves[..., 1] ** 2
            excess = cv2.log(1 + power / (cv2.blur(power, (11, 11)) + np.float32(1e-9)))
            total += share * excess
            shares.append(share)
    middle = total[TILE // 4 : -TILE // 4, TILE // 4 : -TILE // 4]
    deviation = 0.42 * np.linalg.norm(shares)  # that of log(1 + x), for exponential x, is 0.42
    return (total - np.median(middle)) / np.float32(deviation)


@cache
def _combs() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Where each comb's teeth and gaps are in a spectrum, and the teeth's weights."""
    fundamentals, harmonics = DOT_M / PITCHES_M[:, None], np.arange(1, 9)
    directions = np.stack([np.cos(ANGLES), np.sin(ANGLES)], -1)[:, None]
    teeth, gaps = (
        (TILE / 2 + TILE * (fundamentals * orders).reshape(-1, 1) * directions).astype(np.float32)
        for orders in (harmonics, np.arange(9) + 0.5)
    )
    used = (fundamentals * harmonics > BAND[0]) & (fundamentals * harmonics < BAND[1])
    return teeth, gaps, (used / np.sqrt(used.sum(axis=1, keepdims=True))).astype(np.float32)

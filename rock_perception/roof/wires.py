"""Wire mesh, found by its regularity.

A wire that is thinner than a pixel escapes the network, and is lost in the rock's texture at any
one place. But a sheet has hundreds of them, evenly spaced, and rock has nothing like that.
"""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from rock_perception.roof.layers import DOT_M, DOTS
from rock_perception.roof.plans import as_dots, in_cells, mean_around

TILE = 128  # dots; a sheet's wires are straight enough over this 0.8 m
ANGLES = np.linspace(0, np.pi, 180, endpoint=False)
PITCHES_M = np.geomspace(0.047, 0.21, 72)
BAND = (0.055, 0.3)  # cycles a dot: the rock's texture rules below, and blur above
CROSSING_DEG = 30  # the second set of wires is this near to square with the first
LEAST_SCORE = 5.5  # standard deviations; the best pair of all these combs scores 3 on bare rock
SUSPECT_SCORE = 4.5
LEAST_SWING = 0.15  # of log doubt, for the wires' places to be trusted
LEAST_SHOWN = 0.3  # of the mesh about a place; so far it is followed behind a strap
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


NO_LATTICE = Lattice(0.0, np.zeros((0, 2), np.float32))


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
    # A geometric mean, because banded rock makes a good comb, but only one.
    score = np.sqrt((np.maximum(scores, 0) * np.maximum(crossing, 0)).max())

    first = np.unravel_index(scores.argmax(), scores.shape)
    across = abs(np.cos(ANGLES - ANGLES[first[0]])) <= np.sin(np.radians(CROSSING_DEG))
    second = np.unravel_index((scores * across[:, None]).argmax(), scores.shape)
    waves = [
        np.array([np.cos(ANGLES[a]), np.sin(ANGLES[a])]) * DOT_M / PITCHES_M[p]
        for a, p in (first, second)
    ]
    return Lattice(float(score), np.array(waves, np.float32))


def distance_to_wires_m(
    lattice: Lattice, doubt: np.ndarray, rock: np.ndarray, aside_m: np.ndarray
) -> np.ndarray:
    """For each dot; 0 unless the doubt about it swings in step with both sets of wires.

    The wires of a cell may truly be anywhere from where they seem to its x and y of `aside_m` back.
    """
    log_doubt = cv2.log(doubt + np.float32(0.01))
    swing = (log_doubt - mean_around(log_doubt, rock, 25)) * rock
    nearest_m = np.float32(np.inf)
    for rough_wave in lattice.waves:
        # The comb's pitch is a little off, which would shift the wires where a sheet ends.
        local, _ = _demodulated(swing, rough_wave)
        turns = np.vdot(local[:, :-1], local[:, 1:]), np.vdot(local[:-1], local[1:])
        wave = rough_wave + np.angle(turns) / np.float32(2 * np.pi * DOTS)
        local, carrier = _demodulated(swing, wave)
        radians_per_m = np.float32(2 * np.pi * np.linalg.norm(wave) / DOT_M)
        half_aside = aside_m @ wave * np.float32(np.pi / DOT_M)
        shown = _within_a_pitch(in_cells(rock.astype(np.float32)), wave)
        local = _as_pairs(local * np.exp(1j * half_aside) / np.maximum(shown, LEAST_SHOWN))
        fitted = _as_complex(cv2.resize(local, doubt.shape[::-1])) * carrier
        from_wire_m = (abs(np.angle(fitted)) - as_dots(abs(half_aside))) / radians_per_m
        nearest_m = np.minimum(nearest_m, from_wire_m * (abs(fitted) >= LEAST_SWING))
    return np.maximum(nearest_m - np.float32(THICKEST_WIRE_M / 2), 0)


def _demodulated(swing: np.ndarray, wave: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The size and phase of a wave about each cell, and the wave itself at each dot."""
    down, across = (
        np.exp(2j * np.pi * cycles * np.arange(count)).astype(np.complex64)
        for cycles, count in zip(wave[::-1], swing.shape, strict=True)
    )
    carrier = np.outer(down, across)
    local = in_cells(_as_pairs(swing * carrier.conj()))
    return _as_complex(_within_a_pitch(local, wave)), carrier


def _within_a_pitch(cells: np.ndarray, wave: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(cells, (0, 0), 1 / np.linalg.norm(wave) / DOTS)


def _as_pairs(plan: np.ndarray) -> np.ndarray:
    return plan[..., None].view(np.float32)


def _as_complex(pairs: np.ndarray) -> np.ndarray:
    return pairs.view(np.complex64)[..., 0]


def _spectrum(picture: np.ndarray, rock: np.ndarray) -> np.ndarray:
    """How far each frequency stands out from its neighbours over all tiles, in deviations."""
    detail = (picture - mean_around(picture, rock, 7)) * rock
    power = mean_around(in_cells(detail * detail), rock[::DOTS, ::DOTS], 5)
    detail *= as_dots(1 / np.sqrt(power + np.float32(1e-6)))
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

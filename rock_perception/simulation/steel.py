"""Roof support: mesh, straps with holes, plates and bolts."""

import numpy as np

from rock_perception.classes import Surface
from rock_perception.simulation.canvas import Canvas, Finish, Layer, Patch, Shape, paint
from rock_perception.simulation.photos import Photos, photo_field
from rock_perception.simulation.scenario import log_uniform


class Weathering:
    """One roof's steel: clean, rusty or dusted."""

    def __init__(self, canvas: Canvas, photos: Photos) -> None:
        rng = self._rng = canvas.rng
        tone = canvas.noise(log_uniform(rng, 0.03, 0.4), 0, rng.uniform(0.6, 1))
        if photos.steel and rng.random() < 0.35:
            tone = photo_field(canvas, photos.steel)
        self._tone = log_uniform(rng, 0.015, 0.18) * tone
        self._albedo, self._gloss = log_uniform(rng, 0.16, 0.8), log_uniform(rng, 0.02, 0.8)
        stains = canvas.noise(log_uniform(rng, 0.08, 0.6), 0, rng.uniform(0.55, 0.8))
        self._stain = np.clip(log_uniform(rng, 0.7, 4) * (stains + rng.uniform(-2.2, 0.7)), 0, 1)
        self._stain_tone = log_uniform(rng, 0.03, 0.25) * canvas.noise(0.04, 0, 0.9)
        rusty = rng.random() < 0.65
        self._stain_albedo = rng.uniform(0.12, 0.35) if rusty else rng.uniform(0.25, 0.55)
        self._stain_warmth = 0.55 if rusty else 0.12

    def finish(self, patch: Patch) -> Finish:
        stain = patch.of(self._stain)
        bare = self._albedo * np.exp(patch.of(self._tone) + self._rng.normal(0, 0.18))
        stained = self._stain_albedo * np.exp(patch.of(self._stain_tone))
        albedo = bare + stain * (stained - bare)
        return Finish(albedo, stain * self._stain_warmth - 0.03, self._gloss * (1 - stain))


def add_mesh(canvas: Canvas, layer: Layer, steel: Weathering) -> None:
    """Welded squares or chain-link diamonds, sagging a little, over some or all of the roof."""
    rng = canvas.rng
    pitch_m, wire_m = log_uniform(rng, 0.05, 0.16), log_uniform(rng, 0.003, 0.009)
    shear = rng.uniform(0.1, 0.5) if rng.random() < 0.2 else 0.0
    reach_m = (1e3, 1e3 if rng.random() < 0.4 else rng.uniform(0.25, 0.8) * canvas.half_m)
    sheet = canvas.patch(canvas.somewhere(), rng.uniform(0, np.pi), reach_m)
    sag_m = log_uniform(rng, 0.0005, 0.012) * canvas.noise(0.5, 0.12, 0.4)
    for place_m, sag in (
        (sheet.along_m + shear * sheet.across_m, sag_m),
        (sheet.across_m, sag_m.T),
    ):
        turns = (place_m + sheet.of(sag)) / pitch_m
        off_m = abs(turns - np.rint(turns)) * pitch_m
        near = off_m < wire_m / 2 + 1.6 * canvas.cell_m
        wires = sheet.where(near)
        shape = Shape(Surface.MESH, wire_m / 2 - off_m[near], thickness_m=wire_m)
        paint(canvas, layer, wires, shape, steel.finish(wires))


def add_straps(canvas: Canvas, layer: Layer, steel: Weathering, angle: float) -> None:
    """Rows of straps about `angle`, and now and then one across them."""
    rng = canvas.rng
    spacing_m = min(rng.uniform(0.5, 1.3), rng.uniform(0.6, 1.1) * canvas.half_m + 0.25)
    width_m = log_uniform(rng, 0.075, 0.2) if rng.random() < 0.8 else rng.uniform(0.2, 0.32)
    normal = np.array([-np.sin(angle), np.cos(angle)])
    for offset_m in np.arange(-1.3 * canvas.half_m - rng.random(), 1.3 * canvas.half_m, spacing_m):
        centre_m = offset_m * normal + canvas.somewhere(0.08)
        _add_strap(canvas, layer, steel, centre_m, angle + rng.normal(0, 0.08), width_m)
    if rng.random() < 0.25:
        _add_strap(canvas, layer, steel, canvas.somewhere(0.4), rng.uniform(0, np.pi), width_m)


def _add_strap(
    canvas: Canvas, layer: Layer, steel: Weathering,
    centre_m: np.ndarray, angle: float, width_m: float,
) -> None:  # fmt: skip
    rng = canvas.rng
    half_length_m = rng.uniform(0.5, 2) if rng.random() < 0.25 else 2 * canvas.half_m
    patch = canvas.patch(centre_m, angle, (half_length_m, width_m / 2))
    along_m, side_m = patch.along_m, abs(patch.across_m)
    pitch_m, phase_m = log_uniform(rng, 0.12, 0.6), rng.random()
    radius_m = min(rng.uniform(0.015, 0.028), 0.3 * width_m)
    slot_m = rng.uniform(0, 0.025) * (rng.random() < 0.25)
    from_hole_m = abs((along_m - phase_m + pitch_m / 2) % pitch_m - pitch_m / 2)
    outside_hole_m = np.hypot(np.maximum(from_hole_m - slot_m, 0), side_m) - radius_m
    inside_m = np.minimum(
        np.minimum(width_m / 2 - side_m, half_length_m - abs(along_m)), outside_hole_m
    )
    rib_m = max(rng.uniform(0.04, 0.12) * width_m, canvas.cell_m)
    ribs = np.exp(-(((side_m - rng.uniform(0.25, 0.42) * width_m) / rib_m) ** 2))
    shape = Shape(Surface.STRAP, inside_m, rng.uniform(-0.4, 1) * rib_m * ribs, drop_m=0.003)
    finish = steel.finish(patch)
    worn = finish.albedo * np.exp(rng.normal(0, 0.15) * ribs)
    paint(canvas, layer, patch, shape, Finish(worn, finish.warmth, finish.gloss))
    direction = np.array([np.cos(angle), np.sin(angle)])
    bolt_pitch_m = pitch_m * round(rng.uniform(0.8, 1.5) / pitch_m)
    bolts = int(half_length_m / bolt_pitch_m)
    for at_m in phase_m + bolt_pitch_m * np.arange(-bolts, bolts):
        add_plate(canvas, layer, steel, centre_m + at_m * direction, angle + rng.normal(0, 0.2))


def add_plate(
    canvas: Canvas, layer: Layer, steel: Weathering, centre_m: np.ndarray, angle: float
) -> None:
    """A square or round plate, flat or domed, with the head of its bolt."""
    rng = canvas.rng
    half_m, head_m = rng.uniform(0.055, 0.11), rng.uniform(0.013, 0.024)
    patch = canvas.patch(centre_m, angle, (half_m, half_m))
    radius_m = np.hypot(patch.along_m, patch.across_m)
    square_m = np.maximum(abs(patch.along_m), abs(patch.across_m))
    outline_m = radius_m if rng.random() < 0.2 else square_m
    dome_m = max(0, rng.uniform(-0.01, 0.02)) * np.exp(-((radius_m / (0.55 * half_m)) ** 4))
    plate = Shape(Surface.PLATE, half_m - outline_m, dome_m, drop_m=0.006)
    paint(canvas, layer, patch, plate, steel.finish(patch))
    head = Shape(Surface.PLATE, head_m - square_m, dome_m + 0.004, drop_m=0.008)
    paint(canvas, layer, patch, head, Finish(log_uniform(rng, 0.08, 0.6), 0.1, 0.2))

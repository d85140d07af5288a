"""The plan of a square of roof, and the layers that are painted on it."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from rock_perception.classes import Surface


@dataclass(frozen=True)
class Patch:
    """Some texels, with their place along and across a shape, in metres."""

    texels: np.ndarray  # indices into the flattened plan
    along_m: np.ndarray
    across_m: np.ndarray

    def where(self, chosen: np.ndarray) -> 'Patch':
        return Patch(self.texels[chosen], self.along_m[chosen], self.across_m[chosen])

    def of(self, field: np.ndarray) -> np.ndarray:
        return field.ravel()[self.texels]


@dataclass(frozen=True)
class Canvas:
    """A square of `size` texels about the origin of `odom`. Beyond its edges it is mirrored."""

    size: int
    cell_m: float
    rng: np.random.Generator

    @property
    def half_m(self) -> float:
        return self.size * self.cell_m / 2

    def filled(self, value: float) -> np.ndarray:
        return np.full((self.size, self.size), value, np.float32)

    def somewhere(self, share: float = 0.7) -> np.ndarray:
        return self.rng.uniform(-share, share, 2) * self.half_m

    def patch(
        self, centre_m: np.ndarray, angle: float, reach_m: tuple[float, float] = (1e3, 1e3)
    ) -> Patch:
        """The texels of a turned rectangle that reaches this far along and across."""
        axis_m = (np.arange(self.size, dtype=np.float32) - self.size / 2) * self.cell_m
        along_limit, across_limit = np.array(reach_m, np.float32) + 2 * np.float32(self.cell_m)
        x, y = (axis_m - np.float32(centre) for centre in centre_m)
        columns, rows = (np.flatnonzero(abs(v) < along_limit + across_limit) for v in (x, y))
        x, y = x[columns], y[rows, None]
        cos, sin = np.array([np.cos(angle), np.sin(angle)], np.float32)
        along, across = cos * x + sin * y, cos * y - sin * x
        inside = (abs(along) < along_limit) & (abs(across) < across_limit)
        return Patch((rows[:, None] * self.size + columns)[inside], along[inside], across[inside])

    def noise(self, coarsest_m: float, finest_m: float = 0, roughness: float = 0.7) -> np.ndarray:
        """Fractal noise of unit variance. Each finer octave is `roughness` times as strong."""
        finest_m = max(finest_m, 1.4 * self.cell_m)
        field: np.ndarray = np.zeros((2, 2), np.float32)
        variance, scale_m, gain = 0.0, coarsest_m, 1.0
        while not variance or scale_m >= finest_m:
            knots = int(2 * self.half_m / max(scale_m, finest_m)) + 2
            field = cv2.resize(field, (knots, knots), interpolation=cv2.INTER_CUBIC)
            field = field + gain * self.rng.standard_normal((knots, knots), np.float32)
            variance, scale_m, gain = variance + gain**2, scale_m / 2, gain * roughness
        field /= 0.85 * variance**0.5  # interpolation smooths some of the variance away
        return cv2.resize(field, (self.size, self.size), interpolation=cv2.INTER_CUBIC)

    def stretched(self, field: np.ndarray, factor: float) -> np.ndarray:
        """A field drawn out in one direction, as bedding and foliation are."""
        angle = self.rng.uniform(0, np.pi)
        cos, sin = np.cos(angle), np.sin(angle)
        warp = np.array([[cos / factor, sin / factor, 0], [-sin, cos, self.size / 2]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(field, warp, field.shape, flags=flags, borderMode=cv2.BORDER_REFLECT)

    def blurred(self, field: np.ndarray, width_m: float) -> np.ndarray:
        width = min(int(width_m / self.cell_m), self.size // 2) | 1
        return cv2.blur(cv2.blur(field, (width, width)), (width, width))

    def cover(self, inside_m: np.ndarray, thickness_m: float = 1e3) -> np.ndarray:
        """The share of a texel that a shape covers, from its distance inside the shape's edge."""
        near_edge = np.clip(inside_m / self.cell_m + 0.5, 0, 1)
        return near_edge - np.clip((inside_m - thickness_m) / self.cell_m + 0.5, 0, 1)


@dataclass
class Layer:
    """A sheet of the scene, parts of which are solid. Layers hang one below another."""

    height_m: np.ndarray  # z in odom; continuous even where the sheet is empty
    relief_m: np.ndarray  # detail that only shading shows
    cover: np.ndarray
    albedo: np.ndarray
    warmth: np.ndarray  # log of red over grey; blue goes the other way
    gloss: np.ndarray
    surface: np.ndarray

    @classmethod
    def empty(cls, height_m: np.ndarray) -> 'Layer':
        fields = np.zeros((5, *height_m.shape), np.float32)
        return cls(height_m, *fields, surface=np.zeros(height_m.shape, np.uint8))  # type: ignore[misc]

    def lowered(self, drop_m: float, kept: np.ndarray) -> 'Layer':
        """The part `kept` of a turned copy, lower down."""
        turned = {name: field[::-1, ::-1].copy() for name, field in vars(self).items()}
        return replace(
            Layer(**turned),
            height_m=turned['height_m'] - np.float32(drop_m),
            cover=turned['cover'] * kept,
            surface=turned['surface'] * (kept > 0.5),
        )


@dataclass(frozen=True)
class Finish:
    """How a material looks, for each texel of a patch or for all alike."""

    albedo: np.ndarray | float
    warmth: np.ndarray | float
    gloss: np.ndarray | float


@dataclass(frozen=True)
class Shape:
    """A solid thing over a patch."""

    surface: Surface
    inside_m: np.ndarray  # distance inside its outline; negative outside
    relief_m: np.ndarray | float = 0.0  # towards the floor
    drop_m: float = 0.0  # how far it stands off its layer
    thickness_m: float = 1e3  # of a wire, which may be narrower than a texel


def paint(canvas: Canvas, layer: Layer, patch: Patch, shape: Shape, finish: Finish) -> None:
    at, cover = patch.texels, canvas.cover(shape.inside_m, shape.thickness_m)
    before = patch.of(layer.cover)
    after = before + cover * (1 - before)
    share = np.where(before > 0, cover / np.maximum(after, 1e-6), 1)
    for field, value in (
        (layer.albedo, finish.albedo), (layer.warmth, finish.warmth), (layer.gloss, finish.gloss),
        (layer.relief_m, shape.relief_m),
    ):  # fmt: skip
        field.ravel()[at] += share * (value - patch.of(field))
    layer.cover.ravel()[at] = after
    layer.height_m.ravel()[at] -= cover * shape.drop_m
    layer.surface.ravel()[at[shape.inside_m > 0]] = shape.surface

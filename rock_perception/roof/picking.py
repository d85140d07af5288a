"""From all that may be drilled to a short list of sites, which keep their places and their ids."""

import math
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from rock_perception.config import RoofConfig
from rock_perception.roof.holes import find_holes
from rock_perception.roof.layers import CELL_M, DOT_M, DOTS
from rock_perception.roof.pattern import TOLERANCE, find_bolts, wanted_places
from rock_perception.roof.plans import most_in_cells
from rock_perception.roof.sites import Kind, Site
from rock_perception.roof.survey import Survey
from rock_perception.roof.verdicts import UNDECIDED, Verdict

APART_M = 0.125
MOST_NEARBY = 8  # sites in open rock, within one bolt spacing
ENOUGH, VIEW_M = 6, 2.0  # with so many so near, more come only from the best of the roof
BEST_SHARE = 0.1
AMPLE_M = 0.1  # more clearance is no safer
HOLE_SIGMAS = 2.5
SAME_HOLE_M = 0.015
REMEMBERED_SITES = 1000


@dataclass(frozen=True)
class Picked:
    """In the map's frame."""

    sites: list[Site]
    bolts_m: list[np.ndarray]
    gaps_m: list[np.ndarray]


class _Choices:
    """The cells that hold open rock, each with its risk."""

    def __init__(self, survey: Survey) -> None:
        self._corner_m = survey.layers.corner_m
        self._room_m = np.where(survey.verdicts == 0, survey.clearance_m, np.float32(0))
        room_m = most_in_cells(self._room_m)
        self._cells = np.argwhere(room_m)
        self.risks = survey.risk[room_m > 0] / np.minimum(room_m[room_m > 0], AMPLE_M)
        self._y_m, self._x_m = (self._corner_m[::-1] + (self._cells + 0.5) * CELL_M).T

    def distances_m(self, place_m: np.ndarray) -> np.ndarray:
        return np.sqrt((self._x_m - place_m[0]) ** 2 + (self._y_m - place_m[1]) ** 2)

    def place_m(self, index: int) -> np.ndarray:
        """The dot of that cell that has the most room."""
        top, left = DOTS * self._cells[index]
        row, column = divmod(self._room_m[top : top + DOTS, left : left + DOTS].argmax(), DOTS)
        return self._corner_m + (np.array([left + column, top + row]) + 0.5) * DOT_M

    def best_within(self, reach_m: float, place_m: np.ndarray) -> np.ndarray | None:
        near = np.flatnonzero(self.distances_m(place_m) <= reach_m - CELL_M)
        return self.place_m(near[self.risks[near].argmin()]) if len(near) else None


class Picker:
    def __init__(self) -> None:
        self._ids = count(1)
        self._known: dict[int, Site] = {}  # the latest last, whether still listed or withdrawn

    def forget(self) -> None:
        self._known.clear()

    def pick(self, survey: Survey, holes: list[Site], config: RoofConfig) -> Picked:
        choices = _Choices(survey)
        places_m = self._open_rock(choices, survey, config.bolt_spacing_m)
        sites = holes + [site_at(survey, place_m) for place_m in places_m]
        bolts_m, gaps_m = find_bolts(survey.layers), []
        reach_m = TOLERANCE * config.bolt_spacing_m
        for wanted_m in wanted_places(survey.layers, bolts_m, config.bolt_spacing_m):
            near = [n for n, site in enumerate(sites) if _apart_m(site, wanted_m) <= reach_m]
            for n in near:
                sites[n] = replace(sites[n], on_pattern=True)
            if near or survey.verdict_at(wanted_m) in UNDECIDED:
                continue
            if (place_m := choices.best_within(reach_m, wanted_m)) is not None:
                sites.append(replace(site_at(survey, place_m), on_pattern=True))
            else:
                gaps_m.append(survey.on_roof(wanted_m))
        sites = sorted((self._named(site) for site in sites), key=lambda site: site.id)
        return Picked(sites, [survey.on_roof(bolt_m) for bolt_m in bolts_m], gaps_m)

    def _open_rock(self, choices: _Choices, survey: Survey, spacing_m: float) -> list[np.ndarray]:
        """Earlier sites that are still good, and then the least risky of the rest."""
        places_m: list[np.ndarray] = []
        risks = choices.risks.copy()
        in_view, nearby = np.zeros((2, len(risks)), int)
        is_choice = risks <= np.quantile(risks, BEST_SHARE) if len(risks) else risks > 0

        def take(place_m: np.ndarray) -> None:
            places_m.append(place_m)
            distances_m = choices.distances_m(place_m)
            in_view[distances_m < VIEW_M] += 1
            nearby[distances_m < spacing_m] += 1
            has_enough = np.where(is_choice, nearby >= MOST_NEARBY, in_view >= ENOUGH)
            risks[(distances_m < APART_M) | has_enough] = np.inf

        for site in reversed(self._known.values()):
            place_m = site.position_m[:2]
            good = site.kind == Kind.OPEN_ROCK and survey.verdict_at(place_m) == Verdict.DRILLABLE
            if good and all(_apart_m(site, other_m) > APART_M - CELL_M for other_m in places_m):
                take(place_m)
        while np.isfinite(risks).any():
            take(choices.place_m(int(risks.argmin())))
        return places_m

    def _named(self, site: Site) -> Site:
        alike = (old for old in reversed(self._known.values()) if old.kind == site.kind)
        same = next((old for old in alike if _apart_m(old, site.position_m) < SAME_HOLE_M), None)
        site = replace(site, id=self._known.pop(same.id).id if same else next(self._ids))
        self._known[site.id] = site
        if len(self._known) > REMEMBERED_SITES:
            del self._known[next(iter(self._known))]
        return site


def site_at(survey: Survey, place_m: np.ndarray) -> Site:
    """Open rock at this x and y, which the survey must hold."""
    row, column = survey.dot_at(place_m)
    cell = row // DOTS, column // DOTS
    height_sigma_m = float(survey.seats.sigma_m[cell])
    run_x, run_y, pixel_m = survey.layers.sightline[cell]
    sigmas_m = pixel_m / 2, height_sigma_m * np.hypot(run_x, run_y), survey.pose_sigma_m
    return Site(
        id=0,
        kind=Kind.OPEN_ROCK,
        position_m=survey.on_roof(place_m),
        axis=survey.seats.axis(cell),
        clearance_m=float(survey.clearance_m[row, column]),
        sigma_m=float(np.linalg.norm(sigmas_m)),
        height_sigma_m=height_sigma_m,
        axis_sigma_deg=float(survey.seats.axis_sigma_deg[cell]),
        age_s=(survey.now_ns - int(survey.layers.seen_ns[cell])) / 1e9,
    )


def nearest_open_rock(survey: Survey, place_m: np.ndarray) -> Site | None:
    distances_m = np.hypot(*(survey.drillable_m - place_m).T)
    if not len(distances_m):
        return None
    return site_at(survey, survey.drillable_m[distances_m.argmin()])


def hole_sites(survey: Survey, config: RoofConfig) -> list[Site]:
    sites: list[Site] = []
    for hole in find_holes(survey.layers, survey.hole_ground, survey.seats):
        clearance_m = hole.radius_m - config.bit_diameter_m / 2
        sigma_m = float(np.hypot(hole.sigma_m, survey.pose_sigma_m))
        repeated = any(_apart_m(site, hole.centre_m) < 2 * hole.radius_m for site in sites)
        if clearance_m >= HOLE_SIGMAS * sigma_m and not repeated:
            site = site_at(survey, hole.centre_m)
            sites.append(
                replace(site, kind=Kind.STRAP_HOLE, clearance_m=clearance_m, sigma_m=sigma_m)
            )
    return sites


def _apart_m(site: Site, place_m: np.ndarray) -> float:
    return math.hypot(site.position_m[0] - place_m[0], site.position_m[1] - place_m[1])

"""From all that may be drilled to a short list of sites, which keep their places and their ids."""

import math
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from rock_perception.config import RoofConfig
from rock_perception.roof.holes import find_holes
from rock_perception.roof.layers import DOT_M, DOTS
from rock_perception.roof.pattern import TOLERANCE, find_bolts, wanted_places
from rock_perception.roof.plans import most_in_cells
from rock_perception.roof.sites import Kind, Site
from rock_perception.roof.survey import Survey
from rock_perception.roof.verdicts import Verdict

APART_M = 0.15
MOST_NEARBY = 8  # sites in open rock, within one bolt spacing
ENOUGH, WORST = 6, 1.0
HOLE_SIGMAS = 3.0
HOLE_GROUND = (0, Verdict.FAINT, Verdict.TOO_FAR, Verdict.UNEVEN)
SAME_HOLE_M = 0.015
REMEMBERED_SITES = 1000


@dataclass(frozen=True)
class Picked:
    """In the map's frame."""

    sites: list[Site]
    bolts_m: list[np.ndarray]
    gaps_m: list[np.ndarray]


class Picker:
    def __init__(self) -> None:
        self._ids = count(1)
        self._known: dict[int, Site] = {}  # the latest last, whether still listed or withdrawn

    def forget(self) -> None:
        self._known.clear()

    def pick(self, survey: Survey, holes: list[Site], config: RoofConfig) -> Picked:
        places_m = self._open_rock(survey, config)
        sites = holes + [site_at(survey, place_m) for place_m in places_m]
        bolts_m, gaps_m = find_bolts(survey.layers), []
        reach_m = TOLERANCE * config.bolt_spacing_m
        for wanted_m in wanted_places(survey.layers, bolts_m, config.bolt_spacing_m):
            near = [n for n, site in enumerate(sites) if _apart_m(site, wanted_m) <= reach_m]
            for n in near:
                sites[n] = replace(sites[n], on_pattern=True)
            if near or survey.verdict_at(wanted_m) in (Verdict.UNSEEN, Verdict.GLIMPSED):
                continue
            if site := nearest_open_rock(survey, wanted_m, reach_m):
                sites.append(replace(site, on_pattern=True))
            else:
                gaps_m.append(survey.on_roof(wanted_m))
        sites = sorted((self._named(site) for site in sites), key=lambda site: site.id)
        return Picked(sites, [survey.on_roof(bolt_m) for bolt_m in bolts_m], gaps_m)

    def _open_rock(self, survey: Survey, config: RoofConfig) -> list[np.ndarray]:
        """Earlier sites that are still good, and then the least risky of the rest."""
        places_m: list[np.ndarray] = []
        room_m = np.where(survey.verdicts == 0, survey.clearance_m, np.float32(0))
        cell_room_m = most_in_cells(room_m)
        rows, columns = np.nonzero(cell_room_m)
        risks = survey.risk[rows, columns] / np.minimum(cell_room_m[rows, columns], 0.1)
        x_m, y_m = (axis.ravel() for axis in survey.layers.axes_m())
        x_m, y_m, nearby = x_m[columns], y_m[rows], np.zeros(len(risks), int)

        first = risks.copy()

        def take(place_m: np.ndarray) -> None:
            places_m.append(place_m)
            distances_m = np.hypot(x_m - place_m[0], y_m - place_m[1])
            nearby[distances_m < config.bolt_spacing_m] += 1
            risks[(distances_m < APART_M) | (nearby >= MOST_NEARBY)] = np.inf

        for site in reversed(self._known.values()):
            place_m = site.position_m[:2]
            good = site.kind == Kind.OPEN_ROCK and survey.verdict_at(place_m) == Verdict.DRILLABLE
            if good and all(_apart_m(site, other_m) > APART_M * 0.8 for other_m in places_m):
                take(place_m)
        limit = np.inf
        while risks.min(initial=np.inf) < limit:
            if len(places_m) >= ENOUGH and limit == np.inf:
                limit = WORST * np.quantile(first, 0.1)
                continue
            top, left = DOTS * rows[risks.argmin()], DOTS * columns[risks.argmin()]
            row, column = divmod(room_m[top : top + DOTS, left : left + DOTS].argmax(), DOTS)
            take(survey.layers.corner_m + (np.array([left + column, top + row]) + 0.5) * DOT_M)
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
        age_s=(survey.now_ns - int(survey.layers.seen_ns[cell])) / 1e9,
    )


def nearest_open_rock(survey: Survey, place_m: np.ndarray, reach_m: float = np.inf) -> Site | None:
    distances_m = np.hypot(*(survey.drillable_m - place_m).T)
    if not (distances_m <= reach_m).any():
        return None
    return site_at(survey, survey.drillable_m[distances_m.argmin()])


def hole_sites(survey: Survey, config: RoofConfig) -> list[Site]:
    """None under mesh, where a wire may cross a hole unseen."""
    sites: list[Site] = []
    allowed = np.isin(survey.ground, HOLE_GROUND)
    for hole in find_holes(survey.layers, allowed & ~survey.meshed):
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

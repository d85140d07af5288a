"""Surveying the map no more often than it needs, since that is the dearest step."""

from dataclasses import dataclass

import numpy as np

from rock_perception.config import RoofConfig
from rock_perception.roof.layers import Layers
from rock_perception.roof.picking import Picked, Picker, hole_sites, nearest_open_rock, site_at
from rock_perception.roof.sites import Kind, Site
from rock_perception.roof.survey import Survey, survey
from rock_perception.roof.tracking import Tracker
from rock_perception.roof.verdicts import Verdict
from rock_perception.roof.zones import without_zones

AT_HOLE_M = 0.001
AGEING_S = 2.0  # a map that has not changed is surveyed this often, for what has grown stale


@dataclass(frozen=True, eq=False)
class Findings:
    """In the map's frame, with the keep-out zones taken away."""

    survey: Survey
    picked: Picked

    def judge(self, place_m: np.ndarray) -> tuple[Verdict, Site | None]:
        """The verdict on an x and y, and the nearest place that may be drilled."""
        verdict = self.survey.verdict_at(place_m)
        if verdict is Verdict.DRILLABLE:
            return verdict, site_at(self.survey, place_m)
        offers = [site for site in self.picked.sites if site.kind is Kind.STRAP_HOLE]
        offers += filter(None, [nearest_open_rock(self.survey, place_m)])
        if not offers:
            return verdict, None
        distances_m = [np.linalg.norm(site.position_m[:2] - place_m) for site in offers]
        nearest = offers[np.argmin(distances_m)]
        in_hole = nearest.kind is Kind.STRAP_HOLE and min(distances_m) <= AT_HOLE_M
        return Verdict.DRILLABLE if in_hole else verdict, nearest

    def verdicts_with_holes(self) -> np.ndarray:
        verdicts = self.survey.verdicts.copy()
        for site in self.picked.sites:
            verdicts[self.survey.dot_at(site.position_m[:2])] = Verdict.DRILLABLE
        return verdicts


@dataclass(eq=False)
class _Surveyed:
    config: RoofConfig
    identity: tuple[bool, int]  # of the map: whether it is fused, and how often it started again
    revision: int
    survey: Survey
    holes: list[Site]
    zones: list[object] | None = None
    findings: Findings | None = None


class Finder:
    def __init__(self) -> None:
        self._picker = Picker()
        self._latest: _Surveyed | None = None

    def forget(self) -> None:
        self._picker.forget()
        self._latest = None

    def is_due(self, tracker: Tracker, config: RoofConfig, now_ns: int, period_s: float) -> bool:
        latest = self._latest
        if not latest or (latest.config, latest.identity) != (config, _identity(tracker)):
            return True
        if not tracker.has_poses:  # such sites expire with the view that gave them
            period_s = min(period_s, config.time_to_live_s / 2)
        changed = tracker.revision != latest.revision or not tracker.has_poses
        return now_ns - latest.survey.now_ns > 1e9 * (period_s if changed else AGEING_S)

    def survey(self, layers: Layers, tracker: Tracker, config: RoofConfig, now_ns: int) -> None:
        fused = tracker.has_poses
        if not (fused and self._latest and self._latest.identity == _identity(tracker)):
            self.forget()  # the same x and y are now another place, which needs another id
        if layers.views.size:
            found = survey(layers, config, now_ns, tracker.pose_noise.sigma_m, fused)
            holes = hole_sites(found, config) if fused else []
            self._latest = _Surveyed(config, _identity(tracker), tracker.revision, found, holes)

    def findings(self, zones_m: list[np.ndarray]) -> Findings | None:
        """`zones_m` holds the x and y of each keep-out zone's corners."""
        if not (latest := self._latest):
            return None
        if latest.zones != (zones := [zone_m.round(3).tolist() for zone_m in zones_m]):
            free = without_zones(latest.survey, zones_m, latest.config.plate_size_m)
            holes = [
                hole
                for hole in latest.holes
                if free.verdict_at(hole.position_m[:2]) is not Verdict.KEPT_OUT
            ]
            latest.findings = Findings(free, self._picker.pick(free, holes, latest.config))
            latest.zones = zones
        return latest.findings


def _identity(tracker: Tracker) -> tuple[bool, int]:
    return tracker.has_poses, tracker.restarts

"""The roof map's front: views in; sites, a status, a mesh and a grid out, on demand."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from rock_perception.errors import InputError
from rock_perception.roof.config import RoofConfig
from rock_perception.roof.fusion import fuse
from rock_perception.roof.layers import CELL_M, Layers, box_around
from rock_perception.roof.picking import Picked, Picker, nearest_open_rock, site_at
from rock_perception.roof.sites import Answer, DrillSites, Frame, Kind, Site
from rock_perception.roof.status import Status
from rock_perception.roof.storage import load_layers, save_layers
from rock_perception.roof.surface import Grid, Mesh, drillable_grid, surface_mesh
from rock_perception.roof.survey import Survey, Verdict, survey
from rock_perception.roof.tracking import Tracker
from rock_perception.roof.view import View

FIRST_POSE_NS = 500_000_000  # TF may start late, and so may the stacks
AT_HOLE_M = 0.001
MOST_CORNERS = 1000
FARTHEST_M = 1e6


@dataclass(frozen=True, eq=False)
class _Findings:
    key: object  # all that they depend on
    survey: Survey
    picked: Picked


class RoofMapper:
    """Drive it from one thread at a time. Set `config` whenever it changes.

    `now_ns` is on the sensors' clock. Left out, it is the stamp of the latest view, as in a
    replay. A node must give it, or dead cameras would go unnoticed.
    """

    def __init__(self, config: RoofConfig | None = None) -> None:
        self.config = config or RoofConfig()
        self._picker = Picker()
        self._zones_m: list[np.ndarray] = []
        self.clear()

    def add(self, view: View) -> None:
        """Give every tick in order, with or without a picture."""
        if self._view and view.stamp_ns <= self._view.stamp_ns:
            if view.stamp_ns == self._view.stamp_ns:
                return
            self.clear()  # the clock was reset, or a bag has looped
        self._view, self._first_ns = view, self._first_ns if self._view else view.stamp_ns
        self._tracker.add(view)

    def status(self, now_ns: int | None = None) -> Status:
        view = self._view
        if not view or abs(self._now(now_ns) - view.stamp_ns) > self.config.time_to_live_s * 1e9:
            return Status.NO_RESULTS
        status = self._tracker.status
        if status is Status.UNFUSED and not self._has_a_view_of_its_own():
            return Status.MUST_MOVE
        return status

    @property
    def frame(self) -> Frame:
        """Of every position that goes in or comes out."""
        return 'odom' if self._tracker.has_poses else 'rig'

    def sites(self, now_ns: int | None = None) -> DrillSites:
        """In the rig's frame they are stamped with their view, since the rig moves on."""
        status, stamp_ns = self.status(now_ns), self._now(now_ns)
        if status is Status.UNFUSED:
            stamp_ns = self._now(None)
        expires_ns = stamp_ns + round(self.config.time_to_live_s * 1e9)
        listed = DrillSites(stamp_ns, expires_ns, self.frame, status)
        if not (findings := self._findings(now_ns)):
            return listed
        return replace(
            listed,
            sites=tuple(self._outward(site, findings, stamp_ns) for site in findings.picked.sites),
            bolts_m=tuple(map(self._in_frame, findings.picked.bolts_m)),
            gaps_m=tuple(map(self._in_frame, findings.picked.gaps_m)),
        )

    def may_drill(self, point_m: ArrayLike, now_ns: int | None = None) -> Answer:
        """About the roof straight above or below a point, given as x, y and z."""
        (place_m,) = self._in_plan(_points([point_m], 'The place to drill'))
        if not (findings := self._findings(now_ns)):
            return Answer(False, self.status(now_ns).value, None)
        verdict, listed = findings.survey.verdict_at(place_m), findings.picked.sites
        if verdict is Verdict.DRILLABLE:
            rock: Site | None = site_at(findings.survey, place_m)
        else:
            rock = nearest_open_rock(findings.survey, place_m)
        offers = [site for site in listed if site.kind is Kind.STRAP_HOLE] + [rock] * bool(rock)
        if not offers:
            return Answer(False, verdict.reason, None)
        distances_m = [np.linalg.norm(site.position_m[:2] - place_m) for site in offers]
        nearest = offers[np.argmin(distances_m)]
        if nearest.kind is Kind.STRAP_HOLE and min(distances_m) <= AT_HOLE_M:
            verdict = Verdict.DRILLABLE
        nearest = self._outward(nearest, findings, self._now(now_ns))
        return Answer(verdict is Verdict.DRILLABLE, verdict.reason, nearest)

    def keep_out(self, zones_m: Iterable[ArrayLike]) -> None:
        """Replace the zones. Each is the roof over the convex hull of some (n, 3) corners."""
        self._zones_m = [_points(zone_m, 'A keep-out zone') for zone_m in zones_m]
        self._found = None

    def mesh(self, stride: int = 1) -> Mesh:
        """Whatever the status. Its vertices are `stride` times 25 mm apart."""
        return surface_mesh(self._known_layers(), self.frame, self._frame_from_map(), stride)

    def grid(self, now_ns: int | None = None) -> Grid:
        """All unknown while sites are withdrawn."""
        if findings := self._findings(now_ns):
            layers, verdicts = findings.survey.layers, findings.survey.verdicts.copy()
            for site in findings.picked.sites:
                verdicts[findings.survey.dot_at(site.position_m[:2])] = Verdict.DRILLABLE
        else:
            layers = self._known_layers()
            verdicts = np.full(layers.doubt.shape, Verdict.UNSEEN, np.uint8)
        return drillable_grid(layers, verdicts, self.frame, self._frame_from_map())

    def save(self, path: Path) -> None:
        if not self._tracker.layers.views.any():
            raise InputError('There is no map to save. Give the rig poses, and move it.')
        save_layers(self._tracker.layers, path)

    def load(self, path: Path) -> None:
        """The map gives no sites until a view has matched it, and is dropped if none does."""
        self._start(Tracker(load_layers(path, self._cells), confirmed=False))

    def clear(self) -> None:
        """Forget the roof, and that there were poses. Keep-out zones stay."""
        self._start(Tracker(Layers.empty(self._cells)))

    def _start(self, tracker: Tracker) -> None:
        self._tracker, self._first_ns = tracker, 0
        self._view: View | None = None
        self._found: _Findings | None = None
        self._picker.forget()

    @property
    def _cells(self) -> int:
        return round(self.config.map_size_m / CELL_M)

    def _now(self, now_ns: int | None) -> int:
        return now_ns if now_ns is not None else self._view.stamp_ns if self._view else 0

    def _has_a_view_of_its_own(self) -> bool:
        sight = self._view and self._view.sight()
        if not sight or sight.stamp_ns - self._first_ns < FIRST_POSE_NS:
            return False
        return bool(np.isfinite(sight.known_depths_m()).any())

    def _known_layers(self) -> Layers:
        """Without poses, the map is of the latest view alone, in the camera's own frame."""
        layers = self._tracker.layers
        if self._tracker.status is Status.UNFUSED and self._view and (sight := self._view.sight()):
            layers = Layers.empty(self._cells)
            fuse(layers, sight, np.eye(4), worth=1.0)
        return layers.part(box_around(layers.views > 0) or (slice(0, 0), slice(0, 0)))

    def _findings(self, now_ns: int | None) -> _Findings | None:
        """None while sites are withdrawn. Under a parked rig they are found once a second."""
        if not self.status(now_ns).gives_sites:
            return None
        fused, now_ns = self._tracker.has_poses, self._now(now_ns)
        key = self.config, (self._tracker.revision, now_ns // 10**9) if fused else self._view
        if not self._found or self._found.key != key:
            layers = self._known_layers()
            if not layers.views.size:
                return None
            if not fused:
                self._picker.forget()
            zones_m = [self._in_plan(zone_m) for zone_m in self._zones_m]
            pose_sigma_m = self._tracker.pose_noise.sigma_m
            found = survey(layers, self.config, now_ns, pose_sigma_m, zones_m, fused)
            self._found = _Findings(key, found, self._picker.pick(found, self.config, fused))
        return self._found

    def _frame_from_map(self) -> np.ndarray:
        if self._tracker.has_poses or not self._view or self._view.rig_from_camera is None:
            return np.eye(4)  # the map is in odom, or it is empty
        return self._view.rig_from_camera

    def _in_frame(self, point_m: np.ndarray) -> np.ndarray:
        return self._frame_from_map()[:3] @ (*point_m, 1)

    def _in_plan(self, points_m: np.ndarray) -> np.ndarray:
        frame_from_map = self._frame_from_map()
        return (points_m - frame_from_map[:3, 3]) @ frame_from_map[:3, :2]

    def _outward(self, site: Site, findings: _Findings, stamp_ns: int) -> Site:
        return replace(
            site,
            position_m=self._in_frame(site.position_m),
            axis=self._frame_from_map()[:3, :3] @ site.axis,
            age_s=max(site.age_s + (stamp_ns - findings.survey.now_ns) / 1e9, 0.0),
        )


def _points(given: ArrayLike, what: str) -> np.ndarray:
    problem = InputError(f'{what} needs 1 to {MOST_CORNERS} points, each a finite x, y and z in m.')
    try:
        points_m = np.array(given, float)
    except (TypeError, ValueError) as error:
        raise problem from error
    if points_m.shape[1:] != (3,) or not 0 < len(points_m) <= MOST_CORNERS:
        raise problem
    if not (abs(points_m) < FARTHEST_M).all():
        raise problem
    return points_m

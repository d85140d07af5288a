"""The roof map's front: views in; sites, a status, a mesh and a grid out, on demand."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from rock_perception.config import FramesConfig, RoofConfig
from rock_perception.errors import InputError
from rock_perception.roof.findings import Finder, Findings
from rock_perception.roof.fusion import fuse
from rock_perception.roof.layers import CELL_M, Layers, box_around
from rock_perception.roof.sites import Answer, DrillSites, Site
from rock_perception.roof.status import Status
from rock_perception.roof.storage import load_layers, save_layers
from rock_perception.roof.surface import Grid, Mesh, drillable_grid, surface_mesh
from rock_perception.roof.tracking import Tracker
from rock_perception.roof.verdicts import Verdict
from rock_perception.roof.view import View
from rock_perception.roof.zones import checked_points

FIRST_POSE_NS = 500_000_000  # TF may start late, and so may the stacks


class RoofMapper:
    """Drive it from one thread at a time. Set `config` whenever it changes.

    Every answer is as of the latest view. It keeps no clock, so whoever drives it live must
    `withdraw` the sites when the views stop.
    """

    _view: View | None
    _first_ns: int
    _withdrawn: Status | None

    def __init__(
        self, config: RoofConfig | None = None, frames: FramesConfig | None = None
    ) -> None:
        self.config, self._frames = config or RoofConfig(), frames or FramesConfig()
        self.survey_period_s = 0.0  # answers may lag the map by this much, which saves work
        self._finder = Finder()
        self._zones_m: list[np.ndarray] = []
        self.clear()

    def add(self, view: View) -> None:
        """Give every tick in order, with or without a picture."""
        if self._view and view.stamp_ns <= self._view.stamp_ns:
            if view.stamp_ns == self._view.stamp_ns:
                return
            self.clear()  # the clock was reset, or a bag has looped
        self._view, self._first_ns = view, self._first_ns if self._view else view.stamp_ns
        self._withdrawn = None
        self._tracker.add(view)

    def withdraw(self, cause: Status) -> None:
        """Until the next view."""
        self._withdrawn = cause

    @property
    def status(self) -> Status:
        status = self._withdrawn or self._tracker.status
        if status is Status.UNFUSED and not self._has_a_view_of_its_own():
            return Status.MUST_MOVE
        return status

    @property
    def stamp_ns(self) -> int:
        return self._view.stamp_ns if self._view else 0

    @property
    def frame_id(self) -> str:
        """Of every position that goes in or comes out."""
        if self._tracker.has_poses:
            return self._frames.odom
        return (self._view and self._view.rig_frame) or self._frames.prefix + self._frames.rig

    @property
    def area_m2(self) -> float:
        return int(np.count_nonzero(self._known_layers().views)) * CELL_M**2

    def sites(self) -> DrillSites:
        listed = DrillSites(self.stamp_ns, self.config.time_to_live_s, self.frame_id, self.status)
        if not (found := self._findings()):
            return listed
        return replace(
            listed,
            stamp_ns=self._stamp_of(found),
            sites=tuple(self._outward(site, found) for site in found.picked.sites),
            bolts_m=tuple(map(self._in_frame, found.picked.bolts_m)),
            gaps_m=tuple(map(self._in_frame, found.picked.gaps_m)),
        )

    def may_drill(self, point_m: ArrayLike) -> Answer:
        """About the roof straight above or below a point, given as x, y and z."""
        (place_m,) = self._in_plan(checked_points([point_m], 'The place to drill'))
        if not (found := self._findings()):
            return Answer(False, self.status.value, None)
        verdict, nearest = found.judge(place_m)
        nearest = nearest and self._outward(nearest, found)
        return Answer(verdict is Verdict.DRILLABLE, verdict.reason, nearest)

    def keep_out(self, zones_m: Iterable[ArrayLike]) -> None:
        """Replace the zones. Each is the roof over the convex hull of some (n, 3) corners."""
        self._zones_m = [checked_points(zone_m, 'A keep-out zone') for zone_m in zones_m]

    def mesh(self, most_vertices: int | None = None) -> Mesh:
        """Whatever the status. Its vertices are 25 mm apart, or a multiple of that."""
        layers = self._known_layers()
        count = np.count_nonzero(layers.views)
        stride = max(int(np.ceil(np.sqrt(count / most_vertices))), 1) if most_vertices else 1
        return surface_mesh(layers, self.frame_id, self._frame_from_map(), stride)

    def grid(self) -> Grid:
        """All unknown while sites are withdrawn."""
        if found := self._findings():
            layers, verdicts = found.survey.layers, found.verdicts_with_holes()
        else:
            layers = self._known_layers()
            verdicts = np.full(layers.doubt.shape, Verdict.UNSEEN, np.uint8)
        return drillable_grid(layers, verdicts, self.frame_id, self._frame_from_map())

    def save(self, path: Path) -> None:
        if not self._tracker.layers.views.any():
            raise InputError('There is no map to save. Give the rig poses, and move it.')
        save_layers(self._tracker.layers, self._tracker.pose_noise.sigma_m, path)

    def load(self, path: Path) -> None:
        """The map gives no sites until a view has matched it, and is dropped if none does."""
        self._start(Tracker(*load_layers(path, self._cells), confirmed=False))

    def clear(self) -> None:
        """Forget the roof, and that there were poses. Keep-out zones stay."""
        self._start(Tracker(Layers.empty(self._cells)))

    def _start(self, tracker: Tracker) -> None:
        self._tracker, self._first_ns = tracker, 0
        self._view, self._withdrawn = None, Status.NO_RESULTS
        self._finder.forget()

    @property
    def _cells(self) -> int:
        return round(self.config.map_size_m / CELL_M)

    def _has_a_view_of_its_own(self) -> bool:
        sight = self._view and self._view.sight()
        if not sight or sight.stamp_ns - self._first_ns < FIRST_POSE_NS:
            return False
        return sight.known_depths_m()[1] > 0

    def _known_layers(self) -> Layers:
        """Without poses, the map is of the latest view alone, in the camera's own frame."""
        layers = self._tracker.layers
        if self._tracker.status is Status.UNFUSED and self._view and (sight := self._view.sight()):
            layers = Layers.empty(self._cells)
            fuse(layers, sight, np.eye(4), worth=1.0)
        return layers.part(box_around(layers.views > 0) or (slice(0, 0), slice(0, 0)))

    def _findings(self) -> Findings | None:
        """None while sites are withdrawn."""
        if not self.status.gives_sites:
            return None
        if self._finder.is_due(self._tracker, self.config, self.stamp_ns, self.survey_period_s):
            self._finder.survey(self._known_layers(), self._tracker, self.config, self.stamp_ns)
        return self._finder.findings([self._in_plan(zone_m) for zone_m in self._zones_m])

    def _stamp_of(self, found: Findings) -> int:
        """Sites in the rig's frame hold only for the view that gave them: the rig moves on."""
        return self.stamp_ns if self._tracker.has_poses else found.survey.now_ns

    def _frame_from_map(self) -> np.ndarray:
        if self._tracker.has_poses or not self._view or self._view.rig_from_camera is None:
            return np.eye(4)  # the map is in odom, or it is empty
        return self._view.rig_from_camera

    def _in_frame(self, point_m: np.ndarray) -> np.ndarray:
        return self._frame_from_map()[:3] @ (*point_m, 1)

    def _in_plan(self, points_m: np.ndarray) -> np.ndarray:
        frame_from_map = self._frame_from_map()
        return (points_m - frame_from_map[:3, 3]) @ frame_from_map[:3, :2]

    def _outward(self, site: Site, found: Findings) -> Site:
        return replace(
            site,
            position_m=self._in_frame(site.position_m),
            axis=self._frame_from_map()[:3, :3] @ site.axis,
            age_s=max(site.age_s + (self._stamp_of(found) - found.survey.now_ns) / 1e9, 0.0),
        )

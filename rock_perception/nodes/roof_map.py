"""Depth, classes and poses in; the roof's surface and its drill sites out, five times a second."""

import threading
import time
from collections.abc import Callable
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from rclpy.clock import Clock, ClockType
from std_srvs.srv import Trigger

from rock_perception.errors import InputError
from rock_perception.nodes.base import PerceptionNode
from rock_perception.nodes.keep_out import KeepOut
from rock_perception.nodes.outputs import Outputs
from rock_perception.nodes.status import Level, Status
from rock_perception.nodes.views import Views
from rock_perception.nodes.warm_up import rehearse_roof_map
from rock_perception.nodes.worker import Worker
from rock_perception.recordings.outputs import ROOF_TYPES
from rock_perception.recordings.roof_messages import (
    SITES_PER_SURFACE,
    SITES_PERIOD_S,
    SURVEY_PERIOD_S,
    roof_builders,
)
from rock_perception.roof.mapper import RoofMapper
from rock_perception.roof.status import Status as RoofStatus
from rock_perception.roof.view import View

LEVELS = {
    RoofStatus.MAPPING: Level.OK, RoofStatus.PARKED: Level.OK, RoofStatus.UNFUSED: Level.WARN,
    RoofStatus.MUST_MOVE: Level.WARN, RoofStatus.UNCONFIRMED: Level.WARN,
}  # fmt: skip


class RoofMapNode(PerceptionNode):
    """It maps whether or not anyone reads: a planner may ask only once the rig has parked."""

    PARAMETERS = ('roof', 'frames.odom', 'frames.rig', 'live.max_lag_s')

    def __init__(self, name: str) -> None:
        super().__init__(name)
        rehearse_roof_map()
        self._mapper, self._lock = (
            RoofMapper(self.config.roof, self.config.frames),
            threading.Lock(),
        )
        self._mapper.survey_period_s = SURVEY_PERIOD_S
        self._listed, self._viewed_s = self._mapper.sites(), 0.0
        self._outputs, self._rounds = Outputs(self, *ROOF_TYPES), cycle(range(SITES_PER_SURFACE))
        # Apart, so that skipping views never skips a publication.
        mapping = Worker(lambda: self.config.live.max_lag_s, self.faults)
        self._publishing = Worker(lambda: 0.0, self.faults)
        self._views = Views(self, lambda view: mapping.submit(partial(self._add, view)))
        self._keep_out = KeepOut(self, self._views.lookup)
        self.create_timer(SITES_PERIOD_S, self._tick, clock=Clock(clock_type=ClockType.STEADY_TIME))
        for verb, action in {'save': self._save, 'load': self._load, 'clear': self._clear}.items():
            self.create_service(Trigger, f'~/{verb}', partial(self._serve, action))
        self.closers += [mapping.close, self._publishing.close]
        self.checks |= {
            'results': self._views.status,
            'sites': self._sites_status,
            'keep out': self._keep_out.status,
            'work': mapping.status,
        }

    def _add(self, make_view: Callable[[], View]) -> None:
        view = make_view()
        with self._lock:
            self._mapper.add(view)
            self._viewed_s = time.monotonic()

    def _tick(self) -> None:
        frame_id = self._mapper.frame_id
        self._publishing.submit(partial(self._publish, frame_id, self._keep_out.zones_m(frame_id)))

    def _publish(self, frame_id: str, zones_m: list[np.ndarray] | None) -> None:
        with self._lock:
            mapper, is_due = self._mapper, next(self._rounds) == 0
            mapper.config = self.config.roof
            if self._views.camera_is_dead:
                mapper.withdraw(RoofStatus.CAMERA_DEAD)
            elif time.monotonic() - self._viewed_s > mapper.config.time_to_live_s:
                mapper.withdraw(RoofStatus.NO_RESULTS)
            elif zones_m is None or (zones_m and frame_id != mapper.frame_id):
                mapper.withdraw(RoofStatus.ZONE_UNPLACED)
            else:
                mapper.keep_out(zones_m)
            self._listed = mapper.sites()
            self._outputs.publish(roof_builders(mapper, with_surface=is_due))

    def _sites_status(self) -> Status:
        listed = self._listed
        values: dict[str, object] = {
            'status': listed.status.name.lower(),
            'frame': listed.frame_id,
            'sites': len(listed.sites),
            'gaps': len(listed.gaps_m),
        }
        return Status(LEVELS.get(listed.status, Level.ERROR), listed.status.value, values)

    def _serve(self, action: Callable[[], str], _: Any, response: Any) -> Any:
        try:
            with self._lock:
                self._mapper.config = self.config.roof
                response.message, response.success = action(), True
        except InputError as error:
            response.message = str(error)
        return response

    def _save(self) -> str:
        self._mapper.save(path := self._map_file())
        return f'Saved {path}.'

    def _load(self) -> str:
        self._mapper.load(path := self._map_file())
        return f'Loaded {path}. {RoofStatus.UNCONFIRMED.value}'

    def _clear(self) -> str:
        self._mapper.clear()
        return 'The map is empty.'

    def _map_file(self) -> Path:
        if not self.config.roof.map_file:
            raise InputError('No file is named. Start the node with roof.map_file set.')
        return Path(self.config.roof.map_file).expanduser().absolute()


NODE = RoofMapNode

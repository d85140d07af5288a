"""The bridge's depth and colour in; the same as each rectified event camera would see it, out."""

from functools import partial
from typing import Any

from rock_perception.events.clock_offset import ClockOffset
from rock_perception.events.packet import SIDES
from rock_perception.geometry.rig import SensorName
from rock_perception.nodes.base import PerceptionNode
from rock_perception.nodes.calibration import LiveCalibration
from rock_perception.nodes.depth_camera import BRIDGED_TYPES, NO_IMAGES, SENSORS
from rock_perception.nodes.inputs import Input
from rock_perception.nodes.outputs import Outputs
from rock_perception.nodes.pairing import Pairing
from rock_perception.nodes.status import Level, Status
from rock_perception.nodes.warm_up import rehearse_reprojection
from rock_perception.nodes.worker import Worker
from rock_perception.recordings.conversions import learn_camera_info, stamp_ns_of
from rock_perception.recordings.depth_status import DEPTH_STATUS, checks_of
from rock_perception.recordings.message_types import DIAGNOSTIC_ARRAY
from rock_perception.replay.lidar import LidarViews, Work


class ReprojectionNode(PerceptionNode):
    PARAMETERS = ('calibration', 'lidar.max_skew_s', 'frames', 'live.max_lag_s')

    def __init__(self, name: str) -> None:
        super().__init__(name)
        rehearse_reprojection()
        self._outputs = Outputs(
            self, *(f'{s}/{t}' for s in SIDES for t in ('lidar_depth', 'color'))
        )
        self._calibration = LiveCalibration(self)
        self._worker = Worker(lambda: self.config.live.max_lag_s, self.faults)
        self._views: LidarViews | None = None
        self._views_basis: object = None
        self._stamps_ns: dict[SensorName, int] = {}
        for sensor in SENSORS:
            topics = [f'l515/{sensor}/image', f'l515/{sensor}/camera_info']
            pairing = Pairing(self, topics, partial(self._receive, sensor))
            images, _ = (
                Input(
                    self, [topic], [BRIDGED_TYPES[topic]], partial(pairing.add, topic),
                    wanted=partial(self._needs, sensor),
                )
                for topic in topics
            )  # fmt: skip
            self.checks[sensor] = partial(images.status, NO_IMAGES, Level.WARN)
        self._l515_clock = ClockOffset()
        Input(
            self, [DEPTH_STATUS], [DIAGNOSTIC_ARRAY], self._note_clock, depth=1,
            wanted=self._outputs.are_read,
        )  # fmt: skip
        self.closers.append(self._worker.close)
        self.checks |= {'calibration': self._calibration_status, 'work': self._worker.status}

    def _needs(self, sensor: SensorName) -> bool:
        return any(sensor == 'depth' or topic.endswith('color') for topic in self._outputs.read())

    def _note_clock(self, status: Any) -> None:
        self._l515_clock = checks_of(status).clocks.l515

    def _receive(self, sensor: SensorName, image: Any, info: Any) -> None:
        learn_camera_info(self._calibration.known, sensor, info)
        basis, stamp_ns = (self.config.lidar, self._outputs.read()), stamp_ns_of(image)
        went_back = stamp_ns < self._stamps_ns.get(sensor, 0)
        if self._views is None or went_back or basis != self._views_basis:
            self._views, self._views_basis = LidarViews(self._calibration.known, *basis), basis
            self._stamps_ns.clear()
        self._stamps_ns[sensor], self._views.clock = stamp_ns, self._l515_clock
        if sensor in self._views.sensors and (works := list(self._views.add(sensor, image))):
            self._worker.submit(partial(self._publish, works))

    def _publish(self, works: list[Work]) -> None:
        for work in works:
            for output in work():
                self._outputs.send(output.topic, output.data)

    def _calibration_status(self) -> Status:
        if not self._stamps_ns:
            return Status(Level.OK, 'Not needed until images come.')
        return self._calibration.lidar_status(*self._stamps_ns)


NODE = ReprojectionNode

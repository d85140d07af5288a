"""The doctor's checks of the running rig: the nodes' own, whether or not the nodes are up."""

import json
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from rock_perception.events.packet import EventPacket, Side
from rock_perception.events.windows import SECOND_NS
from rock_perception.geometry.rig import SensorName
from rock_perception.nodes.base import PerceptionNode
from rock_perception.nodes.calibration import LiveCalibration
from rock_perception.nodes.depth_camera import IMAGES, SENSORS, DepthCamera
from rock_perception.nodes.doctor import Findings, Visit
from rock_perception.nodes.event_cameras import EventCameras
from rock_perception.nodes.inputs import Input
from rock_perception.nodes.programs import NODES
from rock_perception.nodes.session import DIAGNOSTICS_TOPIC, NAMESPACE, ros_session
from rock_perception.nodes.status import Level, Status
from rock_perception.recordings.conversions import stamp_ns_of
from rock_perception.recordings.message_types import DIAGNOSTIC_ARRAY

LEAST_EVENTS_PER_S = 20_000  # a still DAVIS346 leaks about half as many
CLOCKS_APART_S = 1.0  # more than any delay on the way explains


class DoctorNode(PerceptionNode):
    """It only listens."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.checks.clear()
        self._stamps_ns: dict[SensorName, int] = {}
        self._reports: dict[str, dict[str, Status]] = {}
        self._calibration = LiveCalibration(self, follows_motion=True)
        EventCameras(self, self._note_events)
        self.checks['calibration'] = self._calibration.stereo_status
        self.checks['tf'] = self._calibration.tree_status
        DepthCamera(self, self._calibration.known, self._note_image, lambda: True)
        self.checks['faults'] = self.faults.status
        Input(self, [DIAGNOSTICS_TOPIC], [DIAGNOSTIC_ARRAY], self._note_report, depth=100)

    def findings(self) -> Findings:
        own = self.statuses()
        yield from ((part, _with_rates(status)) for part, status in own.items())
        if sending := [sensor for sensor in SENSORS if sensor in self._stamps_ns]:
            yield 'depth camera calibration', self._calibration.lidar_status(*sending)
            yield from self._clocks(sending)
        said = {status.message for status in own.values()}
        for name in NODES:
            if name not in self._reports:
                yield name, Status(Level.WARN, 'Not running. Start a launch file, and see its log.')
                continue
            troubles = {p: s for p, s in self._reports[name].items() if s.level is not Level.OK}
            if not troubles:
                yield name, Status(Level.OK, 'Running well.')
            yield from ((f'{name}, {p}', s) for p, s in troubles.items() if s.message not in said)

    def _clocks(self, sensors: list[SensorName]) -> Findings:
        for sensor in sensors if 'left' in self._stamps_ns else ():
            lead_s = (self._stamps_ns[sensor] - self._stamps_ns['left']) / SECOND_NS
            if abs(lead_s) > CLOCKS_APART_S:
                message = f'{lead_s:+.1f} s from the events. Turn on global_time_enabled.'
                yield f'{sensor} clock', Status(Level.WARN, message)

    def _note_events(self, side: Side, packet: EventPacket) -> None:
        self._calibration.known.set_size(side, (packet.width, packet.height))
        self._stamps_ns[side] = int(packet.events['stamp_ns'][-1])

    def _note_image(self, sensor: SensorName, image: Any) -> None:
        self._stamps_ns[sensor] = stamp_ns_of(image)

    def _note_report(self, report: Any) -> None:
        for status in report.status:
            if status.hardware_id == self.get_namespace():
                name, _, part = status.name.partition(': ')
                for node in filter(name.endswith, NODES):  # it may carry the frame prefix
                    heard = Status(Level(min(status.level, Level.ERROR)), status.message)
                    self._reports.setdefault(node, {})[part] = heard


def listen(visit: Visit) -> Findings:
    with ros_session(['doctor', '--ros-args', *_ros_arguments(visit)]):
        node = DoctorNode('doctor')
        findings: list[tuple[str, Status]] = []
        end_s = time.monotonic() + visit.seconds

        def done() -> bool:
            if time.monotonic() > end_s:
                findings.extend(node.findings())
            return bool(findings)

        node.spin_until(done, report=False)
    yield from findings


def _ros_arguments(visit: Visit) -> Iterator[str]:
    root = f'/{visit.namespace.strip("/")}'.rstrip('/')
    inputs = ['/davis/left/events', '/davis/right/events', *IMAGES.values()]
    inputs += [topic.rpartition('/')[0] + '/camera_info' for topic in inputs]
    # ROS takes the first rule that fits.
    for rule in *visit.remaps, f'__ns:={root}/{NAMESPACE}', *(f'{t}:={root}{t}' for t in inputs):
        yield from ('--remap', rule)
    given = {
        'config': visit.config,
        'calibration': visit.calibration,
        'frames.prefix': visit.frame_prefix,
    }
    for name, value in given.items():
        if value:
            yield from ('--param', f'{name}:={json.dumps(str(value), ensure_ascii=False)}')


def _with_rates(status: Status) -> Status:
    rate_hz, events_per_s = status.values.get('rate_hz'), status.values.get('events_per_s')
    if status.level is not Level.OK or not rate_hz:
        return status
    message = f'{status.values["topic"]} gives {rate_hz} messages a second'
    if not isinstance(events_per_s, float):
        return replace(status, message=f'{message}.')
    message += f', with {events_per_s:,.0f} events.'
    if events_per_s < LEAST_EVENTS_PER_S:
        return Status(
            Level.WARN, f'{message} That is few. Uncap the lens, light the roof, and move.'
        )
    if status.values['reliability'] != 'reliable':
        return Status(Level.WARN, f'{message} It is best effort, so packets over 0.5 MB get lost.')
    return replace(status, message=message)

"""What the rig's monitor needs from the graph besides events, and what it has to report."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import Any

from rock_perception.events.advice import alignment_text, clock_text, lidar_text, why_withheld
from rock_perception.events.checks import Checks, Withheld
from rock_perception.events.monitor import RigMonitor
from rock_perception.geometry.known_calibration import KnownCalibration
from rock_perception.nodes.base import PerceptionNode
from rock_perception.nodes.depth_camera import IMAGES, either_prefix
from rock_perception.nodes.endpoints import subscription
from rock_perception.nodes.inputs import Input
from rock_perception.nodes.status import Level, Status
from rock_perception.nodes.transforms import latched
from rock_perception.nodes.worker import Job
from rock_perception.recordings.conversions import learn_camera_info
from rock_perception.recordings.message_types import (
    CAMERA_INFO,
    IMAGE,
    TF_MESSAGE,
    TF_STATIC_TOPIC,
    TF_TOPIC,
    deserialize,
)
from rock_perception.replay.references import References

WORRYING_SHARE = 0.7  # of the limit


class RigChecks:
    """`submit` must run each job in order with the events."""

    def __init__(
        self, node: PerceptionNode, calibration: KnownCalibration,
        monitor: RigMonitor, submit: Callable[[Job], object],
    ) -> None:  # fmt: skip
        self._node, self._monitor, self._submit = node, monitor, submit
        self._references = References(calibration, node.config.frames)
        learn = partial(learn_camera_info, calibration, 'depth')
        Input(node, either_prefix(node, '/camera/depth/camera_info'), [CAMERA_INFO], learn)
        Input(node, either_prefix(node, IMAGES['depth']), [IMAGE], self._take_depth)
        subscription(node, TF_MESSAGE, TF_STATIC_TOPIC, latched(100), self._take_static)
        Input(
            node, [TF_TOPIC], [TF_MESSAGE], self._take_moving, depth=100,
            wanted=lambda: monitor.wants_poses,
        )  # fmt: skip
        for part, status in {
            'alignment': self._alignment_status,
            'l515 agreement': _lidar_status,
            'clocks': _clocks_status,
        }.items():
            node.checks[part] = partial(lambda status: status(monitor.checks), status)

    def _take_depth(self, image: Any) -> None:
        for feed in self._references.from_depth(image, self._node.config.lidar):
            self._submit(partial(feed, self._monitor))

    def _take_static(self, data: bytes) -> None:
        self._references.poses.add(deserialize(data, TF_MESSAGE), static=True)

    def _take_moving(self, message: Any) -> None:
        self._references.poses.add(message, static=False)
        for feed in self._references.from_poses():
            self._submit(partial(feed, self._monitor))

    def _alignment_status(self, checks: Checks) -> Status:
        values: dict[str, object] = {'withheld': checks.withheld.value if checks.withheld else ''}
        values |= _rounded(checks.alignment)
        if checks.withheld in (Withheld.MISALIGNED, Withheld.SWAPPED, Withheld.UNMATCHED):
            return Status(Level.ERROR, f'Depth is withheld. {why_withheld(checks)}', values)
        if checks.withheld is Withheld.UNCHECKED:
            return Status(Level.WARN, f'Depth waits. {why_withheld(checks)}', values)
        limit_px = self._node.config.events.max_misalignment_px
        if checks.alignment and checks.alignment.worst_px > WORRYING_SHARE * limit_px:
            advice = f'Depth is withheld from {limit_px:g} px on, so check the mounts.'
            return Status(Level.WARN, f'{alignment_text(checks.alignment)} {advice}', values)
        if checks.alignment is None:
            return Status(Level.OK, f'Unchecked. {alignment_text(None)}', values)
        return Status(Level.OK, 'The cameras are aligned.', values)


def _lidar_status(checks: Checks) -> Status:
    values = _rounded(checks.lidar_error)
    if checks.withheld is Withheld.LIDAR:
        return Status(Level.ERROR, f'Depth is withheld. {why_withheld(checks)}', values)
    return Status(Level.OK, lidar_text(checks.lidar_error), values)


def _clocks_status(checks: Checks) -> Status:
    host, l515, values = checks.clocks.host, checks.clocks.l515, dict[str, object]()
    for name, clock in ('host', host), ('l515', l515):
        if clock.lead_ns is not None:
            values[f'{name}_lead_ms'] = round(clock.lead_ns / 1e6)
        if clock.drift_ppm is not None:
            values[f'{name}_drift_ppm'] = round(clock.drift_ppm)
    level = Level.WARN if host.is_corrected or l515.is_corrected else Level.OK
    return Status(level, f'{clock_text("TF", host)} {clock_text("the L515", l515)}', values)


def _rounded(figures: Any) -> dict[str, Any]:
    return {name: round(value, 3) for name, value in asdict(figures).items()} if figures else {}

"""The other nodes' results and TF, put together as the roof map's views."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from rock_perception.errors import InputError
from rock_perception.events.packet import SIDES
from rock_perception.events.windows import SECOND_NS
from rock_perception.nodes.base import PerceptionNode
from rock_perception.nodes.endpoints import subscription
from rock_perception.nodes.inputs import Input
from rock_perception.nodes.pairing import Pairing
from rock_perception.nodes.stacks import kept_camera_of
from rock_perception.nodes.status import Level, Status
from rock_perception.nodes.transforms import Transforms, latched
from rock_perception.recordings.conversions import frame_of, pixels_of, stamp_ns_of
from rock_perception.recordings.depth_status import DEPTH_STATUS, checks_of, says_live
from rock_perception.recordings.message_types import (
    CAMERA_INFO,
    DIAGNOSTIC_ARRAY,
    IMAGE,
    TF_MESSAGE,
    TF_STATIC_TOPIC,
    TF_TOPIC,
    deserialize,
)
from rock_perception.recordings.outputs import SENT_CHANNELS
from rock_perception.replay.placing import PoseQueue
from rock_perception.replay.poses import RecentPoses
from rock_perception.roof.tracking import SILENCE_NS
from rock_perception.roof.view import View

PICTURES = {
    'left/depth': '32FC1', 'left/depth_sigma': '32FC1', 'left/rock_probability': '32FC1',
    'left/classes': 'mono8',
    **{f'{side}/event_stack': f'8SC{SENT_CHANNELS[side]}' for side in SIDES},
}  # fmt: skip
INPUTS = {
    DEPTH_STATUS: DIAGNOSTIC_ARRAY,
    'right/camera_info': CAMERA_INFO,  # the views share their lens and frame; it adds the baseline
    **dict.fromkeys(PICTURES, IMAGE),
}
NO_RESULTS = "See the other nodes' diagnostics."
STALE_LINK_NS = SECOND_NS

Tick = tuple[Any, ...]  # a message for each of INPUTS


class Views:
    """`receive` is given a function for each tick, which makes its view on any thread."""

    def __init__(
        self, node: PerceptionNode, receive: Callable[[Callable[[], View]], object]
    ) -> None:
        self._frames, self._receive = node.config.frames, receive
        self._rig_links, self._poses = Transforms(node), RecentPoses(self._frames.odom)
        self._unplaced = PoseQueue[Tick](self._poses)
        self._stamp_ns = self._live_ns = self._tf_ns = 0
        self._pairing = Pairing(node, list(INPUTS), self._take_tick)
        subscription(node, TF_MESSAGE, TF_STATIC_TOPIC, latched(100), self._take_static)
        Input(node, [TF_TOPIC], [TF_MESSAGE], self._take_moving, depth=100)
        self._inputs = [
            Input(node, [topic], [msgtype], partial(self._take, topic))
            for topic, msgtype in INPUTS.items()
        ]

    @property
    def camera_is_dead(self) -> bool:
        """No tick is whole without both cameras, so the map itself would never hear of it."""
        return not 0 <= self._stamp_ns - self._live_ns <= SILENCE_NS

    def lookup(self, target: str, source: str) -> np.ndarray | None:
        """The latest 4x4 `target_from_source`, unless a moving link between them has stopped."""
        if target == source:
            return np.eye(4)
        if target != self._frames.odom or (newest_ns := self._poses.newest_ns(source)) is None:
            return (
                self._rig_links.rigid(target, source, self._tf_ns - STALE_LINK_NS)
                if source
                else None
            )
        is_current = newest_ns > self._tf_ns - STALE_LINK_NS
        return self._poses.odom_from(source, newest_ns) if is_current else None

    def status(self) -> Status:
        statuses = [each.status(NO_RESULTS) for each in self._inputs]
        statuses.append(self._pairing.status(NO_RESULTS))
        return next((each for each in statuses if each.level is not Level.OK), statuses[0])

    def _take(self, topic: str, message: Any) -> None:
        if topic == DEPTH_STATUS:
            self._stamp_ns = stamp_ns_of(message)
            self._tf_ns = checks_of(message).clocks.host.from_event_time(self._stamp_ns)
            if says_live(message):
                self._live_ns = self._stamp_ns
        self._pairing.add(topic, message)

    def _take_tick(self, *tick: Any) -> None:
        status, info, *_ = tick
        self._unplaced.add(tick, frame_of(info), stamp_ns_of(info), checks_of(status))
        self._pass_on()

    def _take_static(self, data: bytes) -> None:
        self._poses.add(deserialize(data, TF_MESSAGE), static=True)

    def _take_moving(self, message: Any) -> None:
        self._poses.add(message, static=False)
        self._pass_on()

    def _pass_on(self) -> None:
        for tick, odom_from_camera in self._unplaced.due():
            rig = self._frames.prefix + self._frames.rig
            # With poses it is never used, and a lookup that fails makes tf2 listen to /tf as well.
            rig_from_camera = None
            if odom_from_camera is None:
                rig_from_camera = self._rig_links.rigid(rig, frame_of(tick[1]))
            has_odometry = self._poses.newest_ns(frame_of(tick[1])) is not None
            self._receive(partial(_view, tick, rig_from_camera, odom_from_camera, has_odometry))


def _view(
    tick: Tick, rig_from_camera: np.ndarray | None, odom_from_camera: np.ndarray | None,
    has_odometry: bool,
) -> View:  # fmt: skip
    status, info, *pictures = tick
    for (topic, encoding), picture in zip(PICTURES.items(), pictures, strict=True):
        if picture.encoding != encoding:
            raise InputError(f'{topic} is {picture.encoding}, and not {encoding}.')
    *planes, left, right = map(pixels_of, pictures)
    depth_m, sigma_m, rock_probability, classes = (plane.copy() for plane in planes)
    # The stacks stay interleaved: the map reads only three of their channels, at every third tick.
    left, right = (np.moveaxis(stack, -1, 0) for stack in (left, right))
    return View(
        stamp_ns_of(info), says_live(status), camera := kept_camera_of(info),
        np.eye(4) if rig_from_camera is None else rig_from_camera, odom_from_camera,
        depth_m, sigma_m, rock_probability, classes, left, right,
        baseline_m=float(-info.p[3] / camera.fx),
        expects_poses=has_odometry,
        lost_calibration=checks_of(status).lost_calibration,
        rig_frame=frame_of(info) if rig_from_camera is None else '',
    )  # fmt: skip

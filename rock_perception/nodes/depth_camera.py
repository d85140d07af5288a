"""The depth camera's topics, under either of the prefixes that its driver has used."""

from collections.abc import Callable
from functools import partial
from typing import Any

from rock_perception.geometry.known_calibration import KnownCalibration
from rock_perception.geometry.rig import SensorName
from rock_perception.nodes.base import PerceptionNode
from rock_perception.nodes.inputs import Input
from rock_perception.nodes.status import Level, Status
from rock_perception.recordings.conversions import learn_camera_info, learn_image
from rock_perception.recordings.message_types import CAMERA_INFO, IMAGE

SENSORS: tuple[SensorName, ...] = ('color', 'depth')
IMAGES = {'color': '/camera/color/image_raw', 'depth': '/camera/depth/image_rect_raw'}
BRIDGED_TYPES = {
    f'l515/{sensor}/{name}': msgtype
    for sensor in SENSORS
    for name, msgtype in (('camera_info', CAMERA_INFO), ('image', IMAGE))
}
NO_CAMERA = (
    'Masks and stereo depth do not need it. An L515 works only up to librealsense 2.54.2 and '
    'realsense2_camera 4.54.1; newer ones say that no device is connected.'
)
NO_IMAGES = "See the l515_bridge's diagnostics."
LASER_OFF = 'The laser is off, as it should be for drilling. l515/set_laser turns it on.'


class DepthCamera:
    def __init__(
        self, node: PerceptionNode, calibration: KnownCalibration,
        receive: Callable[[SensorName, Any], object], is_read: Callable[[], bool],
    ) -> None:  # fmt: skip
        self._calibration, self._receive = calibration, receive
        self.images: dict[SensorName, Input] = {}
        for sensor in SENSORS:
            learn = partial(learn_camera_info, calibration, sensor)
            Input(node, either_prefix(node, f'/camera/{sensor}/camera_info'), [CAMERA_INFO], learn)
            # Depth is always watched, since it shows whether the laser is on.
            self.images[sensor] = Input(
                node, either_prefix(node, IMAGES[sensor]), [IMAGE], partial(self._take, sensor),
                wanted=is_read if sensor == 'color' else lambda: True,
            )  # fmt: skip
        node.checks['color'] = partial(self.images['color'].status, NO_CAMERA, Level.WARN)
        node.checks['depth'] = self._depth_status

    def _take(self, sensor: SensorName, image: Any) -> None:
        learn_image(self._calibration, sensor, image)
        self._receive(sensor, image)

    def _depth_status(self) -> Status:
        depth = self.images['depth']
        if depth.has_publisher or not self.images['color'].has_publisher:
            return depth.status(NO_CAMERA, Level.WARN)
        return depth.status(LASER_OFF, Level.OK)


def either_prefix(node: PerceptionNode, topic: str) -> list[str]:
    """Newer drivers repeat the camera's name: /camera/camera/depth/... for /camera/depth/..."""
    parts = node.resolve_topic_name(topic).split('/')
    return [topic, '/'.join([*parts[:-2], *parts[-3:]])] if len(parts) > 3 else [topic]

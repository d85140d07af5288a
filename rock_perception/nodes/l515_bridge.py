"""Any depth camera's colour and depth in; the same paired, as RGB and metres, out."""

from functools import partial
from typing import Any

from rock_perception.errors import InputError
from rock_perception.geometry.known_calibration import KnownCalibration
from rock_perception.geometry.rig import SensorName
from rock_perception.nodes.base import PerceptionNode
from rock_perception.nodes.color import ColorReader
from rock_perception.nodes.depth_camera import BRIDGED_TYPES, SENSORS, DepthCamera
from rock_perception.nodes.laser import LaserSwitch
from rock_perception.nodes.outputs import Outputs
from rock_perception.nodes.pairing import Pairing
from rock_perception.nodes.worker import Worker
from rock_perception.recordings import messages
from rock_perception.recordings.conversions import depth_m_of, stamp_ns_of

ALONE_AFTER = 10  # images of one sensor with none of the other's between them
CLOCK_REMEDY = 'Set global_time_enabled for both sensors, or raise lidar.max_skew_s.'


class L515BridgeNode(PerceptionNode):
    """While both sensors send, only pairs pass. One that sends alone passes as it comes."""

    PARAMETERS = ('calibration', 'lidar', 'live.max_lag_s')

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._rgb_of = ColorReader()
        self._known = KnownCalibration(self.config.frames, lambda *_: None, self.parameters.rig())
        self._outputs = Outputs(self, *BRIDGED_TYPES, types=BRIDGED_TYPES)
        self._worker = Worker(lambda: self.config.live.max_lag_s, self.faults)
        self._pairing = Pairing(
            self, SENSORS, lambda *pair: self._pass_on(dict(zip(SENSORS, pair, strict=True))),
            lambda: self.config.lidar.max_skew_s,
        )  # fmt: skip
        self._in_a_row = dict.fromkeys(SENSORS, 0)
        self._camera = DepthCamera(self, self._known, self._receive, self._outputs.are_read)
        self._laser = LaserSwitch(self, self._camera.images['depth'])
        self.closers.append(self._worker.close)
        self.checks |= {
            'cv_bridge': lambda: self._rgb_of.status,
            'pairing': partial(self._pairing.status, CLOCK_REMEDY),
            'work': self._worker.status,
        }

    def _receive(self, sensor: SensorName, image: Any) -> None:
        if not self._outputs.are_read():
            return
        other: SensorName = 'color' if sensor == 'depth' else 'depth'
        self._in_a_row = {sensor: self._in_a_row[sensor] + 1, other: 0}
        if self._camera.images[other].has_publisher and self._in_a_row[sensor] <= ALONE_AFTER:
            self._pairing.add(sensor, image)
        else:
            self._pass_on({sensor: image})

    def _pass_on(self, images: dict[SensorName, Any]) -> None:
        self._worker.submit(partial(self._publish, images))

    def _publish(self, images: dict[SensorName, Any]) -> None:
        for sensor, image in images.items():
            self._outputs.publish({
                f'l515/{sensor}/camera_info': partial(self._info, sensor, image),
                f'l515/{sensor}/image': partial(self._image, sensor, image),
            })  # fmt: skip

    def _image(self, sensor: SensorName, image: Any) -> bytes:
        scale_m = self.config.lidar.depth_scale_m
        pixels = depth_m_of(image, scale_m) if sensor == 'depth' else self._rgb_of(image)
        return messages.image_message(pixels, stamp_ns_of(image), self._known.frame(sensor))

    def _info(self, sensor: SensorName, image: Any) -> bytes:
        header = stamp_ns_of(image), self._known.frame(sensor)
        try:
            return messages.camera_info_message(self._known.camera(sensor), *header)
        except InputError as error:
            self.faults.note_error(error)
            return messages.uncalibrated_info_message(image.width, image.height, *header)


NODE = L515BridgeNode

"""The sensors, and where they sit on the rig."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from rock_perception.config import FramesConfig
from rock_perception.geometry.camera import Camera

SensorName = Literal['left', 'right', 'color', 'depth']

L515_FRAMES = {'color': 'camera_color_optical_frame', 'depth': 'camera_depth_optical_frame'}


@dataclass(frozen=True, eq=False)
class Sensor:
    frame: str  # its optical frame; empty where the calibration names none
    camera: Camera
    rig_from_optical: np.ndarray  # 4x4
    name: str = ''  # the device, as its driver knows it, or the namespace of its topics


@dataclass(frozen=True, eq=False)
class Rig:
    """Where nothing says where the rig's centre is, its frame is that of its first sensor."""

    frame: str  # empty where the calibration names none
    sensors: dict[SensorName, Sensor]
    notes: tuple[str, ...] = ()  # what the user should know about how the calibration was read

    @property
    def has_centre(self) -> bool:
        return all(self.frame != sensor.frame for sensor in self.sensors.values())

    def with_frames(self, frames: FramesConfig) -> 'Rig':
        """With the usual name for each frame that has none."""
        usual = {'left': frames.left, 'right': frames.right, **L515_FRAMES}
        sensors = {n: replace(s, frame=s.frame or usual[n]) for n, s in self.sensors.items()}
        frame = self.frame or next(iter(sensors.values())).frame
        return replace(self, frame=frame, sensors=sensors)

    def transform(self, target: SensorName, source: SensorName) -> np.ndarray:
        """The 4x4 matrix that takes points from one sensor's optical frame into another's."""
        target_from_rig = np.linalg.inv(self.sensors[target].rig_from_optical)
        return target_from_rig @ self.sensors[source].rig_from_optical

"""The sensors, and where they sit on the rig."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from rock_perception.geometry.camera import Camera

SensorName = Literal['left', 'right', 'color', 'depth']


@dataclass(frozen=True, eq=False)
class Sensor:
    frame: str  # its optical frame
    camera: Camera
    rig_from_optical: np.ndarray  # 4x4


@dataclass(frozen=True, eq=False)
class Rig:
    frame: str
    sensors: dict[SensorName, Sensor]

    def transform(self, target: SensorName, source: SensorName) -> np.ndarray:
        """The 4x4 matrix that takes points from one sensor's optical frame into another's."""
        target_from_rig = np.linalg.inv(self.sensors[target].rig_from_optical)
        return target_from_rig @ self.sensors[source].rig_from_optical

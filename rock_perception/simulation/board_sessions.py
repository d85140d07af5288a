"""Someone shows a board to a simulated rig: as folders of stills, or as a recording."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from rock_perception.events.windows import SECOND_NS
from rock_perception.geometry.rig import Rig, SensorName
from rock_perception.geometry.transforms import Link, rigid_motion
from rock_perception.image_files import write_image
from rock_perception.recordings.bag_writer import BagWriter
from rock_perception.recordings.message_types import CAMERA_INFO, IMAGE, TF_MESSAGE
from rock_perception.recordings.messages import camera_info_message, image_message, tf_message
from rock_perception.simulation.boards import Exposure, Sheet, photograph, waved

START_NS = 1_700_000_000 * SECOND_NS
FRAME_S = 0.04
GLIDE_S, DIM_FRAME_S = 1.5, 0.1
TOPICS: dict[SensorName, str] = {
    'left': '/davis/left/image_raw',
    'right': '/davis/right/image_raw',
    'color': '/camera/color/image_raw',
}
# The cameras do not expose together.
FIRST_FRAME_S: dict[SensorName, float] = {'left': 0.0, 'right': 0.015, 'color': 0.022}


@dataclass(frozen=True, eq=False)
class Hold:
    sheet: Sheet
    rig_from_sheet: np.ndarray
    drift: np.ndarray  # about and along the sheet's axes, in rad/s and m/s

    def pose_after(self, time_s: float) -> np.ndarray:
        turn, shift_m = time_s * self.drift.reshape(2, 3)
        return self.rig_from_sheet @ rigid_motion(Rotation.from_rotvec(turn).as_matrix(), shift_m)


@dataclass(frozen=True, eq=False)
class Session:
    rig: Rig
    holds: Sequence[Hold]
    exposure: Exposure
    rng: np.random.Generator

    def write_folders(self, folder: Path) -> None:
        for sensor in self._sensors():
            for index in range(len(self.holds)):
                write_image(folder / sensor / f'{index:03}.png', self._picture(sensor, index))

    def write_bag(self, path: Path, stamp_errors_s: Mapping[SensorName, float]) -> None:
        with BagWriter(path) as bag:
            for sensor in self._sensors():
                error_ns = round(stamp_errors_s.get(sensor, 0) * SECOND_NS)
                for time_ns, picture in self.frames(sensor):
                    image = image_message(picture, time_ns + error_ns, f'driver_{sensor}')
                    bag.write(TOPICS[sensor], IMAGE, time_ns, image)
            if 'depth' in self.rig.sensors:
                info = camera_info_message(self.rig.sensors['depth'].camera, 0, 'driver_depth')
                link = Link('driver_depth', 'driver_color', self.rig.transform('depth', 'color'))
                bag.write('/camera/depth/camera_info', CAMERA_INFO, START_NS, info)
                bag.write('/camera/driver_tf_static', TF_MESSAGE, START_NS, tf_message([link], 0))

    def frames(self, sensor: SensorName) -> Iterator[tuple[int, np.ndarray]]:
        """A few of each hold, one hold a second, and none of the moves between them."""
        for second in range(len(self.holds)):
            for time_s in FIRST_FRAME_S[sensor] + FRAME_S * np.arange(3):
                time_ns = START_NS + round((second + time_s) * SECOND_NS)
                yield time_ns, self._picture(sensor, second, time_s)

    def _picture(self, sensor: SensorName, index: int, time_s: float = 0) -> np.ndarray:
        own, sheet = self.rig.sensors[sensor], self.holds[index].sheet
        pose = np.linalg.inv(own.rig_from_optical) @ self._rig_from_sheet(index, time_s)
        exposure = replace(self.exposure, beam=(0.3 * np.sin(index), 0.3 * np.cos(2 * index)))
        return photograph(sheet, own.camera, pose, exposure, self.rng)

    def _rig_from_sheet(self, index: int, time_s: float) -> np.ndarray:
        return self.holds[index].pose_after(time_s)

    def _sensors(self) -> list[SensorName]:
        return [sensor for sensor in TOPICS if sensor in self.rig.sensors]


class RestlessSession(Session):
    """The board glides from each hold to the next, before cameras that dim light has slowed."""

    def frames(self, sensor: SensorName) -> Iterator[tuple[int, np.ndarray]]:
        step_s = DIM_FRAME_S + FIRST_FRAME_S[sensor] / 5  # so that their phases slide
        for time_s in np.arange(FIRST_FRAME_S[sensor], GLIDE_S * (len(self.holds) - 1), step_s):
            index, since_s = divmod(time_s, GLIDE_S)
            yield START_NS + round(time_s * SECOND_NS), self._picture(sensor, int(index), since_s)

    def _rig_from_sheet(self, index: int, time_s: float) -> np.ndarray:
        start, end = (hold.rig_from_sheet for hold in self.holds[index : index + 2])
        share, way = (1 - np.cos(np.pi * time_s / GLIDE_S)) / 2, np.linalg.inv(start) @ end
        turn = Rotation.from_rotvec(share * Rotation.from_matrix(way[:3, :3]).as_rotvec())
        return start @ rigid_motion(turn.as_matrix(), share * way[:3, 3])


def hand_held(rig: Rig, sheet: Sheet, count: int, rng: np.random.Generator) -> list[Hold]:
    """Aimed at each event camera in turn. A hand drifts by about 3 cm and 3 degrees a second."""
    cameras = [sensor for name, sensor in rig.sensors.items() if name in ('left', 'right')]
    poses = [
        sensor.rig_from_optical @ pose
        for sensor in cameras
        for pose in islice(waved(sheet, sensor.camera, rng), count // len(cameras))
    ]
    return [Hold(sheet, pose, rng.normal(0, np.repeat([0.03, 0.02], 3))) for pose in poses]

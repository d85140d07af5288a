"""The rig's calibration, from a rig file or as CameraInfo and TF bring it."""

import threading
from functools import partial

from rock_perception.errors import InputError
from rock_perception.events.packet import SIDES
from rock_perception.geometry.known_calibration import KnownCalibration
from rock_perception.geometry.rig import SensorName
from rock_perception.geometry.transforms import Link
from rock_perception.nodes.base import PerceptionNode
from rock_perception.nodes.inputs import Input
from rock_perception.nodes.status import Level, Status
from rock_perception.nodes.transforms import Transforms
from rock_perception.recordings.conversions import learn_camera_info
from rock_perception.recordings.message_types import CAMERA_INFO, deserialize

_STAMP_END = 12  # in the bytes of a message that starts with a header


class LiveCalibration:
    """`stereo` follows the graph, and any thread may read it."""

    def __init__(self, node: PerceptionNode, *, follows_motion: bool = False) -> None:
        self._transforms = Transforms(node, follows_motion=follows_motion)
        self.known = KnownCalibration(
            node.config.frames, self._transforms.rigid, node.parameters.rig()
        )
        self._transforms.claim(self.known.rig_links)
        self.found_pair = threading.Event()
        self._learnt: dict[SensorName, bytes] = {}
        self._update()
        for side in SIDES:
            learn = partial(self._learn, side)
            Input(node, [f'/davis/{side}/camera_info'], [CAMERA_INFO], learn, decode=bytes)
        node.polls.append(self._update)

    def links(self) -> list[Link]:
        """What TF needs from us. A frame that someone else places keeps its one parent."""
        contested = self._transforms.contested
        links = [link for link in self.known.rig_links if link.child not in contested]
        pair = self.stereo.rectification
        return [*links, self.known.rectified_link(pair)] if pair else links

    def stereo_status(self) -> Status:
        pair = self.stereo.rectification
        if pair is None or self.stereo.why_no_depth:
            return Status(Level.ERROR, f'There is no depth. {self.stereo.why_no_depth}')
        found = f'A stereo pair, {1000 * pair.baseline_m:.1f} mm apart.'
        return Status(Level.OK, ' '.join([found, *self.known.notes]))

    def lidar_status(self, *sensors: SensorName) -> Status:
        try:
            for sensor in sensors:
                self.known.camera(sensor)
                self.known.view_from(sensor, 'left')
        except InputError as error:
            return Status(Level.ERROR, str(error))
        return Status(Level.OK, 'The depth camera is placed on the rig.')

    def tree_status(self) -> Status:
        for sensor in 'left', 'right', 'color', 'depth':
            frame = self.known.frame(sensor)
            if len(parents := self._transforms.parents.get(frame, set())) > 1:
                both = ' and '.join(sorted(parents))
                return Status(Level.ERROR, f'{frame} has the parents {both}. Publish only one.')
        if contested := ', '.join(sorted(self._transforms.contested)):
            return Status(
                Level.WARN,
                f'TF and the rig file disagree about {contested}. Results follow the file, but '
                'other programs follow TF. Stop whatever else publishes those frames.',
            )
        return Status(Level.OK, 'No sensor has two parents.')

    def _learn(self, sensor: SensorName, data: bytes) -> None:
        if data[_STAMP_END:] != self._learnt.get(sensor):  # drivers repeat it many times a second
            learn_camera_info(self.known, sensor, deserialize(data, CAMERA_INFO))
            self._learnt[sensor] = data[_STAMP_END:]
            self._update()

    def _update(self) -> None:
        self.stereo = self.known.stereo()
        if not self.stereo.why_no_depth:
            self.found_pair.set()

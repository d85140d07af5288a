"""The depth camera's images, carried into the rectified views, and onto the events' clock."""

from collections import deque
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np

from rock_perception.config import LidarConfig
from rock_perception.events.clock_offset import ClockOffset
from rock_perception.events.packet import SIDES, Side
from rock_perception.events.windows import SECOND_NS
from rock_perception.geometry.camera import Camera
from rock_perception.geometry.known_calibration import KnownCalibration
from rock_perception.geometry.reprojection import ColorSampler, Reprojector
from rock_perception.geometry.rig import SensorName
from rock_perception.recordings.conversions import depth_m_of, learn_image, rgb_of, stamp_ns_of
from rock_perception.recordings.messages import image_message
from rock_perception.recordings.outputs import Output

UNPAIRED_IMAGES = 8  # how many of one sensor's images wait for the other's

Work = Callable[[], list[Output]]


@dataclass(frozen=True, eq=False)
class _Shot:
    stamp_ns: int
    pixels: np.ndarray


class LidarViews:
    def __init__(
        self, calibration: KnownCalibration, config: LidarConfig, topics: Collection[str]
    ) -> None:
        self._calibration, self._config = calibration, config
        self.clock = ClockOffset()  # the L515's, as far as it is known
        self._depth_sides = [side for side in SIDES if f'{side}/lidar_depth' in topics]
        self._color_sides = [side for side in SIDES if f'{side}/color' in topics]
        self.sensors: set[SensorName] = {'depth', 'color'} if self._color_sides else {'depth'}
        self._unpaired = {name: deque[_Shot](maxlen=UNPAIRED_IMAGES) for name in self.sensors}

    def add(self, sensor: SensorName, image: Any) -> Iterator[Work]:
        """The work that an Image makes possible. An InputError says why there is none."""
        scale_m = self._config.depth_scale_m
        pixels = depth_m_of(image, scale_m) if sensor == 'depth' else rgb_of(image)
        shot = _Shot(self.clock.to_event_time(stamp_ns_of(image)), pixels)
        learn_image(self._calibration, sensor, image)
        if sensor == 'depth':
            for side in self._rectified(self._depth_sides):
                yield partial(self._depth, side, self._reprojector(side), shot)
        if pair := self._pair(sensor, shot):
            for side in self._rectified(self._color_sides):
                yield partial(self._color, side, self._reprojector(side), self._sampler(side), pair)

    def _pair(self, sensor: SensorName, shot: _Shot) -> dict[SensorName, _Shot] | None:
        if not self._color_sides:
            return None
        other: SensorName = 'color' if sensor == 'depth' else 'depth'
        skews_ns = {s: abs(s.stamp_ns - shot.stamp_ns) for s in self._unpaired[other]}
        nearest = min(skews_ns, key=skews_ns.__getitem__, default=None)
        if nearest is None or skews_ns[nearest] > self._config.max_skew_s * SECOND_NS:
            self._unpaired[sensor].append(shot)
            return None
        self._unpaired[other].remove(nearest)
        return {sensor: shot, other: nearest}

    def _rectified(self, sides: list[Side]) -> list[Side]:
        """Where there is no right view, the report already says why."""
        pair = self._calibration.stereo().rectification
        return [side for side in sides if side == 'left' or (pair and pair.right)]

    def _reprojector(self, side: Side) -> Reprojector:
        return reprojector_for(self._calibration, side)

    def _sampler(self, side: Side) -> ColorSampler:
        view, view_from_color = self._calibration.view_from('color', side)
        color_from_view = np.linalg.inv(view_from_color)
        return _kept(ColorSampler, self._calibration.camera('color'), view, *color_from_view.flat)

    def _depth(self, side: Side, reprojector: Reprojector, shot: _Shot) -> list[Output]:
        return self._output(f'{side}/lidar_depth', reprojector.depth(shot.pixels), shot.stamp_ns)

    def _color(
        self, side: Side, reprojector: Reprojector, sampler: ColorSampler,
        pair: dict[SensorName, _Shot],
    ) -> list[Output]:  # fmt: skip
        painted = sampler(pair['color'].pixels, reprojector.depth(pair['depth'].pixels))
        return self._output(f'{side}/color', painted, pair['color'].stamp_ns)

    def _output(self, topic: str, pixels: np.ndarray, stamp_ns: int) -> list[Output]:
        data = image_message(pixels, stamp_ns, self._calibration.rectified_frame)
        return [Output(topic, stamp_ns, data)]


def reprojector_for(calibration: KnownCalibration, side: Side) -> Reprojector:
    view, view_from_depth = calibration.view_from('depth', side)
    return _kept(Reprojector, calibration.camera('depth'), view, *view_from_depth.flat)


@lru_cache(maxsize=4)
def _kept(stage: Callable[..., Any], sensor: Camera, view: Camera, *transform: float) -> Any:
    """A stage is built again only when its calibration changes."""
    return stage(sensor, view, np.reshape(transform, (4, 4)))

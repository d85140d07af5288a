"""Which moments of a recording become samples, and why the others do not."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import cv2
import numpy as np

from rock_perception.config import LidarConfig
from rock_perception.datasets.areas import Stretch
from rock_perception.datasets.index import CutOptions
from rock_perception.datasets.moments import Moment, Moments, Shot
from rock_perception.datasets.pictures import RecentPictures, blur_px
from rock_perception.errors import InputError
from rock_perception.events.accumulator import EventFrame
from rock_perception.events.advice import why_withheld
from rock_perception.events.checks import Withheld
from rock_perception.events.stack import STEADY_CHANNEL
from rock_perception.events.windows import RATE_HZ, SECOND_NS
from rock_perception.geometry.camera import Camera
from rock_perception.geometry.rig import SensorName
from rock_perception.inference.activity import is_moving
from rock_perception.recordings.conversions import depth_m_of, rgb_of, stamp_ns_of

LEAST_MEASURED_SHARE = 0.01  # a depth image with less has no laser behind it

# Each reason, and what to do if it takes most of a recording.
REMEDIES = {
    'outside every area': '',
    'too soon': '',
    'near-duplicate': '',
    'unusable': '',  # the fault itself is reported
    'silent or filling': 'Event cameras see only change, so keep the rig moving.',
    'between ticks': 'Record the poses of the rig on /tf, or raise --max-gap.',
    'blurred': 'Move more slowly, add light, or raise --max-blur.',
}


@dataclass(frozen=True, eq=False)
class Placed:
    """An L515 frame, and where its camera was."""

    stamp_ns: int
    pixels: np.ndarray
    camera: Camera
    left_from_sensor: np.ndarray  # into the left rectified camera at the tick
    bridged: bool


@dataclass(frozen=True, eq=False)
class Choice:
    name: str
    area: str
    frame: EventFrame
    has_right: bool
    color: Placed | None
    depth: Placed | None


class _Skip(Exception):
    """Its argument is one of the reasons in REMEDIES."""


class Chooser:
    def __init__(
        self, moments: Moments, stretches: Sequence[Stretch], options: CutOptions,
        lidar: LidarConfig,
    ) -> None:  # fmt: skip
        self.moments, self._stretches = moments, stretches
        self._options, self._lidar = options, lidar
        self._recent = RecentPictures(options.min_shift)
        self._names: set[str] = set()
        self._last_s = -np.inf
        self.skipped = Counter[str]()

    def __iter__(self) -> Iterator[Choice]:
        for moment in self.moments:
            try:
                yield self._choose(moment)
            except _Skip as skip:
                self.skipped[str(skip)] += 1
            except InputError as error:
                self.skipped['unusable'] += 1
                self.moments.faults.setdefault('unusable', str(error))

    def _choose(self, moment: Moment) -> Choice:
        frame, options, time_s = moment.frame, self._options, moment.time_s
        area = next((s.area for s in self._stretches if s.from_s <= time_s < s.to_s), None)
        if area is None:
            raise _Skip('outside every area')
        if time_s - self._last_s < options.interval_s - 0.5 / RATE_HZ:
            raise _Skip('too soon')
        if frame.rectification is None:
            raise InputError(self.moments.known.stereo().why_no_depth)
        if moment.fault and moment.fault.withheld is Withheld.LIDAR:
            raise InputError(why_withheld(moment.fault))  # its depth and labels would be misplaced
        if not ('left' in moment.filled and is_moving(frame.left.stack)):
            raise _Skip('silent or filling')
        color = self._placed('color', moment)
        depth = self._measured_depth(moment)
        anchor = color or depth
        gap_ns = abs(anchor.stamp_ns - frame.stamp_ns) if anchor and not anchor.bridged else 0
        if gap_ns > options.max_gap_s * SECOND_NS:
            raise _Skip('between ticks')
        picture = _as_fine_as(frame.rectification.left.camera, color) if color else None
        if picture is not None and blur_px(picture) > options.max_blur_px:
            raise _Skip('blurred')
        name = self._name(moment)
        steady_picture = frame.left.stack[STEADY_CHANNEL]
        if name in self._names or not self._recent.keep_if_new(
            steady_picture if picture is None else picture
        ):
            raise _Skip('near-duplicate')
        self._names.add(name)
        self._last_s = time_s
        has_right = bool(frame.rectification.right) and 'right' in moment.filled
        if has_right and moment.fault:
            self.moments.faults.setdefault('pair', why_withheld(moment.fault))
        return Choice(name, area, frame, has_right and not moment.fault, color, depth)

    def _measured_depth(self, moment: Moment) -> Placed | None:
        """A sample is of use without depth."""
        try:
            depth = self._placed('depth', moment)
        except InputError as error:
            self.moments.faults.setdefault('depth', f'Depth was left out. {error}')
            return None
        return depth if depth and np.isfinite(depth.pixels).mean() >= LEAST_MEASURED_SHARE else None

    def _placed(self, sensor: SensorName, moment: Moment) -> Placed | None:
        shot, known, pair = moment.shots.get(sensor), self.moments.known, moment.frame.rectification
        if shot is None or pair is None:
            return None
        pixels, camera = self._pixels(sensor, shot), known.camera(sensor)
        if pixels.shape[1::-1] != camera.size:
            raise InputError(f'The {sensor} images change their size. Record at one size.')
        motion = self.moments.motion(moment.frame.stamp_ns, shot.stamp_ns)
        left_from_sensor = (
            np.linalg.inv(pair.left.optical_from_rectified)
            @ (np.eye(4) if motion is None else motion)
            @ known.transform('left', sensor)
        )
        return Placed(shot.stamp_ns, pixels, camera, left_from_sensor, motion is not None)

    def _pixels(self, sensor: SensorName, shot: Shot) -> np.ndarray:
        if sensor == 'color':
            return rgb_of(shot.image)
        return depth_m_of(shot.image, self._lidar.depth_scale_m)

    def _name(self, moment: Moment) -> str:
        """By the colour picture's own stamp, so that no option gives its mask to another."""
        color = moment.shots.get('color')
        stamp_ns = stamp_ns_of(color.image) if color else moment.frame.stamp_ns
        time = datetime(1970, 1, 1) + timedelta(microseconds=stamp_ns // 1000)
        return f'{self.moments.id}_{time:%Y%m%d_%H%M%S}_{time.microsecond // 1000:03}'


def _as_fine_as(view: Camera, color: Placed) -> np.ndarray:
    """Grey, at the event camera's scale, which also averages away the noise that hides blur."""
    grey = cv2.cvtColor(color.pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)
    scale = min(1.0, view.fx / color.camera.fx)
    return cv2.resize(grey, None, None, scale, scale, cv2.INTER_AREA)

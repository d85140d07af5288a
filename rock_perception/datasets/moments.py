"""A recording as a row of ticks, each with the L515 frames that are nearest to it in time."""

import hashlib
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from rock_perception.config import Config
from rock_perception.datasets.poses import RecentPoses
from rock_perception.errors import InputError
from rock_perception.events.accumulator import EventAccumulator, EventFrame
from rock_perception.events.packet import SIDES, EventPacket, Side
from rock_perception.events.windows import RATE_HZ, SECOND_NS
from rock_perception.geometry.rig import Rig, SensorName
from rock_perception.inference.activity import recently_active
from rock_perception.inference.segmentation import WIDEST_GAP_PX
from rock_perception.recordings.conversions import frame_of, link_of, stamp_ns_of
from rock_perception.recordings.recording import (
    Cut,
    Damage,
    Events,
    Item,
    Recording,
    SensorImage,
    SensorInfo,
    Transforms,
)
from rock_perception.replay.recorded_calibration import RecordedCalibration

TICK_NS = SECOND_NS // RATE_HZ
WAIT_TICKS = 20  # images and poses may be logged this long after the events of their moment
MOST_WAITING_IMAGES = 90
FILLING_TICKS = 9  # the slow channels of a stack need 0.3 s of events
L515: tuple[SensorName, ...] = ('color', 'depth')


@dataclass(frozen=True, eq=False)
class Shot:
    stamp_ns: int  # on the event cameras' clock
    image: Any  # the message, decoded only if it is kept


@dataclass(eq=False)
class Moment:
    frame: EventFrame
    time_s: float  # from the first tick
    filled: set[Side]  # the cameras whose stacks have had time to fill
    shots: dict[SensorName, Shot] = field(default_factory=dict)


class Moments:
    """One pass over a recording.

    The `anchor` is the colour camera, or else the depth camera. There is a moment for each tick
    that is the nearest to one of its frames, or for every tick if the recording has neither.
    """

    def __init__(
        self, recording: Recording, config: Config, rig: Rig | None, lidar_offset_ns: int,
        progress: Callable[[float], object],
    ) -> None:  # fmt: skip
        self._recording, self._lidar_offset_ns = recording, lidar_offset_ns
        self._max_skew_ns = round(config.lidar.max_skew_s * SECOND_NS)
        self.calibration = RecordedCalibration(recording, config.frames, rig)
        self.known = self.calibration.known
        self.poses = RecentPoses(config.frames.odom, self.known.rig_links)
        self.accumulator = EventAccumulator(config.events)
        self._progress = progress
        self.anchor = next((sensor for sensor in L515 if sensor in recording.sources.names), None)
        self.id, self.ticks, self.time_s = '', 0, 0.0
        self.faults: dict[str, str] = {}  # the first of each source
        self.frames, self.stray_frames = Counter[SensorName](), Counter[SensorName]()
        self.stray_lead_ns = 0  # how far the last stray frame's stamp was ahead of the events
        self._shots = {sensor: deque[Shot](maxlen=MOST_WAITING_IMAGES) for sensor in L515}
        self._waiting: deque[Moment] = deque()
        self._fed_ticks = Counter[Side]()
        self._events_ns: int | None = None
        self._tick_ns: int | None = None

    def __iter__(self) -> Iterator[Moment]:
        for item in self._recording.items(set(L515)):
            for frame in self._take(item):
                self._waiting.append(self._moment(frame))
                yield from self._release(WAIT_TICKS)
                self._progress(self._recording.share_read)
        self._waiting.extend(map(self._moment, self.accumulator.flush()))
        yield from self._release(0)

    def _take(self, item: Item) -> Iterable[EventFrame]:
        match item:
            case Events(side, packet):
                return self._add_events(side, packet)
            case SensorImage(sensor, image):
                self._add_image(sensor, image)
            case SensorInfo() | Transforms():
                try:
                    self._learn(item)
                except InputError as error:
                    self.faults.setdefault('TF', f'Some of TF was skipped. {error}')
            case Damage(source, reason):
                self.faults.setdefault(source, f'Some of {source} was skipped. {reason}')
            case Cut(reason):
                self.faults['end'] = f'It could not be read to its end: {reason}'
        return ()

    def _add_events(self, side: Side, packet: EventPacket) -> Iterable[EventFrame]:
        if len(events := packet.events):
            self.known.set_size(side, (packet.width, packet.height))
            self.accumulator.rectification = self.known.stereo().rectification
            if side == 'left':
                self._events_ns = int(events['stamp_ns'][len(events) // 2])
                self.id = self.id or _identity(packet)
        return self.accumulator.add(side, packet)

    def _add_image(self, sensor: SensorName, image: Any) -> None:
        self.known.set_size(sensor, (image.width, image.height))
        if frame_of(image):
            self.known.set_frame(sensor, frame_of(image))
        shot = Shot(stamp_ns_of(image) - self._lidar_offset_ns, image)
        lead_ns = 0 if self._events_ns is None else shot.stamp_ns - self._events_ns
        self.frames[sensor] += 1
        if abs(lead_ns) > WAIT_TICKS * TICK_NS:
            # It is on another clock. Some tick may well have its stamp, but not its moment.
            self.stray_frames[sensor] += 1
            self.stray_lead_ns = lead_ns + self._lidar_offset_ns
        else:
            self._shots[sensor].append(shot)

    def _learn(self, item: SensorInfo | Transforms) -> None:
        self.calibration.learn(item)
        if isinstance(item, Transforms):
            for stamped in item.message.transforms:
                if item.static:
                    self.poses.add_static(link_of(stamped))
                else:
                    self.poses.add(link_of(stamped), stamp_ns_of(stamped))

    def _moment(self, frame: EventFrame) -> Moment:
        step_ns = 0 if self._tick_ns is None else frame.stamp_ns - self._tick_ns
        # The accumulator starts both stacks again after a gap, and when a camera comes back.
        rejoined = frame.right and frame.right.health.live and not frame.right.stack.any()
        for side in SIDES:
            view = getattr(frame, side)
            fed = view and recently_active(view.stack, WIDEST_GAP_PX).any()
            unbroken = fed and not rejoined and 0 < step_ns < 2 * TICK_NS
            self._fed_ticks[side] = self._fed_ticks[side] + 1 if unbroken else 0
        self.time_s += (step_ns if step_ns >= 0 else TICK_NS) / SECOND_NS
        self.ticks, self._tick_ns = self.ticks + 1, frame.stamp_ns
        filled = {side for side in SIDES if self._fed_ticks[side] >= FILLING_TICKS}
        return Moment(frame, self.time_s, filled)

    def _release(self, still_waiting: int) -> Iterator[Moment]:
        while len(self._waiting) > still_waiting:
            moment = self._waiting.popleft()
            tick_ns = moment.frame.stamp_ns
            if self.anchor is None:
                yield moment
            elif shot := self._take_nearest(self.anchor, tick_ns, TICK_NS // 2 + 1):
                moment.shots[self.anchor] = shot
                if self.anchor == 'color' and (
                    depth := self._take_nearest('depth', shot.stamp_ns, self._max_skew_ns)
                ):
                    moment.shots['depth'] = depth
                yield moment

    def _take_nearest(self, sensor: SensorName, stamp_ns: int, within_ns: int) -> Shot | None:
        """It goes, with all that came before it, so a clock that is reset never meets them."""
        shots = self._shots[sensor]
        nearest = min(shots, key=lambda shot: abs(shot.stamp_ns - stamp_ns), default=None)
        if nearest is None or abs(nearest.stamp_ns - stamp_ns) > within_ns:
            return None
        while shots.popleft() is not nearest:
            pass
        return nearest


def _identity(first: EventPacket) -> str:
    """Field by field, since the padding between fields holds anything."""
    fields = (first.events[name].astype('<i8').tobytes() for name in ('stamp_ns', 'x', 'y'))
    return hashlib.sha256(b''.join(fields)).hexdigest()[:8]

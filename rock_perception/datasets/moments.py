"""A recording as a row of ticks, each with the L515 frames that are nearest to it in time."""

import hashlib
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rock_perception.config import Config
from rock_perception.errors import InputError
from rock_perception.events.accumulator import EventFrame
from rock_perception.events.checks import Checks
from rock_perception.events.monitor import RigMonitor
from rock_perception.events.packet import SIDES, EventPacket, Side
from rock_perception.events.windows import RATE_HZ, SECOND_NS
from rock_perception.geometry.rig import Rig, SensorName
from rock_perception.inference.activity import recently_active
from rock_perception.inference.segmentation import WIDEST_GAP_PX
from rock_perception.recordings.conversions import learn_image, stamp_ns_of
from rock_perception.recordings.pairing import middle_stamp_ns
from rock_perception.recordings.recording import Cut, Damage, Events, Item, Recording, SensorImage
from rock_perception.replay.feeder import Feeder
from rock_perception.replay.look_ahead import check_opening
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
    fault: Checks | None = None  # of the rig's clocks or mounts, now or soon after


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
        self.monitor = RigMonitor(check_opening(recording, config, rig), config.stereo.min_range_m)
        self._feeder = Feeder(self.calibration, config, self.monitor)
        self.right_offset_ns = 0  # at the last tick at which the pair was sound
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
        self._waiting.extend(map(self._moment, self._feeder.flush()))
        yield from self._release(0)

    def motion(self, target_ns: int, source_ns: int) -> np.ndarray | None:
        """Into the left optical frame at one time from itself at another; None without poses."""
        on_tf = self.monitor.clocks.host.from_event_time
        frame = self.known.frame('left')
        return self._feeder.poses.motion(frame, on_tf(target_ns), on_tf(source_ns))

    def _take(self, item: Item) -> Iterable[EventFrame]:
        try:
            frames = self._feeder.feed(item)
            self._note(item)
        except InputError as error:
            self.faults.setdefault('TF', f'Some of TF was skipped. {error}')
            return ()
        return frames

    def _note(self, item: Item) -> None:
        match item:
            case Events('left', packet) if len(packet.events):
                self._events_ns = middle_stamp_ns(item)
                self.id = self.id or _identity(packet)
            case SensorImage(sensor, image):
                self._add_image(sensor, image)
            case Damage(source, reason):
                self.faults.setdefault(source, f'Some of {source} was skipped. {reason}')
            case Cut(reason):
                self.faults['end'] = f'It could not be read to its end: {reason}'

    def _add_image(self, sensor: SensorName, image: Any) -> None:
        """A stated clock offset wins over a measured one."""
        learn_image(self.known, sensor, image)
        own_ns, stated_ns = stamp_ns_of(image), self._lidar_offset_ns
        measured_ns = self.monitor.clocks.l515.to_event_time(own_ns)
        shot = Shot(own_ns - stated_ns if stated_ns else measured_ns, image)
        lead_ns = 0 if self._events_ns is None else shot.stamp_ns - self._events_ns
        self.frames[sensor] += 1
        if abs(lead_ns) > WAIT_TICKS * TICK_NS:
            # It is on another clock. Some tick may well have its stamp, but not its moment.
            self.stray_frames[sensor] += 1
            self.stray_lead_ns = lead_ns + own_ns - shot.stamp_ns
        else:
            self._shots[sensor].append(shot)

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
        if frame.checks.withheld is None:
            self.right_offset_ns = frame.right_offset_ns
        filled = {side for side in SIDES if self._fed_ticks[side] >= FILLING_TICKS}
        return Moment(frame, self.time_s, filled)

    def _release(self, still_waiting: int) -> Iterator[Moment]:
        while len(self._waiting) > still_waiting:
            # A fault of the rig is noticed some ticks after it began.
            fault = next((m.frame.checks for m in self._waiting if _is_faulty(m.frame)), None)
            moment = self._waiting.popleft()
            moment.fault = fault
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


def _is_faulty(frame: EventFrame) -> bool:
    return frame.checks.withheld is not None and frame.checks.withheld.is_fault


def _identity(first: EventPacket) -> str:
    """Field by field, since the padding between fields holds anything."""
    fields = (first.events[name].astype('<i8').tobytes() for name in ('stamp_ns', 'x', 'y'))
    return hashlib.sha256(b''.join(fields)).hexdigest()[:8]

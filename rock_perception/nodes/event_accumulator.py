"""Two cameras' events in; rectified event stacks and images out, 30 times a second."""

from collections.abc import Iterable
from functools import partial

from rock_perception.events.accumulator import EventAccumulator, EventFrame
from rock_perception.events.monitor import RigMonitor
from rock_perception.events.packet import SIDES, EventPacket, Side
from rock_perception.nodes.base import PerceptionNode
from rock_perception.nodes.calibration import LiveCalibration
from rock_perception.nodes.event_cameras import EventCameras
from rock_perception.nodes.outputs import Outputs
from rock_perception.nodes.rig_checks import RigChecks
from rock_perception.nodes.status import Level, Rate, Status
from rock_perception.nodes.transforms import StaticLinks
from rock_perception.nodes.warm_up import rehearse_accumulator, rehearse_reprojection
from rock_perception.nodes.worker import Worker
from rock_perception.recordings.depth_status import DEPTH_STATUS
from rock_perception.recordings.outputs import frame_builders, frame_ids

VIEW_TOPICS = ('camera_info', 'event_stack', 'event_image')


class EventAccumulatorNode(PerceptionNode):
    PARAMETERS = ('calibration', 'events', 'frames', 'lidar.depth_scale_m', 'live.max_event_lag_s')

    def __init__(self, name: str) -> None:
        super().__init__(name)
        rehearse_accumulator()
        rehearse_reprojection()
        views = (f'{side}/{topic}' for side in SIDES for topic in VIEW_TOPICS)
        self._outputs = Outputs(self, *views, DEPTH_STATUS)
        self._static_links, self._calibration = StaticLinks(self), LiveCalibration(self)
        self._accumulator: EventAccumulator | None = None  # the worker's alone
        # It outlives the accumulator, since a knock does.
        self._monitor = RigMonitor(nearest_m=self.config.stereo.min_range_m)
        self._left_is_sending = False
        self._frames, self._latest = Rate(), dict[str, object]()
        self._used = {f'{side}_events': 0 for side in SIDES}  # in all frames so far
        self._worker = Worker(lambda: self.config.live.max_event_lag_s, self.faults, self._forget)
        self._cameras = EventCameras(self, self._receive)
        RigChecks(self, self._calibration.known, self._monitor, self._worker.submit)
        self.polls.append(self._watch)
        self.closers.append(self._worker.close)
        self.checks |= {
            'calibration': self._calibration.stereo_status,
            'tf': self._calibration.tree_status,
            'frames': self._frames_status,
            'work': self._worker.status,
        }

    def _receive(self, side: Side, packet: EventPacket) -> None:
        self._left_is_sending |= side == 'left'
        self._calibration.known.set_size(side, (packet.width, packet.height))
        self._worker.submit(partial(self._add, side, packet))

    def _watch(self) -> None:
        self._static_links.keep(self._calibration.links())
        stopped = self._cameras.inputs['left'].silent_s > self.config.live.timeout_s
        if stopped and self._left_is_sending:
            # Otherwise its last events would come out, as if new, whenever it came back.
            self._left_is_sending = False
            self._worker.submit(self._finish)

    def _add(self, side: Side, packet: EventPacket) -> None:
        if self._accumulator is None:
            # A bag's CameraInfo and TF may come just after its first events, which need them too.
            self._calibration.found_pair.wait(min(self.config.live.max_event_lag_s / 2, 1.0))
            self._accumulator = EventAccumulator(self.config.events, monitor=self._monitor)
        accumulator = self._accumulator
        accumulator.config = self.config.events
        accumulator.rectification = self._calibration.stereo.rectification
        counts = accumulator.windows.counts[side]
        resets = counts['clock_resets']
        self._publish(accumulator.add(side, packet))
        self._latest[f'{side}_mistimed_events'] = counts['mistimed']
        if counts['clock_resets'] > resets:
            self.faults.note(
                f"The {side} camera's clock went back. Unless a bag looped, check the sync cable."
            )

    def _finish(self) -> None:
        if self._accumulator:
            self._publish(self._accumulator.flush())
        self._forget()
        self._monitor.restart()

    def _forget(self) -> None:
        self._accumulator = None

    def _publish(self, frames: Iterable[EventFrame]) -> None:
        for frame in frames:
            self._cameras.checks = frame.checks
            self._outputs.publish(frame_builders(frame, frame_ids(frame, self._calibration.known)))
            self._frames.total += 1
            for side in SIDES:
                if view := getattr(frame, side):
                    self._used[f'{side}_events'] += view.health.events
                    self._latest[f'{side}_hot_pixels'] = view.health.hot_pixels
                    self._latest[f'{side}_flicker'] = round(view.health.flicker, 2)
                    self._latest[f'{side}_burst'] = view.health.burst

    def _frames_status(self) -> Status:
        rate_hz = self._frames.per_second()
        values = {'rate_hz': rate_hz, 'frames': self._frames.total, **self._used, **self._latest}
        if rate_hz:
            return Status(Level.OK, 'Making frames.', values)
        return Status(Level.WARN, "No frames, since the left camera's time stands still.", values)


NODE = EventAccumulatorNode

"""Two cameras' events in; rectified event stacks and images out, 30 times a second."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from rock_perception.events.accumulator import EventAccumulator, EventFrame
from rock_perception.events.packet import SIDES, EventPacket, Side
from rock_perception.nodes.base import PerceptionNode
from rock_perception.nodes.calibration import LiveCalibration
from rock_perception.nodes.event_cameras import EventCameras
from rock_perception.nodes.outputs import Outputs
from rock_perception.nodes.status import Level, Rate, Status
from rock_perception.nodes.transforms import StaticLinks
from rock_perception.nodes.warm_up import rehearse_accumulator
from rock_perception.nodes.worker import Worker
from rock_perception.recordings.outputs import frame_builders, frame_ids

VIEW_TOPICS = ('camera_info', 'event_stack', 'event_image')


class EventAccumulatorNode(PerceptionNode):
    PARAMETERS = ('calibration', 'events', 'frames', 'live.max_event_lag_s')

    def __init__(self, name: str) -> None:
        super().__init__(name)
        rehearse_accumulator()
        self._outputs = Outputs(self, *(f'{s}/{topic}' for s in SIDES for topic in VIEW_TOPICS))
        self._static_links, self._calibration = StaticLinks(self), LiveCalibration(self)
        self._accumulator: EventAccumulator | None = None  # the worker's alone
        self._left_is_sending = False
        self._frames, self._latest = Rate(), dict[str, object]()
        self._worker = Worker(lambda: self.config.live.max_event_lag_s, self.faults, self._forget)
        self._cameras = EventCameras(self, self._receive)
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
        self._worker.submit(partial(self._add, side, packet, self._cameras.in_step))

    def _watch(self) -> None:
        self._static_links.keep(self._calibration.links())
        stopped = self._cameras.inputs['left'].silent_s > self.config.live.timeout_s
        if stopped and self._left_is_sending:
            # Otherwise its last events would come out, as if new, whenever it came back.
            self._left_is_sending = False
            self._worker.submit(partial(self._finish, self._cameras.in_step))
            self._cameras.doubt()

    def _add(self, side: Side, packet: EventPacket, in_step: bool) -> None:
        if self._accumulator is None:
            # A bag's CameraInfo and TF may come just after its first events, which need them too.
            self._calibration.found_pair.wait(min(self.config.live.max_event_lag_s / 2, 1.0))
            self._accumulator = EventAccumulator(self.config.events)
            self._accumulator.right_offset_ns = self._cameras.corrected_ns
        accumulator = self._accumulator
        accumulator.config = self.config.events
        accumulator.rectification = self._calibration.stereo.rectification
        counts = accumulator.windows.counts[side]
        resets = counts['clock_resets']
        self._publish(accumulator.add(side, packet), in_step)
        self._cameras.corrected_ns = accumulator.right_offset_ns
        self._latest[f'{side}_mistimed_events'] = counts['mistimed']
        if counts['clock_resets'] > resets:
            self.faults.note(
                f"The {side} camera's clock went back. Unless a bag looped, check the sync cable."
            )

    def _finish(self, in_step: bool) -> None:
        if self._accumulator:
            self._publish(self._accumulator.flush(), in_step)
        self._forget()
        self._cameras.corrected_ns = 0  # a driver that starts again has a new offset

    def _forget(self) -> None:
        self._accumulator = None

    def _publish(self, frames: Iterable[EventFrame], in_step: bool) -> None:
        for frame in frames:
            shown = frame if in_step else replace(frame, right=None)
            self._outputs.publish(frame_builders(shown, frame_ids(shown, self._calibration.known)))
            self._frames.total += 1
            for side in SIDES:
                if view := getattr(frame, side):
                    self._latest[f'{side}_hot_pixels'] = view.health.hot_pixels
                    self._latest[f'{side}_flicker'] = round(view.health.flicker, 2)

    def _frames_status(self) -> Status:
        rate_hz = self._frames.per_second()
        values = {'rate_hz': rate_hz, 'frames': self._frames.total, **self._latest}
        if rate_hz:
            return Status(Level.OK, 'Making frames.', values)
        return Status(Level.WARN, "No frames, since the left camera's time stands still.", values)


NODE = EventAccumulatorNode

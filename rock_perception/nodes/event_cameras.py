"""The two event cameras' topics, and whether their clocks agree."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from statistics import median

from rock_perception.events.packet import SIDES, EventPacket, Side
from rock_perception.events.sync import GREATEST_OFFSET_NS
from rock_perception.events.windows import SECOND_NS
from rock_perception.events.wire import EVENT_ARRAY_TYPES, decode_events
from rock_perception.nodes.base import PerceptionNode
from rock_perception.nodes.inputs import Input
from rock_perception.nodes.status import Level, Rate, Status
from rock_perception.report.findings import LEAST_OFFSET_S

QUEUE_PACKETS = 2000  # two seconds of the shortest packets that drivers send
DOUBT_S = 0.5  # how long the clocks may seem to differ, since one camera's packets can be held up
LONGEST_STEP_S = 0.1  # a leap of the left clock is no evidence, so it counts for only this
SYNC_REMEDY = 'Check the sync cable and which camera is the master, and restart both drivers.'


class EventCameras:
    def __init__(
        self, node: PerceptionNode, receive: Callable[[Side, EventPacket], object]
    ) -> None:
        self._node, self._receive = node, receive
        self._events = {side: Rate() for side in SIDES}
        self._newest_ns: dict[Side, int] = {}
        self._right_leads_s = deque[float](maxlen=51)
        self.corrected_ns = 0  # the right clock's lead, as far as the accumulator takes it off
        self._apart_s = DOUBT_S  # for how long the clocks have differed
        self.inputs = {
            side: Input(
                node, [f'/davis/{side}/events'], EVENT_ARRAY_TYPES, partial(self._take, side),
                decode=decode_events, depth=QUEUE_PACKETS,
            )
            for side in SIDES
        }  # fmt: skip
        node.checks |= {f'{side} events': partial(self._status, side) for side in SIDES}
        node.checks['sync'] = self._sync_status

    @property
    def in_step(self) -> bool:
        """Whether equal stamps mean the same moment. If not, matching them gives false depth."""
        return self._apart_s < DOUBT_S

    def doubt(self) -> None:
        """A driver that starts again may have another offset, so the clocks must agree anew."""
        self._apart_s = DOUBT_S
        self._newest_ns.clear()

    def _take(self, side: Side, packet: EventPacket) -> None:
        if len(packet.events):
            self._events[side].total += len(packet.events)
            self._compare_clocks(side, int(packet.events['stamp_ns'][-1]))
            self._receive(side, packet)

    def _compare_clocks(self, side: Side, stamp_ns: int) -> None:
        """Cameras that are in step keep overtaking each other, packet by packet."""
        step_s = (stamp_ns - self._newest_ns.get(side, stamp_ns)) / SECOND_NS
        self._newest_ns[side] = stamp_ns
        if len(self._newest_ns) < len(SIDES):
            return
        lead_s = (self._newest_ns['right'] - self._newest_ns['left']) / SECOND_NS
        self._right_leads_s.append(lead_s)
        if abs(lead_s - self.corrected_ns / SECOND_NS) <= LEAST_OFFSET_S:
            self._apart_s = 0.0
        elif side == 'left':
            self._apart_s += min(max(step_s, 0.0), LONGEST_STEP_S)

    def _status(self, side: Side) -> Status:
        status = self.inputs[side].status(f"Check the {side} camera's cable, serial and driver.")
        return replace(
            status, values={**status.values, 'events_per_s': self._events[side].per_second()}
        )

    def _sync_status(self) -> Status:
        silent_s = max(camera.silent_s for camera in self.inputs.values())
        if not self._right_leads_s or silent_s > self._node.config.live.timeout_s:
            return Status(Level.WARN, 'Unknown, until both cameras send events.')
        lead_s = median(self._right_leads_s)
        values: dict[str, object] = {'right_lead_s': round(lead_s, 3)}
        values['corrected_ms'] = corrected_ms = round(self.corrected_ns / 1e6)
        if not self.in_step:
            offset = _offset(lead_s, f'{abs(lead_s):.1f} s')
            until = ' until it is corrected' if abs(lead_s) * SECOND_NS < GREATEST_OFFSET_NS else ''
            return Status(Level.ERROR, f'{offset}, which stops depth{until}. {SYNC_REMEDY}', values)
        if corrected_ms:
            offset = _offset(corrected_ms, f'{abs(corrected_ms)} ms')
            return Status(Level.WARN, f'{offset}. That is corrected. {SYNC_REMEDY}', values)
        return Status(Level.OK, 'The cameras are in step.', values)


def _offset(lead: float, size: str) -> str:
    return f"The right camera's clock is {size} {'ahead of' if lead > 0 else 'behind'} the left's"

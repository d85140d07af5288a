"""The two event cameras' topics, and whether their clocks agree."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from rock_perception.events.advice import SYNC_REMEDY, lead_text, why_withheld
from rock_perception.events.checks import Checks, Withheld
from rock_perception.events.packet import SIDES, EventPacket, Side
from rock_perception.events.sync import APART_NS, ArrivalOrder
from rock_perception.events.windows import SECOND_NS
from rock_perception.events.wire import EVENT_TYPES
from rock_perception.nodes.base import PerceptionNode
from rock_perception.nodes.inputs import Input
from rock_perception.nodes.status import Level, Rate, Status
from rock_perception.recordings.event_messages import decode_event_message

QUEUE_PACKETS = 2000  # two seconds of the shortest packets that drivers send


class _EventInput(Input):
    """Each driver's message type has its own decoder."""

    def __init__(
        self, node: PerceptionNode, side: Side, receive: Callable[[EventPacket], object]
    ) -> None:
        super().__init__(
            node, [f'/davis/{side}/events'], EVENT_TYPES, receive,
            decode=lambda data: decode_event_message(data, self._usual.msgtype),
            depth=QUEUE_PACKETS,
        )  # fmt: skip


class EventCameras:
    def __init__(
        self, node: PerceptionNode, receive: Callable[[Side, EventPacket], object]
    ) -> None:
        self._node, self._receive = node, receive
        self._events = {side: Rate() for side in SIDES}
        self._arrivals = ArrivalOrder()
        self.checks: Checks | None = None  # the accumulator's latest, where there is one
        self.inputs = {side: _EventInput(node, side, partial(self._take, side)) for side in SIDES}
        node.checks |= {f'{side} events': partial(self._status, side) for side in SIDES}
        node.checks['sync'] = self._sync_status

    def _take(self, side: Side, packet: EventPacket) -> None:
        if len(packet.events):
            self._events[side].total += len(packet.events)
            self._arrivals.add(side, packet, self._corrected_ns)
            self._receive(side, packet)

    @property
    def _corrected_ns(self) -> int:
        return self.checks.clocks.right_offset_ns if self.checks else 0

    def _status(self, side: Side) -> Status:
        status = self.inputs[side].status(f"Check the {side} camera's cable, serial and driver.")
        return replace(
            status, values={**status.values, 'events_per_s': self._events[side].per_second()}
        )

    def _sync_status(self) -> Status:
        silent_s = max(camera.silent_s for camera in self.inputs.values())
        lead_ns, checks = self._arrivals.right_lead_ns, self.checks
        if lead_ns is None or silent_s > self._node.config.live.timeout_s:
            return Status(Level.WARN, 'Unknown, until both cameras send events.')
        values: dict[str, object] = {
            'right_lead_s': round(lead_ns / SECOND_NS, 3),
            'corrected_ms': round(self._corrected_ns / 1e6, 1),
            'proven': bool(checks and checks.sync_is_proven),
        }
        if checks and checks.withheld is Withheld.CLOCKS:
            seems = f'It seems {lead_text(lead_ns)} the left. ' if abs(lead_ns) > APART_NS else ''
            message = f"Depth waits for the right camera's clock. {seems}{why_withheld(checks)}"
            return Status(Level.ERROR, message, values)
        if not (self._arrivals.in_step or values['proven']):
            return Status(Level.ERROR, f'{_offset(lead_ns)}. {SYNC_REMEDY}', values)
        if self._corrected_ns:
            message = f'{_offset(self._corrected_ns)}. That is corrected. {SYNC_REMEDY}'
            return Status(Level.WARN, message, values)
        return Status(Level.OK, 'The cameras are in step.', values)


def _offset(lead_ns: int) -> str:
    return f"The right camera's clock is {lead_text(lead_ns)} the left's"

"""One tick's checks as a stamped DiagnosticArray, and back again."""

from typing import Any

from rosbags.typesys.stores.ros2_humble import (
    diagnostic_msgs__msg__DiagnosticArray as DiagnosticArray,
    diagnostic_msgs__msg__DiagnosticStatus as DiagnosticStatus,
    diagnostic_msgs__msg__KeyValue as KeyValue,
)

from rock_perception.errors import InputError
from rock_perception.events.advice import why_withheld
from rock_perception.events.checks import Checks, Clocks, Withheld
from rock_perception.events.clock_offset import ClockOffset, Fix
from rock_perception.recordings.conversions import stamp_ns_of
from rock_perception.recordings.message_types import serialize
from rock_perception.recordings.messages import header_of

DEPTH_STATUS = 'depth_status'


def depth_status_message(checks: Checks, stamp_ns: int, frame_id: str, live: bool = True) -> bytes:
    clocks = checks.clocks
    values = {
        'withheld': checks.withheld.value if checks.withheld else '',
        'lost_calibration': str(checks.lost_calibration).lower(),
        'live': str(live).lower(),  # both cameras are sending, if only noise
        'right_offset_ns': clocks.right_offset_ns,
        'host_offset_ns': clocks.host.from_event_time(stamp_ns) - stamp_ns,
        'l515_offset_ns': clocks.l515.from_event_time(stamp_ns) - stamp_ns,
    }
    level = {None: DiagnosticStatus.OK, Withheld.UNCHECKED: DiagnosticStatus.WARN}.get(
        checks.withheld, DiagnosticStatus.ERROR
    )
    pairs = [KeyValue(key, str(value)) for key, value in values.items()]
    status = DiagnosticStatus(level, DEPTH_STATUS, why_withheld(checks), '', pairs)
    return serialize(DiagnosticArray(header_of(stamp_ns, frame_id), [status]))


def says_live(message: Any) -> bool:
    """Whether both cameras were sending at the tick of a `depth_status`."""
    pairs = (pair for status in message.status[:1] for pair in status.values)
    return any((pair.key, pair.value) == ('live', 'true') for pair in pairs)


def checks_of(message: Any) -> Checks:
    """The verdict and the clocks of a `depth_status`. The measurements are on /diagnostics."""
    try:
        values = {pair.key: pair.value for pair in message.status[0].values}
        host, l515 = (
            ClockOffset((Fix(stamp_ns_of(message), int(values[f'{name}_offset_ns'])),))
            for name in ('host', 'l515')
        )
        withheld = Withheld(values['withheld']) if values['withheld'] else None
        return Checks(withheld, Clocks(int(values['right_offset_ns']), host, l515))
    except (LookupError, ValueError) as error:
        raise InputError(
            'A depth status is unreadable. Run every node from one release.'
        ) from error

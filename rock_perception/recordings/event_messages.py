"""Every driver's event message as a packet."""

from rosbags.typesys import get_types_from_msg

from rock_perception.errors import InputError
from rock_perception.events.libcaer import decode_libcaer
from rock_perception.events.packet import EventPacket, check_sensor_size
from rock_perception.events.wire import EVENT_PACKET, decode_events
from rock_perception.recordings.message_types import TYPESTORE, deserialize

_EVENT_PACKET = """std_msgs/Header header
uint32 height
uint32 width
uint64 seq
uint64 time_base
string encoding
bool is_bigendian
uint8[] events"""
TYPESTORE.register(get_types_from_msg(_EVENT_PACKET, EVENT_PACKET))


def decode_event_message(data: bytes, msgtype: str) -> EventPacket:
    """`msgtype` is one of EVENT_TYPES."""
    if msgtype != EVENT_PACKET:
        return decode_events(data)
    message = deserialize(data, EVENT_PACKET)
    if message.is_bigendian:
        raise InputError('An event packet is big-endian, which is not supported.')
    events = decode_libcaer(message.encoding, message.events, message.time_base)
    check_sensor_size(message.width, message.height)
    return EventPacket(events, message.width, message.height)

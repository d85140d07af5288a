"""The ROS message types that we read and write, and their CDR bytes."""

from typing import Any

from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from rock_perception.errors import InputError
from rock_perception.events.wire import EVENT_ARRAY_TYPES

CAMERA_INFO = 'sensor_msgs/msg/CameraInfo'
DIAGNOSTIC_ARRAY = 'diagnostic_msgs/msg/DiagnosticArray'
DISPARITY_IMAGE = 'stereo_msgs/msg/DisparityImage'
IMAGE = 'sensor_msgs/msg/Image'
MARKER = 'visualization_msgs/msg/Marker'
MARKER_ARRAY = 'visualization_msgs/msg/MarkerArray'
OCCUPANCY_GRID = 'nav_msgs/msg/OccupancyGrid'
POINT_CLOUD = 'sensor_msgs/msg/PointCloud2'
POSE_ARRAY = 'geometry_msgs/msg/PoseArray'
TF_MESSAGE = 'tf2_msgs/msg/TFMessage'

TF_TOPIC = '/tf'
TF_STATIC_TOPIC = '/tf_static'

_EVENT = 'uint16 x\nuint16 y\nbuiltin_interfaces/Time ts\nbool polarity'
_EVENT_ARRAY = 'std_msgs/Header header\nuint32 height\nuint32 width\nEvent[] events'

# These messages have the same bytes in every later distribution.
TYPESTORE = get_typestore(Stores.ROS2_HUMBLE)
for _name in EVENT_ARRAY_TYPES:
    TYPESTORE.register(get_types_from_msg(_EVENT, _name.removesuffix('Array')))
    TYPESTORE.register(get_types_from_msg(_EVENT_ARRAY, _name))


def serialize(message: Any) -> bytes:
    """Bytes, since rclpy publishes no other kind of buffer."""
    return bytes(TYPESTORE.serialize_cdr(message, message.__msgtype__))


def deserialize(data: bytes | memoryview, msgtype: str) -> Any:
    try:
        return TYPESTORE.deserialize_cdr(data, msgtype)
    except SerdeError as error:
        raise InputError(f'A {msgtype} message is corrupt.') from error

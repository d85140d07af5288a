"""Every outgoing message, built once, as the CDR bytes that a bag stores and a node publishes."""

from collections.abc import Iterable

import cv2
import numpy as np
from rosbags.typesys.stores.ros2_humble import (
    builtin_interfaces__msg__Time as Time,
    geometry_msgs__msg__Quaternion as Quaternion,
    geometry_msgs__msg__Transform as Transform,
    geometry_msgs__msg__TransformStamped as TransformStamped,
    geometry_msgs__msg__Vector3 as Vector3,
    sensor_msgs__msg__CameraInfo as CameraInfo,
    sensor_msgs__msg__Image as Image,
    sensor_msgs__msg__PointCloud2 as PointCloud2,
    sensor_msgs__msg__PointField as PointField,
    sensor_msgs__msg__RegionOfInterest as RegionOfInterest,
    std_msgs__msg__Header as Header,
    stereo_msgs__msg__DisparityImage as DisparityImage,
    tf2_msgs__msg__TFMessage as TFMessage,
)
from scipy.spatial.transform import Rotation

from rock_perception.events.windows import SECOND_NS
from rock_perception.geometry.camera import Camera
from rock_perception.geometry.transforms import Link
from rock_perception.inference.stereo import Depth
from rock_perception.recordings.message_types import serialize

_ENCODINGS = {('uint8', 1): 'mono8', ('uint8', 3): 'rgb8'}
_NO_DISPARITY = -1.0  # DisparityImage marks unknown by a value below its minimum, not by NaN
_DISPARITY_STEP_PX = 1 / 16


def image_message(pixels: np.ndarray, stamp_ns: int, frame_id: str) -> bytes:
    """The array decides the encoding: `mono8`, `rgb8`, or one like `16UC1` and `32FC1`."""
    image = _image(pixels, stamp_ns, frame_id)
    # The pixels come last, after their number. Serialising them would copy them three times.
    data, image.data = image.data, image.data[:0]
    return b''.join([serialize(image)[:-4], len(data).to_bytes(4, 'little'), data.data])


def event_stack_message(stack: np.ndarray, stamp_ns: int, frame_id: str) -> bytes:
    """A (channels, height, width) int8 stack as an interleaved image, such as `8SC6`."""
    pixels = cv2.transpose(stack.reshape(len(stack), -1))  # five times as fast as NumPy's
    return image_message(pixels.reshape(*stack.shape[1:], -1), stamp_ns, frame_id)


def camera_info_message(
    camera: Camera, stamp_ns: int, frame_id: str, baseline_m: float = 0.0
) -> bytes:
    """A raw sensor or a rectified view. Only the right view of a pair has a `baseline_m`."""
    projection = np.column_stack([camera.matrix, (0.0 - camera.fx * baseline_m, 0, 0)])
    return serialize(
        CameraInfo(
            header_of(stamp_ns, frame_id), camera.height, camera.width,
            camera.model, np.array(camera.distortion, float),
            camera.matrix.ravel(), np.eye(3).ravel(), projection.ravel(),
            0, 0, RegionOfInterest(0, 0, 0, 0, False),
        )
    )  # fmt: skip


def uncalibrated_info_message(width: int, height: int, stamp_ns: int, frame_id: str) -> bytes:
    """`k[0]` = 0 is how ROS says that a camera has no calibration."""
    return camera_info_message(Camera(width, height, 0, 0, 0, 0), stamp_ns, frame_id)


def tf_message(links: Iterable[Link], stamp_ns: int) -> bytes:
    return serialize(TFMessage([_transform(link, stamp_ns) for link in links]))


def disparity_message(depth: Depth, stamp_ns: int, frame_id: str) -> bytes:
    disparity_px = np.nan_to_num(depth.disparity_px, nan=_NO_DISPARITY)
    height, width = disparity_px.shape
    return serialize(
        DisparityImage(
            header_of(stamp_ns, frame_id), _image(disparity_px, stamp_ns, frame_id),
            depth.focal_px, depth.baseline_m, RegionOfInterest(0, 0, height, width, False),
            0.0, float(depth.max_disparity_px), _DISPARITY_STEP_PX,
        )
    )  # fmt: skip


def points_message(depth_m: np.ndarray, camera: Camera, stamp_ns: int, frame_id: str) -> bytes:
    """One point for each pixel, in rows, and NaN where the depth is unknown."""
    points = (camera.rays * depth_m[..., None]).astype('<f4', order='C', copy=False)
    fields = [PointField(axis, 4 * i, PointField.FLOAT32, 1) for i, axis in enumerate('xyz')]
    row_bytes, point_bytes = points.strides[:2]
    return serialize(
        PointCloud2(
            header_of(stamp_ns, frame_id), camera.height, camera.width, fields, False,
            point_bytes, row_bytes, points.ravel().view(np.uint8), False,
        )
    )  # fmt: skip


def header_of(stamp_ns: int, frame_id: str) -> Header:
    return Header(Time(*divmod(int(stamp_ns), SECOND_NS)), frame_id)


def _image(pixels: np.ndarray, stamp_ns: int, frame_id: str) -> Image:
    height, width, channels = np.atleast_3d(pixels).shape
    kind = {'u': 'U', 'i': 'S', 'f': 'F'}[pixels.dtype.kind]
    generic = f'{8 * pixels.itemsize}{kind}C{channels}'
    encoding = _ENCODINGS.get((pixels.dtype.name, channels), generic)
    data = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder('<')).ravel().view(np.uint8)
    return Image(
        header_of(stamp_ns, frame_id), height, width, encoding, 0, len(data) // height, data
    )


def _transform(link: Link, stamp_ns: int) -> TransformStamped:
    shift = Vector3(*link.parent_from_child[:3, 3].tolist())
    turn = Quaternion(*Rotation.from_matrix(link.parent_from_child[:3, :3]).as_quat().tolist())
    return TransformStamped(header_of(stamp_ns, link.parent), link.child, Transform(shift, turn))

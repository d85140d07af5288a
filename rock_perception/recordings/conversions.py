"""From incoming messages to arrays and geometry.

Only plain attributes are read, so the messages may be rosbags' or rclpy's.
"""

import re
from typing import Any

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from rock_perception.errors import InputError
from rock_perception.events.windows import SECOND_NS
from rock_perception.geometry.camera import COEFFICIENTS, Camera
from rock_perception.geometry.known_calibration import KnownCalibration
from rock_perception.geometry.rig import SensorName
from rock_perception.geometry.transforms import Link, rigid_motion

MAX_IMAGE_SIDE_PX = 4096

_DRIVER_DEFAULT = (346, 346, 173, 130)  # fx, fy, cx, cy
_MODEL_ALIASES = {'': 'plumb_bob', 'fisheye': 'equidistant'}
_RGB_CHANNELS = {
    'mono8': [0, 0, 0], 'rgb8': [0, 1, 2], 'rgba8': [0, 1, 2],
    'bgr8': [2, 1, 0], 'bgra8': [2, 1, 0],
    'mono16': [0, 0, 0], 'rgb16': [0, 1, 2],  # libcaer_driver's frames
}  # fmt: skip
_GENERIC_ENCODINGS = {
    'mono8': '8UC1', 'mono16': '16UC1', 'rgb8': '8UC3', 'bgr8': '8UC3',
    'rgba8': '8UC4', 'bgra8': '8UC4', 'rgb16': '16UC3',
}  # fmt: skip


def stamp_ns_of(message: Any) -> int:
    return int(message.header.stamp.sec) * SECOND_NS + int(message.header.stamp.nanosec)


def frame_of(message: Any) -> str:
    """Without the leading slash that ROS 1 allowed."""
    return message.header.frame_id.lstrip('/')


def camera_of(info: Any) -> Camera:
    """The lens in a CameraInfo. Where it holds no real calibration, the error says why."""
    fx, _, cx, _, fy, cy, *_ = (float(value) for value in info.k)
    distortion = [float(value) for value in info.d]
    model: Any = _MODEL_ALIASES.get(info.distortion_model, info.distortion_model)
    if not np.isfinite([fx, fy, cx, cy, *distortion]).all():
        raise InputError('its CameraInfo holds NaN or infinity')
    if fx <= 0 or fy <= 0:
        raise InputError('its CameraInfo has no focal length, which means uncalibrated')
    if (fx, fy, cx, cy) == _DRIVER_DEFAULT and not any(distortion):
        raise InputError('its CameraInfo is the one that the driver invents when it has none')
    if not (0 < info.width <= MAX_IMAGE_SIDE_PX and 0 < info.height <= MAX_IMAGE_SIDE_PX):
        raise InputError(f'its CameraInfo is for an image of {info.width}x{info.height} pixels')
    if not (0 < cx < info.width and 0 < cy < info.height):
        raise InputError('its CameraInfo puts the optical centre outside the image')
    count = len(COEFFICIENTS.get(model, ()))
    if not count or any(distortion[count:]):
        raise InputError(
            f'its CameraInfo has the lens model {model!r} with {len(distortion)} coefficients, '
            f'and not one of {", ".join(COEFFICIENTS)}'
        )
    coefficients = tuple((distortion + [0.0] * count)[:count])
    return Camera(int(info.width), int(info.height), fx, fy, cx, cy, model, coefficients)


def learn_camera_info(calibration: KnownCalibration, sensor: SensorName, info: Any) -> None:
    calibration.set_frame(sensor, frame_of(info))
    try:
        calibration.set_camera(sensor, camera_of(info))
    except InputError as error:
        calibration.reject_camera(sensor, str(error))


def learn_image(calibration: KnownCalibration, sensor: SensorName, image: Any) -> None:
    calibration.set_size(sensor, (image.width, image.height))
    if frame_of(image):
        calibration.set_frame(sensor, frame_of(image))


def link_of(stamped: Any) -> Link:
    """One TransformStamped of a TF message."""
    shift, turn = stamped.transform.translation, stamped.transform.rotation
    shift_m, quaternion = (shift.x, shift.y, shift.z), (turn.x, turn.y, turn.z, turn.w)
    parent, child = frame_of(stamped), stamped.child_frame_id.lstrip('/')
    if not (np.isfinite(shift_m).all() and 0.99 < np.hypot.reduce(quaternion) < 1.01):
        raise InputError(f'The transform from {parent} to {child} is not a rigid motion.')
    turned = Rotation.from_quat(quaternion).as_matrix()
    return Link(parent, child, rigid_motion(turned, np.array(shift_m)))


def pixels_of(image: Any) -> np.ndarray:
    """An Image as (height, width), or (height, width, channels). It may share the memory."""
    generic = _GENERIC_ENCODINGS.get(image.encoding, image.encoding)
    layout = re.fullmatch(r'(8[US]|16[US]|32[SF]|64F)C([1-9])', generic)
    if layout is None:
        raise InputError(f'Images in the encoding {image.encoding!r} are not supported.')
    kind = {'U': 'u', 'S': 'i', 'F': 'f'}[layout[1][-1]] + str(int(layout[1][:-1]) // 8)
    stored, channels = np.dtype(('>' if image.is_bigendian else '<') + kind), int(layout[2])
    data, row_bytes = np.frombuffer(image.data, np.uint8), image.width * channels * stored.itemsize
    if not (0 < row_bytes <= image.step and 0 < image.height * image.step == len(data)):
        raise InputError(f'An image of {image.width}x{image.height} pixels has {len(data)} bytes.')
    rows = np.ascontiguousarray(data.reshape(image.height, image.step)[:, :row_bytes])
    pixels = rows.view(stored).astype(kind, copy=False)
    return pixels if channels == 1 else pixels.reshape(image.height, image.width, channels)


def event_stack_of(image: Any) -> np.ndarray:
    """As (channels, height, width) int8."""
    if not image.encoding.startswith('8SC'):
        raise InputError(f'An image in the encoding {image.encoding!r} is not an event stack.')
    planes = cv2.transpose(pixels_of(image).reshape(image.height * image.width, -1))
    return planes.reshape(-1, image.height, image.width)


def rgb_of(image: Any) -> np.ndarray:
    if image.encoding not in _RGB_CHANNELS:
        raise InputError(f'Colour in the encoding {image.encoding!r} is not supported. Use rgb8.')
    pixels = np.atleast_3d(pixels_of(image))
    if pixels.itemsize == 2:
        pixels = (pixels >> 8).astype(np.uint8)
    return pixels if image.encoding == 'rgb8' else pixels.take(_RGB_CHANNELS[image.encoding], 2)


def depth_m_of(image: Any, depth_scale_m: float) -> np.ndarray:
    """Float32 metres, NaN where nothing was measured. The scale is for 16-bit images alone."""
    scale_m = {'16UC1': depth_scale_m, 'mono16': depth_scale_m, '32FC1': 1.0}.get(image.encoding)
    if scale_m is None:
        raise InputError(f'Depth in the encoding {image.encoding!r} is neither 16UC1 nor 32FC1.')
    depth_m = pixels_of(image) * np.float32(scale_m)
    depth_m[(depth_m <= 0) | np.isinf(depth_m)] = np.nan
    return depth_m

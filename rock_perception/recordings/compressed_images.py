"""Images as image_transport compresses them, made into plain Image messages."""

import struct
from io import BytesIO
from typing import Any

import numpy as np
from PIL import Image

from rock_perception.errors import InputError
from rock_perception.recordings.conversions import MAX_IMAGE_SIDE_PX, frame_of, stamp_ns_of
from rock_perception.recordings.message_types import IMAGE, deserialize
from rock_perception.recordings.messages import image_message

IMAGE_TYPES = (IMAGE, 'sensor_msgs/msg/CompressedImage')

_DEPTH_HEADER = struct.Struct('<4xff')  # how compressedDepth made whole numbers of 1 / depth


def decode_image(data: bytes, msgtype: str) -> Any:
    """An Image, from a message of one of IMAGE_TYPES."""
    message = deserialize(data, msgtype)
    if msgtype == IMAGE:
        return message
    plain = image_message(_pixels(message), stamp_ns_of(message), frame_of(message))
    return deserialize(plain, IMAGE)


def _pixels(message: Any) -> np.ndarray:
    data = message.data.tobytes()
    if 'compressedDepth' not in message.format:
        return _picture(data)
    if 'rvl' in message.format:
        raise InputError("RVL depth is not supported. Set compressedDepth's format to png.")
    levels = _picture(data[_DEPTH_HEADER.size :])
    if not message.format.startswith('32FC1'):
        return levels
    scale, offset = _DEPTH_HEADER.unpack_from(data)
    with np.errstate(all='ignore'):
        depth_m = scale / (levels.astype(np.float32) - offset)
    return np.where(levels, depth_m, np.nan).astype(np.float32)


def _picture(data: bytes) -> np.ndarray:
    """Grey of 8 or 16 bits, or RGB. OpenCV would allocate first, and fill a cut JPEG with grey."""
    try:
        with Image.open(BytesIO(data), formats=('JPEG', 'PNG', 'TIFF')) as picture:
            if max(picture.size) > MAX_IMAGE_SIDE_PX:
                raise InputError(f'An image has a side of over {MAX_IMAGE_SIDE_PX} pixels.')
            if picture.mode.startswith('I'):
                return np.asarray(picture).astype(np.uint16)
            return np.asarray(picture if picture.mode == 'L' else picture.convert('RGB'))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError('A compressed image is corrupt, or is neither JPEG nor PNG.') from error

"""Colour images in any encoding that cv_bridge knows, and in the usual ones if it is broken."""

import subprocess
import sys
from typing import Any

import numpy as np

from rock_perception.errors import InputError
from rock_perception.nodes.status import Level, Status
from rock_perception.recordings.conversions import rgb_of

_TRIAL = """
import cv_bridge, numpy
bridge = cv_bridge.CvBridge()
bridge.imgmsg_to_cv2(bridge.cv2_to_imgmsg(numpy.zeros((2, 2, 3), 'uint8'), 'bgr8'), 'rgb8')
"""


def cv_bridge_status() -> Status:
    """Under the wrong NumPy it imports and then crashes, so another process tries it."""
    trial = subprocess.run([sys.executable, '-c', _TRIAL], capture_output=True, check=False)
    if trial.returncode == 0:
        return Status(Level.OK, f'It works with NumPy {np.__version__}.')
    cause, remedy = 'is not installed', 'Install ros-$ROS_DISTRO-cv-bridge.'
    if b"No module named 'cv_bridge'" not in trial.stderr:
        cause = f'does not work with NumPy {np.__version__} here'
        remedy = (
            'Before Lyrical it needs NumPy 1 and OpenCV 4: '
            'pip install "numpy<2" "opencv-python-headless<4.12".'
        )
    message = f'cv_bridge {cause}, so only RGB, BGR and grey colour images can be read. {remedy}'
    return Status(Level.WARN, message)


class ColorReader:
    def __init__(self) -> None:
        self.status = cv_bridge_status()
        self._bridge = None
        if self.status.level is Level.OK:
            from cv_bridge import CvBridge

            self._bridge = CvBridge()

    def __call__(self, image: Any) -> np.ndarray:
        if self._bridge is None:
            return rgb_of(image)
        try:
            # Asked for the encoding that an image already has, it would still copy it.
            wanted = 'passthrough' if image.encoding == 'rgb8' else 'rgb8'
            rgb = self._bridge.imgmsg_to_cv2(image, wanted)
        except (TypeError, ValueError, AttributeError) as error:  # CvBridgeError is a TypeError
            raise InputError(f'A {image.encoding!r} colour image is unreadable: {error}') from error
        if not rgb.size or rgb.shape != (image.height, image.width, 3):
            raise InputError(f'A colour image does not hold {image.width}x{image.height} pixels.')
        return rgb

"""A stand-in for the little of cv_bridge that the nodes use: 8-bit colour, to RGB."""

from types import SimpleNamespace

import numpy as np

_RGB = {'rgb8': [0, 1, 2], 'bgr8': [2, 1, 0]}


class CvBridge:
    def cv2_to_imgmsg(self, pixels, encoding):
        height, width = pixels.shape[:2]
        return SimpleNamespace(height=height, width=width, encoding=encoding, data=pixels.tobytes())

    def imgmsg_to_cv2(self, image, desired_encoding):
        if image.encoding not in _RGB:
            raise TypeError(f'Unrecognized image encoding [{image.encoding}]')
        pixels = np.ndarray((image.height, image.width, 3), np.uint8, image.data)
        return pixels if desired_encoding == 'passthrough' else pixels[..., _RGB[image.encoding]]

"""The colour network, and what it learns from."""

import cv2
import numpy as np
from torch import Tensor, nn
from torch.nn import functional

from rock_perception.classes import Surface
from rock_perception.learning.networks import Network
from rock_perception.learning.networks.losses import rock_losses, rock_targets
from rock_perception.learning.networks.unet import Convolution, UNet
from rock_perception.learning.samples import ColorSample, window

CROP_PX = (192, 192)
EDGE_ROCK_WEIGHT = 0.3


class ColorNetwork(Network):
    """A picture in; each pixel's logit of rock out."""

    input_names = ('picture',)

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(Convolution(3, 32, size=6, stride=2), Convolution(32, 32, size=1))
        self.unet = UNet(widths=(32, 32, 64, 96, 96), depths=(1, 1, 1, 1))
        self.head = nn.Conv2d(32, 4, 1)

    def forward(self, picture: Tensor) -> Tensor:
        # In logarithms, a shadow or a dimmer lamp shifts a texture and does not flatten it.
        features = self.unet(self.stem((picture / 100 + 0.15).log()))
        return functional.pixel_shuffle(self.head(features), 2)

    def example(self, sample: ColorSample, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """A crop, as another camera might have seen it under another lamp."""
        cut = window(sample.surface.shape, CROP_PX, rng)
        picture = cut(sample.picture.transpose(2, 0, 1)).astype(np.float32)
        if rng.random() < 0.2:
            blur_px = rng.uniform(0.4, 1.2)
            picture = np.stack([cv2.GaussianBlur(plane, (0, 0), blur_px) for plane in picture])
        grey = picture.mean(axis=0)
        picture = grey + np.float32(rng.lognormal(0, 0.25)) * (picture - grey)
        picture *= np.float32(rng.lognormal(0, 0.2) * rng.lognormal(0, 0.05, (3, 1, 1)))
        if rng.random() < 0.25:
            picture += rng.uniform(0, 5) * rng.standard_normal(grey.shape, np.float32)
        surface = cut(sample.surface)
        return {
            'picture': np.clip(picture, 0, 255),
            **rock_targets(surface == Surface.ROCK.value, surface, surface > 0, EDGE_ROCK_WEIGHT),
        }

    def losses(self, output: Tensor, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        return rock_losses(output[:, 0], batch)

"""The papers' U-Net: four levels at 256x256, for colour pictures and event images alike."""

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from rock_perception.classes import Surface
from rock_perception.events.stack import GREY_PER_EVENT, STEPS_PER_EVENT
from rock_perception.inference import color
from rock_perception.inference.activity import PRESENT_CHANNEL
from rock_perception.inference.model import BLOCK_PX, padded
from rock_perception.inference.segmentation import OUTPUT_CHANNELS, ROCK, SURE_SIGNAL
from rock_perception.learning.networks import Network
from rock_perception.learning.networks.losses import rock_losses
from rock_perception.learning.samples import ColorSample, Sample

SIZE_PX = (256, 256)
LEVELS = 4


class ClassicNetwork(Network):
    input_names = ('picture',)
    crops_per_view = 1

    def __init__(self, width: int = 64) -> None:
        super().__init__()
        self.unet = nn.Sequential(_Level(3, width, LEVELS), nn.Conv2d(width, 1, 1))

    def forward(self, picture: Tensor) -> Tensor:
        return self.unet(picture / 255)

    def example(self, sample: Sample, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """The whole view, squeezed as it will be in use. The papers name no augmentation."""
        if isinstance(sample, ColorSample):
            block_px, picture = color.BLOCK_PX, sample.picture.transpose(2, 0, 1)
            picture = padded(picture, block_px)
        else:
            block_px, stack = BLOCK_PX, torch.from_numpy(padded(sample.left)).float()
            picture = _event_picture(stack[None])[0].numpy()
        surface = padded(sample.surface[None], block_px)[0]
        surface = cv2.resize(surface, SIZE_PX, interpolation=cv2.INTER_NEAREST_EXACT)
        return {
            'picture': np.stack([cv2.resize(plane, SIZE_PX) for plane in picture.astype('f4')]),
            'rock': (surface == Surface.ROCK.value).astype(np.float32),
            'weight': (surface > 0).astype(np.float32),
        }

    def losses(self, output: Tensor, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        return rock_losses(output[:, 0], batch)

    def models(self, task: str) -> dict[str, nn.Module]:
        return {'color': _OnPictures(self.unet), 'segmentation': _OnEvents(self.unet)}


class _OnPictures(nn.Module):
    """With the input and output of `ColorNetwork`."""

    def __init__(self, unet: nn.Module) -> None:
        super().__init__()
        self.unet = unet

    def forward(self, picture: Tensor) -> Tensor:
        logit = self.unet(functional.interpolate(picture, SIZE_PX, mode='bilinear') / 255)
        return functional.interpolate(logit, picture.shape[2:], mode='bilinear')


class _OnEvents(_OnPictures):
    """With those of `SegmentationNetwork`. It knows no kinds, and leaves noise to the checks."""

    def forward(self, stack: Tensor) -> Tensor:
        rock = functional.pixel_unshuffle(super().forward(_event_picture(stack)), 2)
        rest = torch.zeros(1, OUTPUT_CHANNELS - ROCK.stop, 1, 1)
        rest[:, -2:] = 2 * SURE_SIGNAL  # the kind OTHER, and the signal
        return torch.cat([rock, rest + 0 * rock[:, :1]], 1)


def _event_picture(stack: Tensor) -> Tensor:
    events = stack[:, PRESENT_CHANNEL, None] / STEPS_PER_EVENT
    return torch.cat([(128 + GREY_PER_EVENT * events).clamp(0, 255)] * 3, 1)


class _Level(nn.Module):
    def __init__(self, inputs: int, width: int, levels: int) -> None:
        super().__init__()
        deeper = _Level(width, 2 * width, levels - 1) if levels > 1 else _twice(width, 2 * width)
        self.enter, self.leave = _twice(inputs, width), _twice(2 * width, width)
        self.below = nn.Sequential(
            nn.MaxPool2d(2), deeper, nn.ConvTranspose2d(2 * width, width, 2, 2)
        )

    def forward(self, image: Tensor) -> Tensor:
        image = self.enter(image)
        return self.leave(torch.cat([image, self.below(image)], 1))


def _twice(inputs: int, outputs: int) -> nn.Module:
    first, second = (nn.Conv2d(n, outputs, 3, padding=1) for n in (inputs, outputs))
    for convolution in first, second:
        nn.init.kaiming_normal_(convolution.weight)
    return nn.Sequential(first, nn.ReLU(), second, nn.ReLU())

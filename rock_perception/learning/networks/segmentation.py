"""The segmentation network, and what it learns from."""

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from rock_perception.classes import Surface
from rock_perception.events.stack import PICTURE_CHANNELS, STEADY_CHANNEL, STEPS_PER_EVENT
from rock_perception.inference.segmentation import KINDS, OUTPUT_CHANNELS, ROCK, SIGNAL
from rock_perception.learning.networks import Network
from rock_perception.learning.networks.losses import rock_losses, rock_targets
from rock_perception.learning.networks.unet import Convolution, UNet
from rock_perception.learning.samples import JUST_VISIBLE, EventSample, window

CROP_PX = 160
# The steady picture comes twice, the second time for faint wires. Eight channels also suit int8.
HALF_SATURATION_EVENTS = (1.5, 2.0, 2.5, 3.0, 3.5, 4.0, 2.5, 0.5)
EDGE_ROCK_WEIGHT = 0.1
WIDEST_HOLE_PX = 25
HOLE_WEIGHT = 4.0
BLINDED_SHARE = 0.05


class SegmentationNetwork(Network):
    """An event stack in; logits out, at half size, in the order that `Segmenter` reads."""

    input_names = ('stack',)
    integer_layers = ('/stem/', '/unet/')

    def __init__(self) -> None:
        super().__init__()
        self.knee = nn.Buffer(STEPS_PER_EVENT * torch.tensor(HALF_SATURATION_EVENTS)[:, None, None])
        self.stem = nn.Sequential(
            Convolution(len(self.knee), 32, size=4, stride=2), Convolution(32, 16, size=1)
        )
        self.unet = UNet(widths=(16, 32, 64, 96), depths=(2, 1, 2))
        self.head = nn.Conv2d(16, OUTPUT_CHANNELS, 1)

    def forward(self, stack: Tensor) -> Tensor:
        # Contrast and thresholds vary tenfold between mines and cameras, so compress the counts.
        stack = torch.cat([stack, stack[:, STEADY_CHANNEL:]], 1)
        return self.head(self.unet(self.stem(stack / (stack.abs() + self.knee))))

    def example(self, sample: EventSample, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """A crop, turned and mirrored at random, with its targets."""
        cut = window(sample.surface.shape, (CROP_PX, CROP_PX), rng)
        stack = cut(sample.left[:PICTURE_CHANNELS])
        surface, signal = cut(sample.surface), cut(sample.signal)
        if rng.random() < BLINDED_SHARE:
            stack, signal = _blinded(stack, signal, rng)
        # Rock that cannot be seen is taught as not rock, so that every doubt ends on the safe side.
        visible = signal >= JUST_VISIBLE * 0.6
        rock = visible & (surface == Surface.ROCK.value)
        kind = cv2.dilate(surface * visible, np.ones((2, 2), np.uint8))[1::2, 1::2]
        targets = rock_targets(rock, surface, (surface > 0) | ~visible, EDGE_ROCK_WEIGHT)
        # Holes have few pixels, but the best drill sites. Their rims count as much as they do.
        targets['weight'][_holes_and_rims(surface) & visible] *= HOLE_WEIGHT
        return {
            'stack': stack * np.float32(rng.lognormal(0, 0.15)),
            **targets,
            'kind': kind.astype(np.int64) * sample.simulated,
            'signal': (signal[::2, ::2] >= JUST_VISIBLE).astype(np.float32),
        }

    def losses(self, output: Tensor, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        scores = rock_losses(functional.pixel_shuffle(output[:, ROCK], 2)[:, 0], batch)
        kind = (batch['kind'] - Surface.STRAP.value).clamp(min=-1)
        kind_loss = functional.cross_entropy(
            output[:, KINDS], kind, ignore_index=-1, reduction='sum'
        )
        signal_loss = functional.binary_cross_entropy_with_logits(
            output[:, SIGNAL], batch['signal']
        )
        scores['loss'] = scores['loss'] + 0.3 * kind_loss / kind.numel() + 0.15 * signal_loss
        return scores


def _holes_and_rims(surface: np.ndarray) -> np.ndarray:
    others = (surface != Surface.STRAP.value).view(np.uint8)
    _, parts, boxes, _ = cv2.connectedComponentsWithStats(others)
    small = boxes[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]].max(axis=1) <= WIDEST_HOLE_PX
    holes = small[parts] & (surface == Surface.ROCK.value)
    return cv2.dilate(holes.view(np.uint8), np.ones((3, 3), np.uint8)) > 0


def _blinded(
    stack: np.ndarray, signal: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Mud over some or all of the view: no picture, only noise with the events' own statistics."""
    pixels = stack.reshape(len(stack), -1)[:, rng.permutation(signal.size)].reshape(stack.shape)
    noise = pixels * (rng.random(signal.shape) < rng.uniform(-0.1, 1.5))
    # Rectification spreads each event over its neighbours, by a share that varies.
    across, down = rng.uniform(0, 0.5, 2)
    kernel = np.outer((down, 1 - down), (across, 1 - across)) * rng.uniform(0.3, 1)
    noise = np.stack([cv2.filter2D(plane.astype(np.int16), -1, kernel) for plane in noise])
    # The steady picture averages noise away, though never all of it.
    steady = cv2.GaussianBlur(noise[STEADY_CHANNEL], (0, 0), rng.uniform(0.3, 0.8))
    noise[STEADY_CHANNEL] = steady * rng.uniform(0.6, 1.4)
    rows, columns = np.indices(signal.shape)
    row, column = rng.uniform(-CROP_PX / 2, 1.5 * CROP_PX, 2)
    covered = np.hypot(rows - row, columns - column) < rng.uniform(0.5, 2) * CROP_PX
    return np.where(covered, noise, stack).astype(np.int8), signal * ~covered

"""The stereo network, and what it learns from."""

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from rock_perception.events.stack import FADING_CHANNELS, STEPS_PER_EVENT
from rock_perception.inference.cost_volume import EVIDENCE_CHANNELS
from rock_perception.inference.stereo import network_inputs
from rock_perception.learning.networks import Network
from rock_perception.learning.networks.unet import Convolution, UNet
from rock_perception.learning.samples import JUST_VISIBLE, EventSample, filled_out

CROP_PX = (128, 192)
FILTERS = 8
FLOOR = 0.003  # keeps ratios of feature power quiet where there are no events
LOST_PX = 6.0  # beyond this, one wrong match is as bad as another
MISMATCHED_SHARE = 0.04
WIDEST_SEARCH_PX = 128


class StereoNetwork(Network):
    """Refines a coarse match. Gives disparity and the log of its spread, in pixels, at half size.

    Both eyes pass through the same learned filters, each of which gives a value and its slope
    along the row. For a small further shift s, a filter's matching cost is (difference + s *
    slope) squared. The U-Net reads those costs beside the coarse volume, and decides how far to
    trust each filter and each neighbour.
    """

    input_names = ('left', 'aligned_right', 'coarse_px', 'evidence')
    integer_layers = ('/stem/stem.1/', '/unet/')  # the costs and the answer need finer steps
    crops_per_view = 3

    def __init__(self) -> None:
        super().__init__()
        self.column_filters, self.row_filters = map(nn.Parameter, _values_and_slopes())
        self.stem = nn.Sequential(
            Convolution(4 * FILTERS + EVIDENCE_CHANNELS + 2, 32, size=1), Convolution(32, 32)
        )
        self.unet = UNet(widths=(32, 48, 64), depths=(1, 1))
        self.head = nn.Conv2d(32, 8, 3, padding=1)
        nn.init.zeros_(self.head.weight)

    def forward(
        self, left: Tensor, aligned_right: Tensor, coarse_px: Tensor, evidence: Tensor
    ) -> Tensor:
        left_value, left_slope = self._filtered(left).chunk(2, 1)
        right_value, right_slope = self._filtered(aligned_right).chunk(2, 1)
        difference, slope = left_value - right_value, left_slope + right_slope
        products = (
            difference * slope,
            difference * difference,
            left_slope * right_slope,
            slope * slope,
        )
        pull, mismatch, agreement, power = (functional.avg_pool2d(p, 2) for p in products)
        power = power + mismatch + FLOOR
        costs = 3 * pull / power, 2 * mismatch / power, 4 * agreement / power, power.log() / 4

        bumps = coarse_px - _smoothed(coarse_px)
        shape = (
            functional.softsign(2 * bumps),
            functional.softsign(coarse_px - _smoothed(coarse_px, 7)),
        )
        features = self.unet(self.stem(torch.cat([*costs, evidence, *shape], 1)))
        step_px, log_spread = functional.pixel_shuffle(self.head(features).float(), 2).chunk(2, 1)
        start_px = functional.interpolate(coarse_px, scale_factor=2.0, mode='bilinear')
        return torch.cat([start_px + step_px, log_spread], 1)

    def _filtered(self, stack: Tensor) -> Tensor:
        """At half size. Down the columns and then along the rows is a third of the work."""
        kernel = self.column_filters / STEPS_PER_EVENT
        columns = functional.conv2d(stack, kernel, None, (2, 1), (2, 0))
        return functional.conv2d(columns, self.row_filters, None, (1, 2), (0, 2))

    def example(self, sample: EventSample, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """A crop with a shifted right eye, so that disparity cannot be guessed from the left."""
        assert (
            sample.right is not None
            and sample.disparity_px is not None
            and sample.seen_by_both is not None
        )
        (height, width), (rows, columns) = np.maximum(sample.surface.shape, CROP_PX), CROP_PX
        top, left_x = rng.integers(height - rows + 1), rng.integers(width - columns + 1)
        least_px = int(np.nanmin(sample.disparity_px, initial=WIDEST_SEARCH_PX))
        right_x = int(np.clip(left_x - rng.integers(-8, max(least_px - 1, 1)), 0, width - columns))
        upright, gain = rng.choice([1, -1]), np.float32(rng.lognormal(0, 0.15))

        def crop(image: np.ndarray, x: int) -> np.ndarray:
            part = filled_out(image[..., top : top + rows, x : x + columns], CROP_PX)
            return np.ascontiguousarray(part[..., ::upright, :])

        left, right = crop(sample.left, left_x), crop(sample.right, right_x)
        if rng.random() < MISMATCHED_SHARE:
            right = _spoiled(right, rng)
        true_px = crop(sample.disparity_px, left_x)
        measured = true_px > 0
        true_px = np.where(measured, true_px, least_px) - np.float32(left_x - right_x)
        visible = crop(sample.signal, left_x) >= JUST_VISIBLE / 2
        matchable = visible & crop(sample.seen_by_both, left_x) & (np.arange(columns) >= true_px)
        # Now and then the search stops short, as it does when something comes too near.
        usual_px = np.median(true_px[measured]) if measured.any() else least_px
        disparities = max(8, int(usual_px * rng.uniform(0.85, 4) + rng.uniform(0, 30)))
        inputs = network_inputs(left, right, min(disparities, WIDEST_SEARCH_PX))
        inputs['left'], inputs['aligned_right'] = (
            gain * inputs['left'],
            gain * inputs['aligned_right'],
        )
        return {
            **inputs,
            'true_px': true_px.astype(np.float32),
            'measured': measured.astype(np.float32),
            'matchable': cv2.erode(matchable.view(np.uint8), np.ones((1, 3), np.uint8)).astype(
                np.float32
            ),
        }

    def losses(self, output: Tensor, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        disparity_px, log_spread = functional.interpolate(
            output, scale_factor=2.0, mode='bilinear'
        ).unbind(1)
        error_px, matchable = (disparity_px - batch['true_px']).abs(), batch['matchable']
        # The logarithm spends the network's effort on the many small errors, not the few lost ones.
        fit = (torch.log1p(error_px / 0.25) * (0.1 * batch['measured'] + 0.9 * matchable)).mean()
        surprise = error_px.detach().clamp(0.01, LOST_PX) * torch.exp(-log_spread)
        laplace = ((surprise + log_spread) * batch['measured']).mean()
        close = ((error_px < 0.25) * matchable).sum() / matchable.sum().clamp(min=1)
        return {'loss': fit + 0.2 * laplace, 'accuracy': close}


def _smoothed(image: Tensor, size: int = 3) -> Tensor:
    return functional.avg_pool2d(image, size, 1, size // 2, count_include_pad=False)


def _values_and_slopes() -> tuple[Tensor, Tensor]:
    """To start from: four bands of time, each at two scales, with their derivatives along x."""
    offsets = torch.arange(6) - 2.5
    bands = torch.zeros(4, FADING_CHANNELS)
    for band, (slow, fast) in enumerate(((0, None), (1, 0), (3, 1), (5, 3))):
        bands[band, slow] = 1
        if fast is not None:
            bands[band, fast] = -1
    sigma_px = torch.tensor([0.8, 1.4]).repeat_interleave(len(bands))[:, None]
    bells = torch.softmax(-(offsets**2) / (2 * sigma_px**2), 1)
    columns = bands.repeat(2, 1)[:, :, None] * bells[:, None]
    rows = [torch.eye(FILTERS)[:, :, None] * taps for taps in (bells, bells * offsets / sigma_px)]
    return columns[..., None], torch.cat(rows)[:, :, None]


def _spoiled(stack: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A right eye that cannot be matched: on another clock, knocked, or partly covered in mud."""
    if rng.random() < 0.6:
        return np.roll(
            stack, (rng.choice([-1, 1]) * rng.integers(3, 40), rng.integers(-20, 20)), (1, 2)
        )
    rows, columns = np.indices(stack.shape[1:])
    row, column = rng.uniform(0, stack.shape[1:])
    return stack * (np.hypot(rows - row, columns - column) > rng.uniform(20, 150))

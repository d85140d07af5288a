"""A slim U-Net, shaped for the CPU: widths in sixteens, strided convolutions, and added skips."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional


class Convolution(nn.Module):
    """With batch norm and ReLU. Its weight is kept as a matrix, which Muon can optimise."""

    def __init__(self, inputs: int, outputs: int, size: int = 3, stride: int = 1) -> None:
        super().__init__()
        self.matrix = nn.Parameter(nn.init.kaiming_normal_(torch.empty(outputs, size**2 * inputs)))
        self.norm = nn.BatchNorm2d(outputs)
        self.size, self.stride = size, stride

    def forward(self, image: Tensor) -> Tensor:
        kernel = self.matrix.view(len(self.matrix), self.size, self.size, -1).permute(0, 3, 1, 2)
        image = functional.conv2d(image, kernel, None, self.stride, (self.size - 1) // 2)
        return functional.relu(self.norm(image), inplace=True)


class Residual(nn.Sequential):
    def forward(self, image: Tensor) -> Tensor:
        return image + super().forward(image)


class UNet(nn.Module):
    """Takes and gives `widths[0]` channels. Each further width is a level of half the size."""

    def __init__(self, widths: Sequence[int], depths: Sequence[int]) -> None:
        super().__init__()
        self.down, self.narrow, self.merge = nn.ModuleList(), nn.ModuleList(), nn.ModuleList()
        for (fine, coarse), depth in zip(pairwise(widths), depths, strict=True):
            blocks = (Residual(Convolution(coarse, coarse)) for _ in range(depth))
            self.down.append(nn.Sequential(Convolution(fine, coarse, stride=2), *blocks))
            self.narrow.insert(0, Convolution(coarse, fine, size=1))
            self.merge.insert(0, Convolution(fine, fine))

    def forward(self, image: Tensor) -> Tensor:
        skips = []
        for down in self.down:
            skips.append(image)
            image = down(image)
        for narrow, merge in zip(self.narrow, self.merge, strict=True):
            image = merge(skips.pop() + functional.interpolate(narrow(image), scale_factor=2.0))
        return image

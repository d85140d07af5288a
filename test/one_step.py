"""One training step. Under torchrun, each process saves the gradient that it went by."""

from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch

from rock_perception.learning import training
from rock_perception.learning.batches import Lessons
from rock_perception.learning.networks.classic import ClassicNetwork
from rock_perception.learning.ranks import joined_ranks
from rock_perception.learning.recipe import Recipe
from rock_perception.learning.samples import ColorSample


def plain(grey, surface):
    return ColorSample(np.full((32, 32, 3), grey, np.uint8), np.full((32, 32), surface, np.uint8))


def gradient(ranks, folder):
    """The papers' network has no batch norm and no random crops, so any sharing gives the same."""
    torch.manual_seed(0)
    # Rock, and no label: opposite labels would cancel, and leave only rounding to compare.
    network, samples = ClassicNetwork(width=2), [partial(plain, 40, 1), partial(plain, 200, 0)]
    recipe, folder = Recipe(optimiser='adam', steps=1, batch=2), folder / f'of_{ranks.count}'
    folder.mkdir(exist_ok=True)
    with patch.object(training, '_has_bfloat16', return_value=False):
        list(training.Trainer(network, Lessons(samples, samples), recipe, ranks).fit(folder))
    return torch.cat([weight.grad.flatten() for weight in network.parameters()]).cpu().numpy()


if __name__ == '__main__':
    with joined_ranks() as ranks:
        np.save(f'gradient_{ranks.own}.npy', gradient(ranks, Path()))

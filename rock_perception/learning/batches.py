"""Which samples each step trains on, and how they become tensors."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from rock_perception.learning.networks import Network
from rock_perception.learning.recipe import Recipe
from rock_perception.learning.samples import LazySample, Sample

CACHED_SHARE_OF_MEMORY = 0.25


@dataclass(frozen=True)
class Lessons:
    training: Sequence[LazySample]
    validation: Sequence[LazySample]
    rehearsal: Sequence[LazySample] = ()  # simulated roofs, to mix in with a data set

    def epoch_steps(self, recipe: Recipe) -> int:
        return math.ceil(len(self.training) / (recipe.batch - self._rehearsed(recipe)))

    def of_step(self, step: int, recipe: Recipe) -> list[LazySample]:
        """Each sample comes once an epoch, in a new order that the seed and the step decide."""
        rehearsed = self._rehearsed(recipe)
        return [
            *_dealt(self.training, step, recipe.batch - rehearsed, recipe.seed),
            *_dealt(self.rehearsal, step, rehearsed, recipe.seed),
        ]

    def _rehearsed(self, recipe: Recipe) -> int:
        """Even a small batch has a simulated roof, as long as that leaves room for a sample."""
        if not (self.rehearsal and recipe.simulated_share):
            return 0
        return min(max(int(recipe.batch * recipe.simulated_share), 1), recipe.batch - 1)


def _dealt(samples: Sequence[LazySample], step: int, count: int, seed: int) -> list[LazySample]:
    places = [divmod(i, len(samples)) for i in range((step - 1) * count, step * count)]
    orders = {
        epoch: np.random.default_rng([seed, epoch]).permutation(len(samples))
        for epoch in {epoch for epoch, _ in places}
    }
    return [samples[orders[epoch][place]] for epoch, place in places]


class SampleCache:
    """Keeps samples until a share of the memory is full, and reads the rest each time."""

    def __init__(self, processes: int = 1) -> None:
        memory = os.sysconf('SC_PAGE_SIZE') * os.sysconf('SC_PHYS_PAGES')
        self._free_bytes = CACHED_SHARE_OF_MEMORY * memory / processes
        self._kept: dict[LazySample, Sample] = {}

    def __call__(self, read: LazySample) -> Sample:
        if read in self._kept:
            return self._kept[read]
        sample = read()
        if self._free_bytes > 0:
            self._free_bytes -= sum(getattr(part, 'nbytes', 0) for part in vars(sample).values())
            self._kept[read] = sample
        return sample


def make_batch(
    network: Network, samples: Sequence[Sample], rng: np.random.Generator
) -> dict[str, Tensor]:
    examples = [network.example(sample, rng) for sample in samples]
    device = next(network.parameters()).device
    return {k: torch.from_numpy(np.stack([e[k] for e in examples])).to(device) for k in examples[0]}

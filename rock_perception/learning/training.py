"""The training loop, for every network."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from rock_perception.errors import InputError
from rock_perception.learning.batches import Lessons, SampleCache, make_batch
from rock_perception.learning.checkpoints import Progress, load_checkpoint, save_checkpoint
from rock_perception.learning.curves import write_curves
from rock_perception.learning.muon import Muon
from rock_perception.learning.networks import Network
from rock_perception.learning.ranks import Ranks
from rock_perception.learning.recipe import Recipe
from rock_perception.learning.samples import LazySample

WARM_UP_STEPS = 50
NORM_SHARE = 0.02  # of the steps so far; batch norm's statistics are noisy over just ten batches
VALIDATED_EXAMPLES = 256  # bounds the cost of a check


class Trainer:
    def __init__(self, network: Network, lessons: Lessons, recipe: Recipe, ranks: Ranks) -> None:
        if recipe.batch % ranks.count:
            raise InputError(f'Choose a batch that {ranks.count} processes can share evenly.')
        self.network = network.to(ranks.device)
        self.lessons, self.recipe, self.ranks = lessons, recipe, ranks
        self.steps = recipe.steps or recipe.epochs * lessons.epoch_steps(recipe)
        self._optimisers = _optimisers(network, recipe)
        self._read = SampleCache(ranks.count)

    def fit(self, folder: Path) -> Iterator[int]:
        """Yield each step's number, and end with the weights that validated best.

        It carries on from the folder's checkpoint, exactly as if it had never stopped.
        """
        checkpoint, progress, recipe = folder / 'checkpoint.npz', Progress(), self.recipe
        if checkpoint.exists():
            progress = load_checkpoint(checkpoint, self.network, self._optimisers)
        self.ranks.wait()
        check_steps = recipe.check_steps or self.lessons.epoch_steps(recipe)
        recent: list[dict[str, float]] = []
        while progress.step < self.steps and progress.checks_since_best < (
            recipe.patience or math.inf
        ):
            progress.step += 1
            recent.append(self._learn(progress.step))
            if progress.step % check_steps == 0 or progress.step == self.steps:
                self._check(progress, recent)
                recent.clear()
                if self.ranks.leads:
                    save_checkpoint(checkpoint, progress, self.network, self._optimisers)
                    write_curves(progress.curves, folder)
            yield progress.step
        self.network.load_state_dict(progress.best_weights)

    def _learn(self, step: int) -> dict[str, float]:
        recipe, ranks, parameters = self.recipe, self.ranks, list(self.network.parameters())
        chosen = self.lessons.of_step(step, recipe)[ranks.own :: ranks.count]
        self.network.train().zero_grad()
        for layer in self.network.modules():
            if isinstance(layer, torch.nn.BatchNorm2d):
                layer.momentum = min(0.1, 1 / (NORM_SHARE * step))
        scores = self._score(chosen, np.random.default_rng([recipe.seed, step, ranks.own]))
        scores['loss'].backward()
        ranks.average([p.grad for p in parameters if p.grad is not None])
        if not torch.nn.utils.clip_grad_norm_(parameters, 2.0).isfinite():
            raise InputError(f'Training blew up at step {step}. Lower the learning_rate.')
        for optimiser in self._optimisers:
            optimiser.param_groups[0]['lr'] = recipe.learning_rate * self._pace(step)
            optimiser.step()
        return {name: score.item() for name, score in scores.items()}

    def _pace(self, step: int) -> float:
        if not self.recipe.decay_share:
            return 1.0
        remaining = (self.steps + 1 - step) / (self.recipe.decay_share * self.steps)
        return min(step / min(WARM_UP_STEPS, self.steps / 10), remaining, 1)

    @torch.no_grad()
    def _check(self, progress: Progress, recent: list[dict[str, float]]) -> None:
        """Every process validates the same weights and crops, so all stop at the same step."""
        self.ranks.average([b for b in self.network.buffers() if b.is_floating_point()])
        held_out, rng = self.lessons.validation, np.random.default_rng(0)
        count = min(VALIDATED_EXAMPLES, len(held_out) * self.network.crops_per_view)
        chosen = [held_out[i * len(held_out) // count] for i in range(count)]
        self.network.eval()
        scores = defaultdict(list)
        for first in range(0, count, self.recipe.batch):
            for name, score in self._score(chosen[first : first + self.recipe.batch], rng).items():
                scores[f'validation_{name}'].append(score.item())
        for name in recent[0]:
            scores[f'training_{name}'] = [row[name] for row in recent]
        means = {name: float(np.mean(values)) for name, values in scores.items()}
        progress.curves.append({'step': progress.step, **means})
        if progress.checks_since_best == 0:
            progress.best_weights = {k: v.clone() for k, v in self.network.state_dict().items()}

    def _score(self, chosen: Sequence[LazySample], rng: np.random.Generator) -> dict[str, Tensor]:
        batch = make_batch(self.network, [self._read(sample) for sample in chosen], rng)
        inputs = [
            batch[name].contiguous(memory_format=torch.channels_last)
            for name in self.network.input_names
        ]
        device = self.ranks.device.type
        with torch.autocast(device, torch.bfloat16, enabled=_has_bfloat16(device)):
            output = self.network(*inputs)
        return self.network.losses(output.float(), batch)


def _has_bfloat16(device: str) -> bool:
    """Without the instructions it is emulated, and slower than float32."""
    if device == 'cuda':
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def _optimisers(network: Network, recipe: Recipe) -> list[torch.optim.Optimizer]:
    """Muon takes the hidden convolutions, and leaves norms, filters and heads to Adam."""
    if recipe.optimiser == 'adam':
        return [torch.optim.AdamW(network.parameters(), weight_decay=recipe.weight_decay)]
    matrices = [p for p in network.parameters() if p.ndim == 2]
    others = [p for p in network.parameters() if p.ndim != 2]
    dtype = torch.bfloat16 if _has_bfloat16(matrices[0].device.type) else torch.float32
    return [
        Muon(matrices, recipe.weight_decay, dtype),
        torch.optim.Adam(others, betas=(0.9, 0.99)),
    ]

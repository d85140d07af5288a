"""The training loop, for either network."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from rock_perception.learning.recipe import Schedule
from rock_perception.learning.samples import Sample
from rock_perception.learning.segmentation import SegmentationNetwork
from rock_perception.learning.stereo import StereoNetwork

Network = SegmentationNetwork | StereoNetwork

WARM_UP_STEPS = 50
DECAY_SHARE = 0.7
CHECKPOINT_STEPS = 500


def fit(
    network: Network, training: Sequence[Sample], validation: Sequence[Sample],
    schedule: Schedule, seed: int, folder: Path,
) -> Iterator[int]:  # fmt: skip
    """Train, from the folder's checkpoint if it has one, and yield each step's number."""
    checkpoint = folder / f'{network.task}.checkpoint.npz'
    first_step = load_checkpoint(network, checkpoint) if checkpoint.exists() else 0
    network.to('cuda' if torch.cuda.is_available() else 'cpu')
    optimisers, losses = _optimisers(network, schedule), []
    for step in range(first_step + 1, schedule.steps + 1):
        rng = np.random.default_rng([seed, step])
        chosen = [training[i] for i in rng.integers(len(training), size=schedule.batch)]
        loss = _score(network.train(), make_batch(network, chosen, rng))['loss']
        network.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        remaining = (schedule.steps + 1 - step) / (DECAY_SHARE * schedule.steps)
        for optimiser in optimisers:
            optimiser.param_groups[0]['lr'] = schedule.learning_rate * min(
                step / WARM_UP_STEPS, remaining, 1
            )
            optimiser.step()
        losses.append(loss.item())
        if step % CHECKPOINT_STEPS == 0 or step == schedule.steps:
            figures = {
                'step': step,
                'training_loss': np.mean(losses),
                **validate(network, validation),
            }
            with (folder / f'{network.task}.log.jsonl').open('a') as log:
                print(json.dumps(figures), file=log)
            _save_checkpoint(network, step, checkpoint)
            losses.clear()
        yield step


def make_batch(
    network: Network, samples: Sequence[Sample], rng: np.random.Generator
) -> dict[str, Tensor]:
    examples = [network.example(sample, rng) for sample in samples]
    device = next(network.parameters()).device
    return {k: torch.from_numpy(np.stack([e[k] for e in examples])).to(device) for k in examples[0]}


@torch.no_grad()
def validate(network: Network, samples: Sequence[Sample]) -> dict[str, float]:
    rng = np.random.default_rng(0)
    batches = (make_batch(network, samples[i : i + 16], rng) for i in range(0, len(samples), 16))
    scores = [_score(network.eval(), batch) for batch in batches]
    return {name: float(np.mean([score[name].item() for score in scores])) for name in scores[0]}


def load_checkpoint(network: Network, path: Path) -> int:
    """Restore the weights, and give the step that they had reached."""
    with np.load(path, allow_pickle=False) as file:
        network.load_state_dict(
            {name: torch.from_numpy(file[name]) for name in network.state_dict()}
        )
        return int(file['step'])


def _save_checkpoint(network: Network, step: int, path: Path) -> None:
    """The optimisers' momentum is left out: it comes back within a few steps."""
    weights = {name: value.cpu().numpy() for name, value in network.state_dict().items()}
    with path.with_suffix('.part').open('wb') as file:
        np.savez(file, step=step, **weights)
    path.with_suffix('.part').replace(path)


def _score(network: Network, batch: dict[str, Tensor]) -> dict[str, Tensor]:
    inputs = [
        batch[name].contiguous(memory_format=torch.channels_last) for name in network.input_names
    ]
    device = inputs[0].device.type
    # On a processor without bfloat16 instructions it is emulated, and slower than float32.
    fast = device == 'cuda' or torch.cpu._is_avx512_bf16_supported()
    with torch.autocast(device, torch.bfloat16, enabled=fast):
        output = network(*inputs)
    return network.losses(output.float(), batch)


def _optimisers(network: Network, schedule: Schedule) -> list[torch.optim.Optimizer]:
    """Muon for the hidden convolutions, and Adam for norms, filters and heads."""
    matrices = [p for p in network.parameters() if p.ndim == 2]
    others = [p for p in network.parameters() if p.ndim != 2]
    return [
        torch.optim.Muon(
            matrices, weight_decay=schedule.weight_decay, adjust_lr_fn='match_rms_adamw'
        ),
        torch.optim.Adam(others, betas=(0.9, 0.99)),
    ]

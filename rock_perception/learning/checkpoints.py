"""Where a run has got to, as plain arrays: a checkpoint is never unpickled."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import torch
from numpy.lib.npyio import NpzFile
from torch import Tensor, nn
from torch.optim import Optimizer

from rock_perception.errors import InputError

CHECKPOINT_VERSION = 1


@dataclass
class Progress:
    step: int = 0
    curves: list[dict[str, float]] = field(default_factory=list)  # a row for each validation
    best_weights: dict[str, Tensor] = field(default_factory=dict)

    @property
    def checks_since_best(self) -> int:
        losses = [row['validation_loss'] for row in self.curves]
        return len(losses) - 1 - int(np.argmin(losses)) if losses else 0


def save_checkpoint(
    path: Path, progress: Progress, network: nn.Module, optimisers: Sequence[Optimizer]
) -> None:
    groups = {'weights': network.state_dict(), 'best': progress.best_weights}
    for index, optimiser in enumerate(optimisers):
        for parameter, state in optimiser.state_dict()['state'].items():
            groups[f'{index}.{parameter}'] = state
    arrays = {f'{g}/{k}': v.cpu().numpy() for g, group in groups.items() for k, v in group.items()}
    record = {'version': CHECKPOINT_VERSION, 'step': progress.step, 'curves': progress.curves}
    with path.with_suffix('.part').open('wb') as file:
        np.savez(file, record=json.dumps(record), **arrays)
    path.with_suffix('.part').replace(path)


def load_checkpoint(path: Path, network: nn.Module, optimisers: Sequence[Optimizer]) -> Progress:
    groups: dict[str, dict[str, Tensor]] = defaultdict(dict)
    try:
        with path.open('rb') as packed, NpzFile(packed, allow_pickle=False) as file:
            record = json.loads(str(file['record']))
            for key in set(file) - {'record'}:
                group, name = key.split('/')
                groups[group][name] = torch.from_numpy(file[key])
        if record['version'] != CHECKPOINT_VERSION:
            raise ValueError(f'it has version {record["version"]}')
        network.load_state_dict(groups['weights'])
    except (BadZipFile, EOFError, KeyError, RuntimeError, ValueError) as error:
        raise InputError(
            f'{path} is damaged, or of another network or release. Delete it to start again.'
        ) from error
    for index, optimiser in enumerate(optimisers):
        empty = optimiser.state_dict()
        state = {i: groups[f'{index}.{i}'] for i in empty['param_groups'][0]['params']}
        optimiser.load_state_dict({**empty, 'state': state})
    return Progress(record['step'], record['curves'], groups['best'])

"""The processes that torchrun starts, each of which takes a share of every batch."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

import torch
from torch import Tensor, distributed


@dataclass(frozen=True)
class Ranks:
    """The defaults are a process that trains alone."""

    own: int = 0
    count: int = 1

    @property
    def leads(self) -> bool:
        """Only this one writes files."""
        return self.own == 0

    @property
    def device(self) -> torch.device:
        if torch.cuda.is_available():
            return torch.device('cuda', int(os.environ.get('LOCAL_RANK', 0)))
        return torch.device('cpu')

    def wait(self) -> None:
        if self.count > 1:
            distributed.barrier()

    def average(self, tensors: list[Tensor]) -> None:
        """In place, and in one exchange."""
        if self.count > 1 and tensors:
            flat = torch.cat([tensor.flatten() for tensor in tensors])
            distributed.all_reduce(flat)
            totals = flat.split([tensor.numel() for tensor in tensors])
            for tensor, total in zip(tensors, totals, strict=True):
                tensor.copy_(total.view_as(tensor) / self.count)


@contextmanager
def joined_ranks() -> Iterator[Ranks]:
    if not distributed.is_torchelastic_launched():
        yield Ranks()
        return
    if torch.cuda.is_available():
        torch.cuda.set_device(Ranks().device)
    # The others wait while the first simulates scenes, which can take an hour.
    distributed.init_process_group(timeout=timedelta(hours=12))
    try:
        yield Ranks(distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()

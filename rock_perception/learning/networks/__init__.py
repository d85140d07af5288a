"""The networks in torch. Each also says how a sample becomes an example, and what its loss is."""

from typing import Any

import numpy as np
from torch import Tensor, nn


class Network(nn.Module):
    input_names: tuple[str, ...]
    integer_layers: tuple[str, ...] = ()  # those that are exported in int8, by their ONNX names
    crops_per_view = 6  # about how many examples it takes to cover a sample

    def example(self, sample: Any, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """The inputs and targets that one sample gives, varied at random."""
        raise NotImplementedError

    def losses(self, output: Tensor, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        """The `loss` to minimise, and an `accuracy` from 0 to 1."""
        raise NotImplementedError

    def models(self, task: str) -> dict[str, nn.Module]:
        """What to export, by the task of the stage that will load it."""
        return {task: self}

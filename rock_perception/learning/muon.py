"""Muon: momentum, with each matrix's step made nearly orthogonal (Jordan et al., 2024).

Torch's own works in bfloat16 alone, which most CPUs emulate, nearly doubling a step's time.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.95
QUINTIC = 3.4445, -4.7750, 2.0315  # five passes bring every singular value near 1
PASSES = 5
ADAM_STEP_SIZE = 0.2  # so that one learning rate serves both optimisers


class Muon(torch.optim.Optimizer):
    def __init__(self, matrices: Iterable[Tensor], weight_decay: float, dtype: torch.dtype) -> None:
        super().__init__(matrices, {'lr': 0.0, 'weight_decay': weight_decay})
        self._dtype = dtype

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for matrix in group['params']:
            momentum = self.state[matrix].setdefault('momentum', torch.zeros_like(matrix))
            momentum.lerp_(matrix.grad, 1 - MOMENTUM)
            step = _orthogonal(matrix.grad.lerp(momentum, MOMENTUM).to(self._dtype))
            matrix.mul_(1 - group['lr'] * group['weight_decay'])
            matrix.sub_(step, alpha=group['lr'] * ADAM_STEP_SIZE * max(matrix.shape) ** 0.5)


def _orthogonal(matrix: Tensor) -> Tensor:
    if len(matrix) > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    (a, b, c), matrix = QUINTIC, matrix / (matrix.norm() + 1e-7)
    for _ in range(PASSES):
        gram = matrix @ matrix.T
        matrix = a * matrix + (b * gram + c * gram @ gram) @ matrix
    return matrix

"""Muon (Jordan et al. 2024): momentum, orthogonalized, for a network's weight matrices.

torch.optim.Muon iterates in bfloat16, one matrix at a time, which on a CPU costs more than the
forward and backward passes. This one stacks matrices of one shape and stays in float32.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.95
WEIGHT_DECAY = 0.05
NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)


class Muon(torch.optim.Optimizer):
    def __init__(self, matrices: Iterable[Tensor], lr: float) -> None:
        by_shape = defaultdict(list)
        for matrix in matrices:
            by_shape[matrix.shape].append(matrix)
        super().__init__([{"params": group} for group in by_shape.values()], {"lr": lr})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            directions = []
            for matrix in group["params"]:
                momentum = self.state[matrix].setdefault("momentum", torch.zeros_like(matrix))
                momentum.lerp_(matrix.grad, 1 - MOMENTUM)
                directions.append(matrix.grad.lerp(momentum, MOMENTUM))
            updates = orthogonalize(torch.stack(directions))
            size = 0.2 * max(updates.shape[1:]) ** 0.5  # makes steps as large as Adam's
            for matrix, update in zip(group["params"], updates, strict=True):
                matrix.mul_(1 - group["lr"] * WEIGHT_DECAY).sub_(update, alpha=group["lr"] * size)


def orthogonalize(matrices: Tensor) -> Tensor:
    """Push every singular value towards 1, and keep the singular vectors."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalize(matrices.mT).mT
    a, b, c = NEWTON_SCHULZ
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(5):
        gram = matrices @ matrices.mT
        matrices = a * matrices + (b * gram + c * gram @ gram) @ matrices
    return matrices

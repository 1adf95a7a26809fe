"""A kernel that is a sum: of all inputs together, of each input alone, and of some pairs."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from hdgp_core.arrays import Array
from hdgp_core.gp.average import AveragedPosterior
from hdgp_core.gp.dataset import as_array
from hdgp_core.gp.kernels import RadialKernel
from hdgp_core.gp.posterior import Posterior
from hdgp_core.gp.spectral import NEGLIGIBLE_EXPONENT

BLOCK_CELLS = {"cpu": 100_000, "cuda": 50_000_000}  # to stay in a cache, or to fill a GPU


@dataclass(frozen=True)
class StructuredKernel:
    """k = amplitude · (joint(x) + Σ wⱼ·SE(xⱼ) + Σ wᵢⱼ·SE(xᵢ, xⱼ)).

    The weights and the joint kernel's own amplitude sum to 1.
    """

    joint: RadialKernel
    main_weights: Tensor  # (d,)
    main_lengthscales: Tensor  # (d,)
    pairs: Tensor  # (p, 2), of inputs. A pair can be there more than once, at other lengthscales.
    pair_weights: Tensor  # (p,)
    pair_lengthscales: Tensor  # (p, 2)
    amplitude: float = 1.0

    @classmethod
    def without_pairs(
        cls, joint: RadialKernel, main_weights: Tensor, main_lengthscales: Tensor
    ) -> "StructuredKernel":
        none = main_weights.new_zeros(0, 2)
        return cls(joint, main_weights, main_lengthscales, none.long(), none[:, 0], none)

    def __call__(self, left: Tensor, right: Tensor) -> Tensor:
        joint = self.joint(left, right)
        alone = self.main_weights.nonzero()
        weights = self.main_weights[alone[:, 0]]
        main = sum_of_terms(left, right, alone, self.main_lengthscales[alone], weights)
        if len(self.pairs):
            joint = joint + sum_of_terms(
                left, right, self.pairs, self.pair_lengthscales, self.pair_weights
            )
        return self.amplitude * (joint + main)

    def gram(self, inputs: Tensor) -> Tensor:
        return self(inputs, inputs).fill_diagonal_(self.amplitude)

    def summary_lengthscales(self, spread: Tensor) -> Tensor:
        """Those of the SE kernel that loses as much correlation between two rows, in each input."""

        def lost(lengthscales: Tensor, deviations: Tensor) -> Tensor:
            return -torch.expm1(-torch.log1p(2 * (deviations / lengthscales) ** 2) / 2)

        total = self.joint.amplitude * lost(self.joint.lengthscales, spread)
        total += self.main_weights * lost(self.main_lengthscales, spread)
        by_pair = self.pair_weights[:, None] * lost(self.pair_lengthscales, spread[self.pairs])
        total.index_add_(0, self.pairs.flatten(), by_pair.flatten())
        return spread * (2 / torch.expm1(-2 * torch.log1p(-total))).sqrt()

    def frequencies(self, rng: Generator, count: int) -> Array:
        """(count, d) draws from the kernel's spectrum, in radians."""
        by_pair = self.main_weights.new_zeros(len(self.pairs), len(self.main_weights))
        by_pair.scatter_(1, self.pairs, 1 / self.pair_lengthscales)
        by_term = as_array(torch.vstack([(1 / self.main_lengthscales).diag(), by_pair]))
        weights = as_array(torch.cat([self.main_weights, self.pair_weights]))
        scales = by_term[rng.choice(len(weights), count, p=weights / weights.sum())]
        is_joint = rng.random((count, 1)) < self.joint.amplitude
        separate = scales * rng.normal(size=scales.shape)
        return np.where(is_joint, self.joint.frequencies(rng, count), separate)

    def describe(self, scale: Tensor) -> dict[str, Any]:
        return {
            "type": "structured",
            "joint": self.joint.describe(scale),
            "joint_weight": self.joint.amplitude,
            "main_weights": self.main_weights.tolist(),
            "main_lengthscales": (self.main_lengthscales * scale).tolist(),
            "pairs": self.pairs.tolist(),
            "pair_weights": self.pair_weights.tolist(),
            "pair_lengthscales": (self.pair_lengthscales * scale[self.pairs]).tolist(),
        }


def pairs_of(posterior: Posterior) -> list[tuple[int, int]]:
    """The pairs of inputs that have terms of their own in most of the model, by weight."""
    average, weights = AveragedPosterior.of(posterior), Counter[tuple[int, int]]()
    for weight, member in zip(average.weights, average.members, strict=True):
        if isinstance(kernel := getattr(member, "kernel", None), StructuredKernel):
            weights.update(dict.fromkeys(map(tuple, kernel.pairs.tolist()), weight))
    return sorted(pair for pair, weight in weights.items() if weight > 0.5)


def sum_of_terms(
    left: Tensor, right: Tensor, inputs: Tensor, lengthscales: Tensor, weights: Tensor
) -> Tensor:
    """A weighted sum of SE kernels. Each row of `inputs` lists the few that one of them reads."""
    scales = (lengthscales * 2**0.5).reciprocal()
    left, right = (
        (side[..., inputs] * scales).movedim(-1, 0).contiguous() for side in (left, right)
    )
    size = max(BLOCK_CELLS[left.device.type] // max(right[0].numel(), 1), 1)

    def block(rows: Tensor) -> Tensor:
        gaps = (
            here.unsqueeze(-2) - there.unsqueeze(-3)
            for here, there in zip(rows, right, strict=True)
        )
        exponent = next(gaps).square().neg_()
        for gap in gaps:
            exponent.addcmul_(gap, gap, value=-1)
        return exponent.clamp_(min=NEGLIGIBLE_EXPONENT).exp_() @ weights

    return torch.cat([block(rows) for rows in left.split(size, -2)], -2)

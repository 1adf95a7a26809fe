"""A GP that conditions each prediction on the nearest rows alone. Its kernel may be rough."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, get_args

import torch
from scipy.spatial import KDTree
from torch import Tensor

from hdgp_core.gp.dataset import as_array
from hdgp_core.gp.kernels import Matern52

NEIGHBOURS = 32
Shape = Literal["product_exponential", "exponential", "matern"]
SHAPES = get_args(Shape)
LEAST_NOISE_RATIO = 1e-9
# A tree is far quicker than comparing all pairs, unless many inputs count.
MOST_TREE_INPUTS, COUNTING_SPREAD = 10, 0.1
COMPARED_AT_ONCE = 2**23  # pairs
TIE_BREAK = 1e-6  # in lengthscales


@dataclass(frozen=True)
class LocalKernel:
    """exp(-Σ|Δ|/ℓ), exp(-ρ) or Matérn 5/2. Draws from the first two have no slope anywhere."""

    shape: Shape
    lengthscales: Tensor
    amplitude: float

    def __call__(self, left: Tensor, right: Tensor) -> Tensor:
        return self.amplitude * self.correlation(left, right)

    def correlation(self, left: Tensor, right: Tensor) -> Tensor:
        # A matrix product would leave round-off at zero, which a rough kernel's kink magnifies.
        rho = torch.cdist(
            left / self.lengthscales,
            right / self.lengthscales,
            p=1 if self.shape == "product_exponential" else 2,
            compute_mode="donot_use_mm_for_euclid_dist",
        )
        return Matern52.profile(rho.square())[0] if self.shape == "matern" else (-rho).exp()


@dataclass(frozen=True, eq=False)
class NeighbourSearch:
    """Finds the nearest rows, by the distance in lengthscales."""

    inputs: Tensor
    lengthscales: Tensor

    @torch.no_grad()
    def __call__(self, points: Tensor, count: int = NEIGHBOURS) -> Tensor:
        """(points, count) indices, the nearest first. Fewer, if there are fewer rows."""
        count, scaled = min(count, len(self.inputs)), self._scaled(points)
        if self._tree is not None:
            return torch.from_numpy(self._tree.query(as_array(scaled), range(1, count + 1))[1])
        norms = self._rows.square().sum(1)
        blocks = [
            torch.addmm(norms, block, self._rows.mT, alpha=-2).topk(count, largest=False).indices
            for block in scaled.split(max(COMPARED_AT_ONCE // len(norms), 1))
        ]
        return torch.cat(blocks)

    def _scaled(self, points: Tensor) -> Tensor:
        return (points - self.inputs[0]) / self.lengthscales

    @cached_property
    def _rows(self) -> Tensor:
        """Each is shifted, or round-off would choose among the rows of a grid that are as near."""
        rows, columns = (torch.arange(size).to(self.inputs) for size in self.inputs.shape)
        offsets = torch.outer(rows, (columns + math.pi).sqrt()).frac_()
        return self._scaled(self.inputs).add_(offsets, alpha=TIE_BREAK)

    @cached_property
    def _tree(self) -> KDTree | None:
        spread = self._rows.std(0, correction=0)
        if not spread.is_cpu or (spread > COUNTING_SPREAD * spread.max()).sum() > MOST_TREE_INPUTS:
            return None
        return KDTree(as_array(self._rows), 32, balanced_tree=False)


def local_moments(
    among: Tensor, cross: Tensor, residuals: Tensor, noise: Tensor
) -> tuple[Tensor, Tensor]:
    """Each point's mean, and the variance that its neighbours explain.

    `among` is their covariance (q, k, k), and the rest are (q, k). The results are written so that
    their first derivatives are right without going through the solve, which is far quicker.
    """
    among = among + torch.diag_embed(noise + LEAST_NOISE_RATIO * among[:, :1, 0])
    with torch.no_grad():
        solved = torch.linalg.solve(among, torch.stack([cross, residuals], -1))
    weights, alpha = solved.unbind(-1)
    pulled = (among @ weights[..., None])[..., 0]
    mean = (weights * residuals + (cross - pulled) * alpha).sum(-1)
    return mean, (weights * (2 * cross - pulled)).sum(-1)

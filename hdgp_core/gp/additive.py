"""A sum of SE kernels, each on its own few inputs (Kandasamy et al. 2015)."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from scipy.optimize import Bounds
from torch import Tensor

from hdgp_core.arrays import Array
from hdgp_core.gp import algebra
from hdgp_core.gp.dataset import Dataset, as_array
from hdgp_core.gp.exact import ExactPosterior
from hdgp_core.gp.fitted import FittedGP
from hdgp_core.gp.kernels import squared_distances
from hdgp_core.gp.likelihood import factorize, log_density
from hdgp_core.gp.minimizer import minimize

STEPS, PRIOR_WIDTH, START_NOISE = 15, 3.0, 0.01  # the width is that of each log variance


@dataclass(frozen=True)
class AdditiveKernel:
    order: Tensor  # (d,): successive runs of `size` of these inputs form the groups
    size: int
    lengthscale: float
    variances: Tensor  # one for each group

    @property
    def amplitude(self) -> float:
        return float(self.variances.sum())

    def parts(self, left: Tensor, right: Tensor) -> Tensor:
        """Each group's correlations, (groups, n, m)."""
        return (-0.5 * squared_distances(self._grouped(left), self._grouped(right))).exp()

    def __call__(self, left: Tensor, right: Tensor) -> Tensor:
        return torch.tensordot(self.variances, self.parts(left, right), 1)

    def gram(self, inputs: Tensor) -> Tensor:
        return self(inputs, inputs)

    def summary_lengthscales(self, spread: Tensor) -> Tensor:
        """Those of the SE kernel with the same curvature."""
        shares = self.variances[self.order.argsort() // self.size] / self.amplitude
        return self.lengthscale / shares.sqrt()

    def frequencies(self, rng: Generator, count: int) -> Array:
        groups = rng.choice(len(self.variances), count, p=as_array(self.variances) / self.amplitude)
        member = as_array(self.order).argsort() // self.size == groups[:, None]
        return member * rng.normal(size=member.shape) / self.lengthscale

    def describe(self, scale: Tensor) -> dict[str, Any]:
        return {
            "type": "additive",
            "groups": [group.tolist() for group in self.order.split(self.size)],
            "lengthscales": (self.lengthscale * scale).tolist(),
            "weights": (self.variances / self.amplitude).tolist(),
        }

    def _grouped(self, points: Tensor) -> Tensor:
        padding = -len(self.order) % self.size
        padded = torch.nn.functional.pad(points[:, self.order] / self.lengthscale, (0, padding))
        return padded.unflatten(1, (-1, self.size)).transpose(0, 1)


def fit_additive(
    data: Dataset, order: Array, size: int, lengthscale: float
) -> FittedGP[ExactPosterior]:
    """The most probable variances and noise, for given groups and lengthscale."""
    began, groups = time.perf_counter(), -(-data.dimension // size)
    indices = torch.as_tensor(order, device=data.inputs.device)
    centre = np.log(np.append(np.full(groups, 1 / groups), START_NOISE))
    shape = AdditiveKernel(indices, size, lengthscale, data.tensor(np.exp(centre[:-1])))
    parts = shape.parts(data.inputs, data.inputs).flatten(1)

    def objective(logs: Array) -> tuple[float, Array]:
        values, pull = np.exp(logs), (logs - centre) / PRIOR_WIDTH**2
        gram = (data.tensor(values[:-1]) @ parts).view(data.rows, -1)
        factor, _ = factorize(gram, values[-1])
        alpha = algebra.solve(factor, data.targets)
        surprise = algebra.lower_surprise(factor, alpha)
        half_trace = float(surprise.trace()) / 2
        slopes = np.append(as_array(parts @ surprise.flatten()) - half_trace, half_trace)
        loss = pull @ (logs - centre) / 2 - log_density(factor, float(data.targets @ alpha))
        return loss, slopes * values + pull

    reached, stop = minimize(objective, centre, Bounds(-16, 6), STEPS)
    *variances, noise = np.exp(reached)
    kernel = AdditiveKernel(indices, size, lengthscale, data.tensor(np.array(variances)))
    posterior = ExactPosterior.of(
        data, kernel, noise, (kernel.variances @ parts).view(data.rows, -1)
    )
    return FittedGP(posterior, stop, time.perf_counter() - began)

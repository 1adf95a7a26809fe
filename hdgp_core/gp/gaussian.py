"""Conditioning and drawing from a joint normal law, whichever posterior gave it."""

import torch
from numpy.random import Generator
from torch import Tensor

from hdgp_core.arrays import Array
from hdgp_core.gp.dataset import as_array
from hdgp_core.gp.likelihood import factorize


def conditioned(
    mean: Tensor, covariance: Tensor, observed: Tensor, noise: Tensor
) -> tuple[Tensor, Tensor]:
    """The law of the later entries, once the first m are measured with that noise variance."""
    m = observed.shape[-1]
    factor = torch.linalg.cholesky(covariance[..., :m, :m] + noise.diag_embed())
    cross = torch.linalg.solve_triangular(factor, covariance[..., :m, m:], upper=False)
    news = torch.linalg.solve_triangular(factor, (observed - mean[..., :m])[..., None], upper=False)
    return mean[..., m:] + (cross.mT @ news)[..., 0], covariance[..., m:, m:] - cross.mT @ cross


def draws(mean: Tensor, covariance: Tensor, noise: float, count: int, rng: Generator) -> Array:
    """(points, count), each with independent noise of that variance."""
    factor = as_array(factorize(covariance, noise)[0])
    return as_array(mean)[:, None] + factor @ rng.normal(size=(len(mean), count))

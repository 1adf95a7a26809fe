"""A posterior as it would be without some of its rows, with the same hyperparameters."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from hdgp_core.arrays import Array
from hdgp_core.gp.average import AveragedPosterior
from hdgp_core.gp.exact import ExactPosterior
from hdgp_core.gp.long import LongPosterior
from hdgp_core.gp.posterior import Posterior


def without_rows(posterior: Posterior, held: Array) -> Posterior:
    """Only for predicting: its `data` may still list the rows where `held` is true."""
    if isinstance(posterior, LongPosterior):
        return posterior.without(held)
    if isinstance(posterior, AveragedPosterior):
        members = tuple(without_rows(member, held) for member in posterior.members)
        return replace(posterior, members=members)
    whole = posterior
    assert isinstance(whole, ExactPosterior)
    units = whole.alpha.new_zeros(int(held.sum()), len(held))
    units[np.arange(len(units)), np.flatnonzero(held)] = 1
    forgotten = torch.linalg.qr(whole.whitened(units.mT))[0]
    known = whole.whitened(whole.data.targets[:, None])
    known = known - forgotten @ (forgotten.mT @ known)
    alpha = torch.linalg.solve_triangular(whole._factor.mT, known, upper=True)[:, 0]
    parts = whole.data, whole.kernel, whole.noise, whole.jitter, whole._factor
    return _Forgetful(*parts, alpha, forgotten)


@dataclass(frozen=True)
class _Forgetful(ExactPosterior):
    """Nothing is factored again: once whitened, leaving rows out is a projection."""

    forgotten: Tensor  # orthonormal columns

    def whitened(self, columns: Tensor) -> Tensor:
        whitened = super().whitened(columns)
        return whitened - self.forgotten @ (self.forgotten.mT @ whitened)

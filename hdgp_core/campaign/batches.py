"""Choosing a batch, one point after another, by BoTorch's log noisy expected improvement."""

import warnings
from collections.abc import Callable

import numpy as np
import torch

from hdgp_core.arrays import Array
from hdgp_core.gp.dataset import as_array
from hdgp_core.models.fit import Fit

BASELINE_ROWS, MOST_PENDING, SAMPLES, BLOCK = 24, 64, 128, 256


def tempered(values: Array) -> Array:
    """Values to maximize, with those under the median on a logarithmic scale.

    How badly the worst experiments failed would otherwise set the model's amplitude, and so send
    the search after uncertainty. The better half keeps its shape.
    """
    middle = np.median(values)
    lead = (values - middle) / (values.max() - middle or np.ptp(values))
    return np.where(lead < 0, -np.log1p(np.abs(lead)), lead)


def noisy_improvement(fit: Fit, X: Array, seed: int) -> Callable[[Array, Array], Array]:
    """A function that scores candidates, given the pending rows. The fit's target is maximized.

    The baseline is pruned here, by upper bound, since BoTorch would draw from the global
    generator to do it.
    """
    import botorch

    known = np.unique(X, axis=0)
    mean, std = fit.predict(known)
    baseline = torch.as_tensor(known[np.argsort(-(mean + std), kind="stable")[:BASELINE_ROWS]])
    # BoTorch's smoothing constants assume a target of order 1.
    objective = botorch.acquisition.LinearMCObjective(
        torch.tensor([1 / fit.data.y_scale], dtype=torch.float64)
    )
    model = fit.to_botorch()

    @torch.no_grad()
    def score(candidates: Array, pending: Array) -> Array:
        with warnings.catch_warnings(action="ignore"):  # BoTorch reports its own jitter
            acquisition = botorch.acquisition.qLogNoisyExpectedImprovement(
                model,
                baseline,
                botorch.sampling.SobolQMCNormalSampler(torch.Size([SAMPLES]), seed=seed),
                objective,
                X_pending=torch.as_tensor(pending[-MOST_PENDING:]) if len(pending) else None,
                prune_baseline=False,
                cache_root=False,
            )
            blocks = torch.as_tensor(candidates)[:, None, :].split(BLOCK)
            return as_array(torch.cat([acquisition(block) for block in blocks]))

    return score

"""BoTorch's own models, fitted and searched by BoTorch, as its documentation sets them up."""

import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from hdgp_core.arrays import Array
from hdgp_core.errors import NumericalError
from hdgp_core.gp.dataset import as_array
from hdgp_core.gp.randomness import borrowed_generator
from hdgp_core.optimize.context import Proposal, ProposalContext

RESTARTS, RAW_SAMPLES = 4, 512
TUTORIAL_STEPS = 200  # the limit that BoTorch's tutorials put on the acquisition's search


def stock_botorch(context: ProposalContext) -> Proposal:
    """Proposes points with BoTorch's default GP and LogEI."""
    return _step(context, "SingleTaskGP")


def map_saas(context: ProposalContext) -> Proposal:
    """Proposes points with BoTorch's ensemble of MAP-SAAS models and LogEI."""
    return _step(context, "EnsembleMapSaasSingleTaskGP", maxiter=TUTORIAL_STEPS)


@contextmanager
def _numerical_failures() -> Iterator[None]:
    from botorch.exceptions.errors import ModelFittingError, OptimizationGradientError
    from linear_operator.utils.errors import NanError, NotPSDError

    try:
        yield
    except (ModelFittingError, OptimizationGradientError, NanError, NotPSDError) as error:
        raise NumericalError(str(error)) from error


def _step(context: ProposalContext, model_name: str, **search: int) -> Proposal:
    import botorch
    import gpytorch

    data, began = context.successes, time.perf_counter()
    cube = data.tensor(np.array([np.zeros(data.dimension), np.ones(data.dimension)]))
    seed = int(context.rng.integers(2**31))
    with borrowed_generator(seed), warnings.catch_warnings(action="ignore"), _numerical_failures():
        model = getattr(botorch.models, model_name)(data.inputs, data.targets[:, None])
        botorch.fit_gpytorch_mll(gpytorch.ExactMarginalLogLikelihood(model.likelihood, model))
        seconds, best = time.perf_counter() - began, data.targets.max()
        acquisition = single = botorch.acquisition.LogExpectedImprovement(model, best)
        pending = data.tensor(context.pending) if len(context.pending) else None
        if context.count > 1 or pending is not None:
            acquisition = botorch.acquisition.qLogExpectedImprovement(
                model, best, X_pending=pending
            )
        points, _ = botorch.optim.optimize_acqf(
            acquisition, cube, context.count, RESTARTS, RAW_SAMPLES, search or None
        )

    @torch.no_grad()
    def landscape(where: Array) -> tuple[Array, Array, Array]:
        alone = data.tensor(where)[:, None]
        posterior, worth = model.posterior(alone), single(alone)
        moments = posterior.mean, posterior.variance
        means, variances = (as_array(each).reshape(len(where), -1) for each in moments)
        mean, std = means.mean(1), np.sqrt(variances.mean(1) + means.var(1))  # over an ensemble
        relative = as_array((worth - worth.max()).exp())
        return mean * data.y_scale + data.y_mean, std * data.y_scale, relative

    kernel = getattr(model.covar_module, "base_kernel", model.covar_module)
    lengthscales = np.median(as_array(kernel.lengthscale).reshape(-1, data.dimension), axis=0)
    return Proposal(as_array(points), landscape, lengthscales, fit_seconds=seconds)

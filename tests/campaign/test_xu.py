"""The strategy "xu", against the BoTorch model that the authors' code builds."""

import numpy as np
import pytest
import torch
from botorch.acquisition import UpperConfidenceBound
from botorch.models import SingleTaskGP
from botorch.optim import optimize_acqf
from gpytorch import constraints, kernels, likelihoods, mlls, priors

import hdgp_core as hd
from hdgp_core.optimize.options import XU_INGREDIENTS


def told(X, y, **options):
    study = hd.Study([(0, 1)] * X.shape[1], strategy="xu", **options)
    study.tell(X, y)
    return study


def their_model(fit, X, y):
    """At the hyperparameters that our fit reached."""
    bounded = constraints.Interval(1e-10, 10)
    base = kernels.RBFKernel(ard_num_dims=X.shape[1], lengthscale_constraint=bounded)
    kernel = kernels.ScaleKernel(base, outputscale_prior=priors.GammaPrior(2.0, 0.15))
    likelihood = likelihoods.GaussianLikelihood(noise_prior=priors.GammaPrior(1.1, 0.05))
    targets = torch.tensor((y - y.mean()) / y.std())[:, None]
    model = SingleTaskGP(torch.tensor(X), targets, None, likelihood, kernel, outcome_transform=None)
    base.lengthscale = torch.tensor(fit.lengthscales.clip(max=10 - 1e-9))
    kernel.outputscale = targets.new_tensor(fit.posterior.amplitude)
    likelihood.noise = targets.new_tensor(fit.posterior.noise)
    model.mean_module.constant = targets.new_tensor((fit.data.y_mean - y.mean()) / y.std())
    return model


@pytest.mark.filterwarnings("ignore")
def test_the_fit_is_an_optimum_of_their_objective_and_the_point_one_of_their_ucb(rng):
    X = rng.random((40, 8))
    y = np.sin(4 * X[:, 0]) + X[:, 1] * X[:, 2] + 0.2 * rng.normal(size=40)
    study = told(X, y)
    point = study.ask()
    model = their_model(study.surrogate(), X, y)
    objective = mlls.ExactMarginalLogLikelihood(model.likelihood, model)
    objective(model(*model.train_inputs), model.train_targets).backward()
    assert max(each.grad.abs().max() for each in model.parameters()) < 1e-3
    ucb, bounds = UpperConfidenceBound(model, 1.5), torch.tensor([[0.0] * 8, [1.0] * 8]).double()
    best = optimize_acqf(ucb, bounds, 1, 10, 1000, options={"seed": 0})[1]
    assert ucb(torch.tensor(point).view(1, 1, -1)) > best - 0.01


def test_the_start_alone_decides_whether_the_fit_trains(rng):
    X = rng.random((30, 150))
    dead, alive = (told(X, X[:, 0], start=start) for start in (0.693, "sqrt_d"))
    dead.ask(), alive.ask()
    np.testing.assert_allclose(dead.surrogate().lengthscales, 0.693)
    assert alive.surrogate().lengthscales.argmin() == 0
    assert alive.surrogate().lengthscales.max() <= 30


def test_each_ingredient_changes_what_it_names(rng):
    X = rng.random((30, 20))
    y, fits, points = np.exp(3 * X[:, 0]) * X[:, 1], {}, {}
    for name in (None, *XU_INGREDIENTS):
        study = told(X, y, without=name)
        points[name], fits[name] = study.ask(), study.surrogate()
    assert len(fits["converged fit"].trace) == 31 < len(fits[None].trace)
    assert fits[None].lengthscales.max() <= 10 < fits["bounded lengthscale"].lengthscales.max()
    assert fits["learned mean"].data.y_mean == pytest.approx(y.mean()) != fits[None].data.y_mean
    np.testing.assert_array_equal(fits["converged search"].lengthscales, fits[None].lengthscales)
    assert not np.allclose(points["converged search"], points[None])
    with pytest.raises(hd.InputError, match="Unknown ingredient"):
        told(X, y, without="luck")

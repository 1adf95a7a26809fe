import math

import mpmath
import numpy as np
import pytest
import torch
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF

from hdgp_core.gp.dataset import Dataset
from hdgp_core.gp.kernels import KERNELS
from hdgp_core.gp.likelihood import Likelihood, gradient_magnitude
from hdgp_core.lesson import anatomy, risk, warm_up
from hdgp_core.lesson.autograd import gpytorch_gradients
from hdgp_core.lesson.samples import DESIGNS, hartmann_samples
from hdgp_core.starts import parse_start
from hdgp_core.vanishing.gradients import KernelStart, gradient_curves

LN2 = parse_start("ln2")


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("start", [0.3, "ln2", "sqrt_d"])
@pytest.mark.parametrize("repeat", [False, True])
def test_the_sweep_matches_the_engine(kernel, start, repeat):
    X, y = hartmann_samples(30, 300, [0])
    if repeat:
        X[0, 1], X[0, 3, :40] = X[0, 0], X[0, 2, :40]
    arm, dimensions = KernelStart(kernel, parse_start(start)), [2, 40, 300]
    expected = []
    for d in dimensions:
        lengthscales = torch.full((d,), arm.start.lengthscale(d), dtype=torch.float64)
        slopes = Likelihood(Dataset(X[0, :, :d], y[0], None, None, 0, 1))(
            KERNELS[kernel](lengthscales), math.log(2)
        )
        expected.append(
            math.log10(gradient_magnitude(lengthscales.numpy(), slopes.lengthscale_slopes.numpy()))
        )
    np.testing.assert_allclose(
        gradient_curves(X, y, [arm], dimensions)[0].median, expected, atol=1e-4
    )


def test_a_gradient_below_float64_matches_high_precision():
    X, y = hartmann_samples(4, 300, [0])
    rows, targets = X[0].numpy(), y[0].tolist()
    slopes = [mpmath.mpf(0)] * 300
    for i, j in zip(*np.triu_indices(4, 1), strict=True):
        squares = (rows[i] - rows[j]) ** 2
        pull = targets[i] * targets[j] / (1 + math.log(2)) ** 2 * mpmath.exp(-squares.sum() / 0.02)
        slopes = [
            slope + pull * square / 0.1**3 for slope, square in zip(slopes, squares, strict=True)
        ]
    expected = float(mpmath.log10(mpmath.norm(slopes) * -math.expm1(-0.1) / 4))
    assert expected < -700
    assert gradient_curves(X, y, [KernelStart("se", parse_start(0.1))], [300])[0].median[
        0
    ] == pytest.approx(expected)


def test_gpytorch_agrees_until_it_meets_its_round_off():
    (X, y), arm = hartmann_samples(50, 1000, [0]), KernelStart("se", LN2)
    ours = gradient_curves(X, y, [arm], [10, 50, 1000])[0].median
    theirs = gpytorch_gradients(X[0], y[0], arm, [10, 50], "float64")
    np.testing.assert_allclose(theirs, ours[:2], atol=1e-4)
    # Round-off differs between processors, but none can hold a number this small in float32.
    (lost,) = gpytorch_gradients(X[0], y[0], arm, [1000], "float32")
    assert ours[2] < -60 and (np.isnan(lost) or lost > -46)


@pytest.mark.parametrize("design", DESIGNS)
def test_no_design_rescues_a_constant_start(design):
    X, y = hartmann_samples(64, 300, [0], design)
    assert X.min() >= 0 and X.max() <= 1
    dead, alive = gradient_curves(
        X, y, [KernelStart("se", LN2), KernelStart("se", parse_start("sqrt_d"))], [300]
    )
    assert dead.median[0] < -16 and alive.median[0] > -4
    if design != "Uniform":
        assert (X[0].mul(64).floor().sort(0).values == torch.arange(64)[:, None]).all()


def test_the_lemmas_boundary_lies_where_the_measured_gradient_is_gone():
    X, y = hartmann_samples(30, 1000, [0])
    for kernel in KERNELS:
        measured = anatomy.gradient_map(X, y, kernel, [100, 300, 1000])
        beyond = measured.dimensions >= measured.lemma_dimensions[:, None]
        assert beyond.any() and measured.log10_gradients[beyond].max() < -16
    assert anatomy.dissect(X, KernelStart("se", LN2), 600).typical == pytest.approx(
        10 / math.log(2), rel=0.02
    )


def test_the_calculator_tells_risk_from_safety():
    levels = [risk.assess("se", LN2, d, 100)[0].outlook for d in (20, 120, 300)]
    assert levels == ["safe", "dead for L-BFGS-B", "dead for Adam and L-BFGS-B"]


def test_the_warm_up_matches_scikit_learn_and_is_the_prior_without_points():
    belief = warm_up.warm_up(warm_up.OPENING_POINTS, "se", 0.2)
    oracle = GaussianProcessRegressor(RBF(0.2), alpha=warm_up.NOISE, optimizer=None)
    oracle.fit(belief.points[:, :1], belief.points[:, 1])
    np.testing.assert_allclose(
        (belief.mean, belief.std), oracle.predict(warm_up.GRID[:, None], return_std=True), atol=1e-8
    )
    assert belief.log_likelihood == pytest.approx(oracle.log_marginal_likelihood())
    prior = warm_up.warm_up([], "matern", 0.2)
    assert (prior.mean == 0).all() and (prior.std == 1).all()

import math

import numpy as np
import pytest
import torch
from scipy import stats
from scipy.optimize import Bounds

import hdgp_core as hd
from hdgp_core.errors import InputError
from hdgp_core.gp import device
from hdgp_core.gp.dataset import spread_rows
from hdgp_core.gp.fit_map import EXP, IDENTITY, SOFTPLUS, Hyperparameter, fit_map, sigmoid
from hdgp_core.gp.minimizer import Stop, minimize
from hdgp_core.gp.priors import PRIORS, Gamma
from hdgp_core.starts import parse_start


def test_adam_takes_the_steps_that_torch_takes():
    ours, theirs = [], torch.tensor([1.0, -2.0], dtype=torch.float64, requires_grad=True)
    minimize(lambda x: (0, 4 * x**3), np.array([1.0, -2.0]), Bounds(-9, 9), 20, "adam", ours.append)
    optimizer = torch.optim.Adam([theirs], lr=0.1)
    for _ in range(20):
        optimizer.zero_grad()
        (theirs**4).sum().backward()
        optimizer.step()
    np.testing.assert_allclose(ours[-1], theirs.detach(), rtol=1e-10)


@pytest.mark.parametrize(
    ("name", "law"),
    [
        ("hvarfner", stats.lognorm(math.sqrt(3), scale=math.exp(math.sqrt(2)) * 3)),
        ("gamma", stats.gamma(3, scale=1 / 6)),
    ],
)
def test_priors_are_the_published_densities(name, law):
    prior, a, b = PRIORS[name](9), np.array([0.4]), np.array([2.5])
    assert prior(a)[0] - prior(b)[0] == pytest.approx((law.logpdf(a) - law.logpdf(b))[0])


@pytest.mark.parametrize("transform", [IDENTITY, EXP, SOFTPLUS, sigmoid(30)])
def test_fit_map_finds_the_mode_of_a_conjugate_posterior(transform):
    counts = np.array([3, 7, 4, 6])

    def poisson(values):
        rate = values["rate"]
        return np.mean(counts * np.log(rate) - rate), {"rate": counts.mean() / rate - 1}

    rate = Hyperparameter(1.0, (0.1, 20), Gamma(3, 6), transform)
    values, stop = fit_map(poisson, {"rate": rate}, len(counts), 100)
    assert (values["rate"], stop) == (pytest.approx((20 + 3 - 1) / (4 + 6), 1e-4), Stop.CONVERGED)


@pytest.mark.parametrize("optimizer", ["adam", "lbfgs"])
def test_a_constant_start_dies_in_high_dimensions_and_says_so(rng, optimizer):
    X = rng.random((80, 300))
    y = 3 * X[:, 0] + 0.05 * rng.normal(size=80)
    options = {"method": "optimized", "kernel": "se", "optimizer": optimizer}
    dead, alive = (hd.fit(X, y, start=start, **options) for start in (0.693, "sqrt_d"))
    assert dead.stop_reason is Stop.NEVER_MOVED
    assert "never moved" in dead.notes[0]
    np.testing.assert_allclose(dead.lengthscales, 0.693 * np.ptp(X, axis=0), rtol=1e-6)
    assert alive.lengthscales.argmin() == 0
    assert alive.trace[-1].loss < dead.trace[-1].loss - 1


def test_a_fit_keeps_its_trace_and_its_reason_to_stop(smooth):
    short = hd.fit(*smooth, method="optimized", steps=5)
    assert (len(short.trace), short.stop_reason) == (6, Stop.STEP_LIMIT)
    np.testing.assert_allclose(short.trace[-1].lengthscales, short.lengthscales)
    full = hd.fit(*smooth, method="optimized", optimizer="lbfgs", prior="hvarfner")
    assert full.stop_reason is Stop.CONVERGED


@pytest.mark.parametrize(
    ("start", "at_100"),
    [
        (0.5, 0.5),
        ("ln2", math.log(2)),
        ("sqrt_d", 10),
        ("0.3√d", 3),
        ("2*sqrt_d", 20),
        ("sqrt(d)", 10),
        ("√d/10", 1),
        ("d^0.5 × 1e-1", 1),
        ("2 ln(2)", math.log(4)),
        ("√(d/4)", 5),
        ("msr", 1),
        ("hvarfner", 2.048),
    ],
)
def test_starts(start, at_100):
    assert parse_start(start).lengthscale(100) == pytest.approx(at_100, rel=1e-3)


@pytest.mark.parametrize(
    "start", ["", "d", "1/√d", "√d/0", "-1", "0,5", "1+√d", "9^9^9", "sqrt(-1)", "exit()", "nan"]
)
def test_what_is_no_start_is_refused(start):
    with pytest.raises(InputError, match="start"):
        parse_start(start)


def test_a_subsample_ignores_order_and_units_even_with_ties(rng):
    X, y = rng.integers(0, 4, (300, 5)).astype(float), rng.integers(0, 3, 300).astype(float)
    rows, columns = rng.permutation(300), rng.permutation(5)
    again = rows[spread_rows(7.3 * X[rows][:, columns] - 2, y[rows], 40)]
    np.testing.assert_array_equal(X[spread_rows(X, y, 40)], X[again])


def test_cuda_is_chosen_when_present_and_worth_it(monkeypatch):
    monkeypatch.delenv("HDGP_DEVICE", raising=False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert [device.pick_device(rows).type for rows in (20, 2000, None)] == ["cpu", "cuda", "cuda"]
    monkeypatch.setenv("HDGP_DEVICE", "cpu")
    assert device.describe_device() == "CPU"
    monkeypatch.setenv("HDGP_DEVICE", "cuda")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    with pytest.raises(hd.InputError, match="no GPU"):
        device.pick_device()

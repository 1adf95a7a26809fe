"""Waves are found and continued, are never invented, and survive every way out of a fit."""

import numpy as np
import pytest
import torch

import hdgp_core as hd
from benchmarks import signals
from hdgp_core.ahgp import periodic_search
from hdgp_core.ahgp.checkpoints import Checkpoint
from hdgp_core.ahgp.periodic_components import PeriodicComponents, fit_periodic
from hdgp_core.ahgp.periodogram import SIGNALS, Periodograms
from hdgp_core.ahgp.probe import Draft
from hdgp_core.gp.spectral import SpectralMixture, periods_of


@pytest.fixture(scope="module")
def weekly():
    """Days, an idle input and a skewed one."""
    rng = np.random.default_rng(0)
    X = np.column_stack([np.arange(120.0), rng.random(120), rng.lognormal(size=120)])
    y = np.sin(2 * np.pi * X[:, 0] / 7) + X[:, 0] / 100 + np.log(X[:, 2]) / 3
    y += 0.1 * rng.normal(size=120)
    return X, y, hd.fit(X, y)


def test_the_periodogram_is_the_squared_fourier_sum(rng):
    x = rng.random(200)
    signal = np.sin(2 * np.pi * 9 * x) + rng.normal(size=200)
    given = torch.tensor(signal).float().expand(1, 1, SIGNALS, -1)
    ours = Periodograms.of(torch.tensor(x)[None, :, None], given, torch.tensor([[200]]))
    phases = np.exp(2j * np.pi * ours.cycles.numpy()[:80, None] * x / np.ptp(x))
    expected = np.abs(phases @ (signal - signal.mean())) ** 2 / (200 * signal.var())
    np.testing.assert_allclose(ours.powers[0, 0, 0, :80], expected, rtol=0.05, atol=0.4)
    assert ours.peaks().frequencies[0, 0, 0] == pytest.approx(9, abs=0.2)


def test_least_squares_sharpens_a_frequency_beside_a_trend(rng):
    X = torch.tensor(rng.uniform(-1.7, 1.7, (1, 150, 1)))
    y = 2 * torch.cos(2 * np.pi * 3.1 * X[..., 0] + 1) + X[..., 0]
    start = PeriodicComponents(torch.zeros(1, 1, dtype=int), torch.tensor([[3.17]]))
    fit = fit_periodic(X, y, start, Draft(X.new_ones(1, 1), X.new_full((1,), -5)))
    assert fit.periodic.frequencies.item() == pytest.approx(3.1, abs=1e-3)
    assert fit.variances.item() == pytest.approx(2, rel=0.15)


def test_the_kernel_matrix_is_its_formula_for_every_kind_of_input(rng):
    X = np.column_stack([rng.random((200, 3)), rng.integers(0, 4, (200, 2))])
    weights, variances = rng.dirichlet([1, 1], 5), rng.random((5, 2))
    weights[0], means = [1, 0], np.array([[0, 0], [0, 0], [0, 6], [0, 0], [0.3, 0]])
    gaps = (X[:, None] - X)[..., None]
    terms = weights * np.exp(-2 * np.pi**2 * variances * gaps**2) * np.cos(2 * np.pi * means * gaps)
    kernel, X = SpectralMixture(*map(torch.tensor, (weights, variances, means))), torch.tensor(X)
    for ours in (kernel.gram(X), kernel(X, X.clone()), kernel(X.requires_grad_(), X).detach()):
        np.testing.assert_allclose(ours, terms.sum(-1).prod(-1), atol=1e-12)


@pytest.mark.parametrize("cycles", [5, 25])
@pytest.mark.parametrize(("method", "most"), [("ahgp", 0.4), ("refined", 0.2)])
def test_a_sine_on_a_trend_is_continued(method, most, cycles, rng):
    result = signals.continued(method, cycles, 0.2, rng)
    assert result["error"] < most and result["covered"] > 0.85 and result["waves"] == 1


def test_the_period_is_in_the_inputs_units_whatever_the_order(weekly, rng):
    X, y, fit = weekly
    assert periods_of(fit.posterior) == {0: [pytest.approx(7, rel=0.005)]}
    rows = rng.permutation(len(y))
    reordered = hd.fit(X[rows, ::-1] * [1, 1, 24], y[rows], "ahgp")
    assert periods_of(reordered.posterior) == {2: [pytest.approx(168, rel=0.005)]}
    assert fit.importances.argsort().tolist() == [1, 2, 0]


def test_a_periodic_fit_predicts_the_same_when_saved_and_in_botorch(weekly, tmp_path):
    X, _, fit = weekly
    ahead = X[:10] + np.array([120, 0, 0])
    fit.save(tmp_path / "fit.json")
    mean, std = fit.predict(ahead)
    np.testing.assert_allclose(hd.Fit.load(tmp_path / "fit.json").predict(ahead), [mean, std])
    theirs = fit.to_botorch().posterior(torch.tensor(ahead), observation_noise=True)
    np.testing.assert_allclose([theirs.mean[:, 0], theirs.variance[:, 0].sqrt()], [mean, std])


@pytest.mark.parametrize("kind", signals.WAVELESS)
def test_the_evidence_alone_refuses_a_wave_that_is_not_there(kind, monkeypatch):
    monkeypatch.setattr(periodic_search, "LEAST_LOG_ODDS", -np.inf)  # every best peak is tried
    for seed in range(2):
        X, y = signals.waveless_table(kind, np.random.default_rng(seed))
        assert signals.invented(X, y)["waves"] == 0


@pytest.mark.parametrize("method", signals.METHODS)
@pytest.mark.parametrize(("inputs", "lengthscale"), [(1, 0.05), (3, 0.4)])
def test_the_lengthscale_of_an_se_draw_is_recovered(method, inputs, lengthscale, rng):
    assert 1 / 1.5 < signals.recovered(method, inputs, lengthscale, rng)["ratio"] < 1.5


def test_weights_of_either_family_load(weekly, root):
    (X, y, _), fixtures = weekly, root / "tests" / "fixtures"
    older = hd.fit(X, y, "ahgp", weights=fixtures / "weights-1.safetensors")
    assert not periods_of(older.posterior)
    stored = Checkpoint.load(fixtures / "weights-2.safetensors")
    assert (stored.recipe.architecture.family, stored.recipe.batch_size) == ("periodic", 1)
    assert hd.fit(X, y, "ahgp", weights=fixtures / "weights-2.safetensors").noise_share > 0

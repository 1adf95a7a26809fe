from dataclasses import replace

import numpy as np
import pytest
import torch

import hdgp_core as hd
from benchmarks.contenders import blind
from hdgp_core.ahgp.inference import SHIPPED_WEIGHTS, predict_kernel, shipped
from hdgp_core.ahgp.network import build_network
from hdgp_core.ahgp.recipes import PRESETS
from hdgp_core.ahgp.training.tasks import paper_task
from hdgp_core.ahgp.training.wide_prior import draw_table
from hdgp_core.gp.dataset import Dataset
from hdgp_core.lesson import inspection


@pytest.mark.parametrize("shape", [(40, 1), (90, 30), (600, 4)], ids=str)
def test_rows_may_come_in_any_order_and_columns_carry_their_answers(rng, shape):
    X = rng.integers(0, 6, shape) + (rng.random(shape) * (np.arange(shape[1]) % 2))
    y = (X[:, 0] + rng.normal(size=shape[0])).round()  # ties everywhere
    expected = inspection.one_pass(X, y).lengthscales
    np.testing.assert_allclose(inspection.shuffled_lengthscales(X, y, 1), expected, rtol=1e-3)
    rows = rng.permutation(len(y))
    screened, shuffled = hd.fit(X, y, "ahgp"), hd.fit(X[rows, ::-1], y[rows], "ahgp")
    np.testing.assert_allclose(shuffled.lengthscales[::-1], screened.lengthscales, rtol=1e-3)


def test_the_papers_network_has_its_sizes_and_symmetries(rng):
    network, task = build_network(PRESETS["paper"].architecture).eval(), paper_task(rng)
    assert (len(network.local), len(network.across), network.embed.out_features) == (8, 8, 256)
    rows, columns = (rng.permutation(size) for size in task.X.shape[1:])
    with torch.no_grad():
        first = network(task.X, task.y).mixture
        second = network(task.X[:, rows][:, :, columns], task.y[:, rows]).mixture
    assert first.weights.shape == (1, len(columns), 10)
    assert first.means.abs().min() > 0
    torch.testing.assert_close(first.weights.sum(-1), torch.ones(1, len(columns)).double())
    for name in ("weights", "variances", "means"):
        torch.testing.assert_close(
            getattr(first, name)[:, columns], getattr(second, name), atol=1e-5, rtol=1e-4
        )


def test_the_shipped_weights_beat_the_blind_control_on_fresh_tasks():
    ratios = []
    for seed in range(24):
        rng = np.random.default_rng([2026, seed])
        X, y, _ = draw_table(rng, 220, [2, 6, 15, 40][seed % 4])
        fits = hd.fit(X[:100], y[:100], "ahgp"), blind(X[:100], y[:100])
        ours, theirs = (np.mean((fit.predict(X[100:])[0] - y[100:]) ** 2) for fit in fits)
        ratios.append(np.sqrt(ours / theirs))
    assert np.exp(np.log(ratios).mean()) < 0.8
    assert np.mean(np.array(ratios) < 1) > 0.7


def test_the_shipped_weights_are_small_finished_and_made_by_the_preset():
    checkpoint = shipped()
    assert SHIPPED_WEIGHTS.stat().st_size < 10e6
    assert replace(checkpoint.recipe, seed=0, steps=1) == replace(PRESETS["periodic"], steps=1)
    assert checkpoint.history[-1].step == checkpoint.recipe.steps
    assert checkpoint.command.startswith("hdgp train --preset periodic")


def test_a_copy_of_the_target_gets_the_shortest_lengthscale_and_noise_a_long_one(smooth, rng):
    X, y = smooth
    X = np.column_stack([X, y, rng.normal(size=len(y))])
    lengthscales = hd.fit(X, y, "ahgp").lengthscales / X.std(0)
    assert lengthscales.argmin() == 3
    assert lengthscales[4] > 10 * lengthscales[3]


def test_inputs_that_matter_only_together_are_found(rng):
    X = rng.uniform(-1, 1, (200, 25))
    lengthscales = hd.fit(X, X[:, 3] * X[:, 17] + 0.05 * rng.normal(size=200), "ahgp").lengthscales
    assert set(np.argsort(lengthscales)[:2]) == {3, 17}


def test_a_thousand_inputs_work_and_are_flagged_as_beyond_training(rng):
    X = rng.random((150, 1000))
    fit = hd.fit(X, np.sin(3 * X[:, 5]) + X[:, 900], "ahgp")
    assert set(np.argsort(fit.lengthscales)[:2]) == {5, 900}
    assert "outside its trained range" in fit.notes[0]


def test_the_network_itself_predicts_the_noise(rng):
    X = rng.random((200, 3))
    for noise in (0.01, 0.5):
        data = Dataset.of(X, np.sin(6 * X[:, 0]) + noise * rng.normal(size=200))
        ours = predict_kernel(data, shipped())
        assert 0.5 < np.sqrt(ours.amplitude * ours.noise_ratio) * data.y_scale / noise < 2


def test_a_long_table_is_read_in_part_and_says_so(smooth):
    checkpoint = shipped()
    network = build_network(replace(checkpoint.network.shape, max_rows=5))
    assert (
        "read 10 of the 60"
        in predict_kernel(Dataset.of(*smooth), replace(checkpoint, network=network)).notes[0]
    )


def test_attention_rows_are_distributions(smooth):
    weights = inspection.attention_across_inputs(Dataset.of(*smooth))
    np.testing.assert_allclose(weights.sum(1), np.ones(4), rtol=1e-5)


def test_the_drawn_spectrum_is_the_fourier_transform_of_the_drawn_kernel():
    truth = inspection.draw_known_task(10, 1, 0).truth
    curves = inspection.mixture_curves(truth, 0, span=2.0)
    waves = np.cos(2 * np.pi * curves.gaps[:, None] * curves.frequencies)
    transform = 2 * np.trapezoid(waves * curves.densities.sum(0), curves.frequencies)
    np.testing.assert_allclose(transform, curves.kernels.sum(0), atol=1e-3)

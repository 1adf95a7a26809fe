"""Fits and verdicts where all inputs matter, and what is exported of them."""

import gpytorch
import numpy as np
import pandas as pd
import pytest
import torch
from botorch.acquisition.thompson_sampling import PathwiseThompsonSampling
from botorch.optim import optimize_acqf
from botorch.sampling.pathwise import draw_matheron_paths

import hdgp_core as hd
from benchmarks.dense_functions import dense_split
from hdgp_core.analysis import exports
from hdgp_core.analysis.interactions import Interactions
from hdgp_core.analysis.slices import main_effect
from hdgp_core.analysis.structure import structure_statements


def table_of(function, rows, inputs, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (rows, inputs))
    frame = pd.DataFrame(X, columns=[f"knob {chr(97 + k)}" for k in range(inputs)])
    return frame.assign(gain=function(X) + rng.normal(0, 0.05, rows))


@pytest.fixture(scope="module")
def paired():
    table = table_of(lambda X: np.sin(3 * X).sum(1) + 2 * X[:, 0] * X[:, 5], 120, 8)
    return hd.analyze(table, "gain")


@pytest.mark.parametrize(("name", "most"), [("ackley", 0.33), ("rosenbrock", 0.25)])
def test_a_function_of_all_its_inputs_is_predicted_with_honest_intervals(name, most):
    training, test = dense_split(name, 25, 250, seed=1)
    mean, std = hd.fit(training[:, :-1], training[:, -1]).predict(test[:, :-1])
    errors = mean - test[:, -1]
    assert errors.std() < most * test[:, -1].std()
    assert 0.89 < np.mean(np.abs(errors) < 1.96 * std) < 0.995


def test_the_verdict_says_that_all_inputs_matter_and_names_the_pair(paired):
    assert paired.verdict.details[:2] == (
        "All 8 inputs matter about equally, and their effects mostly add up.",
        "The strongest interaction is that of 'knob a' with 'knob f'.",
    )
    truth = (4 / 9) / (8 * (0.5 - np.sin(6) / 12) + 4 / 9)
    found = Interactions(paired.fit, paired.encoding.spans)
    assert found.share == pytest.approx(truth, rel=0.4)
    assert found.of_pairs([(0, 5), (1, 2)]) == pytest.approx({(0, 5): truth, (1, 2): 0}, abs=0.04)


def test_the_verdict_says_when_a_few_inputs_interact():
    analysis = hd.analyze(table_of(lambda X: 2 * X[:, 0] * X[:, 1], 50, 5), "gain", method="ahgp")
    assert analysis.verdict.details[0].startswith("Of the 5 inputs, 2 account for at least 90%")
    assert "The inputs interact: most of" in analysis.verdict.details[0]
    assert analysis.verdict.details[1].endswith("that of 'knob a' with 'knob b'.")


def test_no_pair_is_named_by_a_model_that_explains_little(paired):
    said = structure_statements(paired.encoding, paired.fit, paired.relevance, unexplained=0.7)
    assert len(said) == 1


def test_a_main_effect_is_the_true_curve_with_a_band_only_if_it_interacts(paired):
    alone, together = (main_effect(paired.encoding, paired.fit, f"knob {k}") for k in "ba")
    misses = alone.mean - np.sin(3 * alone.axes[0].to_numpy())
    assert misses.std() < 0.06 and alone.std.max() < 0.2 * together.std.max()
    assert len(paired.plot("effects").data) == 2 * 8


def test_a_structured_fit_is_saved_and_exported_whole(paired):
    fit, X = paired.fit, np.random.default_rng(1).uniform(-1, 1, (5, 8))
    np.testing.assert_allclose(hd.Fit.load(fit.to_bytes()).predict(X), fit.predict(X), rtol=1e-9)
    script, dtype = {"__name__": "model"}, torch.get_default_dtype()
    try:
        exec(exports.botorch_script(paired.encoding, fit), script)
        np.testing.assert_allclose(torch.stack(script["predict"](X)), fit.predict(X), atol=1e-5)
    finally:
        torch.set_default_dtype(dtype)
    listed = exports.hyperparameter_table(paired.encoding, fit)
    assert set(listed["input"][listed["parameter"] == "pair_1_lengthscale"]) == {"knob a", "knob f"}


@pytest.mark.parametrize("is_uneven", [False, True])
def test_each_member_is_a_gpytorch_model_that_trains_on(is_uneven, rng):
    X = np.column_stack([np.exp(rng.normal(0, 1.5, 50)), rng.uniform(0, 1e4, 50)])
    y = 1e3 * (np.log(X[:, 0]) + np.sin(X[:, 1] / 2e3) + rng.normal(0, 0.1, 50))
    fit = hd.fit(X, y, scale="linear", noise=rng.uniform(20, 90, 50) if is_uneven else None)
    for number, member in enumerate(fit.posterior.members):
        model, new = fit.to_gpytorch(number).eval(), 1.01 * X[:5]
        expected = member.mean(fit.data.to_cube(new)) * fit.data.y_scale + fit.data.y_mean
        torch.testing.assert_close(model(torch.as_tensor(new)).mean, expected, rtol=1e-5, atol=1e-2)
    model = fit.to_gpytorch()
    objective = gpytorch.ExactMarginalLogLikelihood(model.likelihood, model)
    optimizer, losses = torch.optim.Adam(model.parameters(), 0.02), []
    for _ in range(8):
        optimizer.zero_grad()
        losses.append(-objective(model(*model.train_inputs), model.train_targets))
        losses[-1].backward()
        optimizer.step()
    assert losses[-1] < losses[0]
    with pytest.raises(hd.InputError, match="no member 9"):
        fit.to_gpytorch(9)


def test_the_networks_kernel_predicts_in_gpytorch(smooth):
    X, y = (torch.as_tensor(each) for each in smooth)
    kernel, noise = hd.ahgp_kernel(100 * smooth[0], smooth[1])
    gram = kernel(100 * X).to_dense().detach() + noise * torch.eye(len(X))
    inverse = torch.linalg.inv(gram)
    assert (inverse @ (y - y.mean()) / inverse.diagonal()).std() < 0.3 * y.std()


def test_botorch_draws_paths_with_the_fits_moments_and_maximizes_them(rng):
    X = rng.random((12, 2))
    model = hd.fit(X, 50 - 30 * np.square(X - 0.6).sum(1) + rng.normal(0, 1, 12)).to_botorch()
    model, points = model.subset_output([0]), torch.as_tensor(X[:3] + 0.03)
    torch.manual_seed(0)
    draws, law = draw_matheron_paths(model, torch.Size([400]))(points), model.posterior(points)
    std = law.variance[:, 0].sqrt()
    assert ((draws.mean(0) - law.mean[:, 0]).abs() < 0.25 * std).all()
    torch.testing.assert_close(draws.std(0), std, rtol=0.3, atol=0)
    bounds = torch.tensor([[0.0, 0], [1, 1]]).double()
    picks = optimize_acqf(PathwiseThompsonSampling(model), bounds, 2, 2, 32)[0]
    assert picks.shape == (2, 2) and (picks - 0.6).norm(dim=1).min() < 0.4


def test_a_search_follows_main_effects_where_rows_abound():
    function = hd.problem("shifted-styblinski-tang-12")
    study = hd.Study(function.bounds, initial_points=150)
    for count in (150, 3):
        study.tell(X := study.ask(count), function(X))
    assert study.best_y > 0.85 * function.optimum

"""Every badge agrees with the charts beside it, and with what the other pages say of its fit."""

import itertools
import math

import numpy as np
import pytest
import torch
from gpytorch import kernels

import hdgp_core as hd
from hdgp_core.figures import training
from hdgp_core.lab.runs import Run, RunSetup
from hdgp_core.lesson import risk, tasks
from hdgp_core.lesson.start_comparison import Entry, judge_arm, network_result, train_entry
from hdgp_core.starts import parse_start
from hdgp_core.ui.badges import step_badges
from hdgp_core.ui.lesson.start_comparison import HARTMANN, SINE, UNSCALED, ComparisonSetup
from hdgp_core.vanishing.stalling import OPTIMIZER_LABELS, stalled_by
from tests.vanishing.test_diagnosis import Tutorial

ARMS = [
    Entry(*choice)
    for choice in itertools.product(
        ("se", "matern"),
        ("0.1", "ln2", "10", "sqrt_d", "ahgp"),
        ("adam", "lbfgs"),
        (None, "hvarfner", "gamma"),
    )
]


def assert_the_badges_agree_with_the_charts(task, entries):
    network = network_result(task)
    results = [train_entry(task, entry, network) for entry in entries]
    judgements = [judge_arm(task, result, network, results) for result in results]
    for entry, result, judgement in zip(entries, results, judgements, strict=True):
        lanes, about = [training.Lane("A", "#000000", result.fit.trace)], (entry, str(judgement))
        gradients = training.loss_and_gradient(lanes)
        depths = gradients.data[1]["y"]
        lines = {note["text"].split()[0]: note["y"] for note in gradients.layout["annotations"]}
        own_line = lines[OPTIMIZER_LABELS[entry.optimizer]]
        paths = training.lengthscale_paths(lanes, ()).table().iloc[:, 2:].to_numpy()
        is_flat = np.allclose(paths, paths[0], rtol=0.01)
        dots = training.predictions(lanes, task.y_test, [result.predicted]).data[1]
        error = np.mean((dots["y"] - dots["x"]) ** 2) / np.var(dots["x"])

        assert np.isfinite(depths).all() and min(depths) > gradients.layout["yaxis2"]["range"][0]
        if judgement.health == "dead":
            assert error > 0.9 and depths[-1] < lines["L-BFGS-B"] + 1, about
            assert OPTIMIZER_LABELS[entry.optimizer] in judgement.label, about
        else:
            assert not (is_flat and error > 0.95 and depths[0] < own_line), about
        if judgement.health == "healthy":
            assert error < 1, about
        else:
            assert error > 0.1, about
    findings = {judgement.health for judgement in judgements}
    assert "too little data" not in findings or findings <= {"too little data", "dead"}
    return [judgement.label for judgement in judgements]


@pytest.mark.parametrize(
    ("data", "dimension", "rows"),
    [
        (HARTMANN, 20, 60),
        (HARTMANN, 100, 20),
        (HARTMANN, 200, 40),
        (SINE, 1, 60),
        (UNSCALED, 2, 40),
    ],
)
def test_over_a_grid_of_the_controls(data, dimension, rows):
    chosen = np.random.default_rng(dimension).choice(len(ARMS), 10, replace=False)
    task = ComparisonSetup(data, dimension, rows, 0, ()).task()
    assert_the_badges_agree_with_the_charts(task, [ARMS[k] for k in chosen])


def test_a_start_that_is_already_good_is_healthy_though_it_never_moves():
    task, arm = tasks.two_input_task(100, 0, scaled=False), Entry("matern", "ahgp")
    assert assert_the_badges_agree_with_the_charts(task, [arm]) == ["healthy"]


@pytest.mark.parametrize("seed", [0, 1])
def test_the_rows_are_not_too_few_for_one_arm_and_enough_for_its_neighbours(seed):
    arms = [Entry("se", "sqrt_d"), Entry("matern", "ln2"), Entry("matern", "ahgp")]
    labels = assert_the_badges_agree_with_the_charts(tasks.hartmann_task(200, 100, seed), arms)
    assert labels.count("too little data") in (0, len(arms))
    assert seed != 1 or "poor" in labels


@pytest.mark.parametrize(
    ("dimension", "dead_for"), [(50, ()), (110, ("lbfgs",)), (190, ("adam", "lbfgs"))]
)
def test_the_calculator_training_and_diagnose_name_the_same_optimizers(dimension, dead_for):
    task = tasks.hartmann_task(dimension, 30, 0)
    network = network_result(task)
    arms = {name: train_entry(task, Entry("se", "ln2", name), network) for name in OPTIMIZER_LABELS}
    unmoved = tuple(name for name, arm in arms.items() if np.ptp(arm.fit.lengthscales) < 0.01)
    forecast = risk.assess("se", parse_start("ln2"), dimension, 30)[0]
    kernel = kernels.ScaleKernel(kernels.RBFKernel(ard_num_dims=dimension))
    diagnosis = hd.diagnose(Tutorial(task.data.inputs, task.data.targets, kernel).to(torch.float64))
    assert unmoved == forecast.dead_for == diagnosis.dead_for == dead_for
    if dead_for:
        assert judge_arm(task, arms["lbfgs"], network).label == forecast.outlook
        assert str(diagnosis).lower().startswith(forecast.outlook.lower())


@pytest.mark.parametrize(
    ("prior", "badge"), [("gamma", "dead for Adam and"), ("hvarfner", "alive")]
)
def test_an_optimizers_model_is_judged_by_where_its_prior_leaves_it(prior, badge):
    arm = {"kernel": "se", "start": "ln2", "prior": prior}
    (step,) = Run.begin(RunSetup("hartmann6-in-300"), arm).steps
    assert stalled_by(math.log10(step.fit_gradient)) and badge in step_badges(step)


def test_a_warm_model_that_stays_all_noise_is_dead():
    run = Run.begin(
        RunSetup("ackley-10"), {"strategy": "gp", "prior_mean": "average", "warm": True}
    ).advanced()
    assert np.std(run.latest.fit.predict(run.study.X)[0]) < 0.01 * np.std(run.study.y)
    assert "dead for L-BFGS-B" in step_badges(run.steps[-1])

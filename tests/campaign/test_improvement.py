import numpy as np
import pytest
import torch
from botorch.utils.multi_objective.hypervolume import Hypervolume

from hdgp_core.optimize.acquisition import Improvement, gain_over, open_boxes
from hdgp_core.optimize.context import on_cube
from hdgp_core.optimize.ensemble import OutcomeEnsemble
from hdgp_core.optimize.fitter import Fitter
from hdgp_core.optimize.views import Views
from hdgp_core.optimize.warps import Warp
from hdgp_core.space.search_space import SearchSpace
from hdgp_core.space.targets import Target, on_front

FITTER = Fitter(Views.of(SearchSpace.box(np.array([[0, 1], [0, 1]]))), 0)
TARGETS = [Target("u", "maximize"), Target("v", "minimize", high=1.2), Target("w", 0.5)]


def acquisition(targets, rng, members):
    X = rng.random((6, 2))
    values = [np.sin(4 * X[:, 0]), X.sum(1), X[:, 1] ** 2][: len(targets)]
    models = [
        OutcomeEnsemble(
            target,
            Warp.linear(y),
            FITTER.sampled(on_cube(X, y), members),
            None,
        )
        for target, y in zip(targets, values, strict=True)
    ]
    merits = np.column_stack([target.merit(y) for target, y in zip(targets, values, strict=True)])
    return Improvement(models, gain_over(models, merits)), merits


@pytest.mark.parametrize("targets", [TARGETS[:2], TARGETS])
def test_the_gain_is_the_mean_added_hypervolume_of_allowed_draws(targets, rng):
    improvement, merits = acquisition(targets, rng, 1)
    points = rng.random((50, 2))
    point = points[[improvement(points).argmax()]]
    draws = [rng.normal(*np.ravel(model.moments(point)), 400) for model in improvement.models]
    drawn = np.column_stack(
        [target.merit(each) for target, each in zip(targets, draws, strict=True)]
    )
    hypervolume = Hypervolume(torch.tensor(open_boxes(merits)[0].min(0)))

    def volume(rows):
        return hypervolume.compute(torch.tensor(rows[on_front(rows)]))

    gains = np.array([volume(np.vstack([merits, row])) for row in drawn]) - volume(merits)
    gains *= draws[1] <= 1.2
    scale = np.prod([model.unit for model in improvement.models])
    assert np.exp(improvement(point)[0]) * scale == pytest.approx(gains.mean(), rel=0.15)


@pytest.mark.parametrize("targets", [TARGETS[:1], TARGETS])
def test_its_gradient_matches_finite_differences(targets, rng):
    improvement, points = acquisition(targets, rng, 2)[0], rng.random((4, 2))
    scores, slopes = improvement.with_slopes(points)
    rises = [improvement(points + h) - improvement(points - h) for h in 1e-6 * np.eye(2)]
    np.testing.assert_allclose(scores, improvement(points), atol=1e-6)
    np.testing.assert_allclose(slopes, np.transpose(rises) / 2e-6, rtol=5e-3, atol=1e-3)


def test_members_agree_on_what_the_rows_settle_and_differ_on_the_rest(rng):
    X = np.column_stack([rng.random(40), np.full(40, 0.5)])
    data = on_cube(X, np.sin(12 * X[:, 0]) + rng.normal(0, 0.1, 40))
    average = FITTER.sampled(data, 8)
    logs = np.log([member.lengthscales.numpy() for member in average.members])
    assert logs[:, 0].std() < 0.5 * logs[:, 1].std()
    assert np.sqrt(average.noise) * data.y_scale == pytest.approx(0.1, rel=0.3)


@pytest.mark.parametrize("sign", [1, -1])
def test_tempering_shrinks_a_disaster_and_keeps_the_order_and_the_better_half(sign):
    values = sign * np.array([-1e6, 0, 1, 2, 3, 4, 10])
    warp = Warp.linear(values).tempered(sign, values)
    milder = sign * warp.forward(values)
    assert (np.diff(milder) > 0).all() and milder[0] > -100
    np.testing.assert_allclose(milder[3:], sign * values[3:])
    np.testing.assert_allclose(warp.inverse(warp.forward(1.5 * values)), 1.5 * values, atol=1e-6)


@pytest.mark.parametrize("targets", [TARGETS[:2], TARGETS])
def test_a_weighted_gain_is_the_mean_improvement_of_the_weighted_sum(targets, rng):
    weighted = [Target(each.name, each.goal, weight=k + 1) for k, each in enumerate(targets)]
    (improvement, merits), points = acquisition(weighted, rng, 1), rng.random((50, 2))
    point, weights = points[[improvement(points).argmax()]], np.arange(len(targets)) + 1
    drawn = [
        model.target.merit(rng.normal(*np.ravel(model.moments(point)), 20_000))
        for model in improvement.models
    ]
    gains = (weights @ drawn - (merits @ weights).max()).clip(min=0)
    assert np.exp(improvement(point)[0]) == pytest.approx(gains.mean(), rel=0.1)

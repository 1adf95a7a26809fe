"""The judge of a fit."""

import numpy as np
import pytest

from hdgp_core.vanishing.health import Health, Score, judge

NOTHING, SOME, MUCH = Score(1.0, 0.5), Score(0.79, 0.0005), Score(0.2, 0.0005)
LITTLE = Score(0.92, 0.0005)


@pytest.mark.parametrize(
    ("score", "rows", "extra", "health"),
    [
        (NOTHING, 400, {"stalled": ("adam",)}, Health.DEAD),
        (MUCH, 400, {"stalled": ("adam",)}, Health.HEALTHY),
        (NOTHING, 100, {"reference": LITTLE}, Health.POOR),
        (NOTHING, 100, {"reference": NOTHING}, Health.TOO_LITTLE_DATA),
        (NOTHING, 100, {"reference": MUCH}, Health.POOR),
        (NOTHING, 400, {}, Health.POOR),
        (SOME, 400, {"reference": MUCH}, Health.POOR),
        (SOME, 400, {"reference": SOME}, Health.HEALTHY),
        (MUCH, 100, {"reference": NOTHING}, Health.HEALTHY),
        (MUCH, 10, {}, Health.TOO_LITTLE_DATA),
    ],
)
def test_each_finding(score, rows, extra, health):
    assert judge(score, rows=rows, inputs=200, **extra).health is health


def test_the_reason_gives_both_numbers():
    judgement = judge(SOME, rows=400, inputs=200, reference=MUCH, reference_name="AHGP")
    assert "21%" in judgement.reason
    assert "AHGP explains 80%" in judgement.reason
    assert judgement.has_signal


@pytest.mark.parametrize("unit", [1.0, 1e-300, 1e300])
def test_a_large_effect_in_a_few_rows_is_a_signal_in_any_unit(unit):
    rng = np.random.default_rng(0)
    effect = 20.0 * (np.arange(60) < 5)
    observed, predicted = effect + rng.normal(size=60), effect + 0.1 * rng.normal(size=60)
    score = Score.of(observed * unit, predicted * unit, observed.mean() * unit)
    assert score.has_signal
    assert score.error == pytest.approx(np.mean((predicted - observed) ** 2) / observed.var())


def test_replicates_are_one_piece_of_evidence():
    observed, predicted = np.repeat([[0.0, 1, 2, 3], [0, 1, 2, 3]], 10, axis=1)
    assert Score.of(observed, predicted, 1.5).has_signal
    grouped = Score.of(observed, predicted, 1.5, groups=np.repeat(list("abcd"), 10))
    assert grouped.chance == pytest.approx(1 / 24, rel=0.2)  # one order of four in 4!


def test_unrelated_and_constant_predictions_have_no_signal():
    rng = np.random.default_rng(0)
    observed = rng.standard_cauchy(40)
    assert not Score.of(observed, rng.standard_cauchy(40), 0.0).has_signal
    assert Score.of(observed, np.zeros(40), 0.0) == Score(1.0, 1.0)
    assert Score.of(np.ones(5), np.ones(5), 1.0) == Score(1.0, 1.0)

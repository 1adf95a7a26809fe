import numpy as np
import pytest
from scipy.stats import rankdata

from hdgp_core.lab import contrasts, standings
from hdgp_core.lab.sweep_files import TrialResult
from hdgp_core.lab.sweep_summary import finals, mean_ranks, summary


def runs_of(values, problem="p"):
    """From each arm's final values by seed. None stands for a run whose evaluations all failed."""
    same = {"fingerprint": "", "steps": 9, "dead_steps": 0, "failures": 0}
    same |= {"problem": problem, "fit_seconds": 0, "propose_seconds": 0}
    return [
        TrialResult(arm=arm, seed=seed, changes=[] if best is None else [(0, best)], **same)
        for arm, bests in values.items()
        for seed, best in enumerate(bests)
    ]


def sentence(values, picked=None):
    return standings.on_one_problem(finals(runs_of(values)), picked, str)


def test_on_a_whole_sweep_the_ranks_are_the_usual_ones(rng):
    values = rng.integers(4, size=(3, 4, 5)).astype(float)  # problems, arms, seeds; with ties
    runs = [
        run
        for problem, own in zip("pqr", values.tolist(), strict=True)
        for run in runs_of(dict(zip("abcd", own, strict=True)), problem)
    ]
    np.testing.assert_allclose(mean_ranks(finals(runs)), rankdata(-values, axis=1).mean((0, 2)))


def test_an_arm_with_few_seeds_does_not_hide_anothers_worst_runs():
    values = {"lucky": [9, 9, 4, 0, 0], "steady": [5, 5, 5, 5, 5], "slow": [1, 1, 1]}
    ranks = summary(runs_of(values)).set_index("arm")["mean rank"]
    assert ranks.to_dict() == pytest.approx({"steady": 1.4, "lucky": 1.6, "slow": 3})
    assert sentence(values).startswith("steady ranks first of 3")


def test_the_sentence_claims_no_more_than_the_seeds_show():
    values = {"a": [3, 3, 3, 3, 3], "b": [2, 2, 2, 4, 4], "c": [1, 1, 1, 1, None]}
    assert sentence(values) == (
        "a ranks first of 3 at step 9, with a median of 3 over 5 seeds. It clearly beats c. The "
        "rest of the order may be luck: against b it wins on 3 of 5 seeds and loses on 2."
    )
    assert "number 3 of 3" in sentence(values, "c") and "loses to a and b" in sentence(values, "c")
    assert "may be luck" in sentence({"a": [2, 2, 2], "b": [1, 1, 1]})
    assert "jointly ranks first" in sentence({"a": [1], "b": [1]})
    assert "only a" in sentence({"a": [1]}) and "failed" in sentence({"a": [None]})


def test_a_tie_is_called_a_tie():
    assert sentence({"a": [1] * 5, "b": [1] * 5}).endswith("against b it ties on 5 of 5 seeds.")
    mixed = sentence({"a": [2, 2, 1, 0], "b": [1] * 4})
    assert "wins on 2 of 4 seeds, ties on 1 and loses on 1" in mixed


def test_each_kernels_starts_are_contrasted_whichever_wins():
    values = {"SE from ln 2": [1, 1, 1], "SE from √d": [3, 3, 2], "Random search": [2, 2, 2]}
    values |= {"Matérn from ln 2": [5, 5, 5], "Matérn from √d": [4, 4], "Lone from √d": [1]}
    se, matern = contrasts.starts(finals(runs_of(values)), str)
    assert se.startswith(
        "SE: against the start ln 2 (median 1), the start √d (median 3) wins on 3 of 3 seeds."
    )
    assert "Against random search (median 2), √d wins on 2 of 3 seeds and ties on 1." in se
    assert matern.startswith("Matérn: against") and ") loses on 2 of 2 seeds." in matern
    assert not contrasts.starts(finals(runs_of({"a": [1]})), str)


def test_the_ingredient_that_is_missed_most_comes_first():
    values = {"SE from √d": [3, 3], "Without salt": [3, 4], "Without yeast": [1, 2]}
    assert contrasts.ingredients(finals(runs_of(values)), str) == [
        "With the whole protocol the median is 3.",
        "Without yeast the median is 1.5. Against the whole protocol, that arm loses on 2 of 2 "
        "seeds.",
        "Without salt the median is 3.5. Against the whole protocol, that arm wins on 1 of 2 "
        "seeds and ties on 1.",
    ]

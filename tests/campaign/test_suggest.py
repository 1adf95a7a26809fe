import numpy as np
import pandas as pd
import pytest

import hdgp_core as hd
from hdgp_core.analysis.analysis import encode_table
from hdgp_core.campaign.batches import tempered
from hdgp_core.campaign.suggestions import Request, plan_experiments, with_new_rows
from hdgp_core.models.methods import Method
from hdgp_core.space.constraint_parser import parse_rule
from hdgp_core.tables.writing import to_csv

INPUTS = ["temperature", "minutes", "catalyst", "stirring"]


@pytest.fixture
def blends(rng):
    frame = pd.DataFrame(100 * rng.dirichlet(np.ones(3), 25), columns=list("abc"))
    return frame.assign(y=-((frame["a"] - 50) ** 2) - (frame["b"] - 20) ** 2)


def test_suggests_near_the_peak_and_minimizing_the_negative_agrees(runs):
    high = hd.suggest(runs, "yield", "maximize", 2)
    low = hd.suggest(runs.assign(**{"yield": -runs["yield"]}), "yield", "minimize", 2)
    pd.testing.assert_frame_equal(low.assign(predicted=-low["predicted"]), high)
    first = high.iloc[0]
    assert (
        first["catalyst"] == "None" and abs(first["temperature"] - 70) < 6 and first["minutes"] > 55
    )
    assert first["predicted"] == pytest.approx(81.5, abs=2)


def test_tempering_shrinks_a_disaster_and_keeps_the_order_and_the_better_half():
    values = np.array([-1e6, 0, 1, 2, 3, 4, 10])
    found = tempered(values)
    assert (np.diff(found) > 0).all() and found[0] > -12
    np.testing.assert_allclose(found[3:], (values[3:] - 2) / 8)
    np.testing.assert_allclose(tempered(5 * values - 7), found)
    assert np.isfinite(tempered(np.array([0.0, 1, 1, 1]))).all()


def test_bounds_integers_levels_and_fixed_inputs_hold(runs):
    bounds = {"temperature": (105, 120), "catalyst": ["Pd", "Ni"]}
    found = hd.suggest(runs, count=3, bounds=bounds, integers=["minutes"], fixed={"stirring": 0.25})
    assert found["temperature"].between(105, 120).all() and set(found["catalyst"]) <= {"Pd", "Ni"}
    assert (found["minutes"] % 1 == 0).all() and (found["stirring"] == 0.25).all()
    assert not found.duplicated(INPUTS).any()


@pytest.mark.parametrize("integers", [[], ["a"], ["a", "b", "c"]])
def test_mixtures_sum_to_their_total(blends, integers):
    rules = [(list("abc"), "==", 100), ({"a": 1, "b": -2}, "<=", 0)]
    found = hd.suggest(blends, count=2, constraints=rules, integers=integers)
    np.testing.assert_allclose(found[list("abc")].sum(axis=1), 100, atol=1e-6)
    assert (found["a"] <= 2 * found["b"] + 1e-6).all() and (found[integers] % 1 == 0).all(axis=None)
    assert abs(found["a"][0] - 48) < 6


def test_candidates_that_are_measured_or_pending_are_never_suggested(runs):
    candidates = pd.concat([runs[INPUTS][:3], runs[INPUTS][:3].assign(temperature=[69, 70, 71])])
    table = pd.concat([runs, candidates[-1:]])
    found = hd.suggest(table, count=5, candidates=candidates)
    assert sorted(found["temperature"]) == [69, 70]
    assert "Only 2" in found.attrs["notes"][-1]


def test_a_pending_row_steers_the_next_suggestion_away():
    x = np.array([0, 0.1, 0.2, 0.5, 0.8, 0.9, 1])
    table = pd.DataFrame({"x": x, "y": np.sin(3 * np.pi * x) ** 2 * (x - 0.5) ** 2})
    first = hd.suggest(table, count=1)
    second = hd.suggest(pd.concat([table, first[["x"]]]), count=1)
    assert abs(first["x"][0] - second["x"][0]) > 0.02


def test_the_download_is_the_table_plus_blank_rows_and_can_be_read_again(runs):
    runs = runs.assign(lab="north").astype({"stirring": object}).rename(columns={"minutes": "=1+1"})
    runs.loc[3, "stirring"] = "<0.01"
    table = hd.read_table(runs.to_csv(index=False).encode())
    plan = plan_experiments(encode_table(table, "yield"), Method(), Request(count=2))
    assert list(plan.best.index) == ["best measured", "best predicted"]
    assert plan.best["yield"].iloc[0] == runs["yield"].max()
    content = to_csv(with_new_rows(table, plan))
    assert b",<0.01," in content
    again = hd.read_table(content)
    pd.testing.assert_frame_equal(again.frame[:50], table.frame)
    assert set(again.frame["lab"]) == {"north"} and again.frame["run"].isna().sum() == 2
    encoding = encode_table(again, "yield")
    assert encoding.labels == encode_table(table, "yield").labels
    np.testing.assert_array_equal(encoding.pending["temperature"], plan.settings["temperature"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"constraints": [(list("abc"), "==", 1000)]}, "No point meets"),
        ({"constraints": ["a + b"]}, "Cannot read the constraint"),
        ({"bounds": {"a": (5, 1)}}, "in that order"),
        ({"bounds": {"a": (0.2, 0.8)}, "integers": ["a"]}, "No allowed value"),
        ({"fixed": {"z": 1}}, "Unknown input 'z'"),
        ({"direction": "up"}, "Unknown direction"),
        ({"count": 0}, "count"),
        ({"candidates": pd.DataFrame({"a": [1.0]})}, "lack 'b', 'c'"),
    ],
)
def test_refusals(blends, options, message):
    with pytest.raises(hd.InputError, match=message):
        hd.suggest(blends, **options)


def test_typed_rules():
    names = ["a", "a-b", "flow rate", "18:01"]
    assert parse_rule("a-b + 2.5*flow rate - a ≤ 1e2", names) == (
        {"a-b": 1, "flow rate": 2.5, "a": -1},
        "<=",
        100,
    )
    assert parse_rule("18:01=3", names) == ({"18:01": 1}, "=", 3)
    for bad in ("a + z == 1", "a < 1", "a + == 1", "__import__('os')"):
        with pytest.raises(hd.InputError, match="Cannot read"):
            parse_rule(bad, names)

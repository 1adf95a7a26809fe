"""Limits, batches, gaps, stated noise and replicates, as a campaign takes them."""

import numpy as np
import pandas as pd
import pytest

import hdgp_core as hd

SQUARE = {"a": hd.Real(0, 1), "b": hd.Real(0, 1)}


@pytest.fixture
def rows(rng):
    return pd.DataFrame(rng.random((36, 2)).round(3), columns=["a", "b"])


def told(rows, targets=None, **options):
    campaign = hd.Campaign(SQUARE, targets or {"y": "maximize"}, **options)
    campaign.tell(rows)
    return campaign


def test_a_result_below_detection_is_the_best_when_less_is_better(rows):
    y = 0.2 + 3 * rows["a"]
    campaign = told(rows.assign(y=y.astype(object).mask(y < 1, "<LOD")), {"y": "minimize"})
    assert set(campaign.history["status"]) == {"done"} and campaign.best["y_limit"].item() == "<"
    assert campaign.predict({"a": 0, "b": 0.5})["predicted"].item() == pytest.approx(0.2, abs=0.3)


@pytest.mark.parametrize(
    ("cell", "rule", "passes"),
    [
        ("<LOD", "z <= 0.5", True),
        ("<0.5", "z < 0.5", True),
        ("<2", "z <= 1", False),
        (">5", "z <= 5", False),
        (">5", "z > 5", True),
    ],
)
def test_a_limit_meets_a_constraint_only_if_all_beyond_it_does(cell, rule, passes):
    results = pd.DataFrame({"a": [0.1, 0.9], "b": 0.5, "y": [9, 1], "z": [cell, 0.8]})
    best = told(results, {"y": "maximize", "z": "observe"}, constraints=[rule]).best
    assert (best["y"].tolist() == [9]) == passes


def test_a_history_with_limits_can_be_told_to_another_campaign(rows):
    first = told(rows[:3].assign(y=["<0.5", 2, ">9"]))
    assert told(first.history).sheet["y"].tolist() == ["<0.5", 2, ">9"]


@pytest.mark.parametrize("word", ["n.d.", "<LOD"])
def test_where_nothing_is_detected_nothing_is_suggested(rows, word):
    y = (20 + 50 * rows["a"] + 5 * rows["b"]).astype(object).mask(rows["a"] > 0.7, word)
    assert (told(rows.assign(y=y)).ask(4)["a"] < 0.78).all()


@pytest.mark.parametrize("goal", ["minimize", 0.2])
@pytest.mark.parametrize("edge", [0.35, 0.8])
@pytest.mark.parametrize("spread", [0, 3])
def test_penalties_are_named_and_leave_the_other_predictions_alone(rows, rng, goal, edge, spread):
    is_bad, truth = rows["a"] > edge, rows["a"] + rows["b"]
    y = truth.mask(is_bad, 1e6 * rng.lognormal(0, spread, len(rows)))
    campaign = hd.Campaign(dict.fromkeys("ab", hd.Real(0, 1)), {"y": goal})
    campaign.tell(rows.assign(y=y))
    good, bad = campaign.predict({"a": [0.15, 0.95], "b": [0.4, 0.5]})["predicted"]
    assert good == pytest.approx(0.55, abs=0.3) and bad > 1000
    asked = campaign.ask(2)
    assert (asked["a"] < edge).all() and "penalties" in " ".join(asked.attrs["notes"])


def test_a_search_that_has_closed_in_has_no_penalties(rng):
    X = np.vstack([rng.random((10, 2)), 0.5 + rng.normal(0, 0.003, (12, 2))])
    campaign = hd.Campaign(dict.fromkeys("ab", hd.Real(0, 1)), {"y": "minimize"})
    campaign.tell({"a": X[:, 0], "b": X[:, 1], "y": ((X - 0.5) ** 2).sum(1)})
    assert "penalties" not in " ".join(campaign.ask().attrs["notes"])
    predicted = campaign.predict({"a": [0.7], "b": [0.6]}).iloc[0]
    assert predicted["predicted_low"] < 0.05 < predicted["predicted_high"] < 1


@pytest.mark.parametrize("groups", ["plate", None])
def test_a_plates_offset_is_not_taken_for_an_effect(rows, rng, groups, tmp_path):
    rows = rows.sort_values("b").assign(plate=np.arange(36) // 6 + 1)
    offsets = np.array([0, 9, -4, 3, -8, 0]).repeat(6)
    y = offsets - 10 * (rows["a"] - 0.3) ** 2 + rows["b"] + rng.normal(0, 0.05, 36)
    told(rows.assign(y=y), groups=groups).save(tmp_path / "c.json")
    campaign = hd.Campaign.load(tmp_path / "c.json")
    best = campaign.recommended.iloc[0]
    assert abs(best["a"] - 0.3) < 0.08 and best["predicted"] < 3 < best["predicted_std"]
    assert "batches of 'plate'" in " ".join(campaign.ask().attrs["notes"])


def test_a_drift_with_the_run_order_widens_the_interval(rows, rng):
    order = np.arange(1, 37)
    table = rows.assign(Injection=order, y=120 + 9 * rows["a"] - 0.8 * order + rng.normal(size=36))
    first = hd.suggest(table, "y", count=1).iloc[0]
    assert (
        abs(first["predicted"] - (120 + 9 * first["a"] - 0.8 * 37)) < 2.5 * first["predicted_std"]
    )


def test_a_row_with_a_blank_input_is_not_taken_for_a_slip(rows, rng):
    table = rows.assign(y=100 * rows["a"] + rng.normal(0, 0.5, 36))
    table.loc[table["a"].idxmin(), "a"] = np.nan
    notes = " ".join(hd.suggest(table, "y", count=1).attrs["notes"])
    assert "left out as an outlier" not in notes and "blank input" in notes


def test_a_stated_error_reaches_the_prediction(rows):
    text = "a,b,y\n" + "".join(f"{a},{b},{80 + a:.2f} ± 20\n" for a, b in rows.to_numpy()[:12])
    assert (hd.suggest(text.encode(), "y", count=2)["predicted_std"] > 19).all()


def test_a_value_is_hit_in_an_outcome_that_spans_decades():
    campaign = hd.Campaign(SQUARE, {"y": 12.0})
    for count in [6] + [1] * 8:
        asked = campaign.ask(count)
        campaign.tell(asked.assign(y=6 * 1000 ** ((asked["a"] + asked["b"]) / 2)))
    assert campaign.best["y"].item() == pytest.approx(12, abs=0.3)


def test_the_best_setting_has_the_best_mean_and_the_fixed_values():
    results = pd.DataFrame({"a": [0.2] * 4 + [0.6] * 4, "y": [86, 62, 67, 65, 80, 81, 79, 82]})
    assert told(results.assign(b=0)).best.iloc[0].tolist() == [0.6, 0, 80.5]
    assert told(results.assign(b=0), fixed={"a": 0.2}).best["y"].item() == 70


def test_neither_a_slip_nor_an_upper_bound_is_the_best(rows):
    y = (50 + 20 * rows["a"]).round(1).astype(object)
    y[rows["a"].argsort()[[3, 4]]] = 678, "<90"
    assert told(rows.assign(y=y)).best["a"].item() == rows["a"].max()


def test_an_impurity_that_is_mostly_not_detected_keeps_the_search_on_the_clean_side(rows):
    impurity = (20 * (rows["a"] - 0.75)).round(2).astype(object).mask(rows["a"] < 0.8, "n.d.")
    table = rows.assign(y=rows["a"] + rows["b"], imp=impurity).to_csv(index=False).encode()
    campaign = hd.Campaign.from_table(table, "y", constraints=["imp <= 0.5"])
    assert 0.6 < campaign.recommended["a"].item() < 0.82


def test_two_records_bear_each_other_out_and_a_lone_one_is_named_beside_the_best(rows, rng):
    table = rows.assign(y=10 * rows["a"] + rng.normal(0, 0.3, 36))
    top = (rows - 0.5).abs().sum(axis=1).nsmallest(2).index
    for records in (top, top[:1]):
        campaign = hd.Campaign(SQUARE, {"y": "maximize"})
        campaign.tell(table.assign(y=table["y"].mask(table.index.isin(records), 80 + table["y"])))
        if len(records) == 2:
            assert campaign.best["y"].item() > 80
            continue
        with pytest.warns(UserWarning, match="left out as an outlier"):
            answers = campaign.best, campaign.recommended
        assert all("outlier" in each.attrs["notes"][0] for each in answers)

import numpy as np
import pandas as pd
import pytest

import hdgp_core as hd
from hdgp_core.cli import main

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


def test_bounds_integers_levels_and_fixed_inputs_hold(runs):
    bounds = {"temperature": (105, 120), "catalyst": ["Pd", "Ni"]}
    batch = hd.suggest(runs, count=3, bounds=bounds, integers=["minutes"], fixed={"stirring": 0.25})
    assert batch["temperature"].between(105, 120).all() and set(batch["catalyst"]) <= {"Pd", "Ni"}
    assert (batch["minutes"] % 1 == 0).all() and (batch["stirring"] == 0.25).all()
    assert not batch.duplicated(INPUTS).any()


@pytest.mark.parametrize("integers", [[], ["a"], ["a", "b", "c"]])
def test_mixtures_sum_to_their_total(blends, integers):
    rules = [(list("abc"), "==", 100), ({"a": 1, "b": -2}, "<=", 0)]
    batch = hd.suggest(blends, count=2, constraints=rules, integers=integers)
    np.testing.assert_allclose(batch[list("abc")].sum(axis=1), 100, atol=1e-6)
    assert (batch["a"] <= 2 * batch["b"] + 1e-6).all() and (batch[integers] % 1 == 0).all(axis=None)
    assert abs(batch["a"][0] - 48) < 6


def test_candidates_that_are_measured_or_pending_are_never_suggested(runs):
    candidates = pd.concat([runs[INPUTS][:3], runs[INPUTS][:3].assign(temperature=[69, 70, 71])])
    table = pd.concat([runs, candidates[-1:]])
    batch = hd.suggest(table, count=5, candidates=candidates)
    assert sorted(batch["temperature"]) == [69, 70]
    assert "Only 2" in batch.attrs["notes"][-1]


def test_a_pending_row_steers_the_next_suggestion_away():
    x = np.array([0, 0.1, 0.2, 0.5, 0.8, 0.9, 1])
    table = pd.DataFrame({"x": x, "y": np.sin(3 * np.pi * x) ** 2 * (x - 0.5) ** 2})
    first = hd.suggest(table, count=1)
    second = hd.suggest(pd.concat([table, first[["x"]]]), count=1)
    assert abs(first["x"][0] - second["x"][0]) > 0.02


def test_the_output_is_the_table_plus_blank_rows_and_can_be_read_again(runs, tmp_path):
    runs = runs.astype({"stirring": object}).rename(columns={"minutes": "=1+1"}).head(30)
    runs.insert(1, "lab", "north")
    runs.loc[3, "stirring"] = "<0.01"
    given, out = tmp_path / "runs.csv", tmp_path / "next.csv"
    runs.to_csv(given, index=False)
    assert main(["suggest", str(given), "--count", "2", "--out", str(out)]) == 0
    assert out.read_bytes().startswith(given.read_bytes())
    added = hd.read_table(out).frame[30:]
    assert set(added["lab"]) == {"north"} and added[["run", "yield"]].isna().all(axis=None)
    assert added["temperature"].tolist() == hd.suggest(given, count=2)["temperature"].tolist()


def test_a_constant_sum_a_log_scale_and_the_precision_are_inferred_and_said(rng):
    frame = pd.DataFrame((100 * rng.dirichlet([4, 3, 2], 14)).round(1), columns=list("abc"))
    frame.insert(1, "rate", [float(f"{value:.2g}") for value in 10 ** rng.uniform(-5, 0, 14)])
    frame["passes"] = rng.integers(1, 9, 14)
    frame["y"] = frame["a"] - 5 * (np.log10(frame["rate"]) + 3) ** 2
    batch = hd.suggest(frame, count=6)
    tenths = 10 * batch[list("abc")]
    np.testing.assert_allclose(tenths, tenths.round(), atol=1e-9)
    assert (tenths.round().sum(axis=1) == 1000).all() and batch["passes"].dtype == int
    assert batch["rate"].map(lambda value: float(f"{value:.2g}") == value).all()
    assert 1e-4 < batch["rate"].median() < 1e-2
    notes = " ".join(batch.attrs["notes"])
    assert "a + b + c == 100" in notes and "log scale" in notes and "'a' 0.1" in notes
    free = hd.Campaign.from_table(frame, "y", infer_sums=False, log={"rate": False})
    assert not free.constraints and not free.space["rate"].log


def test_no_sum_or_log_scale_is_seen_in_plain_columns(rng):
    for rows in (4, 6, 12, 40) * 10:
        frame = pd.DataFrame(rng.uniform(0, 100, (rows, 6)).round(), columns=list("abcdey"))
        campaign = hd.Campaign.from_table(frame, "y", inputs=list("abcde"))
        assert not campaign.constraints
        assert rows < 12 or not any(each.log for each in campaign.space.values())


def test_an_input_held_so_far_and_an_untried_level_can_be_opened(runs):
    table = runs.head(20).assign(stirring=0.5)
    bounds = {"stirring": (0.2, 0.8), "catalyst": ["Pt", "Ru"]}
    batch = hd.suggest(table, count=6, bounds=bounds)
    assert batch["stirring"].between(0.2, 0.8).all() and batch["stirring"].nunique() > 1
    assert set(batch["catalyst"]) == {"Pt", "Ru"}
    assert "stirring" not in hd.suggest(table, count=1)


def test_a_table_that_fills_its_own_grid_gets_a_finer_one():
    x = np.arange(0, 11)
    batch = hd.suggest(pd.DataFrame({"dose": x, "y": -((x - 4.4) ** 2)}), count=1)
    assert batch["dose"][0] == pytest.approx(4.4, abs=0.21)


def test_a_second_outcome_is_not_proposed_as_a_setting(runs):
    table = runs.head(20).assign(ton=lambda frame: frame["yield"] / (0.5 + frame["stirring"]))
    with pytest.warns(UserWarning, match="'ton' looks measured"):
        assert "ton" not in hd.suggest(table, "yield", count=1)
    unnamed = table.rename(columns={"ton": "q"})
    with pytest.warns(UserWarning, match="'q' looks measured"):
        assert "q" not in hd.suggest(unnamed, "yield", count=1)
    limited = hd.suggest(unnamed, "yield", roles={"q": "outcome"}, constraints=["q <= 60"])
    assert "q" not in limited and limited["predicted_q"].median() < 66
    assert "ton" in hd.suggest(table, "yield", count=1, roles={"ton": "number"})


def test_a_failed_run_is_avoided_and_a_blank_one_is_pending():
    x = np.linspace(0, 1, 11).round(2) + 0.001
    text = "x,y\n" + "".join(f"{v:.3f},{'failed' if v > 0.65 else v}\n" for v in x) + "0.621,\n"
    campaign = hd.Campaign.from_table(text.encode(), "y")
    assert campaign.history["status"].tolist() == ["done"] * 7 + ["failed"] * 4 + ["pending"]
    assert campaign.ask(2)["x"].max() < 0.7


def test_a_slip_is_not_chased_but_a_lone_hit_among_noise_is_kept(runs, rng):
    table = runs.head(30).copy()
    table.loc[table["temperature"].idxmin(), "yield"] *= 20
    with pytest.warns(UserWarning, match="It is left out as an outlier"):
        first = hd.suggest(table, count=1).iloc[0]
    assert abs(first["temperature"] - 70) < 10 and first["predicted"] < 90
    with pytest.warns(UserWarning, match="the suggestions will follow it"):
        hd.suggest(table[:14].assign(**{"yield": np.append(rng.random(13), 90)}), count=1)


def test_a_bound_that_rests_on_a_slip_is_named(runs):
    runs.loc[3, "temperature"] = 700
    with pytest.warns(UserWarning, match="'temperature' comes from one value, 700"):
        hd.Campaign.from_table(runs)


def test_noise_is_said_to_hold_no_signal(runs, rng):
    with pytest.warns(UserWarning, match="No signal") as said:
        for _ in range(6):
            hd.suggest(runs.assign(**{"yield": rng.normal(size=50)}), count=1)
    assert sum("No signal" in str(each.message) for each in said) >= 5


def test_with_every_setting_as_a_candidate_it_matches_a_campaign(rng):
    levels = {"base": list("pqrs"), "ligand": list("ABCDEFG"), "temp": [20, 40, 90]}
    table = pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)
    table["y"] = table["ligand"].map(ord) + table["base"].map(ord) / 2 + table["temp"] / 50
    tried = table.sample(6, random_state=1)
    campaign = hd.Campaign(
        {name: hd.Choice(each) for name, each in levels.items()}, {"y": "maximize"}
    )
    campaign.tell(tried)
    asked, suggested = campaign.ask(3), hd.suggest(tried, count=3, candidates=table)
    # Untried levels are alike to the model, so which one comes first is a matter of order.
    np.testing.assert_allclose(suggested["predicted"], asked["predicted"], rtol=1e-6)
    assert "y" not in suggested


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"constraints": [(list("abc"), "==", 1000)]}, "No point meets"),
        ({"constraints": ["a + b"]}, "Cannot read the constraint"),
        ({"bounds": {"a": (5, 1)}}, "in that order"),
        ({"bounds": {"a": (0.2, 0.8)}, "integers": ["a"]}, "No allowed value"),
        ({"fixed": {"z": 1}}, "Unknown input 'z'"),
        ({"direction": "up"}, "Unknown direction"),
        ({"fixed": {"a": 90}, "bounds": {"a": (0, 50)}}, "outside its bounds"),
        ({"fixed": {"a": 150}}, "inferred from your rows"),
        ({"count": 0}, "count"),
        ({"candidates": pd.DataFrame({"a": [1.0]})}, "lack 'b', 'c'"),
    ],
)
def test_refusals(blends, options, message):
    with pytest.raises(hd.InputError, match=message):
        hd.suggest(blends, **options)

"""`predict`, `recommended`, `outlook`, exploring and weights."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest

import hdgp_core as hd
from hdgp_core.cli import main
from hdgp_core.optimize.pool import PoolLaw

SQUARE = {"a": hd.Real(0, 1), "b": hd.Real(0, 1)}


def hill(rows):
    return 50 - 80 * (rows["a"] - 0.3) ** 2 - 40 * (rows["b"] - 0.6) ** 2


def scattered(rng, count, noise=0.0):
    rows = pd.DataFrame(rng.random((count, 2)).round(3), columns=["a", "b"])
    return rows.assign(y=hill(rows) + rng.normal(0, noise, count))


def told(rows, targets=None, **options):
    campaign = hd.Campaign(SQUARE, targets or {"y": "maximize"}, **options)
    campaign.tell(rows)
    return campaign


def test_predictions_are_those_beside_the_suggestions_and_their_intervals_hold(rng):
    campaign, new = told(scattered(rng, 40, 2)), scattered(rng, 400, 2)
    predicted = campaign.predict(new)
    assert new["y"].between(predicted["predicted_low"], predicted["predicted_high"]).mean() > 0.88
    assert predicted["predicted_std"].median() < 3
    asked = campaign.ask(3)
    again = pickle.loads(pickle.dumps(campaign)).predict(asked[["a", "b"]])
    np.testing.assert_allclose(again["predicted"], asked["predicted"])
    with pytest.raises(hd.InputError, match="no value of 'b'"):
        campaign.predict({"a": 0.5, "b": None})


def test_under_noise_the_recommended_setting_beats_the_best_measured(rng):
    campaigns = [told(scattered(rng, 30, 4)) for _ in range(6)]
    leads = [hill(each.recommended).item() - hill(each.best).item() for each in campaigns]
    assert np.mean(leads) > 0.5


def test_the_recommended_setting_obeys_the_set_up(rng):
    rows = scattered(rng, 30).assign(z=lambda rows: rows["a"])
    targets, rules = {"y": "maximize", "z": "observe"}, ["z >= 0.5"]
    best = told(rows, targets, constraints=rules, fixed={"b": 0.1}).recommended
    assert best["b"].item() == 0.1 and 0.5 <= best["a"].item() < 0.53
    assert told(rows[:2]).recommended.empty


def test_weights_choose_among_the_trade_offs(rng, tmp_path):
    rows = scattered(rng, 30).assign(y=lambda rows: rows["a"], z=lambda rows: rows["a"] ** 2)
    campaign = told(rows, {"y": "maximize", "z": "minimize"})
    assert len(front := campaign.recommended) == 10 and np.ptp(front["a"]) > 0.9
    for weight in (0.5, 1.5):
        campaign.revise(weights={"y": weight, "z": 1})
        campaign.save(tmp_path / "c.json")
        loaded = hd.Campaign.load(tmp_path / "c.json")
        for chosen in (loaded.recommended, loaded.best, loaded.ask()):
            assert chosen["a"].item() == pytest.approx(weight / 2, abs=0.1)
    for weights, message in (({"y": 1}, "each of 'y', 'z'"), ({"y": 1, "z": 0}, "positive")):
        with pytest.raises(hd.InputError, match=message):
            campaign.revise(weights=weights)


def test_exploring_goes_where_the_rows_are_not(rng):
    rows = scattered(rng, 40)
    rows = rows[rows["a"] < 0.6]
    assert told(rows).ask(explore=True)["a"].item() > 0.9 and told(rows).ask()["a"].item() < 0.5


def test_the_outlook_says_stop_at_the_peak_and_not_before(rng):
    rows = scattered(rng, 60)
    assert np.isnan(told(rows[:4]).outlook().expected_gain)
    far = rows[rows["a"] > 0.55]
    early, room = told(far).outlook(), 50 - far["y"].max()
    assert not early.should_stop and room / 2 < early.expected_gain < 2 * room
    assert str(told(rows).outlook()).startswith("Stop here.")
    assert not told(rows.assign(y=rng.normal(size=60))).outlook().should_stop
    study = hd.Study([(0, 1)] * 2)
    study.tell(rows[["a", "b"]], rows["y"])
    assert study.outlook().should_stop


def test_a_pools_law_is_the_conditional_normal(rng):
    root = rng.normal(size=(5, 5))
    covariance, picks, values = root @ root.T, np.array([[0, 4], [2, 1]]), rng.normal(size=(2, 2))
    law = PoolLaw(np.zeros(5), covariance, 2)
    for step in range(2):
        law.measure(picks[:, step], values[:, step], 0.3)
    for future, seen in enumerate(picks):
        gains = np.linalg.solve(covariance[np.ix_(seen, seen)] + 0.3 * np.eye(2), covariance[seen])
        np.testing.assert_allclose(law.means[future], values[future] @ gains, atol=1e-6)
        left = np.diag(covariance - covariance[:, seen] @ gains)
        np.testing.assert_allclose(law.stds[future] ** 2, left, atol=1e-6)


def test_the_command_gives_the_librarys_answers(rng, tmp_path, capsys):
    scattered(rng, 30).to_csv(table := tmp_path / "runs.csv", index=False)
    (new := tmp_path / "new.csv").write_text("a,b\n0.3,0.6\n")
    assert main(["suggest", str(table), "--predict", str(new), "--explore", "--json"]) == 0
    report, campaign = json.loads(capsys.readouterr().out), hd.Campaign.from_table(table)
    assert report["recommended"][0]["a"] == campaign.recommended["a"].item()
    assert report["outlook"]["reason"] == campaign.outlook().reason
    assert report["predictions"][0]["predicted"] == pytest.approx(50, abs=0.3)
    assert report["suggestions"][0]["a"] == campaign.ask(4, explore=True)["a"][0]


def test_the_interval_of_a_setting_beyond_all_results_holds(rng):
    rows = pd.DataFrame(rng.uniform(0.4, 1, (120, 6))).add_prefix("x")
    campaign = hd.Campaign(dict.fromkeys(rows, hd.Real(0.4, 1)), {"y": "maximize"})
    campaign.tell(rows.assign(y=(rows**0.5).prod(axis=1) + rng.normal(0, 0.002, 120)))
    best = campaign.recommended.iloc[0]
    assert best["predicted_low"] < (best[:6] ** 0.5).prod() < best["predicted_high"]


@pytest.mark.parametrize("cells", [">5", 3.0, np.linspace(2, 3, 30)])
def test_nothing_is_recommended_where_no_setting_meets_the_limit(rng, cells):
    rows = scattered(rng, 30).sort_values("a").assign(z=cells)
    campaign = told(rows, {"y": "maximize", "z": "observe"}, constraints=["z <= 0.5"])
    assert campaign.recommended.empty and "limit" in campaign.recommended.attrs["notes"][0]
    assert np.isnan(campaign.outlook().expected_gain)


def test_beside_runs_that_fail_the_outlook_sees_what_is_left(rng):
    rows = scattered(rng, 40).query("a < 0.55 or a > 0.7 or b < 0.3")
    y = (7 * rows["a"] + 2 * rows["b"]).astype(object).mask(rows["a"] > 0.7, "failed")
    campaign = told(rows.assign(y=y))
    assert not campaign.outlook().should_stop
    chances = campaign.predict({"a": [0.2, 0.9], "b": [0.5, 0.5]})["chance_of_failure"]
    assert chances[0] < 0.1 and chances[1] > 0.9

import json
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

import hdgp_core as hd

SPACE = {
    "temp": hd.Real(20, 120, step=5),
    "rate": hd.Real(1e-6, 1, log=True),
    "passes": hd.Integer(1, 8),
    "ligand": hd.Choice(["XPhos", "PPh3", "None"]),
    "conc": hd.Choice([0.057, 0.1, 0.153]),
}
SQUARE = {"a": hd.Real(0, 1), "b": hd.Real(0, 1)}


def react(rows):
    loss = (rows["temp"] - 80) ** 2 / 100 + 2 * (np.log10(rows["rate"]) + 3) ** 2
    return rows.assign(
        **{"yield": 70 - loss + 15 * (rows["ligand"] == "PPh3") + rows["passes"]},
        cost=rows["conc"] + rows["passes"] / 40,
        pH=5 + rows["temp"] / 40,
    )


def play(campaign, measure, rounds, count):
    for _ in range(rounds):
        campaign.tell(measure(campaign.ask(count)))
    return campaign


def exactly(value):
    return Fraction(str(value))


def test_three_targets_with_limits_from_no_data():
    targets = {"yield": "maximize", "cost": "minimize", "pH": 7.0}
    campaign = hd.Campaign(SPACE, targets, ["temp + 10*passes <= 150", "cost <= 0.2"], seed=1)
    first = campaign.ask(6)
    assert list(first)[:7] == [*SPACE, "predicted_yield", "predicted_yield_std"]
    assert first["predicted_pH"].isna().all() and set(campaign.history["status"]) == {"pending"}
    campaign.tell(react(first))
    history = play(campaign, react, 4, 4).history
    assert (history["temp"] + 10 * history["passes"] <= 150).all() and not (
        history["temp"] % 5
    ).any()
    assert history["rate"].map(lambda rate: float(f"{rate:.3g}") == rate).all()
    assert history["round"].tolist() == [0] * 6 + np.repeat([1, 2, 3, 4], 4).tolist()
    best = campaign.best
    assert (best["cost"] <= 0.2).all() and best["yield"].max() > 84 and (best["pH"] == 7).any()
    assert (history["cost"][10:] <= 0.2).mean() > 0.8


def test_the_points_of_a_batch_stand_apart():
    campaign = play(hd.Campaign(SPACE, {"yield": "maximize"}), react, 1, 6)
    points = campaign.state.columns.space.to_cube(
        campaign.state.columns.settings_in(campaign.ask(4))
    )
    assert pdist(points).min() > 0.05


def test_a_value_is_hit_and_predicted():
    campaign = hd.Campaign(SQUARE, {"y": 1.3})
    play(campaign, lambda rows: rows.assign(y=np.exp(rows["a"]) + rows["b"] ** 2), 10, 1)
    assert campaign.best["y"].item() == pytest.approx(1.3, abs=0.01)
    assert campaign.ask()["predicted"].item() == pytest.approx(1.3, abs=0.1)


@pytest.mark.parametrize("step", [None, 0.25])
def test_sums_are_exact_in_decimals_and_strict_means_strict(step):
    space = dict.fromkeys(["Oil", "Water", "Wax"], hd.Real(0, 80, step=step))
    rules = ["Oil + Water + Wax == 100", "Oil < Water", "Wax > 5"]
    campaign = hd.Campaign(space, {"y": "maximize"}, rules)
    rows = play(campaign, lambda rows: rows.assign(y=rows["Oil"]), 3, 5).history
    assert (rows[list(space)].map(exactly).sum(axis=1) == 100).all()
    assert (rows["Oil"] < rows["Water"]).all() and (rows["Wax"] > 5).all()
    assert rows["Oil"].max() > 46 and (rows["Oil"].map(exactly) % exactly(step or 0.01) == 0).all()


def test_a_first_design_covers_every_level_and_stretch():
    space = {"ligand": hd.Choice(list("ABCDEFGHIJKL")), "base": hd.Choice(list("wxyz")), **SQUARE}
    design = hd.Campaign(space, {"y": "maximize"}).ask(12)
    assert design["ligand"].nunique() == 12 and set(design["base"].value_counts()) == {3}
    assert (design["a"] * 12).astype(int).nunique() >= 11


def test_a_plate_of_zeros_is_followed_by_other_levels():
    campaign = hd.Campaign({"ligand": hd.Choice(list("ABCDEFGHIJKL")), **SQUARE}, {"y": "maximize"})
    assert play(campaign, lambda rows: rows.assign(y=0), 2, 6).history["ligand"].nunique() == 12


def test_a_plate_of_384_repeats_nothing():
    levels = hd.Choice(list("ABCDEFGH"))
    campaign = hd.Campaign(dict.fromkeys("pqr", levels), {"y": "maximize"})
    plate = campaign.ask(384)
    assert (
        not plate.duplicated(list("pqr")).any() and plate["p"].value_counts().between(47, 49).all()
    )
    campaign.tell(plate[:30].assign(y=plate["p"].map(ord)))
    rest = campaign.ask(200)
    assert len(rest) == 128 and "Only 128" in rest.attrs["notes"][-1] and rest["p"][0] == "H"
    with pytest.raises(hd.InputError, match="already measured or pending"):
        campaign.ask()
    assert len(campaign.ask(remeasure=True).merge(plate[:30], on=list("pqr"))) == 1


def test_results_come_in_any_order_in_part_and_more_than_once():
    campaign = hd.Campaign(SQUARE, {"y": "maximize", "z": "minimize"})
    asked = campaign.ask(5)[["a", "b"]].assign(
        y=[1, 2, "failed", 4, None], z=[5, None, None, 8, None]
    )
    campaign.tell(asked.iloc[[3, 1]])
    campaign.tell(asked[::-1])
    campaign.tell({"a": asked["a"][1], "b": asked["b"][1], "y": None, "z": 6})
    history = campaign.history
    assert history["status"].tolist() == ["done", "done", "failed", "done", "pending"]
    assert history[["y", "z"]].iloc[1].tolist() == [2, 6]
    weighed = campaign.history[4:].assign(a=lambda rows: rows["a"] * 1.03, y=3, z=3)
    campaign.tell(weighed)
    campaign.tell(pd.DataFrame({"a": [1.5], "b": [0], "y": [np.inf], "z": [0], "remark": ["x"]}))
    assert campaign.history["status"].tolist()[4:] == ["done", "failed"]


def test_replicates_come_on_request_and_each_gets_its_result():
    campaign = hd.Campaign(SQUARE, {"y": "maximize"})
    asked = campaign.ask(2, replicates=2).assign(y=[1, 1, 2, 3])
    for row in range(4):
        campaign.tell(asked[row : row + 1])
    assert campaign.history["y"].tolist() == [1, 1, 2, 3] and asked["a"].nunique() == 2
    later = campaign.ask(3)
    campaign.cancel(later[1:2])
    assert campaign.history["a"][4:].tolist() == later["a"][[0, 2]].tolist()
    campaign.cancel()
    assert len(campaign.history) == 4


@pytest.mark.parametrize("bad", ["failed", 1000, "diverged"])
def test_a_bad_region_is_left_alone(bad, rng):
    def measure(rows):
        value = 1e6 * rng.lognormal(0, 3, len(rows)) if bad == "diverged" else bad
        y = ((rows["a"] - 0.3) ** 2 + (rows["b"] - 0.4) ** 2).astype(object)
        return rows.assign(y=y.mask(rows["a"] > 0.6, value))

    campaign = play(hd.Campaign(SQUARE, {"y": "minimize"}), measure, 4, 6)
    assert campaign.best["y"].item() < 5e-3 and (campaign.history["a"][6:] > 0.6).mean() < 0.25


def test_candidates_keep_their_other_columns_and_obey_the_limits():
    listed = pd.DataFrame({"vial": list("pqrst"), "a": [0, 0.2, 0.5, 0.9, 2], "b": 0.5, "y": 9})
    campaign = hd.Campaign(SQUARE, {"y": "maximize"}, ["a >= 0.1"], candidates=listed)
    asked = campaign.ask(5).sort_values("a")
    assert asked["vial"].tolist() == ["q", "r", "s"] and "y" not in asked


@pytest.mark.parametrize("strategy", ["gp", "turbo", "embedding", "random"])
def test_a_studys_strategies_serve_a_campaign(strategy):
    campaign = hd.Campaign(SPACE, {"yield": "maximize"}, ["temp <= 10*passes"], strategy=strategy)
    rows = play(campaign, react, 3, 5).history
    assert (
        len(rows.drop_duplicates(list(SPACE))) == 15 and (rows["temp"] <= 10 * rows["passes"]).all()
    )


@pytest.mark.parametrize("strategy", ["averaged", "gp"])
def test_a_saved_campaign_goes_on_to_the_same_proposals(strategy, tmp_path):
    campaign = hd.Campaign(
        SPACE,
        {"yield": "maximize"},
        [(["temp", "passes"], "<", 110)],
        seed=3,
        fixed={"conc": 0.1},
        strategy=strategy,
    )
    asked = react(play(campaign, react, 2, 5).ask(3))
    campaign.tell(asked[:1].assign(**{"yield": "failed"}))
    campaign.save(tmp_path / "c.json")
    loaded = hd.Campaign.load(tmp_path / "c.json")
    pd.testing.assert_frame_equal(loaded.history, campaign.history)
    pd.testing.assert_frame_equal(loaded.ask(2), campaign.ask(2), check_exact=True)


def test_two_campaigns_on_one_file_lose_nothing(tmp_path):
    path, first = tmp_path / "c.json", hd.Campaign(SQUARE, {"y": "maximize"})
    asked = first.ask(3).assign(y=[1, 2, 3])
    first.save(path)
    second = hd.Campaign.load(path)
    first.tell(asked[:1])
    second.tell(asked[1:2])
    second.cancel(asked[2:])
    first.save(path)
    with pytest.warns(UserWarning, match="added or changed 1 run"):
        second.save(path)
    assert hd.Campaign.load(path).history["y"].tolist() == [1, 2]
    with pytest.warns(UserWarning, match="c.backup-1.json"):
        hd.Campaign(SQUARE, {"y": "maximize"}).save(path)


def test_format_version_1(root):
    campaign = hd.Campaign.load(root / "tests/fixtures/campaign-1.json")
    assert campaign.space == SPACE and campaign.targets == {"yield": "maximize", "pH": 7.0}
    assert campaign.constraints == ["temp + 10*passes <= 150", "pH <= 7.5"]
    assert campaign.history["status"].value_counts().tolist() == [6, 2, 1]
    assert (campaign.ask(2)["conc"] == 0.1).all()


@pytest.mark.parametrize(
    "damage",
    [
        lambda stored: stored["rows"][0]["settings"].pop(),
        lambda stored: stored["setup"]["inputs"]["temp"].update(low=500),
        lambda stored: stored["options"].update(seed=1),
        lambda stored: stored.update(version=3),
    ],
)
def test_a_damaged_file_is_refused(damage, root):
    stored = json.loads((root / "tests/fixtures/campaign-1.json").read_bytes())
    damage(stored)
    with pytest.raises(hd.InputError):
        hd.Campaign.load(json.dumps(stored).encode())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"space": {}}, "space is empty"),
        ({"space": {"a": (0, 1)}}, "'a'"),
        ({"targets": {}}, "targets"),
        ({"targets": {"y": "most"}}, "'most'"),
        ({"targets": dict.fromkeys("uvwxyz", "maximize")}, "at most 5 can be optimized"),
        ({"targets": {"temp": "maximize"}}, "an input and a target"),
        ({"fixed": {"temp": 500}}, "500 of 'temp' is outside its bounds"),
        ({"fixed": {"ligand": "dppf"}}, "'dppf'"),
        ({"fixed": {"tmep": 50}}, "'tmep'"),
        ({"constraints": ["time <= 3"]}, "time"),
        ({"constraints": ["temp + passes < 21"]}, "No point meets"),
        ({"constraints": ["ligand + temp < 21"]}, "category 'ligand'"),
        ({"constraints": ["y + temp < 21"]}, "outcome 'y'"),
        ({"candidates": pd.DataFrame({"temp": [20]})}, "lack 'rate'"),
        ({"targets": {"y": 3}, "strategy": "gp"}, "one target"),
    ],
)
def test_a_bad_set_up_is_refused_by_name(change, message):
    with pytest.raises(hd.InputError, match=message):
        hd.Campaign(**{"space": SPACE, "targets": {"y": "maximize"}} | change)


def test_a_refused_result_leaves_the_campaign_unchanged():
    campaign = hd.Campaign(SPACE, {"yield": "maximize"})
    rows, before = react(campaign.ask(3)), campaign.history
    for bad, message in (
        (rows.rename(columns={"yield": "yeild"}), "lack 'yield'.*'yeild'"),
        (rows.assign(ligand=["PPh3", "PPh3", "dppf"]), "'dppf'"),
        (rows.assign(conc=0.12), "'0.12'"),
        (rows.assign(temp=[20, 30, None]), "Row 3 has no value of 'temp'"),
        (rows.assign(**{"yield": [1, 2, "lots"]}), "'lots'"),
        (rows.to_numpy(), "Give a frame"),
    ):
        with pytest.raises(hd.InputError, match=message):
            campaign.tell(bad)
    with pytest.raises(hd.InputError, match="at most 384"):
        campaign.ask(385)
    pd.testing.assert_frame_equal(campaign.history, before)

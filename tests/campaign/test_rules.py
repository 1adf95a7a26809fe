"""Rules that are no linear sums, and limits on a batch. The oracle is the same rule in pandas."""

import numpy as np
import pandas as pd
import pytest

import hdgp_core as hd

MIXED = {
    "solvent": hd.Choice(["DCM", "THF", "2,2'-bipy"]),
    "temp": hd.Real(20, 120),
    "flow rate": hd.Real(0.5, 10),
    "time": hd.Real(1, 60, log=True),
    "pressure": hd.Real(0, 50),
}
SMALL = MIXED | {name: hd.Choice([1, 2, 5, 10, 50]) for name in ("temp", "flow rate", "time")}
SMALL["pressure"] = hd.Integer(0, 4)
RULES = {
    "not (solvent == 'DCM' and temp > 40)": lambda r: (r.solvent != "DCM") | (r.temp <= 40),
    "if solvent in ('DCM', 'THF') then temp < 30": lambda r: (r.temp < 30) | (r.solvent < "A"),
    "temp < 30 IF solvent in ('DCM')": lambda r: (r.temp < 30) | (r.solvent != "DCM"),
    "flow rate * time <= 10": lambda r: r["flow rate"] * r.time <= 10 + 1e-11,
    "2 <= temp / time <= 2.5": lambda r: (r.temp / r.time).between(2 - 1e-11, 2.5 + 1e-11),
    "flow rate × time = 10": lambda r: np.isclose(r["flow rate"] * r.time, 10, rtol=1e-11),
    "pressure == 0 unless solvent == 'THF'": lambda r: (r.pressure == 0) | (r.solvent == "THF"),
    'solvent != "2,2\'-bipy" and temp + time <= 70': lambda r: (
        (r.solvent > "A") & (r.temp + r.time <= 70 + 1e-9)
    ),
}


def played(campaign, counts, measure):
    for count in counts:
        batch = campaign.ask(count)
        assert len(batch) == count
        campaign.tell(batch.assign(y=measure(batch)))
    return campaign.history


def more_of_all(rows):
    return rows["temp"] + 9 * rows["flow rate"] + rows["time"] + rows["pressure"]


@pytest.mark.parametrize("space", [MIXED, SMALL], ids=["searched", "listed"])
@pytest.mark.parametrize("rule", RULES)
def test_every_suggestion_obeys(rule, space):
    campaign = hd.Campaign(space, {"y": "maximize"}, [rule])
    assert RULES[rule](played(campaign, [6, 2], more_of_all)).all()
    assert RULES[rule](campaign.recommended).all()


def test_a_mixture_of_at_most_two_of_eight_finds_the_two(tmp_path):
    names = list("abcdefgh")
    rules = [" + ".join(names) + " == 100", f"count({', '.join(names)}) <= 2"]
    space = dict.fromkeys(names, hd.Real(0, 100, step=1))
    hd.Campaign(space, {"y": "maximize"}, rules).save(tmp_path / "c.json")
    campaign = hd.Campaign.load(tmp_path / "c.json")
    rows = played(campaign, [12, 4, 4, 18], lambda r: r.c.clip(upper=60) + r.f.clip(upper=40))
    assert (rows[names].sum(axis=1) == 100).all() and ((rows[names] > 0).sum(axis=1) <= 2).all()
    assert rows["y"].max() > 90


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("solvent == 'DMC'", "Unknown level of 'solvent' 'DMC'"),
        ("solvent == DCM", "at 'DCM'"),
        ("solvent > 'DCM'", "A category can be compared only"),
        ("temp == 'hot'", "A category can be compared only"),
        ("solvent * temp < 3", "arithmetic with a category"),
        ("temp * time", "must compare"),
        ("temp * time < 1", "No point meets"),
        ("temp > 50 and (temp < 40 or time > 99)", "No point meets"),
        ("temp == 0 unless solvent == 'DCM'", "needs 'temp' to be able to be 0"),
        ("y * temp < 3", "outcome"),
        ("open('x', 'w') == 1", "Cannot read"),
        ("(" * 500 + "temp" + ")" * 500 + " < 1", "Cannot read"),
        ("temp" + " * temp" * 3000 + " < 1", "Cannot read"),
    ],
    ids=lambda value: value[:25],
)
def test_a_bad_rule_is_refused_and_changes_nothing(rule, cause):
    campaign = hd.Campaign(MIXED, {"y": "maximize"})
    before = campaign.state
    with pytest.raises(hd.InputError, match=cause):
        campaign.revise(constraints=[rule])
    assert campaign.state is before


@pytest.mark.parametrize("strategy", ["adaptive", "gp", "random"])
@pytest.mark.parametrize("space", [MIXED, SMALL], ids=["searched", "listed"])
def test_a_batch_has_few_values_of_a_limited_input(space, strategy):
    limits = {"temp": 2, "solvent": 1}
    campaign = hd.Campaign(space, {"y": "maximize"}, per_batch=limits, strategy=strategy)
    counts = [8, 24 if strategy == "adaptive" else 4]
    values = played(campaign, counts, more_of_all).groupby("round")[list(limits)].nunique()
    assert (values <= pd.Series(limits)).all(axis=None)


def test_the_engine_chooses_the_one_temperature_well():
    space = {"temp": hd.Real(20, 120, step=5), "x": hd.Real(0, 1)}
    campaign = hd.Campaign(space, {"y": "maximize"}, per_batch={"temp": 1})
    rows = played(campaign, [4] * 7, lambda r: r.x - ((r.temp - 85) / 30) ** 2)
    assert abs(campaign.best["temp"].item() - 85) <= 5 and abs(rows["temp"][0] - 70) <= 10


def test_a_plate_has_its_wells_and_its_map():
    campaign = hd.Campaign(MIXED, {"y": "maximize"}, per_batch={"temp": 2})
    batch = campaign.ask(10, replicates=2, plate=24)
    assert batch["well"].tolist()[:5] == ["A1", "B1", "C1", "D1", "A2"]
    assert batch["temp"].is_monotonic_increasing
    times = hd.plate_map(batch, "time")
    assert times.shape == (4, 6) and times.loc["B", 3] == batch.set_index("well")["time"]["B3"]
    assert times[6].isna().all() and batch["solvent"][0] in hd.plate_map(batch).loc["A", 1]
    campaign.tell(batch.assign(y=more_of_all(batch)))
    assert campaign.sheet["well"].tolist() == batch["well"].tolist()
    for count, plate, cause in ((25, 24, "do not fit"), (4, 48, "Unknown plate")):
        with pytest.raises(hd.InputError, match=cause):
            campaign.ask(count, plate=plate)


def test_the_wells_of_several_plates_are_no_batches():
    campaign = hd.Campaign(MIXED, {"y": "maximize"}, per_batch={"temp": 1})
    for _ in range(3):
        batch = campaign.ask(12, plate=24)
        campaign.tell(batch.assign(y=more_of_all(batch)))
    assert "'well'" not in " ".join(campaign.ask().attrs["notes"])

"""Descriptors, molecules and earlier campaigns."""

import numpy as np
import pandas as pd
import pytest

import hdgp_core as hd
from hdgp_core.analysis.analysis import encode_table
from hdgp_core.cli import main
from hdgp_core.space import molecules
from hdgp_core.tables.table import as_table

CHAINS = {f"C{n}OH": "C" * n + "O" for n in range(1, 13)}
ANGLES = pd.DataFrame({"cone": np.linspace(110, 200, 10)}, [f"L{k}" for k in range(10)])
SQUARE = dict.fromkeys("ab", hd.Real(0, 1))


def by_cone(rows):
    return ANGLES["cone"][rows["ligand"]].to_numpy() / 2 + 5 * rows["x"]


def ligand_rows(rng, tried):
    rows = pd.DataFrame({"ligand": np.resize(tried, 24), "x": rng.random(24).round(2)})
    return rows.assign(y=by_cone(rows))


@pytest.mark.parametrize("frame", [ANGLES, ANGLES.reset_index(), ANGLES.reset_index(drop=True)])
def test_descriptors_predict_an_untried_level(frame, rng, tmp_path):
    space = {"ligand": hd.Choice(ANGLES.index, descriptors=frame), "x": hd.Real(0, 1)}
    campaign = hd.Campaign(space, {"y": "maximize"})
    campaign.tell(ligand_rows(rng, ["L0", "L2", "L3", "L5", "L6", "L8"]))
    campaign.save(tmp_path / "c.json")
    loaded, new = (
        hd.Campaign.load(tmp_path / "c.json"),
        pd.DataFrame({"ligand": ["L1", "L7"], "x": 0.5}),
    )
    np.testing.assert_allclose(loaded.predict(new)["predicted"], by_cone(new), atol=4)
    assert loaded.space == campaign.space and loaded.ask()["ligand"].item() == "L9"


def chain_rows(rng, lengths):
    lengths = np.resize(lengths, 32)
    rows = pd.DataFrame({"alcohol": [f"C{n}OH" for n in lengths], "x": rng.random(32).round(2)})
    return rows.assign(y=5 * lengths + 4 * rows["x"] + rng.normal(0, 0.3, 32))


def test_molecules_predict_an_untried_level_and_outlast_a_revision(rng, tmp_path):
    space = {"alcohol": hd.Substance(CHAINS | {"none": None}), "x": hd.Real(0, 1)}
    campaign = hd.Campaign(space, {"y": "maximize"})
    campaign.tell(chain_rows(rng, [1, 2, 4, 5, 7, 8, 10, 12]))
    fewer = {name: each for name, each in CHAINS.items() if name != "C10OH"}
    campaign.revise(space=space | {"alcohol": hd.Substance(fewer)})
    campaign.save(tmp_path / "c.json")
    loaded = hd.Campaign.load(tmp_path / "c.json")
    predicted = loaded.predict({"alcohol": ["C3OH", "C11OH"], "x": [0.5, 0.5]})["predicted"]
    np.testing.assert_allclose(predicted, [17, 57], atol=5)
    assert loaded.space["alcohol"].smiles["C10OH"] == CHAINS["C10OH"]


def test_a_column_that_describes_a_level_goes_with_it(rng):
    rows = ligand_rows(rng, ANGLES.index[:6])
    rows.insert(1, "cone angle", ANGLES["cone"][rows["ligand"]].to_numpy())
    rows.insert(2, "temperature", rows["cone angle"] // 20 * 10)  # by chance, one for each ligand
    with pytest.warns(UserWarning, match="describe the level"):
        campaign = hd.Campaign.from_table(rows, "y")
    batch = campaign.ask(6)
    assert list(campaign.space) == ["ligand", "temperature", "x"]
    assert batch["cone angle"].tolist() == ANGLES["cone"][batch["ligand"]].tolist()
    assert "cone angle" in hd.Campaign.from_table(rows, "y", roles={"cone angle": "number"}).space


@pytest.mark.parametrize("is_named", [True, False])
def test_smiles_in_a_table_are_molecules(rng, is_named, tmp_path):
    def with_smiles(rows):
        rows = rows.assign(SMILES=rows["alcohol"].map(CHAINS))
        return rows if is_named else rows.drop(columns="alcohol")

    rows = with_smiles(chain_rows(rng, [1, 2, 4, 5, 7, 8, 10, 12]))
    rows.loc[1, "SMILES"] = "OCC" if is_named else "CCO"  # the same molecule
    new = with_smiles(pd.DataFrame({"alcohol": ["C3OH", "C11OH"], "x": 0.5}))
    hd.analyze(rows, "y").fit.save(tmp_path / "fit.json")
    predicted = hd.Fit.load(tmp_path / "fit.json").predict_table(new)["predicted"]
    np.testing.assert_allclose(predicted, [17, 57], atol=4)
    best = hd.suggest(rows, "y", count=1, candidates=new)
    assert best["SMILES"].item() == CHAINS["C11OH"] and best["predicted"].item() > 48
    campaign = hd.Campaign.from_table(rows, "y")
    assert set(campaign.ask(3)["SMILES"]) <= set(CHAINS.values())


def test_smiles_written_once_for_each_level_are_molecules(rng):
    rows = chain_rows(rng, [1, 2, 4, 5, 7, 8, 10, 12])
    rows.insert(1, "SMILES", rows["alcohol"].map(CHAINS).mask(rows["alcohol"].duplicated()))
    rows.loc[0, "y"] = np.nan  # the only row with that SMILES has no result yet
    alcohol = hd.Campaign.from_table(rows, "y").space["alcohol"]
    assert alcohol.smiles == {name: CHAINS[name] for name in rows["alcohol"]}
    encoded = encode_table(as_table(rows), "y").inputs[0]
    assert set(encoded.smiles) == set(alcohol.smiles.values())


def test_short_codes_are_no_smiles(rng):
    rows = pd.DataFrame({"gas": np.resize(["CO", "N", "C", "NO", "C1"], 20), "y": rng.random(20)})
    assert not hd.Campaign.from_table(rows, "y").space["gas"].is_described


def test_refusals_name_the_cause(monkeypatch):
    with pytest.raises(hd.InputError, match="SMILES of 'bad' does not parse"):
        hd.Substance({"ok": "CCO", "bad": "c1cccc"})
    with pytest.raises(hd.InputError, match="no descriptors for 'L10'"):
        hd.Choice([*ANGLES.index, "L10"], descriptors=ANGLES)
    monkeypatch.setattr(molecules, "has_rdkit", lambda: False)
    with pytest.raises(hd.InputError, match=r"pip install.*chem"):
        hd.Substance(["CCCCN(C)CCO"])


def peak(rows, at=(0.8, 0.3)):
    return 100 * np.exp(-8 * ((rows["a"] - at[0]) ** 2 + (rows["b"] - at[1]) ** 2))


def earlier(rng, **options):
    rows = pd.DataFrame(rng.random((40, 2)), columns=list("ab"))
    return rows.assign(y=peak(rows, **options))


def after_rounds(campaign, rounds):
    for _ in range(rounds):
        batch = campaign.ask(3)
        campaign.tell(batch.assign(y=peak(batch)))
    return campaign.best["y"].item()


@pytest.mark.parametrize("unit", [1, 0.01])
def test_a_related_campaign_informs_the_first_batch_and_is_never_best(rng, unit, tmp_path):
    campaign = hd.Campaign(SQUARE, {"y": "maximize"})
    campaign.learn_from(earlier(rng).eval(f"y = {unit} * (y + 20)"), name="A")
    campaign.save(tmp_path / "c.json")
    campaign = hd.Campaign.load(tmp_path / "c.json")
    assert campaign.best.empty and np.isnan(campaign.relatedness["A"])
    assert 90 < after_rounds(campaign, 1) <= 100 and 97 < after_rounds(campaign, 3) <= 100
    assert campaign.relatedness["A"] > 0.7 and "'A', with 40 rows" in " ".join(campaign.notes)


def test_a_misleading_campaign_is_discounted(rng):
    campaign = hd.Campaign(SQUARE, {"y": "maximize"})
    campaign.learn_from(earlier(rng, at=(0.2, 0.8)), name="other")
    campaign.learn_from(earlier(rng).head(8), name="same")
    assert after_rounds(campaign, 7) > 95
    assert campaign.relatedness["other"] < 0.5 < campaign.relatedness["same"]
    campaign.forget("other")
    assert list(campaign.relatedness) == ["same"]


@pytest.mark.parametrize("kind", ["noise", "slower"])
def test_a_source_leaves_predictions_no_worse(rng, kind):
    old, rows, new = earlier(rng), earlier(rng).head(25), earlier(rng)
    old["y"] = rng.uniform(0, 90, 40) if kind == "noise" else 0.4 * old["y"]
    errors = []
    for sources in ([], [old]):
        campaign = hd.Campaign.from_table(rows, "y", space=SQUARE, learn_from=sources)
        errors.append((campaign.predict(new[["a", "b"]])["predicted"] - new["y"]).std())
    assert errors[1] <= 1.1 * errors[0]
    assert (campaign.relatedness["earlier campaign 1"] > 0.8) == (kind == "slower")


def test_where_an_earlier_campaign_failed_is_avoided(rng):
    old = earlier(rng).eval("y = a + b / 9")
    campaign = hd.Campaign(SQUARE, {"y": "maximize"})
    campaign.learn_from(old.assign(y=old["y"].astype(object).mask(old["a"] > 0.6, "failed")), "A")
    assert 0.4 < campaign.ask(3)["a"].max() < 0.7
    campaign.learn_from(old.head(9), "A")
    with pytest.warns(UserWarning, match="every 'a' lies outside"):
        campaign.learn_from(old.assign(a=old["a"] + 273), "A")
    assert list(campaign.relatedness) == ["A", "A (2)", "A (3)"]


@pytest.mark.parametrize(
    "limit",
    [{"bounds": {"cone": (0, 135)}}, {"constraints": ["cone <= 135"]}, {"fixed": {"cone": 120}}],
)
def test_a_limit_on_a_descriptor_chooses_among_levels_despite_a_slip(rng, limit):
    rows = ligand_rows(rng, ANGLES.index[:6])
    rows.insert(1, "cone", ANGLES["cone"][rows["ligand"]].to_numpy())
    rows.loc[2, "cone"] += 1
    with pytest.warns(UserWarning) as cautions:
        batch = hd.suggest(rows, "y", **limit)
    assert any("row 3" in str(each.message) for each in cautions)
    assert (batch["cone"] <= 135).all() and (
        batch["cone"] == ANGLES["cone"][batch["ligand"]].to_numpy()
    ).all()


def test_inputs_and_levels_need_only_overlap(rng):
    old = earlier(rng).assign(base=np.resize(["KOH", "NaH", "DBU", "DBU"], 40), stir=rng.random(40))
    old["y"] += 30 * (old["base"] == "DBU") + 20 * old["stir"]
    space = SQUARE | {"base": hd.Choice(["KOH", "DBU", "TEA"]), "new": hd.Real(0, 1)}
    campaign = hd.Campaign(space, {"y": "maximize"}, groups="plate")
    campaign.learn_from(old.rename(columns={"y": "yield", "base": "Base"}), target="yield")
    first = campaign.ask(20)
    assert peak(first)[0] > 80 and first["base"][0] == "DBU"
    campaign.tell(first.assign(y=peak(first), plate=np.arange(20) % 4))
    notes = " ".join(campaign.ask().attrs["notes"])
    assert (
        "no column 'new'" in notes and "levels of 'base' that this campaign lacks: 'NaH'" in notes
    )


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ({"c": [1, 2], "y": [3, 4]}, "no input in common"),
        ({"a": [0.1, 0.2], "y": [3, 3]}, "no results that differ"),
        ({"a": ["low", "high"], "y": [3, 4]}, "holds text"),
        ({"a": [0.1, 0.2], "cost": [3, 4]}, "no column 'y'"),
    ],
)
def test_a_useless_source_is_refused(rows, cause):
    campaign = hd.Campaign(SQUARE, {"y": "maximize"})
    with pytest.raises(hd.InputError, match=cause):
        campaign.learn_from(rows)
    assert not campaign.relatedness


def test_all_of_it_can_stand_in_a_set_up_file(rng, tmp_path, capsys):
    chain_rows(rng, [1, 2, 4, 5]).to_csv(tmp_path / "last month.csv", index=False)
    (tmp_path / "setup.toml").write_text(
        """constraints = ["x <= 0.5 unless base == 'KOH'"]
        learn_from = ["last month.csv"]
        [inputs]
        alcohol.smiles = { C1OH = "CO", C2OH = "CCO", C5OH = "CCCCCO" }
        base = { levels = ["KOH", "DBU", "TEA"], descriptors = { pKa = [15.7, 13.5, 10.8] } }
        x = { low = 0, high = 1 }
        [targets]
        y = "maximize"
        [per_batch]
        x = 2"""
    )
    main(
        [
            "suggest",
            str(tmp_path / "setup.toml"),
            "--plate",
            "24",
            "--save",
            str(tmp_path / "c.json"),
        ]
    )
    campaign = hd.Campaign.load(tmp_path / "c.json")
    rows = campaign.sheet
    assert rows["x"].nunique() <= 2 and "C5OH" in set(rows["alcohol"]) and rows["well"][0] == "A1"
    assert list(campaign.relatedness) == ["last month"] and "\nA " in capsys.readouterr().out
    assert campaign.space["base"].descriptors == {"pKa": {"KOH": 15.7, "DBU": 13.5, "TEA": 10.8}}


def test_a_level_that_is_no_molecule_is_not_taken_for_an_average_one(rng):
    space = {"alcohol": hd.Substance(CHAINS | {"none": None}), "x": hd.Real(0, 1)}
    campaign = hd.Campaign(space, {"y": "maximize"})
    campaign.tell(chain_rows(rng, [1, 2, 4, 5, 7, 8, 10, 12]))
    spreads = campaign.predict({"alcohol": ["none", "C6OH"], "x": [0.5, 0.5]})["predicted_std"]
    assert spreads[0] > 2 * spreads[1]

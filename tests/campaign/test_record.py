"""A campaign's runs can be told again, corrected, withdrawn, revised and shared."""

import json
import warnings

import pandas as pd
import pytest

import hdgp_core as hd

SPACE, ID = {"a": hd.Real(0, 100), "base": hd.Choice(["KOH", "NaOH"])}, "hdgp_id"


@pytest.fixture
def campaign():
    return hd.Campaign(SPACE, {"y": "maximize", "z": "observe"})


@pytest.fixture
def sheet(campaign):
    """Four runs, of which the last is still under way."""
    rows = campaign.ask(4).assign(y=[10, 713, 30, None], z=None, note=list("pqrs"))
    campaign.tell(rows := rows.astype({"y": object}))
    return rows


def ys(campaign):
    return campaign.sheet["y"].astype(object).where(lambda y: y.notna(), None).tolist()


@pytest.mark.parametrize("has_ids", [True, False])
@pytest.mark.parametrize(("column", "cell"), [("y", 71.3), ("y", "failed"), ("a", 1.25)])
def test_a_sheet_told_again_corrects_its_runs(campaign, sheet, has_ids, column, cell):
    sheet = sheet if has_ids else sheet.drop(columns=ID)
    (newer := sheet.copy()).loc[1, column] = cell
    with pytest.warns(UserWarning, match=f"Corrected '{column}' of r0-2-.* to {cell}"):
        campaign.tell(newer.to_csv(index=False).encode())
    assert campaign.sheet[column].tolist()[:3] == newer[column].tolist()[:3]
    assert len(campaign.history) == 4 and (column == "a" or campaign.best["y"].item() < 713)
    if has_ids or column == "y":
        with pytest.warns(UserWarning, match="corrected earlier"):
            campaign.tell(sheet)
        assert campaign.sheet[column][1] == cell


@pytest.mark.parametrize(
    "tellings",
    [
        [[80], [80], [80], [60]],
        [[80, 80], [80, 60]],
        [[80, 80, 80, 60]] * 2,
        [[80, 80], [80, 80, 80, 60]],
    ],
)
def test_replicates_all_count(campaign, tellings):
    for results in tellings:
        campaign.tell(pd.DataFrame({"a": 5, "base": "KOH", "y": results, "z": None}))
    assert ys(campaign) == [80, 80, 80, 60]


def test_only_its_id_ties_a_result_to_a_run_at_other_settings(campaign, sheet):
    weighed = sheet[3:].assign(a=sheet["a"][3] + 0.01, y=1)
    campaign.tell(weighed.drop(columns=ID))
    assert ys(campaign)[3:] == [None, 1]
    campaign.tell(weighed.assign(a=sheet["a"][3] * 1.03, y=2))
    assert ys(campaign)[3:] == [2, 1] and campaign.history["a"][3] == sheet["a"][3] * 1.03


def test_a_line_that_was_copied_for_another_run_is_another_run(campaign, sheet):
    campaign.tell(pd.concat([sheet, sheet[:1].assign(y=11)]))
    campaign.tell(sheet[:1].assign(a=99.5, y=12))
    assert ys(campaign) == [10, 713, 30, None, 11, 12] and campaign.history[ID].is_unique


def test_runs_are_corrected_withdrawn_and_restored(campaign, sheet):
    campaign.correct({ID: sheet[ID][0], "y": None})
    campaign.correct(sheet[2:3][["a", "base"]].assign(y=33))
    campaign.withdraw(campaign.best)
    assert ys(campaign) == [None, 33, None]
    with warnings.catch_warnings(action="ignore"):
        campaign.tell(sheet)
    assert ys(campaign) == [None, 33, None]
    campaign.correct({ID: sheet[ID][1], "y": 71.3})
    campaign.withdraw([0])
    campaign.cancel()
    assert ys(campaign) == [71.3, 33]
    campaign.tell(sheet[3:].assign(y=4))  # it was run after all
    assert ys(campaign) == [71.3, 33, 4]


def test_a_revised_campaign_keeps_its_runs_and_rounds(campaign, sheet):
    space = {"a": hd.Real(0, 200), "base": hd.Choice(["KOH", "LiOH"]), "time": hd.Integer(1, 9)}
    before = campaign.history
    campaign.revise(
        space=space, targets={"y": "minimize"}, constraints=["a >= 150"], so_far={"time": 2}
    )
    pd.testing.assert_frame_equal(campaign.history.drop(columns="time"), before.drop(columns="z"))
    batch = campaign.ask(4)
    assert (batch["a"] >= 150).all() and set(batch["base"]) <= {"KOH", "LiOH"}
    assert campaign.history["time"][:4].tolist() == [2] * 4 and campaign.best["y"].item() == 10
    with pytest.warns(UserWarning, match="revise"):
        campaign.constraints.append("a <= 160")


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda c, _: c.revise(space={"a": hd.Real(0, 5)}), "lacks 'base'"),
        (lambda c, _: c.revise(space=SPACE | {"t": hd.Real(0, 5)}), "so_far"),
        (lambda c, _: c.revise(targets={"y": "minimize"}, constraints=["a > 100"]), "No point"),
        (lambda c, rows: c.correct(rows.assign(y=1, base="LiOH")), "'LiOH'"),
        (lambda c, rows: c.correct(rows.assign(y="lots")), "'lots'"),
        (lambda c, _: c.correct({ID: "r9-9-x", "y": 1}), "matches none"),
        (lambda c, _: c.withdraw([0, 9]), "no run 9"),
        (lambda c, rows: c.cancel(rows), "Not all"),
    ],
)
def test_a_refused_edit_changes_nothing(campaign, sheet, edit, message):
    before = campaign.state
    with pytest.raises(hd.InputError, match=message):
        edit(campaign, sheet)
    assert campaign.state is before


def test_a_saved_campaign_keeps_every_cell_and_remembers_its_corrections(campaign, sheet, tmp_path):
    campaign.correct(sheet.assign(y=[55.5, 71.3, "<0.5", "n.d."], z=["failed", 1, 2, None]))
    campaign.save(tmp_path / "c.json")
    loaded = hd.Campaign.load(tmp_path / "c.json")
    assert ys(loaded) == [55.5, 71.3, "<0.5", "n.d."] and loaded.sheet["z"][0] == "failed"
    assert loaded.sheet["note"].tolist() == list("pqrs") and loaded.history["y"][2] == 0.5
    with pytest.warns(UserWarning, match="corrected earlier"):
        loaded.tell(sheet[1:2])


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_two_writers_keep_all_that_either_did(campaign, sheet, order, tmp_path):
    later = campaign.ask(3).assign(y=[5, 6, 7], z=None)
    campaign.save(path := tmp_path / "c.json")
    first, second = writers = hd.Campaign.load(path), hd.Campaign.load(path)
    first.tell(later[:1].assign(a=later["a"][0] * 0.97))  # as weighed
    first.tell(sheet[:1].assign(z=0.5))  # a late outcome
    first.cancel(later[1:])
    first.tell(sheet[3:].assign(y=40))
    first.revise(constraints=["a <= 99"])
    second.tell(later[1:2])  # which the first has cancelled
    second.correct({ID: sheet[ID][1], "y": 71.3})
    second.tell(sheet[3:].assign(y=41))  # the same run, made twice
    second.withdraw([2])
    with pytest.warns(UserWarning, match="merged in"):
        for k in order * 2:
            writers[k].save(path)
    for each in (first, second, hd.Campaign.load(path)):
        assert sorted(each.history["y"]) == [5, 6, 10, 40, 41, 71.3]
        assert each.history["z"][0] == 0.5 and each.constraints == ["a <= 99"]
        assert later["a"][0] * 0.97 in set(each.history["a"])
    assert [each.name for each in tmp_path.iterdir()] == ["c.json"]


def test_version_1_keeps_its_dates_failures_and_numeric_names(root):
    stored = json.loads((root / "tests/fixtures/campaign-1.json").read_bytes())
    inputs = stored["setup"]["inputs"]
    stored["setup"]["inputs"] = {"10" if n == "passes" else n: each for n, each in inputs.items()}
    stored["setup"]["constraints"], stored["dates"] = ["temp + 10*10 <= 150"], ["temp"]
    stored["rows"][0]["status"] = "failed"
    campaign = hd.Campaign.load(json.dumps(stored).encode())
    assert campaign.constraints == ["temp + `10`*10 <= 150"]
    assert campaign.history["temp"][0] == pd.Timestamp(55, unit="D")
    assert campaign.history["status"].tolist() == [row["status"] for row in stored["rows"]]
    assert campaign.history["pH"][6] == 7


def test_format_version_2(root):
    campaign = hd.Campaign.load(root / "tests/fixtures/campaign-2.json")
    assert ys(campaign) == [10, 71.3, "failed"] and campaign.sheet["note"].tolist() == list("pqs")
    assert campaign.state.record.earlier == {(campaign.history[ID][1], "y"): (713,)}

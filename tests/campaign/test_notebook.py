import io

import openpyxl
import pandas as pd
import pytest

import hdgp_core as hd
from hdgp_core.campaign.files.campaign_documents import document_of
from hdgp_core.campaign.notebook import Notebook
from hdgp_core.campaign.planning.batches import next_batch
from hdgp_core.campaign.setup_grid import arguments_of, as_grid, grid_of

FILE = (
    b"lot;temp;solvent;yield\n007;20,5;water;11\n008;40,0;1,4-dioxane;failed\n009;60,5;water;35\n"
)


def edited(notebook, name, **cells):
    rows = notebook.grid.to_dict("records")
    rows += [{"Name": name}] * (name not in set(notebook.grid["Name"]))
    grid = as_grid(row | cells if row["Name"] == name else row for row in rows)
    return notebook.with_setup(grid, notebook.rules)


def with_round(notebook, *results):
    batch = next_batch(notebook.state, len(results))
    places = ((run, "yield") for run in batch.pending.cells.index)
    return notebook.with_open_round(batch, None).with_cells(dict(zip(places, results, strict=True)))


def results_of(notebook, name="yield"):
    reopened = hd.Campaign.load(document_of(notebook.state).to_bytes())
    return reopened.sheet[name].tolist()


@pytest.fixture
def notebook():
    table = hd.read_table(FILE)
    return edited(Notebook.of_table(table, "yield", {"lot": "ignore"}), "temp", High=90.0)


def test_the_grid_holds_a_whole_space():
    space = {
        "rate": hd.Real(1e-6, 1, log=True),
        "n": hd.Integer(2, 8, step=2),
        "solvent": hd.Choice(["1,4-dioxane", "THF"]),
        "conc": hd.Choice([0.057, 0.1]),
        "line": hd.Choice(["1", "2"]),
    }
    campaign = hd.Campaign(space, {"y": "minimize", "pH": 7.5}, fixed={"n": 4})
    arguments = arguments_of(grid_of(campaign.state))
    assert (arguments["space"], arguments["targets"]) == (space, campaign.targets)
    assert arguments["fixed"] == {"n": "4"}


def test_dropping_an_input_that_a_rule_names_says_so(notebook):
    notebook = notebook.with_setup(notebook.grid, "temp < 80")
    message = "The constraint 'temp < 80' names 'temp', which would no longer be an input"
    deleted = notebook.with_setup(notebook.grid.query("Name != 'temp'"), notebook.rules)
    assert message in deleted.refusal and message in edited(notebook, "temp", Role="Ignore").refusal
    campaign = hd.Campaign.of(notebook.state)
    with pytest.raises(hd.InputError, match=message):
        campaign.revise(drop=["temp"])
    campaign.revise(drop=["temp"], constraints=[])
    assert list(campaign.space) == ["solvent"]


def test_whatever_is_typed_goes_into_the_users_file_and_the_saved_campaign(notebook):
    notebook = with_round(notebook, "41,5", None, "n.d.", "lots")
    notebook = notebook.with_cells({(notebook.state.runs[0], "yield"): "12"})
    lines = [line.split(";") for line in notebook.to_file().decode().splitlines()]
    assert [line[:4] for line in lines[:4]] == [
        line.split(";") for line in FILE.replace(b";11", b";12").decode().splitlines()
    ]
    assert [line[3] for line in lines[4:]] == ["41,5", "", "n.d.", "lots"]
    assert [line[4] for line in lines] == ["hdgp_id", *notebook.state.runs]
    assert results_of(notebook) == [12, "failed", 35, 41.5, None, "n.d.", "lots"]
    assert results_of(notebook, "lot")[:3] == ["007", "008", "009"]
    assert "'lots'" in notebook.state.unclear_results[0]
    again = notebook.with_table(hd.read_table(notebook.to_file()))
    assert results_of(again) == results_of(notebook) and not again.conflicts + again.remarks


def test_an_older_download_undoes_nothing_unless_the_user_says_so(notebook):
    notebook = with_round(notebook, "713", None)
    older, (*_, first, second) = hd.read_table(notebook.to_file()), notebook.state.runs
    merged = notebook.with_cells({(first, "yield"): "71.3", (second, "yield"): "5"}).with_table(
        older
    )
    assert results_of(merged)[3:] == [71.3, 5]
    assert [(each.run, each.told) for each in merged.conflicts] == [(first, 713), (second, None)]
    assert results_of(merged.with_conflicts_settled(takes_the_file=True))[3:] == [713, None]


def test_a_new_version_of_the_file_keeps_the_edits_and_brings_corrections(notebook):
    newer = hd.read_table(FILE.replace(b"20,5", b"25,5") + b"010;70,0;THF;50\n")
    state = notebook.with_setup(notebook.grid, "temp <= 85").with_table(newer).state
    assert state.space["temp"].high == 90 and state.constraints == ["temp <= 85"]
    assert "THF" in state.space["solvent"].levels and "lot" not in state.space
    assert state.sheet["temp"].tolist() == [25.5, 40, 60.5, 70]


def test_a_file_of_one_round_is_added_to_the_earlier_rows(notebook):
    longer = notebook.with_table(hd.read_table(b"temp,solvent,yield\n70,water,50\n72,water,52\n"))
    assert longer.state.sheet["round"].tolist() == [0, 0, 0, 1, 1]
    assert longer.state.space == notebook.state.space and "Kept 3" in longer.remarks[0]


def test_an_unfinished_set_up_loses_no_run_and_a_renamed_target_keeps_its_results(notebook):
    notebook = edited(
        edited(notebook, "time", Role="Number", Low=1, High=9), "yield", Name="purity"
    )
    assert "no value of 'time'" in notebook.refusal and results_of(notebook) == [11, "failed", 35]
    notebook = edited(edited(notebook, "time", Value="2"), "time", Value=None)
    assert notebook.refusal is None and list(notebook.state.targets) == ["purity"]
    assert results_of(notebook, "purity") == [11, "failed", 35]
    assert hd.read_table(notebook.to_file()).frame["time"].tolist() == [2, 2, 2]


def test_a_deleted_run_leaves_the_download_and_no_upload_brings_it_back(notebook):
    shorter = notebook.without_runs(notebook.state.runs[:1])
    assert b"20" not in shorter.to_file() and b"008" in shorter.to_file()
    for content in (FILE, notebook.to_file()):
        assert results_of(shorter.with_table(hd.read_table(content))) == ["failed", 35]


def test_a_workbook_gets_new_runs_and_their_ids_and_dates_stay_dates():
    frame = pd.DataFrame({"day": pd.date_range("2024-03-01", periods=3, freq="7D")})
    frame = frame.assign(temp=[20, 30, 45], **{"yield": [1.5, 3.5, 2.5]})
    table = hd.read_table(frame.to_csv(index=False).encode())
    frame.to_excel(stream := io.BytesIO(), index=False)
    for source in (table, hd.read_table(stream.getvalue())):
        notebook = edited(Notebook.of_table(source, "yield"), "day", Role="Number")
        notebook = with_round(notebook, "7")
        back = hd.read_table(notebook.to_file())
        assert back.frame["day"].between("2024-03-01", "2024-03-15").all()
        assert results_of(notebook.with_table(back)) == [1.5, 3.5, 2.5, 7]
    assert openpyxl.load_workbook(io.BytesIO(notebook.to_file())).active["A5"].is_date

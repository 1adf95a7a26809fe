from dataclasses import replace

import pandas as pd
import pytest

import hdgp_core as hd
from hdgp_core.campaign.notebook import Notebook
from hdgp_core.campaign.setup_grid import arguments_of, grid_of

FILE = (
    b"lot;temp;solvent;yield\n007;20,5;water;11\n008;40,0;1,4-dioxane;failed\n009;60,5;water;35\n"
)


def edited(notebook, name, **cells):
    grid = notebook.grid.set_index("Name")
    grid.loc[name, list(cells)] = list(cells.values())
    return replace(notebook, grid=grid.reset_index())


@pytest.fixture
def notebook():
    return edited(
        Notebook.of_table(hd.read_table(FILE), roles={"lot": "ignore"}), "temp", High=90.0
    )


def test_the_grid_holds_a_whole_space():
    space = {
        "rate": hd.Real(1e-6, 1, log=True),
        "n": hd.Integer(2, 8, step=2),
        "solvent": hd.Choice(["1,4-dioxane", "THF"]),
        "conc": hd.Choice([0.057, 0.1]),
        "line": hd.Choice(["1", "2"]),
    }
    campaign = hd.Campaign(space, {"y": "minimize", "pH": 7.5}, fixed={"n": 4})
    arguments = arguments_of(grid_of(campaign))
    assert (arguments["space"], arguments["targets"]) == (space, campaign.targets)
    assert arguments["fixed"] == {"n": "4"}


def test_typed_results_go_back_into_the_users_own_file(notebook):
    rows = pd.DataFrame({"temp": [75.5, 80.0], "solvent": "water", "yield": ["41,5", None]})
    notebook = notebook.with_rows(rows).with_cells({0: {"yield": "12"}})
    assert notebook.to_file() == FILE.replace(b";11", b";12") + b";75,5;water;41,5\n;80;water;\n"
    history = notebook.campaign(0).history
    assert history["status"].tolist() == ["done", "failed", "done", "done", "pending"]
    assert (
        history["round"].tolist() == [0, 0, 0, 1, 1] and len(notebook.without_pending().rows) == 4
    )
    with pytest.raises(hd.InputError, match="'lots' for 'yield'"):
        notebook.with_cells({0: {"yield": "lots"}})


def test_a_new_version_of_the_file_keeps_the_edits_and_brings_corrections(notebook):
    newer = hd.read_table(FILE.replace(b"20,5", b"25,5") + b"010;70,0;THF;50\n")
    campaign = replace(notebook, rules="temp <= 85").with_table(newer).campaign(0)
    assert campaign.space["temp"].high == 90 and campaign.constraints == ["temp <= 85"]
    assert "THF" in campaign.space["solvent"].levels and "lot" not in campaign.space
    assert campaign.history["temp"].tolist() == [25.5, 40, 60.5, 70]


def test_a_file_of_one_round_is_added_to_the_earlier_rows(notebook):
    longer = notebook.with_table(hd.read_table(b"temp,solvent,yield\n70,water,50\n72,water,52\n"))
    campaign = longer.campaign(0)
    assert sorted(campaign.history["round"]) == [0, 0, 0, 1, 1]
    assert campaign.space == notebook.campaign(0).space and "Kept 3" in longer.standing_cautions[0]

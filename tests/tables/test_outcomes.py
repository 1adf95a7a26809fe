"""Which column is the target, and which others are measured too."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hdgp_core as hd
from hdgp_core.analysis.analysis import encode_table
from hdgp_core.cli import main
from hdgp_core.tables.roles import assign_roles, columns_in_role
from hdgp_core.tables.table import as_table
from hdgp_core.tables.target import likely_targets

CASES = Path(__file__).with_name("cases")
FIVE = ["Temp", "pH", "Conc", "Time", "Flow"]


@pytest.fixture
def design(rng):
    """Settings with names that say nothing, and a result that they decide."""
    rows = pd.DataFrame(rng.uniform(1, 9, (40, 4)).round(2), columns=[*"abcd"])
    return rows, 20 + 5 * rows["a"] - (rows["b"] - 5) ** 2 + rng.normal(size=40)


@pytest.mark.parametrize(
    ("name", "target", "inputs"),
    [
        ("weighings_after_the_yield", "Yield /%", ["Temp /°C", "Time /min"]),
        ("two_level_setting_last", "Assay_Score", ["Hours", "Acid", "Acid_Equiv"]),
        ("block_number_last", "Hasil", ["Pupuk"]),
        ("result_first", "property", ["filler", "temperature", "time"]),
        ("predicted_column_last", "Removal", ["Temperature", "Time"]),
        ("predicted_std_last", "Yield", ["Temperature", "Time"]),
        ("target_is_a_product", "P [mW]", ["Anneal [C]", "Spin [rps]"]),
        ("replicates_become_settings", "yield", ["Mg", "K"]),
        ("leak_with_a_slip", "Yield", FIVE),
        ("calculated_yield", "Yield", [*FIVE, "Scale_mmol"]),
        ("calibration", "Absorbance", ["Conc_mM"]),
    ],
)
@pytest.mark.filterwarnings("ignore:.*looks measured")
def test_a_fit_and_a_campaign_have_the_same_settings(name, target, inputs):
    table = hd.read_table(CASES / f"{name}.csv")
    first, *others = likely_targets(table)
    assert first == target and bool(others) == (name == "target_is_a_product")
    encoding = encode_table(table, target)
    assert columns_in_role(encoding.roles, "number", "category") == inputs and not encoding.leaks
    assert list(hd.Campaign.from_table(table, target).space) == inputs


def test_an_unclear_target_is_refused_with_the_likely_ones(design, tmp_path, capsys):
    rows, y = design
    rows = rows.round().assign(gloss=y, haze=y[::-1].to_numpy())
    for call in (hd.analyze, hd.suggest):
        with pytest.raises(hd.InputError, match=r"not clear.*Likely: 'gloss', 'haze'"):
            call(rows)
    rows.to_csv(tmp_path / "runs.csv", index=False)
    assert main(["fit", str(tmp_path / "runs.csv")]) != 0 and "--target" in capsys.readouterr().err
    assert assign_roles(rows, "gloss")["haze"].role == "outcome"
    assert assign_roles(rows, roles={"haze": "outcome"})["gloss"].role == "target"


@pytest.mark.parametrize(
    "copy",
    [
        lambda y: 10 ** (-y / 10),
        lambda y: y.clip(upper=55),
        lambda y: np.exp(y / 10).where(y.index % 4 > 0),
        lambda y: y.round(),
        lambda y: y.mask(y.index == 3, 10 * y),
    ],
    ids=["logarithm", "cut off", "with gaps", "rounded", "with a slip"],
)
def test_a_monotone_copy_is_an_outcome_and_as_an_input_a_leak(design, copy):
    rows, y = design
    table = as_table(pd.concat([copy(y).rename("e"), rows, y.rename("y")], axis=1))
    assert encode_table(table, "y").outcomes == ["e"]
    assert encode_table(table, "y", roles={"e": "number"}).leaks == ("e",)


def test_what_is_left_of_the_starting_material_is_an_outcome(design, rng):
    rows, y = design
    encoding = encode_table(as_table(rows.assign(e=90 - y + rng.normal(0, 4, 40), y=y)), "y")
    assert encoding.outcomes == ["e"] and "'e' looks measured" in encoding.cautions[0]


def test_settings_stay_inputs_however_well_they_explain_the_target(design, rng):
    rows, _ = design
    parts = rows.div(rows.sum(axis=1), axis=0)
    ligand = rng.choice([*"klmnop"], 40)
    angle = pd.Series(ligand).map(dict(zip("klmnop", rng.uniform(99, 199, 6), strict=True)))
    for table in (
        rows.assign(y=rows.sum(axis=1)),
        rows.assign(y=9 * rows["d"] + 3 * rows["a"]),
        parts.assign(y=9 * parts["d"] + rng.normal(0, 0.3, 40)),
        rows.assign(ligand=ligand, angle=angle, y=angle + rng.normal(0, 9, 40)),
    ):
        encoding = encode_table(as_table(table), "y")
        assert not (encoding.outcomes or encoding.leaks)


def test_a_code_for_a_gap_is_no_setting():
    table = hd.read_table(CASES / "missing_code_in_input.csv")
    encoding, lines = encode_table(table, None), table.frame.index[table.frame["Temp"] == -999] + 2
    assert np.isnan(encoding.X_with_gaps).sum() == 3
    assert f"missing value: line {lines[0]}, line {lines[1]}, line" in encoding.cautions[0]
    assert "read -999 as a code" in encoding.cautions[0]
    assert hd.Campaign.from_table(table).space["Temp"].low >= 0
    assert encoding.read(table).frame["Temp"].isna().sum() == 3
    potentials = pd.DataFrame({"mV": [-1200, -999, -600, -300, 0], "y": [1.5, 2, 4, 3, 7]})
    assert -999 in encode_table(as_table(potentials), "y").X


def test_the_notes_of_a_suggestion_name_the_users_columns():
    notes = " ".join(hd.suggest(CASES / "note_names_x1.csv", count=1).attrs["notes"])
    assert "'x1'" not in notes and "'enzyme'" in notes

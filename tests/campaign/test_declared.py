"""What a set-up declares is never guessed."""

import csv
import datetime
import io
import warnings

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hdgp_core as hd
from hdgp_core.campaign.files.campaign_schema import Setup
from hdgp_core.campaign.files.sheets import to_file
from hdgp_core.campaign.planning.batches import next_batch
from hdgp_core.cli import main
from hdgp_core.tables.declared import read_declared

NAMES = [
    "lot",
    "Sample ID",
    "date",
    "time",
    "T (°C)",
    "0",
    "2020",
    "-x",
    "a,b",
    "mean",
    "#n",
    "self",
]
TEXTS = [
    *("001", "1", "1.0", "3.1", "3.10", "1E3", "1,234", "10 mg", "1 g", "5%", "1:30", "<0.1"),
    *("CO", "Co", "co.", "NA", "n.d.", "-", "none", "failed", "Total", "Mean", "mg", "#1", "TRUE"),
    *(
        "2024-01-05",
        "05/01/2024",
        "=A1",
        "+",
        "'=x",
        "a;b",
        "a,b",
        'a"b',
        "a\tb",
        "a\nb",
        "β",
        "lot",
    ),
]
LEVELS = st.one_of(
    st.lists(st.sampled_from(TEXTS), min_size=2, max_size=4, unique=True).map(hd.Choice),
    st.builds(
        hd.Choice,
        st.lists(st.sampled_from([-999, 0, 0.5, 1.234, 45000, 1e19]), min_size=2, unique=True),
        ordered=st.booleans(),
    ),
    st.sampled_from(
        [[True, False], [None, "Pd"], [5, "none"], [datetime.date(2024, 1, k) for k in (5, 6)]]
    ).map(hd.Choice),
)
RANGES = st.sampled_from(
    [
        *(hd.Real(1, 2), hd.Real(1, 9, step=0.001), hd.Real(1e-9, 1, log=True), hd.Real(-1e6, 1e6)),
        *(hd.Integer(-999, -995), hd.Integer(45000, 45100), hd.Integer(1, 9), hd.Real(1e15, 1e19)),
    ]
)
SPACES = st.dictionaries(st.sampled_from(NAMES), LEVELS | RANGES, min_size=1, max_size=3)


def filled_in(plate, suffix, results):
    """As a person does it, with no help from HDGP. The results' column is named y."""
    if suffix == ".xlsx":
        book, stream = openpyxl.load_workbook(io.BytesIO(plate)), io.BytesIO()
        column = [cell.value for cell in book.active[1]].index("y") + 1
        for line, result in enumerate(results, start=2):
            book.active.cell(line, column, result)
        book.save(stream)
        return stream.getvalue()
    mark, text = "\t" if suffix == ".tsv" else ",", io.StringIO()
    header, *rows = csv.reader(io.StringIO(plate.decode("utf-8-sig")), delimiter=mark)
    for row, result in zip(rows, results, strict=True):
        row[header.index("y")] = result
    csv.writer(text, delimiter=mark).writerows([header, *rows])
    return text.getvalue().encode()


@settings(max_examples=50)
@given(SPACES, st.sampled_from([".csv", ".tsv", ".xlsx"]), st.booleans())
def test_any_space_written_out_filled_in_and_read_back_gives_the_same_runs(space, suffix, with_ids):
    campaign = hd.Campaign(space, {"y": "maximize"})
    campaign.state = (batch := next_batch(campaign.state, 3)).accepted_by(campaign.state)
    results = [1.5, 3.5, 2.5][: len(batch.settings)]  # the last is the mean of the others
    plate = filled_in(to_file(campaign.state, None, suffix, with_ids=with_ids), suffix, results)
    expected = batch.settings.assign(y=results)
    campaign.tell(plate)
    with warnings.catch_warnings(action="ignore"):
        afresh = hd.Campaign.from_table(plate, "y", space=space, inputs=list(space))
    for each in (campaign, afresh):
        assert each.space == space
        pd.testing.assert_frame_equal(each.history[list(expected)], expected, check_exact=True)


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_the_command_keeps_a_set_ups_levels_from_plate_to_plate(
    suffix, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "setup.toml").write_text(
        '[inputs]\nlot = ["001", "002"]\nday = [2024-01-05, 2024-02-05]\ngas = ["CO", "Co"]\n'
        'dose = ["10 mg", "3.10"]\n[targets]\ny = "maximize"'
    )
    first, second = tmp_path / f"1{suffix}", tmp_path / f"2{suffix}"
    assert main(["suggest", "setup.toml", "--count", "4", "--out", first.name]) == 0
    first.write_bytes(filled_in(first.read_bytes(), suffix, [1, 2, 3, 4]))
    assert main(["suggest", first.name, "--setup", "setup.toml", "--out", second.name]) == 0
    rows = (pd.read_csv if suffix == ".csv" else pd.read_excel)(second, dtype=str)
    assert {name: set(rows[name]) for name in ("lot", "day", "gas", "dose")} == {
        "lot": {"001", "002"},
        "day": {"2024-01-05", "2024-02-05"},
        "gas": {"CO", "Co"},
        "dose": {"10 mg", "3.10"},
    }
    assert len(rows) == 8 and not rows.duplicated(["lot", "day", "gas", "dose"]).any()


def test_a_level_that_a_spreadsheet_respelled_is_found_only_if_it_can_be_no_other():
    space = {"lot": hd.Choice(["001", "002"]), "gas": hd.Choice(["CO", "Co", "argon"])}
    table = read_declared(b"Plate 7\n\nlot;gas;y\n1;Argon;2,5\n002;Co;3,5\nMean;;3\n", space, ["y"])
    assert table.frame.to_numpy().tolist() == [["001", "argon", 2.5], ["002", "Co", 3.5]]
    assert "In column 'lot', read '1' as the level '001'." in table.notes
    with pytest.raises(hd.InputError, match="'co' could be the level 'CO' or 'Co'"):
        read_declared(b"lot,gas,y\n001,co,1\n", space, ["y"])


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ('a = {low = 0, high = 9}\nconstraints = ["a < 5"]', "'constraints' stands under .inputs"),
        (
            "a = {low = 0, high = 9, excluded = [5]}",
            "'excluded' applies only to an input with levels",
        ),
        ("a = {levels = [1, 2], log = true}", "'log' applies only to a range"),
    ],
)
def test_a_key_that_would_have_no_effect_is_refused(inputs, message):
    with pytest.raises(hd.InputError, match=message):
        assert Setup.from_toml(f'[inputs]\n{inputs}\n[targets]\ny = "maximize"'.encode()).space


def test_a_row_of_units_is_no_run():
    content = b"time,y\nmin,%\n10,1.5\n20,2.5\n35,2\n"
    table = read_declared(content, {"time": hd.Real(0, 60)}, ["y"])
    assert table.frame["time"].tolist() == [10, 20, 35] and table.units["time"] == "min"


def test_no_note_says_that_declared_levels_were_merged():
    space = {"gas": hd.Choice(["CO", "Co"]), "t": hd.Real(0, 9)}
    campaign = hd.Campaign.from_table(b"gas,t,y\nCO,1,2\nCo,2,3\nCO,3,5\n", "y", space=space)
    assert campaign.history["gas"].nunique() == 2 and "typing" not in " ".join(campaign.notes)

import csv
import io
import json
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hdgp_core as hd
from hdgp_core.tables.roles import assign_roles, columns_in_role
from hdgp_core.tables.table import as_table
from hdgp_core.tables.target import likely_targets
from hdgp_core.tables.write_back import write_back
from hdgp_core.tables.writing import json_records, to_csv

CASES = Path(__file__).with_name("cases")
READABLE = sorted(path.name for path in CASES.iterdir() if "uncalculated" not in path.name)


def is_one_insertion(old, new):
    shared = next(
        (k for k, pair in enumerate(zip(old, new, strict=False)) if len(set(pair)) > 1), len(old)
    )
    return new.endswith(old[shared:])


@pytest.mark.parametrize("name", READABLE)
def test_every_case_comes_back_with_new_rows_results_and_columns(name):
    table = hd.read_table(CASES / name)
    roles, frame = assign_roles(table, likely_targets(table)[0]), table.frame
    (target,), inputs = (
        columns_in_role(roles, "target"),
        columns_in_role(roles, "number", "category"),
    )
    content = write_back(table, rows=frame[inputs][:2].assign(predicted=1.0))
    assert name.endswith(".xlsx") or is_one_insertion((CASES / name).read_bytes(), content)
    again, count = hd.read_table(content), len(frame)
    pd.testing.assert_frame_equal(again.frame[:count], frame)
    np.testing.assert_array_equal(again.frame[inputs][count:], frame[inputs][:2])
    assert assign_roles(again, target) == roles and again.frame[target][count:].isna().all()

    scores = pd.DataFrame({"p": np.arange(count + 2) - 1.234})
    filled = {target: {count: 12.5, count + 1: "failed"}}
    for suffix in (".csv", ".xlsx"):
        last = hd.read_table(write_back(again, cells=filled, columns=scores, suffix=suffix))
        assert last.frame.iloc[:, -1].tolist() == pytest.approx(scores["p"].tolist(), rel=1e-14)
        results = last.frame.iloc[:, frame.columns.get_loc(target)]
        np.testing.assert_array_equal(results, [*frame[target], 12.5, np.nan])
        assert last.words[results.name][count + 1].meaning == "failed"


def test_new_rows_speak_the_files_dialect_and_precede_its_summary():
    head = "Versuch 7\r\n\r\nNr;Tag;Prüfer;T;Zeit;Zusatz;Ausbeute\r\n"
    body = "".join(
        f"00{k};13.03.2024;AM;{k}0,5 °C;0:{k}0;{'+-'[k % 2]};{k},5\r\n" for k in (1, 2, 3)
    )
    foot = "Mittelwert;;;20,5;;;2,5"
    table = hd.read_table((head + body + foot).encode("cp1252"))
    rows = pd.DataFrame({"T": [1.234, -5], "Zeit": [75, 5], "Zusatz": ["-", "=1;2"]})
    added = ';;AM;1,2340 °C;1:15;-;\r\n;;AM;-5 °C;0:05;"\'=1;2";\r\n'
    assert write_back(table, rows=rows) == (head + body + added + foot).encode("cp1252")
    with pytest.raises(hd.InputError, match="cp1252, has no 'β'"):
        write_back(table, rows=pd.DataFrame({"Zusatz": ["β"]}))


def test_a_new_name_lines_up_under_a_short_or_commented_header():
    added = pd.DataFrame({"p": [7.0, 8, 9]})
    for text in ('"x" "y"\n"a" 1 2\n"b" 3 4\n"c" 5 7\n', "# x y\n1 2\n3 4\n5 7\n"):
        frame = hd.read_table(write_back(hd.read_table(text.encode()), columns=added)).frame
        assert frame[["y", "p"]].to_dict("list") == {"y": [2, 4, 7], "p": [7, 8, 9]}


CELLS = {
    "Sample": ["00007", "1E3", "202602030000001001", "202602030000001002"],
    "date": ["01/02/2026", "02/02/2026", "13/02/2026", "2026-02-04"],
    "additive": ["n.d.", "-", "+", "a,b;c", 'the "é"', "two\nlines", "=A1"],
    "time": ["20min", "1 h", "45min", "5min"],
    "share": ["5%", "12.5%", "<1%", "40%"],
    "size": ["1.5 ± 0.1", "2.25", "30", "-4e-3"],
}


@settings(max_examples=80)
@given(
    st.lists(st.sampled_from(sorted(CELLS)), min_size=1, max_size=4, unique=True),
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["", "My results\n\n"]),
    st.sampled_from(["", "\nSource: our lab"]),
    st.floats(-1e9, 1e9, allow_subnormal=False),
    st.randoms(),
)
def test_any_table_extended_and_read_again_has_its_old_cells(
    names, separator, encoding, newline, title, footnote, setting, random
):
    rows = [
        [f"{10 + 7 * k}.5", *(random.choice(CELLS[name]) for name in names), f"{k * k}.25"]
        for k in range(random.randint(4, 9))
    ]
    stream = io.StringIO()
    writer = csv.writer(stream, delimiter=separator, lineterminator=newline)
    writer.writerows([["x", *names, "y"], *rows])
    content = (title + stream.getvalue() + footnote).encode(encoding)
    table = hd.read_table(content)
    new = table.frame[:2].assign(x=setting, y=np.nan)
    written = write_back(table, rows=new)
    assert is_one_insertion(content, written)
    expected = pd.concat([table.frame, new], ignore_index=True)
    pd.testing.assert_frame_equal(hd.read_table(written).frame, expected, check_exact=True)


def test_text_as_a_workbook_keeps_labels_as_text():
    content = write_back(hd.read_table(CASES / "lots.csv"), suffix=".xlsx")
    rows = list(openpyxl.load_workbook(io.BytesIO(content)).active.values)
    assert [row[0] for row in rows[1:5]] == ["1.1", "1.10", "2E3", "007"]
    assert rows[1][2:] == (58.2, 5.35, 32.5)


@pytest.mark.parametrize("suffix", [None, ".xlsx"])
def test_a_frame_comes_back_too(suffix):
    ids = 202602030000001001 + np.arange(3)
    table = as_table(pd.DataFrame({"id": ids, "x": ["=a", "B", "b"], "y": [1.5, 2, np.nan]}))
    content = write_back(table, rows=pd.DataFrame({"x": ["c"]}), cells={"y": {2: 7}}, suffix=suffix)
    frame = hd.read_table(content).frame
    assert frame["id"][:3].tolist() == list(map(str, ids)) and frame["x"][0] == "=a"
    np.testing.assert_array_equal(frame["y"], [1.5, 2, 7, np.nan])


def test_numbers_that_we_write_stay_numbers_with_all_their_digits():
    assert to_csv(pd.DataFrame({"a": ["-12.7", "-1+1"]})).decode("utf-8-sig") == "a\n-12.7\n'-1+1\n"
    frame = pd.DataFrame({"a": [3.26e-15, np.nan], "n": 2, "d": pd.Timestamp("2024-02-01")})
    first, second = json.loads(json.dumps(json_records(frame), allow_nan=False))
    assert first == {"a": 3.26e-15, "n": 2, "d": "2024-02-01T00:00:00"} and second["a"] is None

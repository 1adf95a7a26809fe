import numpy as np
import pandas as pd
import pytest
from pydantic import TypeAdapter

import hdgp_core as hd
from hdgp_core.cli import main
from hdgp_core.tables.encoding import Encoding
from hdgp_core.tables.features import Features
from hdgp_core.tables.roles import assign_roles

FIRST = "lot;day;dose;mass;y\n" + "".join(
    f"{['007', '1.10'][k % 2]};{13 + k}/02/2024;{k + 1}mg;{k},5;{k * k},25\n" for k in range(12)
)


@pytest.fixture
def features():
    """As a saved fit holds them."""
    table = hd.read_table(FIRST.encode())
    encoding = Encoding.of(table, assign_roles(table, roles={"day": "number", "lot": "category"}))
    stored = TypeAdapter(Features)
    return stored.validate_json(stored.dump_json(encoding.features))


def test_the_first_file_settles_what_new_rows_leave_open(features):
    new = features.read(b"lot\tday\tdose\tmass\n1.10\t01/02/2024\t3mg\t1,250\n")
    assert new.frame.iloc[0].tolist() == ["1.10", pd.Timestamp("2024-02-01"), 3, 1.25]
    assert not features.unseen(new.frame).any() and features.with_unit("dose") == "dose (mg)"
    assert features.unseen(new.frame.assign(lot="9")).tolist() == [[True, False, False, False]]


def test_another_unit_is_converted_with_a_note_or_refused(features):
    rows = "lot,day,dose,mass\n007,2024-02-01,{},2\n"
    new = features.read(rows.format("0.5 g").encode())
    assert new.frame["dose"][0] == 500 and "converted" in new.notes[-1]
    assert features.read(new).frame["dose"][0] == 500
    assert "taken to be in mg" in features.read(rows.format("5").encode()).notes[-1]
    with pytest.raises(hd.InputError, match="in mL in the new rows, but in mg"):
        features.read(rows.format("5 mL").encode())
    with pytest.raises(hd.InputError, match=r"If 'dose \(g\)' is meant"):
        features.read(rows.replace("dose", "dose (g)").format(5).encode())


def test_a_refusal_names_the_cell_at_fault(features):
    doses = ("1 g", "5 mg", "60")
    rows = "lot,day,dose,mass\n" + "".join(f"007,2024-02-01,{dose},2\n" for dose in doses)
    with pytest.raises(hd.InputError, match="'60' in line 4"):
        features.encode(features.read(rows.encode()).frame)


def test_given_options_carry_over_where_they_fit():
    table = hd.read_table("длина:y\n1:2\n3:5\n".encode("cp1251"), separator=":", encoding="cp1251")
    features = Encoding.of(table, assign_roles(table)).features
    for content in ("длина:id\n7:1\n".encode("cp1251"), "длина,id\n7,1\n".encode()):
        assert features.read(content).frame["длина"].tolist() == [7]


def test_a_saved_fit_predicts_into_the_file_as_it_was_typed(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "first.csv").write_text(FIRST)
    typed = ["id;lot;dose;mass", "00007;007;0,004 g;3,5", "1E3;1.10;0,005 g;4,5"]
    (tmp_path / "new.csv").write_text("\n".join(typed))
    assert main(["fit", "first.csv", "--method", "ahgp", "--save", "fit.json"]) == 0
    assert main(["predict", "fit.json", "new.csv", "--out", "out.csv"]) == 0
    assert "converted to the first table's unit, mg" in capsys.readouterr().err
    lines = (tmp_path / "out.csv").read_text().splitlines()
    assert all(line.startswith(old + ";") for line, old in zip(lines, typed, strict=True))
    in_mg = pd.DataFrame({"lot": ["007", "1.10"], "dose": [4, 5], "mass": [3.5, 4.5]})
    expected = hd.Fit.load("fit.json").predict(in_mg)[0]
    np.testing.assert_allclose(hd.read_table("out.csv").frame["predicted"], expected)


def test_each_file_has_its_own_decimal_mark(features):
    rows = "lot,day,dose,mass\n007,2024-02-01,3mg,70.125\n"
    for separator in ",\t;":
        assert features.read(rows.replace(",", separator).encode()).frame["mass"][0] == 70.125
    assert features.read(rows.encode(), decimal=",").frame["mass"][0] == 70125

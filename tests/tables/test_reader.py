import csv
import io
import json
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hdgp_core as hd
from hdgp_core.tables.table import Table
from hdgp_core.tables.writing import to_csv

CLEAN = {"speed": [1.5, 2.25, 3.0, 40.5], "yield": [10.0, 20.5, 30.0, 1234.5]}
BODY = "1.5,10\n2.25,20.5\n3,30\n40.5,1234.5\n"


def read(text, **options):
    return hd.read_table(text.encode(), **options)


@pytest.mark.parametrize(
    "text",
    [
        "speed,yield\n" + BODY,
        "speed,yield,\n" + BODY.replace("\n", ",\n"),
        "speed,yield\n" + BODY.replace("\n", ",\r\n"),
        "Run of 3 May\n\nspeed,yield\n\n" + BODY + "\n,\n",
        "Operator:,Kim\nspeed,yield\n" + BODY,
        "Batch,7\n\nspeed,yield\n" + BODY,
        "# made by a script\n# speed,yield\n" + BODY,
        "speed,yield\nm/s,%\n" + BODY,
        "speed,yield\n1.5,10\n# paused\n2.25,20.5\nspeed,yield\n3,30\n40.5,1234.5\nSource: our "
        "lab\n",
        "speed,yield\n" + BODY + "Total,1295\n",
        "sep=;\nspeed;yield\n1,5;10\n2,25;20,5\n3;30\n40,5;1.234,5\n",
        'speed,yield\n"1,5",10\n"2,25","20,5"\n3,30\n"40,5","1 234,5"\n',
        'speed,yield\n1.5,10%\n2.25,20.5%\n3,30%\n40.5,"1,234.5%"\n',
        "speed\tyield\n1.5e0\t$10\n+2.25\t$20.5\n3.\t$30\n40.5\t$1,234.5\n",
        "  speed   yield\n  -----   -----\n  1.5   10\n 2.25  20.5\n  3     30\n 40.5  1234.5\n",
        "speed yield\n1,5 10,0\n2,25 20,5\n3,0 30,0\n40,5 1234,5\n",
        "speed | yield\r" + BODY.replace(",", " | ").replace("\n", "\r"),
    ],
)
def test_ordinary_files_read_like_the_clean_one(text):
    assert read(text).frame.to_dict("list") == CLEAN


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("", ["column 1", "column 2", "column 3"]),
        ("a,a,a\n", ["a", "a (2)", "a (3)"]),
        (",b,c\n", ["column 1", "b", "c"]),
        ("a,b\n", ["a", "b", "column 3"]),
        ("Flow,,Yield\nin,out,\n", ["Flow in", "Flow out", "Yield"]),
        ("850,852,fat\n", ["850", "852", "fat"]),
        ("Spectra\n850,852,fat\n", ["850", "852", "fat"]),
        ("2019,2020,2021\n", ["2019", "2020", "2021"]),
        ("0,1,2\n", ["0", "1", "2"]),
    ],
)
def test_headers(header, names):
    frame = read(header + "5.5,2,3\n4,9,6\n7,1,1\n2,8,3\n").frame
    assert (list(frame), frame.iloc[:, 0].tolist()) == (names, [5.5, 4, 7, 2])


def test_row_names_under_a_short_header():
    frame = read('"x" "y"\n"a" 1 2\n"b" 3 4\n"c" 5 7\n').frame
    assert frame.to_dict("list") == {"column 1": list("abc"), "x": [1, 3, 5], "y": [2, 4, 7]}


def test_gaps_limits_and_stray_words_are_read_and_reported():
    cells = ["NA", "?", "#N/A", "<0.01", "failed", *map(str, range(12))]
    table = read("x,y\n" + "".join(f"{k}.5,{cell}\n" for k, cell in enumerate(cells)))
    np.testing.assert_array_equal(table.frame["y"][:6], [np.nan] * 3 + [0.01, np.nan, 0])
    assert "'<0.01'" in table.notes[0] and "'failed' on line 6" in table.notes[1]


def test_none_and_na_may_be_levels():
    assert read("site,y\nNA,1\nNone,2\nEU,3\n").frame["site"].tolist() == ["NA", "None", "EU"]


def test_dates():
    table = read(
        "a,b,c,y\n2024-01-31,31.01.2024,01/02/2024,1\n2024-02-01,01.02.2024,02/03/2024,2\n"
    )
    assert (
        table.frame["a"].tolist()
        == table.frame["b"].tolist()
        == [pd.Timestamp("2024-01-31"), pd.Timestamp("2024-02-01")]
    )
    assert "two ways" in table.notes[0]


def test_an_ambiguous_mark_is_refused_until_it_is_set():
    text = "x\ty\n1\t1,234\n2\t2,500\n"
    with pytest.raises(hd.InputError, match="decimal comma or a thousands mark"):
        read(text)
    assert read(text, decimal=",").frame["y"].tolist() == [1.234, 2.5]
    assert read(text, decimal=".").frame["y"].tolist() == [1234, 2500]


def test_overrides():
    assert list(read("3,9\n1,2\n5,4\n", header=True).frame) == ["3", "9"]
    assert len(read("2020,2021\n1,2\n5,4\n", header=False).frame) == 3
    assert list(read("a,b\nc,d\n1,2\n", header=2).frame) == ["c", "d"]
    assert list(read("a:b\n1:2\n", separator=":").frame) == ["a", "b"]
    assert "длина" in hd.read_table("длина,y\n1,2\n".encode("cp1251"), encoding="cp1251").frame


def workbook(**sheets):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(stream)
    return stream.getvalue()


def test_workbooks_and_their_sheets():
    data = [["Title"], [], [None, "x", "y"], [None, 1.234, 2], [None, 2.5, 3], [None, 3, 5]]
    content = workbook(cover=[["Read me"]], data=data, other=[["z"], [1.125], [2.125]])
    table = hd.read_table(content)
    assert table.frame.to_dict("list") == {"x": [1.234, 2.5, 3], "y": [2, 3, 5]}
    assert table.sheets == ("cover", "data", "other")
    assert hd.read_table(content, sheet="other").frame["z"].tolist() == [1.125, 2.125]
    with pytest.raises(hd.InputError, match="no sheet 'x'"):
        hd.read_table(content, sheet="x")


def bomb():
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("sheet.xml", bytes(201 * 2**20))
    return stream.getvalue()


REFUSALS = {
    "empty": lambda: b" \n,,\n",
    "binary": lambda: b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR" + bytes(range(256)),
    "only text": lambda: b"Dear all,\nno numbers, just words\nbye\n",
    "no rows": lambda: b"a,b,c\n",
    "Line 3 has 3 cells": lambda: b"a,b\n1.5,2\n1,2,3\n4,5\n6,7\n",
    "semicolons": lambda: b"a,b\n1,5,2,5\n3,5,4,5\n7,1,2,2\n",
    "never closes": lambda: b'a,b,c\n1,2,"x\n3,4,y\n5,6,z\n',
    "Write NA": lambda: b"a b c\n1 2 3\n4 6\n7 8 9\n1 1 1\n",
    "old .xls": lambda: b"\xd0\xcf\x11\xe0rest",
    "damaged workbook": lambda: b"PK\x03\x04rest",
    "50 MB": lambda: bytes(51 * 2**20),
    "200 MB": bomb,
    "200,000 rows": lambda: b"1,2\n" * 200_200,
    "5,000 columns": lambda: b"1," * 5001 + b"\n",
}


@pytest.mark.parametrize("message", REFUSALS)
def test_refusals_name_their_cause(message):
    with pytest.raises(hd.InputError, match=message):
        hd.read_table(REFUSALS[message]())


NAMES = ["température", "flow rate", "pH", "dose (µg)", "a;b", "x, y", 'the "best"', "Yield_2"]
LEVELS = ["None", "low", "very high", "é", "a,b", "semi;colon"]


@st.composite
def frames(draw):
    rows = draw(st.integers(3, 12))
    names = draw(st.lists(st.sampled_from(NAMES), min_size=2, max_size=5, unique=True))
    number = st.integers(-(10**7), 10**7).map(lambda k: k / 100)
    kinds = [
        number,
        *(draw(st.sampled_from([number, number, st.sampled_from(LEVELS[1:])])) for _ in names[2:]),
        number,
    ]
    columns = [draw(st.lists(kind, min_size=rows, max_size=rows)) for kind in kinds]
    return pd.DataFrame(dict(zip(names, columns, strict=True)))


@given(
    frames(),
    st.sampled_from(",;\t| "),
    st.sampled_from([".", ",", ",.", ".,"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["", "My results\n\n", "# exported\n"]),
    st.booleans(),
)
def test_random_tables_survive_random_dialects(
    frame, separator, marks, encoding, newline, title, quote
):
    def spell(cell):
        if isinstance(cell, str):
            return cell
        text = f"{cell:,.2f}" if len(marks) == 2 else f"{cell:.2f}"
        return text.translate({ord(","): marks[0], ord("."): marks[-1]})

    stream = io.StringIO(title)
    stream.seek(len(title))
    quoting = csv.QUOTE_ALL if quote else csv.QUOTE_MINIMAL
    writer = csv.writer(stream, delimiter=separator, lineterminator=newline, quoting=quoting)
    writer.writerows([list(frame), *frame.map(spell).to_numpy()])
    pd.testing.assert_frame_equal(hd.read_table(stream.getvalue().encode(encoding)).frame, frame)


PIECES = [
    *',;\t| \n\n\n"#.-e%<',
    "1",
    "23",
    "4.5",
    "a",
    "NA",
    "inf",
    "1e999",
    "2024-13-01",
    "\r",
    "٣",
    "²",
]


@given(
    st.binary(max_size=200)
    | st.lists(st.sampled_from(PIECES), max_size=60).map("".join).map(str.encode)
)
def test_arbitrary_bytes_give_a_table_or_a_refusal(content):
    try:
        assert isinstance(hd.read_table(content), Table)
    except hd.InputError as error:
        assert str(error).endswith(".")


def test_formulas_and_markup_stay_text_and_survive_the_round_trip():
    cells = ["=1+1", "<b>x</b>", "![a](b.png)", "@home", "'=quoted"]
    frame = pd.DataFrame({"=SUM(A1)": cells, "-log p": [1.234, -2.5, 1e-9, np.nan, 0.1 + 0.2]})
    content = to_csv(frame)
    assert content.decode("utf-8-sig").startswith("'=SUM(A1),'-log p\n'=1+1,")
    pd.testing.assert_frame_equal(hd.read_table(content).frame, frame, check_exact=True)


def test_published_messy_files(public_data):
    for name, expected in json.loads((public_data / "messy" / "expected.json").read_text()).items():
        frame = hd.read_table(public_data / "messy" / name).frame
        target = frame.iloc[:, expected["target_index"]]
        numeric = frame.select_dtypes("number").dropna(axis=1, how="all")
        found = (*frame.shape, numeric.shape[1], target.count())
        keys = ("rows", "columns", "numeric_columns", "target_non_missing")
        assert found == tuple(expected[key] for key in keys), name
        thousands = 1000 if "thousands mark" in expected["notes"] else 1
        assert target.mean() == pytest.approx(thousands * expected["target_mean"]), name


@pytest.mark.parametrize(
    ("names", "encoding"),
    [("温度,产率", "gbk"), ("サンプル,収率", "shift_jis"), ("Доза,Выход", "cp1251")],
)
def test_another_script_is_refused_until_its_encoding_is_named(names, encoding):
    content = f"{names}\n{BODY}".encode(encoding)
    with pytest.raises(hd.InputError, match="name its encoding"):
        hd.read_table(content)
    assert ",".join(hd.read_table(content, encoding=encoding).frame) == names


def test_a_spreadsheets_day_counts_are_dates():
    table = read("Date,load\n45292,45292\n45293.5,45293\n")
    assert table.frame["Date"].tolist() == [pd.Timestamp(2024, 1, 1), pd.Timestamp(2024, 1, 2, 12)]
    assert table.frame["load"].tolist() == [45292, 45293]


def test_a_row_is_named_by_its_id_or_else_by_its_line():
    assert read("Title\n\nx,y\n1,5\n\n2,7\n").place(1) == "line 6"
    assert read("x,Sample ID,y\n1,S9,5\n2,S12,7\n").place(1) == "Sample ID S12 (line 3)"

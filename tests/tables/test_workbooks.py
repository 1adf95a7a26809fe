"""Workbooks come back whole. LibreOffice is the oracle for what their formulas give."""

import datetime
import io
import os
import re
import shutil
import subprocess
import zipfile

import openpyxl
import pandas as pd
import pytest
from openpyxl.chart import LineChart, Reference
from openpyxl.comments import Comment
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.datavalidation import DataValidation
from openpyxl.worksheet.formula import ArrayFormula
from openpyxl.worksheet.table import Table as ExcelTable

import hdgp_core as hd
from hdgp_core.tables.write_back import write_back
from hdgp_core.tables.xlsx.formulas import Formula

SHEET = "xl/worksheets/sheet1.xml"
NEW_ROWS = pd.DataFrame(
    {
        "day": pd.Timestamp("2024-04-01"),
        "time": 90,
        "share": 35.0,
        "ligand": ["=cmd()", "<A&B>"],
        "dry": ["True", "False"],
        "OD600": [10, None],
    }
)


def saved(book):
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def opened(content, **options):
    return openpyxl.load_workbook(io.BytesIO(content), **options)


def parts_of(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(parts):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, part)
    return stream.getvalue()


def with_values(book):
    """As if a spreadsheet had saved it, though every formula gives 4."""
    parts = parts_of(saved(book))
    return zipped({n: part.replace(b"</f><v></v>", b"</f><v>4</v>") for n, part in parts.items()})


def lab_book():
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.title = "Our runs"
    sheet.append(["day", "time", "share", "ligand", "dry", "OD600", "double", "so far"])
    for k in range(2, 6):
        day, time = datetime.datetime(2024, 3, k), datetime.timedelta(minutes=15 * k)
        sheet.append([day, time, k / 10, "AB"[k % 2], k > 3, k, f"=2*F{k}", f"=SUM(F$2:F{k})"])
        sheet.cell(k, 3).number_format = "0%"
    sheet.append(["Mean", None, None, None, None, "=SUBTOTAL(101,Runs[OD600])"])
    sheet["A6"].comment = Comment("of all runs", "AM")
    sheet["J2"], sheet["J3"] = "Largest", "=MAX(F2:F5)"
    sheet.add_table(ExcelTable(displayName="Runs", ref="A1:H5"))
    sheet.add_data_validation(DataValidation("list", formula1='"A,B"', sqref="D2:D5"))
    book.defined_names["readings"] = DefinedName("readings", attr_text="'Our runs'!$F$2:$F$5")
    report = book.create_sheet("Report")
    report.append(["='Our runs'!$F$6", "=SUM('Our runs'!F2:F5)", "=SUM(readings)", "=D2+1"])
    report.append(["=SUM('Our runs'!F4:F5)", '=IF(A2>0,"F6",F6)', "='Our runs'!J3", "=B1*10"])
    report["A3"] = ArrayFormula("A3", "=SUM('Our runs'!F2:F5^2)")
    chart = LineChart()
    chart.add_data(Reference(sheet, 6, 2, 6, 5))
    report.add_chart(chart)
    return book


@pytest.fixture(scope="module")
def libreoffice(tmp_path_factory):
    """A function that opens a workbook in LibreOffice, and returns it as that saves it."""
    if not shutil.which("soffice") and not os.environ.get("CI"):
        pytest.skip("LibreOffice is not installed")
    folder = tmp_path_factory.mktemp("libreoffice")

    def resaved(content):
        (folder / "book.xlsx").write_bytes(content)
        command = ["soffice", f"-env:UserInstallation={(folder / 'profile').as_uri()}"]
        command += ["--headless", "--convert-to", "xlsx", "--outdir", "out", "book.xlsx"]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        return (folder / "out" / "book.xlsx").read_bytes()

    return resaved


def test_libreoffice_shows_the_new_rows_in_every_formula(libreoffice):
    table = hd.read_table(libreoffice(saved(lab_book())))
    scores = pd.DataFrame({"predicted": [1.5, 2.5, 3.5, 4.5], "std": 0.1})
    recalculated = libreoffice(write_back(table, rows=NEW_ROWS, columns=scores))
    runs, report = opened(recalculated, data_only=True)
    readings = [2, 3, 4, 5, 10]
    assert [cell.value for cell in runs[6]][4:8] == [True, 10, 20, sum(readings)]
    assert (runs["H5"].value, runs["F8"].value, runs["L3"].value) == (14, sum(readings) / 5, 10)
    assert list(report.values) == [
        (4.8, 24, 24, 241),
        (4 + 5, "F6", 10, 240),
        (sum(each**2 for each in readings), None, None, None),
    ]
    # The last run is still to be made, and twice an empty cell is no result of 0.
    assert hd.read_table(recalculated).frame["double"].isna().tolist() == [False] * 5 + [True]


def test_a_workbook_keeps_its_formats_and_every_range_over_the_runs_grows():
    table = hd.read_table(with_values(lab_book()))
    content = write_back(table, rows=NEW_ROWS, cells={"OD600": {3: 3.26e-15}})
    book = opened(content)
    runs, report = book
    assert [cell.value for cell in runs[6]][:8] == [
        *(NEW_ROWS["day"][0], datetime.timedelta(minutes=90), 0.35, "=cmd()", True, 10),
        *("=2*F6", "=SUM(F$2:F6)"),
    ]
    assert [runs[place].data_type for place in ("D6", "E7")] == ["s", "b"]
    assert runs["C6"].number_format == "0%" and runs["A8"].comment.text == "of all runs"
    assert (runs["H5"].value, runs["F8"].value) == ("=SUM(F$2:F5)", "=SUBTOTAL(101,Runs[OD600])")
    assert [cell.value for cell in report[1]][:2] == ["='Our runs'!$F$8", "=SUM('Our runs'!F2:F7)"]
    assert runs.tables["Runs"].ref == runs.tables["Runs"].autoFilter.ref == "A1:H7"
    assert str(runs.data_validations.dataValidation[0].sqref) == "D2:D7"
    assert b"$F$2:$F$7" in parts_of(content)["xl/charts/chart1.xml"]
    frame = hd.read_table(content).frame
    assert frame["double"].notna().tolist() == [True] * 3 + [False] * 3  # the rest are outdated
    assert frame["OD600"][3] == 3.26e-15 and frame.iloc[5, 1:4].tolist() == [90, 35, "<A&B>"]


@pytest.mark.parametrize("is_table", [True, False])
def test_new_columns_are_sorted_with_their_rows(is_table):
    book = lab_book()
    if not is_table:
        del book.active.tables["Runs"]
        book.active.auto_filter.ref = "A1:H5"
    scores = pd.DataFrame({"predicted": [1, 2, 3, 4], "Double": 0.1})
    runs, report = opened(write_back(hd.read_table(with_values(book)), columns=scores))
    assert (runs.tables["Runs"].autoFilter if is_table else runs.auto_filter).ref == "A1:J5"
    assert [runs[place].value for place in ("I5", "K2", "L2")] == [4, None, "Largest"]
    assert report["C2"].value == "='Our runs'!L3"
    if is_table:  # Excel calls a file damaged if these differ, or if two differ only in case
        assert runs.tables["Runs"].column_names == [cell.value for cell in runs[1]][:10]
        assert runs["J1"].value == "Double_new"


@pytest.mark.parametrize(
    ("formula", "copied"),
    [
        (
            "Runs[[#This Row],[OD600]]*[1]Prices!$B$40+B4",
            "Runs[[#This Row],[OD600]]*[1]Prices!$B$40+B5",
        ),
        ("LOG10(A1)&\"A1\"&'It''s A1'!A1", "LOG10(A2)&\"A1\"&'It''s A1'!A2"),
        (
            "SUM(A1:INDEX(B:B,3),INDEX(1:1,2):C$3,1E3,tax_A1)",
            "SUM(A2:INDEX(B:B,3),INDEX(2:2,2):C$3,1E3,tax_A1)",
        ),
    ],
)
def test_only_references_move(formula, copied):
    assert str(Formula.parse(formula).copied(1)) == copied


def test_another_workbooks_rows_stay_where_they_are():
    book = lab_book()
    book.active["J4"] = "=[1]Prices!$B$40*'[1]Our runs'!F6+B40"
    runs, _ = opened(write_back(hd.read_table(with_values(book)), rows=NEW_ROWS))
    assert runs["J4"].value == "=[1]Prices!$B$40*'[1]Our runs'!F6+B42"


def test_a_shared_formula_goes_on_and_one_of_its_cells_can_be_filled_in():
    parts = parts_of(with_values(lab_book()))
    first = b'<f t="shared" ref="G2:G5" si="0">2*F2</f>'
    xml = parts[SHEET].replace(b"<f>2*F2</f>", first)
    parts[SHEET] = re.sub(rb"<f>2\*F\d</f>", b'<f t="shared" si="0"/>', xml)
    content = write_back(hd.read_table(zipped(parts)), rows=NEW_ROWS, cells={"double": {0: 7}})
    expected = [7, *(f"=2*F{k}" for k in range(3, 8))]
    assert [cell.value for cell in opened(content).active["G"]][1:7] == expected


def test_prefixed_tags_are_read_and_written_like_any_others():
    def prefixed(content):
        parts = parts_of(content)
        xml = re.sub(rb"<(/?)(?=\w)", rb"<\1x:", parts[SHEET])
        return zipped(parts | {SHEET: xml.replace(b"xmlns=", b"xmlns:x=", 1)})

    with pytest.raises(hd.InputError, match="'double' has a formula without a value in row 2"):
        hd.read_table(prefixed(saved(lab_book())))
    content = write_back(hd.read_table(prefixed(with_values(lab_book()))), rows=NEW_ROWS)
    assert opened(content).active["G7"].value == "=2*F7"


def test_a_workbook_states_the_type_that_its_name_promises():
    table = hd.read_table(b"x,y\n1,2\n3,4\n5,7\n")
    parts = parts_of(write_back(table, suffix=".xlsm"))
    assert b"macroEnabled" in parts["[Content_Types].xml"]
    link = b'<Relationship Id="m" Type="http://x/vbaProject" Target="vbaProject.bin"/></Rel'
    links = "xl/_rels/workbook.xml.rels"
    parts |= {"xl/vbaProject.bin": b"macros", links: parts[links].replace(b"</Rel", link)}
    table = hd.read_table(zipped(parts))
    assert parts_of(write_back(table))["xl/vbaProject.bin"] == b"macros"
    with pytest.warns(UserWarning, match="cannot hold macros"):
        plain = parts_of(write_back(table, suffix=".xlsx"))
    assert not re.search(b"macro|vbaProject", b"".join(plain.values()))

"""One small file for each kind of untidiness, with its right reading."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hdgp_core as hd
from hdgp_core.tables.cells import ABOVE, BELOW, FAILED, PENDING, UNKNOWN
from hdgp_core.tables.roles import assign_roles, columns_in_role, describe_roles
from hdgp_core.tables.table import as_table

CASES = Path(__file__).with_name("cases")
TEMPS = [20, 30, 40, 50, 60, 70, 80, 90]
RESULTS = [11.2, 19.4, 24.1, 27.9, 38.3, 46.0, 43.7, 55.5]


def case(name):
    return hd.read_table(CASES / name)


def table(header, row, tail=""):
    """Eight rows, from a function of the row's number, its setting and its result."""
    rows = [row(k, TEMPS[k], RESULTS[k]) for k in range(8)]
    return hd.read_table("\n".join([header, *rows, tail]).encode())


def meanings(table, column):
    return {row: word.meaning for row, word in table.words[column].items()}


def question(table):
    roles = assign_roles(table)
    return *columns_in_role(roles, "target"), columns_in_role(roles, "number", "category")


@pytest.mark.parametrize(
    ("name", "shape", "target", "total", "inputs"),
    [
        ("ampersand.csv", (8, 3), "hardness", 266.1, ["temp", "pressure"]),
        ("bracketed_result.csv", (16, 3), "Yield", 863.8, ["Temp", "pH"]),
        ("case_levels.csv", (8, 3), "yield", 266.1, ["solvent", "temp"]),
        ("constant_last.csv", (8, 3), "stretch", 266.1, ["load"]),
        ("design_expert.tsv", (8, 5), "Yield", 266.1, ["A:Temp", "B:Pressure"]),
        ("failed_runs.csv", (16, 3), "Yield", 745.9, ["Temp", "pH"]),
        ("hidden_sheet.xlsx", (8, 3), "wear", 133.05, ["speed", "load"]),
        ("ligand_levels.csv", (8, 3), "yield", 266.1, ["ligand", "temp"]),
        ("lots.csv", (16, 5), "Yield", 948.6, ["Temp", "pH"]),
        ("mean_sd_footer.csv", (8, 3), "yield", 266.1, ["temp"]),
        ("merged_cells.xlsx", (8, 3), "yield", 266.1, ["temp", "pressure"]),
        ("minitab_order.csv", (8, 7), "yield", 266.1, ["temp", "pressure"]),
        ("mittelwert_footer.csv", (8, 3), "Ausbeute", 266.1, ["Temp"]),
        ("names_units_codes.csv", (8, 4), "Power", 266.1, ["Area", "Volts"]),
        ("nondetect_words.csv", (8, 3), "lead", 235.5, ["temp", "pressure"]),
        ("optuna_trials.csv", (8, 7), "value", 2.661, ["params_depth", "params_rate"]),
        ("percent_cells.xlsx", (7, 2), "yield", 394, ["temp"]),
        ("planned_last_row.csv", (18, 4), "Yield", 948.6, ["Temp", "pH"]),
        ("plus_minus.csv", (8, 3), "size", 266.1, ["temp", "pressure"]),
        ("plus_minus.tsv", (8, 3), "charge", 17.5, ["size"]),
        ("plus_minus_levels.csv", (16, 4), "Yield", 918.4, ["Temp", "pH", "IPTG"]),
        ("quoted_newline.csv", (5, 3), "height", 22, ["dose"]),
        ("shuffled_index.csv", (8, 4), "yield", 266.1, ["temp", "pressure"]),
        ("side_block.xlsx", (8, 3), "yield", 266.1, ["temp", "pressure"]),
        ("side_note.csv", (8, 3), "stretch", 266.1, ["load"]),
        ("six_solvents.csv", (10, 3), "Yield", 605.7, ["Temp", "Solvent"]),
        ("spaced_units.txt", (8, 3), "hardness (HV)", 266.1, ["temp (C)", "pressure (bar)"]),
        ("tight_units.csv", (8, 3), "yield", 266.1, ["time", "dose"]),
        ("time_steps.csv", (8, 3), "height", 266.1, ["day", "dose"]),
    ],
)
def test_shape_target_and_inputs(name, shape, target, total, inputs):
    read = case(name)
    assert (read.frame.shape, question(read)) == (shape, (target, inputs))
    assert read.frame[target].sum() == pytest.approx(total)


def test_cells_of_the_cases():
    assert case("merged_cells.xlsx").frame["temp"].sum() == 560
    assert case("tight_units.csv").frame["time"].tolist() == TEMPS
    assert case("tight_units.csv").units == {"time": "min", "dose": "mg"}
    assert case("names_units_codes.csv").units == {"Area": "m2", "Volts": "V", "Power": "W"}
    assert case("plus_minus.csv").deviations["size"].tolist()[:3] == [0.3, 0.5, 0.4]
    assert case("remarks_above_names.csv").frame.columns[-1] == "hardness"
    assert case("quoted_newline.csv").frame["note"][0] == "tried\n10,20"
    assert set(case("plus_minus_levels.csv").frame["IPTG"]) == {"+", "-"}
    assert set(case("lots.csv").frame["Lot"]) == {"1.1", "1.10", "2E3", "007"}
    days = case("mixed_dates.csv").frame["day"].dt.strftime("%d %b")
    assert days.tolist()[:3] == ["04 Mar", "05 Mar", "13 Mar"]
    emulsion = case("emulsion.csv").frame
    assert emulsion["Sample"][0] == "0001" and emulsion["Barcode"].is_unique
    assert emulsion["Date"][0] == pd.Timestamp("2026-02-01")


def test_guesses_are_noted():
    levels = case("case_levels.csv")
    assert set(levels.frame["solvent"]) == {"Water", "Ethanol"} and "'water'" in levels.notes[0]
    assert "'(84.8)' on line 3" in case("bracketed_result.csv").notes[0]


@pytest.mark.parametrize("typed", ["h2o", "H2O.", "H\u2082O", "\uff28\uff12\uff2f"])
def test_a_level_typed_another_way_is_the_same_level(typed):
    table = hd.read_table(f"solvent,y\n{typed},1\nH2O,2\nD2O,3\nH2O,4\n".encode())
    assert table.frame["solvent"].tolist() == ["H2O", "H2O", "D2O", "H2O"]
    assert repr(typed) in table.notes[0]


def test_formulas_without_values_are_refused():
    with pytest.raises(hd.InputError, match=r"'yield'.*row 2.*Open it in a spreadsheet and save"):
        case("uncalculated_formulas.xlsx")


@pytest.mark.parametrize("above", ["", "Coupling screen\n"])
def test_a_header_without_rows_is_refused_as_that(above):
    with pytest.raises(hd.InputError, match="a header but no rows"):
        hd.read_table(f"{above}run,temperature,catalyst,yield\n".encode())


def test_words_keep_their_meaning():
    words = ["Failed", "PENDING", "<LOD", ">100", "n.d.", "NA", "2.5", "3.5"]
    read = table("x,y", lambda k, x, y: f"{x},{words[k]}")
    assert meanings(read, "y") == {0: FAILED, 1: PENDING, 2: BELOW, 3: ABOVE, 4: UNKNOWN}
    np.testing.assert_array_equal(read.frame["y"][:5], [np.nan, np.nan, np.nan, 100, np.nan])


def test_a_frame_keeps_its_labels_but_not_its_failed_runs_as_text():
    given = pd.DataFrame({"x": ["1.1", "1.10"] * 4, "y": ["failed", *map(str, RESULTS[1:])]})
    read = as_table(given)
    assert question(read) == ("y", ["x"]) and read.frame["x"].equals(given["x"])
    assert meanings(read, "y") == {0: FAILED}


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ("30min|1 h|1h30|90 s", [30, 60, 90, 1.5]),
        ("5 mg|0.5 g|250µg|2mg", [5, 500, 0.25, 2]),
        ("0:30|1:15|12:00|2:05", [30, 75, 720, 125]),
        ("45:30|1:02:15|0 days 00:00:30|2 days 00:00:00", [45.5, 62.25, 0.5, 2880]),
        ("1.5×10⁻³|2 x 10^2|7*|3.5 (0.2)", [0.0015, 200, 7, 3.5]),
        ("1,5 +/- 0,1|2,5±0,2|(3,5 ± 0,1) mg|4", [1.5, 2.5, 3.5, 4]),
        ("$5.50|($84.80)|$7|$9", [5.5, -84.8, 7, 9]),
        ("1.5|(0.5)|0.5|(2.5)", [1.5, -0.5, 0.5, -2.5]),
        ("1:10|1:20|1:50|1:10", None),
        ("3a|3b|3g|3h", None),
        ("5 mg|5 mL|2 mg|1 mg", None),
        ("RT|40|60|RT", None),
    ],
)
def test_values(cells, values):
    cells = cells.split("|")
    read = table("x;v;y", lambda k, x, y: f"{x};{cells[k % 4]};{k}")
    assert read.frame["v"].tolist()[:4] == (values or cells)


@pytest.mark.parametrize(
    ("tail", "rows"),
    [
        ("Średnia,55,33.3\nOdch.,24.5,15.0", 8),
        ("Keskiarvo,,33.26", 8),
        ("Min,20,11.2\nMax,90,55.5", 8),
        ("N,8,8\nMean,55,33.3\nCV%,44.5,45", 8),
        ("Mean ± SD,55 ± 24.5,33.3 ± 15.0", 8),
        (",,266.1", 8),
        (",Mean,33.3\n,SD,15.0", 8),
        ("\nStatistics\nMean,55,33.3\nSource: our lab", 8),
        ("* measured twice,,\nNote: see book 3,,", 8),
        ("\nRegression\nterm,estimate,p\nslope,0.6,0.001\noffset,3.9,0.02", 8),
        ("\nnew,stock,used\nS8,55,30.1\nS9,20,11.2", 11),
        ("control,55,30.1\nblank,20,11.2", 10),
        ("centre,55,", 9),
        ("S8,,\nMean,55,33.3", 9),
    ],
)
def test_summaries_are_told_from_last_runs(tail, rows):
    assert len(table("id,x,y", lambda k, x, y: f"S{k},{x},{y}", tail).frame) == rows


@pytest.mark.parametrize(
    "under", ["X1,X2,Y1", "TT_1,PT_2,QI_3\ndegC,bar,HV", "Celsius,rpm,Vickers", "float,float,float"]
)
def test_rows_under_the_names(under):
    read = table(f"Temperature,Speed,Hardness\n{under}", lambda k, x, y: f"{x},{k * k},{y}")
    assert (list(read.frame), len(read.frame)) == (["Temperature", "Speed", "Hardness"], 8)


def test_a_first_run_that_is_mostly_words_is_no_row_of_units():
    assert len(table("x,z,y\nRT,5,failed", lambda k, x, y: f"{x},{k * k},{y}").frame) == 9


def test_names_and_labels_with_spaces():
    read = table("Sample name   Flow rate   Yield", lambda k, x, y: f"Batch {k}   {x}   {y}")
    assert question(read) == ("Yield", ["Flow rate"])
    with pytest.raises(hd.InputError, match="4 names for 2 columns"):
        table("Flow rate Final yield", lambda k, x, y: f"{x} {y}")


@pytest.mark.parametrize(
    "rows", ['"a,1,2\nb",3,4\nc,5,6', 'a,"1,2\nb,3",4\nc,5,6', 'a,1,2\nb,3,4\nc,"5,6']
)
def test_stray_quotes_never_swallow_cells(rows):
    with pytest.raises(hd.InputError, match="never closes"):
        hd.read_table(f"id,x,y\n{rows}".encode())


@pytest.mark.parametrize(
    ("names", "row", "inputs"),
    [
        ("x,y,y_sd,replicate", "{x},{y},0.{k},{third}", ["x"]),
        ("Essai,x,y,Run Order", "{shuffled},{x},{y},{shuffled}", ["x"]),
        ("a,b,y", "{shuffled},{shuffled},{y}", ["a", "b"]),
        ("time,x,y", "1{k}:15,{x},{y}", ["x"]),
        ("x,conversion,y,notes", "{x},{y},{y},try {k}", ["x"]),
        ("x,y,status", "{x},{y},failed", ["x"]),
        ("ligand,x,y", "L{shuffled},{x},{y}", ["ligand", "x"]),
        ("trial_index,arm_name,trial_status,y,x", "{k},{k}_0,COMPLETED,{y},{x}", ["x"]),
    ],
)
def test_records_and_other_results_are_neither_target_nor_inputs(names, row, inputs):
    def spell(k, x, y):
        return row.format(k=k, x=x, y=y, shuffled=3 * k % 8 + 1, third=k % 3)

    assert question(table(names, spell)) == ("y", inputs)


def test_a_longer_block_beside_the_table_and_a_divider_inside_it():
    read = table("x,y,,c,a", lambda k, x, y: f"{x},{y},,{k},0.{k}", ",,,8,0.8")
    assert read.frame.to_dict("list") == {"x": TEMPS, "y": RESULTS}
    read = table("x,y", lambda k, x, y: "Day 2,\n" * (k == 4) + f"{x},{y}")
    assert read.frame.to_dict("list") == {"x": TEMPS, "y": RESULTS}


def test_a_row_of_utf8_is_never_taken_for_cp1252():
    read = hd.read_table("T (°C);½ life;coût €\n80.3 °C;45.0 °C;12.7 °C\n".encode())
    assert read.frame.to_dict("list") == {"T (°C)": [80.3], "½ life": [45], "coût €": [12.7]}


@pytest.mark.parametrize("names", ["Rep 1,Rep 2", "links,rechts"])
def test_replicates_beside_their_mean_are_no_inputs(names):
    read = table(f"x,{names},y", lambda k, x, y: f"{x},{y - k % 3:.1f},{y + k % 3:.1f},{y}")
    assert question(read) == ("y", ["x"])


def test_room_temperature_is_a_number_and_other_words_are_stated():
    read = table("Temp,y\nrt,5\nreflux,9", lambda k, x, y: f"{x},{y}")
    assert read.frame["Temp"][0] == 25 and "'rt' as 25 °C" in read.notes[0]
    assert "Inputs: Temp ('reflux' counts as blank)." in describe_roles(assign_roles(read))


def test_a_result_after_the_chosen_target_is_no_input():
    read = table("x,Yield (%),Impurity (%)", lambda k, x, y: f"{x},{y},{k * k}.5")
    assert assign_roles(read, "Yield (%)")["Impurity (%)"].role == "outcome"


def test_a_yield_that_comes_first_is_still_the_target():
    assert question(table("Yield,Temp", lambda k, x, y: f"{y},{x}")) == ("Yield", ["Temp"])


def test_a_short_utf8_table_with_a_true_minus_sign():
    read = table(
        "Solvent,Temp,y", lambda k, x, y: f"{'Éther' if k else 'THF'},{'−' * (k == 1)}{x},{y}"
    )
    assert (read.frame["Solvent"][1], read.frame["Temp"][1], read.notes) == ("Éther", -30, ())


def test_a_run_above_a_total_may_equal_another():
    read = hd.read_table(b"ligand,y\nXPhos,5\nSPhos,9\nBINAP,7\ndppf,5\nTotal,26\n")
    assert read.frame["y"].tolist() == [5, 9, 7, 5]


def test_subtotals_and_levels_of_the_same_name():
    read = hd.read_table(b"g,x,y\na,1,2\na,2,4\nMean,1.5,3\nb,3,5\nb,5,8\nMean,4,6.5\n")
    assert read.frame["y"].tolist() == [2, 4, 5, 8]
    pooling = ["max", "mean", "sum"]
    assert len(table("pooling,x,y", lambda k, x, y: f"{pooling[k % 3]},{x},{y}").frame) == 8


def test_a_search_of_scikit_learn():
    names = ",mean_fit_time,param_C,split0_test_score,mean_test_score,rank_test_score"
    read = table(names, lambda k, x, y: f"{k},0.{x},{x},{y},{y},{8 - k}")
    assert question(read) == ("mean_test_score", ["param_C"])


def test_the_states_of_optunas_trials():
    tail = "8,,5,FAIL\n9,,6,RUNNING"
    read = table("number,value,params_x,state", lambda k, x, y: f"{k},{y},{x},COMPLETE", tail)
    assert meanings(read, "value") == {8: FAILED, 9: PENDING}


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        (lambda k, y: y if k > 5 else "gel", "'gel' on line 2"),
        (lambda k, y: y if k % 2 == 0 else f"{k}-9", "'1-9' on line 3"),
        (lambda k, y: f"{y} {'mL' if k == 3 else 'mg'}", "'27.9 mL' on line 5"),
        (lambda k, y: "PENDING", "no values"),
    ],
)
def test_an_untidy_target_is_refused_and_never_replaced(cell, message):
    with pytest.raises(hd.InputError, match=f"'size'.*{message}"):
        question(table("x,z,size", lambda k, x, y: f"{x},{k * k},{cell(k, y)}"))


def test_dates_that_a_frame_holds_as_text_are_dates():
    given = pd.DataFrame({"day": ["2024-03-04", "2024-03-05"] * 4, "x": TEMPS, "y": RESULTS})
    assert question(as_table(given)) == ("y", ["x"])
    assert as_table(given).frame["day"][1] == pd.Timestamp("2024-03-05")


@pytest.mark.parametrize(
    "above",
    [
        "Project,Alpha\nTemperature,25\nSpeed,3\n",
        "Operator:,Kim\nDate:,2024-03-04",
        "Run of 3 May 2024, lab 2, room 5",
    ],
)
def test_facts_above_a_narrow_table_are_neither_names_nor_runs(above):
    read = table(f"{above}\nsample,gloss", lambda k, x, y: f"S{k},{y}")
    assert list(read.frame) == ["sample", "gloss"] and read.frame["gloss"].tolist() == RESULTS


def test_a_remark_after_a_row_is_kept_but_a_shifted_row_is_refused():
    read = case("remark_in_unnamed_column.csv")
    assert len(read.frame) == 12 and question(read) == ("wear", ["load", "speed"])
    with pytest.raises(hd.InputError, match="Line 10 has 4 cells"):
        table("id,x,y", lambda k, x, y: f"S{k},{x},{y}", "S8,redone,55,failed")

import numpy as np
import pandas as pd
import pytest

import hdgp_core as hd
from hdgp_core.analysis.analysis import encode_table
from hdgp_core.tables.encoding import Encoding
from hdgp_core.tables.roles import assign_roles
from hdgp_core.tables.table import as_table


def encode(frame, **options):
    return encode_table(as_table(frame), "yield", **options)


def test_ids_text_constants_and_sparse_columns_are_ignored_and_listed(runs):
    runs = runs.assign(
        note=[f"went {k} well" for k in range(50)],
        lab="north",
        rare=[1.0, 2.0] + [np.nan] * 48,
        day=pd.date_range("2024-01-01", periods=50),
    )
    encoding = encode(runs)
    assert [each.name for each in encoding.inputs] == [
        "temperature",
        "minutes",
        "catalyst",
        "stirring",
    ]
    assert encoding.X.shape == (50, 6)
    assert all(
        repr(name) in " ".join(encoding.notes) for name in ("run", "note", "lab", "rare", "day")
    )


def test_roles_can_be_overridden(runs):
    runs["day"] = pd.date_range("2024-01-01", periods=50)
    roles = {"run": "number", "minutes": "category", "day": "number", "stirring": "ignore"}
    encoding = encode(runs, roles=roles)
    assert encoding.X.shape[1] == 3 + 3 + runs["minutes"].nunique()
    np.testing.assert_array_equal(np.diff(encoding.X[:, -1]), 1)
    assert encode(runs, inputs=["minutes"]).labels == ["minutes"]


def test_renaming_a_level_changes_nothing(runs):
    renamed = runs.replace({"catalyst": {"None": "zzz", "Pd": "aaa"}})
    np.testing.assert_array_equal(encode(runs).X, encode(renamed).X)


def test_gaps_cost_no_rows_and_targets_are_never_filled_in(runs):
    runs.loc[:9, "stirring"] = np.nan
    runs.loc[[20, 21], "yield"] = np.nan
    encoding = encode(runs)
    assert (len(encoding.y), list(encoding.pending.index)) == (48, [20, 21])
    assert np.isnan(encoding.X_with_gaps[:, -1]).sum() == 10


def test_a_lone_counting_input_is_kept():
    frame = pd.DataFrame({"day": range(1, 9), "yield": [3, 1, 4, 1, 5, 9, 2, 6]})
    assert encode(frame).labels == ["day"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f: f.head(3), "Too few rows"),
        (lambda f: f.head(1), "Too few rows"),
        (lambda f: f.assign(**{"yield": 7.0}), "constant"),
        (lambda f: f.assign(**{"yield": "high"}), "holds text"),
        (lambda f: f.assign(**{"yield": np.nan}), "no values"),
        (lambda f: f.rename(columns={"yield": "Yield"}), "no column 'yield'.*'Yield'"),
        (
            lambda f: f.assign(stirring=[np.inf, *range(49)]),
            "'stirring' holds infinity in run 1 .data row 1",
        ),
        (lambda f: f[["yield"]], "No column is left"),
    ],
)
def test_refusals(runs, change, message):
    with pytest.raises(hd.InputError, match=message):
        encode(change(runs))


def test_dates_that_lost_their_format_are_ignored_like_others(runs):
    days = 45_000 + 3 * np.arange(50)
    runs = runs.assign(run_date=days, pressure=days[::-1], days_to_date=days % 40)
    assert {"run_date", "pressure", "days_to_date"} - set(encode(runs).names) == {"run_date"}
    assert "run_date" in encode(runs, roles={"run_date": "number"}).names


def roles_of(frame, **options):
    return {name: given.role for name, given in assign_roles(frame, **options).items()}


@pytest.fixture
def screen(rng):
    frame = pd.DataFrame({"Temp": rng.integers(25, size=40), "Water": rng.uniform(2, 12, 40)})
    return frame.assign(made=(1 + frame["Water"] / 20 + rng.normal(0, 0.05, 40)).round(3))


@pytest.mark.parametrize("marked", [{}, {"Net (g)": "outcome"}])
def test_the_weighings_behind_a_calculated_yield_are_outcomes(screen, rng, marked):
    net, tare = screen.pop("made"), rng.uniform(11, 13, 40).round(3)
    weighings = {"Tare (g)": tare, "Gross (g)": tare + net, "Net (g)": net}
    roles = roles_of(screen.assign(**weighings, Yield=50 * net), roles=marked)
    assert list(roles.values()) == ["number"] * 2 + ["outcome"] * 3 + ["target"]


def test_yes_and_no_are_levels_whatever_the_name(screen):
    screen.insert(0, "Seed", ["yes", "no"] * 20)
    assert roles_of(screen, target="made")["Seed"] == "category"


def test_a_column_that_numbers_settings_or_flasks_is_no_input(screen):
    repeated = screen.iloc[np.arange(40) // 4].assign(made=screen["made"].to_numpy())
    repeated.insert(0, "Condition", np.arange(40) // 4 + 1)
    repeated = repeated.reset_index(drop=True)
    assert roles_of(repeated, target="made")["Condition"] == "ignore"
    course = repeated.assign(Temp=[20] * 20 + [30] * 20, Water=screen["Water"])
    assert roles_of(course, target="made")["Condition"] == "group"


def test_a_last_column_that_nothing_predicts_is_not_taken_for_the_target(screen, rng):
    frame = screen[["made", "Water"]].assign(Q=rng.random(40), RH=rng.uniform(30, 60, 40))
    with pytest.raises(hd.InputError, match="Likely: 'made'"):
        assign_roles(frame)


def test_a_coefficient_of_variation_is_no_target(screen, rng):
    frame = screen.rename(columns={"made": "Mean"}).assign(**{"CV%": rng.uniform(1, 9, 40)})
    assert roles_of(frame)["Mean"] == "target"


def test_plates_that_are_numbered_afresh_each_day_are_told_apart(screen):
    days = pd.Timestamp("2024-05-06") + pd.to_timedelta(np.arange(40) // 10, "D")
    frame = screen.assign(Date=days, Plate=np.arange(40) // 5 % 2 + 1)
    batches = Encoding.of(frame, assign_roles(frame, "made")).batches
    assert len(set(batches["Date and Plate"])) == 8


def test_codes_with_leading_zeros_are_levels():
    rows = "".join(f"{code},{k},{k * k}.5\n" for k, code in enumerate(["001", "010", "002"] * 3))
    assert hd.read_table(f"Mix,Force,y\n{rows}".encode()).frame["Mix"][1] == "010"

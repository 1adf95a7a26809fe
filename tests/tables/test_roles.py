import numpy as np
import pandas as pd
import pytest

import hdgp_core as hd
from hdgp_core.analysis.analysis import encode_table
from hdgp_core.tables.table import as_table


def encode(frame, **options):
    return encode_table(as_table(frame), "yield", **options)


def test_ids_text_constants_and_sparse_columns_are_set_aside_and_listed(runs):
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


def test_dates_that_lost_their_format_are_set_aside_like_others(runs):
    days = 45_000 + 3 * np.arange(50)
    runs = runs.assign(run_date=days, pressure=days[::-1], days_to_date=days % 40)
    assert {"run_date", "pressure", "days_to_date"} - set(encode(runs).names) == {"run_date"}
    assert "run_date" in encode(runs, roles={"run_date": "number"}).names

"""What an encoded table tells a model besides X and y."""

import numpy as np
import pandas as pd
import pytest

import hdgp_core as hd
from hdgp_core.tables.encoding import Encoding
from hdgp_core.tables.roles import assign_roles, columns_in_role


def encode(columns, target="y", roles=None, **options):
    table = hd.read_table(pd.DataFrame(columns).to_csv(index=False).encode(), **options)
    return Encoding.of(table, assign_roles(table, target, roles=roles))


def test_limits_keep_their_rows_and_their_sides():
    y = ["<0.5", "<LOD", "trace", "BDL", 0.4, 2.5, 7.5, ">9", "TNTC", "failed", ""]
    encoding = encode({"temp": np.arange(11) * 5 + 20, "y": y})
    assert encoding.y.tolist() == [0.5, 0.4, 0.4, 0.4, 0.4, 2.5, 7.5, 9, 9]
    assert encoding.censored.tolist() == [-1, -1, -1, -1, 0, 0, 0, 1, 1]


@pytest.mark.parametrize(
    ("name", "marks", "sides"),
    [
        ("censored_below", [1, 0, 0, 0, 0, 1], [-1, 0, 0, 0, 0, -1]),
        ("Censored", ["no"] * 5 + ["yes"], [0, 0, 0, 0, 0, 1]),
        ("sign", ["<", "=", "", "=", "=", ">"], [-1, 0, 0, 0, 0, 1]),
    ],
)
def test_a_column_may_mark_the_limits(name, marks, sides):
    encoding = encode({"dose": [5, 1, 7, 3, 9, 2], name: marks, "y": [1, 2.5, 3, 4.5, 5, 8]})
    assert (encoding.names, encoding.censored.tolist()) == (["dose"], sides)


def with_nd(rng, where):
    temp, ph = rng.uniform(20, 120, 60).round(), rng.uniform(3, 9, 60).round(1)
    y = (temp / 2 + ph + rng.normal(size=60)).round(1)
    return {"temp": temp, "ph": ph, "y": np.where(where(temp, y), "n.d.", y.astype(str))}


def test_nd_is_settled_by_where_its_rows_lie(rng):
    low = encode(with_nd(rng, lambda _, y: y < 25))
    assert len(low.y) == 60 and set(low.censored) == {-1, 0} and "not detected," in low.cautions[0]
    anywhere = encode(with_nd(rng, lambda *_: np.arange(60) % 6 == 0))
    assert len(anywhere.y) == 50 and "not determined," in anywhere.cautions[0]


def test_nd_beside_high_results_is_asked_about(rng):
    hot = with_nd(rng, lambda temp, _: temp > 95)
    with pytest.raises(hd.InputError, match="not detected or not determined"):
        encode(hot)
    assert (encode(hot, nd="not detected").censored == -(hot["temp"] > 95).astype(int)).all()
    assert len(encode(hot, nd="not determined").y) == (hot["temp"] <= 95).sum()


def test_a_blank_number_is_a_gap_and_a_blank_level_is_not():
    encoding = encode({"dose": [1, None, 4, 8], "salt": ["K", "Li", None, "K"], "y": [1, 2, 3, 5]})
    assert np.argwhere(np.isnan(encoding.X_with_gaps)).tolist() == [[1, 0]]


@pytest.mark.parametrize(
    ("name", "cells", "is_batch", "is_order"),
    [
        ("Plate", [f"P{k // 4}" for k in range(48)], True, False),
        ("Block no.", np.arange(48) % 3 + 1, True, False),
        ("Replicate", np.arange(48) % 3 + 1, True, False),
        ("cartridge", [f"c{k // 4}" for k in range(48)], True, False),
        ("Date", pd.date_range("2024-01-01", periods=12).repeat(4), True, True),
        ("Day", np.arange(48) // 4 + 1, True, True),
        ("Run order", np.arange(48) * 7 % 48 + 1, False, True),
        ("StdOrder", np.arange(48) * 7 % 48 + 1, False, False),
        ("batch size", np.tile([16, 32, 64], 16), False, False),
        ("ligand", [f"L{k // 4}" for k in range(48)], False, False),
    ],
)
def test_batches_and_run_order_are_found(name, cells, is_batch, is_order, rng):
    temp = np.tile([20, 40, 60, 80], 3).repeat(4)
    columns = {name: cells, "temp": temp, "ph": rng.random(48), "y": rng.random(48)}
    encoding = encode(columns)
    assert (name in encoding.batches, name in encoding.run_order) == (is_batch, is_order)
    assert not (is_batch and name in columns_in_role(encoding.roles, "number", "category"))
    left_out = encode(columns, roles={name: "ignore"})
    assert not left_out.batches and not left_out.run_order


def test_the_days_of_a_time_course_are_an_input(rng):
    encoding = encode({"Day": np.arange(24) // 4, "dose": [0, 1, 5, 10] * 6, "y": rng.random(24)})
    assert encoding.roles["Day"].role == "number" and not encoding.batches


@pytest.mark.parametrize(
    ("name", "top", "support"),
    [
        ("Yield (%)", 60, (0, 100)),
        ("Yield (%)", 104, (0, None)),
        ("yield", 99, (None, None)),
        ("mass (mg)", 99, (0, None)),
        ("mole fraction", 0.9, (0, 1)),
        ("change (%)", 60, (None, None)),
        ("y", 99, (None, None)),
    ],
)
def test_a_unit_implies_the_range(name, top, support):
    assert encode({"dose": [1, 5, 2, 9], name: [0.1, 0.3, 0.2, top]}, name).support == support


def test_a_column_of_bare_signs_marks_the_limits():
    rows = "".join(f"{10 * k},{'<' * (k < 3)},{max(k, 3)}.5\n" for k in range(9))
    table = hd.read_table(f"Depth,Qual,Lead\n{rows}".encode())
    encoding = Encoding.of(table, assign_roles(table, "Lead"))
    assert encoding.censored.tolist() == [-1] * 3 + [0] * 6

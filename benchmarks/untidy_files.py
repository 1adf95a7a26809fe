"""Lab tables with a known right reading, saved in the many ways in which people save them."""

import csv
import io
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

TABLES = tomllib.loads(Path(__file__).with_name("lab_tables.toml").read_text("utf-8"))
SETTINGS = ("set", "range")
TITLES = (
    [["Screening, second series"], []],
    [["Operator:", "Kim"], ["Date:", "2024-03-04"], []],
    [["# exported by LabSoft 4.2"], ["# 3 channels"]],
    [["Project", "P-17"], ["Temperature", "25"]],
    [["Table 2. Results of the design"]],
)
FOOTNOTES = ([["* measured twice"]], [[], ["Source: notebook 3, page 12"]], [["End of data"]])

Rows = list[list[str]]


@dataclass(frozen=True)
class LabTable:
    frame: pd.DataFrame
    target: str
    inputs: list[str]


def lab_table(description: str, rng: np.random.Generator) -> LabTable:
    parts = (column.rpartition(": ") for column in description.split(" | "))
    kinds = {name: words.split() for name, _, words in parts}
    count = int(rng.choice([12, 18, 27, 40, 80]))
    columns = {n: _setting(kind, count, rng) for n, kind in kinds.items() if kind[0] in SETTINGS}
    places = pd.DataFrame(columns).rank(pct=True).to_numpy() - 0.5

    def effect() -> np.ndarray:
        terms = np.hstack([places, places**2])
        signal = terms @ rng.normal(size=terms.shape[1])
        return 1 + 0.15 * (signal - signal.mean()) / signal.std() + rng.normal(0, 0.04, count)

    ((target, size),) = ((n, float(kind[1])) for n, kind in kinds.items() if kind[0] == "target")
    level, rows = size * effect(), np.arange(count)
    repeats = {n: level * rng.normal(1, 0.05, count) for n in kinds if kinds[n] == ["repeat"]}
    y = np.mean(list(repeats.values()), axis=0) if repeats else level
    makers: dict[str, Callable[..., Any]] = {
        "target": lambda _: _rounded(y),
        "other": lambda size: _rounded(float(size) * effect()),
        "copy": lambda size: _rounded(float(size) * (y / y.mean()) ** 2),
        "noise": lambda size: _rounded(float(size) * rng.normal(1, 0.05, count)),
        "model": lambda: _rounded(y * rng.normal(1, 0.03, count)),
        "sd": lambda: _rounded(size * rng.uniform(0.01, 0.05, count)),
        "count": lambda: rows + 1,
        "id": lambda: [f"S-{row + 101}" for row in rows],
        "date": lambda: (pd.Timestamp("2024-03-11") + pd.to_timedelta(rows // 3, "D")).astype(str),
        "block": lambda: rows % 3 + 1,
        "remark": lambda: np.where(rng.random(count) < 0.15, "cloudy, redo", ""),
    }
    inputs = list(columns)
    columns |= {name: _rounded(values) for name, values in repeats.items()}
    columns |= {n: makers[kind](*rest) for n, (kind, *rest) in kinds.items() if n not in columns}
    return LabTable(pd.DataFrame(columns)[list(kinds)], target, inputs)


def untidy_file(frame: pd.DataFrame, rng: np.random.Generator) -> bytes:
    """The frame in a random dialect, with some of the things that people put around a table."""
    separator = str(rng.choice([",", ",", ";", "\t", "|", "  "]))
    decimal = "," if separator == ";" or (separator != "," and rng.random() < 0.15) else "."

    def spell(cell: object) -> str:
        return f"{cell:g}".replace(".", decimal) if isinstance(cell, float) else str(cell)

    def sometimes(choices: tuple[Rows, ...]) -> Rows:
        return choices[rng.integers(len(choices))] if rng.random() < 0.35 else []

    numeric = frame.select_dtypes("number")
    units = ["mg" if name in numeric else "-" for name in frame]
    summaries = [
        [label, *(spell(round(frame[n].agg(how), 2)) if n in numeric else "" for n in [*frame][1:])]
        for label, how in (("Mean", "mean"), ("SD", "std"))
    ]
    rows = [list(frame), *sometimes(([units], [[f"[{unit}]" for unit in units]]))]
    rows += frame.astype(object).map(spell).to_numpy().tolist()
    if separator == "  ":
        rows = [[cell or "NA" for cell in row] for row in rows]
    else:
        rows += sometimes((summaries, [[], *summaries], summaries[:1]))
    rows = [*sometimes(TITLES), *rows, *sometimes(FOOTNOTES)]
    text = _joined(rows, separator, rng)
    return text.encode(str(rng.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16"])))


def _joined(rows: Rows, separator: str, rng: np.random.Generator) -> str:
    if separator == "  ":
        return "".join("".join(f"{cell:<22}" for cell in row).rstrip() + "\n" for row in rows)
    width = (max(map(len, rows)) + rng.integers(2)) * (rng.random() < 0.5)  # as spreadsheets pad
    quoting: Any = csv.QUOTE_ALL if rng.random() < 0.15 else csv.QUOTE_MINIMAL
    stream = io.StringIO()
    padded = (row + [""] * (width - len(row)) for row in rows)
    csv.writer(stream, delimiter=separator, quoting=quoting).writerows(padded)
    return stream.getvalue()


def _setting(kind: list[str], count: int, rng: np.random.Generator) -> np.ndarray:
    if kind[0] == "range":
        low, high, step = map(float, kind[1:])
        return (np.round(rng.uniform(low, high, count) / step) * step).round(6)
    levels = rng.permutation(np.resize(kind[1:], count))
    return levels.astype(float) if kind[1][0].isdigit() else levels


def _rounded(values: np.ndarray) -> np.ndarray:
    """To three or four digits, with two decimals at most, which no thousands mark resembles."""
    return values.round(int(np.clip(2 - np.floor(np.log10(values.mean())), 1, 2)))

"""A campaign's inputs and targets as one grid, with a row for each column of its table."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import pandas as pd

from hdgp_core.campaign.files.campaign_schema import StoredInput
from hdgp_core.campaign.from_table.inputs import Stated
from hdgp_core.campaign.from_table.spaces import infer_space
from hdgp_core.campaign.knowledge.state import CampaignState
from hdgp_core.errors import InputError
from hdgp_core.space.constraints import AnyConstraint
from hdgp_core.space.molecules import molecule
from hdgp_core.space.parameters import (
    Choice,
    Integer,
    Parameter,
    Substance,
    level_key,
    number_or_text,
)

NUMBER, INTEGER, CATEGORY, MOLECULE = "Number", "Integer", "Category", "Molecule"
IGNORE, NO_MOLECULE = "Ignore", "-"
MAXIMIZE, MINIMIZE, HIT, OBSERVE = "Maximize", "Minimize", "Hit value", "Observe"
INPUT_ROLES, OUTCOME_ROLES = (
    (NUMBER, INTEGER, CATEGORY, MOLECULE),
    (MAXIMIZE, MINIMIZE, HIT, OBSERVE),
)
# "Value" is where an input is held, or what a target is to hit.
COLUMNS = {
    "Name": "str",
    "Role": "str",
    "Low": float,
    "High": float,
    "Step": float,
    "Log": bool,
    "Levels": "str",
    "Value": "str",
}


def as_grid(rows: Iterable[dict[str, Any]]) -> pd.DataFrame:
    grid = pd.DataFrame(list(rows), columns=list(COLUMNS))
    return grid.assign(Log=grid["Log"].eq(True)).astype(COLUMNS)


def grid_of(campaign: CampaignState, others: Mapping[str, str] | None = None) -> pd.DataFrame:
    """The targets come first. `others` gives a role to each column that is not used."""
    rows: dict[str, dict[str, Any]] = {}
    for name, goal in campaign.targets.items():
        is_word = isinstance(goal, str)
        rows[name] = (
            {"Role": str(goal).title()} if is_word else {"Role": HIT, "Value": level_key(goal)}
        )
    for name, parameter in campaign.space.items():
        held = campaign.columns.space.fixed.get(name)
        rows[name] = _cells(parameter) | {"Value": level_key(held) or None}
    rows |= {name: {"Role": role} for name, role in (others or {}).items() if name not in rows}
    return as_grid({"Name": name, **cells} for name, cells in rows.items())


def rows_of(grid: pd.DataFrame) -> dict[str, dict[str, Any]]:
    """The named rows, with None in every empty cell."""
    rows = {}
    for cells in grid.to_dict("records"):
        row = {key: None if pd.isna(cell) or cell == "" else cell for key, cell in cells.items()}
        if (name := (row["Name"] or "").strip()) in rows:
            raise InputError(f"Two rows of the set-up are named {name!r}. Rename or delete one.")
        if name:
            rows[name] = row | {"Name": name, "Log": bool(row["Log"])}
    return rows


def renamed_in(before: pd.DataFrame, after: pd.DataFrame) -> list[tuple[str, str]]:
    """The old and the new name of each row whose name was typed over."""
    old, new = (grid["Name"].fillna("").str.strip() for grid in (before, after))
    pairs = zip(old, new, strict=True) if len(old) == len(new) else ()
    return [(first, second) for first, second in pairs if first != second]


def space_of(
    rows: Mapping[str, dict[str, Any]],
    cells: pd.DataFrame,
    known: Mapping[str, Parameter],
    rules: list[AnyConstraint],
    described_by: Mapping[str, Collection[str]],
) -> dict[str, Parameter]:
    """The inputs, from the grid's rows unless `known`. What a row leaves empty, the cells give."""
    stated = {
        name: Stated(
            row["Role"] in (CATEGORY, MOLECULE),
            known.get(name) or _parameter(row),
            is_integer=row["Role"] == INTEGER,
            step=row["Step"],
            log=row["Log"],
            fixed=row["Value"] and row["Value"].strip(),
            described_by=tuple(described_by.get(name, ())),
        )
        for name, row in rows.items()
        if row["Role"] in INPUT_ROLES
    }
    return infer_space(cells, stated, rules, None, False).inputs


def arguments_of(grid: pd.DataFrame) -> dict[str, Any]:
    """The grid as `from_table`'s arguments. What an input leaves empty is then inferred."""
    rows = rows_of(grid)
    if unassigned := [name for name, row in rows.items() if row["Role"] is None]:
        raise InputError(f"{unassigned[0]!r} has no role yet. Choose one in the set-up.")
    inputs = {name: row for name, row in rows.items() if row["Role"] in INPUT_ROLES}
    targets = {name: _goal(row) for name, row in rows.items() if row["Role"] in OUTCOME_ROLES}
    if not inputs or not targets:
        lacking = "target" if inputs else "input"
        raise InputError(f"The set-up has no {lacking}. Add a row for one, or change a role.")
    space = {name: each for name, row in inputs.items() if (each := _parameter(row))}
    rest = {name: row for name, row in inputs.items() if name not in space}
    arguments = {
        "targets": targets,
        "space": space,
        "inputs": list(inputs),
        "fixed": {name: row["Value"].strip() for name, row in inputs.items() if row["Value"]},
        "roles": {
            name: "category" for name, row in rest.items() if row["Role"] in (CATEGORY, MOLECULE)
        },
        "integers": [name for name, row in rest.items() if row["Role"] == INTEGER],
        "steps": {name: row["Step"] for name, row in rest.items() if row["Step"]},
        "log": {name: True for name, row in rest.items() if row["Log"]},
    }
    return {key: value for key, value in arguments.items() if value}


def molecule_lines(levels: str) -> str:
    """A Molecule's cell of levels, with a line for each."""
    return "\n".join(filter(None, map(str.strip, levels.split(";"))))


def _molecules(name: str, levels: str) -> Parameter:
    """Each entry is a name and a SMILES, in either order, or a SMILES alone."""
    smiles = {}
    for entry in filter(None, map(str.strip, re.split("[;\n]", levels))):
        *words, text = re.split(r"(?<=\S)[\s,]+(?=[^\s,]+$)", entry)
        first, *rest = entry.split(maxsplit=1)
        if (
            rest
            and text != NO_MOLECULE
            and not molecule(text)
            and len(first) > 3
            and molecule(first)
        ):
            words, text = rest, first
        if (level := "".join(words) or text) in smiles:
            raise InputError(f"{name!r} has the molecule {level!r} twice. List each once.")
        smiles[level] = "" if text == NO_MOLECULE else text
    return StoredInput(smiles=smiles).parameter(name)


def _cells(parameter: Parameter) -> dict[str, Any]:
    if isinstance(parameter, Substance):
        pairs = (
            (key, parameter.smiles.get(key, NO_MOLECULE))
            for key in map(level_key, parameter.levels)
        )
        return {"Role": MOLECULE, "Levels": "; ".join(" ".join(dict.fromkeys(p)) for p in pairs)}
    if isinstance(parameter, Choice):
        names = list(map(level_key, parameter.levels))
        has_commas = any("," in name for name in names)
        levels = "; ".join(names) + ";" if has_commas else ", ".join(names)
        return {"Role": NUMBER if parameter.ordered else CATEGORY, "Levels": levels}
    role = INTEGER if isinstance(parameter, Integer) else NUMBER
    step = None if role == INTEGER and parameter.step == 1 else parameter.step
    return {
        "Role": role,
        "Low": parameter.low,
        "High": parameter.high,
        "Step": step,
        "Log": parameter.log,
    }


def _goal(row: dict[str, Any]) -> str | float:
    if row["Role"] != HIT:
        return str(row["Role"]).lower()
    if isinstance(value := number_or_text(row["Value"] or ""), str):
        raise InputError(
            f"{row['Name']!r} has the role “Hit value”, but no value to hit. Type that number "
            "under Value."
        )
    return value


def _parameter(row: dict[str, Any]) -> Parameter | None:
    name, text, is_category = row["Name"], row["Levels"], row["Role"] in (CATEGORY, MOLECULE)
    if text and row["Role"] == MOLECULE:
        return _molecules(name, text)
    if text:
        separator = next(each for each in (";", ", ", ",") if each in text + ",")
        levels: list[Any] = [level.strip() for level in re.split(separator, text) if level.strip()]
        if not is_category:
            levels = list(map(number_or_text, levels))
            if any(isinstance(level, str) for level in levels):
                raise InputError(f"The levels of {name!r} are not all numbers. Make it a Category.")
        return StoredInput(levels=levels, ordered=not is_category).parameter(name)
    if is_category or (row["Low"] is None and row["High"] is None):
        return None
    numbers = {key.lower(): row[key] for key in ("Low", "High", "Step", "Log")}
    return StoredInput(**numbers, integer=row["Role"] == INTEGER).parameter(name)

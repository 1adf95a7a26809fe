"""A campaign as a person keeps it: a set-up that outlasts every upload, and rows to type in."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from hdgp_core.campaign.campaign import Campaign
from hdgp_core.campaign.campaign_records import document_of
from hdgp_core.campaign.setup_grid import (
    IGNORE,
    MAXIMIZE,
    OBSERVE,
    arguments_of,
    as_grid,
    edits_carried,
    grid_of,
    rows_of,
)
from hdgp_core.campaign.table_campaigns import campaign_from_table, tell_table
from hdgp_core.campaign.table_roles import round_column
from hdgp_core.campaign.typed_rows import cells_of, partners_in, table_of, typed
from hdgp_core.errors import InputError
from hdgp_core.tables.roles import OUTCOME, columns_in_role
from hdgp_core.tables.table import Table, free_name, with_values
from hdgp_core.tables.target import target_choices
from hdgp_core.tables.write_back import write_back
from hdgp_core.tables.writing import to_csv


@dataclass(frozen=True, eq=False)
class Notebook:
    """A value: every change makes a new one."""

    grid: pd.DataFrame
    rules: str = ""  # one a line
    rows: pd.DataFrame = field(default_factory=lambda: pd.DataFrame({"round": []}))  # as typed
    round_name: str = "round"
    table: Table | None = None  # the latest file. Its rows come first
    inferred: "Notebook | None" = None  # the set-up that the file alone would give
    notes: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()
    options: Mapping[str, Any] = field(default_factory=dict)  # a saved campaign's other arguments

    @classmethod
    def of_table(
        cls, table: Table, targets: Any = None, roles: Mapping[str, str] | None = None
    ) -> "Notebook":
        rows = cells_of(table)
        round_name = round_column(table.frame) or free_name("round", rows)
        names = [name for name in rows if name != round_name]
        rows[round_name] = rows[round_name].ffill().fillna(0) if round_name in rows else 0
        try:
            campaign, given = campaign_from_table(table, targets, roles=roles)
        except InputError as error:  # the grid is where it can be put right
            target = target_choices(table.frame)[-1:]
            grid = as_grid(
                {"Name": n, "Role": MAXIMIZE if [n] == target else IGNORE} for n in names
            )
            return cls(grid, "", rows, round_name, table, cls(grid), cautions=(str(error),))
        outcomes = set(columns_in_role(given.assigned, OUTCOME)) & set(target_choices(table.frame))
        grid = grid_of(campaign, {name: OBSERVE if name in outcomes else IGNORE for name in names})
        setup = cls(grid, "\n".join(campaign.constraints))
        notes, cautions = campaign._assumed, campaign._cautions
        return cls(setup.grid, setup.rules, rows, round_name, table, setup, notes, cautions)

    @classmethod
    def of_campaign(cls, campaign: Campaign) -> "Notebook":
        rows, stored = campaign._columns.sheet_of(campaign._observations), document_of(campaign)
        first, round_name = next(iter(campaign.targets)), rows.columns[0]
        rows[first] = pd.Series([typed(first, cell) for cell in rows[first]], dtype=object)
        listed = {"candidates": campaign._candidates.given} if campaign._candidates else {}
        rules = "\n".join(campaign.constraints)
        return cls(grid_of(campaign), rules, rows, round_name, options=stored.options | listed)

    @property
    def used(self) -> list[str]:
        return [name for name, row in rows_of(self.grid).items() if row["Role"] != IGNORE]

    @property
    def ignored(self) -> dict[str, str]:
        return {name: "" for name in rows_of(self.grid) if name not in self.used}

    @property
    def standing_notes(self) -> list[str]:
        return self._standing(self.notes)

    @property
    def standing_cautions(self) -> list[str]:
        return self._standing(self.cautions)

    @property
    def suffix(self) -> str:
        return self.table.suffix if self._fits_table() and self.table else ".csv"

    @property
    def is_as_uploaded(self) -> bool:
        if self.table is None or len(self.rows) != len(self.table.frame):
            return False
        return self._fits_table() and not self._changed_cells()

    def arguments(self) -> dict[str, Any]:
        """For `Campaign.from_table`."""
        rules = [line.strip() for line in self.rules.splitlines() if line.strip()]
        return arguments_of(self.grid) | {"constraints": rules, "infer_sums": False, **self.options}

    def campaign(self, seed: int, candidates: Any = None) -> Campaign:
        arguments = self.arguments() | ({} if candidates is None else {"candidates": candidates})
        names = list(dict.fromkeys([*self.rows.columns, *self.used]))
        table = table_of(self.rows.reindex(columns=names), self.table)
        campaign, _ = campaign_from_table(table, seed=seed, **arguments)
        tell_table(campaign, table, self.round_name)
        campaign._assumed = tuple(n for n in campaign._assumed if not n.startswith("Set aside"))
        return campaign

    def shares_columns_with(self, table: Table) -> bool:
        return 2 * len(set(self.used) & set(table.frame.columns)) > len(self.used)

    def with_table(self, table: Table) -> "Notebook":
        """Whatever was edited in the set-up stays, and the rest is inferred again.

        The file's rows replace those at the same settings. If it is a new version of the last
        file, they replace all of that one's. Other rows are kept.
        """
        arguments = arguments_of(self.grid)
        targets = {name: goal for name, goal in arguments["targets"].items() if name in table.frame}
        fresh = Notebook.of_table(table, targets or None)
        inputs = [name for name in arguments["inputs"] if name in table.frame]
        partners, filed = partners_in(self.rows, fresh.rows, inputs), self._filed_rows
        is_new_version = 2 * partners.between(0, filed - 1).sum() >= filed
        rows = self.rows.rename(columns={self.round_name: fresh.round_name})
        earlier = rows.reindex(partners).set_axis(fresh.rows.index)
        added = fresh.rows.copy()
        for name in set(self.used) & set(earlier):  # a blank erases no result that was typed here
            added[name] = (
                added[name].where(added[name].notna(), earlier[name])
                if name in added
                else earlier[name]
            )
        if fresh.round_name not in table.frame:
            added[fresh.round_name] = earlier[fresh.round_name].fillna(self.next_round)
        left = rows.drop(partners[partners >= 0]).loc[filed if is_new_version else 0 :]
        kept = [f"Kept {len(left):,} earlier row(s) that this file does not hold."] * bool(
            len(left)
        )
        # A part of the rows shows only a part of the space, so nothing is inferred from it.
        before = self.inferred if is_new_version else None
        is_unedited = before is not None and self.rules == before.rules
        return replace(
            fresh,
            grid=edits_carried(before.grid if before else as_grid([]), self.grid, fresh.grid),
            rules=(self.rules or fresh.rules) if is_unedited else self.rules,
            rows=pd.concat([added, left], ignore_index=True),
            cautions=(*kept, *fresh.cautions),
            options=self.options,
        )

    @property
    def _filed_rows(self) -> int:
        return len(self.table.frame) if self.table else 0

    @property
    def next_round(self) -> int:
        return int(self.rows[self.round_name].max()) + 1 if len(self.rows) else 0

    def with_rows(self, added: pd.DataFrame) -> "Notebook":
        """As the next round. Results may be text, as typed."""
        added = with_values(self._typed(added), {self.round_name: self.next_round})
        return replace(self, rows=pd.concat([self.rows.astype(object), added], ignore_index=True))

    def with_cells(self, cells: Mapping[int, Mapping[str, Any]]) -> "Notebook":
        rows = self.rows.reindex(columns=list(dict.fromkeys([*self.rows, *self.used]))).astype(
            object
        )
        for row, by_name in cells.items():
            for name, value in self._typed(pd.DataFrame([by_name])).iloc[0].items():
                rows.at[row, name] = value
        return replace(self, rows=rows)

    def without_pending(self) -> "Notebook":
        """A file's own rows stay."""
        is_blank = (
            self.rows.reindex(columns=list(arguments_of(self.grid)["targets"])).isna().all(axis=1)
        )
        is_added = self.rows.index >= self._filed_rows
        return replace(self, rows=self.rows[~(is_blank & is_added)].reset_index(drop=True))

    def to_file(self) -> bytes:
        """The user's own file with all that was typed since, or else a new one."""
        if self.table and self._fits_table():
            added = self.rows.iloc[len(self.table.frame) :].dropna(axis=1, how="all")
            return write_back(self.table, rows=added, cells=self._changed_cells())
        outcomes = list(arguments_of(self.grid)["targets"])
        settings = dict.fromkeys(name for name in (*self.rows, *self.used) if name not in outcomes)
        return to_csv(self.rows.reindex(columns=[*settings, *outcomes]))

    def _fits_table(self) -> bool:
        return self.table is not None and set(self.used) <= set(self.table.frame.columns)

    def _standing(self, sentences: tuple[str, ...]) -> list[str]:
        """What was said on reading the file, less whatever speaks of something edited since."""
        before = self.inferred or self
        then, now = rows_of(before.grid), rows_of(self.grid)
        stale = [repr(name) for name, row in then.items() if row != now.get(name)]
        stale += [rule for rule in before.rules.splitlines() if rule not in self.rules]
        return [text for text in sentences if not any(each in text for each in stale)]

    def _changed_cells(self) -> dict[str, dict[int, Any]]:
        assert self.table is not None
        given = cells_of(self.table).drop(columns=self.round_name, errors="ignore")
        now = self.rows.iloc[: len(given)][given.columns]
        differs = (now != given) & ~(now.isna() & given.isna())
        return {
            name: {
                row: None if pd.isna(cell) else cell
                for row, cell in now[name][differs[name]].items()
            }
            for name in given
            if differs[name].any()
        }

    def _typed(self, cells: pd.DataFrame) -> pd.DataFrame:
        outcomes = arguments_of(self.grid)["targets"]
        return cells.astype(object).assign(
            **{
                n: pd.Series([typed(n, c) for c in cells[n]], cells.index, object)
                for n in cells
                if n in outcomes
            }
        )

"""A list of the only settings that can be tried."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hdgp_core.arrays import Array
from hdgp_core.campaign.knowledge.columns import Columns
from hdgp_core.errors import InputError
from hdgp_core.optimize.region import SAME_POINT
from hdgp_core.space.feasibility import Feasibility


@dataclass(frozen=True, eq=False)
class Candidates:
    given: pd.DataFrame  # every row, with its other columns but no outcome
    allowed: Array  # the rows that lie in the space
    settings: Array  # of those rows
    notes: tuple[str, ...]

    @classmethod
    def of(cls, source: Any, columns: Columns) -> "Candidates":
        table, space = columns.read(source, columns.space.names), columns.space
        settings = columns.settings_in(table.frame)
        allowed = np.flatnonzero(~np.isnan(settings).any(1))
        notes = [
            f"Candidates: {note}" for note in table.notes if not isinstance(source, pd.DataFrame)
        ]
        if gaps := len(settings) - len(allowed):
            notes.append(f"Left out {gaps:,} candidate(s) that lack an input.")
        whole = settings[allowed]
        moved = np.abs(space.shares(space.snapped(whole)) - space.shares(whole)).max(1, initial=0)
        allowed = allowed[(moved < SAME_POINT) & Feasibility(space).allows(whole)]
        if not len(allowed):
            raise InputError(
                "No candidate meets the bounds and constraints. Relax those, or add candidates."
            )
        if outside := len(whole) - len(allowed):
            notes.append(f"Left out {outside:,} candidate(s) outside the bounds or constraints.")
        # In a fixed order, so that the order of the list changes no suggestion.
        distinct, first = np.unique(settings[allowed], axis=0, return_index=True)
        given = table.frame.drop(columns=columns.outcomes, errors="ignore")
        return cls(given, allowed[first], distinct, tuple(notes))

    def other_columns(self, settings: Array, inputs: list[str]) -> pd.DataFrame:
        """What the list says of these settings besides, such as a name or a price."""
        rows = [self.allowed[(self.settings == setting).all(1).argmax()] for setting in settings]
        return self.given.iloc[rows].drop(columns=inputs).reset_index(drop=True)

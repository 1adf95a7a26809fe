"""`analyze`: from a table to a fit, a verdict, and the inputs that matter."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from hdgp_core.analysis.relevance import relevance_table
from hdgp_core.analysis.validation import FOLDS, Folds, HeldOut, baselines, cross_validate
from hdgp_core.analysis.verdict import Verdict, judge
from hdgp_core.errors import require_whole
from hdgp_core.models.fit import Fit
from hdgp_core.models.methods import Method, require_fittable
from hdgp_core.progress import OnProgress, ignore_progress
from hdgp_core.tables.features import Encoding
from hdgp_core.tables.roles import assign_roles
from hdgp_core.tables.table import Table, as_table


@dataclass(frozen=True, eq=False)
class Analysis:
    """What `hdgp_core.analyze` returns."""

    verdict: Verdict
    relevance: pd.DataFrame
    fit: Fit
    notes: tuple[str, ...]
    # Internal: what the dashboard and the exports draw on.
    table: Table = field(repr=False)
    encoding: Encoding = field(repr=False)
    folds: Folds = field(repr=False)
    held_out: HeldOut = field(repr=False)
    constant: HeldOut = field(repr=False)
    ridge: HeldOut = field(repr=False)
    seed: int = field(repr=False)

    @property
    def target(self) -> str:
        return self.encoding.target

    @property
    def inputs(self) -> list[str]:
        """A name for each of the fit's columns. A category has one for each level."""
        return self.encoding.labels

    @property
    def roles(self) -> dict[str, str]:
        return {name: given.role for name, given in self.encoding.roles.items()}

    @property
    def validation(self) -> dict[str, float]:
        return {
            "rmse": self.held_out.rmse,
            "rmse_of_mean": self.constant.rmse,
            "rmse_of_ridge": self.ridge.rmse,
            "coverage": self.held_out.coverage,
            "noise_share": self.fit.noise_share,
            "rows": len(self.folds.y),
            "folds": FOLDS,
        }

    def predict(self, table: Any) -> pd.DataFrame:
        """The given rows, with a prediction, its standard deviation, and any extrapolation."""
        return self.fit.predict_table(table)


def encode_table(
    table: Table,
    target: str | None,
    inputs: Collection[str] | None = None,
    roles: Mapping[str, str] | None = None,
) -> Encoding:
    """Roles, then numbers, then the checks that every fit of a table needs."""
    assigned = assign_roles(table.frame, target, inputs, roles)
    encoding = Encoding.of(table.frame, assigned)
    require_fittable(encoding.X, encoding.y, repr(encoding.target))
    return encoding


def run_analysis(
    table: Table,
    encoding: Encoding,
    method: Method,
    seed: int,
    on_progress: OnProgress = ignore_progress,
) -> Analysis:
    fit = method.fit(encoding.X, encoding.y, seed, on_progress).with_features(encoding.features)
    folds = Folds.of(encoding.X, encoding.y, seed)
    held_out, redrawn = cross_validate(folds, method, on_progress, encoding.spans)
    constant, ridge = baselines(folds)
    verdict = judge(encoding, fit, held_out, constant, ridge)
    notes = [*table.notes, *encoding.notes, *fit.notes]
    if len(folds.y) < len(encoding.y):
        notes.append(
            f"Cross-validated on {len(folds.y):,} of the {len(encoding.y):,} rows. The fit itself "
            "saw more, so its error is likely lower."
        )
    relevance = relevance_table(encoding, fit, redrawn, verdict.status)
    return Analysis(
        verdict,
        relevance,
        fit,
        tuple(notes),
        table,
        encoding,
        folds,
        held_out,
        constant,
        ridge,
        seed,
    )


def analyze(
    table: Any,
    target: str | None = None,
    *,
    inputs: Collection[str] | None = None,
    roles: Mapping[str, str] | None = None,
    method: str = "refined",
    seed: int = 0,
    **options: Any,
) -> Analysis:
    """Fit a table (a Table, a frame, a path or bytes), cross-validate it, and rank its inputs.

    The target defaults to the last column of numbers. `inputs` names the only columns to use.
    `roles` maps columns to "number", "category" or "ignore". Other options are those of `fit`.
    """
    chosen, table = Method.of(method, **options), as_table(table)
    encoding = encode_table(table, target, inputs, roles)
    return run_analysis(table, encoding, chosen, require_whole("seed", seed))

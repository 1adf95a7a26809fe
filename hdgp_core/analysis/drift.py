"""A drift along the order of the runs. Where the evidence shows one, that order is an input."""

import math
from dataclasses import replace

import numpy as np
from scipy.stats import rankdata

from hdgp_core.analysis.table_rows import observations_of
from hdgp_core.arrays import Array, standardize
from hdgp_core.errors import quoted
from hdgp_core.gp.dataset import as_array, spread_rows
from hdgp_core.models.fit import Fit
from hdgp_core.models.methods import Method
from hdgp_core.tables.encoding import Encoding
from hdgp_core.tables.features import NumberInput
from hdgp_core.tables.roles import NUMBER, Assignment

TRIAL_ROWS, FEWEST_ROWS, LISTED = 500, 12, 5
LEAST_EVIDENCE = 7.0  # in nats of held-out likelihood
IN_STEP, SORTED = 0.9, 0.999  # rank correlations with the order: of an input, and of the target


def with_drift(encoding: Encoding) -> Encoding:
    """With the column of run order that most improves the network's fit, if any does."""
    # Rows that were sorted by the target and then numbered show no drift.
    names = [
        name
        for name, order in encoding.run_order.items()
        if not _in_step(encoding.y[:, None], order, SORTED).any()
    ]
    if not names or len(encoding.y) < FEWEST_ROWS:
        return encoding
    places = spread_rows(encoding.X, encoding.y, TRIAL_ROWS)
    rows = observations_of(encoding).take(places)
    plain = Method("ahgp").fit(rows)
    batches = plain.findings.batch_column
    is_fitted = ~np.isin(np.arange(len(places)), [each.row for each in plain.outliers])
    rows, places = rows.grouped_by(batches).take(is_fitted), places[is_fitted]
    method, evidence = Method("ahgp", scale=plain.target_scale.name, keep="all"), {}
    for name in (name for name in names if name != batches):
        ordered = replace(rows, X=np.column_stack([rows.X, encoding.run_order[name][places]]))
        evidence[name] = len(places) / 2 * math.log(_error(plain) / _error(method.fit(ordered)))
    if max(evidence.values(), default=0) < LEAST_EVIDENCE:
        return encoding
    name = max(evidence, key=evidence.__getitem__)
    return replace(
        encoding,
        inputs=(*encoding.inputs, NumberInput.of(encoding.measured[name])),
        roles={**encoding.roles, name: Assignment(NUMBER, "the target drifts along it")},
        notes=tuple(note for note in encoding.notes if not note.endswith(f": {name!r}.")),
        drift=name,
    )


def in_step_with_runs(encoding: Encoding) -> dict[str, list[str]]:
    """For a column of run order, the inputs that rise or fall with it."""
    orders, found = dict(encoding.run_order), {}
    if encoding.drift:
        orders = {encoding.drift: encoding.X[:, -1]}
    for name, order in orders.items():
        in_step = _in_step(encoding.X, order, IN_STEP)
        by_input = zip(encoding.names, encoding.spans, strict=True)
        if inputs := [each for each, span in by_input if each != name and in_step[span].any()]:
            found[name] = inputs
    return found


def drift_statements(encoding: Encoding) -> list[str]:
    if not encoding.drift:
        return []
    return [
        f"The target drifts along {encoding.drift!r}, so that column was added to the inputs, and "
        "the drift counts as signal. A new row that lacks this column gets an interval wide "
        "enough for any point of the drift."
    ]


def order_warnings(encoding: Encoding) -> list[str]:
    return [
        f"Confounded with {name!r}: {quoted(inputs[:LISTED])}. Such an input was changed in step "
        "with the runs, so a drift would look like its effect. Repeat some runs in a random order."
        for name, inputs in in_step_with_runs(encoding).items()
    ][:1]


def _in_step(columns: Array, order: Array, least: float) -> Array:
    ranks, runs = (standardize(rankdata(each, axis=0)) for each in (columns, order))
    return np.abs(runs @ ranks) > least * len(runs)


def _error(fit: Fit) -> float:
    """The typical variance of a row's prediction from the others, in the target's own units."""
    variances = as_array(fit.posterior.leave_one_out()[1] - fit.data.noise_of_rows(0.0))
    stretch = fit.target_scale.stretch(as_array(fit.readout.y)) * fit.data.y_scale
    return math.exp(np.log((variances + fit.data.typical_noise) * stretch**2).mean())

"""Which of the columns that could be inputs are second outcomes, and would take the credit."""

from dataclasses import dataclass, field
from itertools import islice

import numpy as np
import pandas as pd

from hdgp_core.arrays import LARGEST_VALUE
from hdgp_core.tables.evidence import BY_WORD, LOOKS_SET, SURE, evidence_of, results_block
from hdgp_core.tables.relations import (
    LEAST_EXPLAINED,
    MOST_SETTINGS,
    agreement,
    explained_share,
    explained_shares,
    sample_of,
    terms_of,
)

# Signs of being measured, and their points on top of a column's name and shape.
COPY, TERM = "it is almost a copy of the target", "the target is calculated from it"
TRACKS, EFFECT = "it correlates strongly with the target", "the other inputs predict it"
AFTER, BESIDE = "it comes after the target in the table", "it is next to the target in the table"
AMONG_RESULTS, NAMED = "it is among the result columns", "it is named like a result"
POINTS = {COPY: 2.5, TERM: 2.5, EFFECT: 2, AFTER: 2, TRACKS: 1.5, AMONG_RESULTS: 1, BESIDE: 1}
IS_OUTCOME, IS_DOUBTFUL = 4.0, 3.0  # a doubtful column stays an input, with a warning

# A copy, such as IC50 beside pIC50, agrees less than exactly once it is rounded or cut off.
EXACT_CORRELATION, COPY_AGREEMENT, CLOSE_AGREEMENT = 0.9999, 0.99, 0.8
MOST_TERMS, MOST_SUSPECTS = 8, 12


@dataclass
class Suspicion:
    """The case for a column's being measured rather than set."""

    own: float  # by its name and shape
    signs: set[str] = field(default_factory=set)

    @property
    def points(self) -> float:
        return self.own + sum(POINTS[sign] for sign in self.signs)

    @property
    def is_outcome(self) -> bool:
        return self.points >= IS_OUTCOME

    @property
    def is_leak(self) -> bool:
        """Whether, as an input, it would hand the fit the answer."""
        is_copy = COPY in self.signs and self.own > LOOKS_SET
        return is_copy or (bool(self.signs & {COPY, TERM}) and self.points >= IS_DOUBTFUL)

    @property
    def is_doubtful(self) -> bool:
        return self.is_leak or self.points >= IS_DOUBTFUL

    @property
    def why(self) -> str:
        """The two strongest signs."""
        signs = [sign for sign in POINTS if sign in self.signs]
        return ", and ".join(([NAMED] * (self.own >= BY_WORD["result"]) + signs)[:2])


def weigh_inputs(rows: pd.DataFrame, target: str) -> dict[str, Suspicion]:
    """`rows` holds the target and the columns that could be inputs, in the table's order."""
    own = {name: evidence_of(cells) for name, cells in rows.items()} | {target: SURE}
    cases = {name: Suspicion(points) for name, points in own.items() if name != target}
    if len(cases) < 2:  # the only input of a calibration follows the target, and is its setting
        return cases
    rows = sample_of(rows)
    numbers = rows.select_dtypes("number").astype(float)
    numbers = numbers.mask(numbers.abs() > LARGEST_VALUE)  # such a cell is refused later
    _relate_to_target(numbers, target, cases)
    names = list(own)
    place = names.index(target)
    blocks = results_block(own), results_block(dict(reversed(own.items())))
    for name in {name for block in blocks if target in block for name in block} - {target}:
        cases[name].signs.add(AMONG_RESULTS)
    settings = [name for name, case in cases.items() if not _is_set_apart(case)]
    follows_settings = bool(set(names[:place]) & set(settings))
    closest = [name for name, case in cases.items() if case.signs & {COPY, TERM}]
    for name in closest[:MOST_SUSPECTS]:
        _ask_settings(rows, name, settings, cases)
    for side, signs in (
        (names[:place][::-1], {BESIDE}),
        (names[place + 1 :], {BESIDE, AFTER} if follows_settings else {BESIDE}),
    ):
        for name in side[:MOST_SUSPECTS]:  # results stand together: the first setting ends them
            cases[name].signs |= signs
            if name in numbers and name not in closest:
                _ask_settings(rows, name, settings, cases)
            if not (cases[name].is_doubtful or AMONG_RESULTS in cases[name].signs):
                break
            settings = [other for other in settings if other != name]
    return cases


def _relate_to_target(numbers: pd.DataFrame, target: str, cases: dict[str, Suspicion]) -> None:
    if target not in numbers or numbers[target].nunique() < 2:
        return
    y, others = numbers[target], numbers.drop(columns=target)
    ranks = others.rank(pct=True).fillna(0.5).to_numpy() - 0.5
    y_ranks = y.rank(pct=True).fillna(0.5).to_numpy() - 0.5
    is_near = 2 * np.abs(y_ranks @ ranks) > np.linalg.norm(ranks, axis=0) * np.linalg.norm(y_ranks)
    for name in islice(others.columns[is_near][::-1], 10 * MOST_SUSPECTS):
        if (closeness := agreement(others[name], y)) > CLOSE_AGREEMENT:
            cases[name].signs.add(COPY if closeness > COPY_AGREEMENT else TRACKS)
        if cases[name].own > LOOKS_SET and abs(others[name].corr(y)) > EXACT_CORRELATION:
            cases[name].signs.add(TERM)
    distances = np.abs(np.arange(others.shape[1]) + 0.5 - numbers.columns.get_loc(target))
    terms = terms_of(y, others.iloc[:, np.sort(np.argsort(distances)[:MOST_TERMS])])
    if len(terms) < len(cases):  # a formula of every input is a simulation
        for name in terms:
            cases[name].signs = {TERM}


def _is_set_apart(case: Suspicion) -> bool:
    is_suspect = case.is_doubtful or bool(case.signs - {TRACKS})
    return COPY in case.signs or (is_suspect and case.own > LOOKS_SET)


def _ask_settings(
    rows: pd.DataFrame, name: str, settings: list[str], cases: dict[str, Suspicion]
) -> None:
    """Settings are chosen apart from each other, so a column that they predict is their effect."""
    others = [other for other in settings if other != name][:MOST_SETTINGS]
    if not others or (len(others) == 1 and cases[others[0]].own > LOOKS_SET):
        return  # two measurements of one specimen predict each other too
    if (share := explained_share(rows[name], rows[others])) < LEAST_EXPLAINED:
        return
    if share - np.median(explained_shares(rows[others])) >= LEAST_EXPLAINED and not _is_fixed_by(
        rows, name, others
    ):
        cases[name].signs.add(EFFECT)


def _is_fixed_by(rows: pd.DataFrame, name: str, settings: list[str]) -> bool:
    """As a ligand's cone angle is by the ligand, and a mixture's last part by its other parts."""
    values, levels = (
        rows[name],
        [each for each in settings if 2 * rows[each].nunique() <= len(rows)],
    )
    before = rows.loc[:, :name].select_dtypes("number").iloc[:, -MOST_SETTINGS:]
    totals = before.iloc[:, ::-1].cumsum(axis=1)
    fills_up = all(part in settings for part in before.columns[-2:-1]) and bool(
        (totals.std() < values.std() / 2).any()
    )
    return fills_up or any(values.groupby(rows[each]).nunique().max() == 1 for each in levels)

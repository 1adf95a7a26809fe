"""A table as a model takes it: X and y, and all else that the table says of each measurement."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import pandas as pd

from hdgp_core.arrays import Array
from hdgp_core.errors import InputError, quoted
from hdgp_core.tables.batches import has_batches, tells_order, with_crossing
from hdgp_core.tables.bookkeeping import TIMES_OF_DAY
from hdgp_core.tables.cells import PENDING
from hdgp_core.tables.descriptions import describes
from hdgp_core.tables.features import (
    GAP,
    CategoryInput,
    Features,
    Input,
    MoleculeInput,
    NumberInput,
    level_name,
    numbers_in,
)
from hdgp_core.tables.gap_codes import without_gap_codes
from hdgp_core.tables.limits import Support, settle_nd, sides_of, support_of, with_limits
from hdgp_core.tables.roles import (
    CATEGORY,
    GROUP,
    IGNORED,
    LIMIT_FLAG,
    NOT_CHOSEN,
    NUMBER,
    OUTCOME,
    TARGET,
    Assignment,
    columns_in_role,
    describe_roles,
    ignored_by_reason,
    role_cautions,
)
from hdgp_core.tables.smiles import advice_on_smiles, holds_smiles
from hdgp_core.tables.table import RowNames, Table
from hdgp_core.tables.vocabulary import is_just, mentions

MOST_ENCODED_CELLS = 30_000_000
INPUT_KINDS: dict[str, Callable[[pd.Series], Input]] = {
    NUMBER: NumberInput.of,
    CATEGORY: CategoryInput.of,
}


@dataclass(frozen=True, eq=False)
class Encoding(Features):
    """Each array has an entry for each row of `measured`, the rows that have a target."""

    frame: pd.DataFrame  # the table's, in which a limit such as "<LOD" has been given a number
    roles: Mapping[str, Assignment]
    notes: tuple[str, ...]
    sides: pd.Series  # as `censored`, for every row of the frame
    deviations: pd.Series | None = None  # of the target, where its cells are written "a ± b"
    row_name: RowNames = field(default_factory=RowNames)  # called with a label of the frame's index
    guesses: tuple[str, ...] = ()  # readings that change the answer

    @classmethod
    def of(cls, source: Table | pd.DataFrame, roles: Mapping[str, Assignment]) -> "Encoding":
        table = source if isinstance(source, Table) else Table(source)
        (target,) = columns_in_role(roles, TARGET)
        kinds = {name: to.role for name, to in roles.items() if to.role in INPUT_KINDS}
        table = without_gap_codes(replace(table, notes=()), kinds)
        for name in (target, *(name for name, kind in kinds.items() if kind == NUMBER)):
            numbers_in(table.frame[name], table.place)  # a refusal names the cell
        sides, guesses = _sides(table, roles, kinds)
        frame = table.frame.copy(deep=False)
        frame[target] = with_limits(frame[target], sides)
        measured = frame[frame[target].notna()]
        inputs = [_input(name, frame, measured, roles) for name in kinds]
        ended = [k for k, word in table.words.get(target, {}).items() if word.meaning != PENDING]
        pending = int(frame[target].drop(index=ended).isna().sum())
        notes = tuple(_notes(measured, pending, roles, inputs))
        encoding = cls(
            target,
            tuple(inputs),
            frame,
            roles,
            notes,
            sides,
            table.deviations.get(target),
            table.place,
            (*table.notes, *guesses),
            units={**table.units},
            reading=table.reading,
        )
        if not inputs and measured[target].nunique() > 1:
            raise InputError(
                f"No column is left to predict {target!r} from. {' '.join(notes)} "
                "Choose at least one input that varies, or check the separator."
            )
        if len(encoding.labels) * len(frame) > MOST_ENCODED_CELLS:
            raise InputError(
                "The category columns have too many levels for a table this long. Ignore some of "
                "those columns."
            )
        return encoding

    @property
    def features(self) -> Features:
        """Without the table."""
        return Features(
            self.target, self.inputs, units=self.units, reading=self.reading, drift=self.drift
        )

    @property
    def outcomes(self) -> list[str]:
        """The measured results besides the target."""
        return columns_in_role(self.roles, OUTCOME)

    @property
    def group(self) -> str | None:
        """The column of batches that the user named."""
        return next((name for name, to in self.roles.items() if to == Assignment(GROUP)), None)

    @property
    def summary(self) -> str:
        return describe_roles(self.roles)

    @cached_property
    def measured(self) -> pd.DataFrame:
        return self.frame[self.frame[self.target].notna()]

    @cached_property
    def pending(self) -> pd.DataFrame:
        return self.frame[self.frame[self.target].isna()]

    @cached_property
    def X(self) -> Array:
        """With the median in each gap."""
        return self.encode(self.measured)

    @cached_property
    def X_with_gaps(self) -> Array:
        has_gaps = self.measured[self.names].isna().any(axis=None)
        return self.encode(self.measured, keep_gaps=True) if has_gaps else self.X

    @cached_property
    def y(self) -> Array:
        return numbers_in(self.measured[self.target])

    @cached_property
    def censored(self) -> Array:
        """-1 where the truth lies below y, 1 where it lies above, and 0 where y is exact."""
        return self.sides[self.measured.index].to_numpy(int)

    @cached_property
    def batches(self) -> dict[str, Array]:
        """Each row's label in every column that tells which rows were made together."""
        found = {}
        for name in dict.fromkeys([*filter(None, [self.group]), *self._records]):
            cells = self.measured[name]
            if is_date := pd.api.types.is_datetime64_any_dtype(cells):
                cells = cells.dt.date
            is_named = is_date or is_just(name, "batch", "day") or mentions(name, "date")
            is_batch = self.roles[name].role == GROUP or (is_named and has_batches(cells))
            if is_batch and cells.nunique(dropna=False) > 1:
                labels = cells.astype(object).where(cells.notna(), GAP).map(level_name)
                found[name] = labels.to_numpy(str)
        return with_crossing(found)

    @cached_property
    def run_order(self) -> dict[str, Array]:
        """Each column that gives the order or time of the runs, with its gaps interpolated."""
        found = {}
        for name in self._records:
            cells = self.measured[name]
            is_order = tells_order(cells) or self.roles[name].reason == TIMES_OF_DAY
            if is_order and cells.nunique() > 2 and 2 * cells.count() > len(cells):
                values = pd.Series(numbers_in(cells)).interpolate(limit_direction="both")
                found[name] = values.to_numpy()
        return found

    @property
    def support(self) -> Support:
        return support_of(self.target, self.units.get(self.target, ""), self.y)

    @cached_property
    def leaks(self) -> tuple[str, ...]:
        """The inputs that look like the target in another form."""
        cases = {name: self.roles[name].suspicion for name in self.names}
        return tuple(name for name, case in cases.items() if case and case.is_leak)

    @cached_property
    def cautions(self) -> tuple[str, ...]:
        """What a reader of the results must know about the reading and the roles."""
        return (*self.guesses, *role_cautions(self.roles))

    @property
    def _records(self) -> list[str]:
        """The columns that are neither inputs nor results, unless the user left them out."""
        idle = columns_in_role(self.roles, GROUP, IGNORED)
        return [name for name in idle if self.roles[name].reason != NOT_CHOSEN]


def _input(
    name: str, frame: pd.DataFrame, rows: pd.DataFrame, roles: Mapping[str, Assignment]
) -> Input:
    """`rows` are those with a result. A level's SMILES may stand in any row of the `frame`."""
    if roles[name].role == CATEGORY:
        beside = (column for column, given in roles.items() if given.reason == describes(name))
        if smiles := next((each for each in (*beside, name) if holds_smiles(frame[each])), None):
            firsts = frame[smiles].groupby(frame[name], observed=True).transform("first")
            return MoleculeInput.described(rows[name], rows[smiles].fillna(firsts))
    return INPUT_KINDS[roles[name].role](rows[name])


def _sides(
    table: Table, roles: Mapping[str, Assignment], kinds: Mapping[str, str]
) -> tuple[pd.Series, list[str]]:
    (target,), frame = columns_in_role(roles, TARGET), table.frame
    flags = [name for name, to in roles.items() if to.reason == LIMIT_FLAG]
    if len(flags) > 1 or columns_in_role(roles, OUTCOME):  # the target's own bears its name
        place = frame.columns.get_loc(target)
        beside = frame.columns[max(place - 1, 0) : place + 2]
        flags = [name for name in flags if target in name] or [n for n in flags if n in beside]
    sides = sides_of(table, target, flags[0] if flags else None)
    if not any(word.is_nd for word in table.words.get(target, {}).values()):
        return sides, []
    undetected, guesses = settle_nd(table, target, frame[list(kinds)])
    return sides.mask(sides.index.isin(undetected), -1), guesses


def _notes(
    measured: pd.DataFrame, pending: int, roles: Mapping[str, Assignment], inputs: list[Input]
) -> list[str]:
    notes = []
    if pending:
        notes.append(
            f"{pending:,} row(s) have no target value. They count as pending, and are not fitted."
        )
    notes += [f"Ignored ({why}): {quoted(each)}." for why, each in ignored_by_reason(roles).items()]
    for each in inputs:
        gaps = int(measured[each.name].isna().sum())
        if isinstance(each, CategoryInput):
            extra = ", one of them for its empty cells" if gaps else ""
            if isinstance(each, MoleculeInput):
                extra += f", with {len(each.descriptors)} descriptors of their molecules"
            notes.append(
                f"Read column {each.name!r} as a category with {len(each.levels)} levels{extra}."
            )
    return [*notes, *advice_on_smiles(measured)]

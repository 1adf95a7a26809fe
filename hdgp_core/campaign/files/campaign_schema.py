"""The `hdgp-campaign` file, and the set-up that it shares with a hand-written TOML file."""

import tomllib
from datetime import date, time
from typing import Annotated, Any, Self

from pydantic import (
    ConfigDict,
    Field,
    NonNegativeInt,
    ValidationError,
    field_validator,
    model_validator,
)

from hdgp_core.errors import InputError, quoted
from hdgp_core.space.parameters import Choice, Integer, Parameter, Real, Substance, level_key
from hdgp_core.storage.documents import Document, Part, require_shape

Cell = bool | int | float | str | None
LEVEL_KEYS = {"levels", "excluded", "ordered", "smiles", "descriptors"}


class StoredInput(Part):
    """Either `low` and `high`, or `levels`, or `smiles`."""

    model_config = ConfigDict(extra="forbid")

    low: float | None = None
    high: float | None = None
    step: float | None = None
    log: bool = False
    integer: bool = False
    levels: list[Cell] | None = None
    excluded: list[Cell] = []  # noqa: RUF012  (pydantic copies a default)
    ordered: bool = True
    smiles: dict[str, str] | None = None
    descriptors: dict[str, dict[str, Cell] | list[Cell]] = {}  # noqa: RUF012

    @classmethod
    def of(cls, each: Parameter) -> Self:
        if isinstance(each, Choice):
            return cls(
                levels=list(each.levels),
                excluded=list(each.excluded),
                ordered=each.ordered,
                smiles=dict(each.smiles) if isinstance(each, Substance) else None,
                descriptors={name: dict(values) for name, values in each.descriptors.items()},
            )
        is_whole = isinstance(each, Integer)
        return cls(low=each.low, high=each.high, step=each.step, log=each.log, integer=is_whole)

    def parameter(self, name: str) -> Parameter:
        try:
            self._require_one_kind()
            shared: dict[str, Any] = {
                "excluded": self.excluded,
                "descriptors": self.descriptors or None,
            }
            if self.smiles is not None:
                levels = [*(self.levels or self.smiles), *self.excluded]
                return Substance(
                    {each: self.smiles.get(level_key(each)) for each in levels}, **shared
                )
            if self.levels is not None:
                return Choice(self.levels, ordered=self.ordered, **shared)
            if self.low is None or self.high is None:
                raise InputError("Give it a low and a high bound, or levels.")
            if self.integer:
                return Integer(self.low, self.high, step=self.step or 1, log=self.log)
            return Real(self.low, self.high, step=self.step, log=self.log)
        except InputError as error:
            raise InputError(f"The input {name!r} is not set up correctly. {error}") from None

    def _require_one_kind(self) -> None:
        """A key of the other kind would have no effect."""
        given = self.model_dump(exclude_defaults=True).keys()
        is_listed = self.levels is not None or self.smiles is not None
        if not is_listed and (stray := given & LEVEL_KEYS):
            raise InputError(
                f"It is a range of numbers, but {quoted(sorted(stray))} applies only to an input "
                "with levels. List its levels, or narrow its bounds instead."
            )
        if is_listed and (stray := given - LEVEL_KEYS):
            raise InputError(
                f"It has levels, but {quoted(sorted(stray))} applies only to a range of numbers. "
                "Remove one or the other."
            )


class Setup(Part):
    """What may be tried, and what is wanted."""

    inputs: dict[str, StoredInput]
    targets: dict[str, float | str]
    constraints: list[str | tuple[dict[str, float], str, float]] = []  # noqa: RUF012
    fixed: dict[str, Cell] = {}  # noqa: RUF012
    weights: dict[str, float] = {}  # noqa: RUF012
    groups: str | None = None
    per_batch: dict[str, int] = {}  # noqa: RUF012
    learn_from: list[str] = []  # noqa: RUF012  (files, in a set-up that is written by hand)

    @field_validator("inputs", mode="before")
    @classmethod
    def _lists_are_levels(cls, inputs: Any) -> Any:
        if not isinstance(inputs, dict):
            return inputs
        return {
            k: {"levels": each} if isinstance(each, list) else each for k, each in inputs.items()
        }

    @classmethod
    def from_toml(cls, content: bytes) -> Self:
        try:
            written = tomllib.loads(content.decode("utf-8-sig"))
            _require_keys_first(written)
            return cls.model_validate(_with_dates_as_text(written), extra="forbid")
        except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise InputError(f"The set-up is not valid TOML ({error}). Correct it.") from None
        except ValidationError as error:
            fault = error.errors()[0]
            place = ".".join(map(str, fault["loc"][:3]))
            raise InputError(
                f"The set-up is wrong at {place!r}: {fault['msg']}. A set-up file can hold "
                "constraints, groups and learn_from, followed by [inputs], [targets], [fixed], "
                "[weights] and [per_batch]."
            ) from None

    @property
    def space(self) -> dict[str, Parameter]:
        return {name: each.parameter(name) for name, each in self.inputs.items()}


def _require_keys_first(written: dict[str, Any]) -> None:
    """TOML puts a key that follows [inputs] into that table, where a list passes for levels."""
    for table, entries in written.items():
        for key in entries if isinstance(entries, dict) else ():
            if key.lower() in ("constraint", "constraints", "learn_from") and isinstance(
                entries[key], list | str
            ):
                raise InputError(
                    f"In the set-up, {key!r} stands under [{table}], so it is read as an entry of "
                    f"that section. Write {key} = [...] at the top, above the first [heading]."
                )


def _with_dates_as_text(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_dates_as_text(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_with_dates_as_text, value))
    return str(value) if isinstance(value, date | time) else value


class StoredRow(Part):
    id: str
    round: Annotated[int, Field(ge=0, le=10**9)]
    cells: list[Cell]  # in the order of `columns`
    # By column, what the cell held before each correction.
    earlier: dict[str, tuple[Cell, ...]] = Field(default_factory=dict)
    withdrawals: NonNegativeInt = 0  # how often it was withdrawn or restored


class StoredCampaign(Document):
    FORMAT, VERSION, KIND = "hdgp-campaign", 2, "saved campaign"

    setup: Setup
    candidates: dict[str, list[Cell]] | None
    sources: dict[str, dict[str, list[Cell]]] = Field(default_factory=dict)  # by name and column
    seed: NonNegativeInt
    options: dict[str, Any]
    strategy_states: dict[int, list[float]] = Field(default_factory=dict)  # by the results seen
    units: dict[str, str]
    dates: list[str]
    notes: list[str]
    cautions: list[str]
    columns: list[str]
    rows: list[StoredRow]

    @model_validator(mode="after")
    def _agree(self) -> Self:
        for row in self.rows:
            require_shape("a row's cells", row.cells, len(self.columns))
            if not row.earlier.keys() <= set(self.columns):
                raise ValueError("a correction names no column")
        for kind, names in (("column", self.columns), ("id", [row.id for row in self.rows])):
            if len(set(names)) < len(names):
                raise ValueError(f"the same {kind} stands twice")
        for table in (self.candidates or {}, *self.sources.values()):
            if len(set(map(len, table.values()))) > 1:
                raise ValueError("the columns of the candidates or of a source differ in length")
        if self.options.keys() & {"self", "space", "seed", "candidates", *Setup.model_fields}:
            raise ValueError("an option repeats another key")
        return self

    def asks_the_same_as(self, other: "StoredCampaign") -> bool:
        same_order = all(
            list(getattr(self.setup, key)) == list(getattr(other.setup, key))
            for key in ("inputs", "targets")
        )
        parts = ("setup", "candidates", "sources")
        return same_order and all(getattr(self, key) == getattr(other, key) for key in parts)

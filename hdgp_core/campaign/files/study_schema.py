"""The `hdgp-study` file."""

from collections import Counter
from functools import reduce
from operator import or_
from typing import Any, Literal, Self

from pydantic import Field, NonNegativeInt, model_validator

from hdgp_core.storage.documents import Document, Part, require_shape

RUN_FORMAT, RUN_VERSION = "hdgp-run", 2
Result = tuple[tuple[float, ...], float | None]


class StoredRecord(Part):
    """The gradients behind one proposal, and the optimizers for which its model was dead."""

    fit_gradient: float | None
    acquisition_gradient: float | None
    dead_for: tuple[Literal["adam", "lbfgs"], ...]


class StoredStudy(Document):
    """A saved study. Version 2 added `records` and `own_acquisition`."""

    FORMAT, VERSION, KIND = "hdgp-study", 2, "saved study"

    names: list[str] | None
    bounds: list[tuple[float, float]]
    direction: Literal["maximize", "minimize"]
    seed: NonNegativeInt
    options: dict[str, Any]
    X: list[list[float]]
    y: list[float | None]  # None for a failure
    failures: list[tuple[NonNegativeInt, str]]
    memories: dict[int, list[float]]  # each proposal's strategy state, by the rows that it saw
    records: dict[int, StoredRecord] = Field(default_factory=dict)  # likewise
    own_acquisition: str | None = None  # the name of a user's function, which no file can hold

    @model_validator(mode="after")
    def _agree(self) -> Self:
        require_shape("X", self.X, len(self.y), len(self.bounds))
        if self.names:
            require_shape("names", list(set(self.names)), len(self.bounds))
        if self.options.keys() & {"self", "bounds", "direction", "seed"}:
            raise ValueError("an option repeats another key")
        return self

    def results_missing_from(self, *others: "StoredStudy") -> list[Result]:
        """Returns the results that this study holds, and none of the others does."""
        return list((self._results() - reduce(or_, map(StoredStudy._results, others))).elements())

    def asks_the_same_as(self, other: "StoredStudy") -> bool:
        """Returns whether the two studies search the same box in the same direction."""
        keys = ("names", "bounds", "direction")
        return all(getattr(self, key) == getattr(other, key) for key in keys)

    def _results(self) -> Counter[Result]:
        return Counter(zip(map(tuple, self.X), self.y, strict=True))


class _ArmsStudy(Part):
    study: StoredStudy


class RunOfStudies(Document):
    """As much of a saved run as `Study.load` needs."""

    FORMAT, VERSION, KIND = RUN_FORMAT, RUN_VERSION, "saved run"

    arms: dict[str, _ArmsStudy] = Field(min_length=1)

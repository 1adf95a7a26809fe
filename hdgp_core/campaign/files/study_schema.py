"""The `hdgp-study` file."""

from collections import Counter
from functools import reduce
from operator import or_
from typing import Any, Literal, Self

from pydantic import NonNegativeInt, model_validator

from hdgp_core.storage.documents import Document, require_shape

Result = tuple[tuple[float, ...], float | None]


class StoredStudy(Document):
    FORMAT, VERSION, KIND = "hdgp-study", 1, "saved study"

    names: list[str] | None
    bounds: list[tuple[float, float]]
    direction: Literal["maximize", "minimize"]
    seed: NonNegativeInt
    options: dict[str, Any]
    X: list[list[float]]
    y: list[float | None]  # None for a failure
    failures: list[tuple[NonNegativeInt, str]]
    memories: dict[int, list[float]]  # each proposal's strategy state, by the rows that it saw

    @model_validator(mode="after")
    def _agree(self) -> Self:
        require_shape("X", self.X, len(self.y), len(self.bounds))
        if self.names:
            require_shape("names", list(set(self.names)), len(self.bounds))
        if self.options.keys() & {"self", "bounds", "direction", "seed"}:
            raise ValueError("an option repeats another key")
        return self

    def results_missing_from(self, *others: "StoredStudy") -> list[Result]:
        return list((self._results() - reduce(or_, map(StoredStudy._results, others))).elements())

    def asks_the_same_as(self, other: "StoredStudy") -> bool:
        keys = ("names", "bounds", "direction")
        return all(getattr(self, key) == getattr(other, key) for key in keys)

    def _results(self) -> Counter[Result]:
        return Counter(zip(map(tuple, self.X), self.y, strict=True))

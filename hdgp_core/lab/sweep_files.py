"""A sweep's results: small enough to keep in git, and enough to compare arms."""

from dataclasses import asdict, dataclass, replace

import numpy as np

from hdgp_core.arrays import Array, as_numbers
from hdgp_core.errors import require_between, require_whole
from hdgp_core.lab.benchmark_results import SHIPPED
from hdgp_core.storage import opened_json, read_file, require_format, with_rows

FORMAT, VERSION = "hdgp-sweep", 1
SHIPPED_SWEEPS = SHIPPED / "sweeps"


@dataclass(frozen=True)
class TrialResult:
    problem: str
    arm: str
    seed: int
    fingerprint: str
    steps: int
    changes: list[tuple[int, float]]  # each step at which the best value changed, and to what
    fit_seconds: float  # means over the steps
    propose_seconds: float
    dead_steps: int
    failures: int

    def __post_init__(self) -> None:
        for name in ("seed", "steps", "dead_steps", "failures"):
            require_between(name, require_whole(name, getattr(self, name)), -1, 1e9)
        as_numbers("A time", [self.fit_seconds + self.propose_seconds])
        if not all(isinstance(name, str) for name in (self.problem, self.arm, self.fingerprint)):
            raise TypeError("names are text")

    @property
    def key(self) -> tuple[str, str, int]:
        return self.problem, self.arm, self.seed

    def best_at(self, steps: Array) -> Array:
        """NaN until a first value is known."""
        at, values = np.array([(-1, np.nan), *self.changes]).T
        return values[np.searchsorted(at, steps, side="right") - 1]


@dataclass(frozen=True)
class Sweep:
    command: str
    hdgp_version: str
    hardware: str
    settings: str
    plan: str  # the TOML text
    outcomes: tuple[TrialResult, ...]

    def plus(self, outcome: TrialResult) -> "Sweep":
        ordered = sorted((*self.outcomes, outcome), key=lambda each: each.key)
        return replace(self, outcomes=tuple(ordered))

    def to_bytes(self) -> bytes:
        header = {"format": FORMAT, "version": VERSION, **asdict(self)}
        return with_rows(header, header.pop("outcomes"))

    @classmethod
    def of(cls, content: bytes) -> "Sweep":
        with opened_json(content, "sweep") as stored:
            require_format(stored, FORMAT, VERSION)
            outcomes = []
            for row in stored["rows"]:
                changes = as_numbers("A run", row["changes"]).tolist()
                outcomes.append(TrialResult(**row | {"changes": [(int(k), v) for k, v in changes]}))
            labels = ("command", "hdgp_version", "hardware", "settings", "plan")
            command, version, hardware, settings, plan = (str(stored[key]) for key in labels)
            return cls(command, version, hardware, settings, plan, tuple(outcomes))

    @classmethod
    def shipped(cls, name: str) -> "Sweep":
        return cls.of(read_file(SHIPPED_SWEEPS / f"{name}.json"))

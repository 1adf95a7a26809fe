"""Everything that determines a training run, and the named presets."""

from dataclasses import dataclass, replace
from typing import Literal

from hdgp_core.ahgp.network import Architecture
from hdgp_core.ahgp.training.own_tables import OwnTable


@dataclass(frozen=True)
class Recipe:
    architecture: Architecture
    tasks: Literal["paper", "wide", "varied", "broad"]
    optimizer: Literal["adam", "muon"]  # Adam at a fixed rate, or Muon with warm-up and decay
    learning_rate: float
    steps: int
    batches_per_step: int
    validation_batches: int
    task_pool: int | None = None  # a fixed set of this many batches, or fresh ones for ever
    seed: int = 0
    # The last share of the steps teaches the last stage alone to switch idle inputs off.
    finishing_share: float = 0.0
    batch_size: int | None = None  # tasks of typical cost in a batch, if not the prior's own number
    starts_from: Literal["shipped", "compact"] | None = None  # the second is in stored files only
    tables: tuple[OwnTable, ...] = ()  # half of the batches come from these, if there are any

    @property
    def main_steps(self) -> int:
        return self.steps - round(self.steps * self.finishing_share)


COMPACT = Architecture(
    "staged",
    components=4,
    local_width=32,
    local_layers=1,
    global_width=96,
    global_layers=2,
    stages=4,
)
PRESETS = {
    "compact": Recipe(
        COMPACT,
        tasks="wide",
        optimizer="muon",
        learning_rate=1.5e-3,
        steps=8250,
        batches_per_step=3,
        validation_batches=150,
        finishing_share=1 / 11,
    ),
    # Liu et al., C.1 and C.2: 200 epochs of 5,000 tasks, 64 a step. A paper batch is one task.
    "paper": Recipe(
        Architecture(
            "paper",
            components=10,
            local_width=256,
            local_layers=8,
            global_width=256,
            global_layers=8,
            dropout=0.1,
        ),
        tasks="paper",
        optimizer="adam",
        learning_rate=1e-5,
        steps=200 * 5000 // 64,
        batches_per_step=64,
        validation_batches=5000,
        task_pool=5000,
    ),
    "periodic": Recipe(
        replace(COMPACT, family="periodic"),
        tasks="broad",
        optimizer="muon",
        learning_rate=7e-4,
        steps=12_000,
        batches_per_step=3,
        validation_batches=100,
        starts_from="shipped",
    ),
}

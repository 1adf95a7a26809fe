"""A network, its recipe and its training history in one safetensors file."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import safetensors.torch
from pydantic import ConfigDict, model_validator
from safetensors import SafetensorError, safe_open
from torch import Tensor

from hdgp_core.ahgp.network import Network, build_network
from hdgp_core.ahgp.recipes import Recipe
from hdgp_core.errors import InputError
from hdgp_core.storage.documents import Document
from hdgp_core.storage.files import FilePath, write_atomically

SHIPPED_WEIGHTS = Path(__file__).parent / "shipped.safetensors"


@dataclass(frozen=True)
class Progress:
    """A point on the training curve. Losses are in nats for each row."""

    step: int
    tasks: int
    seconds: float
    training_loss: float | None
    validation_loss: float


@dataclass(frozen=True)
class TrainingRun:
    command: str
    history: tuple[Progress, ...]


class StoredHeader(Document):
    FORMAT, VERSION, KIND = "hdgp-weights", 3, "file of weights"
    model_config = ConfigDict(allow_inf_nan=True)  # a loss that diverged is history too

    recipe: Recipe
    history: tuple[Progress, ...]
    command: str
    earlier_runs: tuple[TrainingRun, ...] = ()

    @model_validator(mode="after")
    def _can_be_built(self) -> Self:
        shape = self.recipe.architecture
        sizes = [value for name, value in vars(shape).items() if name not in ("family", "dropout")]
        if min(sizes) < 1 or shape.global_width % shape.heads or not 0 <= shape.dropout < 1:
            raise ValueError("no network has that architecture")
        return self


@dataclass(frozen=True)
class Checkpoint:
    recipe: Recipe
    network: Network
    history: tuple[Progress, ...] = ()
    command: str = ""
    optimizer_state: dict[str, Tensor] = field(default_factory=dict)  # empty once training ends
    earlier_runs: tuple[TrainingRun, ...] = ()  # those that made the weights it started from

    @classmethod
    def untrained(cls, recipe: Recipe, command: str = "") -> "Checkpoint":
        """Where a run of `recipe` begins."""
        if recipe.starts_from is None:
            return cls(recipe, build_network(recipe.architecture, recipe.seed), (), command)
        shipped = cls.load(SHIPPED_WEIGHTS)
        return cls(recipe, shipped.network, (), command, earlier_runs=shipped.runs)

    @property
    def runs(self) -> tuple[TrainingRun, ...]:
        """All the training that these weights have had, in order."""
        return (*self.earlier_runs, TrainingRun(self.command, self.history))

    def save(self, path: FilePath) -> None:
        header = StoredHeader.of(
            recipe=self.recipe,
            history=self.history,
            command=self.command,
            earlier_runs=self.earlier_runs,
        )
        groups = {"network": self.network.state_dict(), "optimizer": self.optimizer_state}
        tensors = {
            f"{group}/{name}": tensor.detach().cpu().contiguous()
            for group, members in groups.items()
            for name, tensor in members.items()
        }
        write_atomically(
            path, safetensors.torch.save(tensors, {"hdgp": json.dumps(header.model_dump())})
        )

    @classmethod
    def load(cls, path: FilePath) -> "Checkpoint":
        try:
            with safe_open(os.fspath(path), framework="pt") as stored:
                header = StoredHeader.parse((stored.metadata() or {}).get("hdgp", "null"))
                keys = stored.keys()
                tensors = {key: stored.get_tensor(key).clone() for key in keys}
        except (OSError, SafetensorError) as error:
            raise InputError(
                f"Cannot load weights from {str(path)!r}: the file is missing or damaged. "
                "Name a file that `hdgp train` wrote."
            ) from error
        weights, optimizer_state = (
            {
                key.removeprefix(group): each
                for key, each in tensors.items()
                if key.startswith(group)
            }
            for group in ("network/", "optimizer/")
        )
        network = build_network(header.recipe.architecture)
        # Weights from before the pooling stage get an untrained one, which claims no gain.
        untrained = {k: v for k, v in network.state_dict().items() if k.startswith("pooling.")}
        try:
            network.load_state_dict(untrained | weights)
        except RuntimeError as error:
            raise StoredHeader.damaged("its tensors do not fit its architecture") from error
        return cls(
            header.recipe,
            network.eval(),
            header.history,
            header.command,
            optimizer_state,
            header.earlier_runs,
        )

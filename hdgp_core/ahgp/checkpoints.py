"""A network, its recipe and its training history in one safetensors file."""

import json
import os
from dataclasses import asdict, dataclass, field

import safetensors.torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from hdgp_core.ahgp.network import Architecture, Network, build_network
from hdgp_core.ahgp.recipes import Recipe
from hdgp_core.errors import InputError
from hdgp_core.storage import FilePath, require_format, write_atomically

FORMAT, VERSION = "hdgp-weights", 1


@dataclass(frozen=True)
class Progress:
    """A point on the training curve. Losses are in nats for each row."""

    step: int
    tasks: int
    seconds: float
    training_loss: float | None
    validation_loss: float


@dataclass(frozen=True)
class Checkpoint:
    recipe: Recipe
    network: Network
    history: tuple[Progress, ...] = ()
    command: str = ""
    optimizer_state: dict[str, Tensor] = field(default_factory=dict)  # empty once training ends

    def save(self, path: FilePath) -> None:
        header = {
            "format": FORMAT,
            "version": VERSION,
            "recipe": asdict(self.recipe),
            "history": [asdict(point) for point in self.history],
            "command": self.command,
        }
        groups = {"network": self.network.state_dict(), "optimizer": self.optimizer_state}
        tensors = {
            f"{group}/{name}": tensor.detach().cpu().contiguous()
            for group, members in groups.items()
            for name, tensor in members.items()
        }
        write_atomically(path, safetensors.torch.save(tensors, {"hdgp": json.dumps(header)}))

    @classmethod
    def load(cls, path: FilePath) -> "Checkpoint":
        try:
            with safe_open(os.fspath(path), framework="pt") as stored:
                header = json.loads((stored.metadata() or {}).get("hdgp", "null"))
                require_format(header, FORMAT, VERSION)
                groups: dict[str, dict[str, Tensor]] = {"network": {}, "optimizer": {}}
                keys = stored.keys()
                for key in keys:
                    group, name = key.split("/", 1)
                    groups[group][name] = stored.get_tensor(key).clone()
            shape = Architecture(**header["recipe"]["architecture"])
            recipe = Recipe(**{**header["recipe"], "architecture": shape})
            network = build_network(shape)
            network.load_state_dict(groups["network"])
            history = tuple(Progress(**point) for point in header["history"])
            return cls(recipe, network.eval(), history, header["command"], groups["optimizer"])
        except InputError:
            raise
        except (OSError, SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
            raise InputError(
                f"Cannot load weights from {str(path)!r}: the file is missing or damaged. "
                "Name a file that `hdgp train` wrote."
            ) from error

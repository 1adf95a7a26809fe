"""Training on synthetic tasks. A resumed run is the same as one that never stopped."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from statistics import fmean

import numpy as np
import torch
from torch import Tensor

from hdgp_core.ahgp.checkpoints import Checkpoint, Progress
from hdgp_core.ahgp.network import Network, StagedNetwork
from hdgp_core.ahgp.recipes import Recipe
from hdgp_core.ahgp.training.batches import training_batches, validation_batches
from hdgp_core.ahgp.training.losses import batch_loss
from hdgp_core.ahgp.training.muon import Muon
from hdgp_core.ahgp.training.tasks import Tasks
from hdgp_core.gp.device import pick_device
from hdgp_core.gp.randomness import borrowed_generator
from hdgp_core.storage.files import FilePath

DROPOUT_STREAM = 3  # batches.py has the others
WARM_UP_STEPS = 100
FINISHING_RATE = 0.5  # of the recipe's
# Small parts beside the stages, which learn faster. Stored optimizer states are in this order.
SIDE_PARTS, SIDE_PART_RATE = {"listener": 1, "wave_stage": 1, "pooling": 2}, 4.0


@dataclass(frozen=True)
class TrainingStep:
    number: int
    loss: float
    saved: Progress | None  # set when this step was validated and written


def train(
    start: Checkpoint, path: FilePath, save_every: int, workers: int = 0
) -> Iterator[TrainingStep]:
    """Continue from `start`, writing to `path` every `save_every` steps and at the end.

    `workers` processes draw tasks ahead. Their number changes no result.
    """
    recipe, history = start.recipe, start.history
    network = start.network.to(pick_device())
    history = history or (Progress(0, 0, 0.0, None, validate(network, recipe)),)
    last = history[-1]
    optimizers = _optimizers(network, recipe, last.step, start.optimizer_state)
    began, tasks_seen, losses = time.perf_counter() - last.seconds, last.tasks, []
    drawn = training_batches(recipe, last.step, workers)
    for number in range(last.step + 1, recipe.steps + 1):
        if number == recipe.main_steps + 1:
            optimizers = _optimizers(network, recipe, number, {})
        batches = list(islice(drawn, recipe.batches_per_step))
        losses.append(_descend(network, optimizers, recipe, batches, number))
        tasks_seen += sum(len(batch.y) for batch in batches)
        loss, saved = losses[-1], None
        if number % save_every == 0 or number == recipe.steps:
            score = validate(network, recipe)
            saved = Progress(number, tasks_seen, time.perf_counter() - began, fmean(losses), score)
            history, losses = (*history, saved), []
            state = _flat_state(optimizers) if number < recipe.steps else {}
            replace(start, history=history, optimizer_state=state).save(path)
        yield TrainingStep(number, loss, saved)


@torch.no_grad()
def validate(network: Network, recipe: Recipe) -> float:
    network.eval()
    scores = [_losses(network, recipe, tasks)[1] for tasks in validation_batches(recipe)]
    return float(torch.stack(scores).mean())


def _losses(network: Network, recipe: Recipe, tasks: Tasks) -> tuple[Tensor, Tensor]:
    tasks = tasks.to(next(network.parameters()).device)
    loss, scores = batch_loss(network, tasks, is_marginal=recipe.tasks == "paper")
    return loss, scores.mean()


def _descend(
    network: Network,
    optimizers: list[torch.optim.Optimizer],
    recipe: Recipe,
    batches: list[Tasks],
    number: int,
) -> float:
    network.train()
    for weight in network.parameters():  # zeros, not None: a batch may leave a head unused
        weight.grad = torch.zeros_like(weight)
    scores = []
    seeds = np.random.SeedSequence([DROPOUT_STREAM, recipe.seed, number])
    with borrowed_generator(int(seeds.generate_state(1)[0])):  # for dropout
        for tasks in batches:
            loss, score = _losses(network, recipe, tasks)
            (loss / len(batches)).backward()
            scores.append(score.detach())
    norm = torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
    size, mean = torch.stack([norm.double(), torch.stack(scores).mean()]).tolist()  # in one wait
    if math.isfinite(size):
        for optimizer in optimizers:
            for group in optimizer.param_groups:
                group["lr"] = group["pace"] * _learning_rate(recipe, number)
            optimizer.step()
    return mean


def _learning_rate(recipe: Recipe, number: int) -> float:
    """With Muon, each of the two phases warms up and then decays to zero."""
    rate, steps = recipe.learning_rate, recipe.main_steps
    if number > steps:
        rate, number, steps = FINISHING_RATE * rate, number - steps, recipe.steps - steps
    if recipe.optimizer == "muon":
        rate *= min(number / WARM_UP_STEPS, 1) * (1 - (number - 1) / steps)
    return rate


def _optimizers(
    network: Network, recipe: Recipe, number: int, flat_state: dict[str, Tensor]
) -> list[torch.optim.Optimizer]:
    """For the phase of step `number`. What that phase does not train is frozen."""
    if number > recipe.main_steps and isinstance(network, StagedNetwork):
        network.stages[:-1].requires_grad_(False)
    optimizers: list[torch.optim.Optimizer] = []
    for part, pace in enumerate((1.0, SIDE_PART_RATE, SIDE_PART_RATE)):
        matrices: list[Tensor] = []
        others: list[Tensor] = []
        for name, weight in network.named_parameters():
            if weight.requires_grad and SIDE_PARTS.get(name.split(".")[0], 0) == part:
                hidden = recipe.optimizer == "muon" and weight.ndim == 2 and min(weight.shape) > 4
                (matrices if hidden else others).append(weight)
        if others:
            optimizers.append(torch.optim.Adam(others, fused=True))
        if matrices:
            optimizers.append(Muon(matrices, recipe.learning_rate))
        for group in (group for optimizer in optimizers for group in optimizer.param_groups):
            group.setdefault("pace", pace)
    states = [optimizer.state_dict() for optimizer in optimizers]
    for key, tensor in flat_state.items():
        which, parameter, name = key.split(".")
        states[int(which)]["state"].setdefault(int(parameter), {})[name] = tensor
    for optimizer, state in zip(optimizers, states, strict=True):
        optimizer.load_state_dict(state)
    return optimizers


def _flat_state(optimizers: list[torch.optim.Optimizer]) -> dict[str, Tensor]:
    return {
        f"{which}.{parameter}.{name}": tensor
        for which, optimizer in enumerate(optimizers)
        for parameter, state in optimizer.state_dict()["state"].items()
        for name, tensor in state.items()
    }

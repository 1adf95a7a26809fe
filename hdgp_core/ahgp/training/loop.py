"""Training on synthetic tasks. A resumed run is the same as one that never stopped."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np
import torch
from torch import Tensor

from hdgp_core.ahgp.checkpoints import Checkpoint, Progress
from hdgp_core.ahgp.network import Network, StagedNetwork
from hdgp_core.ahgp.recipes import Recipe
from hdgp_core.ahgp.training.losses import held_out_loss, marginal_loss
from hdgp_core.ahgp.training.muon import Muon
from hdgp_core.ahgp.training.tasks import Tasks, paper_task, wide_tasks
from hdgp_core.gp.device import pick_device
from hdgp_core.gp.randomness import borrowed_generator
from hdgp_core.storage import FilePath

TASKS = {"paper": paper_task, "wide": wide_tasks}
LOSSES = {"paper": marginal_loss, "wide": held_out_loss}
TRAINING_STREAM, VALIDATION_STREAM, DROPOUT_STREAM, EPOCH_STREAM = range(1, 5)
WARM_UP_STEPS = 100
FINISHING_RATE = 0.5  # of the recipe's


@dataclass(frozen=True)
class TrainingStep:
    number: int
    loss: float
    saved: Progress | None  # set when this step was validated and written


def train(start: Checkpoint, path: FilePath, save_every: int) -> Iterator[TrainingStep]:
    """Continue from `start`, writing to `path` every `save_every` steps and at the end."""
    recipe, history = start.recipe, start.history
    network = start.network.to(pick_device())
    last = history[-1] if history else Progress(0, 0, 0.0, None, 0.0)
    optimizers = _optimizers(network, recipe, last.step, start.optimizer_state)
    began, tasks_seen, losses = time.perf_counter() - last.seconds, last.tasks, []
    for number in range(last.step + 1, recipe.steps + 1):
        if number == recipe.main_steps + 1:
            optimizers = _optimizers(network, recipe, number, {})
        first = (number - 1) * recipe.batches_per_step
        batches = [_training_batch(recipe, first + k) for k in range(recipe.batches_per_step)]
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


def validation_batches(recipe: Recipe) -> Iterator[Tasks]:
    """The same tasks for every seed, so that runs can be compared."""
    for index in range(recipe.validation_batches):
        yield TASKS[recipe.tasks](np.random.default_rng([VALIDATION_STREAM, index]))


@torch.no_grad()
def validate(network: Network, recipe: Recipe) -> float:
    network.eval()
    return fmean(float(_losses(network, recipe, tasks)[1]) for tasks in validation_batches(recipe))


def _losses(network: Network, recipe: Recipe, tasks: Tasks) -> tuple[Tensor, Tensor]:
    tasks = tasks.to(next(network.parameters()).device)
    prediction = network(tasks.X[:, : tasks.seen], tasks.y[:, : tasks.seen])
    return LOSSES[recipe.tasks](prediction, tasks)


def _training_batch(recipe: Recipe, index: int) -> Tasks:
    if index >= recipe.main_steps * recipe.batches_per_step:
        return wide_tasks(np.random.default_rng([TRAINING_STREAM, recipe.seed, index]), True)
    if recipe.task_pool is not None:
        epoch, place = divmod(index, recipe.task_pool)
        shuffler = np.random.default_rng([EPOCH_STREAM, recipe.seed, epoch])
        index = int(shuffler.permutation(recipe.task_pool)[place])
    return TASKS[recipe.tasks](np.random.default_rng([TRAINING_STREAM, recipe.seed, index]))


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
            scores.append(float(score.detach()))
    if torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0).isfinite():
        for optimizer in optimizers:
            for group in optimizer.param_groups:
                group["lr"] = _learning_rate(recipe, number)
            optimizer.step()
    return fmean(scores)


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
    matrices: list[Tensor] = []
    others: list[Tensor] = []
    for weight in filter(lambda each: each.requires_grad, network.parameters()):
        hidden = recipe.optimizer == "muon" and weight.ndim == 2 and min(weight.shape) > 4
        (matrices if hidden else others).append(weight)
    optimizers: list[torch.optim.Optimizer] = [torch.optim.Adam(others, fused=True)]
    if matrices:
        optimizers.append(Muon(matrices, recipe.learning_rate))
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

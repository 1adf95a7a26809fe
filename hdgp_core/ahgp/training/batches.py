"""The batches of a run. Each has a seed of its own, so any process can draw any of them."""

import os
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

from hdgp_core.ahgp.recipes import Recipe
from hdgp_core.ahgp.training.own_tables import own_tasks
from hdgp_core.ahgp.training.tasks import Tasks, broad_tasks, paper_task, varied_tasks, wide_tasks
from hdgp_core.gp.device import pick_device

TASKS = {"paper": paper_task, "wide": wide_tasks, "varied": varied_tasks, "broad": broad_tasks}
TRAINING_STREAM, VALIDATION_STREAM, EPOCH_STREAM = 1, 2, 4
MOST_USUAL_WORKERS = 8
BATCHES_AHEAD = 4  # for each worker


@dataclass(frozen=True)
class TrainingSet(Dataset[Tasks]):
    recipe: Recipe

    def __getitem__(self, index: int) -> Tasks:
        recipe = self.recipe
        is_finishing = index >= recipe.main_steps * recipe.batches_per_step
        if recipe.task_pool is not None and not is_finishing:
            epoch, place = divmod(index, recipe.task_pool)
            shuffler = np.random.default_rng([EPOCH_STREAM, recipe.seed, epoch])
            index = int(shuffler.permutation(recipe.task_pool)[place])
        rng = np.random.default_rng([TRAINING_STREAM, recipe.seed, index])
        if is_finishing:
            return wide_tasks(rng, recipe.batch_size, with_decoys=True)
        if recipe.tables and index % 2:
            return own_tasks(
                rng, recipe.tables[rng.integers(len(recipe.tables))], recipe.batch_size
            )
        return TASKS[recipe.tasks](rng, recipe.batch_size)


def training_batches(recipe: Recipe, steps_done: int, workers: int) -> Iterator[Tasks]:
    """In order, to the end of the run. Workers end when the iterator is dropped."""
    per_step = recipe.batches_per_step
    loader = DataLoader(
        TrainingSet(recipe),
        batch_size=None,
        sampler=range(steps_done * per_step, recipe.steps * per_step),
        num_workers=workers,
        prefetch_factor=BATCHES_AHEAD if workers else None,
        multiprocessing_context="spawn" if workers else None,  # forking is unsafe with threads
        pin_memory=workers > 0 and pick_device().type == "cuda",
        generator=torch.Generator(),  # or it would draw from torch's global one
    )
    return iter(loader)


def validation_batches(recipe: Recipe) -> Iterator[Tasks]:
    """The same tasks for every seed and batch size, so that runs can be compared."""
    for index in range(recipe.validation_batches):
        yield TASKS[recipe.tasks](np.random.default_rng([VALIDATION_STREAM, index]), None)


def usual_workers() -> int:
    """On a CPU, drawing is a twentieth of the work. A GPU would sit waiting for it."""
    if pick_device().type == "cpu":
        return 0
    return min((os.cpu_count() or 1) - 1, MOST_USUAL_WORKERS)

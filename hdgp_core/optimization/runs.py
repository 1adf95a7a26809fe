"""Studies stepping through a test problem, with a record of every step to look back at."""

import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from hdgp_core.arrays import Array
from hdgp_core.gp.dataset import as_array
from hdgp_core.gp.optimizers import Stop
from hdgp_core.optimization.acquisition import ACQUISITIONS, scores
from hdgp_core.optimization.study import Study
from hdgp_core.problems.catalogue import Problem

GRID_POINTS = {1: 241, 2: 45}  # along each axis, by dimension


@dataclass(frozen=True)
class Surface:
    """The model on a grid, in one or two dimensions. The first input varies fastest."""

    axes: tuple[Array, ...]
    truth: Array
    mean: Array
    std: Array  # of the function, without noise
    acquisition: Array  # scaled to run from 0 to 1


@dataclass(frozen=True)
class Snapshot:
    """What is known after some steps, the model of it, and the point that it proposes."""

    X: Array
    y: Array
    proposal: Array
    lengthscales: Array  # on the unit cube
    gradient_norm: float  # at the start of the fit
    stop_reason: Stop
    seconds: float
    surface: Surface | None

    @property
    def best(self) -> float:
        return float(self.y.max())


def take_snapshot(problem: Problem, study: Study) -> Snapshot:
    began = time.perf_counter()
    proposal, fit = study.ask(1)[0], study.surrogate()
    return Snapshot(
        study.X,
        study.y,
        proposal,
        fit.lengthscales / fit.posterior.data.scale,
        fit.trace[0].gradient_norm,
        fit.stop_reason,
        time.perf_counter() - began,
        _surface(problem, study) if problem.dimension in GRID_POINTS else None,
    )


class Race:
    """Several arms, each a Study's options, stepping together from the same initial points."""

    def __init__(self, problem: Problem, arms: Mapping[str, Mapping[str, Any]], seed: int) -> None:
        self.problem, self._arms, self._seed = problem, arms, seed
        self._lock = threading.Lock()
        opening = Study(problem.bounds, seed=seed)
        X = opening.ask(opening.initial_points)
        self.steps = [{name: self._snapshot(name, X, problem(X)) for name in arms}]

    def advance(self, after: int) -> None:
        """Measure each arm's proposal and refit, unless another thread has gone past that step.

        The step is recorded whole or not at all.
        """
        with self._lock:
            if after != len(self.steps) - 1:
                return
            step = {}
            for name, last in self.steps[-1].items():
                X = np.vstack([last.X, last.proposal])
                step[name] = self._snapshot(name, X, np.append(last.y, self.problem(X[-1:])))
            self.steps.append(step)

    def reset(self) -> None:
        with self._lock:
            del self.steps[1:]

    def history(self, name: str, through: int) -> list[Snapshot]:
        return [step[name] for step in self.steps[: through + 1]]

    def study(self, name: str, X: Array, y: Array) -> Study:
        study = Study(self.problem.bounds, seed=self._seed, **self._arms[name])
        study.tell(X, y)
        return study

    def _snapshot(self, name: str, X: Array, y: Array) -> Snapshot:
        return take_snapshot(self.problem, self.study(name, X, y))


def _surface(problem: Problem, study: Study) -> Surface:
    axes = tuple(
        np.linspace(low, high, GRID_POINTS[problem.dimension]) for low, high in problem.bounds
    )
    grid = np.stack(np.meshgrid(*axes), -1)
    X = grid.reshape(-1, problem.dimension)
    posterior = study.surrogate().posterior
    data, points = posterior.data, posterior.data.to_cube(X)
    mean, variance = map(as_array, posterior.moments(points))
    worth = scores(posterior, ACQUISITIONS[study.acquisition], as_array(points))
    if study.acquisition == "logei":
        worth = np.exp(worth - worth.max())
    layers = (
        problem(X),
        mean * data.y_scale + data.y_mean,
        np.sqrt(variance) * data.y_scale,
        (worth - worth.min()) / (np.ptp(worth) or 1),
    )
    return Surface(axes, *(layer.reshape(grid.shape[:-1]) for layer in layers))

"""Ask-and-tell Bayesian optimization."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from hdgp_core.arrays import Array, as_inputs, as_numbers, as_targets
from hdgp_core.errors import InputError, require_choice, require_whole
from hdgp_core.gp.dataset import Dataset
from hdgp_core.gp.fit import Fit
from hdgp_core.gp.posterior import Posterior
from hdgp_core.gp.search import Settings, optimize
from hdgp_core.optimization.acquisition import ACQUISITIONS, best_point
from hdgp_core.storage import FilePath, read_file, require_format, write_atomically

FORMAT, VERSION = "hdgp-study", 1
DIRECTIONS = {"maximize": 1, "minimize": -1}


class Study:
    """Proposes points inside `bounds`: a (low, high) pair for each input, or {name: pair}.

    Until `initial_points` results are in, proposals come from a Latin hypercube. A proposal
    depends only on the settings, the seed and the results told, so a loaded study goes on exactly.
    """

    def __init__(
        self,
        bounds: Any,
        direction: str = "maximize",
        seed: int = 0,
        *,
        initial_points: int | None = None,
        kernel: str = "matern",
        start: float | str = "hvarfner",
        optimizer: str = "lbfgs",
        prior: str | None = "hvarfner",
        acquisition: str = "logei",
        near_best: bool = True,
    ) -> None:
        self.names = tuple(map(str, bounds)) if isinstance(bounds, Mapping) else None
        self.bounds = _checked_bounds(list(bounds.values()) if self.names else bounds)
        self.direction = require_choice("direction", direction, DIRECTIONS)
        self.seed = require_whole("seed", seed)
        if initial_points is None:
            initial_points = min(max(2 * len(self.bounds), 5), 20)
        self.initial_points = require_whole("number of initial points", initial_points, 2)
        self._settings = Settings(kernel, start, optimizer, prior)
        self.acquisition = require_choice("acquisition", acquisition, ACQUISITIONS)
        self._near_best = bool(near_best)
        self.X, self.y = np.empty((0, len(self.bounds))), np.empty(0)
        self._surrogate: Fit | None = None

    @property
    def best_x(self) -> Array:
        return self.X[self._best_row()]

    @property
    def best_y(self) -> float:
        return float(self.y[self._best_row()])

    def tell(self, X: Any, y: Any) -> None:
        """Record results: X is (n, d) and y is (n,). Nothing is recorded if either is refused."""
        if self.names and set(self.names) <= set(getattr(X, "columns", ())):
            X = X[list(self.names)]
        X = as_inputs(X, len(self.bounds))
        y = as_targets(y, len(X))
        self.X, self.y, self._surrogate = np.vstack([self.X, X]), np.append(self.y, y), None

    def ask(self, count: int = 1) -> Array:
        """The next points to try, (count, d). Asking again before `tell` gives the same ones."""
        count, told = require_whole("count", count, 1), len(self.y)
        if told < self.initial_points:
            points = self._design(told + count)[told:]
        else:
            rng = np.random.default_rng([self.seed, told])
            posterior, acquisition = self.surrogate().posterior, ACQUISITIONS[self.acquisition]
            chosen = [best_point(posterior, acquisition, rng, self._near_best)]
            while len(chosen) < count:
                posterior = _believing(posterior, chosen[-1])
                chosen.append(best_point(posterior, acquisition, rng, self._near_best))
            points = np.array(chosen)
        low, high = self.bounds.T
        return (low + points * (high - low)).clip(low, high)

    def surrogate(self) -> Fit:
        """The GP behind the next proposal. When minimizing, it models -y."""
        if self._surrogate is None:
            self._best_row()
            data = Dataset.of(self.X, DIRECTIONS[self.direction] * self.y, self.bounds)
            self._surrogate = optimize(data, self._settings)
        return self._surrogate

    def save(self, path: FilePath) -> None:
        settings = self._settings
        document = {
            "format": FORMAT,
            "version": VERSION,
            "names": self.names,
            "bounds": self.bounds.tolist(),
            "direction": self.direction,
            "seed": self.seed,
            "options": {
                "initial_points": self.initial_points,
                "kernel": settings.kernel,
                "start": settings.start
                if isinstance(settings.start, str)
                else float(settings.start),
                "optimizer": settings.optimizer,
                "prior": settings.prior,
                "acquisition": self.acquisition,
                "near_best": self._near_best,
            },
            "X": self.X.tolist(),
            "y": self.y.tolist(),
        }
        write_atomically(path, json.dumps(document).encode())

    @classmethod
    def load(cls, path: FilePath) -> "Study":
        content = read_file(path)
        try:
            stored = json.loads(content)
            require_format(stored, FORMAT, VERSION)
            names, bounds = stored["names"], stored["bounds"]
            bounds = dict(zip(names, bounds, strict=True)) if names else bounds
            study = cls(bounds, stored["direction"], stored["seed"], **stored["options"])
            if stored["X"] or stored["y"]:
                study.tell(stored["X"], stored["y"])
        except InputError:
            raise
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise InputError(
                f"{str(path)!r} is damaged, or is no saved study. Open a file that save() wrote."
            ) from error
        return study

    def _best_row(self) -> int:
        if not len(self.y):
            raise InputError("The study has no results yet. Call tell(X, y) first.")
        return int(np.argmax(DIRECTIONS[self.direction] * self.y))

    def _design(self, count: int) -> Array:
        """One Latin hypercube after another, so that early points never depend on `count`."""
        from scipy.stats import qmc

        sampler = qmc.LatinHypercube(len(self.bounds), rng=np.random.default_rng(self.seed))
        cubes = [sampler.random(self.initial_points) for _ in range(0, count, self.initial_points)]
        return np.vstack(cubes)[:count]


def _believing(posterior: Posterior, point: Array) -> Posterior:
    """Pretend that the point was measured at its predicted mean, so that a batch spreads out."""
    data = posterior.data
    row = data.tensor(point[None])
    inputs = torch.cat([data.inputs, row])
    targets = torch.cat([data.targets, posterior.moments(row)[0]])
    return Posterior.of(
        replace(data, inputs=inputs, targets=targets), posterior.kernel, posterior.noise
    )


def _checked_bounds(bounds: Any) -> Array:
    pairs = as_numbers("bounds", bounds)
    if pairs.ndim != 2 or pairs.shape[1] != 2 or not len(pairs):
        raise InputError(
            f"The bounds have shape {pairs.shape}. Give one (low, high) pair for each input, "
            "such as [(0, 1), (-5, 5)]."
        )
    for index, (low, high) in enumerate(pairs):
        if low >= high:
            raise InputError(f"Input {index} has bounds ({low:g}, {high:g}). Put low below high.")
    return pairs

"""`integrate`: measure f, one point after another, where that tells most about its integral."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from hdgp_core.ahgp.inference import predict_fit, shipped
from hdgp_core.arrays import Array, as_bounds, as_targets, from_cube, latin_hypercubes
from hdgp_core.errors import InputError, require_choice, require_whole
from hdgp_core.gp.algebra import one_blas_thread
from hdgp_core.gp.dataset import Dataset
from hdgp_core.gp.exact import ExactPosterior
from hdgp_core.gp.fitted import FittedGP
from hdgp_core.gp.fitting import FitOptions, optimize
from hdgp_core.gp.kernels import Kernel
from hdgp_core.quadrature.choice import gain_of, maximize
from hdgp_core.quadrature.interval import Integral, integral_of

INITIAL_POINTS, FEWEST_POINTS, MOST_POINTS = 10, 3, 1000
ALWAYS_REFIT, REFIT_EVERY = 100, 25  # beyond that many points, one more barely changes the kernel
SE_FIT = FitOptions("se", "hvarfner", "lbfgs", "hvarfner")
METHODS: dict[str, Callable[[Dataset], FittedGP[ExactPosterior]]] = {
    "ahgp": lambda data: predict_fit(data, shipped(rows=0)),
    "optimized": lambda data: optimize(data, SE_FIT),
}


@dataclass(frozen=True)
class QuadratureStep:
    fit_seconds: float
    proposal: Array
    kernel: Kernel
    noise: float


@dataclass(frozen=True)
class Quadrature:
    """The points so far, and the kernel after each one from the initial points on."""

    f: Callable[[Array], Any]
    bounds: Array
    method: str
    seed: int
    X: Array
    y: Array
    steps: tuple[QuadratureStep, ...] = ()

    @classmethod
    def begin(
        cls, f: Any, bounds: Array, method: str, seed: int, count: int = INITIAL_POINTS
    ) -> "Quadrature":
        X = from_cube(latin_hypercubes(len(bounds), count, count, seed), bounds)
        return cls(f, bounds, method, seed, X, _values(f, X))._with_proposal()

    def advanced(self) -> "Quadrature":
        point = self.steps[-1].proposal[None]
        X, y = np.vstack([self.X, point]), np.append(self.y, _values(self.f, point))
        return replace(self, X=X, y=y)._with_proposal()

    def posterior_at(self, step: int) -> ExactPosterior:
        """That of the fitted kernel alone."""
        then = self.steps[step]
        return ExactPosterior.of(self._data_at(step), then.kernel, then.noise)

    @one_blas_thread()
    def integral_at(self, step: int) -> Integral:
        volume = float(np.ptp(self.bounds, axis=1).prod())
        return integral_of(self._data_at(step), self.steps[step].kernel, volume)

    def _data_at(self, step: int) -> Dataset:
        return self._data(len(self.y) - len(self.steps) + 1 + step)

    def _data(self, rows: int) -> Dataset:
        """Always on the CPU: the steps are small, and a kernel outlives the step that fitted it."""
        return Dataset.of(self.X[:rows], self.y[:rows], self.bounds, torch.device("cpu"))

    @one_blas_thread()
    def _with_proposal(self) -> "Quadrature":
        data, rows = self._data(len(self.y)), len(self.y)
        if rows <= ALWAYS_REFIT or rows % REFIT_EVERY == 0:
            fit = METHODS[self.method](data)
            posterior, seconds = fit.posterior, fit.seconds
        else:
            last, seconds = self.steps[-1], 0
            posterior = ExactPosterior.of(data, last.kernel, last.noise)
        rng = np.random.default_rng([self.seed, rows])
        proposal = from_cube(maximize(gain_of(posterior), data.dimension, rng), self.bounds)
        step = QuadratureStep(seconds, proposal, posterior.kernel, posterior.noise)
        return replace(self, steps=(*self.steps, step))


def _values(f: Callable[[Array], Any], X: Array) -> Array:
    values = f(X.copy())
    try:
        y = as_targets(values, len(X), gaps=True)
    except InputError as error:
        raise InputError(
            f"f must map (n, d) points to n finite values, and failed on {len(X)} point(s) from "
            f"{X[0].tolist()}: {error}"
        ) from error
    if np.isnan(y).any():
        raise InputError(
            f"f has no finite value at {X[np.isnan(y)][0].tolist()}. It can be evaluated anywhere "
            "in the box, edges included. Narrow the bounds, or change variables to remove the "
            "singularity."
        )
    return y


def integrate(
    f: Callable[[Array], Any], bounds: Any, budget: int = 60, seed: int = 0, *, method: str = "ahgp"
) -> Integral:
    """Integrates a function over a box from few evaluations, by Bayesian quadrature.

    The first ten points form a Latin hypercube. Each later point is placed where it most reduces
    the variance of the integral under a GP.

    Args:
        f: The function. It takes an array of shape (n, d), and returns n finite values. It may be
            evaluated anywhere in the box, including the edges.
        bounds: A (low, high) pair for each of the d inputs.
        budget: How many times to evaluate `f`, from 3 to 1,000.
        seed: Fixes the random numbers, so that the same call gives the same result.
        method: How the kernel is found. With "ahgp" the network predicts it. With "optimized" a
            squared exponential kernel is fitted to the values.

    Returns:
        The estimate, which unpacks as `(mean, std)`. Its attribute `interval` holds the ends of the
        central 95% interval. Prefer that to two standard deviations, because the estimate's
        distribution has heavy tails.

    Examples:
        >>> result = hd.integrate(lambda X: np.sin(X[:, 0]), [(0, np.pi)], budget=12)
        >>> round(result.mean, 1)
        2.0
        >>> low, high = result.interval
    """
    if not callable(f):
        raise InputError(
            "f must be a function from an (n, d) array to n values, but it is of type "
            f"{type(f).__name__}."
        )
    if require_whole("budget", budget, FEWEST_POINTS) > MOST_POINTS:
        raise InputError(
            f"A budget of {budget:,} is too slow for a GP. Give {MOST_POINTS} at most."
        )
    options = require_choice("method", method, METHODS), require_whole("seed", seed)
    quadrature = Quadrature.begin(f, as_bounds(bounds), *options, min(budget, INITIAL_POINTS))
    while len(quadrature.y) < budget:
        quadrature = quadrature.advanced()
    if not np.ptp(quadrature.y):
        warnings.warn(
            f"All {budget} values of f are equal, so the interval assumes that f is constant. If f "
            "has a peak that these points missed, narrow the bounds or raise the budget.",
            stacklevel=2,
        )
    return quadrature.integral_at(len(quadrature.steps) - 1)

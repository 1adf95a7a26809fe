"""The checks of `notebooks/homework.ipynb`. They are installed with HDGP, so that file is enough.

No right answer is stored. Each comes from a simulation, GPyTorch, SciPy or HDGP when it is needed.
"""

import copy
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from gpytorch.kernels import RBFKernel, SpectralMixtureKernel
from scipy.optimize import approx_fprime, brentq
from scipy.stats import multivariate_normal

from hdgp_core.arrays import Array
from hdgp_core.errors import require_whole
from hdgp_core.models.methods import fit
from hdgp_core.vanishing.bounds import Vanishing, vanishing_dimension

SIMULATED_PAIRS, SIMULATION_TOLERANCE = 2000, 0.02
OTHER_CONVENTION = "it is for the kernel exp(−ρ²), where GPyTorch has exp(−ρ²/2)"
Solution = Callable[..., Any]
Mistakes = dict[str, Any]  # of solutions; mypy cannot match `lambda *case` with Solution


@dataclass(frozen=True)
class Question:
    """The arguments on which an answer is tried, the right result, and some usual wrong ones."""

    cases: list[tuple[Any, ...]]  # a question that asks for a value has one empty case
    right: Solution
    mistakes: Mapping[str, Solution]  # by a clause that describes each
    tolerance: float = 1e-4  # relative

    def results(self, solution: Solution) -> list[Any]:
        """Calls the solution on each case. It gets copies, so it may change its arguments."""
        return [solution(*copy.deepcopy(case)) for case in self.cases]

    def fault_in(self, results: list[Any]) -> str | None:
        """Returns what is wrong with these results, or None if they are right."""
        expected = self.results(self.right)
        try:
            given = _flat(results)
        except (TypeError, ValueError):
            return "The answer must be a number, or an array of numbers."
        for own, right in zip(results, expected, strict=True):
            if np.squeeze(own).shape != np.squeeze(right).shape:
                return f"Your result has the shape {np.shape(own)}, but needs {np.shape(right)}."
        if not np.isfinite(given).all():
            return "Your result contains NaN or infinity."
        agrees, wanted = partial(np.allclose, rtol=self.tolerance, atol=1e-7), _flat(expected)
        if agrees(given, wanted):
            return None
        for description, mistake in self.mistakes.items():
            if agrees(given, _flat(self.results(mistake))):
                return f"It looks as if {description}."
        if agrees(given, -wanted):
            return "Your result has the wrong sign."
        if len(given) > 1 and given[0] and agrees(given, wanted * given[0] / wanted[0]):
            return "Your result is off by a constant factor."
        return "This is not a mistake that the check knows. Try a case that you can do by hand."


class Homework:
    """Checks a student's answers, and remembers which of them are right.

    Examples:
        >>> homework = Homework()
        >>> homework.check(5, ...)
        Question 5 is still open.
    """

    def __init__(self) -> None:
        self._states = dict.fromkeys(range(1, len(QUESTIONS) + 1), "Still open")

    def check(self, number: int, answer: Any) -> None:
        """Prints whether the answer is right, or else what kind of mistake it looks like.

        The answer is a value or a function. One that is `...`, or returns it, is still open.
        """
        number = require_whole("question's number", number, 1, len(QUESTIONS))
        question, fault = QUESTIONS[number - 1](), None
        try:
            results = question.results(answer if callable(answer) else lambda *_: answer)
        except Exception as error:  # the student's, and the notebook should still run to its end
            fault = f"Your function raised {type(error).__name__}: {error}"
        else:
            if all(result is ... for result in results):
                self._states[number] = "Still open"
                print(f"Question {number} is still open.")
                return
            is_missing = any(result is None for result in results)
            fault = "Your function returns nothing." if is_missing else question.fault_in(results)
        self._states[number] = "Not right yet" if fault else "Right"
        print(f"Question {number} is {f'not right yet. {fault}' if fault else 'right.'}")

    def solved(self, *numbers: int) -> bool:
        """Returns whether all of these questions were right when they were last checked."""
        return all(self._states[number] == "Right" for number in numbers)

    def report(self) -> None:
        """Prints which questions are right, which are not, and which are still open."""
        for state in ("Right", "Not right yet", "Still open"):
            if numbers := [str(n) for n, own in self._states.items() if own == state]:
                print(f"{state}: {', '.join(numbers)}.")


def _flat(results: list[Any]) -> Array:
    return np.concatenate([np.asarray(each, dtype=float).ravel() for each in results])


def _simulated_distance(d: int, width: float = 1, lengthscale: float = 1) -> float:
    """The root mean square of ρ, over random pairs of points."""
    left, right = np.random.default_rng(0).uniform(0, width, (2, SIMULATED_PAIRS, d))
    return math.sqrt(((left - right) ** 2).sum(1).mean()) / lengthscale


@torch.no_grad()
def _gpytorch_se(X: Array, lengthscales: Array) -> Array:
    kernel = RBFKernel(ard_num_dims=len(lengthscales)).double()
    kernel.lengthscale = torch.as_tensor(lengthscales)
    return np.asarray(kernel(torch.as_tensor(X)).to_dense())


@torch.no_grad()
def _gpytorch_mixture(gap: float, weights: Array, variances: Array, means: Array) -> float:
    """One input's spectral mixture."""
    kernel = SpectralMixtureKernel(len(weights)).double()
    kernel.mixture_weights = torch.as_tensor(weights)
    kernel.mixture_scales = torch.as_tensor(np.sqrt(variances)).view(-1, 1, 1)
    kernel.mixture_means = torch.as_tensor(means).view(-1, 1, 1)
    return float(kernel(torch.tensor([[0.0], [gap]], dtype=torch.float64)).to_dense()[0, 1])


def _log_density(K: Array, y: Array, noise: float) -> float:
    return float(multivariate_normal(cov=K + noise * np.eye(len(y))).logpdf(y))


def _small_tables() -> list[tuple[Array, Array, Array, float]]:
    """X, y, lengthscales and a noise variance, twice."""
    rng = np.random.default_rng(0)
    return [
        (rng.random((rows, d)), rng.normal(size=rows), rng.uniform(0.3, 0.8, d), noise)
        for rows, d, noise in ((7, 3, 0.2), (5, 2, 0.05))
    ]


def _typical_distance() -> Question:
    right = _simulated_distance
    mistakes: Mistakes = {
        "you returned the mean of ρ², and took no root": lambda *case: right(*case) ** 2,
        "you used the variance of one point, but both points are random": (
            lambda *case: right(*case) / math.sqrt(2)
        ),
        "you squared the mean gap, where the mean of the squared gap is needed": (
            lambda *case: right(*case) * math.sqrt(2 / 3)
        ),
        "the width of the inputs is missing": lambda d, _, ell: right(d, 1, ell),
        "the distance is not measured in lengthscales": lambda d, width, _: right(d, width),
    }
    cases = [(20, 1.0, 0.5), (300, 1.0, 0.7), (50, 3.0, 2.0)]
    return Question(list(cases), right, mistakes, SIMULATION_TOLERANCE)


def _se_kernel() -> Question:
    right = _gpytorch_se
    mistakes: Mistakes = {
        OTHER_CONVENTION: lambda X, ell: right(X, ell) ** 2,
        "the lengthscales are not squared with the gaps": lambda X, ell: right(X, np.sqrt(ell)),
        "the lengthscales multiply the gaps": lambda X, ell: right(X, 1 / ell),
        "the exponent has the distance, where it needs its square": (
            lambda X, ell: np.exp(-np.sqrt(np.abs(2 * np.log(right(X, ell)))) / 2)
        ),
    }
    return Question([(X, ell) for X, _, ell, _ in _small_tables()], right, mistakes)


def _log_likelihood() -> Question:
    right = _log_density
    mistakes: Mistakes = {
        "the covariance lacks the noise": lambda K, y, _: right(K, y, 0),
        "you squared the noise, which is already a variance": lambda K, y, s: right(K, y, s**2),
        "the normal density's constant is missing": (
            lambda K, y, s: right(K, y, s) + len(y) * math.log(2 * math.pi) / 2
        ),
        "you divided by the number of points": lambda K, y, s: right(K, y, s) / len(y),
        "you returned the density, and not its logarithm": lambda *case: math.exp(right(*case)),
    }
    cases = [(_gpytorch_se(X, ell), y, noise) for X, y, ell, noise in _small_tables()]
    return Question(list(cases), right, mistakes)


def _gradient() -> Question:
    def right(X: Array, y: Array, lengthscales: Array, noise: float) -> Array:
        return np.asarray(
            approx_fprime(
                lengthscales, lambda at: _log_density(_gpytorch_se(X, at), y, noise), 1e-7
            )
        )

    mistakes: Mistakes = {
        "this is the gradient in log ℓ, so check the power of ℓ": (
            lambda X, y, ell, noise: right(X, y, ell, noise) * ell
        ),
        "the matrix A lacks one of its two terms": (
            lambda X, y, ell, noise: right(X, y, ell, noise) - right(X, 0 * y, ell, noise)
        ),
    }
    return Question(list(_small_tables()), right, mistakes, tolerance=1e-3)


def _lemma_dimension() -> Question:
    lengthscale, probability = 0.8, 0.99
    right = partial(vanishing_dimension, "se", lengthscale, probability, convention="xu")
    mistakes: Mistakes = {
        "you used the formula where the lemma's condition on d fails": lambda: 1,
        "you stopped at the condition on d, where the bound still says nothing": (
            lambda: math.ceil(Vanishing("se", convention="xu").critical_dimension(lengthscale))
        ),
        "you converted τ to GPyTorch's convention": partial(right, convention="gpytorch"),
        "you used the exact probability, and not the lemma's bound": partial(right, exact=True),
        "you rounded the wrong way, so put your d back into the bound": lambda: right() - 1,
    }
    return Question([()], right, mistakes)


def _start() -> Question:
    def right(d: int) -> float:
        pair = np.array([[0], [_simulated_distance(d)]])
        return float(brentq(lambda at: _gpytorch_se(pair, np.array([at]))[0, 1] - 0.5, 0.1, d))

    mistakes: Mistakes = {
        "you returned the square of the lengthscale": lambda d: right(d) ** 2,
        OTHER_CONVENTION: lambda d: right(d) * math.sqrt(2),
        "this is the start of Xu et al., which gives a higher correlation": math.sqrt,
    }
    return Question([(20,), (300,)], right, mistakes, SIMULATION_TOLERANCE)


def _mixture_kernel() -> Question:
    def factors(*case: Array) -> list[float]:
        return [_gpytorch_mixture(*one_input) for one_input in zip(*case, strict=True)]

    def right(*case: Array) -> float:
        return math.prod(factors(*case))

    def sum_of_products(gaps: Array, *parts: Array) -> float:
        return sum(right(gaps, *(each[:, [m]] for each in parts)) for m in range(parts[0].shape[1]))

    mistakes: Mistakes = {
        "the sum and the product are swapped": sum_of_products,
        "the inputs' mixtures are added together": lambda *case: sum(factors(*case)),
        "the cosine is missing": lambda gaps, w, v, mu: right(gaps, w, v, 0 * mu),
        "you squared v, which is already a variance": lambda gaps, w, v, mu: right(
            gaps, w, v**2, mu
        ),
    }
    rng = np.random.default_rng(0)
    cases = [
        (rng.uniform(0.1, 0.4, d), rng.dirichlet(np.ones(m), d), *rng.uniform(0.1, 0.6, (2, d, m)))
        for d, m in ((3, 2), (2, 4))
    ]
    return Question(list(cases), right, mistakes)


def _component_lengthscale() -> Question:
    def right(variance: float) -> float:
        """The gap at which the component has fallen as far as SE does in one lengthscale."""
        component = np.ones(1), np.array([variance]), np.zeros(1)
        level = _gpytorch_se(np.array([[0.0], [1.0]]), np.ones(1))[0, 1]
        return float(brentq(lambda gap: _gpytorch_mixture(gap, *component) - level, 0.01, 2))

    mistakes: Mistakes = {
        OTHER_CONVENTION: lambda v: right(v) * math.sqrt(2),
        "you returned the square of the lengthscale": lambda v: right(v) ** 2,
        "you returned the inverse of the lengthscale": lambda v: 1 / right(v),
        "you treated v as a standard deviation": lambda v: right(v**2),
    }
    return Question([(0.2,), (3.0,)], right, mistakes)


def _lengthscales_after() -> Question:
    rng = np.random.default_rng(0)
    X, rows = rng.random((40, 4)), rng.permutation(40)
    y = np.sin(6 * X[:, 0]) + np.sin(3 * X[:, 1]) + X[:, 2] * X[:, 3]
    network = partial(fit, method="ahgp", scale="linear", keep="all")

    def right(_: Array, order: Array, factors: Array) -> Array:
        return network(X[rows][:, order] * factors, 100 * y[rows] + 7).lengthscales

    mistakes: Mistakes = {
        "you expect no change at all, but the columns did change": lambda ell, *_: ell,
        "you overlooked that a lengthscale has its input's unit": lambda ell, order, _: ell[order],
        "you overlooked the new order of the columns": lambda ell, _, factors: ell * factors,
        "you converted the units the wrong way": lambda ell, order, factors: ell[order] / factors,
        "you changed the units before the order": lambda ell, order, by: (ell * by)[order],
    }
    case = network(X, y).lengthscales, np.array([2, 0, 3, 1]), np.array([100, 0.5, 3, 1])
    return Question([case], right, mistakes, tolerance=0.02)  # the network computes in float32


QUESTIONS = (
    _typical_distance,
    _se_kernel,
    _log_likelihood,
    _gradient,
    _lemma_dimension,
    _start,
    _mixture_kernel,
    _component_lengthscale,
    _lengthscales_after,
)

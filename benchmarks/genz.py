"""Genz's six families of integrands on the unit cube, with their integrals in closed form."""

import math
from itertools import product

import numpy as np
from scipy.special import erf

from hdgp_core.arrays import Array
from hdgp_core.lab.problems.integrands import Integrand

# Each family's difficulty: the sum of its rates.
FAMILIES = {
    "oscillatory": 9.0,
    "product peak": 7.25,
    "corner peak": 1.85,
    "gaussian": 7.03,
    "continuous": 20.4,
    "discontinuous": 4.3,
}


def genz(family: str, seed: int) -> Integrand:
    rng, d = np.random.default_rng([seed, list(FAMILIES).index(family)]), 1 + seed % 5
    a, u = rng.uniform(0.2, 1, d), rng.uniform(0.2, 0.8, d)
    a *= FAMILIES[family] / a.sum()
    ends = np.where(np.arange(d) < 2, u, 1)  # the jump is in the first two inputs
    corners = np.array(list(product((0, 1), repeat=d)))

    def function(X: Array) -> Array:
        return {
            "oscillatory": np.cos(2 * np.pi * u[0] + X @ a),
            "product peak": 1 / (1 + (a * (X - u)) ** 2).prod(1),
            "corner peak": (1 + X @ a) ** -(d + 1.0),
            "gaussian": np.exp(-((a * (X - u)) ** 2).sum(1)),
            "continuous": np.exp(-np.abs(X - u) @ a),
            "discontinuous": np.exp(X @ a) * (ends >= X).all(1),
        }[family]

    integral = {
        "oscillatory": np.cos(2 * np.pi * u[0] + a.sum() / 2) * np.prod(2 * np.sin(a / 2) / a),
        "product peak": np.prod((np.arctan(a * (1 - u)) + np.arctan(a * u)) / a),
        "corner peak": np.sum((-1) ** corners.sum(1) / (1 + corners @ a))
        / (math.factorial(d) * a.prod()),
        "gaussian": np.prod(np.sqrt(np.pi) / 2 * (erf(a * (1 - u)) + erf(a * u)) / a),
        "continuous": np.prod((2 - np.exp(-a * u) - np.exp(-a * (1 - u))) / a),
        "discontinuous": np.prod(np.expm1(a * ends) / a),
    }[family]
    return Integrand(family, function, d, float(integral), (0.0, 1.0))

"""Where to measure next: the point that most reduces the integral's variance."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from hdgp_core.arrays import Array
from hdgp_core.gp.dataset import as_array
from hdgp_core.gp.exact import ExactPosterior
from hdgp_core.quadrature.kernel_integrals import kernel_means
from hdgp_core.quadrature.shapes import Rough

CANDIDATES, NEIGHBOURS, REACHES = 400, 50, (0.04, 0.01)  # near the best, round after round
JITTER = 1e-8

Gain = Callable[[Array], Array]  # from points on the unit cube to their variance reductions


def gain_of(posterior: ExactPosterior) -> Gain:
    """The fitted kernel and the roughest one take turns.

    A smooth kernel that fits well sees no need to look in a gap or near an end, which is where it
    would find that it is wrong.
    """
    data = posterior.data
    if data.rows % 2 == 0:
        return rough_gain(Rough.like(posterior.kernel, data.dimension, 0.5), as_array(data.inputs))
    return smooth_gain(posterior)


def smooth_gain(posterior: ExactPosterior) -> Gain:
    data, kernel = posterior.data, posterior.kernel
    weights = posterior.solve(kernel_means(kernel, data.inputs))

    def gain(candidates: Array) -> Array:
        points = data.tensor(candidates)
        covariances = kernel_means(kernel, points) - kernel(points, data.inputs) @ weights
        variances = posterior.moments(points)[1] + posterior.noise + posterior.jitter
        return as_array(covariances**2 / variances)

    return gain


def rough_gain(shape: Rough, known: Array) -> Gain:
    factor = cholesky(shape.gram(known) + JITTER * np.eye(len(known)), lower=True)
    whitened_means = solve_triangular(factor, shape.means(known), lower=True)

    def gain(points: Array) -> Array:
        whitened = solve_triangular(factor, shape(known, points), lower=True)
        covariances = shape.means(points) - whitened_means @ whitened
        return covariances**2 / (1 + JITTER - (whitened**2).sum(0))

    return gain


def maximize(gain: Gain, dimension: int, rng: np.random.Generator) -> Array:
    candidates = rng.random((CANDIDATES, dimension))
    best = candidates[gain(candidates).argmax()]
    for reach in REACHES:
        candidates = np.vstack([best, rng.normal(best, reach, (NEIGHBOURS, dimension)).clip(0, 1)])
        best = candidates[gain(candidates).argmax()]
    return best

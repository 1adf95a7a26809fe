"""How the noise varies: its logarithm is a sum of curves, each along an input or the prediction.

A curve is a small GP on the sizes of held-out errors. It is kept only if the evidence asks for it.
It multiplies a prediction's variance as far as that is noise, and so not at all far from the rows.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.stats import rankdata
from torch import Tensor

from hdgp_core.arrays import Array, standardize

KNOTS, MOST_CURVES = 12, 2
# The prior of the variance's logarithm over the rows' ranks: a line, plus one of these walks.
LINE_STD, WALK_STDS = 4.0, (1.0, 4.0)
FREEDOM = 8  # errors are taken as Student's t, so that one large one draws no curve
LEAST_EVIDENCE = 1.5  # in nats, beyond the price of choosing among the inputs
STEPS, LARGEST_STEP = 8, 2.0


@dataclass(frozen=True)
class NoiseCurve:
    """Straight between its knots, and level beyond them. A saved fit keeps these fields."""

    along: int | None  # an input, or None for the prediction on the scale that is modelled
    knots: tuple[float, ...]  # in the input's own units
    log_factors: tuple[float, ...]  # of the variance

    def __call__(self, X: Tensor, prediction: Tensor) -> Tensor:
        values = prediction if self.along is None else X[..., self.along]
        knots, logs = values.new_tensor([self.knots, self.log_factors])
        passed = ((values[..., None] - knots[:-1]) / knots.diff()).clamp(0, 1)
        return logs[0] + passed @ logs.diff()


def log_factors(curves: Sequence[NoiseCurve], X: Tensor, prediction: Tensor) -> Tensor:
    return sum((curve(X, prediction) for curve in curves), torch.zeros_like(prediction))


def fit_curves(
    X: Array, predictions: Array, squares: Array, shares: Array
) -> tuple[tuple[NoiseCurve, ...], float]:
    """The curves that the evidence asks for, and that evidence in nats.

    `squares` holds each row's squared error over its variance, and `shares` how much of that
    variance is noise.
    """
    features = np.column_stack([X, predictions])
    ranks = (rankdata(features, axis=0) - 0.5) / len(features)
    waves = np.array([standardize(np.cos(math.pi * order * ranks)) for order in (1, 2)])
    even, shapes, left = _fitted(squares, shares, [], 0)
    chosen: list[int] = []
    evidence, price = even, LEAST_EVIDENCE + math.log(features.shape[1])
    for _ in range(MOST_CURVES):
        pulls = standardize(shares * _pulls(left))
        promise = ((pulls @ waves) ** 2).sum(0) / len(pulls) / 2  # a score test
        promise[chosen] = 0
        if promise.max() < price:
            break
        trial = [*chosen, int(promise.argmax())]
        fits = (_fitted(squares, shares, list(features[:, trial].T), walk) for walk in WALK_STDS)
        if (best := max(fits, key=lambda fit: fit[0]))[0] < evidence + price:
            break
        chosen, (evidence, shapes, left) = trial, best
    curves = (
        NoiseCurve(k if k < X.shape[1] else None, tuple(knots.tolist()), tuple(logs.tolist()))
        for k, (knots, logs) in zip(chosen, shapes, strict=True)
    )
    return tuple(curves), evidence - even


def _fitted(
    squares: Array, shares: Array, columns: list[Array], walk: float
) -> tuple[float, list[tuple[Array, Array]], Array]:
    """By Fisher scoring: Laplace's evidence, each curve's knots and values, and what is left."""
    priors = [_prior(column, walk) for column in columns]
    parts = [
        np.column_stack([np.interp(column, knots, shape) for shape in shapes.T])
        for column, (knots, shapes) in zip(columns, priors, strict=True)
    ]
    design = shares[:, None] * np.column_stack([*parts, np.full(len(shares), LINE_STD)])
    weights = np.zeros(design.shape[1])  # each is standard normal in the prior
    curvature = design.T @ design * FREEDOM / (FREEDOM + 3) / 2 + np.eye(len(weights))
    for _ in range(STEPS):
        slopes = _pulls(squares * np.exp(-design @ weights)) @ design / 2 - weights
        step = np.linalg.solve(curvature, slopes)
        weights += step / max(np.abs(design @ step).max() / LARGEST_STEP, 1)
    left = squares * np.exp(-(logs := design @ weights))
    loss = np.sum(logs + (FREEDOM + 1) * np.log1p(left / (FREEDOM - 2))) + weights @ weights
    *by_curve, level = np.split(weights, np.cumsum([part.shape[1] for part in parts], dtype=int))
    curves = [
        (knots, shapes @ own + LINE_STD * level / len(priors))
        for (knots, shapes), own in zip(priors, by_curve, strict=True)
    ]
    return -float(loss + np.linalg.slogdet(curvature)[1]) / 2, curves, left


def _pulls(squares: Array) -> Array:
    """Twice the slope of each row's log likelihood in its log variance."""
    return (FREEDOM + 1) * squares / (FREEDOM - 2 + squares) - 1


def _prior(column: Array, walk: float) -> tuple[Array, Array]:
    """The knots, and the shapes at them whose sum with standard normal weights is a draw."""
    knots = np.unique(np.quantile(column, np.linspace(0, 1, KNOTS), method="nearest"))
    places = np.linspace(-0.5, 0.5, len(knots))
    steps = np.tri(len(knots), len(knots) - 1, -1) * walk / math.sqrt(max(len(knots) - 1, 1))
    return knots, np.column_stack([LINE_STD * places, steps - steps.mean(0)])

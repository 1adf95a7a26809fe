"""Synthetic tables in which many inputs matter about equally, and often add up."""

import numpy as np
from numpy.random import Generator
from scipy.special import ndtr

from hdgp_core.ahgp.training.varied_prior import KnownTable
from hdgp_core.ahgp.training.wide_prior import curves, draw_noise, log_uniform, stationary
from hdgp_core.arrays import Array, standardize


def dense_table(rng: Generator, rows: int, inputs: int) -> KnownTable:
    X = rng.normal(size=(rows, inputs))
    if rng.random() < 0.2:
        X += log_uniform(rng, 0.2, 1) * rng.normal(size=(rows, 3)) @ rng.normal(size=(3, inputs))
    X = standardize(X if rng.random() < 0.25 else ndtr(standardize(X)))
    used = inputs if rng.random() < 0.75 else max(round(inputs * rng.uniform(0.3, 1)), 2)
    strengths = np.exp(rng.normal(0, rng.choice([0, 0, 0.2, 0.4, 0.8]), used))
    strengths /= np.linalg.norm(strengths)
    families = [_main_effects, _rotated, _pairs, stationary]
    leading, signal = rng.choice(len(families), p=[0.55, 0.17, 0.13, 0.15]), np.zeros(rows)
    for index, family in enumerate(families):
        if index == leading or rng.random() < 0.3:
            share = 1 if index == leading else log_uniform(rng, 0.05, 1)
            signal += share * standardize(family(rng, X[:, :used], strengths))
    signal = standardize(signal)
    if rng.random() < 0.25:
        signal = standardize(np.exp(rng.uniform(-0.6, 0.6) * signal.clip(-4, 4)))
    return KnownTable(
        X, signal + draw_noise(rng, signal), np.arange(inputs) >= used, np.zeros(inputs)
    )


def _main_effects(rng: Generator, causes: Array, strengths: Array) -> Array:
    """Each input has a curve of its own, or all have one curve or one bowl, shifted."""
    kind = rng.random()
    if kind < 0.35:
        return curves(rng, causes) @ strengths
    shifted = causes + rng.normal(0, rng.uniform(0, 0.8), len(strengths))
    curve = curves(rng, shifted.reshape(-1, 1)).reshape(shifted.shape)
    if kind < 0.65:
        return curve @ strengths
    bowl = standardize(np.abs(shifted) ** rng.uniform(1, 4))
    return (bowl + log_uniform(rng, 0.01, 0.7) * curve) @ strengths


def _rotated(rng: Generator, causes: Array, strengths: Array) -> Array:
    """Effects that add up along other axes than the inputs'."""
    rotation = np.linalg.qr(rng.normal(size=(len(strengths),) * 2))[0]
    return _main_effects(rng, causes @ rotation, strengths)


def _pairs(rng: Generator, causes: Array, strengths: Array) -> Array:
    """A few pairs of inputs act together, or each input with the next."""
    factors = causes if rng.random() < 0.5 else curves(rng, causes)
    terms = (factors[:, :-1] * causes[:, 1:]) * strengths[1:]
    return terms[:, : None if rng.random() < 0.5 else rng.integers(1, 6)].sum(1)

"""Synthetic tables that resemble real ones: the tasks that the shipped network learns from."""

import numpy as np
from numpy.random import Generator
from scipy.special import ndtr

from hdgp_core.arrays import Array, standardize

FOURIER_FEATURES = 96


def log_uniform(rng: Generator, low: float, high: float, size: int | None = None) -> Array:
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def draw_table(rng: Generator, rows: int, inputs: int, decoys: int = 0) -> tuple[Array, ...]:
    """Inputs and a noisy target, neither standardized, and which inputs say nothing about it.

    The last `decoys` inputs are independent of all else, even where the others are correlated.
    """
    inputs -= decoys
    latent, factors = _latent_columns(rng, rows, inputs)
    X = _recorded_columns(rng, latent)
    source = rng.random()
    if factors is not None and source < 0.35:
        causes = factors  # the inputs only measure what drives the target, as spectra do
    elif source > 0.7:
        causes = _unskewed(X)  # the target is smooth in, say, the logarithm of an input
    else:
        causes = X
    used = _relevant_columns(rng, causes.shape[1])
    signal = _signal(rng, standardize(causes)[:, used])
    idle = ~np.isin(np.arange(inputs), used) & (factors is None)
    y = signal + draw_noise(rng, signal)
    if rng.random() < 0.02:  # a leak: one column all but equals the target
        leak = y + log_uniform(rng, 1e-5, 0.3) * rng.normal(size=rows)
        column = rng.integers(inputs)
        X[:, column], idle[column] = leak, False
    order = rng.permutation(rows)
    if decoys:
        X = np.hstack([X, _recorded_columns(rng, rng.normal(size=(rows, decoys)))])
    return X[order], y[order], np.append(idle, np.ones(decoys, dtype=bool))


def _latent_columns(rng: Generator, rows: int, inputs: int) -> tuple[Array, Array | None]:
    """Standard normal columns, and the factors behind them if they are correlated."""
    own = rng.normal(size=(rows, inputs))
    if inputs == 1 or rng.random() < 0.45:
        return own, None
    rank = int(log_uniform(rng, 1, min(inputs, 20) + 1))
    factors = rng.normal(size=(rows, rank))
    if rng.random() < 0.3:
        centres = rng.normal(size=(rng.integers(2, 12), rank))
        factors = centres[rng.integers(len(centres), size=rows)] + factors * rng.uniform(0.05, 0.6)
    loadings = rng.normal(size=(rank, inputs))
    if rng.random() < 0.3:
        loadings *= rng.random((rank, inputs)) < 0.3
    collinear = rng.random() < 0.35
    decay = log_uniform(rng, 0.003, 1) if collinear else log_uniform(rng, 0.3, 1)
    shared = (factors * np.geomspace(1, decay, rank)) @ loadings
    if collinear and rng.random() < 0.5:
        shared += decay * np.tanh(factors @ rng.normal(size=(rank, inputs)))
    own_share = decay * log_uniform(rng, 0.003, 0.5) if collinear else log_uniform(rng, 0.2, 2)
    return standardize(shared + own * own_share * np.exp(rng.normal(0, 0.7, inputs))), factors


def _recorded_columns(rng: Generator, latent: Array) -> Array:
    """Give columns the shapes that people record: bounded, skewed, stepped, one-hot, repeated."""
    rows, inputs = latent.shape
    style = rng.random()
    if style < 0.25:
        return ndtr(latent)
    if style < 0.42:
        return latent.copy()
    X = latent.copy()
    kinds = np.array(rng.choice(5, size=inputs, p=rng.dirichlet([1, 1, 0.8, 0.8, 0.3])))
    bounded, skewed, stepped, floored = (kinds == kind for kind in range(1, 5))
    X[:, bounded] = ndtr(X[:, bounded])
    levels = np.floor(log_uniform(rng, 2, 25, stepped.sum()))
    X[:, stepped] = standardize(np.floor(ndtr(X[:, stepped]) * levels))
    skewed |= stepped & (rng.random(inputs) < 0.3)
    X[:, skewed] = np.exp(X[:, skewed].clip(-4, 4) * rng.uniform(0.3, 1.3, skewed.sum()))
    X[:, floored] = np.maximum(X[:, floored], rng.normal(0, 0.7, floored.sum()))
    if inputs >= 3 and rng.random() < 0.2:
        one_hot = rng.permutation(inputs)[: rng.integers(3, min(inputs, 12) + 1)]
        level = rng.choice(len(one_hot), rows, p=rng.dirichlet(np.full(len(one_hot), 3.0)))
        X[:, one_hot] = np.eye(len(one_hot))[level]
    if rng.random() < 0.3:  # a set-up is shared by several rows, while other inputs are swept
        setup = rng.integers(max(4, int(rows / log_uniform(rng, 1, 15))), size=rows) % rows
        held = rng.random(inputs) < rng.uniform(0.4, 1.1)
        X[:, held] = X[setup][:, held]
    return X


def _unskewed(X: Array) -> Array:
    above = X - X.min(0)
    return np.log(above + 0.2 * above.mean(0) + 1e-12)


def _relevant_columns(rng: Generator, available: int) -> Array:
    if rng.random() < (0.5 if available <= 10 else 0.2):
        count = available
    else:
        count = int(log_uniform(rng, 1.5, min(available, 24) + 1))
    return rng.permutation(available)[:count]


def _signal(rng: Generator, causes: Array) -> Array:
    """A random blend of the families below, with unit variance."""
    strengths = np.exp(rng.normal(0, rng.uniform(0, 1.3), causes.shape[1]))
    strengths /= np.linalg.norm(strengths)
    families = [_linear, _additive, _interactions, stationary, _neural]
    leading = rng.choice(len(families), p=[0.2, 0.15, 0.17, 0.35, 0.13])
    signal = np.zeros(len(causes))
    for index, family in enumerate(families):
        if index == leading or rng.random() < 0.3:
            share = 1 if index == leading else log_uniform(rng, 0.04, 1)
            signal += share * standardize(family(rng, causes, strengths))
    signal = standardize(signal)
    if rng.random() < 0.2:
        signal = np.exp(rng.uniform(0.1, 0.9) * signal.clip(-4, 4))
    elif rng.random() < 0.08:
        signal = np.tanh(rng.uniform(0.5, 2) * signal + rng.normal())
    return standardize(signal)


def _linear(rng: Generator, causes: Array, strengths: Array) -> Array:
    return causes @ (strengths * rng.choice([-1, 1], len(strengths)))


def curves(rng: Generator, causes: Array) -> Array:
    """One random standardized curve of each column: wavy, or a soft step."""
    count = causes.shape[1]
    tails = rng.standard_t(rng.choice([2, 5, 30]), (count, 6))
    frequencies = tails * log_uniform(rng, 0.3, 2.5, count)[:, None]
    phases = rng.uniform(0, 2 * np.pi, (count, 6))
    waves = np.cos(causes[..., None] * frequencies + phases) / (1 + np.abs(tails))
    steps = np.tanh((causes - rng.normal(0, 0.7, count)) * log_uniform(rng, 0.5, 8, count))
    return standardize(np.where(rng.random(count) < 0.2, steps, waves.sum(-1)))


def _additive(rng: Generator, causes: Array, strengths: Array) -> Array:
    return curves(rng, causes[:, :40]) @ strengths[:40]


def _interactions(rng: Generator, causes: Array, strengths: Array) -> Array:
    """Products of centred factors: such inputs show no effect when seen one at a time."""
    total = np.zeros(len(causes))
    for _ in range(int(log_uniform(rng, 1, 6))):
        order = min(len(strengths), rng.choice([2, 2, 2, 3, 4]))
        chosen = causes[:, rng.choice(len(strengths), order, replace=False, p=strengths**2)]
        terms = np.where(rng.random(order) < 0.5, chosen, curves(rng, chosen))
        terms[:, 2:] = 1 + rng.uniform(0.2, 1) * terms[:, 2:]
        total += rng.normal() * standardize(terms.prod(1))
    return total


def stationary(rng: Generator, causes: Array, strengths: Array) -> Array:
    """A GP draw by random Fourier features: SE, Matérn, or a mixture for each input."""
    frequencies = rng.normal(size=(len(strengths), FOURIER_FEATURES))
    spectrum = rng.random()
    if spectrum < 0.4:
        freedom = rng.choice([1, 3, 5])
        frequencies /= np.sqrt(rng.chisquare(freedom, FOURIER_FEATURES) / freedom)
    elif spectrum < 0.75:
        frequencies *= np.exp(rng.normal(-0.5, rng.uniform(0.7, 1.6), frequencies.shape))
    reach = log_uniform(rng, 0.25, 2.5 if len(strengths) > 2 else 6)
    angles = causes @ (frequencies * (reach * strengths)[:, None])
    angles += rng.uniform(0, 2 * np.pi, FOURIER_FEATURES)
    return np.cos(angles) @ rng.normal(size=FOURIER_FEATURES)


def _neural(rng: Generator, causes: Array, strengths: Array) -> Array:
    width = int(log_uniform(rng, 1, 24))
    first = rng.normal(size=(len(strengths), width)) * strengths[:, None]
    hidden = causes @ first * log_uniform(rng, 0.5, 3) + rng.normal(size=width)
    hidden = np.tanh(hidden) if rng.random() < 0.5 else np.maximum(hidden, 0.1 * hidden)
    return hidden @ rng.normal(size=width)


def draw_noise(rng: Generator, signal: Array) -> Array:
    """Variance from 1e-6 of the signal's to dominant; at times uneven or heavy-tailed."""
    ranges = [(1e-6, 1e-3), (1e-3, 0.03), (0.03, 1), (1, 100)]
    variance = log_uniform(rng, *ranges[rng.choice(4, p=[0.15, 0.35, 0.44, 0.06])])
    noise = rng.standard_t(4 if rng.random() < 0.25 else 100, len(signal))
    if rng.random() < 0.2:
        noise *= np.exp(rng.normal(0, 0.4) * signal.clip(-3, 3))
    return np.sqrt(variance) * standardize(noise)

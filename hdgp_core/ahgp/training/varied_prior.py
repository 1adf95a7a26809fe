"""More kinds of synthetic table: periodic, rough, untidy, and plain draws from an SE kernel."""

from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator

from hdgp_core.ahgp.training.wide_prior import curves, draw_noise, draw_table, log_uniform
from hdgp_core.arrays import Array, standardize

SE_SHARE, ROUGH_SHARE, OUTLIER_SHARE, REPLICATED_SHARE = 0.18, 0.14, 0.04, 0.05
MOST_SE_INPUTS = 8
CYCLES = (3.3, 80.0)  # across the seen rows
ROWS_A_CYCLE = 3.5


@dataclass(frozen=True)
class KnownTable:
    """A table, with what is known of how it was made. Nothing is standardized."""

    X: Array
    y: Array
    idle: Array
    lengthscales: Array  # 0 where unknown
    periodic_inputs: Array = field(default_factory=lambda: np.empty(0, int))
    frequencies: Array = field(default_factory=lambda: np.empty(0))


def varied_table(rng: Generator, rows: int, inputs: int, decoys: int) -> KnownTable:
    """It has no period, though a rough signal can seem to."""
    if rng.random() < SE_SHARE * (1.5 if inputs <= 3 else 1 if inputs <= 12 else 0.2):
        return _se_draw(rng, rows, inputs)
    X, y, idle = draw_table(rng, rows, inputs, decoys)
    y = standardize(y)
    if rng.random() < ROUGH_SHARE * (2 if inputs <= 3 else 1):
        for k in rng.permutation(np.flatnonzero(~idle))[: rng.integers(1, 4)]:
            y = y + log_uniform(rng, 0.15, 4) * _rough_curve(rng, X[:, k])
    if rng.random() < REPLICATED_SHARE:
        settings = rng.integers(max(rows // int(rng.integers(2, 6)), 5), size=rows)
        X, y = X[settings], y[settings] + log_uniform(rng, 0.01, 0.7) * rng.normal(size=rows)
    return KnownTable(X, _with_outliers(rng, y), idle, np.zeros(inputs))


def periodic_table(rng: Generator, rows: int, seen: int, inputs: int, periodic: int) -> KnownTable:
    """Periodic along one or two inputs, on top of anything else. Held-out rows may lie ahead."""
    clocks = 2 if min(inputs, periodic) > 1 and rng.random() < 0.35 else 1
    times = np.column_stack([_times(rng, rows, seen) for _ in range(clocks)])
    X, rest, idle = _background(rng, times, inputs)
    along = np.minimum(np.arange(periodic), clocks - 1)
    most = min(CYCLES[1], seen / ROWS_A_CYCLE)
    cycles, heights = (
        log_uniform(rng, CYCLES[0], most, periodic),
        np.exp(rng.normal(0, 0.6, periodic)),
    )
    if (
        clocks == 1 and most > periodic * CYCLES[0] and rng.random() < 0.6
    ):  # one shape, in harmonics
        orders = np.arange(1, periodic + 1)
        cycles = log_uniform(rng, CYCLES[0], most / periodic) * orders
        heights = heights / orders ** rng.uniform(0.5, 2)
    frequencies = cycles / np.ptp(times[:seen], axis=0)[along]
    phases = 2 * np.pi * (times[:, along] * frequencies + rng.random(periodic))
    if rng.random() < 0.15:  # the phase wanders
        phases += log_uniform(rng, 0.05, 0.7) * curves(rng, standardize(times) / 2)[:, along]
    signal = standardize(np.cos(phases) @ heights)
    if rng.random() < 0.25:  # the height changes along some input
        k = 0 if rng.random() < 0.5 else int(rng.integers(inputs))
        swell = curves(rng, standardize(X[:, [k]]) / 2)[:, 0]
        signal, idle[k] = signal * (1 + log_uniform(rng, 0.05, 0.6) * swell), False
    y = (
        signal
        + log_uniform(rng, 0.15, 5) * rest
        + log_uniform(rng, 0.01, 1) * rng.normal(size=rows)
    )
    return KnownTable(X, _with_outliers(rng, y), idle, np.zeros(inputs), along, frequencies)


def _times(rng: Generator, rows: int, seen: int) -> Array:
    kind = rng.random()
    if kind < 0.15:
        return rng.normal(size=rows)
    past = rng.permutation(seen) / seen if kind < 0.45 else rng.random(seen)
    return np.append(past, rng.uniform(rng.choice([0, 0, 0.9]), 1.2, rows - seen))


def _background(rng: Generator, times: Array, inputs: int) -> tuple[Array, Array, Array]:
    """All the inputs, the times first; what they do besides repeating; and which are idle."""
    rows, clocks = times.shape
    scores, kind = standardize(times), rng.random()
    if kind < 0.45:
        trend = scores @ rng.normal(size=clocks)
    elif kind < 0.8:
        trend = curves(rng, scores * rng.uniform(0.3, 1)).sum(1)
    else:
        trend = _rough_curve(rng, times[:, 0]) / 2 if kind < 0.86 else np.zeros(rows)
    if inputs == clocks:
        return times, trend, np.zeros(inputs, bool)
    others, effect, idle = draw_table(rng, rows, inputs - clocks)
    if rng.random() < 0.35:
        effect, idle = 0 * effect, np.ones_like(idle)
    rest = (trend + log_uniform(rng, 0.2, 2) * standardize(effect)) / 1.4
    return np.hstack([times, others]), rest, np.append(np.zeros(clocks, bool), idle)


def _se_draw(rng: Generator, rows: int, inputs: int) -> KnownTable:
    """Its lengthscales are long enough for the rows to tell."""
    X = standardize(
        rng.random((rows, inputs)) if rng.random() < 0.75 else rng.normal(size=(rows, inputs))
    )
    most = min(inputs, MOST_SE_INPUTS)
    used = most if rng.random() < 0.6 else rng.integers(1, most + 1)
    shortest = 3.5 * (4 / rows) ** (1 / used) * (0.7 if used < 3 else 0.9)
    typical = log_uniform(rng, min(shortest, 2.5), max(2.0, 1.8 * shortest))
    lengthscales = np.zeros(inputs)
    lengthscales[:used] = typical * np.exp(rng.normal(0, 0.35, used))
    scaled = X[:, :used] / lengthscales[:used]
    norms = np.square(scaled).sum(1)
    covariance = np.exp(scaled @ scaled.T - (norms[:, None] + norms) / 2) + 1e-8 * np.eye(rows)
    signal = np.linalg.cholesky(covariance) @ rng.normal(size=rows)
    noise = draw_noise(rng, signal)
    y = signal + noise * min(1, 0.4 * signal.std() / noise.std())
    return KnownTable(X, y, lengthscales == 0, lengthscales)


def _rough_curve(rng: Generator, x: Array) -> Array:
    """A random walk, a broad band of wiggles, a few jumps, or a few narrow bumps."""
    u, kind = (x - x.min()) / (np.ptp(x) or 1), rng.random()
    if kind < 0.55:
        cycles = np.fft.rfftfreq(2048, 1 / 1024)
        spectrum = (1 + (cycles / log_uniform(rng, 0.3, 12)) ** 2) ** -rng.choice([0.5, 0.5, 1, 3])
        path = np.fft.irfft(spectrum * ([1, 1j] @ rng.normal(size=(2, len(cycles)))))
        return standardize(np.interp(1024 * u, np.arange(2048), path))
    gaps = u[:, None] - rng.choice(u, int(log_uniform(rng, 1, 14)))
    widths = log_uniform(rng, 0.005, 0.08)
    pieces = gaps > 0 if kind < 0.8 else np.exp(-0.5 * (gaps / widths).clip(-9, 9) ** 2)
    return standardize(pieces @ rng.normal(size=gaps.shape[1]))


def _with_outliers(rng: Generator, y: Array) -> Array:
    if rng.random() >= OUTLIER_SHARE:
        return y
    is_wild = rng.random(len(y)) < log_uniform(rng, 0.005, 0.05)
    return y + is_wild * y.std() * log_uniform(rng, 1, 8) * rng.normal(size=len(y))

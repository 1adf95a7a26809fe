"""Refitting a foreign GP from our fit, with as few changes to its build as will do."""

import math
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import Bounds

from hdgp_core.arrays import Array
from hdgp_core.gp.minimizer import minimize
from hdgp_core.gp.priors import LogNormal
from hdgp_core.vanishing.foreign.model import ForeignGP, Limits, Profile, RadialGP
from hdgp_core.vanishing.foreign.scoring import HeldOutScores

STEPS, MOST_FITTED_ROWS = 60, 1000
TETHER_WIDTH = 1.5  # of log ℓ, around the start: without it, idle inputs learn the noise
GENTLE_NOISE = 0.05  # of the amplitude
LOCAL_REACH = 2  # a local start's lengthscale, in distances to the nearest neighbour
LENGTHSCALE_REACH = 1e3  # the most that the fit may multiply or divide one by
# As shares of the target's variance, such that the kernel matrix can still be factored.
DOUBLE_AMPLITUDE, DOUBLE_NOISE = (1e-4, 1e3), (1e-7, 1e3)
SINGLE_AMPLITUDE, SINGLE_NOISE = (1e-4, 10.0), (3e-4, 1e3)
# A build is kept if its error is within this factor of the best, and within these gaps.
TOLERATED_RATIO, TOLERATED_GAPS = 1.5, (1e-4, 0.1)


class RadialReader(ABC):
    """Holds a private copy of a user's model, so that the original is never touched."""

    gp: RadialGP
    limits: Limits
    lifted_limits: Limits  # those of the copy that `rebuilt` makes
    ard_profile: Profile  # of that copy, when it has one lengthscale for each input
    single_precision: bool

    @abstractmethod
    def with_values(self, gp: RadialGP) -> Any:
        """Returns a copy of the model as it is built, with gp's hyperparameters."""

    @abstractmethod
    def rebuilt(self, gp: RadialGP) -> Any:
        """Returns a copy with a scale, a noise and a constant mean, and no priors."""

    def repaired(self, judged: ForeignGP, scores: HeldOutScores) -> tuple[Any, list[str]]:
        """Returns a fitted copy of the model, and what its user must be told about it."""
        assert isinstance(judged, RadialGP)
        return _repair(self, judged, scores)


def _repair(reader: RadialReader, gp: RadialGP, scores: HeldOutScores) -> tuple[Any, list[str]]:
    """Fits each build in turn, and keeps the least changed one that predicts well enough."""
    ours, variance = scores.our_fit, gp.targets.var()
    noise = max(ours.noise_share * variance - gp.known_noise.mean(), 1e-4 * variance)
    start = replace(gp, lengthscales=ours.lengthscales, amplitude=variance, noise=noise)
    if scores.fair_score(gp).error < scores.our_score.error / TOLERATED_RATIO:
        lengthscales = np.broadcast_to(gp.lengthscales, gp.inputs.shape[1])  # it knows better
        start = replace(gp, lengthscales=lengthscales, noise=max(gp.noise, 1e-4 * variance))
    start = _local_if_better(start, scores)
    alike = start if len(gp.lengthscales) > 1 else _isotropic(start)
    builds = [(alike, reader.limits), (replace(alike, offset_variance=0.0), reader.lifted_limits)]
    if len(gp.lengthscales) < gp.inputs.shape[1]:
        by_input = replace(start, profile=reader.ard_profile, offset_variance=0.0)
        builds.append((by_input, reader.lifted_limits))
    fits = [_optimized(*build, reader.single_precision) for build in builds]

    errors = np.array([scores.score(fit).error for fit in fits])
    best = max(errors.min(), scores.our_score.error)  # to do better than ours may be luck
    tolerance = np.clip((TOLERATED_RATIO - 1) * best, *TOLERATED_GAPS)
    chosen = int(np.argmax(errors <= best + tolerance))
    cautions = shortfalls(scores, fits[chosen])
    if chosen == 0:
        return reader.with_values(fits[0]), cautions
    changes = ", ".join(_changes(reader, fits[chosen]))
    cautions.insert(
        0, f"Refitting alone could not repair the model, so the repaired copy has {changes}."
    )
    return reader.rebuilt(fits[chosen]), cautions


def shortfalls(scores: HeldOutScores, copy: ForeignGP) -> list[str]:
    """Returns a caution for each way in which a repaired copy may still disappoint."""
    score, ours, cautions = scores.score(copy), scores.our_score, []
    if score.falls_short_of(ours):
        cautions.append(
            f"The repair fell short: the copy's error on unseen rows is {score.error:.2g}, against "
            f"{ours.error:.2g} for HDGP's own fit. Use hd.fit(X, y) instead."
        )
    if outliers := len(scores.our_fit.outliers):
        cautions.append(
            f"The copy still holds the {outliers} row(s) that the diagnosis names as gross errors. "
            "Drop them if they are wrong."
        )
    return cautions


def _local_if_better(start: RadialGP, scores: HeldOutScores) -> RadialGP:
    """Our fit may owe its skill to a fine detail, which its one lengthscale an input leaves out."""
    if not scores.score(start).falls_short_of(scores.our_score):
        return start
    lengthscales = start.lengthscales * LOCAL_REACH * math.sqrt(start.nearest_rho_squared)
    local = replace(start, lengthscales=lengthscales, noise=GENTLE_NOISE * start.amplitude)
    return min(start, local, key=lambda gp: scores.score(gp).error)


def _isotropic(gp: RadialGP) -> RadialGP:
    """With the one lengthscale that leaves the mean of ρ² as it is."""
    variances = gp.inputs.var(0)
    shared = math.sqrt(variances.sum() / (variances / gp.lengthscales**2).sum())
    return replace(gp, lengthscales=np.array([shared]))


def _values(gp: RadialGP) -> Array:
    return np.append(gp.lengthscales, [gp.amplitude, gp.noise])


def _ends(limits: Limits, lengthscales: int) -> list[Array]:
    """The lowest and the highest of `_values`."""
    ends = zip(limits.lengthscales, limits.amplitude, limits.noise, strict=True)
    return [np.hstack([np.broadcast_to(ell, lengthscales), *others]) for ell, *others in ends]


def _optimized(start: RadialGP, limits: Limits, single_precision: bool) -> RadialGP:
    """Maximizes the likelihood, with the model's own priors and inside its own bounds."""
    if limits.learns_mean:
        start = replace(start, prior_mean=np.full_like(start.targets, start.targets.mean()))
    shares = (
        (SINGLE_AMPLITUDE, SINGLE_NOISE) if single_precision else (DOUBLE_AMPLITUDE, DOUBLE_NOISE)
    )
    amplitude, noise = np.multiply(shares, np.mean((start.targets - start.prior_mean) ** 2))
    reach = (start.lengthscales / LENGTHSCALE_REACH, start.lengthscales * LENGTHSCALE_REACH)
    count = len(start.lengthscales)
    allowed = _ends(limits, count)
    low, high = (np.clip(end, *allowed) for end in _ends(Limits(reach, amplitude, noise), count))
    values, free = np.clip(_values(start), low, high), low < high
    sample = start.take(np.random.default_rng(0).permutation(len(start.targets))[:MOST_FITTED_ROWS])
    tether, rows = LogNormal(values[:-2].copy(), TETHER_WIDTH), len(sample.targets)

    def at(point: Array, gp: RadialGP) -> RadialGP:
        now = values.copy()
        now[free] = np.exp(point).clip(low[free], high[free])
        return replace(gp, lengthscales=now[:-2], amplitude=float(now[-2]), noise=float(now[-1]))

    def objective(point: Array) -> tuple[float, Array]:
        gp = at(point, sample)
        value, slopes = gp.likelihood()
        density, pull = tether(gp.lengthscales)
        pull = np.append(pull, [0, 0])
        if limits.prior:
            own_density, own_pull = limits.prior(_values(gp))
            density, pull = density + own_density, pull + own_pull
        return -value - density / rows, -(slopes + pull / rows)[free]

    if not free.any():
        return at(np.empty(0), start)
    # From little noise, the first steps can be steep enough to leap into a poor optimum.
    gentle = np.append(values[:-1], max(values[-1], GENTLE_NOISE * values[-2])).clip(low, high)
    bounds = Bounds(np.log(low[free]), np.log(high[free]))
    beginnings = np.log(np.unique([values[free], gentle[free]], axis=0))
    optima = [minimize(objective, point, bounds, STEPS)[0] for point in beginnings]
    return at(min(optima, key=lambda point: objective(point)[0]), start)


def _changes(reader: RadialReader, fit: RadialGP) -> list[str]:
    before, after = reader.limits, reader.lifted_limits
    low, high = _ends(before, len(fit.lengthscales))
    fixed, outside = low == high, (_values(fit) < low) | (_values(fit) > high)
    outside[-2:] &= ~fixed[-2:]
    changes = {
        "one lengthscale for each input": len(fit.lengthscales) > len(reader.gp.lengthscales),
        "an RBF kernel": fit.profile is not reader.gp.profile,
        "a fitted output scale": fixed[-2],
        "a fitted noise term": fixed[-1] and fit.noise > 0,
        "a fitted constant mean": after.learns_mean and not before.learns_mean,
        "no priors": before.prior is not None,
        "wider bounds": outside.any(),
    }
    return [change for change, made in changes.items() if made] or ["wider bounds"]

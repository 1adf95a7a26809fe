"""Fitting a StructuredKernel: choosing a start, optimizing from it, and adding pairs."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import torch

from hdgp_core.arrays import Array
from hdgp_core.gp.dataset import Dataset, as_array
from hdgp_core.gp.exact import ExactPosterior
from hdgp_core.gp.fit_map import Hyperparameter, Values, fit_map
from hdgp_core.gp.fitted import FittedGP, TracePoint
from hdgp_core.gp.fitting import NOISE_RANGE
from hdgp_core.gp.kernels import MATERN_STRETCH
from hdgp_core.gp.likelihood import gradient_magnitude
from hdgp_core.gp.priors import POOLED_PRIORS, START_WIDTH, LogNormal, Pooled, Prior
from hdgp_core.gp.structured.kernel import StructuredKernel
from hdgp_core.gp.structured.likelihood import StructuredLikelihood
from hdgp_core.gp.structured.pairs import likely_pairs
from hdgp_core.progress import OnProgress

# A step must gain this many nats a row for another to follow. A guess starts near its optimum.
STEPS, LEAST_GAIN, LEAST_SHARED_GAIN = 25, 2e-3, 5e-4
VARIANCE_RANGE = (1e-9, 1e5)
LIMITS = {
    "lengthscales": (1e-2, 1e4),
    "joint_variance": VARIANCE_RANGE,
    "main_variances": VARIANCE_RANGE,
    "main_lengthscales": (1 / 40, 10.0),  # a shorter one needs too many features
    "pair_variances": VARIANCE_RANGE,
    "noise": NOISE_RANGE,
}
VARIANCES = ("joint_variance", "main_variances", "noise")
COSINES = 24  # of each input, in the spectrum that a shared start is read from
GUESSED_EFFECTS = 10  # in a guess, only so many of the most relevant inputs get a main effect
SECOND_CHANCE = 1e-3  # of the largest main effect's variance. A lesser one would have no gradient.
PAIR_VARIANCES = np.array([0.3, 30.0])  # at the start, over the variance that they may explain


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class StructuredFit(FittedGP[ExactPosterior]):
    freedom: float  # 0 if all inputs share their hyperparameters, and 1 if each has its own
    further_parameters: float  # how many the main effects and the pairs are worth
    log_prior: float

    @property
    def log_evidence(self) -> float:
        return self.data.rows * self.posterior.log_likelihood + self.log_prior


@dataclass(frozen=True)
class Start:
    """Where an optimization begins, and the priors that go with that."""

    whole: Dataset
    likelihood: StructuredLikelihood
    values: Values
    priors: Mapping[str, Prior]
    least_gain: float


def guessed_start(data: Dataset, sample: Dataset, kernel: StructuredKernel, noise: float) -> Start:
    """At a guess with an SE joint term. Each input keeps its own hyperparameters."""
    relevance = data.spread / kernel.summary_lengthscales(data.spread)
    inputs = relevance.argsort(descending=True, stable=True)[:GUESSED_EFFECTS].sort().values
    likelihood = StructuredLikelihood(data, sample, inputs)
    values = likelihood.values_of(kernel, noise)
    values["lengthscales"] = MATERN_STRETCH * values["lengthscales"]
    variances = values["main_variances"]
    values["main_variances"] = variances.clip(min=SECOND_CHANCE * variances.max())
    values = {name: each.clip(*LIMITS[name]) for name, each in values.items()}
    priors = POOLED_PRIORS | {"lengthscales": LogNormal(values["lengthscales"], START_WIDTH)}
    return Start(data, likelihood, values, priors, LEAST_GAIN)


def shared_start(data: Dataset, sample: Dataset) -> tuple[Start, float]:
    """All inputs alike, with the main effects that best match the target's mean spectrum.

    The likelihood has a peak for each scale of detail, and an optimizer stays at the nearest.
    Also returns the start's mean squared leave-one-out error.
    """
    every_input = torch.arange(data.dimension, device=data.inputs.device)
    likelihood = StructuredLikelihood(data, sample, every_input)
    (rows, inputs), orders = likelihood.shares.shape, np.arange(1, COSINES + 1)
    angles = np.pi * as_array(likelihood.shares - likelihood.shares.amin(0))
    cosines = np.cos(angles.astype(np.float32)[..., None] * orders.astype(np.float32))
    y = as_array(likelihood.data.tidied().targets).astype(np.float32)
    powers = 2 * np.square(np.tensordot(y, cosines, 1)).mean(0) / rows
    widths, variances = np.geomspace(1 / 30, 0.5, 12), np.geomspace(0.02, 0.9, 8)
    spectra = np.exp(-((np.pi * orders * widths[:, None]) ** 2) / 2)
    spectra *= rows / inputs / spectra.sum(1, keepdims=True)
    expected = 1 + variances[:, None, None] * spectra
    losses = (np.log(expected) + powers / expected).sum(-1)  # Whittle's likelihood
    which, place = np.unravel_index(losses.argmin(), losses.shape)
    rest = np.array([1 - variances[which]])
    values = {
        "lengthscales": np.full(inputs, MATERN_STRETCH * math.sqrt(inputs)),
        "joint_variance": rest,
        "main_variances": np.full(inputs, variances[which] / inputs),
        "main_lengthscales": np.full(inputs, widths[place]),
        "noise": rest / 2,
    }
    model = likelihood.posterior(values)
    misfit = max(float(sample.targets @ model.alpha) / rows, 1e-6)  # the factor that suits them
    values |= {name: misfit * values[name] for name in VARIANCES}
    return Start(
        data, likelihood, values, POOLED_PRIORS, LEAST_SHARED_GAIN
    ), model.leave_one_out_error


def fit_structured(start: Start, on_progress: OnProgress) -> StructuredFit:
    """Pairs are added if they raise the evidence by more than it costs to single them out."""
    began, data = time.perf_counter(), start.whole
    fit, values = optimized(start, on_progress)
    if len(pairs := likely_pairs(model := fit.posterior, start.likelihood.inputs)):
        # The joint kernel starts again, or it would keep what it has absorbed of those pairs.
        joint = {name: start.values[name] for name in ("lengthscales", "joint_variance")}
        unexplained = min(model.leave_one_out_error + joint["joint_variance"].item(), 1.0)
        values |= joint | {"pair_variances": PAIR_VARIANCES * unexplained / len(pairs)}
        further = replace(start, likelihood=start.likelihood.with_pairs(pairs), values=values)
        paired = optimized(further, on_progress)[0]
        choices = math.comb(math.comb(data.dimension, 2), len(pairs))
        if paired.log_evidence - math.log(choices) > fit.log_evidence:
            fit = replace(paired, trace=fit.trace + paired.trace)
    return replace(fit, seconds=time.perf_counter() - began)


def optimized(
    start: Start, on_progress: OnProgress, steps: int = STEPS
) -> tuple[StructuredFit, Values]:
    """With the start's own pairs, if it has any."""
    likelihood, tried, trace = start.likelihood, list[TracePoint](), list[TracePoint]()
    data, spread = likelihood.data, as_array(likelihood.spread)
    free = {k: Hyperparameter(v, LIMITS[k], start.priors.get(k)) for k, v in start.values.items()}

    def log_likelihood(values: Values) -> tuple[float, dict[str, Array | float]]:
        on_progress()
        (value, slopes), joint = likelihood(values), values["lengthscales"]
        gradient = gradient_magnitude(joint * spread, slopes["lengthscales"] * joint)
        tried.append(TracePoint(-value, gradient, joint * spread * data.scale, 0.0))
        return value, slopes

    def record(_: Values) -> None:
        trace.extend(tried[-1:])

    values, stop = fit_map(
        log_likelihood, free, data.rows, steps, "lbfgs", record, start.least_gain
    )
    own = {
        name: prior.freedom(values[name]) if isinstance(prior, Pooled) else 1.0
        for name, prior in start.priors.items()
    }
    of_main_effects = len(likelihood.inputs) * (own["main_variances"] + own["main_lengthscales"])
    fit = StructuredFit(
        ExactPosterior.of(start.whole, likelihood.kernel_of(values), values["noise"].item()),
        stop,
        0.0,
        (tried[0], *trace),
        log_prior=sum(prior(values[name])[0] for name, prior in start.priors.items()),
        freedom=max(own.values()),
        further_parameters=2 + of_main_effects / 2 + len(likelihood.pairs),
    )
    return fit, values

"""Fitting SE and Matérn kernels by likelihood."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from hdgp_core.arrays import Array
from hdgp_core.errors import require_choice, require_whole
from hdgp_core.gp.algebra import one_blas_thread
from hdgp_core.gp.dataset import Dataset, as_array
from hdgp_core.gp.exact import ExactPosterior
from hdgp_core.gp.fit_map import EXP, SOFTPLUS, Hyperparameter, Values, fit_map
from hdgp_core.gp.fitted import FittedGP, TracePoint
from hdgp_core.gp.kernels import KERNELS, RadialKernel
from hdgp_core.gp.likelihood import START_NOISE, Evaluation, Likelihood, gradient_magnitude
from hdgp_core.gp.minimizer import DEFAULT_STEPS, LBFGS_LEAST_GAIN, OPTIMIZERS, Stop
from hdgp_core.gp.posterior import Posterior
from hdgp_core.gp.priors import PRIORS, Bounded, Prior
from hdgp_core.starts import AHGP_START, SHORTEST_LENGTHSCALE, parse_start

AMPLITUDE_RANGE, NOISE_RANGE = (1e-4, 1e5), (1e-8, 10.0)
# A fit is dead if no lengthscale changed by 1% and the gradient gave it no reason to.
UNMOVED_CHANGE, UNMOVED_GRADIENT = 0.01, 1e-4

Watcher = Callable[[TracePoint], None]


@dataclass(frozen=True)
class FitOptions:
    """Kernel, start, optimizer and prior: four separate choices."""

    kernel: str = "matern"
    start: float | str = "sqrt_d"
    optimizer: str = "adam"
    prior: str | None = None
    steps: int | None = None

    def __post_init__(self) -> None:
        require_choice("kernel", self.kernel, KERNELS)
        if not isinstance(self.start, str) or self.start != AHGP_START:
            parse_start(self.start)
        require_choice("optimizer", self.optimizer, OPTIMIZERS)
        if self.prior is not None:
            require_choice("prior", self.prior, PRIORS)
        if self.steps is not None:
            require_whole("number of steps", self.steps, 1)


def optimize(
    data: Dataset, options: FitOptions, watch: Watcher | None = None, warm: Array | None = None
) -> FittedGP[ExactPosterior]:
    """The ordinary fit: every lengthscale from one start, amplitude 1 and noise ln 2.

    A warm fit starts from given values instead: the lengthscales, then amplitude and noise.
    """
    start = parse_start(options.start).lengthscale(data.dimension)
    values = np.append(np.full(data.dimension, start), [1, START_NOISE]) if warm is None else warm
    prior = PRIORS[options.prior](data.dimension) if options.prior else None
    free = radial_hyperparameters(values[:-2], values[-2], values[-1], prior)
    steps = options.steps or DEFAULT_STEPS[options.optimizer]
    fit = fit_radial(data, KERNELS[options.kernel], free, options.optimizer, steps, watch)
    moved_earlier = np.abs(np.log(values[:-2] / start)).max() >= UNMOVED_CHANGE
    if moved_earlier and fit.stop_reason is Stop.NEVER_MOVED:
        return replace(fit, stop_reason=Stop.CONVERGED)
    return fit


def optimize_from(
    origin: Posterior, options: FitOptions, watch: Watcher | None = None
) -> FittedGP[ExactPosterior]:
    """The same, from another model's lengthscales, amplitude and noise."""
    data, steps = origin.data, options.steps or DEFAULT_STEPS[options.optimizer]
    prior = PRIORS[options.prior](data.dimension) if options.prior else None
    start = as_array(origin.lengthscales), origin.amplitude, origin.noise
    free = radial_hyperparameters(*start, prior)
    return fit_radial(data, KERNELS[options.kernel], free, options.optimizer, steps, watch)


def radial_hyperparameters(
    lengthscales: Array, amplitude: float, noise: float, prior: Prior | Bounded | None
) -> dict[str, Hyperparameter]:
    """Without a prior on the lengthscales, a value is softplus(raw), as in GPyTorch.

    With one it is exp(raw): the prior keeps long steps safe, and they converge far sooner.
    """
    prior, bounded = (None, prior) if isinstance(prior, Bounded) else (prior, Bounded())
    transform, limits = EXP if prior else SOFTPLUS, (SHORTEST_LENGTHSCALE, bounded.longest)
    return {
        "lengthscales": Hyperparameter(lengthscales, limits, prior, transform),
        "amplitude": Hyperparameter(amplitude, AMPLITUDE_RANGE, bounded.amplitude, transform),
        "noise": Hyperparameter(noise, NOISE_RANGE, None, transform),
    }


def fit_radial(
    data: Dataset,
    kernel_type: type[RadialKernel],
    hyperparameters: Mapping[str, Hyperparameter],
    optimizer: str,
    steps: int,
    watch: Watcher | None = None,
    least_gain: float = LBFGS_LEAST_GAIN,
    blocks: int = 1,
    owners: Array | None = None,
) -> FittedGP[ExactPosterior]:
    """Fits "lengthscales", "amplitude", "noise" and, if it is among them, a constant "mean".

    Several `blocks` of rows are taken as independent, and the posterior is that of the first.
    `owners` says which of the lengthscales each coordinate has, where some share one.
    """
    owners = np.arange(data.dimension) if owners is None else owners
    parts = (
        [data] if blocks == 1 else list(map(data.take, np.array_split(range(data.rows), blocks)))
    )
    began, trace, likelihoods = time.perf_counter(), [], list(map(Likelihood, parts))
    latest: tuple[bytes, Evaluation] | None = None

    def model(values: Values) -> tuple[RadialKernel, float, float]:
        kernel = kernel_type(
            data.tensor(values["lengthscales"][owners]), values["amplitude"].item()
        )
        return kernel, values["noise"].item(), values["mean"].item() if "mean" in values else 0.0

    def evaluate(values: Values) -> Evaluation:
        """The optimizer and the trace ask about the same point in turn, so the last is kept."""
        nonlocal latest
        key = b"".join(value.tobytes() for value in values.values())
        if latest is None or latest[0] != key:
            latest = (
                key,
                Evaluation.mean([likelihood(*model(values)) for likelihood in likelihoods]),
            )
        return latest[1]

    def log_likelihood(values: Values) -> tuple[float, dict[str, Array | float]]:
        found = evaluate(values)
        log_slopes = np.bincount(owners, as_array(found.lengthscale_slopes))
        return found.value, {
            "lengthscales": log_slopes / values["lengthscales"],
            "amplitude": found.amplitude_slope / values["amplitude"],
            "noise": found.noise_slope / values["noise"],
            "mean": found.mean_slope,
        }

    def record(values: Values) -> None:
        found, lengthscales = evaluate(values), values["lengthscales"][owners]
        gradient = gradient_magnitude(lengthscales, as_array(found.lengthscale_slopes))
        trace.append(TracePoint(-found.value, gradient, lengthscales * data.scale, found.jitter))
        if watch:
            watch(trace[-1])

    with one_blas_thread():
        values, stop = fit_map(
            log_likelihood, hyperparameters, data.rows, steps, optimizer, record, least_gain
        )
        kernel, noise, mean = model(values)
        posterior = ExactPosterior.of(parts[0].centred_on(mean), kernel, noise)
    change = np.abs(np.log(trace[-1].lengthscales / trace[0].lengthscales)).max()
    if change < UNMOVED_CHANGE and trace[0].gradient_norm < UNMOVED_GRADIENT:
        stop = Stop.NEVER_MOVED
    return FittedGP(posterior, stop, time.perf_counter() - began, tuple(trace))

"""Fitting SE and Matérn kernels by likelihood."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import Bounds

from hdgp_core.arrays import Array
from hdgp_core.errors import require_choice, require_whole
from hdgp_core.gp.algebra import one_blas_thread
from hdgp_core.gp.dataset import Dataset, as_array
from hdgp_core.gp.exact import ExactPosterior
from hdgp_core.gp.fit_map import Hyperparameter, Values, fit_map
from hdgp_core.gp.fitted import FittedGP, TracePoint
from hdgp_core.gp.kernels import KERNELS, RadialKernel
from hdgp_core.gp.likelihood import START_NOISE, Evaluation, Likelihood, gradient_magnitude
from hdgp_core.gp.minimizer import DEFAULT_STEPS, LBFGS_LEAST_GAIN, OPTIMIZERS, Stop, minimize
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
        if self.start != AHGP_START:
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
    kernel = KERNELS[options.kernel](data.tensor(values[:-2]), float(values[-2]))
    prior = PRIORS[options.prior](data.dimension) if options.prior else None
    steps = options.steps or DEFAULT_STEPS[options.optimizer]
    fit = LikelihoodClimb(data, kernel, float(values[-1]), prior).run(
        options.optimizer, steps, watch
    )
    moved_earlier = np.abs(np.log(values[:-2] / start)).max() >= UNMOVED_CHANGE
    if moved_earlier and fit.stop_reason is Stop.NEVER_MOVED:
        return replace(fit, stop_reason=Stop.CONVERGED)
    return fit


def optimize_from(
    origin: Posterior, options: FitOptions, watch: Watcher | None = None
) -> FittedGP[ExactPosterior]:
    """The same, from another model's lengthscales, amplitude and noise."""
    data, steps = origin.data, options.steps or DEFAULT_STEPS[options.optimizer]
    kernel = KERNELS[options.kernel](origin.lengthscales, origin.amplitude)
    prior = PRIORS[options.prior](data.dimension) if options.prior else None
    return LikelihoodClimb(data, kernel, origin.noise, prior).run(options.optimizer, steps, watch)


def fit_radial(
    data: Dataset,
    kernel_type: type[RadialKernel],
    hyperparameters: Mapping[str, Hyperparameter],
    optimizer: str,
    steps: int,
    watch: Watcher | None = None,
    least_gain: float = LBFGS_LEAST_GAIN,
) -> FittedGP[ExactPosterior]:
    """Fits "lengthscales", "amplitude", "noise" and, if it is among them, a constant "mean"."""
    began, trace, likelihood = time.perf_counter(), [], Likelihood(data)
    latest: tuple[bytes, Evaluation] | None = None

    def model(values: Values) -> tuple[RadialKernel, float, float]:
        kernel = kernel_type(data.tensor(values["lengthscales"]), values["amplitude"].item())
        return kernel, values["noise"].item(), values["mean"].item() if "mean" in values else 0.0

    def evaluate(values: Values) -> Evaluation:
        """The optimizer and the trace ask about the same point in turn, so the last is kept."""
        nonlocal latest
        key = b"".join(value.tobytes() for value in values.values())
        if latest is None or latest[0] != key:
            latest = key, likelihood(*model(values))
        return latest[1]

    def log_likelihood(values: Values) -> tuple[float, dict[str, Array | float]]:
        found = evaluate(values)
        return found.value, {
            "lengthscales": as_array(found.lengthscale_slopes) / values["lengthscales"],
            "amplitude": found.amplitude_slope / values["amplitude"],
            "noise": found.noise_slope / values["noise"],
            "mean": found.mean_slope,
        }

    def record(values: Values) -> None:
        found, lengthscales = evaluate(values), values["lengthscales"]
        gradient = gradient_magnitude(lengthscales, as_array(found.lengthscale_slopes))
        trace.append(TracePoint(-found.value, gradient, lengthscales * data.scale, found.jitter))
        if watch:
            watch(trace[-1])

    with one_blas_thread():
        values, stop = fit_map(
            log_likelihood, hyperparameters, data.rows, steps, optimizer, record, least_gain
        )
        kernel, noise, mean = model(values)
        posterior = ExactPosterior.of(data.centred_on(mean), kernel, noise)
    change = np.abs(np.log(trace[-1].lengthscales / trace[0].lengthscales)).max()
    if change < UNMOVED_CHANGE and trace[0].gradient_norm < UNMOVED_GRADIENT:
        stop = Stop.NEVER_MOVED
    return FittedGP(posterior, stop, time.perf_counter() - began, tuple(trace))


class LikelihoodClimb:
    """One climb of log p + log prior. A point holds raw lengthscales, amplitude and noise.

    Without a prior on the lengthscales, a value is softplus(raw), as in GPyTorch and Xu et al.
    With one it is exp(raw): the prior keeps long steps safe, and they converge far sooner.
    """

    def __init__(
        self, data: Dataset, kernel: RadialKernel, noise: float, prior: Prior | Bounded | None
    ) -> None:
        self.data, self.kernel_type = data, type(kernel)
        self.prior, bounded = (None, prior) if isinstance(prior, Bounded) else (prior, Bounded())
        self.amplitude_prior = bounded.amplitude
        self.likelihood = Likelihood(data)
        limits = zip(
            (SHORTEST_LENGTHSCALE, bounded.longest), AMPLITUDE_RANGE, NOISE_RANGE, strict=True
        )
        low, high = (self._point(np.full(data.dimension, ell), *rest) for ell, *rest in limits)
        self.bounds = Bounds(low, high)
        start = self._point(as_array(kernel.lengthscales), kernel.amplitude, noise)
        self.start = start.clip(low, high)
        self._latest: tuple[Array, Evaluation] | None = None

    @one_blas_thread()
    def run(
        self,
        optimizer: str,
        steps: int,
        watch: Watcher | None = None,
        conditioned_on: Dataset | None = None,
        least_gain: float = LBFGS_LEAST_GAIN,
    ) -> FittedGP[ExactPosterior]:
        """The posterior may be conditioned on more rows than were climbed on."""
        began, trace = time.perf_counter(), []

        def record(point: Array) -> None:
            trace.append(self._trace_point(point))
            if watch:
                watch(trace[-1])

        reached, stop = minimize(
            self._objective, self.start, self.bounds, steps, optimizer, record, least_gain
        )
        change = np.abs(np.log(trace[-1].lengthscales / trace[0].lengthscales)).max()
        if change < UNMOVED_CHANGE and trace[0].gradient_norm < UNMOVED_GRADIENT:
            stop = Stop.NEVER_MOVED
        data = conditioned_on or self.data
        posterior = ExactPosterior.of(data, *self._model(reached))
        return FittedGP(posterior, stop, time.perf_counter() - began, tuple(trace))

    def _point(self, lengthscales: Array, amplitude: float, noise: float) -> Array:
        values = np.append(lengthscales, [amplitude, noise])
        return np.log(values) if self.prior else values + np.log(-np.expm1(-values))

    def _values(self, point: Array) -> Array:
        return np.exp(point) if self.prior else np.logaddexp(0, point)

    def _model(self, point: Array) -> tuple[RadialKernel, float]:
        values = self._values(point)
        return self.kernel_type(self.data.tensor(values[:-2]), float(values[-2])), float(values[-1])

    def _evaluate(self, point: Array) -> Evaluation:
        """The optimizer and the trace ask about the same point in turn: compute it once."""
        if self._latest is None or not np.array_equal(point, self._latest[0]):
            self._latest = point.copy(), self.likelihood(*self._model(point))
        return self._latest[1]

    def _objective(self, point: Array) -> tuple[float, Array]:
        evaluation, values = self._evaluate(point), self._values(point)
        others = [evaluation.amplitude_slope, evaluation.noise_slope]
        slopes = np.append(as_array(evaluation.lengthscale_slopes), others)
        value = evaluation.value
        for prior, part in ((self.prior, slice(-2)), (self.amplitude_prior, slice(-2, -1))):
            if prior:
                density, pull = prior(values[part])
                value += density / self.data.rows
                slopes[part] += pull / self.data.rows
        return -value, -slopes if self.prior else slopes * np.expm1(-values) / values

    def _trace_point(self, point: Array) -> TracePoint:
        evaluation, lengthscales = self._evaluate(point), self._values(point)[:-2]
        return TracePoint(
            loss=-evaluation.value,
            gradient_norm=gradient_magnitude(lengthscales, as_array(evaluation.lengthscale_slopes)),
            lengthscales=lengthscales * self.data.scale,
            jitter=evaluation.jitter,
        )

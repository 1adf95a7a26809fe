"""How a campaign fits its GPs, which have a lengthscale for each view of an input.

Few rows cannot settle the hyperparameters. So each member is optimized under a prior whose centre
is itself a draw from the prior (randomized MAP). What the rows settle comes out the same in all
members, and the rest varies as the prior does.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from hdgp_core.ahgp.inference import load, predict_fit
from hdgp_core.arrays import Array
from hdgp_core.gp.average import AveragedPosterior
from hdgp_core.gp.dataset import Dataset, as_array
from hdgp_core.gp.exact import ExactPosterior
from hdgp_core.gp.fit_map import EXP, Hyperparameter
from hdgp_core.gp.fitted import FittedGP
from hdgp_core.gp.fitting import fit_radial, radial_hyperparameters
from hdgp_core.gp.kernels import KERNELS, MATERN_STRETCH
from hdgp_core.gp.minimizer import DEFAULT_STEPS
from hdgp_core.gp.priors import PRIORS, SEARCH_AMPLITUDE, SEARCH_NOISE, LogNormal
from hdgp_core.models.network_fits import NetworkFits
from hdgp_core.optimize.observations import recent_and_best_rows
from hdgp_core.optimize.options import AUTO, StrategyOptions
from hdgp_core.optimize.states import KernelState
from hdgp_core.optimize.views import Views
from hdgp_core.progress import OnProgress, ignore_progress
from hdgp_core.starts import parse_start
from hdgp_core.vanishing.health import Score

FEWEST_MANY_INPUTS = 11  # with so many, most may be idle, and their lengthscales can overfit
FITTED_ROWS, STEPS, FOLDS = 400, 12, 5
LEAST_GAIN = 0.02  # in nats, for a step to be followed by another
START = "0.5*sqrt(d)"  # from a short start, few rows look like noise
GUESS_WIDTH = 0.8  # of the prior around a lengthscale that the network gives
LIMITS = {"lengthscales": (1e-2, 1e4), "amplitude": (1e-2, 1e4), "noise": (1e-6, 10.0)}


def has_many_inputs(views: Views, options: StrategyOptions) -> bool:
    return options.dense and views.inputs >= FEWEST_MANY_INPUTS


@dataclass(frozen=True, eq=False)
class Fitter:
    views: Views
    seed: int
    options: StrategyOptions = field(default_factory=StrategyOptions)
    on_progress: OnProgress = ignore_progress
    sign: int = 0  # which way the outcome is better, if either is
    guesses: Array | None = None  # where not NaN, the centres of the lengthscales' priors

    @property
    def has_many_inputs(self) -> bool:
        return has_many_inputs(self.views, self.options)

    def __call__(self, data: Dataset) -> NetworkFits:
        """The likeliest hyperparameters, in the form that a PilotFit takes."""
        return [self.fitted(data)]

    @property
    def scout(self) -> Callable[[Dataset], NetworkFits]:
        """The quickest fit by which warps and batches can be judged."""
        return self

    def sampled(self, data: Dataset, count: int) -> AveragedPosterior:
        rng = np.random.default_rng([self.seed, data.rows, count])
        draws = rng.normal(size=(count, len(self.views) + 2))
        draws[1::2] = -draws[:-1:2]  # mirrored pairs keep so few draws centred on the prior
        members = tuple(self.fitted(data, draw).posterior for draw in draws)
        return AveragedPosterior(members[0].data, members, (1 / count,) * count)

    def fitted(
        self,
        data: Dataset,
        draw: Array | float = 0.0,
        warm: KernelState | None = None,
        steps: int | None = None,
    ) -> FittedGP[ExactPosterior]:
        """`draw` moves each prior's centre by so many deviations."""
        options, sample = self.options, self.sample_of(data)
        if options.optimizer == "lbfgs" and not self.has_many_inputs:
            steps = STEPS + len(self.views) // 4 + sample.rows // 25
        fit = fit_radial(
            sample,
            KERNELS[options.kernel],
            self._hyperparameters(draw, warm),
            options.optimizer,
            options.steps or steps or DEFAULT_STEPS[options.optimizer],
            lambda _: self.on_progress(),
            LEAST_GAIN / sample.rows,
            owners=self.views.labels,
        )
        if sample.rows == data.rows:
            return fit
        kernel, noise = fit.posterior.kernel, fit.posterior.noise
        return replace(fit, posterior=ExactPosterior.of(data, kernel, noise))

    def sample_of(self, data: Dataset) -> Dataset:
        """The rows that hyperparameters are fitted to."""
        if data.rows <= FITTED_ROWS:
            return data
        return data.take(recent_and_best_rows(self.sign * as_array(data.targets), FITTED_ROWS))

    def state_of(self, model: ExactPosterior) -> KernelState:
        lengthscales = as_array(model.lengthscales)[self.views.first_coordinates]
        return KernelState(lengthscales, model.amplitude, model.noise)

    def conditioned(self, data: Dataset, state: KernelState) -> ExactPosterior:
        lengthscales = data.tensor(state.lengthscales[self.views.labels])
        kernel = KERNELS[self.options.kernel](lengthscales, float(state.amplitude))
        return ExactPosterior.of(data, kernel, float(state.noise))

    def guided_by_the_network(self, data: Dataset) -> "Fitter":
        """Which can switch inputs off. It has no say on categories, or on an input never varied."""
        sample = self.sample_of(data).tidied()
        lengthscales = as_array(predict_fit(sample, load(None, sample.rows)).posterior.lengthscales)
        first = self.views.first_coordinates
        is_read = self.views.is_number & (np.ptp(as_array(data.inputs), axis=0)[first] > 0)
        return replace(
            self, guesses=np.where(is_read, MATERN_STRETCH * lengthscales[first], np.nan)
        )

    def fitted_afresh(self, data: Dataset) -> ExactPosterior:
        """With nothing that was learned from other rows."""
        return self.fitted(data).posterior

    def held_out_score(self, data: Dataset) -> Score:
        """Of fits that have not seen the rows, even in their hyperparameters."""
        targets, folds = as_array(data.targets), np.arange(data.rows) % FOLDS
        predicted, guessed = np.empty((2, data.rows))
        for held in (folds == fold for fold in range(min(FOLDS, data.rows))):
            known = data.take(~held).centred_on(mean := float(targets[~held].mean()))
            predicted[held] = mean + as_array(self.fitted_afresh(known).mean(data.inputs[held]))
            guessed[held] = mean
        return Score.of(targets, predicted, guessed)

    def _hyperparameters(
        self, draw: Array | float, warm: KernelState | None
    ) -> dict[str, Hyperparameter]:
        options, views, inputs = self.options, self.views, len(self.views)
        priors = (*views.priors, SEARCH_AMPLITUDE, SEARCH_NOISE)
        medians, widths = np.array([(each.mode, each.width) for each in priors]).T
        centres, named = medians * np.exp(widths * draw), options.start
        start = parse_start(START if named == AUTO else named).lengthscale(views.inputs)
        starts = np.where(np.append(views.is_plain, [False, False]), start, centres)
        starts = warm.numbers if warm else starts
        if self.guesses is not None:
            read = np.flatnonzero(np.isfinite(self.guesses))
            centres[read], widths[read] = self.guesses[read], GUESS_WIDTH
            starts[read] = centres[read] if options.start == AUTO else start
        parts = dict(zip(LIMITS, (slice(inputs), slice(-2, -1), slice(-1, None)), strict=True))
        free = {
            name: Hyperparameter(
                starts[part], LIMITS[name], LogNormal(centres[part], widths[part]), EXP
            )
            for name, part in parts.items()
        }
        if options.prior != AUTO:
            prior = PRIORS[options.prior](inputs) if options.prior else None
            usual = radial_hyperparameters(starts[:inputs], math.nan, math.nan, prior)
            free["lengthscales"] = usual["lengthscales"]
        return free

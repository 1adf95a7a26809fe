"""How a campaign fits its kernel to a dataset."""

from dataclasses import dataclass, replace

import numpy as np

from hdgp_core.ahgp.inference import load, predict_fit
from hdgp_core.arrays import Array
from hdgp_core.gp.average import AveragedPosterior
from hdgp_core.gp.dataset import Dataset, as_array
from hdgp_core.gp.exact import ExactPosterior
from hdgp_core.gp.fitted import FittedGP
from hdgp_core.gp.minimizer import Stop
from hdgp_core.gp.sampled import CLIMB_ROWS, sample_hyperparameters
from hdgp_core.models.ensemble import MATERN_STRETCH
from hdgp_core.models.network_fits import NetworkFits
from hdgp_core.progress import OnProgress, ignore_progress
from hdgp_core.vanishing.health import Score

FOLDS = 5


@dataclass(frozen=True, eq=False)
class Fitter:
    """A Matérn kernel with a lengthscale for each input. `owners` gives each coordinate's input."""

    owners: Array
    seed: int
    on_progress: OnProgress = ignore_progress
    guesses: Array | None = None  # the centres of the lengthscales' priors, if not the usual

    def __call__(self, data: Dataset) -> NetworkFits:
        """The likeliest hyperparameters, in the form that a PilotFit takes."""
        (member,) = self.sampled(data, 1).members
        assert isinstance(member, ExactPosterior)
        return [FittedGP(member, Stop.CONVERGED, 0.0)]

    def sampled(self, data: Dataset, count: int) -> AveragedPosterior:
        rng = np.random.default_rng([self.seed, data.rows, count])
        return sample_hyperparameters(data, self.owners, count, rng, self.on_progress, self.guesses)

    def guided_by_the_network(self, data: Dataset) -> "Fitter":
        """Which can switch inputs off. It has no say on categories, or on an input never varied."""
        sample = data.subsample(CLIMB_ROWS) if data.rows > CLIMB_ROWS else data
        lengthscales = as_array(predict_fit(sample, load(None, sample.rows)).posterior.lengthscales)
        first, widths = np.unique(self.owners, return_index=True, return_counts=True)[1:]
        is_read = (widths == 1) & (np.ptp(as_array(data.inputs), axis=0)[first] > 0)
        return replace(
            self, guesses=np.where(is_read, MATERN_STRETCH * lengthscales[first], np.nan)
        )

    def held_out_score(self, data: Dataset) -> Score:
        """Of fits that have not seen the rows, even in their hyperparameters."""
        targets, folds = as_array(data.targets), np.arange(data.rows) % FOLDS
        predicted, guessed = np.empty((2, data.rows))
        for held in (folds == fold for fold in range(min(FOLDS, data.rows))):
            known = data.take(~held).centred_on(mean := float(targets[~held].mean()))
            fitter = self if self.guesses is None else self.guided_by_the_network(known)
            predicted[held] = mean + as_array(fitter(known)[0].posterior.mean(data.inputs[held]))
            guessed[held] = mean
        return Score.of(targets, predicted, guessed)

"""How much better a fit looks on its own rows than it will do on new ones.

Leave-one-out errors are too small, since the hyperparameters saw every row. As in the risk
inflation criterion (Foster and George 1994), each input that a model uses costs a few rows, and
more if luck may have picked it from many. The constants were chosen on simulated tables.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hdgp_core.arrays import Array
from hdgp_core.gp.dataset import Dataset, as_array
from hdgp_core.gp.exact import ExactPosterior

BASE_COST, INPUT_COST, CHOICE_COST = 4.5, 1.0, 1.25  # in rows; the last is for each ln(inputs)
# The squared t-statistics at which an input counts as half used, and as half beyond any luck.
HALF_USED, HALF_SURE = 10.0, 300.0
CHANCE_GAIN = 4.0  # luck alone lets an optimizer cut ln(error) by this times (inputs/rows)^1.5
LARGEST_LOG_FACTOR = 8.0
FEW_REPLICATES = 0.9  # with more settings a row than this, replicates are not worth their cost
COUNTED_ROWS = 300


@dataclass(frozen=True)
class ExpectedError:
    """What to expect of a model at new settings."""

    posterior: ExactPosterior
    error: float  # the mean squared error, on the standardized target
    amplitude_factor: float
    noise_factor: float
    unexplained: float = 0.0  # the share of the error that is put down to noise, at the least

    def widened(self, largest_error: float) -> ExactPosterior:
        """With intervals to match, but no wider than those of a model with `largest_error`."""
        relief, noise = min(1.0, largest_error / self.error), self.posterior.noise
        amplitude_factor = max(1.0, relief * self.amplitude_factor)
        noise_factor = max(1.0, relief * self.noise_factor)
        least_noise = self.unexplained * relief * self.error - self.posterior.data.typical_noise
        if least_noise > noise_factor * noise:
            amplitude_factor -= self.unexplained * (amplitude_factor - 1)
            noise_factor = least_noise / noise
        return self.posterior.widened(amplitude_factor, noise_factor)


@dataclass(frozen=True, eq=False)
class ErrorEstimator:
    """Judges models of one dataset. Replicates are left out together."""

    pilot: ExactPosterior  # any fair model of it
    settings: Array  # a label for each row

    @property
    def data(self) -> Dataset:
        return self.pilot.data

    def __call__(
        self,
        posterior: ExactPosterior,
        start_error: float = 0.0,
        freedom: float = 1.0,
        further_parameters: float = 0.0,
    ) -> ExpectedError:
        """`start_error` is the apparent error that the model's optimization began from.

        `freedom` is 1 if each input has its own hyperparameters, and 0 if all share theirs.
        """
        errors, variances = self._held_out(posterior)
        error, rows = self.pilot.mean_square(errors), self.data.rows
        evidence = _evidence_of_inputs(posterior, error)
        used, beyond_luck = (
            np.sum(evidence / (half + evidence)) for half in (HALF_USED, HALF_SURE)
        )
        picked = (1 - beyond_luck / (used or 1)) * CHOICE_COST * math.log(self._free_inputs)
        cost = BASE_COST + freedom * min(used, self._free_inputs) * (INPUT_COST + picked)
        cost += further_parameters
        gain = freedom * math.log(max(start_error / error, 1.0))

        def factor(count: float) -> float:
            luck = min(gain, CHANCE_GAIN * (self._free_inputs / count) ** 1.5)
            return math.exp(min(cost / count + luck, LARGEST_LOG_FACTOR))

        expected, surprise = error * factor(self.distinct), max(np.mean(errors**2 / variances), 1.0)
        if self.distinct < rows:  # every row tells of the noise, but only settings of the function
            return ExpectedError(
                posterior, expected, surprise * factor(self.distinct), factor(rows)
            )
        # With more inputs than rows, a model can pass any noise off as an effect of some of them.
        unexplained = freedom / (1 + (rows / self._free_inputs) ** 2)
        return ExpectedError(posterior, expected, factor(rows), factor(rows), unexplained)

    def apparent_error(self, posterior: ExactPosterior) -> float:
        return self.pilot.mean_square(self._held_out(posterior)[0])

    @cached_property
    def error_of_mean(self) -> float:
        errors = as_array(self.data.targets - self.pilot.offsets())
        return self.pilot.mean_square(errors) * math.exp(BASE_COST / self.distinct)

    @cached_property
    def distinct(self) -> int:
        count = len(np.unique(self.settings))
        return count if count < FEW_REPLICATES * self.data.rows else self.data.rows

    def _held_out(self, posterior: ExactPosterior) -> tuple[Array, Array]:
        if self.distinct == self.data.rows:
            errors, variances = posterior.leave_one_out()
        else:
            errors, variances = posterior.leave_groups_out(self.settings)
        return as_array(errors), as_array(variances)

    @cached_property
    def _free_inputs(self) -> float:
        """How many independent inputs these are worth: their correlations' participation ratio."""
        inputs = self.data.inputs
        if len(inputs) > COUNTED_ROWS:
            inputs = self.data.subsample(COUNTED_ROWS).inputs
        scores = as_array((inputs - inputs.mean(0)) / self.data.spread)
        gram = scores @ scores.T if len(scores) < scores.shape[1] else scores.T @ scores
        overlap = np.square(gram).sum() / (np.trace(gram) ** 2 or 1)
        by_chance = 1 / min(self.distinct, len(scores))
        return max(1 / max(overlap - by_chance, 1 / self.data.dimension), 1.0)


def _evidence_of_inputs(posterior: ExactPosterior, error: float) -> Array:
    """The squared t-statistic that a straight effect of each input's size would have."""
    slopes = as_array(posterior.data.spread / posterior.lengthscales)
    return posterior.data.rows * posterior.amplitude * slopes**2 / error

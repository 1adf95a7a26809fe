"""The log marginal likelihood of a StructuredKernel, and its gradient."""

from copy import copy

import numpy as np
import torch
from torch import Tensor

from hdgp_core.arrays import Array
from hdgp_core.gp import algebra
from hdgp_core.gp.dataset import Dataset, as_array
from hdgp_core.gp.exact import ExactPosterior
from hdgp_core.gp.fit_map import Values
from hdgp_core.gp.kernels import Matern52
from hdgp_core.gp.likelihood import factorize, log_density, slope_along
from hdgp_core.gp.structured.fourier import REACH, spectrum
from hdgp_core.gp.structured.kernel import StructuredKernel, sum_of_terms

# Each pair is there at both of these, in deviations. Fixed ones need only be computed once.
PAIR_LENGTHSCALES = (1.5, 5.0)


class StructuredLikelihood:
    """A LogLikelihood for `fit_map`, of the rows of `sample`. Only `inputs` have main effects.

    The joint kernel is Matérn, with lengthscales in deviations of the inputs. Those of the main
    effects are in ranges. All pairs share their two variances.
    """

    def __init__(self, whole: Dataset, sample: Dataset, inputs: Tensor) -> None:
        self.data, self.inputs, self.spread = sample, inputs, whole.spread
        self.ranges = (whole.inputs.amax(0) - whole.inputs.amin(0)).maximum(self.spread)[inputs]
        self.scores = (sample.inputs - sample.inputs.mean(0)) / self.spread
        self.shares = sample.inputs[:, inputs] / self.ranges
        self.noise_factors = sample.noise_of_rows(1.0) - sample.noise_of_rows(0.0)
        self.pairs, self.pair_sums = inputs.new_zeros(0, 2), list[Tensor]()

    def with_pairs(self, pairs: Tensor) -> "StructuredLikelihood":
        paired, X, ones = copy(self), self.data.inputs, self.spread.new_ones(len(pairs))
        paired.pairs = pairs
        paired.pair_sums = [
            sum_of_terms(X, X, pairs, each * self.spread[pairs], ones).mT
            for each in PAIR_LENGTHSCALES
        ]
        return paired

    def values_of(self, kernel: StructuredKernel, noise: float) -> Values:
        """Of a kernel without pairs."""
        return {
            "lengthscales": as_array(kernel.joint.lengthscales / self.spread),
            "joint_variance": np.array([kernel.amplitude * kernel.joint.amplitude]),
            "main_variances": kernel.amplitude * as_array(kernel.main_weights[self.inputs]),
            "main_lengthscales": as_array(kernel.main_lengthscales[self.inputs] / self.ranges),
            "noise": np.array([noise]),
        }

    def kernel_of(self, values: Values) -> StructuredKernel:
        tensor, count = self.data.tensor, len(self.pairs)
        joint, main = values["joint_variance"].item(), values["main_variances"]
        by_pair = values.get("pair_variances", np.zeros(2)).repeat(count)
        pairs, amplitude = self.pairs.repeat(2, 1), float(joint + main.sum() + by_pair.sum())
        return StructuredKernel(
            Matern52(tensor(values["lengthscales"]) * self.spread, joint / amplitude),
            self._of_every_input(main / amplitude, 0.0),
            self._of_every_input(values["main_lengthscales"] * as_array(self.ranges), 1.0),
            pairs,
            tensor(by_pair / amplitude),
            tensor(np.repeat(PAIR_LENGTHSCALES, count))[:, None] * self.spread[pairs],
            amplitude,
        )

    @torch.inference_mode()
    def __call__(self, values: Values) -> tuple[float, dict[str, Array | float]]:
        data, variance, noise = self.data, values["joint_variance"].item(), values["noise"].item()
        scaled = self.scores / data.tensor(values["lengthscales"])
        correlation, slope = Matern52.profile(algebra.lower_squared_distances(scaled))
        features, owners, reaches = self._main_features(values)
        gram = self._lower_gram(values, correlation, features)
        factor = factorize(data.covariance_less_noise(gram, noise), noise)[0]
        alpha = algebra.solve(factor, data.targets)
        surprise = algebra.lower_surprise(factor, alpha)

        # The slope in the logarithm of each frequency's weight, from its cosine and its sine.
        by_weight = as_array(algebra.lower_forms(surprise, features)).reshape(2, -1).sum(0) / -2
        log_slopes = {
            "main_variances": np.bincount(owners, by_weight),
            "main_lengthscales": np.bincount(owners, by_weight * (1 - reaches**2)),
        }
        slopes: dict[str, Array | float] = {
            "noise": -float(self.noise_factors @ surprise.diagonal()) / 2,
            "pair_variances": np.array([slope_along(each, surprise) for each in self.pair_sums]),
            "joint_variance": slope_along(correlation, surprise),
        }
        pulls = as_array(algebra.pair_sums(surprise.mul_(slope), scaled))
        log_slopes["lengthscales"] = -variance * pulls
        slopes |= {name: each / values[name] for name, each in log_slopes.items()}
        value = log_density(factor, float(data.targets @ alpha))
        return value / data.rows, {name: each / data.rows for name, each in slopes.items()}

    def posterior(self, values: Values) -> ExactPosterior:
        """Of the sample. Its matrix comes from the features, which is quicker but less exact."""
        scaled = self.scores / self.data.tensor(values["lengthscales"])
        correlation = Matern52.profile(algebra.lower_squared_distances(scaled))[0]
        gram = self._lower_gram(values, correlation, self._main_features(values)[0]).mT
        return ExactPosterior.of(self.data, self.kernel_of(values), values["noise"].item(), gram)

    def _lower_gram(self, values: Values, correlation: Tensor, features: Tensor) -> Tensor:
        gram = algebra.lower_products(features)
        gram.add_(correlation, alpha=values["joint_variance"].item())
        for matrix, each in zip(self.pair_sums, values.get("pair_variances", ()), strict=True):
            gram.add_(matrix, alpha=each)
        return gram

    def _main_features(self, values: Values) -> tuple[Tensor, Array, Array]:
        """(n, 2f), and for each of the f frequencies its input and its product with the width."""
        widths, tensor = values["main_lengthscales"], self.data.tensor
        frequencies, weights = map(as_array, spectrum(torch.ones(()), torch.as_tensor(widths)))
        owners, places = np.nonzero(frequencies * widths[:, None] < REACH)
        frequencies, weights = frequencies[owners, places], weights[owners, places]
        angles = self.shares.index_select(1, self.inputs.new_tensor(owners)).mul_(
            tensor(frequencies)
        )
        features = torch.stack([angles.cos(), angles.sin_()], 1)
        features *= tensor(np.sqrt(weights * values["main_variances"][owners]))
        return features.flatten(1), owners, frequencies * widths[owners]

    def _of_every_input(self, values: Array, otherwise: float) -> Tensor:
        whole = torch.full_like(self.spread, otherwise)
        return whole.index_copy_(0, self.inputs, self.data.tensor(values))

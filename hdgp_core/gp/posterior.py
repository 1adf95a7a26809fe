"""What any model offers once it has seen data. Acquisitions and adapters need nothing more."""

from typing import Any, Protocol, Self

from torch import Tensor

from hdgp_core.arrays import Array
from hdgp_core.gp.dataset import Dataset, as_array


class Posterior(Protocol):
    """A belief about the noise-free function, with points on `data`'s cube and y standardized."""

    @property
    def data(self) -> Dataset: ...

    @property
    def amplitude(self) -> float:
        """The function's variance far from all data."""

    @property
    def noise(self) -> float:
        """The variance of a measurement about the function, without jitter or known noise."""

    @property
    def jitter(self) -> float:
        """Variance that had to be added to the noise to factor a kernel matrix."""

    @property
    def lengthscales(self) -> Tensor:
        """One for each input; a summary where the model has several."""

    def mean(self, points: Tensor) -> Tensor:
        """Cheaper than `moments`, and differentiable."""

    def moments(self, points: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and variance, (q,)."""

    def moments_and_slopes(self, points: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The mean and variance (q,), then their gradients in the points (q, d)."""

    def joint(self, points: Tensor) -> tuple[Tensor, Tensor]:
        """For points (..., q, d): the mean (..., q) and covariance (..., q, q). Differentiable."""

    def given(self, points: Tensor, targets: Tensor, exact: bool = False) -> Self:
        """With more rows, and the same hyperparameters. `exact` ones have no noise."""

    def leave_one_out(self) -> tuple[Tensor, Tensor]:
        """Each row's error, and that error's variance, when predicted from the other rows."""

    def describe(self) -> list[dict[str, Any]]:
        """Each member's weight, kernel, amplitude and noise, as plain data in the user's units."""


def measurement_noise(posterior: Posterior) -> float:
    """The whole variance of a new measurement about the function."""
    return posterior.noise + posterior.jitter + posterior.data.typical_noise


def moments_in_units(posterior: Posterior, points: Array) -> tuple[Array, Array]:
    """The function's mean and standard deviation at points on the cube, in the target's units."""
    data = posterior.data
    mean, variance = map(as_array, posterior.moments(data.tensor(points)))
    return mean * data.y_scale + data.y_mean, variance**0.5 * data.y_scale

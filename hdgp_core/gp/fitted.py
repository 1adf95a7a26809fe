"""A posterior, with the record of how its hyperparameters were found."""

from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from hdgp_core.arrays import Array
from hdgp_core.gp.dataset import Dataset, as_array
from hdgp_core.gp.minimizer import Stop
from hdgp_core.gp.posterior import Posterior, measurement_noise

Model = TypeVar("Model", bound=Posterior, covariant=True)


@dataclass(frozen=True)
class TracePoint:
    """One step of an optimizer. Loss and gradient are the likelihood's, without any prior."""

    loss: float
    gradient_norm: float
    lengthscales: Array
    jitter: float


@dataclass(frozen=True, repr=False, eq=False)
class FittedGP(Generic[Model]):
    posterior: Model
    stop_reason: Stop
    seconds: float
    trace: tuple[TracePoint, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def data(self) -> Dataset:
        return self.posterior.data

    @property
    def lengthscales(self) -> Array:
        """One for each input, in its own units and GPyTorch's convention."""
        return as_array(self.posterior.lengthscales) * self.data.scale

    @property
    def noise_variance(self) -> float:
        """In the target's units, with any jitter and the typical known noise."""
        return measurement_noise(self.posterior) * self.data.y_scale**2

    def predict(self, X_new: Array) -> tuple[Array, Array]:
        """The mean, and the standard deviation of a new measurement, noise included."""
        data = self.data
        mean, variance = map(as_array, self.posterior.moments(data.to_cube(X_new)))
        std = np.sqrt(variance * data.y_scale**2 + self.noise_variance)
        return mean * data.y_scale + data.y_mean, std

"""Each kind of kernel as a saved fit holds it: the keys of its `describe`."""

from typing import Annotated, Literal

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat

from hdgp_core.gp.additive import AdditiveKernel
from hdgp_core.gp.dataset import Dataset
from hdgp_core.gp.kernels import KERNELS, Exponential, Kernel, RadialKernel
from hdgp_core.gp.spectral import SpectralMixture
from hdgp_core.gp.structured.kernel import StructuredKernel
from hdgp_core.storage.documents import Part, require_shape

MOST_PAIRS = 5000


class StoredRadial(Part):
    type: Literal["se", "matern", "exponential"]
    lengthscales: list[PositiveFloat]

    def require_width(self, dimension: int) -> None:
        require_shape("lengthscales", self.lengthscales, dimension)

    def built(self, data: Dataset, amplitude: float) -> RadialKernel:
        return (KERNELS | {Exponential.name: Exponential})[self.type](
            data.tensor(np.array(self.lengthscales)), amplitude
        )


class StoredMixture(Part):
    type: Literal["spectral_mixture"]
    weights: list[Annotated[list[NonNegativeFloat], Field(min_length=1)]] = Field(min_length=1)
    variances: list[list[PositiveFloat]]
    means: list[list[float]]

    def require_width(self, dimension: int) -> None:
        for name in ("weights", "variances", "means"):
            require_shape(name, getattr(self, name), dimension, len(self.weights[0]))

    def built(self, data: Dataset, amplitude: float) -> Kernel:
        weights, variances, means = data.tensor(
            np.array([self.weights, self.variances, self.means])
        )
        return SpectralMixture(weights, variances, means, amplitude)


class StoredAdditive(Part):
    type: Literal["additive"]
    groups: list[list[int]]
    lengthscales: list[PositiveFloat] = Field(min_length=1)
    weights: list[PositiveFloat]

    def require_width(self, dimension: int) -> None:
        if sorted(k for group in self.groups for k in group) != list(range(dimension)):
            raise ValueError("each input must be in one group")
        require_shape("weights", self.weights, -(-dimension // (len(self.groups[0]) or 1)))

    def built(self, data: Dataset, amplitude: float) -> Kernel:
        order = torch.as_tensor(np.concatenate(self.groups), device=data.inputs.device)
        variances = amplitude * data.tensor(np.array(self.weights))
        return AdditiveKernel(order, len(self.groups[0]), self.lengthscales[0], variances)


class StoredStructured(Part):
    type: Literal["structured"]
    joint: StoredRadial
    joint_weight: NonNegativeFloat
    main_weights: list[NonNegativeFloat]
    main_lengthscales: list[PositiveFloat]
    pairs: list[tuple[NonNegativeInt, NonNegativeInt]] = Field(max_length=MOST_PAIRS)
    pair_weights: list[NonNegativeFloat]
    pair_lengthscales: list[tuple[PositiveFloat, PositiveFloat]]

    def require_width(self, dimension: int) -> None:
        self.joint.require_width(dimension)
        for name in ("main_weights", "main_lengthscales"):
            require_shape(name, getattr(self, name), dimension)
        for name in ("pair_weights", "pair_lengthscales"):
            require_shape(name, getattr(self, name), len(self.pairs))
        if np.max(self.pairs, initial=0) >= dimension:
            raise ValueError("a pair names an input that is not there")
        if abs(self.joint_weight + sum(self.main_weights) + sum(self.pair_weights) - 1) > 1e-6:
            raise ValueError("a kernel's weights must sum to 1")

    def built(self, data: Dataset, amplitude: float) -> Kernel:
        return StructuredKernel(
            self.joint.built(data, self.joint_weight),
            data.tensor(np.array(self.main_weights)),
            data.tensor(np.array(self.main_lengthscales)),
            data.tensor(np.reshape(self.pairs, (-1, 2))).long(),
            data.tensor(np.array(self.pair_weights)),
            data.tensor(np.reshape(self.pair_lengthscales, (-1, 2))),
            amplitude,
        )


StoredKernel = StoredRadial | StoredMixture | StoredAdditive | StoredStructured

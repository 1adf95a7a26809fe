"""A GP with any GPyTorch kernel, sums and products included. GPyTorch evaluates the kernel."""

import math
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from gpytorch import kernels
from scipy.linalg.blas import dnrm2
from torch import Tensor

from hdgp_core.arrays import Array
from hdgp_core.errors import InputError
from hdgp_core.gp.likelihood import START_NOISE
from hdgp_core.starts import Start
from hdgp_core.vanishing.foreign.model import ForeignGP

NAMED_PARTS = 3


@dataclass(frozen=True, eq=False, kw_only=True)
class KernelGP(ForeignGP):
    """A foreign GP whose kernel is a private copy of the user's, in float64 on the CPU."""

    kernel: Any

    @property
    def tuned_values(self) -> int:
        """The number of distinct values that shape the kernel."""
        values = [each.detach().ravel() for each in _shape_parameters(self.kernel)]
        return len(torch.cat(values).unique()) if values else 1

    @cached_property
    def terms(self) -> list[Any]:
        """The terms of the kernel's sum that have lengthscales, or else the whole kernel."""
        return [each for each in terms_of(self.kernel) if with_lengthscales(each)] or [self.kernel]

    @torch.no_grad()
    def covariance(self, points: Array | None = None) -> Tensor:
        """Returns the kernel between the points and the rows, or among the rows."""
        others = [] if points is None else [torch.as_tensor(points)]
        return self.kernel(*others, torch.as_tensor(self.inputs)).to_dense().clone()

    @torch.no_grad()
    def correlation_range(self, term: Any = None) -> tuple[float, float]:
        """Returns the nearest and farthest correlations, in one term or in the most useful term."""
        if term is None:
            nearest, farthest = zip(*map(self.correlation_range, self.terms), strict=True)
            return max(nearest), min(farthest)
        correlations = self.normalized(term(torch.as_tensor(self.inputs)).to_dense())
        neighbours = correlations.abs().masked_fill(self.same_setting, 0).amax(1)
        return float(neighbours.median()), float(correlations.min())

    def lengthscale_slopes(self, term: Any = None) -> Array:
        """Returns the likelihood's slopes in the log lengthscales, of one term or of all.

        A kernel without lengthscales, such as a spectral mixture, gives those in its parameters.
        """
        term = self.kernel if term is None else term
        if not (parts := with_lengthscales(term)):
            return self.slopes_in(_shape_parameters(term))
        raws = [part.raw_lengthscale for part in parts]
        with torch.enable_grad():
            stretches = torch.autograd.grad([p.lengthscale.log().sum() for p in parts], raws)
        return self.slopes_in(raws) / torch.cat([each.ravel() for each in stretches]).numpy()

    def slopes_in(self, parameters: Sequence[Tensor]) -> Array:
        """Returns the slopes of log p(y | X) / n in parameters that leave the variance alone."""
        if not parameters:
            return np.zeros(1)
        factor, weights = self.solve(self.covariance())
        # Pairs with Δ = 0 add nothing, but their round-off would swamp a tiny gradient.
        pull = weights.outer(weights) - torch.cholesky_inverse(factor)
        pull.masked_fill_(self.same_setting, 0)
        with torch.enable_grad():
            gram = self.kernel(torch.as_tensor(self.inputs)).to_dense()
            total = (pull * gram).sum() / (2 * len(weights))
            slopes = torch.autograd.grad(total, parameters, materialize_grads=True)
        return torch.cat([each.ravel() for each in slopes]).numpy()


def private_copy(kernel: Any) -> Any:
    """Returns a copy in float64 on the CPU, with slopes for all parameters, frozen or not."""
    return deepcopy(kernel).to("cpu", torch.float64).requires_grad_()


def terms_of(kernel: Any) -> list[Any]:
    """Returns the terms of a sum, which may be scaled as a whole, or else the kernel alone."""
    inner = kernel.base_kernel if isinstance(kernel, kernels.ScaleKernel) else kernel
    if not isinstance(inner, kernels.AdditiveKernel):
        return [kernel]
    return [term for each in inner.kernels for term in terms_of(each)]


def with_lengthscales(kernel: Any) -> list[Any]:
    """Returns all parts of the kernel that have lengthscales of their own."""
    return [part for part in kernel.modules() if getattr(part, "has_lengthscale", False)]


def label_of(kernel: Any) -> str:
    """Names a kernel by its parts, as in "RBFKernel + LinearKernel"."""
    if isinstance(kernel, kernels.ScaleKernel):
        return label_of(kernel.base_kernel)
    if not isinstance(kernel, kernels.AdditiveKernel | kernels.ProductKernel):
        return type(kernel).__name__
    names = [label_of(each) for each in kernel.kernels]
    names[NAMED_PARTS:] = ["…"] * (len(names) > NAMED_PARTS)
    if isinstance(kernel, kernels.AdditiveKernel):
        return " + ".join(names)
    return " × ".join(f"({name})" if " + " in name else name for name in names)


def log10_gradients(given: Any, start: Start, X: Array, y: Array) -> Array:
    """Returns the log10 of the norm of the gradient in the raw lengthscales, for each sample.

    `given` is a kernel, its class, or a function from the dimension to a kernel. X has the shape
    (samples, rows, d).
    """
    _, rows, dimension = X.shape
    kernel, norms, zeros = _started(given, dimension, start), [], np.zeros(rows)
    raws = [part.raw_lengthscale for part in with_lengthscales(kernel)]
    for inputs, targets in zip(X, y, strict=True):
        known: dict[str, Any] = {"noise": START_NOISE, "known_noise": zeros, "prior_mean": zeros}
        gp = KernelGP(inputs=inputs, targets=targets, kernel=kernel, **known)
        try:
            norms.append(dnrm2(gp.slopes_in(raws)))
        except (RuntimeError, IndexError) as error:
            raise InputError(
                f"The kernel {label_of(kernel)} fails on {dimension} inputs ({error}). Give a "
                "function that builds it for each dimension, such as "
                "lambda d: RBFKernel(ard_num_dims=d)."
            ) from error
    return np.array([math.log10(norm) if norm else -math.inf for norm in norms])


def built(given: Any, dimension: int) -> Any:
    """Returns a kernel for so many inputs, from a kernel, its class or a function of d."""
    if not isinstance(given, kernels.Kernel):
        given = given(ard_num_dims=dimension) if isinstance(given, type) else given(dimension)
    if not isinstance(given, kernels.Kernel) or given.batch_shape:
        raise InputError(
            f"A kernel of your own must be a single GPyTorch kernel, not this "
            f"{type(given).__name__}. Give one with no batch shape, or a function that builds one."
        )
    return given


def _started(given: Any, dimension: int, start: Start) -> Any:
    """Returns the kernel for so many inputs, with every lengthscale at the start."""
    kernel, lengthscale = private_copy(built(given, dimension)), start.lengthscale(dimension)
    if not (parts := with_lengthscales(kernel)):
        raise InputError(
            f"The kernel {label_of(kernel)} has no lengthscale, so there is no start to set. "
            "Leave it out, or use diagnose on a model that has it."
        )
    for part in parts:
        limits = part.raw_lengthscale_constraint
        if not ((limits.lower_bound < lengthscale) & (lengthscale < limits.upper_bound)).all():
            raise InputError(
                f"The start {start} is {lengthscale:.3g} at d = {dimension}, which is outside the "
                f"lengthscale constraint of {label_of(part)}. Widen the constraint."
            )
        part.lengthscale = torch.tensor(lengthscale, dtype=torch.float64)
    return kernel


def _shape_parameters(kernel: Any) -> list[Tensor]:
    return [value for name, value in kernel.named_parameters() if "outputscale" not in name]

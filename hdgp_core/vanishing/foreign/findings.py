"""What `diagnose` measures in a foreign GP, and the sentences in which it reports that."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.linalg.blas import dnrm2

from hdgp_core.gp.fitting import UNMOVED_GRADIENT
from hdgp_core.vanishing.foreign.model import ForeignGP, RadialGP
from hdgp_core.vanishing.foreign.repair import RadialReader
from hdgp_core.vanishing.stalling import LEAST_GRADIENTS, FitState

TUNED_MISFIT = 0.1  # training brings yᵀK⁻¹y / n this near to 1
MISMATCH = 30  # a model's variance is this many times from the target's before it is remarked on
MOST_TERMS = 8  # of a sum, that get a sentence each


def state_of(gp: ForeignGP) -> FitState:
    """Measures the model's lengthscale gradient and its kernel matrix."""
    misfit = gp.misfit
    state = FitState(dnrm2(_rescaled(gp, misfit).lengthscale_slopes()), *gp.correlation_range())
    # L-BFGS-B tests each slope alone. Once the variances are tuned, nothing else keeps it going.
    is_at_rest = abs(misfit - 1) < TUNED_MISFIT and state.gradient < UNMOVED_GRADIENT
    if state.is_identity and is_at_rest:
        return replace(state, optimizer="lbfgs", never_moved=True)
    return state


def measurements(gp: ForeignGP, state: FitState) -> list[str]:
    """Returns sentences on the distances or the kernel's terms, the matrix and the gradient."""
    meaning = ""
    if state.never_moved:
        meaning = " The variances are already tuned, so L-BFGS-B takes that for convergence."
    elif _shape(state):
        meaning = " L-BFGS-B needs about {lbfgs:g}, and Adam {adam:g}.".format(**LEAST_GRADIENTS)
    elif state.gradient < LEAST_GRADIENTS["lbfgs"]:
        meaning = " A gradient is also that small at an optimum."
    matrix = (
        "Kernel matrix: a typical row's correlation with its nearest neighbour is "
        f"{state.nearest:.3g}.{_shape(state)}"
    )
    return [
        *([_distances(gp), matrix] if isinstance(gp, RadialGP) else _terms(gp) or [matrix]),
        f"Gradient: its norm in the log lengthscales is {state.gradient:.1e}.{meaning}",
    ]


def faults(reader: Any) -> list[str]:
    """Returns the common causes of a bad fit that show in how the model is built."""
    gp = reader.gp
    size, noise = np.mean((gp.targets - gp.prior_mean) ** 2), gp.noise + gp.known_noise.mean()
    is_radial = isinstance(reader, RadialReader)
    signal = gp.amplitude if is_radial else float(gp.covariance().diagonal().mean())
    expected = signal + noise + (gp.offset_variance if is_radial else 0)
    cure = "Standardize y." if is_radial else "Standardize y, or rescale the kernel's terms."
    found = (_lengthscale_faults(reader) if is_radial else {}) | {
        f"The model expects a variance of {expected:.3g} about its mean, and y has "
        f"{size:.3g}. {cure}": not size / MISMATCH < expected < size * MISMATCH,
        "The model has no noise term, so it must pass through every row.": gp.noise == 0
        and noise < 1e-6 * size,
        "The model explains nearly all of y as noise.": signal < noise / MISMATCH,
    }
    return [fault for fault, present in found.items() if present]


def _rescaled(gp: Any, misfit: float) -> Any:
    """Gives y the size that the model expects, so that its units cannot revive the gradient."""
    residuals = (gp.targets - gp.prior_mean) / math.sqrt(misfit or 1)
    return replace(gp, targets=gp.prior_mean + residuals)


def _shape(state: FitState) -> str:
    if state.is_identity:
        return " The matrix is nearly the identity, so no row says much about another."
    if state.is_constant:
        return " The matrix is nearly constant, so it can hardly tell the rows apart."
    return ""


def _distances(gp: RadialGP) -> str:
    low, high = gp.lengthscales.min(), gp.lengthscales.max()
    ells = f"{low:.3g}" if f"{low:.3g}" == f"{high:.3g}" else f"{low:.3g} to {high:.3g}"
    typical = math.sqrt(2 * gp.inputs.var(0).sum())
    return (
        f"Distances: as the kernel sees its {gp.inputs.shape[1]} input(s), rows lie about "
        f"{typical:.3g} apart, against lengthscales of {ells}. A row's nearest neighbour is "
        f"{math.sqrt(gp.nearest_rho_squared):.3g} lengthscales away."
    )


def _terms(gp: Any) -> list[str]:
    """In a sum, one term can be dead while the others carry the model."""
    from hdgp_core.vanishing.foreign.any_kernel import label_of  # only for a GPyTorch model

    sentences, rescaled = [], _rescaled(gp, gp.misfit)
    for term in gp.terms[:MOST_TERMS] if gp.terms != [gp.kernel] else ():
        state = FitState(dnrm2(rescaled.lengthscale_slopes(term)), *gp.correlation_range(term))
        sentences.append(
            f"In the term {label_of(term)}, a row's correlation with its nearest neighbour is "
            f"{state.nearest:.3g}, and the gradient is {state.gradient:.1e}."
            + " This term is nearly the identity, so it acts as noise."
            * state.is_identity
        )
    return sentences


def _lengthscale_faults(reader: RadialReader) -> dict[str, Any]:
    gp, (low, high) = reader.gp, reader.limits.lengthscales
    spreads = (all_spreads := gp.inputs.std(0))[all_spreads > 0]
    at_bound = (low < high) & ((gp.lengthscales < 1.01 * low) | (gp.lengthscales > 0.99 * high))
    is_shared = len(gp.lengthscales) < len(spreads)
    ignores_spreads = (
        np.ptp(gp.lengthscales) == 0 or (all_spreads > MISMATCH * gp.lengthscales).any()
    )
    ratio = spreads.max() / spreads.min()
    return {
        "One lengthscale serves all inputs, so no input can be switched off.": is_shared,
        f"The inputs' spreads differ {ratio:.2g}-fold, and their lengthscales do not follow. "
        "Scale the inputs.": ratio > MISMATCH and ignores_spreads,
        f"{at_bound.sum()} lengthscale(s) sit on a bound.": at_bound.any(),
    }

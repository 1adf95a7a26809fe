"""The likelihood's matrix work, on lower triangles alone.

On the CPU it goes to SciPy's BLAS, whose symmetric and triangular routines do half the work of
torch's general ones. On Intel's processors, torch's MKL is the quicker at factoring and inverting.
Results are column-major, as LAPACK wants them.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import numpy as np
import torch
from scipy.linalg import blas, lapack
from threadpoolctl import ThreadpoolController
from torch import Tensor

from hdgp_core.arrays import Array
from hdgp_core.gp.device import processor_name

PREFERS_MKL = torch.backends.mkl.is_available() and "Intel" in processor_name()
FEWEST_MKL_ROWS = 150  # below it, torch's overhead takes the gain
MOST_BLAS_ROWS = 1200  # SciPy holds the GIL, so longer calls would stall other visitors
SMALLEST_SPLIT = 120
FEWEST_LOOPED_ROWS = 48  # smaller matrices are quicker as one of torch's batches

# Once glibc has seen a block this large freed, it keeps smaller ones for reuse. Otherwise it gives
# each step's matrices back to the system, and faulting them in again can double the time.
np.empty(30_000_000, np.uint8)


def _suits_blas(matrix: Tensor, most_rows: float = MOST_BLAS_ROWS) -> bool:
    return matrix.is_cpu and 0 < matrix.shape[0] <= most_rows and not matrix.requires_grad


def _suits_mkl(matrix: Tensor) -> bool:
    return PREFERS_MKL and matrix.shape[0] >= FEWEST_MKL_ROWS


def lower_squared_distances(points: Tensor) -> Tensor:
    """‖x - x'‖² below a zero diagonal, for centred points. Round-off may take it under zero.

    What lies above the diagonal is finite, but no use.
    """
    if not _suits_blas(points):
        norms = points.square().sum(1)
        return (norms[:, None] + norms).addmm_(points, points.mT, alpha=-2).fill_diagonal_(0)
    products = blas.dsyrk(-2, points.numpy().T, trans=1, lower=1)
    ones, norms = np.ones(len(products)), -0.5 * products.diagonal()
    return torch.from_numpy(blas.dsyr2(1, ones, norms, lower=1, a=products, overwrite_a=1))


def lower_products(features: Tensor) -> Tensor:
    """The lower triangle of features·featuresᵀ. What lies above it is finite, but no use."""
    if not _suits_blas(features):
        return features @ features.mT
    return torch.from_numpy(blas.dsyrk(1, features.numpy().T, trans=1, lower=1))


def lower_forms(lower: Tensor, columns: Tensor) -> Tensor:
    """vᵀAv for each column v, from the lower triangle of a symmetric A with zeros above it."""
    if _suits_blas(lower):
        halves = torch.from_numpy(
            blas.dtrmm(2, lower.numpy(), columns.numpy().T, side=1, lower=1).T
        )
    else:
        halves = 2 * lower @ columns
    return halves.addcmul_(lower.diagonal()[:, None], columns, value=-1).mul_(columns).sum(0)


def cholesky(lower: Tensor, shift: float) -> Tensor | None:
    """The factor of a symmetric matrix plus shift·I, or None if that is not positive definite."""
    if _suits_mkl(lower) or not _suits_blas(lower, 1.5 * MOST_BLAS_ROWS):
        factor, failure = _torch_cholesky(lower, shift)
        return None if failure or not factor.diagonal().isfinite().all() else factor
    matrix = np.array(lower.numpy(), order="F")
    diagonal = matrix.ravel("F")[:: len(matrix) + 1]
    diagonal += shift
    failure = lapack.dpotrf(matrix, lower=1, overwrite_a=1)[1]
    return None if failure or not np.isfinite(diagonal[-1]) else torch.from_numpy(matrix)


def solve(factor: Tensor, right: Tensor) -> Tensor:
    """K⁻¹·right, for a vector or a matrix, given K's Cholesky factor."""
    if right.ndim == 1 and _suits_blas(factor, np.inf) and not right.requires_grad:
        whitened = blas.dtrsv(factor.numpy(), right.numpy(), lower=1)
        return torch.from_numpy(blas.dtrsv(factor.numpy(), whitened, lower=1, trans=1))
    if _suits_blas(factor) and not right.requires_grad:
        return torch.from_numpy(lapack.dpotrs(factor.numpy(), right.numpy(), lower=1)[0])
    return torch.cholesky_solve(right if right.ndim > 1 else right[:, None], factor).view_as(right)


def inverse_diagonal(factor: Tensor) -> Tensor:
    if not _suits_blas(factor, 2.1 * MOST_BLAS_ROWS):  # it works by halves
        return torch.cholesky_inverse(factor).diagonal()
    return torch.from_numpy(_inverted_triangle(factor.numpy())).square_().sum(0)


def lower_surprise(factor: Tensor, alpha: Tensor) -> Tensor:
    """The lower triangle of K⁻¹ - ααᵀ, with zeros above it."""
    if not _suits_blas(factor):
        return torch.cholesky_inverse(factor).addr_(alpha, alpha, alpha=-1).tril_()
    if _suits_mkl(factor):
        inverse = torch.cholesky_inverse(factor).tril_().numpy()
    else:
        inverse = lapack.dlauum(_inverted_triangle(factor.numpy()), lower=1, overwrite_c=1)[0]
    return torch.from_numpy(blas.dsyr(-1, alpha.numpy(), lower=1, a=inverse, overwrite_a=1))


def pair_sums(lower: Tensor, X: Tensor) -> Tensor:
    """Σ w·Δ² over all pairs, for each column of X, from the weights below the diagonal.

    It is one matrix product, with no n×n×d array. Both may be batches. The diagonal is overwritten.
    """
    if not _suits_blas(lower if lower.ndim == 2 else lower[0]):
        diagonal = lower.diagonal(dim1=-2, dim2=-1).zero_()
        diagonal.sub_(lower.sum(-1) + lower.sum(-2), alpha=0.5)
        return -2 * (lower @ X).mul_(X).sum(-2)
    weights, columns = lower.numpy(), X.numpy().mT
    ones, places = np.ones(weights.shape[-1], weights.dtype), np.arange(weights.shape[-1])
    weights[..., places, places] = 0  # or its round-off would swamp a tiny sum
    weights[..., places, places] = -0.5 * (ones @ weights + weights @ ones)
    multiply = blas.dtrmm if weights.itemsize == 8 else blas.strmm

    def sums(weights: Array, columns: Array) -> Array:
        return np.einsum("kn,kn->k", multiply(-2, weights, columns, side=1, lower=1), columns)

    if lower.ndim == 2:
        return torch.from_numpy(sums(weights, columns))
    return torch.from_numpy(np.array(list(map(sums, weights, columns))))


def lower_surprises(matrices: Tensor, targets: Tensor) -> Tensor:
    """`lower_surprise` for a batch of small K, in either precision, perhaps in its place."""
    if not _suits_blas(matrices[0]):
        inverses = torch.cholesky_inverse(torch.linalg.cholesky(matrices))
        alphas = inverses @ targets[..., None]
        return inverses.addcmul_(alphas, alphas.mT, value=-1).tril_()
    batch = matrices.contiguous().numpy().mT  # LAPACK's layout, so that all works in place
    factorize, square = lapack.get_lapack_funcs(("potrf", "lauum"), (batch,))
    divide, times, add_outer = blas.get_blas_funcs(("trsm", "symv", "syr"), (batch,))
    identity = np.eye(batch.shape[1], dtype=batch.dtype, order="F")
    for matrix, y in zip(batch, targets.numpy(), strict=True):
        factorize(matrix, lower=1, clean=0, overwrite_a=1)
        matrix[:] = divide(1, matrix, identity, lower=1)
        square(matrix, lower=1, overwrite_c=1)
        add_outer(-1, times(1, matrix, y, lower=1), lower=1, a=matrix, overwrite_a=1)
    return torch.from_numpy(batch)


def batched_cholesky(matrices: Tensor, shifts: Tensor | float = 0.0) -> Tensor:
    """Of each matrix plus its shift, (b, 1), times I.

    A failure gives NaN. Raising an error would mean waiting for the device at every call.
    """
    if not _suits_loop(matrices):
        factors, failures = _torch_cholesky(matrices.mT, shifts)
        if factors.is_cpu and not failures.any():
            return factors
        return factors + torch.where(failures > 0, torch.nan, 0.0)[:, None, None]
    factors = _shifted(matrices.mT, shifts)  # symmetric, so this copies in order
    for matrix in factors.numpy():
        if lapack.dpotrf(matrix, lower=1, overwrite_a=1)[1]:
            matrix[:] = np.nan
    return factors


def batched_inverse(factors: Tensor) -> Tensor:
    """Each K⁻¹, whole, from its Cholesky factor. This too never waits for the device."""
    if _suits_loop(factors):
        inverses = np.empty(factors.shape)
        for factor, inverse in zip(factors.numpy(), inverses, strict=True):
            lower = lapack.dlauum(_inverted_triangle(factor), lower=1, overwrite_c=1)[0]
            np.add(lower, lower.T, out=inverse)
            np.fill_diagonal(inverse, lower.diagonal())
        return torch.from_numpy(inverses)
    if factors.is_cpu and factors.shape[-1] >= FEWEST_LOOPED_ROWS:
        return torch.cholesky_inverse(factors).mT  # symmetric, and row-major like the kernels
    identity = torch.eye(factors.shape[-1], dtype=factors.dtype, device=factors.device)
    roots = torch.linalg.solve_triangular(factors, identity, upper=False)
    return roots.mT @ roots


def quadratic_forms(matrices: Tensor, vectors: Tensor) -> Tensor:
    """vᵀAv for each row v of `vectors`, (b, k, n), and symmetric matrices A, (b, n, n)."""
    if not _suits_loop(matrices):
        return ((vectors @ matrices) * vectors).sum(-1)
    multiply = blas.dtrmm if matrices.dtype == torch.float64 else blas.strmm
    forms = []
    for matrix, rows in zip(matrices.numpy(), vectors.contiguous().numpy(), strict=True):
        halves = multiply(2, matrix.T, rows.T, lower=1).T  # this counts the diagonal twice
        halves -= rows * matrix.diagonal()
        forms.append(np.einsum("kn,kn->k", halves, rows))
    return torch.from_numpy(np.array(forms))


def _suits_loop(batch: Tensor) -> bool:
    suits_size = FEWEST_LOOPED_ROWS <= batch.shape[-1] <= MOST_BLAS_ROWS
    return suits_size and batch.is_cpu and not batch.requires_grad and not PREFERS_MKL


def _shifted(matrices: Tensor, shifts: Tensor | float) -> Tensor:
    """A column-major copy, with more on its diagonal."""
    copy = matrices.mT.clone(memory_format=torch.contiguous_format).mT
    copy.diagonal(dim1=-2, dim2=-1).add_(shifts)
    return copy


def _torch_cholesky(lower: Tensor, shifts: Tensor | float) -> tuple[Tensor, Tensor]:
    """With LAPACK's failure codes. In place where it can be, which saves a third."""
    matrices = _shifted(lower, shifts)
    if matrices.requires_grad or not matrices.is_cpu:
        return torch.linalg.cholesky_ex(matrices)
    failures = matrices.new_zeros(matrices.shape[:-2], dtype=torch.int32)
    return torch.linalg.cholesky_ex(matrices, out=(matrices, failures))


def _inverted_triangle(lower: Array) -> Array:
    """By halves, then by solving for the identity. Each is quicker than LAPACK's own routine."""
    if len(lower) < SMALLEST_SPLIT:
        return blas.dtrsm(1, lower, np.eye(len(lower), order="F"), lower=1, overwrite_b=1)
    half, inverse = len(lower) // 2, np.empty_like(lower, order="F")
    inverse[:half, half:] = 0
    inverse[:half, :half] = first = _inverted_triangle(lower[:half, :half])
    inverse[half:, half:] = second = _inverted_triangle(lower[half:, half:])
    corner = blas.dtrmm(-1, first, lower[half:, :half], side=1, lower=1)
    inverse[half:, :half] = blas.dtrmm(1, second, corner, lower=1, overwrite_b=1)
    return inverse


_guard, _users, _limit = threading.Lock(), 0, ExitStack()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Idle BLAS threads spin, and starve torch's. The limit is process-wide, so users count in."""
    global _users
    with _guard:
        if not _users:
            _limit.enter_context(_libraries().limit(limits=1))
        _users += 1
    try:
        yield
    finally:
        with _guard:
            _users -= 1
            if not _users:
                _limit.close()


@cache
def _libraries() -> Any:
    return ThreadpoolController().select(user_api="blas")

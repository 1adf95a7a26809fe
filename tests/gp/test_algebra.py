import numpy as np
import pytest
import torch
from scipy.stats import multivariate_normal
from threadpoolctl import threadpool_info, threadpool_limits

from hdgp_core.gp import algebra, calibration
from hdgp_core.gp.dataset import Dataset
from hdgp_core.gp.kernels import Matern52
from hdgp_core.gp.likelihood import Likelihood


@pytest.fixture(params=[False, True], ids=["scipy", "mkl"])
def either_library(request, monkeypatch):
    monkeypatch.setattr(algebra, "PREFERS_MKL", request.param)


def test_the_blas_route_and_torchs_give_one_likelihood(either_library, rng, monkeypatch):
    X = rng.random((300, 7))
    X[5] = X[200]
    data = Dataset.of(X, rng.normal(size=300))
    kernel = Matern52(data.tensor(rng.uniform(0.3, 2, 7)), 1.7)
    quick = Likelihood(data)(kernel, 0.05)
    monkeypatch.setattr(algebra, "MOST_BLAS_ROWS", 0)
    torch.testing.assert_close(vars(quick), vars(Likelihood(data)(kernel, 0.05)))


def test_a_factor_reads_the_lower_triangle_and_refuses_what_has_none(either_library, rng):
    roots, y = rng.normal(size=(200, 200)), rng.normal(size=200)
    matrix = roots @ roots.T
    lower = torch.tensor(np.tril(matrix))
    factor = algebra.cholesky(lower, 1.0)
    np.testing.assert_allclose(factor, np.linalg.cholesky(matrix + np.eye(200)), atol=1e-10)
    np.testing.assert_allclose(
        (matrix + np.eye(200)) @ algebra.solve(factor, torch.tensor(y)).numpy(), y
    )
    np.testing.assert_array_equal(lower, np.tril(matrix))
    assert algebra.cholesky(lower, -100.0) is None
    lower[150, 3] = torch.nan
    assert algebra.cholesky(lower, 1.0) is None


@pytest.mark.parametrize("rows", [7, 130])
def test_the_batched_algebra_is_torchs(either_library, rows, rng):
    roots, vectors = torch.tensor(rng.normal(size=(2, 2, rows, rows)))
    matrices = roots @ roots.mT
    factors = algebra.batched_cholesky(matrices, torch.tensor([[1.0], [-1e6]]))
    assert factors[1].isnan().all() and algebra.batched_inverse(factors)[1].isnan().any()
    inverse = torch.linalg.inv(matrices[:1] + torch.eye(rows))
    torch.testing.assert_close(algebra.batched_inverse(factors[:1]), inverse)
    forms = torch.einsum("bki,bij,bkj->bk", vectors, matrices, vectors)
    torch.testing.assert_close(algebra.quadratic_forms(matrices, vectors), forms)


@pytest.mark.parametrize("route", [calibration._by_tridiagonal, calibration._by_eigenvalues])
def test_calibrations_sweep_is_the_gaussian_density(route, rng):
    roots, y, ratios = rng.normal(size=(9, 4)), rng.normal(size=9), np.array([1e-3, 0.5, 40])
    misfits, volumes = route(torch.tensor(roots @ roots.T), torch.tensor(y), ratios)
    laws = [multivariate_normal(cov=roots @ roots.T + ratio * np.eye(9)) for ratio in ratios]
    ours = -(misfits + volumes + 9 * np.log(2 * np.pi)) / 2
    np.testing.assert_allclose(ours, [law.logpdf(y) for law in laws])


def test_the_thread_limit_lasts_until_its_last_user_leaves():
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    first, second = algebra.one_blas_thread(), algebra.one_blas_thread()
    with threadpool_limits(2, "blas"):
        before = threads()
        first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
        assert threads() == {1}
        second.__exit__(None, None, None)
        assert threads() == before

"""A fit behind BoTorch's and scikit-learn's interfaces."""

import warnings

import numpy as np
import pytest
import torch

import hdgp_core as hd


@pytest.fixture
def se_fit(smooth):
    return hd.fit(*smooth, "optimized", kernel="se", steps=30)


def gpytorch_twin(fit, X, y):
    """The same GP, built by BoTorch and GPyTorch alone."""
    from botorch.models import SingleTaskGP
    from gpytorch import kernels, likelihoods, means

    (member,) = fit.hyperparameters["members"]
    kernel = kernels.ScaleKernel(kernels.RBFKernel(ard_num_dims=3)).double()
    likelihood, mean = likelihoods.GaussianLikelihood().double(), means.ConstantMean().double()
    kernel.base_kernel.lengthscale = torch.tensor(fit.lengthscales)
    kernel.outputscale, likelihood.noise, mean.constant = torch.tensor(
        np.array([member["amplitude"], fit.noise_variance, fit.hyperparameters["mean"]])
    )
    rows = torch.tensor(X), torch.tensor(y)[:, None]
    with warnings.catch_warnings(action="ignore"):
        return SingleTaskGP(*rows, None, likelihood, kernel, mean, outcome_transform=None).eval()


@torch.no_grad()
def test_conditioning_and_fantasies_match_gpytorch(se_fit, smooth):
    from botorch.sampling import SobolQMCNormalSampler

    X = torch.tensor(smooth[0] * 1.1)
    results = []
    for model in (se_fit.to_botorch(), gpytorch_twin(se_fit, *smooth)):
        model.posterior(X[:1])  # GPyTorch conditions only once it has predicted
        model = model.condition_on_observations(X[:2], X.new_tensor([[95.0], [111.0]]))
        sampler = SobolQMCNormalSampler(torch.Size([4]), seed=0)
        fantasy = model.fantasize(X[2:8].view(3, 2, 3), sampler)
        assert fantasy.batch_shape == (4, 3)
        law = fantasy.posterior(X[:5]).distribution
        results.append((law.mean, law.covariance_matrix))
    for ours, theirs in zip(*results, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-7)


def test_knowledge_gradient_runs_on_the_refined_average(smooth):
    from botorch.acquisition import qKnowledgeGradient
    from botorch.optim import optimize_acqf

    X, y = smooth
    acquisition = qKnowledgeGradient(hd.fit(X[:15], y[:15]).to_botorch(), num_fantasies=4)
    bounds = torch.tensor(np.array([X.min(0), X.max(0)]))
    options = {"maxiter": 5, "seed": 0, "num_inner_restarts": 2, "raw_inner_samples": 16}
    with warnings.catch_warnings(action="ignore"):
        point, worth = optimize_acqf(acquisition, bounds, 1, 2, 8, options=options)
    assert point.shape == (1, 3) and y[:15].max() - 2 < worth < y.max() + 10


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (torch.ones(4, 1), "one column for each input"),
        (torch.ones(3), "shape"),
        (torch.ones(4, 3, dtype=torch.int64), "floats"),
        (np.ones((4, 3)), "floats"),
    ],
)
def test_the_botorch_model_refuses_points_of_another_width_or_type(se_fit, X, message):
    with pytest.raises(hd.InputError, match=message):
        se_fit.to_botorch().posterior(X)


def test_the_regressors_covariance_is_gpytorchs_and_its_samples_have_it(smooth):
    regressor = hd.Regressor("optimized", kernel="se", steps=30).fit(*smooth)
    new = smooth[0][:4] * 1.3
    mean, covariance = regressor.predict(new, return_cov=True)
    twin = gpytorch_twin(regressor.fit_, *smooth)
    law = twin.posterior(torch.tensor(new), observation_noise=True).distribution
    np.testing.assert_allclose(covariance, law.covariance_matrix.detach(), rtol=1e-5, atol=1e-7)
    samples = regressor.sample_y(new, 20_000, random_state=1)
    np.testing.assert_allclose(samples.mean(1), mean, rtol=1e-3)
    np.testing.assert_allclose(np.cov(samples), covariance, atol=0.04 * covariance.max())
    np.testing.assert_array_equal(samples, regressor.sample_y(new, 20_000, random_state=1))

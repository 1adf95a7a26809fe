"""`hd.diagnose`, on models as their libraries' tutorials write them."""

import pickle
import warnings
from dataclasses import replace

import gpytorch
import numpy as np
import pandas as pd
import pytest
import torch
from botorch.fit import fit_gpytorch_mll
from botorch.models import ModelListGP, SingleTaskGP, SingleTaskVariationalGP
from botorch.models.transforms import Log, Normalize
from botorch.models.utils.gpytorch_modules import get_matern_kernel_with_gamma_prior
from gpytorch import kernels
from gpytorch.mlls import ExactMarginalLogLikelihood
from sklearn.compose import TransformedTargetRegressor
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as sk
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import hdgp_core as hd
from hdgp_core.vanishing.foreign.gpytorch_reader import gpytorch_reader
from hdgp_core.vanishing.foreign.sklearn_reader import SklearnReader

pytestmark = pytest.mark.filterwarnings(
    "ignore::botorch.exceptions.InputDataWarning", "ignore::sklearn.exceptions.ConvergenceWarning"
)


class Tutorial(gpytorch.models.ExactGP):
    def __init__(self, X, y, kernel, features=None):
        super().__init__(X, y, gpytorch.likelihoods.GaussianLikelihood())
        self.trend, self.kernel, self.features = gpytorch.means.ConstantMean(), kernel, features

    def forward(self, x):
        x = self.features(x) if self.features else x
        return gpytorch.distributions.MultivariateNormal(self.trend(x), self.kernel(x))


def rows_of(count, inputs, seed=0):
    X = np.random.default_rng(seed).random((count, inputs))
    return X, np.sin(4 * X[:, 0]) + X[:, 1]


def tensors(count, inputs):
    return tuple(map(torch.tensor, rows_of(count, inputs)))


def fitted_botorch(X, y, **options):
    model = SingleTaskGP(torch.tensor(X), torch.tensor(y)[:, None], **options)
    objective = ExactMarginalLogLikelihood(model.likelihood, model)
    fit_gpytorch_mll(objective, optimizer_kwargs={"options": {"maxiter": 40}})
    return model


def relative_rmse(predicted, y):
    predicted = predicted.detach().numpy() if torch.is_tensor(predicted) else predicted
    return np.sqrt(np.mean((predicted.ravel() - y) ** 2) / y.var())


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_a_dead_gpytorch_model_is_repaired_as_it_is_built_and_left_untouched(dtype):
    X, y = (each.to(dtype) for each in tensors(60, 150))
    model = Tutorial(X, y, kernels.ScaleKernel(kernels.RBFKernel(ard_num_dims=150))).to(dtype)
    before = {name: value.clone() for name, value in model.state_dict().items()}
    diagnosis = hd.diagnose(model)
    assert diagnosis.status == "dead" and diagnosis.conclusive
    assert all(word in str(diagnosis) for word in ("identity", "Gradient", "lengthscales of 0.693"))
    with warnings.catch_warnings(action="error"):
        better = diagnosis.repaired()
    X_new, y_new = rows_of(100, 150, seed=1)
    assert relative_rmse(better(torch.tensor(X_new).to(dtype)).mean, y_new) < 0.1
    assert type(better) is Tutorial and better.state_dict().keys() == before.keys()
    assert model.training
    torch.testing.assert_close(dict(model.state_dict()), before, rtol=0, atol=0)


def test_a_prior_that_kills_the_fit_is_lifted_aloud_and_the_transforms_stay():
    X, y = rows_of(60, 200)
    kernel = get_matern_kernel_with_gamma_prior(200)
    transforms = {"input_transform": Normalize(200), "outcome_transform": Log()}
    diagnosis = hd.diagnose(fitted_botorch(50 * X, np.exp(y), covar_module=kernel, **transforms))
    assert diagnosis.status == "dead"
    with pytest.warns(UserWarning, match="no priors"):
        better = diagnosis.repaired()
    X_new, y_new = rows_of(100, 200, seed=1)
    median = better.posterior(torch.tensor(50 * X_new))._posterior.mean  # of log y
    assert type(better) is SingleTaskGP and relative_rmse(median, y_new) < 0.1


def test_a_fit_that_lbfgs_left_at_rest_just_above_its_tolerance_is_dead_for_it():
    kernel = kernels.ScaleKernel(kernels.RBFKernel(ard_num_dims=75))
    diagnosis = hd.diagnose(fitted_botorch(*rows_of(40, 75), covar_module=kernel))
    assert np.ptp(kernel.base_kernel.lengthscale.detach().numpy()) < 0.01
    assert diagnosis.gradient > 1e-5 and diagnosis.dead_for == ("lbfgs",)


def test_botorchs_default_is_healthy_only_with_its_inputs_scaled():
    X, y = rows_of(40, 10)
    scaled = hd.diagnose(fitted_botorch(500 * X, y, input_transform=Normalize(10)))
    assert scaled.status == "healthy"
    assert hd.diagnose(fitted_botorch(500 * X, y)).status == "dead"


def test_noise_learned_by_heart_is_not_healthy(rng):
    diagnosis = hd.diagnose(fitted_botorch(rng.random((50, 40)), rng.normal(size=50)))
    assert diagnosis.status == "poor" and diagnosis.error > 0.9
    assert "no signal" in str(diagnosis)


def test_a_gross_error_is_named_and_does_not_pass_for_noise():
    X, y = rows_of(40, 2)
    y[5] = -99
    diagnosis = hd.diagnose(fitted_botorch(X, y))
    assert diagnosis.status != "healthy" and diagnosis.reference_error < 0.1
    assert "row(s) [5]" in str(diagnosis)


def test_a_dead_pipeline_on_z_scores_is_repaired_fitted_or_not():
    X, y = rows_of(60, 60)
    frame = pd.DataFrame(X).add_prefix("x")
    model = make_pipeline(StandardScaler(), GaussianProcessRegressor(sk.RBF(1.0)))
    assert hd.diagnose(model, frame, y + 50).status == "dead"
    assert not hasattr(model[-1], "X_train_")
    before = pickle.dumps(model.fit(frame, y + 50))
    with pytest.warns(UserWarning, match="one lengthscale for each input"):
        better = hd.diagnose(model).repaired()
    X_new, y_new = rows_of(100, 60, seed=1)
    assert relative_rmse(better.predict(pd.DataFrame(X_new).add_prefix("x")), y_new + 50) < 0.1
    assert pickle.dumps(model) == before and better[-1].optimizer == model[-1].optimizer


def test_one_lengthscale_for_many_idle_inputs_is_poor():
    regressor = GaussianProcessRegressor(1 * sk.RBF(2.0) + sk.WhiteKernel(0.1))
    model = TransformedTargetRegressor(regressor, transformer=StandardScaler())
    diagnosis = hd.diagnose(model.fit(*rows_of(60, 20)))
    assert diagnosis.status == "poor" and "One lengthscale serves all" in str(diagnosis)


def test_a_repair_keeps_bounds_that_do_no_harm_and_takes_rows_that_the_model_lacks():
    bounded = kernels.RBFKernel(3, lengthscale_constraint=gpytorch.constraints.Interval(0.1, 20))
    model = Tutorial(None, None, kernels.ScaleKernel(bounded))
    X, y = rows_of(40, 3)
    better = hd.diagnose(model, X, y + np.random.default_rng(1).normal(0, 0.1, 40)).repaired()
    assert 15 < better.kernel.base_kernel.lengthscale.max() <= 20 and model.train_inputs is None


def test_a_few_rows_settle_nothing():
    X, y = rows_of(8, 2)
    diagnosis = hd.diagnose(GaussianProcessRegressor(sk.RBF(0.5), normalize_y=True), X, y)
    assert not diagnosis.conclusive and "cannot settle" in str(diagnosis)


@pytest.mark.parametrize(
    "kernel",
    [
        kernels.RBFKernel(2, active_dims=[0, 2]),
        kernels.MaternKernel(0.5, ard_num_dims=3),
        kernels.MaternKernel(1.5),
        kernels.MaternKernel(2.5, ard_num_dims=3),
        kernels.RQKernel(ard_num_dims=3),
    ],
)
def test_the_likelihood_its_gradient_and_predictions_are_gpytorchs(kernel):
    X, y = tensors(20, 3)
    model = Tutorial(X, y, kernels.ScaleKernel(kernel), lambda x: 3 * x).double()
    model.trend.constant = 0.3
    value = ExactMarginalLogLikelihood(model.likelihood, model)(model(X), y)
    raws = [kernel.raw_lengthscale, model.kernel.raw_outputscale, model.likelihood.raw_noise]
    by_raw = torch.cat([each.flatten() for each in torch.autograd.grad(value, raws)])
    gp = gpytorch_reader(model, None, None).gp
    ours, slopes = gp.likelihood()
    assert ours == pytest.approx(value.item(), rel=1e-6)
    np.testing.assert_allclose(slopes, by_raw * 2 * np.log(2), rtol=1e-3)  # ∂raw/∂log at raw = 0
    expected = model.eval()(X / 2).mean.detach()
    np.testing.assert_allclose(gp.predict(gp.inputs / 2) + 0.3, expected, rtol=1e-5)


def test_the_likelihood_and_its_gradient_are_scikit_learns():
    kernel = 2.0 * sk.Matern([0.5, 1, 2], nu=1.5) + sk.WhiteKernel(0.1) + sk.ConstantKernel(3.0)
    alpha = np.linspace(0.01, 0.2, 20)
    model = GaussianProcessRegressor(kernel, alpha=alpha, optimizer=None, normalize_y=True)
    value, slopes = model.fit(*rows_of(20, 3)).log_marginal_likelihood(kernel.theta, True)
    gp = SklearnReader(model, None, None).gp
    assert gp.likelihood()[0] == pytest.approx(value / 20)
    np.testing.assert_allclose(gp.likelihood()[1], slopes[[1, 2, 3, 0, 4]] / 20)
    assert replace(gp, offset_variance=0.0).likelihood()[0] != pytest.approx(value / 20)


def unreadable_models():
    X, y = tensors(20, 3)
    single, column = SingleTaskGP(X, y[:, None]), y[:, None]
    selecting = make_pipeline(SelectKBest(f_regression, k=2), GaussianProcessRegressor())
    yield Tutorial(X, y, kernels.RBFKernel(), torch.nn.Linear(3, 2).double()), "deep kernel"
    yield Tutorial(X, y, kernels.RBFKernel(batch_shape=torch.Size([2]))), "batch"
    yield Tutorial(X, y, kernels.RBFKernel(ard_num_dims=5)), "fails on its own rows"
    yield Tutorial(None, None, kernels.RBFKernel()), "X and y"
    yield SingleTaskGP(X, torch.cat([column, -column], 1)), "several outputs"
    yield ModelListGP(single, single), "each of model.models"
    yield SingleTaskVariationalGP(X, column), "exact GP"
    yield GaussianProcessRegressor(), "X and y"
    yield GaussianProcessRegressor(sk.DotProduct(), alpha=1).fit(X, y), "DotProduct"
    yield GaussianProcessRegressor(sk.RBF() * sk.RBF(), alpha=1).fit(X, y), r"RBF \* RBF"
    yield GaussianProcessRegressor(alpha=1).fit(X, X), "3 outputs"
    yield selecting.fit(X, y), "learns from y"
    yield Ridge(), "Ridge"
    yield "model.pkl", "cannot read a str"


def test_what_it_cannot_read_is_refused_by_name():
    for model, cause in unreadable_models():
        with pytest.raises(hd.InputError, match=cause):
            pytest.fail(f"{cause}: {hd.diagnose(model)}")


def test_a_fast_wave_that_was_taken_for_noise_is_repaired(rng):
    years = np.append(np.linspace(1990, 2020, 90), rng.uniform(1990, 2020, 100))[:, None]
    y = np.sin(2.5 * years[:, 0]) + 0.1 * rng.normal(size=190)
    with warnings.catch_warnings(action="ignore"):
        model = GaussianProcessRegressor(sk.RBF(30.0) + sk.WhiteKernel()).fit(years[:90], y[:90])
        better = hd.diagnose(model).repaired()
    assert model.score(years[90:], y[90:]) < 0.1 and better.score(years[90:], y[90:]) > 0.9


def test_a_repair_that_falls_short_says_so(smooth, monkeypatch):
    model = GaussianProcessRegressor(sk.RBF([1e-3, 1e-7, 1e-3]), optimizer=None).fit(*smooth)
    monkeypatch.setattr("hdgp_core.vanishing.foreign.repair._optimized", lambda *_: diagnosis.gp)
    diagnosis = hd.diagnose(model)
    assert "Scale the inputs" in str(diagnosis)
    with pytest.warns(UserWarning, match="fell short"):
        diagnosis.repaired()


def test_a_sum_of_kernels_has_gpytorchs_gradient_and_predictions():
    X, y = tensors(20, 3)
    parts = [kernels.RBFKernel(2, active_dims=[0, 2]), kernels.PeriodicKernel()]
    kernel = kernels.ScaleKernel(parts[0]) + parts[1] * kernels.LinearKernel(active_dims=[1])
    model = Tutorial(X, y, kernel).double()
    value = ExactMarginalLogLikelihood(model.likelihood, model)(model(X), y)
    by_raw = torch.autograd.grad(value, [part.raw_lengthscale for part in parts])
    gp = gpytorch_reader(model, None, None).gp
    expected = torch.cat(by_raw, 1)[0] * 2 * np.log(2)  # ∂raw/∂log at raw = 0
    np.testing.assert_allclose(gp.lengthscale_slopes(), expected, rtol=1e-5)
    np.testing.assert_allclose(gp.predict(gp.inputs / 2), model.eval()(X / 2).mean.detach())


def test_a_dead_sum_is_named_term_by_term_drawn_and_repaired():
    X, y = tensors(50, 150)
    terms = (kernels.ScaleKernel(kernels.RBFKernel(150)) for _ in range(2))
    model = SingleTaskGP(X, y[:, None], covar_module=kernels.AdditiveKernel(*terms))
    diagnosis = hd.diagnose(model)
    assert "lbfgs" in diagnosis.dead_for and str(diagnosis).count("acts as noise") == 2
    np.testing.assert_allclose(diagnosis.plot("matrix").data[0].z, np.eye(20), atol=1e-4)
    yours, ours = (trace.y for trace in diagnosis.plot().data if trace.mode == "markers")
    standardized = model.train_targets.numpy()
    assert relative_rmse(yours, standardized) > 0.9 > relative_rmse(ours, standardized)
    assert "Dead for" in diagnosis._repr_html_()
    X_new, y_new = rows_of(100, 150, seed=1)
    assert relative_rmse(diagnosis.repaired().posterior(torch.tensor(X_new)).mean, y_new) < 0.3
    assert not model.covar_module.kernels[0].base_kernel.raw_lengthscale.any()

"""A small piece of work for each path that can run on a GPU. Each gives numbers to compare."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch

from hdgp_core.ahgp.checkpoints import Checkpoint
from hdgp_core.ahgp.recipes import PRESETS
from hdgp_core.ahgp.training.loop import train
from hdgp_core.arrays import Array
from hdgp_core.campaign.study import Study
from hdgp_core.errors import NumericalError
from hdgp_core.gp.dataset import as_array
from hdgp_core.gp.device import pick_device
from hdgp_core.models.fit import Fit
from hdgp_core.models.methods import MOST_ROWS, fit
from hdgp_core.starts import parse_start
from hdgp_core.vanishing.diagnosis import diagnose
from hdgp_core.vanishing.gradients import KernelStart, gradient_curves

POINTS = 9


def example_table(rows: int, inputs: int = 4, cycles: int = 0) -> tuple[Array, Array]:
    """Returns a small X and y. The last input is skewed, so that input warps are fitted too."""
    rng = np.random.default_rng(0)
    X = rng.random((rows, inputs))
    y = np.sin(3 * X[:, 0]) + X[:, 1] * X[:, -1] + np.sin(2 * np.pi * cycles * X[:, 1])
    X[:, -1] = np.exp(5 * X[:, -1])
    return X, y + 0.05 * rng.normal(size=rows)


def fitted(method: str, rows: int = 60, cycles: int = 0, **options: Any) -> Array:
    """Returns a fit's importances, and its predictions as fitted, reloaded and through BoTorch."""
    X, y = example_table(rows, cycles=cycles)
    model, points = fit(X, y, method, **options), X[:POINTS] + 0.01
    with TemporaryDirectory() as folder:
        model.save(Path(folder) / "fit.json")
        reloaded = Fit.load(Path(folder) / "fit.json").predict(points)[0]
    of_botorch = as_array(model.to_botorch().posterior(torch.tensor(points)).mean[:, 0])
    return np.concatenate([*model.predict(points), reloaded, of_botorch, model.importances])


def proposed(**options: Any) -> Array:
    """Returns a study's predictions after it has proposed a batch.

    The proposals themselves are not compared, since round-off can move them to another peak.
    """
    X, y = example_table(15, 3)
    study = Study(np.column_stack([X.min(0), X.max(0)]), **options)
    study.tell(X, np.append(y[:-1], np.nan))
    study.ask(2)
    if len(study.failures) > 1:
        raise NumericalError(f"A proposal fell back: {study.failures[-1]}")
    return study.surrogate().predict(X[:POINTS])[0]


def swept() -> Array:
    """Returns the starting gradients of both kernels, at three dimensions."""
    X = torch.as_tensor(np.random.default_rng(0).random((2, 40, 300)))
    arms = [KernelStart(kernel, parse_start("ln2")) for kernel in ("se", "matern")]
    curves = gradient_curves(X, X[..., :2].sum(-1) - 1, arms, [2, 50, 300])
    return np.concatenate([curve.median for curve in curves])


def diagnosed(longest: float) -> Array:
    """Returns the diagnosis of a BoTorch model on the device, and its repaired copy's means.

    If its `longest` lengthscale is too short, the repair also has to rebuild the model.
    """
    from botorch.models import SingleTaskGP
    from gpytorch.constraints import Interval
    from gpytorch.kernels import RBFKernel, ScaleKernel

    device, (X, y) = pick_device(), example_table(20, 2)
    inputs, targets = (torch.as_tensor(each, device=device) for each in (X / X.max(0), y[:, None]))
    kernel = RBFKernel(ard_num_dims=2, lengthscale_constraint=Interval(0.001, longest))
    diagnosis = diagnose(SingleTaskGP(inputs, targets, covar_module=ScaleKernel(kernel)).to(device))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Refitting alone could not")
        means = as_array(diagnosis.repaired().posterior(inputs[:POINTS]).mean[:, 0])
    return np.append(means, [diagnosis.error, diagnosis.reference_error, diagnosis.gradient])


def trained(preset: str, steps: int = 2, batch_size: int = 1, workers: int = 0) -> Array:
    """Returns the losses of a few steps. Dropout is off, as each device has its own generator."""
    recipe = replace(PRESETS[preset], steps=steps, batches_per_step=3, validation_batches=1)
    shape = replace(recipe.architecture, dropout=0.0)
    start = Checkpoint.untrained(replace(recipe, architecture=shape, batch_size=batch_size))
    with TemporaryDirectory() as folder:
        return np.array([step.loss for step in train(start, Path(folder) / "w", steps, workers)])


PATHS: dict[str, Callable[[], Array]] = {
    **{f"fit, {method}": partial(fitted, method) for method in ("ahgp", "refined")},
    "fit, optimized": partial(fitted, "optimized", steps=30),
    "fit, periodic": partial(fitted, "refined", cycles=7),
    "fit, known noise": partial(fitted, "refined", noise=np.linspace(0.01, 0.05, 60)),
    "fit, groups": partial(fitted, "ahgp", groups=np.arange(60) // 3),
    "fit, long table": partial(fitted, "refined", MOST_ROWS + 100),
    **{
        f"study, {name}": partial(proposed, strategy=name)
        for name in ("gp", "ahgp", "turbo", "additive")
    },
    "study, thompson": partial(proposed, strategy="mixture", acquisition="thompson", steps=3),
    "gradient sweep": swept,
    "diagnose, refit": partial(diagnosed, 20.0),
    "diagnose, rebuild": partial(diagnosed, 0.01),
    **{f"training, {preset}": partial(trained, preset) for preset in PRESETS},
    "training, workers": partial(trained, "periodic", workers=1),
}

"""The same work on the CPU, on CUDA where there is one, and on a pretended GPU everywhere."""

import warnings
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

import hdgp_core as hd
from hdgp_core.ahgp import inference
from hdgp_core.ahgp.training import loop
from hdgp_core.gp import algebra, device
from hdgp_core.lesson.samples import hartmann_samples
from hdgp_core.starts import parse_start
from hdgp_core.vanishing.gradients import KernelStart, gradient_curves

CUDA = torch.device("cuda")


class PretendGPU(TorchFunctionMode):
    """Computes on the CPU, but marks what would be on a GPU, and refuses what CUDA refuses."""

    MAY_MIX = ("__getitem__", "__setitem__", "copy_", "to", "_has_compatible_shallow_copy_type")

    def __init__(self, most_elements=10**9):
        super().__init__()
        self.most_elements, self.used = most_elements, False

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = function.__name__, dict(kwargs or {})
        leaves = tree_leaves((args, kwargs))
        tensors = [leaf for leaf in leaves if isinstance(leaf, torch.Tensor)]
        marked = [getattr(tensor, "on_gpu", False) for tensor in tensors]
        if name in ("__get__", "__set__"):
            name = function.__self__.__name__
            if name == "data" and len(args) == 2:
                args[0].on_gpu = marked[1]
            elif marked[0] and name in ("device", "is_cpu"):
                return CUDA if name == "device" else False
        elif name == "_parse_to":
            return function(*args, **kwargs)
        elif any(marked) and name not in self.MAY_MIX:
            mixed = [
                t.shape for t, mark in zip(tensors, marked, strict=True) if t.ndim and not mark
            ]
            assert not mixed, f"{name} mixes devices"
            assert name not in ("numpy", "__array__") or kwargs.get("force"), (
                "NumPy got a GPU tensor"
            )
        devices = [leaf for leaf in leaves if isinstance(leaf, torch.device)]
        follows = marked[-1:] if name == "to" else marked[:1] if name in self.MAY_MIX else marked
        on_gpu = devices[0] == CUDA if devices else any(follows) and name != "cpu"
        args = [torch.device("cpu") if isinstance(arg, torch.device) else arg for arg in args]
        result = function(*args, **kwargs | ({"device": "cpu"} if "device" in kwargs else {}))
        if name in ("to", "cpu", "as_tensor") and result is args[0]:
            result = result.view_as(result)
        for leaf in tree_leaves(tuple(result) if isinstance(result, tuple) else result):
            if isinstance(leaf, torch.Tensor) and on_gpu:
                if leaf.numel() > self.most_elements:
                    raise torch.OutOfMemoryError
                leaf.on_gpu = self.used = True
        return result


@pytest.fixture
def pretending(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda: "Pretend")
    monkeypatch.setattr(device, "_has_fallen_back", device.threading.Event())
    yield
    inference._shipped_on.cache_clear()


def fitted(method):
    def work(X, y):
        fit = hd.fit(np.column_stack([X, np.exp(X[:, 2])]), y, method)
        assert np.isfinite([*fit.lengthscales, *fit.importances]).all() and fit.hyperparameters
        points = np.column_stack([X, np.exp(X[:, 2])])[:9]
        assert fit.to_botorch().posterior(torch.tensor(points)).mean.shape == (9, 1)
        return fit.predict(points)[0]

    return work


def proposed(**options):
    def work(X, y):
        study = hd.Study(np.column_stack([X.min(0), X.max(0)]), **options)
        study.tell(X[:15], np.append(y[:14], np.nan))
        assert study.ask(2).shape == (2, 3) and len(study.failures) == 1, study.failures
        return study.surrogate().predict(X[:9])[0]

    return work


def swept(*_):
    arms = [KernelStart(kernel, parse_start("ln2")) for kernel in ("se", "matern")]
    return [
        each.median
        for each in gradient_curves(*hartmann_samples(40, 300, [0, 1]), arms, [2, 50, 300])
    ]


def validated(*_):
    shipped = inference.shipped()
    return loop.validate(shipped.network, replace(shipped.recipe, validation_batches=2))


WORK = {
    **{method: fitted(method) for method in ("ahgp", "refined", "optimized")},
    **{f"study, {name}": proposed(strategy=name) for name in ("gp", "ahgp", "turbo", "additive")},
    "thompson": proposed(strategy="mixture", acquisition="thompson", steps=3),
    "sweep": swept,
    "training": validated,
}


def on(name, work, rows, monkeypatch):
    monkeypatch.setenv("HDGP_DEVICE", name)
    return work(*rows)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("name", WORK)
def test_cuda_agrees_with_the_cpu(name, smooth, monkeypatch):
    results = [on(where, WORK[name], smooth, monkeypatch) for where in ("cpu", "cuda")]
    np.testing.assert_allclose(*results, rtol=2e-3)


@pytest.mark.parametrize("name", WORK)
def test_no_tensor_is_made_on_the_wrong_device(name, smooth, monkeypatch, pretending):
    expected = on("cpu", WORK[name], smooth, monkeypatch)
    with PretendGPU() as gpu:
        np.testing.assert_allclose(on("cuda", WORK[name], smooth, monkeypatch), expected, rtol=2e-3)
    assert gpu.used


def test_the_pretence_catches_a_stray_tensor():
    with PretendGPU(), pytest.raises(AssertionError, match="mixes devices"):
        algebra.solve(torch.eye(3, device=CUDA), torch.ones(3))


def test_a_full_gpu_falls_back_to_the_cpu_and_says_so(smooth, monkeypatch, pretending):
    monkeypatch.setenv("HDGP_DEVICE", "cuda")
    with PretendGPU(most_elements=1000), pytest.warns(RuntimeWarning, match="out of memory"):
        fit, curves = hd.fit(*smooth), swept()
    assert device.FELL_BACK in fit.notes and "run out of memory" in device.describe_device()
    assert fit.data.inputs.is_cpu and np.isfinite(curves).all()


@pytest.mark.parametrize("wish", ["cpu", "auto", "cuda"])
@pytest.mark.parametrize("claims_to_work", [False, True])
def test_an_unusable_gpu_means_the_cpu_with_a_notice(wish, claims_to_work, smooth, monkeypatch):
    def old_driver(*_):
        raise RuntimeError("The NVIDIA driver on your system is too old")

    expected = hd.fit(*smooth, "ahgp").lengthscales
    monkeypatch.setenv("HDGP_DEVICE", wish)
    monkeypatch.setattr(device, "SMALLEST_GPU_ROWS", 10)
    monkeypatch.setattr(device, "gpu_fault", cache(device.gpu_fault.__wrapped__))
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: claims_to_work)
    monkeypatch.setattr(torch.cuda, "_lazy_init", old_driver)
    inference._shipped_on.cache_clear()
    with warnings.catch_warnings(record=True, action="always") as caught:
        fit = hd.fit(*smooth, "ahgp")
    np.testing.assert_allclose(fit.lengthscales, expected, rtol=2e-3)
    notices = [*fit.notes, *(each.message for each in caught), device.describe_device()]
    assert sum("cannot be used" in str(each) for each in notices) == (0 if wish == "cpu" else 3)


@pytest.mark.parametrize("name", ["refined", "thompson", "sweep", "training"])
def test_torchs_default_dtype_changes_nothing(name, smooth):
    expected = WORK[name](*smooth)
    inference._shipped_on.cache_clear()
    torch.set_default_dtype(torch.float64)
    try:
        np.testing.assert_allclose(WORK[name](*smooth), expected, rtol=1e-6)
    finally:
        torch.set_default_dtype(torch.float32)

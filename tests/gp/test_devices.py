"""The same work on the CPU, on CUDA where there is one, and on a pretended GPU everywhere."""

import pickle
import warnings
from dataclasses import replace
from functools import cache, partial
from itertools import count

import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

import hdgp_core as hd
from hdgp_core.ahgp import inference
from hdgp_core.ahgp.training import loop
from hdgp_core.cli import main
from hdgp_core.gp import algebra, device
from hdgp_core.lab import device_check
from hdgp_core.lab.device_paths import PATHS, swept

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
        elif name in ("_parse_to", "__deepcopy__"):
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


def marked_parameter(kind, data, requires_grad=True):
    """torch makes a parameter out of the pretence's sight."""
    parameter = torch.Tensor._make_subclass(kind, data, requires_grad)
    parameter.on_gpu = getattr(data, "on_gpu", False)
    return parameter


@pytest.fixture
def pretending(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda: "Pretend")
    monkeypatch.setattr(torch.nn.Parameter, "__new__", marked_parameter)
    monkeypatch.setattr(device, "has_fallen_back", device.threading.Event())
    yield
    inference._shipped_on.cache_clear()


def validated():
    """Training's forward pass: the pretence cannot follow a backward one."""
    shipped = inference.shipped()
    return np.array(loop.validate(shipped.network, replace(shipped.recipe, validation_batches=2)))


SLOW = ("training", "fit, long", "fit, known", "fit, groups")
WORK = {name: work for name, work in PATHS.items() if not name.startswith(SLOW)}
WORK["training"] = validated


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("name", PATHS)
def test_cuda_agrees_with_the_cpu(name):
    comparison = device_check.compare(PATHS[name], "cuda")
    assert comparison.agrees, comparison


@pytest.mark.parametrize("name", WORK)
def test_no_tensor_is_made_on_the_wrong_device(name, pretending):
    with device.forced("cpu"):
        expected = WORK[name]()
    with PretendGPU() as gpu, device.forced("cuda"):
        np.testing.assert_allclose(WORK[name](), expected, rtol=2e-3, atol=2e-3)
    assert gpu.used


def test_the_check_fails_a_path_that_differs_crashes_or_never_reaches_the_gpu(monkeypatch):
    def on_gpu():
        return device._wish() == "cuda"

    def crash():
        return torch.ones(2) @ torch.ones(2 + on_gpu(), 1)

    monkeypatch.setattr(torch.cuda, "memory_stats", dict)
    assert "nothing ran" in device_check.compare(lambda: np.ones(2), "cuda").fault
    assert "RuntimeError" in device_check.compare(crash, "cuda").fault
    calls = count()
    monkeypatch.setattr(device_check, "_allocations", lambda _: next(calls))
    for change, agrees in ((1e-4, True), (0.1, False), (np.nan, False)):
        work = partial(lambda change: np.array([2.0, change if on_gpu() else 0.0]), change)
        assert device_check.compare(work, "cuda").agrees == agrees


def test_the_gpu_pays_from_the_size_after_its_last_loss(monkeypatch):
    def timings(*seconds):
        return [device_check.Timing(100 << k, 1.0, each) for k, each in enumerate(seconds)]

    assert device_check.pays_from(timings(2, 0.9, 1.1, 0.8, 0.2)) == 800
    assert device_check.pays_from(timings(0.5, 2)) is None
    monkeypatch.setenv("HDGP_DEVICE", "auto")
    monkeypatch.setenv("HDGP_GPU_ROWS", "800")
    assert [device._wants_gpu(rows) for rows in (799, 800)] == [False, True]
    monkeypatch.setenv("HDGP_GPU_ROWS", "many")
    with pytest.raises(hd.InputError, match="number of rows"):
        device.pick_device(10)


def test_without_a_gpu_the_command_rehearses_and_says_so(monkeypatch, capsys):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert main(["gpu", "--only", "sweep", "--rows", "8"]) == 0
    report = capsys.readouterr().out
    assert "says nothing of CUDA" in report and "gradient sweep      ok" in report
    assert "8 rows" in report and "pays" not in report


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


@pytest.mark.parametrize("name", ["fit, periodic", "study, thompson", "gradient sweep", "training"])
def test_torchs_default_dtype_changes_nothing(name):
    expected = WORK[name]()
    inference._shipped_on.cache_clear()
    torch.set_default_dtype(torch.float64)
    try:
        np.testing.assert_allclose(WORK[name](), expected, rtol=1e-6)
    finally:
        torch.set_default_dtype(torch.float32)


def test_a_regressor_from_a_gpu_unpickles_without_one(smooth, monkeypatch, pretending):
    monkeypatch.setenv("HDGP_DEVICE", "cuda")
    with PretendGPU():
        model = hd.Regressor("ahgp").fit(*smooth)
        content, expected = pickle.dumps(model), model.predict(smooth[0])
    monkeypatch.setenv("HDGP_DEVICE", "cpu")
    assert b"torch" not in content
    np.testing.assert_allclose(pickle.loads(content).predict(smooth[0]), expected, atol=1e-8)

"""The one place that decides where tensors live."""

import os
import platform
import re
import threading
import warnings
from collections.abc import Callable
from contextvars import ContextVar
from pathlib import Path
from typing import TypeVar

import torch

from hdgp_core.errors import InputError, require_choice

DEVICE_VARIABLE = "HDGP_DEVICE"
# A rule of thumb, not a measurement: under this many rows, launching GPU work should cost more
# than doing it. Apple's MPS is never chosen, since it has no float64.
SMALLEST_GPU_ROWS = 200
FELL_BACK = "The GPU ran out of memory, so this was computed on the CPU."

Value = TypeVar("Value")
_on_cpu = ContextVar("on_cpu", default=False)
_has_fallen_back = threading.Event()


def pick_device(rows: int | None = None) -> torch.device:
    """CUDA if it is present and the work is big enough, unless HDGP_DEVICE says otherwise."""
    wish = os.environ.get(DEVICE_VARIABLE) or "auto"
    require_choice(DEVICE_VARIABLE, wish, ("auto", "cpu", "cuda"))
    if wish == "cuda" and not torch.cuda.is_available():
        raise InputError(f"{DEVICE_VARIABLE} is 'cuda', but torch finds no GPU. Set it to 'cpu'.")
    if _on_cpu.get():
        return torch.device("cpu")
    if wish != "auto":
        return torch.device(wish)
    worthwhile = rows is None or rows >= SMALLEST_GPU_ROWS
    return torch.device("cuda" if worthwhile and torch.cuda.is_available() else "cpu")


def falling_back(work: Callable[[], Value]) -> tuple[Value, tuple[str, ...]]:
    """The result and any notice. If the GPU's memory runs out, `work` begins again on the CPU."""
    try:
        return work(), ()
    except torch.OutOfMemoryError:
        pass  # leaving the handler frees the tensors that its traceback holds
    torch.cuda.empty_cache()
    _has_fallen_back.set()
    warnings.warn(FELL_BACK, RuntimeWarning, stacklevel=2)
    token = _on_cpu.set(True)
    try:
        return work(), (FELL_BACK,)
    finally:
        _on_cpu.reset(token)


def describe_device() -> str:
    if pick_device().type == "cpu":
        return "CPU"
    small = "" if pick_device(rows=1).type == "cuda" else f", CPU under {SMALLEST_GPU_ROWS} rows"
    full = "; it has run out of memory, and the CPU took that work" * _has_fallen_back.is_set()
    return f"CUDA ({torch.cuda.get_device_name()}){small}{full}"


def describe_hardware() -> str:
    """For the label of a stored result. All of those are computed on one thread."""
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    return f"{model[1] if model else platform.machine()}, one thread, {describe_device()}"

"""The one place that decides where tensors live."""

import os
import platform
import re
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import TypeVar

import torch

from hdgp_core.errors import InputError, require_choice

DEVICE_VARIABLE, ROWS_VARIABLE = "HDGP_DEVICE", "HDGP_GPU_ROWS"
# A rule of thumb, not a measurement: under this many rows, launching GPU work should cost more
# than doing it. `hdgp gpu` measures it. Apple's MPS is never chosen, since it has no float64.
SMALLEST_GPU_ROWS = 200
FELL_BACK = "The GPU ran out of memory, so this was computed on the CPU."

Value = TypeVar("Value")
_on_cpu = ContextVar("on_cpu", default=False)
_forced = ContextVar("forced", default="")
has_fallen_back = threading.Event()  # a worker passes it on to the server, whose header says so


def pick_device(rows: int | None = None) -> torch.device:
    """CUDA if it is present and the work is big enough, unless HDGP_DEVICE says otherwise."""
    if _wish() == "cuda" and not (torch.cuda.is_available() or torch.cuda.device_count()):
        raise InputError(f"{DEVICE_VARIABLE} is 'cuda', but torch finds no GPU. Set it to 'cpu'.")
    usable = _wants_gpu(rows) and not _on_cpu.get() and not gpu_fault()
    return torch.device("cuda" if usable and torch.cuda.is_available() else "cpu")


def device_notes(rows: int | None = None) -> tuple[str, ...]:
    """Says so if work of this size would have gone to a GPU that cannot be used."""
    return (fault,) if _wants_gpu(rows) and (fault := gpu_fault()) else ()


@cache
def gpu_fault() -> str | None:
    """Why a GPU that torch counts cannot be used. An old driver or card shows only on trial."""
    if not torch.cuda.device_count():
        return None
    try:
        if torch.cuda.is_available():
            float(torch.ones(2, dtype=torch.float64, device=torch.device("cuda")).sum())
            return None
        cause = "torch cannot start it; its driver may be too old"
    except (RuntimeError, AssertionError) as error:  # the second, from a build without CUDA
        cause = str(error).partition("\n")[0]
    fault = f"The GPU cannot be used ({cause}), so this runs on the CPU."
    warnings.warn(fault, RuntimeWarning, stacklevel=2)
    return fault


def smallest_gpu_rows() -> int:
    text = os.environ.get(ROWS_VARIABLE, "").strip() or str(SMALLEST_GPU_ROWS)
    if not text.isdecimal():
        raise InputError(f"{ROWS_VARIABLE} is {text!r}. Set it to a number of rows, or unset it.")
    return int(text)


@contextmanager
def forced(device: str) -> Iterator[None]:
    """All of this thread's work goes to "cpu" or "cuda", whatever its size."""
    token = _forced.set(device)
    try:
        yield
    finally:
        _forced.reset(token)


def _wants_gpu(rows: int | None) -> bool:
    worthwhile = rows is None or rows >= smallest_gpu_rows()
    return _wish() == "cuda" or (_wish() == "auto" and worthwhile)


def _wish() -> str:
    wish = _forced.get() or os.environ.get(DEVICE_VARIABLE) or "auto"
    return require_choice(DEVICE_VARIABLE, wish, ("auto", "cpu", "cuda"))


def falling_back(work: Callable[[], Value]) -> tuple[Value, tuple[str, ...]]:
    """The result and any notice. If the GPU's memory runs out, `work` begins again on the CPU."""
    try:
        return work(), ()
    except torch.OutOfMemoryError:
        pass  # leaving the handler frees the tensors that its traceback holds
    torch.cuda.empty_cache()
    has_fallen_back.set()
    warnings.warn(FELL_BACK, RuntimeWarning, stacklevel=2)
    token = _on_cpu.set(True)
    try:
        return work(), (FELL_BACK,)
    finally:
        _on_cpu.reset(token)


def describe_device() -> str:
    if pick_device().type == "cpu":
        return "CPU (the GPU cannot be used)" if device_notes() else "CPU"
    small = "" if pick_device(rows=1).type == "cuda" else f", CPU under {smallest_gpu_rows()} rows"
    full = "; it has run out of memory, and the CPU took that work" * has_fallen_back.is_set()
    return f"CUDA ({torch.cuda.get_device_name()}){small}{full}"


def describe_hardware() -> str:
    """For the label of a stored result. All of those are computed on one thread."""
    return f"{processor_name()}, one thread, {describe_device()}"


def processor_name() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    return model[1] if model else platform.machine()

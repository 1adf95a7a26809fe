"""Our time beside a peer's, taken in turns so that both meet the same machine."""

import time
from collections.abc import Callable
from statistics import median

import torch


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter() - began


def in_turns(
    ours: Callable[[], object], peer: Callable[[], object], rounds: int, calls: int = 1
) -> dict[str, float]:
    """Medians. A turn of several calls is warm, as a fit's steps are."""
    times = [
        [median(seconds(work) for _ in range(calls)) for work in (ours, peer)]
        for _ in range(rounds)
    ]
    return dict(zip(("ours", "peer"), map(median, zip(*times, strict=True)), strict=True))

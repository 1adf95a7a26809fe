"""torch's global generator, for libraries that can draw from no other."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

_turn = threading.RLock()


@contextmanager
def borrowed_generator(seed: int) -> Iterator[None]:
    """Seed it, keep other borrowers out meanwhile, and put it back as it was."""
    with _turn, torch.random.fork_rng(range(torch.cuda.device_count())):
        torch.manual_seed(seed)
        yield

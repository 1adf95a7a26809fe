"""torch's global generator, for libraries that can draw from no other."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

_turn = threading.RLock()


@contextmanager
def borrowed_generator(seed: int) -> Iterator[None]:
    """Seed it, keep other borrowers out meanwhile, and put it back as it was."""
    # Only GPUs already in use: torch also counts those that it cannot start.
    gpus = range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)
    with _turn, torch.random.fork_rng(gpus, device_type="cuda"):
        torch.default_generator.manual_seed(seed)
        if gpus:
            torch.cuda.manual_seed_all(seed)
        yield

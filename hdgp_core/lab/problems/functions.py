"""Test functions, each from (n, d) to (n,)."""

from collections.abc import Callable

import numpy as np

from hdgp_core.arrays import Array

Function = Callable[[Array], Array]

_HARTMANN_HEIGHTS = np.array([1.0, 1.2, 3.0, 3.2])
_HARTMANN_WIDTHS = np.array(
    [
        [10, 3, 17, 3.5, 1.7, 8],
        [0.05, 10, 17, 0.1, 8, 14],
        [3, 3.5, 1.7, 10, 17, 8],
        [17, 8, 0.05, 10, 0.1, 14],
    ]
)
_HARTMANN_CENTRES = 1e-4 * np.array(
    [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ]
)


def hartmann6(X: Array) -> Array:
    """Returns Hartmann's function of six inputs, to be maximized.

    It is not BoTorch's, whose import would hold up the first chart by seconds.
    """
    distances = (_HARTMANN_WIDTHS * (X[:, None, :] - _HARTMANN_CENTRES) ** 2).sum(-1)
    return np.exp(-distances) @ _HARTMANN_HEIGHTS


def forrester(X: Array) -> Array:
    """Returns the function of Forrester et al. 2008, negated. It has a high peak and a decoy."""
    return -((6 * X[:, 0] - 2) ** 2) * np.sin(12 * X[:, 0] - 4)


def negated_botorch(name: str, shift: Array | float = 0.0, **options: int) -> Function:
    """Returns one of BoTorch's functions, negated to be maximized, and evaluated at x - shift."""

    def evaluate(X: Array) -> Array:
        import botorch
        import torch

        shifted = torch.as_tensor(X - shift)
        # The formula alone: the public call refuses points that the shift moves out of its box.
        return -getattr(botorch.test_functions, name)(**options)._evaluate_true(shifted).numpy()

    return evaluate

"""How far a fit's predictions are from a sum of one effect for each input."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from hdgp_core.arrays import Array
from hdgp_core.gp.dataset import as_array
from hdgp_core.models.fit import Fit

POINTS, POINTS_A_PAIR = 300, 80
# If shuffling the inputs changes the predictions' variance by more than this factor, the inputs
# move together, and what one does apart from the others is an extrapolation.
MOVE_TOGETHER = 2.0


class Interactions:
    """If effects add up, swapping inputs between two rows leaves the sum of their predictions.

    `spans` holds each input's columns. Shares are of the variance of the predictions.
    """

    def __init__(self, fit: Fit, spans: Sequence[slice]) -> None:
        self._fit, self._rows = fit, fit.data.subsample(2 * POINTS).inputs
        self._owners = np.repeat(np.arange(len(spans)), [each.stop - each.start for each in spans])
        rng, shape = np.random.default_rng(0), (POINTS, len(spans))
        draws = rng.integers(len(self._rows), size=(2, *shape))
        self._first, self._second = (self._rows.gather(0, self._by_column(each)) for each in draws)
        self._is_swapped = self._by_column(rng.random(shape) < 0.5)

    @cached_property
    def share(self) -> float | None:
        """Of all interactions. None if the inputs move together too much to say.

        A random swap parts a pair half of the time, and then adds four times its variance.
        """
        if not 1 / MOVE_TOGETHER < self._variance / self._variance_among_rows < MOVE_TOGETHER:
            return None
        swapped = sum(self._mixed(each) for each in (self._is_swapped, ~self._is_swapped))
        return min(float(np.mean((self._plain.sum(0) - swapped) ** 2) / 2 / self._variance), 1.0)

    def of_pairs(self, pairs: Iterable[tuple[int, int]]) -> dict[tuple[int, int], float]:
        """For each pair of inputs, the share of all interactions that involve both."""

        def redrawn(*inputs: int) -> Array:
            is_redrawn = torch.as_tensor(np.isin(self._owners, inputs), device=self._rows.device)
            return self._mixed(is_redrawn, POINTS_A_PAIR)

        pairs, plain = list(pairs), self._plain[0, :POINTS_A_PAIR]
        alone = {k: redrawn(k) for k in {k for pair in pairs for k in pair}}
        contrasts = {(i, j): plain - alone[i] - alone[j] + redrawn(i, j) for i, j in pairs}
        return {pair: float(np.mean(c**2) / 4 / self._variance) for pair, c in contrasts.items()}

    @cached_property
    def _plain(self) -> Array:
        return np.array([self._mean(self._first), self._mean(self._second)])

    @property
    def _variance(self) -> float:
        return float(self._plain.var()) + 1e-300

    @property
    def _variance_among_rows(self) -> float:
        return float(self._mean(self._rows).var()) + 1e-300

    def _mixed(self, is_second: Tensor, count: int = POINTS) -> Array:
        return self._mean(self._second[:count].where(is_second, self._first[:count]))

    def _mean(self, points: Tensor) -> Array:
        return as_array(self._fit.posterior.mean(points))

    def _by_column(self, by_input: Array) -> Tensor:
        return torch.as_tensor(by_input[:, self._owners], device=self._rows.device)

"""Which coordinates of a point share a lengthscale, and what is expected of each lengthscale."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hdgp_core.arrays import Array
from hdgp_core.gp.priors import TASK_LENGTHSCALE, LogNormal, input_lengthscale
from hdgp_core.space.search_space import SearchSpace


@dataclass(frozen=True, eq=False)
class Views:
    """A number is one view. A category has one for its levels, and more if they are described."""

    labels: Array  # each coordinate's view
    priors: tuple[LogNormal, ...]  # each view's
    is_number: Array
    is_plain: Array  # whether the view is all that there is to its input
    inputs: int

    @classmethod
    def of(cls, space: SearchSpace) -> Self:
        owners, inputs = space.owners[np.diff(space.views, prepend=-1) > 0], len(space.names)
        is_number, counts = space.levels[owners] == 1, np.bincount(owners)[owners]
        is_first = np.diff(owners, prepend=-1) > 0
        kinds = list(zip(is_number.tolist(), counts.tolist(), is_first.tolist(), strict=True))
        priors = {kind: input_lengthscale(inputs, *kind) for kind in set(kinds)}
        return cls(
            space.views, tuple(map(priors.__getitem__, kinds)), is_number, counts == 1, inputs
        )

    def __len__(self) -> int:
        return len(self.priors)

    @property
    def first_coordinates(self) -> Array:
        return np.flatnonzero(np.diff(self.labels, prepend=-1))

    def with_task(self, widths: list[int]) -> Self:
        """With a source's own coordinate, and its further inputs, of so many coordinates each."""
        priors = (input_lengthscale(self.inputs, width == 1) for width in widths)
        added = np.repeat(len(self) + np.arange(1 + len(widths)), [1, *widths])
        neither = np.zeros(1 + len(widths), bool)
        return replace(
            self,
            labels=np.append(self.labels, added),
            priors=(*self.priors, TASK_LENGTHSCALE, *priors),
            is_number=np.append(self.is_number, neither),
            is_plain=np.append(self.is_plain, neither),
        )

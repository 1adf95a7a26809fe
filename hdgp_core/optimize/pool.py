"""A few hundred settings that stand for the whole space, where many steps must be taken quickly."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator

from hdgp_core.arrays import Array
from hdgp_core.optimize.context import ProposalContext
from hdgp_core.optimize.ensemble import OutcomeEnsemble
from hdgp_core.optimize.region import Region

LEADERS, REACHES = 5, (0.15, 0.04)  # for each goal; shares of each range
ROUND_OFF = 1e-9  # of the largest variance


def leading_settings(context: ProposalContext, models: Sequence[OutcomeEnsemble]) -> Array:
    """The measured settings that are predicted to be best, in each goal."""
    settings = context.observations.settings[context.observations.done]
    if not len(settings):
        return settings
    points, aimed = context.space.to_cube(settings), (m for m in models if m.target.is_optimized)
    merits = (model.warped_target.merit(model.mean(points)) for model in aimed)
    return np.vstack([settings[np.argsort(-each, kind="stable")[:LEADERS]] for each in merits])


def promising(
    score: Callable[[Array], Array], region: Region, rng: Generator, leaders: Array, size: int
) -> Array:
    """At most `size` free settings: the best of a list, or of some near the leaders and afar."""
    if (settings := region.listed) is None:
        reaches = REACHES if len(leaders) else ()
        near = (region.near(rng.choice(leaders, size // 2), rng, reach) for reach in reaches)
        settings = region.untaken(
            np.unique(np.vstack([region.sample(rng, 2 * size), *near]), axis=0)
        )
    if len(settings) <= size:
        return settings
    return settings[np.argsort(-score(settings), kind="stable")[:size]]


class PoolLaw:
    """An outcome's normal law over a pool, in several futures that each measure other points."""

    def __init__(self, mean: Array, covariance: Array, futures: int = 1) -> None:
        self.means = np.tile(mean, (futures, 1))
        self._covariance, self._floor = covariance, ROUND_OFF * covariance.diagonal().max()
        self._variances = np.tile(covariance.diagonal(), (futures, 1))
        self._lessons: list[Array] = []  # a column of the Cholesky factor for each measurement

    @property
    def stds(self) -> Array:
        return np.sqrt(self._variances.clip(min=self._floor))

    def draw(self, rng: Generator) -> Array:
        """One function from the first future's law."""
        left = self._covariance - sum(np.outer(each[0], each[0]) for each in self._lessons)
        return rng.multivariate_normal(self.means[0], left, check_valid="ignore", method="eigh")

    def measure(self, picks: Array, values: Array, noise: float) -> None:
        """Each future has its own pick, and the value that was measured there."""
        futures, columns = np.arange(len(picks)), self._covariance[picks]
        for lesson in self._lessons:
            columns -= lesson * lesson[futures, picks, None]
        stds = np.sqrt(columns[futures, picks].clip(min=0) + noise + self._floor)
        self._lessons.append(lesson := columns / stds[:, None])
        self.means += lesson * ((values - self.means[futures, picks]) / stds)[:, None]
        self._variances -= lesson**2

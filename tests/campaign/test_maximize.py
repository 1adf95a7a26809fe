import numpy as np
import pytest

import hdgp_core as hd
from hdgp_core.campaign.study import propose
from hdgp_core.optimize.ascent import ascend


@pytest.mark.parametrize(
    ("name", "acquisition"),
    [("forrester", "logei"), ("forrester", "ucb"), ("branin", "logei"), ("camel", "ei")],
)
@pytest.mark.parametrize("strategy", ["gp", "adaptive"])
def test_no_point_of_a_dense_grid_beats_the_proposal(name, acquisition, strategy):
    problem = hd.problem(name)
    options = {"start": "ln2", "prior_mean": "average", "acquisition": acquisition}
    study = hd.Study(problem.bounds, strategy=strategy, **options)
    axis = np.linspace(0, 1, 4001 if problem.dimension == 1 else 121)
    grid = np.stack(np.meshgrid(*[axis] * problem.dimension), -1).reshape(-1, problem.dimension)
    for budget in range(5, 20):
        study.optimize(problem, budget)
        proposal = propose(study)
        worth = proposal.landscape(np.vstack([proposal.points, grid]))[2]
        assert worth[0] >= worth.max() - 0.01 * np.ptp(worth), budget


class Bowls:
    """Each start has a bowl of its own: a needle, a plain, and one whose peak is outside."""

    peaks = np.array([[0.3, 0.6], [0.8, 0.2], [1.5, 0.4]])
    steepness = np.array([[1e6, 1e5], [1.0, 5.0], [10.0, 10.0]])

    def with_slopes(self, points):
        gaps = points - self.peaks
        return -(self.steepness * gaps**2).sum(1), -2 * self.steepness * gaps


def test_climbs_of_very_different_steepness_all_arrive():
    ends = ascend(Bowls().with_slopes, np.full((3, 2), 0.5), 40)
    np.testing.assert_allclose(ends, Bowls.peaks.clip(0, 1), atol=1e-3)

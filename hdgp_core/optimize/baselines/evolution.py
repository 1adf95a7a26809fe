"""CMA-ES (Hansen), by the `cma` package. It fits no model."""

import warnings

import numpy as np

from hdgp_core.optimize.baselines.standard import random_search
from hdgp_core.optimize.context import Proposal, ProposalContext

FIRST_SPREAD = 0.2  # of the cube's side
MOST_INPUTS_FOR_FULL_COVARIANCE = 40  # with more, a few hundred points can teach only the diagonal
SAME_SAMPLE = 1e-9
STREAM = 2


def cma_es(context: ProposalContext) -> Proposal:
    """Proposes CMA-ES's next samples, starting at the mean of the better initial points.

    Past generations are told again at each step, so the results are all the state that it needs.
    """
    if context.dimension < 2:  # the package does not handle one
        return random_search(context)
    with warnings.catch_warnings(action="ignore"):
        import cma

        rng, first = np.random.default_rng([context.seed, 0, STREAM]), context.initial_points
        points, values = context.points, context.values
        losses = -np.where(np.isnan(values), np.nanmin(values) - np.nanstd(values), values)
        options = {
            "bounds": [0, 1],
            "CMA_diagonal": context.dimension > MOST_INPUTS_FOR_FULL_COVARIANCE,
            "AdaptSigma": cma.sigma_adaptation.CMAAdaptSigmaCSA,  # copes with unasked points
            "CMA_mirrors": 0,
            "randn": lambda *shape: rng.standard_normal(shape),
            "seed": np.nan,  # leaves NumPy's global generator alone
            "verbose": -9,
        }
        start = points[np.argsort(losses[:first], kind="stable")[: first // 2]].mean(0).clip(0, 1)
        search = cma.CMAEvolutionStrategy(start, FIRST_SPREAD, options)
        while len(points) - first >= search.popsize:
            rows, asked = slice(first, first + search.popsize), search.ask()
            # Its own samples are known to it by value, with where they lay before the bounds.
            told = [
                sample if np.abs(sample - point).max() < SAME_SAMPLE else point.clip(0, 1)
                for sample, point in zip(asked, points[rows], strict=True)
            ]
            search.tell(told, losses[rows].tolist(), check_points=True)
            first = rows.stop
        used = len(points) - first + len(context.pending)
        samples = search.ask(max(search.popsize, used + context.count))
    return Proposal(np.array(samples[used : used + context.count]))

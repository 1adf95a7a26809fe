"""Where a problem of two inputs reaches its known optimum, to mark that on a map."""

from functools import lru_cache

import numpy as np
from scipy.ndimage import maximum_filter
from scipy.optimize import Bounds, minimize

from hdgp_core.arrays import Array, to_cube
from hdgp_core.lab.problems.catalogue import Problem

GRID, PEAKS, TOLERANCE = 401, 6, 1e-3


@lru_cache(maxsize=16)
def optima_of(problem: Problem) -> Array:
    """Returns the points, (k, 2), where a local search from a grid's peaks reaches the optimum."""
    if problem.optimum is None or problem.slow:
        return np.empty((0, 2))
    axes = (np.linspace(low, high, GRID) for low, high in problem.bounds)
    grid = np.stack(np.meshgrid(*axes), -1)
    values = problem(grid.reshape(-1, 2)).reshape(GRID, GRID)
    is_peak, box = values == maximum_filter(values, 3), Bounds(*problem.bounds.T)
    searches = [
        minimize(lambda x: -problem(x[None])[0], start, method="Nelder-Mead", bounds=box)
        for start in grid[is_peak][np.argsort(-values[is_peak])[:PEAKS]]
    ]
    tops = np.reshape(
        [top.x for top in searches if -top.fun > problem.optimum - TOLERANCE], (-1, 2)
    )
    cells = np.round((GRID - 1) * to_cube(tops, problem.bounds))  # two searches may reach one top
    return tops[np.unique(cells, axis=0, return_index=True)[1]]

"""The rover of Wang et al. 2018, on their obstacles or on a random field like it.

rover_obstacles.csv holds their centres (zi-w/Ensemble-Bayesian-Optimization, MIT licence).
"""

import math
from pathlib import Path

import numpy as np

from hdgp_core.arrays import Array

WAYPOINTS, SAMPLES = 30, 1000
START, GOAL = np.array([0.05, 0.05]), np.array([0.95, 0.95])
OBSTACLES, HALF_WIDTH = 113, 0.025
REWARD, TRAVEL_COST, COLLISION_COST, MISS_COST = 5, 0.05, 20, 10
SMOOTHING = WAYPOINTS - math.sqrt(2 * WAYPOINTS)  # FITPACK's usual choice
SHORTEST_CHORD = 1e-6  # the spline's parameter must rise even between equal waypoints


def wangs_obstacles() -> Array:
    """Returns the centres of the published obstacles."""
    return np.loadtxt(Path(__file__).with_name("rover_obstacles.csv"), delimiter=",", skiprows=1)


def random_obstacles() -> Array:
    """Returns centres that are uniform on the square, but clear of the start and the goal."""
    # NumPy promises this generator's stream for ever, so the problem can never change.
    drawn = np.random.RandomState(0).uniform(size=(2 * OBSTACLES, 2))
    nearest_end = np.minimum(*(np.abs(drawn - end).max(1) for end in (START, GOAL)))
    return drawn[nearest_end > 2 * HALF_WIDTH][:OBSTACLES]


def trajectory(settings: Array) -> Array:
    """Returns points along the smoothed path, (SAMPLES, 2), from 60 numbers in [0, 1]."""
    from scipy.interpolate import splev, splprep

    waypoints = 1.2 * settings.reshape(WAYPOINTS, 2) - 0.1
    chords = np.linalg.norm(np.diff(waypoints, axis=0), axis=1) + SHORTEST_CHORD
    along = np.append(0, chords.cumsum()) / chords.sum()
    spline = splprep(waypoints.T, u=along, k=3, s=SMOOTHING)[0]
    return np.column_stack(splev(np.linspace(0, 1, SAMPLES), spline))


def reward(path: Array, obstacles: Array) -> float:
    """Returns a path's reward, less its costs for distance, collisions and missed ends."""
    gaps = np.maximum(*(np.abs(path[:, k, None] - obstacles[:, k]) for k in range(2)))
    blocked = (gaps < HALF_WIDTH).any(1) | ((path < 0) | (path > 1)).any(1)
    distance = np.append(0, np.linalg.norm(np.diff(path, axis=0), axis=1).cumsum())
    cost = np.trapezoid(TRAVEL_COST + COLLISION_COST * blocked, distance)
    missed = np.abs(path[0] - START).sum() + np.abs(path[-1] - GOAL).sum()
    return float(REWARD - cost - MISS_COST * missed)


def rover(obstacles: Array, X: Array) -> Array:
    """Returns the reward of each row's trajectory."""
    return np.array([reward(trajectory(settings), obstacles) for settings in X])

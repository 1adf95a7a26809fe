"""Control of simulated bodies, by Gymnasium's MuJoCo environments. Rewards are maximized."""

import logging
import threading
from functools import cache
from importlib.util import find_spec
from typing import Any

import numpy as np

from hdgp_core.arrays import Array
from hdgp_core.errors import InputError

STANDUP_ACTIONS, STANDUP_TORQUES, STANDUP_SEED, TORQUE_RANGE = 59, 17, 2025, 0.8
POLICY_STEPS, POLICY_SEED = 1000, 0

_simulating = threading.Lock()  # the dashboard's visitors share each environment


def is_installed() -> bool:
    """Returns whether Gymnasium and MuJoCo can be imported."""
    return all(map(find_spec, ("gymnasium", "mujoco")))


def require_installed() -> None:
    """Refuses a control problem if its simulator is not installed."""
    if not is_installed():
        raise InputError(
            'This problem needs the MuJoCo simulator: pip install "hdgp[mujoco]", or in a '
            'checkout pip install ".[mujoco]".'
        )


def humanoid_standup(X: Array) -> Array:
    """Returns the mean reward per step of each row's sequence of torques, as in Xu et al."""

    def mean_reward(settings: Array) -> float:
        body = _environment("HumanoidStandup-v5")
        body.reset(seed=STANDUP_SEED)
        actions = TORQUE_RANGE * (settings.reshape(STANDUP_ACTIONS, STANDUP_TORQUES) - 0.5)
        return float(np.mean([body.step(action)[1] for action in actions]))

    with _simulating:
        return np.array([mean_reward(settings) for settings in X])


def linear_policy(environment: str, X: Array) -> Array:
    """Returns one episode's reward for each row, which is a matrix from observations to actions."""

    def total_reward(weights: Array) -> float:
        body, total = _environment(environment), 0.0
        observation = body.reset(seed=POLICY_SEED)[0]
        policy = weights.reshape(-1, len(observation))
        for _ in range(POLICY_STEPS):
            observation, reward, has_fallen, *_ = body.step((policy @ observation).clip(-1, 1))
            total += reward
            if has_fallen:
                break
        return total

    with _simulating:
        return np.array([total_reward(weights) for weights in X])


@cache
def _environment(name: str) -> Any:
    import gymnasium
    import mujoco

    mujoco.set_mju_user_warning(logging.getLogger(__name__).info)  # or it writes a log file here
    return gymnasium.make(name).unwrapped

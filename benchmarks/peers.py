"""Optuna's GPSampler, at its defaults, behind Study's ask and tell."""

import warnings

import numpy as np
import optuna

from hdgp_core.arrays import Array

optuna.logging.set_verbosity(optuna.logging.WARNING)


class OptunaStudy:
    def __init__(self, bounds: Array, seed: int) -> None:
        self.space: dict[str, optuna.distributions.BaseDistribution] = {
            f"x{k:04}": optuna.distributions.FloatDistribution(*pair)
            for k, pair in enumerate(bounds.tolist())
        }
        with warnings.catch_warnings(action="ignore"):
            sampler = optuna.samplers.GPSampler(seed=seed)
        self.study = optuna.create_study(direction="maximize", sampler=sampler)
        self.asked: optuna.Trial | None = None

    @property
    def best_y(self) -> float:
        return self.study.best_value

    def ask(self) -> Array:
        self.asked = self.study.ask(self.space)
        return np.array([[self.asked.params[name] for name in self.space]])

    def tell(self, X: Array, y: Array) -> None:
        if self.asked is not None:
            self.study.tell(self.asked, float(y[0]))
            self.asked = None
            return
        for row, value in zip(X.tolist(), y.tolist(), strict=True):
            settings = dict(zip(self.space, row, strict=True))
            trial = optuna.create_trial(params=settings, distributions=self.space, value=value)
            self.study.add_trial(trial)

"""The engine as a sampler for Optuna, whose storage then serves any number of workers."""

import secrets
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hdgp_core.arrays import LARGEST_VALUE, Array
from hdgp_core.errors import require_whole
from hdgp_core.optimize.engine import Engine
from hdgp_core.optimize.observations import Observations
from hdgp_core.space.parameters import Choice, Integer, Parameter, Real
from hdgp_core.space.search_space import SearchSpace
from hdgp_core.space.targets import OBSERVE, Target, checked_targets

try:
    from optuna.distributions import (
        BaseDistribution,
        CategoricalDistribution,
        FloatDistribution,
        IntDistribution,
    )
    from optuna.samplers import BaseSampler, RandomSampler
    from optuna.study import Study
    from optuna.trial import FrozenTrial, TrialState
except ImportError as error:
    raise ImportError('OptunaSampler needs Optuna: pip install "hdgp[optuna]".') from error

# The key of a running trial's parameters, which Optuna itself stores only as it asks for them.
PROPOSED = "hdgp:proposed"
ATTEMPTS, CLASH = 4, 0.01  # two workers clash if their points are this near on the cube


class OptunaSampler(BaseSampler):
    """An Optuna sampler that chooses trials with HDGP's optimizer.

    It needs Optuna: `pip install "hdgp[optuna]"`. It handles several objectives, and any number of
    workers that share one Optuna storage.

    New trials keep away from those that are running or have failed. A pruned trial counts as its
    last reported value, but never as better than the median. Values given to `trial.set_constraint`
    are modelled, and kept at or below 0. A parameter whose range changes is searched in its latest
    range. Parameters that only some trials have are drawn at random.

    Args:
        seed: Fixes the random numbers. Workers may share a seed. By default it is random.
        initial_points: How many trials spread over the space before a model chooses them.

    Examples:
        >>> import optuna
        >>> study = optuna.create_study(sampler=hd.OptunaSampler(seed=0))
        >>> study.optimize(lambda trial: (trial.suggest_float("x", -5, 5) - 1) ** 2, n_trials=3)
        >>> len(study.trials)
        3
    """

    def __init__(self, seed: int | None = None, *, initial_points: int = 10) -> None:
        self.seed = secrets.randbits(32) if seed is None else require_whole("seed", seed)
        self.initial_points = require_whole("number of initial points", initial_points, 2)

    def infer_relative_search_space(
        self, study: Study, trial: FrozenTrial
    ) -> dict[str, BaseDistribution]:
        """Returns the parameters that every completed trial has, each in its latest range."""
        trials = study.get_trials(deepcopy=False)
        complete = [set(each.params) for each in trials if each.state == TrialState.COMPLETE]
        latest = {name: kind for each in trials for name, kind in each.distributions.items()}
        shared = sorted(set.intersection(*complete)) if complete else []
        return {name: latest[name] for name in shared if not latest[name].single()}

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        """Chooses the trial's values of all the parameters in `search_space` together."""
        if not search_space:
            return {}
        goals = {f"value {k}": way.name.lower() for k, way in enumerate(study.directions)}
        space = SearchSpace({name: _parameter(each) for name, each in search_space.items()})
        limited = {name for each in study.get_trials(deepcopy=False) for name in _constraints(each)}
        limits = (Target(name, OBSERVE, high=0) for name in sorted(limited))
        engine = Engine(space, (*checked_targets(goals), *limits), self.seed, self.initial_points)
        rng = np.random.default_rng([self.seed, trial.number])

        def others() -> dict[int, FrozenTrial]:
            trials = study.get_trials(deepcopy=False)
            placed = (each for each in trials if _setting(each, search_space))
            return {each.number: each for each in placed if each.number != trial.number}

        for _ in range(ATTEMPTS):
            seen = others()
            context = engine.context(_observations(list(seen.values()), search_space, engine), 1)
            settings = context.region.settled(engine.propose(replace(context, rng=rng)).points, rng)
            if not len(settings):  # all have been tried
                return {}
            proposed = dict(zip(search_space, settings[0].tolist(), strict=True))
            study._storage.set_trial_system_attr(trial._trial_id, PROPOSED, proposed)
            # Meanwhile another worker may have chosen the same, at its first attempt or a later.
            rivals = [
                each
                for number, each in others().items()
                if number not in seen
                or _setting(each, search_space) != _setting(seen[number], search_space)
            ]
            taken = _observations(rivals, search_space, engine).settings
            if (np.abs(space.to_cube(taken) - space.to_cube(settings)).max(1) > CLASH).all():
                return {
                    name: search_space[name].to_external_repr(value)
                    for name, value in proposed.items()
                }
        return {}  # workers in lockstep keep clashing, so this one draws at random

    def sample_independent(
        self,
        study: Study,
        trial: FrozenTrial,
        param_name: str,
        param_distribution: BaseDistribution,
    ) -> Any:
        """Draws a random value for a parameter that `sample_relative` did not choose."""
        seed = np.random.SeedSequence([self.seed, trial.number, *param_name.encode()])
        sampler = RandomSampler(int(seed.generate_state(1)[0]))
        return sampler.sample_independent(study, trial, param_name, param_distribution)


def _parameter(distribution: BaseDistribution) -> Parameter:
    """A setting holds Optuna's own internal number for each parameter."""
    if isinstance(distribution, CategoricalDistribution):
        return Choice(range(len(distribution.choices)), ordered=False)
    assert isinstance(distribution, IntDistribution | FloatDistribution)
    kind = Integer if isinstance(distribution, IntDistribution) else Real
    return kind(distribution.low, distribution.high, step=distribution.step, log=distribution.log)


def _observations(
    trials: Sequence[FrozenTrial], distributions: dict[str, BaseDistribution], engine: Engine
) -> Observations:
    placed = [(trial, setting) for trial in trials if (setting := _setting(trial, distributions))]
    signs = np.array([target.sign for target in engine.targets if target.is_optimized])
    outcomes = np.full((len(placed), len(signs)), np.nan)
    for row, (trial, _) in enumerate(placed):
        if trial.state.is_finished() and trial.values is not None:
            outcomes[row] = trial.values  # for a pruned trial, the last that it reported
    states = np.array([trial.state for trial, _ in placed], dtype=int)
    outcomes[~(np.abs(outcomes) <= LARGEST_VALUE).all(1)] = np.nan
    has_values = ~np.isnan(outcomes).any(1)
    if (complete := has_values & (states == TrialState.COMPLETE)).any():
        pruned, middle = states == TrialState.PRUNED, np.median(signs * outcomes[complete], axis=0)
        outcomes[pruned] = signs * np.minimum(signs * outcomes[pruned], middle)
    is_under_way = np.isin(states, [TrialState.RUNNING, TrialState.WAITING])
    settings: Array = np.reshape([setting for _, setting in placed], (-1, len(distributions)))
    names = [target.name for target in engine.targets[len(signs) :]]
    rows = [[_constraints(trial).get(name, np.nan) for name in names] for trial, _ in placed]
    excesses = np.reshape(rows, (len(placed), len(names)))
    failed = (~has_values & ~is_under_way) | (excesses > LARGEST_VALUE).any(1)
    excesses[~has_values[:, None] | (np.abs(excesses) > LARGEST_VALUE)] = np.nan
    return Observations.of(settings, np.hstack([outcomes, excesses]), failed)


def _constraints(trial: FrozenTrial) -> dict[str, float]:
    """A trial is feasible if none is above 0. Optuna has `set_constraint` from version 5."""
    return {f"constraint {name}": each for name, each in getattr(trial, "constraints", {}).items()}


def _setting(trial: FrozenTrial, distributions: dict[str, BaseDistribution]) -> list[float] | None:
    values = dict(trial.system_attrs.get(PROPOSED, {}))
    for name, value in trial.params.items():
        values[name] = trial.distributions[name].to_internal_repr(value)
    return (
        [values[name] for name in distributions] if values.keys() >= distributions.keys() else None
    )

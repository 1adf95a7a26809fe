"""Ask-and-tell optimization of arrays: the engine, on a plain box with one target."""

import warnings
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from hdgp_core.arrays import Array, as_bounds, as_inputs, as_targets, from_cube, in_order_of
from hdgp_core.campaign.files.saving import save_merging
from hdgp_core.campaign.files.study_schema import StoredStudy
from hdgp_core.errors import InputError, require_choice, require_whole
from hdgp_core.gp.calibration import calibrate
from hdgp_core.gp.dataset import as_array
from hdgp_core.gp.exact import ExactPosterior
from hdgp_core.models.fit import Fit
from hdgp_core.optimize.context import Proposal
from hdgp_core.optimize.designs import latin_design
from hdgp_core.optimize.engine import Engine
from hdgp_core.optimize.observations import Observations, most_telling
from hdgp_core.optimize.outlook import Outlook, outlook
from hdgp_core.optimize.states import EnsembleState, StrategyState, state_before
from hdgp_core.optimize.strategies import (
    STRATEGIES,
    checked_options,
    plain_options,
    states_from,
    strategy_for,
)
from hdgp_core.space.search_space import SearchSpace
from hdgp_core.space.targets import DIRECTIONS, Target
from hdgp_core.storage.documents import Document, Part
from hdgp_core.storage.files import FilePath, locked, read_file

RUN_FORMAT, RUN_VERSION = "hdgp-run", 2
MOST_POINTS = 1000
LONGEST_REASON = 200


class Study:
    """Proposes points inside `bounds`: a (low, high) pair for each input, or {name: pair}.

    Until `initial_points` results are in, proposals come from a Latin hypercube that depends on
    the seed alone. docs/optimization.md lists the strategies and their `options`.
    """

    def __init__(
        self,
        bounds: Any,
        direction: str = "maximize",
        seed: int = 0,
        *,
        initial_points: int | None = None,
        strategy: str | None = None,
        **options: Any,
    ) -> None:
        self.names = tuple(map(str, bounds)) if isinstance(bounds, Mapping) else None
        self.bounds = as_bounds(bounds)
        self.direction = require_choice("direction", direction, DIRECTIONS)
        self.seed = require_whole("seed", seed)
        if initial_points is None:
            initial_points = min(max(2 * len(self.bounds), 5), 20)
        self.initial_points = require_whole("number of initial points", initial_points, 2)
        self.strategy = strategy = strategy_for({"strategy": strategy, **options})
        self._engine = Engine(
            SearchSpace.box(self.bounds),
            (Target("y", direction),),
            self.seed,
            self.initial_points,
            strategy,
            checked_options(strategy, options),
            latin_design,
        )
        self._observations = Observations.none(len(self.bounds), 1)
        self.failures: tuple[tuple[int, str], ...] = ()  # a row, and what went wrong there
        self._strategy_states: dict[int, StrategyState] = {}  # by the rows that each proposal saw
        self._seen: dict[Path, StoredStudy] = {}  # each file, as this study last read or wrote it

    @property
    def X(self) -> Array:
        return self._observations.settings

    @X.setter
    def X(self, X: Any) -> None:
        self._observations = replace(self._observations, settings=np.asarray(X, dtype=float))

    @property
    def y(self) -> Array:
        return self._observations.outcomes[:, 0]

    @y.setter
    def y(self, y: Any) -> None:
        """X may be assigned before or after, so their lengths need not agree yet."""
        y = as_targets(y, len(y), gaps=True)
        self._observations = replace(_observed(np.empty((len(y), 0)), y), settings=self.X)

    @property
    def best_x(self) -> Array:
        return self.X[self._best_row()]

    @property
    def best_y(self) -> float:
        return float(self.y[self._best_row()])

    @property
    def belief(self) -> str | None:
        """Whether few inputs matter or all, as the default strategy held at its last proposal."""
        state = state_before(self._strategy_states, len(self.y) + 1)
        first = state.of_outcome(0, len(self.bounds)) if isinstance(state, EnsembleState) else None
        return first.belief if first else None

    def tell(self, X: Any, y: Any) -> None:
        """Record results: X is (n, d) and y is (n,), with NaN where an experiment failed."""
        X = as_inputs(in_order_of(self.names, X), len(self.bounds))
        y = as_targets(y, len(X), gaps=True)
        for row in len(self.y) + np.flatnonzero(np.isnan(y)):
            self._note(int(row), "The objective gave no finite value.")
        self._observations += _observed(X, y)

    def ask(self, count: int = 1) -> Array:
        """The next points to try, (count, d). Asking again before `tell` gives the same ones."""
        most = max(MOST_POINTS, self.initial_points - len(self.y))  # a design costs no search
        if require_whole("count", count, 1) > most:
            raise InputError(f"Ask for at most {most:,} points at a time, not {count:,}.")
        return from_cube(propose(self, int(count)).points, self.bounds)

    def optimize(
        self, f: Callable[[Array], Any], budget: int, path: FilePath | None = None
    ) -> None:
        """Ask and tell until `budget` points are known. `f` maps (n, d) to (n,).

        With a `path`, the study is saved there after every point.
        """
        if not callable(f):
            raise InputError(f"The objective is {type(f).__name__}. Give a function of X.")
        budget, told = require_whole("budget", budget), len(self.y)
        with nullcontext() if path is None else locked(path):
            while len(self.y) < budget:
                measure(self, f, self.ask()[0])
                if path is not None:
                    self.save(path)
        if len(self.y) > told and np.isnan(self.y[told:]).all():
            warnings.warn(
                f"All {len(self.y) - told} evaluations failed. {self.failures[-1][1]}",
                RuntimeWarning,
                stacklevel=2,
            )

    def outlook(self, runs: int = 10) -> Outlook:
        """What so many more points are expected to gain, and whether to stop."""
        earlier = state_before(self._strategy_states, len(self.y))
        return outlook(self._engine.context(self._observations, 0, earlier), runs)

    def surrogate(self) -> Fit:
        """The strategy's GP with a lengthscale for each input, in the bounds' units.

        When minimizing, it models -y.
        """
        if (fitted := propose(copy(self)).fit) is None:
            raise InputError(
                "No GP stands behind the next proposal. Tell the initial points first, and use a "
                "strategy that fits one on all inputs, such as the default."
            )
        assert isinstance(fitted.posterior, ExactPosterior)
        if STRATEGIES[self.strategy].is_ours:  # it was fitted to warped values
            model, plain = fitted.posterior, self._engine.context(self._observations, 0).successes
            shape = replace(model.kernel, amplitude=1.0)  # type: ignore[type-var]
            plain = plain.take(most_telling(as_array(plain.targets), model.data.rows))
            fitted = replace(
                fitted, posterior=calibrate(plain, shape, model.noise / model.amplitude)
            )
        assert isinstance(fitted.posterior, ExactPosterior)
        span = np.ptp(self.bounds, axis=1)
        data = replace(fitted.data, offset=self.bounds[:, 0], scale=span)
        trace = tuple(replace(step, lengthscales=step.lengthscales * span) for step in fitted.trace)
        fitted = replace(fitted, posterior=replace(fitted.posterior, data=data), trace=trace)
        method = "ahgp" if self.strategy == "ahgp" else "optimized"
        return replace(Fit.of(fitted, method), names=self.names)

    def save(self, path: FilePath) -> None:
        """Results that another study has added to this one's file since are merged into it.

        Anything else that would be lost is kept in a backup. Each comes with a warning.
        """
        saved = save_merging(
            path,
            lambda: document_of(self),
            self._seen.get(Path(path).resolve()),
            lambda results: self.tell(*zip(*results, strict=True)),
        )
        self._seen = {**self._seen, Path(path).resolve(): saved}

    @classmethod
    def load(cls, path: FilePath) -> "Study":
        """From a file that `save` wrote, or a run of one arm from the app or the command."""
        document = StoredStudy.decoded(read_file(path))
        if isinstance(document, dict) and document.get("format") == RUN_FORMAT:
            arm, *others = _RunOfStudies.checked(document).arms.values()
            if others:
                raise InputError("This run has several arms. Open it with `hdgp optimize`.")
            return study_from(arm.study)
        study = study_from(stored := StoredStudy.checked(document))
        study._seen = {Path(path).resolve(): stored}
        return study

    def _note(self, row: int, reason: str) -> None:
        if (failure := (row, reason[:LONGEST_REASON])) not in self.failures:
            self.failures += (failure,)

    def _best_row(self) -> int:
        if np.isnan(self.y).all():
            raise InputError("The study has no results yet. Call tell(X, y) first.")
        return int(np.nanargmax(DIRECTIONS[self.direction] * self.y))


def _observed(X: Array, y: Array) -> Observations:
    """To a study, NaN is a failure."""
    return Observations.of(X, y[:, None], np.isnan(y))


def propose(study: Study, count: int = 1) -> Proposal:
    """The next points, with the reasons. Asking again goes on from the same earlier state."""
    told, states, engine = len(study.y), study._strategy_states, study._engine
    proposal = engine.propose(
        engine.context(study._observations, count, state_before(states, told))
    )
    if proposal.failure:
        study._note(told, proposal.failure)
    if proposal.strategy_state is not None:
        study._strategy_states = {**states, told: proposal.strategy_state}
    return proposal


def measure(study: Study, f: Callable[[Array], Any], point: Array) -> None:
    """Tell the study f's value at one point, or why there is none."""
    try:
        value = as_targets(f(point[None].copy()), 1, gaps=True)
    except Exception as error:
        study._note(len(study.y), f"The objective raised {type(error).__name__}: {error}")
        study._observations += _observed(point[None], np.array([np.nan]))
    else:
        study.tell(point[None], value)


def with_values(study: Study, y: Array) -> Study:
    """A copy with only its first len(y) rows, and those values there."""
    changed = copy(study)
    changed._observations = _observed(study.X[: len(y)], y)
    return changed


def document_of(study: Study) -> StoredStudy:
    options = plain_options(study.strategy, study._engine.options)
    return StoredStudy.of(
        names=study.names,
        bounds=study.bounds.tolist(),
        direction=study.direction,
        seed=study.seed,
        options={"initial_points": study.initial_points, "strategy": study.strategy} | options,
        X=study.X.tolist(),
        y=[None if np.isnan(value) else value for value in study.y],
        failures=study.failures,
        memories={rows: state.numbers.tolist() for rows, state in study._strategy_states.items()},
    )


def study_from(stored: StoredStudy) -> Study:
    bounds = dict(zip(stored.names, stored.bounds, strict=True)) if stored.names else stored.bounds
    study = Study(bounds, stored.direction, stored.seed, **stored.options)
    if stored.y:
        study.tell(stored.X, stored.y)
    study.failures = tuple(stored.failures)
    try:
        study._strategy_states = states_from(study.strategy, stored.memories)
    except (IndexError, ValueError):
        raise stored.damaged("memories has the wrong size") from None
    return study


class _ArmsStudy(Part):
    study: StoredStudy


class _RunOfStudies(Document):
    """As much of a saved run as `Study.load` needs."""

    FORMAT, VERSION, KIND = RUN_FORMAT, RUN_VERSION, "saved run"

    arms: dict[str, _ArmsStudy] = Field(min_length=1)

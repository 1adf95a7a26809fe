"""Ask-and-tell optimization of arrays: the engine, on a plain box with one target."""

import warnings
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hdgp_core.arrays import Array, as_bounds, as_inputs, as_targets, from_cube, in_order_of
from hdgp_core.campaign.files.saving import save_merging
from hdgp_core.campaign.files.study_schema import RUN_FORMAT, RunOfStudies, StoredStudy
from hdgp_core.display import Displayable
from hdgp_core.errors import InputError, require_choice, require_whole
from hdgp_core.gp.calibration import calibrate
from hdgp_core.gp.dataset import as_array
from hdgp_core.gp.exact import ExactPosterior
from hdgp_core.models.fit import Fit
from hdgp_core.optimize.context import Proposal
from hdgp_core.optimize.designs import latin_design
from hdgp_core.optimize.engine import Engine
from hdgp_core.optimize.observations import Observations, recent_and_best_rows
from hdgp_core.optimize.outlook import Outlook, outlook
from hdgp_core.optimize.own_acquisition import AcquisitionFunction, OwnAcquisition
from hdgp_core.optimize.states import EnsembleState, StrategyState, state_before
from hdgp_core.optimize.steps import StepRecord, step_frame
from hdgp_core.optimize.strategies import (
    STRATEGIES,
    checked_options,
    plain_options,
    states_from,
    strategy_for,
)
from hdgp_core.space.search_space import SearchSpace
from hdgp_core.space.targets import DIRECTIONS, Target
from hdgp_core.storage.files import FilePath, locked, read_file

MOST_POINTS = 1000
LONGEST_REASON = 200


class Study(Displayable):
    """Bayesian optimization of one function on a box, by asking for points and telling results.

    Args:
        bounds: A (low, high) pair for each input, or a dict from each input's name to its pair.
        direction: "maximize" or "minimize".
        seed: The same seed and the same results give the same proposals.
        initial_points: The number of points that come from a Latin hypercube before a model
            takes over. The default is twice the number of inputs, but from 5 to 20.
        strategy: The method that proposes points. The default is "adaptive", HDGP's own. "gp" is
            one standard GP, "xu" is the protocol of Xu et al., and "random" is random search. A
            wrong name lists them all.
        **options: The strategy's options, such as `kernel`, `start` and `acquisition`.

            `acquisition` is "logei", "ei", "ucb", "thompson", or your own function
            `acquisition(mean, std, best)`. The function gets the posterior mean and standard
            deviation at some points, as flat NumPy arrays, and the best value so far. All three
            are in standard deviations of the results, and higher is always better, also when the
            study minimizes. It returns a score for each point, and the study maximizes that score.

    Examples:
        >>> study = hd.Study([(0, 1), (0, 1)], "minimize")
        >>> study.optimize(lambda X: ((X - 0.3) ** 2).sum(axis=1), budget=7)
        >>> study.X.shape
        (7, 2)

        A study with an acquisition function of your own:

        >>> def bold_ucb(mean, std, best):
        ...     return mean + 3 * std
        >>> study = hd.Study([(0, 1)], acquisition=bold_ucb)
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
        if callable(function := options.get("acquisition")):
            options["acquisition"] = OwnAcquisition(function)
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
        self._records: dict[int, StepRecord] = {}  # likewise
        self._seen: dict[Path, StoredStudy] = {}  # each file, as this study last read or wrote it

    @property
    def X(self) -> Array:
        """The points told so far, with a row for each."""
        return self._observations.settings

    @X.setter
    def X(self, X: Any) -> None:
        self._observations = replace(self._observations, settings=np.asarray(X, dtype=float))

    @property
    def y(self) -> Array:
        """The result at each row of `X`, or NaN where the evaluation failed."""
        return self._observations.outcomes[:, 0]

    @y.setter
    def y(self, y: Any) -> None:
        """X may be assigned before or after, so their lengths need not agree yet."""
        y = as_targets(y, len(y), gaps=True)
        self._observations = replace(_observed(np.empty((len(y), 0)), y), settings=self.X)

    @property
    def best_x(self) -> Array:
        """The point with the best result so far."""
        return self.X[self._best_row()]

    @property
    def best_y(self) -> float:
        """The best result so far."""
        return float(self.y[self._best_row()])

    @property
    def belief(self) -> str | None:
        """What the default strategy concluded about the inputs at its last proposal.

        It is "few inputs matter", "all inputs matter" or "cannot tell yet". It is None before
        the first proposal from a model, and for other strategies.
        """
        state = state_before(self._strategy_states, len(self.y) + 1)
        first = state.of_outcome(0, len(self.bounds)) if isinstance(state, EnsembleState) else None
        return first.belief if first else None

    @property
    def steps(self) -> pd.DataFrame:
        """A row for each step of the search, with the gradients of its model and a verdict.

        Step 0 is the state after the initial points, and each further result is one more step.
        `best` is the best result so far. The other columns describe the proposal made at that
        step, and are empty if none was made. `gradient` is the norm of the log likelihood's
        gradient in the lengthscales, at the start of the fit. `acquisition_gradient` is the norm
        of the acquisition's gradient in the inputs. `verdict` is "alive", or it names the
        optimizers that cannot train the model, as in "dead for L-BFGS-B".

        Examples:
            >>> f = hd.problem("hartmann6-in-300")
            >>> study = hd.Study(f.bounds, strategy="xu", kernel="se", start=0.693)
            >>> study.optimize(f, budget=21)
            >>> study.steps["verdict"][0]
            'dead for Adam and L-BFGS-B'
        """
        sign, told = DIRECTIONS[self.direction], range(self.initial_points, len(self.y) + 1)
        bests = sign * np.fmax.accumulate(sign * self.y)
        records = [self._records.get(rows, StepRecord()) for rows in told]
        return step_frame([bests[rows - 1] for rows in told], records)

    def tell(self, X: Any, y: Any) -> None:
        """Records results, whether or not the study asked for those points.

        Args:
            X: The points, with shape (n, d).
            y: Their results, with shape (n,). NaN marks an evaluation that failed.
        """
        X = as_inputs(in_order_of(self.names, X), len(self.bounds))
        y = as_targets(y, len(X), gaps=True)
        for row in len(self.y) + np.flatnonzero(np.isnan(y)):
            self._note(int(row), "The objective gave no finite value.")
        self._observations += _observed(X, y)

    def ask(self, count: int = 1) -> Array:
        """Proposes the next points. Asking again before `tell` gives the same points.

        Args:
            count: The number of points to propose.

        Returns:
            An array of shape (count, d), inside the bounds.
        """
        most = max(MOST_POINTS, self.initial_points - len(self.y))  # a design costs no search
        if require_whole("count", count, 1) > most:
            raise InputError(f"Ask for at most {most:,} points at a time, not {count:,}.")
        return from_cube(propose(self, int(count)).points, self.bounds)

    def optimize(
        self, f: Callable[[Array], Any], budget: int, path: FilePath | None = None
    ) -> None:
        """Evaluates `f` at one proposal after another, until the study has `budget` results.

        Args:
            f: A function from an (n, d) array to n results. If it raises an exception or returns
                NaN, the point is recorded in `failures` and the search goes on.
            budget: The total number of results, including those already told.
            path: A file in which the study is saved after every point.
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
        """Estimates how much more evaluations would gain, and whether to stop.

        Args:
            runs: The number of further evaluations to consider.

        Returns:
            An object with `expected_gain` and `should_stop`. Printing it gives the reason.
        """
        earlier = state_before(self._strategy_states, len(self.y))
        return outlook(self._engine.context(self._observations, 0, earlier), runs)

    def surrogate(self) -> Fit:
        """Returns the GP behind the next proposal, as a `Fit` in the units of the bounds.

        If the study minimizes, the GP models -y.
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
            plain = plain.take(recent_and_best_rows(as_array(plain.targets), model.data.rows))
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
        """Writes the study to a JSON file.

        If another study has added results to the file meanwhile, they are merged in. If the file
        holds anything else, it is kept as a backup. Both come with a warning. Of your own
        acquisition function the file holds only the name, so `load` needs the function again.

        Args:
            path: The file to write.
        """
        saved = save_merging(
            path,
            lambda: document_of(self),
            self._seen.get(Path(path).resolve()),
            lambda results: self.tell(*zip(*results, strict=True)),
        )
        self._seen = {**self._seen, Path(path).resolve(): saved}

    @classmethod
    def load(cls, path: FilePath, acquisition: str | AcquisitionFunction | None = None) -> "Study":
        """Reads a saved study, which goes on to the same proposals as if it had never stopped.

        Args:
            path: A file from `save`, or a run of one arm from the dashboard or `hdgp optimize`.
            acquisition: The acquisition to go on with, in place of the saved one. It is required
                if the study used a function of your own, because a file holds no code.

        Returns:
            The study, with its results and its `steps`.
        """
        document = StoredStudy.decoded(read_file(path))
        if isinstance(document, dict) and document.get("format") == RUN_FORMAT:
            arm, *others = RunOfStudies.checked(document).arms.values()
            if others:
                raise InputError("This run has several arms. Open it with `hdgp optimize`.")
            return study_from(arm.study, acquisition)
        study = study_from(stored := StoredStudy.checked(document), acquisition)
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
    """Returns the next points with their reasons, and keeps a record of the step in the study."""
    told, states, engine = len(study.y), study._strategy_states, study._engine
    proposal = engine.propose(
        engine.context(study._observations, count, state_before(states, told))
    )
    if proposal.failure:
        study._note(told, proposal.failure)
    if proposal.strategy_state is not None:
        study._strategy_states = {**states, told: proposal.strategy_state}
    if not proposal.is_design:
        record = StepRecord.of(proposal, engine.options.optimizer)
        study._records = {**study._records, told: record}
    return proposal


def latest_record(study: Study) -> StepRecord:
    """Returns the record of the proposal that was made from all the study's results."""
    return study._records.get(len(study.y), StepRecord())


def measure(study: Study, f: Callable[[Array], Any], point: Array) -> None:
    """Tells the study f's value at one point, or why there is none."""
    try:
        value = as_targets(f(point[None].copy()), 1, gaps=True)
    except Exception as error:
        study._note(len(study.y), f"The objective raised {type(error).__name__}: {error}")
        study._observations += _observed(point[None], np.array([np.nan]))
    else:
        study.tell(point[None], value)


def with_values(study: Study, y: Array) -> Study:
    """Returns a copy with only its first len(y) rows, and those values there."""
    changed = copy(study)
    changed._observations = _observed(study.X[: len(y)], y)
    return changed


def document_of(study: Study) -> StoredStudy:
    """Returns the study as its file holds it."""
    options = plain_options(study.strategy, study._engine.options)
    is_own = isinstance(options.get("acquisition"), OwnAcquisition)
    own_acquisition = options.pop("acquisition").name if is_own else None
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
        records={rows: vars(record) for rows, record in study._records.items()},
        own_acquisition=own_acquisition,
    )


def study_from(stored: StoredStudy, acquisition: str | AcquisitionFunction | None = None) -> Study:
    """Rebuilds a study from its file. An `acquisition` replaces the stored one."""
    if stored.own_acquisition is not None and acquisition is None:
        raise InputError(
            f"This study used your own acquisition function {stored.own_acquisition!r}, and a file "
            "holds no code. Give the function again, as in Study.load(path, acquisition=function), "
            "or go on with acquisition='logei'."
        )
    options = dict(stored.options)
    if acquisition is not None:
        options["acquisition"] = acquisition
    bounds = dict(zip(stored.names, stored.bounds, strict=True)) if stored.names else stored.bounds
    study = Study(bounds, stored.direction, stored.seed, **options)
    if stored.y:
        study.tell(stored.X, stored.y)
    study.failures = tuple(stored.failures)
    study._records = {rows: StepRecord(**dict(each)) for rows, each in stored.records.items()}
    try:
        study._strategy_states = states_from(study.strategy, stored.memories)
    except (IndexError, ValueError):
        raise stored.damaged("memories has the wrong size") from None
    return study

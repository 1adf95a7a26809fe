"""Ask-and-tell Bayesian optimization."""

import warnings
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from copy import copy
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import Field

from hdgp_core.arrays import (
    Array,
    as_bounds,
    as_inputs,
    as_targets,
    from_cube,
    in_order_of,
    latin_hypercubes,
    to_cube,
)
from hdgp_core.campaign.strategies import STRATEGIES
from hdgp_core.campaign.strategies.context import Proposal, ProposalContext, StrategyOptions
from hdgp_core.campaign.strategies.standard import random_search
from hdgp_core.campaign.study_files import StoredStudy
from hdgp_core.errors import InputError, NumericalError, require_choice, require_whole
from hdgp_core.gp.algebra import one_blas_thread
from hdgp_core.gp.device import falling_back
from hdgp_core.gp.exact import ExactPosterior
from hdgp_core.models.fit import Fit
from hdgp_core.schemas import Document, Part
from hdgp_core.storage import FilePath, back_up, locked, read_file, write_atomically

RUN_FORMAT = "hdgp-run"
DIRECTIONS = {"maximize": 1, "minimize": -1}
LONGEST_REASON = 200
SAVE_PATIENCE_SECONDS = 5  # another process's save takes far less
NUMERICAL_ERRORS = (NumericalError, np.linalg.LinAlgError, torch.linalg.LinAlgError)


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
        strategy: str = "gp",
        **options: Any,
    ) -> None:
        self.names = tuple(map(str, bounds)) if isinstance(bounds, Mapping) else None
        self.bounds = as_bounds(bounds)
        self.direction = require_choice("direction", direction, DIRECTIONS)
        self.seed = require_whole("seed", seed)
        if initial_points is None:
            initial_points = min(max(2 * len(self.bounds), 5), 20)
        self.initial_points = require_whole("number of initial points", initial_points, 2)
        self.strategy, self._options = strategy, checked_options(strategy, options)
        self.X, self.y = np.empty((0, len(self.bounds))), np.empty(0)
        self.failures: tuple[tuple[int, str], ...] = ()  # a row, and what went wrong there
        self._strategy_states: dict[int, Array] = {}  # by the number of rows that each proposal saw
        self._seen: dict[Path, StoredStudy] = {}  # each file, as this study last read or wrote it

    @property
    def best_x(self) -> Array:
        return self.X[self._best_row()]

    @property
    def best_y(self) -> float:
        return float(self.y[self._best_row()])

    def tell(self, X: Any, y: Any) -> None:
        """Record results: X is (n, d) and y is (n,), with NaN where an experiment failed."""
        X = as_inputs(in_order_of(self.names, X), len(self.bounds))
        y = as_targets(y, len(X), gaps=True)
        for row in len(self.y) + np.flatnonzero(np.isnan(y)):
            self._note(int(row), "The objective gave no finite value.")
        self.X, self.y = np.vstack([self.X, X]), np.append(self.y, y)

    def ask(self, count: int = 1) -> Array:
        """The next points to try, (count, d). Asking again before `tell` gives the same ones."""
        return from_cube(propose(self, require_whole("count", count, 1)).points, self.bounds)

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

    def surrogate(self) -> Fit:
        """The GP behind the next proposal, in the bounds' units. When minimizing, it models -y."""
        if (fitted := propose(copy(self)).fit) is None:
            raise InputError(
                "No GP stands behind the next proposal. Tell the initial points first, and use a "
                "strategy that fits one on all inputs, such as the default."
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
        with locked(path, SAVE_PATIENCE_SECONDS):
            if Path(path).is_file():
                self._protect(Path(path))
            document = document_of(self)
            write_atomically(path, document.to_bytes())
            self._seen = {**self._seen, Path(path).resolve(): document}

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

    def _protect(self, path: Path) -> None:
        """Keep whatever saving over the file would lose."""
        content, seen = read_file(path), self._seen.get(path.resolve())
        try:
            there = StoredStudy.parse(content)
        except InputError:
            if content:
                warnings.warn(back_up(path), stacklevel=3)
            return
        mine = document_of(self)
        lacking = there.results_missing_from(mine)
        goes_on = seen is not None and not seen.results_missing_from(there)
        if not there.asks_the_same_as(mine) or (lacking and not goes_on):
            warnings.warn(back_up(path), stacklevel=3)
        elif lacking:
            self.tell(*zip(*lacking, strict=True))
            warnings.warn(
                f"Another study added {len(lacking)} result(s) to {path}. They are merged in.",
                stacklevel=3,
            )

    def _note(self, row: int, reason: str) -> None:
        if (failure := (row, reason[:LONGEST_REASON])) not in self.failures:
            self.failures += (failure,)

    def _best_row(self) -> int:
        if np.isnan(self.y).all():
            raise InputError("The study has no results yet. Call tell(X, y) first.")
        return int(np.nanargmax(DIRECTIONS[self.direction] * self.y))


def checked_options(strategy: str, options: Mapping[str, Any]) -> StrategyOptions:
    known = STRATEGIES[require_choice("strategy", strategy, STRATEGIES)].options
    for name in options:
        if name not in known:
            cure = f"Its options are: {', '.join(known)}." if known else "Leave it out."
            raise InputError(f"The strategy {strategy!r} has no option {name!r}. {cure}")
    return StrategyOptions(**options)


@one_blas_thread()
def propose(study: Study, count: int = 1) -> Proposal:
    """The next points, with the reasons. If the model fails, they are random and that is noted."""
    told = len(study.y)
    if told < study.initial_points:
        design = latin_hypercubes(len(study.bounds), study.initial_points, told + count, study.seed)
        return Proposal(design[told:])
    if np.isfinite(study.y).sum() < 2:
        return random_search(_context(study, count))
    strategy = STRATEGIES[study.strategy].propose
    try:
        proposal, _ = falling_back(lambda: strategy(_context(study, count)))
        if not np.isfinite(proposal.points).all():
            raise NumericalError("its proposal was not finite.")
    except NUMERICAL_ERRORS as error:
        reason = f"The model failed, so the point is random: {error}"
        warnings.warn(reason, RuntimeWarning, stacklevel=2)
        study._note(told, reason)
        return random_search(_context(study, count))
    if proposal.strategy_state is not None:
        study._strategy_states = {**study._strategy_states, told: proposal.strategy_state}
    return proposal


def _context(study: Study, count: int) -> ProposalContext:
    told = len(study.y)
    latest = max((rows for rows in study._strategy_states if rows < told), default=None)
    return ProposalContext(
        to_cube(study.X, study.bounds),
        DIRECTIONS[study.direction] * study.y,
        study.initial_points,
        count,
        study._options,
        study.seed,
        np.random.default_rng([study.seed, told]),
        None if latest is None else study._strategy_states[latest],
    )


def measure(study: Study, f: Callable[[Array], Any], point: Array) -> None:
    """Tell the study f's value at one point, or why there is none."""
    try:
        value = as_targets(f(point[None].copy()), 1, gaps=True)
    except Exception as error:
        study._note(len(study.y), f"The objective raised {type(error).__name__}: {error}")
        study.X, study.y = np.vstack([study.X, point]), np.append(study.y, np.nan)
    else:
        study.tell(point[None], value)


def rewound(study: Study, rows: int) -> Study:
    """A copy, as it was with that many results."""
    earlier = copy(study)
    earlier.X, earlier.y = study.X[:rows], study.y[:rows]
    return earlier


def document_of(study: Study) -> StoredStudy:
    known, chosen = STRATEGIES[study.strategy].options, asdict(study._options)
    options = {name: np.array(chosen[name]).item() for name in known}  # NumPy's numbers are no JSON
    return StoredStudy.of(
        names=study.names,
        bounds=study.bounds.tolist(),
        direction=study.direction,
        seed=study.seed,
        options={"initial_points": study.initial_points, "strategy": study.strategy} | options,
        X=study.X.tolist(),
        y=[None if np.isnan(value) else value for value in study.y],
        failures=study.failures,
        memories={rows: state.tolist() for rows, state in study._strategy_states.items()},
    )


def study_from(stored: StoredStudy) -> Study:
    bounds = dict(zip(stored.names, stored.bounds, strict=True)) if stored.names else stored.bounds
    study = Study(bounds, stored.direction, stored.seed, **stored.options)
    if stored.y:
        study.tell(stored.X, stored.y)
    study.failures = tuple(stored.failures)
    study._strategy_states = {rows: np.array(state) for rows, state in stored.memories.items()}
    return study


class _ArmsStudy(Part):
    study: StoredStudy


class _RunOfStudies(Document):
    """As much of a saved run as `Study.load` needs."""

    FORMAT, VERSION, KIND = RUN_FORMAT, 1, "saved run"

    arms: dict[str, _ArmsStudy] = Field(min_length=1)

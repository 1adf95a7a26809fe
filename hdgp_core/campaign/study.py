"""Ask-and-tell Bayesian optimization."""

from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import asdict
from typing import Any

import numpy as np

from hdgp_core.arrays import (
    Array,
    as_bounds,
    as_inputs,
    as_numbers,
    as_targets,
    from_cube,
    latin_hypercubes,
    to_cube,
)
from hdgp_core.campaign.strategies import STRATEGIES
from hdgp_core.campaign.strategies.context import Proposal, ProposalContext, StrategyOptions
from hdgp_core.campaign.strategies.standard import random_search
from hdgp_core.errors import InputError, require_choice, require_whole
from hdgp_core.gp.algebra import one_blas_thread
from hdgp_core.gp.device import falling_back
from hdgp_core.gp.fit import Fit
from hdgp_core.storage import FilePath, opened_json, read_file, require_format, write_json

FORMAT, VERSION, RUN_FORMAT, RUN_VERSION = "hdgp-study", 1, "hdgp-run", 1
DIRECTIONS = {"maximize": 1, "minimize": -1}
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

    @property
    def best_x(self) -> Array:
        return self.X[self._best_row()]

    @property
    def best_y(self) -> float:
        return float(self.y[self._best_row()])

    def tell(self, X: Any, y: Any) -> None:
        """Record results: X is (n, d) and y is (n,), with NaN where an experiment failed."""
        if self.names and set(self.names) <= set(getattr(X, "columns", ())):
            X = X[list(self.names)]
        X = as_inputs(X, len(self.bounds))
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
        for _ in range(len(self.y), require_whole("budget", budget)):
            measure(self, f, self.ask()[0])
            if path is not None:
                self.save(path)

    def surrogate(self) -> Fit:
        """The GP behind the next proposal. When minimizing, it models -y."""
        if (fit := propose(copy(self)).fit) is None:
            raise InputError(
                "No GP stands behind the next proposal. Tell the initial points first, and use a "
                "strategy that fits one on all inputs, such as the default."
            )
        return fit

    def save(self, path: FilePath) -> None:
        write_json(path, document_of(self))

    @classmethod
    def load(cls, path: FilePath) -> "Study":
        """From a file that `save` wrote, or a run of one arm from the app or the command."""
        with opened_json(read_file(path), "saved study") as stored:
            if isinstance(stored, dict) and stored.get("format") == RUN_FORMAT:
                require_format(stored, RUN_FORMAT, RUN_VERSION)
                arm, *others = stored["arms"].values()
                if others:
                    raise InputError("This run has several arms. Open it with `hdgp optimize`.")
                stored = arm["study"]
            return study_from(stored)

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
        as_numbers("The proposal", proposal.points)
    except Exception as error:
        study._note(told, f"The model failed, so the point is random: {error}")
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


def document_of(study: Study) -> dict[str, Any]:
    known, chosen = STRATEGIES[study.strategy].options, asdict(study._options)
    return {
        "format": FORMAT,
        "version": VERSION,
        "names": study.names,
        "bounds": study.bounds,
        "direction": study.direction,
        "seed": study.seed,
        "options": {"initial_points": study.initial_points, "strategy": study.strategy}
        | {name: chosen[name] for name in known},
        "X": study.X,
        "y": [None if np.isnan(value) else value for value in study.y],
        "failures": study.failures,
        "memories": study._strategy_states,
    }


def study_from(stored: Any) -> Study:
    require_format(stored, FORMAT, VERSION)
    names, bounds = stored["names"], stored["bounds"]
    bounds = dict(zip(names, bounds, strict=True)) if names else bounds
    study = Study(bounds, stored["direction"], stored["seed"], **stored["options"])
    if stored["X"] or stored["y"]:
        study.tell(stored["X"], stored["y"])
    study.failures = tuple((int(row), str(reason)) for row, reason in stored["failures"])
    memories = stored["memories"].items()
    study._strategy_states = {
        int(rows): as_numbers("A memory", values) for rows, values in memories
    }
    return study

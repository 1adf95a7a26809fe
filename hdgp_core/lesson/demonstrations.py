"""The fits and the optimization run that the lesson file lets a reader scrub through."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hdgp_core.arrays import Array, standardize
from hdgp_core.gp.dataset import as_array
from hdgp_core.lab.problems.catalogue import problem
from hdgp_core.lab.runs import Run, RunSetup
from hdgp_core.lab.sections import Section
from hdgp_core.lab.views import view_of
from hdgp_core.lesson.samples import hartmann_samples
from hdgp_core.models.fit import Fit
from hdgp_core.models.methods import fit
from hdgp_core.vanishing.health import Judgement, Score, judge
from hdgp_core.vanishing.stalling import FitState

TEST_ROWS, DENSE_NOISE = 100, 0.05


@dataclass(frozen=True)
class TestedFit:
    """A fit with its predictions of held-out rows, and their score."""

    fit: Fit
    observed: Array  # the rows held out
    predicted: Array
    score: Score
    state: FitState | None  # where the optimizer left it, if one trained it

    def judged(self, rivals: Sequence["TestedFit"] = ()) -> Judgement:
        """Judges the fit against the best other fit of the same data, if there is one."""
        scores = [rival.score for rival in rivals if rival is not self]
        return judge(
            self.score,
            rows=self.fit.data.rows,
            inputs=self.fit.data.dimension,
            stalled=self.state.stalled() if self.state else (),
            reference=min(scores, key=lambda score: score.error, default=None),
            reference_name="the best other fit",
        )


def hartmann_fit(
    dimension: int, rows: int, most_rows: int, method: str, **options: Any
) -> TestedFit:
    """Fits Hartmann6 on the first `rows` of `most_rows` uniform points, and tests the fit."""
    X, y = (as_array(each[0]) for each in hartmann_samples(TEST_ROWS + most_rows, dimension, [0]))
    return _tested_fit(X, y, rows, method, **options)


def dense_fit(dimension: int, rows: int, most_rows: int, method: str, **options: Any) -> TestedFit:
    """The same for Styblinski and Tang's function, in which all inputs matter, with some noise."""
    rng, function = np.random.default_rng(0), problem(f"styblinski-tang-{dimension}")
    X, (low, high) = rng.random((TEST_ROWS + most_rows, dimension)), function.bounds.T
    y = standardize(function(low + X * (high - low))) + DENSE_NOISE * rng.normal(size=len(X))
    return _tested_fit(X, y, rows, method, **options)


def _tested_fit(X: Array, y: Array, rows: int, method: str, **options: Any) -> TestedFit:
    test, train = slice(TEST_ROWS), slice(TEST_ROWS, TEST_ROWS + rows)
    bounds = [(0, 1)] * X.shape[1] if method == "optimized" else None
    fitted = fit(X[train], y[train], method, bounds=bounds, **options)
    predicted = fitted.predict(X[test])[0]
    score = Score.of(y[test], predicted, y[train].mean())
    state = FitState.after(fitted, options["optimizer"]) if "optimizer" in options else None
    return TestedFit(fitted, y[test], predicted, score, state)


def optimization_steps(steps: int) -> list[Section]:
    """Tabulates the default optimizer's model of Forrester's function, at each step."""
    run, sections = Run.begin(RunSetup("forrester"), {}), list[Section]()
    for step in range(steps + 1):
        sections += view_of(run, step)
        run = run.advanced()
    return sections

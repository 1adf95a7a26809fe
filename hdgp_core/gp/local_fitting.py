"""Choosing a long table's local kernel, noise and interval width, by predicting held-out rows."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import torch
from scipy.optimize import Bounds
from torch import Tensor

from hdgp_core.arrays import INTERVAL, Array
from hdgp_core.gp.dataset import Dataset, as_array
from hdgp_core.gp.long import LongPosterior
from hdgp_core.gp.minimizer import minimize
from hdgp_core.gp.neighbours import (
    NEIGHBOURS,
    SHAPES,
    LocalKernel,
    NeighbourSearch,
    Shape,
    local_moments,
)
from hdgp_core.progress import OnProgress, announce

CHECKED_SHARE = 1 / 3  # of the held-out rows: they choose nothing but whether to correct at all
TRIAL_ROWS, FEWEST_ROWS = 700, 100
STEPS, LAST_ROUNDS = 8, 2  # the neighbours are found anew after each round of steps
TUNING_NEIGHBOURS = 16  # a quarter of the work, for nearly the same choice
LEAST_GAIN = 0.005  # in the log density of a row
LONGEST_START = 20.0  # standard deviations
ROUGH_INPUTS, ROUGH_SCORE = 2, 5.0
MOST_CELLS_ALIKE = 1_000_000  # in a larger table, neighbours by all inputs are slow to find
SCANNED_ROWS, SCANNED_INPUTS, CELL_ROWS = 30_000, 50, 8
PRIOR_WIDTH, LARGEST_MOVE = 3.0, 4.0  # of a logarithm, in one round
LEAST_VARIANCE = 1e-12


@dataclass(frozen=True, eq=False)
class Holdout:
    """Some rows, and a trend that was fitted without them."""

    rest: LongPosterior
    rows: Dataset  # warped. Its targets are the trend's residuals.
    variances: Tensor  # the trend's

    @classmethod
    def of(cls, posterior: LongPosterior, held: Array, scored: Array) -> "Holdout":
        """`held` is true for the rows to leave out. `scored` lists some of them."""
        rest, rows = posterior.without(held), posterior.data.take(scored)
        mean, variances = rest.moments(rows.inputs)
        return cls(
            rest, replace(posterior.view.take(scored), targets=rows.targets - mean), variances
        )

    def part(self, begin: float, end: float) -> "Holdout":
        rows = np.arange(*(round(share * self.rows.rows) for share in (begin, end)))
        return Holdout(self.rest, self.rows.take(rows), self.variances[rows])


@dataclass(frozen=True, eq=False)
class Candidate:
    shape: Shape
    logs: Array  # of each lengthscale, the amplitude and the noise

    def model(self, logs: Tensor) -> tuple[LocalKernel, Tensor]:
        values = logs.exp()
        return LocalKernel(self.shape, values[:-2], values[-2]), values[-1]  # type: ignore[arg-type]


class Neighbourhoods:
    """Held-out rows, each with its nearest rows among the rest."""

    def __init__(self, holdouts: Sequence[Holdout], lengthscales: Array, count: int) -> None:
        parts, count = [], min(count, *(each.rest.data.rows for each in holdouts))
        for each in holdouts:
            rest = each.rest
            search = NeighbourSearch(rest.view.inputs, rest.data.tensor(lengthscales))
            nearest = search(each.rows.inputs, count)
            known = rest.view.inputs, rest.residuals, _noise_terms(rest.data)
            parts.append((each.rows.inputs, *(k[nearest] for k in known)))
        self.points, self.rows, self.beside, self.noise = map(torch.cat, zip(*parts, strict=True))
        self.residuals, self.variances, self.factors, _ = _joined(holdouts)

    def predicted(self, kernel: LocalKernel, noise: Tensor) -> tuple[Tensor, Tensor]:
        """Each row's error after the correction, and its variance."""
        among, cross = kernel(self.rows, self.rows), kernel(self.points[:, None], self.rows)[:, 0]
        known, factors = self.noise.unbind(-1)
        mean, explained = local_moments(among, cross, self.beside, known + factors * noise)
        left = (kernel.amplitude - explained).clamp(min=0)
        return self.residuals - mean, self.variances + left + self.factors * noise

    def losses(self, candidate: Candidate, logs: Tensor | None = None) -> Tensor:
        logs = self.points.new_tensor(candidate.logs) if logs is None else logs
        return _losses(*self.predicted(*candidate.model(logs)))

    def optimized(self, start: Candidate, on_progress: OnProgress) -> Candidate:
        @torch.enable_grad()
        def objective(values: Array) -> tuple[float, Array]:
            logs, moves = self.points.new_tensor(values).requires_grad_(), values - start.logs
            loss = self.losses(start, logs).mean()
            pull = moves / PRIOR_WIDTH**2 / len(self.points)
            slopes = as_array(torch.autograd.grad(loss, logs)[0])
            return loss.item() + pull @ moves / 2, slopes + pull

        bounds = Bounds(start.logs - LARGEST_MOVE, start.logs + LARGEST_MOVE)
        logs, _ = minimize(objective, start.logs, bounds, STEPS, on_step=lambda _: on_progress())
        return replace(start, logs=logs)


def with_correction(
    posterior: LongPosterior,
    holdouts: Sequence[Holdout],
    settings_persist: bool,
    on_progress: OnProgress,
) -> LongPosterior:
    """From a trend alone. If `settings_persist`, what a setting's replicates share is no noise."""
    residuals, variances, factors, known = _joined(holdouts)
    noises = residuals.square().mean() * residuals.new_tensor(np.geomspace(1e-4, 1, 200))
    noises = noises.clamp(min=LEAST_VARIANCE)
    noise = float(
        noises[_losses(residuals, variances + factors * noises[:, None]).mean(1).argmin()]
    )
    candidate = None
    if len(residuals) >= FEWEST_ROWS:
        candidate = _best_candidate(posterior, holdouts, noise, on_progress)
    kernel = None
    if candidate:
        kernel, learned = candidate.model(residuals.new_tensor(candidate.logs))
        residuals, variances = _near(holdouts, candidate, NEIGHBOURS).predicted(kernel, learned)
        kernel, noise = replace(kernel, amplitude=float(kernel.amplitude)), float(learned)
    else:
        variances = variances + factors * noise
        if settings_persist:  # a kernel only to find the setting by
            kernel = LocalKernel("exponential", posterior.view.spread, LEAST_VARIANCE)
    # A limit's site is no measurement, and the known part of a variance is not widened.
    squares, weights = as_array(residuals.square() / variances), as_array(1 - known / variances)
    tail = np.quantile(squares, 0.95, weights=weights, method="inverted_cdf") / INTERVAL**2
    widening = float(max(np.average(squares, weights=weights), tail, 0.1))
    posterior = replace(posterior, local=kernel, widening=widening)
    if settings_persist:
        return replace(posterior, noise=0.0, setting_variance=noise)
    return replace(posterior, noise=widening * noise)


def _best_candidate(
    posterior: LongPosterior, holdouts: Sequence[Holdout], noise: float, on_progress: OnProgress
) -> Candidate | None:
    """None, unless it predicts rows that it was not chosen on better than the trend alone."""
    share, rows = 1 - CHECKED_SHARE, sum(each.rows.rows for each in holdouts)
    trial, tuning, checked = (
        [each.part(*span) for each in holdouts]
        for span in ((0, min(share, TRIAL_ROWS / rows)), (0, share), (share, 1))
    )

    def gains(candidate: Candidate, among: Sequence[Holdout]) -> Tensor:
        near = _near(among, candidate)
        return _losses(near.residuals, near.variances + near.factors * noise) - near.losses(
            candidate
        )

    def best(candidates: list[Candidate], improve: Callable[[Candidate], Candidate]) -> Candidate:
        return max(map(improve, candidates), key=lambda each: float(gains(each, tuning).mean()))

    def round_on(among: Sequence[Holdout]) -> Callable[[Candidate], Candidate]:
        return lambda candidate: _near(among, candidate).optimized(candidate, on_progress)

    announce(on_progress, "looking for local patterns")
    leader = best(_starts(posterior, trial, noise), round_on(trial))
    if gains(leader, tuning).mean() < LEAST_GAIN:
        return None
    announce(on_progress, "fitting the local correction")
    leader = best([replace(leader, shape=shape) for shape in SHAPES], round_on(trial))
    for _ in range(LAST_ROUNDS):
        leader = round_on(tuning)(leader)
    return leader if gains(leader, checked).mean() > LEAST_GAIN else None


def _starts(posterior: LongPosterior, holdouts: Sequence[Holdout], noise: float) -> list[Candidate]:
    """Neighbours by the trend's lengthscales, by all inputs alike, and by one or two rough ones."""
    spread, first = as_array(posterior.view.spread), holdouts[0]
    by_trend = as_array(posterior.trend.basis.kernel.summary_lengthscales(posterior.view.spread))
    by_trend, starts = by_trend.clip(max=LONGEST_START * spread), []
    for lengthscales in [by_trend] + [spread] * (posterior.data.inputs.numel() <= MOST_CELLS_ALIKE):
        near = Neighbourhoods(holdouts, lengthscales, TUNING_NEIGHBOURS)
        reach = as_array(near.rows[:, -1] - near.points) / lengthscales
        starts.append(lengthscales * max(np.median(np.linalg.norm(reach, axis=1)), 1e-3))
    inputs, residuals = as_array(first.rest.view.inputs), as_array(first.rest.residuals)
    for k in _rough_inputs(inputs, residuals):
        starts.append(by_trend.copy())
        starts[-1][k] = 4 * spread[k] * max(1 / len(np.unique(inputs[:, k])), 16 / len(inputs))
    if pair := _rough_pair(inputs[:SCANNED_ROWS], residuals[:SCANNED_ROWS]):
        starts.append(LONGEST_START * spread)
        starts[-1][pair] = 16 * spread[pair] / math.sqrt(len(inputs))
    return [Candidate("exponential", np.log([*each, noise / 2, noise / 2])) for each in starts]


def _rough_inputs(inputs: Array, residuals: Array) -> Array:
    """Those along which each residual resembles the next, as with a drift in time."""
    shuffled = np.random.default_rng(0).permutation(len(residuals))  # or ties would be in order
    signs = np.sign(residuals - np.median(residuals))[shuffled]
    runs = (signs[column[shuffled].argsort(kind="stable")] for column in inputs.T)
    scores = np.array([run[1:] @ run[:-1] for run in runs]) / math.sqrt(len(signs))
    leading = np.argsort(-scores)[:ROUGH_INPUTS]
    return leading[scores[leading] > ROUGH_SCORE]


def _rough_pair(inputs: Array, residuals: Array) -> list[int]:
    """The two inputs, if any, over whose grid the residuals vary most beyond chance."""
    bins, signs = (
        round(math.sqrt(len(inputs) / CELL_ROWS)),
        np.sign(residuals - np.median(residuals)),
    )
    edges = np.quantile(inputs, np.arange(1, bins) / bins, axis=0).T
    places = [np.searchsorted(*pair) for pair in zip(edges, inputs.T, strict=True)]
    fine = [k for k, each in enumerate(edges) if len(np.unique(each)) > 2][:SCANNED_INPUTS]

    def score(pair: tuple[int, int]) -> float:
        cells = places[pair[0]] * bins + places[pair[1]]
        counts = np.bincount(cells).astype(float)
        agreements = np.sum(np.bincount(cells, signs) ** 2) - signs @ signs
        return agreements / math.sqrt(2 * counts @ (counts - 1) + 1)

    best = max(combinations(fine, 2), key=score, default=None)
    return list(best) if best and score(best) > ROUGH_SCORE else []


def _near(
    holdouts: Sequence[Holdout], candidate: Candidate, count: int = TUNING_NEIGHBOURS
) -> Neighbourhoods:
    return Neighbourhoods(holdouts, np.exp(candidate.logs[:-2]), count)


def _noise_terms(data: Dataset) -> Tensor:
    """(rows, 2): each row's known variance, and its multiple of the noise that is learned."""
    known = data.noise_of_rows(0.0)
    return torch.stack([known, data.noise_of_rows(1.0) - known], -1)


def _joined(holdouts: Sequence[Holdout]) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The residuals, their variances without learned noise, its factors, and the known noise."""
    parts = ((each.rows.targets, each.variances, _noise_terms(each.rows)) for each in holdouts)
    residuals, variances, noise = map(torch.cat, zip(*parts, strict=True))
    return residuals, variances + noise[:, 0], noise[:, 1], noise[:, 0]


def _losses(errors: Tensor, variances: Tensor) -> Tensor:
    return (errors.square() / variances + variances.log()) / 2

"""Finding gross errors in the target, without mistaking a large real effect for one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.stats import t as student
from torch import Tensor

from hdgp_core.arrays import Array
from hdgp_core.gp.dataset import as_array
from hdgp_core.gp.exact import ExactPosterior
from hdgp_core.models.first_look import FirstLook

FEWEST_ROWS, MOST_SHARE, ROUNDS = 8, 0.15, 3
# In standard deviations of a prediction: to be looked at, to be suspected, and to be set aside.
NOTICED, SUSPECTED, GROSS = 4.0, 5.5, 7.0
FALSE_ALARMS = 1e-3  # for a table; it raises GROSS where few rows leave the deviation unsure
LEAST_HARM = 0.5  # of the target's deviation. A smaller error does little to a fit.
FAR_GAP = 2.5  # far values are this many times farther from the median than any other
TAIL_GAP = 1.75  # an error stands this far clear of the next, or the noise just has a long tail
TREND_REACH = 2.5  # a value may be this many times farther from the median than predicted
SAME_TIER = 0.25  # errors this share of the largest are judged along with it
FEWEST_ALLIES, EXPLAINED = 3, 0.6
LISTED = 5
NUDGED_INPUTS, NUDGES = 4, (-0.1, -0.06, -0.03, 0.03, 0.06, 0.1)  # shares of an input's range
ALIKE = 0.3  # of the error
PLACEHOLDER = re.compile(r"-?9{3,}(\.9+)?|-99")


@dataclass(frozen=True)
class Outlier:
    """A row that was set aside, and what the other rows predict for it."""

    row: int  # its position in X
    observed: float
    predicted: float
    std: float
    is_record: bool  # it lies beyond every value that was fitted


def outlier_warning(outliers: Sequence[Outlier], names: Sequence[str]) -> str:
    listed = [
        f"{name} ({each.observed:.4g}, where {each.predicted:.4g} was expected)"
        for each, name in zip(outliers, names, strict=True)
    ]
    more = f", and {len(listed) - LISTED:,} more" if len(listed) > LISTED else ""
    record = " A value beyond all the others may be a true record: repeat it to find out."
    return (
        f"Set aside, since no other row bears {'it' if len(listed) == 1 else 'them'} out: "
        f"{', '.join(listed[:LISTED])}{more}.{record * any(each.is_record for each in outliers)}"
    )


def without_outliers(look: FirstLook, protected: Array) -> FirstLook:
    """Suspects are left out, the rest refitted, and those that it can predict are put back."""
    if len(placeholders := _placeholders(look, protected)):
        look = _without(look, placeholders)
    most = int(MOST_SHARE * look.kept.sum()) + int((~look.kept).sum())
    cleared = np.empty(0, int)
    for _ in range(ROUNDS if look.kept.sum() >= FEWEST_ROWS else 0):
        rows, room = np.flatnonzero(look.kept), most - int((~look.kept).sum())
        suspects = rows[_suspects(look.best, ~protected[rows], room)]
        if np.isin(suspects, cleared).all():  # none, or the last trial would only be repeated
            break
        trial = _without(look, suspects)
        errors, cleared = _judged(look, trial, suspects)
        if not len(errors):
            break
        look = trial if len(errors) == len(suspects) else _without(look, errors)
    return look


def _without(look: FirstLook, rows: Array) -> FirstLook:
    kept = look.kept.copy()
    kept[rows] = False
    return replace(look, kept=kept)


def _placeholders(look: FirstLook, protected: Array) -> Array:
    """Rows such as -999, far from all others. However many they are, they measure nothing."""
    y = look.measurements.y
    is_nines = (np.trunc(y) + np.sign(y)) % 100 == 0  # a quick sieve
    is_nines[is_nines] = [bool(PLACEHOLDER.fullmatch(f"{value:.15g}")) for value in y[is_nines]]
    others = y[look.kept & ~is_nines]
    if len(others) < FEWEST_ROWS or np.ptp(others) == 0:
        return np.empty(0, int)
    is_far = np.abs(y - y.clip(others.min(), others.max())) > np.ptp(others)
    return np.flatnonzero(is_nines & is_far & look.kept & ~protected)


def _suspects(posterior: ExactPosterior, eligible: Array, most: int) -> Array:
    if most < 1:
        return np.empty(0, int)
    targets = as_array(posterior.data.targets)
    suspects = np.union1d(_far(targets, eligible, most), _surprising(posterior, eligible, most))
    leaves_nothing = len(suspects) and np.ptp(np.delete(targets, suspects)) == 0
    return suspects[:0] if leaves_nothing else suspects


def _far(targets: Array, eligible: Array, most: int) -> Array:
    """Rows beyond a wide gap in the values. Two such errors can hide each other from a model."""
    distances = np.abs(targets - np.median(targets))
    order = np.argsort(-distances)[: most + 1]
    gaps = np.flatnonzero(distances[order[:-1]] > FAR_GAP * distances[order[1:]])
    far = order[: gaps.max(initial=-1) + 1]
    return far[eligible[far]]


def _surprising(posterior: ExactPosterior, eligible: Array, most: int) -> Array:
    """Rows that the others predict badly. The worst goes first, since it misleads its neighbours.

    Taking a row out is a rank-one update of the precision matrix, so nothing is refitted.
    """
    errors, variances = map(as_array, posterior.leave_one_out())
    precisions, alpha, targets = 1 / variances, errors / variances, as_array(posterior.data.targets)
    removed: list[int] = []
    left, updates, count = np.ones(len(errors), bool), np.empty((0, len(errors))), 0
    scores = np.abs(alpha) / np.sqrt(precisions)
    highest, total = scores.max(), scores @ scores
    while len(removed) < most and (eligible & left).any():
        worst = int(np.argmax(np.where(eligible & left, scores, -1)))
        score, error = scores[worst], alpha[worst] / precisions[worst]
        if score <= NOTICED * 1.48 * np.median(scores[left]):
            break
        unit = posterior.data.tensor(np.eye(1, len(left), worst)[0])
        column = as_array(posterior.solve(unit)) - updates[:, worst] @ updates
        updates = np.vstack([updates, column / np.sqrt(precisions[worst])])
        alpha, precisions = alpha - column * error, (precisions - updates[-1] ** 2).clip(min=1e-12)
        scores, left[worst] = np.abs(alpha) / np.sqrt(precisions), False
        removed.append(worst)
        stands_out = score > SUSPECTED * np.sqrt(np.mean(scores[left] ** 2))
        # A refit is dear. It widens the gap to the tail by no more than the removed rows weighed.
        may_clear_tail = highest * total > TAIL_GAP * scores[left].max() * np.sum(scores[left] ** 2)
        if stands_out and may_clear_tail and abs(error) > LEAST_HARM * targets[left].std():
            count = len(removed)
    return np.array(removed[:count], int)


def _judged(look: FirstLook, trial: FirstLook, suspects: Array) -> tuple[Array, Array]:
    """The suspects that are gross errors, and those that are not, by a fit to the other rows."""
    measured, data, model = look.measurements, trial.data, trial.best
    y = measured.y[suspects]
    points = data.to_cube(measured.X[suspects])
    mean, variance = map(as_array, model.moments(points))
    appraisal = trial.appraiser(model)
    variance = appraisal.amplitude_factor * variance + appraisal.noise_factor * model.noise
    if measured.noise is not None:
        variance += (measured.noise[suspects] / look.scale.stretch(y) / data.y_scale) ** 2
    errors = (look.scale.forward(y) - data.y_mean) / data.y_scale - mean
    others, variances = map(as_array, model.leave_one_out())
    tail = np.max(np.abs(others) / np.sqrt(variances))
    limit = max(GROSS, student.isf(FALSE_ALARMS / data.rows, data.rows / 2), TAIL_GAP * tail)
    lead = mean - np.median(as_array(data.targets))
    extends_trend = (errors * lead > 0) & (np.abs(errors + lead) < TREND_REACH * np.abs(lead))
    is_gross = (np.abs(errors) > (limit * np.sqrt(variance)).clip(min=LEAST_HARM)) & ~extends_trend
    is_gross &= ~_lies_at_a_step(model, points, mean + errors, np.abs(errors))
    sizes = np.abs(errors) * data.y_scale
    tier = sizes >= SAME_TIER * sizes[is_gross].max(initial=0)
    if _bear_each_other_out(look, suspects[tier], sizes[tier]):
        return suspects[:0], suspects
    # Lesser errors wait for a fit that the greater ones no longer distort, unless they are alone.
    is_due = tier | ((is_gross & ~tier).sum() < FEWEST_ALLIES)
    return suspects[is_gross & is_due], suspects[~is_gross]


def _lies_at_a_step(model: ExactPosterior, points: Tensor, targets: Array, errors: Array) -> Array:
    """Whether the model expects such a value a short way off, and so only misplaced the step."""
    inputs = model.lengthscales.argsort()[:NUDGED_INPUTS]
    axes = (inputs[:, None] == torch.arange(points.shape[1], device=points.device)).to(points)
    nudges = (points.new_tensor(NUDGES)[:, None, None] * axes).flatten(end_dim=1)
    nearby = as_array(model.mean((points[:, None] + nudges).flatten(end_dim=1)))
    return np.abs(nearby.reshape(len(points), -1) - targets[:, None]).min(1) < ALIKE * errors


def _bear_each_other_out(look: FirstLook, rows: Array, sizes: Array) -> bool:
    """Whether each is well predicted once the others are fitted. Then they are a real effect."""
    are_replicates = len(rows) > 1 and np.ptp(look.measurements.settings[rows]) == 0
    if len(rows) < FEWEST_ALLIES and not are_replicates:
        return False
    places = np.cumsum(look.kept)[rows] - 1
    errors = as_array(look.best.leave_one_out()[0])[places] * look.data.y_scale
    return bool(errors @ errors < EXPLAINED * sizes @ sizes)

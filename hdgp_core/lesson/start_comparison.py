"""Several starts trained on the same task, each with a verdict."""

from dataclasses import dataclass
from enum import StrEnum

from hdgp_core.ahgp.inference import predict_fit, shipped
from hdgp_core.arrays import Array
from hdgp_core.gp.exact import ExactPosterior
from hdgp_core.gp.fitted import FittedGP
from hdgp_core.gp.fitting import FitOptions, Watcher, optimize, optimize_from
from hdgp_core.gp.minimizer import Stop
from hdgp_core.lesson.tasks import Task
from hdgp_core.starts import AHGP_START

SHARE_OF_REFERENCE = 0.6  # of the variance that AHGP explains; less is a poor optimum
SLACK = 0.1  # test errors on a hundred points are this uncertain


class TrainingOutcome(StrEnum):
    TRAINED = "trained"
    NEVER_MOVED = "never moved"
    POOR_OPTIMUM = "moved to a poor optimum"


@dataclass(frozen=True)
class Entry:
    """Like FitOptions, but the start may also be AHGP's prediction."""

    kernel: str
    start: str
    optimizer: str = "adam"
    prior: str | None = None


@dataclass(frozen=True)
class Result:
    fit: FittedGP[ExactPosterior]
    predicted: Array
    test_mse: float
    outcome: TrainingOutcome


def reference_fit(task: Task) -> FittedGP[ExactPosterior]:
    """AHGP's answer: a start for one arm, and a measure of what there was to learn."""
    return predict_fit(task.data, shipped())


def train_entry(
    task: Task, entry: Entry, reference: FittedGP[ExactPosterior], watch: Watcher | None = None
) -> Result:
    options = FitOptions(entry.kernel, entry.start, entry.optimizer, entry.prior)
    if entry.start == AHGP_START:
        fit = optimize_from(reference.posterior, options, watch)
    else:
        fit = optimize(task.data, options, watch)
    error, learnable = task.test_mse(fit), max(1 - task.test_mse(reference), 0)
    if fit.stop_reason is Stop.NEVER_MOVED:
        outcome = TrainingOutcome.NEVER_MOVED
    elif 1 - error < SHARE_OF_REFERENCE * learnable - SLACK:
        outcome = TrainingOutcome.POOR_OPTIMUM
    else:
        outcome = TrainingOutcome.TRAINED
    return Result(fit, fit.predict(task.X_test)[0], error, outcome)

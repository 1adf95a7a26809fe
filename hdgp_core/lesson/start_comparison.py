"""Several starts trained on the same task, each with a verdict."""

from collections.abc import Sequence
from dataclasses import dataclass

from hdgp_core.ahgp.inference import predict_fit, shipped
from hdgp_core.arrays import Array
from hdgp_core.gp.exact import ExactPosterior
from hdgp_core.gp.fitted import FittedGP
from hdgp_core.gp.fitting import FitOptions, Watcher, optimize, optimize_from
from hdgp_core.lesson.tasks import Task
from hdgp_core.starts import AHGP_START
from hdgp_core.vanishing.health import Judgement, Score, judge
from hdgp_core.vanishing.stalling import FitState


@dataclass(frozen=True)
class Entry:
    """Like FitOptions, but the start may also be AHGP's prediction."""

    kernel: str
    start: str
    optimizer: str = "adam"
    prior: str | None = None


@dataclass(frozen=True)
class Result:
    """One arm's fit, with its predictions of the test rows and their score."""

    fit: FittedGP[ExactPosterior]
    predicted: Array  # for the test rows
    score: Score
    state: FitState | None  # where the optimizer left it, if one trained it

    @classmethod
    def of(cls, task: Task, fit: FittedGP[ExactPosterior], optimizer: str = "") -> "Result":
        """Tests a fit. `optimizer` names the one that trained it, if any did."""
        predicted = fit.predict(task.X_test)[0]
        score = Score.of(task.y_test, predicted, task.data.y_mean)
        return cls(fit, predicted, score, FitState.after(fit, optimizer) if optimizer else None)


def network_result(task: Task) -> Result:
    """Returns AHGP's fit, which is a start for one arm and a reference for all."""
    return Result.of(task, predict_fit(task.data, shipped()))


def train_entry(task: Task, entry: Entry, network: Result, watch: Watcher | None = None) -> Result:
    """Trains one arm on the task, and tests it."""
    options = FitOptions(entry.kernel, entry.start, entry.optimizer, entry.prior)
    if entry.start == AHGP_START:
        fit = optimize_from(network.fit.posterior, options, watch)
    else:
        fit = optimize(task.data, options, watch)
    return Result.of(task, fit, entry.optimizer)


def judge_arm(task: Task, arm: Result, network: Result, others: Sequence[Result] = ()) -> Judgement:
    """Judges an arm against the best that the network or another arm has done on this task."""
    rivals = [network, *(other for other in others if other is not arm)]
    best = min(rivals, key=lambda each: (not each.score.has_signal, each.score.error))
    return judge(
        arm.score,
        rows=task.data.rows,
        inputs=task.data.dimension,
        stalled=arm.state.stalled(best.score.has_signal) if arm.state else (),
        reference=best.score,
        reference_name="one pass of AHGP" if best is network else "another arm",
    )

"""The one judge of a fit: dead, poor, too little data or healthy, and by what yardstick."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from hdgp_core.arrays import Array, standardize
from hdgp_core.vanishing.stalling import OPTIMIZER_LABELS, Optimizers, dead_label, listed

# With fewer rows, luck can pass for a signal, and a real signal can pass for none.
FEWEST_ROWS_FOR_SIGNAL, FEWEST_ROWS_FOR_NONE = 15, 30
# Shares of the held-out variance explained: for any signal, and for one that is called clear.
LEAST_SKILL, STRONG_SKILL = 0.05, 0.5
# Stricter than the usual 5%: cross-validated predictions share rows, so they agree by luck more
# often than shuffled ones do.
MOST_CHANCE, SHUFFLES = 0.002, 4000
MOST_CHANCE_IF_STRONG = 0.02  # luck seldom gives both, and six settings cannot reach the other
LEAST_SHORTFALL = 0.1  # of the variance; a score on a hundred rows is about this uncertain


class Health(StrEnum):
    """The four verdicts on a fit."""

    DEAD = "dead"
    POOR = "poor"
    TOO_LITTLE_DATA = "too little data"
    HEALTHY = "healthy"


@dataclass(frozen=True)
class Score:
    """How well a model predicts rows that it has not seen."""

    error: float  # the mean squared error, where guessing the mean scores 1
    chance: float  # how often shuffled predictions agree as well with the truth

    @classmethod
    def of(
        cls, observed: Array, predicted: Array, guess: Array | float, groups: Array | None = None
    ) -> "Score":
        """Scores predictions of held-out rows. `guess` is the mean of the rows that were fitted.

        Rows with the same label in `groups`, such as replicates, are one piece of evidence.
        """
        unit = float(np.abs(observed - guess).max())  # keeps the squares inside float64
        if not unit:
            return cls(1.0, 1.0)
        own, baseline = (np.mean(((each - observed) / unit) ** 2) for each in (predicted, guess))
        # Less the guess, or a fold's mean, which is low where its held-out rows are high, counts.
        pair = [(observed - guess) / unit, (predicted - guess) / unit]
        if groups is not None:
            _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
            pair = [np.bincount(group, each) / sizes for each in pair]
        # Ranks see a trend through wild values; values see a large effect in a few rows.
        chance = min(_chance(*map(_ranks, pair)), _chance(*pair))
        return cls(float(own / baseline), chance)

    @property
    def skill(self) -> float:
        """The share of the variance that the model explains."""
        return 1 - self.error

    @property
    def has_signal(self) -> bool:
        """Whether the model explains some of the variance, and more than luck would."""
        eased = MOST_CHANCE_IF_STRONG * min(self.skill / STRONG_SKILL, 1) ** 2
        most_chance = max(MOST_CHANCE, eased)
        return self.skill > LEAST_SKILL and self.chance <= most_chance

    def falls_short_of(self, other: "Score") -> bool:
        """Returns whether this is clearly worse: twice the squared error, or half the skill."""
        far_behind = self.error > 2 * other.error or self.skill < other.skill / 2
        return other.has_signal and far_behind and self.error - other.error > LEAST_SHORTFALL


@dataclass(frozen=True)
class Judgement:
    """A verdict on a fit, with its reason."""

    health: Health
    reason: str  # a sentence or two, with this fit's numbers
    has_signal: bool  # a poor fit may have one too, when the reference finds much more
    dead_for: Optimizers = ()

    @property
    def label(self) -> str:
        """The verdict in a few words. For a dead fit, it names the optimizers."""
        return dead_label(self.dead_for) if self.dead_for else self.health.value

    def __str__(self) -> str:
        return f"{self.label[0].upper()}{self.label[1:]}. {self.reason}"


YARDSTICK = (
    "A fit is dead if it predicts nothing and its gradient is too small for the optimizers named. "
    f"A fit is healthy if it explains over {LEAST_SKILL:.0%} of the variance in unseen rows, and "
    "a permutation test shows that this is not luck. A fit is poor if it is not healthy, or if a "
    "reference fit predicts much better. The verdict is “too little data” if there are under "
    f"{FEWEST_ROWS_FOR_SIGNAL} rows. A table in which no fit finds a signal also gets that "
    f"verdict, if it has under {FEWEST_ROWS_FOR_NONE} rows or fewer rows than inputs."
)


def judge(
    score: Score,
    *,
    rows: int,
    inputs: int,
    stalled: Optimizers = (),
    reference: Score | None = None,
    reference_name: str = "a reference fit",
) -> Judgement:
    """Judges a fit by its outcome first: one that predicts is never dead, even if it never moved.

    `stalled` comes from `FitState.stalled`. `reference` shows what can be learned from the rows.
    """
    explains = f"The model explains {_share(score.skill)} of the variance in unseen rows"
    if stalled and not score.has_signal:
        others = listed(OPTIMIZER_LABELS.keys() - stalled)
        hope = f", but {others} may still train the model" if others else ""
        reason = f"The lengthscale gradient is too small for {listed(stalled)}{hope}. {explains}."
        return Judgement(Health.DEAD, reason, False, stalled)
    if rows < FEWEST_ROWS_FOR_SIGNAL:
        reason = f"{explains}, but {rows} rows are too few to rule out luck."
        return Judgement(Health.TOO_LITTLE_DATA, reason, False)
    if reference:
        explains += f", and {reference_name} explains {_share(reference.skill)}"
        if score.falls_short_of(reference):
            return Judgement(Health.POOR, f"{explains}.", score.has_signal)
    if score.has_signal:
        return Judgement(Health.HEALTHY, f"{explains}.", True)
    # The rows are to blame only if they defeat every fit.
    if rows < max(FEWEST_ROWS_FOR_NONE, inputs) and not (reference and reference.has_signal):
        reason = f"{explains}. With {inputs} input(s), {rows} rows are too few to rule out luck."
        return Judgement(Health.TOO_LITTLE_DATA, reason, False)
    reason = f"{explains}. The model's predictions are no better than luck would give."
    return Judgement(Health.POOR, reason, False)


def _share(skill: float) -> str:
    return "none" if skill < 0.005 else "over 99%" if skill > 0.995 else f"{skill:.0%}"


def _ranks(values: Array) -> Array:
    """Ties share their mean rank."""
    _, position, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - counts / 2)[position]


def _chance(observed: Array, predicted: Array) -> float:
    """A permutation test of the correlation, seeded so that a verdict repeats."""
    observed, predicted = standardize(observed), standardize(predicted)
    agreement = observed @ predicted
    if agreement <= 0:
        return 1.0
    shuffled = np.random.default_rng(0).permuted(np.tile(predicted, (SHUFFLES, 1)), axis=1)
    return float(1 + np.sum(shuffled @ observed >= agreement * (1 - 1e-9))) / (1 + SHUFFLES)

"""`compare`: several optimizers on one function, over several seeds."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
from tqdm import tqdm

from hdgp_core.display import Displayable
from hdgp_core.errors import InputError, quoted, require_choice, require_whole
from hdgp_core.lab.plans import DEFAULT_SEEDS, DEFAULT_STEPS, MOST_TRIALS, Trial
from hdgp_core.lab.problems.catalogue import Problem, own_problem, problem
from hdgp_core.lab.runs import ArmOptions, RunSetup, frame_of
from hdgp_core.lab.standings import on_one_problem
from hdgp_core.lab.sweep_files import TrialResult
from hdgp_core.lab.sweep_summary import finals, summary
from hdgp_core.lab.sweeps import finished_run, on_cores, result_of
from hdgp_core.progress import OnProgress, ignore_progress
from hdgp_core.space.targets import DIRECTIONS

SHARED = ("bounds", "direction", "seed", "initial_points")  # so no arm may set them
QUIET_SECONDS = 2  # a shorter comparison shows no progress bar
Outcome = tuple[TrialResult, pd.DataFrame]


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Displayable):
    """The runs that `compare` made. Printing it says which arm won, and how clearly.

    Attributes:
        frame: A row for each arm, seed and step. `best`, `gradient`, `acquisition_gradient` and
            `verdict` are as in `Study.steps`. `distance` is how far the proposal lay from the best
            point so far, on the unit cube. `fit_seconds` and `propose_seconds` are the step's
            times.

    Examples:
        >>> runs = hd.compare("forrester", ["gp", "random"], steps=2, seeds=2)
        >>> runs.frame.shape
        (12, 10)
    """

    frame: pd.DataFrame
    # Internal: what the figures draw on. These runs all maximize `sign` times the function.
    runs: tuple[TrialResult, ...] = field(repr=False)
    sign: float = field(repr=False)

    @property
    def standings(self) -> pd.DataFrame:
        """A row for each arm, with its final values over the seeds, its mean rank and its time.

        The arm with the best median comes first. `dead share` is the share of its steps at which
        the model had no gradient to train on.
        """
        table = summary(self.runs).drop(columns="problem")
        return table.assign(**{key: self.sign * table[key] for key in ("median", "worst", "best")})

    @property
    def conclusion(self) -> str:
        """A few sentences on which arm ranks first, and whether that may be luck."""
        text = on_one_problem(finals(self.runs), None, "“{}”".format, self.sign)
        return text[0].upper() + text[1:]

    def __repr__(self) -> str:
        table = self.standings.to_string(index=False, float_format="{:.4g}".format)
        return f"{self.conclusion}\n{table}"


def compare(
    f: Any,
    arms: Mapping[str, ArmOptions] | Sequence[str],
    steps: int = DEFAULT_STEPS,
    seeds: int = DEFAULT_SEEDS,
    *,
    bounds: Any = None,
    direction: str = "maximize",
    initial_points: int | None = None,
    noise: float = 0.0,
    jobs: int = 1,
    progress: bool = True,
) -> Comparison:
    """Runs several optimizers on one function, each from the same initial points, over seeds.

    Each run gives the same points as a `Study` with that seed and those options. Every arm is
    checked before the first run starts. For runs that should survive an interruption, use `sweep`.

    Args:
        f: A test problem from `problem`, or its name, or your own function from an (n, d) array
            to n values.
        arms: The methods to compare, as a dict from a label to the keywords of a `Study`, or as a
            list of strategies' names.
        steps: The number of evaluations after the initial points.
        seeds: The number of runs of each arm. They use the seeds 0, 1, 2 and so on.
        bounds: A (low, high) pair for each input. Your own function needs them.
        direction: "maximize" or "minimize".
        initial_points: The number of Latin-hypercube points, with the same default as in `Study`.
        noise: The standard deviation of noise added to each value, as a multiple of that of the
            initial values. The reported best values are free of this noise.
        jobs: The number of processes that share the runs.
        progress: Whether to show a progress bar, once the runs have taken two seconds.

    Returns:
        The runs, with `frame`, `standings` and `plot()`.

    Examples:
        >>> arms = {
        ...     "SE from ln 2": dict(strategy="xu", kernel="se", start=0.693),
        ...     "SE from √d": dict(strategy="xu", kernel="se", start="sqrt_d"),
        ... }
        >>> runs = hd.compare(hd.problem("hartmann6-in-300"), arms, steps=1, seeds=1)
        >>> runs.frame.groupby("arm")["verdict"].first().tolist()
        ['dead for Adam and L-BFGS-B', 'alive']
        >>> figure = runs.plot()
    """
    sign = DIRECTIONS[require_choice("direction", direction, DIRECTIONS)]
    objective = _to_maximize(problem(f) if isinstance(f, str) else f, bounds, sign)
    steps, jobs = (
        require_whole("number of steps", steps, 1),
        require_whole("number of jobs", jobs, 1),
    )
    setups = [
        RunSetup(objective.label, seed, noise, initial_points, own=objective)
        for seed in range(require_whole("number of seeds", seeds, 1, MOST_TRIALS))
    ]
    checked = _checked_arms(arms, setups[0])
    trials = [Trial(setup, *arm, steps) for setup in setups for arm in checked.items()]
    total = steps * len(trials)
    with tqdm(total=total, unit="step", delay=QUIET_SECONDS, disable=not progress) as bar:
        outcomes = list(_outcomes(trials, jobs, bar))
    outcomes.sort(key=lambda each: (list(checked).index(each[0].arm), each[0].seed))
    frames = {(run.arm, run.seed): frame for run, frame in outcomes}
    frame = pd.concat(frames, names=["arm", "seed"]).reset_index(["arm", "seed"])
    frame = frame.assign(best=sign * frame["best"]).reset_index(drop=True)
    return Comparison(frame, tuple(run for run, _ in outcomes), sign)


def _to_maximize(f: Any, bounds: Any, sign: float) -> Problem:
    given = own_problem(getattr(f, "__name__", "f"), f, bounds)
    return given if sign > 0 else given.negated()


def _checked_arms(arms: Any, setup: RunSetup) -> dict[str, ArmOptions]:
    if isinstance(arms, list | tuple) and all(isinstance(name, str) for name in arms):
        arms = {name: {"strategy": name} for name in arms}
    is_by_label = isinstance(arms, Mapping) and all(isinstance(label, str) for label in arms)
    if not (is_by_label and arms and all(isinstance(each, Mapping) for each in arms.values())):
        raise InputError(
            "The arms are missing or malformed. Give a dict from labels to the keywords of a "
            "Study, such as {'Plain GP': dict(strategy='gp')}, or a list such as ['gp', 'random']."
        )
    setup.study({})  # so that a bad shared setting is not blamed on an arm
    for label, options in arms.items():
        if shared := [name for name in options if name in SHARED]:
            raise InputError(
                f"The arm {label!r} sets {quoted(shared)}, which all arms share. Give that to "
                "compare itself."
            )
        try:
            setup.study(options)
        except InputError as error:
            raise InputError(f"The arm {label!r} cannot run. {error}") from error
    return dict(arms)


def _outcomes(trials: Sequence[Trial], jobs: int, bar: Any) -> Iterator[Outcome]:
    """Advances the bar at every step, or after every run if other processes make them."""
    if jobs == 1:
        yield from (_outcome(trial, bar.update) for trial in trials)
        return
    for run, frame in on_cores(_outcome, trials, jobs):
        bar.update(run.steps)
        yield run, frame


def _outcome(trial: Trial, on_progress: OnProgress = ignore_progress) -> Outcome:
    run = finished_run(trial, on_progress)
    return result_of(trial, run), frame_of(run.steps)

"""The lesson file's stored optimizations: the paper's cure, what else it needs, and our default."""

from collections.abc import Sequence

from hdgp_core.figures.live.figure import LiveFigure
from hdgp_core.figures.live.scene import Axis, Mark, Panel, Scene
from hdgp_core.figures.style import NEUTRAL, arm_styles, best_title
from hdgp_core.lab import contrasts, standings
from hdgp_core.lab.sweep_files import PROTOCOLS, Sweep, TrialResult
from hdgp_core.lab.sweep_summary import curve, finals

PROBLEMS = {"hartmann6-in-300": "Hartmann6, d = 300", "ackley-150": "Ackley, d = 150"}
OUR_DEFAULT = "HDGP's default"


def starts() -> LiveFigure:
    by_problem = _runs_of("starts")
    panels = [
        _panel(problem, runs, " ".join(contrasts.starts(finals(runs), str)))
        for problem, runs in by_problem.items()
    ]
    return _figure(PROTOCOLS["starts"], panels)


def ingredients() -> LiveFigure:
    by_problem = _runs_of("ingredients")
    panels = [
        _panel(problem, runs, " ".join(contrasts.ingredients(finals(runs), str)), "ingredients")
        for problem, runs in by_problem.items()
    ]
    return _figure(PROTOCOLS["ingredients"], panels)


def our_default() -> LiveFigure:
    """The two sweeps share their seeds, and so their initial points."""
    problem = next(iter(PROBLEMS))
    runs = [run for run in Sweep.shipped("rivals").on(problem) if run.arm == OUR_DEFAULT]
    runs += [
        run
        for run in Sweep.shipped("starts").on(problem)
        if run.arm in (contrasts.WHOLE, contrasts.RANDOM)
    ]
    panel = _panel(problem, runs, standings.on_one_problem(finals(runs), OUR_DEFAULT, str), "ours")
    return _figure(f"our default, beside SE from √d under {PROTOCOLS['starts']}", [panel])


def _runs_of(name: str) -> dict[str, list[TrialResult]]:
    sweep = Sweep.shipped(name)
    return {problem: runs for problem in PROBLEMS if (runs := sweep.on(problem))}


def _figure(protocol: str, panels: Sequence[Panel]) -> LiveFigure:
    return LiveFigure([], lambda: Scene(f"Stored: {protocol}", panels))


def _panel(problem: str, runs: list[TrialResult], caption: str, key: str = "starts") -> Panel:
    styles, marks = arm_styles(sorted({run.arm for run in runs})), []
    curves = {arm: curve([run for run in runs if run.arm == arm]) for arm in styles}
    for arm, each in curves.items():
        colour = styles[arm].colour
        spread = f"{arm}, quartiles", colour, each.steps, None, each.low, each.high
        median = arm, colour, each.steps, each.median
        marks += [
            Mark("band", *spread, opacity=0.35, legend=""),
            Mark("line", *median, dash="dot" if colour == NEUTRAL else "solid"),
        ]
    low = min(each.low.min() for each in curves.values())
    high = max(each.high.max() for each in curves.values())
    margin = 0.03 * (high - low)
    across = Axis("Step", 0, max(run.steps for run in runs))
    up = Axis(best_title(noisy=False), low - margin, high + margin)
    return Panel(f"{key}-{problem}", PROBLEMS[problem], across, up, marks, caption=caption)

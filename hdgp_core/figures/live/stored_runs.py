"""The lesson file's stored optimizations: the paper's cure, what else it needs, and our default."""

from collections.abc import Sequence
from dataclasses import replace

from hdgp_core.figures.live.figure import LiveFigure
from hdgp_core.figures.scene import Panel, Scene
from hdgp_core.figures.style import arm_styles
from hdgp_core.figures.sweeps import curves_panel
from hdgp_core.lab import contrasts, standings
from hdgp_core.lab.sweep_files import PROTOCOLS, Sweep, TrialResult
from hdgp_core.lab.sweep_summary import curves_by_arm, finals

PROBLEMS = {"hartmann6-in-300": "Hartmann6, d = 300", "ackley-150": "Ackley, d = 150"}
OUR_DEFAULT = "HDGP's default"


def starts() -> LiveFigure:
    """Shows the runs from ln 2 against those from √d, for both kernels."""
    by_problem = _runs_of("starts")
    panels = [
        _panel(problem, runs, " ".join(contrasts.starts(finals(runs), str)))
        for problem, runs in by_problem.items()
    ]
    return _figure(PROTOCOLS["starts"], panels)


def ingredients() -> LiveFigure:
    """Shows the paper's protocol against the same with one ingredient left out."""
    by_problem = _runs_of("ingredients")
    panels = [
        _panel(problem, runs, " ".join(contrasts.ingredients(finals(runs), str)), "ingredients")
        for problem, runs in by_problem.items()
    ]
    return _figure(PROTOCOLS["ingredients"], panels)


def our_default() -> LiveFigure:
    """Shows HDGP's default against the paper's cure. Their sweeps share their initial points."""
    problem = next(iter(PROBLEMS))
    runs = [run for run in Sweep.shipped("rivals").on(problem) if run.arm == OUR_DEFAULT]
    runs += [
        run
        for run in Sweep.shipped("starts").on(problem)
        if run.arm in (contrasts.WHOLE, contrasts.RANDOM)
    ]
    panel = _panel(problem, runs, standings.on_one_problem(finals(runs), OUR_DEFAULT, str), "ours")
    return _figure(f"HDGP's default, beside SE from √d under {PROTOCOLS['starts']}", [panel])


def _runs_of(name: str) -> dict[str, list[TrialResult]]:
    sweep = Sweep.shipped(name)
    return {problem: runs for problem in PROBLEMS if (runs := sweep.on(problem))}


def _figure(protocol: str, panels: Sequence[Panel]) -> LiveFigure:
    return LiveFigure([], lambda: Scene(f"Stored runs: {protocol}", panels))


def _panel(problem: str, runs: list[TrialResult], caption: str, key: str = "starts") -> Panel:
    curves = curves_by_arm(runs)
    panel = curves_panel(curves, arm_styles(sorted(curves)))
    return replace(panel, key=f"{key}-{problem}", title=PROBLEMS[problem], caption=caption)

"""Which strategy is better? One run cannot say: compare over seeds."""

from typing import Any

import pandas as pd
import streamlit as st

from hdgp_core.figures import sweeps as figures
from hdgp_core.figures.style import ArmStyle, arm_styles
from hdgp_core.lab import contrasts, standings, sweep_summary
from hdgp_core.lab.sweep_files import PROTOCOLS, Sweep, TrialResult
from hdgp_core.ui.frame import run_page
from hdgp_core.ui.lab.sweep_source import (
    chosen_problem,
    chosen_sweep,
    problem_title,
    problems_of,
    recompute,
    stored_sweep,
)
from hdgp_core.ui.screen import on_phone
from hdgp_core.ui.text import GLOSSARY, literal
from hdgp_core.ui.widgets import chart, download, in_url, stored_label

# The heading and the number format of each column of the standings.
COLUMNS = {
    "arm": ("Arm", None),
    "seeds": ("Seeds", None),
    "median": ("Median seed", "%.5g"),
    "worst": ("Worst seed", "%.5g"),
    "best": ("Best seed", "%.5g"),
    "mean rank": ("Mean rank", "%.2f"),
    "seconds a step": ("Seconds per step", "%.3f"),
    "dead share": ("Dead steps", "percent"),
    "failures": ("Failures", None),
}


def bold(name: str) -> str:
    return f"**{literal(name)}**"


def chosen_step(runs: list[TrialResult]) -> int:
    if len(lengths := sorted({run.steps for run in runs})) == 1:
        return lengths[0]
    where, hint = (
        st if on_phone() else st.sidebar,
        "Arms that stop before this step are not compared.",
    )
    options: dict[str, Any] = in_url("at_step") | {"help": hint}
    return where.radio("Compare at step", lengths, horizontal=True, **options)


def picked_arm(arms: list[str]) -> str | None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption("Highlight an arm:", width="content", help=GLOSSARY["arm"])
        options: dict[str, Any] = in_url("arm") | {"label_visibility": "collapsed"}
        return st.pills("Highlight an arm", arms, format_func=literal, wrap=True, **options)


def finding(finals: pd.DataFrame, picked: str | None) -> str:
    """What the sweep was planned to contrast, if its arms' names tell. Else who ranks first."""
    step = finals["step"].iloc[0]
    if picked and picked not in set(finals["arm"]):
        rest = standings.on_one_problem(finals, None, bold)
        return f"{bold(picked)} stops before step {step}. Of the rest, {rest}"
    if not picked and (sentences := contrasts.ingredients(finals, bold)):
        return f"at step {step}: {' '.join(sentences)}"
    if not picked and (sentences := contrasts.starts(finals, bold)):
        return "\n- ".join([f"at step {step}, by kernel and starting lengthscale:", *sentences])
    return standings.on_one_problem(finals, picked, bold)


def stored_badge(name: str | None) -> str:
    return f":blue-badge[Stored: {PROTOCOLS[name]}] " if name else ""


def one_problem(
    sweep: Sweep, problem: str, styles: dict[str, ArmStyle], stored: str | None
) -> None:
    runs, badge = sweep.on(problem), stored_badge(stored)
    step, answer = chosen_step(runs), st.empty()
    finals = sweep_summary.finals(runs, step)
    by_arm = {arm: own for arm in styles if (own := [run for run in runs if run.arm == arm])}
    picked, title = picked_arm(list(by_arm)), literal(problem_title(problem, bool(stored)))
    answer.markdown(f"{badge}On {title}, {finding(finals, picked)}")
    left, right = st.columns([1.5, 1])
    with left:
        curves = {arm: sweep_summary.curve(own) for arm, own in by_arm.items()}
        noisy = any(run.ever_falls for run in runs)
        figure = figures.curves(curves, styles, step, picked, noisy)
        notice = (
            f"{badge}Each line is one arm, or method: its median over the seeds. A band covers the "
            "middle half of the seeds. Higher is better."
        )
        chart(figure, "curves", "Best value by step", notice)
    with right:
        figure = figures.violins(finals, styles, picked)
        chart(
            figure,
            "violins",
            "Final values over seeds",
            "Each dot is one seed's run. The best-ranked arm is at the top.",
        )
    if stored:
        stored_label(sweep)
    table = sweep_summary.summary(runs, step).drop(columns=["problem", "step"])
    table = table.sort_values("mean rank", kind="stable")
    columns = {
        name: st.column_config.NumberColumn(heading, format=shape) if shape else heading
        for name, (heading, shape) in COLUMNS.items()
    }
    st.dataframe(table, hide_index=True, column_config=columns, alt="The arms' standings")
    st.caption(
        f"One arm clearly beats another if it wins on {standings.LEAST_SHARE:.0%} of the seeds "
        f"that they share, and they share at least {standings.FEWEST_SEEDS}. “Dead steps” is the "
        "share of steps at which the fit had no gradient to follow. Times are rough, because the "
        "runs shared one machine."
    )


def all_problems(finals: pd.DataFrame, styles: dict[str, ArmStyle]) -> None:
    if finals["problem"].nunique() > 1:
        st.subheader("Over all the sweep's problems", anchor=False)
        st.markdown(standings.over_all_problems(finals, bold))
    steps = ", ".join(map(str, sorted(set(finals["step"]))))
    notice = (
        "An arm's mean rank is its average place among the arms, over all seeds and problems, so "
        "1 is best. Each pair of arms is compared on the runs that both have, at the last step "
        f"that all arms reach ({steps})."
    )
    figure = figures.ranks_and_times(sweep_summary.overall(finals), styles)
    chart(figure, "ranks", "Mean rank and time a step", notice)


def what_else_the_cure_needs() -> None:
    sweep = stored_sweep("ingredients")
    styles, problems = styles_of(sweep), problems_of(sweep)
    st.subheader("What else the cure needs", anchor=False)
    for column, problem in zip(st.columns(len(problems), gap="large"), problems, strict=True):
        finals = sweep_summary.finals(sweep.on(problem))
        with column:
            st.markdown(f"**{literal(problem_title(problem, True))}**")
            notice = f"{stored_badge('ingredients')}Each dot is one seed's run. Higher is better."
            figure = figures.violins(finals, styles, None)
            chart(figure, f"ingredients-{problem}", "Final values, by missing ingredient", notice)
            st.markdown(" ".join(contrasts.ingredients(finals, bold)))
    stored_label(sweep)


def styles_of(sweep: Sweep) -> dict[str, ArmStyle]:
    return arm_styles(sorted({run.arm for run in sweep.rows}))


def show(sweep: Sweep, stored: str | None) -> None:
    problem, styles = chosen_problem(sweep, bool(stored)), styles_of(sweep)
    one_problem(sweep, problem, styles, stored)
    if stored:
        recompute(sweep, problem)
    all_problems(sweep_summary.finals(sweep.rows), styles)
    download("This sweep", sweep.to_bytes, "hdgp-sweep.json")
    with st.expander("The plan that made this sweep"):
        st.code(sweep.plan, "toml")


def main() -> None:
    sweep, stored = chosen_sweep()
    if sweep is not None:
        show(sweep, stored)
    if stored == "starts":
        what_else_the_cure_needs()


run_page("Compare optimizers", main)

"""Which strategy is better? One run cannot say: compare over seeds."""

import streamlit as st

from hdgp_core.figures import sweeps as figures
from hdgp_core.figures.style import arm_styles
from hdgp_core.lab import sweep_summary
from hdgp_core.lab.sweep_files import Sweep
from hdgp_core.ui.frame import run_page
from hdgp_core.ui.screen import on_phone
from hdgp_core.ui.sweep_source import chosen_sweep, problem_title, recompute
from hdgp_core.ui.widgets import chart, download

FORMATS = {
    **dict.fromkeys(("median", "worst", "best"), "%.5g"),
    "mean rank": "%.2f",
    "seconds a step": "%.3f",
    "dead share": "percent",
}


def one_problem(sweep: Sweep, problem: str) -> None:
    runs = [outcome for outcome in sweep.rows if outcome.problem == problem]
    styles = arm_styles(sorted({outcome.arm for outcome in sweep.rows}))
    lengths = sorted({run.steps for run in runs})
    step = lengths[0]
    if len(lengths) > 1:
        step = st.sidebar.radio("Compare at step", lengths, horizontal=True)
    by_arm = {arm: [run for run in runs if run.arm == arm] for arm in styles}
    left, right = st.columns([1.5, 1])
    with left:
        curves = {arm: sweep_summary.curve(own) for arm, own in by_arm.items() if own}
        notice = "Median and middle half over seeds. Where bands overlap, the order may be luck."
        chart(figures.curves(curves, styles), "curves", "Best value by step", notice)
    with right:
        figure = figures.violins(sweep_summary.finals(runs, step), styles)
        chart(figure, "violins", "Final values over seeds", "Each dot is one seed.")
    table = sweep_summary.summary(runs, step).drop(columns=["problem", "step"])
    columns = {name: st.column_config.NumberColumn(format=shape) for name, shape in FORMATS.items()}
    st.dataframe(table, hide_index=True, column_config=columns, alt="The arms' standings")
    st.caption(
        "Dead share: the steps at which the fit's lengthscales never moved. Times are rough, "
        "since a sweep's runs share their machine."
    )
    st.subheader("Over all the sweep's problems", anchor=False)
    notice = (
        "Arms are ranked within each problem and seed, at the last step that all of them reach."
    )
    figure = figures.ranks_and_times(sweep_summary.finals(sweep.rows), styles)
    chart(figure, "ranks", "Mean rank and time a step", notice)


def main() -> None:
    sweep, is_stored = chosen_sweep()
    if sweep is None:
        return
    problems = list(dict.fromkeys(outcome.problem for outcome in sweep.rows))
    problems.sort(key=lambda name: (not name.startswith("hartmann6"), name))
    if on_phone():
        problem = st.selectbox("Problem, to maximize", problems)
    else:
        problem = st.sidebar.radio("Problem, to maximize", problems, format_func=problem_title)
    one_problem(sweep, problem)
    if is_stored:
        recompute(sweep, problem)
    download("This sweep", sweep.to_bytes, "hdgp-sweep.json")
    with st.expander("The plan that made it"):
        st.code(sweep.plan, "toml")


run_page("Compare optimizers", main)

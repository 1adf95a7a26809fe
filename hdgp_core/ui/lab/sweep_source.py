"""Where the compared sweep comes from: the store, a file, or a plan that the visitor writes."""

import math
from collections.abc import Sequence

import streamlit as st

from hdgp_core.errors import InputError
from hdgp_core.lab.plans import SweepPlan, Trial
from hdgp_core.lab.problems.catalogue import ON_DATA, label_of
from hdgp_core.lab.sweep_files import Sweep, TrialResult
from hdgp_core.lab.sweeps import empty_sweep, perform
from hdgp_core.progress import OnProgress
from hdgp_core.ui.cache import shared, visitors_cache
from hdgp_core.ui.jobs import forget_job, long_work
from hdgp_core.ui.lab.lockstep_runs import is_slow, require_light
from hdgp_core.ui.screen import main_controls, on_phone
from hdgp_core.ui.text import literal
from hdgp_core.ui.uploads import opened_file
from hdgp_core.ui.widgets import in_session, in_url, menu

STORED = {
    "Kernels and starts": "starts",
    "What else the cure needs": "ingredients",
    "Rivals": "rivals",
    "AHGP against fitting": "ahgp",
    "Real problems": "real",
}
SOURCES = STORED | {"Run your own": "own", "Open a file": "file"}
MOST_STEPS_IN_ALL, MOST_SHOWN_RUNS, MOST_SHOWN_ARMS, MOST_SHOWN_PROBLEMS = 5000, 5000, 16, 50
EXAMPLE = """problems = ["hartmann6-in-50"]
seeds = 3
steps = 25

[arms]
Default = {}
"Standard GP with UCB" = { acquisition = "ucb" }
"Random search" = { strategy = "random" }
"""


def chosen_sweep() -> tuple[Sweep | None, str | None]:
    """The sweep, once there is one, and its name if it is a stored one."""
    with main_controls():
        source = menu("Sweep", SOURCES, next(iter(SOURCES)), **in_url("sweep", "sweep"))
    if source == "own":
        return _own(), None
    if source == "file":
        return _from_file(), None
    return stored_sweep(source), source


def problems_of(sweep: Sweep) -> list[str]:
    return sorted({run.problem for run in sweep.rows}, key=lambda n: (n[:9] != "hartmann6", n))


def chosen_problem(sweep: Sweep, is_stored: bool) -> str:
    names = problems_of(sweep)
    titles = {problem_title(name, is_stored): name for name in names}
    if len(titles) < len(names):  # two names for one problem
        titles = {name: name for name in names}
    label, options = "Problem to maximize", in_url("sweep_problem")
    if on_phone():
        return titles[st.selectbox(label, list(titles), **options)]
    return titles[st.sidebar.radio(label, list(titles), format_func=literal, **options)]


@shared(len(STORED))
def stored_sweep(name: str) -> Sweep:
    return Sweep.shipped(name)


@shared(100)
def problem_title(name: str, is_stored: bool) -> str:
    if is_stored and name == "nas-bench-201":  # a visitor's table may hold another accuracy
        return f"{label_of(name)}, test accuracy"
    try:
        return "Weighted lasso" if name == "lasso" else label_of(name)  # it may be on any table
    except InputError:  # from a later release
        return name


def _from_file() -> Sweep | None:
    with main_controls():
        opened = opened_file("A file from `hdgp sweep`", "sweep_file")
    if opened is None:
        st.info("Open the JSON file that `hdgp sweep PLAN.toml` wrote.")
        return None
    sweep = Sweep.parse(opened.content)
    _require_showable([outcome.key for outcome in sweep.rows])
    st.caption(literal(f"{sweep.settings[:500]} Made on {sweep.hardware[:100]}."))
    return sweep


def _require_showable(keys: Sequence[tuple[str, str, int]]) -> None:
    problems, arms = ({key[k] for key in keys} for k in range(2))
    fits = len(problems) <= MOST_SHOWN_PROBLEMS and len(arms) <= MOST_SHOWN_ARMS
    if not (fits and 0 < len(keys) <= MOST_SHOWN_RUNS):
        raise InputError(
            f"The sweep has {len(keys):,} finished runs, of {len(arms)} arms on {len(problems)} "
            f"problems. This page shows 1 to {MOST_SHOWN_RUNS:,} runs, of up to {MOST_SHOWN_ARMS} "
            f"arms on {MOST_SHOWN_PROBLEMS} problems: finish the sweep, or split it."
        )


def _own() -> Sweep | None:
    with st.form("plan", border=False):
        text = st.text_area("The plan, in TOML", EXAMPLE, 230, 3000, **in_session("plan_text"))
        if st.form_submit_button("Run", type="primary"):
            st.session_state["_plan"] = text
            forget_job("sweep")
    if (text := st.session_state.get("_plan")) is None:
        return None
    plan = SweepPlan.of(text)
    _require_showable([trial.key for trial in plan.trials])
    if any(is_slow(trial.options) for trial in plan.trials):
        raise InputError(
            "This plan has one of BoTorch's strategies, which are too slow for this page. Save the "
            "plan as a file, and run it with “hdgp sweep”."
        )
    if (steps := sum(trial.steps for trial in plan.trials)) > MOST_STEPS_IN_ALL:
        raise InputError(
            f"The plan has {steps:,} steps in all, and this page runs up to "
            f"{MOST_STEPS_IN_ALL:,}. Shorten it, or save it as a file and use “hdgp sweep”."
        )
    outcomes = _performed("sweep", plan.trials)
    if 0 < len(outcomes) < len(plan.trials):
        st.warning(
            f"Only {len(outcomes)} of {len(plan.trials)} runs have finished, and the charts show "
            "only those."
        )
    return empty_sweep(plan, "hdgp sweep").plus(outcomes) if outcomes else None


def _performed(slot: str, trials: Sequence[Trial]) -> tuple[TrialResult, ...]:
    """The finished ones. They outlast a stop, and an edit of the plan that leaves them alone."""
    for trial in trials:
        require_light(trial.setup, trial.options, trial.steps)
    wanted = {(trial.key, trial.fingerprint): trial for trial in trials}
    finished = visitors_cache(f"finished-{slot}", MOST_SHOWN_RUNS)

    def compute(on_progress: OnProgress) -> bool:
        for key, trial in wanted.items():
            if key not in finished:
                finished[key] = perform(trial, on_progress)
        return True

    total = sum(trial.steps for key, trial in wanted.items() if key not in finished)
    long_work(slot, tuple(wanted), f"Running {total:,} optimization steps", compute, resumes=True)
    return tuple(finished[key] for key in wanted if key in finished)


def recompute(sweep: Sweep, problem: str) -> None:
    """Not for a problem's data or a benchmark's peers, which the dashboard lacks."""
    if problem in ON_DATA or not sweep.command.startswith("hdgp sweep"):
        return
    stored = {run.key: run for run in sweep.on(problem) if run.seed == 0}
    plan = SweepPlan.of(sweep.plan, only=problem)
    trials = [trial for trial in plan.trials if trial.key in stored and not is_slow(trial.options)]
    runs = (stored[trial.key] for trial in trials)
    minutes = math.ceil(
        sum(run.steps * (run.fit_seconds + run.propose_seconds) for run in runs) / 60
    )
    label = f"Recompute this problem's first seed here, in about {minutes} min"
    if not st.toggle(label, key=f"redo-{sweep.command}-{problem}"):
        return
    rows = [
        {"Arm": now.arm, "Stored": stored[now.key].changes[-1][1], "Now": now.changes[-1][1]}
        for now in _performed("recompute", trials)
    ]
    if rows:
        st.dataframe(rows, hide_index=True, alt="Stored and recomputed final values")
    st.caption(
        "The values can differ, because another processor rounds differently and that can send a "
        "run down another path. Arms that use BoTorch's strategies are too slow to recompute "
        "here."
    )

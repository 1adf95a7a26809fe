"""The sidebar of the step-through page: a problem, and up to four arms."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import streamlit as st

from hdgp_core.arrays import Array
from hdgp_core.errors import InputError
from hdgp_core.figures.style import KERNEL_LABELS
from hdgp_core.lab.problems.catalogue import FAMILIES, LABELS, ON_DATA
from hdgp_core.lab.problems.data_files import rows_for
from hdgp_core.lab.runs import ArmOptions, RunSetup
from hdgp_core.optimize.strategies import DEFAULT_STRATEGY, STRATEGIES
from hdgp_core.starts import parse_start
from hdgp_core.ui.cache import remembered
from hdgp_core.ui.lab.lockstep_runs import MOST_ARMS, MOST_INITIAL_POINTS, MOST_INPUTS
from hdgp_core.ui.lesson.controls import own_table
from hdgp_core.ui.uploads import opened_file
from hdgp_core.ui.widgets import (
    KERNELS,
    OPTIMIZERS,
    PRIORS,
    STARTS,
    in_url_and_session,
    menu,
    seed_input,
    switch,
)

OWN_LASSO, SIZED, DEFAULT = (
    "Weighted lasso on your table",
    "Any function, any size…",
    "HDGP's default",
)
PROBLEMS = {
    "Forrester (1)": "forrester",
    "Branin (2)": "branin",
    "Six-hump camel (2)": "camel",
    "Hartmann3": "hartmann3",
    "Hartmann6": "hartmann6",
    "Hartmann6 in 300": "hartmann6-in-300",
    "Ackley (150)": "ackley-150",
    "Ackley (150) in 300": "ackley-150-in-300",
    "Shifted Ackley (150)": "shifted-ackley-150",
    "Shifted Rosenbrock (100)": "shifted-rosenbrock-100",
    "Shifted Rosenbrock (100) in 300": "shifted-rosenbrock-100-in-300",
    "Shifted Styblinski–Tang (200)": "shifted-styblinski-tang-200",
    "Shifted Styblinski–Tang (10) in 300": "shifted-styblinski-tang-10-in-300",
    "Rover (60)": "rover",
    "Rover, Wang's obstacles (60)": "rover-wang",
    **{label: name for name, label in LABELS.items()},
    "SGD on digits (4)": "digits",
    "Weighted lasso on diabetes (64)": "lasso",
    OWN_LASSO: OWN_LASSO,
    SIZED: SIZED,
}
ARMS = {DEFAULT: DEFAULT} | {
    strategy.label: name for name, strategy in STRATEGIES.items() if name != DEFAULT_STRATEGY
}
ACQUISITIONS = {"LogEI": "logei", "EI": "ei", "UCB": "ucb", "Thompson": "thompson"}
PRIOR_MEANS = {"Average": "average", "Worst": "worst"}
# How an option reads in the name of an arm, when another arm differs from it only so.
OPTION_WORDING: dict[str, tuple[Mapping[str, Any], str]] = {
    "optimizer": (OPTIMIZERS, "{}"),
    "prior": (PRIORS, "{} prior"),
    "prior_mean": ({"average": "average", "worst": "worst"}, "expecting the {}"),
    "warm": ({"warm": True, "fresh": False}, "{} fits"),
    "acquisition": (ACQUISITIONS, "{}"),
    "near_best": ({"also": True, "not": False}, "{} near the best"),
}
OPENING_ARMS = {
    "a": ("Standard GP", "SE"),
    "b": ("Standard GP", "Matérn"),
    "c": (DEFAULT, "Matérn"),
    "d": ("Random search", "Matérn"),
}
SETUP_KEYS = ("problem", "function", "effective", "shifted", "idle", "run_seed", "noise", "initial")
ARM_KEYS = ("arm", "kernel", "start", *OPTION_WORDING)


def current_settings() -> dict[str, Any]:
    """Every control's value, under its key in the session."""
    by_arm = (f"{option}_{letter}" for letter in OPENING_ARMS for option in ARM_KEYS)
    keys = (*SETUP_KEYS, "arm_count", *by_arm)
    return {key: st.session_state[key] for key in keys if key in st.session_state}


def problem_control() -> str:
    return menu(
        "Problem to maximize",
        PROBLEMS,
        next(iter(PROBLEMS)),
        **in_url_and_session("problem", "problem"),
    )


def setup_controls(name: str) -> tuple[RunSetup, str]:
    """The setup for the chosen problem, and a key for its table."""
    name, table, key = _sized() if name == SIZED else name, None, ""
    if name == OWN_LASSO:
        key, encoding = own_table()
        name, table = "lasso", np.column_stack([encoding.X, encoding.y])
    elif name in ON_DATA and ON_DATA[name].source:
        key, table = _published_table(name)
    left, right = st.columns(2)
    with left:
        seed = seed_input("run_seed", in_url_and_session)
    noise = right.number_input("Noise", 0.0, 2.0, 0.0, 0.05, **in_url_and_session("noise", "noise"))
    options = {"placeholder": "Automatic", **in_url_and_session("initial", "initial")}
    initial_points = st.number_input("Initial points", 2, MOST_INITIAL_POINTS, None, **options)
    return RunSetup(name, seed, noise, initial_points, table), key


def _published_table(name: str) -> tuple[str, Array]:
    if (file := opened_file(f"The data of {LABELS[name]}", f"data-{name}")) is None:
        raise InputError(
            f"{LABELS[name]} needs its data. In the sidebar, open {ON_DATA[name].source}. For a "
            f"file too large for that, run “hdgp optimize --problem {name} --table FILE”, and "
            "open the run that it saves."
        )
    return file.digest, remembered(
        "problem-data", (name, file.digest), lambda: rows_for(name, file.content), "Reading…"
    )


def _sized() -> str:
    families = {"Hartmann6": "hartmann6"} | {each.label: name for name, each in FAMILIES.items()}
    name, inputs = menu("Function", families, "Ackley", **in_url_and_session("function")), 6
    if family := FAMILIES.get(name):
        inputs = st.number_input(
            "Inputs that matter", 2, MOST_INPUTS, 10, **in_url_and_session("effective")
        )
        shifted = family.shifts and st.toggle(
            "Move the optimum off centre", **in_url_and_session("shifted")
        )
        name = f"{'shifted-' if shifted else ''}{name}-{inputs}"
    idle = st.number_input(
        "Inputs without effect", 0, MOST_INPUTS - 2, 0, **in_url_and_session("idle")
    )
    return f"{name}-in-{inputs + idle}" if idle else name


def arm_controls() -> dict[str, ArmOptions]:
    count = switch(
        "Arms (methods to compare)",
        {str(k): k for k in range(1, MOST_ARMS + 1)},
        "2",
        **in_url_and_session("arm_count", "arm"),
    )
    chosen = {}
    for letter in list(OPENING_ARMS)[:count]:
        strategy, kernel = OPENING_ARMS[letter]
        with st.container():
            name = menu(
                f"**Arm {letter.upper()}**", ARMS, strategy, **in_url_and_session(f"arm_{letter}")
            )
            chosen[letter.upper()] = _arm(name, letter, kernel)
    arms = {}
    for letter, (label, arm) in chosen.items():
        namesakes = [other for same, other in chosen.values() if same == label]
        differences = [
            _in_words(option, value)
            for option, value in arm.items()
            if any(other.get(option) != value for other in namesakes)
        ]
        label = ", ".join([label, *differences])
        arms[f"{label} ({letter})" if label in arms else label] = arm
    return arms


def _in_words(option: str, value: Any) -> str:
    choices, wording = OPTION_WORDING[option]
    label = next(label for label, choice in choices.items() if choice == value)
    return "no prior" if value is None else wording.format(label)


def _arm(strategy: str, letter: str, kernel: str) -> tuple[str, ArmOptions]:
    """A standard GP opens with the plainest choices. The others keep their own settings."""
    if strategy == DEFAULT:
        return DEFAULT, {}
    known, arm = STRATEGIES[strategy], {"strategy": strategy}
    if strategy not in ("gp", "xu"):
        if "acquisition" in known.options:
            arm["acquisition"] = _acquisition(letter)
        return known.label, arm

    def of_arm(term: str) -> dict[str, Any]:
        return in_url_and_session(f"{term}_{letter}", term)

    left, right = st.columns(2, gap="small")
    with left:
        kernel = menu("Kernel", KERNELS, kernel, **of_arm("kernel"))
    with right:
        start = menu("Start ℓ₀", STARTS, "ln 2", **of_arm("start"))
    label = f"{KERNEL_LABELS[kernel]} from {parse_start(start)}"
    if strategy == "xu":
        return f"{label} ({known.label})", arm | {"kernel": kernel, "start": start}
    with st.popover("More", width="stretch"):
        options = {
            "optimizer": switch("Optimizer", OPTIMIZERS, "Adam", **of_arm("optimizer")),
            "prior": menu("Prior", PRIORS, "None", **of_arm("prior")),
            "prior_mean": switch("Prior mean", PRIOR_MEANS, "Average", **of_arm("prior_mean")),
            "warm": st.toggle("Start each fit from the previous one", **of_arm("warm")),
            "acquisition": _acquisition(letter),
            "near_best": st.toggle("Also search near the best points", **of_arm("near_best")),
        }
    return label, arm | {"kernel": kernel, "start": start, **options}


def _acquisition(letter: str) -> str:
    return menu(
        "Acquisition",
        ACQUISITIONS,
        "LogEI",
        **in_url_and_session(f"acquisition_{letter}", "acquisition"),
    )

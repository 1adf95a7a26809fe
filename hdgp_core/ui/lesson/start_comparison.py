"""The controls of the page that compares starts, and its counter-examples."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from hdgp_core.errors import InputError
from hdgp_core.figures.style import KERNEL_LABELS
from hdgp_core.figures.training import Lane, lane_colours
from hdgp_core.gp.fitted import TracePoint
from hdgp_core.lesson import tasks
from hdgp_core.lesson.start_comparison import Entry, Result, judge_arm, network_result, train_entry
from hdgp_core.progress import OnProgress
from hdgp_core.starts import AHGP_START, parse_start
from hdgp_core.ui.jobs import Job
from hdgp_core.ui.lesson.controls import OWN_TABLE, own_table
from hdgp_core.ui.screen import main_controls
from hdgp_core.ui.text import literal
from hdgp_core.ui.widgets import KERNELS, OPTIMIZERS, PRIORS, STARTS, in_url, menu, seed_input
from hdgp_core.vanishing.health import Judgement

HARTMANN, SINE, UNSCALED, SCALED = (
    "Hartmann6 in d",
    "A fast sine",
    "Two inputs, unscaled",
    "Two inputs, scaled",
)
FIXED_DIMENSIONS = {SINE: 1, UNSCALED: 2, SCALED: 2}
ARM_STARTS = {**STARTS, "AHGP": AHGP_START, "Custom": ""}
LETTERS, CUSTOM_START = "ABCD", "0.5√d"
OPENING_ARMS = [("SE", "ln 2"), ("SE", "√d"), ("Matérn", "ln 2"), ("Matérn", "AHGP")]


@dataclass(frozen=True)
class ComparisonSetup:
    data: str
    dimension: int
    rows: int
    seed: int
    entries: tuple[Entry, ...]
    table_key: str = ""
    table: Any = field(default=None, compare=False)

    def task(self) -> tasks.Task:
        if self.data == HARTMANN:
            return tasks.hartmann_task(self.dimension, self.rows, self.seed)
        if self.data == SINE:
            return tasks.sine_task(self.rows, self.seed)
        if self.data == OWN_TABLE:
            return tasks.table_task(self.table.X, self.table.y, self.rows, self.seed)
        return tasks.two_input_task(self.rows, self.seed, scaled=self.data == SCALED)

    @property
    def names(self) -> list[str]:
        """The optimizer and the prior are named wherever the arms differ in them."""
        optimizers = {name: label for label, name in OPTIMIZERS.items()}
        priors = {name: f"{label} prior" if name else "no prior" for label, name in PRIORS.items()}
        names = []
        for letter, entry in zip(LETTERS, self.entries, strict=False):
            start = "AHGP" if entry.start == AHGP_START else parse_start(entry.start)
            parts = [f"{letter}: {KERNEL_LABELS[entry.kernel]} from {start}"]
            if any(other.optimizer != entry.optimizer for other in self.entries):
                parts.append(optimizers[entry.optimizer])
            if any(other.prior != entry.prior for other in self.entries):
                parts.append(priors[entry.prior])
            names.append(", ".join(parts))
        return names


class StartComparison:
    """The arms of one set-up, training side by side."""

    def __init__(self, setup: ComparisonSetup) -> None:
        self.setup, self.task = setup, setup.task()
        self._network = network_result(self.task)
        self.traces: list[list[TracePoint]] = [[] for _ in setup.entries]
        self.jobs = [Job(partial(self._train, arm)) for arm in range(len(setup.entries))]

    def _train(self, arm: int, on_progress: OnProgress) -> Result:
        def watch(point: TracePoint) -> None:
            self.traces[arm].append(point)
            on_progress()

        return train_entry(self.task, self.setup.entries[arm], self._network, watch)

    @property
    def lanes(self) -> list[Lane]:
        colours = lane_colours([entry.start for entry in self.setup.entries])
        arms = zip(self.setup.names, colours, self.traces, strict=True)
        return [Lane(name, colour, tuple(trace)) for name, colour, trace in arms]

    def judgement(self, arm: Result, results: Sequence[Result | None]) -> Judgement:
        return judge_arm(self.task, arm, self._network, list(filter(None, results)))


def current_comparison(setup: ComparisonSetup) -> StartComparison:
    """The visitor's comparison, begun anew if the set-up changed or it was left unwatched."""
    held = st.session_state.get("start_comparison")
    if held is None or held.setup != setup or any(job.abandoned for job in held.jobs):
        for job in held.jobs if held else ():
            job.cancel()
        held = st.session_state["start_comparison"] = StartComparison(setup)
    return held


@dataclass(frozen=True)
class Example:
    moral: str
    data: str
    dimension: int
    rows: int
    arms: tuple[tuple[str, str, str], ...]  # the labels of kernel, start and optimizer

    @property
    def setup(self) -> ComparisonSetup:
        entries = tuple(Entry(KERNELS[k], STARTS[s], OPTIMIZERS[o]) for k, s, o in self.arms)
        return ComparisonSetup(self.data, self.dimension, self.rows, 0, entries)

    def load(self) -> None:
        state = {"data": self.data, "task_n": self.rows, "seed": 0, "arms": len(self.arms)}
        if self.data == HARTMANN:
            state["task_d"] = self.dimension
        for letter, labels in zip(LETTERS, self.arms, strict=False):
            names = (f"{letter}_{part}" for part in ("kernel", "start", "optimizer", "prior"))
            state |= dict(zip(names, (*labels, "None"), strict=True))
        st.session_state.update(state)


EXAMPLES = {
    "Matérn fails too": Example(
        "Matérn's heavier tail only postpones the failure. Both arms here use Matérn, and the "
        "starting lengthscale decides which of them trains.",
        HARTMANN,
        400,
        500,
        (("Matérn", "0.5", "Adam"), ("Matérn", "√d", "Adam")),
    ),
    "A start too long": Example(
        "A longer start is not always safer. From a lengthscale of 10 the fast sine looks like "
        "noise, and the fit stays with that explanation.",
        SINE,
        1,
        100,
        (("SE", "10", "Adam"), ("SE", "0.1", "Adam")),
    ),
    "Adam lives, L-BFGS-B dies": Example(
        "Both arms have the same kernel and start. Adam rescales their tiny gradient into full "
        "steps, while L-BFGS-B mistakes it for convergence and stops.",
        HARTMANN,
        100,
        300,
        (("SE", "ln 2", "Adam"), ("SE", "ln 2", "L-BFGS-B")),
    ),
    "Unscaled inputs at d = 2": Example(
        "Inputs in the thousands put the points many lengthscales apart even in two dimensions, so "
        "starting at √d does not help. Set the data to “Two inputs, scaled”, and both arms train.",
        UNSCALED,
        2,
        100,
        (("SE", "ln 2", "Adam"), ("Matérn", "√d", "Adam")),
    ),
}


def example_buttons() -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown("**Counter-examples:**", width="content")
        for label, example in EXAMPLES.items():
            st.button(label, on_click=example.load)


def matching_example(setup: ComparisonSetup) -> Example | None:
    return next((example for example in EXAMPLES.values() if example.setup == setup), None)


def setup_controls() -> ComparisonSetup:
    with main_controls():
        choices = [HARTMANN, SINE, UNSCALED, SCALED, OWN_TABLE]
        data = st.selectbox("Data", choices, **in_url("data"))
        dimension_box = st.container()
    complaints = st.container()
    with st.sidebar:
        rows = st.slider("Training points n", 20, 500, 400, 20, **in_url("task_n"))
        seed = seed_input()
        count = st.slider("Arms", 2, len(LETTERS), 2, **in_url("arms", "arm"))
        arms = zip(LETTERS[:count], OPENING_ARMS, strict=False)
        entries = tuple(_entry(letter, *arm, complaints) for letter, arm in arms)
    table_key, table = own_table() if data == OWN_TABLE else ("", None)
    if data == HARTMANN:
        dimension = dimension_box.slider(
            "Dimension d", 10, 600, 200, 10, **in_url("task_d", "dimension")
        )
    else:
        dimension = FIXED_DIMENSIONS[data] if table is None else table.X.shape[1]
        dimension_box.caption(f"Dimension d = {dimension}")
    return ComparisonSetup(data, dimension, rows, seed, entries, table_key, table)


def _entry(letter: str, kernel: str, start: str, complaints: DeltaGenerator) -> Entry:
    with st.expander(f"Arm {letter}"):
        chosen = menu("Kernel", KERNELS, kernel, **in_url(f"{letter}_kernel", "kernel"))
        begins = menu("Start ℓ₀", ARM_STARTS, start, **in_url(f"{letter}_start", "start"))
        begins = begins or _custom_start(letter, complaints)
        optimizer = menu(
            "Optimizer", OPTIMIZERS, "Adam", **in_url(f"{letter}_optimizer", "optimizer")
        )
        prior = menu("Prior", PRIORS, "None", **in_url(f"{letter}_prior", "prior"))
    return Entry(chosen, begins, optimizer, prior)


def _custom_start(letter: str, complaints: DeltaGenerator) -> str:
    """The last start that could be read, so that a typo leaves the charts up."""
    typed = st.text_input("Custom start", CUSTOM_START, max_chars=20, **in_url(f"{letter}_own"))
    slot = f"_{letter}_last_start"
    try:
        if typed != AHGP_START:
            parse_start(typed)
        st.session_state[slot] = typed
    except InputError as error:
        kept = st.session_state.setdefault(slot, CUSTOM_START)
        complaints.error(literal(f"{error} Arm {letter} stays at {kept}."), icon=":material/block:")
    return str(st.session_state[slot])

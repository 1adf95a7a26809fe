"""Can a GP integrate a function from few values, and say how sure it is?"""

import numpy as np
import pandas as pd
import streamlit as st

from hdgp_core.figures.quadrature import STYLES, estimates
from hdgp_core.figures.sections import model
from hdgp_core.lab import quadrature_comparison
from hdgp_core.lab.benchmark_results import Results
from hdgp_core.lab.problems.integrands import INTEGRANDS, Integrand
from hdgp_core.lab.quadrature_comparison import LABELS, SAMPLERS, Track, track_row
from hdgp_core.quadrature.integration import INITIAL_POINTS, METHODS, Quadrature
from hdgp_core.ui.frame import run_page
from hdgp_core.ui.lab.player import Player
from hdgp_core.ui.lab.snippets import quadrature_snippet
from hdgp_core.ui.screen import main_controls
from hdgp_core.ui.widgets import (
    chart,
    in_url,
    in_url_and_session,
    menu,
    reproduce,
    seed_input,
    stored_label,
    switch,
)


class Integration:
    """Both kernels, stepping together from the same initial points."""

    most_steps = 100 - INITIAL_POINTS

    def __init__(self, task: Integrand, seed: int) -> None:
        self.task, self.seed = task, seed
        self.runs = {
            way: Quadrature.begin(task.function, task.bounds, way, seed) for way in METHODS
        }
        self.rows = {method: [track_row(run, 0)] for method, run in self.runs.items()}

    @property
    def label(self) -> str:
        return self.task.label

    @property
    def last(self) -> int:
        return len(self.runs["ahgp"].steps) - 1

    def advance(self) -> None:
        self.runs = {method: run.advanced() for method, run in self.runs.items()}
        for method, run in self.runs.items():
            self.rows[method].append(track_row(run, self.last))


def restore(work: Integration) -> tuple[str, int]:
    st.session_state.update(integrand=work.label, integral_seed=work.seed)
    return work.label, work.seed


def verdict(method: str, track: Track, truth: float) -> str:
    held = track.holds(truth)
    badge = ":green-badge[contains it]" if held[-1] else ":red-badge[misses it]"
    so_far = f" (right at {held.sum()} of {len(held)} steps)" * (len(held) > 1)
    mean, low, high = (f"{at[-1]:.{track.decimals}f}" for at in (track.mean, track.low, track.high))
    return f"**{LABELS[method]}** {badge}{so_far}  \n**{mean}**, 95% from {low} to {high}"


def board(work: Integration, step: int) -> None:
    tracks = {method: Track(*np.array(rows[: step + 1]).T) for method, rows in work.rows.items()}
    tracks |= {
        way: quadrature_comparison.sampled(work.task, way, work.seed, step) for way in SAMPLERS
    }
    truth, decimals = work.task.integral, max(tracks[method].decimals for method in METHODS)
    st.markdown(
        f"The true integral is **{truth:.{decimals}f}**. After **{INITIAL_POINTS + step} "
        "evaluations**, does each method's 95% interval contain it?"
    )
    for column, method in zip(st.columns(3), [*METHODS, "monte-carlo"], strict=True):
        column.markdown(verdict(method, tracks[method], truth))
    notice = (
        "A cross marks an interval that missed the true value, as one in twenty should. On a "
        "smooth function, the GPs can be far more precise than sampling. Sobol sampling has no "
        "interval, because its points are not independent."
    )
    chart(estimates(tracks, truth), "estimates", "Estimates by evaluation", notice)
    for column, (method, run) in zip(st.columns(2), work.runs.items(), strict=True):
        with column:
            st.markdown(f"**{LABELS[method]}**: the fitted kernel's posterior")
            figure = model([quadrature_comparison.section(run, step)], STYLES[method][0])
            notice = (
                "The star is the next point: a value there would most reduce the integral's "
                "variance. The fitted kernel and a rougher one take turns to choose it, in case "
                "the fitted one is too smooth."
            )
            chart(figure, f"belief-{method}", "The posterior, and the variance reduction", notice)
    by_method = {method: tracks[method].decimals for method in METHODS}
    reproduce(quadrature_snippet(work.task, work.seed, INITIAL_POINTS + step, by_method))


def over_seeds(integrand: str) -> None:
    rows = pd.DataFrame((results := Results.shipped("quadrature")).rows)
    st.subheader(f"Over {rows['seed'].nunique()} seeds, by the number of evaluations", anchor=False)
    stored_label(results)
    left, right = st.columns(2, gap="large")
    with left:
        methods = {LABELS[way]: way for way in (*METHODS, "monte-carlo")}
        method = switch(
            "**How often the 95% interval contains the true value**",
            methods,
            "AHGP",
            **in_url("holding"),
        )
        st.table(quadrature_comparison.coverage(rows, method), border="horizontal", hide_index=True)
    right.markdown(f"**The median error on {INTEGRANDS[integrand].label}**")
    errors = quadrature_comparison.median_errors(rows, integrand)
    right.table(errors, border="horizontal", hide_index=True)


def main() -> None:
    with main_controls():
        names = {task.label: name for name, task in INTEGRANDS.items()}
        name = menu(
            "Integrand, from −3 to 3", names, next(iter(names)), **in_url_and_session("integrand")
        )
    with st.sidebar:
        seed = seed_input("integral_seed", in_url_and_session)
        st.caption(
            "Two GPs are compared with random sampling. **AHGP** takes its kernel from a neural "
            "network. **Optimized SE** fits a squared exponential kernel to the values."
        )
    player = Player.in_session(
        "integration",
        (INTEGRANDS[name].label, seed),
        lambda: Integration(INTEGRANDS[name], seed),
        restore,
    )
    player.show(board, tick_seconds=0.7, pace=3)
    st.latex(
        r"\int f\,dx \;\sim\; \mathcal N\!\big(z^\top K^{-1}y,\;\; Z - z^\top K^{-1}z\big),\qquad "
        r"z_i=\int k(x,x_i)\,dx,\qquad Z=\iint k(x,x')\,dx\,dx'"
    )
    st.caption(
        "The formula holds for one known kernel. When the mean and the amplitude are unknown, the "
        "normal distribution becomes a Student-t. The intervals above average such distributions "
        "over smoothness, lengthscale and noise."
    )
    over_seeds(name)


run_page("Bayesian quadrature", main)

"""Can a GP integrate a function from few values, and say how sure it is?"""

import streamlit as st

from hdgp_core.figures.quadrature import STYLES, estimates
from hdgp_core.figures.sections import model
from hdgp_core.lab import quadrature_comparison
from hdgp_core.lab.benchmark_results import Results
from hdgp_core.lab.problems.integrands import INTEGRANDS, Integrand
from hdgp_core.lab.quadrature_comparison import LABELS, SAMPLERS, Track
from hdgp_core.quadrature.integration import INITIAL_POINTS, METHODS, Quadrature
from hdgp_core.ui.frame import run_page
from hdgp_core.ui.lab_snippets import quadrature_snippet
from hdgp_core.ui.player import Player
from hdgp_core.ui.screen import main_controls
from hdgp_core.ui.widgets import (
    chart,
    in_url_and_session,
    menu,
    reproduce,
    seed_input,
    stored_label,
)


class Integration:
    """Both kernels, stepping together from the same initial points."""

    most_steps = 100 - INITIAL_POINTS

    def __init__(self, task: Integrand, seed: int) -> None:
        self.task, self.seed = task, seed
        self.runs = {
            way: Quadrature.begin(task.function, task.bounds, way, seed) for way in METHODS
        }

    @property
    def last(self) -> int:
        return len(self.runs["ahgp"].steps) - 1

    def advance(self) -> None:
        self.runs = {method: run.advanced() for method, run in self.runs.items()}


def board(work: Integration, step: int) -> None:
    tracks = {method: Track.of(run, step) for method, run in work.runs.items()}
    tracks |= {
        way: quadrature_comparison.sampled(work.task, way, work.seed, step) for way in SAMPLERS
    }
    notice = (
        f"The truth is {work.task.integral:.5f}. A smooth integrand lets the GP pull far ahead. "
        "Sobol's points are not independent, so they give no interval."
    )
    chart(estimates(tracks, work.task.integral), "estimates", "Estimates by evaluation", notice)
    for column, (method, run) in zip(st.columns(2), work.runs.items(), strict=True):
        now = run.steps[step]
        with column:
            st.markdown(
                f"**{LABELS[method]}**, {INITIAL_POINTS + step} evaluations: "
                f"**{now.mean:.5f}**, standard deviation {now.std:.2g}"
            )
            figure = model([quadrature_comparison.section(run, step)], STYLES[method][0], "Gain")
            notice = "The star is where one more value would cut the integral's variance most."
            chart(figure, f"belief-{method}", "The posterior, and the variance reduction", notice)
    reproduce(quadrature_snippet(work.task, work.seed, INITIAL_POINTS + step))


def over_seeds() -> None:
    st.subheader("Over ten seeds", anchor=False)
    stored_label(results := Results.shipped("quadrature"))
    st.table(quadrature_comparison.readable(results.rows), border="horizontal", hide_index=True)


def main() -> None:
    with main_controls():
        names = {task.label: name for name, task in INTEGRANDS.items()}
        name = menu("Integrand, on ±3", names, next(iter(names)), **in_url_and_session("integrand"))
    with st.sidebar:
        seed = seed_input("integral_seed", in_url_and_session)
    player = Player.in_session(
        "integration", (name, seed), lambda: Integration(INTEGRANDS[name], seed)
    )
    player.show("integration", board, tick_seconds=0.7, pace=3)
    st.latex(
        r"\int f\,dx \;\sim\; \mathcal N\!\big(z^\top K^{-1}y,\;\; Z - z^\top K^{-1}z\big),\qquad "
        r"z_i=\int k(x,x_i)\,dx,\qquad Z=\iint k(x,x')\,dx\,dx'"
    )
    over_seeds()


run_page("Bayesian quadrature", main)

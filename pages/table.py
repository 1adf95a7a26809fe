"""Which of my inputs matter, and can I trust that?"""

import streamlit as st

from hdgp_core.analysis.verdict import Status
from hdgp_core.models.methods import Method
from hdgp_core.ui import table_sections as sections
from hdgp_core.ui.frame import run_page
from hdgp_core.ui.table_source import analysis_of, load_table
from hdgp_core.ui.widgets import (
    OPTIMIZERS,
    PRIORS,
    STARTS,
    in_url,
    kernel_switch,
    menu,
    reproduce,
    seed_input,
)

METHODS = {"Refined": "refined", "AHGP": "ahgp", "Optimized": "optimized"}


def method_controls() -> tuple[str, dict[str, str | None]]:
    name = menu("Method", METHODS, "Refined", **in_url("method"))
    if name != "optimized":
        return name, {}
    return name, {
        "kernel": kernel_switch("fit_kernel", "Matérn"),
        "start": menu("Start ℓ₀", STARTS, "√d", **in_url("fit_start", "start")),
        "optimizer": menu(
            "Optimizer", OPTIMIZERS, "L-BFGS-B", **in_url("fit_optimizer", "optimizer")
        ),
        "prior": menu("Prior", PRIORS, "None", **in_url("fit_prior", "prior")),
    }


def main() -> None:
    loaded = load_table()
    with st.sidebar:
        name, options = method_controls()
        seed = seed_input()
    method = Method.of(name, None, **options)
    if (analysis := analysis_of(loaded, method, seed)) is None:
        return
    sections.verdict(analysis.verdict)
    if analysis.verdict.status is Status.NEVER_MOVED:
        repair = {"method": "Refined"}
        st.button(
            "Repair it: refit with “Refined”",
            type="primary",
            on_click=st.session_state.update,
            args=(repair,),
        )
    sections.notes(analysis.notes)
    sections.what_matters(analysis)
    if analysis.verdict.status is Status.SIGNAL:
        sections.effects(analysis, loaded.key)
    sections.network_answer(loaded, analysis)
    comparison = st.container()  # filled last, since it takes longest
    sections.predictions(analysis, loaded.key)
    sections.downloads(analysis)
    given = "".join(f", {option}={value!r}" for option, value in options.items())
    reproduce(
        f"""
        import hdgp_core as hd

        analysis = hd.analyze({loaded.arguments}, method={name!r}{given}, seed={seed})
        print(analysis.verdict, analysis.relevance, sep="\\n")
        """
    )
    with comparison:
        sections.methods_compared(loaded, analysis, method)


run_page("Your table", main)

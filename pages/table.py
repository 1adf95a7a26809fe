"""Which of my inputs matter, and can I trust that?"""

from typing import Any

import streamlit as st

from hdgp_core.analysis.analysis import Analysis
from hdgp_core.figures.lengthscales import METHOD_LABELS
from hdgp_core.models.fit import Fit
from hdgp_core.models.methods import Method
from hdgp_core.ui.frame import run_page
from hdgp_core.ui.screen import main_controls
from hdgp_core.ui.table import sections
from hdgp_core.ui.table import tabs as table_tabs
from hdgp_core.ui.table.predictions import predictions, saved_fit
from hdgp_core.ui.table.source import Loaded, analysis_of, load_table
from hdgp_core.ui.widgets import (
    OPTIMIZERS,
    PRIORS,
    STARTS,
    in_url,
    kernel_switch,
    menu,
    reproduce,
    seed_input,
    switch,
)

METHODS = {label: name for name, label in METHOD_LABELS.items()}
FROM_SAVED = {"A table": False, "A saved fit": True}


def method_controls(loaded: Loaded) -> tuple[str, dict[str, Any]]:
    """The method's name, and those of its options that are not the default."""
    name = menu("Method", METHODS, "Refined", **in_url("method", "method"))
    if name == "optimized":
        return name, {
            "kernel": kernel_switch("fit_kernel", "Matérn"),
            "start": menu("Start ℓ₀", STARTS, "√d", **in_url("fit_start", "start")),
            "optimizer": menu(
                "Optimizer", OPTIMIZERS, "L-BFGS-B", **in_url("fit_optimizer", "optimizer")
            ),
            "prior": menu("Prior", PRIORS, "None", **in_url("fit_prior", "prior")),
        }
    sections.forget_scale_of_another_target(loaded)
    scale = menu(
        "Target's scale", sections.SCALES, "Chosen for you", **in_url("scale", "target_scale")
    )
    options = {"scale": scale, "keep": list(sections.restored_rows(loaded))}
    return name, {option: value for option, value in options.items() if value not in ("auto", [])}


def tabs(loaded: Loaded, analysis: Analysis, network: Fit, method: Method) -> None:
    matters, effects, kernel, predict, export = st.tabs(
        ["What matters", "Effects", "The kernel", "Predict", "Export"]
    )
    with matters:
        table_tabs.what_matters(analysis)
    with effects:
        table_tabs.effects(analysis, loaded.key)
    with export:
        table_tabs.export(analysis, network)
    with predict:
        predictions(analysis, (loaded.key, method, analysis.seed))
    with kernel:  # last, since a comparison of methods takes longest
        table_tabs.kernel(analysis, network, loaded.key)
        table_tabs.methods_compared(analysis, method, loaded.key)


def snippet(loaded: Loaded, name: str, options: dict[str, Any], seed: int) -> str:
    given = {option: f", {option}={value!r}" for option, value in options.items()}
    shared = given.get("scale", "") + given.get("keep", "")
    own = "".join(given.values())
    return f"""
        import hdgp_core as hd

        network = hd.analyze({loaded.arguments}, method="ahgp"{shared}, seed={seed})
        print(dict(zip(network.inputs, network.fit.lengthscales.tolist())))

        analysis = hd.analyze({loaded.arguments}, method="{name}"{own}, seed={seed})
        print(analysis.verdict, analysis.relevance, sep="\\n")
        """


def main() -> None:
    with main_controls():
        from_saved = switch("Start from", FROM_SAVED, "A table", **in_url("start_from"))
    if from_saved:
        saved_fit()
        return
    loaded = load_table()
    with st.sidebar:
        name, options = method_controls(loaded)
        seed = seed_input()
    method = Method.of(name, **options)
    answer = (loaded.key, method, seed)
    with st.container(gap=None):  # or the finished progress line would leave one
        progress, (verdict_area,) = st.container(), sections.areas_for(answer, 1)
    network_area, details_area = sections.areas_for(answer, 2)
    with progress:
        network = sections.network_fit(loaded, method, seed)
    if network is None:
        return
    with network_area():
        standing = sections.network_answer(loaded.encoding, network)
    with progress:
        analysis = analysis_of(loaded, method, seed)
    if analysis is None:
        return
    with verdict_area():
        sections.verdict(loaded, analysis)
        sections.qualify(standing, analysis)
    sections.mark_shown(answer)
    with details_area():
        body = st.container()
        reproduce(snippet(loaded, name, options, seed))
        with body:
            tabs(loaded, analysis, network, method)


run_page("Your table", main)

"""The first screen of the page that analyzes a table: the verdict and the network's answer."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from hdgp_core.analysis import exports
from hdgp_core.analysis.analysis import Analysis, fit_table
from hdgp_core.analysis.verdict import Status
from hdgp_core.figures import lengthscales
from hdgp_core.models.fit import Fit
from hdgp_core.models.long_tables import PILOT_ROWS
from hdgp_core.models.methods import MOST_ROWS, Method
from hdgp_core.tables.encoding import Encoding
from hdgp_core.tables.writing import to_csv
from hdgp_core.ui.jobs import QUICK_WORKER, long_work
from hdgp_core.ui.screen import on_phone
from hdgp_core.ui.table.source import Loaded
from hdgp_core.ui.text import GLOSSARY, literal
from hdgp_core.ui.widgets import chart, download

SCALES = {"Chosen for you": "auto", "As measured": "linear", "Logarithmic": "log"}
ALERTS = {Status.SIGNAL: st.success, Status.NEVER_MOVED: st.error}
ROW_BUTTONS = 5  # more outliers than this are restored together
FADED = "<style>.st-key-chart-lengthscales { filter: grayscale(1); opacity: 0.5 }</style>"


def areas_for(answer: Hashable, count: int) -> list[Callable[[], Any]]:
    """Places on the page, to open later. They are blank meanwhile, unless they show `answer`.

    Streamlit would leave another table's results on screen for as long as this one's take.
    """
    if st.session_state.get("_shown_answer") != answer:
        mark_shown(None)
        return [st.empty().container for _ in range(count)]
    return [_opener(st.container()) for _ in range(count)]


def _opener(area: DeltaGenerator) -> Callable[[], DeltaGenerator]:
    return lambda: area


def mark_shown(answer: Hashable) -> None:
    st.session_state["_shown_answer"] = answer


def restored_rows(loaded: Loaded) -> tuple[int, ...]:
    return tuple(st.session_state.get(f"_restored-{loaded.key}", ()))


def forget_scale_of_another_target(loaded: Loaded) -> None:
    """A scale is chosen for one column of one table. A link's holds for the first that is shown."""
    target = loaded.source.digest, loaded.encoding.target
    if st.session_state.get("_scaled-target", target) != target:
        st.session_state["scale"] = next(iter(SCALES))
    st.session_state["_scaled-target"] = target


def network_fit(loaded: Loaded, method: Method, seed: int) -> Fit | None:
    """One pass, with the visitor's choices about the scale and outliers."""
    if st.context.url:  # a browser is there, and may upload a table next
        QUICK_WORKER.warm()
    one_pass = method.first_pass(len(loaded.encoding.y))
    return long_work(
        "ahgp",
        (loaded.key, one_pass, seed),
        "Predicting lengthscales with AHGP",
        partial(fit_table, loaded.encoding, one_pass, seed),
        workers=QUICK_WORKER if QUICK_WORKER.is_warm else None,
    )


def network_answer(encoding: Encoding, network: Fit) -> DeltaGenerator:
    """Shows AHGP's lengthscales, and returns the place where `qualify` says how far they hold."""
    table = lengthscales.lengthscale_table(encoding, network)
    with st.container(horizontal=True, vertical_alignment="center"):
        about = f"{GLOSSARY['lengthscale']}\n\n{GLOSSARY['ahgp']}"
        st.markdown("**AHGP's lengthscales**", help=about, width="content")
        standing = st.container().empty()
        standing.markdown(":gray-badge[not yet validated]")
        download(
            "CSV",
            lambda: to_csv(exports.hyperparameter_table(encoding, network)),
            "ahgp-hyperparameters.csv",
            type="tertiary",
        )
        download(
            "JSON",
            lambda: exports.as_json(exports.named_hyperparameters(encoding, network)),
            "ahgp-hyperparameters.json",
            type="tertiary",
        )
    left, right = st.columns([1.6, 1])
    with left:
        figure = lengthscales.lengthscale_chart(table, on_phone())
        chart(figure, "lengthscales", "Each input's lengthscale", lengthscales.READING)
    with right.container(key="ahgp-lengthscales"):
        st.space()  # for the table's toolbar, which would cover the downloads
        numbers_table(table, "AHGP's lengthscales", min(215, 38 + 35 * len(table)))
        st.caption(
            "Each ℓ is in its input's units. The noise has a standard deviation of "
            f"{network.noise_variance**0.5:.3g}."
        )
    return standing


def numbers_table(table: pd.DataFrame, alt: str, height: int) -> None:
    """Rounded for the eye, but still sorted as numbers."""
    st.dataframe(
        table.style.format(lambda value: f"{value:.5g}", table.columns[1:], na_rep=""),
        height=height,
        hide_index=True,
        alt=alt,
    )


def qualify(standing: DeltaGenerator, analysis: Analysis) -> None:
    """What validation says about the network's lengthscales, and what they rest on."""
    with standing.container(horizontal=True, vertical_alignment="center"):
        if caveat := lengthscales.caveat(analysis):
            st.markdown(f":orange[{caveat}]", width="stretch")
            st.html(FADED)
        else:
            sample = f" from {PILOT_ROWS:,} of the rows" * (len(analysis.encoding.y) > MOST_ROWS)
            st.caption(f"AHGP, a neural network, predicted these{sample}.", width="stretch")
        if analysis.notes:
            with st.popover(f"What was assumed ({len(analysis.notes)})", type="tertiary"):
                st.text(_bullets(analysis.notes))


def verdict(loaded: Loaded, analysis: Analysis) -> None:
    judged = analysis.verdict
    alert = st.warning if judged.leaks else ALERTS.get(judged.status, st.warning)
    findings = analysis.fit.measurement_statements()
    scores = " ".join(text for text in judged.details if text not in findings)
    lines = [f"**{judged.headline}** {literal(scores)}", *map(literal, findings)]
    alert("\n- ".join(lines))
    for warning in judged.warnings:
        st.warning(literal(warning), icon=":material/warning:")
    if judged.leaks:
        st.caption(
            "If such a column is measured and not set by you, click “Change” above and add it to "
            "“Other outcomes”."
        )
    if overrides := _overrides(loaded, analysis):
        with st.container(horizontal=True):
            for label, state in overrides.items():
                st.button(literal(label), on_click=st.session_state.update, args=(state,))


def _overrides(loaded: Loaded, analysis: Analysis) -> dict[str, dict[str, object]]:
    """For each decision that changed the answer: a button's label, and the state that undoes it."""
    slot, restored = f"_restored-{loaded.key}", restored_rows(loaded)
    outliers, scale = list(map(int, analysis.outliers.index)), analysis.fit.target_scale
    named = loaded.encoding.row_name
    overrides: dict[str, dict[str, object]] = {}
    if analysis.verdict.status is Status.NEVER_MOVED and analysis.fit.method != "refined":
        overrides["Repair it: refit with “Refined”"] = {"method": "Refined"}
    if len(outliers) <= ROW_BUTTONS:
        overrides |= {
            f"Restore {named(row)} to the fit": {slot: (*restored, row)} for row in outliers
        }
    if len(outliers) > 1:
        overrides[f"Restore all {len(outliers)} rows to the fit"] = {slot: (*restored, *outliers)}
    if restored:
        rows = named(restored[0]) if len(restored) == 1 else f"{len(restored)} rows"
        overrides[f"Undo: let {rows} be left out again"] = {slot: ()}
    if scale.statements():
        overrides["Fit the target as measured, with no transform"] = {"scale": "As measured"}
    return overrides


def notes(lines: tuple[str, ...]) -> None:
    if lines:
        with st.expander(f"What was assumed or changed ({len(lines)})"):
            st.text(_bullets(lines))


def _bullets(lines: tuple[str, ...]) -> str:
    return "\n".join(f"• {line}" for line in lines)

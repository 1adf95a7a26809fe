"""The tabs of the page that analyzes a table."""

from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from hdgp_core.analysis import comparison, exports
from hdgp_core.analysis.analysis import Analysis
from hdgp_core.analysis.slices import slice_through
from hdgp_core.analysis.validation import HeldOut, cross_validate
from hdgp_core.analysis.verdict import Status
from hdgp_core.figures import ahgp, lengthscales, tables
from hdgp_core.figures.effects import EFFECT_COLUMNS, EFFECTS_NOTICE, main_effects
from hdgp_core.figures.measurements import measurement_panels
from hdgp_core.figures.report import html_report
from hdgp_core.lesson.inspection import mixture_curves, mixture_in_units
from hdgp_core.models.fit import Fit
from hdgp_core.models.methods import Method
from hdgp_core.progress import OnProgress
from hdgp_core.tables.writing import to_csv
from hdgp_core.ui.cache import remembered
from hdgp_core.ui.frame import fragment
from hdgp_core.ui.jobs import long_work
from hdgp_core.ui.screen import on_phone
from hdgp_core.ui.table.sections import numbers_table
from hdgp_core.ui.text import GLOSSARY
from hdgp_core.ui.widgets import chart, download


def what_matters(analysis: Analysis) -> None:
    has_signal, folds = analysis.verdict.status is Status.SIGNAL, analysis.folds.count
    left, right = st.columns([1.25, 1])
    with left:
        st.markdown("**Which inputs matter**", help=GLOSSARY["importance"])
        if has_signal:
            notice = (
                f"The whiskers show how the importance varies over the {folds} cross-validation "
                "folds."
            )
            chart(tables.importance(analysis.relevance), "importance", "Importances", notice)
        else:
            st.markdown(tables.NOT_RANKED)
    with right:
        st.markdown("**How well it predicts**")
        figure = tables.predicted_against_observed(analysis)
        chart(figure, "held-out", "Predicted against observed", tables.held_out_notice(analysis))
    panels = measurement_panels(analysis)
    for number, column in enumerate(st.columns(len(panels)) if panels else ()):
        with column:
            panel = panels[number]
            st.markdown(f"**{panel.title}**")
            chart(panel.figure, f"measurements-{number}", panel.title, panel.notice)
    if has_signal:
        with st.expander(f"All {len(analysis.relevance):,} input(s), as a table"):
            table = tables.importance_table(analysis.relevance)
            st.dataframe(table, hide_index=True, alt="Every input's importance")


@fragment
def effects(analysis: Analysis, key: str) -> None:
    if analysis.verdict.status is not Status.SIGNAL:
        st.markdown(
            "No effects are drawn. The model was not shown to predict better than chance, so its "
            "curves could be noise."
        )
        return
    names, encoding = list(analysis.relevance["input"]), analysis.encoding
    st.markdown("**The main effect of each input**")
    columns = 1 if on_phone() else EFFECT_COLUMNS
    drawing = partial(main_effects, analysis, columns)
    figure = remembered("effects", (analysis, columns), drawing, "Drawing the effects…")
    chart(figure, "main-effects", "Main effects", EFFECTS_NOTICE)
    st.markdown("**Predictions along one or two inputs**")
    left, right = st.columns(2)
    first = left.selectbox("Input", names, key=f"first-{key}")
    others = [name for name in names if name != first]
    second = right.selectbox("Together with", others, key=f"second-{key}", disabled=not others)
    cut = slice_through(encoding, analysis.fit, (first,))
    chart(tables.effect(cut, encoding), "slice", "The prediction along one input", tables.HELD)
    if second is not None:
        cut = slice_through(encoding, analysis.fit, (first, second))
        notice = (
            "The first map is the prediction, and the second is its uncertainty. Trust the "
            "prediction most where the second map is dark."
        )
        chart(tables.contours(cut, encoding), "contours", "The prediction over two inputs", notice)


@fragment
def kernel(analysis: Analysis, network: Fit, key: str) -> None:
    encoding, caveat = analysis.encoding, lengthscales.caveat(analysis)
    if caveat:
        st.markdown(f":orange[{caveat}]")
    if analysis.fit.method != "ahgp":
        left, right = st.columns(2)
        left.markdown(lengthscales.WHY_TWO)
        with right:
            table = lengthscales.side_by_side(analysis, network)
            numbers_table(table, "Both methods' lengthscales", min(215, 38 + 35 * len(table)))
    labels, spans = encoding.labels, np.ptp(encoding.X, axis=0)
    shortest = 0 if caveat else int(np.argmin(network.lengthscales / np.maximum(spans, 1e-300)))
    label = st.selectbox("Show AHGP's kernel for the input", labels, shortest, key=f"mixture-{key}")
    index = labels.index(label)
    curves = mixture_curves(mixture_in_units(network), index, spans[index] or 1.0)
    notice = (
        "This input's kernel is a sum of components. One with a long lengthscale describes a "
        "smooth trend. One with a short lengthscale adds fine detail, and forms the spectrum's "
        "tail."
    )
    if (warp := network.posterior.describe()[0]["warp"]) and warp["bend"][index]:
        notice += (
            " This input's values are skewed, so distances along it are measured on a log scale."
        )
    figure = ahgp.mixture(curves, encoding.with_unit(label))
    chart(figure, "mixture", "One input's spectral mixture", notice)


@fragment
def methods_compared(analysis: Analysis, method: Method, key: str) -> None:
    labels = st.pills(
        "Cross-validate other methods on the same folds",
        list(comparison.METHODS),
        selection_mode="multi",
        wrap=True,
        key="compared",
    )
    scores = {
        "Guessing the mean": analysis.constant,
        "Ridge regression": analysis.ridge,
        f"This fit ({lengthscales.METHOD_LABELS[method.name]})": analysis.held_out,
    }
    table = st.empty()
    for label in labels:
        held_out = long_work(
            "comparison",
            (key, method, label, analysis.seed),
            f"Cross-validating {label}",
            partial(_held_out, analysis, comparison.METHODS[label]),
            keep=len(comparison.METHODS),
        )
        if held_out is None:
            break
        scores[label] = held_out
    rows = [_row(label, held_out, analysis.folds.count) for label, held_out in scores.items()]
    table.table(pd.DataFrame(rows).fillna(""), border="horizontal", hide_index=True)
    if labels and analysis.folds.others:
        st.caption(
            "To save time, the methods that you added were cross-validated on only "
            f"{len(analysis.folds.shortened().y)} rows. Compare them with each other, and not with "
            "the first three lines, which used more rows."
        )


def _held_out(analysis: Analysis, rival: Method, on_progress: OnProgress) -> HeldOut:
    return cross_validate(analysis.folds.shortened(), rival, on_progress)[0]


def _row(label: str, held_out: HeldOut, folds: int) -> dict[str, str]:
    row = {"Method": label, "Held-out RMSE (lower is better)": f"{held_out.rmse:.4g}"}
    if held_out.std is not None:
        row["Rows inside the 95% interval"] = f"{held_out.coverage:.0%}"
        row["Seconds per fit"] = f"{held_out.seconds:.2g}"
    if held_out.dead_folds:
        row["Remark"] = f"its lengthscales never moved in {held_out.dead_folds} of {folds} folds"
    return row


def export(analysis: Analysis, network: Fit) -> None:
    encoding, fit = analysis.encoding, analysis.fit
    st.markdown(
        "These downloads describe the fit that was validated (method: "
        f"{lengthscales.METHOD_LABELS[fit.method]}). A saved fit can predict new rows later, on "
        "this page or with `hdgp predict`. The saved fit and the script both contain your data."
    )
    with st.container(horizontal=True):
        download("Save the fit", lambda: fit.to_bytes(), "fit.json", type="primary")
        download("HTML report", lambda: html_report(analysis, network), "report.html")
        download(
            "Hyperparameters, JSON",
            lambda: exports.as_json(exports.analysis_document(analysis)),
            "hyperparameters.json",
        )
        download(
            "Hyperparameters, CSV",
            lambda: to_csv(exports.hyperparameter_table(encoding, fit)),
            "hyperparameters.csv",
        )
        download("BoTorch script", lambda: exports.botorch_script(encoding, fit), "model.py")

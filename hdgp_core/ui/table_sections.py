"""The sections of the page that analyzes a table."""

import numpy as np
import pandas as pd
import streamlit as st

from hdgp_core.analysis import comparison, exports
from hdgp_core.analysis.analysis import Analysis
from hdgp_core.analysis.relevance import readable
from hdgp_core.analysis.slices import slice_through
from hdgp_core.analysis.validation import FOLDS, HeldOut, cross_validate
from hdgp_core.analysis.verdict import Status, Verdict
from hdgp_core.figures import ahgp, tables
from hdgp_core.figures.report import html_report
from hdgp_core.lesson.inspection import mixture_curves, mixture_in_units
from hdgp_core.models.fit import Fit
from hdgp_core.models.methods import Method
from hdgp_core.tables.writing import to_csv
from hdgp_core.ui.frame import fragment, refusals
from hdgp_core.ui.jobs import long_work
from hdgp_core.ui.table_source import Loaded
from hdgp_core.ui.text import GLOSSARY, literal
from hdgp_core.ui.uploads import upload
from hdgp_core.ui.widgets import chart, download

ALERTS = {Status.SIGNAL: st.success, Status.NEVER_MOVED: st.error}
SHOWN_PREDICTIONS = 1000


def verdict(found: Verdict) -> None:
    ALERTS.get(found.status, st.warning)(f"**{found.headline}** {' '.join(found.details)}")
    for warning in found.warnings:
        st.warning(literal(warning), icon=":material/warning:")


def notes(lines: tuple[str, ...]) -> None:
    if lines:
        with st.expander(f"What was assumed or changed ({len(lines)})"):
            st.text("\n".join(f"• {line}" for line in lines))


def what_matters(analysis: Analysis) -> None:
    left, right = st.columns([1.25, 1])
    with left:
        st.subheader("Which inputs matter", help=GLOSSARY["importance"], anchor=False)
        if analysis.verdict.status is Status.SIGNAL:
            notice = (
                f"Whiskers span {FOLDS} refits, each without a fifth of the rows. The table lists "
                "every input."
            )
            chart(
                tables.importance(analysis.relevance),
                "importance",
                "Importance of each input",
                notice,
            )
        else:
            st.markdown("No input is ranked: without a signal, any order would be chance.")
    with right:
        st.subheader("How well it predicts", anchor=False)
        figure = tables.predicted_against_observed(analysis.held_out, analysis.target)
        chart(
            figure, "held-out", "Predicted against observed", "Good predictions hug the diagonal."
        )
    if analysis.verdict.status is Status.SIGNAL:
        st.dataframe(readable(analysis.relevance), hide_index=True, alt="Every input's importance")
        st.caption(
            "A lengthscale is in its input's own units. One longer than the range means a gentle, "
            "nearly straight effect, which can still be a strong one: rank by importance."
        )


@fragment
def effects(analysis: Analysis, key: str) -> None:
    st.subheader("What each input does", anchor=False)
    names, target = list(analysis.relevance["input"]), analysis.target
    left, right = st.columns(2)
    first = left.selectbox("Input", names, key=f"first-{key}")
    others = [name for name in names if name != first]
    second = right.selectbox("Together with", others, key=f"second-{key}", disabled=not others)
    held = (
        "Other inputs stay at their median, or commonest level. The interval is for a new "
        "measurement."
    )
    cut = slice_through(analysis.encoding, analysis.fit, (first,))
    chart(tables.effect(cut, target), "slice", "The prediction along one input", held)
    if second is not None:
        cut = slice_through(analysis.encoding, analysis.fit, (first, second))
        notice = "Trust the left map only where the right one is dark."
        chart(tables.contours(cut, target), "contours", "The prediction over two inputs", notice)


def network_answer(loaded: Loaded, analysis: Analysis) -> None:
    st.subheader("AHGP's lengthscales", help=GLOSSARY["lengthscale"], anchor=False)
    encoding, fit = loaded.encoding, analysis.fit

    def predict(on_progress: object) -> Fit:
        return (
            fit
            if fit.method == "ahgp"
            else Method("ahgp").fit(encoding.X, encoding.y, analysis.seed)
        )

    if (
        guess := long_work("ahgp", (loaded.key, analysis.seed), "Running the network", predict)
    ) is None:
        return
    spans = np.ptp(encoding.X, axis=0)
    share = guess.lengthscales / np.where(spans > 0, spans, np.nan)
    table = {
        "Input": encoding.labels,
        "AHGP lengthscale": [f"{value:.5g}" for value in guess.lengthscales],
        "Times the input's range": [
            f"{value:.3g}" + " (switched off)" * bool(value > 100) for value in share
        ],
    }
    st.caption(
        "One pass of the network, in each input's own units. Each is the summary of a mixture."
    )
    box = st.container(key="ahgp-lengthscales")
    box.dataframe(pd.DataFrame(table), hide_index=True, alt="AHGP's lengthscales")
    _mixture(guess, encoding.labels, spans, list(map(int, np.argsort(share))), loaded.key)
    document = exports.named_hyperparameters(encoding, guess)
    download(
        "AHGP's hyperparameters", lambda: exports.as_json(document), "ahgp-hyperparameters.json"
    )


@fragment
def _mixture(guess: Fit, labels: list[str], spans: np.ndarray, order: list[int], key: str) -> None:
    index = st.selectbox(
        "The mixture behind", order, format_func=labels.__getitem__, key=f"mixture-{key}"
    )
    curves = mixture_curves(mixture_in_units(guess), index, spans[index] or 1.0)
    notice = (
        "A broad component carries the trend. Light, short ones add fine detail, as the "
        "spectrum's tail."
    )
    chart(ahgp.mixture(curves, labels[index]), "mixture", "One input's spectral mixture", notice)


def methods_compared(loaded: Loaded, analysis: Analysis, method: Method) -> None:
    st.subheader("Methods side by side", anchor=False)
    opening = ["AHGP", "Refined", comparison.STANDARD_OPTIMIZED]
    labels = st.pills(
        "Methods",
        list(comparison.METHODS),
        selection_mode="multi",
        default=opening,
        wrap=True,
        label_visibility="collapsed",
        key="compared",
    )
    table, rows = (
        st.empty(),
        [_row("Guessing the mean", analysis.constant), _row("Ridge regression", analysis.ridge)],
    )
    for label in (label for label in comparison.METHODS if label in labels):
        rival, found = comparison.METHODS[label], analysis.held_out
        if rival != method:
            found = long_work(  # type: ignore[assignment]
                "comparison",
                (loaded.key, label, analysis.seed),
                f"Cross-validating {label}",
                lambda on_progress, rival=rival: cross_validate(analysis.folds, rival, on_progress)[
                    0
                ],  # type: ignore[misc]
                keep=len(comparison.METHODS),
            )
        if found is None:
            break
        rows.append(_row(label, found))
    table.table(pd.DataFrame(rows).fillna(""), border="horizontal", hide_index=True)
    st.caption(
        f"All on the same {FOLDS} folds of {len(analysis.folds.y):,} rows, refitted in each fold."
    )


def _row(label: str, found: HeldOut) -> dict[str, str]:
    row = {"Method": label, "Held-out RMSE": f"{found.rmse:.4g}"}
    if found.std is None:
        return row
    dead = f"never moved in {found.dead_folds} of {FOLDS} folds" if found.dead_folds else ""
    return row | {
        "95% coverage": f"{found.coverage:.0%}",
        "Seconds a fit": f"{found.seconds:.2g}",
        "Remark": dead,
    }


@fragment
def predictions(analysis: Analysis, key: str) -> None:
    st.subheader("Predict new rows", anchor=False)
    if (content := upload("A second file, with the same input columns", "new-rows")) is None:
        return
    with refusals():
        frame = long_work(
            "predictions",
            (key, id(analysis), hash(content)),
            "Predicting",
            lambda _: analysis.predict(content),
        )
        if frame is None:
            return
        flags = frame.filter(regex="^extrapolates_in").iloc[:, -1]
        if outside := int((flags != "").sum()):
            st.warning(
                f"{outside:,} of {len(frame):,} rows lie outside the fitted data: trust them less."
            )
        st.dataframe(frame.head(SHOWN_PREDICTIONS), hide_index=True, alt="Predictions")
        download("Predictions", lambda: to_csv(frame), "predictions.csv")


def downloads(analysis: Analysis) -> None:
    st.subheader("Take it with you", anchor=False)
    encoding, fit = analysis.encoding, analysis.fit
    with st.container(horizontal=True):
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
        download("HTML report", lambda: html_report(analysis), "report.html")

"""Am I at risk? The gradient that a model of the visitor's shape would start with."""

from collections.abc import Sequence

import pandas as pd
import streamlit as st

from hdgp_core.figures.style import KERNEL_LABELS, power_text
from hdgp_core.lesson.risk import Z_SCORE_RANGE, Risk, assess
from hdgp_core.starts import parse_start
from hdgp_core.tables.writing import to_csv, to_latex
from hdgp_core.ui.cache import shared
from hdgp_core.ui.widgets import KERNELS, download, in_url_and_session, menu, switch
from hdgp_core.vanishing.stalling import OUTLOOK_YARDSTICK

SCALES = {"Unit cube": 1.0, "z-scores": Z_SCORE_RANGE, "Another range": None}
# By the optimizers for which the start is dead.
MESSAGES = {
    (): (st.success, "**Safe.** {}, which both Adam and L-BFGS-B can follow."),
    ("lbfgs",): (st.warning, "**Dead for L-BFGS-B.** {}, which only Adam can follow."),
    ("adam", "lbfgs"): (st.error, "**Dead for Adam and L-BFGS-B.** {}, which neither can follow."),
}

_assess = shared(64)(assess)


def calculator() -> None:
    # The boxes have no limits: the browser would hold a number back, and leave the old verdict up.
    with st.container(horizontal=True):
        dimension = st.number_input(
            "My dimension d", value=200, **in_url_and_session("my_d", "dimension")
        )
        rows = st.number_input("My points n", value=100, **in_url_and_session("my_n", "points"))
        scale = menu("My inputs", SCALES, "Unit cube", **in_url_and_session("my_scale", "scale"))
        input_range = scale or st.number_input(
            "Range of each input", value=10.0, format="%g", **in_url_and_session("my_range")
        )
        start = st.text_input(
            "My starting lengthscale",
            "ln 2",
            max_chars=20,
            **in_url_and_session("my_start", "start"),
        )
        kernel = switch("Kernel", KERNELS, "SE", **in_url_and_session("my_kernel", "kernel"))
    mine, *others = risks = _assess(kernel, parse_start(start), dimension, rows, input_range)
    show, message = MESSAGES[mine.dead_for]
    measured = (
        f"{KERNEL_LABELS[kernel]} from {mine.start}, at d = {dimension} and n = {rows}, has a "
        f"gradient of {power_text(mine.log10_gradient)}"
    )
    safe = ", ".join(str(risk.start) for risk in others if not risk.dead_for)
    show(f"{message.format(measured)} Other safe starts: {safe or 'none'}.")
    st.table(_table(risks).astype(str), border="horizontal", hide_index=True)
    exported = exported_table(risks, kernel, dimension, rows, input_range)
    with st.container(horizontal=True, horizontal_alignment="right"):
        download("CSV", lambda: to_csv(exported), "hdgp-risk.csv", type="tertiary")
        download("LaTeX", lambda: to_latex(exported), "hdgp-risk.tex", type="tertiary")
    st.caption(
        "Each gradient is the median over three random samples, in which every input is uniform "
        f"over a range of {input_range:.3g}. Starting lengthscales are in the inputs' units and in "
        f"GPyTorch's convention. {OUTLOOK_YARDSTICK} A safe start lets training begin, but does "
        "not promise a good fit. To check your own model and data, call `hd.diagnose(model)`."
    )


def exported_table(
    risks: Sequence[Risk], kernel: str, dimension: int, rows: int, input_range: float
) -> pd.DataFrame:
    """Returns the table on the page, after columns that say what was measured."""
    table = _table(risks)
    setting = {"Kernel": KERNEL_LABELS[kernel], "d": dimension, "n": rows}
    setting["Input range"] = float(f"{input_range:.4g}")
    return pd.DataFrame(setting, index=table.index).join(table)


def _table(risks: Sequence[Risk]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Start": str(risk.start),
            "ℓ₀": float(f"{risk.lengthscale:.3g}"),
            "log10 gradient": round(risk.log10_gradient, 1),
            "Verdict": risk.outlook,
        }
        for risk in risks
    )

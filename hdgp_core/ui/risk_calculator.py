"""Am I at risk? The gradient that a model of the visitor's shape would start with."""

import pandas as pd
import streamlit as st

from hdgp_core.figures.style import power_text
from hdgp_core.lesson.risk import Z_SCORE_RANGE, assess
from hdgp_core.starts import parse_start
from hdgp_core.tables.writing import to_csv, to_latex
from hdgp_core.ui.cache import shared
from hdgp_core.ui.widgets import download, in_url, kernel_switch, menu
from hdgp_core.vanishing.health import OUTLOOK_YARDSTICK, Outlook

SCALES = {"Unit cube": 1.0, "z-scores": Z_SCORE_RANGE, "Another range": None}
MESSAGES = {
    Outlook.SAFE: (st.success, "**Safe.** Both Adam and L-BFGS-B can follow a gradient of {}."),
    Outlook.AT_RISK: (
        st.warning,
        "**At risk.** At {}, L-BFGS-B stops at once; Adam may crawl.",
    ),
    Outlook.DEAD: (st.error, "**Dead.** At {}, neither Adam nor L-BFGS-B moves the lengthscales."),
}

_assess = shared(64)(assess)


def calculator() -> None:
    with st.container(horizontal=True):
        dimension = st.number_input("My dimension d", 1, 5000, 200, **in_url("my_d", "dimension"))
        rows = st.number_input("My points n", 5, 300, 100, **in_url("my_n", "points"))
        scale = menu("My inputs", SCALES, "Unit cube", **in_url("my_scale", "scale"))
        input_range = scale or st.number_input(
            "Largest minus smallest", 1e-3, 1e5, 10.0, format="%g", **in_url("my_range")
        )
        start = st.text_input("My start", "ln 2", max_chars=20, **in_url("my_start", "start"))
        kernel = kernel_switch("my_kernel")
    mine, *others = risks = _assess(kernel, parse_start(start), dimension, rows, input_range)
    show, message = MESSAGES[mine.outlook]
    safe = ", ".join(str(risk.start) for risk in others if risk.outlook is Outlook.SAFE)
    show(message.format(power_text(mine.log10_gradient)) + f" Other safe starts: {safe or 'none'}.")
    table = pd.DataFrame(
        {
            "Start": str(risk.start),
            "ℓ₀": float(f"{risk.lengthscale:.3g}"),
            "log10 gradient": round(risk.log10_gradient, 1),
            "Verdict": str(risk.outlook),
        }
        for risk in risks
    )
    st.table(table.astype(str), border="horizontal", hide_index=True)
    with st.container(horizontal=True, horizontal_alignment="right"):
        download("CSV", lambda: to_csv(table), "hdgp-risk.csv", type="tertiary")
        download("LaTeX", lambda: to_latex(table), "hdgp-risk.tex", type="tertiary")
    st.caption(
        f"Measured, not bounded: the median of three samples, each input uniform over a range of "
        f"{input_range:.3g}. Starts are in those units and in GPyTorch's convention, as your model "
        f"has them. {OUTLOOK_YARDSTICK} A safe start moves; it does not promise a good optimum. To "
        "ask about your own model and data, call `hd.diagnose(model)`."
    )

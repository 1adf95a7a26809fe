"""Widgets that several pages use. A widget with a key of ours keeps its value in the URL."""

import textwrap
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import streamlit as st

from hdgp_core.figures.data import figure_data
from hdgp_core.figures.phone import for_phone
from hdgp_core.figures.spec import Figure
from hdgp_core.figures.style import KERNELS_BY_LABEL
from hdgp_core.starts import Start, parse_start
from hdgp_core.tables.writing import to_csv
from hdgp_core.ui.screen import on_phone
from hdgp_core.ui.text import GLOSSARY

Choice = TypeVar("Choice")

# The URL holds a choice's label: renaming one of these breaks old links.
STARTS = {
    str(parse_start(name)): name
    for name in ("0.1", "0.5", "ln2", "1", "10", "msr", "hvarfner", "sqrt_d")
}
KERNELS = KERNELS_BY_LABEL
OPTIMIZERS = {"Adam": "adam", "L-BFGS-B": "lbfgs"}
PRIORS = {"None": None, "Hvarfner": "hvarfner", "Gamma(3, 6)": "gamma", "Xu et al.": "xu"}


def in_url(key: str, term: str | None = None) -> dict[str, Any]:
    """A widget's options for living in the URL, with a glossary entry as its tooltip."""
    return {"key": key, "bind": "query-params", "help": GLOSSARY[term] if term else None}


def in_session(key: str) -> dict[str, Any]:
    """A widget's options for outliving a change of page, but staying out of the URL."""
    return {"key": key, "persist_state": "session"}


def in_url_and_session(key: str, term: str | None = None) -> dict[str, Any]:
    """Both. A run lasts as long as its settings do."""
    return in_url(key, term) | in_session(key)


def switch(label: str, choices: Mapping[str, Choice], default: str, **options: Any) -> Choice:
    chosen = st.segmented_control(label, list(choices), default=default, required=True, **options)
    return choices[chosen or default]


def menu(label: str, choices: Mapping[str, Choice], default: str, **options: Any) -> Choice:
    labels = list(choices)
    return choices[st.selectbox(label, labels, labels.index(default), **options)]


def kernel_switch(key: str, default: str = "SE") -> str:
    return switch("Kernel", KERNELS, default, **in_url(key, "kernel"))


def start_menu(key: str, default: str = "ln 2") -> Start:
    return parse_start(menu("Start ℓ₀", STARTS, default, **in_url(key, "start")))


def seed_input(key: str = "seed", keep: Callable[[str, str], dict[str, Any]] = in_url) -> int:
    return int(st.number_input("Seed", 0, 999_999, 0, **keep(key, "seed")))


def chart(figure: Figure, key: str, alt: str, notice: str = "", **options: Any) -> Any:
    """A figure, what to notice in it, and its data. Its own toolbar saves the image."""
    image = {"format": "png", "filename": f"hdgp-{key}", "scale": 3}
    config = {
        "displaylogo": False,
        "showSendToCloud": False,
        "toImageButtonOptions": image,
        "modeBarButtonsToRemove": ["select2d", "lasso2d", "autoScale2d", "zoomIn2d", "zoomOut2d"],
    }
    drawn = figure
    if on_phone():
        drawn, config["displayModeBar"] = for_phone(figure), False
    # The box keeps its place and height while the chart in it is replaced.
    box = st.container(key=f"chart-{key}", height=drawn.layout["height"], border=False)
    # Streamlit's own theme would make Plotly draw every chart twice: page.css stands in for it.
    event = box.plotly_chart(
        drawn.to_plotly(), key=f"plot-{key}", theme=None, config=config, alt=alt, **options
    )
    with st.container(horizontal=True, wrap=False, vertical_alignment="top"):
        st.caption(notice, width="stretch")
        download("Data", lambda: _csv(figure), f"hdgp-{key}.csv", type="tertiary")
    return event


def _csv(figure: Figure) -> bytes:
    return to_csv(figure_data(figure))


def download(label: str, content: Any, file_name: str, **options: Any) -> None:
    """`content` may be a function, which then runs only on a click."""
    options |= {"key": f"download-{file_name}", "icon": ":material/download:"}
    st.download_button(label, content, file_name, on_click="ignore", **options)


@st.fragment
def question(key: str, prompt: str, options: Sequence[str], answer: str, reason: str) -> None:
    """Ask for a prediction first, and reveal the answer once there is one."""
    with st.container(border=True):
        guess = st.radio(f"**Predict.** {prompt}", options, None, horizontal=True, key=f"ask-{key}")
        if guess == answer:
            st.success(f"Yes. {reason}")
        elif guess is not None:
            st.info(f"The answer is “{answer}”. {reason}")


def reproduce(code: str) -> None:
    with st.expander("Reproduce this in Python"):
        st.code(textwrap.dedent(code).strip(), "python")


def stored_label(results: Any) -> None:
    st.caption(
        f":blue-badge[Stored] {results.settings} These results were computed beforehand, by HDGP "
        f"{results.hdgp_version} on {results.hardware}. To recompute them, run `{results.command}` "
        "in a copy of the source code."
    )

"""What surrounds every page: navigation, the title, the device, and refusals."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, ParamSpec

# Before any page draws: Plotly would trip over a pandas that another visitor is still importing.
import pandas  # noqa: F401
import streamlit as st
import torch

from hdgp_core.errors import InputError
from hdgp_core.gp.device import describe_device
from hdgp_core.paths import DASHBOARD
from hdgp_core.ui.history import restore_shared_settings
from hdgp_core.ui.screen import watch_screen
from hdgp_core.ui.text import literal

P = ParamSpec("P")

# A page's file name is its URL, which links rely on. The first page is at the root.
PAGES = {
    "start": ("Start", "See in ten seconds how a fit fails in high dimensions, and what cures it."),
    "gradients": (
        "Gradients",
        "Measure the gradient against dimension, for any starting lengthscale.",
    ),
    "cause": ("Cause", "Follow the failure from distances, to the kernel matrix, to the gradient."),
    "bounds": (
        "Bounds",
        "See when the gradient vanishes in theory, and check your own model's risk.",
    ),
    "starts": (
        "Compare starts",
        "Train from several starting lengthscales, and see where the simple rule fails.",
    ),
    "table": ("Your table", "Learn which of your inputs matter, and how far to trust the model."),
    "next": ("Next experiments", "Get suggestions for the experiments to run next."),
    "ahgp": ("Inside AHGP", "See how AHGP, a neural network, predicts a kernel from a table."),
    "optimization": (
        "Step through BO",
        "Watch Bayesian optimization (BO) choose its points, one step at a time.",
    ),
    "compare": (
        "Compare optimizers",
        "Compare optimizers over many seeds, in stored runs or your own.",
    ),
    "quadrature": (
        "Quadrature",
        "Integrate a function with a GP, and compare that with Monte Carlo.",
    ),
}
LAB, LAB_PAGES = "BO lab", 3  # the last pages share a menu, so that the bar fits a projector
STYLE = f"<style>{Path(__file__).with_name('page.css').read_text('utf-8')}</style>"
SCRIPT = "".join(
    f"<script>{Path(__file__).with_name(name).read_text('utf-8')}</script>"
    for name in ("steady_charts.js", "history.js")
)

_routed = threading.Event()
in_fragment = ContextVar("in_fragment", default=False)


def page_path(name: str) -> str:
    return str(DASHBOARD / "pages" / f"{name}.py")


def navigation() -> Any:
    _routed.set()
    pages = [
        st.Page(
            page_path(name), title=title, help=about, url_path="root" if name == "start" else name
        )
        for name, (title, about) in PAGES.items()
    ]
    pages.insert(1, st.Page(page_path("start"), visibility="hidden"))  # at /start as well
    return st.navigation({"": pages[:-LAB_PAGES], LAB: pages[-LAB_PAGES:]}, position="top")


def run_page(title: str, body: Callable[[], None]) -> None:
    # On a cold deep link Streamlit runs the page's file alone, until navigation has run once.
    if not _routed.is_set():
        navigation()
        st.rerun()
    restore_shared_settings()
    torch.set_num_threads(1)  # equal seeds then give equal numbers, whoever else is computing
    st.set_page_config(f"HDGP: {title}", "📉", layout="wide", initial_sidebar_state=270)
    st.html(STYLE)
    with refusals():
        with st.container(key="heading", horizontal=True, wrap=False, vertical_alignment="center"):
            st.title(title, anchor=False)
            st.caption(f"Computing on: {describe_device()}", width="content")
            st.html(SCRIPT, width=1, unsafe_allow_javascript=True)
            watch_screen()
        body()


@contextmanager
def refusals() -> Iterator[None]:
    """Show a refusal in place, and go on with the rest of the page."""
    try:
        yield
    except InputError as error:
        st.error(literal(str(error)), icon=":material/block:")


def fragment(part: Callable[P, None], run_every: float | None = None) -> Callable[P, None]:
    """A part of a page that reruns alone, and so must show its own refusals.

    If it fills a container from outside, it has to claim that on every run, before any refusal.
    """
    return st.fragment(_inside_fragment()(part), run_every=run_every)


@contextmanager
def _inside_fragment() -> Iterator[None]:
    token = in_fragment.set(True)
    try:
        with refusals():
            yield
    finally:
        in_fragment.reset(token)

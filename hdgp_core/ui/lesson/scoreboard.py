"""The stored benchmarks of AHGP, as tabs."""

import pandas as pd
import streamlit as st

from hdgp_core.ahgp.checkpoints import TrainingRun
from hdgp_core.ahgp.inference import shipped
from hdgp_core.figures.ahgp import training_curve
from hdgp_core.lab import scorecard
from hdgp_core.lab.benchmark_results import Results
from hdgp_core.ui.cache import shared
from hdgp_core.ui.frame import fragment
from hdgp_core.ui.widgets import chart, stored_label, switch

MEASURES = {"RMSE": "rmse", "Log-likelihood": "log_likelihood", "Seconds": "seconds"}
LOWER, HIGHER = "**Lower is better.**", "**Higher is better.**"
PUBLISHED = "“Paper” marks Liu et al.'s published figures."
# Stored results and the benchmarks' summaries name things briefly.
PLAIN_NAMES = {
    "refined": "HDGP's default",
    "ahgp": "AHGP, one pass",
    "botorch": "Stock BoTorch",
    "blind": "Fixed kernel",
    "control-100": "No network, 100 steps",
    "control-5": "No network, 5 steps",
    "smp": "AHGP's kernel, optimized",
    "sm": "Spectral mixture, optimized",
    "sparse": "Sparse GP",
    **{f"sparse-{share}": f"Sparse GP, {share}%" for share in scorecard.INDUCING_PERCENTS},
    "RMSE / BoTorch": "RMSE ÷ BoTorch's ↓",
    "worst table": "The same, on its worst table ↓",
    "RMSE / blind": "RMSE ÷ the fixed kernel's ↓",
    "RMSE / control": "RMSE ÷ that with no network ↓",
    "log-lik. − BoTorch": "Log-likelihood gain on BoTorch ↑",
    "95% coverage": "Share in the 95% interval",
    "times quicker": "Times quicker than BoTorch ↑",
    "ratio to their AHGP": "RMSE ÷ the paper's AHGP",
    "ratio to their best": "RMSE ÷ the paper's best",
    "rmse": "RMSE ↓",
    "log_likelihood": "Log-likelihood ↑",
    "seconds": "Seconds ↓",
    "tasks": "Tasks seen",
    "validation_loss": "Loss on synthetic tasks ↓",
    "uci_rmse": "RMSE on UCI sets ↓",
}
ARROWS = "**↓ lower is better; ↑ higher is better.**"
FIXED_KERNEL = "The fixed kernel is the same for every table: only its scale and noise are fitted."


def plain_name(name: str) -> str:
    if name.startswith("their "):
        return f"Paper: {plain_name(name.removeprefix('their '))}"
    method, comma, rows = name.partition(", ")
    if comma and method in PLAIN_NAMES:
        return f"{PLAIN_NAMES[method]}: {rows}"
    return PLAIN_NAMES.get(name, name[:1].upper() + name[1:])


def _show(table: pd.DataFrame, notice: str, results: Results) -> None:
    st.markdown(notice)
    cells = table.map(lambda value: "" if pd.isna(value) else f"{value:,.{_digits(value)}g}")
    named = cells.rename(index=plain_name, columns=plain_name).rename_axis(index=None, columns=None)
    st.table(named, border="horizontal")
    stored_label(results)


def _digits(value: float) -> int:
    """Three, or as many as spare a large number its exponent."""
    return max(3, len(f"{abs(value):.0f}"))


@shared(1)
def _runs() -> tuple[TrainingRun, ...]:
    return shipped().runs


def training() -> None:
    designs, runs = Results.shipped("designs"), _runs()
    table = pd.DataFrame(designs.rows).set_index("design")
    tasks = sum(run.history[-1].tasks for run in runs)
    notice = (
        f"Lower is better. The network was trained on {tasks:,} synthetic tasks, in {len(runs)} "
        "runs on one CPU thread. Each run went on from the last, and is scored on held-out tasks "
        "of the kinds that it was trained on. So compare losses only within a panel."
    )
    figure = training_curve(runs)
    chart(figure, "training-curve", "Loss during training", notice)
    with st.expander("Other designs, and the spread over training seeds"):
        _show(
            table,
            f"{LOWER} Designs were chosen by the synthetic loss alone. {FIXED_KERNEL}",
            designs,
        )


@fragment
def benchmarks() -> None:
    tables, uci, paper = (Results.shipped(name) for name in ("tables", "uci", "paper"))
    rows = pd.DataFrame(paper.rows)
    unlike = f"{PUBLISHED} They come from up to five times the rows, and other hardware."
    tabs = st.tabs(
        ["Real tables", "UCI", "Optimized mixtures", "Inducing points", "Training against test"]
    )
    with tabs[0]:
        notice = (
            f"{ARROWS} An honest 95% interval holds 0.95. Ratios are geometric means over the "
            f"tables. {FIXED_KERNEL} “No network” is Matérn from √d with a prior, by L-BFGS-B."
        )
        _show(scorecard.tables_summary(pd.DataFrame(tables.rows)), notice, tables)
    with tabs[1]:
        notice = (
            f"Test RMSE. {LOWER} Ratios leave out Naval. {FIXED_KERNEL} Note how well it does "
            f"here. {PUBLISHED}"
        )
        _show(scorecard.uci_summary(pd.DataFrame(uci.rows)), notice, uci)
    with tabs[2]:
        measure = switch(
            "Measure", MEASURES, "RMSE", key="paper-measure", label_visibility="collapsed"
        )
        way = f"{HIGHER} Wine's repeated rows inflate it." if measure == "log_likelihood" else LOWER
        notice = (
            f"{way} AHGP's kernel is a product of sums (the paper's SMP); the usual spectral "
            f"mixture is a sum of products (its SM). {unlike}"
        )
        _show(scorecard.beside_theirs(rows, measure), notice, paper)
    with tabs[3]:
        notice = f"{ARROWS} Concrete, by the share of rows that are inducing points. {unlike}"
        _show(scorecard.inducing_sweep(rows), notice, paper)
    with tabs[4]:
        notice = (
            f"Log-likelihood for each row, on the standardized target. {HIGHER} An optimizer can "
            "win on the training rows and lose on new ones. Liu et al. report training values of "
            "1.04 (optimized) and 0.85 (AHGP) on Yacht."
        )
        _show(scorecard.training_against_test(rows), notice, paper)

"""The stored benchmarks of AHGP, as tabs."""

import pandas as pd
import streamlit as st

from hdgp_core.ahgp.inference import shipped
from hdgp_core.figures.ahgp import training_curve
from hdgp_core.lab import scorecard
from hdgp_core.lab.benchmark_results import Results
from hdgp_core.ui.frame import fragment
from hdgp_core.ui.widgets import chart, stored_label, switch

MEASURES = {"RMSE": "rmse", "Log-likelihood": "log_likelihood", "Seconds": "seconds"}
THEIRS = "Columns marked “their” are Liu et al.'s published figures, on other splits and hardware."


def _show(table: pd.DataFrame, notice: str, results: Results) -> None:
    st.table(table.map(lambda value: "" if pd.isna(value) else f"{value:.4g}"), border="horizontal")
    st.markdown(notice)
    stored_label(results)


def training() -> None:
    checkpoint, designs = shipped(), Results.shipped("designs")
    table = pd.DataFrame(designs.rows).set_index("design")
    last = checkpoint.history[-1]
    notice = (
        f"The shipped weights: `{checkpoint.command}`, {last.seconds / 60:.0f} minutes on one CPU "
        "thread. The control uses one fixed mixture for every table, with its noise calibrated."
    )
    figure = training_curve(checkpoint.history, table.loc["blind", "validation_loss"])
    chart(figure, "training-curve", "Loss during training", notice)
    with st.expander("Other designs, and the spread over training seeds"):
        _show(table, "Lower is better. Designs were chosen by the synthetic loss alone.", designs)


@fragment
def benchmarks() -> None:
    tables, uci, paper = (Results.shipped(name) for name in ("tables", "uci", "paper"))
    rows = pd.DataFrame(paper.rows)
    tabs = st.tabs(
        ["Real tables", "UCI", "Optimized mixtures", "Inducing points", "Training against test"]
    )
    with tabs[0]:
        notice = (
            "Geometric means over the tables. **blind** ignores the data. **control** uses no "
            "network: Matérn from √d with a prior, for 100 or 5 L-BFGS-B steps."
        )
        _show(scorecard.tables_summary(pd.DataFrame(tables.rows)), notice, tables)
    with tabs[1]:
        notice = f"Test RMSE. Ratios leave out Naval. Note how well **blind** does here. {THEIRS}"
        _show(scorecard.uci_summary(pd.DataFrame(uci.rows)), notice, uci)
    with tabs[2]:
        measure = switch(
            "Measure", MEASURES, "RMSE", key="paper-measure", label_visibility="collapsed"
        )
        notice = (
            f"**smp** optimizes AHGP's own kernel; **sm** is a sum of products. {THEIRS} They use "
            "up to five times the rows. Wine's repeated rows inflate its log-likelihood."
        )
        _show(scorecard.beside_theirs(rows, measure), notice, paper)
    with tabs[3]:
        _show(
            scorecard.inducing_sweep(rows),
            f"Concrete, by the percentage of rows that induce. {THEIRS}",
            paper,
        )
    with tabs[4]:
        notice = (
            "Log-likelihood for each row, on the standardized target. An optimizer can win on the "
            "training rows and lose on new ones. Liu et al. report training values of 1.04 "
            "(optimized) and 0.85 (AHGP) on Yacht."
        )
        _show(scorecard.training_against_test(rows), notice, paper)

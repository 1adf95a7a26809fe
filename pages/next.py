"""What should I try next?"""

import streamlit as st

from hdgp_core.analysis.verdict import Status
from hdgp_core.campaign.suggestions import Request, SuggestionBatch, plan_experiments, with_new_rows
from hdgp_core.figures.tables import hopes
from hdgp_core.models.methods import Method
from hdgp_core.tables.table import read_table
from hdgp_core.tables.writing import to_csv
from hdgp_core.ui.frame import run_page
from hdgp_core.ui.jobs import long_work
from hdgp_core.ui.limits import limits
from hdgp_core.ui.table_sections import notes
from hdgp_core.ui.table_source import Loaded, analysis_of, load_table
from hdgp_core.ui.uploads import upload
from hdgp_core.ui.widgets import chart, download, in_url, reproduce, seed_input, switch

DIRECTIONS = {"Maximize": "maximize", "Minimize": "minimize"}


def show(loaded: Loaded, plan: SuggestionBatch) -> None:
    st.subheader("Try these", anchor=False)
    predictions_first = [*plan.suggestions.columns[-2:], *plan.suggestions.columns[:-2]]
    st.dataframe(
        plan.suggestions[predictions_first],
        hide_index=True,
        key="suggestions",
        alt="Suggested experiments",
    )
    download(
        "Your table with these rows",
        lambda: to_csv(with_new_rows(loaded.table, plan)),
        "next-experiments.csv",
        type="primary",
    )
    st.caption(
        "Fill in the blank targets, upload the file here, and go on. Rows still blank count as "
        "under way."
    )
    notice = (
        "A suggestion may be predicted below the best: its wide interval is the reason to try it."
    )
    chart(
        hopes(plan.suggestions, plan.best, loaded.encoding.target),
        "hopes",
        "Predictions for the suggestions",
        notice,
    )
    st.subheader("Best so far", anchor=False)
    st.dataframe(
        plan.best[[*plan.best.columns[-3:], *plan.best.columns[:-3]]], alt="The best rows so far"
    )
    st.caption(
        "The best measured row may have been lucky. The best predicted one allows for the noise."
    )
    notes((*loaded.table.notes, *loaded.encoding.notes, *plan.notes))


def main() -> None:
    loaded = load_table()
    with st.sidebar:
        direction = switch("Goal", DIRECTIONS, "Maximize", **in_url("goal"))
        count = st.slider("Experiments", 1, 12, 4, **in_url("count"))
        seed = seed_input()
        listed = upload("Or choose among a list of candidates", "candidates")
    chosen = limits(loaded)
    if (analysis := analysis_of(loaded, Method(), seed)) is None:
        return
    if analysis.verdict.status is not Status.SIGNAL:
        st.warning(f"**{analysis.verdict.headline}** So these suggestions mostly explore.")
    request = Request(
        direction,
        count,
        **chosen,
        candidates=read_table(listed).frame if listed else None,
        seed=seed,
    )
    key = (loaded.key, direction, count, repr(chosen), hash(listed), seed)
    plan = long_work(
        "plan",
        key,
        "Choosing experiments",
        lambda on_progress: plan_experiments(loaded.encoding, Method(), request, on_progress),
    )
    if plan is not None:
        show(loaded, plan)
    given = "".join(f", {name}={value!r}" for name, value in chosen.items() if value)
    given += ', candidates="candidates.csv"' if listed else ""
    reproduce(
        f"import hdgp_core as hd\n\nprint(hd.suggest({loaded.arguments}, direction={direction!r}, "
        f"count={count}{given}, seed={seed}))"
    )


run_page("Next experiments", main)

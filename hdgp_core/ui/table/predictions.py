"""Predicting a second file, from the table's fit or from a saved one."""

from collections.abc import Hashable
from typing import Any

import pandas as pd
import streamlit as st

from hdgp_core.analysis.analysis import Analysis
from hdgp_core.errors import quoted
from hdgp_core.models.fit import Fit
from hdgp_core.tables.table import Table, read_table
from hdgp_core.tables.write_back import write_back
from hdgp_core.ui.cache import remembered
from hdgp_core.ui.frame import fragment
from hdgp_core.ui.jobs import long_work
from hdgp_core.ui.table.sections import notes
from hdgp_core.ui.table.source import reading_options
from hdgp_core.ui.text import literal
from hdgp_core.ui.uploads import Source, opened_file, upload
from hdgp_core.ui.widgets import download, reproduce

SHOWN_ROWS, LISTED_INPUTS = 1000, 12
NO_VERDICT = (
    "This file does not say how well the fit predicts. To find out, analyze the table that it was "
    "fitted to."
)


@fragment
def predictions(model: Analysis | Fit, key: Hashable) -> None:
    """`key` changes whenever the model does."""
    if caveat := (model if isinstance(model, Fit) else model.fit).caveat:
        st.markdown(
            f":orange[Do not rely on these predictions ({caveat}). Each predicted row carries this "
            "warning.]"
        )
    if (
        content := upload(
            "Upload the rows to predict, in a file with the same input columns", "new-rows"
        )
    ) is None:
        return
    options = reading_options(Source.of("new rows", content), has_results=False)
    result = long_work(
        "predictions",
        (key, content, *options.items()),
        "Predicting",
        lambda _: _predict(model, content, options),
    )
    if result is None:
        return
    table, predicted = result
    added = predicted.iloc[:, table.frame.shape[1] :]
    if outside := int((added.filter(regex="^extrapolates_in").iloc[:, 0] != "").sum()):
        st.warning(
            f"{outside:,} of {len(added):,} rows lie outside the data that the model was fitted "
            "to. Their predictions are extrapolations, so trust them less."
        )
    if table.notes:
        st.text("\n".join(table.notes))
    first = [*added, *table.frame]  # or a wide table would hide the answer
    st.dataframe(predicted.head(SHOWN_ROWS), hide_index=True, column_order=first, alt="Predictions")
    download(
        "Your file, with predictions",
        lambda: write_back(table, columns=added),
        f"predictions{table.suffix}",
    )


def _predict(
    model: Analysis | Fit, content: bytes, options: dict[str, Any]
) -> tuple[Table, pd.DataFrame]:
    fit = model if isinstance(model, Fit) else model.fit
    table = (fit.features.read if fit.features else read_table)(content, **options)
    return table, fit.predict_table(table) if isinstance(model, Fit) else model.predict(table)


def _numbered(fit: Fit) -> list[str]:
    return [f"x{k + 1}" for k in range(fit.data.dimension)]


def saved_fit() -> None:
    """The whole page, when it starts from a saved fit."""
    source = opened_file(
        "Upload a fit that was saved from the tab “Export”, or by `hdgp fit --save`", "saved-fit"
    )
    if source is None:
        return
    fit = remembered("saved-fit", source.digest, lambda: Fit.load(source.content), "Opening…")
    names = fit.features.names if fit.features else fit.names or _numbered(fit)
    more = f" and {len(names) - LISTED_INPUTS:,} more" * (len(names) > LISTED_INPUTS)
    target = repr(fit.features.target) if fit.features else "its target"
    st.info(
        literal(
            f"This fit predicts {target} from {quoted(names[:LISTED_INPUTS])}{more}. It was fitted "
            f"to {fit.findings.rows:,} rows, and is used as it was saved."
        )
    )
    alert = st.success if fit.verdict and not fit.caveat else st.warning
    alert(
        literal(
            fit.verdict
            or (f"Do not rely on this fit ({fit.caveat})." if fit.caveat else NO_VERDICT)
        )
    )
    notes(fit.notes)
    predictions(fit, source.digest)
    reproduce(
        f"""
        import hdgp_core as hd

        fit = hd.Fit.load({source.name!r})
        print(fit.predict_table("new-rows.csv"))  # your second file
        """
    )

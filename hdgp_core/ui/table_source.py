"""The visitor's table: where it comes from, how it is read, and its columns' roles."""

import hashlib
from dataclasses import dataclass
from typing import Any

import pandas as pd
import streamlit as st

from hdgp_core.analysis.analysis import Analysis, encode_table, run_analysis
from hdgp_core.lab.sample_tables import SAMPLES
from hdgp_core.models.methods import Method
from hdgp_core.tables import roles
from hdgp_core.tables.features import Encoding
from hdgp_core.tables.table import Table, read_table
from hdgp_core.tables.target import target_choices
from hdgp_core.tables.workbook import is_workbook, sheet_names
from hdgp_core.ui.cache import remembered, shared
from hdgp_core.ui.jobs import long_work
from hdgp_core.ui.text import literal
from hdgp_core.ui.uploads import Source, opened_file
from hdgp_core.ui.widgets import in_session, in_url, menu

DETECT, READING = "Detect", "Reading the table…"
SEPARATORS = {DETECT: None, "Comma": ",", "Semicolon": ";", "Tab": "\t", "Spaces": " ", "Bar": "|"}
DECIMALS = {DETECT: None, "Point": ".", "Comma": ","}
ENCODINGS = {
    DETECT: None,
    **{
        name: name
        for name in ("utf-8", "utf-16", "cp1252", "cp1250", "cp1251", "shift_jis", "gb18030")
    },
}
PREVIEW_ROWS, PREVIEW_COLUMNS = 100, 200


@dataclass(frozen=True)
class Loaded:
    key: str  # changes whenever anything that shapes X and y does
    source: Source
    table: Table
    encoding: Encoding
    arguments: str  # the same choices, as Python

    @property
    def outcomes(self) -> list[str]:
        return self.encoding.outcomes

    @property
    def group(self) -> str | None:
        return self.encoding.group


def load_table() -> Loaded:
    """Draws the table's controls, on whichever page calls it."""
    st.session_state.pop("_loaded_table", None)  # other pages must not use a replaced table
    with st.sidebar:
        source = _source()
        options = _reading_options(source)
    reading = (source.digest, *options.items())
    table = remembered("table", reading, lambda: read_table(source.content, **options), READING)
    prefix = hashlib.sha256(repr(reading).encode()).hexdigest()[:12]
    with st.sidebar:
        choices = target_choices(table.frame)
        target = st.selectbox("Target", choices, len(choices) - 1, **in_session(f"target-{prefix}"))
    wishes = _role_controls(source, table, target, f"{prefix}-{choices.index(target)}")
    key = hashlib.sha256(repr((reading, target, wishes)).encode()).hexdigest()
    encoding = remembered(
        "encoding", key, lambda: encode_table(table, target, roles=wishes), READING
    )
    given = "".join(f", {name}={value!r}" for name, value in options.items() if value is not None)
    arguments = f"hd.read_table({source.name!r}{given}), target={target!r}"
    loaded = Loaded(
        key, source, table, encoding, arguments + (f", roles={wishes!r}" if wishes else "")
    )
    st.session_state["_loaded_table"] = loaded
    return loaded


def analysis_of(loaded: Loaded, method: Method, seed: int) -> Analysis | None:
    return long_work(
        "analysis",
        (loaded.key, method, seed),
        "Fitting and cross-validating",
        lambda on_progress: run_analysis(loaded.table, loaded.encoding, method, seed, on_progress),
        keep=2,
    )


@shared(len(SAMPLES))
def _sample(name: str) -> Source:
    return Source.of(f"{name}.csv", SAMPLES[name].csv(), SAMPLES[name].about)


def _source() -> Source:
    if uploaded := opened_file("Upload a CSV, TSV, text or .xlsx file", "upload"):
        return uploaded
    samples = {sample.label: name for name, sample in SAMPLES.items()}
    return _sample(menu("Or pick a sample", samples, next(iter(samples)), **in_url("sample")))


def _reading_options(source: Source) -> dict[str, Any]:
    digest, sheet = source.digest, None
    if is_workbook(source.content):
        sheets = remembered("sheets", digest, lambda: sheet_names(source.content), READING)
        sheet = st.selectbox(
            "Sheet", sheets, None, placeholder=DETECT, **in_session(f"sheet-{digest}")
        )
    with st.expander("Reading options"):
        line = st.number_input(
            "Line of the header",
            0,
            1000,
            None,
            placeholder=DETECT,
            help="0 if there is none.",
            **in_session(f"header-{digest}"),
        )
        return {
            "header": False if line == 0 else line,
            "separator": menu("Separator", SEPARATORS, DETECT, **in_session(f"separator-{digest}")),
            "decimal": menu("Decimal mark", DECIMALS, DETECT, **in_session(f"decimal-{digest}")),
            "encoding": menu("Encoding", ENCODINGS, DETECT, **in_session(f"encoding-{digest}")),
            "sheet": sheet,
        }


def _role_controls(source: Source, table: Table, target: str, key: str) -> dict[str, str]:
    """The roles that the visitor changed from the proposal."""
    frame = table.frame
    proposed = remembered("roles", key, lambda: roles.assign_roles(frame, target), READING)
    others = [name for name in frame.columns if name != target]
    used = [name for name in others if proposed[name].role != roles.IGNORED]
    numeric = [name for name in target_choices(frame) if name != target]
    title = (
        f"{literal(source.name)}: {len(frame):,} rows, {frame.shape[1]:,} columns. Preview, and "
        "choose inputs"
    )
    with st.expander(title, icon=":material/table:", key="preview"):
        if source.about:
            st.caption(source.about)
        inputs = set(st.multiselect("Inputs", others, used, **in_session(f"inputs-{key}")))
        categories = st.multiselect(
            "Numbers that stand for categories", numeric, **in_session(f"categories-{key}")
        )
        wishes = {name: roles.IGNORED for name in used if name not in inputs}
        wishes |= {
            name: roles.natural_role(frame[name])
            for name in others
            if name in inputs and proposed[name].role == roles.IGNORED
        }
        wishes |= {name: roles.CATEGORY for name in categories if name in inputs}
        _preview(frame, proposed, wishes)
    return wishes


def _preview(
    frame: pd.DataFrame, proposed: dict[str, roles.Assignment], wishes: dict[str, str]
) -> None:
    shown = frame.iloc[:PREVIEW_ROWS, :PREVIEW_COLUMNS]
    labels = {
        name: f"{name} [{wishes.get(name) or ': '.join(filter(None, (found.role, found.reason)))}]"
        for name, found in proposed.items()
    }
    st.dataframe(
        shown.rename(columns=labels),
        height=260,
        hide_index=True,
        alt="The first rows, with each column's role",
    )

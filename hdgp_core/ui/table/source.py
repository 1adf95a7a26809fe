"""The visitor's table: where it comes from, how it is read, and its columns' roles."""

import hashlib
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from hdgp_core.analysis.analysis import Analysis, encode_table, run_analysis
from hdgp_core.analysis.drift import with_drift
from hdgp_core.errors import InputError
from hdgp_core.lab.sample_tables import SAMPLES
from hdgp_core.models.methods import Method
from hdgp_core.tables import roles
from hdgp_core.tables.encoding import Encoding
from hdgp_core.tables.limits import AmbiguousNdError
from hdgp_core.tables.table import ND_MEANINGS, Table, read_table
from hdgp_core.tables.target import target_choices
from hdgp_core.tables.workbook import is_workbook, sheet_names
from hdgp_core.ui.cache import remembered, shared
from hdgp_core.ui.jobs import PATIENT_WORKERS, long_work
from hdgp_core.ui.screen import main_controls, on_phone
from hdgp_core.ui.table.questions import ask_about_nd, settled_target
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
ND = {DETECT: None} | {meaning.capitalize(): meaning for meaning in ND_MEANINGS}
PREVIEW_ROWS, PREVIEW_COLUMNS = 100, 200
LARGE_ROWS, LARGE_CELLS = 600, 50_000
OWN_FILE = "file"  # in the URL, so that a reload knows that it lost one. It holds no name.
# Streamlit keeps the last results on screen while a file is sent, and until new ones replace them.
ANSWER = '[data-testid="stMainBlockContainer"] > * > *:not(:has(.st-key-upload, h1))'
HIDE_WHILE_SENDING = f'.stApp:has(.st-key-upload [data-testid="stFileChip"]) {ANSWER}'
SMALL_LINE = '.st-key-roles [data-testid="stText"] * { font-size: 0.875rem }'
HIDE_STALE = '[data-testid="stMain"] [data-stale="true"]'


@dataclass(frozen=True)
class Loaded:
    key: str  # changes whenever anything that shapes X and y does
    source: Source
    table: Table
    encoding: Encoding
    arguments: str  # the same choices, as Python

    @property
    def is_large(self) -> bool:
        """Whether its analysis takes longer than starting a process for it."""
        return len(self.encoding.y) > LARGE_ROWS or self.encoding.X.size > LARGE_CELLS

    @property
    def outcomes(self) -> list[str]:
        return self.encoding.outcomes

    @property
    def group(self) -> str | None:
        return self.encoding.group


def load_table() -> Loaded:
    """Draws the table's controls, on whichever page calls it."""
    st.session_state.pop("_loaded_table", None)  # other pages must not use a replaced table
    with main_controls():
        source = uploaded_source() or _picked_sample()
    with st.sidebar:
        table, as_python = read_source(source)
    prefix = hashlib.sha256(f"{source.digest}{as_python}".encode()).hexdigest()[:12]
    default = settled_target(table)
    row = st.container(
        horizontal=not on_phone(), wrap=on_phone(), vertical_alignment="center", key="roles"
    )
    line = row.container().empty()
    with row.popover("Change", icon=":material/table:", key="preview"):
        target, wishes = _role_controls(source, table, default, prefix)
    key = hashlib.sha256(repr((source.digest, as_python, target, wishes)).encode()).hexdigest()
    try:
        encoding = remembered(
            "encoding", key, lambda: with_drift(encode_table(table, target, roles=wishes)), READING
        )
    except AmbiguousNdError as error:
        ask_about_nd(error.args[0], f"nd-{source.digest}")
    kind = "Sample" if source.about else "File"
    line.text(f"{kind} {source.name}. {encoding.summary}")
    arguments = f"{as_python}, target={target!r}" + (f", roles={wishes!r}" if wishes else "")
    st.session_state["_loaded_table"] = loaded = Loaded(key, source, table, encoding, arguments)
    return loaded


def uploaded_source() -> Source | None:
    """Draws the upload box. If a reload lost the visitor's file, refuses to go on."""
    source = opened_file("Upload a CSV, TSV, text or .xlsx file", "upload")
    shown = st.session_state.get("_shown_upload")
    st.session_state["_shown_upload"] = digest = source and source.digest
    hidden = HIDE_WHILE_SENDING if source is None else HIDE_STALE if digest != shown else "none"
    st.html(f"<style>{hidden} {{ opacity: 0 !important }} {SMALL_LINE}</style>")
    if source:
        st.query_params[OWN_FILE] = "yours"
    elif shown:  # the visitor closed it
        _forget_own_file()
    elif OWN_FILE in st.query_params:
        st.button("Use a sample instead", on_click=_forget_own_file)
        raise InputError(
            "This page showed an uploaded file, but files are not kept when a page is reloaded or "
            "its link is shared. Upload it again, or use a sample instead."
        )
    return source


@shared(len(SAMPLES))
def sample_source(name: str) -> Source:
    return Source.of(f"{name}.csv", SAMPLES[name].csv(), SAMPLES[name].about)


def read_source(source: Source) -> tuple[Table, str]:
    """Draws the reading options. Gives the table, and the Python that reads it so."""
    options = reading_options(source)
    reading = (source.digest, *options.items())
    table = remembered("table", reading, lambda: read_table(source.content, **options), READING)
    given = "".join(f", {name}={value!r}" for name, value in options.items() if value is not None)
    return table, f"hd.read_table({source.name!r}{given})"


def analysis_of(loaded: Loaded, method: Method, seed: int) -> Analysis | None:
    table, encoding = loaded.table, loaded.encoding
    notes_alone = Table(table.frame[:0], table.notes)  # its cells are large, and of no use to a fit
    analysis = long_work(
        "analysis",
        (loaded.key, method, seed),
        "Fitting and cross-validating the model",
        partial(run_analysis, notes_alone, encoding, method, seed),
        keep=2,
        workers=PATIENT_WORKERS if loaded.is_large else None,
    )
    return analysis and replace(analysis, table=table, encoding=encoding)


def _forget_own_file() -> None:
    st.query_params.pop(OWN_FILE, None)


def _picked_sample() -> Source:
    samples = {sample.label: name for name, sample in SAMPLES.items()}
    return sample_source(menu("Or pick a sample", samples, next(iter(samples)), **in_url("sample")))


def reading_options(source: Source, has_results: bool = True) -> dict[str, Any]:
    """Draws the controls of one file's dialect, and gives the options for `read_table`."""
    digest, sheet = source.digest + "-new" * (not has_results), None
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
            help="The line that holds the column names, counting from 1. Enter 0 if the file has "
            "no names.",
            **in_session(f"header-{digest}"),
        )
        options: dict[str, Any] = {
            "header": False if line == 0 else line,
            "separator": menu("Separator", SEPARATORS, DETECT, **in_session(f"separator-{digest}")),
            "decimal": menu("Decimal mark", DECIMALS, DETECT, **in_session(f"decimal-{digest}")),
            "encoding": menu("Encoding", ENCODINGS, DETECT, **in_session(f"encoding-{digest}")),
            "sheet": sheet,
        }
        if has_results:
            options["nd"] = menu("A result of n.d. means", ND, DETECT, **in_session(f"nd-{digest}"))
        return options


def _role_controls(
    source: Source, table: Table, default: str, prefix: str
) -> tuple[str, dict[str, str]]:
    """The target, and the roles that the visitor changed from the proposal."""
    frame = table.frame
    st.caption(f"{len(frame):,} rows, {frame.shape[1]:,} columns. {source.about}")
    numeric = remembered("targets", prefix, lambda: target_choices(frame), READING)
    choices = numeric if default in numeric else [*numeric, default]  # refused, with the reason
    target = st.selectbox(
        "Target", choices, choices.index(default), **in_session(f"target-{prefix}")
    )
    key = f"{prefix}-{choices.index(target)}"
    proposed = remembered("roles", key, lambda: roles.assign_roles(table, target), READING)
    others = [name for name in frame.columns if name != target]
    numbers = [name for name in numeric if name != target]
    used = roles.columns_in_role(proposed, roles.NUMBER, roles.CATEGORY)
    inputs = set(st.multiselect("Inputs", others, used, **in_session(f"inputs-{key}")))
    categories = st.multiselect(
        "Numbers that stand for categories", numbers, **in_session(f"categories-{key}")
    )
    outcomes = st.multiselect(
        "Other outcomes",
        others,
        roles.columns_in_role(proposed, roles.OUTCOME),
        help="Other columns that you measure and do not set. They are never used as inputs.",
        **in_session(f"outcomes-{key}"),
    )
    group = st.selectbox(
        "Batches",
        others,
        None,
        placeholder="None",
        help="The column that names each row's plate, day or lot. Each batch gets its own offset, "
        "and its rows are held out together when the fit is validated.",
        **in_session(f"group-{key}"),
    )
    found = roles.columns_in_role(proposed, roles.GROUP)
    chosen = dict.fromkeys(others, roles.IGNORED) | dict.fromkeys(found, roles.GROUP)
    chosen |= {name: roles.natural_role(frame[name]) for name in inputs}
    chosen |= {name: roles.CATEGORY for name in categories if name in inputs}
    # A column that the visitor adds to the inputs stops being the outcome that it was taken for.
    outcomes = [name for name in outcomes if name in used or name not in inputs]
    chosen |= dict.fromkeys(outcomes, roles.OUTCOME) | ({group: roles.GROUP} if group else {})
    wishes = {
        name: role for name, role in chosen.items() if role != proposed[name].role or name == group
    }
    if wishes:  # a guess may fall otherwise once another column has changed its role
        assign = partial(roles.assign_roles, table, target, roles=wishes)
        now = remembered("wished-roles", (key, *wishes.items()), assign, READING)
        wishes |= {
            name: role
            for name, role in chosen.items()
            if now[name].role != proposed[name].role and name not in wishes
        }
    _preview(frame, proposed, wishes)
    return target, wishes


def _preview(
    frame: pd.DataFrame, proposed: dict[str, roles.Assignment], wishes: dict[str, str]
) -> None:
    shown = frame.iloc[:PREVIEW_ROWS, :PREVIEW_COLUMNS]
    labels = {
        name: f"{name} [{wishes.get(name) or ': '.join(filter(None, (given.role, given.reason)))}]"
        for name, given in proposed.items()
    }
    st.dataframe(
        shown.rename(columns=labels),
        height=260,
        hide_index=True,
        alt="The first rows, with each column's role",
    )

"""From a user's file to the rows that a problem reads: numbers, with the target last."""

import io
import re

import numpy as np
import pandas as pd

from hdgp_core.analysis.analysis import encode_table
from hdgp_core.arrays import Array
from hdgp_core.errors import InputError, require_choice
from hdgp_core.lab.problems.supplied import EDGES, OPERATIONS
from hdgp_core.storage.files import FilePath, read_file
from hdgp_core.tables.grid import require_size
from hdgp_core.tables.table import content_of, read_table

LIBSVM_ROW = re.compile(rb"[-+.\d]+( \d+:[-+.\de]+){2,} *\r?\n")  # a label, then index:value pairs
SLICE_ROWS, SLICE_SEED = 500, 388  # the small variant; Xu et al. sample 10,000
OPERATION = re.compile("|".join(OPERATIONS))


def rows_for(problem: str, source: FilePath | bytes, target: str | None = None) -> Array:
    """Reads a problem's table as numbers, with the target last. Nothing is scaled or reordered."""
    if problem == "svm-388":
        return _sampled_slices(source if isinstance(source, bytes) else read_file(source))
    content = content_of(source)
    if problem == "nas-bench-201":
        return _networks(content, target)
    if LIBSVM_ROW.match(content):
        return _libsvm_rows(content)
    encoding = encode_table(read_table(content), target)
    return np.column_stack([encoding.X, encoding.y])


def _libsvm_rows(content: bytes) -> Array:
    from sklearn.datasets import load_svmlight_file

    try:
        X, y = load_svmlight_file(io.BytesIO(content))
    except (ValueError, OverflowError) as error:
        raise InputError(
            f"The file begins in LIBSVM's format, but does not keep to it ({error}). Download it "
            "again, or save it as CSV."
        ) from error
    require_size(*X.shape)
    return np.column_stack([X.toarray(), y])


def _sampled_slices(content: bytes) -> Array:
    """UCI's file is larger than the table reader allows, and holds nothing but numbers."""
    try:
        rows = pd.read_csv(io.BytesIO(content), dtype=float).to_numpy()
    except ValueError as error:
        raise InputError(
            f"The file is not a CSV table of numbers under one row of names ({error}). Give "
            "slice_localization_data.csv as UCI serves it, unzipped."
        ) from error
    # NumPy promises this generator's stream for ever, so the sample can never change.
    return rows[np.random.RandomState(SLICE_SEED).permutation(len(rows))[:SLICE_ROWS]]


def _networks(content: bytes, target: str | None) -> Array:
    """The operations may be in six columns or, as NAS-Bench-201 writes them, in one string."""
    frame = read_table(content).frame
    target = require_choice("target", target or frame.columns[-1], list(frame.columns))
    accuracies, cells = pd.to_numeric(frame[target], errors="coerce"), frame.drop(columns=target)
    if accuracies.isna().all():
        raise InputError(f"The column {target!r} holds no accuracies. Name the target.")
    rows = []
    for place, row in enumerate(cells.itertuples(index=False), 1):
        operations = OPERATION.findall(" ".join(map(str, row)))
        if len(operations) != EDGES:
            raise InputError(
                f"Row {place} of the table names {len(operations)} operations, and a network has "
                f"{EDGES}. Write each as one of: {', '.join(OPERATIONS)}."
            )
        rows.append([OPERATIONS.index(each) for each in operations])
    return np.column_stack([rows, accuracies])[accuracies.notna()]

"""`hdgp predict`."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hdgp_core.cli.outputs import TABLE_FILE, write_output
from hdgp_core.cli.tables import add_reading_arguments, reading_options

if TYPE_CHECKING:
    from hdgp_core.analysis.analysis import Analysis
    from hdgp_core.models.fit import Fit


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declares the subcommand's arguments."""
    parser.add_argument("fit", type=Path, metavar="FIT.json", help="from hdgp fit --save")
    parser.add_argument("file", type=Path, metavar="FILE", help="the rows to predict")
    parser.add_argument(
        "--out", type=TABLE_FILE, metavar="FILE", help="text or .xlsx; default: print"
    )
    add_reading_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    """Predicts new rows with a saved fit."""
    from hdgp_core.storage.files import require_distinct

    require_distinct([arguments.out], [arguments.fit, arguments.file])

    from hdgp_core.models.fit import Fit

    write_predictions(
        Fit.load(arguments.fit), arguments.file, arguments.out, **reading_options(arguments)
    )


def write_predictions(
    model: "Fit | Analysis", source: Path, out: Path | None, **reading: Any
) -> None:
    """Writes the rows as they were given, with new columns. Without `out` it prints them."""
    from hdgp_core.models.fit import Fit
    from hdgp_core.tables.table import read_table
    from hdgp_core.tables.write_back import write_back

    fit = model if isinstance(model, Fit) else model.fit
    table = (fit.features.read if fit.features else read_table)(source, **reading)
    predictions = model.predict_table(table) if isinstance(model, Fit) else model.predict(table)
    for note in table.notes:
        print(f"{source.name}: {note}", file=sys.stderr)
    if out is None:
        print(predictions.to_string(index=False))
    else:
        added = predictions.iloc[:, table.frame.shape[1] :]
        write_output(out, write_back(table, columns=added, suffix=out.suffix or None))

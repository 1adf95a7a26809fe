"""`hdgp predict`."""

import argparse
from pathlib import Path

from hdgp_core.cli.outputs import write_output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("fit", type=Path, metavar="FIT.json", help="from hdgp fit --save")
    parser.add_argument("file", type=Path, metavar="FILE", help="the rows to predict")
    parser.add_argument("--out", type=Path, metavar="FILE", help="default: print them")


def run(arguments: argparse.Namespace) -> None:
    from hdgp_core.storage import require_distinct

    require_distinct([arguments.out], [arguments.fit, arguments.file])

    from hdgp_core.models.fit import Fit
    from hdgp_core.tables.writing import to_csv

    predictions = Fit.load(arguments.fit).predict_table(arguments.file)
    if arguments.out:
        write_output(arguments.out, to_csv(predictions))
    else:
        print(predictions.to_string(index=False))

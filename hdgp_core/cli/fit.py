"""`hdgp fit`."""

import argparse
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING

from hdgp_core.cli.outputs import (
    HTML_FILE,
    JSON_FILE,
    PYTHON_FILE,
    TABLE_FILE,
    print_notes,
    progress,
    write_output,
)
from hdgp_core.cli.predict import write_predictions
from hdgp_core.cli.tables import add_table_arguments, load
from hdgp_core.errors import InputError, require_whole

if TYPE_CHECKING:
    from hdgp_core.analysis.analysis import Analysis

OPTIONS = ("kernel", "start", "optimizer", "prior", "steps", "max_rows")
LISTED_INPUTS = 40


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declares the subcommand's arguments."""
    add_table_arguments(parser)
    parser.add_argument("--method", default="refined", help="refined (default), ahgp or optimized")
    parser.add_argument("--scale", default="auto", help="the target's: auto, linear or log")
    parser.add_argument(
        "--keep",
        nargs="+",
        default=[],
        metavar="ROW",
        help="data rows never to leave out as outliers, or all",
    )
    parser.add_argument("--max-rows", type=int, metavar="N", help="fit a subsample; default: all")
    parser.add_argument("--weights", type=Path, metavar="FILE", help="from hdgp train")
    parser.add_argument("--report", type=HTML_FILE, metavar="FILE", help="write an HTML report")
    parser.add_argument("--script", type=PYTHON_FILE, metavar="FILE", help="write a BoTorch script")
    parser.add_argument(
        "--save", type=JSON_FILE, metavar="FILE", help="write the fit, for hdgp predict"
    )
    parser.add_argument("--predict", type=Path, metavar="FILE", help="new rows to predict")
    parser.add_argument("--out", type=TABLE_FILE, metavar="FILE", help="for those predictions")
    optimized = parser.add_argument_group("for --method optimized")
    optimized.add_argument("--kernel", help="se or matern (default)")
    optimized.add_argument(
        "--start", help="the starting lengthscale: a number, ln2, sqrt_d (default), ..."
    )
    optimized.add_argument("--optimizer", help="adam (default) or lbfgs")
    optimized.add_argument("--prior", help="hvarfner, gamma or xu; default: none")
    optimized.add_argument("--steps", type=int)


def run(arguments: argparse.Namespace) -> None:
    """Analyzes a table, prints the verdict, and writes the files that were asked for."""
    if (arguments.predict is None) != (arguments.out is None):
        raise InputError("--predict and --out go together. Name the new rows and the output file.")
    from hdgp_core.storage.files import require_distinct

    outputs = [arguments.out, arguments.script, arguments.report, arguments.save]
    require_distinct(outputs, [arguments.file, arguments.predict, arguments.weights])
    table, encoding = load(arguments)

    from hdgp_core.analysis import exports
    from hdgp_core.analysis.analysis import run_analysis
    from hdgp_core.analysis.drift import with_drift
    from hdgp_core.models.methods import Method

    options = {name: getattr(arguments, name) for name in OPTIONS}
    keep = _kept_rows(arguments.keep)
    method = Method.of(arguments.method, arguments.weights, arguments.scale, keep, **options)
    with progress("Fitting and validating") as on_progress:
        encoding = with_drift(encoding)
        analysis = run_analysis(
            table, encoding, method, require_whole("seed", arguments.seed), on_progress
        )
    if arguments.json:
        print(exports.as_json(exports.analysis_document(analysis)))
    else:
        _print(analysis)
    if arguments.save:
        write_output(arguments.save, analysis.fit.to_bytes())
    if arguments.predict:
        write_predictions(analysis, arguments.predict, arguments.out)
    if arguments.script:
        script = exports.botorch_script(encoding, analysis.fit)
        write_output(arguments.script, script.encode())
    if arguments.report:
        from hdgp_core.figures.report import html_report

        write_output(arguments.report, html_report(analysis).encode())


def _kept_rows(words: list[str]) -> list[int] | str:
    """The command counts data rows from 1."""
    if words == ["all"]:
        return "all"
    if not all(word.isdecimal() and int(word) > 0 for word in words):
        raise InputError("--keep takes data rows, counted from 1, or the word all.")
    return [int(word) - 1 for word in words]


def _print(analysis: "Analysis") -> None:
    from hdgp_core.analysis.relevance import readable

    fit, verdict = analysis.fit, analysis.verdict
    print(analysis.encoding.summary)
    print(
        f"Target {analysis.target!r}: {len(analysis.encoding.y):,} rows, "
        f"{len(analysis.relevance):,} inputs. Method {fit.method}: {fit.stop_reason}, "
        f"{fit.seconds:.2g} s.\n"
    )
    warnings = [f"Warning: {warning}" for warning in verdict.warnings]
    if rows := [str(index + 1) for index in analysis.outliers.index]:
        warnings.append(
            f"To fit those rows, add --keep {' '.join(rows) if len(rows) < 9 else 'all'}."
        )
    for paragraph in (verdict.headline, " ".join(verdict.details), *warnings):
        print(textwrap.fill(paragraph, 100), end="\n\n")
    print(readable(analysis.relevance.head(LISTED_INPUTS)).to_string(index=False))
    if len(analysis.relevance) > LISTED_INPUTS:
        print(f"... and {len(analysis.relevance) - LISTED_INPUTS:,} more, which --json lists.")
    said = {*verdict.details, *verdict.warnings}
    print_notes([note for note in analysis.notes if note not in said])

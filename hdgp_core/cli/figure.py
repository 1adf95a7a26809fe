"""`hdgp figure`."""

import argparse
import sys
from typing import TYPE_CHECKING

from hdgp_core.cli.outputs import IMAGE_FILE, progress
from hdgp_core.cli.tables import add_table_arguments, load
from hdgp_core.errors import InputError, require_whole

if TYPE_CHECKING:
    from hdgp_core.figures.slides import Slide


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declares a source for each kind of figure, with its own arguments."""
    sources = parser.add_subparsers(required=True, metavar="SOURCE")
    lesson = sources.add_parser("lesson", help="a figure of the lesson")
    lesson.add_argument("name", metavar="NAME", help="such as glance; a wrong name lists them all")
    lesson.add_argument(
        "--set", nargs="+", default=[], metavar="CONTROL=VALUE", help="such as d=300 from=sqrt_d"
    )
    sweep = sources.add_parser("sweep", help="the arms of a sweep, on one problem")
    sweep.add_argument("name", metavar="SWEEP", help="a file, or a stored sweep such as starts")
    sweep.add_argument("--problem", metavar="NAME", help="needed if the sweep has several")
    sweep.add_argument("--kind", help="best (default), final or ranks")
    table = sources.add_parser("table", help="a figure of a table's analysis")
    add_table_arguments(table, with_json=False)
    table.add_argument(
        "--kind", help="importance (default), predictions, lengthscales, effects or slice"
    )
    table.add_argument("--along", nargs="+", metavar="NAME", help="a slice's one or two inputs")
    table.add_argument("--method", default="refined", help="refined (default), ahgp or optimized")
    for source, slide in ((lesson, _of_lesson), (sweep, _of_sweep), (table, _of_table)):
        source.set_defaults(slide=slide)
        about = "ends in .svg, .png or .pdf; default: figure.svg"
        source.add_argument(
            "--out", type=IMAGE_FILE, default="figure.svg", metavar="FILE", help=about
        )


def run(arguments: argparse.Namespace) -> None:
    """Draws the figure, and writes it."""
    from hdgp_core.figures.slides import format_of

    format_of(arguments.out)  # refused before any fit
    arguments.slide(arguments).save(arguments.out)
    print(f"Wrote {arguments.out}.", file=sys.stderr)


def _of_lesson(arguments: argparse.Namespace) -> "Slide":
    from hdgp_core.figures.slides.sources import lesson_slide

    if malformed := [each for each in arguments.set if "=" not in each]:
        raise InputError(
            f"--set {malformed[0]} has no value. Write it as CONTROL=VALUE, as in d=300."
        )
    slide, taken = lesson_slide(arguments.name, dict(each.split("=", 1) for each in arguments.set))
    if taken:
        settings = ", ".join(f"{key}={value}" for key, value in taken.items())
        print(f"Drawn with {settings}. Change these with --set.", file=sys.stderr)
    return slide


def _of_sweep(arguments: argparse.Namespace) -> "Slide":
    from hdgp_core.figures.slides.sources import sweep_slide

    return sweep_slide(arguments.name, arguments.problem, arguments.kind)


def _of_table(arguments: argparse.Namespace) -> "Slide":
    table, encoding = load(arguments)

    from hdgp_core.analysis.analysis import run_analysis
    from hdgp_core.analysis.drift import with_drift
    from hdgp_core.figures.plots import figure_of
    from hdgp_core.figures.slides import Slide
    from hdgp_core.models.methods import Method

    method, seed = Method.of(arguments.method), require_whole("seed", arguments.seed)
    with progress("Fitting and validating") as on_progress:
        analysis = run_analysis(table, with_drift(encoding), method, seed, on_progress)
    options = {"inputs": arguments.along} if arguments.along else {}
    figure = figure_of(analysis, arguments.kind or ("slice" if options else None), **options)
    return Slide.of(figure, f"{analysis.target}: {analysis.verdict.headline}")

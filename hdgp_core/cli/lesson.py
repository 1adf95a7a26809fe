"""`hdgp lesson`."""

import argparse

from hdgp_core.cli.outputs import HTML_FILE, progress, write_output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declares the subcommand's arguments."""
    parser.add_argument("--out", type=HTML_FILE, default="lesson.html", help="default: lesson.html")


def run(arguments: argparse.Namespace) -> None:
    """Writes the lesson as one HTML file."""
    from hdgp_core.figures.article import article

    with progress("Computing the figures") as on_progress:
        text = article(on_progress)
    write_output(arguments.out, text.encode())

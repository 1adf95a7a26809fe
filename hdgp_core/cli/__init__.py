"""The `hdgp` command. Subcommands import what they need late, so that --help is quick."""

import argparse
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from hdgp_core import __version__
from hdgp_core.errors import InputError

COMMANDS = {
    "app": "open the dashboard",
    "fit": "fit a table: a verdict, and the inputs that matter",
    "predict": "predict new rows with a saved fit",
    "suggest": "suggest the next experiments for a table",
    "bounds": "print the dimensions at which the gradient vanishes",
    "lesson": "write the lesson as one file, which works offline",
    "figure": "write a figure for a slide, as SVG, PNG or PDF",
    "optimize": "run Bayesian optimization on a test problem",
    "sweep": "compare optimization strategies over problems and seeds",
    "train": "train an AHGP network on synthetic tasks, and on your own tables",
    "gpu": "check the GPU's results against the CPU's, and measure when it pays",
}
REFUSED, INTERRUPTED = 2, 130


def build_parser() -> argparse.ArgumentParser:
    """Returns the parser of the command and all its subcommands."""
    parser = argparse.ArgumentParser("hdgp", description="Gaussian processes in high dimensions.")
    parser.add_argument("--version", action="version", version=f"hdgp {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        module = import_module(f"hdgp_core.cli.{name}")
        command = commands.add_parser(name, help=summary, description=summary)
        command.set_defaults(run=module.run)
        module.add_arguments(command)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Runs the command, and returns its exit status. A refusal is one line on standard error."""
    arguments = build_parser().parse_args(argv)
    # One thread, as in the app, so that both give the same digits. torch reads this on import.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="replace")  # a Windows console may lack ℓ or √
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            for for_developers in (DeprecationWarning, FutureWarning):
                warnings.simplefilter("ignore", for_developers)
            arguments.run(arguments)
    except InputError as error:
        print("hdgp:", " ".join(str(error).split()), file=sys.stderr)
        return REFUSED
    except KeyboardInterrupt:
        print("hdgp: stopped.", file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:  # the reader, `head` say, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 0


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    """Without the file and line, which mean nothing to the command's user."""
    print("hdgp:", message, file=sys.stderr)

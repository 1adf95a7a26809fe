"""`hdgp app`."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declares the subcommand's arguments."""
    parser.add_argument("--port", type=int, help="default: 8501, or the next free one")
    parser.add_argument("--address", default="localhost", help="default: this machine only")
    parser.add_argument("--headless", action="store_true", help="do not open a browser")


def run(arguments: argparse.Namespace) -> None:
    """Serves the dashboard."""
    from hdgp_core.ui.server import serve

    serve(arguments.address, arguments.port, arguments.headless)

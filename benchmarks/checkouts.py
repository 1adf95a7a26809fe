"""Running the same script on this checkout of HDGP and on an earlier one."""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent.parent


def add_peer_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--peer", type=Path, required=True, help="a checkout of a release")


def side_by_side(script: str, file: Path, peer: Path) -> dict[str, float]:
    """The script reads the file and prints JSON. The peer's names get `peer_` in front."""
    theirs = {f"peer_{name}": value for name, value in _run(script, file, peer).items()}
    return _run(script, file, HERE) | theirs


def _run(script: str, file: Path, checkout: Path) -> dict[str, float]:
    command = [sys.executable, "-c", script, str(file.resolve())]
    environment = os.environ | {"PYTHONPATH": str(checkout.resolve())}
    return json.loads(subprocess.check_output(command, cwd=checkout, env=environment))

"""A Streamlit server of our own, on loopback."""

import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from hdgp_core.paths import DASHBOARD

APP = DASHBOARD / "app.py"


def serving(script: Path = APP) -> AbstractContextManager[tuple[str, int]]:
    """Any script gets the app's own settings."""
    flags = ["--server.headless=true", "--server.address=127.0.0.1"]
    flags += ["--logger.enableRich=false"]  # so that a page's traceback goes to stderr
    return listening(["streamlit", "run", str(script), *flags, "--server.port"], cwd=DASHBOARD)


@contextmanager
def listening(module: list[str], **options: Any) -> Iterator[tuple[str, int]]:
    """Runs a module, with a free port as its last argument. Gives the address and process id."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", *module, str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, **options) as process:
        try:
            while not _listens(port):
                if process.poll() is not None:
                    raise RuntimeError("The server did not start.")
                time.sleep(0.02)
            yield f"127.0.0.1:{port}", process.pid
        finally:
            process.kill()


def _listens(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0

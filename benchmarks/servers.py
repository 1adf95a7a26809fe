"""A Streamlit server of our own, on loopback."""

import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hdgp_core.stored import DASHBOARD

APP = DASHBOARD / "app.py"


@contextmanager
def serving(script: Path = APP) -> Iterator[tuple[str, int]]:
    """The address and the process id. Any script gets the app's own settings."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    flags = ["--server.headless=true", "--server.address=127.0.0.1", f"--server.port={port}"]
    flags += ["--logger.enableRich=false"]  # so that a page's traceback goes to stderr
    command = [sys.executable, "-m", "streamlit", "run", str(script), *flags]
    with subprocess.Popen(command, cwd=DASHBOARD, stdout=subprocess.DEVNULL) as process:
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

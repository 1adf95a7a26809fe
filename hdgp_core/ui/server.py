"""Starting the dashboard from the command."""

from streamlit.web.cli import main as streamlit

from hdgp_core.paths import DASHBOARD


def serve(address: str, port: int | None, headless: bool) -> None:
    flags = [f"--server.address={address}"]
    flags += [f"--server.port={port}"] if port is not None else []
    flags += ["--server.headless=true"] if headless else []
    streamlit(["run", str(DASHBOARD / "app.py"), *flags], prog_name="streamlit")

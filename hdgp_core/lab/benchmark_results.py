"""The `hdgp-results` file: measurements that take too long to compute live."""

from pathlib import Path
from typing import Any, Self

from hdgp_core.paths import DASHBOARD
from hdgp_core.storage.documents import Document
from hdgp_core.storage.files import read_file, write_atomically

SHIPPED = DASHBOARD / "assets" / "stored"


class Labelled(Document):
    """A file that says what made it."""

    command: str
    hdgp_version: str
    hardware: str
    settings: str


class Results(Labelled):
    """A benchmark's measurements, as rows of named values."""

    FORMAT, VERSION, KIND = "hdgp-results", 1, "file of results"

    rows: list[dict[str, Any]]

    def save(self, path: Path) -> None:
        """Writes the results to a file."""
        write_atomically(path, self.to_bytes())

    @classmethod
    def load(cls, path: Path) -> Self:
        """Reads results from a file."""
        return cls.parse(read_file(path))

    @classmethod
    def shipped(cls, name: str) -> Self:
        """Reads the results of that name that come with HDGP."""
        return cls.load(SHIPPED / f"{name}.json")

"""Results that take too long to compute live."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from hdgp_core.paths import DASHBOARD
from hdgp_core.storage import opened_json, read_file, require_format, with_rows, write_atomically

FORMAT, VERSION = "hdgp-results", 1
SHIPPED = DASHBOARD / "assets" / "stored"


@dataclass(frozen=True)
class Results:
    """Rows of measurements, labelled with what made them."""

    command: str
    hdgp_version: str
    hardware: str
    settings: str
    rows: list[dict[str, Any]]

    def save(self, path: Path) -> None:
        header = {"format": FORMAT, "version": VERSION, **asdict(self)}
        write_atomically(path, with_rows(header, header.pop("rows")))

    @classmethod
    def load(cls, path: Path) -> "Results":
        with opened_json(read_file(path), "file of results") as document:
            require_format(document, FORMAT, VERSION)
            return cls(**{key: document[key] for key in cls.__dataclass_fields__})

    @classmethod
    def shipped(cls, name: str) -> "Results":
        return cls.load(SHIPPED / f"{name}.json")

"""Results that take too long to compute live, and where the dashboard's own files are."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from hdgp_core.errors import InputError
from hdgp_core.storage import read_file, require_format, write_atomically

FORMAT, VERSION = "hdgp-results", 1
_PACKAGE = Path(__file__).parent
# A wheel carries app.py, pages/ and assets/ inside the package; a checkout has them beside it.
DASHBOARD = _PACKAGE / "dashboard" if (_PACKAGE / "dashboard").is_dir() else _PACKAGE.parent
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
        """One row a line, so that a diff shows which changed."""
        header = {"format": FORMAT, "version": VERSION, **asdict(self)}
        rows = ",\n".join(json.dumps(row) for row in header.pop("rows"))
        write_atomically(path, f'{json.dumps(header)[:-1]}, "rows": [\n{rows}\n]}}\n'.encode())

    @classmethod
    def load(cls, path: Path) -> "Results":
        content = read_file(path)
        try:
            document = json.loads(content)
            require_format(document, FORMAT, VERSION)
            return cls(**{key: document[key] for key in cls.__dataclass_fields__})
        except (json.JSONDecodeError, UnicodeDecodeError, KeyError) as error:
            raise InputError(f"{path.name} is damaged. Delete it and compute it again.") from error

    @classmethod
    def shipped(cls, name: str) -> "Results":
        return cls.load(SHIPPED / f"{name}.json")

"""What every stored file shares: atomic writing, and a format name with a version."""

import json
import os
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hdgp_core.errors import InputError

FilePath = str | os.PathLike[str]


def read_file(path: FilePath, limit: int = -1) -> bytes:
    try:
        with Path(path).open("rb") as stream:
            return stream.read(limit)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {str(path)[:200]!r}: {reason}. Check the path.") from error


def write_atomically(path: FilePath, content: bytes) -> None:
    """Replace the file in one step, so that a killed process leaves the old one whole."""
    target = Path(path)
    draft = target.parent / f".{uuid.uuid4().hex}.tmp"
    try:
        try:
            with draft.open("wb") as stream:
                stream.write(content)
                os.fsync(stream.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot write {str(path)!r}: {error.strerror}. Name a file in a writable folder."
        ) from error


def as_json(document: Any) -> bytes:
    """Arrays and NumPy's numbers become lists and plain numbers."""
    return json.dumps(document, default=lambda value: value.tolist(), allow_nan=False).encode()


def with_rows(header: Mapping[str, Any], rows: Iterable[Any]) -> bytes:
    """A JSON object with one row a line, so that a diff shows which changed."""
    lines = ",\n".join(json.dumps(row) for row in rows)
    return f'{json.dumps(header)[:-1]}, "rows": [\n{lines}\n]}}\n'.encode()


def write_json(path: FilePath, document: Any) -> None:
    write_atomically(path, as_json(document))


@contextmanager
def opened_json(content: bytes, kind: str) -> Iterator[Any]:
    """The document. Whatever trips over its shape inside the block becomes a refusal."""
    try:
        yield json.loads(content)
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError):
        raise InputError(
            f"This file is damaged, or is no {kind}. Open one that HDGP wrote."
        ) from None


def require_format(document: Any, name: str, newest: int) -> None:
    """Refuse a foreign document, or one from a later release."""
    if not isinstance(document, dict) or document.get("format") != name:
        raise InputError(f"This is not an {name} file. Choose a file that HDGP wrote.")
    version = document.get("version")
    if not isinstance(version, int) or not 1 <= version <= newest:
        raise InputError(
            f"This {name} file has format version {version!r}, and this release reads up to "
            f"{newest}. Upgrade HDGP to open it."
        )


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot make the folder {str(path)!r}: {error.strerror}. Name another place."
        ) from error

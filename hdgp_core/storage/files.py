"""Reading and writing files so that nothing is lost."""

import errno
import os
import shutil
import time
import uuid
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from hdgp_core.errors import InputError

FilePath = str | os.PathLike[str]
# Once the folder has taken a draft, these mean that the file is in use. Windows gives the first.
HELD = (errno.EACCES, errno.EBUSY, errno.ETXTBSY)
PAUSES = (0, 0.01, 0.03, 0.1, 0.3, 0.6)  # in seconds. A virus scanner or a reader soon lets go.


def read_file(path: FilePath, limit: int = -1) -> bytes:
    try:
        with Path(path).open("rb") as stream:
            return stream.read(limit)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {str(path)[:200]!r}: {reason}. Check the path.") from error


def write_atomically(path: FilePath, content: bytes) -> None:
    """Replace the file in one step, so that a killed process leaves the old one whole."""
    with _refusing_failed_writes(path):
        if Path(path).exists() and not Path(path).is_file():  # such as /dev/stdout
            Path(path).write_bytes(content)
            return
        target = Path(os.path.realpath(path))  # a link stays a link
        if target.exists() and not os.access(target, os.W_OK):
            raise InputError(f"{str(path)!r} is read-only. Make it writable, or name another file.")
        with _drafting(target) as draft, draft.open("wb") as stream:
            if target.exists():
                shutil.copymode(target, draft)
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())


def back_up(path: FilePath) -> str:
    """Copy the file beside itself, unless an equal copy is there. Returns a sentence saying so."""
    original, content = Path(path), read_file(path)
    copies = (original.with_stem(f"{original.stem}.backup-{number}") for number in count(1))
    copy = next(each for each in copies if not each.exists() or read_file(each) == content)
    if not copy.exists():
        with _refusing_failed_writes(copy), _drafting(copy) as draft:
            shutil.copy2(original, draft)
    return f"What {original} held before is kept in {copy}."


def write_keeping_old(path: FilePath, content: bytes) -> None:
    """Write a file. If that would replace other content, back it up first, with a warning."""
    if Path(path).is_file() and read_file(path) not in (content, b""):
        warnings.warn(back_up(path), stacklevel=3)
    write_atomically(path, content)


def require_distinct(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Refuse an output that is one of the inputs, or another of the outputs."""
    taken = [path for path in inputs if path]
    for output in filter(None, outputs):
        if any(_is_same_file(output, other) for other in taken):
            raise InputError(
                f"Writing {output} would replace a file that this command also uses. Name another "
                "file."
            )
        taken.append(output)


@contextmanager
def locked(path: FilePath, patience: float = 0) -> Iterator[None]:
    """Keep other processes from writing there. The system frees the lock of one that is killed."""
    target = Path(os.path.realpath(path))
    lock = FileLock(target.parent / f".{target.name}.lock", is_singleton=True)
    with _refusing_failed_writes(path):
        target.parent.stat()  # or the lock would make a mistyped folder
        try:
            lock.acquire(patience)
        except Timeout:
            raise InputError(
                f"Another run of HDGP is writing {str(path)!r}. Wait until it ends, or name "
                "another file."
            ) from None
    try:
        yield
    finally:
        if lock.lock_counter == 1 and os.name == "posix":  # on Windows, releasing removes it
            Path(lock.lock_file).unlink(missing_ok=True)
        lock.release()


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot make the folder {str(path)!r}: {error.strerror}. Name another place."
        ) from error


@contextmanager
def _drafting(target: Path) -> Iterator[Path]:
    """Gives a path to write to, which takes the target's place only if all goes well."""
    draft = target.parent / f".{uuid.uuid4().hex}.tmp"
    try:
        yield draft
        _replace(target, draft)
    finally:
        draft.unlink(missing_ok=True)


def _replace(target: Path, draft: Path) -> None:
    for pause in PAUSES:
        time.sleep(pause)
        try:
            draft.replace(target)
            return
        except OSError as error:
            if error.errno not in HELD:
                raise
    raise InputError(
        f"Cannot write {str(target)!r}: another program, such as a spreadsheet, has it open. "
        "Close it there, or name another file."
    )


def _is_same_file(first: Path, second: Path) -> bool:
    if first.exists() and second.exists():
        return first.samefile(second)
    return os.path.realpath(first) == os.path.realpath(second)


@contextmanager
def _refusing_failed_writes(path: FilePath) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write {str(path)!r}: {error.strerror}. Name a file in a writable folder."
        ) from error

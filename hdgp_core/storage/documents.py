"""What the schemas of stored files share. A field's name is a stored key: never rename one."""

import json
from collections.abc import Sequence
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from hdgp_core.errors import InputError
from hdgp_core.storage.migrations import migrated


class Part(BaseModel):
    """An object inside a stored file."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


class Document(Part):
    """A whole file, which names its format and version."""

    FORMAT: ClassVar[str]
    VERSION: ClassVar[int]  # the newest, which is the one written
    KIND: ClassVar[str]  # what a user would call it

    format: str
    version: int

    @classmethod
    def of(cls, **fields: Any) -> Self:
        return cls(format=cls.FORMAT, version=cls.VERSION, **fields)

    @classmethod
    def parse(cls, content: bytes | str) -> Self:
        """A foreign, newer or damaged file is refused."""
        return cls.checked(cls.decoded(content))

    @classmethod
    def decoded(cls, content: bytes | str) -> Any:
        try:
            return json.loads(content)
        except (ValueError, RecursionError):
            raise cls.damaged("it is not whole JSON") from None

    @classmethod
    def checked(cls, document: Any) -> Self:
        if not isinstance(document, dict) or document.get("format") != cls.FORMAT:
            raise InputError(f"This is not an {cls.FORMAT} file. Choose a {cls.KIND} from HDGP.")
        version = document.get("version")
        if not isinstance(version, int) or not 1 <= version <= cls.VERSION:
            raise InputError(
                f"This {cls.FORMAT} file has format version {version!r}, and this release reads "
                f"up to {cls.VERSION}. Upgrade HDGP to open it."
            )
        try:
            document = migrated(document, cls.VERSION)
        except (LookupError, TypeError, ValueError, RecursionError, OverflowError) as error:
            raise cls.damaged(f"version {version} is not laid out so: {error!s:.100}") from None
        try:
            return cls.model_validate(document)
        except ValidationError as error:
            fault = error.errors()[0]
            place = ".".join(map(str, fault["loc"]))[:100]
            reason = fault["msg"].removeprefix("Value error, ").rstrip(".")
            raise cls.damaged(f"{place}: {reason}" if place else reason) from None

    @classmethod
    def damaged(cls, reason: str) -> InputError:
        return InputError(
            f"This file is damaged, or is no {cls.KIND} ({reason}). Open one that HDGP wrote."
        )

    def to_bytes(self) -> bytes:
        """A list of `rows` is written one a line, so that a diff shows which changed."""
        fields = self.model_dump(mode="json")
        if not isinstance(fields.get("rows"), list):
            return json.dumps(fields, allow_nan=False).encode()
        lines = ",\n".join(map(json.dumps, fields.pop("rows")))
        return f'{json.dumps(fields)[:-1]}, "rows": [\n{lines}\n]}}\n'.encode()


def require_shape(name: str, values: Sequence[Any], length: int, width: int | None = None) -> None:
    """For validators: the list has that length, and each list in it that width."""
    if len(values) != length or (width is not None and any(len(row) != width for row in values)):
        raise ValueError(f"{name} has the wrong size")

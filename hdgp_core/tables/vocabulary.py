"""Looking up column names and cells in `vocabulary.toml`."""

import re
import tomllib
import unicodedata
from functools import cache, lru_cache
from importlib.resources import files

_SECTIONS = tomllib.loads(files(__package__).joinpath("vocabulary.toml").read_text("utf-8"))
_WORD = re.compile(r"[^\W\d_]+|\d+|[%#±]")
_CAMEL_CASE = re.compile(r"(?<=[a-z]{2})(?=[A-Z])")
FIRST_IDEOGRAPH = "\u3040"  # from here on, scripts put no spaces between words


def listed(section: str, kind: str) -> list[str]:
    return _SECTIONS[section][kind].split()


@lru_cache(maxsize=20_000)
def words_in(name: str) -> str:
    """The words of a name in lower case, without accents, between single spaces."""
    letters = unicodedata.normalize("NFKD", _CAMEL_CASE.sub(" ", name)).casefold()
    return " ".join(_WORD.findall("".join(c for c in letters if not unicodedata.combining(c))))


def mentions(name: str, *kinds: str) -> bool:
    """Whether the name holds a word of one of these kinds."""
    return bool(_pattern(kinds).search(words_in(name)))


def is_just(name: str, *kinds: str) -> bool:
    """Whether the name is a word of one of these kinds, and at most a "no." or an "ID" besides."""
    rest, count = _pattern(kinds).subn("", words_in(name))
    return bool(count) and not _pattern(("numbering",)).sub("", rest).strip(" #")


@cache
def _pattern(kinds: tuple[str, ...]) -> re.Pattern[str]:
    entries = sorted((e for kind in kinds for e in listed("names", kind)), key=len, reverse=True)
    spelled = {e: re.escape(words_in(e)) + r"\w*" * e.endswith("*") for e in entries}
    spaced = "|".join(text for entry, text in spelled.items() if entry < FIRST_IDEOGRAPH)
    unspaced = [text for entry, text in spelled.items() if entry >= FIRST_IDEOGRAPH]
    return re.compile("|".join([rf"(?<!\S)(?:{spaced})s?(?!\S)", *unspaced]))

"""Looking up column names and cells in `vocabulary.toml`."""

import re
import tomllib
import unicodedata
from collections import defaultdict
from fnmatch import fnmatchcase
from functools import lru_cache
from importlib.resources import files
from itertools import pairwise

from hdgp_core.tables.units import without_unit

Kinds = frozenset[str]

_SECTIONS = tomllib.loads(files(__package__).joinpath("vocabulary.toml").read_text("utf-8"))
_WORD = re.compile(r"[A-Z]?[a-z]{2,}(?=[A-Z])|[^\W\d_]+|\d+|[%#±]")  # camel case parts words too
FIRST_IDEOGRAPH = "\u3040"  # from here on, scripts put no spaces between words
LONGEST_PHRASE, LONGEST_TEXT, SHORTEST_STEM = 3, 200, 4
DIGITS = "digits"  # the kind of a number in a name


def words_in(text: str) -> list[str]:
    """The words of a text in lower case, without accents."""
    letters = unicodedata.normalize("NFKD", text[:LONGEST_TEXT])
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return [word.casefold() for word in _WORD.findall(plain)]


class Lexicon:
    """One section of the vocabulary: the kinds to which each word or phrase belongs."""

    def __init__(self, section: str) -> None:
        self._kinds: dict[str, set[str]] = defaultdict(set)
        for kind, entries in _SECTIONS[section].items():
            for entry in entries.split():
                start, end = "*" * entry.startswith("*"), "*" * entry.endswith("*")
                self._kinds[start + " ".join(words_in(entry)) + end].add(kind)
        self._unspaced = [entry for entry in self._kinds if entry >= FIRST_IDEOGRAPH]
        self._stems = [entry for entry in self._kinds if "*" in entry]
        self.parse = lru_cache(maxsize=20_000)(self._parse)

    def _parse(self, text: str) -> tuple[Kinds, ...]:
        """The kinds of each word or phrase in the text, taking the longest phrase first."""
        words, parsed = words_in(text), []
        while words:
            for length in range(min(LONGEST_PHRASE, len(words)), 0, -1):
                if kinds := self._kinds_of(" ".join(words[:length])):
                    break
            parsed.append(kinds)
            words = words[length:]
        return tuple(parsed)

    def _kinds_of(self, phrase: str) -> Kinds:
        if phrase.isdigit():
            return frozenset([DIGITS])
        entries = [phrase, phrase.removesuffix("s")] if len(phrase) > 3 else [phrase]
        if max(phrase) >= FIRST_IDEOGRAPH:
            entries += [entry for entry in self._unspaced if entry in phrase]
        elif len(phrase) >= SHORTEST_STEM and " " not in phrase:
            entries += [stem for stem in self._stems if fnmatchcase(phrase, stem)]
        return frozenset(kind for entry in entries for kind in self._kinds.get(entry, ()))

    def mentions(self, text: str, *kinds: str) -> bool:
        """Whether the text holds a word of one of these kinds."""
        return any(not found.isdisjoint(kinds) for found in self.parse(text))

    def is_just(self, text: str, *kinds: str, besides: str = "numbering") -> bool:
        """Whether the text holds words of these kinds, and at most a "no." or an "ID" besides."""
        allowed = (*kinds, besides)
        is_plain = all(not found.isdisjoint(allowed) for found in self.parse(text))
        return is_plain and self.mentions(text, *kinds)


NAMES, WORDS = Lexicon("names"), Lexicon("words")
mentions, is_just = NAMES.mentions, NAMES.is_just


def cells_for(kind: str) -> frozenset[str]:
    return frozenset(_SECTIONS["cells"][kind].split())


def is_identifier(name: str) -> bool:
    """Whether it is named as "Run", "Sample no." and "WellID" are."""
    parsed = NAMES.parse(name)
    return is_just(name, "row") or name == "№" or (bool(parsed) and "identifier" in parsed[-1])


def names_a_result(name: str) -> bool:
    is_y = is_just(without_unit(name), "output_variable", besides=DIGITS)
    return is_y or mentions(name, "goal", "response", "result")


def is_numbered(name: str, kind: str) -> bool:
    """Whether a number follows a word of this kind, as in "Y2" and "Yield rep 1"."""
    pairs = pairwise(
        found for found in NAMES.parse(without_unit(name)) if "identifier" not in found
    )
    return any(kind in word and DIGITS in after for word, after in pairs)

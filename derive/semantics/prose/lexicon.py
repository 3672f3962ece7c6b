"""The phrases of every language, from the TOML files beside this one."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib import resources

TAIL = 40  # characters, which hold the longest phrase


@dataclass(frozen=True)
class Table:
    """Phrases, each with what it means."""

    meanings: dict[str, str]
    pattern: re.Pattern[str]

    def found_in(self, text: str) -> Iterator[tuple[str, re.Match[str]]]:
        for found in self.pattern.finditer(text):
            phrase = found[0].replace("-", " ")
            yield self.meanings.get(phrase) or self.meanings[phrase[:-1]], found


@cache
def _lexicons() -> list[dict[str, dict[str, list[str]]]]:
    files = sorted(resources.files(__package__).iterdir(), key=lambda file: file.name)
    return [tomllib.loads(f.read_text("utf-8")) for f in files if f.name.endswith(".toml")]


def _alternatives(phrases: list[str], plural: bool = False) -> str:
    """A pattern for any of them, the longest first. Chinese has no spaces between words."""

    def any_of(some: Iterable[str], endings: bool) -> str:
        bodies = (
            re.escape(each).replace(r"\ ", "[ -]") + ("s?" if endings and len(each) > 3 else "")
            for each in sorted(some, key=len, reverse=True)
        )
        return "|".join(bodies) or "(?!)"

    words = [each for each in phrases if each.isascii() and each[0].isalpha()]
    signs = [each for each in phrases if each not in words]
    starts = re.escape("".join(sorted({each[0] for each in signs}))) or " "
    sign = f"(?=[{starts}])(?:{any_of(signs, False)})"
    word = f"(?<![a-z])(?=[a-z])(?:{any_of(words, plural)})(?![a-z])"
    return f"(?:{sign}|{word})"


@cache
def table(name: str) -> Table:
    """ "facts", "leads", "cues" or "stances". It matches text in lower case."""
    listed = [
        (phrase, meaning)
        for lexicon in _lexicons()
        for meaning, phrases in lexicon.get(name, {}).items()
        for phrase in phrases
    ]
    pattern = _alternatives([phrase for phrase, _ in listed], plural=True)
    return Table({p.replace("-", " "): meaning for p, meaning in listed}, re.compile(pattern))


@cache
def grammar(name: str) -> str:
    """A pattern for the words of one class, such as "copula"."""
    return _alternatives([word for each in _lexicons() for word in each["grammar"].get(name, ())])


def ends_with(text: str, name: str) -> bool:
    """Whether its last words are of this class of the grammar."""
    return bool(re.search(f"{grammar(name)}$", text[-TAIL:]))


def cues_in(text: str) -> frozenset[str]:
    return frozenset(cue for cue, _ in table("cues").found_in(text.lower()))


def stances_in(text: str) -> frozenset[str]:
    return frozenset(stance for stance, _ in table("stances").found_in(text.lower()))


def ends_with_cue(text: str, *cues: str, words: int = 0) -> str:
    """The one of `cues` after which come at most so many words, or ''."""
    for cue, found in reversed(list(table("cues").found_in(text))):
        rest = text[found.end() :]
        if cue in cues and len(re.findall(r"[a-z]+|[\u4e00-\u9fff]{1,2}", rest)) <= words:
            return cue
    return ""

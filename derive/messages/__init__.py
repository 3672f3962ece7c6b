"""The message catalogues: a folder for each language, and in it a TOML file for each topic.

The key "duality.step" is the entry `step` of `duality.toml`. An entry is a whole sentence with
{placeholders}, or a table of its forms, such as `one` and `many`, or `min` and `max`. A language
that needs no such distinction gives one sentence.
"""

from __future__ import annotations

import tomllib
from collections.abc import Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

from derive.choices import LANGUAGES, require_choice

_language = ContextVar("language", default="en")


@contextmanager
def speaking(language: str) -> Iterator[None]:
    """Within this block, messages are in this language."""
    require_choice("language", language, LANGUAGES)
    token = _language.set(language)
    try:
        yield
    finally:
        _language.reset(token)


def current_language() -> str:
    return _language.get()


@cache
def catalogue(language: str, topic: str) -> dict[str, Any]:
    path = Path(__file__).parent / language / f"{topic}.toml"
    return tomllib.loads(path.read_text(encoding="utf-8"))


def template(key: str, *forms: str) -> str:
    """The entry in the current language, in the first of the `forms` that it distinguishes."""
    topic, name = key.split(".")
    entry = catalogue(current_language(), topic)[name]
    while isinstance(entry, dict):
        entry = entry[next((form for form in forms if form in entry), "other")]
    return entry


def plural(things: Sized) -> str:
    """The form that agrees with this many things."""
    return "one" if len(things) == 1 else "many"


class Message(str):
    """A string that knows its entry, so that it can be said again in another language."""

    key: str
    forms: tuple[str, ...]
    values: dict[str, object]


def message(key: str, /, *forms: str, **values: object) -> str:
    """The entry as a `Message`, with the values put in as text, whatever braces they hold."""
    said = Message(template(key, *forms).format_map({k: translated(v) for k, v in values.items()}))
    said.key, said.forms, said.values = key, forms, values
    return said


def translated(text: Any) -> Any:
    """A `Message` in the current language; anything else as it is."""
    return message(text.key, *text.forms, **text.values) if isinstance(text, Message) else text

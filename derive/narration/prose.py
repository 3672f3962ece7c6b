"""Sentences of the message catalogue, with formulas in them."""

from __future__ import annotations

from collections.abc import Iterable
from string import Formatter

from derive.messages import message, template, translated
from derive.problem import Problem
from derive_reports.document import Heading, Inline, Paragraph, paragraph

Phrase = Inline | Paragraph


def tell(key: str, /, *forms: str, **phrases: Phrase) -> Paragraph:
    """A sentence of the message catalogue, with a phrase for each {name}."""
    return say(template(key, *forms), **phrases)


def say(sentence: str, /, **phrases: Phrase) -> Paragraph:
    """The sentence with a phrase for each {name}. It is ours, never a user's text."""
    parts: list[Phrase] = []
    for text, name, _, _ in Formatter().parse(sentence):
        parts += [text, translated(phrases[name])] if name else [text]
    return paragraph(*parts)


def heading(name: str) -> Heading:
    return Heading(message("report.heading", name))


def sentences(*parts: Phrase) -> Paragraph:
    """One paragraph of those sentences that are not empty."""
    gap = message("words.sentence_gap")
    return paragraph(*[piece for part in parts if part for piece in (gap, part)][1:])


def listed(phrases: Iterable[Phrase]) -> Paragraph:
    """a, b and c."""
    *front, last = phrases
    commas = [piece for phrase in front for piece in (message("words.comma"), phrase)][1:]
    return paragraph(*commas, message("words.and") if front else "", last)


def unused(problem: Problem, *letters: str) -> str:
    """The first of the letters that means nothing in the problem yet."""
    taken = {quantity.spelling.letter for quantity in problem.quantities.values()}
    taken |= {letter for own in problem.notation.letters.values() for letter in own}
    taken |= {problem.objective_name.letter} if problem.objective_name else set()
    return next((letter for letter in letters if letter not in taken), letters[-1])

"""The facts that words put on the symbol beside them, as in "Q is positive definite"."""

from __future__ import annotations

import re

from derive.semantics.prose.lexicon import grammar, table

PUNCTUATION = r"[,.;(，。；（]"
LEAD = 5  # words that may stand between "given" and its symbol


def facts_in(words: str) -> set[str]:
    if re.search(grammar("negation"), table("facts").pattern.sub("", words)):
        return set()
    return {fact for fact, _ in table("facts").found_in(words)} - {"none"}


def description_after(words: str, ends_at_formula: bool) -> str:
    """The part of `words` that describes the symbol before them."""
    start = re.match(rf"\s*(?:{grammar('copula')}|,\s*(?=(?:the|an?) ))", words)
    if not start and not table("facts").pattern.match(words.lstrip()):
        return ""
    rest = words[start.end() if start else 0 :]
    stop = re.search(rf"{PUNCTUATION}|(?<!vector )(?<!matrix )(?:{grammar('stop')})", rest)
    own, *more = re.split(grammar("joiner"), rest[: stop.start()] if stop else rest)
    if more and ends_at_formula and not stop:
        more.pop()  # it introduces the next symbol
    elif not start and ends_at_formula and not stop:
        return ""
    return " and ".join([own, *(part for part in more if not re.search(grammar("copula"), part))])


def facts_after(words: str, ends_at_formula: bool) -> set[str]:
    description = description_after(words, ends_at_formula)
    head, _, content = description.partition(" of ")
    # A vector of variables is a variable, but a matrix of vectors is no vector.
    inherited = facts_in(content) & {"variable", "nonnegative", "positive", "data"}
    return facts_in(head) | inherited | (facts_in(description) & {"ones"})


def facts_before(words: str) -> set[str]:
    """From the phrases that lead up to a symbol with nothing but fillers between."""
    clause = re.split(r"[,;，。；]", words)[-1]
    rest, found = clause, set()
    ends = {match.end(): (fact, match.start()) for fact, match in table("facts").found_in(clause)}
    filler = re.compile(rf"(?:{grammar('filler')}s?|{grammar('copula')})$")
    while rest := rest.rstrip(" -"):
        if len(rest) in ends:
            fact, start = ends[len(rest)]
            found.add(fact)
        elif skipped := filler.search(rest):
            start = skipped.start()
        else:
            break
        rest = rest[:start]
    # In "A is the covariance of the vector x", and after "not", the phrases speak of another.
    if re.search(rf"{grammar('negation')}$", rest):
        found = set()
    for fact, match in table("leads").found_in(clause):
        between = clause[match.end() :]
        is_near = len(between.split()) <= LEAD and not re.search(grammar("stop"), between)
        found |= {fact} if is_near and not re.search(grammar("copula"), between) else set()
    return found - {"none"}


def is_singular(words: str) -> bool:
    """Whether the words after a list of symbols, or before it, speak of one symbol only."""
    return bool(re.match(r"\s*(?:is|denotes|represents)\b", words) or re.search(r"\bis\s*$", words))

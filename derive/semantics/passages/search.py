"""Find the problem in a text: its objective, and the formulas in which it is stated."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from derive import messages
from derive.documents import Document
from derive.errors import InputError, LimitError, Notice
from derive.problem import Sense
from derive.semantics import conventions
from derive.semantics.patterns.definitions import definition_in, head_of
from derive.semantics.prose import Block, ends_with_cue
from derive.syntax.nodes import (
    Chain,
    Clause,
    Name,
    Node,
    Optimum,
    Unreadable,
    args_of,
    names_in,
    plain_letter,
    sides_of,
    walk,
)

LOOKS_LIKE_A_PROBLEM = re.compile(r"(?:min|max)(?!\s*(?:\\left|\\[bB]ig+l?)?\s*(?:[(\[]|\\\{))")
NOUN = 4  # words that may stand between "minimise" and its objective


@dataclass(frozen=True)
class Passage:
    """A problem as it was typed, in the formula numbered `block`.

    `objectives` are the forms of a chain such as min f = min g, each with its list under min.
    """

    sense: Sense
    objectives: tuple[tuple[Node, tuple[Node, ...]], ...]
    clauses: tuple[Clause, ...]  # those after the objective
    block: int
    head: Node | None = None  # the J(w) of `min J(w) = ...`
    in_words: bool = False  # no formula says min or max
    warnings: tuple[Notice, ...] = ()


def find_passage(document: Document, blocks: Sequence[Block], line: int | None) -> Passage:
    """The problem on this line, or without one the text's first. Refuses a text with none."""
    spans = [block.parsed.formula.span for block in blocks]
    wanted = [k for k, s in enumerate(spans) if line is None or s.line <= line <= s.last_line]
    displays = [k for k in wanted if blocks[k].display]
    passages = itertools.chain(
        (passage_at(document, blocks, k) for k in displays),
        (passage_at(document, blocks, k) for k in wanted if not blocks[k].display),
        (after_a_word(blocks, k, words) for words in (0, NOUN) for k in wanted),
    )
    if found := next(filter(None, passages), None) or _last_objective(blocks, displays):
        return found
    for clause in (clause for k in displays for clause in blocks[k].parsed.clauses):
        if isinstance(clause.node, Unreadable):
            raise clause.node.error
    where = f"on line {line} of" if line else "in"
    hint = "A problem looks like \\[ \\min_x f(x) \\quad \\text{s.t.} \\quad Ax = b \\]."
    raise InputError(f"no optimisation problem was found {where} {document.source.name}", hint=hint)


def states_an_optimum(node: Node) -> bool:
    return any(
        isinstance(part, Optimum) and (part.under or part is node) for part in sides_of(node)
    )


def passage_at(document: Document, blocks: Sequence[Block], k: int) -> Passage | None:
    """The problem over numbers, vectors or matrices that the k-th formula starts, if any."""
    clauses = blocks[k].parsed.clauses
    for position, node in enumerate(clause.node for clause in clauses):
        if isinstance(node, Unreadable) and blocks[k].display:
            text = document.text[node.span.start : node.span.end]
            if LOOKS_LIKE_A_PROBLEM.search(text) or isinstance(node.error, LimitError):
                raise node.error
        is_equation = isinstance(node, Chain) and set(node.ops) <= {"=", ":=", "=:", "in"}
        parts = sides_of(node) if is_equation else (node,)
        optima = [part for part in parts if isinstance(part, Optimum)]
        if not optima or isinstance(optima[0].body, Optimum) or _is_over_functions(optima[0]):
            continue
        first = optima[0]
        later = parts[next(n for n, part in enumerate(parts) if part is first) + 1 :]
        forms = [
            (part.body, part.under) if isinstance(part, Optimum) else (part, first.under)
            for part in (first, *later)
            if getattr(part, "name", first.name) == first.name or not isinstance(part, Optimum)
        ]
        head = first.body if later and head_of(first.body) else None
        rest = itertools.takewhile(lambda c: not states_an_optimum(c.node), clauses[position + 1 :])
        sense: Sense = "min" if first.name.endswith("min") else "max"
        usable = forms[1:] if head else [forms[0], *(f for f in forms[1:] if not head_of(f[0]))]
        return Passage(sense, tuple(usable), tuple(rest), k, head)
    return None


def after_a_word(blocks: Sequence[Block], k: int, words: int = 0) -> Passage | None:
    """A formula that the prose before it says to minimise."""
    cue = ends_with_cue(blocks[k].before, "minimise", "maximise", words=words)
    if not cue or not blocks[k].parsed.clauses:
        return None
    first, *rest = blocks[k].parsed.clauses
    head, objective = first.node.parts[:2] if isinstance(first.node, Chain) else (None, first.node)
    if (head and not definition_in(first.node)) or (words and isinstance(objective, Name)):
        return None
    sense: Sense = "min" if cue == "minimise" else "max"
    return Passage(sense, ((objective, ()),), tuple(rest), k, head, in_words=True)


def _is_over_functions(optimum: Optimum) -> bool:
    """Whether a variable is called, as the f of f(x_i) is."""
    listed = {name.name for item in optimum.under for name in names_in(item)[:1]}
    bound = {x for each in walk(optimum.body) for q in getattr(each, "over", ()) for x in q.letters}
    return any(
        isinstance(head, Name)
        and not head.subscripts
        and head.name in listed & set(conventions.FUNCTIONS)
        and any(isinstance(x, Name) for x in args_of(bracket, "("))
        and bound.isdisjoint(map(plain_letter, args_of(bracket, "(")))
        for each in walk(optimum.body)
        for head, bracket in itertools.pairwise(args_of(each, "*"))
    )


def defined_objectives(
    blocks: Sequence[Block], wanted: Sequence[int]
) -> Iterator[tuple[int, Chain, Name]]:
    """Each definition that is named like an objective: its block's number, itself and its head."""
    for k in wanted:
        for clause in blocks[k].parsed.clauses:
            defined = definition_in(clause.node)
            if defined and isinstance(clause.node, Chain) and not defined.head.spelling.mark:
                spelling = defined.head.spelling
                if spelling.letter in conventions.OBJECTIVES or spelling.font in (
                    "mathrm",
                    "mathcal",
                ):
                    yield k, clause.node, defined.head


def _last_objective(blocks: Sequence[Block], wanted: Sequence[int]) -> Passage | None:
    found = list(defined_objectives(blocks, wanted))
    if not found:
        return None
    k, chain, head = next(each for each in found if each[2].name == found[-1][2].name)
    message = messages.message("reading.last_objective", name=head.name)
    rest = itertools.dropwhile(lambda c: c.link != "subject to", blocks[k].parsed.clauses)
    warnings = (Notice(message, chain.span),)
    return Passage(
        "min", ((chain.parts[1], ()),), tuple(rest), k, chain.parts[0], warnings=warnings
    )

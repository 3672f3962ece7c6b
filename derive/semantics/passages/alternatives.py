"""The other problems of a text: those that it states, and its objective with another penalty."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from derive.documents import Document
from derive.errors import InputError, Notice, Span
from derive.messages import message
from derive.semantics.passages.search import (
    Passage,
    after_a_word,
    defined_objectives,
    find_passage,
    passage_at,
)
from derive.semantics.prose import Block
from derive.syntax.nodes import Chain, Name, Node, Op, args_of, is_op, names_in


@dataclass(frozen=True)
class _Penalty:
    """`head = body`, where the head is a name or a call, whatever its arguments."""

    head: tuple[Node, ...]
    body: Node
    block: int

    @property
    def name(self) -> str:
        return names_in(self.head[0])[0].name

    @property
    def acts_on(self) -> set[str]:
        return _symbols(*self.head[1:]) & _symbols(self.body)


def _symbols(*nodes: Node) -> set[str]:
    return {name.name for name in names_in(*nodes)}


def other_problems(document: Document, blocks: Sequence[Block], taken: Passage) -> tuple[Span, ...]:
    """The objective or penalty of each display that `--line` could choose instead."""
    found: dict[int, Node] = {}
    displays = [k for k, block in enumerate(blocks) if block.display]
    for k in displays:
        with suppress(InputError):
            if passage := passage_at(document, blocks, k) or after_a_word(blocks, k):
                found[k] = passage.objectives[0][0]
    if taken.head and taken.block not in found:  # it is the last objective that is defined
        name = names_in(taken.head)[0].name
        own = (each for each in defined_objectives(blocks, displays) if each[2].name == name)
        found |= {k: chain.parts[1] for k, chain, _ in own}
    swaps = _swaps(taken, blocks)
    found |= {p.block: p.body for p, new in swaps if new != taken.objectives[0][0]}
    distinct = {node: k for k, node in sorted(found.items(), reverse=True) if k != taken.block}
    for objective, _ in taken.objectives:
        distinct.pop(objective, None)
    return tuple(node.span for node in sorted(distinct, key=distinct.__getitem__))


def penalty_on(
    line: int | None, document: Document, blocks: Sequence[Block]
) -> tuple[Passage, list[Block]] | None:
    """The text's problem with the penalty that this line defines in the place of its own.

    The blocks come back without the definitions of that name, which have been used up.
    """
    if line is None:
        return None
    spans = {p.block: blocks[p.block].parsed.formula.span for p in _penalties(blocks)}
    chosen = [k for k, span in spans.items() if span.line <= line <= span.last_line]
    try:
        if not chosen or any(
            passage_at(document, blocks, k) or after_a_word(blocks, k) for k in chosen
        ):
            return None
        passage = find_passage(document, blocks, None)
    except InputError:
        return None
    where = blocks[passage.block].parsed.formula.span.line
    for penalty, objective in _swaps(passage, blocks):
        if penalty.block in chosen:
            notice = Notice(message("reading.penalty", line=where), penalty.body.span)
            repairs = blocks[penalty.block].parsed.warnings
            objectives = ((objective, passage.objectives[0][1]),)
            warnings = (notice, *passage.warnings, *repairs)
            used = {each.block for each in _penalties(blocks) if each.name == penalty.name}
            rest = [_after_first(b) if k in used else b for k, b in enumerate(blocks)]
            return replace(passage, objectives=objectives, warnings=warnings), rest
    return None


def _after_first(block: Block) -> Block:
    """What follows a display's definition, such as its weight's sign: a remark, as if inline."""
    formula = replace(block.parsed.formula, display=False)
    parsed = replace(block.parsed, formula=formula, clauses=block.parsed.clauses[1:])
    return replace(block, parsed=parsed)


def _penalties(blocks: Sequence[Block]) -> Iterator[_Penalty]:
    for k, block in enumerate(blocks):
        for node in (clause.node for clause in block.parsed.clauses[:1] if block.display):
            if isinstance(node, Chain) and node.ops[0] in ("=", ":=") and names_in(node.parts[1]):
                head = args_of(node.parts[0], "*") or node.parts[:1]
                is_call = len(head) == 2 and is_op(head[1], "(")
                if isinstance(head[0], Name) and (is_call or len(head) == 1):
                    yield _Penalty(tuple(head), node.parts[1], k)


def _swaps(passage: Passage, blocks: Sequence[Block]) -> Iterator[tuple[_Penalty, Node]]:
    """Each of several penalties of one name, with the objective that it gives.

    The objective must have one of them: as one of its terms, or by a call of its head.
    """
    objective = passage.objectives[0][0]
    penalties = [each for each in _penalties(blocks) if each.block != passage.block]
    terms = args_of(objective, "+")
    for penalty in penalties:
        family = [each for each in penalties if each.name == penalty.name]
        own = next((each for each in family if any(_has(term, each) for term in terms)), None)
        if own is None or len(family) < 2 or not own.acts_on <= _symbols(penalty.body):
            continue
        swapped = tuple(_swapped(term, own, penalty.body) for term in terms)
        yield penalty, Op(objective.span, "+", swapped)


def _has(term: Node, penalty: _Penalty) -> bool:
    factors = args_of(term, "*")
    is_called = len(penalty.head) == 2 and factors[-2:] == penalty.head
    return is_called or (not isinstance(term, Name) and term == penalty.body)


def _swapped(term: Node, own: _Penalty, body: Node) -> Node:
    if not _has(term, own):
        return term
    weights = () if term == own.body else args_of(term, "*")[:-2]
    return Op(term.span, "*", (*weights, Op(body.span, "(", (body,)))) if weights else body

"""The conditions under which a statement is made: its ranges, its premises and its case."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

from derive.checking.context.obligations import Claim
from derive.checking.context.statements import unreadable_in
from derive.evaluation.conditions import SIGNS
from derive.semantics.notes.context import Context
from derive.semantics.notes.facts import stated_facts
from derive.semantics.notes.trees import for_all, has_derivative, links_of
from derive.semantics.passages.statements import Statement
from derive.semantics.prose import Block
from derive.syntax.nodes import Chain, Node, Quantifier, Reduce, names_in

ARROWS = ("implies", "iff")
TESTS = ("=", "!=", *SIGNS)


def cases_of(
    blocks: Sequence[Block], statements: Sequence[Sequence[Statement]], k: int, context: Context
) -> Iterator[Reduce]:
    """The conditions in the sentence of display `k`, and those on indices in the one before."""
    block = blocks[k]
    for n in range(max(0, k - 5), min(len(blocks), k + 4)):
        other = blocks[n]
        is_before = n < k and other.sentence == block.sentence - 1
        is_before = is_before and not any(each.display for each in blocks[n:k])
        if other.display or not (other.sentence == block.sentence or is_before):
            continue
        for node in (each.node for each in statements[n]):
            if not isinstance(node, Chain) or not set(node.ops) <= set(TESTS):
                continue
            is_bound = set(node.ops) <= set(SIGNS) and not stated_facts(node, other)[1:]
            is_condition = bool({"aside", "reason"} & other.cues) or (is_bound and node.indices)
            if _is_on_indices(node, context) or (is_condition and not is_before):
                yield from map(for_all, links_of(node))


def conditioned(
    template: Claim, node: Chain, before: Sequence[Statement], rest: Sequence[Statement]
) -> Claim:
    """`rest` starts with the statement of `node`, and has those after it in its display."""
    (statement, *after), context = rest, template.record.context

    def restricts(condition: Node, of: Node = node) -> bool:
        letters = {name.name for name in names_in(condition)}
        is_on_indices = isinstance(condition, Chain) and _is_on_indices(condition, context)
        return is_on_indices and bool(letters) and letters <= set(of.indices)

    links = ("if", "and") if after and after[0].link == "if" else ()
    grounds = list(takewhile(lambda each: each.link in links, after))
    grounds += [each for each in after[:1] if not each.link and restricts(each.node)]
    is_before_arrow = any(each.link in ARROWS for each in after[:1])
    if statement.link in ARROWS:
        grounds += before[-1:]
    elif before[1:] and before[-1].link == "implies" and not is_before_arrow:
        grounds += before[-2:-1] if _is_in_the_row_of(statement, before[-1]) else ()
    premises = [test for each in grounds for test in _tests(each, context)]
    on_indices = [each for each in (*premises, *template.cases) if restricts(each.body)]
    is_premise = statement.link in ("if", "where")
    is_premise |= any(each.link == "subject to" for each in (*before, statement))
    if before and not is_premise:
        goes_on = statement.link == "and" and before[-1].link == "if"
        is_premise = goes_on or (not statement.link and restricts(node, before[-1].node))
    ranges = [each for each in statement.ranges if _bears_on(each, node)]
    return replace(
        template,
        ranges=(*ranges, *(each.body for each in on_indices)),
        premises=tuple(each for each in premises if each not in on_indices),
        cases=tuple(each for each in template.cases if not _is_on_indices(each, context)),
        converse=premises[-1] if statement.link == "iff" and len(premises) == 1 else None,
        is_premise=is_premise or is_before_arrow,
        chain=node,
    )


def _is_in_the_row_of(statement: Statement, earlier: Statement) -> bool:
    """As the second conclusion of `a => b, c` is."""
    span = statement.node.span
    return "\\\\" not in span.source.text[earlier.node.span.end : span.start]


def _tests(statement: Statement, context: Context) -> Iterator[Reduce]:
    """Of a chain that works out a derivative, only the last link is a condition."""
    node = statement.node
    links = links_of(node) if isinstance(node, Chain) else []
    for link in links[-1:] if has_derivative(node) else links:
        if not unreadable_in(link) and link.ops[0] in TESTS and not _was_defined(link, context):
            yield for_all(link, statement.ranges)


def _was_defined(link: Chain, context: Context) -> bool:
    """In `z = xy => dz/dx = y`, the premise has just become a definition."""
    latest = (context.definitions.get(name.name, ())[-1:] for name in names_in(link)[:1])
    return any(each.body is link.parts[1] for own in latest for each in own)


def _is_on_indices(condition: Node, context: Context) -> bool:
    notation, names = context.notation, {name.name for name in names_in(condition)}
    return names <= notation.indices


def _bears_on(stated: Node, node: Node) -> bool:
    if not isinstance(stated, Quantifier) or stated.last:
        return True
    return bool(set(stated.letters) & set(node.indices))

"""Cut a formula into statements, and join a chain that goes on in the next display."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from derive.semantics.notes.desugaring import desugared
from derive.semantics.notes.notation import Notation
from derive.semantics.notes.trees import op, relation
from derive.semantics.passages.statements import Proximity, Statement, statements_in
from derive.semantics.patterns.declarations import declarations_in
from derive.semantics.prose import Block
from derive.syntax.nodes import (
    Chain,
    Clause,
    Name,
    Node,
    Optimum,
    Quantifier,
    Unreadable,
    args_of,
    walk,
)

OPENING_RELATION = re.compile(r"[=<>]|\\(?:[lg]eq?(?:slant)?|approx)\b")


def typed_statements(block: Block) -> list[Statement]:
    clauses = [
        own for clause in _with_maps(block.parsed.clauses) for own in _split_at_arrows(clause)
    ]
    clauses = [replace(each, node=_readable_part(each.node)) for each in clauses]
    return list(statements_in([(block, Proximity.WHERE, clauses)], set()))


def with_tables(blocks: Sequence[Block], typed: list[list[Statement]]) -> list[list[Statement]]:
    """In a table of symbols, a cell with a set declares the symbol in the cell before it."""
    for k, (one, other) in enumerate(pairwise(blocks)):
        start, end = one.parsed.formula.span, other.parsed.formula.span
        is_next_cell = start.source.text[start.end : end.start].strip() in ("&", "|")
        if is_next_cell and len(typed[k]) == 1 and typed[k + 1]:
            member = relation(typed[k][0].node, "in", typed[k + 1][0].node)
            if declarations_in(member):
                typed[k] = [replace(typed[k][0], node=member)]
    return typed


def with_meaning(statement: Statement, notation: Notation) -> Statement:
    ranges = (
        each if isinstance(each, Quantifier) else desugared(each, notation)
        for each in statement.ranges
    )
    return replace(statement, node=desugared(statement.node, notation), ranges=tuple(ranges))


def _readable_part(node: Node) -> Node:
    """Of a chain with an unreadable side, the other links can still be judged."""
    inside = args_of(node, "(")
    node = inside[0] if len(inside) == 1 and isinstance(inside[0], Chain) else node
    return node.rest[0] if isinstance(node, Unreadable) and node.rest else node


def _with_maps(clauses: tuple[Clause, ...]) -> Iterator[Clause]:
    r"""`g : x \mapsto e` is `g(x) = e`."""
    for before, clause in zip((None, *clauses), clauses, strict=False):
        node = clause.node
        is_map = isinstance(node, Chain) and node.ops[0] == "->" and "mapsto" in node.span.text
        if is_map and isinstance(node, Chain) and before and isinstance(before.node, Name):
            call = op("*", before.node, op("(", node.parts[0]))
            clause = replace(
                clause, node=replace(node, parts=(call, *node.parts[1:]), ops=("=", *node.ops[1:]))
            )
        yield clause


def _split_at_arrows(clause: Clause) -> list[Clause]:
    """`a = b -> c = d` is two statements, and `w -> w - g` an update."""
    node = clause.node
    if isinstance(node, Chain) and node.ops[0] == "->" and node.parts[0] in node.parts[1].symbols:
        return [replace(clause, node=replace(node, ops=("<-", *node.ops[1:])))]
    if not isinstance(node, Chain) or "->" not in node.ops[1:-1]:
        return [clause]
    k = node.ops.index("->", 1)
    pieces = (node.parts[: k + 1], node.ops[:k]), (node.parts[k + 1 :], node.ops[k + 1 :])
    first, second = (Chain(parts[0].span.to(parts[-1].span), parts, ops) for parts, ops in pieces)
    rest = _split_at_arrows(replace(clause, node=second, link="implies"))
    return [replace(clause, node=first), *rest]


def continued(node: Node, last: Node | None, is_open: bool) -> tuple[Node, bool]:
    """With `last` before it if it starts with a sign or `is_open`; and whether it ends with one."""
    parts, signs = (list(node.parts), list(node.ops)) if isinstance(node, Chain) else ([node], [])
    text = node.span.text.strip(" &\n")
    ends_open = bool(signs) and isinstance(parts[-1], Unreadable) and text.endswith("=")
    if ends_open:
        parts, signs = parts[:-1], signs[:-1]
    if last and signs and isinstance(parts[0], Unreadable) and OPENING_RELATION.match(text):
        parts[0] = last
    elif last and is_open:
        parts, signs = [last, *parts], ["=", *signs]
    return (Chain(node.span, tuple(parts), tuple(signs)) if signs else parts[0]), ends_open


def unreadable_in(node: Node) -> Unreadable | None:
    return next((each for each in walk(node) if isinstance(each, Unreadable)), None)


def with_constraints_inside(statements: Sequence[Statement]) -> Sequence[Statement]:
    """`g(u) = min f` and the constraints after it, as one statement."""
    first, rest = statements[:1], statements[1:]
    node = first[0].node if first else None
    if not (isinstance(node, Chain) and isinstance(last := node.parts[-1], Optimum)):
        return statements
    if not rest or rest[0].link != "subject to":
        return statements
    whole = replace(last, under=(*last.under, *(each.node for each in rest)))
    return [replace(first[0], node=replace(node, parts=(*node.parts[:-1], whole)))]

"""Cut a formula into statements, and join a chain that goes on in the next display."""

from __future__ import annotations

import re
from dataclasses import replace

from derive.checking.desugaring import without_data_sets
from derive.semantics.passages.statements import Proximity as Standing
from derive.semantics.passages.statements import Statement, statements_in
from derive.semantics.prose import Block
from derive.syntax.nodes import Chain, Clause, Node, Unreadable, walk

OPENING_RELATION = re.compile(r"[=<>]|\\(?:[lg]eq?|approx)\b")


def statements_of(block: Block) -> list[Statement]:
    whole = [replace(each, node=without_data_sets(each.node)) for each in block.parsed.clauses]
    clauses = [each for clause in whole for each in _split_at_arrows(clause)]
    return list(statements_in([(block, Standing.WHERE, clauses)], set()))


def _split_at_arrows(clause: Clause) -> list[Clause]:
    """`a = b -> c = d` is two statements."""
    node = clause.node
    if not isinstance(node, Chain) or "->" not in node.ops[1:-1]:
        return [clause]
    k = node.ops.index("->", 1)
    pieces = (node.parts[: k + 1], node.ops[:k]), (node.parts[k + 1 :], node.ops[k + 1 :])
    first, second = (Chain(parts[0].span.to(parts[-1].span), parts, ops) for parts, ops in pieces)
    rest = _split_at_arrows(replace(clause, node=second, link="implies"))
    return [replace(clause, node=first), *rest]


def continued(node: Node, last: Node | None) -> Node:
    """Without an = at its end, and with `last` before an = at its start."""
    chain = node.rest[0] if isinstance(node, Unreadable) and node.rest else node
    if not isinstance(chain, Chain):
        return node
    parts, ops, text = list(chain.parts), list(chain.ops), chain.span.text.strip(" &\n")
    if isinstance(parts[-1], Unreadable) and text.endswith("="):
        parts, ops = parts[:-1], ops[:-1]
    is_open = isinstance(parts[0], Unreadable) and parts[0].span.start == chain.span.start
    if last and is_open and OPENING_RELATION.match(text):
        parts[0] = last
    return Chain(chain.span, tuple(parts), tuple(ops)) if ops else parts[0]


def unreadable_in(node: Node) -> Unreadable | None:
    return next((each for each in walk(node) if isinstance(each, Unreadable)), None)

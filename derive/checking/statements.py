"""Cut the display formulas of a text into statements, each with the conditions on it."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from derive.checking.page import ORDERS
from derive.syntax.nodes import (
    Chain,
    Clause,
    Derivative,
    Name,
    Node,
    Optimum,
    Piecewise,
    Quantifier,
    Reduce,
    Unreadable,
    args_of,
    is_op,
    names_in,
    walk,
)


@dataclass(frozen=True)
class Claim:
    """`node` is said to hold wherever the `premises` do. `hints` are conditions it may rest on."""

    node: Node
    premises: tuple[Node, ...] = ()
    hints: tuple[Node, ...] = ()
    ranges: tuple[Quantifier, ...] = ()
    converse: bool = False  # the premises follow from it too
    implied: bool = False  # it stands after an arrow
    dangling: bool = False  # that arrow opens the formula, so words may hold the condition
    leads: bool = False  # it stands before one
    listed: bool = False  # it is one of several conditions
    among: str = ""  # the named set of indices, such as S, of which it is said
    hedged: bool = False  # words or an "or" qualify it
    defines: bool = False  # it stands after "where"
    unfolds: bool = False  # its first link has defined a function, which the others rewrite


def claims_in(clauses: Sequence[Clause], is_premise: Callable[[Node], bool]) -> list[Claim]:
    """`is_premise` tells the "if" in front of an arrow from a step that the arrow leads on from."""
    ranges = tuple(c.node for c in clauses if isinstance(c.node, Quantifier))
    said = [part for c in clauses if not isinstance(c.node, Quantifier) for part in _at_arrows(c)]
    said = [c for c in said if not is_op(c.node, "...")]
    found: list[Claim] = []
    start = 0  # of the claims that the last row made
    for _, group in itertools.groupby(said, key=lambda clause: clause.row):
        row = list(group)
        goes_on = row[0].link in ("implies", "iff", "if", "and") and not _is_prefix(row)
        in_condition = bool(found) and row[0].link == "and" and bool(found[-1].premises)
        start = start if goes_on else len(found)
        in_condition = in_condition and not found[-1].implied
        found[start:] = _row(row, found[start:], in_condition, is_premise)
    listed = sum(isinstance(claim.node, Chain) for claim in found) > 2
    own = [replace(claim, ranges=ranges, listed=listed) for claim in found]
    return sorted(own, key=lambda claim: not claim.defines)


def _is_prefix(row: list[Clause]) -> bool:
    """As in `if a > 0, then b = 0`."""
    return row[0].link == "if" and any(
        clause.link not in ("and", "if") and not is_case(clause.node) for clause in row[1:]
    )


def _row(
    row: list[Clause], claims: list[Claim], in_condition: bool, is_premise: Callable[[Node], bool]
) -> list[Claim]:
    arrow = Claim(row[0].node)  # what the last arrow passes on to the claims after it
    segment = 0  # where the claims since that arrow start
    if _is_prefix(row):
        arrow, row = replace(arrow, premises=(row[0].node,)), [replace(row[1], link=""), *row[2:]]
    for clause, following in zip(row, [*row[1:], None], strict=True):
        if in_condition and clause.link == "" and following and following.link == "if":
            in_condition, segment = False, len(claims)  # as the c of: a if b, c if d
        in_condition = bool(claims) and (
            clause.link in ("if", "forall") or (in_condition and clause.link in ("and", ""))
        )
        if in_condition:
            claims[segment:] = [
                replace(c, premises=(*c.premises, clause.node)) for c in claims[segment:]
            ]
            continue
        if clause.link in ("implies", "iff"):
            before = claims[segment:]
            cases = tuple(c.node for c in before if is_premise(c.node) and not c.implied)
            rest = [replace(c, leads=True) for c in before if c.node not in cases]
            claims[segment:] = rest
            premises = arrow.premises + cases
            hints = tuple(c.node for c in rest)
            converse = clause.link == "iff" and bool(cases)
            dangling = arrow.dangling or not (before or premises)
            arrow = Claim(
                clause.node, premises, hints, converse=converse, implied=True, dangling=dangling
            )
            segment = len(claims)
        hedged = bool(clause.prose) and not _is_label(clause, row)
        hedged |= any(each.link in ("or", "otherwise") for each in row)
        beside = tuple(c.node for c in row if c is not clause and is_case(c.node) and len(row) == 2)
        hints = arrow.hints + beside * (not arrow.implied)
        claims.append(
            replace(
                arrow, node=clause.node, hints=hints, hedged=hedged, defines=clause.link == "where"
            )
        )
    return claims


def _is_label(clause: Clause, row: list[Clause]) -> bool:
    return len(row) == 1 and clause.link == ""


def _at_arrows(clause: Clause) -> Iterator[Clause]:
    """`a = 0 -> b = c` is an implication."""
    chain = clause.node
    if not isinstance(chain, Chain) or "->" not in chain.ops[1:-1]:
        yield clause
        return
    k = chain.ops.index("->", 1)
    yield replace(clause, node=joined(chain.parts[: k + 1], chain.ops[:k]))
    yield from _at_arrows(
        Clause(joined(chain.parts[k + 1 :], chain.ops[k + 1 :]), "implies", clause.row)
    )


def joined(parts: Sequence[Node], ops: Sequence[str]) -> Chain:
    return Chain(parts[0].span.to(parts[-1].span), tuple(parts), tuple(ops))


def has_extremum(*nodes: Node) -> bool:
    return any(isinstance(each, Optimum) and each.under for node in nodes for each in walk(node))


def has_probability(*nodes: Node) -> bool:
    """As p(y | x), whose form is the author's model."""
    pairs = (p for node in nodes for e in walk(node) for p in itertools.pairwise(args_of(e, "*")))
    return any(
        getattr(head, "name", "") in ("p", "P") and re.search(r"\||\\mid", bracket.span.text)
        for head, bracket in pairs
        if len(args_of(bracket, "(")) > 1
    )


def is_case(node: Node) -> bool:
    """Whether it reads as a case, such as alpha_i = C or u > 0, rather than as a result."""
    if not isinstance(node, Chain):
        return False
    if any(isinstance(each, Derivative | Optimum | Unreadable) for each in walk(node)):
        return False
    if set(node.ops) <= ORDERS | {"!="}:
        return True
    subject = (args_of(node.parts[0], "|", "||") or node.parts)[0]
    values = node.parts[1:]
    is_fixed = not any(name.subscripts for name in names_in(*values)) and not any(
        isinstance(each, Reduce | Piecewise) or is_op(each, "T", "prime", "^", "sign")
        for v in values
        for each in walk(v)
    )
    return node.ops == ("=",) and isinstance(subject, Name) and is_fixed

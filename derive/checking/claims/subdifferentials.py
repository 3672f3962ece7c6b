"""A subdifferential of a function of one number, or of one entry, is an interval."""

from __future__ import annotations

from collections.abc import Iterator

from derive.checking.context.obligations import Blame, Claim, Obligation
from derive.semantics.notes.trees import difference, for_all, number, op, relation, replaced, symbol
from derive.syntax.nodes import Derivative, Name, Node, Reduce, args_of, walk


def obligations(claim: Claim) -> Iterator[Obligation]:
    slope = _slope(claim.sides[0]) if claim.sign == "=" else None
    if not slope or not any(len(args_of(each, "[")) == 2 for each in walk(claim.sides[1])):
        return
    (body, variable), span = slope, claim.node.span
    if claim.sides[1].indices and not variable.subscripts:
        variable = Name(span, variable.spelling, (symbol(claim.sides[1].indices[0], span),))

    def one_sided(step: Node) -> Node:
        moved = op("at", body, relation(variable, "=", op("+", variable, step)))
        quotient = op("/", op("(", difference(moved, op("(", body))), step)
        return op("fixed", op("limit", quotient, length, number(0, span)))

    def goals(node: Node) -> list[Reduce]:
        """Its ends are the derivatives from the left and from the right."""
        ends = [_at_end(node.children[1], k) for k in (0, 1)]
        pairs = zip(derivatives, (op("min", *ends), op("max", *ends)), strict=True)
        return [for_all(relation(own, "=", end), claim.ranges) for own, end in pairs]

    length = symbol("step length", span)
    derivatives = one_sided(op("neg", length)), one_sided(length)
    yield Obligation(goals, blame=Blame.OMISSION, role="subdifferential")


def _slope(node: Node) -> tuple[Node, Name] | None:
    """What it differentiates, and by which symbol."""
    body, *_ = args_of(node, "gradient") or (node,)
    by = (
        node.by
        if isinstance(node, Derivative)
        else (args_of(body, "call")[1:] if body is not node else ())
    )
    body = node.body if isinstance(node, Derivative) else body
    return (body, by[0]) if len(by) == 1 and isinstance(by[0], Name) else None


def _at_end(node: Node, k: int) -> Node:
    return replaced(node, lambda n: op("(", ends[k]) if len(ends := args_of(n, "[")) == 2 else None)

"""An expression that stands alone, after words that announce a gradient."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from derive.checking.context.obligations import Blame, Claim, Obligation
from derive.semantics.notes.trees import for_all, has_derivative, op, relation
from derive.syntax.nodes import Derivative, Node, Optimum, Reduce


def obligations(claim: Claim) -> Iterator[Obligation]:
    node, record = claim.node, claim.record
    if claim.sign or "gradient" not in claim.words.lead or isinstance(node, Optimum):
        return
    own = claim.symbols - record.context.notation.sizes
    fitting = (each for each in record.objectives[:-5:-1] if own and own <= each.symbols)
    for objective in [] if has_derivative(node) else [*fitting][:2]:
        for variable in [*objective.differentiated, *objective.parameters][:2]:
            slope = Derivative(node.span, objective.node, (variable,))
            yield Obligation(partial(_goals, slope), blame=Blame.SLIP, role="derivative")


def _goals(slope: Node, node: Node) -> list[Reduce]:
    return [for_all(relation(op("fixed", slope), "=", node))]

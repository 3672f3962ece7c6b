"""Whether a problem classifies: each row's score is multiplied by a label of either sign."""

from __future__ import annotations

from sympy import Mul, Symbol

from derive.algebra import Entry, mentions, walk
from derive.duality.results import Derivation


def labels_of(derivation: Derivation) -> str | None:
    """The data vector that holds the labels."""
    score, problem = derivation.score, derivation.problem
    if score is None:
        return None
    residuals = (constraint.relation.residual for constraint in derivation.split.constraints)
    products = (node for residual in residuals for node in walk(residual) if isinstance(node, Mul))
    for product in (p for p in products if mentions(p, [Symbol(score.data)])):
        for factor in (f for f in product.args if isinstance(f, Entry)):
            quantity = problem.quantities.get(factor.base.name)
            if quantity and quantity.role == "data" and quantity.axes == (score.row.range,):
                open_sign = not quantity.members and problem.facts.sign(factor) is None
                if open_sign or set(quantity.members) == {-1, 1}:
                    return quantity.name
    return None

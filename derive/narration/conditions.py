"""The conditions and rules that the report displays, as relations that can be evaluated."""

from __future__ import annotations

from collections.abc import Iterator

from sympy import Add, Expr

from derive.algebra import Relation, assignment, free_indices, substitute, total
from derive.duality import results
from derive.narration.context import ReportContext


def stationarity(derivation: results.Derivation, block: results.Block) -> list[Relation]:
    """A zero gradient or, at a kink, that the variable's terms reach their infimum."""
    if block.gradient is not None:
        return [Relation(block.gradient, "=")]
    shared = ReportContext(derivation).companions[block.name]
    owner = shared[0]
    linear = (total(each.coefficient * each.entry, *free_indices(each.entry)) for each in shared)
    reached = Relation(Add(*(term.expr for term in owner.terms), *linear), "=", owner.value)
    return [reached, *owner.conditions]


def has_condition(block: results.Block) -> bool:
    """Whether the block's stationarity can be stated as a relation.

    A kink beside an abstract function, or an L0 term, leaves neither gradient nor infimum.
    """
    return block.kind != "open" or block.gradient is not None


def kkt(derivation: results.Derivation) -> Iterator[Relation]:
    """The KKT conditions: stationarity, primal and dual feasibility, and complementarity."""
    for block in derivation.blocks:
        yield from stationarity(derivation, block)
    yield from derivation.split.problem.constraints
    yield from derivation.split.signs
    for cone in derivation.split.cones:
        yield from cone.slackness
    for each in derivation.slackness:
        yield Relation(each.multiplier * each.residual, "=")


def updated(update: results.Update) -> Expr:
    """The entry's value after one step."""
    if update.prox is None or update.point is None:
        return update.moved
    return substitute(update.prox, assignment(update.point, update.moved))

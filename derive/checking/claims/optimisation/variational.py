"""What holds between an optimal point and any feasible one, such as ∇f(a)^T (x - a) >= 0."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

from derive.checking.claims.identities import RELATIONS
from derive.checking.context.models import Model
from derive.checking.context.obligations import Claim, Obligation
from derive.semantics.notes.conventional import centre_of
from derive.semantics.notes.trees import (
    difference,
    for_all,
    number,
    op,
    relation,
    replaced,
    respelled,
)
from derive.syntax.nodes import Name, Node, Reduce, args_of, walk


def obligations(claim: Claim) -> Iterator[Obligation]:
    """The optimal point is the one at which the gradient is taken."""
    calls = (each.children[0] for each in walk(claim.node) if args_of(each, "gradient"))
    points = {point for call in calls for point in args_of(call, "call")[1:]}
    if claim.is_in_differentiation and claim.sign == "=" and claim.definitions:
        return  # at an optimum, any slope is as good as another
    if claim.sign not in RELATIONS or len(points) != 1 or "optimal" not in claim.words.passage:
        return
    (point,) = points
    for stated in claim.record.models[-1:]:
        variable, *more = stated.problem.variables
        others = claim.symbols - (stated.symbols - stated.variables) - {getattr(point, "name", "")}
        others -= _step_lengths(claim)
        if more or len(others) > 1 or not isinstance(point, Name):
            return
        model, feasible = _with_a_convex_set(stated), respelled(variable, suffix="feasible")
        if not model.constraints:
            return
        swaps = dict.fromkeys(others, feasible) | {point.name: variable}

        def goals(node: Node, swaps: dict[str, Name] = swaps) -> list[Reduce]:
            return [for_all(_swapped(node, swaps))]

        beside = (_swapped(each, {variable.name: feasible}) for each in model.feasibility)
        yield Obligation(
            goals,
            (*model.optimality, *(beside if others else ())),
            role="optimality",
            definitions=model.frozen,
            mode=model.mode,
            variables=frozenset([variable.name, feasible.name]),
            is_solved=True,
        )


def _step_lengths(claim: Claim) -> set[str]:
    """The s of s ∇f(a)."""
    pairs = (pair for each in walk(claim.node) for pair in pairwise(args_of(each, "*")))
    return {
        one.name for one, other in pairs if isinstance(one, Name) and args_of(other, "gradient")
    }


def _swapped(node: Node, swaps: dict[str, Name]) -> Any:
    def swap(each: Node) -> Node | None:
        if not isinstance(each, Name) or each.name not in swaps:
            return None
        return replace(each, spelling=swaps[each.name].spelling)

    return replaced(node, swap)


def _with_a_convex_set(model: Model) -> Model:
    """A ball stands in for a set that has only a name."""
    problem = model.problem
    if not problem.sets:
        return model
    span = problem.optimum.span
    away = op("||", difference(problem.variables[0], centre_of(problem.sets[0])))
    inside = for_all(relation(op("^", away, number(2, span)), "<=", 1))
    optimum = replace(problem.optimum, under=(*problem.optimum.under, inside))
    return Model(replace(problem, optimum=optimum), model.context)

"""A variable that occurs only squared gives way to its square."""

from __future__ import annotations

from dataclasses import replace

from sympy import Basic, Expr, S, Symbol, sqrt

from derive.algebra import Entry, Relation, base_of, entry, mentions, rebuild
from derive.duality.dual_problem.drafts import is_sign
from derive.duality.linear import indices_of
from derive.duality.naming import Namer
from derive.duality.results import Assignment
from derive.problem import Problem

SQUARES = ("s", "t", "r", "q", "u")


def with_squares(problem: Problem) -> tuple[Problem, tuple[Assignment, ...]]:
    """The problem in the squares, each at least 0, and the roots that lead back."""
    roots = []
    for name in problem.variables:
        quantity = problem.quantities[name]
        is_entrywise = quantity.shown == len(quantity.axes) and not quantity.structure
        is_held = any(mentions(c.residual, [quantity.symbol]) for c in problem.constraints)
        if is_entrywise and is_held and (found := _substituted(problem, name)):
            problem = found[0]
            roots.append(found[1])
    return problem, tuple(roots)


def _substituted(problem: Problem, name: str) -> tuple[Problem, Assignment] | None:
    old, target = Symbol(name), problem.entry(name)
    square = replace(problem.quantities[name], spelling=Namer(problem).free(SQUARES))
    new = entry(square.symbol, *indices_of(target))

    def put(expr: Basic) -> Expr:
        if (
            expr.is_Pow
            and isinstance(expr.base, Symbol | Entry)
            and base_of(expr.base) == old
            and expr.exp.is_even
        ):
            return entry(square.symbol, *indices_of(expr.base)) ** (expr.exp / 2)
        return rebuild(expr, put)

    def is_own_sign(relation: Relation) -> bool:
        sign = relation.mirrored() if relation.left == 0 else relation
        return (
            is_sign(sign)
            and base_of(sign.left) == old
            and len({*sign.indices}) == len(indices_of(target))
        )

    sign = Relation(new, ">=", S.Zero, indices_of(new))
    constraints = [
        replace(sign, span=c.span) if is_own_sign(c) else c.map(put) for c in problem.constraints
    ]
    objective = put(problem.objective)
    if any(mentions(part, [old]) for part in (objective, *(c.residual for c in constraints))):
        return None
    changed = replace(
        problem.with_quantities(square),
        objective=objective,
        constraints=tuple(constraints if sign in constraints else [*constraints, sign]),
        variables=tuple(square.name if each == name else each for each in problem.variables),
    )
    quantities = {key: each for key, each in changed.quantities.items() if key != name}
    return replace(changed, quantities=quantities), Assignment(target, sqrt(new))

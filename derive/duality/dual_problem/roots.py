"""A dual without the square roots of matrices that splitting a quadratic form brought in.

If a multiplier m occurs only as P^(1/2) m and as |m|^2, its part in the null space of P is best
at zero. So m = P^(1/2) u for some u, and the two become P u and u^T P u.
"""

from __future__ import annotations

from dataclasses import replace

from sympy import Basic, Expr, Mul, S, Symbol

from derive.algebra import (
    Entry,
    MatrixPower,
    Monomial,
    Over,
    Sum,
    assignment,
    at,
    entry,
    free_indices,
    mentions,
    monomials,
    rebuild,
    reindex,
    substitute,
    tidy,
    total,
    uses,
)
from derive.atoms import Scope
from derive.duality.convexity import is_convex
from derive.duality.dual_problem.assembly import restricted
from derive.duality.naming import ARGUMENTS, Namer
from derive.duality.results import Assignment
from derive.problem import Problem


def without_roots(
    dual: Problem, whole: Problem, stated: Problem
) -> tuple[Problem, tuple[Assignment, ...]]:
    """The dual, and each multiplier that left it. `whole` knows all letters that are taken."""
    formulas = []
    for name in dual.variables if not _roots(stated) else ():
        taken = whole.with_quantities(*dual.quantities.values())
        if dual.quantities[name].axes and (found := _replaced(dual, name, Namer(taken))):
            dual = found[0]
            formulas.append(found[1])
    return dual, tuple(formulas)


def _roots(problem: Problem) -> set[MatrixPower]:
    parts = (problem.objective, *(c.residual for c in problem.constraints))
    return {each for part in parts for each in part.atoms(MatrixPower) if each.power == S.Half}


def _matrix_beside(dual: Problem, target: Entry) -> Over | None:
    """The P of P^(1/2) m, in the indices of `target`."""
    parts = (dual.objective, *(c.residual for c in dual.constraints))
    for term in (m for part in parts for s in part.atoms(Sum) for m in _products(s, dual)):
        own = [f for f in term if isinstance(f, Entry) and f.base == target.base]
        roots = (f for f in term if isinstance(f, MatrixPower) and f.power == S.Half)
        for root in (f for f in roots if own and own[0].indices[-1] in f.indices):
            return reindex(root.matrix, dict(zip(own[0].indices, target.indices, strict=True)))
    return None


def _products(expr: Sum, dual: Problem) -> list[tuple[Expr, ...]]:
    is_linear = Scope(dual.unknowns, dual.facts).affine(expr) and expr.has(MatrixPower)
    return [term.factors for term in monomials(expr, dual.facts)] if is_linear else []


def _replaced(dual: Problem, name: str, namer: Namer) -> tuple[Problem, Assignment] | None:
    target = dual.entry(name)
    matrix = _matrix_beside(dual, target)
    if matrix is None or not {*free_indices(matrix)} <= {*target.indices[:-1]}:
        return None
    new = replace(dual.quantities[name], spelling=namer.free(ARGUMENTS))
    *family, r = target.indices
    c = r.fresh()
    value = total(MatrixPower(matrix, S.Half, r, c) * entry(new.symbol, *family, c), c)
    scope, values = Scope(dual.unknowns | {new.symbol}, dual.facts), assignment(target, value)
    others: list[Monomial] = []  # the other uses of the multiplier, which forbid the change

    def put(expr: Basic) -> Expr:
        if not mentions(expr, [target.base]):
            return expr
        if (
            isinstance(expr, Sum)
            and (form := _as_form(expr, target, matrix, new.symbol)) is not None
        ):
            return form
        if isinstance(expr, Expr) and not isinstance(expr, Over) and scope.affine(expr):
            changed = tidy(substitute(expr, values), scope.unknowns, scope.facts)
            terms = monomials(changed, scope.facts)
            others.extend(
                t for t in terms if mentions(t.product, [new.symbol]) and t.product.has(MatrixPower)
            )
            return changed
        return rebuild(expr, put)

    variables = [new.name if each == name else each for each in dual.variables]
    changed = replace(
        dual.with_quantities(new),
        objective=put(dual.objective),
        constraints=tuple(each.map(put) for each in dual.constraints),
    )
    changed = restricted(changed, variables)
    return (changed, Assignment(target, value)) if not others and is_convex(changed) else None


def _as_form(expr: Sum, target: Entry, matrix: Over, new: Symbol) -> Expr | None:
    """u^T P u for |m|^2, with any weight that is the same along m."""
    for factor in Mul.make_args(expr.body):
        own, power = factor.as_base_exp()
        if not (isinstance(own, Entry) and own.base == target.base and power == 2):
            continue
        *family, r = own.indices
        rest, c = expr.body / factor, r.fresh()
        if r in expr.indices and not uses(rest, [r]) and not mentions(rest, [target.base]):
            middle = at(
                reindex(matrix, dict(zip(target.indices, own.indices, strict=True))), (r, c)
            )
            form = total(entry(new, *family, r) * total(middle * entry(new, *family, c), c), r)
            return total(rest * form, *(i for i in expr.indices if i != r))
    return None

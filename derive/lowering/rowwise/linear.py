"""How the weights and scalars enter: through one matrix, and through a penalty on each."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sympy import Add, Dummy, Expr, S, Symbol, factor_terms, oo

from derive.algebra import (
    Abs,
    Delta,
    Entry,
    Facts,
    Max,
    base_of,
    canonical,
    derivative,
    equal,
    free_indices,
    monomials,
    positive_part,
    reindex,
    split_factors,
    total,
    walk,
)
from derive.atoms import Scope, Term
from derive.duality.results import Assignment, Constraint
from derive.lowering.algorithms import NotApplicable
from derive.lowering.rowwise.layout import Layout, at_zero


@dataclass(frozen=True)
class Slopes:
    """The function of z that is the most of a z - curvature a^2 / 2 over lower <= a <= upper."""

    curvature: Expr = S.Zero
    lower: Expr = -oo
    upper: Expr = oo


@dataclass(frozen=True)
class Penalty:
    """ridge t^2 / 2 + max(lower t, upper t), where t is `entry`."""

    entry: Expr
    ridge: Expr = S.Zero
    lower: Expr = S.Zero
    upper: Expr = S.Zero

    @property
    def kinked(self) -> bool:
        return self.lower != self.upper


def slopes_of(term: Term, facts: Facts) -> Slopes | None:
    """Read off an atom's conjugate, if that is a square or zero on an interval."""
    if len(term.atom.operands) != 1:
        return None
    v = Dummy("v")
    scope = Scope(frozenset([v]), facts)
    conjugate = term.atom.conjugate([v], term.weight, scope)
    slope = derivative(conjugate.value, v)
    if scope.degree(conjugate.value) > 2 or at_zero(slope, [v]) != 0:
        return None
    found = Slopes(derivative(slope, v))
    for relation in conjugate.domain:
        low, high = relation.left, relation.right
        if relation.op == ">=" and low == v:
            found = replace(found, lower=high)
        elif relation.op == "<=" and low in (v, Abs(v)):
            found = replace(found, lower=found.lower if low == v else -high, upper=high)
        else:
            return None
    return found


def quotient(above: Expr, below: Expr, facts: Facts) -> Expr | None:
    """above / below, unless that divides by something that may be zero."""
    if above == 0 or below == 0:
        return None if below == 0 else S.Zero
    known = _divisors(above) | _divisors(below)
    result = factor_terms(factor_terms(above) / factor_terms(below))
    return canonical(result, facts) if all(map(facts.nonzero, _divisors(result) - known)) else None


def _divisors(expr: Expr) -> set[Expr]:
    return {node.base for node in walk(expr) if node.is_Pow and node.exp.is_negative}


def matrix_of(layout: Layout, parts: Sequence[Expr]) -> Expr:
    """The entry, by row and column, that multiplies the weights in all these affine parts."""
    found = [matrix for matrix, _ in (_on_weights(layout, part) for part in parts) if matrix != 1]
    stored = any(
        isinstance(node, Entry) and set(node.indices) == {layout.row, layout.column}
        for node in walk(found[0] if found else S.One)
    )
    if not stored or found[0].has(Delta) or any(other != found[0] for other in found):
        raise NotApplicable(
            f"{layout.weight.base} does not enter through the rows of one data matrix"
        )
    return found[0]


def _on_weights(layout: Layout, affine: Expr) -> tuple[Expr, Expr]:
    """The slope in a weight as a product: of an entry of a matrix, and of a factor of the row."""
    factor, matrix = split_factors(
        factor_terms(layout.slope(affine, layout.weight)), [layout.column]
    )
    return (-matrix, -factor) if matrix.could_extract_minus_sign() else (matrix, factor)


def factors_in(layout: Layout, affine: Expr) -> tuple[Expr, ...]:
    """What multiplies the row's product with the weights, and what multiplies each scalar."""
    of_scalars = (layout.slope(affine, scalar) for scalar in layout.scalars)
    return _on_weights(layout, affine)[1], *of_scalars


def row_share(layout: Layout, matrix: Expr, linear: Expr) -> Expr:
    """The part of the weights' linear cost that is sum_i g_i x_i, as g_i."""
    share, facts = S.Zero, layout.problem.facts
    for term in monomials(derivative(linear, layout.weight), facts):
        if [index.range for index in term.bound] == [layout.row.range]:
            rest, entry = split_factors(
                reindex(term.product, {term.bound[0]: layout.row}), [layout.column]
            )
            share += rest if equal(entry, matrix, facts) else 0
    return share


def penalties_of(layout: Layout, linear: Expr) -> tuple[Penalty, ...]:
    """The weights' penalty and then each scalar's. `linear` is the objective's affine part."""
    found = []
    for entry in layout.coefficients:
        cost = layout.slope(linear, entry)
        penalty = Penalty(entry, S.Zero, cost, cost)
        for term in layout.penalties:
            if layout.among(term.expr, [entry]):
                penalty = _with_term(layout, penalty, term)
        for bound in layout.bounds:
            # A shifted scalar's bound is left to the certificate.
            if layout.among(bound.form.expr, [entry]) and not _is_shifted(layout, entry):
                side = "lower" if bound_sign(layout, bound, entry) > 0 else "upper"
                penalty = replace(penalty, **{side: -oo if side == "lower" else oo})
        if penalty.lower == -oo and penalty.upper == oo:
            raise NotApplicable(f"{base_of(entry)} is bounded on both sides")
        found.append(penalty)
    return tuple(found)


def _is_shifted(layout: Layout, entry: Expr) -> bool:
    return layout.shift is not None and layout.shift.target == entry


def _with_term(layout: Layout, penalty: Penalty, term: Term) -> Penalty:
    entry, facts = penalty.entry, layout.problem.facts
    if _is_square(layout, term):
        slope = derivative(term.expr, entry)
        low = high = at_zero(slope, [entry])
        penalty = replace(penalty, ridge=penalty.ridge + layout.slope(slope, entry))
    else:
        slopes, rate = slopes_of(term, facts), layout.slope(term.atom.u, entry)
        if not slopes or slopes.curvature != 0 or at_zero(term.atom.u, [entry]) != 0:
            what = f"the {term.atom.name} in {base_of(entry)}"
            raise NotApplicable(f"{what} is neither a square nor a kink at zero")
        ends = rate * slopes.lower, rate * slopes.upper
        if sign := facts.sign(rate):
            low, high = ends[::sign]
        elif slopes.lower == -slopes.upper:
            low, high = Abs(rate) * slopes.lower, Abs(rate) * slopes.upper
        else:
            raise NotApplicable(f"the sign of {base_of(entry)} in the {term.atom.name} is unknown")
    return replace(penalty, lower=penalty.lower + low, upper=penalty.upper + high)


def bound_sign(layout: Layout, bound: Constraint, entry: Expr) -> int:
    """1 for entry >= 0 and -1 for entry <= 0."""
    rate, facts = layout.slope(bound.form.affine, entry), layout.problem.facts
    plain = not (bound.form.terms or bound.is_equality) and at_zero(bound.form.affine, [entry]) == 0
    if not (plain and facts.nonzero(rate) and (sign := facts.sign(rate))):
        raise NotApplicable(f"the constraint on {base_of(entry)} is more than a sign")
    return -sign


def own_multipliers(layout: Layout, lagrangian: Expr) -> list[Assignment]:
    """The multipliers of copies and of signs. In turn, each cancels what it can of the slope in its
    variable at zero. `lagrangian` is linear, and holds all but the penalties and these constraints.
    """
    lagrangian += Add(
        *(total(t.expr, *free_indices(t.expr)) for t in layout.penalties if _is_square(layout, t))
    )
    found = []
    for constraint, term in (*layout.copies, *((bound, None) for bound in layout.bounds)):
        form = constraint.form.affine
        (entry,) = layout.among(constraint.form.expr, layout.coefficients)
        if constraint.form.terms:
            raise NotApplicable(f"the constraint on {base_of(entry)} is more than a sign")
        slope = -at_zero(layout.slope(lagrangian, entry), [entry])
        if term:
            own = _with_term(layout, Penalty(entry), term)
            value = Max(own.lower, -Max(-slope, -own.upper)) / layout.slope(form, entry)
        else:
            value = positive_part(slope / layout.slope(form, entry))
        found.append(Assignment(constraint.multiplier, value))
        lagrangian += total(constraint.multiplier * form, *entry.args[1:])
    return found


def _is_square(layout: Layout, term: Term) -> bool:
    return layout.scope.degree(term.expr) == 2


def require_kernel_form(layout: Layout, data: str, matrix: Expr, penalty: Penalty) -> None:
    """Under a kernel the weights must be a combination of the rows, with one ridge for all."""
    stored = matrix == Entry(Symbol(data), layout.row, layout.column)
    if not stored or penalty.kinked or penalty.lower != 0 or free_indices(penalty.ridge):
        raise NotApplicable(
            f"under a kernel the only term in {layout.weight.base} must be its square"
        )

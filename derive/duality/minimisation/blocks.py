"""Minimise the Lagrangian over each variable alone."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sympy import Add, Dummy, Expr, Mul, Pow, S, log

from derive.algebra import (
    Max,
    Over,
    Relation,
    at,
    base_of,
    derivative,
    matrix_power,
    mentions,
    reindex,
    substitute,
    total,
)
from derive.atoms import Conjugate, QuadraticForm, Scope, Square, Term, definiteness
from derive.duality.linear import at_zero, indices_of, linear_in, neat, renamed, summed
from derive.duality.results import Block, Kind, Split


@dataclass(frozen=True)
class Parts:
    """The minimised Lagrangian, as an affine part and terms whose weights hold the multipliers."""

    affine: Expr
    terms: tuple[Term, ...]


def parts_of(split: Split) -> Parts:
    """The Lagrangian as an affine part and weighted atoms."""
    affine, terms = [split.objective.affine], list(split.objective.terms)
    for constraint in split.constraints:
        indices, multiplier = constraint.indices, constraint.multiplier
        affine.append(total(multiplier * constraint.form.affine, *indices))
        for term in constraint.form.terms:
            terms.append(
                replace(term, weight=multiplier * term.weight, indices=indices + term.indices)
            )
    return Parts(Add(*affine), tuple(terms))


def gathered(term: Term) -> Term:
    """With the indices that the atom lacks summed into the weight."""
    outer = tuple(i for i in term.indices if i in term.atom.outer)
    return replace(
        term, weight=total(term.weight, *(i for i in term.indices if i not in outer)), indices=outer
    )


def slope_of(term: Term, target: Expr) -> Expr | None:
    """The derivative by the chain rule, with the atom's own slopes. None at a kink."""
    atom, slopes = term.atom, term.atom.slopes()
    if not mentions(atom.value(), [base_of(target)]):
        return S.Zero
    if slopes is None:
        return None
    fresh = {i: i.fresh() for i in (*term.indices, *atom.inner)}
    parts = []
    for slope, operand in zip(slopes, atom.operands, strict=True):
        inner = derivative(reindex(operand, fresh), target)
        indices = [fresh[i] for i in (*term.indices, *atom.inner_of(operand))]
        parts.append(total(reindex(term.weight * slope, fresh) * inner, *indices))
    return Add(*parts)


def minimise(
    entries: Sequence[Expr], coefficients: Sequence[Expr], terms: Sequence[Term], scope: Scope
) -> list[Block]:
    """The blocks of the variables that share `terms`. `scope` has the multipliers as unknowns."""
    entry, coefficient = entries[0], coefficients[0]
    block = Block("linear", entry, coefficient, tuple(terms), S.Zero)
    if not terms:
        return [replace(block, conditions=(Relation(coefficient, "=", order=indices_of(entry)),))]
    if any(isinstance(term.atom, QuadraticForm) for term in terms):
        return [_quadratic_form(block, scope)]
    first = gathered(terms[0])
    linear = linear_in(first.atom.u, base_of(entry))
    if len(terms) > 1 or (
        isinstance(first.atom, Square) and linear and {*linear.indices} != {*first.indices}
    ):
        return [_squares(block, scope)]
    return _conjugate(entries, coefficients, first, scope)


def _divisor(weight: Expr, scope: Scope) -> Expr | None:
    return None if scope.facts.positive(weight) else weight


def _conjugate(
    entries: Sequence[Expr], coefficients: Sequence[Expr], term: Term, scope: Scope
) -> list[Block]:
    """The least c f(a x + d) + l x is -(c f)*(-l / a) - l d / a."""
    atom, weight = term.atom, neat(term.weight, scope)
    duals, shifts, lines = [], [], []
    for entry, coefficient, operand in zip(entries, coefficients, atom.operands, strict=True):
        linear = linear_in(operand, base_of(entry))
        assert linear
        slope = renamed(coefficient, indices_of(entry), linear.indices) / linear.slope
        duals.append(neat(-slope, scope))
        shifts.append(total(-slope * linear.rest, *linear.indices))
        lines.append(linear)
    conjugate = atom.conjugate(duals, weight, scope)
    masks = [
        f for f in Mul.make_args(weight) if indices_of(f)[1:] and base_of(f) in scope.facts.binary
    ]
    is_masked = isinstance(atom, Square) and len(masks) == 1 and not scope.varies(weight)
    if is_masked:  # where the mask is 0 the terms are linear, and nothing is divided by it
        inside = atom.conjugate(duals, weight / masks[0], scope).value
        conjugate = Conjugate(masks[0] * inside, (Relation((1 - masks[0]) * duals[0], "="),))
    value = summed(-conjugate.value, term.indices, scope) + Add(*shifts)
    order = (*lines[0].indices, *term.indices, *atom.inner)
    conditions = tuple(replace(relation, order=order) for relation in conjugate.domain)
    kind: Kind = "quadratic" if isinstance(atom, Square) and not is_masked else "conjugate"
    blocks = [
        Block(kind, e, l, (term,), S.Zero) for e, l in zip(entries, coefficients, strict=True)
    ]
    blocks[0] = replace(blocks[0], value=value, conditions=conditions)
    if is_masked:
        return blocks
    back = dict(zip(lines[0].indices, indices_of(entries[0]), strict=True))
    slopes, v = atom.slopes(), Dummy()
    generic = atom.conjugate([v] * len(duals), weight, scope).value if not atom.inner else S.Zero
    if slopes and len(slopes) == 1 and not atom.inner and not slopes[0].has(Max):
        # The conjugate's slope inverts the atom's, where that is strictly increasing.
        best = (substitute(derivative(generic, v), {v: duals[0]}) - lines[0].rest) / lines[0].slope
        blocks[0] = replace(blocks[0], minimiser=neat(reindex(best, back), scope))
    if (best := atom.maximiser(duals[0], weight)) is not None and not scope.varies(weight):
        best = (best - lines[0].rest) / lines[0].slope
        blocks[0] = replace(blocks[0], minimiser=neat(reindex(best, back), scope))
    c = Dummy()
    generic = atom.conjugate(duals, c, scope).value
    divides = any(p.base == c and scope.facts.positive(-p.exp) for p in generic.atoms(Pow))
    if divides or generic.has(log(c)):
        blocks[0] = replace(blocks[0], divisor=_divisor(reindex(weight, back), scope))
    return blocks


def _polynomial(block: Block) -> tuple[Expr, Expr, Expr]:
    """The block's gradient, and its gradient and value where the variable is zero."""
    gradient = Add(block.coefficient, *(slope_of(term, block.entry) for term in block.terms))
    whole = Add(*(term.expr for term in block.terms))
    return gradient, at_zero(gradient, [block.entry]), at_zero(whole, [block.entry])


def _squares(block: Block, scope: Scope) -> Block:
    """The least q x^2 + l x is -l^2 / (4 q), entry by entry."""
    _, linear, constant = _polynomial(block)
    weights = []
    for term in block.terms:
        line = linear_in(term.atom.u, base_of(block.entry))
        assert line
        others = [i for i in term.indices if i not in line.indices]
        weight = total(term.weight * line.slope**2, *others)
        weights.append(renamed(weight, line.indices, indices_of(block.entry)))
    weight, linear = neat(Add(*weights), scope), neat(linear, scope)
    value = constant - total(linear**2 / weight, *indices_of(block.entry)) / 4
    return replace(
        block,
        kind="quadratic",
        value=value,
        minimiser=-linear / weight / 2,
        divisor=_divisor(weight, scope),
    )


def _quadratic_form(block: Block, scope: Scope) -> Block:
    """The least x^T H x / 2 + l^T x is -l^T H^-1 l / 2. A singular H keeps x, with H x + l = 0."""
    *family, r = indices_of(block.entry)
    c, x = r.fresh(), base_of(block.entry)
    gradient, linear, constant = _polynomial(block)
    line = linear_in(block.terms[0].atom.u, x)
    assert line
    shift = S.Zero
    hessian = Over(derivative(gradient, reindex(block.entry, {r: c})), r, c)
    weight = gathered(block.terms[0]).weight if len(block.terms) == 1 else S.One
    weight = renamed(weight, line.indices, (*family, r))
    unit = Over(hessian.body / weight, r, c)
    if not scope.varies(weight) and (
        not scope.facts.positive(weight) or definiteness(unit, scope.facts) != "definite"
    ):
        curvature = total(block.entry * at(hessian, (r, c)) * reindex(block.entry, {r: c}), r, c)
        curvature, condition = (
            total(curvature, *family),
            Relation(gradient, "=", order=(*family, r)),
        )
        return replace(block, kind="stays", value=constant - curvature / 2, conditions=(condition,))
    if len(block.terms) == 1:  # keep the centre of (x - d)^T P (x - d) apart
        shift = renamed(line.root, line.indices, (*family, r))
        linear, constant = block.coefficient, total(total(block.coefficient * shift, r), *family)
    linear = neat(linear, scope)
    step = matrix_power(unit, S.NegativeOne, r, c) * reindex(linear, {r: c}) / weight
    value = constant - total(total(linear * step, r, c), *family) / 2
    return replace(
        block,
        kind="quadratic",
        value=value,
        minimiser=shift - total(step, c),
        divisor=_divisor(weight, scope),
    )

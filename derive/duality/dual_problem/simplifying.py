"""From the dual function to the dual problem: remove each multiplier whose best value is known."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from sympy import Add, Expr, Mul, S, Symbol, exp, log, sqrt

from derive.algebra import (
    Abs,
    Cases,
    Condition,
    Determinant,
    Entry,
    Index,
    MatrixPower,
    MaxOver,
    OfMatrix,
    Over,
    Relation,
    Semidefinite,
    Sign,
    Sum,
    assignment,
    base_of,
    derivative,
    equal,
    is_symmetric_in,
    mentions,
    positive_part,
    rebuild,
    substitute,
    total,
    uses,
)
from derive.duality.dual_problem.drafts import Draft, key_of
from derive.duality.linear import Linear, balanced, indices_of, linear_in, neat, renamed
from derive.duality.results import Assignment, Simplification

Move = tuple[Draft, Simplification]


def simplify(draft: Draft, is_concave: Callable[[Draft], bool]) -> Iterator[Move]:
    """Each simpler draft, with its step. A step must leave the draft provably concave."""
    while len(draft.entries) > 1:
        moves = (rule(draft, entry) for rule in RULES for entry in reversed(draft.entries))
        sound = (m for m in moves if m and _keeps_symmetry(m[1].eliminated, draft))
        move = next((m for m in sound if (m[1].rule == "slack" or is_concave(m[0]))), None)
        if move is None:
            return
        old = {key_of(c, draft.facts) for c in draft.constraints}
        new = tuple(c for c in move[0].constraints if key_of(c, draft.facts) not in old)
        draft = move[0]
        yield draft, replace(move[1], gives=new)


def _keeps_symmetry(formula: Assignment | None, draft: Draft) -> bool:
    if formula is None or base_of(formula.target) not in draft.facts.symmetric:
        return True
    return is_symmetric_in(formula.value, indices_of(formula.target), draft.facts)


def on_supports(draft: Draft) -> Iterator[Move]:
    """Each draft with one mask less, with its step.

    A multiplier that stands masked inside a matrix is zero outside the mask, which then goes.
    """
    for target in (entry for entry in draft.entries if indices_of(entry)[1:]):
        parts = (draft.value, *(c.residual for c in draft.constraints))
        products = [
            m for part in parts for f in part.atoms(OfMatrix, Semidefinite) for m in f.atoms(Mul)
        ]
        masks = {
            mask.base for product in products if (mask := _mask_beside(target, product, draft))
        }
        if len(masks) != 1 or base_of(target) in draft.facts.symmetric:
            continue
        mask = Entry(*masks, *indices_of(target))
        inside = assignment(target, mask * target)
        others = (draft.value, *(c.residual for c in draft.about(target)[1]))
        if not all(equal(part, substitute(part, inside), draft.facts) for part in others):
            continue
        outside = Relation((1 - mask) * target, "=", order=indices_of(target))
        unmasked = partial(_unmasked, target, mask.base, draft)
        constraints = (*(c.map(unmasked) for c in draft.constraints), outside)
        value = draft.value.replace(lambda e: isinstance(e, OfMatrix), unmasked)
        draft = replace(draft, value=value, constraints=constraints)
        yield draft, Simplification("support", gives=(outside,))


def _mask_beside(target: Expr, product: Expr, draft: Draft) -> Entry | None:
    entries = [f for f in Mul.make_args(product) if isinstance(f, Entry)]
    own = [e.indices for e in entries if e.base == base_of(target)]
    return next((e for e in entries if e.base in draft.facts.binary and e.indices in own), None)


def _unmasked(target: Expr, name: Symbol, draft: Draft, expr: Expr) -> Expr:
    mask = _mask_beside(target, expr, draft)
    return (
        expr / mask
        if mask and mask.base == name
        else rebuild(expr, partial(_unmasked, target, name, draft))
    )


def _solved(draft: Draft, relation: Relation, target: Expr) -> Assignment | None:
    linear = linear_in(relation.residual, base_of(target))
    if not linear or relation.op != "=" or {*linear.indices} != {*relation.indices}:
        return None
    is_usable = draft.facts.nonzero(linear.slope) and not draft.scope.varies(linear.slope)
    return Assignment(linear.entry, neat(linear.root, draft.scope)) if is_usable else None


def _solved_on_a_subset(draft: Draft, relation: Relation, target: Expr) -> Assignment | None:
    """Where a mask multiplies the whole equality, the multiplier may be 0 outside it."""
    linear = linear_in(relation.residual, base_of(target))
    if not linear or relation.op != "=" or {*linear.indices} != {*relation.indices}:
        return None
    scale, mask = linear.slope.as_coeff_Mul()
    if base_of(mask) not in draft.facts.binary or not equal(
        mask * linear.rest, linear.rest, draft.facts
    ):
        return None
    return Assignment(linear.entry, neat(-linear.rest / scale, draft.scope))


def _slack(draft: Draft, target: Expr) -> Move | None:
    """A multiplier with a sign, in one equality and nowhere else, turns it into an inequality."""
    signed, others = draft.about(target)
    if not signed or len(others) != 1 or mentions(draft.value, [base_of(target)]):
        return None
    (only,) = others
    if formula := _solved(draft, only, target) or _solved_on_a_subset(draft, only, target):
        return draft.without(formula, (only,)), Simplification("slack", (only,), formula)
    linear = linear_in(only.left.args[0], base_of(target)) if isinstance(only.left, Abs) else None
    if not linear or abs(linear.slope) != 1 or {*linear.indices} != {*only.indices}:
        return None
    if draft.scope.varies(only.right) or not draft.facts.nonnegative(only.right):
        return None
    # Some m >= 0 has |e + m| <= r just if e <= r.
    formula = Assignment(linear.entry, positive_part(linear.root))
    bound = balanced(replace(only, left=-linear.root), draft.scope)
    rest = draft.without(replace(formula, value=S.Zero), (only,))
    return replace(rest, constraints=(*rest.constraints, bound)), Simplification(
        "slack", (only,), formula
    )


def _defined(draft: Draft, target: Expr) -> Move | None:
    """An equality gives a multiplier outright."""
    signed, others = draft.about(target)
    for relation in others:
        formula = _solved(draft, relation, target)
        is_alias = formula and isinstance(
            formula.value.as_coeff_Mul()[1], Entry | Symbol | type(S.One)
        )
        if formula and (not signed or is_alias or not draft.scope.varies(formula.value)):
            return draft.without(formula, (relation,)), Simplification(
                "defined", (relation,), formula
            )
    return None


def _bound(draft: Draft, target: Expr) -> Move | None:
    """A multiplier that only lowers the objective sits at its lower bound: 0, or a norm."""
    signed, others = draft.about(target)
    facts = draft.with_signs()
    roots = [each for each in draft.value.atoms(MatrixPower) if each.power != -1]
    kinks = [each for each in draft.value.atoms(OfMatrix) if not isinstance(each, Determinant)]
    if any(mentions(each, [base_of(target)]) for each in roots + kinks):
        return None  # which have no derivative in closed form
    if not signed or not facts.nonnegative(-derivative(draft.value, target)):
        return None
    floors = []
    for relation in others:
        line = linear_in(relation.residual, base_of(target))
        if not line or relation.op == "=" or not line.slope.is_number:
            return None
        if line.slope < 0:
            floors.append((relation, line))
    formula = Assignment(target, S.Zero)
    for relation, line in floors:
        if floors[1:] or draft.scope.affine(line.rest) or not facts.nonnegative(line.rest):
            return None
        extra = [i for i in relation.indices if i not in line.indices]
        formula = Assignment(line.entry, MaxOver(Over(line.root, *extra)) if extra else line.root)
    because = tuple(relation for relation, _ in floors)
    return draft.without(formula, because), Simplification("bound", because, formula)


def _in_one_square(draft: Draft, target: Expr) -> tuple[Expr, Expr, Linear] | None:
    """The term k sum (e - v)^2, its k and its e - v, where that is all the objective has of v."""
    terms = [term for term in Add.make_args(draft.value) if mentions(term, [base_of(target)])]
    scale, square = draft.scope.split(Add(*terms))
    body, indices = (square.body, square.indices) if isinstance(square, Sum) else (square, ())
    line = linear_in(body.base, base_of(target)) if body.is_Pow and body.exp == 2 else None
    if not line or abs(line.slope) != 1 or {*line.indices} != {*indices}:
        return None
    return (terms[0], scale, line) if draft.scope.varies(line.rest) else None


def _orthant(draft: Draft, target: Expr) -> Move | None:
    """The least (e - v)^2 over v >= 0 is the square of [-e]_+."""
    signed, others = draft.about(target)
    found = _in_one_square(draft, target) if signed and not others else None
    if not found:
        return None
    term, scale, line = found
    formula = Assignment(line.entry, positive_part(line.root))
    value = draft.value - term + scale * total(positive_part(-line.root) ** 2, *line.indices)
    sign = Relation(target, ">=")
    return replace(draft, value=value).without(formula), Simplification("ball", (sign,), formula)


def _ball(draft: Draft, target: Expr) -> Move | None:
    """The least |e - v|^2 over |v| <= r is the square of [|e| - r]_+."""
    signed, others = draft.about(target)
    found = _in_one_square(draft, target) if not signed and len(others) == 1 else None
    if not found or others[0].op != "<=" or mentions(others[0].right, [base_of(target)]):
        return None
    (ball,), (term, scale, line) = others, found
    own, inner = _ball_entry(ball.left, base_of(target))
    if own is None or {*indices_of(own)} != {*ball.indices, *inner}:
        return None
    centre, radius = renamed(line.root, line.indices, indices_of(own)), ball.right
    length = sqrt(total(centre**2, *inner)) if inner else Abs(centre)
    outside = centre * radius / length if inner else Sign(centre) * radius
    formula = Assignment(own, Cases((centre, Condition(length, "<=", radius)), (outside,)))
    value = draft.value - term + scale * total(positive_part(length - radius) ** 2, *ball.indices)
    constraints = tuple(Relation(radius, ">=") if c == ball else c for c in draft.constraints)
    rest = replace(draft, value=value, constraints=constraints).without(formula)
    return rest, Simplification("ball", (ball,), formula)


def _ball_entry(size: Expr, symbol: Symbol) -> tuple[Expr | None, tuple[Index, ...]]:
    """The v of |v_j| or of the 2-norm of v, and the indices that the norm runs over."""
    if isinstance(size, Abs) and base_of(size.args[0]) == symbol:
        return size.args[0], ()
    squares, power = size.as_base_exp()
    if power == S.Half and isinstance(squares, Sum):
        inside, power = squares.body.as_base_exp()
        if power == 2 and base_of(inside) == symbol:
            return inside, squares.indices
    return None, ()


def _normaliser(draft: Draft, target: Expr) -> Move | None:
    """The best t in a t - b exp(s t) S has exp(s t) = a / (b s S), which leaves a logarithm."""
    signed, others = draft.about(target)
    terms = [term for term in Add.make_args(draft.value) if mentions(term, [base_of(target)])]
    curved = [term for term in terms if not draft.scope.affine(term)]
    if signed or others or indices_of(target) or len(curved) != 1:
        return None
    straight = linear_in(Add(*terms) - curved[0], target)
    b, series = draft.scope.split(-curved[0])
    if not straight or not isinstance(series, Sum):
        return None
    weight, power = draft.scope.split(series.body)
    line = linear_in(power.args[0], target) if isinstance(power, exp) else None
    if not line or uses(line.slope, series.indices) or not draft.facts.positive(weight * b):
        return None
    share, (shift, rest) = straight.slope / line.slope, line.rest.as_coeff_Add()
    if not draft.facts.positive(share):
        return None
    logarithm = log(share / b) - shift - log(total(weight * exp(rest), *series.indices))
    formula = Assignment(target, logarithm / line.slope)
    best = Add(*(Mul(share, term) for term in Add.make_args(logarithm - 1)))
    value = draft.value - Add(*terms) + straight.rest + best
    return replace(draft, value=value).without(formula), Simplification("normaliser", (), formula)


RULES = (_slack, _defined, _bound, _ball, _orthant, _normaliser)

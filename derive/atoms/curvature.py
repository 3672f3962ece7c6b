"""Prove convexity by the composition rules, or say which term stands in the way."""

from __future__ import annotations

from typing import Literal

from sympy import Add, Expr, Mul, Symbol

from derive.algebra import (
    Cases,
    Determinant,
    Entry,
    MatrixPower,
    Product,
    Relation,
    Semidefinite,
    asymmetric_blocks,
    base_of,
    symbols,
    walk,
)
from derive.atoms.analysis import analyse
from derive.atoms.atom import Atom
from derive.atoms.form import Form, NoAtom, Term
from derive.atoms.library.matrix_inequality import MatrixInequality
from derive.atoms.library.quadratic_form import QuadraticForm, definiteness
from derive.atoms.scope import Scope

Need = (
    Relation | tuple[Symbol, Literal["symmetric", "semidefinite", "definite"]]
)  # a bound, or a matrix with its definiteness


class NotConvex(Exception):
    """`expr` is the term. Unless `certain`, it is only not proved: `unless` may settle it."""

    def __init__(self, expr: Expr, why: str, certain: bool = False, unless: tuple[Need, ...] = ()):
        super().__init__(why)
        self.expr, self.why, self.certain, self.unless = expr, why, certain, unless


def convex_form(expr: Expr, scope: Scope, counts: bool = False) -> tuple[Form, list[Relation]]:
    """The atoms of a convex expression, and what their domains ask of the data.

    With `counts`, an atom that is not convex may stand at the top, with a weight >= 0.
    """
    try:
        form = analyse(expr, scope)
    except NoAtom as error:
        raise _unrecognised(error.expr, scope) from None
    needs = [need for term in form.terms for need in _require(term, scope, counts)]
    return form, needs


def _require(term: Term, scope: Scope, counts: bool) -> list[Relation]:
    atom, facts = term.atom, scope.facts
    whole = term.origin or term.expr
    if not (atom.convex or counts):
        raise NotConvex(whole, f"the {atom.name} is not convex", certain=True)
    if not facts.nonnegative(term.weight):
        if facts.sign(term.weight) == -1:
            raise NotConvex(whole, "this term curves the wrong way", certain=True)
        raise NotConvex(
            whole, "the sign of its weight is not known", unless=_signs_needed(term.weight, scope)
        )
    if isinstance(atom, QuadraticForm) and not definiteness(atom.matrix, facts):
        (matrix,) = atom.parameters
        inverse = isinstance(matrix, MatrixPower)
        entries = [node for node in walk(matrix) if isinstance(node, Entry)]
        unless: tuple[Need, ...] = tuple(
            (e.base, "definite" if inverse else "semidefinite") for e in entries if e.indices[1:]
        )
        raise NotConvex(whole, "its matrix is not known to be positive semidefinite", unless=unless)
    if unless := atom.needs(scope):
        raise NotConvex(whole, "its exponent is not known to be above 1", unless=unless)
    _require_symmetric_and_affine(atom, whole, scope)
    needs = [
        r
        for r in atom.domain()
        if not scope.varies(r.residual) and not facts.nonnegative(-r.residual)
    ]
    for k, operand in enumerate(atom.operands):
        if scope.affine(operand):
            continue
        direction = atom.monotonicity(k, scope)
        if not direction:
            raise NotConvex(
                whole, f"the {atom.name} is not monotone, and its argument is not affine"
            )
        try:
            needs += convex_form(direction * operand, scope)[1]
        except NotConvex as inner:
            if not inner.certain:
                raise
            raise NotConvex(
                whole, f"the argument of the {atom.name} curves the wrong way"
            ) from None
    return needs


def _require_symmetric_and_affine(atom: Atom, whole: Expr, scope: Scope) -> None:
    if isinstance(atom, MatrixInequality):
        if curved := [block for block in atom.operands if not scope.affine(block)]:
            why = "a matrix inequality must be affine in the variables, and this is not"
            terms = Add.make_args(curved[0].body)
            raise NotConvex(next(term for term in terms if not scope.affine(term)), why)
        matrices = [Semidefinite(*atom.operands)]
    else:
        matrices = [Semidefinite(atom.array(atom.operands[k])) for k in atom.symmetric]
    for block in (each for matrix in matrices for each in asymmetric_blocks(matrix, scope.facts)):
        entries = (node for node in walk(block.body) if isinstance(node, Entry))
        own = (e.base for e in entries if e.indices[1:] and {*e.indices[-2:]} == {*block.indices})
        unless: tuple[Need, ...] = tuple((name, "symmetric") for name in dict.fromkeys(own))
        raise NotConvex(whole, "its matrix is not known to be symmetric", unless=unless)


def _signs_needed(weight: Expr, scope: Scope) -> tuple[Need, ...]:
    """That each factor of unknown sign is positive, if this makes the weight so."""
    unknown = [factor for factor in Mul.make_args(weight) if scope.facts.sign(factor) is None]
    found = []
    for base in (factor.as_base_exp()[0] for factor in unknown):
        number, rest = base.as_coeff_Add()
        scale, symbol = rest.as_coeff_Mul()
        if not isinstance(base_of(symbol), Symbol):
            return ()
        is_strict = base in unknown and isinstance(symbol, Symbol) and not number
        op = (">" if scale > 0 else "<") + ("=" if base in unknown and not is_strict else "")
        found.append(Relation(symbol, op, -number / scale))
    return tuple(found) if scope.facts.nonnegative(weight / Mul(*unknown)) else ()


def _unrecognised(expr: Expr, scope: Scope) -> NotConvex:
    if scope.degree(expr) == 2:
        unknown = [
            s
            for s in sorted(symbols(expr) - scope.unknowns, key=str)
            if s not in scope.facts.symmetric
        ]
        squares = (e for e in walk(expr) if isinstance(e, Entry) and e.base in unknown)
        matrix = next(
            (
                e.base
                for e in squares
                if len(e.indices) > 1 and len({i.range for i in e.indices[-2:]}) == 1
            ),
            None,
        )
        unless: tuple[Need, ...] = () if matrix is None else ((matrix, "semidefinite"),)
        return NotConvex(expr, "this product of variables is no sum of squares", unless=unless)
    if isinstance(expr, Cases):
        return NotConvex(
            expr, "no atom has these cases, so it is not supported; try to write it with \\max"
        )
    if expr.has(Determinant, Product):
        return NotConvex(
            expr,
            "a determinant is supported under a logarithm or its n-th root, and a product of "
            "n factors under its n-th root",
        )
    if expr.is_Pow and expr.exp.is_odd and expr.exp > 0:
        why = "an odd power is concave where its base is negative; write the base between bars"
        return NotConvex(expr, why)
    if expr.is_Pow:
        return NotConvex(expr, "no atom has this power, so it is not supported")
    if expr.is_Mul:
        return NotConvex(expr, "it is a product of functions of the variables")
    return NotConvex(
        expr, f"the function {type(expr).__name__.lower()} has no atom, so it is not supported"
    )

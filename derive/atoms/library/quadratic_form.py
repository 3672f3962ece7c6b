"""u^T P u, for a symmetric P with no negative eigenvalue."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from sympy import Expr, Mul, S

from derive.algebra import (
    Delta,
    Entry,
    Facts,
    Index,
    MatrixPower,
    Over,
    equal,
    matrix_power,
    monomials,
    opened,
    reindex,
    total,
    uses,
)
from derive.atoms.atom import Atom, Cone, Match, rotated
from derive.atoms.form import Term
from derive.atoms.library.square import Square
from derive.atoms.scope import Scope


class QuadraticForm(Atom):
    """With inner = (r, c), the operand is u_r and the parameter P_rc.

    It is found by completing squares. A derivation either minimises it in closed form or takes
    it `as_squares`, so it needs no conjugate of its own.
    """

    name = "quadratic form"
    primitive = "quad_form"

    @property
    def matrix(self) -> Over:
        return self.array(self.parameters[0])

    @classmethod
    def recognise(cls, product: Expr, scope: Scope) -> Match | None:
        return None

    def value(self) -> Expr:
        r, c = self.inner
        return total(self.u * self.parameters[0] * reindex(self.u, {r: c}), r, c)

    def slopes(self) -> tuple[Expr, ...]:
        r, c = self.inner
        return (2 * total(self.parameters[0] * reindex(self.u, {r: c}), c),)

    def root(self) -> tuple[Expr, Index]:
        """Entry k of P^(1/2) u, whose squares sum to the form."""
        r, k = self.inner[0], self.inner[1].fresh()
        return total(matrix_power(self.matrix, S.Half, k, r) * self.u, r), k

    def as_squares(self, term: Term) -> Term:
        root, k = self.root()
        return replace(term, atom=Square((root,)), indices=(*term.indices, k))

    def epigraph(self, t: Expr, new: Callable[..., Expr]) -> list[Cone]:
        root, k = self.root()
        return rotated(root, t, S.One, (k,))


def definiteness(matrix: Over, facts: Facts) -> str:
    """One of "definite", "semidefinite" and "": what the assumptions prove of a square matrix."""
    body, (r, c) = opened(matrix)
    kinds = {_of_product(m.product, m.bound, r, c, facts) for m in monomials(body, facts)}
    return "" if "" in kinds else "definite" if "definite" in kinds else "semidefinite"


def _of_product(product: Expr, bound: Sequence[Index], r: Index, c: Index, facts: Facts) -> str:
    factors = Mul.make_args(product)
    both = Mul(*(f for f in factors if uses(f, [r]) and uses(f, [c])))
    left = Mul(*(f for f in factors if uses(f, [r]) and not uses(f, [c])))
    right = Mul(*(f for f in factors if uses(f, [c]) and not uses(f, [r])))
    weight = product / (both * left * right)
    if both == Delta(r, c):
        both, weight, left, right = Delta(r, c), weight * left * right, S.One, S.One
    if not facts.nonnegative(weight) or not equal(reindex(left, {r: c}), right, facts):
        return ""
    if isinstance(both, Entry) and {*both.indices[-2:]} == {r, c}:
        kind = "semidefinite" if both.base in facts.semidefinite else ""
        kind = "definite" if both.base in facts.definite else kind
    elif isinstance(both, MatrixPower):
        kind = definiteness(both.matrix, facts)
        kind = "" if both.power < 0 and kind != "definite" else kind
    else:  # the identity, or a Gram matrix
        kind = {Delta(r, c): "definite", S.One: "semidefinite"}.get(both, "")
    keeps_rank = facts.positive(weight) and facts.nonzero(left)
    return kind if keeps_rank or not kind else "semidefinite"

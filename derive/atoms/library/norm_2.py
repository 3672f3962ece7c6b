"""The root of a sum of squares: the Euclidean and Frobenius norms, and sqrt(u^T P u)."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from sympy import Add, Expr, Mul, S, sqrt

from derive.algebra import Index, Relation, base_of, positive_part, reindex, total
from derive.atoms.atom import Atom, Cone, Conjugate, Match, away_from_zero
from derive.atoms.form import NoAtom
from derive.atoms.library.quadratic_form import QuadraticForm, definiteness
from derive.atoms.library.square import Square
from derive.atoms.library.squared_positive_part import SquaredPositivePart
from derive.atoms.scope import Scope


class Norm2(Atom):
    name = "2-norm"
    primitive = "norm"

    @classmethod
    def recognise_nested(cls, product: Expr, scope: Scope, analyse: Callable) -> Match | None:
        if product.as_base_exp()[1] != S.Half or scope.affine(product.base):
            return None
        try:
            form = analyse(product.base, scope)
        except NoAtom:
            return None
        operands = [sqrt(form.affine)] if form.affine != 0 else []
        inner: list[Index] = []
        if scope.varies(form.affine) or not scope.facts.nonnegative(form.affine):
            return None
        for term in form.terms:
            if isinstance(term.atom, QuadraticForm) and definiteness(term.atom.matrix, scope.facts):
                term = term.atom.as_squares(term)
            is_square = isinstance(term.atom, Square | SquaredPositivePart)
            if not is_square or not scope.facts.nonnegative(term.weight):
                return None
            u = term.atom.u if isinstance(term.atom, Square) else positive_part(term.atom.u)
            fresh = {i: i.fresh() for i in term.indices}
            operands.append(reindex(_root(term.weight, scope) * u, fresh))
            inner += fresh.values()
        return Match(cls(tuple(operands), tuple(inner)))

    def value(self) -> Expr:
        return self.length(self.operands)

    def length(self, parts: Sequence[Expr]) -> Expr:
        pairs = zip(parts, self.operands, strict=True)
        return sqrt(Add(*(total(part**2, *self.inner_of(u)) for part, u in pairs)))

    def monotonicity(self, k: int, scope: Scope) -> int:
        return away_from_zero(self.operands[k], scope)

    def conjugate(self, v: Sequence[Expr], c: Expr, scope: Scope) -> Conjugate:
        return Conjugate(S.Zero, (Relation(self.length(v), "<=", c),))

    def prox(self, c: Expr) -> Expr | None:
        if len(self.operands) > 1:
            return None
        return self.u * positive_part(1 - c / self.value())

    def epigraph(self, t: Expr, new: Callable[..., Expr]) -> list[Cone]:
        return [Cone("second-order", (t, *self.operands), self.inner)]


def _root(weight: Expr, scope: Scope) -> Expr:
    """A number whose square is the weight. Under a norm its sign does not matter."""
    powers = (part.as_base_exp() for part in Mul.make_args(weight))
    even = Mul(*(base ** (power / 2) for base, power in powers if power.is_even))
    masks = Mul(*(f for f in Mul.make_args(weight) if base_of(f) in scope.facts.binary))
    return even * masks * sqrt(weight / even**2 / masks)

"""The indicator and the support function of a closed convex set that is known only by its name."""

from __future__ import annotations

from collections.abc import Sequence

from sympy import Expr, S

from derive.algebra import ConeIndicator, DualConeIndicator, Indicator, Support
from derive.atoms.atom import Atom, Conjugate, Match
from derive.atoms.named import called, varying_operands
from derive.atoms.scope import Scope


class NamedSet(Atom):
    """The parameter is the call, with 0 for each of the atom's operands."""

    name = "indicator of a set"

    @classmethod
    def recognise(cls, product: Expr, scope: Scope) -> Match | None:
        found = (
            varying_operands(product, scope) if isinstance(product, Indicator | Support) else None
        )
        if not found:
            return None
        fixed = (S.Zero if k in found else operand for k, operand in enumerate(product.operands))
        inner = tuple(index for _, indices in found.values() for index in indices)
        operands = tuple(body for body, _ in found.values())
        return Match(
            cls(operands, inner, (product.func(product.name, tuple(fixed)),), tuple(found))
        )

    def value(self) -> Expr:
        return called(self.parameters[0].func, self, self.operands)

    def conjugate(self, v: Sequence[Expr], c: Expr, scope: Scope) -> Conjugate:
        """A problem has an indicator only as it stands, with the weight 1."""
        if isinstance(self.parameters[0], ConeIndicator):
            return Conjugate(called(DualConeIndicator, self, [-each for each in v]))
        return Conjugate(called(Support, self, v))

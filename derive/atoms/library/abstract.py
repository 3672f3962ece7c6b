"""A function known only by its name, such as a loss L(w). It is taken as convex and smooth."""

from __future__ import annotations

from sympy import Expr

from derive.algebra import Apply
from derive.atoms.atom import Atom, Match
from derive.atoms.named import varying_operands
from derive.atoms.scope import Scope


class Abstract(Atom):
    """The operands are the call's affine arguments, and the parameter is the call itself."""

    name = "abstract function"
    has_conjugate = False

    @classmethod
    def recognise(cls, product: Expr, scope: Scope) -> Match | None:
        found = varying_operands(product, scope) if type(product) is Apply else None
        if not found or product.partials:
            return None
        inner = tuple(index for _, indices in found.values() for index in indices)
        operands = tuple(body for body, _ in found.values())
        return Match(cls(operands, inner, (product,), places=tuple(found)))

    def value(self) -> Expr:
        return self.parameters[0]

    def slopes(self) -> tuple[Expr, ...]:
        call, pairs = self.value(), zip(self.places, self.operands, strict=True)
        return tuple(Apply(call.name, call.operands, ((k, *self.inner_of(u)),)) for k, u in pairs)

"""The left side of M ⪰ 0, as the function -λ_min(M) of the blocks of M."""

from __future__ import annotations

from sympy import Expr, S

from derive.algebra import (
    Semidefinite,
)
from derive.atoms.atom import (
    Atom,
    Match,
)
from derive.atoms.scope import Scope


class MatrixInequality(Atom):
    """The operands are the blocks. Each gets a multiplier, so no conjugate is needed."""

    name = "matrix inequality"

    @classmethod
    def recognise(cls, product: Expr, scope: Scope) -> Match | None:
        is_one = isinstance(product, Semidefinite)
        return Match(cls(product.args), S.NegativeOne) if is_one else None

    def value(self) -> Expr:
        return -Semidefinite(*self.operands)

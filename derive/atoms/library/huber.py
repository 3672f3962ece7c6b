"""u^2 / 2 up to a threshold, and linear beyond it."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from sympy import Expr, S

from derive.algebra import Abs, Cases, Condition, Huber, Max, Relation, canonical, equal
from derive.atoms.atom import Atom, Cone, Conjugate, Match, away_from_zero, nonnegative, rotated
from derive.atoms.scope import Scope


class HuberLoss(Atom):
    name = "Huber function"
    primitive = "huber"

    @classmethod
    def recognise(cls, product: Expr, scope: Scope) -> Match | None:
        if isinstance(product, Huber) and not scope.varies(product.args[1]):
            return Match(cls(product.args[:1], parameters=product.args[1:]))
        return cls.from_cases(product, scope) if isinstance(product, Cases) else None

    @classmethod
    def from_cases(cls, cases: Cases, scope: Scope) -> Match | None:
        """A multiple of the function, written out as its two cases."""
        branches = sorted(cases.branches, key=lambda branch: scope.degree(branch[0]))
        if len(branches) != 2:
            return None
        (near, near_if), (far, far_if) = branches
        bounds = [_bound(test, True) for test in near_if] + [_bound(test, False) for test in far_if]
        kinds = {bound and (canonical(Abs(bound[0])), bound[1]) for bound in bounds}
        if len(kinds) != 1 or bounds[0] is None or scope.varies(bounds[0][1]):
            return None
        u, width = bounds[0]
        scale = scope.ratio(near, u**2 / 2)
        if scale is None or not equal(far, scale * width * (Abs(u) - width / 2), scope.facts):
            return None
        return Match(cls((u,), parameters=(width,)), scale)

    def value(self) -> Expr:
        return Huber(self.u, *self.parameters)

    def domain(self) -> tuple[Relation, ...]:
        return (Relation(self.parameters[0], ">="),)

    def monotonicity(self, k: int, scope: Scope) -> int:
        return away_from_zero(self.u, scope)

    def slopes(self) -> tuple[Expr, ...]:
        (width,) = self.parameters
        return (Max(-width, -Max(-self.u, -width)),)

    def conjugate(self, v: Sequence[Expr], c: Expr, scope: Scope) -> Conjugate:
        return Conjugate(v[0] ** 2 / c / 2, (Relation(Abs(v[0]), "<=", c * self.parameters[0]),))

    def prox(self, c: Expr) -> Expr:
        return self.u - c * self.on(self.u / (1 + c)).slopes()[0]

    def epigraph(self, t: Expr, new: Callable[..., Expr]) -> list[Cone]:
        # The least p^2 / 2 + d |u - p| over p.
        (width,), near, far = self.parameters, new(), new()
        beyond = nonnegative(far - self.u + near, far + self.u - near)
        return beyond + rotated(near, t - width * far, S(2))


def _bound(test: Condition, inside: bool) -> tuple[Expr, Expr] | None:
    """(u, d) of the test |u| <= d, or of |u| > d for the outside."""
    if test.op[0] not in "<>":
        return None
    size, width = (test.left, test.right)[:: 1 if (test.op[0] == "<") == inside else -1]
    return (size.args[0], width) if isinstance(size, Abs) else None

"""What an atom states about itself. Each file in `library/` defines one, and nothing else lists it.

Every atom is a convex function; a concave one such as log u is the negative of its atom.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Literal, Self

from sympy import Expr, S

from derive.algebra import Index, Over, Relation, Semidefinite, free_indices, uses
from derive.atoms.scope import Scope

INCREASING, DECREASING, NEITHER = 1, -1, 0


@dataclass(frozen=True)
class Conjugate:
    """sup over u of (v . u - c f(u)), which is `value` on `domain` and infinite elsewhere."""

    value: Expr
    domain: tuple[Relation, ...] = ()


@dataclass(frozen=True)
class Cone:
    """Affine `entries` that lie in a cone, for all their free indices outside `inner`.

    nonnegative: (a,) with a >= 0.  exponential: (a, b, c) with b exp(a / b) <= c.
    second-order: (head, *tails) with head >= the 2-norm of all tails, each over its `inner`.
    power: (a, b, c) with a^weight b^(1 - weight) >= |c|.
    semidefinite: one `Semidefinite`, whose matrix is so.
    """

    kind: Literal["nonnegative", "second-order", "exponential", "power", "semidefinite"]
    entries: tuple[Expr, ...]
    inner: tuple[Index, ...] = ()
    weight: Expr = S.One


def nonnegative(*entries: Expr) -> list[Cone]:
    return [Cone("nonnegative", (entry,)) for entry in entries]


def exponential(a: Expr, b: Expr, c: Expr) -> list[Cone]:
    return [Cone("exponential", (S(a), S(b), S(c)))]


def power_cone(a: Expr, b: Expr, c: Expr, weight: Expr) -> list[Cone]:
    return [Cone("power", (S(a), S(b), S(c)), weight=weight)]


def semidefinite_cone(*blocks: Over) -> list[Cone]:
    return [Cone("semidefinite", (Semidefinite(*blocks),))]


def rotated(tail: Expr, a: Expr, b: Expr, inner: tuple[Index, ...] = ()) -> list[Cone]:
    """|tail|^2 <= a b with a, b >= 0."""
    return [Cone("second-order", (S(a + b), S(a - b), S(2 * tail)), inner)]


@dataclass(frozen=True)
class Match:
    """The recognised product equals scale * atom + rest. With no atom, it is just rewritten."""

    atom: Atom | None
    scale: Expr = S.One
    rest: Expr = S.Zero
    summed: tuple[Index, ...] = ()  # scale * atom is summed over these, as in tr(B^T M^-1 B)


@dataclass(frozen=True)
class Atom:
    """A function of `operands`, which it reduces over the indices `inner`, if any."""

    operands: tuple[Expr, ...]
    inner: tuple[Index, ...] = ()
    parameters: tuple[Expr, ...] = ()  # data, such as Huber's threshold
    places: tuple[int, ...] = ()  # of the operands, among the arguments of a call

    name: ClassVar[str]  # in prose
    # "call" computes `value` as written, which must then obey CVXPY's composition rules.
    # Any other name is that of a rule in `lowering/forms.py`, on (*operands, *parameters).
    primitive: ClassVar[str] = "call"
    general: ClassVar[bool] = False  # tried after the atoms that are special cases of it
    convex: ClassVar[bool] = True
    has_conjugate: ClassVar[bool] = True
    polyhedral: ClassVar[bool] = False
    of_sums: ClassVar[bool] = False  # it is a whole sum, such as a trace, and not each term
    symmetric: ClassVar[tuple[int, ...]] = ()  # the operands that must be symmetric matrices

    @property
    def u(self) -> Expr:
        return self.operands[0]

    @property
    def outer(self) -> tuple[Index, ...]:
        """The indices on which the value depends."""
        every = (i for part in self.operands + self.parameters for i in free_indices(part))
        return tuple(i for i in dict.fromkeys(every) if i not in self.inner)

    def inner_of(self, operand: Expr) -> tuple[Index, ...]:
        return tuple(i for i in self.inner if uses(operand, [i]))

    def on(self, *operands: Expr) -> Self:
        return replace(self, operands=operands)

    def array(self, body: Expr) -> Over:
        return Over(body, *self.inner)

    @classmethod
    def recognise(cls, product: Expr, scope: Scope) -> Match | None:
        """Read `product`, whose factors all hold unknowns, as this atom."""
        raise NotImplementedError

    @classmethod
    def recognise_nested(cls, product: Expr, scope: Scope, analyse: Callable) -> Match | None:
        """As `recognise`, for an atom that depends on what `analyse` finds in a subexpression."""
        return cls.recognise(product, scope)

    def absorbing(self, indices: Sequence[Index]) -> Self:
        """The atom that is this one's sum over those of `indices` that it can take in."""
        return self

    def value(self) -> Expr:
        raise NotImplementedError

    def domain(self) -> tuple[Relation, ...]:
        """Where the value is finite. Conditions on parameters must follow from assumptions."""
        return ()

    def monotonicity(self, k: int, scope: Scope) -> int:
        """In the k-th operand, over the values that it can take."""
        return NEITHER

    def facing(self, k: int, scope: Scope) -> int:
        """The sign of the k-th slope: its monotonicity, for a matrix in the semidefinite order."""
        return self.monotonicity(k, scope)

    def needs(self, scope: Scope) -> tuple[Relation, ...]:
        """What convexity asks of the parameters, and is not known."""
        return ()

    def slopes(self) -> tuple[Expr, ...] | None:
        """The derivative by each operand, or None where the atom has a kink."""
        return None

    def conjugate(self, v: Sequence[Expr], c: Expr, scope: Scope) -> Conjugate:
        """Of c times the atom, for c >= 0, with one dual variable in `v` for each operand."""
        raise NotImplementedError

    def maximiser(self, v: Expr, c: Expr) -> Expr | None:
        """The u at which the conjugate is attained, for an atom with `inner` that knows it."""
        return None

    def prox(self, c: Expr) -> Expr | None:
        """The z that minimises c f(z) + |z - u|^2 / 2, where it has a closed form."""
        return None

    def epigraph(self, t: Expr, new: Callable[..., Expr]) -> list[Cone]:
        """Cones that hold just if value <= t. `new(*inner)` gives one more variable beside t,
        and `new(r, c, symmetric=True)` a symmetric matrix."""
        raise NotImplementedError


def away_from_zero(operand: Expr, scope: Scope) -> int:
    """The monotonicity of an even function such as u^2: it follows the sign of u."""
    return scope.facts.sign(operand) or NEITHER


def between(low: Expr, middle: Expr, high: Expr) -> tuple[Relation, ...]:
    return Relation(middle, ">=", S(low)), Relation(middle, "<=", S(high))

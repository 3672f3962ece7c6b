"""A problem as a linear cost plus simple functions, each of one affine argument."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count
from typing import Literal

from sympy import Add, Expr, S, Symbol, exp, oo, powsimp

from derive.algebra import (
    Entry,
    Index,
    assignment,
    base_of,
    derivative,
    free_indices,
    substitute,
    total,
    uses,
)
from derive.atoms import Atom, QuadraticForm, Square, Term
from derive.atoms.spectral import Spectral
from derive.duality.convexity import scope_of
from derive.duality.linear import indices_of, linear_in
from derive.duality.results import Constraint, Derivation
from derive.lowering.algorithms import NotApplicable
from derive.lowering.rowwise.linear import Slopes, slopes_of
from derive.lowering.rowwise.smooth import chain_rules
from derive.messages import message
from derive.problem import Problem

Cone = Literal["", "zero", "nonpositive", "negative_semidefinite"]


@dataclass(frozen=True)
class Piece:
    """`weight * atom` summed over the atom's outer indices, or a constraint: `argument` in a cone.

    The problem's `multiplier` for it, if it has one, is `sign` times its slope in the argument.
    """

    argument: Expr
    indices: tuple[Index, ...]
    atom: Atom | None = None
    weight: Expr = S.One
    cone: Cone = ""
    multiplier: str = ""
    sign: int = 1

    @property
    def is_quadratic(self) -> bool:
        return isinstance(self.atom, Square | QuadraticForm)

    @property
    def has_prox(self) -> bool:
        return self.atom is None or self.atom.prox(S.One) is not None

    @property
    def is_smooth(self) -> bool:
        """Whether it has derivatives everywhere."""
        atom, varying = self.atom, Symbol("(argument)")
        if atom is None or atom.slopes() is None:
            return False
        return not any(each.residual.has(varying) for each in atom.on(varying).domain())


@dataclass(frozen=True)
class Composite:
    problem: Problem  # the split one, which knows the multipliers
    variables: tuple[str, ...]
    linear: Expr
    pieces: tuple[Piece, ...]

    @property
    def smooth_part(self) -> Expr:
        """The linear and quadratic terms."""
        quadratics = (piece for piece in self.pieces if piece.is_quadratic)
        return Add(
            self.linear, *(Term(p.weight, p.atom, p.atom.outer).expr for p in quadratics if p.atom)
        )

    @property
    def own(self) -> Piece | None:
        """A function of a spectrum that needs no copy of its argument, since that is the only
        variable, and each other argument is a multiple of it plus data."""
        if self.variables[1:] or sum(not piece.is_quadratic for piece in self.pieces) < 2:
            return None
        for piece in self.pieces:
            line = linear_in(piece.argument, Symbol(self.variables[0]))
            is_uneven = piece.is_quadratic and (piece.atom.inner or free_indices(piece.weight))  # type: ignore[union-attr]
            if (
                not line
                or not line.slope.is_number
                or is_uneven
                or {*line.indices} != {*piece.indices}
            ):
                return None
        is_symmetric = bool(self.problem.quantities[self.variables[0]].structure)
        spectral = (
            p for p in self.pieces if isinstance(p.atom, Spectral) and isinstance(p.argument, Entry)
        )
        return next(
            (p for p in spectral if p.atom and bool(p.atom.symmetric) == is_symmetric), None
        )

    def box(self, piece: Piece) -> Slopes | None:
        """The conjugate, if it is a square or zero on an interval."""
        if piece.atom is None:
            return Slopes(S.Zero, S.Zero, oo) if piece.cone == "nonpositive" else None
        if piece.atom.inner:
            return None
        return slopes_of(Term(piece.weight, piece.atom), self.problem.facts)

    def free_name(self, stem: str) -> str:
        names: Iterator[str] = (f"{stem}_{k}" if k else stem for k in count())
        return next(name for name in names if name not in self.problem.quantities)


def composite_of(derivation: Derivation) -> Composite:
    """Raises `NotApplicable` if functions are nested, or stand in constraints."""
    split = derivation.split
    if derivation.problem.kernel:
        raise NotApplicable(message("method.why_not", "kernel"))
    if any(len(cone.names) > 1 for cone in split.cones):
        raise NotApplicable(message("method.why_not", "blocks"))
    for constraint in (each for each in split.constraints if each.form.terms):
        name = constraint.form.terms[0].atom.name
        raise NotApplicable(
            message("method.why_not", "nested" if constraint.defines else "bound", name=name)
        )
    ties = {c.defines.name: c for c in split.constraints if c.defines}
    pieces = [_of_term(term, ties) for term in split.objective.terms]
    pieces += [_of_constraint(c) for c in split.constraints if not c.defines]
    scope = scope_of(split.problem)
    if not all(scope.varies(piece.argument) for piece in pieces):
        raise NotApplicable(message("method.why_not", "constant"))
    return Composite(
        split.problem, derivation.problem.variables, split.objective.affine, (*pieces,)
    )


def _of_term(term: Term, ties: dict[str, Constraint]) -> Piece:
    atom = term.atom
    if atom.operands[1:]:
        raise NotApplicable(message("method.why_not", "arguments", name=atom.name))
    tie = ties.get(str(base_of(atom.u)))
    weight = total(term.weight, *(i for i in term.indices if i not in atom.outer))
    ordered = (*atom.outer, *atom.inner[: 1 if isinstance(atom, QuadraticForm) else None])
    indices = indices_of(atom.u) if tie else tuple(dict.fromkeys([*free_indices(atom.u), *ordered]))
    if isinstance(atom, Spectral | QuadraticForm):
        if tie and indices != ordered:
            raise NotApplicable(message("method.why_not", "axes", name=atom.name))
        indices = ordered
    if isinstance(atom, QuadraticForm) and uses(weight * atom.parameters[0], atom.outer):
        raise NotApplicable(message("method.why_not", "forms"))
    if not tie or not tie.defines:
        return Piece(atom.u, indices, atom, weight)
    argument = substitute(atom.u, assignment(tie.defines.target, tie.defines.value))
    sign = -int(derivative(tie.form.affine, tie.defines.target))
    return Piece(argument, indices, atom.on(argument), weight, "", tie.name, sign)


def _of_constraint(constraint: Constraint) -> Piece:
    piece = Piece(constraint.form.affine, constraint.indices, multiplier=constraint.name)
    if constraint.in_cone:
        return replace(piece, cone="negative_semidefinite")
    return replace(piece, cone="zero" if constraint.is_equality else "nonpositive")


def derivatives(atom: Atom, value: Expr, slope: Expr) -> tuple[Expr, Expr, Expr]:
    """An atom's slope in terms of its `value`; and in terms of `slope`, how that changes with the
    entry itself and with the value."""
    slopes = atom.slopes()
    assert slopes
    first = slopes[0]
    if atom.inner:
        first = powsimp(first.xreplace({atom.value(): value, exp(atom.value()): exp(value)}))
    outer, inner = dict(chain_rules(first, atom)).get(first, (S.One, first))
    outer = outer.xreplace({first: slope})
    return first, outer * derivative(inner, atom.u), outer * derivative(inner, value)

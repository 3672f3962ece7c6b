"""A smooth loss of several scores for each row, which come from a matrix of weights."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import permutations

from sympy import Add, Expr, S, Symbol, factor_terms

from derive.algebra import (
    Delta,
    Entry,
    Index,
    base_of,
    canonical,
    derivative,
    equal,
    free_indices,
    split_factors,
    total,
    uses,
)
from derive.atoms import Atom, Square
from derive.atoms.spectral import Spectral
from derive.duality.linear import at_zero, indices_of, renamed
from derive.lowering.algorithms import NotApplicable
from derive.lowering.coupled.composite import Composite, Piece


@dataclass(frozen=True)
class ScoreMatrix:
    """The loss's argument is factor * score + rest, where the score of `row` and `task` is the sum
    over `column` of matrix * weight, plus any offset."""

    composite: Composite
    row: Index
    column: Index
    task: Index
    matrix: Expr
    unknowns: tuple[Expr, ...]  # the weight's entry, and then any offset's
    loss: Piece
    factor: Expr
    ridges: tuple[Piece, ...] = ()
    penalty: Piece | None = None

    @property
    def score(self) -> Expr:
        return Add(total(self.matrix * self.unknowns[0], self.column), *self.unknowns[1:])

    @property
    def rest(self) -> Expr:
        return at_zero(self.loss.argument, self.unknowns)

    def ridge(self, unknown: Expr) -> Expr:
        own = (each for each in self.ridges if base_of(each.argument) == base_of(unknown))
        return Add(*(2 * self.weight_of(each, unknown) for each in own))

    def penalty_on(self, entry: Expr) -> Atom:
        """The penalty's atom on another array, whose indices are `column` and `task`."""
        assert self.penalty and self.penalty.atom
        atom = self.penalty.atom
        renaming = dict(zip(indices_of(atom.u), indices_of(self.unknowns[0]), strict=True))
        inner = tuple(renaming[i] for i in atom.inner)
        return replace(
            atom.on(entry), inner=indices_of(entry) if isinstance(atom, Spectral) else inner
        )

    def weight_of(self, piece: Piece, unknown: Expr) -> Expr:
        return renamed(piece.weight, indices_of(piece.argument), indices_of(unknown))


def score_matrix(composite: Composite) -> ScoreMatrix:
    problem = composite.problem
    names = sorted(composite.variables, key=lambda name: -len(problem.quantities[name].axes))
    ranks = [len(problem.quantities[name].axes) for name in names]
    if ranks not in ([2], [2, 1]) or problem.quantities[names[0]].structure:
        raise NotApplicable("the variables are not one matrix of weights, with or without offsets")
    own = [each for each in composite.pieces if _is_on_entries(each, names)]
    losses = [each for each in composite.pieces if each not in own]
    if len(losses) != 1 or not losses[0].is_smooth or len(losses[0].indices) != 2:
        raise NotApplicable("beside penalties, there is not just one smooth loss")
    ridges = tuple(each for each in own if isinstance(each.atom, Square) and not each.multiplier)
    kinked = [each for each in own if each not in ridges]
    penalty = kinked[0] if kinked else None
    if kinked[1:] or (
        penalty and (not penalty.has_prox or str(base_of(penalty.argument)) != names[0])
    ):
        raise NotApplicable("the weights have not just one penalty with a proximal map")
    for row, task in permutations(losses[0].indices):
        for place in (0, 1):
            found = _with_axes(composite, names, losses[0], row, task, place)
            if found and (not penalty or _fits(penalty, place)):
                return ScoreMatrix(composite, row, *found, ridges, penalty)
    raise NotApplicable(
        f"{names[0]} does not enter through its products with the rows of one matrix"
    )


def _is_on_entries(piece: Piece, names: list[str]) -> bool:
    own = indices_of(piece.argument)
    is_bare = isinstance(piece.argument, Entry) and piece.argument.base.name in names
    return bool(piece.atom) and is_bare and len(own) == len(piece.indices) == len(set(own))


def _fits(penalty: Piece, place: int) -> bool:
    """Whether it acts on each feature's weights apart, or on the spectrum."""
    atom = penalty.atom
    assert atom
    column = indices_of(penalty.argument)[1 - place]
    is_apart = isinstance(atom, Spectral) or column not in atom.inner
    return is_apart and not any(map(free_indices, atom.parameters))


def _with_axes(
    composite: Composite, names: list[str], loss: Piece, row: Index, task: Index, place: int
) -> tuple[Index, Index, Expr, tuple[Expr, ...], Piece, Expr] | None:
    """The structure, if the weights have the task at this place."""
    problem, facts = composite.problem, composite.problem.facts
    axes = [problem.quantities[name].axes for name in names]
    assert loss.atom
    if {axes[0][place], *(each[0] for each in axes[1:])} != {task.range} or row in loss.atom.inner:
        return None
    column = problem.indices(names[0])[1 - place].fresh()
    weight = Entry(Symbol(names[0]), *((column, task) if place else (task, column)))
    offsets = tuple(Entry(Symbol(name), task) for name in names[1:])
    slope = factor_terms(canonical(derivative(loss.argument, weight), facts))
    factor, matrix = split_factors(slope, [column])
    if matrix.could_extract_minus_sign():
        factor, matrix = -factor, -matrix
    if uses(matrix, [task]) or not uses(matrix, [row]) or matrix.has(Delta) or matrix == S.One:
        return None
    score = Add(total(matrix * weight, column), *offsets)
    if not equal(loss.argument, factor * score + at_zero(loss.argument, (weight, *offsets)), facts):
        return None
    return column, task, matrix, (weight, *offsets), loss, factor

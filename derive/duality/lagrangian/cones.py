"""Multipliers for a matrix inequality: a symmetric matrix in the same blocks."""

from __future__ import annotations

import itertools

from sympy import S

from derive.algebra import Over, Relation, at, base_of, fresh_index, semidefinite, transposed
from derive.atoms import Form
from derive.duality.naming import MATRIX_MULTIPLIERS, MULTIPLIERS, Namer
from derive.duality.results import ConeConstraint, Constraint
from derive.problem import Spelling


def dualised(
    relation: Relation, given: Spelling | None, namer: Namer
) -> tuple[ConeConstraint, list[Constraint]]:
    """The cone, and the share of each block in -<Z, M>. The first block has the `given` name."""
    grid, axes = relation.left.grid, relation.left.axes
    places = range(len(grid))
    blocks, constraints = dict[tuple[int, int], Over](), []
    for a, b in itertools.combinations_with_replacement(places, 2):
        own = tuple(fresh_index(i.range) for i in axes[a] + axes[b])
        indices = (*relation.indices, *own)
        spelling = given if given and not blocks else None
        if own[1:]:
            spelling = spelling or namer.free(MATRIX_MULTIPLIERS)
            multiplier = namer.add_matrix(spelling, "multiplier", indices, symmetric=a == b)
        else:
            multiplier = namer.add(spelling or namer.free(MULTIPLIERS), "multiplier", indices)
        blocks[b, a] = transposed(Over(multiplier, *own))
        blocks[a, b] = Over(multiplier, *own)
        share = Relation((1 if a == b else 2) * at(grid[a][b], own), ">=", S.Zero, indices)
        constraints.append(Constraint(share, Form(share.residual), multiplier, in_cone=True))
    dual = semidefinite(*(blocks[a, b] for a in places for b in places))
    names = tuple(base_of(constraint.multiplier).name for constraint in constraints)
    return ConeConstraint(relation, dual, names), constraints

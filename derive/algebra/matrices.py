"""Symmetry, and inequalities in the order of the semidefinite cone."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from sympy import Expr, S

from derive.algebra.binding import at, opened, reindex
from derive.algebra.canonical import equal
from derive.algebra.facts import Facts
from derive.algebra.nodes import Index, Over, Semidefinite
from derive.algebra.relations import Relation


def semidefinite(*blocks: Over, strictly: bool = False) -> Relation:
    """That the matrix with these blocks, row by row, is positive semidefinite."""
    return Relation(Semidefinite(*blocks), ">" if strictly else ">=", S.Zero)


def is_matrix_inequality(relation: Relation) -> bool:
    return isinstance(relation.left, Semidefinite)


def transposed(block: Over) -> Over:
    return Over(block.body, *block.indices[::-1])


def swapped(expr: Expr, indices: Sequence[Index]) -> Expr:
    """With the last two of the indices exchanged."""
    r, c = indices[-2:]
    return reindex(expr, {r: c, c: r})


def is_symmetric_in(expr: Expr, indices: Sequence[Index], facts: Facts) -> bool:
    """Whether it provably stays the same as the last two of the indices are exchanged."""
    is_square = len(indices) > 1 and indices[-1].range == indices[-2].range
    return is_square and equal(expr, swapped(expr, indices), facts)


def asymmetric_blocks(matrix: Semidefinite, facts: Facts) -> Iterator[Over]:
    """The blocks that are not provably the transpose of their mirror image."""
    grid = matrix.grid
    for a, row in enumerate(grid):
        for b, block in enumerate(row[a:], a):
            body, indices = opened(block)
            if not equal(body, at(grid[b][a], indices[::-1]), facts):
                yield block

"""Solve on the columns of a sparse matrix that hold something, where the others have no effect.

A LIBSVM file may number a few features up to millions. If the problem is even in each weight whose
column is empty, convexity makes zero the best value of that weight.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy import sparse
from sympy import Basic, Symbol

from derive.algebra import Abs, Entry, Index, MaxOver, Sum, free_indices, symbols, walk
from derive.duality.results import Derivation
from derive.lowering.inputs import checked_assumptions, parts_of, used_data
from derive.problem import Problem, Quantity
from derive.solving.data import Loaded
from derive_numeric.assembly import KERNEL_OPTIONS

# Of a term, in the weights of an empty column. An even one also vanishes where they are zero.
Parity = Literal["zero", "even", "odd", "constant", "other"]


@dataclass(frozen=True)
class UsedColumns:
    """The `kept` ones of `width` columns, and then a spare one that is empty in the data.

    `axes` says which axis of a variable or a multiplier runs along the columns.
    """

    matrix: str
    kept: np.ndarray
    width: int
    axes: Mapping[str, int]
    defaults: Mapping[str, float]  # of options that depend on the width

    def data(self, values: Mapping[str, Any]) -> dict[str, Any]:
        return {**self.defaults, **values, self.matrix: self.rows(values[self.matrix])}

    def rows(self, rows: Any) -> sparse.csr_array:
        """The spare column gets the length of what is left out, so that distances stay right."""
        entries, spare = sparse.coo_array(rows), len(self.kept)
        kept = np.isin(entries.col, self.kept, kind="sort")
        lengths = np.sqrt(np.bincount(entries.row[~kept], entries.data[~kept] ** 2))
        beyond = np.flatnonzero(lengths)
        row = np.r_[entries.row[kept], beyond]
        column = np.r_[np.searchsorted(self.kept, entries.col[kept]), np.full(len(beyond), spare)]
        values = np.r_[entries.data[kept], lengths[beyond]]
        return sparse.csr_array((values, (row, column)), shape=(entries.shape[0], spare + 1))

    def restored(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """With zeros for the empty columns."""
        whole = dict(values)
        for name in self.axes.keys() & values.keys():
            axis, shape = self.axes[name], values[name].shape
            whole[name] = np.zeros((*shape[:axis], self.width, *shape[axis + 1 :]))
            np.moveaxis(whole[name], axis, 0)[self.kept] = np.moveaxis(values[name], axis, 0)[:-1]
        return whole


def used_columns(derivation: Derivation, loaded: Loaded) -> UsedColumns | None:
    """None unless the file gave a sparse matrix whose empty columns can be left out."""
    problem, name = derivation.problem, loaded.wanted.matrix or ""
    matrix = loaded.file.values.get(name)
    if loaded.wanted.gram or matrix is None or not sparse.issparse(matrix):
        return None
    if not _ignores_empty_columns(problem, problem.quantities[name]):
        return None
    along, width = problem.quantities[name].axes[1], matrix.shape[1]
    quantities = derivation.split.problem.quantities.values()
    axes = {q.name: q.axes.index(along) for q in quantities if along in q.axes}
    defaults = {"kernel_gamma": 1 / max(1, width)} if problem.kernel in KERNEL_OPTIONS else {}
    return UsedColumns(name, np.unique(matrix.indices), width, axes, defaults)


def _stands_alone(problem: Problem, matrix: Quantity) -> bool:
    """Whether the number of columns matters only as the range of sums, and sizes no other data."""
    along = matrix.axes[1]
    size = symbols(along.size)
    nodes = {node for part in parts_of(problem) for node in walk(part)}
    other_ranges = {node.range for node in nodes if isinstance(node, Index)} - {along}
    assumed = set().union(*(symbols(each.residual) for each in checked_assumptions(problem)))
    unknowns = [problem.quantities[name] for name in problem.variables]
    return bool(size) and not (
        size & (nodes | assumed)
        or matrix.symbol in assumed
        or matrix.members
        or any(size & (symbols(each.first) | symbols(each.last)) for each in other_ranges)
        or any(along in q.axes for q in used_data(problem) if q != matrix)
        or any(q.axes.count(along) > 1 for q in (matrix, *unknowns))
        or any(index.range == along for c in problem.constraints for index in c.indices)
    )


def _ignores_empty_columns(problem: Problem, matrix: Quantity) -> bool:
    if problem.having("function") or not _stands_alone(problem, matrix):
        return False
    return all(
        _parity(node.body, index, matrix.symbol) in ("zero", "even")
        for part in parts_of(problem)
        for node in walk(part)
        if isinstance(node, Sum | MaxOver)
        for index in node.indices
        if index.range == matrix.axes[1]
    )


def _parity(expr: Basic, column: Index, matrix: Symbol) -> Parity:
    if column not in free_indices(expr):
        return "constant"
    if isinstance(expr, Entry):
        return "zero" if expr.base == matrix else "odd"
    if isinstance(expr, Sum):
        return _parity(expr.body, column, matrix)
    parts = [_parity(arg, column, matrix) for arg in expr.args]
    if expr.is_Mul and "zero" in parts:
        return "zero"
    if expr.is_Mul and "other" not in parts:
        return "odd" if parts.count("odd") % 2 else "even"
    if expr.is_Add:
        left = [part for part in parts if part != "zero"] or parts
        return left[0] if len(set(left)) == 1 and left[0] != "constant" else "other"
    if isinstance(expr, Abs) or (expr.is_Pow and expr.exp.is_positive):
        if parts[0] != "odd":
            return parts[0]
        return "even" if isinstance(expr, Abs) or expr.exp.is_even else "other"
    return "other"

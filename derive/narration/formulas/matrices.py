"""Traces, diagonals, functions of a matrix, and matrix inequalities."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from sympy import Add, Expr, Mul

from derive.algebra import (
    Decomposition,
    Delta,
    Determinant,
    Entry,
    Index,
    LargestEigenvalue,
    MatrixPower,
    NuclearNorm,
    OfMatrix,
    Over,
    Semidefinite,
    Sum,
    mostly_negative,
    opened,
    reindex,
    uses,
)
from derive.narration.formulas.ordering import is_negative
from derive.narration.formulas.pieces import NoArrayForm, Piece, Precedence
from derive.narration.formulas.spelling import quantity_of
from derive_reports.formula import Letter, MathNode, Matrix, Operator, call, fenced, row, script

if TYPE_CHECKING:
    from derive.narration.formulas.writer import Hidden, Writer

_FACTORS = {"singular_values": "sigma", "eigenvalues": "lambda", "right_vectors": "v"}


def whole(writer: Writer, array: Over) -> Piece:
    """The array in matrix notation, even where the author writes entries."""
    return replace(writer, whole=True).array(array) if array.indices else writer.write(array.body)


def function(writer: Writer, expr: OfMatrix) -> Piece:
    matrix = whole(writer, expr.matrix)
    if isinstance(expr, Determinant):
        if matrix.level == Precedence.ATOM and not matrix.negative:
            return Piece(row(Operator("det"), matrix.formula), Precedence.OPEN)
        return Piece(call(Operator("det"), matrix.formula), Precedence.POWER)
    if isinstance(expr, LargestEigenvalue):
        return _eigenvalue("max", matrix)
    return Piece(script(fenced(matrix.body, "||"), "*" if isinstance(expr, NuclearNorm) else 2))


def _eigenvalue(which: str, matrix: Piece) -> Piece:
    return Piece(call(script("lambda", Operator(which)), matrix.formula), Precedence.POWER)


def least_eigenvalue(writer: Writer, expr: Expr) -> Piece | None:
    """The λ_min that −expr is."""
    if isinstance(expr, LargestEigenvalue) and mostly_negative(expr.matrix.body):
        return _eigenvalue("min", whole(writer, Over(-expr.matrix.body, *expr.matrix.indices)))
    return None


def factor(writer: Writer, expr: Decomposition, hidden: Hidden) -> Piece:
    """σ_k(M), and the singular vectors u_k(M) and v_k(M)."""
    *along, k = expr.indices
    if k in hidden or (hidden and hidden != tuple(along)):
        raise NoArrayForm
    name = script(Letter(_FACTORS.get(expr.part, "u")), writer.letters[k])
    value = call(name, whole(writer, expr.matrix).formula)
    return Piece(script(value, writer.letters[along[0]]) if along and not hidden else value)


def blocks(writer: Writer, matrix: Semidefinite) -> Piece:
    if len(matrix.args) == 1:
        return whole(writer, matrix.args[0])

    def cell(block: Over, is_row: bool) -> MathNode:
        if block.body == 0:
            return row(0)
        return (writer.transposed(whole(writer, block)) if is_row else whole(writer, block)).formula

    pairs = zip(matrix.grid, matrix.axes, strict=True)
    return Piece(
        Matrix(
            tuple(tuple(cell(b, bool(b.indices) and not axis) for b in own) for own, axis in pairs)
        )
    )


def inequality(writer: Writer, matrix: Semidefinite, op: str) -> MathNode:
    """A ⪰ B, with the terms that are subtracted on the right."""
    sign, (first, *others) = "eq" if op == ">=" else "", matrix.args
    below = -Add(*filter(is_negative, Add.make_args(first.body)))
    if others or below == 0:
        return row(blocks(writer, matrix).formula, "succ" + sign, 0)
    small, large = (
        whole(writer, Over(side, *first.indices)) for side in (below, first.body + below)
    )
    if first.body + below == 0:
        return row(small.formula, "prec" + sign, 0)
    return row(large.formula, "succ" + sign, small.formula)


def trace(writer: Writer, array: Over) -> Piece | None:
    """tr M, for a sum along the diagonal of a matrix that the author writes whole."""
    if array.indices[1:]:
        return None
    body, (k,) = opened(array)
    matrix = _from_diagonal(writer, body, k)
    if matrix is None:
        return None
    if matrix.level == Precedence.ATOM and not matrix.negative:
        return Piece(row(Operator("tr"), matrix.formula), Precedence.OPEN)
    return Piece(call(Operator("tr"), matrix.body), Precedence.POWER, matrix.negative)


def diagonal(writer: Writer, expr: Expr, hidden: Hidden) -> Piece | None:
    """diag(M) for M_kk as a vector, and Diag(v) for δ_rc v_r as a matrix."""
    if len(hidden) == 1 and isinstance(expr, Entry | Sum):
        matrix = _from_diagonal(writer, expr, hidden[0])
        return matrix and Piece(call(Operator("diag"), matrix.formula), Precedence.POWER)
    if len(hidden) == 2 and expr.is_Mul and Delta(*hidden) in expr.args:
        vector = reindex(expr / Delta(*hidden), {hidden[1]: hidden[0]})
        if uses(vector, hidden) and hidden[0].range == hidden[1].range:
            inside = replace(writer, whole=True).write(vector, hidden[:1])
            return Piece(call(Operator("Diag"), inside.body), Precedence.POWER, inside.negative)
    return None


def _from_diagonal(writer: Writer, body: Expr, k: Index) -> Piece | None:
    other = k.fresh()
    matrix = _off_diagonal(writer, body, k, other)
    if matrix is not None:
        with suppress(NoArrayForm):
            return writer.write(matrix, (k, other))
    return None


def _off_diagonal(writer: Writer, body: Expr, k: Index, other: Index) -> Expr | None:
    """With the second of two places of k, both in matrices, given to `other`."""
    if body.is_Add:
        terms = [_off_diagonal(writer, term, k, other) for term in body.args]
        return None if None in terms else Add(*terms)
    if isinstance(body, Entry | MatrixPower):
        is_whole = isinstance(body, MatrixPower) or _is_matrix(writer, body)
        is_own = is_whole and body.indices[-2:] == (k, k) and k not in body.indices[:-2]
        return body.func(*body.args[:-1], other) if is_own else None
    inside = body.body if isinstance(body, Sum) else body
    having = [f for f in Mul.make_args(inside) if uses(f, [k])]
    if len(having) == 1 and having[0] != body:
        changed = _off_diagonal(writer, having[0], k, other)
    elif len(having) == 2 and isinstance(body, Sum) and all(uses(f, body.indices) for f in having):
        having.sort(key=lambda f: (isinstance(f, Entry) and f.indices[-1] == k, writer.varies(f)))
        matrices = (e for f in having for e in f.atoms(Entry) if k in e.indices)
        is_whole = all(_is_matrix(writer, each) for each in matrices)
        changed = reindex(having[-1], {k: other}) if is_whole else None
    else:
        return None
    if changed is None:
        return None
    product = inside / having[-1] * changed
    return Sum(Over(product, *body.indices)) if isinstance(body, Sum) else product


def _is_matrix(writer: Writer, entry: Entry) -> bool:
    return len(entry.indices) - quantity_of(writer.problem, entry.base.name).shown == 2

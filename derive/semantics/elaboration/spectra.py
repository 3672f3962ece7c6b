"""Functions of a matrix's eigenvalues and singular values, and matrix inequalities."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from sympy import Expr, Symbol, log

from derive.algebra import (
    Determinant,
    Index,
    LargestEigenvalue,
    MatrixPower,
    NuclearNorm,
    Over,
    Semidefinite,
    SpectralNorm,
    fresh_index,
    upto,
)
from derive.errors import InputError, ShapeError, Span
from derive.semantics.elaboration import tensors
from derive.semantics.elaboration.sizes import Sizes
from derive.semantics.elaboration.tensors import Tensor
from derive.semantics.patterns.usage import under_scripts, unscripted
from derive.syntax.nodes import (
    Name,
    Node,
    Op,
    Quantifier,
    Reduce,
    args_of,
    index_letters,
    is_op,
    plain_letter,
    rebuild,
    walk,
)

NORMS = {
    "2": SpectralNorm,
    "op": SpectralNorm,
    "*": NuclearNorm,
    "nuc": NuclearNorm,
    "tr": NuclearNorm,
}


def _determinant(matrix: Over) -> Expr:
    body = matrix.body
    if isinstance(body, MatrixPower) and {*body.indices} == {*matrix.indices}:
        return Determinant(body.matrix) ** body.power
    return Determinant(matrix)


FUNCTIONS: dict[str, Callable[[Over], Expr]] = {
    "det": _determinant,
    "logdet": lambda matrix: log(_determinant(matrix)),
    "lambda_max": LargestEigenvalue,
    "lambda_min": lambda matrix: -LargestEigenvalue(Over(-matrix.body, *matrix.indices)),
    "sigma_max": SpectralNorm,
}


def with_matrix_notation(node: Node) -> Node:
    """The tree with λ_max, λ_min and σ_max as functions, where a matrix in brackets follows."""
    node = _by_entries(rebuild(node, with_matrix_notation))
    factors: list[Node] = []
    for factor in args_of(node, "*"):
        name, inside = _word(factors[-1]) if factors else "", args_of(unscripted(factor), "(", "[")
        if name in FUNCTIONS and len(inside) == 1 and any(map(_suggests_a_matrix, walk(*inside))):
            factors[-1] = under_scripts(factor, Op(factors[-1].span.to(factor.span), name, inside))
        else:
            factors.append(factor)
    if len(factors) == len(args_of(node, "*")):
        return node
    return Op(node.span, "*", tuple(factors)) if factors[1:] else factors[0]


def _by_entries(node: Node) -> Node:
    """[a_ij]_ij is the matrix with these entries."""
    base, *places = args_of(node, "pick") or (node,)
    inside, letters = args_of(base, "["), tuple(map(plain_letter, places))
    if (
        len(inside) != 1
        or len(set(letters)) != 2
        or not set(letters) <= set(index_letters(*inside))
    ):
        return node
    return Reduce(node.span, "array", (Quantifier(node.span, letters, None, None),), (), *inside)


def _word(node: Node) -> str:
    if not isinstance(node, Name):
        return ""
    below = (part.spelling.letter if isinstance(part, Name) else "?" for part in node.subscripts)
    return f"{node.spelling.letter}_{''.join(below)}"


def _suggests_a_matrix(node: Node) -> bool:
    is_capital = isinstance(node, Name) and node.spelling.letter[0].isupper()
    return is_capital or is_op(node, "T", "diag", "matrix")


def of_matrix(name: str, value: Tensor, sizes: Sizes, span: Span) -> Tensor:
    if name != "sigma_max" or value.kind != "M":
        tensors.square_axes(value, sizes, span)
    return Tensor(FUNCTIONS[name](Over(value.body, *value.axes)))


def hint_size(base: Expr, power: Expr, sizes: Sizes) -> None:
    """Record that a matrix has n rows, if this is the n-th root of its determinant."""
    if isinstance(base, Determinant) and type(1 / power) is Symbol and sizes.settled is None:
        rows = base.matrix.indices[0].range
        sizes.hints += [(rows, upto((1 / power).name))] if sizes.is_open(rows) else []


def difference(large: Tensor, small: Tensor, sizes: Sizes, span: Span) -> Semidefinite:
    """What `large ⪰ small` says is semidefinite."""
    if any(not side.axes and side.body != 0 for side in (large, small)):
        hint = "For a multiple of the identity, write t I; for each entry, write \\ge."
        raise ShapeError("shape mismatch: a matrix is compared with a number", span, hint)
    whole = tensors.entrywise(lambda a, b: a - b, [large, small], sizes, span)
    return Semidefinite(Over(whole.body, *tensors.square_axes(whole, sizes, span)))


def in_blocks(cells: Sequence[Sequence[Tensor]], sizes: Sizes, span: Span) -> Semidefinite:
    """The block matrix of these cells.

    The blocks on the diagonal give the sizes, and a 0 fills a block of any shape.
    """
    if len(cells) != len(cells[0]):
        raise InputError("a matrix inequality needs as many rows of blocks as columns", span)
    axes = [_axis(cells, k) for k in range(len(cells))]
    blocks = []
    for a, row in enumerate(cells):
        for b, cell in enumerate(row):
            own = tuple(fresh_index(i.range) for i in axes[a] + axes[b])
            kind = "SRVM"[2 * len(axes[a]) + len(axes[b])]
            if cell.kind != kind and (cell.axes or cell.body != 0):
                where = f"the block in row {a + 1}, column {b + 1}"
                raise ShapeError(
                    f"shape mismatch: {where} is {cell.noun}, not {tensors.NOUNS[kind]}", span
                )
            for one, other in zip(own, cell.axes, strict=False):
                sizes.same(one.range, other.range, span, "neighbouring blocks")
            blocks.append(Over(cell.along(*own), *own))
    return Semidefinite(*blocks)


def _axis(cells: Sequence[Sequence[Tensor]], k: int) -> tuple[Index, ...]:
    return next((cell.axes[:1] for cell in (cells[k][k], *cells[k]) if cell.kind in "VM"), ())

"""Matrices that are written out: blocks are multiplied out, and numbers become named data."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any

from sympy import Expr, ImmutableMatrix, S

from derive.errors import InputError, Span
from derive.problem import Spelling
from derive.syntax.nodes import Chain, Name, Node, Number, Op, args_of, is_op, rebuild

Grid = list[list[Node]]


def grid_of(node: Node) -> Grid:
    """The cells, row by row; none if `node` is not written out. A tuple is a row."""
    rows = [list(args_of(row, "row")) for row in args_of(node, "matrix")]
    inside = args_of(node, "(", "[")
    if len(inside) == 1:
        return grid_of(inside[0])
    if len({len(row) for row in rows}) > 1:
        raise InputError("the rows of this matrix differ in length", node.span)
    return rows or ([list(inside)] if inside else [])


def _matrix(grid: Grid, span: Span) -> Node:
    if len(grid) == len(grid[0]) == 1:
        return Op(span, "(", (grid[0][0],))
    return Op(span, "matrix", tuple(Op(span, "row", tuple(row)) for row in grid))


def _number(node: Node) -> Expr | None:
    if isinstance(node, Number):
        return node.value
    parts: list[Any] = [_number(arg) for arg in args_of(node, "neg", "/", "(")]
    if not parts or None in parts or (is_op(node, "(") and parts[1:]) or 0 in parts[1:]:
        return None
    return -parts[0] if is_op(node, "neg") else parts[0] / (parts[1] if parts[1:] else 1)


def numbers_of(node: Node) -> ImmutableMatrix | None:
    """The entries, if `node` is a matrix of numbers or its transpose."""
    if is_op(node, "T", "prime"):
        inner = numbers_of(args_of(node, "T", "prime")[0])
        return None if inner is None else inner.T
    values = [list(map(_number, row)) for row in grid_of(node)]
    return ImmutableMatrix(values) if values and not any(None in row for row in values) else None


def multiplied_out(node: Node) -> Node:
    """Products, sums and transposes of block matrices, block by block."""
    node = rebuild(node, multiplied_out)
    if not isinstance(node, Op) or numbers_of(node) is not None:
        return node
    grids = [grid_of(arg) for arg in node.args]
    if not any(
        grid and numbers_of(arg) is None for grid, arg in zip(grids, node.args, strict=True)
    ):
        return node
    span = node.span
    if node.name in ("T", "prime"):
        columns = zip(*grids[0], strict=True)
        return _matrix([[_transposed(cell) for cell in column] for column in columns], span)
    if node.name == "neg":
        return _matrix([[Op(span, "neg", (cell,)) for cell in row] for row in grids[0]], span)
    if node.name == "+" and len({(len(g), len(g[0])) if g else None for g in grids}) == 1:
        rows = (zip(*alike, strict=True) for alike in zip(*grids, strict=True))
        return _matrix([[_sum(list(cells), span) for cells in row] for row in rows], span)
    if node.name == "||":
        return _norm(node, [cell for row in grids[0] for cell in row])
    return _product(node) if node.name in ("*", "cdot") else node


def _is_zero(node: Node) -> bool:
    return isinstance(node, Number) and node.value == 0


def _transposed(cell: Node) -> Node:
    """A cell may be a number, which `turned` leaves as it is."""
    if is_op(cell, "T", "turned"):
        return args_of(cell, "T", "turned")[0]
    return cell if _number(cell) is not None else Op(cell.span, "turned", (cell,))


def _sum(terms: list[Node], span: Span) -> Node:
    terms = [term for term in terms if not _is_zero(term)] or [Number(span, S.Zero)]
    return Op(span, "+", tuple(terms)) if terms[1:] else terms[0]


def _times(left: Node, right: Node, span: Span) -> Node:
    if _is_zero(left) or _is_zero(right):
        return Number(span, S.Zero)
    return Op(span, "*", (Op(span, "(", (left,)), Op(span, "(", (right,))))


def _product(node: Op) -> Node:
    factors, span = list(node.args), node.span
    for k in reversed(range(len(factors) - 1)):
        left, right = factors[k : k + 2]
        one, other = grid_of(left), grid_of(right)
        if one and other and len(one[0]) == len(other):
            columns = list(zip(*other, strict=True))
            cells = [
                [
                    _sum([_times(a, b, span) for a, b in zip(row, c, strict=True)], span)
                    for c in columns
                ]
                for row in one
            ]
        elif one and not other and len(one[0]) == 1 and not is_op(right, "T"):
            cells = [[_times(row[0], right, span)] for row in one]
        elif other and _number(left) is not None:
            cells = [[_times(left, cell, span) for cell in row] for row in other]
        else:
            continue
        factors[k : k + 2] = [_matrix(cells, span)]
    return replace(node, args=tuple(factors)) if factors[1:] else factors[0]


def _norm(node: Op, cells: list[Node]) -> Node:
    span, which = node.span, node.args[1:]
    parts = [Op(span, "length", (cell, *which)) for cell in cells]
    if any(isinstance(each, Number) and each.value == 1 for each in which):
        return Op(span, "+", tuple(parts))
    if any(is_op(each, "infty") for each in which):
        return Op(span, "max", tuple(parts))
    if any(isinstance(each, Number) and each.value != 2 for each in which):
        return node
    squares = (Op(span, "^", (part, Number(span, S(2)))) for part in parts)
    return Op(span, "sqrt", (Op(span, "+", tuple(squares)),))


def by_blocks(chain: Node) -> list[Node]:
    """A relation between block matrices, as one for each block."""
    if not isinstance(chain, Chain) or "in" in chain.ops:
        return [chain]
    grids = [grid_of(part) for part in chain.parts]
    shapes = {(len(g), len(g[0])) for g in grids if g}
    are_blocks = any(g and numbers_of(p) is None for g, p in zip(grids, chain.parts, strict=True))
    fits = all(g or _number(p) is not None for g, p in zip(grids, chain.parts, strict=True))
    if len(shapes) != 1 or not (are_blocks and fits):
        return [chain]
    ((rows, columns),) = shapes
    if rows > 1 and columns > 1 and any(op[:4] in ("succ", "prec") for op in chain.ops):
        return [_semidefinite(*link, chain.span) for link in chain.links()]
    return [
        replace(
            chain, parts=tuple(g[r][c] if g else p for g, p in zip(grids, chain.parts, strict=True))
        )
        for r in range(rows)
        for c in range(columns)
    ]


def _semidefinite(left: Node, op: str, right: Node, span: Span) -> Node:
    """As `blocks ⪰ 0`."""
    large, small = (left, right) if op[:4] == "succ" else (right, left)
    if op[:4] not in ("succ", "prec") or not all(grid_of(s) or _is_zero(s) for s in (left, right)):
        raise InputError("a block matrix is compared only with 0 or with a block matrix", span)
    whole = large if _is_zero(small) else multiplied_out(Op(span, "neg", (small,)))
    if not (_is_zero(small) or _is_zero(large)):
        whole = multiplied_out(Op(span, "+", (large, whole)))
    return Chain(span, (Op(span, "blocks", (whole,)), Number(span, S.Zero)), ("succ" + op[4:],))


@dataclass
class Constants:
    """The matrices of numbers, by the names that the text gives them or that are free."""

    taken: Collection[str]
    values: dict[str, ImmutableMatrix] = field(default_factory=dict)

    def named(self, node: Node) -> Node:
        if isinstance(node, Name) or (isinstance(node, Chain) and "in" in node.ops):
            return node
        value = numbers_of(node)
        if value is None:
            return rebuild(node, self.named)
        if value.shape == (1, 1):
            return Number(node.span, value[0])
        is_row = value.rows == 1 and not args_of(node, "(", "[")[1:]
        value = value.T if value.rows == 1 else value
        letters = "cdfghpq" if value.cols == 1 else "ABDFGHPQ"
        free = [
            Spelling(x, label=str(k or "")) for k in range(len(self.values) + 2) for x in letters
        ]
        spelling = next(s for s in free if s.name not in (*self.taken, *self.values))
        self.values[spelling.name] = value
        name = Name(node.span, spelling)
        return Op(node.span, "T", (name,)) if is_row else name

"""Index expressions as SymPy's standard objects, for users to take away."""

from __future__ import annotations

from collections.abc import Mapping

import sympy
from sympy import Basic, Expr, Function, IndexedBase, Symbol

from derive.algebra import nodes
from derive.algebra.binding import free_indices, symbols
from derive.algebra.nodes import Index

SAME = {
    nodes.Abs: sympy.Abs,
    nodes.Sign: sympy.sign,
    nodes.Max: sympy.Max,
    nodes.Delta: sympy.KroneckerDelta,
    nodes.Nonzero: lambda u: sympy.Piecewise((1, sympy.Ne(u, 0)), (0, True)),
    nodes.Huber: lambda u, d: sympy.Piecewise(
        (u**2 / 2, abs(u) <= d), (d * (abs(u) - d / 2), True)
    ),
}
OF_MATRICES: dict[type, str] = {
    nodes.Determinant: "det",
    nodes.LargestEigenvalue: "lambda_max",
    nodes.Semidefinite: "lambda_min",
    nodes.SpectralNorm: "spectral_norm",
    nodes.NuclearNorm: "nuclear_norm",
}
Letters = Mapping[Index, Symbol]


def to_sympy(expr: Expr, letters: Letters | None = None) -> Expr:
    """With `Indexed` and `Sum`. No bound index shares its letter with one outside it.

    A maximum over an index, a function of a matrix and an abstract function, which SymPy lacks in
    index form, become undefined functions of `Lambda`s.
    """
    taken = {symbol.name for symbol in symbols(expr)}
    taken |= {s.name for i in expr.atoms(Index) for s in i.range.size.free_symbols}
    return _converted(expr, _lettered(free_indices(expr), letters or {}, taken), taken)


def _lettered(indices: tuple[Index, ...], letters: Letters, taken: set[str]) -> Letters:
    found = dict(letters)
    for index in (i for i in indices if i not in letters):
        used = {"", *taken, *(letter.name for letter in found.values())}
        choices = (index.name, *"jklrs", *(f"k_{n}" for n in range(len(used))))
        found[index] = Symbol(next(c for c in choices if c not in used), integer=True)
    return found


def _converted(expr: Basic, letters: Letters, taken: set[str]) -> Basic:
    def convert(part: Basic) -> Basic:
        return _converted(part, letters, taken)

    if isinstance(expr, Index):
        return letters[expr]
    if isinstance(expr, nodes.Entry):
        return IndexedBase(expr.base)[tuple(map(convert, expr.indices))]
    if isinstance(expr, nodes.Over):
        inner = _lettered(
            expr.indices, {i: s for i, s in letters.items() if i not in expr.indices}, taken
        )
        return sympy.Lambda(
            tuple(inner[i] for i in expr.indices), _converted(expr.body, inner, taken)
        )
    if isinstance(expr, nodes.Reduction):
        array = convert(expr.args[0])
        pairs = zip(array.variables, expr.indices, strict=True)
        ends = [(letter, i.range.first, i.range.last) for letter, i in pairs]
        if isinstance(expr, nodes.Sum):
            return sympy.Sum(array.expr, *ends)
        if isinstance(expr, nodes.Product):
            return sympy.Product(array.expr, *ends)
        return Function("max")(array, *(end for each in ends for end in each[1:]))
    if isinstance(expr, nodes.Condition):
        return sympy.Rel(convert(expr.left), convert(expr.right), {"=": "=="}.get(expr.op, expr.op))
    if isinstance(expr, nodes.Cases):
        return sympy.Piecewise(
            *((convert(v), sympy.And(*map(convert, when))) for v, when in expr.branches)
        )
    if isinstance(expr, nodes.Apply):
        places = [convert(index) for partial in expr.partials for index in partial[1:]]
        name = "".join(f"D{partial[0]}_" for partial in expr.partials) + expr.key.replace(" ", "_")
        return Function(name)(*map(convert, expr.operands), *places)
    if type(expr) in OF_MATRICES:
        return Function(OF_MATRICES[type(expr)])(*map(convert, expr.args))
    if isinstance(expr, nodes.Decomposition):
        return Function(expr.part)(*map(convert, (expr.matrix, *expr.indices)))
    if isinstance(expr, nodes.MatrixPower):
        return Function("matrix_power")(*map(convert, expr.args))
    return SAME.get(type(expr), expr.func)(*map(convert, expr.args)) if expr.args else expr

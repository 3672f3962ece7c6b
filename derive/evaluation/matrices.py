"""Functions of matrices. Where one has no value, as for a singular matrix, it is NaN."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from derive.evaluation.compiler import Compiler, Rule
from derive.evaluation.faults import ShapeFault
from derive.evaluation.frames import NUMBER, Frame, Term
from derive.evaluation.indexing import Scope
from derive.evaluation.sizes import ONE, Size
from derive.semantics.notes.trees import symbols_in, unbracketed
from derive.syntax.nodes import Name, Node, Op

CONDITION = 1e5  # a matrix that is worse counts as singular


def note_form(compiler: Compiler, node: Node) -> None:
    """That a matrix stands in a quadratic form, a determinant or a power."""
    if isinstance(name := unbracketed(node), Name):
        compiler.forms.add(compiler.symbols.key(name))


def square(compiler: Compiler, term: Term) -> Term:
    if len(term.axes) == 1:
        raise ShapeFault
    compiler.sizes.equate(*term.shape)
    return term


def _where_finite(function: Callable[[Any], Any], matrix: Any) -> Any:
    """`function` keeps two last axes."""
    is_finite = np.isfinite(matrix).all(axis=(-2, -1), keepdims=True)
    if is_finite.all():
        return function(matrix)
    return np.where(is_finite, function(np.where(is_finite, matrix, 1.0)), np.nan)


def determinant(matrix: Any) -> Any:
    return _where_finite(lambda m: np.linalg.det(m)[..., None, None], matrix)


def inverse(matrix: Any) -> Any:
    is_regular = np.abs(determinant(matrix)) > 1e-300
    found = np.linalg.inv(np.where(is_regular, matrix, np.eye(matrix.shape[-1])))
    largest = (np.abs(each).max(axis=(-2, -1), keepdims=True) for each in (matrix, found))
    return np.where(is_regular & (np.multiply(*largest) < CONDITION), found, np.nan)


def symmetric(matrix: Any) -> Any:
    return (matrix + np.swapaxes(matrix, -1, -2)) / 2


def eigenvalues(matrix: Any) -> Any:
    """Of its symmetric part, as a rising column."""
    return _where_finite(lambda m: np.linalg.eigvalsh(symmetric(m))[..., None], matrix)


def singular_values(matrix: Any) -> Any:
    return _where_finite(lambda m: np.linalg.svd(m, compute_uv=False)[..., None], matrix)


def _condition_number(matrix: Any) -> Any:
    values = singular_values(matrix)
    return values[..., :1, :] / values[..., -1:, :]


def spectral(function: Callable[[Any], Any], matrix: Any) -> Any:
    """`function` on the eigenvalues of a symmetric matrix, which it gets as a row."""

    def lifted(finite: Any) -> Any:
        values, vectors = np.linalg.eigh(finite)
        return (vectors * function(values[..., None, :])) @ np.swapaxes(vectors, -1, -2)

    is_symmetric = np.abs(matrix - symmetric(matrix)).max(axis=(-2, -1), keepdims=True) < 1e-2
    return np.where(is_symmetric, _where_finite(lifted, symmetric(matrix)), np.nan)


def power(compiler: Compiler, base: Term, exponent: Term) -> Term:
    def rule(frame: Frame) -> Any:
        matrix, powers = base(frame), exponent(frame)
        values = np.unique(powers)
        if not np.all(values == values.round()) or np.abs(values).max() > 16:
            return spectral(lambda row: row**powers, matrix)
        found: Any = 0.0
        for k in map(int, values):
            own = np.linalg.matrix_power(inverse(matrix) if k < 0 else matrix, abs(k))
            found = own if len(values) == 1 else np.where(powers == k, own, found)
        return found

    return Term(square(compiler, base).shape, rule)


def note_order(compiler: Compiler, matrix: Term) -> None:
    """A size that stands as a number, and that no range or declaration has, is this matrix's."""
    symbols = compiler.symbols
    ends = [each.last for each in symbols.ranges.values() if each.last]
    ends += [size for fact in symbols.facts for size in fact.sizes or ()]
    for size in sorted(symbols.sizes - {name.name for name in symbols_in(*ends)})[:1]:
        compiler.sizes.suggest(matrix.shape[0], compiler.sizes.unknown(size), -2)


def _to_number(function: Callable[[Any], Any], is_form: bool = True) -> Rule:
    def rule(compiler: Compiler, node: Op, scope: Scope) -> Term:
        term = square(compiler, compiler.term(node.args[0], scope))
        if is_form:
            note_form(compiler, node.args[0])
            note_order(compiler, term)
        return Term(NUMBER, lambda frame: function(term(frame)))

    return rule


def _diagonal(compiler: Compiler, node: Op, scope: Scope) -> Term:
    term = compiler.term(node.args[0], scope)
    if len(term.axes) == 1:
        return Term(term.axes * 2, lambda frame: term(frame) * np.eye(max(term(frame).shape[-2:])))
    shape = square(compiler, term).shape[0], ONE
    return Term(shape, lambda frame: np.diagonal(term(frame), axis1=-2, axis2=-1)[..., None])


def _spectrum(compiler: Compiler, node: Op, scope: Scope) -> Term:
    """The matrix is square, so that nothing rests on how many singular values there are."""
    term = square(compiler, compiler.term(node.args[0], scope))
    values = eigenvalues if node.name == "eigenvalues" else singular_values
    return Term((term.shape[0], ONE), lambda frame: values(term(frame)))


def _pseudoinverse(compiler: Compiler, node: Op, scope: Scope) -> Term:
    term = compiler.term(node.args[0], scope)
    return Term((term.shape[1], term.shape[0]), lambda f: _where_finite(np.linalg.pinv, term(f)))


def _stacked_columns(compiler: Compiler, node: Op, scope: Scope) -> Term:
    term = compiler.term(node.args[0], scope)

    def rule(frame: Frame) -> Any:
        value = np.swapaxes(term(frame), -1, -2)
        return _fitting(value.reshape(*value.shape[:-2], -1, 1), axes, frame)

    axes = compiler.sizes.product(*term.shape, id(node)), ONE
    return Term(axes, rule)


def _fitting(value: Any, axes: Sequence[Size], frame: Frame) -> Any:
    """A size that is a product may have been tied to others, which cannot all be met."""
    if value.shape[-2:] != tuple(frame.instance.lengths[size] for size in axes):
        raise ShapeFault
    return value


def _kronecker(compiler: Compiler, node: Op, scope: Scope) -> Term:
    left, right = compiler.terms(node.args, scope)

    def rule(frame: Frame) -> Any:
        whole = left(frame)[..., :, None, :, None] * right(frame)[..., None, :, None, :]
        whole = whole.reshape(*whole.shape[:-4], whole.shape[-4] * whole.shape[-3], -1)
        return _fitting(whole, (rows, columns), frame)

    pairs = enumerate(zip(left.shape, right.shape, strict=True))
    rows, columns = (compiler.sizes.product(a, b, (id(node), k)) for k, (a, b) in pairs)
    return Term((rows, columns), rule)


def _rank(compiler: Compiler, node: Op, scope: Scope) -> Term:
    term = compiler.term(node.args[0], scope)
    return Term(NUMBER, lambda f: 1.0 * (singular_values(term(f)) > 1e-9).sum(-2, keepdims=True))


RULES: dict[str | type, Rule] = {
    "tr": _to_number(lambda m: np.trace(m, axis1=-2, axis2=-1)[..., None, None], is_form=False),
    "det": _to_number(determinant),
    "logdet": _to_number(lambda m: np.log(determinant(m))),
    "lambda_min": _to_number(lambda m: eigenvalues(m)[..., :1, :]),
    "lambda_max": _to_number(lambda m: eigenvalues(m)[..., -1:, :]),
    "symmetric": lambda c, node, scope: Term(
        (term := square(c, c.term(node.args[0], scope))).shape, lambda frame: symmetric(term(frame))
    ),
    "cond": _to_number(_condition_number, is_form=False),
    "diag": _diagonal,
    **dict.fromkeys(("eigenvalues", "singular_values"), _spectrum),
    "pinv": _pseudoinverse,
    "vec": _stacked_columns,
    "otimes": _kronecker,
    "rank": _rank,
}

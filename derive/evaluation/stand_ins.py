"""Seeded smooth functions, in the place of those that are known only by name."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from derive.evaluation.compiler import Compiler, Rule, shape_of
from derive.evaluation.frames import NUMBER, Frame, Term
from derive.evaluation.indexing import Scope, picked
from derive.evaluation.instances import Domain
from derive.evaluation.sizes import ONE
from derive.semantics.notes.facts import Traits
from derive.semantics.notes.trees import has_op
from derive.syntax.nodes import Name, Op

CONVEXITY, SMOOTHNESS = 0.5, 2.0  # the least and the greatest curvature of a convex stand-in
WEIGHTS = Traits(is_real=True, kinds=frozenset(["weights"]))


def _call(compiler: Compiler, node: Op, scope: Scope) -> Term:
    """Each member of a family, and each entry of a vector of values, is a function of its own."""
    head, symbols, sizes = node.args[0], compiler.symbols, compiler.sizes
    assert isinstance(head, Name)
    arguments, subscripts = compiler.terms(node.args[1:], scope), symbols.form(head)[1]
    name, rank = symbols.call_key(node)
    is_entrywise = not arguments[1:] and 0 < len(arguments[0].axes) == rank - len(subscripts)
    is_entrywise = is_entrywise and not has_op(node.args[1:], "all", "layer")
    compiler.ambiguities |= {"entries"} if not arguments[1:] and arguments[0].axes else set()
    is_entrywise &= head.name in symbols.primed or symbols.acts_on_entries
    rank = len(subscripts) if is_entrywise else rank
    axes = [sizes.unknown((name, rank, k)) for k in range(rank)]
    indices = compiler.indices(subscripts, axes, scope)
    for k, argument in enumerate(() if is_entrywise else arguments):
        for n, size in enumerate(argument.axes):
            sizes.suggest(size, sizes.unknown((name, "argument", k, len(argument.axes), n)), -1)
    is_affine = head.name in symbols.mode.affine

    def rule(frame: Frame) -> Any:
        point = arguments[0](frame)[..., None] if is_entrywise else _joined(frame, arguments)
        count, shape = point.shape[-1], tuple(frame.instance.lengths[size] for size in axes)
        weights = frame.instance.entries((name, shape, count), (*shape, 2 * count + 1), WEIGHTS)
        weights = (
            picked(frame, weights, [*axes, ONE], indices, (name, count)) if indices else weights
        )
        weights = weights[(..., *[None] * (2 - rank + len(indices)), slice(None))]
        tilt, direction = weights[..., :count] / 3, weights[..., count:-1]
        found = _dot(tilt, point) + weights[..., -1] / 3
        if is_affine:
            return found
        along = _dot(direction, point) / np.sqrt(_dot(direction, direction))
        found = found + CONVEXITY / 2 * _dot(point, point) + 2.5
        if compiler.reading.is_signed:
            is_real = frame.instance.domains[:, None, None] <= Domain.WEIGHTS
            found = found - np.where(is_real, 3 + 2 * weights[..., -1], 0)
        if compiler.reading.is_convex:
            return found + (SMOOTHNESS - CONVEXITY) * 9 * (np.sqrt(1 + along**2 / 9) - 1)
        found = found + 1 + np.sin(2 * along + 1)
        is_unit = frame.instance.domains[:, None, None] == Domain.UNIT
        return np.where(is_unit, found / (4 + found), found)

    return Term(arguments[0].shape if is_entrywise else shape_of(axes[len(indices) :]), rule)


def _dot(one: Any, other: Any) -> Any:
    """Along the last axis, which is short: there this is quicker than `vecdot`."""
    return np.einsum("...i,...i->...", one, other)


def _joined(frame: Frame, arguments: Sequence[Term]) -> Any:
    """All their entries, along the last of three axes."""
    values = [each(frame) for each in arguments]
    values = [value.reshape(*value.shape[:-2], 1, 1, -1) for value in values]
    if not values[1:]:
        return values[0]
    lead = np.broadcast_shapes(*(value.shape[:-1] for value in values))
    return np.concatenate([np.broadcast_to(v, (*lead, v.shape[-1])) for v in values], axis=-1)


def _joint(compiler: Compiler, node: Op, scope: Scope) -> Term:
    """A positive function of the values of some random variables, and of parameters."""
    head, parameters, *values = node.args
    known, variables = compiler.terms(parameters.children, scope), compiler.terms(values, scope)

    def rule(frame: Frame) -> Any:
        weights = 0.6 + frame.instance.fixed((head, "joint"), (2, len(variables), 1, 1)) / 3
        offset = sum(each(frame).sum(axis=(-2, -1), keepdims=True) for each in known) / 2 + 1
        sums = [each(frame).sum(axis=(-2, -1), keepdims=True) for each in variables]
        if compiler.reading.is_independent:
            return np.exp(sum(np.sin(weights[:, 0, k] * s + offset) for k, s in enumerate(sums)))
        one, other = (
            sum(
                (-n) ** k * weights[:, n, k] * s if n else weights[:, n, k] * s
                for k, s in enumerate(sums)
            )
            for n in (0, 1)
        )
        return np.exp(np.sin(2 * one + offset) + np.cos(other))

    return Term(NUMBER, rule)


RULES: dict[str | type, Rule] = {"call": _call, "joint": _joint}

"""Moments on a small sample space, and the normal density."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from derive.evaluation import matrices
from derive.evaluation.arithmetic import column, entrywise
from derive.evaluation.compiler import Compiler, Rule
from derive.evaluation.faults import NotUnderstood, OverBudget, ShapeFault
from derive.evaluation.frames import NUMBER, Frame, Symbol, Term
from derive.evaluation.indexing import Scope
from derive.syntax.nodes import Name, Op

OUTCOMES = 6
DESIGN = 64  # outcomes on which up to half as many variables are independent in threes


@cache
def _walsh() -> Any:
    """Columns of ±1, of which any three are independent."""
    outcomes = np.arange(DESIGN)
    odd = outcomes[np.bitwise_count(outcomes) % 2 == 1]
    return 1.0 - 2 * (np.bitwise_count(outcomes[:, None] & odd) % 2)


def _sample_space(compiler: Compiler, node: Op, scope: Scope) -> tuple[Symbol, ...]:
    symbols = compiler.symbols
    named = [symbols.key(each) for each in node.args[1:] if isinstance(each, Name)]
    keys = named if named and node.name == "E" else [k for k in symbols.free if k in symbols.random]
    return tuple(compiler.symbol(key) for key in keys)


def _outcomes(frame: Frame, random: Sequence[Symbol], is_independent: bool) -> tuple[Frame, int]:
    if tuple(random) not in frame.memo:
        bound, used = {}, 0
        for each in random:
            shape, key = each.shape(frame), ("outcomes", each.key)
            if not is_independent:
                bound[each.key] = frame.samples(key, OUTCOMES, shape, each.traits)
                continue
            signs = _walsh()[:, used : (used := used + math.prod(shape))]
            if used > DESIGN // 2:
                raise OverBudget
            low, high = frame.samples(key, 2, shape, each.traits)
            bound[each.key] = np.where(frame.on_new_axis(signs.reshape(-1, *shape)) > 0, low, high)
        count = DESIGN if is_independent else OUTCOMES
        frame.memo[tuple(random)] = frame.changing(count, bound=bound), count
    return frame.memo[tuple(random)]


def _moment(compiler: Compiler, node: Op, scope: Scope) -> Term:
    terms = compiler.terms(node.args[:1] if node.name == "E" else node.args, scope)
    random = _sample_space(compiler, node, scope)

    def values(frame: Frame, term: Term) -> Any:
        inner, count = _outcomes(frame, random, compiler.reading.is_independent)
        return frame.broadcast(term(inner), count)

    if node.name == "E":
        return Term(terms[0].shape, lambda frame: values(frame, terms[0]).mean(axis=0))
    one, other = column(terms[0]), column(terms[-1])
    if one.axes[1:] or other.axes[1:]:
        raise NotUnderstood(node)

    def covariance(frame: Frame) -> Any:
        left, right = (
            each - each.mean(axis=0) for each in (values(frame, t) for t in (one, other))
        )
        return (left * np.swapaxes(right, -1, -2)).mean(axis=0)

    return Term((one.shape[0], other.shape[0]), covariance)


def _normal(compiler: Compiler, node: Op, scope: Scope) -> Term:
    point, mean, covariance = compiler.terms(node.args, scope)
    offset = column(entrywise(compiler, np.subtract, point, mean))
    if covariance.axes:
        matrices.note_form(compiler, node.args[2])
        matrices.note_order(compiler, covariance)
        if len(offset.axes) != 1:
            raise ShapeFault
        compiler.sizes.equate(matrices.square(compiler, covariance).shape[0], offset.axes[0])

    def rule(frame: Frame) -> Any:
        away = offset(frame)
        variance = covariance(frame) * (1 if covariance.axes else np.eye(away.shape[-2]))
        form = np.swapaxes(away, -1, -2) @ matrices.inverse(variance) @ away
        return np.exp(-form / 2) / np.sqrt(matrices.determinant(2 * np.pi * variance))

    return Term(NUMBER, rule)


RULES: dict[str | type, Rule] = {**dict.fromkeys(("E", "Var", "Cov"), _moment), "normal": _normal}

"""Moments on a small sample space, and the normal density with its divergence."""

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
from derive.semantics.notes.symbols import MOMENTS
from derive.syntax.nodes import Name, Node, Op, args_of

OUTCOMES = 6
VALUES = 3  # of a variable that is conditioned on, and outcomes for each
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


def _outcomes(frame: Frame, random: Sequence[Symbol], compiler: Compiler) -> tuple[Frame, int]:
    """What is conditioned on repeats a few values, of which the first is its own."""
    if tuple(random) not in frame.memo:
        given = [each for each in random if each.key in compiler.symbols.given]
        is_independent, used, bound = compiler.reading.is_independent, 0, {}
        count = DESIGN if is_independent else VALUES ** (len(given) + 1) if given else OUTCOMES
        if count > DESIGN:
            raise OverBudget
        for each in random:
            shape = each.shape(frame)
            length = 2 if is_independent else VALUES if each in given else count
            values = frame.samples(("outcomes", each.key, length), length, shape, each.traits)
            if each in given:
                is_first = frame.on_new_axis(np.arange(length).reshape(-1, *[1] * len(shape))) == 0
                own = frame.instance.entries(each.key, shape, each.traits)
                values = np.where(is_first, own, values)
            if is_independent:
                signs = _walsh()[:, used : (used := used + math.prod(shape))]
                if used > DESIGN // 2:
                    raise OverBudget
                values = np.where(frame.on_new_axis(signs.reshape(-1, *shape)) > 0, *values)
            elif each in given:
                values = values[np.arange(count) // VALUES ** given.index(each) % VALUES]
            bound[each.key] = values
        frame.memo[tuple(random)] = frame.changing(count, bound=bound), count
    return frame.memo[tuple(random)]


def _moment(compiler: Compiler, whole: Op, scope: Scope) -> Term:
    """Under conditions, it is over the outcomes in which they have their present values."""
    node, *given = args_of(whole, "given") or (whole,)
    if not isinstance(node, Op) or node.name not in MOMENTS:
        raise NotUnderstood(whole)
    terms = compiler.terms(node.args[:1] if node.name == "E" else node.args, scope)
    random, conditions = _sample_space(compiler, node, scope), compiler.terms(given, scope)

    def values(frame: Frame, term: Term) -> Any:
        inner, count = _outcomes(frame, random, compiler)
        return frame.broadcast(term(inner), count)

    def mean(frame: Frame, outcomes: Any) -> Any:
        if not conditions:
            return outcomes.mean(axis=0)
        apart = (np.abs(values(frame, each) - each(frame)) for each in conditions)
        is_met: Any = sum(each.sum(axis=(-2, -1), keepdims=True) for each in apart) < 1e-12
        return (is_met * outcomes).sum(axis=0) / is_met.sum(axis=0)

    if node.name == "E":
        return Term(terms[0].shape, lambda frame: mean(frame, values(frame, terms[0])))
    one, other = column(terms[0]), column(terms[-1])
    if one.axes[1:] or other.axes[1:]:
        raise NotUnderstood(node)

    def covariance(frame: Frame) -> Any:
        left, right = (
            each - mean(frame, each) for each in (values(frame, t) for t in (one, other))
        )
        return mean(frame, left * np.swapaxes(right, -1, -2))

    return Term((one.shape[0], other.shape[0]), covariance)


def _offset(
    compiler: Compiler, point: Node, mean: Node, covariances: Sequence[Node], scope: Scope
) -> Term:
    """Of the point from the mean, as long as each covariance that is a matrix."""
    offset = column(entrywise(compiler, np.subtract, *compiler.terms((point, mean), scope)))
    for node, covariance in zip(covariances, compiler.terms(covariances, scope), strict=True):
        if covariance.axes:
            matrices.note_form(compiler, node)
            matrices.note_order(compiler, covariance)
            if len(offset.axes) != 1:
                raise ShapeFault
            compiler.sizes.equate(matrices.square(compiler, covariance).shape[0], offset.axes[0])
    return offset


def _as_matrix(covariance: Term, away: Any, frame: Frame) -> Any:
    return covariance(frame) * (1 if covariance.axes else np.eye(away.shape[-2]))


def _normal(compiler: Compiler, node: Op, scope: Scope) -> Term:
    offset = _offset(compiler, node.args[0], node.args[1], node.args[2:], scope)
    covariance = compiler.term(node.args[2], scope)

    def rule(frame: Frame) -> Any:
        away = offset(frame)
        variance = _as_matrix(covariance, away, frame)
        form = away.mT @ matrices.inverse(variance) @ away
        return np.exp(-form / 2) / np.sqrt(matrices.determinant(2 * np.pi * variance))

    return Term(NUMBER, rule)


def _divergence(compiler: Compiler, node: Op, scope: Scope) -> Term:
    """Of two normal laws: (tr R - n - log det R + d' S⁻¹ d) / 2, with R = S⁻¹ times the first."""
    offset = _offset(compiler, node.args[0], node.args[2], node.args[1::2], scope)
    covariances = compiler.terms(node.args[1::2], scope)

    def rule(frame: Frame) -> Any:
        away = offset(frame)
        own, other = (_as_matrix(each, away, frame) for each in covariances)
        ratio, form = (precision := matrices.inverse(other)) @ own, away.mT @ precision @ away
        trace = np.trace(ratio, axis1=-2, axis2=-1)[..., None, None]
        return (trace - away.shape[-2] - np.log(matrices.determinant(ratio)) + form) / 2

    return Term(NUMBER, rule)


RULES: dict[str | type, Rule] = {
    **dict.fromkeys((*MOMENTS, "given"), _moment),
    "normal": _normal,
    "divergence": _divergence,
}

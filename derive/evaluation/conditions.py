"""Conditions as the numbers 0 and 1: indicators, named sets of indices, and cases."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from derive.evaluation import matrices
from derive.evaluation.arithmetic import aligned, entrywise
from derive.evaluation.compiler import Compiler, Rule, fixed
from derive.evaluation.faults import NotUnderstood
from derive.evaluation.frames import NUMBER, Frame, Term
from derive.evaluation.indexing import Scope, picked
from derive.semantics.notes.trees import relation, symbols_in
from derive.syntax.nodes import Chain, Name, Node, Op, Piecewise, args_of, is_op, names_in

CLOSE = 1e-6  # numbers that are nearer count as equal
SIGNS = {"<=": 1, "<": 1, "preceq": 1, "prec": 1, ">=": -1, ">": -1, "succeq": -1, "succ": -1}
STRICT = ("<", ">", "prec", "succ")


def is_cone(sign: str, left: Term, right: Term) -> bool:
    """Whether it compares matrices by their eigenvalues."""
    return sign[:4] in ("succ", "prec") and bool(left.axes[1:] or right.axes[1:])


def _comparison(sign: str, as_cone: bool) -> Callable[[Any, Any], Any]:
    def compare(left: Any, right: Any) -> Any:
        gap = matrices.eigenvalues(left - right) if as_cone else left - right
        if sign in SIGNS:
            return SIGNS[sign] * gap <= (-CLOSE if sign in STRICT else CLOSE)
        return np.abs(gap) <= CLOSE

    return compare


def _link(compiler: Compiler, left: Node, sign: str, right: Node, scope: Scope) -> Term:
    if sign in ("in", "notin"):
        member = _member(compiler, left, right, scope)
        return member if sign == "in" else Term(NUMBER, lambda frame: ~member(frame))
    if sign not in (*SIGNS, "=", "!="):
        raise NotUnderstood(left)
    axes = [scope.indices.get(getattr(side, "name", "")) for side in (left, right)]
    if axes[0] and axes[1]:
        compiler.sizes.suggest(axes[0], axes[1])
    sides = compiler.terms((left, right), scope)
    each = entrywise(compiler, _comparison(sign, is_cone(sign, *sides)), *sides)
    return Term(NUMBER, lambda f: each(f).all(axis=(-2, -1), keepdims=True) != (sign == "!="))


def _member(compiler: Compiler, element: Node, of: Node, scope: Scope) -> Term:
    """A named set of indices is a random one, which is neither empty nor everything."""
    head = (args_of(of, "*", "call") or (of,))[0]
    letters = [
        n for n in names_in(*of.children, element) if n.name in scope.indices and not n.subscripts
    ]
    if not isinstance(head, Name) or not letters or head.spelling.font == "mathbb":
        raise NotUnderstood(of)
    name = head.name, *(part for part in head.subscripts if not symbols_in(part))
    axes = [compiler.sizes.unknown(("set", name, k)) for k in range(len(letters))]
    indices = compiler.indices(letters, axes, scope)
    if compiler.reading.whole_sets:
        return Term(NUMBER, lambda frame: np.ones((1, 1), bool))

    def rule(frame: Frame) -> Any:
        shape = tuple(frame.instance.lengths[size] for size in axes)
        order = frame.instance.fixed(("set", name, shape), shape).argsort(axis=-1)
        mask = order < max(1, shape[-1] - 1)
        return picked(frame, mask, axes, indices, name)[..., None, None] > 0.99

    return Term(NUMBER, rule)


def all_hold(compiler: Compiler, tests: Sequence[Node], scope: Scope) -> Term:
    """Its values are True and False."""
    links = []
    for test in tests:
        if not isinstance(test, Chain):
            raise NotUnderstood(test)
        links += [_link(compiler, *link, scope) for link in test.links()]
    if not links:
        return Term(NUMBER, lambda frame: np.ones((1, 1), bool))
    return reduce(lambda a, b: entrywise(compiler, np.logical_and, a, b), links)


def _indicator(compiler: Compiler, node: Op, scope: Scope) -> Term:
    tests = [relation(node.args[0], "=", node.args[1])] if is_op(node, "delta") else node.args
    holds = all_hold(compiler, tests, scope)
    return Term(NUMBER, lambda frame: 1.0 * holds(frame))


def _cases(compiler: Compiler, node: Piecewise, scope: Scope) -> Term:
    """Where no case applies it is NaN. With no "otherwise", cases that overlap must agree."""
    found = fixed(np.nan)
    is_ordered = not node.conditions[-1].args
    for value, tests in zip(node.values[::-1], node.conditions[::-1], strict=True):
        own, rest = aligned(compiler, compiler.term(value, scope), found)
        found = _either(all_hold(compiler, tests.args, scope), own, rest, is_ordered)
    return found


def _either(holds: Term, one: Term, other: Term, is_ordered: bool) -> Term:
    shape = max(one, other, key=lambda term: len(term.axes)).shape

    def rule(frame: Frame) -> Any:
        own, rest = one(frame), other(frame)
        own = own if is_ordered else np.where(np.isfinite(rest), (own + rest) / 2, own)
        return np.where(holds(frame), own, rest)

    return Term(shape, rule)


RULES: dict[str | type, Rule] = {"indicator": _indicator, "delta": _indicator, Piecewise: _cases}

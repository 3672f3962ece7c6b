"""Functions of each entry, and norms. While an optimum is searched for, kinks are rounded."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from derive.evaluation import matrices
from derive.evaluation.arithmetic import aligned, entrywise, within_range
from derive.evaluation.compiler import Compiler, Rule, fixed
from derive.evaluation.faults import NotUnderstood
from derive.evaluation.frames import NUMBER, Frame, Term
from derive.evaluation.indexing import Scope
from derive.semantics.notes.trees import has_op, is_value, literal
from derive.syntax.nodes import Node, Op, Reduce, args_of, is_op

ALL = (-2, -1)
POSITIVE = ("log", "ln", "sqrt", "^")  # under these, bars around a capital are a determinant
KINKS = ("max", "min", "|", "abs", "sign", "pos", "hinge", "indicator", "lambda_max", "lambda_min")


def magnitude(value: Any, smoothing: float) -> Any:
    return np.hypot(value, smoothing) if smoothing else np.abs(value)


def larger(one: Any, other: Any, smoothing: float) -> Any:
    if not smoothing:
        return np.maximum(one, other)
    return (one + other + magnitude(one - other, smoothing)) / 2


def largest(value: Any, axis: Any, smoothing: float) -> Any:
    """The axis is kept."""
    top = value.max(axis=axis, keepdims=True)
    if not smoothing:
        return top
    return top + smoothing * np.log(np.exp((value - top) / smoothing).sum(axis, keepdims=True))


@np.vectorize
def _factorial(value: float) -> float:
    return math.gamma(value + 1) if -1 < value < 170 else math.nan


SMOOTH: dict[str, Callable[[Any], Any]] = {
    "neg": np.negative,
    "lg": np.log10,
    "exp": np.exp,
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "sinh": np.sinh,
    "cosh": np.cosh,
    "tanh": np.tanh,
    "arcsin": np.arcsin,
    "arccos": np.arccos,
    "arctan": np.arctan,
    "erf": np.vectorize(math.erf, otypes=[float]),
    "softplus": lambda u: np.logaddexp(0, u),
    "sigmoid": lambda u: 1 / (1 + np.exp(-u)),
    "logit": lambda u: np.log(u / (1 - u)),
    "factorial": _factorial,
}
KINKED: dict[str, Callable[[Any, float], Any]] = {
    "abs": magnitude,
    "sign": lambda u, _: np.sign(u) * (np.abs(u) > 1e-9),
    "floor": lambda u, _: np.floor(u + 1e-9),
    "ceil": lambda u, _: np.ceil(u - 1e-9),
    "pos": lambda u, smoothing: larger(u, 0, smoothing),
    "hinge": lambda u, smoothing: larger(1 - u, 0, smoothing),
}


def _of_entries(compiler: Compiler, node: Op, scope: Scope) -> Term:
    if node.args[1:]:
        raise NotUnderstood(node)
    term = compiler.term(node.args[0], scope)
    if node.name in KINKED:
        return Term(term.shape, lambda frame: KINKED[node.name](term(frame), frame.smoothing))
    function = SMOOTH[node.name]
    if node.name == "exp" and is_value(node) and not has_op([node], "infty"):
        return Term(term.shape, lambda frame: within_range(function(term(frame))))
    return Term(term.shape, lambda frame: function(term(frame)))


def _logarithm(compiler: Compiler, node: Op, scope: Scope) -> Term:
    usual = compiler.reading.log_base if node.name == "log" else math.e
    term, base = (*compiler.terms(node.args, scope), fixed(usual))[:2]
    return Term(term.shape, lambda frame: np.log(term(frame)) / np.log(base(frame)))


def _root(compiler: Compiler, node: Op, scope: Scope) -> Term:
    term = compiler.term(node.args[0], scope)
    if term.axes[1:]:
        return matrices.power(compiler, term, fixed(0.5))
    return Term(term.shape, lambda frame: np.sqrt(term(frame)))


def _extreme(compiler: Compiler, node: Op, scope: Scope) -> Term:
    sign = 1 if node.name == "max" else -1

    def of_two(one: Term, other: Term) -> Term:
        left, right = aligned(compiler, one, other)
        shape = max(left, right, key=lambda term: len(term.axes)).shape
        return Term(shape, lambda f: sign * larger(sign * left(f), sign * right(f), f.smoothing))

    return reduce(of_two, compiler.terms(node.args, scope))


def _softmax(compiler: Compiler, node: Op, scope: Scope) -> Term:
    """Of a vector, or of each row."""
    term = compiler.term(node.args[0], scope)
    axis = -1 if term.axes[1:] else ALL
    if node.name == "logsumexp":
        return Term(NUMBER, lambda frame: largest(term(frame), ALL, 1))
    return Term(term.shape, lambda frame: np.exp(term(frame) - largest(term(frame), axis, 1)))


def _huber(compiler: Compiler, node: Op, scope: Scope) -> Term:
    def loss(u: Any, width: Any) -> Any:
        slope = np.clip(u, -np.abs(width), np.abs(width))
        return slope * (u - slope / 2)

    return entrywise(compiler, loss, *(*compiler.terms(node.args, scope), fixed(1))[:2])


def _binomial(compiler: Compiler, node: Op, scope: Scope) -> Term:
    def count(n: Any, k: Any) -> Any:
        return np.where(k > n, 0, _factorial(n) / _factorial(k) / _factorial(np.abs(n - k)))

    return entrywise(compiler, count, *compiler.terms(node.args, scope))


def _bars(compiler: Compiler, node: Op, scope: Scope) -> Term:
    """Single bars are an absolute value or a determinant, unless they have a subscript."""
    inside, *below = node.args
    term = compiler.term(inside, scope)
    if node.name == "|" and not below:
        name = "det" if term.axes[1:] else "abs"
        return compiler.rules[name](compiler, Op(node.span, name, (inside,)), scope)
    label = getattr(below[0], "name", "") if below else "F"
    if label == "star" or (term.axes[1:] and below and literal(below[0]) == 2):
        order = fixed(1 if label == "star" else np.inf)
        return _norm(Term(term.shape, lambda frame: matrices.singular_values(term(frame))), order)
    if label == "F":
        return _norm(term, fixed(2))
    weight = compiler.term(below[0], scope)
    if weight.axes or label[:1].isupper():
        raise NotUnderstood(node)
    return _norm(term, weight)


def _norm(term: Term, order: Term) -> Term:
    def rule(frame: Frame) -> Any:
        p, value = order(frame), term(frame)
        known = p.item() if p.size == 1 else None
        if known == 2:
            return np.sqrt(np.square(value).sum(axis=ALL, keepdims=True) + frame.smoothing**2)
        sizes = magnitude(value, frame.smoothing)
        if known == np.inf:
            return largest(sizes, ALL, frame.smoothing)
        if known == 0:
            return 1.0 * (value != 0).sum(axis=ALL, keepdims=True)
        return (sizes**p).sum(axis=ALL, keepdims=True) ** (1 / p)

    return Term(NUMBER, rule)


def has_kinks(parts: Sequence[Node], at_zero: bool = False) -> bool:
    """A Euclidean norm that is not squared has one `at_zero`, which only an optimum would meet."""
    squared = {id(args_of(each, "^")[0]) for each in parts if is_op(each, "^")}
    if at_zero and any(is_op(each, "||") and id(each) not in squared for each in parts):
        return True
    extremes = (isinstance(each, Reduce) and each.name in ("max", "min") for each in parts)
    determinants = {
        id(own[0]) for each in parts if _are_of_a_matrix(own := args_of(each, *POSITIVE))
    }
    others = (each for each in parts if isinstance(each, Op) and id(each) not in determinants)
    return any(extremes) or any(map(_has_kink, others))


def _are_of_a_matrix(arguments: Sequence[Node]) -> bool:
    """Whether the first is such as |Σ| or |2πΣ|."""
    inside = args_of(arguments[0], "|") if arguments else ()
    is_plain = len(inside) == 1 and not is_op(inside[0], "+")
    return is_plain and any(name.name[:1].isupper() for name in inside[0].symbols[-1:])


def _has_kink(node: Op) -> bool:
    order = node.args[1:] if is_op(node, "||") else ()
    return node.name in KINKS or any(
        literal(o) != 2 and getattr(o, "name", "") != "F" for o in order
    )


RULES: dict[str | type, Rule] = {
    **dict.fromkeys((*SMOOTH, *KINKED), _of_entries),
    **dict.fromkeys(("log", "ln"), _logarithm),
    **dict.fromkeys(("max", "min"), _extreme),
    **dict.fromkeys(("softmax", "logsumexp"), _softmax),
    **dict.fromkeys(("|", "||"), _bars),
    "sqrt": _root,
    "binom": _binomial,
    "huber": _huber,
}

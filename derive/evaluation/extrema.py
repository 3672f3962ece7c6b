"""A minimum or a maximum over variables.

Over a sample of points it is cheap, nests freely, and obeys the rules that hold on any domain.
The reading `is_solved` takes the solution of the tiny instance instead.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from derive.evaluation import matrices, newton
from derive.evaluation.compiler import Compiler, Rule, shape_of
from derive.evaluation.conditions import CLOSE, SIGNS
from derive.evaluation.faults import NotUnderstood, OverBudget
from derive.evaluation.frames import NUMBER, Frame, Term, as_matrix
from derive.evaluation.functions import ALL, has_kinks, largest
from derive.evaluation.indexing import Scope
from derive.evaluation.instances import Instance
from derive.evaluation.relations import Relation, relation, side_by_side
from derive.evaluation.variables import Variable, moved, shifted, variable
from derive.semantics.notes.trees import (
    for_all,
    is_zero,
    links_of,
    number,
    replaced,
    symbols_in,
    unbracketed,
)
from derive.syntax.nodes import Chain, Name, Node, Op, Optimum, Piecewise, Reduce, args_of, is_op

POINTS = (24, 7, 4)  # of each variable, where there are one, two or more
SOLVES = 16  # for one value
UNKNOWNS, NEWTON_UNKNOWNS = 24, 6
AT_A_KINK = 1e-3  # an entry this small would be 0 if kinks were not rounded
ITERATION = 15  # steps, beside those of the terms
STEP = 1e-6


@dataclass(frozen=True)
class Search:
    """The least of `sign` times `body`."""

    sign: int
    variables: tuple[Variable, ...]
    body: Term
    constraints: tuple[Relation, ...]
    is_kinked: bool


def _optimum(compiler: Compiler, node: Optimum, scope: Scope) -> Term:
    sign, is_argument = 1 if node.name.endswith("min") else -1, node.name.startswith("arg")
    if not node.under[0].children:
        body = compiler.term(node.body, scope)
        if not body.axes or is_argument:
            raise NotUnderstood(node)
        return Term(
            NUMBER, lambda frame: -sign * largest(-sign * body(frame), ALL, frame.smoothing)
        )
    if not compiler.reading.is_solved:
        return _sampled(compiler, node, scope, sign)
    inner = _inner_optimum(compiler, node.body)
    if inner and inner.name == node.name[-3:]:
        listed = replace(node.under[0], args=node.under[0].children + inner.under[0].children)  # type: ignore[call-arg]
        under = (listed, *node.under[1:], *inner.under[1:])
        return _optimum(compiler, replace(node, under=under, body=inner.body), scope)
    if inner and not is_argument:
        return _saddle(compiler, node, inner, scope)
    search = _search(compiler, node, scope, sign)
    if not is_argument:
        return Term(NUMBER, lambda frame: _solved(search, frame)[0][..., None, None])
    first = search.variables[0]

    def argument(frame: Frame) -> Any:
        found = first.entry.entries(frame) + _steps(search, frame, _solved(search, frame)[1])[0]
        return as_matrix(found, len(first.axes))

    return Term(shape_of(first.axes), argument)


def solver_for(compiler: Compiler, problem: Node) -> Callable[[Frame], Instance]:
    """What moves the variables of a frame's instance to the optimum."""
    assert isinstance(problem, Optimum)
    search = _search(compiler, problem, compiler.root, 1 if problem.name == "min" else -1)

    if any(each.entry.symbol.definition for each in search.variables):
        raise NotUnderstood(problem)

    def solve(frame: Frame) -> Instance:
        for each in search.variables:
            each.entry.entries(frame)
        values, flat = _solved(search, frame)
        inner = shifted(frame, 0, search.variables, _steps(search, frame, np.nan_to_num(flat)))
        raw = {key: frame.instance.raw[key] + step for key, step in inner.nudges.items()}
        least = AT_A_KINK if search.is_kinked else 0
        found = frame.instance.with_raw({k: v * (np.abs(v) >= least) for k, v in raw.items()})
        found.is_valid = np.isfinite(values) & frame.instance.is_valid
        return found

    return solve


def _inner_optimum(compiler: Compiler, body: Node) -> Optimum | None:
    body = unbracketed(body)
    if isinstance(body, Name) and (
        known := compiler.symbols.definitions.get(compiler.symbols.key(body))
    ):
        return _inner_optimum(compiler, known.body)
    is_optimum = isinstance(body, Optimum) and body.under[0].children and "arg" not in body.name
    return body if isinstance(body, Optimum) and is_optimum else None


def _search(compiler: Compiler, node: Optimum, scope: Scope, sign: int) -> Search:
    barriers = [*_barriers(node.body)]
    zero = number(0, node.span)
    body = compiler.term(
        replaced(node.body, lambda each: zero if each in barriers else None), scope
    )
    if body.axes:
        raise NotUnderstood(node)
    tests = (*node.under[1:], *(test for each in barriers for test in each.conditions[0].args))
    links = [link for test in tests for link in _links(test)]
    if any(link.children[-1].ops[0] not in (*SIGNS, "=") for link in links):  # type: ignore[attr-defined]
        raise NotUnderstood(node)
    is_kinked = has_kinks(compiler.symbols.parts, at_zero=True)
    variables = tuple(variable(compiler, each, scope) for each in node.under[0].children)
    return Search(
        sign, variables, body, tuple(relation(compiler, e, scope) for e in links), is_kinked
    )


def _barriers(body: Node) -> Iterator[Piecewise]:
    """The terms that are 0 on a set and infinite elsewhere, and so are constraints."""
    body = unbracketed(body)
    if isinstance(body, Piecewise) and is_zero(body.values[0]) and is_op(body.values[-1], "infty"):
        yield from [body] if len(body.values) == 2 else ()
    for part in args_of(body, "+", "neg") or args_of(body, "*")[-1:] or args_of(body, "/")[:1]:
        yield from _barriers(part)


def _links(constraint: Node) -> list[Reduce]:
    whole = constraint if isinstance(constraint, Reduce) else for_all(constraint)
    if not isinstance(whole.body, Chain):
        raise NotUnderstood(constraint)
    return [replace(whole, body=link) for link in links_of(whole.body)]


def _sampled(compiler: Compiler, node: Optimum, scope: Scope, sign: int) -> Term:
    """The first point is the variable's own value, and a named set holds some of the others."""
    tests = [each for each in node.under[1:] if isinstance(each, Chain)]
    sets = {
        t.parts[0]: t.parts[1] for t in tests if t.ops == ("in",) and isinstance(t.parts[1], Name)
    }
    signed = {t.parts[0] for t in tests if SIGNS.get(t.ops[0]) == -1 and is_zero(t.parts[-1])}
    signed = {each.name for each in signed if isinstance(each, Name)}  # type: ignore[misc]
    others = tuple(each for each in node.under[1:] if each.children[0] not in sets)
    search = _search(compiler, replace(node, under=(node.under[0], *others)), scope, sign)
    names, is_argument = node.under[0].children, node.name.startswith("arg")
    is_not_one_array = bool(names[1:]) or len(search.variables[0].axes) > 2
    if any(each.sign == "=" for each in search.constraints) or (is_argument and is_not_one_array):
        raise NotUnderstood(node)
    count = POINTS[min(len(POINTS), compiler.symbols.optimised) - 1]

    def least(frame: Frame, k: int) -> tuple[Any, Any]:
        if k == len(names):
            value = sign * search.body(frame)
            for each in search.constraints:
                value = np.where(
                    each.gaps(frame).max(axis=-1)[..., None, None] > CLOSE, np.inf, value
                )
            return np.where(np.isnan(value), np.inf, value), None
        own = search.variables[k]
        points = own.samples(frame, count)
        is_first = frame.on_new_axis(np.arange(count) == 0)[(..., *[None] * len(own.axes))]
        if not own.entry.symbol.definition and not own.entry.indices:
            symbol = own.entry.symbol
            points = np.where(
                is_first,
                frame.instance.entries(symbol.key, symbol.shape(frame), symbol.traits),
                points,
            )
        points = np.abs(points) if symbols_in(names[k])[0].name in signed else points
        values = frame.broadcast(least(moved(frame, count, [own], [points]), k + 1)[0], count)
        if names[k] in sets:
            is_in = (
                np.moveaxis(frame.instance.fixed(("set", sets[names[k]]), (count,)), -1, 0) > -0.4
            )
            values = np.where(
                is_in.reshape(count, *[1] * (frame.depth - 1), -1, 1, 1), values, np.inf
            )
        return values.min(axis=0), (values, points)

    def rule(frame: Frame) -> Any:
        value, (values, points) = least(frame, 0)
        if not is_argument:
            return np.where(np.isinf(value), np.nan, sign * value)
        is_best = np.where((values <= value + 1e-9).sum(axis=0) == 1, values == value, np.nan)
        return (is_best * as_matrix(points, len(search.variables[0].axes))).sum(axis=0)

    return Term(shape_of(search.variables[0].axes) if is_argument else NUMBER, rule)


def _saddle(compiler: Compiler, outer: Optimum, inner: Optimum, scope: Scope) -> Term:
    """Its value is known only at a saddle point, where neither side can gain."""
    sides = [compiler.term(replace(each, body=inner.body), scope) for each in (outer, inner)]

    def rule(frame: Frame) -> Any:
        one, other = (side(frame) for side in sides)
        return np.where(np.abs(one - other) < 1e-4 * (1 + np.abs(one)), one, np.nan)

    return Term(NUMBER, rule)


def _steps(search: Search, frame: Frame, flat: Any) -> list[Any]:
    """The last axis of `flat`, cut into a step for each variable."""
    found, start = [], 0
    for each in search.variables:
        shape = each.shape(frame)
        step = flat[..., start : (start := start + math.prod(shape))].reshape(
            *flat.shape[:-1], *shape
        )
        symbol = each.entry.symbol
        kinds = frame.instance.traits.get(symbol.key, symbol.traits).kinds
        is_symmetric = shape[1:] and kinds & {"symmetric", "definite"}
        found.append(matrices.symmetric(step) if is_symmetric else step)
    return found


def _solved(search: Search, frame: Frame) -> tuple[Any, Any]:
    """The optimal values and the steps to the optima, along the batch axes."""
    if search not in frame.memo:
        count = sum(math.prod(each.shape(frame)) for each in search.variables)
        stencil = STEP * np.vstack([np.zeros(count), np.eye(count), -np.eye(count)])
        if not (search.constraints or search.is_kinked) and count <= NEWTON_UNKNOWNS:
            values, steps = _by_newton(search, frame, count)
        else:
            lead = _values(search, frame, stencil, 0)[0].shape[1:-1]
            if frame.is_solving or count > UNKNOWNS or math.prod(lead) > SOLVES:
                raise OverBudget
            found = [_minimised(search, frame, stencil, place) for place in np.ndindex(lead)]
            values, steps = map(np.array, zip(*found, strict=True))
            values, steps = values.reshape(lead), steps.reshape(*lead, count)
        frame.memo[search] = search.sign * values, steps
    return frame.memo[search]


def _by_newton(search: Search, frame: Frame, count: int) -> tuple[Any, Any]:
    def values(points: Any) -> Any:
        inner = shifted(frame, len(points), search.variables, _steps(search, frame, points))
        inner.is_solving = True
        frame.budget.steps -= ITERATION
        return search.sign * frame.broadcast(search.body(inner), len(points))[..., 0, 0]

    start = _start(count)
    lead = values(frame.on_new_axis(start[None])).shape[1:]
    return newton.minimised(values, np.broadcast_to(start, (*lead, count)))


def _start(count: int) -> Any:
    """A maximum is stationary too, so a search starts beside the instance's own point."""
    return 0.03 * np.cos(np.arange(count) * 2.4)


def _values(search: Search, frame: Frame, points: Any, smoothing: float) -> tuple[Any, Any]:
    """The objective and then the constraints' gaps, and which of those are equations."""
    inner = shifted(
        frame, len(points), search.variables, _steps(search, frame, frame.on_new_axis(points))
    )
    inner.smoothing, inner.is_solving = smoothing, True
    parts = [
        search.sign * search.body(inner)[..., 0],
        *(each.gaps(inner) for each in search.constraints),
    ]
    signs = np.repeat(
        ["", *(each.sign for each in search.constraints)], [p.shape[-1] for p in parts]
    )
    return frame.broadcast(side_by_side(parts), len(points), 1), signs


def _minimised(
    search: Search, frame: Frame, stencil: Any, place: Sequence[int]
) -> tuple[float, Any]:
    """By SciPy's sequential quadratic programming, with the kinks rounded less and less."""
    from scipy.optimize import minimize

    count, known = stencil.shape[1], dict[bytes, Any]()
    signs = _values(search, frame, stencil[:1], 0)[1]
    point = _start(count)
    if (signs == "=").sum() > count:  # SLSQP cannot solve this, and may write past its buffers
        return np.nan, point * np.nan

    def at(x: Any) -> tuple[Any, Any]:
        if x.tobytes() not in known:
            rows = _values(search, frame, x + stencil, smoothing)[0][(slice(None), *place)]
            frame.budget.steps -= ITERATION
            slopes = np.nan_to_num(
                (rows[1 : count + 1] - rows[count + 1 :]).T / (2 * STEP), posinf=0, neginf=0
            )
            if (
                np.abs(x).max() > newton.FAR
                and np.abs(np.where(signs == "=", rows[0], np.maximum(rows[0], 0))[1:]).max(
                    initial=0
                )
                < 1e-3
            ):
                raise _Unbounded
            known[x.tobytes()] = (
                np.where(np.isfinite(rows[0]), rows[0], 1e9),
                np.ascontiguousarray(slopes),
            )
        return known[x.tobytes()]

    constraints = [
        {
            "type": kind,
            "fun": lambda x, own=own: -at(x)[0][own],
            "jac": lambda x, own=own: -at(x)[1][own],
        }
        for kind, own in (("eq", signs == "="), ("ineq", np.isin(signs, list(SIGNS))))
        if own.any()
    ]
    try:
        for smoothing in (3e-2, 3e-4) if search.is_kinked else (0.0,):  # noqa: B007
            known.clear()
            options = {"maxiter": 60, "ftol": 1e-10}
            found = minimize(
                lambda x: (at(x)[0][0], at(x)[1][0]),
                point,
                jac=True,
                method="SLSQP",
                constraints=constraints,
                options=options,
            )
            point = found.x
    except _Unbounded:
        return -np.inf, point * np.nan
    value, *gaps = _values(search, frame, point[None], 0)[0][(0, *place)]
    is_met = np.all(np.where(signs[1:] == "=", np.abs(gaps), gaps) < 1e-4)
    return (value, point) if is_met and found.status in (0, 8) else (np.nan, point * np.nan)


class _Unbounded(Exception):
    """The search has left for infinity, through feasible points."""


def _held(compiler: Compiler, node: Op, scope: Scope) -> Term:
    """The value that a constraint's side has before the search."""
    term = compiler.term(node.args[0], scope)

    def rule(frame: Frame) -> Any:
        start = (frame.owner or frame).parent
        assert start
        return term(start)

    return Term(term.shape, rule)


RULES: dict[str | type, Rule] = {Optimum: _optimum, "held": _held}

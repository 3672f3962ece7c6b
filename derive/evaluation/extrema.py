"""A minimum or a maximum over variables, as the solution of a tiny instance."""

from __future__ import annotations

from typing import Any

import numpy as np

from derive.evaluation.interpreter import Frame, Interpreter
from derive.evaluation.values import Unevaluable, Value, as_value, is_array
from derive.semantics.patterns.declarations import declarations_in
from derive.semantics.roles.variables import listed_names
from derive.syntax.nodes import Chain, Node, Optimum, walk

UNKNOWNS = 6
FAR = 1e3  # a point this far out is taken for a sign that there is no optimum


def optimum(run: Interpreter, node: Optimum, frame: Frame) -> Value:
    sign = 1 if node.name.endswith("min") else -1
    if not node.under:
        value = run.value(node.body, frame)
        if not is_array(value) or node.name.startswith("arg"):
            raise Unevaluable("it does not say over what it optimises")
        return sign * np.min(sign * value)
    names = [name.name for name in listed_names(node.under)]
    has_conditions = not all(map(_only_declares, node.under))
    if has_conditions or not names or any(isinstance(each, Optimum) for each in walk(node.body)):
        raise Unevaluable("an optimum with constraints, or inside another, is not understood")
    starts = [np.asarray(run.entries(name, frame), float) for name in listed_names(node.under)]
    if run.is_probe:
        run.value(node.body, frame)
        return as_value(starts[0]) if node.name.startswith("arg") else np.float64(0.5)
    if sum(each.size for each in starts) > UNKNOWNS or (node.name.startswith("arg") and starts[1:]):
        raise Unevaluable("an optimum over this many numbers is not searched for")

    def parts(point: Any) -> list[Any]:
        pieces = np.split(point, np.cumsum([each.size for each in starts])[:-1])
        return [piece.reshape(each.shape) for piece, each in zip(pieces, starts, strict=True)]

    def objective(point: Any) -> float:
        bound = {**frame.bound, **dict(zip(names, parts(point), strict=True))}
        value = run.value(node.body, frame.changed(bound=bound))
        if is_array(value):
            raise Unevaluable("its objective is no number")
        return sign * value if np.isfinite(value) else np.inf

    point, least = _minimised(objective, np.concatenate([each.ravel() for each in starts]))
    if np.max(np.abs(point)) > FAR or not np.isfinite(least):
        return np.float64(np.nan)
    return as_value(parts(point)[0]) if node.name.startswith("arg") else np.float64(sign * least)


def _minimised(objective: Any, start: Any) -> tuple[Any, float]:
    """Quasi-Newton steps, and then Powell's, which get past kinks."""
    from scipy.optimize import minimize

    found = minimize(objective, start, method="BFGS", options={"gtol": 1e-7, "maxiter": 40})
    if np.max(np.abs(found.jac)) > 1e-5 and np.max(np.abs(found.x)) < FAR:
        found = minimize(
            objective, found.x, method="Powell", options={"xtol": 1e-8, "ftol": 1e-12, "maxiter": 8}
        )
    return np.atleast_1d(found.x), float(found.fun)


def _only_declares(item: Node) -> bool:
    declared = declarations_in(item)
    return not isinstance(item, Chain) or bool(
        declared and not (declared[0].bounds or declared[0].whole)
    )

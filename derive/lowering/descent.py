"""The derived update rule as a method: gradient steps, and for a count, a search over subsets."""

from __future__ import annotations

from collections.abc import Sequence

from sympy import Expr, Symbol

from derive.algebra import assignment, base_of, entry, substitute
from derive.duality.convexity import scope_of
from derive.duality.results import Derivation, Descent
from derive.lowering.arrays import lower, shape_of
from derive.lowering.citing import cite
from derive.lowering.forms import lower_convex
from derive.messages import message
from derive_numeric import program
from derive_numeric.assembly import render
from derive_numeric.specification import ArrayFunction, Method, Step


def gradient_method(derivation: Derivation, descent: Descent, search: bool) -> Method:
    """With `search`, a count of nonzeros and a concrete loss get exact coordinate moves too."""
    updates = descent.updates
    abstract = bool(derivation.problem.having("function"))
    counted = [u.name for u in updates if u.penalty and not u.penalty.atom.convex]
    others = any(u.penalty and u.name not in counted for u in updates)
    searched = counted if search and not abstract and not others else []
    formulas = (
        ArrayFunction(
            "gradient",
            "The gradient of the smooth part of what is minimised"
            f"{cite(derivation, *(f'gradient:{u.name}' for u in updates))}.",
            {u.name: lower(u.gradient, u.entry.args[1:]) for u in updates},
        ),
        _update(derivation, descent),
        origin([update.entry for update in updates]),
    )
    sign = derivation.problem.sign
    product = _only_product(derivation, formulas[0]) if searched else None
    source = render(
        "gradient.py.j2", counted=searched, convex=not counted, sign=sign, product=product
    )
    function = "by_subset_search" if searched else "by_gradient"
    return Method(
        "gradient", _reason(descent, abstract, bool(searched)), function, source, formulas, True
    )


def origin(entries: Sequence[Expr]) -> ArrayFunction:
    shapes = {base_of(each).name: shape_of(each.args[1:]) for each in entries}
    zeros = {name: program.broadcast(program.ZERO, shape) for name, shape in shapes.items()}
    return ArrayFunction("origin", "The point at which every variable is zero.", zeros)


def _only_product(derivation: Derivation, gradient: ArrayFunction) -> tuple[str, str] | None:
    """(x, w), if the objective and its gradient hold the data matrix as x @ w and x.T @ v alone."""
    if not derivation.score:
        return None
    problem, matrix = derivation.problem, derivation.score.data
    arrays = lower_convex(problem.objective, (), scope_of(problem)), *gradient.arrays
    nodes = [node for array in arrays for node in array.walk()]
    x = lower(problem.entry(matrix), problem.indices(matrix))
    products = [node.args for node in nodes if node.op == "matmul" and node.args[1].ndim == 1]
    forward = [right for left, right in products if left == x]
    if program.transpose(x) in arrays[0].walk():
        return None
    backward = [right for left, right in products if left == program.transpose(x)]
    if len(forward) + len(backward) < nodes.count(x) or len(set(forward)) != 1:
        return None
    return (matrix, forward[0].detail) if forward[0].op == "name" else None


def _update(derivation: Derivation, descent: Descent) -> ArrayFunction:
    steps, result = [], {}
    proximal = [update for update in descent.updates if update.prox is not None]
    for update in descent.updates:
        indices = update.entry.args[1:]
        result[update.name] = lower(update.moved, indices)
        if update.point is not None and update.prox is not None:
            name = base_of(update.point).name + (f"_{update.name}" if len(proximal) > 1 else "")
            renaming = assignment(update.point, entry(Symbol(name), *update.point.args[1:]))
            steps.append(Step(name, result[update.name]))
            result[update.name] = lower(substitute(update.prox, renaming), indices)
    cited = cite(derivation, *(f"update:{update.name}" for update in descent.updates))
    doc = f"One application of the update rule{cited}, with step size {descent.step}."
    return ArrayFunction("update", doc, result, leading=(descent.step.name,), steps=tuple(steps))


def _reason(descent: Descent, abstract: bool, searched: bool) -> str:
    if searched:
        return message("method.descent", "searched")
    if abstract:
        return message("method.descent", "abstract")
    if any(update.penalty for update in descent.updates):
        return message("method.descent", "proximal")
    return message("method.descent", "smooth")

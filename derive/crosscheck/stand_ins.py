"""What a solver is given in place of an abstract function, a count of nonzeros, or a kernel."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from sympy import Add, Basic, Expr, Integer, Symbol, exp, log

from derive.algebra import (
    Apply,
    Index,
    Nonzero,
    Over,
    Relation,
    base_of,
    entry,
    opened,
    rebuild,
    substitute,
    symbols,
    total,
    walk,
)
from derive.crosscheck.reference import Values
from derive.lowering.arrays import lower
from derive.problem import Problem, Quantity, Spelling
from derive_numeric.cvxpy_model import compute
from derive_numeric.methods.inputs import dense


def _replaced(expr: Basic, kind: type, by: Callable[[Any], Expr]) -> Basic:
    return by(expr) if isinstance(expr, kind) else rebuild(expr, lambda e: _replaced(e, kind, by))


def _with_calls(problem: Problem, by: Callable[[Apply], Expr]) -> Problem:
    objective = _replaced(problem.objective, Apply, by)
    constraints = (c.map(lambda side: _replaced(side, Apply, by)) for c in problem.constraints)
    return replace(problem, objective=objective, constraints=tuple(constraints))


def _entries(operand: Expr) -> tuple[Expr, tuple[Index, ...]]:
    """An entry of a function's argument, and the indices that run over it."""
    return opened(operand) if isinstance(operand, Over) else (operand, ())


def _half_square(operand: Expr, centre: Symbol) -> Expr:
    z, indices = _entries(operand)
    return total((z - entry(centre, *indices)) ** 2, *indices) / 2


def with_squared_distances(
    problem: Problem, letter_for: Callable[[Problem], str]
) -> tuple[Problem, list[Quantity], dict[Expr, Expr]]:
    """Each abstract function becomes |z - p|^2 / 2, on which a worked example stays exact.

    Returns the problem, the centres p, which are new data, and the formula of each call.
    """
    centres, calls = list[Quantity](), dict[Expr, Expr]()

    def square(operand: Expr) -> Expr:
        axes = tuple(index.range for index in _entries(operand)[1])
        centres.append(
            Quantity(Spelling(letter_for(problem.with_quantities(*centres))), "data", axes)
        )
        return _half_square(operand, centres[-1].symbol)

    def concrete(call: Apply) -> Expr:
        if call not in calls:
            calls[call] = Add(*map(square, call.operands))
        return calls[call]

    known = {name: q for name, q in problem.quantities.items() if q.role != "function"}
    plain = replace(_with_calls(problem, concrete), quantities=known)
    return plain.with_quantities(*centres), centres, calls


def with_concrete_functions(problem: Problem, data: Values) -> tuple[Problem, Values]:
    """The problem and its data, with no abstract function left.

    Each abstract function becomes |z - p|^2 / 2 + log(1 + exp(a.z)), for seeded p and a.
    The data gain p and a, and the same function as a callable for the solver.
    """
    data, random = dict(data), np.random.default_rng(0)

    def concrete(call: Apply) -> Expr:
        squares, products, names = [], [], []
        for k, operand in enumerate(call.operands):
            z, indices = _entries(operand)
            shape = [int(compute(lower(i.range.size), data)) for i in indices]
            names.append([f"{call.name}_{role}_{k}" for role in ("centre", "slope")])
            for name in names[-1]:
                data.setdefault(name, random.normal(size=shape))
            centre, slope = map(Symbol, names[-1])
            squares.append(_half_square(operand, centre))
            products.append(total(entry(slope, *indices) * z, *indices))
        data[call.name] = _callable([[data[name] for name in pair] for pair in names])
        return Add(*squares, log(1 + exp(Add(*products))))

    return _with_calls(problem, concrete), data


def _callable(parameters: list[list[Any]]) -> Callable[..., tuple[float, Any]]:
    def function(*arguments: Any) -> tuple[float, Any]:
        parts = [(z - p, a, np.sum(a * z)) for z, (p, a) in zip(arguments, parameters, strict=True)]
        product = sum(part[2] for part in parts)
        value = sum(np.sum(part[0] ** 2) for part in parts) / 2 + np.logaddexp(0, product)
        gradient = [offset + a * (1 + np.tanh(product / 2)) / 2 for offset, a, _ in parts]
        return value, gradient if len(gradient) > 1 else gradient[0]

    return function


def counts_nonzeros(problem: Problem) -> bool:
    counts = (node for node in walk(problem.objective) if isinstance(node, Nonzero))
    return any(symbols(count) & problem.unknowns for count in counts)


def on_support(problem: Problem, data: Values, point: Values) -> tuple[Problem, Values]:
    """The convex problem that is left once the entries that are zero in `point` must stay so."""
    data, zeros = dict(data), {}

    def kept(count: Nonzero) -> Expr:
        (target,) = count.args
        if not symbols(target) & problem.unknowns:
            return count
        name = base_of(target).name
        data[f"{name}_kept"] = 1.0 * (np.asarray(point[name]) != 0)
        mask = entry(Symbol(f"{name}_kept"), *target.args[1:])
        zeros[name] = Relation((1 - mask) * target, "=")
        return mask

    objective = _replaced(problem.objective, Nonzero, kept)
    constraints = (*problem.constraints, *zeros.values())
    return replace(problem, objective=objective, constraints=constraints), data


def with_features(
    problem: Problem, kernel: str, matrix: str, data: Values
) -> tuple[Problem, Values]:
    """Explicit feature vectors, from the eigenvectors of the whole Gram matrix."""
    x = dense(data[matrix])
    gamma = data.get("kernel_gamma", 1 / x.shape[1])
    if kernel == "rbf":
        gram = np.array([np.exp(-gamma * ((x - row) ** 2).sum(axis=1)) for row in x])
    elif kernel == "poly":
        gram = (gamma * x @ x.T + data.get("kernel_coef0", 0)) ** data.get("kernel_degree", 3)
    else:
        gram = x
    eigenvalues, vectors = np.linalg.eigh(gram)
    kept = eigenvalues >= 1e-14 * eigenvalues[-1]
    features = vectors[:, kept] * np.sqrt(eigenvalues[kept])
    # Where the number of columns is a factor in a formula, it keeps its value.
    width = problem.quantities[matrix].axes[1].size
    fixed = {width: Integer(x.shape[1])}
    explicit = replace(
        problem,
        objective=substitute(problem.objective, fixed),
        constraints=tuple(c.map(lambda side: substitute(side, fixed)) for c in problem.constraints),
    )
    return explicit, data | {matrix: features, str(width): features.shape[1]}

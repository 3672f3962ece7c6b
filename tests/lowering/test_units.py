"""The same problem in other units has the same answer, by every method.

Each case says by which power of the unit each datum, and then the optimum, is multiplied. The
optimum in the first units is CVXPY's.
"""

from functools import cache

import numpy as np
import pytest
from generated import derivation_of, solver_of
from rowwise_problems import PROBLEMS, RESIDUAL, SUM, instance, text

from derive.crosscheck import cvxpy_problem
from derive.errors import InputError
from derive.solving import run_solver

UNITS = [1e-7, 1e-4, 1e-2, 1, 1e2, 1e5]
METHODS = ["auto", "interior-point", "newton", "coordinate", "gradient"]
RANDOM = np.random.default_rng(0)
A, FACTOR = RANDOM.normal(size=(4, 9)), RANDOM.normal(size=(9, 6))
ROWS = instance(30, 4)
PROGRAM = {"A": A, "b": A @ RANDOM.uniform(size=9), "c": RANDOM.uniform(0.5, 2, 9)}
PROGRAM |= {"Q": FACTOR @ FACTOR.T}
SHAPES = r" \] where $A \in \mathbb{R}^{m \times n}$, $b \in \mathbb{R}^m$, $c \in \mathbb{R}^n$"
TEXTS = {name: text(*parts[1:]) for name, parts in PROBLEMS.items()} | {
    "regression": text("w, b", rf"{SUM} ({RESIDUAL})^2"),
    "ridge": text("w, b", rf"{SUM} ({RESIDUAL})^2 + \lambda \|w\|^2"),
    "root lasso": text("w", rf"\sqrt{{{SUM} (t_i - w^\top x_i)^2}} + \lambda \|w\|_1"),
    "largest error": text("w, b, s", "s", rf"-s \le {RESIDUAL} \le s"),
    "hinge alone": text(r"w, b, \xi", rf"{SUM} \xi_i", *PROBLEMS["slack svm"][3:]),
    "lp": r"\[ \min_z c^\top z \text{ s.t. } A z = b, z \ge 0" + SHAPES,
    "qp": r"\[ \min_z z^\top Q z + c^\top z \text{ s.t. } A z = b, z \ge 0"
    + SHAPES
    + r", $Q \succeq 0$",
    "on a subspace": r"\[ \min_z \|z - c\|^2 \text{ s.t. } A z = 0" + SHAPES,
    "nearest": r"\[ \min_z \|z\|^2 \text{ s.t. } A z \ge b" + SHAPES,
}
CASES = [
    ("lasso", {"t": 1, "lambda": 1}, 2),
    ("lasso", {"x": 1, "lambda": 1}, 0),
    ("lasso", {"x": 1, "t": 1, "lambda": 2}, 2),
    ("regression", {"t": 1}, 2),
    ("regression", {"x": 1}, 0),
    ("ridge", {"x": 1, "t": 1, "lambda": 2}, 2),
    ("nonnegative", {"x": 1, "t": 1}, 2),
    ("huber", {"t": 1, "delta": 1}, 2),
    ("quantile", {"t": 1}, 1),
    ("quantile", {"x": 1}, 0),
    ("svr", {"t": 1, "epsilon": 1, "C": 1}, 2),
    ("hard constraints", {"x": 0.5, "t": 1}, 1),
    ("slack svm", {"x": 1, "C": -2}, -2),
    ("sparse hinge", {"x": 1, "lambda": 1}, 0),
    ("logistic", {"x": 1, "C": -2}, -2),
    ("plain logistic", {"x": 1}, 0),
    ("enclosing ball", {"x": 1}, 2),
    ("root lasso", {"t": 1}, 1),
    ("largest error", {"x": 1, "t": 1}, 1),
    ("lp", {"b": 1}, 1),
    ("lp", {"c": 1}, 1),
    ("lp", {"A": 1, "b": 1}, 0),
    ("qp", {"b": 1, "c": 1}, 2),
    ("qp", {"Q": 1, "c": 1}, 1),
    ("nearest", {"b": 1}, 2),
    ("on a subspace", {"c": 1}, 2),
    ("on a subspace", {"A": 1}, 0),
]
EXACT = ROWS | {"t": ROWS["x"] @ [1, 2, 0, 3]}
SEPARABLE = ROWS | {"y": np.sign(EXACT["t"] - EXACT["t"].mean())}
ZEROS = [
    ("regression", EXACT, {"t": 1}),
    ("regression", EXACT, {"x": 1, "t": 1}),
    ("nonnegative", EXACT, {"t": 1}),
    ("quantile", EXACT, {"t": 1}),
    ("deviations", EXACT, {"t": 1}),
    ("largest error", EXACT, {"t": 1}),
    ("lasso", ROWS | {"t": np.zeros(30)}, {"x": 1}),
    ("hinge alone", SEPARABLE, {"x": 1}),
    ("one class", ROWS | {"x": ROWS["x"] - ROWS["x"].mean(axis=0)}, {"x": 0.5}),
    ("lp", PROGRAM | {"b": A[:, 0], "c": np.arange(9.0)}, {"b": 1}),
    ("lp", PROGRAM | {"c": np.zeros(9)}, {"b": 1}),
    ("lp", PROGRAM | {"b": np.zeros(4)}, {"c": 1}),
    ("nearest", PROGRAM | {"b": -np.ones(4)}, {"b": 1}),
]


def scaled(data, powers, unit):
    return data | {name: data[name] * unit**power for name, power in powers.items()}


def solvers(name, kernel=""):
    for method in METHODS:
        try:
            yield method, solver_of(TEXTS[name], method, kernel)
        except InputError as error:
            assert "does not fit" in str(error)


def data_of(name):
    return PROGRAM if "A z" in TEXTS[name] else ROWS


@cache
def optimum(name):
    problem = cvxpy_problem(derivation_of(TEXTS[name]).problem, data_of(name))
    return problem.solve("CLARABEL", tol_gap_rel=1e-9, tol_gap_abs=1e-9)


def misses(name, data, powers, value, degree, kernel="", margin=0.0):
    """The methods and units that do not certify this value."""
    found = []
    for method, solver in solvers(name, kernel):
        for unit in UNITS:
            result = run_solver(solver, scaled(data, powers, unit))
            reached = result.objective / unit**degree
            right = reached == pytest.approx(value, rel=3e-6, abs=margin)
            if not (right and result.status == "optimal" and result.gap <= 1e-6):
                found.append((method, unit, result.status, reached))
    return found


@pytest.mark.parametrize(("name", "powers", "degree"), CASES, ids=str)
def test_the_optimum_in_any_units(name, powers, degree):
    assert misses(name, data_of(name), powers, optimum(name), degree) == []


@pytest.mark.parametrize(
    ("name", "powers"), [("svr", {"t": 1, "epsilon": 1, "C": 1}), ("huber", {"t": 1, "delta": 1})]
)
def test_with_a_kernel(name, powers):
    gram = np.exp(-((ROWS["x"][:, None] - ROWS["x"]) ** 2).sum(axis=2) / 4)
    problem = derivation_of(TEXTS[name]).problem
    value = cvxpy_problem(problem, ROWS | {"x": np.linalg.cholesky(gram)}).solve("CLARABEL")
    assert misses(name, ROWS, powers, value, 2, "rbf") == []


@pytest.mark.slow
@pytest.mark.parametrize(("name", "data", "powers"), ZEROS, ids=[each[0] for each in ZEROS])
def test_an_optimum_of_zero_is_certified(name, data, powers):
    degree = 2 if name in ("regression", "nonnegative", "nearest") else int(name != "hinge alone")
    assert misses(name, data, powers, 0.0, degree, margin=1e-9) == []


@pytest.mark.parametrize("unit", UNITS)
def test_a_constraint_whose_terms_cancel_inside_one_product(unit):
    """Second differences of a convex fit: they are zero wherever the fit is straight."""
    fit = r"\[ \min_z \|z - c\|^2 \text{ s.t. } A z \ge b" + SHAPES
    data = {"A": np.diff(np.eye(50), 2, axis=0), "b": np.zeros(48), "c": np.sqrt(np.arange(50))}
    line = np.polynomial.Polynomial.fit(np.arange(50), data["c"], 1)(np.arange(50))
    result = run_solver(solver_of(fit), scaled(data, {"c": 1}, unit), tol=1e-8)
    assert result.status == "optimal"
    assert result.variables["z"] / unit == pytest.approx(line, abs=1e-3)


def test_a_small_optimum_beside_a_large_cost_is_not_taken_for_zero():
    value = run_solver(solver_of("hard-margin-svm"), SEPARABLE, tol=1e-9).objective
    assert misses("slack svm", SEPARABLE | {"C": 1e6}, {"x": 1, "C": -2}, value, -2) == []


@pytest.mark.parametrize("unit", UNITS)
def test_methods_without_a_dual(unit):
    x, t = ROWS["x"], ROWS["t"]

    def loss(w):
        return np.sum((x @ w - unit * t) ** 2) / 2, x.T @ (x @ w - unit * t)

    start = {"omega": np.zeros(4)}
    result = solver_of("weight-decay").solve(L=loss, gamma_2=4, start=start)
    weights = np.linalg.solve(x.T @ x + np.eye(4), x.T @ t)
    assert result.status == "local"
    assert result.variables["omega"] / unit == pytest.approx(weights, abs=1e-4)

    on_a_plane = r"\[ \min_{w \in \mathbb{R}^n} L(w) \text{ s.t. } \sum_{j=1}^n w_j = a \]"
    result = solver_of(on_a_plane).solve(L=loss, a=unit, n=4)
    system = np.block([[x.T @ x, np.ones((4, 1))], [np.ones(4), 0]])
    assert result.status == "local"
    weights = np.linalg.solve(system, np.r_[x.T @ t, 1])[:4]
    assert result.variables["w"] / unit == pytest.approx(weights, abs=1e-4)

    subsets = solver_of("best-subset").solve
    result, first = subsets(x=x, y=unit * t, gamma_0=unit**2), subsets(x=x, y=t, gamma_0=1)
    assert result.status == "local"
    assert result.objective / unit**2 == pytest.approx(first.objective)

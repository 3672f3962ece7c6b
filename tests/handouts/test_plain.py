"""plain.py is short, stands alone, and finds what CVXPY finds on data that it has not seen."""

import re
from functools import cache

import cvxpy as cp
import numpy as np
import pytest

from derive import examples
from derive.crosscheck import crosscheck
from derive.documents import load
from derive.duality import derive
from derive.errors import Source
from derive.handouts.plain import NoPlainSolver, choice, plain_solver
from derive.lowering import solver_source
from derive.semantics import read_problem

RANDOM = np.random.default_rng(5)
X, NOISE = RANDOM.normal(size=(25, 3)), RANDOM.normal(size=25)
LABELS = np.sign(X[:, 0] + NOISE)
HINGE = r"""\[ \min_{w, b} \sum_{i=1}^m \max(0, 1 - y_i (w^T x_i + b)) + c \|w\|^2 \]
    $x_i \in \mathbb{R}^n$, $y_i \in \{-1, 1\}$, $c > 0$"""


@cache
def checked(name):
    source = load(examples.files()[name]) if name in examples.files() else Source("p.tex", name)
    derivation = derive(read_problem(source))
    solver = solver_source(derivation)
    return derivation, solver, crosscheck(derivation, solver)


def solve_of(name):
    source, remarks = plain_solver(*checked(name))
    cited = set(re.findall(r"# \((\w+)\)", source))
    assert cited and cited <= set(checked(name)[0].numbers.values())
    assert len(source.splitlines()) < 80 and not remarks
    assert re.findall(r"(?m)^\s*(?:import|from) (\w+)", source) == ["warnings", "numpy"]
    exec(source, scope := {})
    return scope["solve"]


def test_the_dual_ascent_gives_all_variables_of_a_classifier():
    found = solve_of("soft-margin-svm")(x=X, y=LABELS, C=2)
    w, b = cp.Variable(3), cp.Variable()
    hinges = cp.pos(1 - cp.multiply(LABELS, X @ w + b))
    cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + 2 * cp.sum(hinges))).solve(solver="CLARABEL")
    for name, expected in ("w", w), ("b", b), ("xi", hinges):
        assert found[name] == pytest.approx(expected.value, abs=1e-5)


def test_a_piecewise_linear_loss_leaves_a_box():
    found = solve_of(HINGE)(x=X, y=LABELS, c=0.5)
    w, b = cp.Variable(3), cp.Variable()
    hinges = cp.sum(cp.pos(1 - cp.multiply(LABELS, X @ w + b)))
    cp.Problem(cp.Minimize(0.5 * cp.sum_squares(w) + hinges)).solve(solver="CLARABEL")
    assert found["w"] == pytest.approx(w.value, abs=1e-5)
    assert found["b"] == pytest.approx(b.value, abs=1e-5)


def test_the_proximal_rule_gives_exact_zeros():
    y = X[:, 0] + NOISE
    found, w = solve_of("lasso")(X=X, y=y, lambda_=8)["w"], cp.Variable(3)
    cp.Problem(cp.Minimize(cp.sum_squares(X @ w - y) / 2 + 8 * cp.norm1(w))).solve("CLARABEL")
    assert found == pytest.approx(w.value, abs=1e-5) and 0 < np.count_nonzero(found) < 3


def test_the_extragradient_method_keeps_a_matrix_semidefinite():
    triangle = 3 * np.eye(3) - 1
    assert solve_of("max-cut")(L=triangle)["X"] == pytest.approx(1.5 * np.eye(3) - 0.5, abs=1e-6)


def test_the_dual_ascent_recovers_a_matrix():
    covariance, precision = X.T @ X / len(X), cp.Variable((3, 3), symmetric=True)
    penalty = 0.05 * cp.sum(cp.abs(cp.multiply(1 - np.eye(3), precision)))
    loss = cp.trace(covariance @ precision) - cp.log_det(precision)
    cp.Problem(cp.Minimize(loss + penalty)).solve(cp.CLARABEL)
    found = solve_of("graphical-lasso")(S=covariance, lambda_=0.05)
    assert found["Theta"] == pytest.approx(precision.value, abs=1e-3)


def test_one_iteration_with_a_given_step_is_the_rule():
    start = {"omega": np.array([1.0, -2.0])}
    with pytest.warns(UserWarning, match="not converged"):
        found = solve_of("weight-decay")(
            L=lambda w: (w @ w, 2 * w), gamma_2=3, start=start, step=0.1, iterations=1
        )
    assert found["omega"] == pytest.approx((1 - 0.1 * 3 / 2 - 0.1 * 2) * start["omega"])


def test_a_wrong_formula_is_not_written(monkeypatch):
    right = choice.gradient_descent
    monkeypatch.setattr(choice, "gradient_descent", lambda d: right(d).replace("* lambda_", "* 0"))
    with pytest.raises(NoPlainSolver, match="reaches the optimum"):
        plain_solver(*checked("lasso"))


def test_where_nothing_fits_the_reason_is_given():
    with pytest.raises(NoPlainSolver, match=r"no short algorithm fits.*kinks"):
        plain_solver(*checked(r"\[ \min_x \|x\|_\infty \text{ s.t. } A x = b \]"))

"""Functions, sets and cones that are known only by name, and the textbook's quadratic forms."""

import warnings

import cvxpy as cp
import numpy as np
import pytest

import derive


def read(text):
    with warnings.catch_warnings(action="ignore", category=derive.InputWarning):
        problem = derive.read(text)
        assert problem.lagrangian
    return problem


def plain(shown):
    return " ".join(str(shown).split())


CONIC = (
    r"$$\min_x c^T x \text{ s.t. } Ax = b, \ x \in \mathcal{K}$$ for a convex cone $\mathcal{K}$."
)
STANDARD = (
    r"$$\min_x f(x) \text{ s.t. } g_i(x) \le 0, i = 1, \dots, m, \ h_j(x) = 0, j = 1, \dots, p$$"
)


def test_a_cone_gives_its_dual_cone():
    problem = read(CONIC)
    assert plain(problem.dual) == "max_α −bᵀα s.t. c + Aᵀα ∈ K*"
    assert "x ∈ K" in plain(problem.kkt) and "xᵀ(c + Aᵀα) = 0" in plain(problem.kkt)


def test_a_set_gives_its_support_function():
    problem = read(r"$$\min_x c^T x \text{ s.t. } Ax = b, \ x \in C$$")
    assert plain(problem.dual) == "max_α −bᵀα − σ_C (−c − Aᵀα)"


def test_the_standard_form():
    problem = read(STANDARD)
    assert "∇f(x) + ∑ᵢ αᵢ ∇gᵢ (x) + ∑ⱼ μⱼ ∇hⱼ (x) = 0" in plain(problem.kkt)
    assert "αᵢ ≥ 0" in plain(problem.kkt) and "μⱼ ≥ 0" not in plain(problem.kkt)
    assert "infₓ" in problem.derivation.text


@pytest.mark.parametrize("text", [CONIC, STANDARD])
def test_a_general_form_has_a_report_and_no_solver(text, tmp_path):
    with pytest.warns(UserWarning, match="no solver"):
        report = read(text).write_report(tmp_path)
    assert report.files["pdf"].exists() and report.files["solver"] is None
    with pytest.raises(derive.InputError):
        read(text).solve(c=[1], A=[[1]], b=[1])


def test_the_portfolio_of_least_variance():
    Q = np.array([[2.0, 0.5], [0.5, 1]])
    problem = read(r"$$\min_x x^T Q x \text{ s.t. } \mathbf{1}^T x = 1$$ where $Q \succ 0$.")
    for side in problem, problem.dual:
        assert side.solve(Q=Q).objective == pytest.approx(1 / np.linalg.inv(Q).sum())


def test_a_family_of_quadratic_constraints():
    random = np.random.default_rng(0)
    roots, q = random.normal(size=(3, 4, 4)), random.normal(size=(3, 4))
    P, x = roots @ roots.transpose(0, 2, 1), cp.Variable(4)
    values = [cp.sum_squares(roots[k].T @ x) + q[k] @ x for k in range(3)]
    optimum = cp.Problem(cp.Minimize(values[0]), [each <= 0.01 for each in values[1:]]).solve()
    problem = read(
        r"$$\min_x x^T P_0 x + q_0^T x \text{ s.t. } x^T P_i x + q_i^T x \le r_i, i = 1, \dots, m$$"
    )
    solution = problem.solve(P_0=P[0], q_0=q[0], P=P[1:], q=q[1:], r=0.01)
    assert solution.objective == pytest.approx(optimum, abs=1e-5)

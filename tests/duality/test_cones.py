"""Semidefinite programs and powers, against closed forms: problem, printed dual and solver."""

import sys

import numpy as np
import pytest

import derive

pytestmark = pytest.mark.filterwarnings("ignore::derive.InputWarning")

rng = np.random.default_rng(0)
M, f, y = rng.normal(size=(3, 4)), rng.normal(size=3), rng.normal(size=6)
S, G = M @ M.T + np.eye(3) / 2, M[:, :3]
eigenvalues, singular_values = np.linalg.eigvalsh(S), np.linalg.svd(M, compute_uv=False)
skew, own = (G - G.T) / 2, np.linalg.eigvalsh(G + G.T) / 2
DEFINITE = r" with $S \in \mathbb{S}^n_{++}$"
LEAST_EIGENVALUE = (
    r"$$\min_X \langle S, X \rangle \text{ s.t. } \operatorname{tr} X = 1, X \succeq 0$$"
)
CASES = {
    "standard form": (LEAST_EIGENVALUE + DEFINITE, {"S": S}, eigenvalues[0]),
    "an epigraph": (
        r"$$\min t \text{ s.t. } t I \succeq S$$" + DEFINITE,
        {"S": S},
        eigenvalues[-1],
    ),
    "blocks": (
        r"$$\min_t t \text{ s.t. } \begin{bmatrix} S & f \\ f^T & t \end{bmatrix} \succeq 0$$"
        + DEFINITE,
        {"S": S, "f": f},
        f @ np.linalg.solve(S, f),
    ),
    "blocks of two sizes": (
        r"$$\min_{X, Y} \operatorname{tr} X + \operatorname{tr} Y \text{ s.t. }"
        r"\begin{bmatrix} X & M \\ M^T & Y \end{bmatrix} \succeq 0$$ with $M \in R^{m \times n}$",
        {"M": M},
        2 * singular_values.sum(),
    ),
    "data that are not symmetric": (
        r"$$\min_{X \succeq 0} \|X - G\|_F^2$$",
        {"G": G},
        np.sum(skew**2) + np.sum(np.minimum(own, 0) ** 2),
    ),
    "a log-determinant": (
        r"$$\min_{X \succ 0} \operatorname{tr}(S X) - \log\det X$$" + DEFINITE,
        {"S": S},
        3 + np.log(eigenvalues).sum(),
    ),
    "a bound on one": (
        r"$$\min_X \operatorname{tr}(S X) \text{ s.t. } \log\det X \ge 0$$" + DEFINITE,
        {"S": S},
        3 * eigenvalues.prod() ** (1 / 3),
    ),
    "an inverse": (
        r"$$\min_X \operatorname{tr}(S X) + \operatorname{tr}(X^{-1})$$" + DEFINITE,
        {"S": S},
        2 * np.sqrt(eigenvalues).sum(),
    ),
    "a bound on an inverse": (
        r"$$\min_X \operatorname{tr}(S X) \text{ s.t. } \operatorname{tr}(X^{-1}) \le 1$$"
        + DEFINITE,
        {"S": S},
        np.sqrt(eigenvalues).sum() ** 2,
    ),
    "a bound on a concave power": (
        r"$$\min_x \|x\|^2 \text{ s.t. } \sum_{i=1}^n x_i^{2/3} \ge 12$$",
        {"n": 3},
        3 * 8**2,
    ),
    "a bound on a convex power": (
        r"$$\min_x \sum_{i=1}^n (x_i - 9)^2 \text{ s.t. } \sum_{i=1}^n x_i^{3/2} \le 24$$",
        {"n": 3},
        3 * 5**2,
    ),
    "singular values": (
        r"$$\min_X \frac12 \|X - M\|_F^2 + \|X\|_*$$",
        {"M": M},
        np.where(singular_values > 1, singular_values - 0.5, singular_values**2 / 2).sum(),
    ),
    "an exponent that is a datum": (
        r"$$\max_x f^T x \text{ s.t. } \|x\|_p \le 1$$",
        {"f": f, "p": 2.7},
        np.linalg.norm(f, 2.7 / 1.7),
    ),
    "a concave power": (r"$$\max_x 3 x^{1/3} - x$$", {}, 2),
    "a radius": (
        r"$$\min_{R, a} R^2 \text{ s.t. } (y_i - a)^2 \le R^2, i = 1, \dots, m$$",
        {"y": y},
        np.ptp(y) ** 2 / 4,
    ),
    "differences": (
        r"$$\min_x \frac12 \|x - y\|^2 + 50 \sum_{i=1}^{n-1} |x_{i+1} - x_i|$$",
        {"y": y},
        3 * y.var(),
    ),
    "a semidefinite form": (
        r"$$\max_x f^T x \text{ s.t. } x^T S x \le 1$$ with $S \succeq 0$",
        {"S": S, "f": f},
        np.sqrt(f @ np.linalg.solve(S, f)),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_the_problem_and_its_printed_dual_reach_the_optimum(name):
    text, data, optimum = CASES[name]
    problem = derive.read(text)
    for side in problem, derive.read(problem.dual.latex):
        solution = side.solve(data, tol=1e-8)
        assert (solution.status, solution.objective) == (
            "optimal",
            pytest.approx(optimum, rel=1e-6),
        )
    assert r"\delta" not in problem.dual.latex
    assert "S^{1/2}" not in problem.dual.latex or "X^{-1}" in text
    assert set(problem.solve(data).variables) == set(problem.variables)


def test_the_multiplier_is_in_the_dual_cone_and_complementary():
    problem = derive.read(LEAST_EIGENVALUE + DEFINITE)
    solution = problem.solve(S=S, tol=1e-9)
    X, Z = solution.variables["X"], solution.multipliers["Z"]
    assert pytest.approx(S - eigenvalues[0] * np.eye(3), abs=1e-6) == Z
    assert pytest.approx(0 * S, abs=1e-4) == X @ Z
    assert "X Z = 0" in problem.kkt.latex and "Slater" in problem.derivation.text


def test_stationarity_is_the_costate_recursion():
    latex = derive.load("model-predictive-control").stationarity["x"].latex
    assert r"Q x_t + \alpha_{t-1} - A^\top \alpha_t" in latex
    assert r"Q x_N + \alpha_{N-1}" in latex and r"\delta" not in latex


def test_the_proximal_step_thresholds_singular_values():
    text, data, optimum = CASES["singular values"]
    solution = derive.read(text).solve(data, method="gradient")
    assert solution.objective == pytest.approx(optimum, rel=1e-5)


def test_an_infimum_that_is_not_attained_is_optimal_only_at_a_feasible_point_near_it():
    matrix = r"\begin{bmatrix} x & 1 \\ 1 & y \end{bmatrix}"
    solution = derive.read(rf"$$\min_{{x, y}} x + 5 \text{{ s.t. }} {matrix} \succeq 0$$").solve(
        tol=1e-6
    )
    x, y = solution.variables.values()
    assert solution.status != "optimal" or (0 < x < 5e-6 and x * y >= 1 - 1e-6)


def test_clarabel_solves_an_ordinary_problem_too():
    text, data, optimum = CASES["differences"]
    solution = derive.read(text).solve(data, method="conic")
    assert (solution.status, solution.objective) == ("optimal", pytest.approx(optimum, rel=1e-5))


@pytest.mark.parametrize(
    ("text", "status"),
    [
        (
            r"\min_x x \text{ s.t. } \begin{bmatrix} x & 1 \\ 1 & -1 \end{bmatrix} \succeq 0",
            "infeasible",
        ),
        (
            r"\max_x x \text{ s.t. } \begin{bmatrix} x & 1 \\ 1 & 1 \end{bmatrix} \succeq 0",
            "unbounded",
        ),
        (  # the optimum is 0, and that of the dual is -1
            r"\min_{x, y} x \text{ s.t. }"
            r"\begin{bmatrix} 0 & x & 0 \\ x & y & 0 \\ 0 & 0 & x + 1 \end{bmatrix} \succeq 0",
            "not_converged",
        ),
    ],
)
def test_without_an_optimum_the_status_says_so(text, status):
    assert derive.read(f"$${text}$$").solve().status == status


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        ([[1, 2], [2, 1]], r"S is .*definite: its least eigenvalue is -1"),
        ([[1, 2], [0, 1]], "transpose"),
    ],
)
def test_a_bad_matrix_is_named_with_its_least_eigenvalue(matrix, message):
    with pytest.raises(derive.InputError, match=message):
        derive.read(LEAST_EIGENVALUE + DEFINITE).solve(S=matrix)


@pytest.mark.parametrize(
    ("text", "cause", "term"),
    [
        (r"\min_{X \in S^n} \|X\|_F \text{ s.t. } X X \succeq I", "must be affine", "X X"),
        (r"\min_x x^2 + |x|^{1/3}", "curves the wrong way", "|x|^{1/3}"),
        (r"\min_{X \succeq 0} \|X\|_F + \det X", "determinant", r"\det X"),
        (r"\min_X \|X\|_F + \lambda_{\max}(A X)", "symmetric", r"\lambda_{\max}(A X)"),
    ],
)
def test_what_is_not_convex_is_refused_at_the_term(text, cause, term):
    with pytest.raises(derive.InputError, match=cause) as caught:
        _ = derive.read(f"$${text}$$").dual
    assert caught.value.span.text == term


def test_without_clarabel_the_solver_says_what_to_install(monkeypatch, tmp_path):
    problem = derive.read(LEAST_EIGENVALUE + DEFINITE)
    assert "pip install clarabel" in problem.write_solver(tmp_path / "s.py").read_text()[:900]
    monkeypatch.setitem(sys.modules, "clarabel", None)
    with pytest.raises(derive.InputError, match="pip install clarabel"):
        problem.solve(S=S)

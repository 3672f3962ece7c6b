"""The cross-check passes what is right, and fails what is wrong."""

from dataclasses import replace

import numpy as np
import pytest
from composed import composed, outcome
from generated import derivation_of, samples

from derive.crosscheck import comparison, crosscheck, cvxpy_problem, random_instances
from derive.crosscheck.reference import program_of, solve_by_cvxpy
from derive.errors import InputError
from derive.lowering import forms, solver_source
from derive.lowering.arrays import applied
from derive_numeric.cvxpy_model import value_if_feasible

SVM = "soft-margin-svm"
X, RESPONSE, Y = samples()
DATA = {"x": X, "y": Y, "C": 1.0}


def checked(text, data=None, kernel=""):
    derivation = derivation_of(text, kernel)
    return crosscheck(derivation, solver_source(derivation), data)


def test_a_point_of_a_dual_with_differences_can_be_judged():
    derivation = derivation_of(r"\[ \min_x \|x - y\|^2 + \sum_{i=2}^n |x_i - x_{i-1}| \]")
    point = {"n": 2, "y": np.array([0.0, 1.0]), "alpha": np.array([0.5])}
    value = value_if_feasible(program_of(derivation.dual), point)
    assert value == pytest.approx(0.5 - 2 * 0.5**2 / 4)


@pytest.mark.parametrize("seed", range(12))
def test_composed_problems_agree(seed):
    assert outcome(composed(seed)) == ("agree", "")


def test_on_the_users_data():
    check = checked(SVM, DATA)
    expected = cvxpy_problem(derivation_of(SVM).problem, DATA).solve("CLARABEL")
    assert (check.passed, check.description) == (True, "your data with m = 30, n = 4")
    assert [check.primal, check.dual, check.solver] == pytest.approx([expected] * 3)


@pytest.mark.parametrize("data", [None, DATA])
def test_a_corrupted_sign_in_the_dual_is_caught(data):
    right = derivation_of(SVM)
    linear, _ = sorted(right.dual.objective.args, key=lambda term: len(str(term)))
    dual = replace(right.dual, objective=right.dual.objective - 2 * linear)
    check = crosscheck(replace(right, dual=dual), solver_source(right), data)
    assert check.passed is False
    assert check.primal == pytest.approx(check.solver)
    assert check.dual == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(
    ("text", "method", "old", "new"),
    [
        (SVM, "interior-point", "model.minimise(C *", "model.minimise(2 * C *"),
        (SVM, "auto", "w @ w / 2", "w @ w / 3"),
        ("weight-decay", "auto", "1 - eta * gamma_2 / n", "1 + eta * gamma_2 / n"),
    ],
)
def test_a_corrupted_formula_in_the_solver_is_caught(text, method, old, new):
    source = solver_source(derivation_of(text), method)
    assert old in source
    assert crosscheck(derivation_of(text), source).passed is True
    assert crosscheck(derivation_of(text), source.replace(old, new)).passed is False


def test_a_slip_in_the_shared_lowering_is_caught_by_plain_loops(monkeypatch):
    monkeypatch.setitem(forms._PRIMITIVES, "logistic", lambda atom, u: applied("exp", u))
    text = r"\[ \min_w L(w) + \sum_{j=1}^n \log(1 + e^{w_j}) \]"
    assert checked(text).passed is False


@pytest.mark.parametrize("name", ["weight-decay", "best-subset"])
def test_without_a_dual(name):
    check = checked(name)
    assert (check.passed, check.dual) == (True, None)


@pytest.mark.parametrize("kernel", ["rbf", "poly", "precomputed"])
def test_with_a_kernel(kernel):
    assert checked(SVM, kernel=kernel).passed is True


def test_large_data_are_subsampled_and_it_is_said():
    x, _, y = samples(5000, 2)
    check = checked(SVM, {"x": x, "y": y, "C": 1})
    assert check.passed is True
    assert "a subsample of your data (m = 5000, n = 2)" in check.description
    kept = np.isin(x[:, 0], check.instance["x"][:, 0])
    assert 0 < kept.sum() < 5000
    assert np.array_equal(check.instance["y"], y[kept])


def test_infeasible_data_are_said_to_be_so():
    check = checked("hard-margin-svm", {"x": [[1.0], [1.0]], "y": [1, -1]})
    assert (check.passed, check.status) == (None, "infeasible")


def test_a_problem_that_never_has_an_optimum_is_not_cross_checked():
    check = checked(r"\[ \max_{x \ge 0} c^\top x \] where $c \in \mathbb{R}^n$ and $c_j > 0$.")
    assert check.passed is None
    assert "has an optimum" in check.reason


def test_bad_data_are_refused():
    with pytest.raises(InputError, match="C > 0"):
        checked(SVM, DATA | {"C": -1})


def test_random_instances_meet_the_assumptions():
    text = r"""\[ \min_x x^\top P x + p^\top x \quad \text{s.t.} \quad l_j \le x_j \le u_j \] where
    $P \succ 0$, $p \in \mathbb{R}^n$, $p_j \ge 0$ and $l_j < u_j$."""
    instances = list(random_instances(derivation_of(text).problem, {"n": 3}))
    assert len(instances) > 10
    for data in instances:
        assert np.linalg.eigvalsh(data["P"]).min() > 0
        assert np.all(data["l"] < data["u"])
        assert data["p"].shape == (3,)
        assert data["p"].min() >= 0


@pytest.mark.parametrize(
    "text",
    [
        r"\min_X \|X - A\|_F^2 \text{ s.t. } X_{ii} = 1 \] $A \in \mathbb{R}^{n \times n}$",
        r"\min_x \|x - v\|^2 + \sum_{i=1}^{n-1} |x_{i+1} - x_i| \] $v \in \mathbb{R}^n$",
        r"\min_x c^\top x \text{ s.t. } x^\top P x \le 1 \] $c \in \mathbb{R}^n$, $P \succ 0$",
    ],
)
def test_diagonals_differences_and_quadratic_constraints(text):
    assert checked(r"\[ " + text).passed is True


@pytest.mark.parametrize(
    "term",
    [
        r"\lambda \|w\|^2",
        r"\lambda \|w\|^2 + \|w\|_1",
        r"\lambda \sum_j w_j \log w_j",
        r"\sum_i k_i \log(1 + e^{w^\top x_i})",
        r"\sum_i k_i e^{w^\top x_i}",
        r"\sum_i k_i (w^\top x_i)^2",
    ],
)
def test_a_weight_of_zero(term):
    text = rf"""\[ \min_w \sum_{{i=1}}^m |y_i - w^\top x_i| + {term} \]
    where $x_i \in \mathbb{{R}}^n$, $\lambda \ge 0$ and $k_i \ge 0$."""
    check = checked(text, {"x": X, "y": RESPONSE, "lambda": 0, "k": np.arange(30) % 3})
    assert (check.passed, check.description) == (True, "your data with m = 30, n = 4")


def test_the_instance_shown_is_not_trivial():
    assert abs(checked("one-class-svm").primal) > 1e-4
    rows, columns = checked("linear-program").instance["A"].shape
    assert rows < columns


def test_a_problem_without_data_is_its_own_instance():
    check = checked(r"\[ \min_x x^2 + 3x \text{ s.t. } x \ge 1 \]")
    assert (check.description, check.dual) == ("the problem as given", pytest.approx(4))


def test_a_lapse_of_cvxpy_on_the_users_data_is_no_failure(monkeypatch):
    def short_of_the_optimum(problem, data):
        solution = solve_by_cvxpy(problem, data)
        return replace(solution, value=solution.value + 0.01 * problem.sign * (data["m"] == 30))

    monkeypatch.setattr(comparison, "solve_by_cvxpy", short_of_the_optimum)
    check = checked(SVM, DATA)
    assert check.passed is True
    assert check.description.endswith("since on your data CVXPY reaches no accurate answer")


HEAVY = r"""\[ \min_w \frac{1}{2m} \sum_{i=1}^m (y_i - w^\top x_i)^2 + 20 \lambda \|w\|_1 \]
where $x_i \in \mathbb{R}^n$ and $\lambda > 0$."""


def test_an_instance_is_found_at_which_the_weights_are_not_zero():
    check = checked(HEAVY)
    assert check.passed is True
    assert abs(check.result.variables["w"]).max() > 1e-3


@pytest.mark.parametrize(
    ("data", "settings"),
    [(None, None), (None, {"lambda": 1e9}), ({"x": X, "y": RESPONSE, "lambda": 1}, None)],
)
def test_a_dual_that_is_right_only_at_zero_is_caught(data, settings):
    right = derivation_of(HEAVY)
    source = solver_source(right)
    assert crosscheck(right, source, data, settings).passed is True
    loose = replace(right, dual=replace(right.dual, constraints=()))
    assert crosscheck(loose, source, data, settings).passed is False

"""Libraries as methods, starts, and what is kept from one call to the next."""

import sys

import cvxpy as cp
import numpy as np
import pytest
from generated import samples, solver_of

import derive
from derive.solving import gap_history

QP = r"""\[ \min_x \frac12 x^\top P x + q^\top x \quad \text{s.t.} \quad G x \le h \]
where $P \succeq 0$, $x \in \mathbb{R}^n$ and $G \in \mathbb{R}^{m \times n}$."""


def program(seed=0):
    """With bounds, one of them twice and one slack, and rows that are opposites."""
    random = np.random.default_rng(seed)
    root, rows = random.normal(size=(2, 3, 5))
    G = np.vstack([np.eye(5), -2 * np.eye(5), np.eye(5)[:2], rows, -rows])
    h = np.r_[np.ones(11), 2, random.uniform(0.1, 1, 6)]
    return {"P": root.T @ root, "q": 9 * random.normal(size=5), "G": G, "h": h}


def least(P, q, G, h):
    x = cp.Variable(len(q))
    objective = cp.quad_form(x, cp.psd_wrap(P)) / 2 + q @ x
    return cp.Problem(cp.Minimize(objective), [G @ x <= h]).solve(cp.CLARABEL)


@pytest.mark.parametrize(
    ("missing", "runs"),
    [((), "piqp"), (("piqp",), "clarabel"), (("piqp", "clarabel"), "conic")],
)
def test_the_first_method_that_is_installed_solves_alone(missing, runs, monkeypatch):
    solver, optima = solver_of(QP), [least(**program(seed)) for seed in range(3)]
    for name in missing:
        monkeypatch.setitem(sys.modules, name, None)
    for name in {"piqp", "clarabel", "conic"} - {runs}:
        monkeypatch.delattr(solver, f"{name}_points")
    for seed in range(3):
        result = solver.solve(**program(seed))
        assert result.status == "optimal"
        assert result.objective == pytest.approx(optima[seed], rel=1e-6)


def test_the_history_of_the_gap_has_every_iteration():
    gaps = gap_history(solver_of(QP), program())
    assert len(gaps) > 3
    assert list(gaps) == list(range(len(gaps)))
    assert solver_of(QP).library("piqp")


def test_an_array_that_changed_in_place_is_not_taken_for_the_old_one():
    data = program()
    for name in "PqGh":
        before = solver_of(QP).solve(**data).objective
        data[name] *= 1.5
        after = solver_of(QP).solve(**data).objective
        assert after == pytest.approx(least(**data), rel=1e-6)
        assert after != pytest.approx(before, rel=1e-4)


def test_the_setup_is_kept_while_the_matrices_stay():
    solver, data = solver_of(QP), program()
    solver.solve(**data)
    kept = solver.LATEST_SETUP["piqp"]
    solver.solve(**data | {"h": 2 * data["h"]})
    assert solver.LATEST_SETUP["piqp"] is kept


@pytest.mark.parametrize("name", ["lasso", "logistic-regression", "soft-margin-svm"])
def test_row_wise_methods_take_a_start(name):
    problem, (x, _, y) = derive.load(name), samples()
    data = {"x": x, "X": x, "y": y, "C": 1.0, "lambda": 1.0}
    first = problem.solve(data, tol=1e-10)
    for start in first, {"w": np.full(4, -1e6)}:
        assert problem.solve(data, start=start).objective == pytest.approx(first.objective, 1e-5)
    with pytest.raises(derive.InputError, match="in start, w has shape 3"):
        problem.solve(data, start={"w": np.zeros(3)})


def test_a_start_at_the_optimum_saves_the_iterations():
    problem, (x, y, _) = derive.load("lasso"), samples(n=20)
    data = {
        "x": x,
        "X": x,
        "y": y,
        "lambda": 0.3,
    }
    options = {"method": "coordinate", "max_iter": 1}
    assert problem.solve(data, **options).status == "not_converged"
    assert problem.solve(data, start=problem.solve(data, tol=1e-10), **options).status == "optimal"


def test_a_middling_lasso_needs_no_compiler(monkeypatch):
    solver, (x, y, _) = solver_of("lasso", "coordinate"), samples(m=300, n=1000)
    monkeypatch.delattr(solver, "machine_code")
    result = solver.solve(x=x, X=x, y=y, lambda_=abs(x.T @ y).max() / 10)
    assert result.status == "optimal"
    assert np.count_nonzero(result.variables["w"]) > solver.SMALL_BLOCK

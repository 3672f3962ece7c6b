"""The generated file as a user meets it: its text, its arguments and its messages."""

import ast
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from generated import derivation_of, samples, solver_of
from scipy import sparse

from derive import solving
from derive.errors import InputError
from derive.lowering import solver_source

SVM = "soft-margin-svm"
UNDECLARED = r"""\[ \min_w \|w\|^2 + \sum_{i=1}^m \max(0, 1 - y_i w^\top x_i) \]
where $x_i \in \mathbb{R}^n$."""
AWKWARD = r"""\[ \min_{l, \lambda} \|I_0 l - O\|^2 + \mathrm{tol} \|l\|_1
+ (\lambda - \mathrm{balance})^2
\quad \text{s.t.} \quad \lambda \le \mathrm{model} \] where $I_0 \in \mathbb{R}^{m \times n}$,
$O \in \mathbb{R}^m$ and $\mathrm{tol} > 0$."""
FILES = [
    (SVM, "auto", ""),
    (SVM, "auto", "rbf"),
    ("weight-decay", "auto", ""),
    ("best-subset", "auto", ""),
    ("lasso", "gradient", ""),
    ("max-entropy", "auto", ""),
    ("group-lasso", "interior-point", ""),
    (AWKWARD, "auto", ""),
]
X, RESPONSE, Y = samples()


def source_of(text, method="auto", kernel=""):
    return solver_source(derivation_of(text, kernel), method)


def test_passes_ruff_and_stands_alone(tmp_path):
    for k, case in enumerate(FILES):
        (tmp_path / f"solver_{k}.py").write_text(source := source_of(*case), "utf-8")
        nodes = list(ast.walk(ast.parse(source)))
        modules = {a.name for n in nodes if isinstance(n, ast.Import) for a in n.names}
        modules |= {n.module for n in nodes if isinstance(n, ast.ImportFrom)}
        packages = {module.partition(".")[0] for module in modules}
        assert packages - sys.stdlib_module_names <= {"numpy", "scipy", "numba"}
    options = ["--isolated", "--no-cache", "--select=E,F,W,I,B", "--line-length=100"]
    done = subprocess.run(
        [sys.executable, "-m", "ruff", "check", *options, tmp_path], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout


def test_holds_only_what_the_problem_needs():
    assert "class Exponential" in source_of("max-entropy")
    assert "class Exponential" not in source_of(SVM)
    assert "class Features" not in source_of(SVM)
    assert "class CentralPath" not in source_of("lasso", "gradient")


def test_cites_the_equations_of_the_report():
    number = derivation_of(SVM).numbers["dual"]
    assert f"({number})" in solver_of(SVM).dual_objective.__doc__


def test_names_that_python_or_the_solver_use():
    data = {"I_0": np.eye(2), "O": [3, 0.1], "tol": 2, "balance": 5, "model": 1}
    result = solving.solve(derivation_of(AWKWARD), data, tol=1e-9)
    assert result.variables["l"] == pytest.approx([2, 0])
    assert result.variables["lambda"] == pytest.approx(1)


@pytest.mark.parametrize("method", ["auto", "interior-point"])
@pytest.mark.parametrize(
    "form", [np.ndarray.tolist, pd.DataFrame, sparse.csr_matrix, sparse.coo_array]
)
def test_takes_lists_frames_and_sparse_matrices(form, method):
    solve = solver_of(SVM, method).solve
    result = solve(x=form(X), y=pd.Series(Y), C=1, unused=None)
    assert result.objective == pytest.approx(solve(x=X, y=Y, C=1).objective, rel=2e-6)
    w, b = result.variables["w"], result.variables["b"]
    np.testing.assert_allclose(result.decision_function(form(X[:3])), X[:3] @ w + b)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"C": -1}, "assumption C > 0: C = -1"),
        ({"C": None}, "lack C"),
        ({"y": np.r_[Y[:-1], 2]}, "assumption y in {-1, 1} at entry 30"),
        ({"y": Y[1:]}, "y has shape 29, but must be m, where m = 30 from x"),
        ({"x": np.where(np.isin(X, X[6, 1]), np.nan, X)}, "x is NaN in row 7, column 2"),
        ({"x": [["a"]]}, "x must hold real numbers"),
        ({"x": X[:0], "y": Y[:0], "tol": 0}, "tol must be a positive number"),
    ],
)
def test_bad_data_are_named(change, message):
    with pytest.raises(ValueError) as caught:
        solver_of(SVM).solve(**{"x": X, "y": Y, "C": 1} | change)
    assert message in str(caught.value)


def test_data_outside_a_domain_get_a_message():
    text = r"\[ \min_w \sum_{i=1}^m (w - \log z_i)^2 \]"
    assert solver_of(text).solve(z=[1, 4]).variables["w"] == pytest.approx(np.log(2))
    with pytest.raises(ValueError, match="z > 0 at entry 2"):
        solver_of(text).solve(z=[1, -4])


def test_labels_of_zero_and_one_are_used_as_they_are_with_a_warning():
    with pytest.warns(UserWarning, match="only 0 and 1"):
        result = solver_of(UNDECLARED).solve(x=[[1.0], [5.0]], y=[1, 0])
    assert result.objective == pytest.approx(0.25 + 0.5 + 1)


def test_no_optimum_is_told_apart():
    assert solver_of("hard-margin-svm").solve(x=[[1], [1]], y=[1, -1]).status == "infeasible"
    assert solver_of("svdd").solve(x=X, C=0.01).status == "unbounded"


def test_too_few_iterations_leave_the_last_iterate():
    result = solver_of(SVM, "interior-point").solve(x=X, y=Y, C=1, max_iter=2)
    assert (result.status, result.variables["w"].shape) == ("not_converged", (4,))
    assert result.gap > 1e-6


def test_a_method_that_does_not_fit_is_refused():
    with pytest.raises(InputError, match="gradient method does not fit"):
        source_of(SVM, "gradient")


def test_progress_shows_on_a_terminal_only(monkeypatch, capsys):
    solver = solver_of(SVM, "interior-point")
    monkeypatch.setattr(solver, "QUIET_SECONDS", 0)
    solver.solve(x=X, y=Y, C=1)
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    solver.solve(x=X, y=Y, C=1)
    assert "iteration 0, gap" in capsys.readouterr().err


def test_the_gap_falls_by_iteration():
    gaps = solving.gap_history(solver_of(SVM, "interior-point"), {"x": X, "y": Y, "C": 1})
    assert list(gaps) == list(range(len(gaps)))
    assert gaps[len(gaps) - 1] < 1e-6 < gaps[2]


def test_differences_never_form_a_dense_matrix():
    text = r"\[ \min_x \|x - v\|^2 + \sum_{i=1}^{n-1} |x_{i+1} - x_i| \] $v \in \mathbb{R}^n$"
    assert "dense(shift" not in source_of(text)
    assert solver_of(text).solve(v=[0, 4], tol=1e-9).variables["x"] == pytest.approx([0.5, 3.5])


def test_a_size_that_the_data_give_cannot_be_set(tmp_path):
    with pytest.raises(InputError, match="follows from the shapes"):
        solving.load_data(derivation_of(SVM).problem, tmp_path / "data.csv", {"C": 1, "m": 7})


def test_an_objective_that_falls_like_a_logarithm_is_unbounded():
    solve = solver_of(r"\[ \min_x c x - \log x \]").solve
    assert solve(c=0).status == "unbounded"
    assert solve(c=1e-3).objective == pytest.approx(1 + np.log(1e-3))


def test_no_rows_have_no_largest_entry():
    text = r"\[ \min_x \|A x - b\|_\infty \] $A \in \mathbb{R}^{m \times n}$, $b \in \mathbb{R}^m$"
    with pytest.raises(ValueError, match="m > 0"):
        solver_of(text).solve(A=X[:0], b=[])

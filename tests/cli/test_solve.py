"""`derive solve`, against CVXPY models and NumPy written here."""

import json
import warnings
from pathlib import Path

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest

TRAIN = np.loadtxt(Path(__file__).parents[2] / "docs/samples/train.csv", delimiter=",", skiprows=1)
X, Y = TRAIN[:, :2], TRAIN[:, 2]
SVM = "solve", "svm.tex", "train.csv", "--set", "C=2"


def svm_optimum(gram):
    alpha = cp.Variable(len(Y))
    quadratic = cp.quad_form(cp.multiply(alpha, Y), cp.psd_wrap(gram))
    bounds = [alpha >= 0, alpha <= 2, alpha @ Y == 0]
    return cp.Problem(cp.Maximize(cp.sum(alpha) - quadratic / 2), bounds).solve(cp.CLARABEL)


def ridge(x, y, weight):
    return np.linalg.solve(x.T @ x + weight * np.eye(x.shape[1]), x.T @ y)


def test_json(derive):
    answer = derive(*SVM, "--json").json
    assert list(answer) == ["status", "objective", "gap", "variables", "multipliers"]
    assert answer["status"] == "optimal"
    assert answer["objective"] == pytest.approx(svm_optimum(X @ X.T), rel=1e-5)
    assert list(answer["variables"]) == ["w", "b", "xi"]
    assert list(answer["multipliers"]) == ["alpha", "mu"]


def test_text(derive):
    rows = dict(line.split(maxsplit=1) for line in derive(*SVM).out.splitlines())
    assert rows["status"] == "optimal"
    assert float(rows["objective"]) == pytest.approx(svm_optimum(X @ X.T), rel=1e-5)


def test_tol(derive):
    arguments = *SVM, "--method", "interior-point", "--json", "--tol"
    loose, tight = (derive(*arguments, tol).json["gap"] for tol in ("1e-2", "1e-9"))
    assert abs(tight) <= 1e-9 < abs(loose) <= 1e-2


@pytest.mark.parametrize("name", ["lambda", "lambda_", r"\lambda"])
def test_set_overrides_the_file(derive, name):
    Path("d.json").write_text(json.dumps({"x": X.tolist(), "y": Y.tolist(), "lambda": 1}))
    answer = derive("solve", "ridge", "--set", f"{name}=30", "d.json", "--tol=1e-10", "--json").json
    assert answer["variables"]["w"] == pytest.approx(ridge(X, Y, 30), abs=1e-5)


def test_a_problem_of_numbers_needs_no_file(derive):
    Path("p.md").write_text(r"$$\min_x x^2 \quad \text{s.t.} \quad x \ge a$$")
    assert derive("solve", "p.md", "--set", "a=3", "--json").json["objective"] == pytest.approx(9)


def test_target(derive):
    options = "--set", "lambda=1", "--target", "width", "--tol", "1e-10", "--json"
    answer = derive("solve", "ridge", "train.csv", *options).json
    assert answer["variables"]["w"] == pytest.approx(ridge(TRAIN[:, 1:], X[:, 0], 1), abs=1e-5)


@pytest.mark.parametrize("method", ["interior-point", "gradient", "newton", "coordinate"])
def test_method(derive, method):
    options = "--set", "lambda=5", "--method", method, "--tol", "1e-9", "--json"
    answer = derive("solve", "ridge", "train.csv", *options).json
    assert answer["variables"]["w"] == pytest.approx(ridge(X, Y, 5), abs=1e-4)


def test_a_method_that_does_not_fit_is_refused(derive):
    assert "does not fit" in derive(*SVM, "--method", "gradient", status=2).err


@pytest.mark.parametrize(
    ("options", "gram"),
    [
        ("rbf --set kernel_gamma=0.3", np.exp(-0.3 * ((X[:, None] - X) ** 2).sum(2))),
        ("poly --set kernel_degree=2 --set kernel_coef0=1", (X @ X.T / 2 + 1) ** 2),
    ],
)
def test_kernel(derive, options, gram):
    answer = derive(*SVM, "--json", "--kernel", *options.split()).json
    assert answer["objective"] == pytest.approx(svm_optimum(gram), rel=1e-5)
    assert "w" not in answer["variables"]


def test_precomputed_kernel(derive):
    gram = (X @ X.T / 4 + 1) ** 2
    np.savez("gram.npz", x=gram, y=Y, C=2)
    answer = derive("solve", "svm.tex", "gram.npz", "--kernel", "precomputed", "--json").json
    assert answer["objective"] == pytest.approx(svm_optimum(gram), rel=1e-5)


def test_predict(derive):
    answer = derive(*SVM, "--predict", "test.csv", "--json").json
    rows = np.loadtxt("test.csv", delimiter=",", skiprows=1)
    expected = rows @ answer["variables"]["w"] + answer["variables"]["b"]
    assert answer["scores"] == pytest.approx(expected)
    printed = derive(*SVM, "--predict", "test.csv").out.split("scores\n")[1]
    assert list(map(float, printed.split())) == pytest.approx(expected)


def test_infeasible(derive):
    answer = derive("solve", "hard-margin-svm", "train.csv", "--json", status=1).json
    assert (answer["status"], answer["objective"]) == ("infeasible", None)


def test_unbounded(derive):
    Path("d.json").write_text(json.dumps({"A": [[1, -1]], "b": [0], "c": [-1, 0]}))
    assert derive("solve", "linear-program", "d.json", status=1).out.split()[1] == "unbounded"


def test_a_local_answer_is_no_failure(derive):
    answer = derive("solve", "best-subset", "train.csv", "--set", "gamma_0=1", "--json").json
    assert (answer["status"], answer["gap"]) == ("local", None)


def test_warnings_stay_out_of_the_json(derive):
    Path("words.csv").write_text("a,kind\n1,cat\n2,cat\n4,dog\n")
    done = derive("solve", "hard-margin-svm", "words.csv", "--json")
    assert done.json["objective"] == pytest.approx(0.5, rel=1e-5)
    assert done.err.startswith("warning: ") and "cat" in done.err


def test_a_librarys_notice_is_not_derives_warning(derive, monkeypatch):
    class Notice(UserWarning, DeprecationWarning):
        pass

    def noisy(*arguments, **options):
        for category in Notice, UserWarning, FutureWarning:
            warnings.warn("an old name", category, stacklevel=2)
        return read_csv(*arguments, **options)

    read_csv = pd.read_csv
    monkeypatch.setattr(pd, "read_csv", noisy)
    Path("p.md").write_text(r"$$\min_w \|w\|^2 + \sum_{i=1}^m \max(0, 1 - y_i w^\top x_i)$$")
    Path("d.csv").write_text("1,1\n-1,0\n")
    said = derive("solve", "p.md", "d.csv").err
    assert "old name" not in said and "holds only 0 and 1" in said

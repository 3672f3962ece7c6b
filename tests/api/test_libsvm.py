"""LIBSVM's files and kernel parameters, against dense arrays and explicit Gram matrices."""

import json
import subprocess
import sys

import numpy as np
import pytest
from generated import samples
from rowwise_problems import PROBLEMS, instance, text

import derive
from derive.cli.json_output import ENTRIES, json_pieces

X, RESPONSE, Y = samples(20, 4)
SVM = "soft-margin-svm"


@pytest.fixture
def saved(tmp_path):
    def save(name, labels, rows, serials=()):
        lines = [
            [label, *(f"{j}:{value!r}" for j, value in enumerate(row.tolist(), 1) if value)]
            for label, row in zip(labels, rows, strict=True)
        ]
        for line, serial in zip(lines, serials, strict=False):
            line.insert(1, f"0:{serial}")
        (tmp_path / name).write_text("".join(" ".join(map(str, line)) + "\n" for line in lines))
        return tmp_path / name

    return save


@pytest.mark.parametrize("kernel", [None, "rbf", "poly"])
@pytest.mark.parametrize(("name", "numbers"), [(SVM, {"C": 1}), ("svdd", {"C": 0.2})])
def test_a_feature_that_training_never_saw_is_zero_there(saved, name, numbers, kernel):
    wide = np.c_[X[:, :2], np.zeros(20), X[:, 2:], np.zeros((20, 2))]
    new = np.random.default_rng(1).normal(size=(3, 7))
    problem = derive.load(name, kernel=kernel)
    gamma = {"kernel_gamma": 1 / 5} if kernel else {}
    expected = problem.solve(x=wide, y=Y, tol=1e-9, **numbers, **gamma).decision_function(new)
    solution = problem.solve(saved("train", Y, wide), tol=1e-9, **numbers)
    with pytest.warns(derive.InputWarning, match="Feature 6 is outside"):
        scores = solution.decision_function(saved("test", [0] * 3, new))
    assert scores == pytest.approx(expected, abs=1e-3)


SQUARES = r"\sum_{i=1}^m (t_i - w^\top x_i)^2"
OTHERS = [
    ("w", SQUARES + r" + \|w\|^2", r"\sum_{j=1}^n w_j = 1"),
    ("w", SQUARES + r" + \frac1n \|w\|^2"),
    ("w", SQUARES + r" + \sum_{j=1}^n (w_j^2 + \exp(w_j))"),
    ("w", SQUARES + r" + \|w\|^2", r"w_j \ge 1"),
    ("w", SQUARES),
    *(PROBLEMS[name][1:] for name in ("quantile", "lasso", "huber", "nonnegative lasso")),
]


@pytest.mark.parametrize("parts", OTHERS)
def test_empty_columns_are_left_out_only_where_they_have_no_effect(saved, parts):
    wide = np.c_[np.zeros((20, 3)), X[:, :2], np.zeros((20, 2)), X[:, 2:]]
    latex = text(*parts)
    numbers = {name: instance()[name] for name in ("tau", "lambda", "delta") if name in latex}
    problem = derive.read(latex)
    expected = problem.solve(x=wide, t=RESPONSE, tol=1e-9, **numbers)
    solution = problem.solve(saved("train", RESPONSE, wide), tol=1e-9, **numbers)
    assert (solution.status, solution.objective) == ("optimal", pytest.approx(expected.objective))
    assert solution.variables["w"] == pytest.approx(expected.variables["w"], abs=1e-3)
    scores = expected.decision_function(wide)
    assert solution.decision_function(wide) == pytest.approx(scores, abs=1e-3)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_a_large_index_costs_no_memory(tmp_path):
    (tmp_path / "d").write_text("1 1:1\n-1 99999999:1\n1 1:2\n")
    script = """
import derive
w = derive.load("hard-margin-svm").solve("d").variables["w"]
print(len(w), w[0], w[-1], open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    *found, kilobytes = map(float, printed.split())
    assert found == [99_999_999, pytest.approx(1, abs=1e-3), pytest.approx(-1, abs=1e-3)]
    assert kilobytes < 500_000


def test_a_long_vector_is_printed_in_pieces():
    w = np.zeros(3 * ENTRIES)
    w[[1, -1]] = 2.5, np.nan
    pieces = list(json_pieces({"w": w, "b": 1.0}))
    assert json.loads("".join(pieces)) == {"w": [*w[:-1], None], "b": 1.0}
    assert max(map(len, pieces)) < 6 * ENTRIES


@pytest.mark.parametrize("chosen", [np.arange(20), np.array([17, 2, 9, 4, 11, 0, 6])])
def test_a_precomputed_kernel_with_serial_numbers(saved, chosen):
    new = np.random.default_rng(1).normal(size=(2, 4))
    linear = derive.load(SVM).solve(x=X[chosen], y=Y[chosen], C=1, tol=1e-9)
    train = saved("train", Y[chosen], X[chosen] @ X.T, chosen + 1)
    solution = derive.load(SVM, kernel="precomputed").solve(train, C=1, tol=1e-9)
    assert solution.objective == pytest.approx(linear.objective)
    scores = solution.decision_function(saved("test", [0, 0], new @ X.T, ["?", 99]))
    assert scores == pytest.approx(linear.decision_function(new), abs=1e-3)


def test_a_serial_number_without_its_column_is_named(saved):
    with pytest.raises(derive.InputError, match="Row 2 of a precomputed kernel"):
        derive.load(SVM, kernel="precomputed").solve(saved("d", [1, -1], np.eye(2), [1, 3]), C=1)


def test_a_negative_coef0_where_the_gram_matrix_allows_it():
    x = 3 * np.eye(20) + np.c_[X, np.zeros((20, 16))] / 4
    gram = (x @ x.T - 0.3) ** 3
    expected = derive.load(SVM).solve(x=np.linalg.cholesky(gram), y=Y, C=1, tol=1e-9).objective
    problem, options = derive.load(SVM, kernel="poly"), {"kernel_gamma": 1, "kernel_coef0": -0.3}
    assert problem.solve(x=x, y=Y, C=1, **options).objective == pytest.approx(expected, rel=1e-5)
    with pytest.raises(derive.InputError, match=r"kernel_coef0 = -0\.3.*not positive semidefinite"):
        problem.solve(x=X, y=Y, C=1, **options)

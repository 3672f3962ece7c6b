"""Derive inside a user's program: keywords, threads, pickles and Numba's cache."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from generated import samples

import derive

X, RESPONSE, Y = samples()


def ridge(x, y):
    return np.linalg.solve(x.T @ x + np.eye(x.shape[1]), x.T @ y)


def python(script, folder, **environment):
    command = [sys.executable, "-c", script]
    return subprocess.check_output(command, cwd=folder, text=True, env=os.environ | environment)


@pytest.mark.parametrize("name", ["d.npz", "d.csv"])
def test_an_array_overrides_the_file(tmp_path, name):
    np.savez(tmp_path / "d.npz", x=X, y=np.full(30, np.nan))
    np.savetxt(tmp_path / "d.csv", np.c_[X, np.full(30, np.nan)], delimiter=",")
    problem = derive.load("ridge")
    solution = problem.solve(tmp_path / name, y=RESPONSE, lambda_=1, tol=1e-10)
    assert solution.variables["w"] == pytest.approx(ridge(X, RESPONSE), abs=1e-5)
    solution = problem.solve(tmp_path / name, x=X[:, :2], y=list(Y), lambda_=1, tol=1e-10)
    assert solution.variables["w"] == pytest.approx(ridge(X[:, :2], Y), abs=1e-5)
    with pytest.raises(derive.InputError, match="z: the problem has no"):
        problem.solve(tmp_path / name, z=RESPONSE, lambda_=1)


def test_a_keyword_gives_what_a_table_cannot(tmp_path):
    np.savetxt(tmp_path / "d.csv", np.c_[X, RESPONSE], delimiter=",")
    problem = derive.read(
        r"\[ \min_w \sum_{i=1}^m c_i (y_i - w^\top x_i)^2 + \|w\|^2 \] where $c_i > 0$."
    )
    solution = problem.solve(tmp_path / "d.csv", c=np.full(30, 4), tol=1e-10)
    assert solution.variables["w"] == pytest.approx(ridge(2 * X, 2 * RESPONSE), abs=1e-5)


@pytest.mark.slow
def test_the_first_solve_from_several_threads(tmp_path):
    script = """
import sys, threading, warnings, derive
from concurrent.futures import ThreadPoolExecutor
sys.setswitchinterval(1e-5)
problem, together = derive.load("ridge"), threading.Barrier(8)
def solve(k):
    together.wait()
    return problem.solve(x=[[1.0]], y=[2.0 * k], lambda_=1).variables["w"][0]
print(*ThreadPoolExecutor(8).map(solve, range(8)))
assert ("ignore", None, Warning, None, 0) not in warnings.filters
"""
    printed = python(script, tmp_path, XDG_CACHE_HOME=str(tmp_path))
    assert list(map(float, printed.split())) == pytest.approx(range(8), abs=1e-4)


@pytest.mark.parametrize(
    ("kernel", "method"), [(None, "auto"), ("rbf", "coordinate"), ("rbf", "interior-point")]
)
def test_a_solution_loads_in_another_process(tmp_path, kernel, method):
    np.savetxt(tmp_path / "d.csv", np.c_[X, Y], delimiter=",")
    problem = derive.load("soft-margin-svm", kernel=kernel)
    solution = problem.solve(tmp_path / "d.csv", C=1, method=method)
    (tmp_path / "saved").write_bytes(pickle.dumps((solution, X)))
    script = """
import pickle
solution, x = pickle.loads(pickle.dumps(pickle.load(open("saved", "rb"))))
print(solution.objective, *solution.decision_function(x), *solution.decision_function("d.csv"))
"""
    printed = python(script, tmp_path, XDG_CACHE_HOME=str(tmp_path / "empty"))
    scores = list(solution.decision_function(X))
    assert list(map(float, printed.split())) == pytest.approx([solution.objective, *scores * 2])


def test_a_pickle_holds_neither_the_callers_function_nor_the_rows():
    def loss(w):
        return np.sum((w - 1) ** 2) / 2, w - 1

    solution = derive.load("weight-decay").solve(L=loss, gamma_2=2, start={"omega": np.zeros(2)})
    assert pickle.loads(pickle.dumps(solution)).variables["omega"] == pytest.approx([0.5, 0.5])
    assert X[0].tobytes() not in pickle.dumps(derive.load("ridge").solve(x=X, y=Y, lambda_=1))


def test_the_result_of_a_standalone_solver_can_be_pickled(tmp_path):
    derive.load("ridge").write_solver(tmp_path / "solver.py")
    solve = "solver.solve(x=[[1]], y=[4], lambda_=1)"
    python(f"import pickle, solver; open('saved', 'wb').write(pickle.dumps({solve}))", tmp_path)
    load = "import pickle; print(*pickle.load(open('saved', 'rb')).decision_function([[3]]))"
    assert float(python(load, tmp_path)) == pytest.approx(6)


@pytest.mark.slow
def test_a_damaged_cache_or_no_compiler_changes_nothing(tmp_path):
    problem = derive.load("soft-margin-svm")
    problem.write_solver(tmp_path / "solver.py", method="coordinate")
    np.savez(tmp_path / "d.npz", x=X, y=Y, C=1)
    script = """
import numpy, solver
solver.INTERPRETED_WORK = 0
print(solver.solve(**numpy.load("d.npz")).objective)
"""
    expected = pytest.approx(problem.solve(x=X, y=Y, C=1, method="newton").objective, rel=1e-5)
    assert float(python(script, tmp_path, NUMBA_DISABLE_JIT="1")) == expected
    cache = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    assert float(python(script, tmp_path, **cache)) == expected
    for pattern, damage in ("*.nbi", b""), ("*.nbc", bytes(100)):
        (file,) = (tmp_path / "cache").rglob(pattern)
        file.write_bytes(damage)
        assert float(python(script, tmp_path, **cache)) == expected
        assert file.read_bytes() != damage

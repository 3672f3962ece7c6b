"""Measure the solvers of coupled problems, and repeated solves, on one thread.

python benchmarks/coupled.py [peers] [cvxpy] [again] [first-call] [scaling] [--seed N]

`peers` and `first-call` need the `bench` extra. The exit status is 1 if a figure misses its target.
"""

from __future__ import annotations

# isort: off
from solvers import ACCURACY, Report, main, seconds  # first, since it limits the threads
# isort: on

import pickle
import subprocess
import sys
import tempfile
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import coupled_workloads as loads
import numpy as np
from coupled_workloads import Case
from scipy import sparse

import derive
from derive.lowering import solver_source
from derive.solving import load_solver


def solver_of(case: Case) -> Any:
    return load_solver(solver_source(derive.read(case.text)._derived))


def libraries(name: str, d: dict[str, Any]) -> tuple[str, Callable[[float], dict[str, Any]]]:
    """The fastest library that was found, as a function from its tolerance to the variables."""
    import cvxpy as cp
    import ot
    from sklearn.covariance import graphical_lasso
    from sklearn.linear_model import LogisticRegression, MultiTaskLasso

    def softmax(tol: float) -> dict[str, Any]:
        mean, model = d["x"].mean(axis=0), LogisticRegression(tol=tol, max_iter=10**4)
        model.fit(d["x"] - mean, d["Y"].argmax(axis=1))
        return {"w": model.coef_, "b": model.intercept_ - model.coef_ @ mean}

    def multi_task(tol: float) -> dict[str, Any]:
        model = MultiTaskLasso(d["lambda_"] / len(d["X"]), tol=tol, fit_intercept=False)
        return {"W": model.fit(d["X"], d["Y"]).coef_.T}

    def precision_matrix(tol: float) -> dict[str, Any]:
        return {"M": graphical_lasso(d["S"], d["lambda_"], tol=1e3 * tol, enet_tol=tol)[1]}

    def transport(tol: float) -> dict[str, Any]:
        return {"P": ot.sinkhorn(*map(d.get, ("a", "b", "C", "epsilon")), stopThr=tol)}

    def trend(tol: float) -> dict[str, Any]:
        x = cp.Variable(len(d["y"]))
        cost = cp.sum_squares(d["y"] - x) / 2 + d["lambda_"] * cp.norm1(cp.diff(x, 2))
        cp.Problem(cp.Minimize(cost)).solve("CLARABEL", tol_gap_rel=tol / 100, tol_feas=tol / 100)
        return {"x": x.value}

    fits = {fit.__name__: fit for fit in (softmax, multi_task, precision_matrix, transport, trend)}
    return {"transport": "POT", "trend": "CVXPY"}.get(name, "scikit-learn"), fits[name]


def suboptimality(solver: Any, case: Case, best: float, variables: dict[str, Any]) -> float:
    """How far the objective is above the best one, plus by how much any equalities are missed."""
    values = {name.removesuffix("_"): value for name, value in case.data.items()} | variables
    values |= dict.fromkeys("np", len(next(iter(variables.values()))))
    missed = solver.evaluate(solver.violations, values) if "P" in variables else []
    value = solver.evaluate(solver.objective, values)
    return (value - best + sum(each.error.clip(0).sum() for each in missed)) / max(1, abs(best))


def loosest(is_enough: Callable[[float], bool]) -> float:
    return next(filter(is_enough, np.outer(10.0 ** -np.arange(1, 9), [1, 0.3]).flat), 3e-9)


def versus(name: str, peer: str, target: float, ours: float, theirs: float) -> tuple[str, bool]:
    line = f"{name}: {ours:.3f} s, {peer} {theirs:.3f} s, {theirs / ours:.1f}x (target {target}x)"
    return line, theirs >= target * ours


def race(name: str, target: float, seed: int) -> tuple[str, bool]:
    case = getattr(loads, name)(np.random.default_rng(seed))
    solver, (peer, fit) = solver_of(case), libraries(name, case.data)
    solve = partial(solver.solve, **case.data)
    best, result = solve(tol=1e-7).objective, solve(tol=ACCURACY)
    tol = loosest(lambda tol: suboptimality(solver, case, best, fit(tol)) <= ACCURACY)
    times = seconds(partial(solve, tol=ACCURACY), partial(fit, tol), repeats=3)
    line, met = versus(name, peer, target, *times)
    return line, met and result.status == "optimal"


def path(seed: int) -> tuple[str, bool]:
    from celer import celer_path

    case = loads.lasso(np.random.default_rng(seed), 1_000, 5_000)
    X, y, solve = case.data["X"], case.data["y"], solver_of(case).solve
    weights = case.data["lambda_"] * np.geomspace(50, 1, 30)

    def ours() -> list[Any]:
        results = [None]
        for weight in weights:
            results.append(solve(X=X, y=y, lambda_=weight, tol=ACCURACY, start=results[-1]))
        return results[1:]

    def theirs(tol: float) -> Any:
        return celer_path(X, y, "lasso", alphas=weights / len(y), tol=tol, prune=True)[1]

    def values(W: Any) -> Any:
        return ((y[:, None] - X @ W) ** 2).sum(axis=0) / 2 + weights * abs(W).sum(axis=0)

    results, best = ours(), values(theirs(1e-8))
    tol = loosest(lambda tol: (values(theirs(tol)) <= best * (1 + ACCURACY)).all())
    line, met = versus("lasso path", "celer", 1, *seconds(ours, partial(theirs, tol), repeats=3))
    return line, met and all(each.status == "optimal" for each in results)


def peers(seed: int) -> Report:
    """Each library runs at the loosest tolerance with which it comes within ACCURACY."""
    targets = {"softmax": 2, "multi_task": 1.5, "precision_matrix": 1, "transport": 3, "trend": 8}
    yield from (race(name, target, seed) for name, target in targets.items())
    yield path(seed)


def cvxpy(seed: int) -> Report:
    """Problems that have no library, at sizes that take CVXPY ten seconds. Both run to 1e-6."""
    makers = loads.overlapping_groups, loads.logistic_groups, loads.robust_tasks
    for make, scale in *((each, 2) for each in makers), (loads.quantile_trend, 1.2):
        case = make(np.random.default_rng(seed), scale)
        solve = partial(solver_of(case).solve, **case.data)
        model, result = derive.read(case.text).to_cvxpy(case.data), solve()
        loose = dict.fromkeys(["tol_gap_abs", "tol_gap_rel", "tol_feas"], 1e-6)
        (ours,) = seconds(solve, repeats=3)
        (theirs,) = seconds(partial(model.solve, solver="CLARABEL", **loose), repeats=1)
        line, met = versus(make.__name__, "CVXPY with Clarabel", 10, ours, theirs)
        right = result.status == "optimal" and abs(result.objective / model.value - 1) <= 1e-5
        yield line, met and right


def again(seed: int) -> Report:
    """One more solve from another state, beside Clarabel on matrices that are already built."""
    import clarabel

    rng = np.random.default_rng(seed)
    case = loads.control(rng)
    A, B, Q, R, T, c = map(case.data.get, "ABQRTc")
    (n, m), solve, eye = B.shape, solver_of(case).solve, sparse.eye
    kron = partial(sparse.kron, format="csr")
    P = sparse.block_diag([kron(eye(T), 2 * Q), kron(eye(T - 1), 2 * R)], "csc")
    moves = sparse.hstack([eye(T * n) - kron(eye(T, k=-1), A), -kron(eye(T, T - 1, -1), B)])
    inputs = eye((T - 1) * m, P.shape[0], T * n)
    rows = sparse.vstack([moves, inputs, -inputs], "csc")
    cones = [clarabel.ZeroConeT(T * n), clarabel.NonnegativeConeT(2 * (T - 1) * m)]
    options = clarabel.DefaultSettings()
    options.verbose = False
    options.tol_gap_abs = options.tol_gap_rel = options.tol_feas = 1e-6
    solve(**case.data)
    data = case.data | {"s": rng.normal(0, 3, n)}
    b = np.r_[data["s"], np.zeros((T - 1) * n), np.full(2 * (T - 1) * m, c)]

    def direct() -> Any:
        return clarabel.DefaultSolver(P, np.zeros(P.shape[0]), rows, b, cones, options).solve()

    result = solve(**data)
    right = result.status == "optimal" and abs(result.objective / direct().obj_val - 1) <= 1e-5
    ours, theirs = seconds(partial(solve, **data), direct, repeats=200)
    line = (
        f"control: {ours * 1e3:.1f} ms, Clarabel {theirs * 1e3:.1f} ms, {ours / theirs:.2f} times"
    )
    yield f"{line} as long (at most 1.5)", right and ours <= 1.5 * theirs


FIRST_CALL = """
import pickle, sys, time
d = pickle.load(open("data", "rb"))
if sys.argv[1] == "ours":
    from solver import solve
    start, _ = time.process_time(), solve(**d, tol=1e-5)
else:
    from sklearn.linear_model import Lasso
    model = Lasso(d["lambda_"] / len(d["y"]), fit_intercept=False, tol=float(sys.argv[1]))
    start, _ = time.process_time(), model.fit(d["X"], d["y"])
print(time.process_time() - start)
"""


def first_call(seed: int) -> Report:
    """A 500 x 2,000 lasso in a new process, with nothing compiled: the median of three."""
    from sklearn.linear_model import Lasso

    case = loads.lasso(np.random.default_rng(seed), 500, 2_000)
    solver, (X, y, weight) = solver_of(case), case.data.values()
    best, lasso = solver.solve(**case.data, tol=1e-8).objective, partial(Lasso, fit_intercept=False)

    def is_enough(tol: float) -> bool:
        w = lasso(weight / len(y), tol=tol).fit(X, y).coef_
        return suboptimality(solver, case, best, {"w": w}) <= ACCURACY

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "solver.py").write_text(solver.__source__, "utf-8")
        Path(folder, "data").write_bytes(pickle.dumps(case.data))
        commands = [
            [sys.executable, "-c", FIRST_CALL, x] for x in ("ours", str(loosest(is_enough)))
        ]
        runs = [[float(subprocess.check_output(c, cwd=folder)) for c in commands] for _ in range(3)]
    ours, theirs = np.median(runs, axis=0)
    line = f"first lasso: {ours:.3f} s, scikit-learn {theirs:.3f} s, {ours / theirs:.1f} times"
    yield f"{line} as long (at most 5)", ours <= 5 * theirs


def peak_memory(call: Callable[[], Any]) -> float:
    tracemalloc.start()
    is_certified = call().status == "optimal"
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak if is_certified else np.nan


def scaling(seed: int) -> Report:
    """Ten times the data. The memory is the most that a solve allocates beside the data."""
    makers = loads.softmax, loads.multi_task, loads.transport, loads.trend, loads.overlapping_groups
    for make in makers:
        cases = [make(np.random.default_rng(seed), scale) for scale in (1, 10)]
        calls = [partial(solver_of(cases[0]).solve, **each.data, tol=ACCURACY) for each in cases]
        (small, large), (little, much) = seconds(*calls, repeats=3), map(peak_memory, calls)
        line = f"{make.__name__}: {small:.3f} s, then {large:.3f} s, {large / small:.1f}x (at most"
        line += f" 15x); {little / 1e6:.0f} MB, then {much / 1e6:.0f} MB, {much / little:.1f}x"
        yield line, large <= 15 * small and much <= 10.5 * little


if __name__ == "__main__":
    PARTS = {"peers": peers, "cvxpy": cvxpy, "again": again, "scaling": scaling}
    sys.exit(main(PARTS | {"first-call": first_call}, __doc__))

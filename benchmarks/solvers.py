"""Measure generated solvers on one thread: against libraries, against CVXPY, and under strain.

python benchmarks/solvers.py [peers] [cvxpy] [scaling] [sweep] [first-call] [--seed N]

`peers` needs the `bench` extra. The exit status is 1 if a figure misses its target.
"""

from __future__ import annotations

import os

os.environ.update({f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "NUMBA")})

import argparse
import pickle
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from workloads import WORKLOADS, Workload, svm_dense, svm_hard

from derive.crosscheck import cvxpy_problem
from derive.duality import derive
from derive.duality.results import Derivation
from derive.errors import Source
from derive.lowering import solver_source
from derive.semantics import read_problem
from derive.solving import load_solver

ACCURACY = 1e-5
TARGETS = {"svm-dense": 8, "svm-sparse": 3, "svm-rbf": 2, "logistic-dense": 2, "lasso-dense": 1}
RIDGE, SCORE = r"\frac12 \|w\|^2", r"(w^\top x_i + b)"
LABELS = r"where $x_i \in \mathbb{R}^n$, $y_i \in \{-1, +1\}$"
VALUES = r"where $x_i \in \mathbb{R}^n$, $y_i \in \mathbb{R}$"
PROBLEMS = {
    "svm": rf"\[ \min_{{w, b, \xi}} {RIDGE} + C \sum_{{i=1}}^m \xi_i \quad \text{{s.t.}} \quad"
    rf" y_i {SCORE} \ge 1 - \xi_i, \quad \xi_i \ge 0 \] {LABELS}, $C > 0$.",
    "logistic": rf"\[ \min_{{w, b}} {RIDGE} + C \sum_{{i=1}}^m \log(1 + \exp(-y_i {SCORE})) \]"
    rf" {LABELS}, $C > 0$.",
    "lasso": rf"\[ \min_{{w, b}} \frac12 \sum_{{i=1}}^m (y_i - {SCORE})^2 + \lambda \|w\|_1 \]"
    rf" {VALUES}, $\lambda > 0$.",
    "SVM with a margin and a cost per row": rf"\[ \min_{{w, b, \xi}} {RIDGE}"
    rf" + \sum_{{i=1}}^m c_i \xi_i \quad \text{{s.t.}} \quad y_i {SCORE} \ge r_i - \xi_i,"
    rf" \quad \xi_i \ge 0 \] {LABELS}, $c_i > 0$, $r_i > 0$.",
    "asymmetric SVR": rf"\[ \min_{{w, b}} {RIDGE} + \sum_{{i=1}}^m (C [t_i - {SCORE} - \epsilon]_+"
    rf" + \lambda [{SCORE} - t_i - \delta]_+) \] where $x_i \in \mathbb{{R}}^n$, $C > 0$,"
    r" $\lambda > 0$, $\epsilon \ge 0$, $\delta \ge 0$.",
    "hinge with elastic net": rf"\[ \min_{{w, b}} {RIDGE} + \lambda \|w\|_1"
    rf" + C \sum_{{i=1}}^m [1 - y_i {SCORE}]_+ \] {LABELS}, $C > 0$, $\lambda > 0$.",
}
Report = Iterator[tuple[str, bool]]  # a line, and whether it meets its target


def derivation(problem: str, kernel: bool = False) -> Derivation:
    return derive(read_problem(Source(problem, PROBLEMS[problem]), kernel="rbf" * kernel))


def source_for(load: Workload) -> str:
    return solver_source(derivation(load.problem, "gamma" in load.params))


def arguments(load: Workload) -> dict[str, Any]:
    names = {"lam": "lambda_", "gamma": "kernel_gamma"}
    return {"x": load.X, "y": load.y} | {names.get(k, k): v for k, v in load.params.items()}


def seconds(*calls: Callable[[], Any], repeats: int = 5) -> list[float]:
    """The median processor time of each. They take turns, so that a busy spell slows all."""

    def once(call: Callable[[], Any]) -> float:
        start = time.process_time()
        call()
        return time.process_time() - start

    turns = [list(map(once, calls)) for _ in range(repeats)]
    return [statistics.median(times) for times in zip(*turns, strict=True)]


def libraries(name: str) -> dict[str, Callable[[Workload, float], Callable[[], float]]]:
    """Each fits at a tolerance of its own, and returns a function for the objective it reached."""
    from celer import Lasso
    from rehline import plq_Ridge_Classifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.svm import SVC, LinearSVC

    rehline = partial(plq_Ridge_Classifier, {"name": "svm"}, max_iter=10**7, intercept_scaling=3.0)
    liblinear = partial(LinearSVC, loss="hinge", max_iter=10**7, random_state=0)
    logistic = partial(LogisticRegression, max_iter=10**4)
    table = {
        "svm-dense": {"ReHLine": (rehline, True)},
        "svm-sparse": {"LIBLINEAR": (liblinear, False)},
        "svm-rbf": {"LIBSVM": (partial(SVC, cache_size=2000), False)},
        "logistic-dense": {
            "scikit-learn, Newton": (partial(logistic, solver="newton-cholesky"), False),
            "scikit-learn, L-BFGS": (logistic, True),
        },
        "lasso-dense": {"celer": (partial(Lasso, max_iter=1000), False)},
    }
    return {peer: partial(fitted, *recipe) for peer, recipe in table[name].items()}


def fitted(make: Any, centre: bool, load: Workload, tol: float) -> Callable[[], float]:
    """Centring the columns speeds some libraries up, and is part of their time."""
    X, lam = load.X - load.X.mean(axis=0) if centre else load.X, load.params.get("lam")
    model = make(**({"alpha": lam / len(load.y)} if lam else load.params), tol=tol).fit(X, load.y)

    def objective() -> float:
        if lam:
            return np.sum((load.y - model.predict(X)) ** 2) / 2 + lam * np.abs(model.coef_).sum()
        score = model.decision_function(X)
        if "gamma" in load.params:
            square = model.dual_coef_[0] @ (score[model.support_] - model.intercept_)
        else:
            square = np.sum(model.coef_**2)
        margin = load.y * score
        loss = np.maximum(0, 1 - margin) if load.problem == "svm" else np.logaddexp(0, -margin)
        return square / 2 + load.params["C"] * loss.sum()

    return objective


def peers(seed: int) -> Report:
    """Each library runs at the loosest tolerance with which it comes within ACCURACY."""
    for name, target in TARGETS.items():
        load = WORKLOADS[name](seed=seed)
        load = replace(load, X=np.asfortranarray(load.X)) if load.problem == "lasso" else load
        solve = partial(load_solver(source_for(load)).solve, **arguments(load))
        best, result, calls = solve(tol=1e-8).objective, solve(tol=ACCURACY), {}
        for peer, fit in libraries(name).items():
            for tol in np.outer(10.0 ** -np.arange(1, 9), [1, 0.3]).flat:
                if fit(load, tol)() <= best * (1 + ACCURACY):
                    break
            calls[peer] = partial(fit, load, tol)
        ours, *others = seconds(partial(solve, tol=ACCURACY), *calls.values())
        theirs, peer = min(zip(others, calls, strict=True))
        line = f"{name}: {ours:.3f} s, {peer} {theirs:.3f} s, {theirs / ours:.1f}x"
        right = result.status == "optimal" and result.objective <= best * (1 + ACCURACY)
        yield f"{line} (target {target}x)", right and theirs >= target * ours


def cvxpy(seed: int) -> Report:
    """Problems that those libraries do not offer, at 20,000 x 100."""
    load, rng = svm_dense(seed=seed), np.random.default_rng(seed)
    m, n = load.X.shape
    data = {"x": load.X, "y": load.y, "c": rng.uniform(0.2, 3, m), "r": rng.uniform(0.5, 2, m)}
    data["t"] = load.X @ rng.standard_normal(n) / 10 + rng.standard_t(3, m)
    data |= {"C": 1.0, "lambda": 5.0, "epsilon": 0.1, "delta": 0.3}
    for name in list(PROBLEMS)[3:]:
        found = derivation(name)
        solve = partial(load_solver(solver_source(found)).solve, **data, lambda_=data["lambda"])
        model, result = cvxpy_problem(found.problem, data), solve()
        loose = dict.fromkeys(["tol_gap_abs", "tol_gap_rel", "tol_feas"], 1e-6)
        (ours,) = seconds(solve)
        (theirs,) = seconds(partial(model.solve, solver="CLARABEL", **loose), repeats=1)
        right = result.status == "optimal" and abs(result.objective / model.value - 1) <= 1e-5
        line = f"{name}: {ours:.3f} s, CVXPY with Clarabel {theirs:.1f} s, {theirs / ours:.0f}x"
        yield f"{line} (target 20x)", right and theirs >= 20 * ours


def scaling(seed: int) -> Report:
    """Ten times the rows. The memory is what the solve allocates beside the data."""
    rows = {
        "svm-dense": 20_000,
        "svm-sparse": 50_000,
        "logistic-dense": 50_000,
        "lasso-dense": 1000,
    }
    for name, m in rows.items():
        loads = [WORKLOADS[name](m=count, seed=seed) for count in (m, 10 * m)]
        solve = load_solver(source_for(loads[0])).solve
        calls = [partial(solve, **arguments(load), tol=ACCURACY) for load in loads]
        certified = calls[0]().status == "optimal"
        small, large = seconds(*calls)
        tracemalloc.start()
        certified &= calls[1]().status == "optimal"
        peak, X = tracemalloc.get_traced_memory()[1], loads[1].X
        tracemalloc.stop()
        size = X.nbytes if isinstance(X, np.ndarray) else X.data.nbytes + X.indices.nbytes
        line = f"{name}: {small:.3f} s at {m} rows, {large:.3f} s at {10 * m}, {large / small:.1f}x"
        line += f" (at most 15x); {peak / 1e6:.0f} MB beside {size / 1e6:.0f} MB of data"
        yield line, certified and large <= 15 * small and size + peak <= 3 * size


def exact_gap(load: Workload, result: Any) -> float:
    """The relative gap in rational arithmetic, with the multipliers made exactly feasible."""
    exact = np.vectorize(Fraction, otypes=[object])
    X, y, C, w = (
        exact(load.X),
        exact(load.y),
        Fraction(load.params["C"]),
        exact(result.variables["w"]),
    )
    alpha = exact(np.clip(result.multipliers["alpha"], 0, load.params["C"]))
    light, heavy = sorted((load.y > 0, load.y < 0), key=lambda side: alpha[side].sum())
    alpha[heavy] *= alpha[light].sum() / (alpha[heavy].sum() or Fraction(1))
    hinge = np.maximum(0, 1 - y * (X @ w + Fraction(result.variables["b"])))
    primal, adjoint = w @ w / 2 + C * hinge.sum(), (alpha * y) @ X
    return float((primal - alpha.sum() + adjoint @ adjoint / 2) / max(1, primal))


def sweep(seed: int, count: int = 1000) -> Report:
    """Hard SVMs. Each `optimal` is judged again, with no rounding and none of the solver's code."""
    solve, tally = load_solver(source_for(svm_hard(0))).solve, Counter[str]()
    for load in map(svm_hard, range(seed * count, (seed + 1) * count)):
        result = solve(**arguments(load), tol=1e-6)
        false = result.status == "optimal" and exact_gap(load, result) > 1.01e-6
        tally["falsely optimal" if false else result.status] += 1
    line = ", ".join(f"{number} {status}" for status, number in tally.most_common())
    yield f"hard SVMs: {line}", not tally["falsely optimal"] and tally["optimal"] >= 0.99 * count


FIRST_CALL = """
import pickle, sys, time, solver
arguments, start = pickle.load(open("arguments", "rb")), time.process_time()
solver.solve(**arguments, tol=1e-5)
print(f"{time.process_time() - start:.2f} s", "with Numba" * ("numba" in sys.modules))
"""


def first_call(seed: int) -> Report:
    """The first call in a new process: with nothing compiled, and with the cache on disk."""
    for name, make in WORKLOADS.items():
        for size, load in ("", make(seed=seed)), (", 200 x 50", make(200, 50, seed)):
            with tempfile.TemporaryDirectory() as folder:
                Path(folder, "solver.py").write_text(source_for(load), "utf-8")
                Path(folder, "arguments").write_bytes(pickle.dumps(arguments(load)))
                run = partial(subprocess.check_output, cwd=folder, text=True)
                cold, warm = (run([sys.executable, "-c", FIRST_CALL]).strip() for _ in range(2))
            yield f"{name}{size}: {cold}, then {warm}", not (size and "Numba" in cold)


def main(parts: dict[str, Callable[[int], Report]], description: str | None) -> int:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--seed", type=int, default=0)
    options, missed = parser.parse_args(), False
    if unknown := set(options.parts) - set(parts):
        parser.error(f"there is no part {unknown.pop()}; choose from {', '.join(parts)}")
    warnings.simplefilter("ignore")
    for part in options.parts:
        for line, met in parts[part](options.seed):
            missed |= not met
            print("ok    " if met else "MISSED", line, flush=True)
    return int(missed)


if __name__ == "__main__":
    PARTS = {"peers": peers, "cvxpy": cvxpy, "scaling": scaling, "sweep": sweep}
    sys.exit(main(PARTS | {"first-call": first_call}, __doc__))

"""Each structured method alone, with no fallback behind it, against CVXPY."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from rowwise_problems import PROBLEMS, derivation_of, derived, instance, text
from scipy import sparse

from derive.crosscheck import cvxpy_problem
from derive.errors import InputError
from derive.lowering import rowwise, solver_source
from derive.solving import load_solver, run_solver, solve


def optimum(derivation, data):
    return cvxpy_problem(derivation.problem, data).solve(solver="CLARABEL")


def assert_reaches(result, value, tol=1e-6):
    assert result.status == "optimal"
    assert result.objective == pytest.approx(value, rel=2 * tol, abs=2 * tol)


def rbf_features(x, gamma):
    """Explicit rows with the inner products of the kernel."""
    gram = np.exp(-gamma * ((x[:, None] - x) ** 2).sum(axis=2))
    values, vectors = np.linalg.eigh(gram)
    return vectors * np.sqrt(np.maximum(values, 0))


@pytest.mark.parametrize("name", PROBLEMS)
def test_every_method_that_fits_certifies_the_optimum(name):
    derivation, data = derivation_of(name), instance(30, 4)
    chosen = rowwise.rowwise_methods(derivation)
    assert tuple(each.function.removeprefix("by_") for each in chosen) == PROBLEMS[name][0]
    value = optimum(derivation, data)
    for method, tol in ("newton", 1e-6), ("coordinate", 1e-3):
        if not rowwise.why_not(derivation, method):
            assert_reaches(solve(derivation, data, tol, method), value, tol)


@pytest.mark.parametrize("method", ["newton", "coordinate"])
@pytest.mark.parametrize(
    "name", ["slack svm", "no bias", "nu svm", "one class", "enclosing ball", "nu svr", "huber"]
)
def test_a_kernel_gives_the_optimum_of_its_features(name, method):
    data = instance(30, 3) | {"kernel_gamma": 0.4}
    value = optimum(derivation_of(name), data | {"x": rbf_features(data["x"], 0.4)})
    assert_reaches(solve(derivation_of(name, "rbf"), data, method=method), value)


@pytest.mark.parametrize("name", ["logistic", "poisson", "least squares"])
def test_a_smooth_loss_with_a_kernel_scores_as_its_features_do(name):
    data = instance(30, 3)
    features = rbf_features(data["x"], 0.4)
    explicit = data | {"x": features}
    result = solve(derivation_of(name, "rbf"), data | {"kernel_gamma": 0.4}, 1e-9, "newton")
    assert_reaches(result, optimum(derivation_of(name), explicit))
    scores = solve(derivation_of(name), explicit, 1e-9).decision_function(features)
    assert result.decision_function(data["x"]) == pytest.approx(scores, abs=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "method", "m", "n", "density"),
    [
        ("slack svm", "newton", 3000, 5, 1),  # starts from a sample, and sets rows aside
        ("normalised costs", "newton", 3000, 5, 1),
        ("slack svm", "newton", 30, 700, 1),  # Woodbury's identity
        ("sparse hinge", "newton", 30, 400, 1),  # a few columns at a time
        ("logistic", "newton", 200, 700, 0.01),  # conjugate gradients
        ("slack svm", "coordinate", 700, 700, 0.01),
        ("lasso", "coordinate", 400, 700, 0.01),
        ("elastic net", "coordinate", 60, 700, 1),
    ],
)
def test_tall_wide_and_sparse_data(name, method, m, n, density):
    derivation, data = derivation_of(name), instance(m, n, density=density)
    value = optimum(derivation, data)
    for form in [sparse.csr_array, sparse.csc_matrix] if density < 1 else [np.asfortranarray]:
        assert_reaches(solve(derivation, data | {"x": form(data["x"])}, 1e-5, method), value, 1e-5)


@pytest.mark.parametrize(
    "latex",
    [
        r"\[ \max_{x} -\|A x - t\|^2 - \lambda \|x\|_1 \] $A \in \mathbb{R}^{m \times n}$",
        r"\[ \min_{u} \|B^\top u - t\|_1 + \lambda \|u\|^2 \] $B \in \mathbb{R}^{n \times m}$",
        r"\[ \min_{f, p} \sum_{i=1}^m \log(1 + \exp(-y_i (\sum_{j=1}^n A_{ij} v_j f_j + p)))"
        r" + \lambda \|f\|^2 \] $v_j > 0$",
        r"\[ \min_{w, b} \sum_{i=1}^m |t_i - \sum_{j=1}^n A_{ij} w_j - b| + \lambda |b| + b^2 \]",
    ],
)
def test_other_notations_and_names(latex):
    derivation, data = derived(latex + r", $\lambda > 0$."), instance(30, 4)
    data |= {"A": data["x"], "B": data["x"].T}
    assert_reaches(solve(derivation, data, method="newton"), optimum(derivation, data))


def test_a_loss_stays_finite_far_from_its_minimum():
    derivation, data = derivation_of("log cosh"), instance()
    data["t"] = 1000 * data["t"]
    assert_reaches(solve(derivation, data, method="newton"), optimum(derivation, data))


def test_coordinate_ascent_does_not_cycle_among_rows_it_set_aside():
    derivation, data = derivation_of("signed weights"), instance()
    assert_reaches(solve(derivation, data, method="coordinate"), optimum(derivation, data))


@pytest.mark.parametrize("name", ["lasso", "elastic hinge"])
def test_zeros_are_exact(name):
    derivation, data = derivation_of(name), instance(40, 12) | {"lambda": 5.0}
    rough = solve(derivation, data, 1e-9, "interior-point").variables["w"]
    zeros = solve(derivation, data).variables["w"] == 0
    assert zeros.any() and list(zeros) == list(abs(rough) < 1e-6)


def test_the_fallback_takes_over_from_a_method_that_cannot_finish():
    derivation = derived(text("w, b", r"\frac12 \|w\|^2", r"y_i (w^\top x_i + b) \ge 1"))
    assert solve(derivation, instance(), method="newton").status == "not_converged"
    assert solve(derivation, instance()).status == "infeasible"


@pytest.mark.parametrize("method", ["newton", "coordinate"])
def test_a_method_that_is_cut_short_claims_nothing(method):
    result = solve(derivation_of("slack svm"), instance(), method=method, max_iter=1)
    assert result.status == "not_converged" and result.gap > 1e-6


@pytest.mark.parametrize("name", ["slack svm", "logistic"])
def test_a_kernel_that_overflows_or_has_no_rows_is_refused(name):
    data = instance()
    with pytest.raises(InputError, match="overflow"):
        solve(derivation_of(name, "rbf"), data | {"x": 1e160 * data["x"]})
    with pytest.raises(InputError, match="at least one row"):
        solve(derivation_of(name, "rbf"), data | {"x": data["x"][:0], "y": []})


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_kernel_keeps_its_digits_on_unscaled_columns(form):
    data = instance(30, 3)
    data["x"][:, 0] = 1e7 * data["k"]
    value = optimum(derivation_of("slack svm"), data | {"x": rbf_features(data["x"], 0.4)})
    given = data | {"x": form(data["x"]), "kernel_gamma": 0.4}
    assert_reaches(solve(derivation_of("slack svm", "rbf"), given), value)


def peak_bytes(solver, data):
    run_solver(solver, data, tol=1e-2)  # compiles
    tracemalloc.start()
    try:
        assert run_solver(solver, data, tol=1e-4).status == "optimal"
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", ["slack svm", "logistic", "lasso"])
def test_sparse_data_stay_sparse(name):
    m, n, rng = 2000, 5000, np.random.default_rng(0)
    x = sparse.random_array((m, n), density=0.002, random_state=rng, format="csr")
    solver = load_solver(solver_source(derivation_of(name)))
    assert peak_bytes(solver, instance(m, 2) | {"x": x}) < 8 * m * n / 10


@pytest.mark.slow
def test_a_kernel_solver_keeps_to_its_cache(monkeypatch):
    m, solver = 2500, load_solver(solver_source(derivation_of("slack svm", "rbf")))
    monkeypatch.setattr(solver, "CACHE_BYTES", 2**21)
    assert peak_bytes(solver, instance(m, 3)) < 4 * m * m / 2


def test_small_inputs_do_not_load_the_compiler(tmp_path):
    cases = [("slack svm", ""), ("slack svm", "rbf"), ("lasso", "")]
    np.savez(tmp_path / "data.npz", **instance(300, 30))
    for k, case in enumerate(cases):
        (tmp_path / f"solver{k}.py").write_text(solver_source(derivation_of(*case)), "utf-8")
    script = (
        "import sys, numpy, solver0, solver1, solver2\n"
        "for each in solver0, solver1, solver2:\n"
        "    print(each.solve(**numpy.load('data.npz'), lambda_=1).status)\n"
        "print('numba' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert printed.split() == ["optimal"] * 3 + ["False"]

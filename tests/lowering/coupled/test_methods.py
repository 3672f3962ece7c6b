"""Each method for coupled problems, without its fallback, against CVXPY."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from coupled_problems import PROBLEMS, data_of, instance, optimum, text_of
from generated import derivation_of, solver_of
from scipy import sparse

from derive.errors import InputError
from derive.lowering import methods, solver_source
from derive.messages import speaking
from derive.narration.method import method_section
from derive_reports import latex
from derive_reports import text as plain
from derive_reports.document import Document

ONE_OF_EACH = ["softmax", "multi-task", "transport", "trend", "overlapping groups"]


@pytest.fixture
def alone(monkeypatch):
    """From a problem's name to its `solve`, in which no general method takes over."""

    def solve_of(name):
        solver = solver_of(text_of(name))
        for general in ("by_piqp", "by_clarabel", "by_interior_point"):
            monkeypatch.setattr(solver, general, lambda data, settings: iter(()), raising=False)
        monkeypatch.setattr(solver, "FEW_COEFFICIENTS", 0, raising=False)
        return solver.solve

    return solve_of


@pytest.mark.parametrize("name", PROBLEMS)
def test_the_structure_gives_a_method_that_certifies_the_optimum(name, alone):
    assert methods(derivation_of(text_of(name)))[0].function == f"by_{PROBLEMS[name][0]}"
    for seed in range(2):
        arrays = instance(seed)
        result = alone(name)(**data_of(name, arrays))
        assert result.status == "optimal"
        assert result.objective == pytest.approx(optimum(name, arrays), rel=1e-5, abs=1e-6)


@pytest.mark.parametrize("name", ["multi-task", "softmax", "overlapping groups"])
@pytest.mark.parametrize("form", [np.asfortranarray, sparse.csr_array])
def test_wide_and_sparse_data(name, form, alone):
    arrays = instance(m=32, n=70)
    result = alone(name)(**data_of(name, arrays | {"X": form(arrays["X"])}))
    assert result.status == "optimal"
    assert result.objective == pytest.approx(optimum(name, arrays), rel=1e-5)


@pytest.mark.parametrize("name", ["multi-task", "trend", "isotonic", "low rank"])
def test_admm_on_request(name):
    result = solver_of(text_of(name), "admm").solve(**data_of(name, instance()))
    assert result.status == "optimal"
    assert result.objective == pytest.approx(optimum(name, instance()), rel=1e-5)


def test_admm_is_refused_where_a_function_has_no_proximal_map():
    with pytest.raises(InputError, match="log-sum-exp has no proximal map"):
        solver_of(text_of("softmax"), "admm")


@pytest.mark.parametrize("name", ["multi-task", "overlapping groups"])
def test_zeros_are_exact(name, alone):
    (weights,) = alone(name)(**data_of(name, instance()) | {"lambda_": 1e4}).variables.values()
    assert not weights.any()


def test_a_method_that_stalls_hands_over(monkeypatch):
    solver = solver_of(text_of("softmax"))
    monkeypatch.setattr(solver, "KRONECKER_STEPS", 1)
    result = solver.solve(**data_of("softmax", instance()))
    assert result.status == "optimal"
    assert result.objective == pytest.approx(optimum("softmax", instance()), rel=1e-5)


@pytest.mark.parametrize("name", [*ONE_OF_EACH, "precision matrix"])
def test_an_earlier_result_is_a_start(name, alone):
    solve, data = alone(name), data_of(name, instance())
    first = pickle.loads(pickle.dumps(solve(**data, tol=1e-9)))
    if name != "trend":  # an interior-point method starts in the interior
        assert solve(**data, max_iter=1).status == "not_converged"
        assert solve(**data, max_iter=1, start=first).status == "optimal"
    poor = {key: 1e3 * np.cos(value) for key, value in first.variables.items()}
    assert solve(**data, start=poor).objective == pytest.approx(first.objective, rel=1e-5)
    with pytest.raises(ValueError, match=f"in start, {min(poor)} "):
        solve(**data, start={min(poor): poor[min(poor)][1:]})


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("transport", {"epsilon": 1e-5}),
        ("transport", {"epsilon": 1e-14}),
        ("transport", {"b": np.r_[0, np.full(5, 0.2)]}),
        ("softmax", {"Y": np.eye(3)[np.arange(30) % 2]}),
        ("softmax", {"x": instance()["X"] * np.logspace(-6, 6, 6)}),
        ("multi-task", {"X": instance()["X"] * np.logspace(-6, 6, 6)}),
        ("trend", {"y": 1e9 * instance()["y"]}),
        ("overlapping groups", {"x": instance()["X"] * np.logspace(-6, 6, 6)}),
    ],
)
def test_hard_data_end_without_a_nan(name, change):
    result = solver_of(text_of(name)).solve(**data_of(name, instance()) | change)
    assert result.status in ("optimal", "not_converged")
    numbers = [result.objective, *result.variables.values(), *result.multipliers.values()]
    assert all(np.isfinite(each).all() for each in numbers)


def test_a_matrix_in_several_slabs_gives_the_same_optimum(alone, monkeypatch):
    monkeypatch.setattr(solver_of(text_of("transport")), "SLAB_ENTRIES", 40)
    result = alone("transport")(**data_of("transport", instance()))
    assert result.status == "optimal"
    assert result.objective == pytest.approx(optimum("transport", instance()), rel=1e-5)


def test_an_exponent_that_is_just_the_data_leaves_them_unchanged():
    text = r"""\[ \min_P \sum_{i=1}^m \sum_{j=1}^n (P_{ij} \log P_{ij} - P_{ij} - C_{ij} P_{ij})
    \quad \text{s.t.} \quad \sum_{j=1}^n P_{ij} = a_i \]"""
    assert methods(derivation_of(text))[0].function == "by_block_ascent"
    C = np.log([[1.0, 3.0], [2.0, 2.0]])
    result = solver_of(text).solve(C=C, a=[4, 2])
    np.testing.assert_allclose(result.variables["P"], [[1, 3], [1, 1]])
    np.testing.assert_allclose(np.exp(C), [[1, 3], [2, 2]])


def test_sums_that_cannot_agree_are_infeasible():
    data = data_of("transport", instance(m=4, n=3))
    assert (
        solver_of(text_of("transport")).solve(**data | {"b": 2 * data["b"]}).status == "infeasible"
    )


@pytest.mark.parametrize("name", ["softmax", "many labels"])
def test_the_hessian_is_the_derivative_of_the_slopes(name):
    solver, arrays = solver_of(text_of(name)), instance()
    u, d = np.random.default_rng(0).normal(size=(2, 3, 30))
    loss = solver.bind(solver.score_loss, {"Y": arrays["one_hot"]})
    here, above, below = (solver.ScoreLoss(*loss(u + h * d)) for h in (0, 1e-6, -1e-6))
    assert np.vdot(here.slope, d) == pytest.approx((above.value - below.value) / 2e-6)
    np.testing.assert_allclose(here.hessian(float)(d), (above.slope - below.slope) / 2e-6, 0, 1e-7)


def test_rows_have_a_score_for_each_class_or_task():
    X = instance()["X"]
    classes = solver_of(text_of("softmax")).solve(**data_of("softmax", instance()))
    w, b = classes.variables["w"], classes.variables["b"]
    np.testing.assert_allclose(classes.decision_function(X[:4]), X[:4] @ w.T + b)
    tasks = solver_of(text_of("multi-task")).solve(**data_of("multi-task", instance()))
    np.testing.assert_allclose(tasks.decision_function(X[:4]), X[:4] @ tasks.variables["W"])


def test_each_file_passes_ruff_and_holds_only_its_own_method(tmp_path):
    marks = {"admm": "Splitting", "box_path": "BoxPath", "block_ascent": "Scaling"}
    marks |= {"kronecker_newton": "KroneckerSystem", "block_working_set": "BlockPenalty"}
    for k, (name, (method, *_)) in enumerate(PROBLEMS.items()):
        source = solver_source(derivation_of(text_of(name)))
        assert {each for each, mark in marks.items() if f"class {mark}:" in source} == {method}
        (tmp_path / f"solver_{k}.py").write_text(source, "utf-8")
    options = ["--isolated", "--no-cache", "--select=E,F,W,I,B", "--line-length=100"]
    command = [sys.executable, "-m", "ruff", "check", *options, tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def section(name):
    return Document("", tuple(method_section(derivation_of(text_of(name)), "auto")))


@pytest.mark.parametrize(
    ("name", "rule"),
    [
        ("transport", "uᵢ ← aᵢ/(∑ⱼ Kᵢⱼ vⱼ)"),
        ("transport", "Sinkhorn"),
        ("softmax", "hᵢₖ = pᵢₖ dᵢₖ − pᵢₖ ∑ₗ pᵢₗ dᵢₗ"),
        ("multi-task", "Wⱼₖ ← Vⱼₖ max(0, 1 − λ tⱼ/√(∑ₗ Vⱼₗ²))"),
        ("trend", "1/dₜ = μ/(λ + sₜ)² + μ/(λ − sₜ)²"),
        ("precision matrix", "σᵢ ← ½ √(4/ρ + σᵢ²) + σᵢ/2"),
    ],
)
def test_the_report_derives_the_updates(name, rule):
    assert rule in " ".join(plain.document(section(name)).split())


@pytest.mark.parametrize("name", PROBLEMS)
def test_the_report_gives_the_reasons_in_both_languages(name):
    printed = " ".join(plain.document(section(name)).split())
    assert all(each.reason in printed for each in methods(derivation_of(text_of(name))))
    with speaking("zh"):
        written = latex.fragment(section(name))
    assert "Dummy" not in written
    assert " the " not in written

"""What is refused and why, what the file holds, and what the report says."""

import subprocess
import sys

import numpy as np
import pytest
from rowwise_problems import (
    PROBLEMS,
    RESIDUAL,
    RIDGE,
    SUM,
    derivation_of,
    derived,
    instance,
    text,
)

from derive.errors import InputError
from derive.lowering import methods, solver_source
from derive.narration.method import method_section
from derive.solving import load_solver
from derive_reports import latex
from derive_reports import text as plain
from derive_reports.document import Document

SQUARES = rf"{SUM} ({RESIDUAL})^2"


@pytest.mark.parametrize(
    ("problem", "reason"),
    [
        (("w, b", SQUARES, r"w \ge 0", r"w \le 1"), "constraint on w is more than a sign"),
        (("w, b", SQUARES, r"b^2 \le 1"), "constraint on b is more than a sign"),
        (("w, b", SQUARES, r"w_j^2 \le 1"), "constraint on w is more than a sign"),
        (("w, s", "s", r"\|x_i - w\|^2 \le s", r"s^2 \le 9"), "on s is more than a sign"),
        (("w, b", SQUARES, r"\sum_{j=1}^n w_j = 1"), "neither to one row nor to one weight"),
        (("w, b, s", "s", rf"|{RESIDUAL}| \le s"), "linear program"),
        (("w", r"\sum_{j=1}^n (w_j - v_j)^2", r"w \ge 0"), "rows of a matrix"),
        (("w, b", rf"{RIDGE} + {SUM} \max(0, {RESIDUAL} + 1, w^\top x_i + b - t_i)"), "positive"),
    ],
)
def test_without_the_structure_only_the_fallback_is_left(problem, reason):
    derivation = derived(text(*problem))
    assert [each.name for each in methods(derivation)] == ["interior-point"]
    with pytest.raises(InputError, match=reason):
        methods(derivation, "newton")


def test_a_norm_of_all_weights_is_left_to_admm():
    derivation = derived(text("w, b", rf"{SQUARES} + \lambda \|w\|_2"))
    assert [each.name for each in methods(derivation)] == ["admm", "interior-point"]
    with pytest.raises(InputError, match=r"neither a number nor|2-norm"):
        methods(derivation, "newton")


@pytest.mark.parametrize(
    ("name", "kernel", "method", "reason"),
    [
        ("sparse logistic", "", "newton", "w has a kink"),
        ("quantile", "", "coordinate", "no square of w"),
        ("logistic", "rbf", "coordinate", "logistic function is not made of kinks and squares"),
        ("penalised bias", "rbf", "coordinate", "b has a penalty"),
    ],
)
def test_a_method_that_does_not_fit_is_refused_with_the_reason(name, kernel, method, reason):
    with pytest.raises(InputError, match=reason):
        solver_source(derivation_of(name, kernel), method)


def test_a_file_holds_only_its_own_methods_and_passes_ruff(tmp_path):
    algorithms = {"proximal_newton", "dual_coordinate_ascent", "smo", "sieved_newton"}
    algorithms |= {"smooth_newton", "kernel_newton", "working_set_descent", "conic_points"}
    for k, (name, kernel, method, held) in enumerate(
        [
            ("svr with one slack", "", "newton", {"proximal_newton"}),
            ("elastic hinge", "", "coordinate", {"dual_coordinate_ascent"}),
            ("enclosing ball", "rbf", "auto", {"smo", "proximal_newton", "conic_points"}),
            ("normalised costs", "rbf", "newton", {"kernel_newton"}),
            ("elastic net", "", "auto", {"working_set_descent", "conic_points"}),
            ("huber", "", "newton", {"smooth_newton"}),
        ]
    ):
        source = solver_source(derivation_of(name, kernel), method)
        assert {each for each in algorithms if f"def {each}(" in source} == held
        (tmp_path / f"solver{k}.py").write_text(source, "utf-8")
    ruff = [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", str(tmp_path)]
    checked = subprocess.run(ruff, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout


@pytest.mark.parametrize("name", [name for name in PROBLEMS if "smooth" in PROBLEMS[name][0][0]])
def test_the_derivatives_of_a_loss_agree_with_finite_differences(name):
    solver, data = load_solver(solver_source(derivation_of(name), "newton")), instance(20)
    data["m"] = 20
    if hasattr(solver, "loss_columns"):
        data |= solver.evaluate(solver.loss_columns, data)
    u, h = np.random.default_rng(0).standard_normal(20), 1e-6
    here, above, below = (solver.evaluate(solver.row_loss, data | {"u": u + d}) for d in (0, h, -h))
    for k in 0, 1:
        assert (above[k] - below[k]) / (2 * h) == pytest.approx(here[k + 1], rel=1e-5, abs=1e-6)


def section(name, kernel="", method="auto"):
    return Document("", tuple(method_section(derivation_of(name, kernel), method)))


@pytest.mark.parametrize(
    ("name", "kernel", "rule"),
    [
        ("slack svm", "", "αᵢ ← min(C, max(0, αᵢ + zᵢ/hᵢ))"),
        ("slack svm", "", "αᵢ = min(C, max(0, cᵢ + σ zᵢ))"),
        ("slack svm", "rbf", "(gᵢ − gⱼ)/(Kᵢᵢ + Kⱼⱼ − 2 Kᵢⱼ)"),
        ("logistic", "", "dᵢ = C pᵢ (1 − pᵢ)"),
        ("logistic", "rbf", "Δ cᵢ + dᵢ Δ uᵢ = −cᵢ − sᵢ"),
        ("lasso", "", "sign(vⱼ) max(0, |vⱼ| − λ)"),
        ("enclosing ball", "", "s stands for s − ‖w‖²"),
    ],
)
def test_the_report_derives_the_update_rule(name, kernel, rule):
    assert rule in " ".join(plain.document(section(name, kernel)).split())


@pytest.mark.parametrize("name", PROBLEMS)
def test_the_report_gives_the_reason_for_each_method(name):
    printed = " ".join(plain.document(section(name)).split())
    assert all(each.reason in printed for each in methods(derivation_of(name)))
    assert "Dummy" not in latex.fragment(section(name))

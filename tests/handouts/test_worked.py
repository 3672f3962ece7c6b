"""The worked example's numbers, against CVXPY and against arithmetic done here."""

from fractions import Fraction
from functools import cache

import numpy as np
import pytest

from derive import examples
from derive.algebra import Relation, evaluate
from derive.crosscheck import cvxpy_problem
from derive.documents import load
from derive.duality import derive
from derive.errors import Source
from derive.handouts.exercise import exercise
from derive.handouts.worked import NoExample, worked_example, worked_section
from derive.handouts.worked.exact import exact_point, holds_exactly
from derive.handouts.worked.substitution import Substituted
from derive.lowering import solver_source
from derive.narration.conditions import kkt
from derive.narration.context import ReportContext
from derive.semantics import read_problem
from derive_reports import text
from derive_reports.document import Document

POINTS = {"x": [[3, 3], [4, 3], [1, 1]], "y": [1, 1, -1]}


@cache
def derivation(name, kernel=""):
    source = load(examples.files()[name]) if name in examples.files() else Source("p.tex", name)
    return derive(read_problem(source, kernel=kernel))


def worked(name, data=None, kernel="", **settings):
    derived = derivation(name, kernel)
    example = worked_example(derived, solver_source(derived), data, settings)
    parts = worked_section(ReportContext(derived), example).values()
    printed = text.document(Document("", tuple(block for part in parts for block in part)))
    return example, " ".join(printed.split())


def test_three_points_give_the_textbooks_fractions():
    _, printed = worked("hard-margin-svm", POINTS)
    for expected in (
        "1 (3, 3) 1 2 (4, 3) 1 3 (1, 1) −1",
        "α₁ + α₂ + α₃ − 9 α₁² − 21 α₁ α₂ + 6 α₁ α₃",
        "α = (1/4, 0, 1/4)",
        "2 0 αᵢ = 0 yᵢ (wᵀxᵢ + b) ≥ 1",
        "support vectors are the rows 1 and 3",
        "w = (1/2, 1/2), b = −2",
        "primal value = 1/4, dual value = 1/4",
    ):
        assert expected in printed


@pytest.mark.parametrize(
    ("name", "is_exact"),
    [
        ("soft-margin-svm", True),
        ("lasso", True),
        ("huber-regression", True),
        ("portfolio", True),
        ("max-cut", True),
        ("logistic-regression", False),
        ("graphical-lasso", False),
    ],
)
def test_a_made_up_instance_has_the_optimum_that_cvxpy_finds(name, is_exact):
    example, printed = worked(name)
    optimum = cvxpy_problem(example.problem, example.data).solve(solver="CLARABEL")
    assert float(example.objective) == pytest.approx(optimum, abs=1e-6)
    assert example.exact == is_exact == ("values are exact" in printed) != ("≈" in printed)


def test_fractions_beyond_any_rounding_are_found():
    x, y = [[0.37, 1.21], [1.13, -0.59], [0.71, 0.23]], [1.01, -0.43, 0.77]
    example, _ = worked("ridge", {"x": x, "y": y, "lambda": 0.3})
    x, y = (np.vectorize(lambda v: Fraction(str(v)), otypes="O")(each) for each in (x, y))
    w = np.array(example.values["w"])
    assert list(x.T @ (x @ w - y) + Fraction(3, 10) * w) == [0, 0]
    assert w[0].denominator > 10**6


def test_one_of_many_optima_is_exact_too():
    example, _ = worked("linear-program", {"A": [[1, 1, 3]], "b": [1], "c": [1, 1, 3]})
    x = example.values["x"]
    assert example.exact and min(x) >= 0 and x[0] + x[1] + 3 * x[2] == 1


def test_an_irrational_optimum_is_not_passed_off_as_a_fraction():
    example, printed = worked(r"\[ \min_x x \quad s.t. \quad x^2 \le c \] $c > 0$", {"c": 2})
    assert not example.exact and "x ≈ −1.4142" in printed and "decimals" in printed


def test_a_point_that_is_not_optimal_is_not_made_exact():
    data = {"m": 3, "n": 2, **POINTS}
    conditions = list(kkt(derivation("hard-margin-svm")))
    near = {"w": np.array([0.5, 0.5]), "b": -2.0, "alpha": np.array([0.25, 0, 0.25])}
    assert exact_point(conditions, data, near, ())["b"] == -2
    wrong = {"w": np.array([6 / 13, 4 / 13]), "b": -23 / 13, "alpha": np.array([0, 2, 2]) / 13}
    assert exact_point(conditions, data, wrong, ()) is None


def test_semidefiniteness_is_decided_without_rounding():
    (cone,) = derivation("max-cut").split.cones
    relation = Relation(cone.relation.left, ">=")
    assert holds_exactly(relation, {"n": 2, "X": [[1, 1], [1, 1]]})
    assert not holds_exactly(relation, {"n": 2, "X": [[1, 1], [1, 1 - Fraction(1, 10**30)]]})


@pytest.mark.parametrize("name", ["soft-margin-svm", "portfolio"])
def test_the_dual_with_numbers_has_the_value_of_the_dual(name):
    example, _ = worked(name)
    written = Substituted(example.dual, example.values)
    entries = [x for each in example.dual.variables for x in np.ravel(example.values[each])]
    point = dict(zip(written.symbols.values(), entries, strict=True))
    value = written.value(example.dual.objective, {}).expand().subs(point)
    assert value == evaluate(example.problem.objective, example.values)


def test_the_first_steps_follow_the_rule():
    _, printed = worked("weight-decay", gamma_2=3.0)
    assert "η = 1/2" in printed and "γ₂ = 3" in printed
    omega, centre = np.full(3, Fraction(0)), np.array([3, -2, Fraction(1, 4)])
    for step in 1, 2, 3:
        omega = (1 - Fraction(1, 2)) * omega - (omega - centre) / 2
        assert f"{step} ({', '.join(map(str, omega))})".replace("-", "−") in printed


def test_large_data_are_summarised():
    random = np.random.default_rng(0)
    x = random.normal(size=(400, 3))
    y = np.sign(x[:, 0] + random.normal(size=400))
    example, printed = worked("soft-margin-svm", {"x": x, "y": y, "C": 2})
    count = np.count_nonzero(example.values["alpha"] > 1e-6)
    assert "x 400 × 3 1200" in printed and f"There are {count} support vectors" in printed
    assert len(printed) < 2000


def test_a_kernel_hides_the_weights():
    _, printed = worked("soft-margin-svm", POINTS | {"C": 1}, kernel="rbf")
    assert "b ≈" in printed and "w ≈" not in printed and "agree" in printed


def test_data_without_an_optimum_give_no_example():
    with pytest.raises(NoExample, match="no optimum"):
        worked("hard-margin-svm", {"x": [[1], [1]], "y": [1, -1]})


@pytest.mark.slow
def test_a_made_up_optimum_lies_inside_the_objectives_domain():
    example, _ = worked("max-entropy")
    assert np.min(example.values["p"]) > 1e-6


@pytest.mark.parametrize(("rows", "is_asked"), [(3, True), (13, False)])
def test_an_exercise_asks_for_the_dual_in_numbers_only_if_it_shows_it(rows, is_asked):
    data = {"x": [[k, 1] for k in range(rows)], "y": [-1, *[1] * (rows - 1)]}
    example, _ = worked("hard-margin-svm", data)
    context = ReportContext(example.derivation)
    printed = text.document(exercise(context, worked_section(context, example)))
    assert ("Put these data into the dual" in printed) == is_asked
    assert "too long" not in printed

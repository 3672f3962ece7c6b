"""Derived formulas against NumPy, and against CVXPY models that are written here by hand."""

from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest
import sympy

from derive.algebra import Over, evaluate, positions, to_sympy
from derive.atoms.library.exponential import Exponential
from derive.duality import derive
from derive.duality.dual_problem import simplifying
from derive.errors import DerivationError, Source
from derive.semantics import read_problem

RANDOM = np.random.default_rng(1)
X = RANDOM.normal(size=(14, 3))
LABELS = np.sign(X[:, 0] + RANDOM.normal(size=14))
TARGETS = X @ [1, -2, 0] + RANDOM.normal(size=14)
SIZES = {"m": 14, "n": 3}
ROWS = r" where $x_i \in R^n$, $y_i \in \{-1, 1\}$, $C > 0$."
SOFT = (
    r"$$ \min_{w,b,\xi} \frac12 \|w\|^2 + C \sum_{i=1}^m \xi_i \text{ s.t. }"
    r" y_i (w^T x_i + b) \ge 1 - \xi_i, \xi_i \ge 0 \tag{26} $$" + ROWS
)
HINGE = r"$$ \min_{w,b} \frac12 \|w\|^2 + C \sum_{i=1}^m [1 - y_i (w^T x_i + b)]_+ $$" + ROWS


def derived(text):
    return derive(read_problem(Source("problem.md", text)))


def value(formula, values):
    return np.array(evaluate(Over(formula.value, *formula.target.args[1:]), values), float)


def holds(relation, values, at):
    residual = evaluate(relation.residual, values, at)
    return {"=": abs(residual) < 1e-5, "<": residual < -1e-5, ">": residual < -1e-5}.get(
        relation.op, residual < 1e-5
    )


@pytest.fixture(scope="module")
def optimum():
    w, b, xi = cp.Variable(3), cp.Variable(), cp.Variable(14)
    margins = cp.multiply(LABELS, X @ w + b) >= 1 - xi
    problem = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + 2 * cp.sum(xi)), [margins, xi >= 0])
    problem.solve(cp.CLARABEL, tol_gap_abs=1e-12, tol_gap_rel=1e-12)
    found = {"w": w.value, "b": b.value, "xi": xi.value, "alpha": margins.dual_value}
    values = {name: np.asarray(v).tolist() for name, v in (found | {"x": X, "y": LABELS}).items()}
    return problem.value, values | SIZES | {"C": 2}


@pytest.mark.parametrize("text", [SOFT, HINGE])
def test_dual_recovery_and_kernel_weights_at_the_optimum(text, optimum):
    best, values = optimum
    derivation = derived(text)
    assert evaluate(derivation.dual.objective, values) == pytest.approx(best)
    assert value(derivation.recovery[0], values) == pytest.approx(values["w"], abs=1e-6)
    kernel = derivation.kernel
    weights = evaluate(Over(kernel.weights["w"], kernel.row), values)
    assert weights == pytest.approx(values["alpha"] * LABELS)
    scores = evaluate(Over(kernel.decision, derivation.score.row), values)
    assert scores == pytest.approx(X @ values["w"] + values["b"], abs=1e-6)


@pytest.mark.parametrize("text", [SOFT, HINGE])
def test_each_row_meets_one_case_and_a_free_one_gives_the_offset(text, optimum):
    _, values = optimum
    (box,) = derived(text).boxes
    seen = set()
    for at in positions(box.multiplier.indices, values):
        (k,) = (
            k for k, case in enumerate(box.cases) if all(holds(r, values, at) for r in case.when)
        )
        assert all(holds(relation, values, at) for relation in box.cases[k].then)
        if k == 1:
            assert evaluate(box.offset.value, values, at) == pytest.approx(values["b"], abs=1e-6)
        seen.add(k)
    assert seen == {0, 1, 2}
    assert len(box.limit[1].constraints) == 2 and "C" not in box.limit[1].quantities


def test_the_form_without_slacks(optimum):
    best, values = optimum
    problem = derived(SOFT).without_slacks
    assert (problem.variables, problem.constraints) == (("w", "b"), ())
    assert evaluate(problem.objective, values) == pytest.approx(best)


def test_numbers_go_on_from_the_tag():
    numbers = derived(SOFT).numbers
    keys = ["lagrangian", *(f"stationarity:{name}" for name in ("w", "b", "xi"))]
    assert [numbers[key] for key in keys] == ["27", "28", "29", "30"]


@pytest.mark.parametrize(
    ("text", "condition"),
    [
        (SOFT, "always"),
        (r"$$ \min_x \|x\|^2 \text{ s.t. } Ax \ge b $$", "feasible"),
        (r"$$ \min_x c^T x \text{ s.t. } \|Ax - b\| \le 1 $$", "slater"),
        (r"$$ \min_x -\sum_i \log x_i \text{ s.t. } Ax = b $$", "slater"),
    ],
)
def test_why_strong_duality_holds(text, condition):
    assert derived(text).strong_duality.condition == condition


def test_the_weight_decay_factor_and_its_bound():
    descent = derived(r"$$ \min_w L(w) + \gamma_2 \|w\|_2^2 / (2n) $$ $\gamma_2 > 0$").descent
    eta, gamma, n = sympy.symbols("eta gamma_2 n")
    assert descent.updates[0].factor == 1 - eta * gamma / n
    assert descent.updates[0].step_bound == n / gamma


def penalised(penalty, offset=""):
    variables = "w, b" if offset else "w"
    loss = rf"\frac1m \sum_{{i=1}}^m (y_i - w^T x_i {offset})^2"
    return derived(rf"$$ \min_{{{variables}}} {loss} + g {penalty} / n $$ $g > 0$, $x_i \in R^n$")


DATA = {"x": X.tolist(), "y": TARGETS.tolist(), "g": 0.6, **SIZES}


def test_the_closed_form():
    expected = np.linalg.solve(X.T @ X / 14 + 0.2 * np.eye(3), X.T @ TARGETS / 14)
    assert value(penalised(r"\|w\|^2").descent.closed_form, DATA) == pytest.approx(expected)


@pytest.mark.parametrize("offset", ["", "- b"])
def test_the_least_weight_for_zero_is_sharp(offset):
    least = evaluate(penalised(r"\|w\|_1", offset).descent.updates[0].zero_from.right, DATA)
    sizes = []
    for g in 0.99 * least, 1.01 * least:
        w, b = cp.Variable(3), cp.Variable() if offset else 0
        cp.Problem(
            cp.Minimize(cp.sum_squares(TARGETS - X @ w - b) / 14 + g * cp.norm1(w) / 3)
        ).solve(cp.CLARABEL)
        sizes.append(abs(w.value).max())
    assert sizes[0] > 1e-3 and sizes[1] < 1e-6


@pytest.mark.parametrize(("penalty", "cost"), [(r"\|w\|_1", abs), (r"\|w\|_0", lambda u: u != 0)])
def test_the_prox_beats_a_grid(penalty, cost):
    derivation = penalised(penalty)
    (update,), grid = derivation.descent.updates, np.arange(-3000, 3001) / 1000
    points = [0.3, -0.5, 1.2]
    values = DATA | {"eta": 0.5, update.point.base.name: points}
    found = evaluate(Over(update.prox, *update.point.indices), values)
    best = [grid[np.argmin(0.1 * cost(grid) + (grid - z) ** 2 / 2)] for z in points]
    assert found == pytest.approx(best)
    assert (derivation.dual is None) == (not derivation.convex) == (cost is not abs)


def test_a_wrong_conjugate_is_caught(monkeypatch):
    right = Exponential.conjugate

    def wrong(self, v, c, scope):
        found = right(self, v, c, scope)
        return replace(found, value=found.value + v[0])

    monkeypatch.setattr(Exponential, "conjugate", wrong)
    with pytest.raises(DerivationError, match="minimum over"):
        derived(r"$$ \min_w \sum_i e^{w^T x_i} + \|w\|^2 $$")


def test_a_wrong_simplification_is_caught(monkeypatch):
    def wrong(draft, target):
        move = simplifying.RULES_AS_SHIPPED[0](draft, target)
        return move and (replace(move[0], value=move[0].value + 1), move[1])

    monkeypatch.setattr(simplifying, "RULES_AS_SHIPPED", simplifying.RULES, raising=False)
    monkeypatch.setattr(simplifying, "RULES", (wrong,))
    with pytest.raises(DerivationError, match="removing mu"):
        derived(SOFT)


def test_the_sympy_export_has_the_same_value(optimum):
    best, values = optimum
    exported = to_sympy(derived(SOFT).dual.objective).subs(SIZES).doit()
    numbers = {
        e: np.array(values[e.base.name])[tuple(k - 1 for k in e.indices)]
        for e in exported.atoms(sympy.Indexed)
    }
    assert float(exported.xreplace(numbers)) == pytest.approx(best)


def test_a_sum_may_start_at_a_symbol():
    dual = derived(
        r"\[ \min_{n_h} \sum_{h=j}^H \frac{s_h^2}{n_h} \text{ s.t. } \sum_{h=1}^H c_h n_h \le B \]"
        r" $c_h > 0$, $B > 0$, $s_h > 0$"
    ).dual
    values = {"H": 3, "j": 2, "s": np.array([2, 3]), "mu": np.array([1, 4]), "alpha": 1, "B": 5}
    assert evaluate(dual.objective, values) == pytest.approx(2 * (2 * 1 + 3 * 2) - 5)

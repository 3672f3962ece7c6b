"""What is read has the value that NumPy gives the intended formula."""

import numpy as np
import pytest

from derive.algebra import Over, evaluate
from derive.documents import decode
from derive.errors import Source
from derive.semantics import read_problem

RANDOM = np.random.default_rng(0)
X, W, Y = RANDOM.normal(size=(4, 3)), RANDOM.normal(size=(3, 2)), RANDOM.normal(size=(4, 2))
w, y, xi = RANDOM.normal(size=3), np.array([1.0, -1, -1, 1]), RANDOM.uniform(size=4)
P = np.eye(3) + np.outer(w, w)
b, C = 0.3, 1.7
VALUES = {"X": X, "x": X, "W": W, "Y": Y, "w": w, "y": y, "xi": xi, "P": P, "b": b, "C": C}
r = y - X @ w


def read(text, name="problem.md", **options):
    return read_problem(Source(name, text), **options)


def values_for(problem):
    values = {name: np.asarray(value).tolist() for name, value in VALUES.items()}
    for name, quantity in problem.quantities.items():
        for axis, length in zip(quantity.axes, np.shape(VALUES.get(name, 0)), strict=True):
            values[axis.last.name] = length
    return values


def messages(problem):
    return " | ".join(warning.message for warning in problem.warnings)


OBJECTIVES = [
    (r"\frac12 ||w||^2", w @ w / 2),
    (r"½‖w‖²", w @ w / 2),
    (r"1/2 \lVert w \rVert_2^2", w @ w / 2),
    (r"\tfrac{1}{2} w'w", w @ w / 2),
    (r"|w|{2}^{2}", w @ w),
    (r"\langle w, w \rangle + w \cdot w", 2 * w @ w),
    (r"\|w\|_1 + \|w\|_\infty + \|w\|_0", abs(w).sum() + abs(w).max() + 3),
    (r"\|y - Xw\|", np.linalg.norm(r)),
    (r"\frac12 (y - Xw)^T (y - Xw)", r @ r / 2),
    (r"\sum_i (y_i - w^\top x_i)^2", r @ r),
    (r"\sum_{i=1}^m (y^{(i)} - \sum_{j=1}^n w_j x_j^{(i)})^2", r @ r),
    (r"\sum_{i=1}^m (y^i - w^T x^i)^2", r @ r),
    (r"\frac1m \sum_i (y_i - w \cdot x_i)^2", r @ r / 4),
    (r"\sum_i (Xw - y)_i^2", r @ r),
    (r"\mathbf{1}^T \operatorname{diag}(y) X w", y @ X @ w),
    (r"e^T (y \odot Xw)", y @ X @ w),
    (r"\sum_i e^{-y_i w^T x_i}", np.exp(-y * (X @ w)).sum()),
    (r"\sum_i [1 - y_i w^T x_i]_+", np.maximum(0, 1 - y * (X @ w)).sum()),
    (r"\max_i w^T x_i + b", (X @ w).max() + b),
    (r"\sum_i \max_j w_j x_{ij} + \sum_j w_j", (X * w).max(axis=1).sum() + w.sum()),
    (r"w^T P^{-1} w + w^T (P + C I) w", w @ np.linalg.solve(P, w) + w @ P @ w + C * w @ w),
    (r"\sum_{j=1}^{n-1} |w_{j+1} - w_j|", abs(np.diff(w)).sum()),
    (r"\sum_{j=1}^n (\sum_{k \le j} w_k)^2", (np.cumsum(w) ** 2).sum()),
    (r"\sum_{j=1}^n \sum_{k \ne j} w_j w_k", w.sum() ** 2 - w @ w),
    (r"\sum_{i: y_i = 1} w^T x_i", (X @ w)[y == 1].sum()),
    (r"w^T w + w_1", w @ w + w[0]),
    (r"\sum_j w_j^2 + |w_j|", w @ w + abs(w).sum()),
    (r"\sum_i \log_2(1 + \exp(w^T x_i))", np.log2(1 + np.exp(X @ w)).sum()),
]


@pytest.mark.parametrize(("text", "expected"), OBJECTIVES)
def test_an_objective_has_its_value(text, expected):
    problem = read(rf"$$ \min_w {text} $$")
    assert evaluate(problem.objective, values_for(problem)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"$$ \min_W \|XW - Y\|_F^2 $$", ((X @ W - Y) ** 2).sum()),
        (r"$$ \min_W \operatorname{tr}(Y^T X W) $$", np.trace(Y.T @ X @ W)),
        (
            r"$$ \min_W \|XW\|_F + \sum_k \|W_{:,k}\| $$",
            np.linalg.norm(X @ W) + np.linalg.norm(W, axis=0).sum(),
        ),
        (r"$$ \min_w \|w\|_P^2 $$ for $P \succ 0$", w @ P @ w),
        (r"$$ \min_w \sum_i r_i^2 $$ where $r_i = y_i - w^T x_i$", r @ r),
        (r"Let $f(x) = \sum_i w_i x_i$. $$ \min_w \sum_i (y_i - f(x_i))^2 $$", r @ r),
        (r"$$ E(w) = \|y - Xw\|^2, \quad J(w) = E(w) + C \|w\|^2 $$", r @ r + C * w @ w),
        (r"The model is $y = Xw + e$. $$ \min_w \|y - Xw\|^2 $$", r @ r),
        ("minimize ||y - Xw||^2 subject to w >= 0", r @ r),
        (r"$$ \min_w C \|w\|^2 $$ with $C = 10$", C * w @ w),
        (
            r"$$ \min_\xi \xi^T Q \xi $$ where $Q_{ij} = y_i y_j x_i^T x_j$",
            ((xi * y) @ X) @ ((xi * y) @ X),
        ),
        (r"$$ \min_\xi \sum\sum \xi_i \xi_j x_i \cdot x_j $$", (xi @ X) @ (xi @ X)),
        (r"\newcommand{\sq}[1]{\|#1\|^2} We minimise $\sq{w}$.", w @ w),
    ],
)
def test_a_text_has_its_value(text, expected):
    problem = read(text)
    assert evaluate(problem.objective, values_for(problem)) == pytest.approx(expected)


@pytest.mark.parametrize(
    "text",
    [
        r"$$ \min_{w,b,\xi} \|w\|^2 + C\sum_i \xi_i s.t. y_i(w^T x_i + b) \ge 1 - \xi_i,"
        r" \xi_i \ge 0 $$",
        "min_{w,b} ||w||^2 + C \\sum_i \\xi_i\ns.t. y_i(w x_i + b) >= 1 - \\xi_i, \\xi_i >= 0",
        "$$ \\min_{w,b,\\xi} \\|w\\|^2 + C \\mathbf{1}^T \\xi $$\n满足\n"
        "$$ y \\odot (Xw + b) \\succeq \\mathbf{1} - \\xi \\\\ \\xi \\succeq 0 $$",
        r"Minimize $\|w\|^2 + C\sum_i \xi_i$ subject to"
        r" $1 - \xi_i \le y_i(w^Tx_i + b)$ and $0 \le \xi_i$.",
    ],
)
def test_constraints_in_any_layout(text):
    problem = read(text)
    values = values_for(problem)
    margin, sign = (evaluate(Over(c.excess, *c.indices), values) for c in problem.constraints)
    assert set(problem.variables) == {"w", "b", "xi"}
    assert margin == pytest.approx(1 - xi - y * (X @ w + b))
    assert sign == pytest.approx(-xi)


def test_a_file_saved_another_way_reads_the_same():
    text = "Let $C > 0$.\n\\[\n\\min_w C \\|w\\|^2 \\\\\n\\text{s.t. } w \\ge 1\n\\]\n"
    saved = b"\xef\xbb\xbf" + text.replace("\n", "\r\n").replace(" ", "\u00a0").encode()
    problem = read_problem(decode("problem.tex", saved))
    assert evaluate(problem.objective, values_for(problem)) == pytest.approx(C * w @ w)
    assert (len(problem.constraints), [str(a) for a in problem.assumptions]) == (1, ["C > 0"])


@pytest.mark.parametrize(
    ("text", "variables", "warning"),
    [
        (
            r"\min_{w} \|w\|^2 + \sum_i \xi_i \text{ s.t. } w^T x_i \ge 1 - \xi_i, \xi_i \ge 0",
            "w xi",
            "xi is not listed",
        ),
        (
            r"\min_\beta \sum_i (y_i - \beta_0 - x_i^T \beta)^2",
            "beta beta_0",
            "beta_0 is not listed",
        ),
        (r"\min_w \|w\|^2 \text{ s.t. } w^T x_i + b \ge 1", "w", "b is not listed"),
        (r"\min c^T x \text{ s.t. } x > 0", "x", "strict"),
        (r"\min_{x, z} \|x\|^2", "x", "z does not occur"),
        (
            r"\min_\theta \|X\theta\|^2 + \sum_{j=1}^n \theta_j^2, \theta \in R^{n+1}",
            "theta",
            "counted from 0",
        ),
    ],
)
def test_what_is_inferred_is_said(text, variables, warning):
    problem = read(f"$$ {text} $$")
    assert problem.variables == tuple(variables.split())
    assert warning in messages(problem)


def test_a_fixed_point_with_the_label_zero_stays_data():
    assert read(r"$$ \min_w \|w - w_0\|^2 $$").variables == ("w",)


def test_names_of_symbols():
    problem = read(
        r"$$ \min_{\xi^{(*)}, \hat\xi} \gamma_2 \sum_i (\xi_i + \xi_i^* + \hat\xi_i) + \varepsilon"
        r" \text{ s.t. } \xi_i^{(*)} \le u_i^{\max}, lb \le \hat\xi $$"
    )
    data = {quantity.name for quantity in problem.having("data")}
    assert problem.variables == ("xi", "xi_star", "xi_hat")
    assert data == {"gamma_2", "epsilon", "u_max", "lb"}
    assert len(problem.constraints) == 3


def test_assumptions_come_from_data_and_not_from_values():
    problem = read(
        r"$$ \min_x C x^T Q x + t a^T x $$ where $C > 0$, $t \in (0, 1]$, $Q \in \mathbb{S}^n_{++}$"
        " and $a \\in \\mathbb{R}^n_+$.\n\nAs $C = +\\infty$ or $C < 0$ is absurd, $x \\ge 0$."
    )
    facts, symbol = problem.facts, {n: q.symbol for n, q in problem.quantities.items()}
    assert facts.positive(symbol["C"]) and facts.interval(symbol["t"]).high == 1
    assert facts.nonnegative(symbol["a"]) and symbol["Q"] in facts.definite
    assert not problem.constraints and len(problem.assumptions) == 4


def test_options_add_to_the_text():
    text = "$$ \\min_u u^2 $$\n\n$$ \\min_x c \\|x - v\\|^2 \\text{ s.t. } x \\ge v $$"
    problem = read(text, line=3, assume=["c > 0"], variables="v", multipliers=r"\nu")
    assert problem.variables == ("v",)
    assert problem.facts.positive(problem.quantities["c"].symbol)
    assert problem.notation.multipliers[0].name == "nu"

"""Index expressions against the LaTeX that a textbook would print for them."""

import pytest
from sympy import Rational, S, Symbol, Tuple, exp, log, sqrt

from derive.algebra import (
    Abs,
    Apply,
    Delta,
    Entry,
    Index,
    MatrixPower,
    Max,
    MaxOver,
    Nonzero,
    Over,
    Range,
    Relation,
    total,
    upto,
)
from derive.narration.formulas.printer import Gradient, Printer
from derive.problem import Notation, Problem, Quantity, Spelling
from derive_reports import latex

M, N, P = upto("m"), upto("n"), upto("p")
i, i2, j, j2, k = Index("i", M), Index("", M), Index("", N), Index("", N, 1), Index("", P)
t = Index("t", Range(S.One, Symbol("m") - 1))
C, b, gamma, m = map(Symbol, ["C", "b", "gamma", "m"])
QUANTITIES = [
    Quantity(Spelling("w", "mathbf"), "variable", (N,)),
    Quantity(Spelling("b"), "variable"),
    Quantity(Spelling("W"), "variable", (N, P)),
    Quantity(Spelling("C"), "data"),
    Quantity(Spelling("y"), "data", (M,), 1, members=(S(-1), S(1))),
    Quantity(Spelling("x"), "data", (M, N), 1),
    Quantity(Spelling("z"), "data", (M, N), 1, raised=True),
    Quantity(Spelling("c"), "data", (N,)),
    Quantity(Spelling("A"), "data", (M, N)),
    Quantity(Spelling("Q"), "data", (N, N), structure="definite"),
    Quantity(Spelling("alpha"), "multiplier", (M,), 1),
    Quantity(Spelling("nu"), "multiplier", (M,)),
    *(Quantity(Spelling(size), "size") for size in "mnp"),
]
w, W, y, x, z, c, A, Q, alpha, nu = (
    (lambda *at, name=name: Entry(Symbol(name), *at))
    for name in ["w", "W", "y", "x", "z", "c", "A", "Q", "alpha", "nu"]
)
NORMAL = total(alpha(i) * y(i) * x(i, j), i)
DUAL = Problem(
    "max",
    total(alpha(i), i) - total(NORMAL**2, j) / 2,
    (
        Relation(total(alpha(i) * y(i), i), "="),
        Relation(alpha(i), ">="),
        Relation(alpha(i2), "<=", C),
    ),
    ("alpha",),
    {quantity.name: quantity for quantity in QUANTITIES},
    (Relation(C, ">"),),
    Notation(letters={M: ("i",), t.range: ("t",)}),
)
PRINTER = Printer(DUAL)


def pulled(index):
    return c(index) + total(A(i, index) * nu(i), i)


def printed(statement):
    parts = filter(None, [statement.formula, statement.quantifier])
    return " for ".join(latex.formula(part, small=True) for part in parts)


@pytest.mark.parametrize(
    ("expr", "expected"),
    [
        (
            y(i) * (total(w(j) * x(i, j), j) + b),
            r"y_i (\mathbf{w}^\top x_i + b) for i = 1, \dots, m",
        ),
        (total(w(j) * c(j), j), r"c^\top \mathbf{w}"),
        (
            total(z(i, j) * z(i2, j), j),
            r"(z^{(i)})^\top z^{(j)} for i = 1, \dots, m, \; j = 1, \dots, m",
        ),
        (w(j) - NORMAL, r"\mathbf{w} - \sum_{i=1}^m \alpha_i y_i x_i"),
        (pulled(j) - C, r"c + A^\top \nu - C \mathbf{1}"),
        (total(w(j), j), r"\mathbf{1}^\top \mathbf{w}"),
        (total(w(j) * Q(j, j2) * w(j2), j, j2) / 2, r"\frac{1}{2} \mathbf{w}^\top Q \mathbf{w}"),
        (
            total(pulled(j) * MatrixPower(Over(Q(j, j2), j, j2), -1, j, j2) * pulled(j2), j, j2),
            r"(c + A^\top \nu)^\top Q^{-1} (c + A^\top \nu)",
        ),
        (gamma * total(w(j) ** 2, j) / (2 * m), r"\frac{\gamma}{2 m} \|\mathbf{w}\|^2"),
        (sqrt(total(w(j) ** 2, j)), r"\|\mathbf{w}\|_2"),
        (total(Abs(w(j)), j), r"\|\mathbf{w}\|_1"),
        (total(Nonzero(w(j)), j), r"\|\mathbf{w}\|_0"),
        (MaxOver(Over(Abs(-pulled(j)), j)), r"\|c + A^\top \nu\|_\infty"),
        (total(total(A(i, j) * W(j, k), j) ** 2, i, k), r"\|A W\|_F^2"),
        (total(sqrt(total(W(j, k) ** 2, k)), j), r"\sum_{j=1}^n \|W_{j,:}\|_2"),
        (total(exp(-total(A(i, j) * nu(i), i)), j), r"\sum_{j=1}^n \exp(-(A^\top \nu)_j)"),
        (total(c(j) * w(j) ** 2, j), r"\sum_{j=1}^n c_j w_j^2"),
        (total(x(i, j) * x(i, j2), i) + Delta(j, j2), r"I + \sum_{i=1}^m x_i x_i^\top"),
        (total(alpha(i) * log(alpha(i)), i), r"\sum_{i=1}^m \alpha_i \log \alpha_i"),
        (total(alpha(i), i) * total(y(i), i), r"(\sum_{i=1}^m \alpha_i) (\sum_{i=1}^m y_i)"),
        (total(Delta(t + 1, i) * y(i), i), r"y_{t+1} for t = 1, \dots, m - 1"),
        (
            total(Delta(i2 + 1, i) * y(i), i),
            r"\begin{cases} 0 & \text{if } i = m \\ y_{i+1} & \text{otherwise} \end{cases}"
            r" for i = 1, \dots, m",
        ),
        (1 / (-C - b), r"\frac{1}{-C - b}"),
        (Max(0, -Max(-C, -b)), r"\max(0, \min(C, b))"),
        (Rational(1, 20) * b - Rational(2, 3), r"0.05 b - \frac{2}{3}"),
        (Apply("L", Tuple(Over(w(j), j)), Tuple(Tuple(0, j2))), r"\nabla L(\mathbf{w})"),
    ],
)
def test_expression(expr, expected):
    assert printed(PRINTER.statement(expr)) == expected


def test_gradient_label_follows_the_form_of_its_value():
    label = Gradient("L", w(j), partial=True)
    assert printed(PRINTER.statement(label, "=", c(j))) == r"\nabla_{\mathbf{w}} L = c"
    assert printed(PRINTER.statement(label, "=", exp(w(j)))) == (
        r"\frac{\partial L}{\partial w_j} = \exp(w_j) for j = 1, \dots, n"
    )


def test_symmetric_bounds_on_a_hidden_index_are_a_norm():
    (bound,) = PRINTER.relations([Relation(NORMAL, "<=", C), Relation(NORMAL, ">=", -C)])
    assert printed(bound) == r"\|\sum_{i=1}^m \alpha_i y_i x_i\|_\infty \le C"


@pytest.mark.parametrize(("kernel", "product"), [("", r"x_i^\top x_j"), ("x", "K(x_i, x_j)")])
def test_dual_has_the_gram_sum_and_a_box(kernel, product):
    text = latex.display(Printer(DUAL, kernel).display())
    assert rf"\sum_{{i=1}}^m \sum_{{j=1}}^m \alpha_i \alpha_j y_i y_j {product}" in text
    assert r"0 \le \alpha_i \le C, \quad i = 1, \dots, m" in text

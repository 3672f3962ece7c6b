"""Printed NumPy against the plain loop evaluator."""

import numpy as np
import pytest
from scipy import sparse
from sympy import Rational, S, Symbol, exp, log, sqrt

from derive.algebra import (
    Abs,
    Cases,
    Condition,
    Delta,
    Entry,
    Huber,
    Index,
    Max,
    MaxOver,
    Nonzero,
    Over,
    Range,
    Sign,
    evaluate,
    free_indices,
    matrix_power,
    total,
    upto,
)
from derive.lowering.arrays import lower
from derive_numeric.methods import functions
from derive_numeric.printing import python
from derive_numeric.program import used_as_dense

m, n, b = Symbol("m"), Symbol("n"), Symbol("b")
i, p = Index("i", upto("m")), Index("p", upto("m"))
j, q = Index("j", upto("n")), Index("q", upto("n"))
k, t = Index("k", upto("K")), Index("t", Range(S.One, n - 1))
SHAPES = {"x": "mn", "y": "m", "a": "m", "w": "n", "W": "Kn", "Y": "mK", "P": "nn", "T": "mnK"}
SIZES = {"m": 5, "n": 4, "K": 3}


def symbol(name):
    return lambda *indices: Entry(Symbol(name), *indices)


x, y, a, w, W, Y, P, T, u = map(symbol, [*SHAPES, "u"])
score = total(x(i, j) * w(j), j)
gram = total(a(i) * a(p) * y(i) * y(p) * total(x(i, j) * x(p, j), j), i, p)
inverse = matrix_power(Over(P(j, q), j, q), S(-1), j, q)

WRITTEN = {
    "x @ w": score,
    "x.T @ (a * y)": total(a(i) * y(i) * x(i, j), i),
    "w @ w / 2": total(w(j) ** 2, j) / 2,
    "1 - y * (x @ w + b)": 1 - y(i) * (score + b),
    "squared_norm(x.T @ (a * y))": gram,
    "logistic(-y * (x @ w)).sum()": total(log(1 + exp(-y(i) * score)), i),
    "logsumexp(x @ w)": log(total(exp(score), i)),
    "norm(W, axis=1)": sqrt(total(W(k, j) ** 2, j)),
    "w[1:n] - w[:n - 1]": total(Delta(t + 1, j) * w(j), j) - total(Delta(t, j) * w(j), j),
}
OTHERS = [
    total(Y(i, k) * a(i) * x(i, j), i),
    total(Y(i, k) * total(W(k, j) * x(i, j), j), k) - total(W(k, j) * x(i, j), j),
    total((x(i, j) - w(j)) ** 2, j),
    total(T(i, j, k) * W(k, j), j),
    total(T(i, j, k) * W(k, j) * y(i), i, j, k),
    total(a(i) ** 2 / exp(y(i)), i) / (3 * m),
    total(a(i) + w(j), i, j),
    total(w(j) * inverse * w(q), j, q),
    total(P(j, j) * w(j), j),
    total(Delta(t + 1, j) * u(t), t) - total(Delta(t, j) * u(t), t),
    total(Delta(j + 2, q) * w(q), q) + total(Delta(1, q) * w(q), q) + total(Delta(2, q) * w(q), q),
    total(Delta(n, j) * x(i, j), j) * i,
    1 - Delta(j, q) + P(q, j),
    MaxOver(Over(Abs(x(i, j)), i)) - Max(0, w(j), b),
    Sign(w(j)) * Nonzero(Max(0, w(j))) - Huber(w(j), Rational(1, 3)),
    exp(score) / total(exp(score), i) + exp(y(i)) / (1 + exp(y(i))) - 1 / (1 + exp(a(i))),
    exp(a(i)) * b ** Rational(-3, 2) + b * log(b) - (-b) ** 3,
    Cases((w(j), Condition(w(j), ">", 0), Condition(b, "<", 9)), (-2 * w(j),)),
]


def values():
    random = np.random.default_rng(0)
    drawn = {name: random.normal(size=[SIZES[s] for s in axes]) for name, axes in SHAPES.items()}
    return drawn | SIZES | {"b": 0.7, "u": random.normal(size=3), "P": drawn["P"] + 4 * np.eye(4)}


@pytest.mark.parametrize("text", WRITTEN)
def test_reads_as_a_person_would_write_it(text):
    assert python(lower(WRITTEN[text], free_indices(WRITTEN[text]))) == text


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("expr", [*WRITTEN.values(), *OTHERS])
def test_agrees_with_plain_loops_on_dense_and_sparse_data(expr, order):
    indices = free_indices(expr)[::order]
    array, data = lower(expr, indices), values()
    lists = {name: np.asarray(value).tolist() for name, value in data.items()}
    expected = evaluate(Over(expr, *indices), lists)
    matrices = {name for name in "xWYP" if name not in used_as_dense(array, data)}
    for given in (data, data | {name: sparse.csr_array(data[name]) for name in matrices}):
        got = eval(python(array), vars(functions) | given)
        np.testing.assert_allclose(got, expected, rtol=1e-10, atol=1e-12)


def test_a_matrix_in_products_stays_sparse():
    assert used_as_dense(lower(gram + total(x(i, j) ** 2, i, j)), {"x"}) == set()

"""Affine arrays, and products that reuse earlier ones, against plain NumPy."""

import numpy as np
import pytest

from derive_numeric.methods.conic.model import Model
from derive_numeric.methods.functions import entrywise_sum
from derive_numeric.methods.linalg.affine import Affine, nonzeros
from derive_numeric.methods.linalg.products import iterated_products, with_cached_products


def test_a_cached_product_serves_only_multiples_of_its_vector():
    random = np.random.default_rng(0)
    plain = np.asfortranarray(random.normal(size=(500, 600)))
    matrix, v, w = with_cached_products(plain), random.normal(size=500), np.eye(600)[3]
    for vector in v, -0.3 * v, v + 1e-9 * np.eye(500)[7], 0 * v, v:
        np.testing.assert_allclose(matrix.T @ vector, plain.T @ vector, 0, 1e-12)
    np.testing.assert_allclose(matrix @ w, plain[:, 3])
    assert type(abs(matrix)) is type(matrix[:2]) is np.ndarray


@pytest.mark.parametrize("scale", [1e-30, 1.0, 1e30])
def test_incremental_products_converge_with_their_vectors(scale):
    random = np.random.default_rng(0)
    matrix = scale * random.normal(size=(500, 600))
    for product, plain in zip(iterated_products(matrix), (matrix, matrix.T), strict=True):
        limit = random.normal(size=plain.shape[1])
        for k in range(40):
            vector = limit + 0.5**k * random.normal(size=len(limit))
            error = abs(product(vector) - plain @ vector).max() / scale
            assert error < (1e-3 if k < 25 else 1e-10)


@pytest.mark.parametrize("size", [3, 40])
def test_affine_arrays_act_as_their_values_do(size):
    random, model = np.random.default_rng(0), Model()
    V, S = model.variable(size, size), model.symmetric(size, size)
    A, x = random.normal(size=(size, size)), random.normal(size=model.width)

    def formula(V, S):
        twice = A @ (A @ V + S) @ A.T
        return (twice.T[1:] * (A[1:] > 0) - V[0] / 2).sum(axis=0) + (S - 1)[:, 0] @ A + S.diagonal()

    built = formula(V, S)
    assert isinstance(built, Affine)
    np.testing.assert_allclose(built.at(x), formula(V.at(x), S.at(x)))
    np.testing.assert_allclose(built.widened(model.width) @ x + built.offset, built.at(x))


@pytest.mark.parametrize("order", ["C", "F"])
def test_a_large_matrix_without_zeros_lists_all_its_entries(order):
    matrix = np.asarray(np.random.default_rng(0).normal(size=(150, 200)), order=order)
    rows, columns, values = nonzeros(matrix)
    np.testing.assert_array_equal((rows, columns), np.nonzero(matrix))
    np.testing.assert_array_equal(values, matrix[rows, columns])


@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (4, 5), (700, 100), (2, 40_000)])
def test_a_sum_by_slabs_is_the_plain_sum(shape):
    random = np.random.default_rng(0)
    terms = -1, *(random.normal(size=each) for each in (shape, (shape[0], 1), shape[1]))
    assert entrywise_sum(np.exp, *terms) == pytest.approx(np.exp(sum(terms)).sum())

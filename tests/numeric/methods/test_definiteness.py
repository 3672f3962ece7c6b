"""Each entry of a matrix is judged by its own scale and precision."""

import numpy as np
import pytest
from generated import samples, solver_of
from scipy import linalg, sparse

from derive_numeric.methods.linalg.definiteness import asymmetric, indefinite

FORMS = pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
IN_A_BOX = r"""\[ \min_x x^\top Q x + c^\top x \text{ s.t. } -1 \le x_j \le 1 \]
where $Q \succeq 0$ and $c \in \mathbb{R}^n$."""


def written(matrix, style):
    return np.array([[float(format(entry, style)) for entry in row] for row in matrix])


def gram(seed, size=30, rank=3, spread=0):
    random = np.random.default_rng(seed)
    factor = random.normal(size=(size, rank)) * 10.0 ** random.uniform(-spread, spread, (size, 1))
    return factor @ factor.T


@FORMS
@pytest.mark.parametrize("seed", range(8))
def test_a_rounded_gram_matrix_passes(form, seed):
    for size in 4, 30:
        for matrix in (
            gram(seed, size, spread=6),
            written(gram(seed, size, spread=4), ".6g"),
            written(gram(seed, size, spread=4), ".9e"),
            written(gram(seed, size, spread=1), ".6f"),
            gram(seed, size, spread=3).astype(np.float32).astype(float),
        ):
            assert not indefinite(form(matrix))


@FORMS
@pytest.mark.parametrize("unit", [1e-12, 1, 1e9])
@pytest.mark.parametrize(
    "matrix",
    [
        np.diag([1e8, -1e-3]),
        linalg.block_diag(1e8, [[1e-3, 2e-3], [2e-3, 1e-3]]),
        np.array([[0, 1], [1, 1e2]]),
        np.array([[1, 1.001], [1.001, 1]]),
        gram(0) - 1e-6 * np.eye(30),  # its sixteen digits excuse nothing
    ],
)
def test_a_small_negative_direction_is_found(form, unit, matrix):
    assert indefinite(form(unit * matrix))


@FORMS
def test_symmetry_is_judged_entry_by_entry(form):
    assert asymmetric(form(linalg.block_diag(1e9, [[1, 0.5], [0, 1]])))
    assert not asymmetric(form(np.array([[1, 0.333333], [0.333334, 1]])))


def test_the_solver_refuses_the_saddle_and_solves_the_rounded_matrix():
    solver, exact, c = solver_of(IN_A_BOX), gram(1), np.linspace(-1, 2, 30)
    with pytest.raises(ValueError, match="semidefinite"):
        solver.solve(Q=np.diag([1e8, -1e-3]), c=[0, 0])
    result = solver.solve(Q=written(exact, ".6g"), c=c)
    assert result.status == "optimal"
    assert result.objective == pytest.approx(solver.solve(Q=exact, c=c).objective, rel=1e-4)


@pytest.mark.parametrize("method", ["newton", "coordinate", "interior-point"])
def test_a_kernel_written_with_six_digits(method):
    x, _, y = samples(60)
    expected = solver_of("soft-margin-svm").solve(x=x, y=y, C=1).objective
    solver = solver_of("soft-margin-svm", method, "precomputed")
    result = solver.solve(x=written(x @ x.T, ".6g"), y=y, C=1)
    assert (result.status, result.objective) == ("optimal", pytest.approx(expected, rel=1e-4))

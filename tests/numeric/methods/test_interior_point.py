"""The interior-point method against CVXPY, where data are awkward."""

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse

from derive_numeric.methods.conic import central_path
from derive_numeric.methods.conic.central_path import CentralPath
from derive_numeric.methods.conic.exponential import Exponential
from derive_numeric.methods.conic.interior_point import conic_iterates
from derive_numeric.methods.conic.model import Model, named_point
from derive_numeric.methods.conic.second_order import SecondOrder

SEEDS = range(3)


def last(model):
    for point in conic_iterates(model.standard_form().balanced(), 200):
        if point.error < 1e-10 and point.status == "running":
            break
    return point


def optimum(objective, constraints=()):
    problem = cp.Problem(cp.Minimize(objective), list(constraints))
    return problem.solve(cp.CLARABEL, tol_gap_abs=1e-9, tol_gap_rel=1e-9, tol_feas=1e-9)


def quadratic_program(P, q, G, h, A, b):
    model = Model()
    x = model.variable(len(q))
    model.add_quadratic(P / 2, x)
    model.minimise(q @ x)
    return model, x, model.less(G @ x - h), model.equal(A @ x - b)


def degenerate(seed, n=12):
    """A singular P, dependent equalities, a zero row, and more active rows than variables."""
    random = np.random.default_rng(seed)
    F, G, A = (random.normal(size=(rows, n)) for rows in (4, 40, 3))
    A, G[0] = np.vstack([A, A[0] + A[1], A[2]]), 0
    x, z = random.normal(size=n), np.r_[random.uniform(size=6), np.zeros(34)]
    h = G @ x + np.r_[np.zeros(20), random.uniform(size=20)]
    P = F.T @ F
    q = -P @ x - G.T @ z - A.T @ random.normal(size=5)  # so x meets the KKT conditions
    return (P, q, G, h, A, A @ x), x @ P @ x / 2 + q @ x


@pytest.mark.parametrize("spread", [0, 4])
@pytest.mark.parametrize("seed", SEEDS)
def test_a_degenerate_program_however_it_is_scaled(seed, spread):
    (P, q, G, h, A, b), least = degenerate(seed)
    random = np.random.default_rng(seed)
    c, g, a = (10 ** random.uniform(-spread, spread, len(v)) for v in (q, h, b))
    scaled = P * np.outer(c, c), q * c, G * np.outer(g, c), h * g, A * np.outer(a, c), b * a
    model, x, less, equal = quadratic_program(*scaled)
    point = last(model)
    assert point.objective == pytest.approx(least, rel=1e-8)
    found = named_point({"x": x, "less": less, "equal": equal}, point.x, point.z)
    slope = P @ (c * found["x"]) + q + G.T @ (g * found["less"]) + A.T @ (a * found["equal"])
    assert np.abs(slope).max() < 1e-6
    assert found["less"].min() >= 0


def test_a_singular_system_is_tried_again_with_more_regularisation(monkeypatch):
    def only_regular(path):
        if abs(path.shift).max() < 1e-11:
            raise np.linalg.LinAlgError
        return linearisation(path)

    linearisation = central_path.Linearisation
    monkeypatch.setattr(central_path, "Linearisation", only_regular)
    data, least = degenerate(0)
    assert last(quadratic_program(*data)[0]).objective == pytest.approx(least, rel=1e-8)


def test_rounding_errors_on_a_right_side_set_no_unit():
    random = np.random.default_rng(0)
    A, G = random.normal(size=(3, 8)), np.vstack([np.eye(8), -np.eye(8)])
    programs = (
        quadratic_program(np.eye(8), np.ones(8), G, np.full(16, 1e6), A, np.full(3, b))[0]
        for b in (0.0, 1e-17)
    )
    exact, rounded = (model.standard_form().equilibrated()[1] for model in programs)
    assert rounded == pytest.approx(exact)


def test_matrices_without_rows():
    nothing = np.zeros((0, 2)), np.zeros(0)
    model, x, *_ = quadratic_program(np.eye(2), np.array([1.0, -2.0]), *nothing, *nothing)
    np.testing.assert_allclose(x.at(last(model).x), [-1, 2])


@pytest.mark.parametrize("seed", SEEDS)
def test_infeasible_is_told_from_unbounded(seed):
    (P, q, G, h, A, b), _ = degenerate(seed)
    contradiction = np.vstack([G, -G[1] - G[2]]), np.r_[h, -h[1] - h[2] - 1e-3]
    assert last(quadratic_program(P, q, *contradiction, A, b)[0]).status == "infeasible"
    assert last(quadratic_program(P, q, G, h, A, b + np.eye(5)[4])[0]).status == "infeasible"
    assert last(quadratic_program(P, q, G[:3], h[:3], A, b)[0]).status == "unbounded"
    both = np.array([G[1], -G[1]]), np.array([0.0, -1.0])  # there is a ray, but no feasible point
    assert last(quadratic_program(P, q, *both, A, b)[0]).status == "infeasible"


@pytest.mark.parametrize("seed", SEEDS)
def test_norms_at_the_tips_of_their_cones(seed):
    random = np.random.default_rng(seed)
    X, Y = random.normal(size=(15, 8)), random.normal(size=(15, 3))
    X[:, 0] = 0
    model = Model()
    W, t = model.variable(8, 3), model.variable(8)
    model.inside(SecondOrder, t, W)
    model.add_squares(0.5, X @ W - Y)
    model.minimise(6 * t)
    V = cp.Variable((8, 3))
    least = optimum(cp.sum_squares(X @ V - Y) / 2 + 6 * cp.sum(cp.norm(V, axis=1)))
    assert last(model).objective == pytest.approx(least, rel=1e-7)


@pytest.mark.parametrize("scale", [1e-3, 1, 1e3])
def test_exponential_cones(scale):
    random = np.random.default_rng(0)
    X, counts = random.normal(size=(30, 4)), random.poisson(3, 30)
    model = Model()
    w, t = model.variable(4), model.variable(30)
    model.inside(Exponential, (scale * X) @ w, 1, t)
    model.minimise(t - counts * ((scale * X) @ w))
    v = cp.Variable(4)
    least = optimum(cp.sum(cp.exp(X @ v)) - counts @ X @ v)
    assert last(model).objective == pytest.approx(least, rel=1e-7)


def test_sparse_data_of_many_rows_and_columns():
    random = np.random.default_rng(0)
    X = sparse.random_array((1500, 2000), density=0.002, random_state=random, format="csr")
    y = random.choice([-1.0, 1.0], 1500)
    model = Model()
    w, b, slack = model.variable(2000), model.variable(), model.variable(1500)
    model.add_squares(0.5, w)
    model.minimise(slack)
    model.less(1 - slack - y * (X @ w + b))
    model.less(-slack)
    v, c = cp.Variable(2000), cp.Variable()
    least = optimum(cp.sum_squares(v) / 2 + cp.sum(cp.pos(1 - cp.multiply(y, X @ v + c))))
    assert last(model).objective == pytest.approx(least, rel=1e-7)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_bound_on_a_square_of_many_digits(seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(8, 3)) * [1e4, 1, 1e-3]
    model = Model()
    centre, square, radius = model.variable(3), model.variable(), model.variable()
    model.inside(SecondOrder, square + 1, square - 1, 2 * centre)
    model.less((X**2).sum(axis=1) - 2 * (X @ centre) + square - radius)
    model.minimise(radius)
    ends = X[X[:, 0].argmax()] - X[X[:, 0].argmin()]  # the smallest ball has these on its diameter
    assert last(model).objective == pytest.approx(ends @ ends / 4, rel=1e-9)


def test_logarithms_of_numbers_far_apart():
    noise, power = np.logspace(-4, 4, 20), 1e6
    model = Model()
    p, t = model.variable(20), model.variable(20)
    model.inside(Exponential, -t, 1, 1 + p / noise)
    model.less(-p)
    model.less(p.sum() - power)
    model.minimise(t)
    level = (power + noise.sum()) / 20  # above all noise, so p + noise is this everywhere
    assert last(model).objective == pytest.approx(-np.log(level / noise).sum(), rel=1e-9)


def test_a_cone_on_the_weights_leaves_the_samples_out_of_the_core():
    x = np.random.default_rng(0).normal(size=(400, 50))
    model = Model()
    w, z, t = model.variable(50), model.variable(50), model.variable()
    model.add_squares(1, w)
    model.inside(SecondOrder, t, z)
    model.less(t + 1 - x @ w)
    model.equal(w - z)
    assert len(CentralPath(model.standard_form()).elimination.core) < 250


def test_the_nearest_bound_takes_up_a_dual_residual():
    model = Model()
    x = model.variable(3)
    model.minimise(np.array([1.0, -2.0, 0.0]) @ x)
    model.less(-2 * x)
    model.less(x - 1)
    z = model.standard_form().with_bound_multipliers(np.array([0, 1, 0.4]), np.full(6, 1e-3))
    np.testing.assert_allclose(z, [0.5005, 1e-3, 5e-4, 1e-3, 2.002, 1e-3])
    z = model.standard_form().with_bound_multipliers(np.array([0, 1, 0.4]), np.full(6, 1e-3), True)
    np.testing.assert_allclose(z, [0.5005, 1e-3, 1e-3, 1e-3, 2.002, 2e-3])

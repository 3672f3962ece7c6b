"""Sets, positions, blocks and partial ranges, each against a model that is written with loops."""

import warnings

import cvxpy as cp
import numpy as np
import pytest

import derive

RANDOM = np.random.default_rng(1)
a, c = RANDOM.normal(size=5) * 2, RANDOM.uniform(1, 2, size=5)
M, rows = RANDOM.normal(size=(5, 5)), RANDOM.normal(size=(6, 3))
ARCS = [[0, 1], [0, 2], [1, 2], [1, 3], [2, 3], [2, 4], [3, 4]]
GROUPS = [[0, 1], [1, 2, 3], [4]]
BLOCKS = [RANDOM.normal(size=(5, width)) for width in (1, 3, 2)]
CLASSES = [0, 2, 1, 1, 0, 2]
NEAR = r"\min_x \|x - a\|^2"
x, X, W = cp.Variable(5), cp.Variable((5, 5)), cp.Variable((3, 3))
parts = [cp.Variable(block.shape[1]) for block in BLOCKS]
states, inputs = cp.Variable((4, 2)), cp.Variable((3, 1))
A, B = np.array([[1.0, 1], [0, 1]]), np.array([[0.0], [1]])
near = cp.sum_squares(x - a)


def flow(i):
    return sum(X[u, v] for u, v in ARCS if u == i) - sum(X[u, v] for u, v in ARCS if v == i)


CASES = {
    "whole axis": (
        r"$$\min_x \sum_{j \in J} (x_j - a_j)^2 \text{ s.t. } x_j \ge 0 \ \forall j \in J$$",
        {"a": a},
        (near, [x >= 0]),
    ),
    "whole axis, given all the same": (
        r"$$\min_x \sum_{j \in J} (x_j - a_j)^2 \text{ s.t. } \sum_{j \in J} x_j = 1$$",
        {"a": a, "J": [0, 3]},
        (cp.sum_squares(x[[0, 3]] - a[[0, 3]]), [x[0] + x[3] == 1]),
    ),
    "subset": (
        rf"$${NEAR} \text{{ s.t. }} x_i \ge 3, \ i \in S, \quad x_i \le 0, \ i \notin S$$",
        {"a": a, "S": [1.0, 4.0]},
        (near, [x[[1, 4]] >= 3, x[[0, 2, 3]] <= 0]),
    ),
    "a logarithm on a subset": (
        rf"$${NEAR} - \sum_{{i \in S}} \log x_i$$",
        {"a": -abs(a), "S": [2]},
        (cp.sum_squares(x + abs(a)) - cp.log(x[2]), []),
    ),
    "arcs": (
        r"$$\min_x \sum_{(i,j) \in E} M_{ij}^2 x_{ij} \text{ s.t. } \sum_{(i,j) \in E} x_{ij}"
        r" - \sum_{(j,i) \in E} x_{ji} = b_i \ \forall i \in V,"
        r" \quad x_{ij} \ge 0 \ \forall (i,j) \in E$$",
        {"M": M, "E": ARCS, "b": [2, 0, 0, 0, -2]},
        (
            sum(M[i, j] ** 2 * X[i, j] for i, j in ARCS),
            [X >= 0, *(flow(i) == b for i, b in enumerate([2, 0, 0, 0, -2]))],
        ),
    ),
    "two nodes apart": (
        r"$$\min_f -\sum_{(s,v) \in E} f_{sv} \text{ s.t. } \sum_{u : (u,v) \in E} f_{uv} ="
        r" \sum_{w : (v,w) \in E} f_{vw} \ \forall v \in V \setminus \{s, t\}, \quad"
        r" 0 \le f_{uv} \le C_{uv} \ \forall (u,v) \in E$$",
        {"C": abs(M), "E": ARCS, "s": 0, "t": 4},
        (-flow(0), [X >= 0, abs(M) >= X, *(flow(i) == 0 for i in (1, 2, 3))]),
    ),
    "ordered pairs": (
        rf"$${NEAR} \text{{ s.t. }} x_i \le x_j, \ i < j$$",
        {"a": a},
        (near, [cp.diff(x) >= 0]),
    ),
    "overlapping groups": (
        rf"$${NEAR} + \sum_{{g=1}}^K \|x_{{G_g}}\|_2$$",
        {"a": a, "G": GROUPS},
        (near + sum(cp.norm(x[group]) for group in GROUPS), []),
    ),
    "blocks with a bound": (
        r"$$\min_\beta \|a - \sum_{g=1}^G X_g \beta_g\|^2 + \sum_{g=1}^G \|\beta_g\|_1"
        r" \text{ s.t. } \beta_g \ge 1$$ with $X_g \in R^{n \times p_g}$, $\beta_g \in R^{p_g}$.",
        {"a": a, "X": BLOCKS},
        (
            cp.sum_squares(a - sum(block @ part for block, part in zip(BLOCKS, parts, strict=True)))
            + sum(map(cp.norm1, parts)),
            [part >= 1 for part in parts],
        ),
    ),
    "subscripts that are data": (
        r"$$\min_w \sum_{k=1}^K \|w_k\|^2 + \sum_{i=1}^m \max(0, 1 - w_{y_i}^T x_i)$$",
        {"x": rows, "y": CLASSES, "K": 3},
        (
            cp.sum_squares(W)
            + sum(cp.pos(1 - W[y] @ r) for y, r in zip(CLASSES, rows, strict=True)),
            [],
        ),
    ),
    "a partial range": (
        rf"$${NEAR} + \sum_{{i=1}}^k |x_i|$$ with $x \in R^n$.",
        {"a": a, "k": 2},
        (near + cp.norm1(x[:2]), []),
    ),
    "a running total": (
        rf"$${NEAR} \text{{ s.t. }} \sum_{{j=1}}^i x_j \ge c_i, \ i = 1, \dots, n$$",
        {"a": a, "c": c},
        (near, [cp.cumsum(x) >= c]),
    ),
    "slices": (
        rf"$${NEAR} + \|x_{{2:n}} - x_{{1:n-1}}\|_1$$",
        {"a": a},
        (near + cp.norm1(cp.diff(x)), []),
    ),
    "a given first state": (
        r"Given $x_0$, solve $$\min_{x_1, \dots, x_N, u} \sum_{k=1}^N \|x_k\|^2"
        r" + \sum_{k=0}^{N-1} \|u_k\|^2 \text{ s.t. } x_{k+1} = A x_k + B u_k$$",
        {"A": A, "B": B, "x_0": [4, -1], "N": 3},
        (
            cp.sum_squares(states[1:]) + cp.sum_squares(inputs),
            [states[0] == np.array([4, -1]), states[1:] == states[:-1] @ A.T + inputs @ B.T],
        ),
    ),
    "one number for a bound, and an infinite one": (
        rf"$${NEAR} \text{{ s.t. }} l \le x \le u$$",
        {"a": a, "l": -0.5, "u": [np.inf, 0.2, np.inf, 0.1, np.inf]},
        (near, [x >= -0.5, x[1] <= 0.2, x[3] <= 0.1]),
    ),
    "a written matrix": (
        r"$$\min_x \|x\|^2 \text{ s.t. } \begin{pmatrix} 1 & 2 \\ 3 & -1 \end{pmatrix} x"
        r" \ge \begin{pmatrix} 4 \\ 1 \end{pmatrix}$$",
        {},
        (cp.sum_squares(x), [x[0] + 2 * x[1] >= 4, 3 * x[0] - x[1] >= 1]),
    ),
}


@pytest.fixture(autouse=True)
def quiet():
    with warnings.catch_warnings(action="ignore", category=derive.InputWarning):
        yield


@pytest.mark.parametrize("name", CASES)
def test_the_problem_and_its_printed_form_reach_the_optimum(name):
    text, data, (objective, constraints) = CASES[name]
    optimum = cp.Problem(cp.Minimize(objective), constraints).solve(cp.CLARABEL)
    problem = derive.read(text)
    solution = problem.solve(data, tol=1e-8)
    assert solution.status == "optimal"
    assert solution.objective == pytest.approx(optimum, rel=1e-6)
    assert "?" not in problem.derivation.text
    has_dual_data = "l" not in data  # a dual has bounds in its objective, where they are finite
    for printed in derive.read(problem.latex), *[problem.dual] * has_dual_data:
        assert printed.to_cvxpy(data).solve(cp.CLARABEL) == pytest.approx(optimum, rel=1e-6)


def test_blocks_come_back_as_a_list():
    text, data, _ = CASES["blocks with a bound"]
    solution = derive.read(text).solve(data)
    assert [len(block) for block in solution.variables["beta"]] == [1, 3, 2]
    assert "beta" in repr(solution)


@pytest.mark.parametrize("name", ["two nodes apart", "blocks with a bound", "a partial range"])
def test_the_cross_check_draws_sets_and_blocks(name, tmp_path):
    assert derive.read(CASES[name][0]).write_report(tmp_path).passed


@pytest.mark.parametrize(
    ("name", "wrong", "cause"),
    [
        ("subset", {"S": [1, 5]}, "S holds 5, but positions are whole numbers from 0 to 4"),
        ("subset", {"S": [0.5]}, "whole numbers"),
        ("subset", {"S": [0, 1, 0, 0, 1]}, "not a mask"),
        ("arcs", {"E": [0, 1]}, "lists of 2 positions"),
        ("arcs", {"E": None}, "lack the set E"),
        ("two nodes apart", {"t": 5}, "t holds 5"),
        ("blocks with a bound", {"p": [1, 2, 3]}, "but p gives"),
        ("a partial range", {"k": 6}, "n >= k"),
        ("one number for a bound, and an infinite one", {"l": np.inf}, "must be finite"),
    ],
)
def test_data_that_do_not_fit_are_refused(name, wrong, cause):
    text, data, _ = CASES[name]
    with pytest.raises(derive.InputError, match=cause):
        derive.read(text).solve(data | wrong)


def test_an_infinite_bound_does_not_make_an_optimum():
    problem = derive.read(r"$$\max_x c^T x \text{ s.t. } 0 \le x \le u$$")
    assert problem.solve(c=[1, 1], u=[1, np.inf]).status != "optimal"
    assert problem.solve(c=[1, -1], u=[1, np.inf]).objective == pytest.approx(1, abs=1e-5)

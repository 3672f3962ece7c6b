"""The atoms of matrices, against NumPy's definitions and Fenchel's equality."""

import itertools

import cvxpy as cp
import numpy as np
import pytest
from sympy import Symbol

from derive.algebra import POSITIVE, Entry, Facts, Index, Over, evaluate, free_indices, upto
from derive.atoms import Scope, all_atoms, analyse
from derive.atoms.spectral import Spectral
from derive.lowering.forms import lower_convex
from derive_numeric.cvxpy_model import compute

r, k = Index("r", upto(3)), Index("k", upto(3))
U, V, u, v, c = map(Symbol, "UVuvc")
SCOPE = Scope(frozenset([U, u]), Facts().within(c, POSITIVE))
WEIGHT = 1.7
# By name: the function of the matrix, and of a vector or a number beside it.
DEFINITIONS = {
    "LogDeterminant": lambda M, _: -np.linalg.slogdet(M)[1],
    "LogDeterminantPerspective": lambda M, t: -t * np.linalg.slogdet(M / t)[1],
    "MatrixFraction": lambda M, x: x @ np.linalg.solve(M, x),
    "NormNuclear": lambda M, _: np.linalg.norm(M, "nuc"),
    "NormSpectral": lambda M, _: np.linalg.norm(M, 2),
    "RootDeterminant": lambda M, _: -(np.linalg.det(M) ** (1 / 3)),
    "TopEigenvalue": lambda M, _: np.linalg.eigvalsh(M)[-1],
    "TraceInverse": lambda M, _: np.trace(np.linalg.inv(M)),
    "TraceRootPerspective": lambda M, t: -np.sqrt(t * np.linalg.eigvalsh(M)).sum(),
    "TraceRoot": lambda M, _: -np.sqrt(np.linalg.eigvalsh(M)).sum(),
}
KINDS = [kind for kind in all_atoms() if kind.symmetric or issubclass(kind, Spectral)]


def example(kind):
    """The atom, its dual variables, and the shape of its other operand."""
    matrix, dual = Entry(U, r, k), Entry(V, r, k)
    if kind.symmetric == (1,):
        return kind((Entry(u, r), matrix), (r, k)), [Entry(v, r), dual], (3,)
    if not issubclass(kind, Spectral):
        return kind((matrix, u), (r, k)), [dual, v], ()
    return kind((matrix,), (r, k)), [dual], ()


def points(kind, count):
    rng = np.random.default_rng(1)
    for _ in range(count):
        M = rng.normal(size=(3, 3))
        yield (
            M @ M.T + np.eye(3) / 2 if kind.symmetric else M,
            rng.uniform(0.5, 2, example(kind)[2]),
        )


def number(expr, **values):
    lists = {name: np.asarray(value).tolist() for name, value in values.items()}
    return np.array(evaluate(expr, lists | {"c": WEIGHT}), float)


def gradient(kind, M, x):
    function, h = DEFINITIONS[kind.__name__], 1e-6
    steps = np.eye(9).reshape(9, 3, 3) * h
    steps = (steps + steps.swapaxes(1, 2)) / 2 if kind.symmetric else steps
    by_matrix = [function(M + step, x) - function(M - step, x) for step in steps]
    moves = np.eye(x.size).reshape(-1, *x.shape) * h
    by_other = [function(M, x + move) - function(M, x - move) for move in moves]
    return np.reshape(by_matrix, (3, 3)) / (2 * h), np.reshape(by_other, x.shape) / (2 * h)


def residual(conjugate, **values):
    residuals = [(each.op, number(each.residual, **values)) for each in conjugate.domain]
    return max([abs(value) if op == "=" else value for op, value in residuals], default=-1)


@pytest.mark.parametrize("kind", KINDS)
def test_value_convexity_and_slopes(kind):
    atom, _, _ = example(kind)
    assert [type(term.atom) for term in analyse(atom.value(), SCOPE).terms] == [kind]
    function, lowered = DEFINITIONS[kind.__name__], lower_convex(atom.value(), (), SCOPE)
    drawn = list(points(kind, 6))
    for (M, x), (N, y) in itertools.pairwise(drawn):
        assert number(atom.value(), U=M, u=x) == pytest.approx(function(M, x))
        assert compute(lowered, {"U": M, "u": x}) == pytest.approx(function(M, x))
        assert function((M + N) / 2, (x + y) / 2) <= (function(M, x) + function(N, y)) / 2
        slopes = dict(zip((U, u), gradient(kind, M, x), strict=True))
        for operand, slope in zip(atom.operands, atom.slopes() or (), strict=False):
            stated = number(Over(slope, *operand.args[1:]), U=M, u=x)
            assert stated == pytest.approx(slopes[getattr(operand, "base", operand)], abs=1e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_the_conjugate_is_the_supremum(kind):
    """Fenchel's inequality holds wherever it is finite, with equality at each gradient."""
    atom, duals, _ = example(kind)
    conjugate, function = atom.conjugate(duals, c, SCOPE), DEFINITIONS[kind.__name__]
    drawn = list(points(kind, 8))
    for M, x in drawn:
        G, g = (WEIGHT * part for part in gradient(kind, M, x))
        assert residual(conjugate, V=G, v=g) < 1e-5
        best = np.sum(G * M) + np.sum(g * x) - WEIGHT * function(M, x)
        assert number(conjugate.value, V=G, v=g) == pytest.approx(best, abs=1e-5)
        for scale in -1.0, 0.6, 1.5:
            if residual(conjugate, V=scale * G, v=scale * g) < 1e-9:
                bound = number(conjugate.value, V=scale * G, v=scale * g)
                for size in 0.01, 1, 100:
                    gain = scale * size * (np.sum(G * M) + np.sum(g * x))
                    assert gain - WEIGHT * function(size * M, size * x) <= bound + 1e-4 * size


@pytest.mark.parametrize("kind", KINDS)
def test_the_epigraph_is_tight(kind):
    atom, _, _ = example(kind)
    unknowns = {"top": cp.Variable()}

    def new(*inner, symmetric=False):
        name = f"p{len(unknowns)}"
        unknowns[name] = cp.Variable((3,) * len(inner), symmetric=symmetric)
        return Entry(Symbol(name), *inner) if inner else Symbol(name)

    cones = atom.epigraph(Symbol("top"), new)
    ((M, x),) = points(kind, 1)

    def affine(array):
        zero = {name: np.zeros(each.shape) for name, each in unknowns.items()} | {"U": M, "u": x}
        whole = cp.Constant(base := number(array, **zero))
        for name, each in unknowns.items():
            for place in np.ndindex(each.shape):
                unit = np.zeros(each.shape)
                unit[place] = 1
                slope = number(array, **zero | {name: unit}) - base
                whole = whole + slope * (each[place] if place else each)
        return whole

    constraints = []
    for cone in cones:
        if cone.kind == "semidefinite":
            (matrix,) = cone.entries
            heights = [3 if axis else 1 for axis in matrix.axes]
            rows = (zip(row, heights, strict=True) for row in matrix.grid)
            blocks = [[cp.reshape(affine(b), (-1, w), "C") for b, w in row] for row in rows]
            constraints.append(cp.bmat(blocks) >> 0)
        else:
            indices = list(dict.fromkeys(i for e in cone.entries for i in free_indices(e)))
            parts = [affine(Over(e, *indices)) for e in cone.entries]
            constraints.append(cp.ExpCone(*parts) if parts[1:] else parts[0] >= 0)
    least = cp.Problem(cp.Minimize(unknowns["top"]), constraints).solve(cp.CLARABEL)
    assert least == pytest.approx(DEFINITIONS[kind.__name__](M, x), abs=1e-5)


@pytest.mark.parametrize("kind", [k for k in KINDS if example(k)[0].prox(c) is not None])
def test_the_prox_minimises(kind):
    atom, _, _ = example(kind)
    start, Z = (
        np.random.default_rng(2).normal(size=(3, 3)),
        cp.Variable((3, 3), symmetric=bool(kind.symmetric)),
    )
    start = 2 * (start + start.T if kind.symmetric else start)
    penalty = {"LogDeterminant": -cp.log_det(Z), "NormNuclear": cp.normNuc(Z)}[kind.__name__]
    cp.Problem(cp.Minimize(WEIGHT * penalty + cp.sum_squares(Z - start) / 2)).solve(cp.CLARABEL)
    assert number(Over(atom.prox(c), r, k), U=start) == pytest.approx(Z.value, abs=1e-3)

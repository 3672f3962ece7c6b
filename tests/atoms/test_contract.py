"""Every atom against the definitions of convexity, slope, conjugate, prox and epigraph."""

import itertools
import math
import random

import cvxpy as cp
import numpy as np
import pytest
from sympy import Rational, S, Symbol

from derive.algebra import POSITIVE, Entry, Facts, Index, evaluate, positions, upto
from derive.algebra.evaluate import COMPARISONS
from derive.atoms import (
    Abstract,
    MatrixInequality,
    NamedSet,
    QuadraticForm,
    Scope,
    all_atoms,
    analyse,
)
from derive.atoms.spectral import Spectral

j = Index("j", upto(2))
u, t, v, s, c = map(Symbol, "utvsc")
SCOPE = Scope(frozenset([u, t]), Facts().within(c, POSITIVE))
REDUCING = {"max", "norm_inf", "norm", "log_sum_exp", "norm_p", "neg_mean_of_entries"}
BINARY = {
    "Maximum",
    "RelativeEntropy",
    "ExponentialPerspective",
    "GeometricMean",
    "PowerPerspective",
}
PARAMETERS = {"HuberLoss": (Rational(3, 2),), "Pinball": (-S.Half, S(2)), "Entropy": (S(2),)}


PARAMETERS |= dict.fromkeys(["AbsolutePower", "NormP", "PowerPerspective"], (S(3),))
PARAMETERS |= {"Power": (Rational(5, 2), S.One)}


def example(kind):
    """The atom on two numbers or one, and its dual variables."""
    if kind.primitive in REDUCING:
        return kind((Entry(u, j),), (j,), PARAMETERS.get(kind.__name__, ())), [Entry(v, j)]
    if kind.__name__ in BINARY or kind.primitive == "quad_over_lin":
        return kind((u, t), parameters=PARAMETERS.get(kind.__name__, ())), [v, s]
    return kind((u,), parameters=PARAMETERS.get(kind.__name__, ())), [v]


# Those of matrices are in test_matrix_contract.py.
KINDS = [
    kind
    for kind in all_atoms()
    if kind not in (Abstract, NamedSet, QuadraticForm, MatrixInequality)
    and not (kind.symmetric or issubclass(kind, Spectral))
]
CONVEX = [kind for kind in KINDS if kind.convex]


def width(atom):
    return len(atom.operands) + len(atom.inner)


def named(atom, point, names="ut"):
    return {names[0]: list(point)} if atom.inner else dict(zip(names, point, strict=False))


def holds(relations, values, slack=0.0):
    return all(
        (
            abs(evaluate(r.residual, values, at)) <= slack
            if r.op == "="
            else COMPARISONS["<" if r.op in "<>" else "<="](evaluate(r.residual, values, at), slack)
        )
        for r in relations
        for at in positions(r.indices, values)
    )


def value(atom, point):
    values = named(atom, point)
    return float(evaluate(atom.value(), values)) if holds(atom.domain(), values) else math.inf


def points(atom, count, seed=0):
    rng = random.Random(seed)
    drawn = ([rng.uniform(-3, 3) for _ in range(width(atom))] for _ in itertools.count())
    return list(itertools.islice((p for p in drawn if value(atom, p) < 50), count))


def finite_slope(atom, point):
    steps = np.eye(len(point)) * 1e-6
    return [(value(atom, point + h) - value(atom, point - h)) / 2e-6 for h in steps]


def through_cones(atom):
    """The operands as CVXPY variables, a bound on the value, and the epigraph's constraints."""
    unknowns = {"u": cp.Variable(2) if atom.inner else cp.Variable(), "t": cp.Variable()}
    unknowns["top"] = cp.Variable()

    def new(*inner):
        name = f"p{len(unknowns)}"
        unknowns[name] = cp.Variable(2) if inner else cp.Variable()
        return Entry(Symbol(name), *inner) if inner else Symbol(name)

    def affine(expr, at):
        zero = {name: [0, 0] if x.shape else 0 for name, x in unknowns.items()}
        base = float(evaluate(expr, zero, at))
        result = cp.Constant(base)
        for name, x in unknowns.items():
            for k in range(x.size):
                unit = [int(k == 0), int(k == 1)] if x.shape else 1
                slope = float(evaluate(expr, zero | {name: unit}, at)) - base
                result = result + slope * (x[k] if x.shape else x)
        return result

    constraints = []
    for cone in atom.epigraph(Symbol("top"), new):
        if cone.kind == "second-order":
            head, *tails = cone.entries
            parts = [affine(e, at) for e in tails for at in positions(atom.inner_of(e), {})]
            constraints.append(cp.norm(cp.hstack(parts)) <= affine(head, {}))
            continue
        for at in positions(atom.inner, {}):
            parts = [affine(e, at) for e in cone.entries]
            if cone.kind == "power":
                constraints.append(cp.PowCone3D(*parts, float(cone.weight)))
                continue
            constraints.append(parts[0] >= 0 if len(parts) == 1 else cp.ExpCone(*parts))
    x = unknowns["u"] if atom.inner else cp.hstack([unknowns[n] for n in "ut"[: width(atom)]])
    return x, unknowns["top"], constraints


@pytest.mark.parametrize("kind", KINDS)
def test_its_own_value_is_recognised(kind):
    atom, _ = example(kind)
    form = analyse(atom.value(), SCOPE)
    assert [type(term.atom) for term in form.terms] == [kind]
    for point in points(atom, 5):
        assert evaluate(form.expr, named(atom, point)) == pytest.approx(value(atom, point))


@pytest.mark.parametrize("kind", CONVEX)
def test_convexity_monotonicity_and_slopes(kind):
    atom, _ = example(kind)
    for p, q in itertools.pairwise(map(np.array, points(atom, 30))):
        assert value(atom, (p + q) / 2) <= (value(atom, p) + value(atom, q)) / 2 + 1e-12
        slope = finite_slope(atom, p)
        for k, each in enumerate(slope):
            assert atom.monotonicity(0 if atom.inner else k, SCOPE) * each >= -1e-9
        if atom.slopes():
            places = list(positions(atom.inner, {}))
            stated = [evaluate(e, named(atom, p), at) for e in atom.slopes() for at in places]
            assert stated == pytest.approx(slope, rel=1e-5, abs=1e-6)


@pytest.mark.parametrize("kind", CONVEX)
def test_the_epigraph_is_tight(kind):
    atom, _ = example(kind)
    x, top, cones = through_cones(atom)
    for point in points(atom, 3):
        least = cp.Problem(cp.Minimize(top), [*cones, x == np.array(point)]).solve(cp.CLARABEL)
        assert least == pytest.approx(value(atom, point), rel=1e-5, abs=1e-6)


@pytest.mark.parametrize("kind", CONVEX)
def test_the_conjugate_is_the_supremum(kind):
    """On a grid through the ends of the domain, and at slopes of the atom."""
    atom, duals = example(kind)
    conjugate, weight = atom.conjugate(duals, c, SCOPE), 2.0
    x, top, cones = through_cones(atom)
    slope, reach = cp.Parameter(width(atom)), cp.Parameter()
    problem = cp.Problem(cp.Maximize(slope @ x - weight * top), [*cones, cp.abs(x) <= reach])
    grid = [-2.5, -1, 0, 1, 2, 3, 4, 5] if width(atom) == 1 else [-2, 0, 0.5, 2]
    slopes = [weight * np.array(finite_slope(atom, np.array(p))) for p in points(atom, 3)]
    for point in [*itertools.product(grid, repeat=width(atom)), *slopes]:
        values = named(atom, point, "vs") | {"c": weight}
        inside = holds(conjugate.domain, values, 1e-7 * (1 + max(np.abs(point)) ** 2))
        stated = float(evaluate(conjugate.value, values)) if inside else math.inf
        slope.value, reach.value = np.array(point, dtype=float), 30
        near = problem.solve(cp.CLARABEL)
        reach.value = 3000
        far = problem.solve(cp.CLARABEL)
        if math.isfinite(stated):
            assert far == pytest.approx(stated, abs=2e-3), point
        else:
            assert far > near + 1, point


@pytest.mark.parametrize("kind", [k for k in KINDS if example(k)[0].prox(c) is not None])
def test_the_prox_minimises(kind):
    atom, _ = example(kind)
    prox, rng = atom.prox(c), np.random.default_rng(0)
    for start in rng.uniform(-4, 4, (12, width(atom))):
        values = named(atom, start) | {"c": 0.7}
        best = np.array([evaluate(prox, values, at) for at in positions(atom.inner, {})], float)
        others = [0 * best, start, *(best + rng.normal(0, r, len(best)) for r in [0.01, 1] * 10)]
        costs = [0.7 * value(atom, z) + np.sum((z - start) ** 2) / 2 for z in [best, *others]]
        assert costs[0] <= min(costs) + 1e-12

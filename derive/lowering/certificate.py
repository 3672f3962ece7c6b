"""The formulas by which a solver judges a point: objectives, violations and repairs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from sympy import Add, Expr, S, Symbol

from derive.algebra import (
    Abs,
    Entry,
    Max,
    MaxOver,
    NuclearNorm,
    OfMatrix,
    Range,
    Relation,
    SpectralNorm,
    Sum,
    base_of,
    derivative,
    free_indices,
    fresh_index,
    is_matrix_inequality,
    substitute,
    symbols,
    walk,
)
from derive.algebra.nodes import Over, entry
from derive.atoms import Scope
from derive.duality.convexity import scope_of
from derive.lowering.arrays import blocks_of, joined, lower
from derive.lowering.forms import atoms_in, domains, lower_convex
from derive.problem import Problem
from derive_numeric import program
from derive_numeric.program import Array
from derive_numeric.specification import ArrayFunction, Step

_NO_FLOOR = program.negate(program.INFINITY)


def violations(problem: Problem, features: Range | None = None) -> list[Array]:
    """For each constraint and each domain, a call that measures how far it is from holding."""
    scope = scope_of(problem)
    relations = [*problem.constraints, *domains(problem)]
    return list(dict.fromkeys(_violation(relation, scope, features) for relation in relations))


def _violation(relation: Relation, scope: Scope, features: Range | None) -> Array:
    if is_matrix_inequality(relation):
        sizes = joined(blocks_of(relation.left, _magnitude_of_terms))
        return program.call(
            "negative_eigenvalues", joined(blocks_of(relation.left)), program.deferred(sizes)
        )
    array = lower_convex(relation.residual, relation.indices, scope, full=False)
    # Under a kernel a vector of feature space has a length, but no entries.
    array = program.reduce("norm", array, axes) if (axes := _on(relation, features)) else array
    array = array.args[0] if array.op == "transpose" and array.args[0].op == "add" else array
    terms = program.summands(array)
    scaled = _may_cancel(array) and not (features and any(n.ndim > 1 for n in array.walk()))
    size = [program.keyword("size", program.deferred(_magnitude(array)))] if scaled else []
    return program.call(
        "equality_residual" if relation.op == "=" else "inequality_residual", *terms, *size
    )


def _on(relation: Relation, features: Range | None) -> list[int]:
    return [k for k, index in enumerate(relation.indices) if index.range == features]


def _may_cancel(array: Array) -> bool:
    """Whether this is one sum, which is to be zero: then its terms give the scale."""
    if array.op in ("negate", "transpose", "multiply"):
        return _may_cancel(array.args[-1])
    return array.op in ("matmul", "sum")


def _magnitude_of_terms(array: Array) -> Array:
    return program.add(*map(_magnitude, program.summands(array)))


def _magnitude(array: Array) -> Array:
    if array.op == "negate":
        return _magnitude(array.args[0])
    if array.op in ("matmul", "sum", "multiply", "transpose"):
        return replace(array, args=tuple(map(_magnitude, array.args)))
    return array if array.op == "number" else program.elementwise("abs", array)


@dataclass(frozen=True)
class _Bounds:
    low: Array = _NO_FLOOR
    high: Array = program.INFINITY


def repair(problem: Problem, name: str, doc: str, movable: Sequence[str]) -> ArrayFunction | None:
    """Clip `movable` to their bounds; and if they are multipliers, fix what else is simple."""
    scope = scope_of(problem)
    relations = [*problem.constraints, *domains(problem)]
    bounds = {each: _bounds(problem, each, relations) for each in movable}
    steps = [step for each in movable if (step := _symmetrised(problem, each))]
    steps += [
        Step(each, program.call("clipped", program.name(each), found.low, found.high))
        for each, found in bounds.items()
        if found != _Bounds()
    ]
    multipliers = [each for each in movable if problem.quantities[each].role == "multiplier"]
    for relation in problem.constraints:
        if relation.op == "=" and scope.affine(relation.residual):
            free = (each for each in multipliers if not problem.quantities[each].structure)
            moves = (_balance(relation, each, bounds[each], problem) for each in free)
            steps += [move for move in moves if move]
    if multipliers == list(problem.variables):
        steps += _rescaling(problem)
    if not steps:
        return None
    moved = {step.target: program.name(step.target) for step in steps if step.target in movable}
    return ArrayFunction(name, doc, moved, steps=tuple(steps))


def _symmetrised(problem: Problem, name: str) -> Step | None:
    if not problem.quantities[name].structure:
        return None
    parts = (problem.objective, *(c.residual for c in problem.constraints))
    atoms = (atom for part in parts for atom in atoms_in(part, scope_of(problem)))
    if any(
        a.primitive == "matrix_fraction" and base_of(a.operands[1]) == Symbol(name) for a in atoms
    ):
        # Its best matrix may be singular, where rounding would decide the value.
        return Step(
            name, program.call("nearest_semidefinite", program.name(name), program.number(1e-10))
        )
    matrices = (c.left.args for c in problem.constraints if is_matrix_inequality(c))
    is_held = any(not rest and base_of(first.body) == Symbol(name) for first, *rest in matrices)
    function = "nearest_semidefinite" if is_held else "symmetric_part"
    return Step(name, program.call(function, program.name(name)))


def _occurrences(expr: Expr, name: str) -> set[Expr]:
    entries = {node for node in walk(expr) if isinstance(node, Entry) and node.base.name == name}
    return entries or {Symbol(name)} & set(symbols(expr))


def _sides(relation: Relation) -> Iterator[Expr]:
    """Expressions that are at most zero; |u| <= c and its maximum over an index give two."""
    small, large = (relation.left, relation.right)[:: -1 if relation.op[0] == ">" else 1]
    small = small.body if isinstance(small, MaxOver) else small
    if relation.op != "=":
        lower_sides = (small.args[0], -small.args[0]) if isinstance(small, Abs) else (small,)
        yield from (side - large for side in lower_sides)


def _bounds(problem: Problem, name: str, relations: Sequence[Relation]) -> _Bounds:
    scope = scope_of(problem)
    found: dict[int, dict[Array, None]] = {1: {}, -1: {}}
    for side in (side for relation in relations for side in _sides(relation)):
        if not scope.affine(side) or symbols(side) & scope.unknowns != {Symbol(name)}:
            continue
        target, *others = _occurrences(side, name)
        indices = target.args[1:]
        if others or set(indices) != set(free_indices(side)) or len(set(indices)) < len(indices):
            continue
        if any(isinstance(node, Sum) and scope.varies(node) for node in walk(side)):
            continue
        at_zero, at_one = (substitute(side, {Symbol(name): Over(k, *indices)}) for k in (0, 1))
        slope = (at_one - at_zero).expand()
        if problem.facts.nonzero(slope) and (sign := problem.facts.sign(slope)):
            found[sign][lower(-at_zero / slope, indices, full=False)] = None
    bounds = _Bounds()
    for sign, field, tightest in (-1, "low", "maximum"), (1, "high", "minimum"):
        for k, array in enumerate(found[sign]):
            array = program.elementwise(tightest, getattr(bounds, field), array) if k else array
            bounds = replace(bounds, **{field: array})
    return bounds


def _balance(relation: Relation, name: str, bounds: _Bounds, problem: Problem) -> Step | None:
    """Fix an equality through a multiplier of which each entry stands in one of its rows only."""
    occurrences = _occurrences(relation.residual, name)
    patterns = {
        tuple(i if i in relation.indices else None for i in e.args[1:]) for e in occurrences
    }
    if len(patterns) != 1:
        return None
    (pattern,) = patterns
    rows = [i for i in pattern if i]
    if set(rows) != set(relation.indices) or len(rows) > len(relation.indices):
        return None
    axes = problem.quantities[name].axes
    indices = [i or fresh_index(axis) for i, axis in zip(pattern, axes, strict=True)]
    slope = lower(derivative(relation.residual, entry(Symbol(name), *indices)), indices, full=False)
    along = tuple(k for k, i in enumerate(pattern) if not i)
    axis = [program.keyword("axis", program.literal(along))] if rows else []
    residual = lower(relation.residual, rows)
    arguments = program.name(name), slope, residual, bounds.low, bounds.high, *axis
    return Step(name, program.call("balance", *arguments))


def _rescaling(dual: Problem) -> list[Step]:
    """Scale all multipliers down until each bound on a norm holds."""
    scope, factors = scope_of(dual), []
    for relation in dual.constraints:
        size = Add(*(term for term in Add.make_args(relation.residual) if scope.varies(term)))
        bound, degree = size - relation.residual, _homogeneity(size, scope)
        if relation.op == "=":
            if bound != 0:
                return []
        elif degree and bound != 0 and dual.facts.nonnegative(bound) and _couples(size, scope):
            sides = (lower_convex(side, relation.indices, scope, False) for side in (size, bound))
            factors.append(program.power(program.call("shrinkage", *sides), lower(1 / S(degree))))
    if not factors:
        return []
    name = next(name for name in ("scale", "scale_of_all") if name not in dual.quantities)
    least = factors[0] if len(factors) == 1 else program.call("min", *factors)
    scaled = (program.multiply(program.name(name), program.name(v)) for v in dual.variables)
    return [Step(name, least), *map(Step, dual.variables, scaled)]


def _couples(size: Expr, scope: Scope) -> bool:
    """Whether this is a norm of several entries, and so beyond clipping."""
    several = len(symbols(size) & scope.unknowns) > 1
    return not scope.affine(size) and (several or size.has(Sum, OfMatrix))


def _homogeneity(expr: Expr, scope: Scope) -> Expr | None:
    """The p for which scaling the unknowns by t > 0 scales `expr` by t^p."""
    if not scope.varies(expr):
        return S.Zero
    if isinstance(expr, Symbol | Entry):
        return S.One
    if isinstance(expr, Sum | MaxOver):
        return _homogeneity(expr.body, scope)
    if isinstance(expr, SpectralNorm | NuclearNorm):
        return _homogeneity(expr.matrix.body, scope)
    each = [_homogeneity(arg, scope) for arg in expr.args if arg != 0]
    if None in each:
        return None
    if expr.is_Mul:
        return Add(*each)
    if expr.is_Pow and expr.exp.is_positive:
        return each[0] * expr.exp
    return each[0] if isinstance(expr, Add | Abs | Max) and len(set(each)) == 1 else None

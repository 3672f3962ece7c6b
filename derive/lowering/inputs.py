"""What a solver asks of its data: shapes and assumptions."""

from __future__ import annotations

import re
from collections.abc import Iterator

from sympy import Basic, Expr, Mul, Symbol, log

from derive.algebra import (
    Cases,
    Entry,
    Facts,
    MaxOver,
    Range,
    Relation,
    Sum,
    is_matrix_inequality,
    symbols,
    walk,
)
from derive.duality.convexity import scope_of
from derive.errors import InputError
from derive.lowering.arrays import blocks_of, joined, lower
from derive.lowering.forms import atoms_in
from derive.problem import Problem, Quantity
from derive_numeric import program
from derive_numeric.printing import python
from derive_numeric.program import Array
from derive_numeric.specification import Input

_OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "!=": "=="}


def parts_of(problem: Problem) -> list[Expr]:
    return [problem.objective, *(side for c in problem.constraints for side in (c.left, c.right))]


def used_data(problem: Problem) -> list[Quantity]:
    """The data that occur in the problem: matrices first, and otherwise as the text has them."""
    used = frozenset().union(*map(symbols, parts_of(problem)))
    axes = {axis for q in problem.quantities.values() if q.symbol in used for axis in q.axes}
    data = [
        q
        for q in problem.having("data")
        if q.symbol in used or (q.encoding == "lengths" and q.target in axes)
    ]
    return sorted(data, key=lambda quantity: -len(quantity.axes))


def used_sizes(problem: Problem) -> list[str]:
    """The sizes on which the problem depends, as a range's end or as a number."""
    nodes = [node for part in parts_of(problem) for node in walk(part)]
    ranges = [node.range for node in nodes if hasattr(node, "range")]
    ranges += [axis for name in problem.variables for axis in problem.quantities[name].axes]
    used = set(nodes).union(*(symbols(r.first) | symbols(r.last) for r in ranges))
    shaped = (
        s
        for q in used_data(problem)
        for axis in q.axes
        for s in sorted(symbols(axis.size), key=str)
    )
    ordered = dict.fromkeys([*shaped, *(quantity.symbol for quantity in problem.having("size"))])
    return [size.name for size in ordered if size in used]


def free_sizes(problem: Problem) -> tuple[str, ...]:
    """The sizes that no shape of the data gives."""
    shaped = {s.name for q in used_data(problem) for axis in q.axes for s in symbols(axis.size)}
    return tuple(name for name in used_sizes(problem) if name not in shaped)


def as_input(quantity: Quantity) -> Input:
    axes = tuple(as_axis(axis, quantity) for axis in quantity.axes)
    shape = " x ".join(f"({axis})" if " " in str(axis) else str(axis) for axis in axes)
    kind = ("a number", f"a vector of length {shape}", f"a matrix, {shape}", f"an array, {shape}")
    return Input(quantity.name, axes, _encoded_as(quantity) or kind[min(len(axes), 3)])


def _encoded_as(quantity: Quantity) -> str:
    if quantity.is_mask:
        members = ("positions", "pairs of positions", "tuples of positions")
        what = members[min(2, len(quantity.axes) - quantity.shown - 1)]
        default = "; by default, all" if quantity.encoding == "optional set" else ""
        return f"a list of {'lists of ' * quantity.shown}{what} from 0{default}"
    if quantity.encoding == "position":
        return "positions from 0" if quantity.axes else "a position from 0"
    if quantity.encoding == "lengths":
        return "the size of each block, unless the blocks themselves show it"
    return "" if quantity.value is None else "by default, the entries that the problem writes out"


def as_axis(axis: Range, quantity: Quantity) -> str | int:
    offset, size = axis.size.as_coeff_Add()
    if size == 0:
        return int(offset)
    if not isinstance(size, Symbol):
        raise InputError(
            f"a solver cannot yet work out sizes from the length {axis.size} of {quantity.name}",
            hint="Give that length a letter of its own.",
        )
    return f"{size} {'+' if offset > 0 else '-'} {abs(offset)}" if offset else size.name


def plain(array: Array) -> str:
    """A formula for a message, with `lambda` for `lambda_`."""
    return re.sub(r"(?<=\w)_\b", "", python(array))


def relation_text(relation: Relation) -> str:
    if is_matrix_inequality(relation):
        kind = "definite" if relation.op == ">" else "semidefinite"
        return f"{plain(joined(blocks_of(relation.left)))} positive {kind}"
    sides = (lower(side, relation.indices, full=False) for side in (relation.left, relation.right))
    return f" {relation.op} ".join(map(plain, sides))


def checked_assumptions(problem: Problem) -> list[Relation]:
    """The assumptions that speak only of what the solver is given."""
    given = {q.symbol for q in used_data(problem)} | set(map(Symbol, used_sizes(problem)))
    implied = (each for part in parts_of(problem) for each in _domains(part))
    unproved = (each for each in implied if not _follows(each, problem.facts))
    every = dict.fromkeys([*problem.assumptions, *unproved])
    return [each for each in every if symbols(each.residual) <= given]


def _domains(expr: Basic, beside: frozenset[Symbol] = frozenset()) -> Iterator[Relation]:
    """What logarithms, roots and divisors ask of their arguments. `beside` is in other factors."""
    if isinstance(expr, log):  # u log u is 0 at u = 0
        yield Relation(expr.args[0], ">=" if beside & symbols(expr) else ">")
    elif expr.is_Pow and expr.exp.is_number and not expr.exp.is_Integer:
        yield Relation(expr.base, ">" if expr.exp.is_negative else ">=")
    elif expr.is_Pow and expr.exp.is_negative:
        yield Relation(expr.base, "!=")
    for arg in () if isinstance(expr, Cases) else expr.args:
        yield from _domains(arg, symbols(expr / arg) if expr.is_Mul else frozenset())


def _follows(sign: Relation, facts: Facts) -> bool:
    proves = {">": facts.positive, ">=": facts.nonnegative, "!=": facts.nonzero}[sign.op]
    return proves(sign.left)


def assumptions(problem: Problem) -> dict[str, Array]:
    """Each assumption in words, and where the data break it."""
    faults = {relation_text(each): _fault(each) for each in checked_assumptions(problem)}
    maxima = (n for part in parts_of(problem) for n in walk(part) if isinstance(n, MaxOver))
    for size in (i.range.size for node in maxima for i in node.indices if symbols(i.range.size)):
        faults[f"{size} > 0"] = _fault(Relation(size, ">"))  # nothing has no largest entry
    for quantity in used_data(problem):
        faults.update(_declared_faults(problem, quantity))
    return faults


def _fault(relation: Relation) -> Array:
    if is_matrix_inequality(relation):
        kind = program.literal("definite" if relation.op == ">" else "semidefinite")
        return program.call("spectrum_fault", joined(blocks_of(relation.left)), kind)
    left, right = (lower(side, relation.indices, False) for side in (relation.left, relation.right))
    computed = any(node.op in ("sum", "matmul", "norm") for a in (left, right) for node in a.walk())
    if relation.op == "=":
        return program.call("differ", left, right)
    fault = program.elementwise(_OPPOSITE[relation.op], left, right)
    if computed and relation.op in ("<=", ">="):  # a sum may miss its bound by rounding
        return program.elementwise("&", fault, program.call("differ", left, right))
    return fault


def _declared_faults(problem: Problem, quantity: Quantity) -> Iterator[tuple[str, Array]]:
    name, indices = quantity.name, problem.indices(quantity.name)
    array = lower(problem.entry(name), indices)
    if quantity.members and not quantity.is_mask:
        members = [lower(member) for member in sorted(quantity.members)]
        text = f"{name} in {{{', '.join(map(python, members))}}}"
        yield text, program.call("outside", array, *members)
    if structure := quantity.structure:
        more = "" if structure == "symmetric" else f" and positive {structure}"
        fault = program.call("spectrum_fault", array, program.literal(structure))
        yield f"that {name} is symmetric{more}", fault


def undeclared_labels(problem: Problem) -> tuple[str, ...]:
    """Vectors of no stated sign that multiply a row's score inside a loss or an inequality."""
    scope = scope_of(problem)
    places = [c.residual for c in problem.constraints if c.op != "="]
    places += [u for atom in atoms_in(problem.objective, scope) for u in atom.operands]
    found = set()
    for node in (node for place in places for node in walk(place) if isinstance(node, Mul)):
        if any(isinstance(part, Sum) and scope.varies(part) for part in walk(node)):
            vectors = (f for f in node.args if isinstance(f, Entry) and len(f.indices) == 1)
            signless = (f for f in vectors if problem.facts.sign(f) is None and not scope.varies(f))
            found |= {f.base.name for f in signless if _is_margin(node, f, problem)}
    return tuple(q.name for q in used_data(problem) if q.name in found and not q.members)


def _is_margin(product: Expr, label: Entry, problem: Problem) -> bool:
    """Whether the label's index also picks the row of a data matrix in the product."""
    entries = (node for node in walk(product) if isinstance(node, Entry))
    rows = (e for e in entries if len(e.indices) == 2 and e.base not in problem.unknowns)
    return any(row.indices[0] == label.indices[0] for row in rows)

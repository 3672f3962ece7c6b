"""How users give the data that are not plain arrays, and which data are bounds."""

from __future__ import annotations

from typing import Any

from sympy import Add, Mul, Symbol

from derive.algebra import Entry, base_of, mentions
from derive.lowering.inputs import as_axis, used_data, used_sizes
from derive.problem import Problem


def encodings_of(problem: Problem) -> dict[str, tuple[Any, ...]]:
    """As `read_encoded` takes them."""
    found: dict[str, tuple[Any, ...]] = {}
    for q in used_data(problem):
        if q.value is not None:
            rows = [[int(x) if x.is_Integer else float(x) for x in row] for row in q.value.tolist()]
            found[q.name] = "written", rows if q.axes[1:] else [x for (x,) in rows]
        elif q.is_mask:
            found[q.name] = q.encoding, q.shown
        elif q.target:
            found[q.name] = q.encoding, as_axis(q.target, q), int(q.target.first)
    sets = (name for name in used_sizes(problem) if problem.quantities[name].encoding)
    return found | dict.fromkeys(sets, ("axis",))


def ragged_in(problem: Problem) -> dict[str, tuple[str, int]]:
    """For each symbol with blocks of unequal sizes: the name of these sizes, and their axis."""
    return {
        q.name: (lengths.name, q.axes.index(lengths.target))
        for lengths in problem.having("data")
        if lengths.encoding == "lengths"
        for q in problem.quantities.values()
        if lengths.target in q.axes[1:] and q.axes[0] == lengths.axes[0]
    }


def bounds_of(problem: Problem) -> dict[str, int]:
    """The data that only bound something, from above (1) or from below (-1)."""
    sides: dict[str, set[int | None]] = {}
    for constraint in problem.constraints:
        for term in Add.make_args(constraint.residual):
            for q in (q for q in used_data(problem) if mentions(term, [q.symbol])):
                own = [
                    f
                    for f in Mul.make_args(term)
                    if isinstance(f, Symbol | Entry) and base_of(f) == q.symbol
                ]
                is_plain = (
                    own
                    and constraint.op != "="
                    and not mentions(term / own[0], [q.symbol, *problem.unknowns])
                )
                sides.setdefault(q.name, set()).add(
                    problem.facts.sign(-term / own[0]) if is_plain else None
                )
    return {
        name: side
        for name, (side, *others) in sides.items()
        if side and not others and not problem.quantities[name].encoding
        if not mentions(problem.objective, [Symbol(name)])
    }

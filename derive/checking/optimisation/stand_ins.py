"""A convex function in the place of one that the text knows by name only."""

from __future__ import annotations

import itertools
from functools import lru_cache

from sympy import Add, Basic, Expr, Rational, S, Symbol

from derive.algebra import (
    Apply,
    Index,
    Over,
    derivative,
    entry,
    opened,
    rebuild,
    substitute,
    total,
    walk,
)


@lru_cache(20_000)
def concrete(expr: Basic) -> Expr:
    """`expr` with a stand-in for each such function."""
    if not expr.args:
        return expr
    expr = rebuild(expr, concrete)
    if not isinstance(expr, Apply):
        return expr
    value = _stand_in(expr)
    for k, *indices in expr.partials:
        value = derivative(value, entry(Symbol(f"#u{k}"), *indices))
    return substitute(value, {Symbol(f"#u{k}"): u for k, u in enumerate(expr.operands)})


def _centre(name: str) -> int:
    return sum(name.encode()) % 5 + 1


def _stand_in(call: Apply) -> Expr:
    """Each member of a family such as g_i is a ball near the origin; other minima lie outside."""
    family = [u for u in call.operands if isinstance(u, Index)]
    squares, sums = [], []
    for k, operand in enumerate(call.operands):
        if operand not in family:
            indices = opened(operand)[1] if isinstance(operand, Over) else ()
            u, place = entry(Symbol(f"#u{k}"), *indices), Add(k, *indices)
            centre = place * _centre(call.name)
            centre = (
                (centre % 3 if centre.is_number else place - Add(*family)) if family else centre
            )
            scale = Rational(1, _centre(call.name) + 2) if family else S.One
            squares.append(total((u - scale * centre - int(not family)) ** 2, *indices))
            sums.append(total(u, *indices))
    return Add(*squares) + (-3 if family else Add(*sums) ** 2 / 2 + _centre(call.name))


def described(*exprs: Expr) -> dict[str, str]:
    """The stand-ins of these expressions, for a counterexample."""
    calls = {n.name: n for expr in exprs for n in walk(expr) if isinstance(n, Apply)}
    return {name: _in_words(_stand_in(call)) for name, call in calls.items()}


def _in_words(value: Expr) -> str:
    bound = (i for node in walk(value) if isinstance(node, Over) for i in node.indices)
    letters = zip(dict.fromkeys(bound), itertools.cycle("pqrs"))
    text = str(value.xreplace({index: Index(x, index.range) for index, x in letters}))
    return text.replace("#u0", "u").replace("#", "").replace("**", "^").replace("Sum", "sum")

"""What authors assume without saying, or say in words only."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from sympy import Expr, Mul, S, Tuple

from derive.algebra import Abs, Max, Relation, Sum, symbols, walk
from derive.checking.meaning import Meaning
from derive.problem import Problem, Quantity
from derive.syntax import nodes as syntax
from derive.syntax.nodes import Name, args_of


def customary(
    meaning: Meaning, unknowns: Collection[str], real: Collection[str]
) -> tuple[Problem, tuple[str, ...]]:
    """The setting with these assumptions, and a phrase for each. `real` symbols are no labels."""
    setting, said, changed = meaning.setting, [], []
    whole = Tuple(*(Tuple(r.left, r.right) for some in meaning.relations for r in some))
    typed = [each for node in meaning.reading.nodes for each in syntax.walk(node)]
    turned = {a.name for e in typed for a in args_of(e, "T", "prime") if isinstance(a, Name)}
    assumptions = list(setting.assumptions)
    for q in setting.having("data"):
        name = q.spelling.latex
        if q.name in unknowns or q.members or q.symbol not in symbols(whole):
            continue
        if len(q.axes) == 2 and q.axes[0] == q.axes[1]:
            if q.structure != "definite" and (q.structure or q.name not in turned):
                changed.append(replace(q, structure="definite"))
                said.append(f"{name} is symmetric and positive definite")
        elif not q.axes and not setting.facts.sign(q.symbol) and _is_weight(q, whole):
            assumptions.append(Relation(q.symbol, ">"))
            said.append(f"{name} > 0")
        elif (
            q.name in {"y", "t"} - set(real)
            and len(q.axes) < 2
            and not setting.facts.sign(q.symbol)
            and (members := _labels(q, whole, unknowns))
        ):
            changed.append(replace(q, members=members))
            said.append(f"{name} is {members[0]} or {members[1]}")
    return replace(setting.with_quantities(*changed), assumptions=tuple(assumptions)), tuple(said)


def _is_weight(quantity: Quantity, whole: Expr) -> bool:
    letter = quantity.spelling.letter
    if any(isinstance(n, Abs | Max) and quantity.symbol in n.args for n in walk(whole)):
        return letter in ("lambda", "delta", "C")  # |t| has a point only if t may be negative
    return len(letter) > 1 or letter.isupper() or letter in "cmnt"


def _labels(y: Quantity, whole: Expr, unknowns: Collection[str]) -> tuple[Expr, ...]:
    """Labels are 0 and 1 where 1 - y occurs, and signs where y is a factor of an unknown."""

    def is_y(node: Expr) -> bool:
        return not node.is_Add and not isinstance(node, Sum) and symbols(node) == {y.symbol}

    nodes = list(walk(whole))
    if any(n.is_Add and len(n.args) == 2 and n.args[0] == 1 and is_y(n.args[1]) for n in nodes):
        return S.Zero, S.One
    for factors in (node.args for node in nodes if isinstance(node, Mul)):
        if any(map(is_y, factors)) and {s.name for s in symbols(Tuple(*factors))} & set(unknowns):
            return -S.One, S.One
    return ()

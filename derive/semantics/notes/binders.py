"""What a sum or an optimum runs over: indices, the values of symbols, or variables."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from derive.semantics import conventions
from derive.semantics.notes.dots import with_runs
from derive.semantics.notes.trees import (
    bare,
    is_zero,
    number,
    op,
    relation,
    replaced,
    symbol,
    symbols_in,
    unbracketed,
)
from derive.semantics.passages.statements import listed_items
from derive.semantics.patterns.declarations import declarations_in
from derive.syntax.binders import binders_of
from derive.syntax.nodes import (
    Chain,
    Name,
    Node,
    Op,
    Optimum,
    Quantifier,
    Reduce,
    args_of,
    is_op,
    plain_letter,
    rebuild,
)

if TYPE_CHECKING:
    from derive.semantics.notes.desugaring import Desugarer


def _bounds_of_variables(tests: Sequence[Chain]) -> list[Chain]:
    """With nothing under the word, in inf {f(x) : x in X}, if each test names one variable."""
    return list(tests) if all(isinstance(each.parts[0], Name) for each in tests) else []


def _apart(under: Sequence[Node]) -> list[Node]:
    """Letters side by side are a list, but a product in a constraint is not."""
    return [each for item in under for each in args_of(item, "cdot") or (item,)]


def _as_constraints(test: Chain) -> list[Chain]:
    declared = declarations_in(test)
    if not declared or any(each.whole for each in declared):
        return [test]
    return [bound for each in declared for bound in (*each.inequalities, *each.cone)]


def primed_letter(node: Node) -> Name | None:
    """j' as an index."""
    letter = plain_letter(args_of(node, "prime")[0]) if is_op(node, "prime") else ""
    return symbol(letter + "'", node.span) if letter else None


def reduction(desugarer: Desugarer, node: Reduce) -> Node:
    found = rebuild(node, desugarer.meaning)
    if is_op(found.body, "row"):  # each row of a matrix with dots
        return replace(found, body=with_runs(op("matrix", found.body)))
    letters = [letter for each in node.over for letter in each.letters]
    if node.name == "sum" and node.over and node.over[0].span == node.body.span:
        elsewhere = replaced(desugarer.formula, lambda n: number(0, n.span) if n is node else None)
        own = [x for x in found.body.indices if x not in (*elsewhere.indices, *letters)]
        more = (Quantifier(node.span, (x,)) for x in own if x in desugarer.notation.indices)
        return replace(found, over=(*found.over, *more))
    values = {name.name for name in symbols_in(found.body) if not name.subscripts}
    values |= {name.name for name in symbols_in(found.body) if name.name in letters}
    has_range = any(each.last for each in node.over)
    is_over_values = letters and set(letters) <= values - set(found.body.indices)
    is_over_values = is_over_values and not (has_range or set(letters) & conventions.INDICES)
    if not is_over_values or node.name != "sum" or any(t.ops != ("in",) for t in node.conditions):
        return found
    variables: list[Node] = [symbol(letter, node.span) for letter in letters]
    for test in node.conditions[:1]:
        variables = [relation(each, "in", test.parts[1]) for each in variables]
    return Op(node.span, "total", (found.body, *variables))


def total(desugarer: Desugarer, node: Op) -> Node:
    """A sum over a primed index, or over the values of symbols."""
    body, listed, *last = node.args
    body, items = desugarer.meaning(body), listed_items(listed.children)
    lettered = [replaced(item, primed_letter) for item in items]
    binders = binders_of(lettered, last[0] if last else None, body)
    if binders and {x for each in binders[0] for x in each.letters} <= set(body.indices):
        return Reduce(node.span, "sum", *binders, body)
    whole = (bare(symbols_in(each)[0]) if isinstance(each, Reduce) else each for each in items)
    return Op(node.span, "total", (body, *map(desugarer.meaning, whole)))


def optimum(desugarer: Desugarer, node: Optimum) -> Node:
    body, items = desugarer.meaning(node.body), listed_items(_apart(node.under))
    if inside := args_of(unbracketed(body), "setof"):
        body, items = inside[0], [*items, *inside[1:]]
    items = [desugarer.meaning(each) for each in items if not isinstance(each, Quantifier)]
    lone = [bare(symbols_in(e)[0]) if isinstance(e, Reduce) else e for e in items]
    variables = [each for each in lone if isinstance(each, Name)]
    tests = [each for each in items if isinstance(each, Chain)]
    for test in tests[: len(node.under)] or _bounds_of_variables(tests):
        sides = test.parts[1:2] if test.ops[1:] else test.parts[: 1 + is_zero(test.parts[0])]
        new = [each for each in sides if isinstance(each, Name)]
        whole = {each.name for each in variables if each.indices or not each.subscripts}
        variables += [each for each in new if each.name not in whole and each not in variables]
    if not variables and tests and node.under:  # as under sup over ‖x‖ <= 1
        variables = (
            [bare(each) for each in symbols_in(tests[0].parts[0])[:1]]
            if len({n.name for n in tests[0].symbols}) == 1
            else []
        )
    constraints = [each for test in tests for each in _as_constraints(test)]
    under = (Op(node.span, "row", tuple(variables)), *constraints)
    return replace(node, body=body, under=under)

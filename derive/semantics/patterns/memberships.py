"""A constraint `u in C` as equations and inequalities, where the text says what C is."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from sympy import S

from derive.errors import InputError
from derive.problem import Spelling
from derive.semantics.patterns.declarations import declarations_in
from derive.semantics.patterns.definitions import Definition, definition_in
from derive.semantics.patterns.ranges import run_of
from derive.syntax.nodes import (
    Chain,
    Name,
    Node,
    Number,
    Op,
    Quantifier,
    args_of,
    is_op,
    rebuild,
    walk,
)

WRITE_IT_OUT = "Write the set out as equations and inequalities."


def defined_sets(nodes: Sequence[Node]) -> dict[str, Definition]:
    r"""The first of `C = \{x : ...\}` or `J = \{1, ..., n\}` for each name."""
    found = (definition_in(node) for node in reversed(nodes))
    return {d.head.name: d for d in found if d and (is_op(d.body, "setof") or run_of(d.body))}


def counted_sets(nodes: Sequence[Node]) -> dict[str, Definition]:
    r"""The sets that are named by their size.

    Beside a sum up to J, `j \in J` is short for `j \in [J]`.
    """
    ends = (each.last for node in nodes for each in walk(node) if isinstance(each, Quantifier))
    names = (end for end in ends if isinstance(end, Name) and not end.subscripts)
    return {name.name: Definition(name, (), Op(name.span, "[", (name,))) for name in names}


def with_sets(node: Node, sets: Mapping[str, Definition]) -> Node:
    """With each set's definition in the place of its name."""
    node = rebuild(node, lambda child: with_sets(child, sets)) if sets else node
    if not isinstance(node, Chain) or node.ops[-1] not in ("in", "notin"):
        return node
    of = node.parts[-1]
    known = sets.get(of.name) if isinstance(of, Name) else None
    if not known or not isinstance(of, Name) or known.parameters:
        return node
    is_alike = known.head.subscripts == of.subscripts
    body = known.body if is_alike else args_of(known.applied(of, ()), "(")[0]
    return replace(node, parts=(*node.parts[:-1], body))


def spelt_out(chain: Node, simplices: Collection[str]) -> list[Node]:
    """The relations that a membership stands for.

    A set that is known only by its name leaves an Op "member".
    """
    if not isinstance(chain, Chain) or "in" not in chain.ops:
        return [chain]
    if chain.ops != ("in",):
        links = (Chain(chain.span, (a, b), (op,)) for a, op, b in chain.links())
        return [each for link in links for each in spelt_out(link, simplices)]
    (member, of), span = chain.parts, chain.span
    if parts := args_of(of, "cap"):
        return [
            c for part in parts for c in spelt_out(replace(chain, parts=(member, part)), simplices)
        ]
    if isinstance(of, Op) and of.name == "setof":
        return [c for test in _conditions(member, of) for c in spelt_out(test, simplices)]
    declared = declarations_in(replace(chain, parts=(Name(span, Spelling("u")), of)))
    if declared and not (declared[0].whole or declared[0].structure):
        return [Chain(span, (member, end), (op,)) for op, end in declared[0].bounds]
    if declared and declared[0].cone:
        return [Chain(span, (member, each.parts[1]), each.ops) for each in declared[0].cone]
    name = (args_of(of, "^") or (of,))[0]
    if declared or not isinstance(name, Name):
        raise InputError("this set is not supported", of.span, WRITE_IT_OUT)
    if name.spelling.letter in simplices:
        whole = Op(span, "*", (Op(span, "T", (Op(span, "ones"),)), member))
        zero, one = Number(span, S.Zero), Number(span, S.One)
        return [Chain(span, (whole, one), ("=",)), Chain(span, (member, zero), (">=",))]
    return [Op(span, "member", (name, *(args_of(member, "(") or (member,))))]


def _conditions(member: Node, of: Op) -> list[Node]:
    """Those of a set's description, said of `member`."""
    typical, *tests = of.args
    if isinstance(typical, Chain):
        typical, tests = typical.parts[0], [typical, *tests]
    dummies, values = (args_of(each, "(") or (each,) for each in (typical, member))
    names = tuple(each for each in dummies if isinstance(each, Name))
    if len(names) != len(dummies) or len(names) != len(values):
        raise InputError("this set is not supported", of.span, WRITE_IT_OUT)
    head = Name(of.span, Spelling("C"))
    return [args_of(Definition(head, names, test).applied(head, values), "(")[0] for test in tests]

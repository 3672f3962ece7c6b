"""Prove an identity for all sizes, by the canonical form of the algebra."""

from __future__ import annotations

from dataclasses import replace

from derive.algebra import Entry, derivative, equal
from derive.checking.binding import Bound
from derive.errors import InputError
from derive.semantics.elaboration.expressions import Elaborator
from derive.semantics.elaboration.indexing import Indices
from derive.semantics.elaboration.indexing import SymbolFacts as Known
from derive.semantics.elaboration.sizes import Sizes
from derive.semantics.elaboration.tensors import Tensor
from derive.semantics.patterns.ranges import for_all
from derive.syntax.nodes import Derivative, Name, Node, args_of, rebuild, walk

NODES = 120  # with the definitions put in; the canonical form of more may take long


class _WithDerivatives(Elaborator):
    def compound(self, node: Node, indices: Indices) -> Tensor:
        if not isinstance(node, Derivative):
            return super().compound(node, indices)
        if len(node.by) != 1 or node.order != 1 or not isinstance(node.by[0], Name):
            raise InputError("only a first derivative by a symbol is proved")
        value, by = self.scalar(node.body, indices), self.tensor(node.by[0], indices)
        if not (by.body.is_Symbol or isinstance(by.body, Entry)):
            raise InputError("only a derivative by a whole axis is proved")
        return replace(by, body=derivative(value, by.body))


def is_proved(bound: Bound) -> bool:
    symbols, budget = bound.symbols, [NODES]
    if bound.link.ops != ("=",) or bound.hypotheses or symbols.dependents:
        return False

    def expanded(node: Node) -> Node:
        head, *arguments = args_of(node, "call") or (node,)
        defined = symbols.definitions.get(head.name) if isinstance(head, Name) else None
        budget[0] -= 1
        if budget[0] < 0:
            raise InputError("too long to prove")
        if defined and isinstance(head, Name):
            return expanded(defined.applied(head, tuple(arguments[: len(defined.parameters)])))
        return node if isinstance(node, Name) else rebuild(node, expanded)

    try:
        claim = for_all(
            expanded(bound.link), (*bound.claim.over, *bound.claim.conditions), symbols.running
        )
        if any(
            isinstance(each, Derivative) and not isinstance(by, Name)
            for each in walk(claim)
            for by in getattr(each, "by", ())
        ):
            return False
        known, sizes = Known(symbols.ranks, sizes=symbols.sizes), Sizes({})
        _WithDerivatives(known, sizes).statement(claim)
        sizes.settle({}, symbols.ranks)
        relations = _WithDerivatives(known, sizes).statement(claim)
        return all(equal(relation.left, relation.right) for relation, _ in relations)
    except (InputError, NotImplementedError):
        return False

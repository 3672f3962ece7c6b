"""Prove a claim that has held on instances for all sizes, by the canonical form of the algebra."""

from __future__ import annotations

from dataclasses import replace

from derive.algebra import Entry, derivative, equal
from derive.checking.evidence.trials import Trial
from derive.errors import InputError
from derive.semantics.elaboration.expressions import Elaborator
from derive.semantics.elaboration.indexing import Indices, SymbolFacts
from derive.semantics.elaboration.sizes import Sizes
from derive.semantics.elaboration.tensors import Tensor
from derive.semantics.notes.trees import difference, op, relation, respelled, symbols_in
from derive.semantics.patterns.ranges import for_all
from derive.syntax.nodes import Chain, Derivative, Name, Node, Op, Reduce, is_op, rebuild

NODES = 90  # with the definitions put in; the canonical form of more may take long
POLYNOMIAL = ("+", "neg", "*", "cdot", "times", "/", "^", "T", "(", "[", "{", "||", "inner", "ones")
PROVABLE = (*POLYNOMIAL, "identity", "log", "ln", "exp", "sqrt", "tr", "pick", "delta")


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


def is_proved(trial: Trial) -> bool:
    """An identity, or an equation that says the same as one of its hypotheses."""
    (goal, *others), reading = trial.statements, trial.reading
    if others or trial.solve or not isinstance(goal, Reduce) or trial.goals[0].sign != "=":
        return False
    if (
        reading.is_stacked
        or reading.columns
        or reading.has_rows
        or reading.whole_sets
        or trial.symbols.mode.by_entries
    ):
        return False
    if not trial.hypotheses:
        return _is_identity(trial, goal)
    own = difference(*(op("(", side) for side in goal.body.children))
    for hypothesis, sign in trial.restated():
        theirs = op("(", difference(*(op("(", side) for side in hypothesis.children[-1].children)))
        link = relation(own, "=", theirs if sign > 0 else op("neg", theirs))
        return _is_identity(trial, replace(goal, body=link))
    return False


def _is_identity(trial: Trial, goal: Reduce) -> bool:
    symbols, left = trial.symbols, NODES
    ranks: dict[str, int] = {}

    def plain(node: Node) -> Node:
        nonlocal left
        left -= 1
        if is_op(node, "fixed", "pairing"):
            is_number = not any(symbols.key(n)[1] > len(n.subscripts) for n in symbols_in(node)[:1])
            node = replace(
                node, name="(" if is_op(node, "fixed") else "*" if is_number else "inner"
            )  # type: ignore[call-arg]
        if left < 0 or (isinstance(node, Op) and node.name not in PROVABLE):
            raise InputError("this is not for the algebra")
        if isinstance(node, Derivative) and any(
            symbols.key(n) in symbols.definitions for n in symbols_in(*node.by)
        ):
            raise InputError("a derivative by a defined symbol is not proved")
        if not isinstance(node, Name):
            return rebuild(node, plain)
        key, subscripts = symbols.key(node), symbols.form(node)[1]
        if defined := symbols.definitions.get(key):
            own = replace(
                defined,
                head=replace(defined.head, subscripts=symbols.form(defined.head)[1]),
                parameters=(),
            )
            return plain(own.applied(replace(node, subscripts=subscripts), ()))
        if not key[1] and key[0] == node.name:
            ranks[node.name] = 0
            return node
        name = respelled(replace(node, subscripts=subscripts), suffix=f"{key[0]} {key[1]}")
        ranks[name.name] = key[1]
        return name

    try:
        running = symbols.running | symbols.bound
        link = plain(goal.body)
        assert isinstance(link, Chain)
        claim = for_all(link, (*goal.over, *goal.conditions), running)
        known, sizes = SymbolFacts(ranks, sizes=frozenset(symbols.sizes)), Sizes({})
        _WithDerivatives(known, sizes).statement(claim)
        sizes.settle({}, ranks)
        relations = _WithDerivatives(known, sizes).statement(claim)
        return all(equal(each.left, each.right) for each, _ in relations)
    except (InputError, NotImplementedError):
        return False

"""What a text says of a random variable: its law, or its mean and variance in words."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from derive.checking.context.record import Record, Said
from derive.messages import message
from derive.semantics.notes.context import Defined
from derive.semantics.notes.facts import Fact, of_kind
from derive.semantics.notes.probability.laws import law_of
from derive.semantics.notes.trees import bare, for_all, number, op, relation, symbol, symbols_in
from derive.semantics.patterns.declarations import subjects_of
from derive.semantics.prose import Block
from derive.semantics.prose.lexicon import ends_with, grammar
from derive.syntax.nodes import Chain, Name, Node, Op, args_of, is_op

MOMENTS = {"E": "mean", "Var": "variance"}  # the class of words that leads up to each


class RandomVariables:
    def __init__(self, record: Record) -> None:
        self.record, self.context = record, record.context
        self.subjects: list[Name] = []  # the symbols that were last named together
        self.sentence = -1  # in which they were

    def stated(self, chain: Chain, block: Block) -> None:
        """Take in `u ~ law`, or `p(u) = N(u | m, V)`."""
        first, last = chain.parts[0], chain.parts[-1]
        if normal := args_of(chain.parts[1], "normal"):
            if is_op(first, "P") and not first.children[2].children:
                self.moments(normal[0], normal[1:], block)
            return
        if chain.ops[-1] != "sim" or not isinstance(first, Name):
            return
        self.context.declare([Fact(first, of_kind("random"), block)])
        if not (law := law_of(last)):
            return
        self.moments(first, law.moments, block)
        nothing, head = Op(last.span, "row"), symbol("P", last.span)
        given = replace(nothing, args=tuple(map(bare, symbols_in(*law.parameters))))
        if density := law.density(first):
            for row in nothing, given:
                left = op("P", head, op("row", first), row, nothing)
                self.context.define(Defined(left, density, block))

    def described(self, nodes: Sequence[Node], block: Block) -> None:
        """Take in "X, with mean μ and variance σ²", one inline formula at a time."""
        notation = self.context.notation
        named = [k for k, kind in MOMENTS.items() if ends_with(block.before, kind)]
        if not named:
            own = (name for node in nodes for name in subjects_of(node))
            if new := [n for n in own if n.name not in notation.sizes | notation.indices]:
                is_listed = block.is_joined and block.sentence == self.sentence
                self.subjects = [*self.subjects, *new] if is_listed else new
                self.sentence = block.sentence
        elif (
            len(nodes) == 1 and self.sentence == block.sentence and not isinstance(nodes[0], Chain)
        ):
            for drawn in self.subjects:
                self.worded(named[0], drawn, nodes[0], block)

    def worded(self, moment: str, drawn: Name, stated: Node, block: Block) -> None:
        if any(each.spelling.letter == drawn.spelling.letter for each in stated.symbols):
            return  # it is that of a sample, as x̄ is
        values = {moment: stated}
        if re.search(grammar("zero_mean"), block.lead):
            values.setdefault("E", number(0, drawn.span))
        for name, value in values.items():
            typed = value.span.text if value is stated else "0"
            key = "checking.has_mean" if name == "E" else "checking.has_variance"
            self.moment(name, drawn, value, block, message(key, name=drawn.span.text, value=typed))

    def moments(self, drawn: Node, values: Sequence[Node], block: Block) -> None:
        for name, value in zip(MOMENTS, values, strict=True):
            self.moment(name, drawn, value, block)

    def moment(self, name: str, drawn: Node, value: Node, block: Block, words: str = "") -> None:
        """It takes the place of what was said of that moment before."""
        kinds = [(drawn, "random")]
        if name == "Var":
            kinds.append(((value, *args_of(value, "*"))[-1], "definite"))
        self.context.declare([Fact(n, of_kind(k), block) for n, k in kinds if isinstance(n, Name)])
        link, facts = relation(op(name, drawn), "=", value), self.record.facts
        facts[:] = [each for each in facts if each.statement.body.children[0] != link.parts[0]]
        facts.append(Said(for_all(link), block, "fact", self.record.symbols(link), words))

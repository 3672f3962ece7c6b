"""Find the problems that a text states, in displays or in its sentences, and record them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from derive.checking.context.models import Model
from derive.checking.context.statements import unreadable_in
from derive.checking.walk.learning import DEFINING, Learner
from derive.errors import Notice
from derive.semantics.notes.context import is_head
from derive.semantics.notes.desugaring import desugared
from derive.semantics.notes.facts import stated_facts
from derive.semantics.notes.problems import stated_problem
from derive.semantics.notes.trees import for_all, has_derivative, has_op, symbols_in, unbracketed
from derive.semantics.passages.statements import Statement
from derive.semantics.patterns.usage import terms_of
from derive.semantics.prose import Block, cues_in
from derive.syntax.nodes import (
    Chain,
    Name,
    Node,
    Op,
    Optimum,
    Reduce,
    args_of,
    is_op,
    sides_of,
    walk,
)

SENSES = {"minimise": "min", "maximise": "max"}


@dataclass(frozen=True)
class Directions:
    """What the user adds. Each of the first two comes with the place from which it holds."""

    assumed: Sequence[tuple[int, Node]] = ()
    variables: Sequence[tuple[int, Sequence[Node]]] = ()
    multipliers: Sequence[Node] | None = None  # if given, L is the usual Lagrangian


def optimum_in(node: Node) -> Optimum | None:
    """The optimum of `min f`, `min J(w) = f`, or `w = argmin f`."""
    if isinstance(node, Chain) and not set(node.ops) <= {*DEFINING, "in"}:
        return None
    parts = [unbracketed(each) for each in sides_of(node)]
    found = [each for each in parts[:2] if isinstance(each, Optimum)]
    is_lone = found and (found[0].under[0].children or found[0] is parts[0])
    return found[0] if is_lone and not unreadable_in(found[0]) else None


def worded_optimum(node: Node, block: Block) -> Optimum | None:
    """Of a formula in a sentence: "minimise f", or `min f`, where f is written out."""
    senses = cues_in(" ".join(block.before.split()[-4:])) & SENSES.keys()
    if len(senses) == 1 and not isinstance(node, Chain | Optimum):
        node = Optimum(node.span, SENSES[min(senses)], (Op(node.span, "row"),), node)
    if not isinstance(node, Optimum) or unreadable_in(node) or is_head(unbracketed(node.body)):
        return None
    return node if len(node.body.symbols) > 1 else None


def may_constrain(statements: Sequence[Statement], block: Block) -> bool:
    """With no "subject to", `L = ...` defines something."""
    if not statements or "subject" in cues_in(block.before) or statements[0].link == "subject to":
        return True
    node = statements[0].node
    is_equation = isinstance(node, Chain) and node.ops[0] in DEFINING
    return not (is_equation and (is_head(node.children[0]) or has_derivative(node)))


class StatedProblems:
    def __init__(self, learner: Learner, directions: Directions, warnings: list[Notice]) -> None:
        self.learner, self.record, self.context = learner, learner.record, learner.context
        self.directions, self.warnings = directions, warnings

    def is_rewrite(self, chain: Chain) -> bool:
        """Whether it says what an optimum equals, rather than which objective it has."""
        first, second = (unbracketed(each) for each in chain.parts[:2])
        if not isinstance(first, Optimum) or not is_head(first.body):
            return True
        if isinstance(second, Optimum) or unreadable_in(second):
            return True
        inside = {name.name for name in symbols_in(second)}
        listed = {name.name for name in symbols_in(first.under[0])} or inside
        has_multipliers = any(each.naming for each in self.record.models[-1:])
        return not listed & inside or (has_multipliers and bool(self.learner.known(first.body)))

    def is_inner(self, node: Node) -> bool:
        """Whether it is g(u) = min_x ..., a function of multipliers for the last problem."""
        arguments = {name.name for name in symbols_in(*args_of(sides_of(node)[0], "call")[1:])}
        last = (each for each in self.record.models[-1:] if each.constraints)
        return bool(arguments) and any(not arguments & each.symbols for each in last)

    def constraints(self, optimum: Optimum, own: Sequence[Statement], block: Block) -> list[Reduce]:
        """A structure that a comma sets beside the objective, as in P ⪰ 0, is a fact."""
        found, listed = [], {name.name for name in symbols_in(optimum.under[0])}
        for each in own:
            facts, span = stated_facts(each.node, block), each.node.span
            is_beside = span.source.text[optimum.span.end : span.start].strip().startswith(",")
            is_fact = is_beside and each is own[0] and not each.link and bool(facts)
            is_fact = is_fact and all(f.traits.kinds and f.name.name not in listed for f in facts)
            shapes = [f for f in facts if f.sizes is not None and not f.traits.is_bounded]
            self.context.declare(facts if is_fact else shapes)
            for part in (each.node, *each.ranges):
                self.context.note_ranges(part)
            if not is_fact and (isinstance(each.node, Chain) or unreadable_in(each.node)):
                found.append(for_all(each.node, each.ranges))
        return found

    def model(self, optimum: Optimum, constraints: Sequence[Reduce], block: Block) -> Model:
        inside = {name.name for name in symbols_in(optimum, *constraints)}
        chosen = self.listed_for(block)
        chosen = chosen if any(name.name in inside for name in chosen) else []
        terms = terms_of(unbracketed(optimum.body))
        if all(is_op(e, "call") for e in terms) and (terms[1:] or has_op(constraints, "call")):
            calls = (e for node in (optimum, *constraints) for e in walk(node) if is_op(e, "call"))
            for known in filter(None, map(self.learner.known, calls)):
                if known.block.section != block.section:
                    self.context.forget(known.head.name)  # it is a general problem
        stated, warnings = stated_problem(optimum, constraints, block, self.context, chosen)
        self.warnings += warnings if block.display else ()
        return Model(stated, self.context)

    def listed_for(self, block: Block) -> list[Name]:
        """The variables that the user has listed since the problem before, or for all."""
        starts = (each.problem.block.parsed.formula.span.start for each in self.record.models[-1:])
        earlier, start = max(starts, default=-1), block.parsed.formula.span.start
        own = [nodes for at, nodes in self.directions.variables if earlier < at <= start or at < 0]
        return self.names(own[-1]) if own else []

    def names(self, typed: Sequence[Node]) -> list[Name]:
        return symbols_in(*(desugared(each, self.context.notation) for each in typed))

    def adopt(self, model: Model) -> None:
        """From here on, the text may speak of its optimum."""
        if not model.variables or isinstance(unbracketed(model.problem.objective), Optimum):
            return
        for last in self.record.models[-1:]:
            if last.naming and last.unknowns <= model.symbols and not model.constraints:
                return  # it is that problem's Lagrangian
        for earlier in self.record.models[-4:]:
            if earlier.problem.optimum == model.problem.optimum:
                model.naming = dict(earlier.naming)
        self.record.models.append(model)
        self.record.signed.clear()
        self.context.differentiated += model.problem.variables
        if self.directions.multipliers is not None:
            model.name_as_usual(self.names(self.directions.multipliers))

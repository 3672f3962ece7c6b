"""A symbol, or an entry of one, that takes other values: in a sum, a derivative or an optimum."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from derive.evaluation.compiler import Compiler, Entry, Rule
from derive.evaluation.faults import NotUnderstood, ShapeFault
from derive.evaluation.frames import Frame, Term
from derive.evaluation.indexing import Scope, scattered
from derive.evaluation.sizes import Size
from derive.semantics.notes.trees import unbracketed
from derive.syntax.nodes import Name, Node, Op


@dataclass(frozen=True)
class Variable:
    entry: Entry
    letter: str  # x and x' range over the same points
    identity: Hashable

    @property
    def axes(self) -> tuple[Size, ...]:
        return self.entry.axes

    def shape(self, frame: Frame) -> tuple[int, ...]:
        return tuple(frame.instance.lengths[size] for size in self.axes)

    def samples(self, frame: Frame, count: int, within: Hashable = None) -> Any:
        shape, traits = self.shape(frame), self.entry.symbol.traits
        traits = traits if shape else replace(traits, kinds=frozenset())
        return frame.samples(("points", self.letter, within, count, shape), count, shape, traits)

    def nudge(self, frame: Frame, steps: Any) -> Any:
        """What is added to the symbol's entries, if `steps` are added to the variable's."""
        return scattered(frame, steps, self.entry.symbol.axes, self.entry.indices)


def variable(compiler: Compiler, node: Node, scope: Scope) -> Variable:
    """Where its index does not run, as in the minimum over ξ_i, it is the whole symbol."""
    name = unbracketed(node)
    if not isinstance(name, Name):
        raise NotUnderstood(node)
    if set(name.indices) & compiler.symbols.running - scope.indices.keys():
        entry = Entry(compiler.symbol(compiler.symbols.key(name)), ())
    else:
        entry = compiler.entry(name, scope)
    return Variable(entry, replace(name.spelling, mark="").name, name)


def shifted(
    frame: Frame, length: int, variables: Sequence[Variable], steps: Sequence[Any]
) -> Frame:
    """A frame with a new batch axis of this length, in which the steps are added."""
    nudges: dict[Hashable, Any] = {}
    for each, step in zip(variables, steps, strict=True):
        key = each.entry.symbol.key
        nudges[key] = nudges.get(key, 0) + each.nudge(frame, step)
    return frame.changing(length, nudges=nudges)


def moved(frame: Frame, length: int, variables: Sequence[Variable], values: Sequence[Any]) -> Frame:
    """Likewise, with these values."""
    pairs = list(zip(variables, values, strict=True))
    if not any(each.entry.indices for each in variables):
        return frame.changing(length, bound={each.entry.symbol.key: value for each, value in pairs})
    return shifted(frame, length, variables, [v - each.entry.entries(frame) for each, v in pairs])


def _at(compiler: Compiler, node: Op, scope: Scope) -> Term:
    """The body, where each equation gives its symbol a value."""
    values = compiler.terms([each.children[1] for each in node.args[1:]], scope)
    variables = [variable(compiler, each.children[0], scope) for each in node.args[1:]]
    for each, value in zip(variables, values, strict=True):
        if value.axes and len(value.axes) != len(each.axes):
            raise ShapeFault
        for one, other in zip(each.axes, value.axes, strict=False):
            compiler.sizes.equate(one, other)
    body = compiler.term(node.args[0], scope)

    def entries(frame: Frame, of: Variable, value: Term) -> Any:
        found = value.entries(frame)
        if value.axes or not of.axes:
            return found
        return found[(..., *[None] * len(of.axes))] + 0 * of.entry.entries(frame)

    def rule(frame: Frame) -> Any:
        found = [entries(frame, *pair) for pair in zip(variables, values, strict=True)]
        return body(moved(frame, 0, variables, found))

    return Term(body.shape, rule)


RULES: dict[str | type, Rule] = {"at": _at}

"""Bind the names of some statements, to the definitions and facts that the text has given."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from derive.problem import Spelling
from derive.semantics.notes.context import Context, Definitions
from derive.semantics.notes.dependents import dependents_in
from derive.semantics.notes.expansion import Expander
from derive.semantics.notes.probability.events import Joint
from derive.semantics.notes.symbols import BindingMode, Symbols
from derive.semantics.patterns.definitions import Definition
from derive.semantics.prose import Block
from derive.syntax.nodes import Node, Op, Quantifier, is_op, names_in, walk


@dataclass(frozen=True)
class Bound:
    """`expander` expands an edited statement in the same way."""

    statements: tuple[Node, ...]
    expander: Expander
    definitions: tuple[Definition, ...]
    mode: BindingMode
    section: int
    has_dependents: bool

    @cached_property
    def symbols(self) -> Symbols:
        context = self.expander.context
        return Symbols(self.statements, self.definitions, context, self.mode, self.section)


def bind(
    statements: Sequence[Node],
    block: Block,
    context: Context,
    overrides: Definitions,
    renames: Mapping[str, Spelling],
    mode: BindingMode,
) -> Bound:
    """`overrides` stand in the place of the context's definitions of the same names."""
    expander = Expander(context, context.offering(overrides), renames)
    expanded = [expander.expanded(each) for each in statements]
    definitions = expander.reached(*expanded)
    dependents = dependents_in(expanded, definitions, block)
    joints = _joints([*expanded, *(each.body for each in definitions)])
    if dependents or joints:
        expander = Expander(context, context.offering({**overrides, **dependents}), renames)
        expander.joints = joints
        expanded = [expander.expanded(each) for each in statements]
        definitions = expander.reached(*expanded)
    return Bound(
        tuple(expanded), expander, tuple(definitions), mode, block.section, bool(dependents)
    )


def _joints(nodes: Sequence[Node]) -> dict[str, Joint]:
    """One for each name of a probability that is not defined."""
    parts = [each for node in nodes for each in walk(node)]
    grouped: dict[str, list[Op]] = {}
    for each in (part for part in parts if isinstance(part, Op) and is_op(part, "P")):
        grouped.setdefault(names_in(each)[0].name, []).append(each)
    letters = {x for each in parts if isinstance(each, Quantifier) for x in each.letters}
    return {name: Joint(own, letters) for name, own in grouped.items()}

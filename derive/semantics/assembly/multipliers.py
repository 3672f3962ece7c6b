"""The author's names for the multipliers."""

from __future__ import annotations

from collections.abc import Sequence

from derive.errors import InputError
from derive.problem import Problem, Spelling
from derive.semantics import conventions
from derive.semantics.names.resolved import ResolvedProblem
from derive.semantics.passages.statements import Proximity, Statement
from derive.semantics.patterns.definitions import head_of
from derive.semantics.roles.variables import listed_names
from derive.syntax.nodes import Chain, Name, Node, Number


def given_names(
    nodes: Sequence[Node], problem: Problem, text: ResolvedProblem
) -> tuple[Spelling, ...]:
    """The spellings that `--multipliers` lists. Refuses a name that is taken."""
    names = text.table.resolved_names(listed_names(nodes))
    if len(names) != len(nodes):
        raise InputError("--multipliers takes symbols, with commas between them", nodes[0].span)
    for k, name in enumerate(names):
        if name.name in (*problem.quantities, *(other.name for other in names[:k])):
            raise InputError(f"the name {name.name} is taken", name.span)
    return tuple(name.spelling for name in names)


def names_in_text(
    problem: Problem, sources: Sequence[Statement], text: ResolvedProblem
) -> tuple[Spelling | None, ...]:
    """The text's names for the multipliers.

    From labels, `alpha_i >= 0` and the Lagrangian's head. `sources` go by constraint.
    """
    constraints, taken = problem.constraints, set(problem.quantities)
    chosen: list[Spelling | None] = [None] * len(constraints)
    for k, statement in enumerate(sources):
        labels = text.table.resolved_names(listed_names(statement.labels))
        if label := next((name for name in labels if name.name not in taken), None):
            chosen[k] = label.spelling
            taken.add(label.name)
    start = text.objective.span.start
    later = [
        s.node
        for s in text.statements
        if s.node.span.start > start and s.proximity > Proximity.CONSTRAINT
    ]
    signed = [name for node in later if (name := _signed(node))]
    heads = filter(None, (head_of(node.parts[0]) for node in later if isinstance(node, Chain)))
    lists = [
        parameters
        for head, parameters in heads
        if head.spelling.letter == conventions.LAGRANGIAN
        if any(each.name in problem.variables for each in parameters)
    ]
    offered: dict[str, Name] = {}
    for name in (*signed, *(lists[0] if lists else ())):
        if name.name not in taken:
            offered.setdefault(name.name, name)
    for k in sorted(range(len(constraints)), key=lambda k: constraints[k].op == "="):
        fitting = (
            name
            for name in offered.values()
            if len(name.subscripts) <= len(constraints[k].indices)
            and not (constraints[k].op == "=" and name in signed)
        )
        if not chosen[k] and (first := next(fitting, None)):
            chosen[k] = offered.pop(first.name).spelling
    return tuple(chosen)


def _signed(node: Node) -> Name | None:
    """The x of x >= 0."""
    if isinstance(node, Chain) and node.ops[0] in (">=", "succeq", "<="):
        name, zero = node.parts[:2][:: -1 if node.ops[0] == "<=" else 1]
        if isinstance(name, Name) and isinstance(zero, Number) and zero.value == 0:
            return name
    return None

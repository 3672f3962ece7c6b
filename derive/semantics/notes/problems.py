"""A problem that notes state: its objective, its constraints and its variables."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from derive.errors import InputError, Notice
from derive.semantics.notes.context import Context, Definitions
from derive.semantics.notes.expansion import Expander
from derive.semantics.notes.trees import bare, for_all, links_of, literal, op, symbols_in
from derive.semantics.patterns.declarations import declarations_in
from derive.semantics.patterns.definitions import Definition
from derive.semantics.patterns.usage import terms_of
from derive.semantics.prose import Block
from derive.semantics.roles.variables import VariableHints, choose_variables
from derive.syntax.nodes import (
    Chain,
    Name,
    Node,
    Optimum,
    Reduce,
    args_of,
    is_op,
    walk,
)

SIGNS = ("=", "<=", ">=", "<", ">", "preceq", "succeq", "prec", "succ")


@dataclass(frozen=True, eq=False)
class Stated:
    """`optimum` has one link in each constraint, and an occurrence for each variable."""

    optimum: Optimum
    block: Block
    is_whole: bool = True  # it has no constraint that was not understood
    sets: tuple[Name, ...] = ()  # if all of those are memberships of sets that have only a name

    @property
    def sense(self) -> int:
        return 1 if self.optimum.name.endswith("min") else -1

    @property
    def objective(self) -> Node:
        return self.optimum.body

    @property
    def variables(self) -> list[Name]:
        return [each for each in self.optimum.under[0].children if isinstance(each, Name)]

    @property
    def constraints(self) -> list[Reduce]:
        return [each for each in self.optimum.under[1:] if isinstance(each, Reduce)]


def occurrences(nodes: Sequence[Node], context: Context, hidden: Sequence[str] = ()) -> list[Name]:
    """The undefined symbols in the nodes, and in the definitions that they use."""
    return occurrences_under(nodes, context, dict.fromkeys(hidden, ()))


def occurrences_under(nodes: Sequence[Node], context: Context, others: Definitions) -> list[Name]:
    """Likewise, with `others` in the place of the context's definitions of their names."""
    changed = ((n, *own) for n, own in others.items() if own or context.definitions.get(n))
    key = *nodes, frozenset(changed)
    if key not in context.occurrences:
        context.occurrences[key] = _undefined(*_with_bodies(nodes, context, others))
    return context.occurrences[key]


def _undefined(nodes: Sequence[Node], reached: Sequence[Definition]) -> list[Name]:
    parts = [each for node in nodes for each in walk(node) if not isinstance(each, Name)]
    heads = {id(each.children[0]) for each in parts if is_op(each, "call", "P")}
    heads |= {id(each.children[1]) for each in parts if getattr(each, "ops", ()) == ("in",)}
    defined = {each.head.name for each in reached}
    found = (name for name in symbols_in(*nodes) if id(name) not in heads)
    return [name for name in found if name.name not in defined and " " not in name.name]


def _with_bodies(
    nodes: Sequence[Node], context: Context, others: Definitions
) -> tuple[list[Node], list[Definition]]:
    """The nodes expanded, with the bodies of the definitions that they reach; and those."""
    expander = Expander(context, context.offering(others), {})
    expanded = [expander.expanded(each) for each in nodes]
    reached = expander.reached(*expanded)
    return [*expanded, *(each.body for each in reached)], reached


def stated_problem(
    optimum: Optimum,
    constraints: Sequence[Reduce],
    block: Block,
    context: Context,
    chosen: Sequence[Name],
) -> tuple[Stated, list[Notice]]:
    """`chosen` are the variables that the user has listed."""
    every = [*(for_all(each) for each in optimum.under[1:]), *constraints]
    links = [link for each in every for link in _links(each)]
    listed = list(chosen) or [n for n in optimum.under[0].children if isinstance(n, Name)]
    used = occurrences([optimum.body, *links], context, [name.name for name in listed])
    warnings: list[Notice] = []
    names = {name.name for name in listed}
    if not chosen:
        expander = Expander(context, {**context.definitions, **dict.fromkeys(names, ())}, {})
        objective, *tests = (expander.expanded(e) for e in (optimum.body, *(k.body for k in links)))
        evidence = VariableHints(
            listed or symbols_in(*_arguments(optimum.body)), are_under_min=bool(listed)
        )
        evidence.data = context.notation.indices | context.notation.sizes - {n.name for n in used}
        if not listed or any(not names & {n.name for n in symbols_in(t)} for t in tests):
            try:
                found, warnings = choose_variables(evidence, objective, tests)
                names |= set(found)
            except InputError:
                names |= {name.name for name in evidence.listed}
    variables = op("row", optimum, *forms_of(names, [optimum.body, *links], context))
    under = (replace(variables, args=variables.args[1:]), *links)
    unread = [each.body for each in every if not _is_understood(each.body)]
    sets = [each.parts[1] for each in unread if isinstance(each, Chain) and each.ops == ("in",)]
    named = tuple(each for each in sets if isinstance(each, Name) and not each.subscripts)
    whole = replace(optimum, name=optimum.name[-3:], under=under)
    return Stated(
        whole, block, not unread, () if unread[len(named) :] else named
    ), warnings if listed else []


def _arguments(objective: Node) -> Sequence[Node]:
    return objective.children[1:] if is_op(objective, "call") else ()


def _is_understood(constraint: Node) -> bool:
    declared = declarations_in(constraint)
    if declared:
        return not any(each.whole for each in declared)
    return isinstance(constraint, Chain) and set(constraint.ops) <= set(SIGNS)


def _links(constraint: Reduce) -> Iterator[Reduce]:
    declared = declarations_in(constraint.body) or ()
    chains = [bound for each in declared for bound in (*each.inequalities, *each.cone)]
    if not declared and isinstance(constraint.body, Chain):
        chains = [link for link in links_of(constraint.body) if link.ops[0] in SIGNS]
    return (replace(constraint, body=each) for each in chains)


def forms_of(names: Collection[str], nodes: Sequence[Node], context: Context) -> list[Name]:
    """For each name an occurrence that stands for all of it, and those such as x_1 and θ_0."""
    found: dict[object, Name] = {}
    used = [each for each in occurrences(nodes, context, list(names)) if each.name in names]
    expanded = _with_bodies(nodes, context, dict.fromkeys(names, ()))[0]
    for use in sorted(used, key=lambda name: len(name.subscripts)):
        if bare(use) in used and _is_another_point(use, expanded):
            continue
        numbers = tuple(literal(part) for part in use.subscripts if literal(part) is not None)
        is_plain = all(
            isinstance(part, Name) or literal(part) is not None for part in use.subscripts
        )
        found.setdefault((use.name, numbers), use if is_plain else bare(use))
    return list(found.values())


def _is_another_point(use: Name, nodes: Sequence[Node]) -> bool:
    """The u_0 of u - u_0, A u_0 or u_0^T u is a datum, and an intercept that is added is not."""
    if [literal(part) for part in use.subscripts] != [0]:
        return False
    for each in (part for node in nodes for part in walk(node)):
        terms = terms_of(each) if is_op(each, "+") else ()
        last = args_of(each, "T", "inner", "||") or args_of(each, "*")[1:]
        is_scaled = is_op(each, "*") and not symbols_in(each.children[0])
        if (use in terms and bare(use) in terms) or (use in last and not is_scaled):
            return True
    return False

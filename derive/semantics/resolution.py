"""Bring a typed problem and the text around it into one form, with nothing left to look up."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from derive.errors import InputError, Notice
from derive.semantics import conventions
from derive.semantics.elaboration.spectra import with_matrix_notation
from derive.semantics.names.calls import Expander, used_as_values
from derive.semantics.names.mentions import (
    declared_by,
    functions_in,
    having,
    mentions_in,
    of_members,
)
from derive.semantics.names.resolved import ResolvedProblem
from derive.semantics.names.shorthands import Shorthands, shorthands_for
from derive.semantics.names.symbols import SymbolTable
from derive.semantics.passages import accounting
from derive.semantics.passages.search import Passage
from derive.semantics.passages.statements import Proximity, Statement, listed_items
from derive.semantics.patterns.declarations import Declaration, declarations_in
from derive.semantics.patterns.definitions import definition_in, head_of
from derive.semantics.patterns.ellipses import without_dots
from derive.semantics.patterns.matrices import Constants, grid_of, numbers_of
from derive.semantics.patterns.memberships import counted_sets, defined_sets, with_sets
from derive.semantics.patterns.ranges import (
    free_letters,
    named_members,
    over_pairs,
    ranged_letters,
    with_ends,
    with_longer_sums,
    with_outer,
    with_shifted_ranges,
)
from derive.semantics.patterns.usage import values_in
from derive.semantics.prose import facts_in
from derive.semantics.roles.constraints import (
    add_outer_constraints,
    constraints_of,
    is_near,
    is_own,
    plain,
    quantified,
)
from derive.semantics.roles.variables import VariableHints, choose_variables, listed_names
from derive.syntax.nodes import (
    Chain,
    Name,
    Node,
    Reduce,
    args_of,
    index_letters,
    names_in,
    walk,
)


def resolve_problem(
    passage: Passage,
    objective: Node,
    under: Sequence[Node],
    statements: Sequence[Statement],
    exact: bool,
) -> ResolvedProblem:
    """The passage with names resolved, definitions put in, and variables and constraints chosen.

    With `exact`, the list `under` is the user's own, and nothing is added to it.
    """
    warnings = [*passage.warnings, *(w for each in statements for w in accounting.unread(each))]
    items, head = listed_items(under), head_of(passage.head or objective)
    sets = defined_sets([s.node for s in statements if s.proximity != Proximity.LATER])
    sets = counted_sets([objective, *(s.node for s in statements if is_own(s))]) | sets
    statements = [
        _with_sets(s, lambda node: with_matrix_notation(with_sets(node, sets))) for s in statements
    ]
    objective = with_ends(
        with_sets(without_dots(with_matrix_notation(objective)), sets), conventions.INDICES
    )
    members = named_members(
        [each for statement in statements if is_own(statement) for each in statement.ranges]
    )
    objective = over_pairs(with_outer(objective, members))
    statements = [replace(s, node=with_outer(s.node, members)) for s in statements]
    statements = _with_ranges(objective, statements, warnings)
    listed = listed_names(items) or list(head[1] if head else ())
    table, objective, statements, shorthands = _resolved(objective, statements, listed, items)
    listed = [replace(name, subscripts=()) for name in table.resolved_names(listed)]

    defining = [statement for _, statement in shorthands.values()]
    own = [s for s in statements if is_own(s) and not any(s is each for each in defining)]
    own += [
        rest for each in defining if is_own(each) and (rest := accounting.beyond_definition(each))
    ]
    warnings += [w for each in own for w in accounting.require_plain(each)]
    typed = [objective, *(each.node for each in own)]
    values = {d.name.name for each in statements for d in declared_by(each)} - functions_in(
        statements
    )
    values |= used_as_values(typed) | {name.name for name in listed if items}
    definitions = {name: defined for name, (defined, _) in shorthands.items()}
    expander = Expander(definitions, values, functions_in(statements))
    if not items:  # the F of Obj(F) stands for its parameters
        listed = names_in(*(each for name in listed for each in expander.parameters(name)))
    taken = {name.name for name in names_in(objective, *(each.node for each in statements))}
    text = ResolvedProblem(
        objective, [], [], listed, [], statements, [*own, *defining], table, expander,
        Constants(taken), None, warnings,
    )  # fmt: skip
    text.objective = with_longer_sums(plain(objective, text), table.running, warnings)
    if head and (passage.head or head[0].name in definitions):
        text.name = head[0].spelling
    text.constraints = [each for statement in own for each in constraints_of(statement, text)]
    _choose_variables(text, exact, bool(items))
    add_outer_constraints(text)
    _declare(text)
    _require_calls_on_variables(text)
    warnings += [*table.warnings, *expander.warnings]
    return text


def _with_sets(statement: Statement, change: Callable[[Node], Node]) -> Statement:
    return replace(
        statement, node=change(statement.node), ranges=tuple(map(change, statement.ranges))
    )


def _with_ranges(
    objective: Node, statements: Sequence[Statement], warnings: list[Notice]
) -> list[Statement]:
    """The s of `s in V` runs over nothing, where the objective has it with no sum."""
    fixed = set(free_letters(objective, index_letters(objective))) - conventions.INDICES
    fixed -= {x for each in walk(objective) for q in getattr(each, "over", ()) for x in q.letters}

    def runs(node: Node) -> bool:
        return not set(ranged_letters(node)) <= fixed

    statements = [
        replace(s, ranges=tuple(filter(runs, s.ranges)))
        for s in statements
        if s.link != "forall" or runs(s.node)
    ]
    problem = [objective, *(quantified(each) for each in statements if is_own(each))]
    return [
        replace(s, ranges=with_shifted_ranges(s.node, s.ranges, problem, warnings))
        if is_own(s)
        else s
        for s in statements
    ]


def _resolved(
    objective: Node, statements: Sequence[Statement], listed: list[Name], items: Sequence[Node]
) -> tuple[SymbolTable, Node, list[Statement], Shorthands]:
    """Twice, since the definitions that the problem needs show more of its symbols."""
    worded = having("variable", [s for s in statements if s.proximity != Proximity.LATER])
    mentions = mentions_in(statements, listed or worded, items)
    places = [k for k, s in enumerate(statements) if is_own(s) or (is_near(s) and s.is_announced)]
    places = [k for k in places if not declarations_in(statements[k].node)]
    count = len(places)
    for _ in range(2):
        nodes = [quantified(statements[k]) for k in places]
        table = SymbolTable([objective, *nodes], mentions)
        kept, table.warnings = table.warnings, []
        resolved = [_with_names(statement, table) for statement in statements]
        table.warnings = kept
        problem = [table.resolve(node) for node in (objective, *nodes[:count])]
        variables = {name.name for name in table.resolved_names(mentions.listed)}
        if not items:  # the F of Obj(F) may be a model, which stands for its parameters
            variables -= {
                d.head.name for s in resolved if (d := definition_in(s.node)) and d.parameters
            }
        shorthands = shorthands_for(problem, resolved, variables)
        needed = [k for k, s in enumerate(resolved) if any(s is d for _, d in shorthands.values())]
        if not set(needed) - set(places):
            break
        places += [k for k in needed if k not in places]
    return table, problem[0], resolved, shorthands


def _with_names(statement: Statement, table: SymbolTable) -> Statement:
    if statement.link == "forall":
        return statement
    inner = table.resolve(quantified(statement))
    assert isinstance(inner, Reduce)
    facts = statement.facts | facts_in(statement.prose)
    return replace(statement, node=inner.body, ranges=(*inner.over, *inner.conditions), facts=facts)


def _choose_variables(text: ResolvedProblem, exact: bool, is_listed: bool) -> None:
    near = [s for s in text.statements if s.proximity != Proximity.LATER and not s.is_aside]
    text.objective = text.constants.named(text.objective)
    for defined in filter(None, (definition_in(each.node) for each in near if not is_own(each))):
        value = numbers_of(defined.body)
        if value is not None and not defined.head.subscripts and value.shape != (1, 1):
            text.constants.values.setdefault(
                defined.head.name, value.T if value.rows == 1 else value
            )
    table = text.table
    data = {*table.sizes, *table.running, *table.sets, *table.positions, *text.constants.values}
    indices = {*table.bound, *(letter for node in text.nodes for letter in index_letters(node))}
    data -= table.running - indices - table.sizes  # the t of `min t` is no index
    data |= {name.name for name in having("data", near)}
    data |= {member.name for _, member in table.apart.values()}
    worded = [name.name for name in having("variable", near)]
    # A domain among the constraints, as in x_i ∈ R for all i, is that of a variable.
    domains = (d for each in near if is_own(each) for d in declarations_in(each.node) or ())
    sought = [
        d.name
        for d in domains
        if not (d.members or d.sizes or d.within) and (d.whole or d.name.subscripts)
    ]
    sought += _shared_blocks([node.body for node, _ in text.constraints])
    evidence = VariableHints(
        text.listed,
        exact,
        worded,
        {name.name for name in (*having("sought", near), *sought)},
        data - {*worded, *(name.name for name in text.listed)},
        {d.name.name for each in near for d in declared_by(each)},
        is_listed,
    )
    bodies = [node.body for node, _ in text.constraints]
    announced = [s for s in near if is_near(s) and s.is_announced and not text.is_consumed(s)]
    own = {name.name for name in values_in(*text.nodes)}
    announced = [s for s in announced if not text.constraints or own & accounting.symbols_of(s)]
    announced = [s for s in announced if not declarations_in(s.node)]
    bodies += [each.node for each in announced if "in" not in getattr(each.node, "ops", ())]
    text.variables, guesses = choose_variables(evidence, text.objective, bodies)
    text.warnings += guesses
    for name in text.variables:
        text.constants.values.pop(name, None)


def _shared_blocks(constraints: Sequence[Node]) -> Iterator[Name]:
    """A whole block of a matrix inequality that another constraint holds too is sought."""
    for chain in (each for each in constraints if isinstance(each, Chain)):
        elsewhere = {name.name for name in values_in(*(c for c in constraints if c is not chain))}
        cells = (
            c for whole in args_of(chain.parts[0], "blocks") for row in grid_of(whole) for c in row
        )
        yield from (cell for cell in cells if isinstance(cell, Name) and cell.name in elsewhere)


def _declare(text: ResolvedProblem) -> None:
    used = names_in(*text.nodes)
    names, inherited = {name.name for name in used}, list[Declaration]()
    for statement in text.statements:
        for declared in declared_by(statement):
            is_new = all(d.name.name != declared.name.name for d in text.declarations)
            if declared.name.name in names and (is_new or statement.proximity != Proximity.LATER):
                text.declarations.append(declared)
            inherited += of_members(declared, statement, used)
    shaped = {d.name.name for d in text.declarations if d.sizes is not None}
    text.declarations += [d for d in inherited if d.sizes is None or d.name.name not in shaped]


def _require_calls_on_variables(text: ResolvedProblem) -> None:
    known = (*text.expander.functions, *text.table.sets)
    for head, *arguments in filter(
        None, (args_of(each, "call") for each in _outside_ranges(*text.nodes))
    ):
        has_data = any(name.name not in text.variables for name in values_in(*arguments))
        if isinstance(head, Name) and head.name not in known and has_data:
            message = f"the function {head.name} is not defined, so it may only take variables"
            raise InputError(message, head.span, "If it is a number, write \\cdot after it.")


def _outside_ranges(*nodes: Node) -> Iterator[Node]:
    for node in nodes:
        yield node
        yield from _outside_ranges(*([node.body] if isinstance(node, Reduce) else node.children))

"""The inequalities on data that a text states, and those on variables that are no constraints."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from sympy import Tuple

from derive.algebra import Relation, base_of, equal, free_indices, mentions, reindex, symbols
from derive.errors import InputError, Notice
from derive.problem import Problem, Quantity, facts_of
from derive.semantics.elaboration.shapes import ElaboratedProblem, relations_under
from derive.semantics.names.mentions import declared_by, functions_in
from derive.semantics.names.resolved import ResolvedProblem
from derive.semantics.passages import accounting
from derive.semantics.passages.statements import INEQUALITIES, Proximity, Statement
from derive.semantics.patterns.declarations import declarations_in
from derive.semantics.patterns.ranges import for_all
from derive.syntax.nodes import Chain, Name, names_in


def assumptions_of(
    problem: Problem, text: ResolvedProblem, elaborated: ElaboratedProblem
) -> tuple[list[Relation], list[Notice]]:
    """The assumptions on the data, and warnings. The nearest statement decides each bound."""
    found, warnings = list(problem.assumptions), []
    for statement in _unconsumed(text):
        names, is_near = accounting.symbols_of(statement), statement.proximity <= Proximity.ADJACENT
        names -= text.table.running - set(problem.quantities)
        is_inequality = set(getattr(statement.node, "ops", "=")) <= {*INEQUALITIES, "!="}
        is_assumption = is_inequality or statement.proximity == Proximity.ASSUMED
        is_left_out = is_near and not statement.is_aside and names & set(problem.variables)
        is_known = names and names <= set(problem.quantities)
        if not (is_known and (is_assumption or is_left_out)) or statement.is_aside:
            if is_left_out:
                warnings.append(accounting.left_out(statement))
            continue
        try:
            relations = relations_under(elaborated, for_all(statement.node, (), text.table.running))
        except InputError as error:
            if statement.proximity == Proximity.ASSUMED:
                raise
            if is_near:
                warnings.append(accounting.left_out(statement, error.message))
            continue
        for relation in map(symbol_first, relations):
            if mentions(Tuple(relation.left, relation.right), problem.unknowns):
                is_new = not any(is_same(relation, each) for each in problem.constraints)
                if is_near and is_new:
                    warnings.append(accounting.left_out(statement))
            elif is_near or not statement.is_main:
                relation = _for_all_entries(relation, statement)
                is_demanded = statement.proximity <= Proximity.DEMANDED
                if _adds_information(relation, found, problem.quantities, is_demanded):
                    found.append(relation)
    return found, warnings


def _unconsumed(text: ResolvedProblem) -> Iterator[Statement]:
    for statement in text.statements:
        if statement.link in ("forall", "label") or text.is_consumed(statement):
            continue
        if accounting.is_relation(statement) and not declarations_in(statement.node):
            yield statement
        for declared in declared_by(statement):
            yield from accounting.bounds_of(declared, statement)


def _for_all_entries(relation: Relation, statement: Statement) -> Relation:
    """What is positive on the arcs of a graph may be 0 elsewhere."""
    is_partial = any(isinstance(each, Chain) for each in statement.ranges) and relation.indices[1:]
    return relation.closed() if is_partial else relation


def symbol_first(relation: Relation) -> Relation:
    return relation.mirrored() if relation.left.is_number else relation


def _adds_information(
    relation: Relation, known: list[Relation], quantities: Mapping[str, Quantity], is_near: bool
) -> bool:
    if any(is_same(relation, other) for other in known):
        return False
    if is_near:
        return True
    about = [other for other in known if symbols(other.left) == symbols(relation.left)]
    subject = base_of(relation.left)
    if not subject.is_Symbol or subject.name not in quantities or quantities[subject.name].members:
        return False
    bounds = facts_of(quantities, (*known, relation)).interval(relation.left)
    return bounds.low < bounds.high and not any(other.op[0] == relation.op[0] for other in about)


def is_same(one: Relation, other: Relation) -> bool:
    """Whether two relations say the same, up to the names of their indices."""
    mine, theirs = free_indices(one.residual), free_indices(other.residual)
    if [i.range for i in mine] != [i.range for i in theirs] or len(one.op) != len(other.op):
        return False
    residual = reindex(one.residual, dict(zip(mine, theirs, strict=True)))
    return equal(residual, other.residual) or (one.op == "=" and equal(-residual, other.residual))


def require_understood(
    statements: Sequence[Statement], problem: Problem, text: ResolvedProblem
) -> None:
    """Refuse what an option assumes, if it is of no use for the problem."""
    for statement in statements:
        node, declared = statement.node, declarations_in(statement.node)
        if statement.link == "forall" or text.is_consumed(statement):
            continue
        is_function = bool(functions_in([statement]))
        names = [d.name for d in declared] if declared else names_in(node)[: is_function or None]
        for name in names:
            if name.name not in (*problem.quantities, *text.table.running):
                raise InputError(f"{name.name} does not occur in the problem", name.span)
        is_inequality = isinstance(node, Chain) and not {"=", "in"} & set(node.ops)
        is_equation = isinstance(node, Chain) and not isinstance(node.parts[0], Name)
        if not (declared or is_inequality or is_function or is_equation):
            hint = "Give an inequality, a membership or a definiteness. For a value, use --set."
            raise InputError("this cannot be assumed", node.span, hint)

"""The statements of a display formula: its problems, and its other claims."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from derive.checking.optimisation.chains import judge_claim, not_understood
from derive.checking.optimisation.defining import definition, with_definition, with_remark
from derive.checking.optimisation.duals import judge_dual
from derive.checking.optimisation.outcomes import Outcome
from derive.checking.optimisation.page import tidied
from derive.checking.optimisation.problems import constraints_of, posed, variables_under
from derive.checking.optimisation.reading.finding import Statement, after_a_word, statement_at
from derive.checking.optimisation.scope import Scope
from derive.checking.optimisation.spread import before_its_constraints, with_distant_constraints
from derive.checking.optimisation.statements import Claim, claims_in, has_extremum, is_case, joined
from derive.documents.markup import Document
from derive.errors import InputError, Span
from derive.semantics.patterns.definitions import head_of
from derive.syntax.clauses import Parsed
from derive.syntax.nodes import (
    Chain,
    Clause,
    Derivative,
    Name,
    Node,
    Optimum,
    Reduce,
    Unreadable,
    index_letters,
    names_in,
    sides_of,
    walk,
)


@dataclass(frozen=True)
class Posing:
    """A problem. `lead` is the chain that ends in it, as in `p = min ...`."""

    statement: Statement
    lead: Chain | None = None


Unit = Claim | Posing


def span_of(unit: Unit) -> Span:
    if isinstance(unit, Posing):
        return unit.statement.span
    spans = [node.span for node in (unit.node, *unit.premises)]
    return spans[0].to(spans[-1]).to(spans[1 % len(spans)])


def units_in(scope: Scope, document: Document, parsed: Sequence[Parsed]) -> list[Unit]:
    """Of the first formula. A problem may go on in the next ones."""
    clauses = [replace(c, node=tidied(c.node)) for c in parsed[0].clauses]
    if not any(_starts_problem(c.node) for c in clauses) and (
        worded := _worded(scope, document, parsed, clauses)
    ):
        return [Posing(worded)]
    found: list[Unit] = []
    pending: list[Clause] = []
    while clauses:
        count = next((k for k, c in enumerate(clauses) if k and _ends_problem(c)), len(clauses))
        posing = _posing(scope, document, parsed[: 1 if clauses[count:] else None], clauses[:count])
        if posing is None:
            pending.append(clauses.pop(0))
            continue
        found += [*_claims(scope, pending), posing]
        pending, clauses = [], clauses[count:]
    return found + _claims(scope, pending)


def _worded(
    scope: Scope, document: Document, parsed: Sequence[Parsed], clauses: list[Clause]
) -> Statement | None:
    """As after the word "minimise". A chain that goes on is judged as one."""
    if (
        not clauses
        or len(sides_of(clauses[0].node)) > 2
        or isinstance(clauses[0].node, Name | Unreadable)
    ):
        return None
    block = replace(parsed[0], clauses=tuple(clauses))
    found = after_a_word(document, [block, *parsed[1:]], 0)
    found = found or before_its_constraints(document, [block, *parsed[1:]])
    return (
        found
        if found and not head_of(found.objective) and (found.clauses or not found.head)
        else None
    )


def _claims(scope: Scope, clauses: Sequence[Clause]) -> list[Unit]:
    page, place = scope.page, scope.place
    own = [replace(c, node=page.resolved(c.node)) for c in clauses]
    near = (*reversed(page.before(place)), *page.after(place))
    hints = tuple(node for k in near for node in page.nodes[k] if _may_qualify(scope, node))
    claims = claims_in(own, lambda node: _is_premise(scope, node))
    return [replace(claim, hints=claim.hints + hints) for claim in claims]


def _is_premise(scope: Scope, node: Node) -> bool:
    """Also alpha_i = C_i, and a constraint that is tight for one index."""
    if is_case(node) or not isinstance(node, Chain) or node.ops != ("=",):
        return is_case(node)
    if any(isinstance(each, Derivative | Optimum | Reduce | Unreadable) for each in walk(node)):
        return False
    model = next(scope.models(stated=True), None)
    unknowns = scope.symbols_in(node) & scope.unknowns
    if model is None or not unknowns or not index_letters(node):
        return False
    is_lone = isinstance(node.parts[0], Name) and not scope.symbols_in(node.parts[1]) & unknowns
    return is_lone or (unknowns <= set(model.problem.variables) and bool(model.inequalities))


def _may_qualify(scope: Scope, node: Node) -> bool:
    """A case, or an equation between data."""
    if not isinstance(node, Chain):
        return False
    names = scope.symbols_in(node)
    if is_case(node):
        is_sign = set(node.ops) <= {">=", "<=", "succeq"} or not any(
            n.subscripts for n in names_in(node)
        )
        is_standing = is_sign and not {"=", "!="} & {*node.ops}
        binds = ">" in node.ops and any(names & {*m.multipliers} for m in scope.models(stated=True))
        return bool(names) and (binds or not is_standing or bool(names & scope.page.differentiated))
    return is_on_data(scope, node)


def is_on_data(scope: Scope, node: Node) -> bool:
    """An equation between data that defines nothing, such as X^T X = I."""
    return (
        isinstance(node, Chain)
        and node.ops == ("=",)
        and not is_case(node)
        and not scope.symbols_in(node) & scope.varying
        and definition(scope, node.parts[0], node.parts[1]) is None
        and not any(isinstance(p, Unreadable) for p in node.parts)
    )


def _starts_problem(node: Node) -> bool:
    return any(isinstance(part, Optimum) and part.under for part in sides_of(node))


def _ends_problem(clause: Clause) -> bool:
    """Another problem does, and so does the Lagrangian."""
    head = head_of(sides_of(clause.node)[0])
    return _starts_problem(clause.node) or bool(head and head[0].name == "L" and head[1][1:])


def _posing(
    scope: Scope, document: Document, parsed: Sequence[Parsed], clauses: list[Clause]
) -> Posing | None:
    node = clauses[0].node
    parts = sides_of(node)
    k = max((k for k, part in enumerate(parts) if isinstance(part, Optimum)), default=None)
    if k is None or (isinstance(node, Chain) and not set(node.ops) <= {"=", ":=", "in"}):
        return None
    best = parts[k]
    assert isinstance(best, Optimum)
    names = {name.name for name in variables_under(scope, best.under)}
    is_value = parts[k + 1 :] and names and not names & {n.name for n in names_in(parts[k + 1])}
    if (is_value and not best.name.startswith("arg")) or has_extremum(best.body):
        return None
    if _is_inner(scope, best, names, bool(parts[k + 1 :])) or (
        k and not best.under and not clauses[1:]
    ):
        return None
    own = joined(parts[k:], node.ops[k:]) if isinstance(node, Chain) and parts[k + 1 :] else best
    block = replace(parsed[0], clauses=(replace(clauses[0], node=own), *clauses[1:]))
    statement = statement_at(document, [block, *parsed[1:]], 0)
    statement = statement and with_distant_constraints(document, statement, parsed)
    lead = node if isinstance(node, Chain) and (k or is_value) else None
    return Posing(statement, lead) if statement else None


def _is_inner(scope: Scope, best: Optimum, names: set[str], goes_on: bool) -> bool:
    """The minimum of the Lagrangian over the variables is a step on the way, not a problem."""
    model = next(scope.models(stated=True), None)
    if model is None or not model.bindings:
        return False
    with suppress(InputError):
        inside = scope.symbols_in(*scope.expand(scope.page.resolved(best.body)).nodes)
        has_both = inside & set(model.bindings) and inside & set(model.problem.variables)
        is_saddle = not (names & set(model.bindings) and names & set(model.problem.variables))
        return bool(has_both and is_saddle and not (goes_on and names <= set(model.bindings)))
    return False


def judge(scope: Scope, unit: Unit, variables: Sequence[Node] = ()) -> Outcome:
    """`variables` are those that the user lists for the first problem."""
    if isinstance(unit, Claim):
        return judge_claim(scope, unit)
    try:
        return _judge_problem(scope, unit, () if scope.aims else variables)
    except InputError as error:
        outcome = not_understood(error, replace(scope, aims=(), conditions=()))
        names = {name.name for name in variables_under(scope, unit.statement.under)}
        is_dual = any(names & set(model.multipliers) for model in scope.models(stated=True))
        if is_dual:
            return replace(outcome, scope=scope)
        return replace(outcome, reason=f"this problem cannot be used: {outcome.reason}")


def _judge_problem(scope: Scope, unit: Posing, variables: Sequence[Node]) -> Outcome:
    statement, page = unit.statement, scope.page
    listed = variables_under(scope, variables or statement.under)
    parts = constraints_of(scope, statement, listed)
    for node in parts.definitions:
        scope = with_remark(scope, node)
    if statement.head and (
        named := definition(
            scope, page.resolved(statement.head), page.resolved(statement.objective)
        )
    ):
        listed = listed or list(named.parameters)
        is_lagrangian = any(m.lagrangian_name == named.head.name for m in scope.models(True))
        scope = scope if is_lagrangian else with_definition(scope, named)
    problem = posed(scope, statement, parts, listed, bool(variables))
    if has_extremum(*problem.expansion.nodes):
        return Outcome("given", "a problem", scope)

    def stated() -> Outcome:
        kept = {name: d for name, d in scope.definitions.items() if name not in problem.variables}
        model, meaning = problem.model(scope)
        after = replace(scope, definitions=kept, conditions=()).with_model(model)
        warnings = (*problem.warnings, *meaning.warnings, *problem.expansion.expander.warnings)
        return Outcome("given", "a problem", after, None, warnings)

    outcome = judge_dual(scope, problem) or stated()
    if outcome.failure and outcome.let_go().verdict == "given":
        return replace(outcome, failure=replace(outcome.failure, otherwise=stated))
    return outcome if outcome.failure or unit.lead is None else _with_lead(outcome, unit)


def _with_lead(outcome: Outcome, unit: Posing) -> Outcome:
    """Judge the rest of `w* = argmin ... = argmin ... = formula`."""
    assert unit.lead is not None
    scope = outcome.scope
    chain = scope.page.resolved(unit.lead)
    parts = list(sides_of(chain))
    k = max(k for k, part in enumerate(parts) if isinstance(part, Optimum))
    best = parts[k]
    assert isinstance(best, Optimum)
    names = variables_under(scope, best.under)
    if (
        best.name.startswith("arg")
        and len(names) == 1
        and parts[k + 1 :]
        and unit.statement.head is None
    ):
        return outcome.then(
            judge_claim(
                scope,
                Claim(joined([names[0], *parts[k + 1 :]], "=" * len(parts[k + 1 :])), implied=True),
            )
        )
    head = None if isinstance(parts[0], Optimum) else parts.pop(0)
    if head and best.name in ("min", "max") and (value := definition(scope, head, best)):
        outcome = replace(outcome, scope=scope.defining(value))
    forms = [part for part in parts if isinstance(part, Optimum)]
    if len(forms) < 2 or outcome.holds:
        return outcome
    return outcome.then(judge_claim(outcome.scope, Claim(joined(forms, "=" * len(forms[1:])))))

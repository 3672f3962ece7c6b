"""From a text to a `Problem`: the stages of reading, in order."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from derive import limits, messages
from derive.algebra import Determinant, Relation, is_matrix_inequality, mentions
from derive.documents import Document, read_document, title_of
from derive.errors import InputError, LimitError, Notice, Source
from derive.problem import Problem
from derive.semantics.assembly import multipliers
from derive.semantics.assembly.assumptions import (
    assumptions_of,
    is_same,
    require_understood,
    symbol_first,
)
from derive.semantics.assembly.notation import lagrangian_in, notation_of
from derive.semantics.assembly.quantities import quantities_of
from derive.semantics.elaboration.shapes import ElaboratedProblem, elaborate_problem
from derive.semantics.names.mentions import having
from derive.semantics.names.resolved import ResolvedProblem
from derive.semantics.passages import accounting
from derive.semantics.passages.alternatives import other_problems, penalty_on
from derive.semantics.passages.lone_objective import over_parameters, with_lone_formula
from derive.semantics.passages.options import (
    Options,
    assumed_clauses,
    in_scope,
    listed_by_user,
    option_clauses,
)
from derive.semantics.passages.search import Passage, find_passage
from derive.semantics.passages.statements import (
    Proximity,
    Statement,
    assumed_statements,
    statements_around,
)
from derive.semantics.prose import Block, blocks_of
from derive.semantics.resolution import resolve_problem
from derive.syntax.nodes import Node, is_op, names_in, walk

RETRIES = 8  # statements outside a problem that may be set aside, one at a time


def read_problem(
    source: Source,
    *,
    name: str = "problem",
    line: int | None = None,
    assume: Sequence[str] = (),
    variables: str | None = None,
    multipliers: str | None = None,
    macros: Source | None = None,
    kernel: str = "",
) -> Problem:
    """The problem that a text states. The options are those of the command line."""
    document = with_lone_formula(read_document(source, macros))
    blocks = blocks_of(document)
    swapped = penalty_on(line, document, blocks)
    passage, blocks = swapped or (find_passage(document, blocks, line), blocks)
    others = other_problems(document, blocks, passage) if line is None else ()
    passage = passage if variables else over_parameters(passage, blocks)
    options = Options(assume, variables, multipliers, kernel)
    problem = problem_at(passage, document, blocks, options)
    notation = replace(
        problem.notation,
        lagrangian=lagrangian_in(blocks[passage.block + 1 :]),
        macros={k: macro.body for k, macro in document.macros.items() if macro.default is None},
    )
    title = title_of(document, blocks[passage.block].parsed.formula)
    return replace(problem, name=name, title=title, notation=notation, others=others)


def problem_at(
    passage: Passage, document: Document, blocks: Sequence[Block], options: Options
) -> Problem:
    """The first form of the objective that can be read, where `min f = min g` gives several."""
    own = blocks[passage.block]
    blocks = in_scope(document, blocks, own)
    passage = replace(passage, block=next(k for k, block in enumerate(blocks) if block is own))
    statements = statements_around(passage, blocks)
    statements[:0] = assumed_statements(assumed_clauses(options, document, own), own)
    chosen = listed_by_user(options, document, blocks[: passage.block], own)
    errors = []
    for objective, under in passage.objectives:
        try:
            text, elaborated = _understood(
                passage, objective, chosen or under, statements, bool(chosen)
            )
            problem = _problem(passage, text, elaborated, options, document)
        except InputError as error:
            errors.append(error)
            continue
        used = [b for b in blocks if b is own or any(_holds(b, each) for each in text.consumed)]
        warnings = (
            *document.warnings,
            *(w for b in used for w in b.parsed.warnings),
            *problem.warnings,
        )
        tag = next(iter(own.parsed.tags), "")
        return replace(problem, tag=tag, warnings=tuple(dict.fromkeys(warnings)))
    raise errors[0]


def _holds(block: Block, statement: Statement) -> bool:
    return block.parsed.formula.span.covers(statement.node.span)


def _understood(
    passage: Passage,
    objective: Node,
    under: Sequence[Node],
    statements: list[Statement],
    exact: bool,
) -> tuple[ResolvedProblem, ElaboratedProblem]:
    """A remark beside the problem that makes no sense in it is set aside, with a warning."""
    warnings, errors = list[Notice](), list[InputError]()
    listed = {name.name for name in (*names_in(*under), *having("variable", statements))}
    for _ in range(RETRIES):
        try:
            text = resolve_problem(passage, objective, under, statements, exact)
            text.warnings += warnings
            return text, elaborate_problem(text, 1 if passage.sense == "min" else -1)
        except InputError as error:
            errors.append(error)
            aside = accounting.to_set_aside(
                statements, error, lambda s: bool(accounting.symbols_of(s) & listed)
            )
            if not aside:
                raise errors[0] from None
            warnings += [
                accounting.left_out(s, error.message)
                for s in aside
                if s.proximity != Proximity.LATER
            ]
            statements = [s for s in statements if not any(s is each for each in aside)]
    raise errors[0]


def _problem(
    passage: Passage,
    text: ResolvedProblem,
    elaborated: ElaboratedProblem,
    options: Options,
    document: Document,
) -> Problem:
    span, elaborator = text.objective.span, elaborated.elaborator
    warnings = [*text.warnings, *elaborator.warnings]
    if text.expander.feature_maps and not options.kernel:
        message = messages.message("reading.feature_map")
        warnings.append(Notice(message, span))
    problem = Problem(
        passage.sense,
        elaborated.objective,
        (),
        tuple(text.variables),
        quantities_of(elaborated, text),
        notation=notation_of(elaborated, text.nodes, text.expander.kernel),
        objective_name=text.name,
        kernel=options.kernel,
        span=span,
        guessed=tuple(v for v in text.variables if all(name.name != v for name in text.listed)),
        places=tuple(elaborator.places),
    )
    problem, sources = _with_relations(problem, elaborated, warnings)
    from_options = [s for s in text.statements if s.node.span.source is not document.source]
    require_understood(from_options, problem, text)
    assumptions, remarks = assumptions_of(problem, text, elaborated)
    given = [
        clause.node for clause in option_clauses("--multipliers", options.multipliers, document)
    ]
    names = multipliers.given_names(given, problem, text) or multipliers.names_in_text(
        problem, sources, text
    )
    has_trace = any(is_op(each, "tr") for node in text.nodes for each in walk(node))
    return replace(
        problem,
        assumptions=tuple(dict.fromkeys([*assumptions, *elaborator.needs])),
        notation=replace(problem.notation, multipliers=names, trace=has_trace),
        warnings=(*warnings, *remarks),
    )


def _with_relations(
    problem: Problem, elaborated: ElaboratedProblem, warnings: list[Notice]
) -> tuple[Problem, list[Statement]]:
    """A relation without variables is an assumption. A strict constraint is closed."""
    if len(elaborated.relations) > limits.CONSTRAINTS:
        raise LimitError(f"past the limit of {limits.CONSTRAINTS} constraints", problem.span)
    constraints, assumptions, sources = list[Relation](), [], []
    for relation, statement in elaborated.relations:
        is_own = statement.proximity == Proximity.CONSTRAINT
        if not mentions(relation.residual, problem.unknowns):
            assumptions.append(symbol_first(relation))
            if not relation.residual.as_coeff_Mul()[1].is_Symbol:
                warnings.append(Notice(messages.message("reading.no_variable"), relation.span))
            continue
        if relation.op == "!=":
            raise InputError("a constraint with ≠ is not convex", relation.span)
        closed = relation.closed()
        if is_own or not any(is_same(closed, each) for each in constraints):
            is_domain = is_matrix_inequality(relation) and problem.objective.has(Determinant)
            if closed != relation and not is_domain:
                warnings.append(Notice(messages.message("reading.strict"), relation.span))
            if not is_own:
                warnings.append(accounting.taken_in(statement))
            constraints.append(closed)
            sources.append(statement)
    return replace(problem, constraints=tuple(constraints), assumptions=tuple(assumptions)), sources

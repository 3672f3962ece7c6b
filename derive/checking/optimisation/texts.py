"""Check a whole text against its problems, or one formula against a problem."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from sympy import S

from derive.checking.optimisation.expansion import Known
from derive.checking.optimisation.lagrangians import Pairing, with_multipliers
from derive.checking.optimisation.notes import Judged, Walk
from derive.checking.optimisation.page import Page
from derive.checking.optimisation.problems import variables_under
from derive.checking.optimisation.reading.finding import find_statement
from derive.checking.optimisation.reading.options import Options, option_nodes
from derive.checking.optimisation.reading.roles import signed_name
from derive.checking.optimisation.scope import Scope
from derive.checking.optimisation.topics import topics_in, with_doubts
from derive.documents.assembly import assembled, joined
from derive.documents.markup import Document, Formula, read_document
from derive.duality.naming import MULTIPLIERS, Namer
from derive.errors import Notice, Origin, Source, Span
from derive.problem import Spelling
from derive.semantics.patterns.definitions import Definition
from derive.syntax.clauses import Parsed, parse_formula
from derive.syntax.nodes import Name, Node
from derive.verdict import Checked, Finding


def against_problems(
    document: Document, assume: Sequence[str], variables: str | None, multipliers: str | None
) -> tuple[list[tuple[Span, Finding]], tuple[Notice, ...]]:
    """Each finding comes with its place in the document."""
    return _checked(document, Options(assume, variables, multipliers))


def check_formula(
    formula: str,
    problem: Source,
    *,
    line: int | None = None,
    assume: Sequence[str] = (),
    variables: str | None = None,
    multipliers: str | None = None,
    macros: Source | None = None,
) -> Checked:
    """As if the formula came next in the text of the problem."""
    problem = assembled(problem)[0]
    document = read_document(problem, macros)
    parsed = [parse_formula(document, each) for each in document.formulas]
    last = find_statement(document, parsed, line).last
    later = (p.formula.span.start for p in parsed[last + 1 :] if p.formula.display and line)
    own = Source("formula", formula.strip().strip("$"))
    text = Span(problem, 0, next(later, len(problem.text)))
    heading = "\n\n# Formula\n\n\\["
    pieces: list[Origin | str] = [
        Origin(text),
        heading,
        Origin(Span(own, 0, len(own.text))),
        "\\]\n",
    ]
    options = Options(assume, variables, multipliers or "")
    document = with_displays(read_document(joined(problem.name, pieces), macros))
    found, warnings = _checked(document, options, whole=True)
    return Checked(
        tuple(finding for _, finding in found if finding.file == own.name),
        tuple(w for w in warnings if w.span and w.span.file == own.name),
    )


def _checked(
    document: Document, options: Options, whole: bool = False
) -> tuple[list[tuple[Span, Finding]], tuple[Notice, ...]]:
    """A `whole` text is one topic, whatever its sections are."""
    parsed = [parse_formula(document, each) for each in document.formulas]

    def nodes(name: str, *texts: str | None) -> list[Node]:
        return [node for text in texts if text for node in option_nodes(name, text, document)]

    assumed, variables = nodes("--assume", *options.assume), nodes("--variables", options.variables)
    names = nodes("--multipliers", options.multipliers)
    warnings: list[Notice] = []

    def walk_of(blocks: Sequence[Parsed]) -> Walk:
        walk = Walk(Page(document, blocks, assumed), variables)
        if options.multipliers is not None:
            walk.after_problem = lambda scope: _with_usual_lagrangian(scope, names)
        return walk

    judged: list[Judged] = []
    for topic in [parsed] if whole else topics_in(document, parsed):
        walk = walk_of(topic)
        found = list(walk.judged())
        warnings += walk.warnings
        judged += found if whole else with_doubts(document, topic, found, walk_of)
    judged.sort(key=lambda each: each.span.start)
    findings = [(each.span, _finding(each)) for each in judged]
    return findings, tuple(dict.fromkeys((*document.warnings, *warnings)))


def with_displays(document: Document) -> Document:
    return replace(document, formulas=tuple(_set_apart(document, f) for f in document.formulas))


def _set_apart(document: Document, formula: Formula) -> Formula:
    """An inline equation that has its line to itself is displayed in all but name."""
    text, span = document.text, formula.span
    before = text[max(0, span.start - 12) : span.start].rpartition("\n")[2]
    after = text[span.end : span.end + 12].partition("\n")[0]
    body = text[formula.body.start : formula.body.end]
    is_alone = not (before + after).strip(" \t.。") and "=" in body and len(body.strip()) > 12
    return replace(formula, display=True) if is_alone or "\\begin{align" in body else formula


def _finding(judged: Judged) -> Finding:
    span = judged.span
    return Finding(
        span.file,
        span.line,
        span.column,
        judged.tag,
        judged.formula,
        judged.verdict,
        judged.reason,
        judged.counterexample,
        judged.correction,
        judged.follows,
        span.cell,
    )


def _with_usual_lagrangian(scope: Scope, given: Sequence[Node]) -> Scope:
    """Until the text writes its own, L is the one that a derivation would write."""
    model = next(scope.models(stated=True), None)
    if model is None or model.multipliers:
        return scope
    problem, namer, pairings = model.problem, Namer(model.problem), []
    page, place = scope.page, scope.place
    signed = (signed_name(node) for k in page.after(place) for node in page.nodes[k])
    names = variables_under(scope, given) or [
        n for n in signed if n and n.name not in problem.quantities
    ]
    for k, relation in enumerate(problem.constraints):
        spelling = names[k].spelling if k < len(names) else namer.free(MULTIPLIERS)
        namer.add(spelling, "multiplier", relation.indices)
        quantity = namer.problem.quantities[spelling.name]
        pairings.append(Pairing(quantity, k, S(problem.sign), int(relation.op != "=")))
    model = with_multipliers(model, problem, pairings, 1, "L")
    span = page.parsed[place].formula.span
    scope = scope.with_model(model)
    if "L" in scope.called or "L" in problem.quantities:
        return scope
    return scope.defining(Definition(Name(span, Spelling("L")), (), Known(span, model.lagrangian)))

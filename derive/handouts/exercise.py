"""The derivation as numbered questions, and then their solutions from a new page."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from derive.messages import message
from derive.narration import displays
from derive.narration.context import ReportContext
from derive.narration.declarations import symbol_table
from derive.narration.formulas.printer import Printer
from derive.narration.prose import listed, sentences, tell
from derive.narration.report import titled
from derive.narration.sections import descent, duality, kernel, optimality, statement
from derive_reports.document import (
    Block,
    Document,
    Heading,
    Optimisation,
    Paragraph,
    Strong,
    paragraph,
)

Question = tuple[Paragraph, Sequence[Block]]  # with its solution


def exercise(context: ReportContext, worked: Mapping[str, list[Block]]) -> Document:
    """The questions and their solutions, as one document.

    `worked` has the parts of a worked example, whose data then stand among the questions.
    """
    derivation = context.derivation
    general = [(ask, solution) for ask, solution in _questions(context) if solution]
    numerical = [(tell("exercise.worked", k), v) for k, v in worked.items() if _is_asked(k, v)]
    questions = [*general, *numerical]
    asked: list[Block] = [
        paragraph(Strong(f"{k}."), " ", ask) for k, (ask, _) in enumerate(questions, 1)
    ]
    asked[len(general) : len(general)] = _without_headings(worked.get("data", ()))
    blocks = [
        Heading(message("exercise.heading", "questions"), numbered=False),
        tell("exercise.problem"),
        displays.problem(derivation),
        tell("exercise.symbols"),
        symbol_table(derivation.problem, derivation.problem),
        *asked,
        Heading(message("exercise.heading", "solutions"), numbered=False, new_page=True),
    ]
    for k, (_, solution) in enumerate(questions, 1):
        title = Heading(message("exercise.heading", "solution", k=k), 2, numbered=False)
        blocks += [title, *_without_headings(solution)]
    return titled(derivation, blocks)


def _is_asked(part: str, blocks: Sequence[Block]) -> bool:
    """The data are given, and a dual that is too long to write out has no solution to show."""
    if part == "dual":
        return any(isinstance(block, Optimisation) for block in blocks)
    return part != "data"


def _without_headings(blocks: Sequence[Block]) -> list[Block]:
    return [block for block in blocks if not isinstance(block, Heading)]


def _questions(context: ReportContext) -> Iterator[Question]:
    """They cite the problem alone, and give no result away."""
    derivation = context.derivation
    yield tell("exercise.convex", problem=context.cite("problem")), [statement.convexity(context)]
    if context.number("lagrangian"):
        yield from _by_duality(context)
    if derivation.kernel or derivation.score or derivation.no_kernel:
        form = "score" if not (derivation.kernel or derivation.no_kernel) else "kernel"
        yield tell("exercise.kernel", form), kernel.kernel_form(context)
    if derivation.descent:
        is_proximal = any(update.penalty for update in derivation.descent.updates)
        step = Printer(derivation.descent.problem).inline(derivation.descent.step)
        ask = tell("exercise.update", "proximal" if is_proximal else "gradient", step=step)
        yield ask, descent.update_rule(context)
        yield tell("exercise.relaxation"), descent.relaxation(context)


def _by_duality(context: ReportContext) -> Iterator[Question]:
    derivation, split = context.derivation, context.derivation.split
    new = [context.printer.inline(f.target, "=", f.value) for f in split.definitions]
    names = [constraint.name for constraint in split.constraints]
    ask = sentences(
        tell("exercise.new_variables", new=listed(new)) if new else "",
        tell("exercise.lagrangian", L=context.lagrangian),
        tell("exercise.multipliers", names=context.names(names)) if names else "",
    )
    yield ask, duality.lagrangian(context)
    lead: list[Block] = [duality.bound(context)]
    for group, blocks in duality.steps(context):
        ask = context.tell("exercise.stationarity", L=context.lagrangian, v=context.names(group))
        yield ask, [*lead, *blocks]
        lead = []
    yield tell("exercise.dual"), duality.dual(context)
    yield tell("exercise.kkt"), optimality.conditions(context)
    has_cases = any(box.cases for box in derivation.boxes)
    offsets = list(dict.fromkeys(box.offset.name for box in derivation.boxes if box.offset))
    ask = sentences(
        tell("exercise.cases") if has_cases else "",
        tell("exercise.offset", names=context.names(offsets)) if offsets else "",
    )
    yield ask, optimality.cases(context)
    slacks = [formula.name for formula in derivation.slacks] if derivation.without_slacks else []
    bounds = list(dict.fromkeys(box.limit[0].name for box in derivation.boxes if box.limit))
    ask = sentences(
        tell("exercise.slacks", names=context.names(slacks)) if slacks else "",
        tell("exercise.limit", names=context.names(bounds)) if bounds else "",
    )
    yield ask, optimality.related_problems(context)

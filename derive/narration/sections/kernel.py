"""The kernel form of the dual, or the term that prevents it, and the score of a new row."""

from __future__ import annotations

from sympy import Expr

from derive.duality.results import KernelForm
from derive.narration.context import ReportContext
from derive.narration.formulas.printer import Printer
from derive.narration.formulas.spelling import spelled
from derive.narration.prose import Phrase, heading, sentences, tell, unused
from derive.problem import Problem, Spelling
from derive_reports.document import Block, Equation
from derive_reports.formula import call, row


def kernel_form(context: ReportContext) -> list[Block]:
    derivation = context.derivation
    kernel, score = derivation.kernel, derivation.score
    if kernel and derivation.dual:
        blocks = [heading("kernel"), *_kernel_dual(context, kernel, derivation.dual)]
        if kernel.decision is None:
            return blocks
        hidden = context.names(formula.name for formula in kernel.expansions)
        lead = tell("kernel.feature_space", hidden=hidden)
        return [*blocks, *_decision(context, lead, kernel.decision, kernel.data, kernel.data)]
    blocks = _decision(context, "", score.value, score.data) if score else []
    if derivation.no_kernel:
        data, term = derivation.no_kernel
        blocks.append(
            tell("kernel.none", term=context.printer.inline(term), rows=_rows(context, data))
        )
    return [heading("prediction" if score else "kernel"), *blocks] if blocks else []


def _rows(context: ReportContext, data: str) -> Phrase:
    form = "shown" if context.printer.problem.quantities[data].shown else "other"
    return tell("kernel.rows", form, x=context.printer.typical(data))


def _kernel_dual(context: ReportContext, kernel: KernelForm, dual: Problem) -> list[Block]:
    features, key = context.derivation.problem.quantities[kernel.data].axes[1], "dual"
    if any(features in dual.quantities[name].axes for name in dual.variables):
        dual, key = context.derivation.problem, "problem"  # which is itself in the form of a dual
    lead = tell(
        "kernel.dual",
        rows=_rows(context, kernel.data),
        dual=context.cite(key),
        general=context.printer.kernel_value(kernel.data),
    )
    return [lead, Printer(dual, kernel.data).display(context.number("kernel dual"))]


def _decision(
    context: ReportContext, lead: Phrase, value: Expr, data: str, kernel: str = ""
) -> list[Block]:
    problem = context.printer.problem
    rows = problem.quantities[data]
    point = spelled(
        rows.spelling if rows.shown else Spelling(unused(problem, "x", "u", "v", "row"))
    )
    head = call(unused(problem, "f", "h", "g", "score"), point)
    score = Printer(problem, kernel).at_new_row(value, point)
    return [
        sentences(lead, tell("kernel.score", point=point)),
        Equation(row(head, "=", score), context.number("decision")),
    ]

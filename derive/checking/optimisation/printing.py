"""Derived corrections, in the author's notation."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from sympy import Add, Expr, Symbol

from derive.algebra import tidy
from derive.checking.optimisation.outcomes import Edit
from derive.errors import Span
from derive.narration.formulas.printer import Printer
from derive.problem import Problem
from derive.syntax.nodes import Node
from derive_reports import latex


def typeset(setting: Problem, *links: Expr | str | int) -> str:
    return latex.formula(Printer(setting).inline(*links))


def end_of(span: Span) -> Span:
    return Span(span.source, span.end, span.end)


def rewritten(
    part: Node, claimed: Expr, actual: Expr, setting: Problem, unknowns: Sequence[str]
) -> Iterator[Edit]:
    """`part` with the terms that it lacks, or else written anew."""
    varying = [Symbol(name) for name in unknowns]
    lacking, whole = (tidy(each, varying, setting.facts) for each in (actual - claimed, actual))
    if len(Add.make_args(lacking)) < min(3, len(Add.make_args(whole))):
        text = typeset(setting, lacking)
        yield Edit(
            end_of(part.span), " " + text if text[0] == "-" else " + " + text, "a missing term"
        )
    yield Edit(part.span, typeset(setting, whole), "several terms")


def missing_symbols(setting: Problem) -> list[str]:
    """The numbers and single-index symbols that a formula might have lost. # is the index."""
    return [
        q.spelling.latex + ("^{(#)}" if q.raised else "_#") * q.shown
        for q in setting.quantities.values()
        if (len(q.axes) < 2 or q.shown == 1) and "#" not in q.name
    ]

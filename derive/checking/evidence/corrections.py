"""A correction is offered only if its text, read again, is a formula that holds."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from derive.checking.edits.places import Edit
from derive.checking.evidence.trials import Trial, bound_for
from derive.documents import Document, FormulaSpan
from derive.errors import InputError, Source, Span
from derive.evaluation.faults import Unevaluable
from derive.evaluation.instances import Domain
from derive.semantics.notes.desugaring import desugared
from derive.semantics.patterns.ellipses import without_dots
from derive.syntax.clauses import parse_formula
from derive.syntax.nodes import Chain, Node, Reduce

WIDE = (Domain.REAL, Domain.WEIGHTS)


def typed_correction(edit: Edit, trial: Trial) -> str | None:
    """What to type in the place of the edit's span. None if a macro hides that place."""
    node = trial.claim.node
    parts = (each.body if isinstance(each, Reduce) else each for each in node.children)
    sides = [s for p in parts for s in (p.parts if isinstance(p, Chain) else (p,))]
    side = next((each for each in sides if edit.applied(each) is not each), None)
    if side is None:
        return edit.text  # the sign of the relation, or the word before a problem
    if side.span.source is not edit.span.source:
        return None
    return next((t for t in (edit.text, f"({edit.text})") if _holds(t, edit, side, trial)), None)


def spliced(whole: Span, place: Span, text: str, new: str) -> str:
    return text[min(whole.start, place.start) : place.start] + new + text[place.end : whole.end]


def _holds(new: str, edit: Edit, side: Node, trial: Trial) -> bool:
    record = trial.claim.record
    source = Source("correction", spliced(side.span, edit.span, record.document.text, new))
    span = Span(source, 0, len(source.text))
    document = Document(source, source.text, (), record.document.macros)
    clauses = parse_formula(document, FormulaSpan(span, span, True)).clauses
    if len(clauses) != 1:
        return False
    read = replace(
        edit, old=side, new=desugared(without_dots(clauses[0].node), record.context.notation)
    )
    node = read.applied(trial.claim.node)
    with suppress(Unevaluable, InputError):
        if trial.test(trial.edited(node), widest=Domain.WEIGHTS).domain in WIDE:
            return True
    with suppress(Unevaluable, InputError):  # it has symbols of its own, as a prox has
        bound = bound_for(trial.claim, trial.obligation, trial.symbols.mode, node)
        own = Trial(trial.claim, trial.obligation, bound, trial.reading, trial.budget)
        return own.test(own.goals, widest=Domain.WEIGHTS).domain in WIDE
    return False

"""What was checked by numbers: the steps of the derivation, and the cross-check."""

from __future__ import annotations

from typing import TYPE_CHECKING

from derive.messages import message
from derive.narration.context import ReportContext
from derive.narration.prose import Phrase, heading, sentences, tell
from derive_reports.document import Block, Note, Ref, Table, paragraph
from derive_reports.formula import Operator, Words, call, fenced, script

if TYPE_CHECKING:
    from derive.crosscheck import CrossCheck


def verdict(context: ReportContext, check: CrossCheck) -> Block:
    """The outcome of the cross-check in a line, to stand under the result."""
    if not check.passed:
        form = "unchecked" if check.passed is None else "failed"
        return Note(message("evidence.caution"), tell("evidence.verdict", form, why=check.reason))
    if not context.derivation.convex:
        return tell("evidence.verdict", "local")
    return tell("evidence.verdict", "primal" if check.dual is None else "dual")


def _digits(value: float) -> str:
    """Nine digits, but none below what the comparison can tell apart."""
    text = f"{value:.9g}" if abs(value) >= 1 else f"{round(value, 8) + 0.0:.8f}"
    return text.replace("-", "−")


def cross_check(context: ReportContext, check: CrossCheck) -> list[Block]:
    steps: Phrase = ""
    if count := context.derivation.checks:
        steps = message("evidence.steps", count=count)
    if check.passed is None:
        why = tell("evidence.unchecked", why=check.reason)
        return [heading("check"), sentences(steps, why)]
    problem, dual = (Ref(n) if (n := context.number(key)) else "" for key in ("problem", "dual"))
    by_cvxpy = "problem" if context.derivation.convex else "support"
    values = (
        (tell("evidence.solved", by_cvxpy, n=problem), "cvxpy", check.primal),
        (tell("evidence.solved", "dual", n=dual), "cvxpy", check.dual),
        (tell("evidence.solved", "problem", n=problem), "solver", check.solver),
    )
    rows = tuple(
        (what, tell("evidence.by", how), paragraph(_digits(value)))
        for what, how, value in values
        if value is not None
    )
    lead = tell("evidence.computed", data=check.description)
    outcome = tell("evidence.failed", why=check.reason)
    if check.passed:
        outcome = tell(
            "evidence.agree",
            tol=script(10, sup=-6),
            scale=call(Operator("max"), 1, fenced(Words(message("words.value")), "|")),
        )
    if check.passed and not context.derivation.problem.kernel:
        outcome = sentences(outcome, tell("evidence.anew"))
    table = Table(tuple(message("evidence.column", c) for c in ("solved", "by", "value")), rows)
    return [heading("check"), sentences(steps, lead, outcome), table]

"""What was checked by numbers: the steps of the derivation, and the cross-check."""

from __future__ import annotations

from typing import TYPE_CHECKING

from derive.narration.prose import Phrase, Voice, say, sentences
from derive_reports.document import Block, Heading, Note, Table, paragraph
from derive_reports.formula import Operator, Words, call, fenced, script

if TYPE_CHECKING:
    from derive.crosscheck import CrossCheck


def verdict(voice: Voice, check: CrossCheck) -> Block:
    """In a line, to stand under the result."""
    if check.passed is None:
        return Note("Caution", say("This result is not cross-checked: {why}.", why=check.reason))
    if not check.passed:
        template = "The cross-check failed: {why}. Do not rely on this derivation or its solver."
        return Note("Caution", say(template, why=check.reason))
    if not voice.derivation.convex:
        return say(
            "In a cross-check, CVXPY confirms the solver's value on the entries that it keeps. "
            "That does not make it a global optimum."
        )
    who = "the problem, its dual" if check.dual is not None else "the problem"
    return say("In a cross-check, {who} and the generated solver agree on the optimum.", who=who)


def _digits(value: float) -> str:
    """Nine digits, but none below what the comparison can tell apart."""
    text = f"{value:.9g}" if abs(value) >= 1 else f"{round(value, 8) + 0.0:.8f}"
    return text.replace("-", "−")


def cross_check(voice: Voice, check: CrossCheck) -> list[Block]:
    steps: Phrase = ""
    if count := voice.derivation.checks:
        steps = f"The derivation passed {count} numerical checks of its steps, at random points."
    if check.passed is None:
        why = say("The result is not cross-checked: {why}.", why=check.reason)
        return [Heading("Cross-check"), sentences(steps, why)]
    problem = voice.cite("problem", "")
    support = "" if voice.derivation.convex else ", on the solver's nonzero entries"
    values = (
        (say("The problem {n}{on}", n=problem, on=support), "CVXPY with Clarabel", check.primal),
        (say("The dual {n}", n=voice.cite("dual", "")), "CVXPY with Clarabel", check.dual),
        (say("The problem {n}", n=problem), "the generated solver", check.solver),
    )
    rows = tuple(
        (what, paragraph(how), paragraph(_digits(value)))
        for what, how, value in values
        if value is not None
    )
    lead = say("The optimum was computed independently on {data}.", data=check.description)
    outcome = say("The cross-check failed: {why}.", why=check.reason)
    if check.passed:
        outcome = say(
            "The values agree within {tol}, relative to {scale}.",
            tol=script(10, sup=-6),
            scale=call(Operator("max"), 1, fenced(Words("value"), "|")),
        )
    if check.passed and not voice.derivation.problem.kernel:
        anew = "The problem's own formulas, evaluated at the solver's point, confirm its value."
        outcome = sentences(outcome, anew)
    table = Table(("Solved", "By", "Optimal value"), rows)
    return [Heading("Cross-check"), sentences(steps, lead, outcome), table]

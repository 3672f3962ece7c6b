"""From evidence to a verdict. Nothing here sees syntax or letters."""

from __future__ import annotations

from dataclasses import dataclass

from derive.messages import message
from derive.verdict import Verdict


@dataclass(frozen=True)
class Evidence:
    holds: bool = False  # in some plausible reading, on all instances
    is_proved: bool = False
    introduces: bool = False  # it has the form of a definition, a condition or a value
    fails: bool = False  # some reading has a witness against it
    has_no_shapes: bool = False  # no reading has shapes that fit
    rescue: str = ""  # a fact under which it would hold
    slip: str = ""  # the kind of the small edit that makes it hold
    is_beyond_doubt: bool = False  # its role leaves no room for a fact that went unread
    is_incomplete: bool = False  # some reading was past its budget
    inherits: int | None = None  # the line of an earlier slip from which it follows
    obstacle: str = ""  # why it could not be tried
    role: str = "identity"


def decide(evidence: Evidence) -> tuple[Verdict, str]:
    """The verdict, and its reason."""
    role = evidence.role
    if evidence.holds:
        if evidence.is_proved:
            return "proved", message("checking.proved", role)
        return "tested", message("checking.tested", role)
    if evidence.inherits is not None:
        return "unchecked", message("checking.inherits", line=evidence.inherits)
    is_refuted = (evidence.fails and evidence.is_beyond_doubt) or bool(evidence.slip)
    if is_refuted and not (evidence.rescue or evidence.is_incomplete):
        what = message("checking.wrong", "shapes" if evidence.has_no_shapes else role)
        slip = evidence.slip and message("checking.slip", evidence.slip)
        return "wrong", message("checking.with_slip", what=what, slip=slip) if slip else what
    if evidence.introduces:
        return "given", message("checking.given", role)
    if evidence.rescue:
        return "unchecked", message("checking.rescued", fact=evidence.rescue)
    if evidence.obstacle and (evidence.is_incomplete or not evidence.fails):
        return "unchecked", evidence.obstacle
    return "unchecked", message("checking.ungrounded" if evidence.fails else "checking.no_value")

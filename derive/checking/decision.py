"""From evidence to a verdict. Nothing here sees syntax or letters."""

from __future__ import annotations

from dataclasses import dataclass

from derive.verdict import Verdict


@dataclass(frozen=True)
class Evidence:
    holds: bool = False  # in some plausible reading, on all instances
    is_proved: bool = False
    introduces: bool = False  # it has the form of a definition, a condition or a value
    fails: bool = False  # every reading that has a value has a witness
    shape_fault: bool = False  # no reading has shapes that fit
    rescue: str = ""  # a fact under which it would hold
    slip: str = ""  # the kind of the small edit that makes it hold
    is_beyond_doubt: bool = False  # it is all numbers, or is said to hold for all values
    is_incomplete: bool = False  # some reading was past its budget
    inherits: int | None = None  # the line of an earlier slip from which it follows
    obstacle: str = ""  # why it could not be tried


def decide(evidence: Evidence) -> tuple[Verdict, str]:
    """The verdict, and its reason."""
    if evidence.holds and evidence.is_proved:
        return "proved", "both sides are the same, for all sizes"
    if evidence.holds:
        return "tested", "it held on every random instance"
    if evidence.introduces and not evidence.slip:
        return "given", "a definition or a condition"
    if evidence.inherits is not None:
        return "unchecked", f"it follows from line {evidence.inherits}, which is wrong"
    if evidence.is_incomplete or not (evidence.fails or evidence.shape_fault):
        return "unchecked", evidence.obstacle or "no instance gave it a value"
    if evidence.rescue:
        return "unchecked", f"it does not hold in general, but would if {evidence.rescue}"
    if evidence.slip:
        what = "the shapes do not fit" if evidence.shape_fault else "this does not hold"
        return "wrong", f"{what} (the slip is {evidence.slip})"
    if evidence.is_beyond_doubt and evidence.fails:
        return "wrong", "this does not hold"
    return "unchecked", evidence.obstacle or "it is no identity, and what it rests on was not found"

"""What the choices of fast algorithms share: why one is taken, or why it is not."""

from __future__ import annotations

from derive.messages import message


class NotApplicable(Exception):
    """The problem lacks a structure. The message is a clause that says why."""


def reason_for(function: str, optional: bool) -> str:
    """Why the algorithm suits the problem and, if it may step aside, on which data it runs."""
    reason = message("method.reason", function)
    if not optional:
        return reason
    return reason + message("words.sentence_gap") + message("method.when", function)

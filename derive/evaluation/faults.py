"""Why a formula has no value."""

from __future__ import annotations

from derive.messages import message
from derive.syntax.nodes import Node


class Unevaluable(Exception):
    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


class NotUnderstood(Unevaluable):
    def __init__(self, node: Node) -> None:
        text = " ".join(node.span.text.split())
        super().__init__(
            message("checking.not_understood", text=text[:40] + ("..." if text[40:] else ""))
        )


class OverBudget(Unevaluable):
    def __init__(self) -> None:
        super().__init__(message("checking.over_budget"))


class ShapeFault(Unevaluable):
    def __init__(self) -> None:
        super().__init__(message("checking.shapes"))

"""What judging a statement gives, before a failure is confirmed or let go."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from derive.checking.scope import Scope
from derive.checking.trials import Counterexample
from derive.errors import Notice, Span
from derive.syntax.nodes import Chain, Node
from derive.verdict import Verdict

STRENGTH: tuple[Verdict, ...] = ("wrong", "unchecked", "tested", "proved", "given")


@dataclass(frozen=True)
class Edit:
    span: Span
    text: str
    kind: str  # of the slip that it mends: "a sign", "a factor", ...


@dataclass(frozen=True)
class Failure:
    """A statement that does not hold. It is wrong if that is `firm`, or if a small edit mends it.

    Otherwise the text probably means something that was not understood.
    """

    evidence: Callable[[], Counterexample | None]
    parts: tuple[Node, ...]  # where to look for the slip
    firm: bool = False
    names: Sequence[str] = ()  # as LaTeX: symbols that may be missing
    offers: Callable[[], Iterable[Edit]] = tuple  # larger corrections, which are derived
    otherwise: Callable[[], Outcome] | None = None
    likeliest: Callable[[], Iterable[Edit]] = tuple  # small edits to try before the others
    retry: Callable[[Any], Outcome] | None = None  # judges the failing link of an edited statement
    equation: Chain | None = None  # what later formulas may inherit
    link: int = 0
    kinds: Collection[str] | None = None  # of the only edits that may mend it
    origin: Callable[[], int | None] = lambda: None  # the line of a slip that it follows from


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    reason: str
    scope: Scope  # after the statement
    failure: Failure | None = None
    warnings: tuple[Notice, ...] = ()
    idle: bool = False  # it holds for another reason than the author's, so it is no correction

    @property
    def holds(self) -> bool:
        return self.verdict in ("proved", "tested")

    def then(self, later: Outcome) -> Outcome:
        """Both together are as strong as the weaker."""
        weaker = min((self, later), key=lambda each: STRENGTH.index(each.verdict))
        return replace(weaker, scope=later.scope, warnings=self.warnings + later.warnings)

    def let_go(self) -> Outcome:
        if self.failure and self.failure.otherwise:
            return self.failure.otherwise()
        reason = f"as it is read here, {self.reason}; but the text may rest on more than was read"
        return Outcome("unchecked", reason, self.scope)


def assuming(reason: str, assumed: Sequence[str]) -> str:
    lead = " and" if "assuming that" in reason else ", assuming"
    return f"{reason}{lead} that {' and '.join(assumed)}" if assumed else reason

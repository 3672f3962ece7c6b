"""A formula whose shapes do not fit. Its counterexample is a choice of sizes."""

from __future__ import annotations

from derive.checking.models import Model
from derive.checking.outcomes import Failure, Outcome
from derive.checking.printing import missing_symbols
from derive.checking.scope import Scope
from derive.errors import ShapeError
from derive.syntax.nodes import Node

MENDS = (
    *("a transpose", "an index", "a bound", "a symbol", "a power"),
    *("a factor", "a missing factor", "a missing identity"),
)


def shape_failure(
    scope: Scope, error: ShapeError, parts: tuple[Node, ...], model: Model | None
) -> Outcome:
    """It is wrong only if a small edit makes it true."""
    sizes = [q.name for q in model.setting.having("size")] if model else scope.page.usage.sizes
    place = " ".join(error.span.text.split()) if error.span else ""
    evidence = {
        "values": {name: k for k, name in enumerate(sorted(sizes), 2)},
        "claimed": f"{place} is defined",
        "actual": error.message.removeprefix("shape mismatch: "),
    }
    unchecked = Outcome("unchecked", error.message, scope)
    names = missing_symbols(model.setting) if model else ()
    failure = Failure(
        lambda: evidence, parts, names=names, otherwise=lambda: unchecked, kinds=MENDS
    )
    return Outcome("wrong", "the shapes do not fit", scope, failure)

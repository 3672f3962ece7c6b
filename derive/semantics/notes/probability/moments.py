"""Expectations, variances and divergences.

The operators are E (body, *random variables), Var and Cov; given (moment, *conditions); and
divergence (the mean and the variance of each of two normal laws).
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from derive.errors import Span
from derive.semantics import conventions
from derive.semantics.notes.notation import Notation, is_divergence
from derive.semantics.notes.probability.events import cuts_in, events_of, probability
from derive.semantics.notes.probability.laws import normal_parameters
from derive.semantics.notes.trees import (
    number,
    op,
    summed,
    symbols_in,
)
from derive.syntax.nodes import (
    Chain,
    Name,
    Node,
    Op,
    args_of,
    is_op,
    plain_letter,
)

if TYPE_CHECKING:
    from derive.semantics.notes.desugaring import Desugarer

MOMENTS = {"var": "Var", "cov": "Cov"}


def is_operator(head: Name) -> bool:
    """Whether it is an expectation even with no bracket after it."""
    return head.name == conventions.EXPECTATION and head.spelling.font == "mathbb"


def takes_a_bar(head: Node) -> bool:
    """Whether a bar in square brackets after it is a condition."""
    if not isinstance(head, Name):
        return False
    is_probability = head.spelling.letter in conventions.PROBABILITIES and bool(head.spelling.font)
    return bool(_moment_name(head)) or is_probability or is_divergence(head)


def _moment_name(head: Name) -> str | None:
    if head.name == conventions.EXPECTATION and head.spelling.font != "mathcal":
        return "E"
    is_variance = head.name == "V" and head.spelling.font == "mathbb"
    return "Var" if is_variance else MOMENTS.get(head.name.lower())


def moment_of(head: Name, bracket: Op, is_value: bool, desugarer: Desugarer) -> Node | None:
    name, span = _moment_name(head), head.span.to(bracket.span)
    cuts = cuts_in(bracket.args) if name else {}
    bar = cuts.get("|", len(bracket.args))
    if not name or ";" in cuts or (name == "E" and bar > 1):
        return None
    first = bracket.args[0]
    is_plain = isinstance(first, Name) and not first.name[:1].isupper() and not cuts
    is_marked = head.spelling.font in ("mathbb", "mathrm") or bracket.name != "("
    if name == "E" and not is_marked and (is_value or is_plain):
        return None
    parts = tuple(map(desugarer.meaning, bracket.args))
    if name == "E":
        found = replace(moment(head, parts[0], desugarer), span=span)
    else:
        found = Op(span, name if bar > 1 else "Var", parts[:bar])
    return _conditional(found, parts[bar:]) if parts[bar:] else found


def _conditional(moment: Node, conditions: Sequence[Node]) -> Node:
    values = [each for each in conditions if isinstance(each, Chain) and each.ops == ("=",)]
    given = [each.children[0] if each in values else each for each in conditions]
    if not is_op(moment, "E", "Var", "Cov") or not all(isinstance(each, Name) for each in given):
        return op("restriction", moment)
    found = op("given", moment, *given)
    return op("at", found, *values) if values else found


def moment(head: Name, body: Node, desugarer: Desugarer) -> Node:
    """A density that stands beneath by its name alone is as the text calls it elsewhere."""
    notation = desugarer.notation

    def meaning(part: Node) -> Node:
        if isinstance(part, Chain) and isinstance(law := part.parts[-1], Name):
            own = desugarer.name(law, is_head=True)
            return replace(part, parts=(*map(desugarer.meaning, part.parts[:-1]), own))
        example = notation.densities.get(part.name) if isinstance(part, Name) else None
        return desugarer.meaning(example or part)

    return expectation(body, [*map(meaning, head.subscripts)], head.span, notation)


def expectation(body: Node, beneath: Sequence[Node], span: Span, notation: Notation) -> Node:
    """Over an index it is a mean, and under a density that is named it is a weighted sum."""
    variables: list[Node] = []
    for part in beneath:
        drawn, law = (
            part.parts if isinstance(part, Chain) and part.ops == ("sim",) else (None, part)
        )
        if plain_letter(part) in body.indices:
            count = summed(op("^", body, number(0, span)), [plain_letter(part)])
            return Op(span, "/", (summed(body, [plain_letter(part)]), count))
        if isinstance(law, Name) and isinstance(drawn, Name) and notation.is_density(law):
            law = probability(law, [drawn], [], [], span)
        if is_op(law, "P"):
            over = [event.value for event in events_of(law)[0]]
            return Op(span, "total", (op("*", law, body), *over))
        if is_op(part, "+", "neg"):  # it says where a chain starts, which is not modelled
            return Op(span, "restriction", (body,))
        own = {name.name for name in symbols_in(body)}
        variables += [name for name in symbols_in(drawn or part) if name.name in own]
    return Op(span, "E", (body, *variables))


def divergence(laws: Sequence[Node], span: Span) -> Node | None:
    """Kullback and Leibler's, of two normal laws or of two densities."""
    normals = [e for law in laws for e in normal_parameters(law) or args_of(law, "normal")[1:]]
    if len(normals) == 4:
        return Op(span, "divergence", tuple(normals))
    if len(laws) != 2 or not all(is_op(each, "P") for each in laws):
        return None
    asked = laws[0].children[1].children
    if not all(isinstance(each, Name) for each in asked):
        return None
    return Op(span, "total", (op("fixed", op("*", laws[0], op("log", op("/", *laws)))), *asked))

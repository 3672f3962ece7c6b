"""The author's choices of notation that are not tied to one symbol."""

from __future__ import annotations

from collections.abc import Sequence

from derive.algebra import Range
from derive.problem import Notation, Spelling
from derive.semantics import conventions
from derive.semantics.elaboration.ranks import shown
from derive.semantics.elaboration.shapes import ElaboratedProblem
from derive.semantics.patterns.definitions import definition_in
from derive.semantics.prose import Block
from derive.syntax.nodes import Name, Node, Op, args_of, is_op, walk


def notation_of(elaborated: ElaboratedProblem, nodes: Sequence[Node], kernel: str) -> Notation:
    """The author's index letters, order of terms, and ways of writing operators."""
    letters: dict[Range, tuple[str, ...]] = {}
    for index in elaborated.elaborator.letters:
        letters[index.range] = tuple(dict.fromkeys((*letters.get(index.range, ()), index.name)))
    operators = [each for node in nodes for each in walk(node) if isinstance(each, Op)]
    transposes = [each for each in operators if each.name in ("T", "prime")]
    is_top = not transposes or any(
        word in transposes[0].span.text for word in ("top", "intercal", "⊤")
    )
    has_angles = any(each.name == "inner" and "angle" in each.span.text for each in operators)
    dots = (each.args for each in operators if each.name == "cdot")
    has_dots = any(
        all(isinstance(a, Name) and len(elaborated.axes[a.name]) > shown(a) for a in pair)
        for pair in dots
    )
    squared = [e.args[0] for e in operators if e.name == "^"]
    has_two = any(n.span.text.strip("{}") == "2" for e in squared for n in args_of(e, "||")[1:])
    firsts = [e.args[0] for e in operators if e.name in ("T", "prime", "inner")]
    return Notation(
        letters,
        transpose="top" if is_top else transposes[0].name,
        inner="angle" if has_angles else "dot" if has_dots and not transposes else "transpose",
        square="two" if has_two else "plain",
        leading=frozenset(first.name for first in firsts if isinstance(first, Name)),
        logarithm="ln" if any(is_op(each, "ln") for each in operators) else "log",
        positive_part="bracket" if any(is_op(each, "pos") for each in operators) else "max",
        kernel=kernel or "K",
        term_order={frozenset(order): order for order in reversed(elaborated.elaborator.orders)},
    )


def lagrangian_in(blocks: Sequence[Block]) -> Spelling | None:
    """How the text writes a Lagrangian that it defines: a function of several symbols."""
    for clause in (clause for block in blocks for clause in block.parsed.clauses):
        defined = definition_in(clause.node)
        if defined and defined.parameters[1:] and defined.head.name == conventions.LAGRANGIAN:
            return defined.head.spelling
    return None

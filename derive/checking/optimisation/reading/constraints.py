"""Sort the statements after an objective into constraints, ranges, declarations and remarks."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from derive.checking.optimisation.reading.sets import Declaration, declarations_in
from derive.checking.optimisation.reading.shapes import Quantified
from derive.errors import InputError, Notice
from derive.semantics.patterns.definitions import definition_in
from derive.syntax.nodes import (
    Chain,
    Clause,
    Name,
    Node,
    Quantifier,
    Unreadable,
    index_letters,
    is_op,
    names_in,
    plain_letter,
    walk,
)
from derive.syntax.operators import range_in

SUBSET = "a constraint for only some values of an index is not supported"
SUBSET_HINT = "Multiply both sides by a 0/1 weight, given as data."
DISCRETE = ("integer", "integral", "binary", "整数")


@dataclass
class Sorted:
    relations: list[Quantified] = field(default_factory=list)
    declarations: list[Declaration] = field(default_factory=list)
    definitions: list[Node] = field(default_factory=list)
    ranges: list[Quantifier] = field(default_factory=list)
    warnings: list[Notice] = field(default_factory=list)


def as_range(node: Node, running: Collection[str] = "ijklt") -> Node:
    """1 <= i <= m is a range, where i is an index."""
    found = range_in(node) if isinstance(node, Chain) else None
    return found if found and found.letters[0] in running else node


def sort_clauses(clauses: Sequence[Clause], variables: Collection[str]) -> Sorted:
    found, after_where = Sorted(), False
    letters = {letter for clause in clauses for letter in index_letters(clause.node)}
    nodes = [as_range(clause.node, letters) for clause in clauses]
    ranges = [(k, node) for k, node in enumerate(nodes) if isinstance(node, Quantifier)]
    found.ranges = [quantifier for _, quantifier in ranges]
    for k, (clause, node) in enumerate(zip(clauses, nodes, strict=True)):
        _require_plain(clause, node, letters, found.warnings)
        after_where = clause.link == "where" or (after_where and clause.link != "subject to")
        if not isinstance(node, Chain):
            continue
        defined = definition_in(node)
        if defined and defined.head.name not in variables and (after_where or defined.explicit):
            found.definitions.append(node)
            continue
        declared = declarations_in(node)
        found.declarations += declared or ()
        chains = [node] if declared is None else [c for d in declared for c in d.inequalities]
        if declared is None and "in" in node.ops:
            hint = "Write the set out as equations and inequalities."
            raise InputError("this set is not supported", node.parts[-1].span, hint)
        found.relations += [Quantified(chain, _ranges_for(k, clauses, ranges)) for chain in chains]
    return found


def _require_plain(
    clause: Clause, node: Node, letters: Collection[str], warnings: list[Notice]
) -> None:
    if isinstance(node, Unreadable):
        raise node.error
    if clause.link in ("if", "or", "otherwise", "implies", "iff"):
        raise InputError(f"a constraint with '{clause.link}' is not supported", node.span)
    if any(word in clause.prose.lower() for word in DISCRETE):
        raise InputError("integer variables are not convex, and not supported", node.span)
    if isinstance(node, Chain) and (plain_letter(node.parts[0]) or "?") in letters:
        raise InputError(SUBSET, node.span, SUBSET_HINT)
    if clause.link == "forall" and isinstance(node, Chain):
        raise InputError(SUBSET, node.span, SUBSET_HINT)
    if clause.prose:
        warnings.append(Notice(f"the words '{clause.prose}' are ignored", node.span))
    if not isinstance(node, Chain | Quantifier) and not is_op(node, "..."):
        is_free = isinstance(node, Name) and clause.prose  # as in "x free"
        if not is_free:
            raise InputError("an equation or an inequality is expected here", node.span)


def _ranges_for(
    k: int, clauses: Sequence[Clause], ranges: list[tuple[int, Quantifier]]
) -> tuple[Quantifier, ...]:
    """Those of its own row come first, then those on a row to themselves."""
    row = clauses[k].row
    busy = {clause.row for n, clause in enumerate(clauses) if n not in dict(ranges)}
    own = [q for n, q in ranges if clauses[n].row == row and n > k]
    own += [q for n, q in reversed(ranges) if clauses[n].row == row and n < k]
    own += [q for n, q in ranges if clauses[n].row not in busy and n > k]
    parts = (part for name in names_in(clauses[k].node) for part in name.subscripts)
    is_shifted = any(is_op(each, "+") for part in parts for each in walk(part))
    return tuple(own + [q for _, q in ranges] * is_shifted)

"""The constraints of a problem, each for all its indices, from its statements and those around."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from derive import messages
from derive.errors import Notice
from derive.semantics import conventions
from derive.semantics.names.mentions import declared_by, having
from derive.semantics.names.resolved import Constraint, ResolvedProblem
from derive.semantics.passages import accounting
from derive.semantics.passages.statements import Proximity, Statement
from derive.semantics.patterns.declarations import Declaration, declarations_in, subjects_of
from derive.semantics.patterns.matrices import by_blocks, multiplied_out
from derive.semantics.patterns.memberships import spelt_out
from derive.semantics.patterns.ranges import (
    for_all,
    over_pairs,
    ranged_letters,
    with_ends,
    with_longer_sums,
)
from derive.semantics.patterns.usage import transposed_in, values_in
from derive.syntax.nodes import (
    Chain,
    Name,
    Node,
    Op,
    Reduce,
    index_letters,
    rebuild,
)


def is_own(statement: Statement) -> bool:
    """Whether it is a constraint by its place: in the problem's formula, or after "subject to"."""
    return statement.proximity == Proximity.CONSTRAINT and statement.link not in ("forall", "label")


def is_near(statement: Statement) -> bool:
    """Whether it may be a constraint, if it has a variable."""
    is_placed = Proximity.CONSTRAINT < statement.proximity <= Proximity.DEMANDED
    is_led = statement.is_direct or statement.is_announced
    return is_placed and is_led and accounting.is_relation(statement) and not statement.is_aside


def quantified(statement: Statement, running: Collection[str] = ()) -> Reduce:
    node = for_all(statement.node, statement.ranges, running)
    return with_ends(node, {*conventions.INDICES, *running})  # type: ignore[return-value]


def plain(node: Node, text: ResolvedProblem) -> Node:
    """With definitions put in, and rows, vectors of ones and written matrices as what they are."""
    ones = {name.name for name in having("ones", text.statements)}
    transposed = {name.name for name in transposed_in(node)}
    rows = {d.name.name: d.name for s in text.statements for d in declared_by(s) if d.is_row}

    def retyped(part: Node) -> Node:
        if not isinstance(part, Name):
            return rebuild(part, retyped)
        if part.name in ones and not part.subscripts:
            return Op(part.span, "ones")
        is_row = part.name in rows and len(part.subscripts) == len(rows[part.name].subscripts)
        return Op(part.span, "T", (part,)) if is_row and part.name not in transposed else part

    return multiplied_out(retyped(text.expander.expand(node)))


def constraints_of(statement: Statement, text: ResolvedProblem) -> Iterator[Constraint]:
    """The constraints that a statement gives, each bound over its free indices."""
    declared = declarations_in(statement.node)
    chains: list[Node] = [statement.node] if isinstance(statement.node, Chain) else []
    if declared is not None and not _is_sign(statement.node, declared, text):
        chains = [each.node for d in declared for each in accounting.bounds_of(d, statement)]
        chains += [replace(each, span=statement.node.span) for d in declared for each in d.cone]
    simplices = {
        conventions.SIMPLEX,
        *(n.spelling.letter for n in having("simplex", text.statements)),
    }
    stated = {letter for each in statement.ranges for letter in ranged_letters(each)}
    for chain in (each for whole in chains for each in spelt_out(whole, simplices)):
        for part in by_blocks(plain(chain, text)):
            unstated = text.table.running - stated if stated else set()
            part = with_longer_sums(part, unstated, text.warnings)
            if (paired := over_pairs(part, stated | _letters_outside_sums(part))) != part:
                message = messages.message("reading.pairs")
                text.warnings.append(Notice(message, part.span))
                part = paired
            whole = replace(statement, node=text.constants.named(part))
            yield quantified(whole, text.table.running), statement


def _letters_outside_sums(node: Node) -> set[str]:
    if isinstance(node, Reduce) and node.conditions:
        return set()
    if isinstance(node, Name):
        return set(index_letters(node))
    return set().union(*map(_letters_outside_sums, node.children))


def _is_sign(node: Node, declared: Sequence[Declaration], text: ResolvedProblem) -> bool:
    """`X ⪰ 0` is said of each entry, where X is no matrix."""
    name = declared[0].name
    shapes = [d for s in text.statements for d in declared_by(s) if d.name.name == name.name]
    is_vector = any(d.sizes is not None and len(d.sizes) < 2 for d in shapes)
    return isinstance(node, Chain) and node.ops[0] in ("succ", "succeq") and is_vector


def add_outer_constraints(text: ResolvedProblem) -> None:
    """Add the constraints of the sentences around, and the declared bounds of each variable."""
    known = {name.name for name in values_in(*text.nodes)}
    declared: set[str] = set()
    text.constraints = [
        pair for pair in text.constraints if not _is_definiteness_of_data(*pair, text)
    ]
    for statement in text.statements:
        _add_cones(statement, text)
        own = [d for d in declared_by(statement) if d.name.name in text.variables]
        own = [
            d for d in own if d.name.name not in declared and statement.proximity != Proximity.LATER
        ]
        is_formula = bool(declarations_in(statement.node))
        declared |= {d.name.name for d in own if is_formula and (d.sizes is not None or d.bounds)}
        for each in own:
            if statement.proximity < Proximity.EARLIER or not _is_bounded(each.name.name, text):
                accounting.require_continuous(each, statement)
        if "integer" in statement.facts and statement.proximity <= Proximity.DEMANDED:
            for name in (n for n in subjects_of(statement.node) if n.name in text.variables):
                accounting.require_continuous(Declaration(name, whole=True), statement)
        if text.is_consumed(statement) or statement.link in ("forall", "label"):
            continue
        found = [b for d in own for b in accounting.bounds_of(d, statement)]
        if not is_formula and statement.proximity > Proximity.DEMANDED:
            found = []
        if not is_formula and accounting.is_relation(statement):
            has_variable = accounting.symbols_of(statement) & set(text.variables)
            is_meant = has_variable and accounting.reads_as_a_constraint(
                statement, text.variables, known
            )
            found = [statement] if is_meant else []
        if found:
            text.consumed.append(statement)
        text.constraints += [
            (node, statement) for each in found for node, _ in constraints_of(each, text)
        ]


def _is_definiteness_of_data(node: Reduce, statement: Statement, text: ResolvedProblem) -> bool:
    declared = declarations_in(node.body) or []
    is_data = any(d.cone and d.name.name not in text.variables for d in declared)
    return is_data and not _is_sign(node.body, declared, text)


def _add_cones(statement: Statement, text: ResolvedProblem) -> None:
    """A variable that is called semidefinite, in a formula or in words, is constrained to be."""
    if statement.proximity == Proximity.LATER:
        return
    spelt = (declarations_in(statement.node) or []) if is_own(statement) else []
    for declared in (d for d in declared_by(statement) if d.name.name in text.variables):
        for chain in declared.cone if declared not in spelt else ():
            is_repeated = any(
                d.cone and d.name.name == declared.name.name
                for node, _ in text.constraints
                for d in declarations_in(node.body) or ()
            )
            found = () if is_repeated else constraints_of(replace(statement, node=chain), text)
            text.constraints += [(node, statement) for node, _ in found]


def _is_bounded(name: str, text: ResolvedProblem) -> bool:
    """Whether the problem bounds this variable itself, as a relaxation does."""
    chains = (node.body for node, _ in text.constraints if isinstance(node.body, Chain))
    return any(getattr(part, "name", "") == name for chain in chains for part in chain.parts)

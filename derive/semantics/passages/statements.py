"""The statements in and around a problem, each with its ranges and how it stands to the problem."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

from derive.semantics.passages.search import Passage, states_an_optimum
from derive.semantics.patterns.ellipses import gathered, without_dots
from derive.semantics.patterns.ranges import ranged_letters
from derive.semantics.prose import Block, cues_in, ends_with_cue
from derive.syntax.binders import introduced_by
from derive.syntax.nodes import (
    Chain,
    Clause,
    Derivative,
    Name,
    Node,
    Quantifier,
    Reduce,
    args_of,
    index_letters,
    names_in,
    plain_letter,
    rebuild,
    walk,
)

INEQUALITIES = frozenset(["<", "<=", ">", ">=", "succ", "succeq", "prec", "preceq"])


class Proximity(IntEnum):
    """From the closest to the problem to the farthest."""

    ASSUMED = 0  # by an option or a directive
    CONSTRAINT = 1  # in the problem's formula, or after "subject to"
    WHERE = 2  # in the rest of the problem's sentence
    DEMANDED = 3  # in a later sentence that speaks of constraints, or in the next display
    ADJACENT = 4  # in the sentences that follow, up to the first conclusion
    EARLIER = 5
    LATER = 6


@dataclass(frozen=True)
class Statement:
    """`ranges` are the quantifiers and conditions on indices that go with it."""

    node: Node
    proximity: Proximity
    ranges: tuple[Node, ...] = ()
    link: str = ""
    prose: str = ""  # words inside the formula, in front of it
    facts: frozenset[str] = frozenset()  # that the words put on its symbol
    labels: tuple[Node, ...] = ()  # the multipliers written beside it
    is_aside: bool = False  # an example, a case, or another conditional remark
    is_announced: bool = False  # its sentence or list speaks of constraints
    is_direct: bool = True  # no words lead up to it or describe it, but for "where" and "and"
    is_inline: bool = False
    is_main: bool = False  # the first statement of a display formula


def statements_around(passage: Passage, blocks: Sequence[Block]) -> list[Statement]:
    """The statements in and around the passage, nearest first, up to the next problem."""
    own = blocks[passage.block]
    beneath = [Clause(x, row=-1) for x in passage.objectives[0][1] if isinstance(x, Chain)]
    rows = [(own, Proximity.CONSTRAINT, [*beneath, *passage.clauses])]
    rows += [(b, s, list(b.parsed.clauses)) for b, s in _following(passage, blocks)]
    objective = passage.objectives[0][0].span
    beside = [
        clause
        for clause in own.parsed.clauses
        if not any(clause is c for c in passage.clauses)
        and clause.node.span.to(objective) != clause.node.span
        and not states_an_optimum(clause.node)
    ]
    earlier = [(b, s, list(b.parsed.clauses)) for b, s in _preceding(passage, blocks)]
    subscripts = set(index_letters(passage.objectives[0][0]))
    found = list(statements_in(rows, subscripts))
    found += statements_in([(own, Proximity.WHERE, beside)], subscripts)
    found += statements_in(earlier, subscripts)

    def distance(each: Statement) -> tuple[int, int]:
        is_far = each.proximity >= Proximity.EARLIER
        return is_far, is_far * abs(each.node.span.start - objective.start)

    return sorted(found, key=distance)


def assumed_statements(groups: Sequence[list[Clause]], own: Block) -> list[Statement]:
    """The statements that the user assumes. Each group is one option or directive."""
    bare = Block(own.parsed, "", "", 0, 0, 0)
    return [
        each
        for group in groups
        for each in statements_in([(bare, Proximity.ASSUMED, group)], set())
    ]


def starts_a_problem(block: Block) -> bool:
    return block.display and any(states_an_optimum(c.node) for c in block.parsed.clauses[:1])


def constraint_blocks(blocks: Sequence[Block], has_constraints: bool) -> int:
    """How many of the formulas after the first, which states a problem, hold its constraints."""
    previous, count = blocks[0], 0
    for block in blocks[1:]:
        proximity = _proximity(block, previous, Proximity.CONSTRAINT, previous, has_constraints)
        is_next = proximity == Proximity.DEMANDED and block.display and block.is_joined
        if starts_a_problem(block) or not (proximity == Proximity.CONSTRAINT or is_next):
            break
        previous, count = block, count + 1
    return count


def _preceding(passage: Passage, blocks: Sequence[Block]) -> Iterator[tuple[Block, Proximity]]:
    """A problem that is stated in words may have its constraints before its objective."""
    own = blocks[passage.block]
    for block in blocks[: passage.block]:
        if not starts_a_problem(block):
            is_demand = _is_announced(block) or _is_bound(block)
            is_near = passage.in_words and block.section == own.section
            yield block, Proximity.DEMANDED if is_near and is_demand else Proximity.EARLIER


def _is_announced(block: Block) -> bool:
    cues = block.cues | cues_in(block.introduction)
    return bool({"constraint", "subject"} & cues) and "aside" not in cues


def _is_bound(block: Block) -> bool:
    nodes = [clause.node for clause in block.parsed.clauses[:1]]
    return any(
        isinstance(node, Chain)
        and set(node.ops) <= INEQUALITIES
        and sum(isinstance(part, Name) for part in node.parts) == 1
        and all(isinstance(part, Name) or not names_in(part) for part in node.parts)
        for node in nodes
    )


def _following(passage: Passage, blocks: Sequence[Block]) -> Iterator[tuple[Block, Proximity]]:
    previous, proximity = blocks[passage.block], Proximity.CONSTRAINT
    last_used = previous
    has_constraints = any(isinstance(clause.node, Chain) for clause in passage.clauses)
    for block in blocks[passage.block + 1 :]:
        if starts_a_problem(block):
            return
        if proximity != Proximity.LATER:
            proximity = _proximity(block, previous, proximity, last_used, has_constraints)
            last_used = block if proximity <= Proximity.DEMANDED else last_used
        yield block, proximity
        previous = block


def _proximity(
    block: Block, previous: Block, before: Proximity, last_used: Block, has_constraints: bool
) -> Proximity:
    """`before` is the proximity of the `previous` block; `last_used` gave the problem something."""
    clauses, cues = block.parsed.clauses, block.cues
    listed = cues_in(block.introduction)
    is_far = block.section != last_used.section or block.paragraph > last_used.paragraph + 2
    is_marked = ends_with_cue(block.before, "subject") or ends_with_cue(
        block.introduction, "subject"
    )
    is_near = block.sentence <= last_used.sentence + 1 and not {"aside", "conclusion"} & cues
    if not is_far and (any(c.link == "subject to" for c in clauses[:1]) or (is_marked and is_near)):
        return Proximity.CONSTRAINT
    has_derivative = any(isinstance(each, Derivative) for c in clauses for each in walk(c.node))
    if is_far or (block.display and (has_derivative or "conclusion" in cues)):
        return Proximity.LATER
    if {"aside", "conclusion"} & (cues | listed):
        return Proximity.ADJACENT
    is_same_sentence = block.sentence == previous.sentence
    if ends_with_cue(block.before, "where") and before <= Proximity.WHERE and not block.skipped:
        return Proximity.WHERE
    goes_on = block.is_joined or (is_same_sentence and "forall" in cues_in(block.before))
    if goes_on and before == Proximity.CONSTRAINT and (is_same_sentence or block.display):
        # With no "subject to" so far, what follows at once may as well define something.
        is_announced = has_constraints or "subject" in cues
        return Proximity.CONSTRAINT if is_announced and not block.facts else Proximity.WHERE
    if is_same_sentence and before <= Proximity.WHERE:
        return Proximity.DEMANDED if _is_announced(block) else Proximity.WHERE
    if _is_announced(block) or (block.display and not has_constraints):
        return Proximity.DEMANDED
    return (
        Proximity.DEMANDED
        if block.is_joined and before == Proximity.DEMANDED
        else Proximity.ADJACENT
    )


@dataclass(frozen=True)
class _Placed:
    """A statement, with the row and the sentence in which it stands."""

    statement: Statement
    row: tuple[int, int]
    sentence: int


def statements_in(
    blocks: Sequence[tuple[Block, Proximity, list[Clause]]], subscripts: set[str]
) -> Iterator[Statement]:
    """The clauses of the blocks as statements, each with the ranges that go with it.

    `subscripts` are the letters that the objective has in subscripts.
    """
    placed = [each for k, block in enumerate(blocks) for each in _placed(k, *block)]
    for _, group in itertools.groupby(placed, key=lambda each: each.sentence):
        sentence = list(group)
        letters = subscripts.union(*(index_letters(each.statement.node) for each in sentence))
        is_range = [_is_range(each.statement, letters) for each in sentence]
        for k, each in enumerate(sentence):
            if is_range[k]:
                yield replace(each.statement, link="forall", node=_as_range(each.statement.node))
            elif each.statement.link != "label":
                labels = itertools.takewhile(
                    lambda other, row=each.row: other.row == row,  # type: ignore[misc]
                    sentence[k + 1 :],
                )
                named = itertools.dropwhile(lambda other: other.statement.link != "label", labels)
                yield replace(
                    each.statement,
                    ranges=(*each.statement.ranges, *_ranges_for(k, sentence, is_range)),
                    link=each.statement.link.replace("forall", "for"),
                    labels=tuple(other.statement.node for other in named),
                )
            else:
                yield each.statement


def _placed(k: int, block: Block, proximity: Proximity, clauses: list[Clause]) -> Iterator[_Placed]:
    is_aside = "aside" in block.cues and proximity > Proximity.WHERE
    is_aside |= proximity > Proximity.CONSTRAINT and any(
        clause.link in ("if", "implies", "iff", "or") for clause in clauses
    )
    link = "forall" if ends_with_cue(block.before, "forall") and not block.display else ""
    is_led = block.display or block.is_joined or ends_with_cue(block.before, "where", "subject")
    is_direct = bool(is_led) and (block.display or not block.is_described)
    own, row = proximity, None
    for position, clause in enumerate(_with_runs(clauses)):
        is_label = link == "label" and clause.row == row
        link = clause.link or ("label" if is_label else link if not position else "")
        row = clause.row
        if proximity == Proximity.CONSTRAINT and clause.link in ("where", "subject to"):
            own = Proximity.WHERE if clause.link == "where" else proximity
        for node in _both_stars(clause.node):
            ranges: tuple[Node, ...] = ()
            if isinstance(node, Reduce) and node.name == "forall":
                ranges, node = node.over, node.body
            statement = Statement(
                node,
                own,
                ranges,
                link,
                clause.prose,
                frozenset(block.facts),
                is_aside=is_aside,
                is_announced=_is_announced(block),
                is_direct=is_direct,
                is_inline=not block.display,
                is_main=block.display and not position,
            )
            yield _Placed(statement, (k if block.display else -1, clause.row), block.sentence)


def _with_runs(clauses: list[Clause]) -> list[Clause]:
    """Statements with dots between them are one, for all values of an index."""
    taken = {name.spelling.letter for clause in clauses for name in names_in(clause.node)}
    letter = next((x for x in "ijklrst" if x not in taken), "iota")
    nodes = gathered([clause.node for clause in clauses], letter, "forall")
    starts = {clause.node.span.start: clause for clause in reversed(clauses)}
    own = {id(clause.node): clause for clause in clauses}
    return [
        replace(own.get(id(node)) or starts[node.span.start], node=without_dots(node))
        for node in nodes
    ]


def _both_stars(node: Node) -> list[Node]:
    r"""\xi^{(*)} stands for \xi and for \xi^*."""

    def marked(part: Node, mark: str) -> Node:
        if isinstance(part, Name) and part.spelling.mark == "(*)":
            return replace(part, spelling=replace(part.spelling, mark=mark))
        return rebuild(part, lambda child: marked(child, mark))

    is_double = any(name.spelling.mark == "(*)" for name in names_in(node))
    return [marked(node, ""), marked(node, "*")] if is_double else [node]


def listed_items(under: Sequence[Node]) -> list[Node]:
    """What stands under min, with each run of dots as one item."""
    items = [each for item in under for each in args_of(item, "(", "{", "*") or (item,)]
    items = [part for item in items for part in args_of(item, "{") or (item,)]
    return [c.node for clause in _with_runs(list(map(Clause, items))) for c in _starred(clause)]


def _starred(clause: Clause) -> list[Clause]:
    return [replace(clause, node=node) for node in _both_stars(clause.node)]


def _is_range(statement: Statement, letters: set[str]) -> bool:
    """Whether it says for which indices the statements beside it hold."""
    node = statement.node
    if isinstance(node, Quantifier):
        return True
    if statement.link == "forall" and plain_letter(node):
        return True
    if not isinstance(node, Chain):
        return False
    subject = node.parts[1:-1] or args_of(node.parts[0], "(") or node.parts[:1]
    are_letters = all(map(plain_letter, subject)) and node.ops[0] not in ("=", ":=", "<-")
    is_real = any(n.spelling.font == "mathbb" for n in names_in(node.parts[-1]))
    if statement.link in ("forall", "if") and statement.proximity <= Proximity.DEMANDED:
        return bool(introduced_by(node)) and not is_real
    return are_letters and not is_real and set(introduced_by(node)) <= letters


def _as_range(node: Node) -> Node:
    return Quantifier(node.span, (plain_letter(node),)) if plain_letter(node) else node


def _ranges_for(k: int, sentence: Sequence[_Placed], is_range: Sequence[bool]) -> Iterator[Node]:
    """Those that follow it in its row, else those before it, else those on a row to themselves."""
    row = sentence[k].row
    busy = {each.row for each, flag in zip(sentence, is_range, strict=True) if not flag}
    places = [n for n, flag in enumerate(is_range) if flag]
    after = [n for n in places if n > k and sentence[n].row == row]
    after = [n for step, n in enumerate(after) if n - after[0] == step]
    before = [n for n in places if n < k and sentence[n].row == row]
    apart = [n for n in places if n > k and sentence[n].row not in busy]
    apart += [n for n in places if n < k and sentence[n].row not in busy][::-1]
    node = sentence[k].statement.node
    used = {name.spelling.letter for name in names_in(node)}
    covered: set[str] = set()
    for group in after, before[::-1], apart:
        nodes = [_as_range(sentence[n].statement.node) for n in group]
        own = [each for each in nodes if set(ranged_letters(each)) & used - covered]
        covered |= {letter for each in own for letter in ranged_letters(each)}
        yield from own

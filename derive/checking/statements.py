"""Go through a text: judge the links of each display, and take in what each formula introduces."""

from __future__ import annotations

import warnings
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

import numpy as np

from derive.checking import introductions
from derive.checking.chains import continued, statements_of, unreadable_in
from derive.checking.claims import Examiner, Link, has_derivative, is_value, is_zero
from derive.checking.context import Context, Said
from derive.checking.decision import Evidence
from derive.checking.evidence import Gathered, Setting
from derive.checking.trials import SIGNS
from derive.semantics import conventions
from derive.semantics.passages.statements import Statement
from derive.semantics.patterns.definitions import head_of
from derive.semantics.prose import Block, stances_in
from derive.syntax.nodes import Chain, Name, Node, Optimum, Quantifier, index_letters, names_in

EXACT = frozenset(["=", *SIGNS])
CLAIMS = EXACT | {"approx"}
ARROWS = ("implies", "iff")
QUALIFYING = frozenset(["aside", "constraint", "subject", "definition", "qualified"])
OPERATORS = (*conventions.PROBABILITIES, conventions.EXPECTATION)


class CheckerFault(RuntimeWarning):
    """An exception inside the checker. It costs one formula its verdict, and fails the tests."""


@dataclass(frozen=True)
class Judged:
    """A statement, and the evidence on each of its links."""

    node: Node
    block: Block
    links: tuple[tuple[Node, Gathered], ...]


class Walker:
    def __init__(
        self, blocks: Sequence[Block], assumed: Sequence[tuple[int, Node]], given: Collection[int]
    ) -> None:
        """`assumed` are the facts of options and directives, each with its place. The displays
        that start at `given` are not examined."""
        self.blocks, self.assumed, self.given = blocks, assumed, given
        self.context = Context()
        self.absorbed: set[int] = set()
        self.last: Node | None = None  # the end of the chain before

    def judged(self) -> Iterator[Judged]:
        for k, block in enumerate(self.blocks):
            try:
                with np.errstate(all="ignore"):
                    found = self.step(k)
            except Exception as error:
                place = f"line {block.parsed.formula.span.line}"
                warnings.warn(CheckerFault(f"{place}: {error!r}"), stacklevel=1)
                fault = Gathered(Evidence(obstacle="a fault in Derive kept it from being checked"))
                nodes = [clause.node for clause in block.parsed.clauses[: block.display]]
                found = [Judged(node, block, ((node, fault),)) for node in nodes]
            yield from found

    def step(self, k: int) -> list[Judged]:
        """The "where ..." after a display is taken in before the display is judged."""
        block = self.blocks[k]
        if not block.display:
            self.absorb(k)
            return []

        def explains(n: int) -> bool:
            other = self.blocks[n]
            is_near = not other.display and other.sentence <= block.sentence + 1
            return is_near and "where" in other.cues

        for n in takewhile(explains, range(k + 1, len(self.blocks))):
            self.absorb(n)
        self.assume(block)
        return list(self.display(k))

    def assume(self, block: Block) -> None:
        """What the user assumes is always the latest that was said."""
        context, start = self.context, block.parsed.formula.span.start
        for node in (node for place, node in self.assumed if place <= start):
            if not context.declare(node, replace(block, facts=set())) and isinstance(node, Chain):
                context.equations = [each for each in context.equations if each.node is not node]
                context.equations.append(Said(node, block))

    def absorb(self, k: int) -> None:
        """An inline formula is taken at its word. One in a case holds for its sentence only."""
        block, context = self.blocks[k], self.context
        if k in self.absorbed:
            return
        self.absorbed.add(k)
        for node in (statement.node for statement in statements_of(block)):
            if "aside" in block.cues and isinstance(node, Chain) and "in" not in node.ops:
                continue
            context.note(node, block)
            if context.declare(node, block) or not isinstance(node, Chain):
                continue
            is_relation = set(node.ops) <= {*EXACT, *introductions.DEFINING}
            if is_relation and (not self.define(node, block) or node.ops[1:]):
                context.equations.append(Said(node, block))

    def define(self, chain: Chain, block: Block) -> bool:
        found = [Said(each, block) for each in introductions.definitions_in(chain, self.context)]
        self.context.definitions += found
        return bool(found)

    def cases(self, k: int) -> list[Chain]:
        """The conditions in the sentence of a display."""
        near = (b for b in self.blocks[max(0, k - 4) : k + 4] if not b.display)
        asides = (b for b in near if b.sentence == self.blocks[k].sentence and "aside" in b.cues)
        nodes = (each.node for block in asides for each in statements_of(block))
        return [n for n in nodes if isinstance(n, Chain) and set(n.ops) <= {*CLAIMS, "!="}]

    def display(self, k: int) -> Iterator[Judged]:
        block, cases, setting = self.blocks[k], self.cases(k), self.setting(k)
        statements = [each for each in statements_of(block) if each.link not in ("forall", "label")]
        is_problem = any(isinstance(each.node, Optimum) for each in statements[:1])
        for n, statement in enumerate(statements):
            later = statements[n + 1 : n + 2]
            grounds = [each.node for each in later if each.link == "if"]
            grounds += [statements[n - 1].node] if n and statement.link in ARROWS else []
            premises = [*cases, *(each for each in grounds if isinstance(each, Chain))]
            is_premise = is_problem or statement.link in ("if", "where", "subject to")
            is_premise |= any(each.link in ARROWS for each in later)
            self.context.note(statement.node, block)
            links = self.links(statement, block, premises, replace(setting, is_premise=is_premise))
            yield Judged(statement.node, block, tuple(links))

    def links(
        self, statement: Statement, block: Block, premises: list[Chain], setting: Setting
    ) -> list[tuple[Node, Gathered]]:
        chain = continued(statement.node, self.last)
        self.last = chain.parts[-1] if isinstance(chain, Chain) else chain
        if not isinstance(chain, Chain):
            broken = unreadable_in(chain)
            obstacle = broken.error.message if broken else ""
            return [(chain, Gathered(Evidence(introduces=not broken, obstacle=obstacle)))]
        indices = set(index_letters(chain))
        on_indices = [p for p in premises if {name.name for name in names_in(p)} <= indices]
        on_values = tuple(p for p in premises if p not in on_indices and "!=" not in p.ops)
        ranges = (*(each for each in statement.ranges if _is_range(each, indices)), *on_indices)
        judged: list[tuple[Node, Gathered]] = []
        for left, op, right in chain.links():
            pair = Chain(left.span.to(right.span), (left, right), (op,))
            link = Link(pair, block, ranges, on_values, is_first=not judged)
            judged.append((pair, self.link(link, chain, setting)))
            self.learn(link, judged[-1][1])
        self.introduce(chain, block, [found.evidence for _, found in judged], setting)
        return judged

    def learn(self, link: Link, found: Gathered) -> None:
        """A link that is no identity and no slip is something on which later ones may rest."""
        context, evidence, bound = self.context, found.evidence, found.bound
        left, right = link.chain.parts
        if evidence.slip:
            context.slips.append((left, right, left.span.line))
            return
        if evidence.holds and bound:
            ranks = {name: bound.symbols.ranks.get(name, 0) for name in bound.spellings}
            context.ranks |= {
                k: rank for k, rank in ranks.items() if rank > len(bound.spellings[k].subscripts)
            }
            if not bound.hypotheses:
                return
        head = head_of(left) if link.is_first and link.chain.ops == ("=",) else None
        defines = evidence.introduces and head and not introductions.is_variable(head[0], context)
        if link.chain.ops[0] in EXACT and not (defines or unreadable_in(link.chain)):
            context.equations.append(Said(link.chain, link.block))

    def introduce(
        self, chain: Chain, block: Block, links: Sequence[Evidence], setting: Setting
    ) -> None:
        """A formula that was judged against a definition leaves it in place."""
        first, last = chain.parts[0], chain.parts[-1]
        has_one_symbol = sum(map(bool, map(names_in, chain.parts))) == 1
        is_bound = len(chain.parts) <= 3 and has_one_symbol and not setting.is_premise
        if is_bound and self.context.declare(chain, block):
            return
        is_judged = links[0].holds or any(each.slip for each in links)
        if links[0].holds and not isinstance(first, Name) and not is_value(last):
            return
        if not (is_judged and introductions.is_defined(first, self.context)):
            self.define(chain, block)
        elif is_value(last) and set(chain.ops) == {"="} and not is_bound:
            self.define(replace(chain, parts=(first, last), ops=("=",)), block)

    def link(self, link: Link, whole: Chain, setting: Setting) -> Gathered:
        (left, right), (op,), context = link.chain.parts, link.chain.ops, self.context
        if link.block.parsed.formula.span.start in self.given:
            return Gathered(Evidence(introduces=True))
        if settled := _by_its_form(link.chain, setting):
            return Gathered(settled)
        is_head = link.is_first and op == "=" and context.head_for(left) is not None
        is_new = is_head and not introductions.is_defined(left, context)
        is_assignment = is_head and is_value(right)
        is_last = op == "=" and right is whole.parts[-1] and not is_new
        if is_last and introductions.is_fresh(right, whole, context):
            return Gathered(Evidence(introduces=True))
        if is_new and self.can_only_define(link):
            return Gathered(Evidence(introduces=True))
        is_condition = op == "=" and any(map(is_zero, (left, right))) and has_derivative(whole)
        is_free = setting.is_premise or is_assignment
        found = Examiner(link, context, setting).examine(is_new or is_free or is_condition)
        is_second = is_head and not is_new
        is_free |= is_second and not introductions.restates(left, link.block, context)
        redefines = is_second and "definition" in stances_in(link.block.lead)
        if (found.evidence.slip and is_free) or (redefines and not found.evidence.holds):
            found.note(introduces=True, slip="")
        return found

    def can_only_define(self, link: Link) -> bool:
        """A new symbol that nothing nearby could be solved for, or a new function."""
        left, right = link.chain.parts
        if isinstance(left, Name):
            return not (
                is_value(right) or introductions.may_be_solved(left, link.block, self.context)
            )
        spelling = names_in(left)[0].spelling
        return (
            bool(head_of(left)) and spelling.letter not in OPERATORS and spelling.font != "mathrm"
        )

    def setting(self, k: int) -> Setting:
        block, earlier = self.blocks[k], self.blocks[max(0, k - 40) : k + 1]
        lead = stances_in(block.lead) | block.cues
        passage = stances_in(" ".join(f"{b.skipped} {b.before} {b.after}" for b in earlier))
        near = stances_in(f"{block.skipped[-200:]} {block.lead} {block.after}")
        return Setting(
            is_universal="universal" in lead and not lead & QUALIFYING,
            is_convex="convex" in passage,
            is_independent="independent" in near,
        )


def _is_range(node: Node, indices: set[str]) -> bool:
    """The t of "for all t" is a value, unless it is a subscript."""
    return not isinstance(node, Quantifier) or bool(node.last or indices & set(node.letters))


def _by_its_form(link: Chain, setting: Setting) -> Evidence | None:
    """For a link that needs no trial, or allows none."""
    (left, right), (op,) = link.parts, link.ops
    between = link.span.source.text[left.span.end : right.span.start]
    if op not in CLAIMS or "\\sim" in between.replace("\\simeq", ""):
        is_limit = op == "->" and has_derivative(right)
        return Evidence(introduces=not is_limit, obstacle="an arrow is not understood")
    if broken := unreadable_in(link):
        return Evidence(obstacle=broken.error.message)
    if "propto" in between:
        return Evidence(obstacle="a proportion is not understood")
    return Evidence(introduces=True) if setting.is_premise and op in SIGNS else None

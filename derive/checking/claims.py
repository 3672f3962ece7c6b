"""What each link of a statement claims, and on what it may rest. Its kind is chosen first."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from sympy import S

from derive import limits
from derive.checking.binding import Bound, bind, needed
from derive.checking.context import Context, Said, key_of
from derive.checking.evidence import Gathered, Setting, find_slip, try_readings, try_rescuers
from derive.checking.trials import SIGNS, Trial
from derive.errors import InputError
from derive.evaluation.interpreter import Budget
from derive.evaluation.values import OverBudget, Unevaluable
from derive.semantics.patterns.definitions import head_of
from derive.semantics.prose import Block
from derive.syntax.nodes import (
    Chain,
    Derivative,
    Name,
    Node,
    Number,
    Op,
    Quantifier,
    Reduce,
    is_op,
    names_in,
    rebuild,
    walk,
)

RECENT = 3  # equations on which a claim may rest


@dataclass(frozen=True)
class Link:
    """Two neighbouring parts of a chain, with the ranges and the premises of their statement."""

    chain: Chain
    block: Block
    ranges: tuple[Node, ...] = ()
    premises: tuple[Chain, ...] = ()  # "if ...", and what stands before an arrow
    is_first: bool = True


def is_value(node: Node) -> bool:
    """Whether it has numbers only."""
    return not any(name.name not in ("e", "pi") or name.subscripts for name in names_in(node))


def has_derivative(node: Node) -> bool:
    return any(isinstance(each, Derivative) for each in walk(node))


def is_zero(node: Node) -> bool:
    return isinstance(node, Number) and node.value == 0


def for_all(chain: Chain, ranges: Sequence[Node] = ()) -> Reduce:
    over = tuple(each for each in ranges if isinstance(each, Quantifier))
    return Reduce(
        chain.span, "forall", over, tuple(each for each in ranges if isinstance(each, Chain)), chain
    )


class Examiner:
    def __init__(self, link: Link, context: Context, setting: Setting) -> None:
        self.link, self.context, self.setting = link, context, setting
        self.found = Gathered()

    def examine(self, may_introduce: bool) -> Gathered:
        """With `may_introduce`, the link is a definition or a condition unless it holds."""
        found = self.found
        found.note(introduces=may_introduce)
        try:
            if self.holds(self.identities()):
                return found
            if self.setting.is_premise:
                return found
            general = list(found.failed)
            if self.holds(self.with_values(), keep=False) or self.holds(self.consequences()):
                return found
            if try_rescuers(self.setting, found) and found.evidence.holds:
                return found
        except (Unevaluable, InputError) as error:
            found.note(fails=False, obstacle=getattr(error, "message", str(error)))
            return found
        if not (found.evidence.rescue or found.evidence.is_incomplete):
            self.blame(general, [trial for trial in found.failed if trial not in general])
        return found

    def holds(self, readings: Iterator[Bound], keep: bool = True) -> bool:
        """Each way to bind the claim has a budget of its own."""
        count, held = len(self.found.failed), False
        for bound in readings:
            try:
                budget = Budget(limits.CHECKING_STEPS // (2 if bound.hypotheses else 1))
                if held := try_readings(bound, self.setting, budget, self.found):
                    break
            except OverBudget as error:
                self.found.note(
                    obstacle=str(error),
                    is_incomplete=self.found.evidence.is_incomplete or not bound.hypotheses,
                )
        self.found.failed = self.found.failed if keep else self.found.failed[:count]
        return held

    def bound(
        self,
        offered: Sequence[Said],
        hypotheses: Sequence[Chain] = (),
        chain: Chain | None = None,
        is_local: bool = False,
    ) -> Bound:
        link, chain = self.link, chain or self.link.chain
        facts = [
            f for f in self.context.facts if not is_local or f.block.section == link.block.section
        ]
        premises = [for_all(each) for whole in hypotheses for each in _links(whole)]
        return bind(
            for_all(chain, link.ranges),
            premises,
            needed([chain, *hypotheses], offered),
            facts,
            self.context,
        )

    @property
    def formulas(self) -> list[Said]:
        """The definitions, but for values such as w = 2."""
        return [each for each in self.context.definitions if not is_value(each.node.parts[1])]

    def identities(self) -> Iterator[Bound]:
        """With the latest definitions, with those of displays, of this section, and with none."""
        chain, section = self.link.chain, self.link.block.section
        local = [each for each in self.formulas if each.block.section == section]
        # A bound for one function of an earlier section says nothing of a letter's new meaning.
        formulas = local if chain.ops[0] in SIGNS else self.formulas
        choices = formulas, [each for each in formulas if each.block.display], local, list[Said]()
        tried: list[list[Said]] = []
        for offered in choices:
            own = needed([chain], offered)
            if own not in tried:
                tried.append(own)
                yield self.bound(own, is_local=bool(tried[1:]))

    def with_values(self) -> Iterator[Bound]:
        """Worked numbers: a value fills in only what no formula defines."""
        defined = {key_of(each.node) for each in self.formulas}
        values = [each for each in self.context.definitions if is_value(each.node.parts[1])]
        for offered in [*values, *self.formulas], self.context.definitions:
            own = needed([self.link.chain], offered)
            if any(each in values for each in own) and (
                offered is not self.context.definitions
                or any(key_of(v.node) in defined for v in values)
            ):
                yield self.bound(own)

    def consequences(self) -> Iterator[Bound]:
        """Under its premises, under what the text has just assumed, or where a derivative is 0."""
        chain, block = self.link.chain, self.link.block
        if (
            has_derivative(chain)
            and not any(map(is_zero, chain.parts))
            and not self.link.premises
            and chain.ops == ("=",)
            and any(isinstance(p, Derivative) for p in chain.parts)
        ):
            return
        own = _letters([chain, *(d.node for d in needed([chain], self.formulas))])
        near = [
            each
            for each in self.context.equations[-12:]
            if each.block.section == block.section or each.block.paragraph > block.paragraph - 6
        ]
        shared = {each.node: _letters([each.node]) for each in near[::-1] if each.node != chain}
        related = [
            node
            for node, letters in shared.items()
            if 2 * len(letters & own) >= len(letters) and letters & own
        ]
        closest = sorted(related, key=lambda node: len(shared[node] ^ own))[:1]
        premises = list(self.link.premises)
        singles = dict.fromkeys([*related[:1], *closest])
        choices = [premises] * bool(premises) + [[each, *premises] for each in singles]
        choices += [[*related[:RECENT], *premises]] * (len(related) > 1)
        for hypotheses in choices:
            yield self.bound(self.formulas, hypotheses)
        stationary = self.stationarity()
        plain = _at_optimum(
            chain,
            {by.name for each in stationary for by in names_in(*getattr(each.parts[0], "by", ()))},
        )
        if stationary and _letters(stationary) & _letters([plain]):
            yield self.bound(self.formulas, stationary, plain)

    def stationarity(self) -> list[Chain]:
        """The function last differentiated has the slope 0, by each of its symbols."""
        near = [
            d
            for d, block in self.context.derivatives[-8:]
            if block.section == self.link.block.section and d.order == 1 and len(d.by) == 1
        ]
        near = [d for d in near if head_of(d.body) and d.span.start < self.link.chain.span.start]
        alike = dict.fromkeys(
            d for d in near if names_in(d.body)[0].name == names_in(near[-1].body)[0].name
        )
        return [Chain(each.span, (each, Number(each.span, S.Zero)), ("=",)) for each in alike]

    def blame(self, general: list[Trial], assumed: list[Trial]) -> None:
        """Look for the slip. Only an equation of some length is taken for a step from others."""
        found, chain = self.found, self.link.chain
        is_plain = not any(
            is_op(e, "call") or isinstance(e, Derivative)
            for t in general
            for n in t.bound.nodes
            for e in walk(n)
        )
        is_numeric = all(map(is_value, chain.parts))
        found.note(
            is_beyond_doubt=(is_numeric and chain.ops != ("approx",))
            or (
                self.setting.is_universal
                and is_plain
                and not found.evidence.introduces
                and not self.link.premises
            )
        )
        if self.inherited() or _has_loose_slash(chain):
            return
        if _size(chain) < 6 and not has_derivative(chain) and not is_numeric:
            return
        steps = [
            t
            for t in assumed
            if all(getattr(h.body, "ops", ()) == ("=",) for h in t.bound.hypotheses)
        ]
        is_step = chain.ops == ("=",) and _size(chain) > 9
        find_slip(
            [*general, *steps[:2] * is_step, *steps[-1:] * is_step * (len(steps) > 2)],
            self.setting,
            found,
        )

    def inherited(self) -> bool:
        for left, right, line in self.context.slips[-3:]:

            def put(node: Node, left: Node = left, right: Node = right) -> Node:
                return Op(node.span, "(", (right,)) if node == left else rebuild(node, put)

            chain = put(self.link.chain)
            if chain != self.link.chain and isinstance(chain, Chain):
                other = Examiner(
                    replace(self.link, chain=chain), replace(self.context, slips=[]), self.setting
                )
                try:
                    if other.holds(other.identities()):
                        self.found.note(inherits=line)
                        return True
                except (Unevaluable, InputError):
                    continue
        return False


def _links(chain: Chain) -> Iterator[Chain]:
    return (Chain(a.span.to(b.span), (a, b), (op.replace(":", ""),)) for a, op, b in chain.links())


def _letters(nodes: Sequence[Node]) -> set[str]:
    return {name.spelling.letter for name in names_in(*nodes)} - {
        x.spelling.letter for n in names_in(*nodes) for x in names_in(*n.subscripts)
    }


def _has_loose_slash(node: Node) -> bool:
    """As in a/2b, which may be a/(2b) or (a/2)b."""
    return bool(re.search(r"/\s*\d+\s*(?!\\(?:right|cdot|times|quad))\\?[A-Za-z]", node.span.text))


def _size(node: Node) -> int:
    return sum(not is_op(each, "(") for each in walk(node))


def _at_optimum(chain: Chain, variables: set[str]) -> Chain:
    """With the w of w^* and of ŵ."""

    def plain(node: Node) -> Node:
        if not isinstance(node, Name) or node.name in variables:
            return rebuild(node, plain)
        spelling = replace(node.spelling, mark="", accent=node.spelling.accent.replace("hat", ""))
        return replace(node, spelling=spelling) if spelling.name in variables else node

    return replace(chain, parts=tuple(map(plain, chain.parts)))

"""What a text has said up to some place: definitions, facts, and equations that it has assumed."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace

from derive.checking.desugaring import bar_in
from derive.evaluation.instances import Traits
from derive.problem import Spelling
from derive.semantics import conventions
from derive.semantics.patterns.declarations import declarations_in, subjects_of
from derive.semantics.patterns.definitions import head_of
from derive.semantics.patterns.ellipses import whole_number
from derive.semantics.patterns.usage import under_scripts, unscripted
from derive.semantics.prose import Block
from derive.syntax.nodes import (
    Chain,
    Derivative,
    Name,
    Node,
    Op,
    Quantifier,
    args_of,
    is_op,
    names_in,
    plain_letter,
    rebuild,
    walk,
)

KINDS = {
    "symmetric": "symmetric", "semidefinite": "semidefinite", "definite": "definite",
    "diagonal": "diagonal", "skew": "skew", "orthonormal": "orthonormal", "one_hot": "one-hot",
    "distribution": "simplex", "unit": "unit", "centred": "centred",
}  # fmt: skip
RANKS = {
    "scalar": 0,
    "vector": 1,
    "matrix": 2,
    **dict.fromkeys(["symmetric", "semidefinite", "definite", "diagonal", "skew"], 2),
}


@dataclass(frozen=True)
class Said:
    """A relation, and the formula in which it stands."""

    node: Chain
    block: Block


@dataclass(frozen=True)
class Fact:
    name: Name
    traits: Traits
    block: Block
    rank: int | None = None  # beyond its subscripts, where words give it
    words: str = ""  # if no formula states it


@dataclass
class Context:
    """Each list has the latest last. Nodes are as they were typed."""

    definitions: list[Said] = field(default_factory=list)
    facts: list[Fact] = field(default_factory=list)
    equations: list[Said] = field(default_factory=list)  # and inequalities, that are no identities
    ranges: dict[str, Quantifier] = field(default_factory=dict)
    derivatives: list[tuple[Derivative, Block]] = field(default_factory=list)
    aliases: dict[tuple[Node, ...], Name] = field(default_factory=dict)  # for such as P(y = 1 | x)
    ranks: dict[str, int] = field(default_factory=dict)  # as earlier formulas have used them
    slips: list[tuple[Node, Node, int]] = field(default_factory=list)  # both sides, and the line

    def note(self, node: Node, block: Block) -> None:
        """The ranges and derivatives in a statement."""
        for each in walk(node):
            if isinstance(each, Quantifier) and each.last and whole_number(each.last) is not None:
                is_whole = each.first is None or whole_number(each.first) in (0, 1)
                is_fixed = not {plain_letter(n) for n in names_in(each.last)} & {
                    *self.ranges,
                    *conventions.INDICES,
                }
                self.ranges |= dict.fromkeys(each.letters, each) if is_whole and is_fixed else {}
            elif isinstance(each, Derivative):
                self.derivatives.append((each, block))

    def declare(self, node: Node, block: Block) -> bool:
        """Take in what a formula, and the words beside it, say of a symbol. True if that is all."""
        stated = list(_stated(node, block))
        self.facts += [*stated, *_worded(node, block)]
        return bool(stated)

    def head_for(self, node: Node) -> Node | None:
        """`node` as the left side of a definition, if it can be one."""
        key = _alias_key(*args_of(node, "*")) if len(args_of(node, "*")) == 2 else None
        if key:
            letter = key[0].spelling.letter if isinstance(key[0], Name) else ""
            name = Name(node.span, Spelling(letter, suffix=f"of{len(self.aliases)}"))
            return replace(self.aliases.setdefault(key, name), span=node.span)
        return node if head_of(node) else None

    def with_aliases(self, node: Node, defined: Collection[str]) -> Node:
        """With a symbol for each such quantity that is defined."""
        if not any(each.name in defined for each in self.aliases.values()):
            return node
        node = rebuild(node, lambda child: self.with_aliases(child, defined))
        factors = list(args_of(node, "*"))
        for k in reversed(range(len(factors) - 1)):
            pair = factors[k : k + 2]
            alias = self.aliases.get(_alias_key(pair[0], unscripted(pair[-1])) or ())
            if alias and alias.name in defined:
                name = replace(alias, span=pair[0].span.to(pair[1].span))
                factors[k : k + 2] = [under_scripts(pair[1], name)]
        if len(factors) == len(args_of(node, "*")):
            return node
        return Op(node.span, "*", tuple(factors)) if factors[1:] else factors[0]


def _alias_key(head: Node, bracket: Node) -> tuple[Node, ...] | None:
    """Of a conditional probability, or of another quantity that is written like a call."""
    if not isinstance(head, Name) or not isinstance(bracket, Op) or not is_op(bracket, "("):
        return None
    has_event = any(isinstance(each, Chain) for each in bracket.args)
    is_conditional = head.spelling.letter in conventions.PROBABILITIES and bar_in(bracket) < len(
        bracket.args
    )
    return (head, *bracket.args) if has_event or is_conditional else None


def key_of(definition: Chain) -> tuple[object, ...]:
    """Equal for two definitions of which the later replaces the earlier."""
    head, _ = head_of(definition.parts[0]) or (None, ())
    assert head
    return head.name, *(
        part
        for part in head.subscripts
        if plain_letter(part) not in conventions.INDICES | {"n", "c"}
    )


def _number(node: Node) -> float | None:
    value = whole_number(node)
    return float(value) if value is not None and value.is_number else None


def _orthonormal(node: Node) -> Name | None:
    """The Q of Q^T Q = I."""
    if not isinstance(node, Chain) or node.ops != ("=",):
        return None
    factors, right = args_of(node.parts[0], "*"), node.parts[1]
    is_gram = len(factors) == 2 and args_of(factors[0], "T") == factors[1:]
    is_identity = is_op(right, "identity") or plain_letter(right) == "I"
    return factors[1] if is_gram and is_identity and isinstance(factors[1], Name) else None


def _stated(node: Node, block: Block) -> Iterator[Fact]:
    if name := _orthonormal(node):
        yield Fact(name, Traits(kinds=frozenset(["orthonormal"])), block, 2)
    declared = declarations_in(node)
    for each in declared or ():
        bounds = {op[0]: _number(end) for op, end in each.bounds}
        low, high = bounds.get(">"), bounds.get("<")
        traits = Traits(
            -math.inf if low is None else low,
            math.inf if high is None else high,
            tuple(map(float, each.members)),
            frozenset([each.structure] if each.structure else ()),
            each.sizes,
            is_real=each.sizes is not None and not each.bounds,
        )
        yield Fact(each.name, traits, block)
    if declared is None and isinstance(node, Chain):
        yield from _bounds(node, block)


def _bounds(chain: Chain, block: Block) -> Iterator[Fact]:
    """Of a chain that has one symbol, and numbers."""
    bare = (replace(p, subscripts=()) if isinstance(p, Name) else p for p in chain.parts)
    for left, op, right in chain.links() if len(names_in(*bare)) == 1 else ():
        is_falling, is_rising = op.startswith((">", "succ")), op in ("<", "<=", "prec", "preceq")
        for name, number, is_above in (left, right, is_falling), (right, left, is_rising):
            end = _number(number)
            if isinstance(name, Name) and end is not None and (is_falling or is_rising):
                yield Fact(name, Traits(low=end) if is_above else Traits(high=end), block)


def _worded(node: Node, block: Block) -> Iterator[Fact]:
    kinds = frozenset(KINDS[fact] for fact in block.facts if fact in KINDS)
    is_positive = bool({"positive", "nonnegative"} & block.facts) and "matrix" not in block.facts
    rank = max((RANKS[fact] for fact in block.facts if fact in RANKS), default=None)
    for name in subjects_of(node) if kinds or is_positive or rank is not None else ():
        words = " and ".join(sorted([*kinds, *["positive"] * is_positive]))
        yield Fact(
            name,
            Traits(low=0 if is_positive else -math.inf, kinds=kinds),
            block,
            rank if len(name.subscripts) < 2 else None,
            words,
        )

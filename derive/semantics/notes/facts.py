"""What formulas and words say of one symbol: its bounds, its shape and its structure."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

from derive.semantics.notes.trees import literal, symbols_in
from derive.semantics.patterns.declarations import declarations_in, subjects_of
from derive.semantics.prose import Block
from derive.semantics.prose.descriptions import facts_before
from derive.syntax.nodes import Chain, Name, Node, args_of, is_op, plain_letter

SQUARE = frozenset(["symmetric", "semidefinite", "definite", "skew", "diagonal", "idempotent"])
KINDS = {
    **{kind: kind for kind in (*SQUARE, "orthonormal", "unit", "centred", "random")},
    "one_hot": "one-hot",
    "distribution": "simplex",
}
RANKS = {"scalar": 0, "vector": 1, "row": 1, "matrix": 2, **dict.fromkeys(SQUARE, 2)}


@dataclass(frozen=True)
class Traits:
    """`kinds` are the values of `KINDS`, "integer", or "negative" beside "definite"."""

    low: float = -math.inf
    high: float = math.inf
    members: tuple[float, ...] = ()
    kinds: frozenset[str] = frozenset()
    is_strict: bool = False  # its bounds are not attained
    is_real: bool = False  # it is declared to be any real number

    def __or__(self, other: Traits) -> Traits:
        """Those of `self` decide where the two conflict."""
        low, high = max(self.low, other.low), min(self.high, other.high)
        return Traits(
            *((low, high) if low < high else (self.low, self.high)),
            self.members or other.members,
            self.kinds | other.kinds,
            self.is_strict or other.is_strict,
            self.is_real or other.is_real,
        )

    @property
    def is_bounded(self) -> bool:
        return math.isfinite(self.low) or math.isfinite(self.high)


def of_kind(*kinds: str) -> Traits:
    return Traits(kinds=frozenset(kinds))


@dataclass(frozen=True)
class Fact:
    name: Name
    traits: Traits
    block: Block
    sizes: tuple[Node, ...] | None = None  # of the axes after its subscripts
    rank: int | None = None  # their number, where the sizes are not known
    words: str = ""  # if no formula states it


def stated_facts(node: Node, block: Block) -> list[Fact]:
    """Empty unless `node` is all declaration."""
    if name := _orthonormal(node):
        return [Fact(name, of_kind("orthonormal"), block, rank=2)]
    declared = declarations_in(node)
    if declared is None:
        return list(_bounds(node, block)) if isinstance(node, Chain) else []
    found = []
    for each in declared:
        ends = {sign[0]: literal(end) for sign, end in each.bounds}
        low, high = ends.get(">"), ends.get("<")
        is_count = each.whole and not each.members and not each.within
        traits = Traits(
            -math.inf if low is None else low,
            math.inf if high is None else high,
            tuple(map(float, each.members)),
            frozenset(filter(None, [each.structure, "integer" if is_count else ""])),
            any(sign in "<>" for sign, _ in each.bounds),
            is_real=each.sizes is not None and not each.bounds,
        )
        found.append(Fact(each.name, traits, block, each.sizes, 2 if each.structure else None))
    return found


def _orthonormal(node: Node) -> Name | None:
    """The Q of Q^T Q = I."""
    if not isinstance(node, Chain) or node.ops != ("=",):
        return None
    factors, right = args_of(node.parts[0], "*"), node.parts[1]
    is_gram = len(factors) == 2 and args_of(factors[0], "T") == factors[1:]
    is_identity = is_op(right, "identity") or getattr(right, "name", "")[:2] in ("I", "I_")
    return factors[1] if is_gram and is_identity and isinstance(factors[1], Name) else None


def _bounds(chain: Chain, block: Block) -> Iterator[Fact]:
    """Of a chain that has one symbol, and numbers."""
    names = symbols_in(chain)
    if len(names) != 1 or not all(part is names[0] or not symbols_in(part) for part in chain.parts):
        return
    for left, sign, right in chain.links():
        if sign not in ("<", "<=", ">", ">=", "succ", "succeq", "prec", "preceq"):
            continue
        is_falling, is_strict = sign.startswith((">", "succ")), sign[-1] not in "=q"
        for name, end, is_above in (left, right, is_falling), (right, left, not is_falling):
            value = literal(end)
            if isinstance(name, Name) and value is not None:
                ends = (value, math.inf) if is_above else (-math.inf, value)
                yield Fact(name, Traits(*ends, is_strict=is_strict), block)


def _is_one_capital(node: Node, block: Block) -> bool:
    """Of several symbols, "orthogonal" would say that they are so to each other."""
    is_alone = not block.is_joined and "vector" not in block.facts
    return is_alone and isinstance(node, Name) and node.name[:1].isupper() and not node.subscripts


def worded_facts(node: Node, block: Block) -> Iterator[Fact]:
    apposed = facts_before(block.before.rstrip(", ")) & {"random"}  # as in "an error term, ε"
    kinds = frozenset(KINDS[fact] for fact in block.facts | apposed if fact in KINDS)
    is_positive = bool({"positive", "nonnegative"} & block.facts) and "matrix" not in block.facts
    rank = max((RANKS[fact] for fact in block.facts if fact in RANKS), default=None)
    traits = Traits(
        0 if is_positive else -math.inf, kinds=kinds, is_strict="positive" in block.facts
    )
    words = " and ".join(sorted([*kinds - {"random"}, *(["positive"] if is_positive else [])]))
    if "orthogonal" in block.facts and not kinds and _is_one_capital(node, block):
        traits, rank, words = of_kind("orthonormal"), 2, "orthonormal"
    for name in subjects_of(node) if kinds or is_positive or rank is not None else ():
        is_entry = len([each for each in name.subscripts if plain_letter(each)]) > 1
        yield Fact(name, traits, block, rank=None if is_entry else rank, words=words)

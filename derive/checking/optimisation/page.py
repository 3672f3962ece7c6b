"""What a whole text says of its letters, to be looked up from any place in it."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Generic, TypeVar

from derive.checking.optimisation.habits import regular
from derive.checking.optimisation.reading.calls import FUNCTION_LETTERS, used_as_values
from derive.checking.optimisation.reading.constraints import as_range
from derive.checking.optimisation.reading.names import Usage, resolve, usage_of
from derive.checking.optimisation.reading.roles import listed_names
from derive.checking.optimisation.reading.sets import Declaration, declarations_in
from derive.documents.markup import Document
from derive.errors import InputError
from derive.semantics.patterns.definitions import head_of
from derive.syntax.clauses import Parsed
from derive.syntax.nodes import (
    Chain,
    Derivative,
    Name,
    Node,
    Op,
    Optimum,
    Quantifier,
    Unreadable,
    args_of,
    names_in,
    plain_letter,
    rebuild,
    walk,
)

T = TypeVar("T")
ORDERS = frozenset(["<", "<=", ">", ">=", "succeq", "preceq", "succ", "prec"])
INDEXED = (["i"], ["j"], ["k"], ["n"])
HEADING = re.compile(r"(?m)^(#|[-=*_]{3,} *$)|\\(part|chapter|(sub)*section)\b|<h[1-4r]\b")
CASE_REACH = 12  # formulas
NEAREST = 4  # remarks on one name that count, on either side of a place
SENTENCE = 240  # characters between a formula and a remark that may qualify it


class _Remarks(Generic[T]):
    def __init__(self) -> None:
        self.by_name: dict[str, list[tuple[int, T]]] = defaultdict(list)

    def near(self, name: str, place: int, reach: int) -> list[T]:
        """Those up to `reach` count as said already. The latest of them comes first."""
        found = self.by_name.get(name, [])
        cut = bisect_left(found, reach + 1, key=lambda pair: pair[0])
        said = sorted(found[max(0, cut - NEAREST) : cut], key=lambda pair: abs(pair[0] - place))
        return [item for _, item in said + found[cut : cut + NEAREST]]


def has_heading(document: Document, first: Parsed, second: Parsed) -> bool:
    """Whether one stands between these two formulas."""
    return bool(HEADING.search(document.text, first.formula.span.end, second.formula.span.start))


def tidied(node: Node) -> Node:
    """Ready to be resolved. Of a damaged chain, the parts that can be read are kept."""
    return as_range(regular(node.rest[0] if isinstance(node, Unreadable) and node.rest else node))


def values_in(nodes: Sequence[Node]) -> set[str]:
    """The symbols that are no functions: they stand without brackets, and not as in dL/dw."""

    def hidden(node: Node) -> Node:
        is_bare = isinstance(node, Derivative) and isinstance(node.body, Name)
        is_bare |= any(
            getattr(each, "name", "") in FUNCTION_LETTERS for each in args_of(node, "prime")
        )
        return Op(node.span, "...") if is_bare else rebuild(node, hidden)

    return used_as_values([hidden(node) for node in nodes if not isinstance(node, Name)])


class Page:
    def __init__(self, document: Document, parsed: Sequence[Parsed], assumed: Sequence[Node]):
        self.document, self.parsed = document, parsed
        self.openings = [
            b.formula.span.start for a, b in pairwise(parsed) if has_heading(document, a, b)
        ]
        typed = [[tidied(c.node) for c in block.clauses] for block in parsed]
        every = [*assumed, *(node for nodes in typed for node in nodes)]
        self.usage, self.summands = _usage(every), _summands(every)
        self.equations = _Remarks[Chain]()
        self.declarations = _Remarks[Declaration]()
        self.bounds = _Remarks[Chain]()
        self.ranges = _Remarks[Quantifier]()
        self.assumed = [self.resolved(node) for node in assumed]
        self.nodes = [[self.resolved(node) for node in nodes] for nodes in typed]
        every = [node for nodes in self.nodes for node in nodes]
        self.letters = {name.name for name in names_in(*every)}
        self.values = values_in(every) - set(FUNCTION_LETTERS)
        slopes = (each for node in every for each in walk(node) if isinstance(each, Derivative))
        self.differentiated = {
            by.name for slope in slopes for by in slope.by if isinstance(by, Name)
        }
        self.losses = _losses(every)
        for k, nodes in enumerate(self.nodes):
            for node in nodes:
                self.note(k, node)

    def resolved(self, node: Node) -> Node:
        if isinstance(node, Chain):
            with_prime = self.resolved_whole(node)
            if not isinstance(with_prime, Unreadable):
                return with_prime
            return replace(node, parts=tuple(map(self.resolved_whole, node.parts)))
        return self.resolved_whole(node)

    def resolved_whole(self, node: Node) -> Node:
        try:
            return self.apart(resolve(node, replace(self.usage, warnings=[])))
        except InputError as error:
            return Unreadable(node.span, error)

    def apart(self, node: Node) -> Node:
        """J_i under a name of its own, where the text defines J too."""
        if isinstance(node, Name) and node.subscripts and node.name in self.summands:
            return replace(node, spelling=replace(node.spelling, label="each"))
        return rebuild(node, self.apart) if self.summands else node

    def index_case(self, k: int) -> list[Chain]:
        """The last `i = j` or `i != j` in the words above, under which a text may go on."""
        earlier = range(k - 1, max(-1, k - 1 - CASE_REACH), -1)
        remarks = (n for m in earlier if not self.parsed[m].formula.display for n in self.nodes[m])
        cases = (n for n in remarks if isinstance(n, Chain) and n.ops in (("=",), ("!=",)))
        return [c for c in cases if {*map(plain_letter, c.parts)} <= self.usage.running][:1]

    def defined_later(self, name: str, k: int) -> list[Chain]:
        found = self.equations.by_name.get(name, [])
        first = bisect_left(found, k + 1, key=lambda pair: pair[0])
        return [chain for _, chain in found[first : first + 1]]

    def note(self, k: int, node: Node) -> None:
        for each in walk(node):
            if isinstance(each, Quantifier) and each.last:
                for letter in each.letters:
                    self.ranges.by_name[letter].append((k, each))
        for declared in declarations_in(node) or ():
            self.declarations.by_name[declared.name.name].append((k, declared))
        if isinstance(node, Chain) and (head := head_in(node)):
            self.equations.by_name[head[0].name].append((k, node))
        for name, chain in bounds_in(node):
            self.bounds.by_name[name].append((k, chain))

    def after(self, k: int) -> range:
        """The inline formulas that carry on the paragraph of the k-th formula."""
        last = k
        while last + 1 < len(self.parsed) and not self.parsed[last + 1].formula.display:
            gap = self.gap(last + 1)
            if len(gap) > SENTENCE or "#" in gap or (last > k and "\n\n" in gap):
                break
            last += 1
        return range(k + 1, last + 1)

    def before(self, k: int) -> range:
        """The inline formulas of the paragraph that leads up to the k-th formula."""
        first = k
        while first and not self.parsed[first - 1].formula.display:
            gap = self.gap(first)
            if len(gap) > SENTENCE or "#" in gap or (first < k and "\n\n" in gap):
                break
            first -= 1
        return range(first, k)

    def gap(self, k: int) -> str:
        """The prose in front of the k-th formula."""
        start = self.parsed[k - 1].formula.span.end if k else 0
        return self.document.text[start : self.parsed[k].formula.span.start]

    def declared(self, name: str, k: int) -> list[Declaration]:
        """A later section gives no shape, since it may use the letter for something else."""
        given = [d for node in self.assumed for d in declarations_in(node) or ()]
        found = self.declarations.near(name, k, self.after(k).stop - 1)
        following = bisect_right(self.openings, self.parsed[k].formula.span.start)
        end = min(self.openings[following : following + 1], default=len(self.document.text))
        found = [d for d in found if d.name.span.start < end or not d.sizes or d.structure]
        return [d for d in given if d.name.name == name] + found

    def bounded(self, name: str, k: int) -> list[Chain]:
        given = [chain for node in self.assumed for n, chain in bounds_in(node) if n == name]
        return given + self.bounds.near(name, k, self.after(k).stop - 1)


def bounds_in(node: Node) -> Iterator[tuple[str, Chain]]:
    """Each inequality with a lone symbol on one side, under that symbol's name."""
    declared = declarations_in(node)
    for chain in [c for d in declared for c in d.inequalities] if declared else [node]:
        if isinstance(chain, Chain) and set(chain.ops) <= ORDERS:
            for left, op, right in chain.links():
                subject = next((side for side in (left, right) if isinstance(side, Name)), None)
                if subject:
                    yield subject.name, Chain(chain.span, (left, right), (op,))


def optimised(*nodes: Node) -> list[Name]:
    """The symbols under each min and max."""
    optima = (each for node in nodes for each in walk(node) if isinstance(each, Optimum))
    return [name for each in optima for name in listed_names(each.under)]


def _usage(nodes: Sequence[Node]) -> Usage:
    declared = [d for node in nodes for d in declarations_in(node) or ()]
    heads = [node.parts[0] for node in nodes if isinstance(node, Chain) and node.ops[0] == "="]
    stated = [*optimised(*nodes), *(d.name for d in declared)]
    stated += [head for head in heads if isinstance(head, Name) and plain_letter(head) == "e"]
    sizes = [size for d in declared for size in d.sizes or ()]
    usage = usage_of(nodes, stated, sizes)
    # The s of x_s picks out one of the x_i.
    chosen = {
        plain_letter(part)
        for name in names_in(*nodes)
        if len(name.subscripts) == 1 and name.name in usage.indexed
        for part in name.subscripts
    }
    more = {letter for letter in chosen - usage.sizes if len(letter) == 1 and letter.islower()}
    unlabelled = frozenset(name.name for name in stated if not name.subscripts)
    entries = {f"{name}_{k}" for name in usage.indexed for k in (1, 2, *usage.sizes)}
    stated_names = usage.stated - (entries - unlabelled)
    return replace(usage, running=usage.running | more, stated=stated_names)


def head_in(node: Node) -> tuple[Name, tuple[Name, ...]] | None:
    is_equation = isinstance(node, Chain) and node.ops[0] in ("=", ":=")
    return head_of(node.parts[0]) if isinstance(node, Chain) and is_equation else None


def _summands(nodes: Sequence[Node]) -> set[str]:
    """The letters that name both a function and, with an index, one of its terms."""
    heads = list(filter(None, map(head_in, nodes)))
    wholes = {h.name for h, own in heads if not h.subscripts and (own or h.name in ("J", "E", "L"))}
    return wholes & {h.name for h, _ in heads if [*map(plain_letter, h.subscripts)] in INDEXED}


def _losses(nodes: Sequence[Node]) -> dict[str, Node]:
    """The C_0 of C = C_0 + ..., which is a function of whatever it is differentiated by."""
    equations = [node for node in nodes if isinstance(node, Chain) and node.ops[0] == "="]
    heads = {
        name.name
        for chain in equations
        for name in names_in(chain.parts[0])[:1]
        if head_of(chain.parts[0])
    }
    terms = {t.name for c in equations for t in args_of(c.parts[1], "+") if isinstance(t, Name)}
    found: dict[str, dict[str, Name]] = defaultdict(dict)
    for slope in (each for node in nodes for each in walk(node) if isinstance(each, Derivative)):
        if isinstance(slope.body, Name) and slope.body.name in terms - heads:
            names = (slope.body, *(by for by in slope.by if isinstance(by, Name)))
            found[slope.body.name] |= {n.name: replace(n, subscripts=()) for n in names}
    return {name: Op(own[name].span, "call", tuple(own.values())) for name, own in found.items()}

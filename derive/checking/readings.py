"""The ways in which real notes may mean a formula. It is wrong only if it fails in all of them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from derive.checking.reading.shapes import free_letters
from derive.problem import Quantity, Spelling
from derive.syntax.nodes import (
    Derivative,
    Name,
    Node,
    Op,
    Reduce,
    args_of,
    is_op,
    names_in,
    rebuild,
)
from derive.syntax.vocabulary import BOLD

NEW = "new"  # the label of the x that is none of the x_i
TWINS = (("X", "x"), ("Y", "y"), ("W", "w"), ("omega", "w"), ("Theta", "theta"))
Nodes = tuple[Node, ...]


@dataclass(frozen=True)
class Reading:
    nodes: Nodes
    loose: bool = False  # whether a vector is a row or a column does not matter
    guessed: bool = False  # two letters are taken to be one


def renamed(nodes: Sequence[Node], change: Callable[[Name], Node]) -> Nodes:
    def visit(node: Node) -> Node:
        return change(node) if isinstance(node, Name) else rebuild(node, visit)

    return tuple(map(visit, nodes))


def with_twins(names: set[str]) -> set[str]:
    return names | {name for pair in TWINS if names & set(pair) for name in pair}


def unmarked(spelling: Spelling, taken: Collection[str], unknowns: Collection[str]) -> Spelling:
    r"""w, for the w^*, \hat w or w_{opt} that stands for it at the optimum."""
    starless = replace(spelling, mark=spelling.mark.removesuffix("*"))
    hatless = replace(starless, accent="") if starless.accent == "hat" else starless
    is_word = hatless.label[1:].isalpha() or (hatless != spelling and hatless.label.isupper())
    wordless = replace(hatless, label="") if is_word else hatless
    for each in (spelling, starless, hatless, wordless):
        if each.name in taken or each.name in unknowns:
            return each if each.name in unknowns else spelling
    return spelling


def readings(
    nodes: Sequence[Node], known: Mapping[str, Quantity], unknowns: Collection[str]
) -> Iterator[Reading]:
    """The likeliest first. `known` are the symbols of the problem in force."""
    plain = renamed(nodes, lambda n: replace(n, spelling=unmarked(n.spelling, known, unknowns)))
    plain = tuple(_with_other_letters(node, known, plain) for node in plain)
    seen = set()
    for rows in _with_new_rows(plain, known, unknowns):
        for joined in _with_twins(rows, known):
            for wide in (joined, tuple(map(_widened, joined))):
                if wide not in seen:
                    seen.add(wide)
                    yield from (Reading(wide, loose, joined != rows) for loose in (False, True))
    typed = {name.name for name in names_in(*nodes)}
    if len(typed) > len({name.name for name in names_in(*plain)}):  # w and w^* side by side
        yield from (Reading(tuple(nodes), loose, True) for loose in (False, True))


def _with_other_letters(node: Node, known: Collection[str], every: Nodes) -> Node:
    """The E of lambda E is the identity, and the x' beside some x_i a new sample."""
    factors = args_of(node, "*")
    letters = [getattr(each, "name", "") for each in factors]
    if letters in (["lambda", "E"], ["alpha", "E"], ["k", "E"]) and "E" not in known:
        return replace(node, args=(factors[0], Op(factors[1].span, "identity")))  # type: ignore[call-arg]
    primed = [each for each in args_of(node, "prime") if isinstance(each, Name)]
    is_x = primed and primed[0].name == "x" and not primed[0].subscripts
    if is_x and any(name.name == "x" and name.subscripts for name in names_in(*every)):
        return primed[0]
    return rebuild(node, lambda child: _with_other_letters(child, known, every))


def _with_new_rows(
    nodes: Nodes, known: Mapping[str, Quantity], unknowns: Collection[str]
) -> Iterator[Nodes]:
    """Beside the samples x_i, a bare x is a new sample, or else the matrix of them all."""
    uses = [name for name in names_in(*nodes) if name.name in ("x", "z")]
    samples = {n.name for n in uses if n.raised or (n.subscripts and n.spelling.font in BOLD)}
    samples |= {n.name for n in uses if n.name in known and len(known[n.name].axes) == 2}
    raised = {n.name for n in uses if n.raised or (n.name in known and known[n.name].raised)}
    indexed = {name.name for name in uses if name.subscripts}

    def apart(name: Name) -> Name:
        is_new = not name.subscripts or (name.name in raised and not name.raised)
        if name.name in (samples | indexed) - set(unknowns) and is_new:
            return replace(name, spelling=replace(name.spelling, label=NEW))
        return name

    yield from (renamed(nodes, apart), nodes)[:: 1 if samples else -1]


def _with_twins(nodes: Nodes, known: Mapping[str, Quantity]) -> Iterator[Nodes]:
    """X is the matrix whose rows, or else whose columns, are the x_i."""
    present = list(dict.fromkeys([*known, *(name.name for name in names_in(*nodes))]))
    pairs = [sorted(p, key=present.index) for p in TWINS if set(p) <= set(present)]
    kept = {other: first for first, other in pairs if other not in known}

    def joined(name: Name, by_columns: bool) -> Node:
        if name.name not in kept:
            return name
        twin = replace(name, spelling=Spelling(kept[name.name]))
        if not by_columns or twin.name not in "xX":
            return twin
        matrix = Op(name.span, "T", (replace(twin, subscripts=()),))
        return Op(name.span, "pick", (matrix, *name.subscripts)) if name.subscripts else matrix

    for by_columns in (False, True) if kept else ():
        yield renamed(nodes, lambda name, flag=by_columns: joined(name, flag))  # type: ignore[misc]
    yield nodes


def _widened(node: Node) -> Node:
    """A sum takes in the later terms that have its index, and d/dx all later terms."""
    node = rebuild(node, _widened)
    terms = list(args_of(node, "+"))
    for k, term in enumerate(terms[:-1]):
        if grown := _grown(term, terms[k + 1 :]):
            rest = (*terms[:k], *grown)
            return rest[0] if len(rest) == 1 else _widened(Op(node.span, "+", rest))
    return node


def _grown(term: Node, later: list[Node]) -> list[Node] | None:
    if is_op(term, "neg", "*", "cdot") and isinstance(term, Op):
        grown = _grown(term.args[-1], later)
        return grown and [replace(term, args=(*term.args[:-1], grown[0])), *grown[1:]]
    count = 0
    if isinstance(term, Reduce):
        letters = {letter for quantifier in term.over for letter in quantifier.letters}
        count = max((k + 1 for k, t in enumerate(later) if free_letters(t, letters)), default=0)
    elif isinstance(term, Derivative) and term.body.span.end == term.span.end:
        has_more = any(
            isinstance(t, Derivative) for each in later for t in (each, *args_of(each, "neg", "*"))
        )
        count = 0 if has_more else len(later)
    if not count or not isinstance(term, Reduce | Derivative):
        return None
    body = _widened(Op(term.span, "+", (term.body, *later[:count])))
    return [replace(term, body=body), *later[count:]]

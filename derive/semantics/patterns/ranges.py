"""The values that each index takes, as far as the text states them."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from sympy import Expr, S, Symbol

from derive import messages
from derive.algebra import Range
from derive.errors import Notice
from derive.semantics.patterns.ellipses import as_node, whole_number
from derive.syntax.binders import introduced_by
from derive.syntax.nodes import (
    Chain,
    Name,
    Node,
    Number,
    Op,
    Quantifier,
    Reduce,
    args_of,
    index_letters,
    is_op,
    names_in,
    plain_letter,
    rebuild,
    walk,
)


def at_most(low: Expr, high: Expr) -> bool:
    """Whether low <= high, where a symbolic size counts as larger than any literal."""
    difference = high - low
    if difference.is_number:
        return bool(difference >= 0)
    return not low.has(Symbol) and bool(high.has(Symbol))


def range_of(quantifier: Quantifier) -> Range | None:
    first = whole_number(quantifier.first) if quantifier.first else S.One
    last = whole_number(quantifier.last) if quantifier.last else None
    return None if first is None or last is None else Range(first, last)


def ranges_by_letter(nodes: Sequence[Node]) -> dict[str, Range]:
    """The first range that is stated for each index, unless it depends on another index."""
    quantifiers = [each for node in nodes for each in walk(node) if isinstance(each, Quantifier)]
    letters = {Symbol(letter) for each in quantifiers for letter in each.letters}
    found: dict[str, Range] = {}
    for quantifier in reversed(quantifiers):
        stated = range_of(quantifier)
        if stated and not letters & (stated.first.free_symbols | stated.last.free_symbols):
            found |= dict.fromkeys(quantifier.letters, stated)
    return found


def subscripts_of(node: Node) -> tuple[Node, ...]:
    if isinstance(node, Name):
        return node.subscripts
    return args_of(node, "delta") or args_of(node, "pick")[1:]


def free_letters(node: Node, running: Collection[str]) -> dict[str, Name]:
    """The indices that no sum binds, each with its first occurrence."""
    ends = [node.first, node.last] if isinstance(node, Quantifier) else []
    tests = node.conditions if isinstance(node, Reduce) else ()
    inside = (*subscripts_of(node), *filter(None, ends), *tests)
    found = {plain_letter(n): n for n in names_in(*inside)[::-1] if plain_letter(n) in running}
    for child in node.children:
        found = free_letters(child, running) | found
    bound = [x for q in node.over for x in q.letters] if isinstance(node, Reduce) else []
    return {letter: name for letter, name in found.items() if letter not in bound}


def shifts_of(node: Node, letter: str) -> set[Expr]:
    """The 1 of x_{i+1} and the 0 of x_i, wherever this index is free."""
    if isinstance(node, Reduce) and any(letter in q.letters for q in node.over):
        return set()
    values = (whole_number(part) for part in subscripts_of(node))
    own = {value - Symbol(letter) for value in values if value is not None}
    inner = (shifts_of(child, letter) for child in node.children)
    return {shift for shift in own if shift.is_Integer}.union(*inner)


def with_shifted_ranges(
    node: Node, stated: Sequence[Node], problem: Sequence[Node], warnings: list[Notice]
) -> tuple[Node, ...]:
    """`stated`, and a range for each shifted index of `node` that has one elsewhere.

    It stops short where x_{t+1} would leave 1, ..., T, unless the problem names that member.
    """
    own = {x for each in stated for x in ranged_letters(each)}
    own -= {x for q in stated if isinstance(q, Quantifier) and not q.last for x in q.letters}
    named = {whole_number(part) for name in names_in(*problem) for part in name.subscripts}
    found = []
    for letter, whole in ranges_by_letter(problem).items():
        shifts = shifts_of(node, letter)
        if letter in own or not shifts - {0}:
            continue
        whole = _of_unshifted(node, letter, problem) or whole
        first, last = whole.first, whole.last
        if first + min(shifts) not in named and first.is_number:
            first = max(first, min(first, S.One) - min(shifts))
        if last + max(shifts) not in named and (over := last.as_coeff_Add()[0] + max(shifts)) > 0:
            last -= min(over, max(shifts))
        message = messages.message("reading.range", letter=letter, first=first, last=last)
        warnings.append(Notice(message, node.span))
        ends = as_node(first, node.span), as_node(last, node.span)
        found.append(Quantifier(node.span, (letter,), *ends))
    return (*found, *stated)


def _of_unshifted(node: Node, letter: str, problem: Sequence[Node]) -> Range | None:
    """The range of the u in `x_{k+1} = x_k + u_k`, where the problem sums over it."""
    uses = [name for name in names_in(node) if shifts_of(name, letter)]
    steady = {name.name for name in uses} - {n.name for n in uses if shifts_of(n, letter) != {0}}
    found = (pair for each in problem for pair in reaches(each, {}))
    return next(
        (
            run
            for name, run in found
            if run and name.name in steady and shifts_of(name, letter) == {0}
        ),
        None,
    )


def ranged_letters(node: Node) -> list[str]:
    """The indices that a quantifier or a condition speaks of."""
    if isinstance(node, Quantifier):
        return list(node.letters)
    return introduced_by(node) if isinstance(node, Chain) else []


def for_all(node: Node, ranges: Sequence[Node], running: Collection[str]) -> Reduce:
    """A relation with a binder for each of its free indices."""
    conditions = tuple(each for each in ranges if isinstance(each, Chain))
    stated = [each for each in ranges if isinstance(each, Quantifier)]
    stated.sort(key=lambda quantifier: quantifier.last is None)
    running = {*running, *(x for q in stated for x in q.letters)}
    running |= {x for each in conditions for x in introduced_by(each)}
    outer = {x for each in ranges for x in ranged_letters(each)} | {*free_letters(node, running)}
    inner = Reduce(node.span, "forall", (), conditions, with_outer(node, outer))
    over = {}
    pending = sorted(free_letters(inner, running))
    while pending:
        letter = pending.pop(0)
        own = next((q for q in stated if letter in q.letters), Quantifier(node.span, ()))
        over[letter] = replace(own, letters=(letter,))
        pending += [x for x in free_letters(own, running) if x not in (*over, *pending)]
    ordered = sorted(over.values(), key=lambda q: (bool(free_letters(q, running)), q.letters))
    return replace(inner, over=tuple(ordered))


def with_outer(node: Node, outer: Collection[str]) -> Node:
    r"""The tree without binders for the indices that are bound outside it.

    `\sum_{(i, j) \in E}` runs over j alone, where i already has a value.
    """
    if not isinstance(node, Reduce):
        return rebuild(node, lambda child: with_outer(child, outer))
    tuples = [test.span for test in node.conditions if args_of(test.parts[0], "(", "{")]
    over = tuple(
        replace(q, letters=tuple(x for x in q.letters if x not in outer) or q.letters)
        if q.span in tuples
        else q
        for q in node.over
    )
    inner = {*outer, *(letter for quantifier in over for letter in quantifier.letters)}
    return replace(node, over=over, body=with_outer(node.body, inner))


def named_members(nodes: Sequence[Node]) -> set[str]:
    r"""The s and t of `v \in V - \{s, t\}` and of `v \ne s`."""
    tests = [each for each in nodes if isinstance(each, Chain)]
    members = [x for test in tests for each in walk(test.parts[-1]) for x in args_of(each, "{")]
    members += [test.parts[1] for test in tests if test.ops == ("!=",)]
    return set(map(plain_letter, members)) - {x for each in nodes for x in ranged_letters(each)}


def with_ends(node: Node, running: Collection[str]) -> Node:
    """With `i <= N` and `1 <= i < j <= n` as the ends of their indices' ranges."""
    node = rebuild(node, lambda child: with_ends(child, running))
    if not isinstance(node, Reduce):
        return node
    over = {x: replace(q, letters=(x,)) for q in node.over for x in q.letters}
    conditions: list[Chain] = []
    for chain in node.conditions:
        letters = [x for x in map(plain_letter, chain.parts) if x in over and not over[x].last]
        ends = _ends(chain, {*running, *over}) if letters else None
        if not ends:
            conditions.append(chain)
            continue
        over |= {x: replace(over[x], first=ends[0], last=ends[1]) for x in letters}
        conditions += [
            Chain(chain.span, (a, b), (op,))
            for a, op, b in chain.links()
            if {plain_letter(a), plain_letter(b)} <= {*running, *over}
        ]
    if tuple(conditions) == node.conditions:
        return node
    return replace(node, over=tuple(over.values()), conditions=tuple(conditions))


def _ends(chain: Chain, running: Collection[str]) -> tuple[Node, Node] | None:
    if chain.ops == ("in",) and (run := run_of(chain.parts[1])):
        return run
    first, last = (whole_number(chain.parts[k]) for k in (0, -1))
    if not set(chain.ops) <= {"<", "<="} or first is None or last is None:
        return None
    if any(symbol.name in running for symbol in last.free_symbols):
        return None
    first = S.One if plain_letter(chain.parts[0]) in running else first + int(chain.ops[0] == "<")
    return as_node(first, chain.span), as_node(last - int(chain.ops[-1] == "<"), chain.span)


def run_of(node: Node) -> tuple[Node, Node] | None:
    r"""The ends of the set \{1, ..., n\} or [n]."""
    inside = args_of(node, "{", "[")
    if len(inside) == 1 and isinstance(run := inside[0], Reduce) and plain_letter(run.body):
        first, last = run.over[0].first, run.over[0].last
        return (first, last) if first and last else None
    if len(inside) == 1 and is_op(node, "[") and whole_number(inside[0]) is not None:
        return Number(node.span, S.One), inside[0]
    return None


def reaches(node: Node, ranges: Mapping[str, Range | None]) -> Iterator[tuple[Name, Range | None]]:
    """Each symbol whose first subscript runs, with the values that this takes, if known."""
    if isinstance(node, Reduce):
        own = {x: range_of(q) or ranges.get(x) for q in node.over for x in q.letters}
        ranges = {**ranges, **own}
    value = whole_number(node.subscripts[0]) if isinstance(node, Name) and node.subscripts else None
    if isinstance(node, Name) and value is not None:
        shift, index = value.as_coeff_Add()
        if index.is_Symbol and index.name in ranges:
            whole = ranges[index.name]
            yield node, whole and Range(whole.first + shift, whole.last + shift)
    for child in node.children:
        yield from reaches(child, ranges)


def with_longer_sums(node: Node, running: Collection[str], warnings: list[Notice]) -> Node:
    r"""The tree with each sum extended over the later terms that need its index.

    With no range for i, `\sum_i u_i + v_i` can only be the sum of both.
    """
    if not free_letters(node, running) or isinstance(node, Reduce):
        return node
    if not is_op(node, "+"):
        return rebuild(node, lambda child: with_longer_sums(child, running, warnings))
    terms: list[Node] = []
    for term in args_of(node, "+"):
        longer = _joined(terms[-1], term, set(free_letters(term, running))) if terms else None
        if longer:
            warnings.append(Notice(messages.message("reading.longer_sum"), term.span))
            terms[-1] = longer
        else:
            terms.append(with_longer_sums(term, running, warnings))
    return Op(node.span, "+", tuple(terms))


def _joined(before: Node, term: Node, free: set[str]) -> Node | None:
    if isinstance(before, Reduce) and before.name == "sum" and free:
        rest = free - {letter for quantifier in before.over for letter in quantifier.letters}
        body = _joined(before.body, term, rest) if rest else Op(term.span, "+", (before.body, term))
        return replace(before, body=body) if body and rest != free else None
    if isinstance(before, Op) and before.name in ("*", "cdot", "neg"):
        last = _joined(before.args[-1], term, free)
        return replace(before, args=(*before.args[:-1], last)) if last else None
    return None


def over_pairs(node: Node, bound: Collection[str] = ()) -> Node:
    """The tree with a second binder for each sum over pairs.

    A sum under `i != j` or `i < j` runs over both letters, if nothing else runs over j.
    """
    if not isinstance(node, Reduce):
        return rebuild(node, lambda child: over_pairs(child, bound))
    bound = {*bound, *(letter for each in node.over for letter in each.letters)}
    for test in node.conditions if node.name == "sum" and node.over else ():
        letters = [plain_letter(side) for side in test.parts]
        new = tuple(x for x in letters if x not in bound and x in index_letters(node.body))
        is_only = node.over[-1].span == test.span  # in `i = 1, i != j` it only filters
        if new and is_only and all(letters) and test.ops[0] in ("!=", "<", ">", "<=", ">="):
            node = replace(node, over=(*node.over, replace(node.over[-1], letters=new)))
            bound = {*bound, *new}
    return replace(node, body=over_pairs(node.body, bound))

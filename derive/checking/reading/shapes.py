"""Give meaning to several statements at once, so that each informs the shapes in the others."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from sympy import Expr, Mul, Symbol, Tuple

from derive.algebra import Index, Range, Relation, Sum, symbols, upto, walk
from derive.checking.reading.elaborate import Elaborator
from derive.checking.reading.ranks import infer_ranks, shown
from derive.checking.reading.sets import Declaration
from derive.checking.reading.sizes import Sizes
from derive.errors import InputError, Notice, ShapeError, Span
from derive.syntax.nodes import (
    Name,
    Node,
    Op,
    Quantifier,
    Reduce,
    args_of,
    children,
    is_op,
    names_in,
    plain_letter,
    rebuild,
)

Axes = Mapping[str, tuple[Range, ...]]


@dataclass(frozen=True)
class Quantified:
    """A relation, with the ranges that are stated for its free indices."""

    chain: Node
    ranges: tuple[Quantifier, ...] = ()


@dataclass(frozen=True)
class Meaning:
    objective: Expr
    relations: tuple[Relation, ...]
    axes: Axes
    elaborator: Elaborator  # with the places, letters and warnings that it gathered


def free_letters(node: Node, running: Collection[str]) -> dict[str, Name]:
    """The indices that no sum binds, each with its first occurrence."""
    found: dict[str, Name] = {}
    subscripts = (
        node.subscripts
        if isinstance(node, Name)
        else args_of(node, "delta") or args_of(node, "pick")[1:]
    )
    ends = [node.first, node.last] if isinstance(node, Quantifier) else []
    tests = node.conditions if isinstance(node, Reduce) else ()
    ends += [test for test in tests if all(map(plain_letter, names_in(test)))]
    for name in names_in(*subscripts, *filter(None, ends)):
        if plain_letter(name) in running:
            found.setdefault(plain_letter(name), name)
    for child in children(node):
        found |= {k: name for k, name in free_letters(child, running).items() if k not in found}
    bound = [x for q in node.over for x in q.letters] if isinstance(node, Reduce) else []
    return {letter: name for letter, name in found.items() if letter not in bound}


def with_longer_sums(node: Node, running: Collection[str], warnings: list[Notice]) -> Node:
    r"""In an objective, `\sum_i u_i + v_i` can only be the sum of both."""
    if not free_letters(node, running) or isinstance(node, Reduce):
        return node
    if not is_op(node, "+"):
        return rebuild(node, lambda child: with_longer_sums(child, running, warnings))
    terms: list[Node] = []
    for term in args_of(node, "+"):
        longer = _joined(terms[-1], term, set(free_letters(term, running))) if terms else None
        if longer:
            warnings.append(Notice("this term is read as part of the sum before it", term.span))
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


def quantified(
    elaborator: Elaborator, each: Quantified, running: Collection[str]
) -> dict[str, Index]:
    """The free indices of a statement."""
    stated = {letter: q for q in reversed(each.ranges) for letter in q.letters}
    indices: dict[str, Index] = {}
    for letter in free_letters(each.chain, {*running, *stated}):
        indices[letter], conditions = elaborator.index(letter, stated.get(letter), indices)
        if conditions:
            raise InputError(
                "a range that depends on another index is not supported", stated[letter].span
            )
    return dict(sorted(indices.items()))


def relations_under(axes: Axes, each: Quantified, running: Collection[str]) -> list[Relation]:
    """A relation between symbols whose shapes are known."""
    sizes, ranks = Sizes(axes), {name: len(ranges) for name, ranges in axes.items()}

    def run() -> list[Relation]:
        elaborator = Elaborator(ranks, sizes)
        return elaborator.relations(each.chain, quantified(elaborator, each, running))

    run()
    sizes.settle({}, axes)
    return run()


def interpret(
    objective: Node,
    relations: Sequence[Quantified],
    declarations: Sequence[Declaration],
    ranges: Sequence[Quantifier],
    running: Collection[str],
    variables: Collection[str],
    counts: Mapping[str, Node],
) -> Meaning:
    """`ranges` are those stated for index letters, and `counts` those of symbols' first axes."""
    for letter, use in free_letters(objective, running).items():
        message = f"the index {letter} is free in the objective, which must be one number"
        raise InputError(message, use.span, f"Is a \\sum_{letter} missing?")
    shaped = {d.name.name: d for d in reversed(declarations) if d.sizes is not None}
    known = {d.name.name: len(d.name.subscripts) + 2 for d in declarations if d.structure}
    known |= {name: len(d.name.subscripts) + len(d.sizes or ()) for name, d in shaped.items()}
    chains = [each.chain for each in relations]
    used = names_in(objective, *chains)
    for use in used:  # `x in R^n` also describes each x_i, where those are vectors
        if use.name in known and len(use.subscripts) > known[use.name]:
            known[use.name] += len(use.subscripts)
    lengths = {name.name for d in shaped.values() for name in names_in(*(d.sizes or ()))}
    known = dict.fromkeys(lengths - {use.name for use in used if use.subscripts}, 0) | known
    ranks, doubts = _ranks(objective, chains, known, shaped, variables)
    axes = {name: declared_axes(d, ranks[name]) for name, d in shaped.items() if name in ranks}
    sizes = Sizes(axes)

    def run() -> tuple[Elaborator, Expr, list[Relation]]:
        elaborator = Elaborator(ranks, sizes)
        for d in declarations:
            if d.structure and (rank := ranks[d.name.name]) >= 2:
                rows, columns = (sizes.axis(d.name.name, rank - k) for k in (2, 1))
                sizes.same(rows, columns, d.name.span, f"the rows and columns of {d.name.name}")
        value = elaborator.scalar(objective, {})
        found = [
            elaborator.relations(r.chain, quantified(elaborator, r, running)) for r in relations
        ]
        return elaborator, value, [relation for some in found for relation in some]

    first, value, _ = run()
    by_letter = ranges_by_letter(ranges) | {
        i.name: i.range for i in reversed(first.letters) if not sizes.is_open(i.range)
    }
    for name, count in counts.items():
        if ranks.get(name) and isinstance(count, Name) and count.name not in running:
            sizes.hints.append((sizes.axis(name, 0), upto(count.name)))
    divisors = divisors_of(value, sizes, {*shaped, *variables}, by_letter)
    sizes.hints += [(slot, upto(name)) for name, slot in divisors.items()]
    sizes.settle(by_letter, {name.name for name in used} | set(running))
    elaborator, value, found = run()
    final = {name.name: sizes.axes_of(name.name) for name in used}
    whole = Tuple(value, *(r.excess for r in found))
    _require_known_sizes(whole, final, objective.span)
    spans = [*(i.range for i in whole.atoms(Index)), *(a for some in final.values() for a in some)]
    require_numbers(size_names(spans), ranks, used)
    firsts = {name.name: name for name in reversed(used)}
    elaborator.warnings += [_doubt(firsts[name], len(final[name])) for name in sorted(doubts)]
    for name in sizes.from_zero[:1]:
        elaborator.warnings.append(
            Notice(f"the entries of {name} are counted from 0", firsts[name].span)
        )
    for name, slot in divisors.items():
        if sizes.settled and sizes.settled[slot] == upto(name):
            elaborator.warnings.append(
                Notice(f"{name} is read as the number of terms that it divides", firsts[name].span)
            )
    return Meaning(value, tuple(found), final, elaborator)


def size_names(ranges: Iterable[Range]) -> set[str]:
    return {size.name for each in ranges for size in Tuple(each.first, each.last).free_symbols}


def require_numbers(sizes: Collection[str], ranks: Mapping[str, int], used: Iterable[Name]) -> None:
    for use in used:
        if use.name in sizes and ranks.get(use.name):
            raise InputError(f"{use.name} is both a size and an array", use.span)


def _require_known_sizes(whole: Tuple, axes: Axes, span: Span) -> None:
    known = {*axes, *size_names(axis for some in axes.values() for axis in some)}
    needed = symbols(whole).union(*(index.range.size.free_symbols for index in whole.atoms(Index)))
    if any(symbol.name not in known for symbol in needed):
        raise ShapeError("nothing gives the size of a vector of ones, or the range of a sum", span)


def _ranks(
    objective: Node,
    chains: list[Node],
    known: dict[str, int],
    shaped: Mapping[str, Declaration],
    variables: Collection[str],
) -> tuple[dict[str, int], frozenset[str]]:
    """Data declared as `x in R^n`, but only ever written x_i, may be one such vector for each i."""
    counts: dict[str, set[int]] = {}
    for name in names_in(objective, *chains):
        counts.setdefault(name.name, set()).add(len(name.subscripts))
    loose = {
        n
        for n, d in shaped.items()
        if counts.get(n) == {1} and known[n] == 1 and not d.name.subscripts
    }
    ranks, doubts = infer_ranks(
        [objective], chains, {n: r for n, r in known.items() if n not in loose}, variables
    )
    return known | ranks, doubts - loose


def declared_axes(declared: Declaration, rank: int) -> tuple[Range | None, ...]:
    elaborator = Elaborator({}, Sizes({}))
    found = []
    for node in declared.sizes or ():
        quantifier = Quantifier(node.span, (), None, node)
        found.append(elaborator.index("", quantifier, {})[0].range)
    return (*[None] * (rank - len(found)), *found)


def ranges_by_letter(ranges: Sequence[Quantifier]) -> dict[str, Range]:
    found: dict[str, Range] = {}
    for quantifier in reversed(ranges):
        ends = [end for end in (quantifier.first, quantifier.last) if end]
        if quantifier.last and not any(isinstance(end, Op) and end.name != "+" for end in ends):
            try:
                index, _ = Elaborator({}, Sizes({})).index("", quantifier, {})
            except InputError:
                continue
            found |= dict.fromkeys(quantifier.letters, index.range)
    return found


def divisors_of(
    objective: Expr, sizes: Sizes, declared: Collection[str], by_letter: Mapping[str, Range]
) -> dict[str, Range]:
    """The n of a mean, (1/n) sum, where nothing else names the length of that sum."""
    stated = (
        *sizes.declared.values(),
        *by_letter.values(),
        *(use for _, use in sizes.uses + sizes.hints),
    )
    named = {*declared, *(s.name for each in stated for s in each.last.free_symbols)}
    found: dict[str, Range] = {}
    for factors in (node.args for node in walk(objective) if isinstance(node, Mul)):
        under = [
            f.base.name for f in factors if f.is_Pow and f.exp == -1 and type(f.base) is Symbol
        ]
        sums = [f for f in factors if isinstance(f, Sum) and sizes.is_open(f.indices[0].range)]
        for name in set(under) - named if sums else ():
            is_penalty = len(sums[0].body.atoms(Symbol) - sums[0].body.atoms(Index)) == 1
            if name in (
                ("n", "d", "p")
                if is_penalty and not sums[0].indices[0].name
                else ("n", "m", "N", "M", "ell", "l")
            ):
                found.setdefault(name, sums[0].indices[0].range)
    return found


def _doubt(use: Name, rank: int) -> Notice:
    shape = ("a number", "a vector", "a matrix")[min(2, rank - shown(use))]
    return Notice(f"the shape of {use.span.text} is not stated; it is read as {shape}", use.span)

"""Give meaning to several statements at once, so that each informs the shapes in the others."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace

from sympy import Expr, Mul, S, Symbol, Tuple

from derive import messages
from derive.algebra import Index, Range, Relation, Sum, mentions, symbols, upto, walk
from derive.errors import InputError, Notice, ShapeError
from derive.semantics import conventions
from derive.semantics.elaboration.expressions import Elaborator
from derive.semantics.elaboration.indexing import SymbolFacts
from derive.semantics.elaboration.masks import Restrictions, masked
from derive.semantics.elaboration.ranks import infer_ranks, shown
from derive.semantics.elaboration.sizes import Sizes
from derive.semantics.names.mentions import having, listed_runs
from derive.semantics.names.resolved import ResolvedProblem
from derive.semantics.passages.statements import Proximity, Statement
from derive.semantics.patterns.declarations import Declaration
from derive.semantics.patterns.ellipses import whole_number
from derive.semantics.patterns.ranges import free_letters, ranges_by_letter
from derive.semantics.patterns.usage import transposed_in
from derive.syntax.nodes import Chain, Name, Node, Reduce, is_op, names_in

Axes = Mapping[str, tuple[Range, ...]]


@dataclass(frozen=True)
class ElaboratedProblem:
    objective: Expr
    relations: tuple[tuple[Relation, Statement], ...]
    axes: Axes
    elaborator: Elaborator  # with the places, letters and warnings that it gathered


def elaborate_problem(text: ResolvedProblem, sign: int) -> ElaboratedProblem:
    """The objective and the relations as index expressions, with every shape inferred.

    `sign` is that with which the indicator of a set joins the objective.
    """
    for letter, use in free_letters(text.objective, text.table.running).items():
        message = f"the index {letter} is free in the objective, which must be one number"
        raise InputError(message, use.span, f"Is a \\sum_{letter} missing?")
    held = [node for node, _ in text.constraints if is_op(node.body, "member")]
    members = [replace(node, name="sum") if node.over else node.body for node in held]
    chains = [pair for pair in text.constraints if isinstance(pair[0].body, Chain)]
    shaped = {d.name.name: d for d in reversed(text.declarations) if d.sizes is not None}
    known, doubts = _known(text, shaped)
    sizes = Sizes(_declared_axes(text, shaped, known))

    def run() -> tuple[Elaborator, Expr, list[tuple[Relation, Expr, Statement]]]:
        elaborator = Elaborator(known, sizes)
        for d in text.declarations:
            if d.structure and (rank := known.ranks.get(d.name.name, 0)) >= 2:
                rows, columns = (sizes.axis(d.name.name, rank - k) for k in (2, 1))
                sizes.same(rows, columns, d.name.span, f"the rows and columns of {d.name.name}")
        value = elaborator.scalar(text.objective, {})
        value += sign * sum(elaborator.scalar(member, {}) for member in members)
        found = [(*each, s) for node, s in chains for each in elaborator.statement(node)]
        return elaborator, value, found

    divisors = _settle(text, sizes, run()[1], {*shaped, *text.variables})
    elaborator, value, found = run()
    padded = {name for name, _ in known.lengths}
    restrictions = Restrictions(padded, text.variables, text.objective.span)
    value, unknowns = restrictions.applied(value), set(map(Symbol, text.variables))
    relations = [(restrictions.in_relation(_where(r, mask, unknowns)), s) for r, mask, s in found]
    axes = {name: sizes.axes_of(name) for name in (*known.ranks, *_names(text), *elaborator.masks)}
    _require_known_sizes(Tuple(value, *(r.residual for r, _ in relations)), axes, text)
    firsts = {name.name: name for name in reversed(names_in(*text.nodes))}
    elaborator.warnings += [_doubt(firsts[name], len(axes[name])) for name in sorted(doubts)]
    for name, guess in sizes.guesses.items():
        elaborator.warnings.append(Notice(f"the entries of {name} {guess}", firsts[name].span))
    for one, other in itertools.combinations(sorted(sizes.optional_sets), 2):
        if axes[one] == axes[other]:
            message = messages.message("reading.subsets", one=one, other=other)
            elaborator.warnings.append(Notice(message, firsts[other].span))
    for name in divisors:
        message = messages.message("reading.count", name=name)
        elaborator.warnings.append(Notice(message, firsts[name].span))
    return ElaboratedProblem(value, tuple(relations), axes, elaborator)


def _names(text: ResolvedProblem) -> list[str]:
    return [name.name for name in names_in(*text.nodes)]


def _where(relation: Relation, mask: Expr, unknowns: Collection[Symbol]) -> Relation:
    """Where the mask is 0, the relation reads 0 = 0."""
    if mask == 1:
        return relation
    if not mentions(relation.residual, unknowns):
        relation = relation.closed()
    return relation.map(lambda side: masked(side, mask))


def relations_under(elaborated: ElaboratedProblem, node: Reduce) -> list[Relation]:
    """The node as relations, with the shapes that were inferred for the problem."""
    sizes = Sizes(elaborated.axes)
    ranks = {name: len(ranges) for name, ranges in elaborated.axes.items()}
    known = replace(elaborated.elaborator.known, ranks=ranks, lengths={}, apart={})
    Elaborator(known, sizes).statement(node)
    sizes.settle({}, elaborated.axes)
    return [relation for relation, _ in Elaborator(known, sizes).statement(node)]


def _known(
    text: ResolvedProblem, shaped: Mapping[str, Declaration]
) -> tuple[SymbolFacts, frozenset[str]]:
    table, used = text.table, names_in(*text.nodes)
    lengths = {
        (name, len(d.name.subscripts) + k): size.name
        for name, d in shaped.items()
        for k, size in enumerate(d.sizes or ())
        if isinstance(size, Name) and len(size.subscripts) == len(d.name.subscripts) == 1
    }
    ranks = {d.name.name: len(d.name.subscripts) + 2 for d in text.declarations if d.structure}
    ranks |= {name: len(d.name.subscripts) + len(d.sizes or ()) for name, d in shaped.items()}
    ranks |= {name: 1 + (value.cols > 1) for name, value in text.constants.values.items()}
    counts: dict[str, set[int]] = {}
    for use in used:
        counts.setdefault(use.name, set()).add(len(use.subscripts))
        if len(use.subscripts) > ranks.get(use.name, len(use.subscripts)):
            ranks[use.name] += len(use.subscripts)  # `x in R^n` also describes each x_i
    numbers = {name for name in table.bare_sizes | table.positions if counts.get(name) == {0}}
    numbers -= {name.name for each in text.nodes for name in transposed_in(each)}
    ranks = dict.fromkeys(numbers, 0) | dict.fromkeys(lengths.values(), 1) | ranks
    # Data declared as `x in R^n`, but only ever written x_i, may be one such vector for each i.
    loose = {
        n
        for n, d in shaped.items()
        if counts.get(n) == {1} and ranks[n] == 1 and not d.name.subscripts
    }
    likely = {
        d.name.name: len(d.name.subscripts) + d.rank
        for d in text.declarations
        if d.rank is not None
    }
    found, doubts = infer_ranks(
        [text.objective],
        [node for node, _ in text.constraints],
        {name: rank for name, rank in ranks.items() if name not in loose and name in counts},
        text.variables,
        dict.fromkeys(_strictly_bounded(text), 0) | likely,
    )
    ranks = {
        name: rank for name, rank in ranks.items() if name in (*counts, *lengths.values())
    } | found
    for family, (_, member) in table.apart.items():
        ranks |= {member.name: ranks[family] - 1} if family in ranks else {}
    subsets = {name.name for name in having("subset", text.statements)} | {
        d.name.name for d in text.declarations if d.within
    }
    cones = {name.name for name in having("cone", text.statements)}
    known = SymbolFacts(
        ranks,
        table.sets,
        subsets,
        table.positions,
        table.apart,
        lengths,
        cones,
        table.bare_sizes,
        _margins(text),
    )
    return known, doubts - loose - table.sets


def _margins(text: ResolvedProblem) -> list[Expr]:
    links = (link for s in text.statements if isinstance(s.node, Chain) for link in s.node.links())
    sides = [
        (whole_number(a), op, whole_number(b)) for a, op, b in links if op in ("<", "<=", ">", ">=")
    ]
    return [b - a if "<" in op else a - b for a, op, b in sides if a is not None and b is not None]


def _strictly_bounded(text: ResolvedProblem) -> list[str]:
    """`rho > 0` is seldom said of a vector."""
    chains = [
        s.node
        for s in text.statements
        if isinstance(s.node, Chain) and {"<", ">"} & set(s.node.ops)
    ]
    alone = [names[0] for chain in chains if len(names := names_in(chain)) == 1]
    return [name.name for name in alone if not name.subscripts and name.name not in text.variables]


def _declared_axes(
    text: ResolvedProblem, shaped: Mapping[str, Declaration], known: SymbolFacts
) -> dict[str, tuple[Range | None, ...]]:
    def axis(size: Node) -> Range | None:
        last = whole_number(size)
        if last is None or any(name.name in known.sets for name in names_in(size)):
            return None
        is_linear = all(term.as_coeff_Mul()[1].is_Atom for term in last.as_ordered_terms())
        return Range(S.One, last) if is_linear else None

    found: dict[str, tuple[Range | None, ...]] = {}
    for name, declared in shaped.items():
        own = [axis(size) for size in declared.sizes or ()]
        own = [None] * (known.ranks.get(name, 0) - len(own)) + own
        padded = {k: upto(f"{size}_max") for (of, k), size in known.lengths.items() if of == name}
        found[name] = tuple(padded.get(k, each) for k, each in enumerate(own))
    for name, value in text.constants.values.items():
        found[name] = tuple(map(upto, value.shape[: known.ranks.get(name, 0)]))
    return {name: axes for name, axes in found.items() if name in known.ranks}


def _settle(
    text: ResolvedProblem, sizes: Sizes, objective: Expr, declared: Collection[str]
) -> list[str]:
    """Returns the symbols that became sizes only by dividing a sum."""
    near = [s for s in text.statements if s.proximity != Proximity.LATER] + text.statements
    stated = [each for s in near for each in ((s.node,) if s.link == "forall" else s.ranges)]
    by_letter = ranges_by_letter([*text.nodes, *stated])
    for name, run in (listed_runs(text.statements) | text.table.mentions.runs).items():
        if sizes.axes_of(name):
            sizes.hints.append((sizes.axis(name, 0), run))
    ranges = (*sizes.found.values(), *by_letter.values(), *(r for _, r in sizes.uses + sizes.hints))
    divisors = _divisors(objective, sizes, {*declared, *size_names(ranges)})
    sizes.hints += [(slot, upto(name)) for name, slot in divisors.items()]
    sizes.settle(by_letter, {*_names(text), *text.table.running})
    return [name for name, slot in divisors.items() if (sizes.settled or {})[slot] == upto(name)]


def _divisors(objective: Expr, sizes: Sizes, named: Collection[str]) -> dict[str, Range]:
    """The n of a mean, (1/n) sum, where nothing else names the length of that sum."""
    found: dict[str, Range] = {}
    for factors in (node.args for node in walk(objective) if isinstance(node, Mul)):
        under = [
            f.base.name for f in factors if f.is_Pow and f.exp == -1 and type(f.base) is Symbol
        ]
        sums = [f for f in factors if isinstance(f, Sum) and sizes.is_open(f.indices[0].range)]
        for name in set(under) - set(named) if sums else ():
            is_penalty = len(symbols(sums[0].body)) == 1 and not sums[0].indices[0].name
            if name in (conventions.FEATURE_COUNTS if is_penalty else conventions.SAMPLE_COUNTS):
                found.setdefault(name, sums[0].indices[0].range)
    return found


def size_names(ranges: Iterable[Range]) -> set[str]:
    return {size.name for each in ranges for size in Tuple(each.first, each.last).free_symbols}


def _require_known_sizes(whole: Tuple, axes: Axes, text: ResolvedProblem) -> None:
    own = [axis for some in axes.values() for axis in some]
    running = [index.range for index in whole.atoms(Index)]
    needed = {symbol.name for symbol in symbols(whole)} | size_names(running)
    if needed - {*axes, *size_names(own)}:
        message = "nothing gives the size of a vector of ones, or the range of a sum"
        raise ShapeError(message, text.objective.span)
    for use in names_in(*text.nodes):
        if axes[use.name] and use.name in size_names(own + running) - text.table.sets:
            raise InputError(f"{use.name} is both a size and an array", use.span)


def _doubt(use: Name, rank: int) -> Notice:
    shape = ("number", "vector", "matrix")[min(2, rank - shown(use))]
    return Notice(messages.message("reading.shape", shape, name=use.span.text), use.span)

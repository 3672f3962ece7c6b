"""The smallest sets of symbols that give each term and each constraint a variable."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from derive.semantics.patterns.usage import factors_in, terms_of, values_in
from derive.syntax.nodes import Chain, Name, Node, Number, Reduce, args_of, is_op, walk

SEARCH = 2_000  # sets of variables that are tried


@dataclass(frozen=True)
class Part:
    """A term of the objective, or a constraint, in which one of `symbols` should vary."""

    symbols: frozenset[str]
    why: str  # a form of the message "reading.unlisted"
    is_needed: bool = True


@dataclass
class ProblemForm:
    """The objective and the constraints, as far as they show which symbols can be variables."""

    objective: Node
    constraints: Sequence[Node]
    names: dict[str, Name] = field(init=False)
    conflicts: set[frozenset[str]] = field(init=False)

    def __post_init__(self) -> None:
        self.names = {}
        for name in values_in(self.objective, *self.constraints):
            self.names.setdefault(name.name, name)
        self.conflicts = {pair for product in self.products() for pair in _conflicts(product)}

    def products(self) -> Iterator[Node]:
        nodes = (each for node in (self.objective, *self.constraints) for each in walk(node))
        return (each for each in nodes if is_op(each, "*", "cdot", "times", "odot", "inner"))

    def allows(self, chosen: Collection[str], name: str) -> bool:
        """A product of two variables is not convex."""
        return not any(frozenset([name, other]) in self.conflicts for other in chosen)

    @property
    def bounded(self) -> set[str]:
        """The symbols that stand alone between two bounds."""
        chains = (
            node
            for node in self.constraints
            if isinstance(node, Chain) and node.ops == ("<=", "<=")
        )
        return {
            name
            for chain in chains
            if isinstance(chain.parts[1], Name)
            for name in value_names(chain.parts[1])
        }

    def links(self) -> Iterator[tuple[Node, str, Node]]:
        for node in self.constraints:
            yield from (
                node.links() if isinstance(node, Chain) else [(node, "in", Number(node.span, 0))]
            )


def value_names(*nodes: Node) -> frozenset[str]:
    return frozenset(name.name for name in values_in(*nodes))


def _conflicts(product: Node) -> Iterator[frozenset[str]]:
    factors = args_of(product, "inner") or factors_in(product)
    for one, other in itertools.combinations(map(value_names, factors), 2):
        for a, b in itertools.product(one, other):
            if not {a, b} <= one & other:  # as in a quadratic form of x - r
                yield frozenset([a, b])


def objective_terms(node: Node) -> list[Node]:
    """The terms of an objective, through its sums and the brackets that a weight multiplies."""
    if isinstance(node, Reduce) and node.name == "sum":
        return objective_terms(node.body)
    inner = args_of(node, "+", "neg", "(", "[")
    if inner:
        return [term for each in inner for term in objective_terms(each)]
    *weights, last = factors_in(node)
    is_weighted = all(not value_names(w) or is_op(w, "/") or is_plain_name(w) for w in weights)
    return objective_terms(last) if weights and is_weighted and isinstance(last, Reduce) else [node]


def is_plain_name(node: Node) -> bool:
    return isinstance(node, Name) and not node.subscripts


def parts_of(form: ProblemForm, has_list: bool) -> Iterator[Part]:
    links = list(form.links())
    simple = [all(isinstance(s, Name) or not value_names(s) for s in (a, b)) for a, _, b in links]
    compound = [link for link, is_simple in zip(links, simple, strict=True) if not is_simple]
    in_objective = value_names(form.objective)
    constrained = value_names(*form.constraints)
    # Alone on the right of a constraint, or on either side of an inequality, stands a bound.
    bounds = {
        side.name
        for left, op, right in links
        for side, other in ((left, right), (right, left))
        if isinstance(side, Name) and value_names(other) and (op != "=" or side is right)
    }
    slacks = {
        term.name
        for left, op, right in compound
        if op == "="
        for term in (*terms_of(left), *terms_of(right))
        if isinstance(term, Name) and term is not right
    }
    yield Part(in_objective, "objective")
    for term in objective_terms(form.objective):
        own = value_names(term)
        candidates = own & constrained - bounds if has_list or isinstance(term, Name) else own
        yield Part(candidates, "cost", False)
    for (left, op, right), is_simple in zip(links, simple, strict=True):
        own = value_names(left, right)
        if op in ("<", ">", "!=") and is_simple:
            continue
        why = "constraint"
        if is_simple and has_list:
            own &= (
                in_objective & value_names(*(side for a, _, b in compound for side in (a, b)))
            ) | slacks
        elif has_list and op != "=":
            own = own - (bounds - in_objective) or own
        elif is_simple:
            own -= (
                bounds - in_objective
                if own - bounds or own & in_objective or len(own) < 2
                else set()
            )
        yield Part(own, why, not is_simple)


def smallest_covers(
    form: ProblemForm, parts: Sequence[Part], start: frozenset[str]
) -> list[frozenset[str]]:
    """The smallest sets, of those that leave the fewest parts without a variable."""
    best: dict[frozenset[str], tuple[int, int, int]] = {}
    pending = [(start, 0)]
    for _ in range(SEARCH):
        if not pending:
            break
        chosen, position = pending.pop()
        while position < len(parts) and parts[position].symbols & chosen:
            position += 1
        if position == len(parts):
            missed = [part for part in parts if part.symbols and not part.symbols & chosen]
            best[chosen] = sum(part.is_needed for part in missed), len(missed), len(chosen)
            continue
        options = [name for name in sorted(parts[position].symbols) if form.allows(chosen, name)]
        pending += [(chosen | {name}, position + 1) for name in options] or [(chosen, position + 1)]
    return [chosen for chosen, cost in best.items() if cost == min(best.values())]

"""Bind the names of a claim: to definitions, shapes and facts, as the interpreter takes them."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from sympy import S

from derive.checking.context import Context, Fact, Said, key_of
from derive.checking.desugaring import Desugarer, with_joint_table
from derive.evaluation.instances import Traits
from derive.evaluation.interpreter import Symbols
from derive.evaluation.values import Unevaluable
from derive.semantics.elaboration.ranks import infer_ranks
from derive.semantics.names.calls import used_as_values
from derive.semantics.names.letters import Mentions, bound_letters
from derive.semantics.names.symbols import SymbolTable
from derive.semantics.patterns.declarations import Declaration
from derive.semantics.patterns.definitions import Definition, head_of
from derive.semantics.patterns.ranges import free_letters, with_ends
from derive.semantics.patterns.usage import values_in
from derive.syntax.nodes import (
    Chain,
    Derivative,
    Name,
    Node,
    Number,
    Op,
    Quantifier,
    Reduce,
    args_of,
    is_op,
    names_in,
    plain_letter,
    rebuild,
    walk,
)

DEFINITIONS = 16  # that one claim may draw on


@dataclass(frozen=True)
class Bound:
    """A claim and its hypotheses, each for all its free indices."""

    claim: Reduce
    hypotheses: tuple[Reduce, ...]
    symbols: Symbols
    traits: Mapping[str, Traits]
    spellings: Mapping[str, Name]  # of the free symbols
    worded: tuple[str, ...]  # the facts that only words state

    @property
    def link(self) -> Chain:
        assert isinstance(self.claim.body, Chain)
        return self.claim.body

    @cached_property
    def ambient(self) -> list[Name]:
        """An entry for each index that a definition uses and does not take."""
        running, found = self.symbols.running, []
        for each in self.symbols.definitions.values():
            taken = {
                x for part in (each.head, *each.parameters) for x in free_letters(part, running)
            }
            free = free_letters(each.body, running)
            found += [replace(use, subscripts=(use,)) for x, use in free.items() if x not in taken]
        return found

    @property
    def nodes(self) -> list[Node]:
        return [self.link, *(each.body for each in self.symbols.definitions.values())]


def needed(nodes: Sequence[Node], offered: Sequence[Said]) -> list[Said]:
    """The latest definition of each symbol that the nodes use, directly or not."""
    latest = {key_of(each.node): each for each in offered}
    found: dict[object, Said] = {}
    pending = list(nodes)
    for node in pending:
        used = {key for name in names_in(node) for key in (name.name, name.spelling.letter)}
        for key, each in latest.items():
            letter = str(key[0]).partition("_of")[0]  # an alias goes by its letter
            if letter in used and key not in found and len(found) < DEFINITIONS:
                found[key] = each
                pending.append(each.node.parts[1])
    kept: list[Said] = []  # of a circle of definitions, the earliest are kept
    for each in sorted(found.values(), key=lambda said: said.node.span.start):
        kept += [each] * (not _closes_a_circle(each, kept))
    return [each for each in found.values() if each in kept]


def _closes_a_circle(new: Said, others: Sequence[Said]) -> bool:
    reached = names_in(new.node.parts[1])
    bodies = {key_of(each.node)[0]: each.node.parts[1] for each in others}
    for name in reached:
        reached += names_in(bodies.pop(name.name)) if name.name in bodies else []
    return any(key_of(new.node)[0] == name.name for name in reached if not key_of(new.node)[1:])


def bind(
    claim: Reduce,
    hypotheses: Sequence[Reduce],
    definitions: Sequence[Said],
    facts: Sequence[Fact],
    context: Context,
) -> Bound:
    names = {names_in(each.node)[0].name for each in definitions}
    raw = [
        context.with_aliases(each, names)
        for each in (claim, *hypotheses, *(d.node for d in definitions))
    ]
    raw = [with_ends(each, context.ranges) for each in _with_iterates(raw)]
    letters = {name.spelling.letter for name in names_in(*raw)}
    facts = [fact for fact in facts if fact.name.spelling.letter in letters]
    heads = [
        head_of(each.parts[0]) for each in raw[1 + len(hypotheses) :] if isinstance(each, Chain)
    ]
    declared = [Declaration(f.name, f.traits.sizes) for f in facts if f.traits.sizes is not None]
    used = {plain_letter(name) for node in raw for name in names_in(node)}
    ranges = {x: q for x, q in context.ranges.items() if x in used and _only_a_subscript(x, raw)}
    mentions = Mentions(
        declared=declared + [Declaration(h[0]) for h in heads if h], ranges=list(ranges.values())
    )
    table = SymbolTable([Number(claim.span, S.Zero), *raw], mentions)
    nodes = list(map(table.resolve, raw))
    own, defined = nodes[: 1 + len(hypotheses)], _definitions(nodes[1 + len(hypotheses) :])
    variable = next(
        (d.by[0] for d, _ in context.derivatives[::-1] if d.by and isinstance(d.by[0], Name)), None
    )
    values = used_as_values([*own, *(d.body for d in defined.values())]) | {
        f.name.name for f in facts if f.traits.sizes is not None
    }
    values -= {
        each.body.name
        for node in nodes
        for each in walk(node)
        if isinstance(each, Derivative) and isinstance(each.body, Name)
    }
    desugar = Desugarer(defined, values, variable and replace(variable, subscripts=()))
    nodes = with_joint_table([*map(desugar, own), *(desugar(d.body) for d in defined.values())])
    own = nodes[: len(own)]
    defined = {
        k: replace(d, body=body)
        for (k, d), body in zip(defined.items(), nodes[len(own) :], strict=True)
    }
    defined = {name: defined[name] for name in _reached(own, defined) if name in defined}
    nodes = [*own, *(each.body for each in defined.values())]
    facts = [
        replace(f, name=name) for f in facts if isinstance(name := table.resolve(f.name), Name)
    ]
    ranks = _ranks(own, defined, facts, table, context)
    free = {
        n.name: n
        for n in values_in(*_plain_values(nodes))
        if n.name not in (*defined, *table.running, *table.bare_sizes)
    }
    symbols = Symbols(
        ranks,
        defined,
        frozenset(
            table.bare_sizes - defined.keys()
            | {n.name for q in ranges.values() if q.last for n in names_in(q.last)} - defined.keys()
        ),
        frozenset(table.running),
        ranges | _own_ranges(nodes),
        _dependents(nodes, defined),
        _random(own, defined),
    )
    traits: dict[str, Traits] = {}
    for fact in reversed(facts):
        traits[fact.name.name] = traits.get(fact.name.name, Traits()) | fact.traits
    traits |= dict.fromkeys(_maps(nodes), Traits(kinds=frozenset(["map"])))
    worded = (
        f"{f.name.spelling.latex} is {f.words}" for f in facts if f.words and f.name.name in free
    )
    statements = [each for each in own if isinstance(each, Reduce)]
    return Bound(
        statements[0], tuple(statements[1:]), symbols, traits, free, tuple(dict.fromkeys(worded))
    )


def _plain_values(nodes: Sequence[Node]) -> list[Node]:
    """With the symbols that are differentiated by, and without the events of probabilities."""

    def plain(node: Node) -> Node:
        return Number(node.span, S.One) if is_op(node, "P") else rebuild(node, plain)

    return list(map(plain, nodes))


def _only_a_subscript(letter: str, nodes: Sequence[Node]) -> bool:
    """An earlier range is for an index, and not for a value that has its letter."""
    return any(letter in map(plain_letter, names_in(*name.subscripts)) for name in names_in(*nodes))


def _own_ranges(nodes: Sequence[Node]) -> dict[str, Quantifier]:
    stated = [q for node in nodes[::-1] for q in walk(node) if isinstance(q, Quantifier) and q.last]
    letters = bound_letters(stated)
    fixed = [
        q
        for q in stated
        if not letters & {plain_letter(n) for n in names_in(q)}
        and getattr(q.first, "value", 1) in (0, 1)
    ]
    return {letter: each for each in fixed for letter in each.letters}


def _with_iterates(nodes: Sequence[Node]) -> list[Node]:
    """x_k and x_{k+1} are two symbols, where no sum runs over k."""
    bound = bound_letters(
        [
            each
            for node in nodes
            for each in walk(node)
            if not isinstance(each, Quantifier) or each.last
        ]
        + [
            q
            for node in nodes
            for r in walk(node)
            if isinstance(r, Reduce) and r.name != "forall"
            for q in r.over
        ]
    )
    steps = {
        plain_letter(letter)
        for name in names_in(*nodes)
        for part in name.subscripts
        if is_op(part, "+")
        for letter in names_in(part)
    } - bound
    steps -= {
        n.name
        for node in nodes
        for q in walk(node)
        if isinstance(q, Quantifier)
        for n in names_in(q)
    }

    def relabelled(node: Node) -> Node:
        if not isinstance(node, Name):
            return rebuild(node, relabelled)
        own = [part for part in node.subscripts if steps & set(map(plain_letter, names_in(part)))]
        label = node.spelling.label + "".join(
            "".join(part.span.text.split()).strip("{}") for part in own
        )
        rest = tuple(part for part in node.subscripts if part not in own)
        return replace(node, spelling=replace(node.spelling, label=label), subscripts=rest)

    return list(map(relabelled, nodes)) if steps else list(nodes)


def _definitions(chains: Sequence[Node]) -> dict[str, Definition]:
    found = {}
    for chain in (each for each in chains if isinstance(each, Chain)):
        head, parameters = head_of(chain.parts[0]) or (None, ())
        letters = [plain_letter(part) for part in head.subscripts] if head else [""]
        is_circular = head and any(name.name == head.name for name in names_in(chain.parts[1]))
        if head and all(letters) and len(set(letters)) == len(letters) and not is_circular:
            found[head.name] = Definition(head, parameters, chain.parts[1])
    return found


def _reached(nodes: Sequence[Node], defined: Mapping[str, Definition]) -> list[str]:
    """The names in the nodes, and in the definitions that these use."""
    found = list(dict.fromkeys(name.name for name in names_in(*nodes)))
    for name in found:
        inner = names_in(defined[name].body) if name in defined else ()
        found += [each for each in dict.fromkeys(n.name for n in inner) if each not in found]
    return found


def _ranks(
    own: Sequence[Node],
    defined: Mapping[str, Definition],
    facts: Sequence[Fact],
    table: SymbolTable,
    context: Context,
) -> dict[str, int]:
    def plain(node: Node, depth: int = 0) -> Node:
        head, *arguments = args_of(node, "call", "inverse") or (None,)
        known = defined.get(head.name) if isinstance(head, Name) else None
        if known and isinstance(head, Name) and depth < 3:
            is_whole = len(known.parameters) == len(arguments) and len(head.subscripts) >= len(
                known.head.subscripts
            )
            return plain(known.applied(head, tuple(arguments)), depth + 1) if is_whole else head
        if isinstance(node, Op) and node.name == "slope":
            call, position, order = node.args
            point = args_of(call, "call")[1 + int(getattr(position, "value", 0))]
            return Derivative(
                node.span,
                plain(call, depth),
                (plain(point, depth),),
                int(getattr(order, "value", 1)),
            )
        if is_op(node, "P", "pi"):
            return Number(node.span, S.One)
        if is_op(node, "normal", "inverse"):
            return Op(
                node.span,
                "call",
                (Number(node.span, S.One), *(plain(a, depth) for a in args_of(node, "normal")[:2])),
            )
        return rebuild(node, lambda child: plain(child, depth))

    chains = [Chain(d.body.span, (d.head, d.body), ("=",)) for d in defined.values()]
    nodes = [plain(each) for each in (*own, *chains)]
    deepest: dict[str, int] = {}
    for name in names_in(*nodes):
        deepest[name.name] = max(deepest.get(name.name, 0), len(name.subscripts))
    known = {
        f.name.name: len(f.name.subscripts) + len(f.traits.sizes)
        for f in facts
        if f.traits.sizes is not None
    }
    known |= {
        f.name.name: len(f.name.subscripts) + 2
        for f in facts
        if f.traits.kinds & {"symmetric", "semidefinite", "definite"} and not f.words
    }
    known = {name: rank for name, rank in known.items() if rank >= deepest.get(name, 9)}
    known |= {name: 0 for name in (*table.bare_sizes, *table.running) if deepest.get(name) == 0}
    likely = {f.name.name: len(f.name.subscripts) + f.rank for f in facts if f.rank is not None}
    if not deepest:
        return {}
    if sum(1 for node in nodes for _ in walk(node)) > 2500:
        raise Unevaluable("it is too long")
    return deepest | infer_ranks([], nodes, known, (), context.ranks | likely)[0]


def _dependents(
    nodes: Sequence[Node], defined: Mapping[str, Definition]
) -> dict[str, tuple[Name, ...]]:
    """An undefined L in dL/dz and dL/dw is a function of z alone, if z depends on w."""
    arguments: dict[str, dict[str, Name]] = {}
    for each in (part for node in nodes for part in walk(node) if isinstance(part, Derivative)):
        inner = (
            [n for n in values_in(each.body) if n.name not in defined]
            if not isinstance(each.body, Name)
            else [each.body]
        )
        for by in (name for part in each.by for name in names_in(part)[:1]):
            if isinstance(each.body, Name) and inner[0].name not in (*defined, by.name):
                arguments.setdefault(each.body.name, {})[by.name] = replace(by, subscripts=())

    def upstream(name: str, seen: Collection[str] = ()) -> set[str]:
        direct = (
            {n.name for n in names_in(defined[name].body)}
            if name in defined
            else set(arguments.get(name, ()))
        )
        return direct.union(
            *(upstream(each, {*seen, name}) for each in direct if each not in (*seen, name))
        )

    return {
        name: tuple(
            by
            for key, by in own.items()
            if not any(key in upstream(other) for other in own if other != key)
        )
        or tuple(own.values())
        for name, own in arguments.items()
        if name not in upstream(name)
    }


def _random(own: Sequence[Node], defined: Mapping[str, Definition]) -> frozenset[str]:
    """Those that stand alone in some moment, or else all that stand nowhere outside one."""
    nodes = [*own, *(each.body for each in defined.values())]
    moments = [
        arg for node in nodes for each in walk(node) for arg in args_of(each, "E", "Var", "Cov")
    ]
    inside = [set(_reached([each], defined)) - defined.keys() for each in moments]
    alone = {each.name for each in moments if isinstance(each, Name)} - defined.keys()
    if all(each & alone for each in inside):
        return frozenset(alone)

    def without_moments(node: Node) -> Node:
        return (
            Number(node.span, S.One)
            if is_op(node, "E", "Var", "Cov")
            else rebuild(node, without_moments)
        )

    outside = _reached(
        [without_moments(each) for each in own],
        {k: replace(d, body=without_moments(d.body)) for k, d in defined.items()},
    )
    return frozenset(set().union(*inside) - set(outside) | alone)


def _maps(nodes: Sequence[Node]) -> Iterator[str]:
    """The functions whose values are vectors: those that are transposed, or in a norm."""
    for each in (part for node in nodes for part in walk(node)):
        for operand in args_of(each, "T", "||")[:1] or args_of(each, "inner"):
            for term in args_of(operand, "+") or (operand,):
                yield from (
                    head.name for head in args_of(term, "call")[:1] if isinstance(head, Name)
                )

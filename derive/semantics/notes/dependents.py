"""An undefined L in ∂L/∂z is some function of z. Give each such symbol its arguments."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from derive.semantics.notes.context import Defined
from derive.semantics.notes.trees import is_zero, op, respelled, shift_of, symbols_in, unbracketed
from derive.semantics.patterns.definitions import Definition
from derive.semantics.prose import Block
from derive.syntax.nodes import Derivative, Name, Node, Op, args_of, names_in, walk

Graph = dict[str, set[str]]


def dependents_in(
    statements: Sequence[Node], definitions: Sequence[Definition], block: Block
) -> dict[str, list[Defined]]:
    """Definitions for them, by name. In ∂L/∂z and ∂L/∂w, where z depends on w, L is F(z) alone."""
    nodes = [*statements, *(each.body for each in definitions)]
    graph: Graph = {d.head.name: {n.name for n in names_in(d.body)} for d in definitions}
    parts = [each for node in nodes for each in walk(node)]
    calls = {_own_name(c[0]): c for c in (args_of(each, "call") for each in parts) if c}
    implied = _with_implied(graph, parts)
    stale = _stale(statements, parts, implied)
    heads: dict[str, Name] = {}
    targets: dict[str, list[Name]] = {}
    found: dict[str, list[Defined]] = {}
    for each in (part for part in parts if isinstance(part, Derivative)):
        body = unbracketed(each.body)
        head = (args_of(body, "call") or (body,))[0]
        if not isinstance(head, Name) or (head.name in graph and head.name not in stale):
            continue
        name, call = _own_name(head), calls.get(_own_name(head), ())
        by = [n for part in each.by for n in symbols_in(part)[:1] if n.name != name]
        reached = _upstream({n.name for n in names_in(*call[1:])}, implied)
        if call and all(n.name in reached or "point" in n.name for n in by):
            if head is body:
                whole = Op(head.span, "call", (_uncalled(call[0]), *call[1:]))
                found[name] = [Defined(head, whole, block)]
        elif by:
            targets.setdefault(name, []).extend(by)
            own = _uncalled(head)
            heads[name] = max(heads.get(name, own), own, key=lambda n: len(n.subscripts))
    graph |= {name: {each.name for each in by} for name, by in targets.items()}
    for name, by in targets.items():
        head = _generic(heads[name])
        stand_in = respelled(head, suffix="of")
        body = op("call", stand_in, *_arguments(by, graph, name))
        found[name] = [Defined(head, body, block)]
    return found


def _with_implied(graph: Graph, parts: Sequence[Node]) -> Graph:
    """An undefined symbol depends on what it is differentiated by."""
    found: Graph = {}
    for each in (part for part in parts if isinstance(part, Derivative)):
        if isinstance(body := unbracketed(each.body), Name):
            found.setdefault(body.name, {name.name for name in symbols_in(*each.by)})
    return found | graph


def _stale(statements: Sequence[Node], parts: Sequence[Node], graph: Graph) -> set[str]:
    """The defined symbols whose definitions have nothing of what they are differentiated by."""
    if any(is_zero(side) for each in statements for side in each.children[-1].children):
        return set()
    reached: dict[str, bool] = {}
    for each in (part for part in parts if isinstance(part, Derivative)):
        body = unbracketed(each.body)
        if isinstance(body, Name):
            above = _upstream({body.name}, graph)
            reached[body.name] = reached.get(body.name) or any(
                n.name in above for n in symbols_in(*each.by)
            )
    return {name for name, is_reached in reached.items() if not is_reached}


def _uncalled(head: Node) -> Name:
    assert isinstance(head, Name)
    return respelled(head, suffix=head.spelling.suffix.removesuffix("call"))


def _own_name(head: Node) -> str:
    return _uncalled(head).name


def _generic(head: Name) -> Name:
    """With a letter for each index that is shifted."""
    shifts = [shift_of(part) for part in head.subscripts]
    letters = (
        replace(names_in(part)[0], subscripts=()) if shifted else part
        for part, shifted in zip(head.subscripts, shifts, strict=True)
    )
    return replace(head, subscripts=tuple(letters))


def _upstream(names: set[str], graph: Graph) -> set[str]:
    found = list(names)
    for name in found:
        found += graph.get(name, set()) - set(found)
    return set(found)


def _offset(name: Name) -> int:
    return sum(shifted[1] for shifted in map(shift_of, name.subscripts) if shifted)


def _arguments(by: Sequence[Name], graph: Graph, own: str) -> list[Node]:
    """The last of them in the flow. Of z^{(l)} and z^{(l+1)} it is that one layer."""
    latest = max(map(_offset, by))
    is_layered = latest != min(map(_offset, by))
    rest = {_key(each): each for each in by if _offset(each) == latest}
    above = {k: _upstream(graph.get(each.name, set()), graph) for k, each in rest.items()}

    def is_behind(key: object) -> bool:
        name = rest[key].name
        others = (k for k, other in rest.items() if other.name != name and own not in above[k])
        return any(name in above[k] and rest[k].name not in above[key] for k in others)

    found = [each for key, each in rest.items() if not is_behind(key)] or list(rest.values())
    return [op("layer" if is_layered and each.subscripts else "all", each) for each in found]


def _key(name: Name) -> object:
    return name.name, tuple(part for part in name.subscripts if not shift_of(part))

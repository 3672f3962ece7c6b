"""Tell a formula that introduces a symbol from one that claims something of it."""

from __future__ import annotations

from collections.abc import Iterator

from derive.checking.chains import unreadable_in
from derive.checking.claims import has_derivative, is_value
from derive.checking.context import Context, Said, key_of
from derive.semantics.prose import Block
from derive.syntax.nodes import Chain, Name, Node, names_in

DEFINING = ("=", ":=", "=:")
NEAR = 4  # paragraphs, within which a second formula for a symbol restates the first


def definitions_in(chain: Chain, context: Context) -> Iterator[Chain]:
    """Of `head = body = ...`, or else of `... = body = head`. Worked numbers give a value too."""
    for parts, op in (chain.parts, chain.ops[0]), (chain.parts[::-1], chain.ops[-1]):
        head = context.head_for(parts[0]) if op in DEFINING else None
        if head is None or not (parts is chain.parts or is_fresh(head, chain, context)):
            continue
        name = names_in(head)[0]
        bodies = [p for p in parts[1:] if not unreadable_in(p) and name not in names_in(p)]
        if bodies and (is_value(bodies[0]) or op != "=" or not is_variable(name, context)):
            yield Chain(chain.span, (head, bodies[0]), ("=",))
            if is_value(bodies[-1]) and not is_value(bodies[0]) and not has_derivative(chain):
                yield Chain(chain.span, (head, bodies[-1]), ("=",))
            return


def _formulas(context: Context) -> list[Said]:
    return [each for each in context.definitions if not is_value(each.node.parts[1])]


def is_variable(name: Name, context: Context) -> bool:
    """Whether the text has just differentiated by it, so that a formula for it is a solution."""
    by = (each.name for d, _ in context.derivatives[-6:] for each in names_in(*d.by)[:1])
    return name.name in by and all(key_of(d.node)[0] != name.name for d in _formulas(context))


def is_fresh(node: Node, chain: Chain, context: Context) -> bool:
    """Whether it is a symbol that stands once in the chain, and in no definition."""
    others = names_in(chain, *(each.node for each in context.definitions))
    return isinstance(node, Name) and sum(other.name == node.name for other in others) == 1


def is_defined(node: Node, context: Context) -> bool:
    head = context.head_for(node)
    key = key_of(Chain(node.span, (head, node), ("=",))) if head else None
    return any(key_of(each.node) == key for each in _formulas(context))


def may_be_solved(name: Name, block: Block, context: Context) -> bool:
    """Whether an equation or a derivative nearby has this symbol's letter."""
    near: list[Node] = [e.node for e in context.equations[-6:] if e.block.section == block.section]
    near += [by for d, at in context.derivatives[-8:] if at.section == block.section for by in d.by]
    return any(other.spelling.letter == name.spelling.letter for other in names_in(*near))


def restates(head: Node, block: Block, context: Context) -> bool:
    name = names_in(head)[0].name
    places = [d.block for d in context.definitions if names_in(d.node)[0].name == name][-1:]
    return any(p.section == block.section and p.paragraph >= block.paragraph - NEAR for p in places)

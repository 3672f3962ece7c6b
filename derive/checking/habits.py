"""Ways of writing that notes have, put into the form that problems are read in."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, replace

from derive.problem import Spelling
from derive.syntax.nodes import (
    Name,
    Node,
    Number,
    Op,
    Quantifier,
    Reduce,
    args_of,
    children,
    index_letters,
    is_op,
    names_in,
    plain_letter,
    rebuild,
)

SHRINKING = ("S", "T", "ST", "soft", "Soft", "shrink")  # names of the soft threshold


MULTIPLIERS = ("alpha", "lambda", "a")


@dataclass(frozen=True)
class Customary(Op):
    """A bracket around the usual meaning of a sum over a named set, which is `assumed`."""

    assumed: str = ""


def regular(node: Node) -> Node:
    node = rebuild(node, regular)
    if isinstance(node, Reduce):
        return _over_support(node) or _over_entries(node)
    if mean := _mean_over_set(node):
        return mean
    if is_op(node, "+") and isinstance(node, Op):
        return _without_dots(node)
    if is_op(node, "^") and isinstance(node, Op):
        return _with_upper_index(node)
    if args_of(node, "*", "cdot") and isinstance(node, Op):
        return _entrywise(node) or _with_picked_call(_with_thresholds(node))
    inside = args_of(node, "||", "|")
    if isinstance(node, Op) and inside[1:] and plain_letter(inside[1]) == "F":  # is no symbol
        return replace(node, args=(inside[0], Op(inside[1].span, "F")))
    return node


def _set_of(node: Node) -> Node | None:
    is_sum = isinstance(node, Reduce) and node.name == "sum" and len(node.conditions) == 1
    chain = node.conditions[0] if isinstance(node, Reduce) and is_sum else None
    return chain.parts[1] if chain and chain.ops == ("in",) else None


def _over_support(node: Reduce) -> Node | None:
    """Where each term has its multiplier as a factor, the other rows would add nothing."""

    def vanishes(term: Node) -> bool:
        if isinstance(term, Name):
            return term.spelling.letter in MULTIPLIERS and index_letters(term) == letters
        factors, terms = args_of(term, "*", "cdot", "neg", "("), args_of(term, "+")
        return any(map(vanishes, factors)) or (bool(terms) and all(map(vanishes, terms)))

    letters, named = [x for each in node.over for x in each.letters], _set_of(node)
    if named is None or not vanishes(node.body):
        return None
    assumed = f"{named.span.text} holds every row whose multiplier is not zero"
    return Customary(node.span, "(", (replace(node, conditions=()),), assumed)


def _mean_over_set(node: Node) -> Node | None:
    """A mean of terms that are all equal is its typical term."""
    parts = args_of(node, "*", "cdot", "/")
    if len(parts) != 2:
        return None
    share = args_of(parts[0], "/")
    is_share = bool(share) and isinstance(share[0], Number) and share[0].value == 1
    summed, count = (parts[1], share[1]) if is_share and not is_op(node, "/") else parts
    named = _set_of(summed) if is_share or is_op(node, "/") else None
    if not (named and isinstance(summed, Reduce)):
        return None
    is_count = args_of(count, "|") == (named,) or (
        isinstance(count, Name) and count.name in "Nnm" and bool(count.subscripts)
    )
    assumed = f"the rows of {named.span.text} are those on the margin"
    return Customary(node.span, "(", (summed.body,), assumed) if is_count else None


def _over_entries(node: Reduce) -> Node:
    r"""\sum_w w^2 stands for its typical term, as does a sum over all samples x."""
    letters = [letter for each in node.over if not each.last for letter in each.letters]
    is_typical = letters in (["w"], ["x"]) and letters[0] not in index_letters(node.body)
    return Op(node.span, "(", (node.body,)) if is_typical and node.name == "sum" else node


def _entrywise(node: Op) -> Node | None:
    """sign(v) max(|v| - t, 0) is taken entry by entry."""
    *front, sign, size = node.args
    if not (is_op(sign, "sign") and is_op(size, "max", "pos", "(")):
        return None
    product = Op(sign.span.to(size.span), "odot", (sign, size))
    return replace(node, args=(*front, product)) if front else product


def _with_thresholds(node: Op) -> Op:
    """The subscript of S_t(v) is its second argument."""
    factors = list(node.args)
    for k, (head, bracket) in enumerate(itertools.pairwise(node.args)):
        if not (isinstance(head, Name) and head.spelling.letter in SHRINKING):
            continue
        has_level = any(len(name.spelling.letter) > 1 for name in names_in(*head.subscripts))
        if has_level and isinstance(bracket, Op) and bracket.name == "(":
            level = Op(head.span, "*", head.subscripts) if head.subscripts[1:] else None
            factors[k] = replace(head, subscripts=())
            factors[k + 1] = replace(bracket, args=(*bracket.args, level or head.subscripts[0]))
    return replace(node, args=tuple(factors))


def _with_picked_call(node: Op) -> Node:
    """softmax(z)_i is the function softmax_i at z."""
    factors = list(node.args)
    for k, (head, following) in enumerate(itertools.pairwise(node.args)):
        bracket, *scripts = args_of(following, "pick") or (following,)
        is_function = isinstance(head, Name) and head.name.lower() in ("sigma", "softmax")
        if is_function and isinstance(head, Name) and scripts and not head.subscripts:
            factors[k : k + 2] = replace(head, subscripts=tuple(scripts)), bracket
    return replace(node, args=tuple(factors))


def _with_upper_index(node: Op) -> Node:
    """In x_i^j and w^j, the j picks an entry."""
    base, power = node.args
    if isinstance(base, Name) and plain_letter(power) == "j" and base.name != "e":
        return replace(base, span=node.span, subscripts=(*base.subscripts, power))
    return node


def _without_dots(node: Op) -> Node:
    r"""w_1 x_1 + ... + w_n x_n as a sum, together with any earlier terms that fit."""
    terms = node.args
    k = next((k for k, term in enumerate(terms[1:-1], 1) if is_op(term, "...")), 0)
    ends = _differences(terms[k - 1], terms[k + 1]) if k else None
    if not ends or len(set(ends)) > 1 or not isinstance(first := ends[0][0], Number):
        return node
    last, used = ends[0][1], set(map(plain_letter, names_in(node)))
    index = Name(node.span, Spelling(next((x for x in "jklt" if x not in used), "r")))
    start = k - 1
    while (
        start
        and _with_script(terms[k + 1], last, less := replace(first, value=first.value - 1))
        == terms[start - 1]
    ):
        first, start = less, start - 1
    over = Quantifier(node.span, (index.name,), first, last)
    summed = Reduce(node.span, "sum", (over,), (), _with_script(terms[k + 1], last, index))
    rest = (*terms[:start], summed, *terms[k + 2 :])
    return _without_dots(replace(node, args=rest)) if rest[1:] else summed


def _differences(one: Node, other: Node) -> list[tuple[Node, Node]] | None:
    """The subscripts in which two terms differ. None if they differ in anything else."""
    if isinstance(one, Name) and isinstance(other, Name):
        is_alike = one.name == other.name and len(one.subscripts) == len(other.subscripts)
        pairs = zip(one.subscripts, other.subscripts, strict=False)
        return [(a, b) for a, b in pairs if a != b] if is_alike else None
    mine, theirs = list(children(one)), list(children(other))
    if not mine or type(one) is not type(other) or len(mine) != len(theirs):
        return [] if one == other else None
    found = [_differences(a, b) for a, b in zip(mine, theirs, strict=True)]
    is_alike = getattr(one, "name", "") == getattr(other, "name", "") and None not in found
    return [pair for some in found for pair in some or ()] if is_alike else None


def _with_script(node: Node, old: Node, new: Node) -> Node:
    if isinstance(node, Name):
        return replace(node, subscripts=tuple(new if s == old else s for s in node.subscripts))
    return rebuild(node, lambda child: _with_script(child, old, new))

"""Which symbols are the variables, and what the text calls the multipliers."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from derive.algebra import Relation
from derive.checking.optimisation.reading.names import unprimed
from derive.errors import InputError, Notice
from derive.problem import Spelling
from derive.semantics.patterns.definitions import head_of
from derive.syntax.nodes import (
    Chain,
    Name,
    Node,
    Number,
    args_of,
    index_letters,
    is_op,
    names_in,
    walk,
)

WEIGHTS = ("w", "omega", "theta", "beta", "W", "Theta")
BESIDE_WEIGHTS = ("b", "xi", "zeta", "rho")


def listed_names(under: Sequence[Node]) -> list[Name]:
    """The symbols under min. Of `w_1, ..., w_K` that is w, and of `x >= 0` it is x."""
    items = [each for item in under for each in args_of(item, "(", "{", "*") or (item,)]
    found: list[Name] = []
    for k, item in enumerate(items):
        if isinstance(item, Chain):
            sides = (
                item.parts[:1] if item.ops[0] == "in" or len(item.parts) == 2 else item.parts[1:2]
            )
            found += listed_names([s for s in sides if names_in(s)] or item.parts[1:])
        elif isinstance(name := unprimed(item), Name):
            is_run = any(is_op(other, "...") for other in items[max(0, k - 2) : k + 3])
            is_run = is_run and sum(n.name == name.name for n in names_in(*items)) > 1
            found.append(replace(name, subscripts=()) if is_run else name)
    return found


def choose_variables(
    listed: Sequence[Name],
    objective: Node,
    constraints: Sequence[Node],
    declared: Collection[str],
    exact: bool,
) -> tuple[list[str], list[Notice]]:
    """`exact` means that the user gave the list, so nothing is added to it."""
    present = {name.name: name for name in reversed(names_in(objective, *constraints))}
    order = list(dict.fromkeys(name.name for name in names_in(objective, *constraints)))
    found, warnings, span = [], [], objective.span
    for name in listed:
        family = [n for n in order if replace(present[n].spelling, label="").name == name.name]
        if not family and name.name not in present and name.name.lower() in present:
            family = [name.name.lower()]  # the W of w_1, ..., w_K
            warnings.append(Notice(f"{name.name} is read as all of the {family[0]}", name.span))
        found += [name.name] if name.name in present else family
        if name.name not in present and not family:
            if exact:
                raise InputError(
                    f"the variable {name.name} does not occur in the problem", name.span
                )
            warnings.append(Notice(f"{name.name} does not occur in the problem", name.span))
    if not listed:
        found = _guessed([present[name] for name in order], objective, constraints)
        found = list(dict.fromkeys([*found, *(n.name for n in _slacks(objective, constraints))]))
        message = f"no variables are listed, so they are taken to be {', '.join(found)}"
        warnings.append(Notice(f"{message}; use --variables to choose others", span))
    if not found:
        hint = "List them under \\min, or give --variables."
        raise InputError("cannot tell which symbols are the variables", span, hint)
    left_out = [
        (name, "it has a sign constraint and a cost") for name in _slacks(objective, constraints)
    ]
    left_out += [
        (name, "it is the offset of one")
        for name in _offsets(found, [objective, *constraints], declared)
    ]
    for name, why in [] if exact else left_out:
        if name.name not in found:
            found.append(name.name)
            message = f"{name.name} is not listed under the min or max, but is taken as a variable"
            warnings.append(Notice(f"{message}: {why}", name.span))
    if (
        "b" in present
        and "b" not in {*found, *declared}
        and {*found} & {"w", "omega"}
        and not exact
    ):
        warnings.append(
            Notice("b is not listed under the min or max, so it is data", present["b"].span)
        )
    return list(dict.fromkeys(found)), warnings


def _offsets(
    variables: Collection[str], nodes: Sequence[Node], declared: Collection[str]
) -> list[Name]:
    r"""The \beta_0 beside x^T \beta. In \beta - \beta_0 it is a fixed point instead."""
    sums = [args_of(each, "+") for node in nodes for each in walk(node)]
    bare = [
        [t for term in terms for t in args_of(term, "neg") or (term,) if isinstance(t, Name)]
        for terms in sums
    ]
    return [
        name
        for terms in bare
        for name in terms
        if name.spelling.label == "0" and not name.subscripts and name.name not in declared
        if name.spelling.letter in WEIGHTS and name.spelling.letter in variables
        if not any(other.name == name.spelling.letter for other in terms)
    ]


def _guessed(names: list[Name], objective: Node, constraints: Sequence[Node]) -> list[str]:
    """The arguments of a function, the usual letters, or the one symbol that is everywhere."""
    called = [a.name for each in walk(objective) for a in names_in(*args_of(each, "call")[1:])]
    weights = [n.name for n in names if n.spelling.letter in WEIGHTS]
    weights = [n for n in weights if n.partition("_")[0] == weights[0].partition("_")[0]]
    weights += [n.name for n in names if n.spelling.letter in BESIDE_WEIGHTS and weights]
    families = [[n.name for n in names if n.spelling.letter == letter] for letter in ("alpha", "x")]
    each = [
        {n.name for n in names_in(node)} - {*index_letters(node)}
        for node in (objective, *constraints)
    ]
    common = list(set.intersection(*each))
    return next(filter(None, (called, weights, *families, common * (len(common) == 1))), [])


def signed_name(node: Node) -> Name | None:
    """The x of x >= 0."""
    if isinstance(node, Chain) and node.ops[0] in (">=", "succeq", "<="):
        name, zero = node.parts[:2][:: -1 if node.ops[0] == "<=" else 1]
        if isinstance(name, Name) and isinstance(zero, Number) and zero.value == 0:
            return name
    return None


def _slacks(objective: Node, constraints: Sequence[Node]) -> list[Name]:
    signed = [name for node in constraints if (name := signed_name(node))]
    others = names_in(*(node for node in constraints if not signed_name(node)))
    wanted = {name.name for name in names_in(objective)} & {name.name for name in others}
    return [name for name in signed if name.name in wanted]


def multiplier_names(
    later: Sequence[Node],
    constraints: Sequence[Relation],
    variables: Collection[str],
    taken: Collection[str],
) -> tuple[Spelling | None, ...]:
    """From `alpha_i >= 0` and from the arguments of the Lagrangian, in the text that follows."""
    signed = [name for node in later if (name := signed_name(node))]
    heads = [head_of(node.parts[0]) for node in later if isinstance(node, Chain)]
    lists = [
        h[1]
        for h in heads
        if h and h[0].spelling.letter == "L" and any(p.name in variables for p in h[1])
    ]
    offered: dict[str, Name] = {}
    for name in (*signed, *(lists[0] if lists else ())):
        if name.name not in taken:
            offered.setdefault(name.name, name)
    chosen: list[Spelling | None] = [None] * len(constraints)
    for k in sorted(range(len(constraints)), key=lambda k: constraints[k].op == "="):
        fitting = (
            name
            for name in offered.values()
            if len(name.subscripts) <= len(constraints[k].indices)
            and not (constraints[k].op == "=" and name in signed)
        )
        if first := next(fitting, None):
            chosen[k] = offered.pop(first.name).spelling
    return tuple(chosen)

"""A step of an algorithm: along the gradient, Newton's, or to the best of some coordinates."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

from derive.checking.context.models import Model
from derive.checking.context.obligations import Blame, Claim, Obligation
from derive.semantics.notes.problems import occurrences
from derive.semantics.notes.trees import (
    bare,
    difference,
    for_all,
    has_derivative,
    has_op,
    number,
    op,
    relation,
    replaced,
    respelled,
    shift_of,
    symbols_in,
)
from derive.semantics.prose import Block
from derive.syntax.nodes import Chain, Derivative, Name, Node, Optimum, Reduce

OBJECTIVES = 3  # that are tried
BEFORE, AFTER = "old", ("new", "next")


def updated(link: Node) -> tuple[Name, Callable[[Node], Node]] | None:
    """The variable that a link updates, and what takes the marks of the iteration off a node."""
    if not isinstance(link, Chain) or not isinstance(head := link.parts[0], Name):
        return None
    steps = {s[0] for s in map(shift_of, head.subscripts) if s and s[1] == 1}
    is_marked = head.spelling.mark in ("'", "+") or head.spelling.label.endswith(AFTER)

    def current(node: Node) -> Node | None:
        if not isinstance(node, Name):
            return None
        kept = tuple(part for part in node.subscripts if (shift_of(part) or ("",))[0] not in steps)
        own = replace(node, subscripts=kept, raised=node.raised and node.subscripts[:1] == kept[:1])
        label = own.spelling.label.removesuffix(BEFORE)
        if node is head:
            label = label.removesuffix(AFTER[0]).removesuffix(AFTER[1])
            own = respelled(own, mark=own.spelling.mark.strip("'+"))
        own = respelled(own, label=label, high=own.spelling.high and bool(label))
        return own if own != node else node

    variable = current(head)
    assert isinstance(variable, Name)
    is_repeated = variable.name in {n.name for n in symbols_in(replaced(link.parts[1], current))}
    if link.ops[0] == "<-" or (is_repeated and (link.ops[0] == ":=" or steps or is_marked)):
        return variable, partial(replaced, change=current)
    return None


def obligations(claim: Claim) -> Iterator[Obligation]:
    found = None if claim.place else updated(claim.node) or _announced(claim)
    if not found:
        return
    (variable, current), context = found, claim.record.context
    typed = current(claim.sides[1])
    used = occurrences([typed], context, [variable.name])
    renames = {n.name: unmarked(n).spelling for n in used if n.spelling.label.endswith(BEFORE)}
    used = [each for each in map(unmarked, used) if each.name not in context.notation.sizes]
    names = {each.name for each in used}
    base = Obligation(claim.goals, role="update", definitions={variable.name: ()}, renames=renames)
    for k, (objective, model) in enumerate(islice(_objectives(claim, variable, names), OBJECTIVES)):
        symbols = _symbols(objective, variable, claim)
        new = [each for each in used if each.name.lower() not in map(str.lower, symbols)]
        has_all = {*map(str.lower, symbols)} <= {*map(str.lower, names)}  # X stands for the x_i
        is_known = has_all and len({each.name for each in new}) < 2
        is_sure = is_known and not k and not claim.words.is_loose
        for sign, expected in _steps(variable, objective, new, model, typed):
            is_exact = isinstance(expected, Optimum)
            blame = Blame.OMISSION if is_exact and not new else Blame.SLIP
            yield replace(
                base,
                goals=partial(_goals, claim, current, variable, sign, expected),
                blame=blame if is_sure else Blame.NEVER,
                is_solved=is_exact,
                variables=frozenset([variable.name]),
            )


def unmarked(name: Name) -> Name:
    """Without "old" or "new"."""
    label = name.spelling.label
    for mark in (BEFORE, *AFTER):
        label = label.removesuffix(mark)
    return respelled(name, label=label, high=name.spelling.high and bool(label))


def _announced(claim: Claim) -> tuple[Name, Callable[[Node], Node]] | None:
    """After a word such as "update", an equation for an entry of a variable that it uses."""
    head = claim.sides[0] if claim.sign == "=" and "update" in claim.words.lead else None
    if not isinstance(head, Name) or not head.indices or not claim.record.is_variable(head.name):
        return None
    used = occurrences(claim.sides[1:], claim.record.context)
    return (head, lambda node: node) if any(each.name == head.name for each in used) else None


def _symbols(objective: Node, variable: Name, claim: Claim) -> set[str]:
    context = claim.record.context
    own = occurrences([objective], context, [variable.name])
    return {each.name for each in own} - context.notation.sizes


def _objectives(
    claim: Claim, variable: Name, names: set[str]
) -> Iterator[tuple[Node, Model | None]]:
    """Those of which it may be a step, the latest first, each with its problem if it has one."""
    record = claim.record
    known: list[tuple[Block, Node, Model | None]] = [
        *((each.problem.block, each.problem.objective, each) for each in record.models[-3:]),
        *((each.block, each.node, None) for each in record.objectives[-5:]),
    ]
    for _, objective, model in sorted(known, key=lambda each: -each[0].parsed.formula.span.start):
        symbols = _symbols(objective, variable, claim)
        if variable.name in symbols and len(names - symbols) < 3:
            yield objective, model


def _steps(
    variable: Name, objective: Node, new: list[Name], model: Model | None, typed: Node
) -> Iterator[tuple[str, Node]]:
    """Each with how it relates to the step: as its value, or as its direction."""
    slope = Derivative(variable.span, objective, (variable,))
    if variable.subscripts and not has_derivative(typed) and (not new or has_op([typed], "/")):
        yield "=", _best(variable, objective, model, typed)
    for rate in new[:1]:
        down = op("*", rate if rate.indices else bare(rate), slope)
        yield "=", difference(variable, down)
        yield "=", op("+", variable, down)
        yield "propto", slope
        yield "propto", op("neg", slope)
    if not variable.subscripts and has_op([typed], "^", "/"):
        curvature = op("^", op("(", replace(slope, order=2)), number(-1, variable.span))
        yield "=", difference(variable, op("*", *new[:1], curvature, slope))


def _best(variable: Name, objective: Node, model: Model | None, typed: Node) -> Optimum:
    """Over one entry; or over those that the formula numbers, along the problem's equations."""
    others = (p for n in symbols_in(typed) for p in n.subscripts if p not in variable.subscripts)
    held = held_equations(model) if model else []
    partners = [replace(variable, subscripts=(part,)) for part in others][: bool(held)]
    name = "argmax" if model and model.problem.sense < 0 else "argmin"
    under = (op("row", variable, *partners), *(held if partners else ()))
    return Optimum(variable.span, name, under, objective)


def held_equations(model: Model) -> list[Reduce]:
    """That the side of each equation keeps the value which it has before a step."""
    equations = (each for each in model.constraints if each.is_equation)
    return [c.with_body(relation(c.slack, "=", op("held", c.slack))) for c in equations]


def _goals(
    claim: Claim,
    current: Callable[[Node], Node],
    variable: Name,
    sign: str,
    expected: Node,
    node: Node,
) -> list[Reduce]:
    typed = current(node.children[1])
    if sign == "propto":
        typed = difference(variable, op("(", typed))
    return [for_all(relation(op("fixed", expected), sign, typed), claim.ranges)]

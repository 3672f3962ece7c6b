"""A step of an algorithm: along the gradient, Newton's, or to the best value of some coordinates."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from derive.checking.obligations import Blame, Claim, Obligation
from derive.semantics.notes.problems import occurrences
from derive.semantics.notes.trees import (
    bare,
    difference,
    for_all,
    has_derivative,
    number,
    op,
    relation,
    replaced,
    respelled,
    shift_of,
    symbols_in,
)
from derive.syntax.nodes import Chain, Derivative, Name, Node, Optimum, Reduce, is_op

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
    found = updated(claim.node) if not claim.place else None
    if not found:
        return
    (variable, current), record = found, claim.record
    context, typed = record.context, current(claim.sides[1])
    used = occurrences([typed], context, [variable.name])
    renames = {
        n.name: respelled(n, label=n.spelling.label.removesuffix(BEFORE), high=False).spelling
        for n in used
        if n.spelling.label.endswith(BEFORE)
    }
    names = {renames[n.name].name if n.name in renames else n.name for n in used}
    stated = [(m.problem.block, m.problem.objective, m.symbols, m) for m in record.models[-3:]]
    others = [(each.block, each.node, each.symbols, None) for each in record.objectives[-5:]]
    known = sorted(stated + others, key=lambda each: -each[0].parsed.formula.span.start)
    fitting = [
        each
        for each in known
        if variable.name in each[2] and len(names - each[2] - context.notation.sizes) < 3
    ]
    base = Obligation(claim.goals, role="update", definitions={variable.name: ()}, renames=renames)
    for k, (_, objective, symbols, model) in enumerate(fitting[:OBJECTIVES]):
        new = [
            n
            for n in used
            if n.name not in symbols | context.notation.sizes and n.name not in renames
        ]
        is_known = len({n.name for n in new}) < 2 and symbols - context.notation.sizes <= names | {
            n.name for n in new
        }
        own = replace(
            base,
            blame=Blame.SLIP
            if is_known and not k and "loose" not in claim.words.near
            else Blame.NEVER,
        )
        for step in _steps(variable, objective, new, model, typed):
            sign, expected = step
            goals = partial(_goals, claim, current, variable, sign, expected)
            yield replace(
                own,
                goals=goals,
                is_solved=isinstance(expected, Optimum),
                variables=frozenset([variable.name]),
            )


def _steps(
    variable: Name, objective: Node, new: list[Name], model: object, typed: Node
) -> Iterator[tuple[str, Node]]:
    """Each with how it relates to the step: as its value, or as its direction."""
    span = variable.span
    slope = Derivative(span, objective, (variable,))
    for rate in new[:1]:
        down = op("*", bare(rate) if not rate.indices else rate, slope)
        yield "=", difference(variable, down)
        yield "=", op("+", variable, down)
        yield "propto", slope
        yield "propto", op("neg", slope)
    if not new and variable.subscripts:
        yield "=", _best(variable, objective, model, typed)
    if not variable.subscripts and any(is_op(each, "^", "/") for each in typed.descendants):
        curvature = op("^", op("(", replace(slope, order=2)), number(-1, span))
        yield "=", difference(variable, op("*", *new[:1], curvature, slope))


def _best(variable: Name, objective: Node, model: object, typed: Node) -> Optimum:
    """Over one entry; or over those that the formula numbers, along the problem's equations."""
    sense = getattr(getattr(model, "problem", None), "sense", 1)
    equations = [c for c in getattr(model, "constraints", ()) if c.is_equation]
    others = {
        p: None for n in symbols_in(typed) for p in n.subscripts if p not in variable.subscripts
    }
    partners = [replace(variable, subscripts=(part,)) for part in others][: bool(equations)]
    held = [c.with_body(relation(c.slack, "=", op("held", c.slack))) for c in equations if partners]
    return Optimum(
        variable.span,
        "argmin" if sense > 0 else "argmax",
        (op("row", variable, *partners), *held),
        objective,
    )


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

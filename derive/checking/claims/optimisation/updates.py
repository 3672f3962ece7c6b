"""A step of an algorithm: along the gradient, Newton's, or to the best of some coordinates."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice

from derive.checking.context.models import Model
from derive.checking.context.obligations import Blame, Claim, Obligation
from derive.evaluation.functions import has_kinks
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
    symbol,
    symbols_in,
    unbracketed,
)
from derive.semantics.prose import Block
from derive.syntax.nodes import (
    Chain,
    Derivative,
    Name,
    Node,
    Optimum,
    Piecewise,
    Reduce,
    args_of,
    is_op,
    names_in,
    walk,
)

OBJECTIVES = 3  # that are tried
BEFORE, AFTER = "old", ("new", "next")


def without_steps(link: Node) -> Callable[[Node], Node] | None:
    """If its left side is the next iterate, what takes the marks of the iteration off a node."""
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

    first, *moves = args_of(link.parts[1], "+") or (None,)
    is_assigned = first == head and len(moves) == 1 and is_op(moves[0], "neg")  # as w = w - g is
    is_step = steps or is_marked or is_assigned or link.ops[0] in ("<-", ":=")
    return partial(replaced, change=current) if is_step else None


def updated(link: Node) -> tuple[Name, Callable[[Node], Node]] | None:
    """The variable that a link updates, and what takes the marks of the iteration off a node."""
    if not isinstance(link, Chain) or not (current := without_steps(link)):
        return None
    variable, typed = map(current, link.parts[:2])
    assert isinstance(variable, Name)
    is_repeated = variable.name in {name.name for name in typed.symbols}
    return (variable, current) if is_repeated or link.ops[0] == "<-" else None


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
        if k and not has_all:
            continue
        is_sure = is_known and not k and not claim.words.is_loose
        signs = _directions(claim, variable, model)
        steps = _steps(variable, objective, new, model, typed, signs)
        if new and 1 in signs and not variable.subscripts:
            proximal = _proximal(variable, _written_out(objective, claim), bare(new[0]), typed)
            steps = chain((("=", each) for each in proximal), steps)
        for sign, expected in steps:
            is_exact = isinstance(expected, Optimum)
            if is_exact and not is_known:
                continue  # a search is dear, and this is hardly its objective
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
        is_itself = getattr(objective, "name", "") == variable.name  # any increment would fit
        if variable.name in symbols and len(names - symbols) < 3 and not is_itself:
            yield objective, model


def _directions(claim: Claim, variable: Name, model: Model | None) -> Sequence[int]:
    """1 to descend and -1 to climb, as a multiplier does. With no problem, it may be either."""
    if model and variable.name in model.variables:
        return (model.problem.sense,)
    own = (m for m in claim.record.models[-1:] if variable.name in m.unknowns - m.variables)
    return [-each.problem.sense for each in own] or (1, -1)


def _steps(
    variable: Name,
    objective: Node,
    new: list[Name],
    model: Model | None,
    typed: Node,
    signs: Sequence[int],
) -> Iterator[tuple[str, Node]]:
    """Each with how it relates to the step: as its value, or as its direction."""
    slope = Derivative(variable.span, objective, (variable,))
    if variable.subscripts and not has_derivative(typed) and (not new or has_op([typed], "/")):
        yield "=", _best(variable, objective, model, typed)
    for rate in new[:1]:
        rate = rate if rate.indices else bare(rate)
        slopes = [slope if sign > 0 else op("neg", slope) for sign in signs]
        yield from (("=", difference(variable, op("*", rate, each))) for each in slopes)
        yield from (("propto", each) for each in slopes)
    if not variable.subscripts and has_op([typed], "^", "/"):
        curvature = op("^", op("(", replace(slope, order=2)), number(-1, variable.span))
        yield "=", difference(variable, op("*", *new[:1], curvature, slope))


def _written_out(objective: Node, claim: Claim) -> Node:
    """The formula of a function of the text."""
    known = claim.record.context.definitions.get(names_in(objective)[0].name, ())[-1:]
    return next((each.body for each in known if each.left == objective), objective)


def _proximal(variable: Name, objective: Node, rate: Name, typed: Node) -> Iterator[Optimum]:
    """A gradient step on the smooth terms, and then the prox of the last. `rate` may divide."""
    *smooth, last = args_of(unbracketed(objective), "+") or (objective,)
    is_thresholded = has_op([typed], "call", "pos", "max") or isinstance(typed, Piecewise)
    if not (smooth and is_thresholded and (has_kinks(walk(last), True) or has_op([last], "call"))):
        return
    span, point = variable.span, symbol("next point", variable.span)
    slope, penalty = (
        Derivative(span, op("+", *smooth), (variable,)),
        op("at", last, relation(variable, "=", point)),
    )
    is_divisor = any(rate in args_of(each, "/")[1:] for each in walk(typed))
    length = op("/", number(1, span), rate) if is_divisor else rate
    away = op("+", difference(point, variable), op("*", length, slope))
    distance = op("/", op("^", op("||", away), number(2, span)), number(2, span))
    yield Optimum(span, "argmin", (op("row", point),), op("+", distance, op("*", length, penalty)))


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

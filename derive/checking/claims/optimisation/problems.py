"""A problem that follows another: its dual, or the same problem in another form."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

from derive.checking.context.models import Model, Naming
from derive.checking.context.obligations import Blame, Claim, Obligation
from derive.semantics.notes.problems import occurrences
from derive.semantics.notes.trees import for_all, op, relation, symbols_in, unbracketed
from derive.syntax.nodes import Name, Node, Optimum, Reduce

MODELS, NAMINGS = 4, 4  # that are tried


def obligations(claim: Claim) -> Iterator[Obligation]:
    node = claim.node
    if not isinstance(node, Optimum) or isinstance(unbracketed(node.body), Optimum):
        return
    variables = [each for each in node.under[0].children if isinstance(each, Name)]
    own, context = {each.name for each in variables}, claim.record.context
    sizes = context.notation.sizes | context.notation.indices
    data = {each.name for each in occurrences([node], context, list(own))} - own - sizes
    inside = {each.name for each in occurrences([node.body], context, list(own))}
    models = (
        m
        for m in claim.record.models[::-1]
        if data <= m.symbols | m.unknowns and (data & m.symbols or m.symbols <= m.variables | sizes)
    )
    stated = list(islice(models, MODELS)) if own else []
    for k, model in enumerate(stated):
        has_all_data = model.symbols - model.variables - sizes <= data
        is_sure = not k and has_all_data and model.problem.is_whole
        if own & model.variables and not k:
            yield from _restated(claim, model, is_sure)
            return
        elif not own & model.symbols and not inside & model.variables:
            found = _dual(claim, model, variables, is_sure)
            is_meant = not k or "dual" in claim.words.lead
            yield from (each if is_meant else replace(each, blame=Blame.NEVER) for each in found)
    if not stated:
        yield from _of_a_lagrangian(claim, own, data)


def _base(model: Model, naming: Naming, role: str, needs_multipliers: bool) -> Obligation:
    is_solved = model.has_kink and not needs_multipliers
    return Obligation(
        lambda node: [],
        () if is_solved else model.optimality,
        role=role,
        definitions=model.definitions(naming),
        traits=model.traits,
        mode=model.mode,
        variables=model.variables,
        optimum=model.problem.optimum if is_solved else None,
        is_kinked=model.has_kink and not is_solved,
        is_solved=True,
    )


def _is_optimal_here(node: Node) -> list[Reduce]:
    """That the values of its variables solve a problem. The cheap part comes first."""
    assert isinstance(node, Optimum)
    constraints = [each for each in node.under[1:] if isinstance(each, Reduce)]
    return [*constraints, for_all(relation(node.body, "=", node))]


def _has_the_value(model: Model, sign: int, node: Node) -> list[Reduce]:
    value = op("(", model.problem.objective)
    return [for_all(relation(op("fixed", value if sign > 0 else op("neg", value)), "=", node))]


def _attains_the_value(model: Model, sign: int, node: Node) -> list[Reduce]:
    """That the optimal multipliers meet its constraints, and give it the optimal value."""
    return [*_is_optimal_here(node)[:-1], *_has_the_value(model, sign, node.children[-1])]


def _restated(claim: Claim, model: Model, is_sure: bool) -> Iterator[Obligation]:
    """Two problems with the same variables are mostly two problems, unless the words say not."""
    assert isinstance(claim.node, Optimum)
    if not {"equivalent", "same"} & claim.words.near or model.problem.optimum == claim.node:
        return
    base = _base(model, {}, "restated", False)
    sign = model.problem.sense * (1 if claim.node.name == "min" else -1)
    blame = Blame.FAILURE if is_sure and "same" in claim.words.lead else Blame.OMISSION
    blame = blame if {"equivalent", "same"} & claim.words.lead else Blame.NEVER
    own = symbols_in(claim.node.under[0])
    has_more = len(own) > len(model.problem.variables)
    if {name.name for name in own} <= model.variables and not has_more:
        yield replace(base, goals=_is_optimal_here, blame=blame)
    yield replace(base, goals=partial(_has_the_value, model, sign))


def _dual(claim: Claim, model: Model, variables: list[Name], is_sure: bool) -> Iterator[Obligation]:
    """`is_sure` if it has the data of this problem, which is the last, and nothing else."""
    assert isinstance(claim.node, Optimum)
    new = [each for each in variables if each.name not in model.unknowns]
    is_announced = "dual" in claim.words.near
    blame = Blame.OMISSION if model.problem.is_whole and (is_announced or not new) else Blame.NEVER
    sign = -model.problem.sense * (1 if claim.node.name == "min" else -1)
    has_value = partial(_has_the_value, model, sign)
    is_sure = is_sure and is_announced and bool(claim.node.under[1:])
    is_sure = is_sure and ("dual" in claim.words.lead or not new)
    blame = Blame.FAILURE if is_sure and not model.has_kink else blame
    is_pinned = bool(claim.symbols & model.variables)  # its constraints may leave it no choice
    is_constant = not claim.node.body.symbols  # every feasible point solves it
    screen = partial(_attains_the_value, model, sign)
    goals = screen if is_pinned or is_constant else _is_optimal_here
    if not new:
        yield replace(
            _base(model, model.naming, "dual", True), goals=goals, blame=blame, screen=screen
        )
        return
    for naming in islice(model.namings(new), 0 if model.has_kink else NAMINGS):
        base, adopt = _base(model, naming, "dual", True), partial(model.naming.update, naming)
        yield replace(base, goals=goals, blame=blame, screen=screen, adopt=adopt)
        blame = blame if any(model.constraints[k].is_equation for k in naming) else Blame.NEVER
    base, adopt = (
        _base(model, model.naming, "dual", False),
        partial(model.dual_variables.extend, new),
    )
    yield replace(
        base, goals=has_value, adopt=adopt, blame=blame if model.has_kink else Blame.NEVER
    )


def _of_a_lagrangian(claim: Claim, own: set[str], data: set[str]) -> Iterator[Obligation]:
    """With no problem, the dual's objective is the least value of a Lagrangian."""
    context, node = claim.record.context, claim.node
    assert isinstance(node, Optimum)
    for each in claim.record.objectives[:-4:-1] if "dual" in claim.words.near else ():
        if not each.is_lagrangian or not own | data <= each.symbols:
            continue
        gone = each.symbols - own - data - context.notation.sizes
        model = each.model(frozenset(gone), context)
        feasible = tuple(c for c in node.under[1:] if isinstance(c, Reduce))

        def goals(edited: Node, lagrangian: Node = each.node) -> list[Reduce]:
            assert isinstance(edited, Optimum)
            value = edited.body if edited.name == "max" else op("neg", op("(", edited.body))
            return [for_all(relation(op("fixed", lagrangian), "=", value))]

        if gone:
            base = _base(model, {}, "dual", True)
            yield replace(
                base, goals=goals, hypotheses=(*base.hypotheses, *feasible), blame=Blame.SLIP
            )
        return

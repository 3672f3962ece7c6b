"""The objective of a stated problem, plus constraints times new symbols."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from derive import limits
from derive.checking.context.models import Model, Naming
from derive.checking.context.obligations import Blame, Claim, Obligation
from derive.checking.evidence.trials import PATTERNS, PLAIN, Trial, bound_for
from derive.evaluation.compiler import Reading
from derive.evaluation.faults import Unevaluable
from derive.evaluation.frames import Budget
from derive.semantics.notes.context import is_head
from derive.semantics.notes.problems import occurrences
from derive.semantics.notes.trees import (
    for_all,
    literal,
    number,
    op,
    relation,
    symbols_in,
    unbracketed,
)
from derive.syntax.nodes import Chain, Derivative, Name, Node, Optimum, Reduce, args_of


def expression_of(node: Node) -> Node:
    """What is claimed to be a Lagrangian: the right side, or what stands under an optimum."""
    last = unbracketed(node.parts[-1] if isinstance(node, Chain) else node)
    return expression_of(last.body) if isinstance(last, Optimum) else last


def obligations(claim: Claim) -> Iterator[Obligation]:
    head = claim.chain.parts[0] if claim.chain else claim.node
    is_named = claim.sign == "=" and is_head(expression_of(head))
    is_named = is_named and not set(head.indices) & claim.record.context.notation.indices
    if claim.place and ("lagrangian" not in claim.words.lead or _has_multipliers(claim)):
        return
    if not (is_named or not claim.sign) or not args_of(expression_of(claim.node), "+"):
        return
    if isinstance(claim.node, Optimum) and not isinstance(unbracketed(claim.node.body), Optimum):
        return
    context = claim.record.context
    for model in claim.record.models[:-5:-1]:
        used = occurrences(
            [expression_of(claim.node)], context, [*model.unknowns, *_arguments(claim)]
        )
        names = {each.name for each in used}
        new = [
            n
            for n in used
            if n.name not in model.symbols | context.notation.sizes | context.notation.indices
        ]
        new = list({_identity(name): name for name in new[::-1]}.values())[::-1]
        if (
            model.constraints
            and 0 < len(new) <= len(model.constraints) + 1
            and model.variables <= names
        ):
            yield from _against(claim, model, new)
            return


def _has_multipliers(claim: Claim) -> bool:
    """Whether the link before it may have been the Lagrangian already."""
    own, last = claim.typed_names[0], claim.record.models[-1:]
    return not any(own <= each.symbols for each in last)


def _arguments(claim: Claim) -> list[str]:
    """Of the left side. They are free, whatever the letters have meant before."""
    return [n.name for side in claim.sides[:1] for n in symbols_in(*args_of(side, "call")[1:])]


def _identity(name: Name) -> object:
    return name.name, tuple(literal(part) for part in name.subscripts if literal(part) is not None)


def _against(claim: Claim, model: Model, new: Sequence[Name]) -> Iterator[Obligation]:
    hidden = dict(model.frozen) | {name.name: () for name in new}
    base = Obligation(claim.goals, role="lagrangian", definitions=hidden, traits=model.traits)
    try:
        paired, penalties = _pairing(claim, model, new, base)
    except Unevaluable:
        return
    is_announced = "lagrangian" in claim.words.near
    arguments = set(_arguments(claim))
    is_complete = len(paired) == len(new) == len(model.constraints)
    is_meant = is_announced or is_complete or (model.variables | {new[0].name}) <= arguments
    context, typed = claim.record.context, expression_of(claim.node)
    own, theirs = (
        occurrences([e], context, [*model.variables]) for e in (typed, model.problem.objective)
    )
    has_objective = (
        len({n.name for n in theirs} - {n.name for n in own} - context.notation.sizes) < 2
    )
    is_exact = all(exact for _, _, exact in paired.values())
    for sign in model.problem.sense, -model.problem.sense:
        naming = {
            k: (use, _factor(claim, model, k, use, -sign / slope))
            for k, (use, slope, _) in paired.items()
        }
        stated = [
            _stated_sign(claim, use)
            for k, (use, _) in naming.items()
            if not model.constraints[k].is_equation
        ]
        is_sure = (
            is_meant
            and has_objective
            and (model.problem.is_whole or bool(model.problem.sets))
            and len(paired) + len(penalties) == len(new)
        )
        blame = (
            Blame.FAILURE
            if is_announced
            and is_sure
            and not is_exact
            and any(e for *_, e in paired.values()) | (len(paired) == 1)
            else Blame.OMISSION
        )
        yield replace(
            base,
            goals=partial(_goals, model, naming, penalties, sign),
            blame=blame if is_sure and sign == model.problem.sense else Blame.NEVER,
            adopt=partial(_adopt, model, naming, sign),
        )
        if not all(stated) and is_exact:
            free = {k: (use, -sign / slope) for k, (use, slope, _) in paired.items()}
            signs = (
                f"{use.spelling.latex} \\le 0"
                for k, (use, factor) in free.items()
                if factor < 0 and not model.constraints[k].is_equation
            )
            yield replace(
                base,
                goals=partial(_goals, model, free, penalties, sign),
                adopt=partial(_adopt, model, free, sign),
                assuming=tuple(signs),
            )


def _adopt(model: Model, naming: Naming, sign: int) -> None:
    model.naming = dict(naming)


def _stated_sign(claim: Claim, use: Name) -> int:
    for fact in claim.record.context.facts.get(use.name, ())[::-1]:
        if fact.traits.kinds & {"semidefinite", "definite"}:
            return 1
        if fact.traits.low >= 0 or fact.traits.high <= 0:
            return 1 if fact.traits.low >= 0 else -1
    return claim.record.later_signs.get(use.name, 0)


def _factor(claim: Claim, model: Model, k: int, use: Name, found: float) -> float:
    """The multiplier of an inequality has the sign that the text states, and else is positive."""
    return (
        found if model.constraints[k].is_equation else abs(found) * (_stated_sign(claim, use) or 1)
    )


def _goals(
    model: Model, naming: Naming, penalties: Sequence[Node], sign: int, node: Node
) -> list[Reduce]:
    def multiplier(k: int) -> Node | None:
        if k not in naming:
            return None
        use, factor = naming[k]
        own = model.constraints[k].multiplier.subscripts
        use = replace(use, subscripts=own) if use.indices or not use.subscripts else use
        use = replace(use, raised=use.raised and bool(use.subscripts))
        return use if factor == 1 else op("*", op("(", number(1 / Fraction(factor), use.span)), use)

    whole = op("(", model.lagrangian(multiplier))
    expected = op("+", whole if sign > 0 else op("neg", whole), *penalties)
    return [for_all(relation(op("fixed", expected), "=", expression_of(node)))]


def _pairing(
    claim: Claim, model: Model, new: Sequence[Name], base: Obligation
) -> tuple[dict[int, tuple[Name, float, bool]], list[Node]]:
    """By constraint: the symbol by which the slope is most like the slack, their ratio, and whether
    that is exact. And the terms that add a squared equation."""
    whole = expression_of(claim.node)
    slopes = [for_all(relation(Derivative(whole.span, whole, (use,)), "=", 0)) for use in new]
    slacks = [each.with_body(relation(each.slack, "=", 0)) for each in model.constraints]
    squares = [c.paired_with(c.slack) for c in model.constraints if c.is_equation]
    targets = [*slacks, for_all(relation(op("+", *squares), "=", 0))] if squares else slacks
    objective = for_all(relation(whole, "=", model.problem.objective))
    obligation = replace(base, goals=lambda _: [objective, *slopes, *targets])
    bound = bound_for(claim, obligation, obligation.mode, claim.node)
    trial = Trial(claim, obligation, bound, Reading(), Budget(limits.CHECKING_STEPS))
    frame = trial.frame(PATTERNS[0], PLAIN, {})
    assert frame
    values = [
        np.broadcast_to(g := each.gaps(frame), (frame.instance.count, g.shape[-1]))
        for each in trial.goals[1:]
    ]
    fits = sorted(
        (*_fit(slope, slack), n, k)
        for n, slope in enumerate(values[: len(new)])
        for k, slack in enumerate(values[len(new) :])
    )
    paired: dict[int, tuple[Name, float, bool]] = {}
    penalties: dict[int, Node] = {}
    for error, ratio, n, k in fits:
        is_free = (
            k not in paired
            and n not in penalties
            and all(new[n] is not u for u, _, _ in paired.values())
        )
        if is_free and k == len(slacks) and error < 1e-6:
            penalties[n] = op(
                "*",
                op("(", number(Fraction(ratio), whole.span)),
                new[n],
                op("(", op("+", *squares)),
            )
        elif is_free and k < len(slacks) and error < 2:
            paired[k] = new[n], ratio if error < 1e-6 else float(np.sign(ratio) or 1), error < 1e-6
    return paired, list(penalties.values())


def _fit(slope: Any, slack: Any) -> tuple[float, float]:
    """How far one is from a multiple of the other, and that multiple."""
    if slope.shape != slack.shape:
        return np.inf, 0.0
    own = np.isfinite(slope).all(axis=1) & np.isfinite(slack).all(axis=1)
    slope, slack = slope[own].ravel(), slack[own].ravel()
    if not slope.any() or not slack.any():
        return np.inf, 0.0
    ratio = slope @ slack / (slack @ slack)
    return float(np.linalg.norm(slope - ratio * slack) / np.linalg.norm(slope)), float(
        Fraction(ratio).limit_denominator(8)
    )

"""A step that solves a smaller problem: ADMM, and the method of multipliers."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import permutations

from derive.checking.claims.optimisation.updates import without_steps
from derive.checking.context.models import Model
from derive.checking.context.obligations import Blame, Claim, Obligation
from derive.semantics.notes.problems import occurrences
from derive.semantics.notes.trees import bare, difference, for_all, number, op, relation
from derive.syntax.nodes import Name, Node, Optimum, Reduce

MODELS = 5  # among which the problem is looked for
# A multiplier may be scaled by the penalty, and has either sign.
FORMS = ((True, 1), (False, 1), (True, -1), (False, -1))


def obligations(claim: Claim) -> Iterator[Obligation]:
    current = without_steps(claim.node) if claim.sign in ("=", ":=", "<-") else None
    if claim.place or not current or not isinstance(head := current(claim.sides[0]), Name):
        return
    record, typed = claim.record, current(claim.sides[1])
    plain = dict.fromkeys((each.name for each in current(claim.node).symbols), ())
    used = occurrences([head, typed], record.context, list(plain))
    names = {
        each.name: bare(each) for each in used if each.name not in record.context.notation.sizes
    }
    base = Obligation(claim.goals, role="update", is_solved=True, variables=frozenset([head.name]))
    for model in record.models[: -MODELS - 1 : -1]:
        new = [name for text, name in names.items() if text not in model.symbols]
        own = replace(base, definitions={**plain, **model.frozen})
        if not model.constraints and model.variables == {head.name} and not new:
            if head.name not in {n.name for n in typed.symbols} or model.has_kink:
                best = _least(head, current(model.problem.objective), model)
                yield replace(own, goals=partial(_goals, best, current), blame=Blame.OMISSION)
        elif [each.is_equation for each in model.constraints] == [True] and 0 < len(new) < 3:
            yield from _augmented(claim, model, head, new, own, current)
            return


def _least(head: Name, objective: Node, model: Model) -> Node:
    name = "argmin" if model.problem.sense > 0 else "argmax"
    whole = Optimum(head.span, name, (op("row", bare(head)),), objective)
    return op("pick", whole, *head.subscripts) if head.subscripts else whole


def _augmented(
    claim: Claim,
    model: Model,
    head: Name,
    new: Sequence[Name],
    base: Obligation,
    current: Callable[[Node], Node],
) -> Iterator[Obligation]:
    """The text must keep the form that it has first given a multiplier."""
    forms, residual = (
        claim.record.multiplier_forms,
        op("(", difference(*model.constraints[0].link.parts)),
    )
    iterated = {name.name for name in claim.node.symbols if current(name) != name}
    known_names = claim.record.context.definitions
    calls_defined = any(
        d.parameters for n in claim.node.symbols for d in known_names.get(n.name, ())
    )
    is_primal = head.name in model.variables
    if model.problem.sense < 0 or residual.indices or (is_primal and not new[1:]):
        return
    for dual, *rest in permutations(new):
        penalty = rest[0] if rest else number(1, head.span)
        if iterated & {each.name for each in rest} or not (is_primal or dual.name == head.name):
            continue
        named = (factor for name, factor in model.naming.values() if name.name == dual.name)
        usual = forms.get(dual.name) if is_primal or model.borne_out else None
        known = next(((False, 1 if factor > 0 else -1) for factor in named), usual)
        for k, (is_scaled, sign) in enumerate([known] if known else FORMS):
            signed = residual if sign > 0 else op("neg", residual)
            if is_primal:
                shift = dual if is_scaled else op("/", dual, penalty)
                square = op("^", op("||", op("+", signed, shift)), number(2, head.span))
                extra = op("/", op("*", penalty, square), number(2, head.span))
                expected = _least(head, op("+", op("(", model.problem.objective), extra), model)
            else:
                expected = op("+", dual, signed if is_scaled else op("*", penalty, signed))
            is_sure = model.borne_out is claim.block and isinstance(claim.sides[1], Optimum)
            is_sure = is_sure and not calls_defined
            blame = Blame.OMISSION if known else Blame.SLIP if is_primal and k < 2 else Blame.NEVER
            yield replace(
                base,
                goals=partial(_goals, expected, current),
                blame=Blame.FAILURE if is_sure else blame,
                adopt=partial(_adopt, claim, model, {dual.name: (is_scaled, sign)}),
            )


def _adopt(claim: Claim, model: Model, forms: dict[str, tuple[bool, int]]) -> None:
    claim.record.multiplier_forms.update(forms)
    model.borne_out = claim.block


def _goals(expected: Node, current: Callable[[Node], Node], node: Node) -> list[Reduce]:
    return [for_all(relation(op("fixed", expected), "=", current(node.children[1])))]

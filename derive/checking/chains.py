"""Decide what a statement claims, and judge it link by link."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import replace

from derive.checking.defining import judge_head
from derive.checking.examined import Link
from derive.checking.extrema import judge_extremum, unbracketed
from derive.checking.links import judge_link
from derive.checking.outcomes import Outcome
from derive.checking.page import ORDERS
from derive.checking.problems import objective_aim
from derive.checking.reading.sets import declarations_in
from derive.checking.scope import Scope
from derive.checking.statements import Claim, has_extremum, has_probability, joined
from derive.checking.updates import as_update, judge_update
from derive.errors import InputError
from derive.syntax.nodes import (
    Chain,
    Derivative,
    Name,
    Node,
    Number,
    Piecewise,
    Unreadable,
    args_of,
    names_in,
    plain_letter,
)

EQUALS = ("=", ":=", "=:")


def judge_claim(scope: Scope, claim: Claim) -> Outcome:
    node = claim.node
    if isinstance(node, Unreadable):
        return not_understood(node.error, scope)
    if not isinstance(node, Chain):
        return Outcome("given", "an expression, which claims nothing", scope)
    if node.ops[-1] == "->" and isinstance(node.parts[-1], Unreadable):
        return Outcome("given", "a condition, which leads on to words", scope)
    if declarations_in(node) or set(node.ops) == {"in"}:
        return Outcome("given", "a declaration", scope)
    if among := next(filter(None, map(_named_set, claim.premises)), ""):
        claim = replace(claim, among=among, hedged=True)
    premises = (p for p in claim.premises if not (_is_membership(p) or _named_set(p)))
    claim = replace(claim, premises=tuple(premises))
    chain = _prepared(scope, node)
    scope = replace(scope, last_part=chain.parts[-1])
    if chain.parts[2:] and all(map(_is_derivative, chain.parts[:-1])) and _is_zero(chain.parts[-1]):
        return _all_stationary(scope, claim, chain)
    outcome = _from_link(scope, replace(claim, node=chain), 0)
    if claim.converse and outcome.holds and len(claim.premises) == 1:
        turned = Claim(claim.premises[0], (chain,), ranges=claim.ranges, implied=True)
        return outcome.then(judge_claim(outcome.scope, turned))
    return outcome


def _all_stationary(scope: Scope, claim: Claim, chain: Chain) -> Outcome:
    """dL/dw = dL/db = 0 sets each to zero, whatever their shapes."""
    outcome = Outcome("given", "derivatives are set to zero", scope)
    for part in chain.parts[:-1]:
        own = replace(claim, node=joined((part, chain.parts[-1]), "="))
        outcome = outcome.then(judge_claim(outcome.scope, own))
    return outcome


def _is_membership(node: Node) -> bool:
    return any(not (d.bounds or d.members) for d in declarations_in(node) or ())


def _named_set(node: Node) -> str:
    """The S of "i in S"."""
    if not isinstance(node, Chain) or node.ops != ("in",) or declarations_in(node):
        return ""
    letter, named = node.parts
    return named.span.text if plain_letter(letter) and isinstance(named, Name) else ""


def not_understood(error: InputError, scope: Scope) -> Outcome:
    place = " ".join(error.span.text.split()) if error.span else ""
    where = f" ({place})" if 0 < len(place) <= 40 and place not in error.message else ""
    return Outcome("unchecked", error.message + where, scope)


def _prepared(scope: Scope, chain: Chain) -> Chain:
    first = chain.parts[0]
    starts_open = isinstance(first, Unreadable) and first.span.text.strip() == "="
    if starts_open and scope.last_part:
        return replace(chain, parts=(scope.last_part, *chain.parts[1:]))
    return as_update(scope, chain) or chain


def _from_link(scope: Scope, claim: Claim, k: int) -> Outcome:
    """The links from the k-th on, up to the first that fails."""
    assert isinstance(claim.node, Chain)
    outcome = _one_link(scope, claim, k)
    count = len(claim.node.ops)

    def rest(done: Outcome) -> Outcome:
        if k + 1 == count:
            return done
        unfolds = claim.unfolds or (k == 0 and done.scope.definitions != scope.definitions)
        later = _from_link(done.scope, replace(claim, unfolds=unfolds), k + 1)
        return _after(done, later)

    if outcome.failure is None:
        return rest(outcome)

    def retry(edited: object) -> Outcome:
        if (
            not (isinstance(edited, Claim) and isinstance(edited.node, Chain))
            or len(edited.node.ops) != count
        ):
            return Outcome("unchecked", "", scope)
        node = _prepared(scope, edited.node)
        return _one_link(scope, replace(edited, node=node, unfolds=claim.unfolds), k)

    parts, where = claim.node.parts, f"link {k + 1} of {count}: " * (count > 1)
    equation = joined(parts[-2:], claim.node.ops[-1:]) if claim.node.ops[-1] == "=" else None
    failure = replace(
        outcome.failure,
        retry=retry,
        otherwise=lambda: rest(outcome.let_go()),
        equation=equation,
        link=k,
    )
    return replace(outcome, reason=where + outcome.reason, failure=failure)


def _after(done: Outcome, later: Outcome) -> Outcome:
    if later.failure is None:
        return done.then(later)
    failure = replace(later.failure, otherwise=lambda: _after(done, later.let_go()))
    return replace(later, failure=failure, warnings=done.warnings + later.warnings)


def _one_link(scope: Scope, claim: Claim, k: int) -> Outcome:
    assert isinstance(claim.node, Chain)
    parts, op = claim.node.parts, claim.node.ops[k]
    equal_so_far = set(claim.node.ops[:k]) <= {*EQUALS, "<-"}
    left = next(
        (p for p in parts[k::-1] if not isinstance(p, Unreadable) and equal_so_far), parts[k]
    )
    slope = equal_so_far and not any(map(_is_zero, parts[1 : k + 1])) and op in EQUALS
    slope = slope and any(map(_is_slope, (*parts[: k + 1], parts[1])))
    link = Link(left, "=" if op in EQUALS else op, parts[k + 1], claim, parts[:k], slope)

    def plainly() -> Outcome:
        if has_probability(link.chain) and not slope:
            return Outcome("given", "a model of probabilities", scope)
        expansion = scope.expand(link.chain, *claim.premises)
        judge = judge_extremum if has_extremum(*expansion.nodes) else judge_link
        outcome = judge(scope, link, expansion)
        return (outcome.holds and _last_case(scope, link)) or outcome

    try:
        if op == "<-":
            return judge_update(scope, claim, left, link.right)
        if op == "in":
            return Outcome("given", "a declaration", scope)
        if op == "!=" and not (claim.premises or claim.implied or k):
            return Outcome("given", "a condition, not an identity", scope)
        if op == "approx" and re.search(r"\\sim\b", link.chain.span.text):
            return Outcome("given", "a distribution", scope)
        if op not in (*EQUALS, *ORDERS):
            return Outcome("unchecked", f"the relation {op} is not supported", scope)
        is_bare = any(map(_is_derivative, (*parts[: k + 1], parts[1])))
        if slope and is_bare and (_is_zero(link.right) or _is_zero(left)):
            return _stationary(scope, link)
        return (op in EQUALS and judge_head(scope, link, op, plainly)) or plainly()
    except InputError as error:
        return not_understood(error, scope)


def _last_case(scope: Scope, link: Link) -> Outcome | None:
    """The last case is evaluated as "otherwise", so its own condition may still be at fault."""
    cases = link.right
    if not isinstance(cases, Piecewise) or not (tests := args_of(cases.conditions[-1], "and")):
        return None
    claim = replace(link.claim, premises=(*link.claim.premises, *tests))
    with suppress(InputError):
        turned = replace(cases, values=cases.values[::-1], conditions=cases.conditions[::-1])
        outcome = judge_link(scope, replace(link, right=turned, claim=claim))
        if outcome.failure:
            passed = Outcome("unchecked", "its cases overlap, and their values differ", scope)
            failure = replace(outcome.failure, parts=tests, firm=False, otherwise=lambda: passed)
            return replace(outcome, failure=failure)
    return None


def _is_zero(node: Node) -> bool:
    return isinstance(node, Number) and node.value == 0


def _is_derivative(node: Node) -> bool:
    return isinstance(unbracketed(node), Derivative)


def _is_slope(node: Node) -> bool:
    """A derivative, or a multiple of one."""
    *front, last = args_of(node, "neg", "*", "cdot") or (node,)
    if last is node:
        return _is_derivative(node)
    return not names_in(*front) and _is_slope(last)


def _stationary(scope: Scope, link: Link) -> Outcome:
    """Setting a derivative to zero is a condition, whether or not an optimum meets it."""
    slope = unbracketed(
        next(p for p in (*link.earlier, link.left, link.right) if _is_derivative(p))
    )
    assert isinstance(slope, Derivative)
    head = (args_of(slope.body, "*") or (slope.body,))[0]
    known = scope.definitions.get(head.name) if isinstance(head, Name) else None
    aim = next((a for a in scope.aims if known and a.name == known.head.name), None)
    aim = aim or (objective_aim(scope, known, always=True) if known else None)
    is_stated = known and any(known.head.name == m.lagrangian_name for m in scope.models(True))
    if aim and not is_stated and not any(m.problem.constraints for m in scope.models(stated=True)):
        scope = scope.aiming(aim)
    condition = link.chain
    with suppress(InputError):
        scope.expand(slope)
        condition = joined((slope, next(p for p in (link.right, link.left) if _is_zero(p))), ("=",))
    with suppress(InputError):
        scope.expand(condition)
        others = (each for each in scope.conditions if each != condition)
        scope = replace(scope, conditions=(*others, condition)[-4:])
    with suppress(InputError):
        outcome = judge_link(
            replace(scope, conditions=()), replace(link, claim=replace(link.claim, hints=()))
        )
        if outcome.holds:
            return replace(outcome, scope=scope)
    return Outcome("given", "a derivative is set to zero", scope)

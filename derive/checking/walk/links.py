"""Judge one link of a chain, if need be by the link after it."""

from __future__ import annotations

from dataclasses import replace

from derive.checking.claims import obligations_of
from derive.checking.context.obligations import Blame, Claim
from derive.checking.context.statements import (
    unreadable_in,
)
from derive.checking.decision import Evidence, decide
from derive.checking.edits.places import Edit
from derive.checking.evidence.examination import Gathered, examine
from derive.checking.evidence.trials import bound_for
from derive.evaluation.faults import NotUnderstood
from derive.semantics.notes.facts import stated_facts
from derive.semantics.notes.trees import (
    has_derivative,
    has_op,
    is_zero,
    relation,
)


def as_given(role: str = "identity") -> Gathered:
    return Gathered(Evidence(introduces=True, role=role))


def judge(claim: Claim) -> Gathered:
    return examine(claim, obligations_of(claim))


def with_next_link(claim: Claim, found: Gathered) -> tuple[Gathered, tuple[Claim, Gathered] | None]:
    """In a = b = c, b is wrong if a = c holds and a = b does not. Then also the claim a = c."""
    chain, evidence = claim.chain, found.evidence
    if not chain or chain.ops[claim.place : claim.place + 2] != ("=", "=") or not evidence.fails:
        return found, None
    if decide(evidence)[0] != "unchecked" or evidence.inherits or claim.words.is_loose:
        return found, None
    outer = replace(claim, node=relation(claim.sides[0], "=", chain.parts[claim.place + 2]))
    is_plain = not (has_derivative(chain) or claim.definitions or any(map(is_zero, outer.sides)))
    if unreadable_in(outer.node) or not (is_plain and claim.symbols <= outer.symbols):
        return found, None
    held = judge(outer)
    if not (held.evidence.holds and held.trial) or held.trial.is_moved:
        return found, None
    if held.trial.obligation.role != "identity":  # it may have judged one side alone
        return found, None
    own = bound_for(claim, held.trial.obligation, held.trial.symbols.mode, claim.node)
    if not own.symbols.free.keys() <= held.trial.symbols.free.keys():
        return found, None  # the same letters were read as other symbols there
    again = examine(claim, [replace(held.trial.obligation, blame=Blame.FAILURE)])
    return (again, (outer, held)) if decide(again.evidence)[0] == "wrong" else (found, None)


def not_claiming(claim: Claim) -> Gathered:
    """A membership or an arrow declares something, unless it is about a slope."""
    is_limit = claim.sign == "->" and has_derivative(claim.node)
    is_subgradient = claim.sign in ("in", "subset") and has_op([claim.node], "partial")
    if not (is_limit or is_subgradient) or stated_facts(claim.node, claim.block):
        return as_given()
    return Gathered(Evidence(obstacle=NotUnderstood(claim.node).reason))


def blamed_once(found: Gathered, typed: Claim, slip: Edit) -> Gathered:
    """A link that is wrong once `slip` is mended, but holds as `typed`, only carries it on."""
    if decide(found.evidence)[0] == "wrong" and judge(typed).evidence.holds:
        return Gathered(Evidence(inherits=slip.span.line))
    return found

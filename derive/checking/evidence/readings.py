"""The plausible readings of an obligation, the likeliest first."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import pairwise

from derive.checking.context.obligations import Claim, Obligation
from derive.evaluation.compiler import Reading
from derive.evaluation.conditions import SIGNS
from derive.semantics.notes.binding import Bound
from derive.semantics.notes.symbols import BindingMode, Symbols
from derive.syntax.nodes import Chain, Name, Optimum, args_of, is_op


def other_modes(
    bound: Bound, obligation: Obligation, ambiguities: Collection[str]
) -> Iterator[BindingMode]:
    """Those that would give other ranks or products than the first did."""
    symbols, first = bound.symbols, obligation.mode
    if obligation.hypotheses or obligation.optimum:
        return
    if "entries" in ambiguities:
        yield replace(first, by_entries=True)
    has_layers = any(each.head.raised for each in bound.definitions) and bool(symbols.shifted)
    if (bound.has_dependents or has_layers) and symbols.running - symbols.bound:
        yield replace(first, as_labels=True)


def possible_matrices(claim: Claim, symbols: Symbols) -> list[Name]:
    """The capitals that a derivative has as factors, if it was read with no matrix at all."""

    def axes(name: Name) -> int:
        return symbols.key(name)[1] - len(symbols.form(name)[1])

    if not claim.is_in_differentiation or any(axes(each) > 1 for each in symbols.uses):
        return []
    products = (args_of(each, "*", "cdot") for each in symbols.parts)
    pairs = [pair for factors in products for pair in pairwise(factors)]
    names = [(a, b) for a, b in pairs if isinstance(a, Name) and isinstance(b, Name)]
    factors = (each for a, b in names if a.name[:1].isupper() for each in (a, b))
    terms = {term for each in symbols.parts for term in args_of(each, "+")}
    whole = (e for e in factors if len(e.subscripts) == e.raised and e not in terms)
    capitals = {
        each.name: each
        for each in whole
        if each.name[:1].isupper() and each.name not in symbols.context.notation.sizes
    }
    return [each for each in capitals.values() if not symbols.facts_of(symbols.key(each))]


def readings_of(
    claim: Claim, obligation: Obligation, symbols: Symbols, ambiguities: Collection[str] = ()
) -> Iterator[Reading]:
    """`ambiguities` are those that the compiler has met in the readings so far."""
    words, parts = claim.words, symbols.parts
    is_worded = {"convex", "smooth"} & words.passage and not words.is_of_concavity
    is_convex = bool(
        obligation.variables or obligation.is_solved or is_worded or obligation.role == "bound"
    )
    first = Reading(
        is_convex=is_convex
        and (
            claim.sign != "="
            or any(isinstance(e, Optimum) for e in parts)
            or bool(obligation.variables)
        ),
        is_signed=claim.sign in SIGNS
        and not obligation.hypotheses
        and not symbols.has("log", "ln", "sqrt"),
        is_independent="independent" in words.near,
        is_solved=obligation.is_solved or claim.is_of_an_optimum,
        is_stacked=bool(obligation.hypotheses and symbols.stacks),
    )
    yield first
    cheap = not (obligation.hypotheses or obligation.optimum)
    if cheap and "layout" in ambiguities:
        yield replace(first, layout="denominator")
    stacked = replace(first, is_stacked=bool(symbols.stacks))
    if stacked != first:
        yield stacked
    for columns in _columns(symbols)[: 3 if cheap else 1]:
        yield replace(stacked, columns=columns)
    rows = (
        key for key in symbols.free if key[0][:1].isupper() and key[1] == 2 and symbols.has("T")
    )
    if cheap and any(
        count == 1 for name, _ in rows for _, count, _ in symbols.siblings.get(name, ())
    ):
        yield replace(first, has_rows=True)
    has_sets = any(isinstance(e, Chain) and e.ops == ("in",) for e in parts)
    if has_sets and not words.is_universal and "subset" not in words.lead:
        yield replace(stacked, whole_sets=True)
    if symbols.has("log") and not symbols.free:
        yield from (replace(first, log_base=base) for base in (2.0, 10.0))
    has_optimum = any(
        isinstance(e, Optimum) or (is_op(e, "integral") and not e.children[2:]) for e in parts
    )
    if has_optimum and not first.is_solved:
        yield replace(stacked, is_solved=True, is_convex=True)


def _columns(symbols: Symbols) -> list[frozenset[bool]]:
    """Whether a capital with one index, or a small letter, or each, is a column of a matrix."""
    whole = {symbols.key(use) for use in symbols.uses if not symbols.form(use)[1]}
    whole |= {key for pair in symbols.stacks.items() for key in pair}
    whole |= {symbols.key(u) for u in symbols.uses if len(symbols.form(u)[1]) == 2 and not u.raised}
    own = (u for u in symbols.uses if len(symbols.form(u)[1]) == 1 and symbols.key(u)[1] == 2)
    cases = {use.name[:1].isupper() for use in own if symbols.key(use) in whole}
    return [frozenset(each) for each in ({True}, {False}, {True, False}) if each <= cases]

"""The plausible readings of an obligation, the likeliest first."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace

from derive.checking.context.obligations import Claim, Obligation
from derive.evaluation.compiler import Reading
from derive.evaluation.conditions import SIGNS
from derive.semantics.notes.binding import Bound
from derive.semantics.notes.symbols import BindingMode, Symbols
from derive.syntax.nodes import Chain, Optimum, is_op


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


def readings_of(
    claim: Claim, obligation: Obligation, symbols: Symbols, ambiguities: Collection[str] = ()
) -> Iterator[Reading]:
    """`ambiguities` are those that the compiler has met in the readings so far."""
    words, parts = claim.words, symbols.parts
    is_convex = bool(
        obligation.variables or obligation.is_solved or {"convex", "smooth"} & words.passage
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

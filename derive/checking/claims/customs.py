"""Definitions that go without saying, such as that of the mean x̄."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from derive.checking.context.obligations import Claim
from derive.messages import message
from derive.semantics import conventions
from derive.semantics.notes.context import Defined, Definitions
from derive.semantics.notes.conventional import named_function
from derive.semantics.notes.problems import occurrences
from derive.semantics.notes.trees import bare, has_op, number, op, respelled, symbol
from derive.semantics.prose.descriptions import facts_in
from derive.syntax.nodes import Name, Node, Quantifier, Reduce, args_of, names_in, walk


@dataclass(frozen=True)
class Custom:
    head: Node
    body: Node
    words: str


def customs_of(claim: Claim) -> list[Custom]:
    """For the symbols of a claim that the text has not defined."""
    names = [*dict.fromkeys(occurrences([claim.node], claim.record.context))]
    rules = _mean, _spectrum, _count, _moment
    found = [each for name in names for rule in rules for each in rule(name, claim)]
    return [*found, *_function(claim)]


def customary_definitions(claim: Claim) -> Definitions:
    own = (Defined(each.head, each.body, claim.block) for each in customs_of(claim))
    return {each.head.name: [each] for each in own}


def _mean(name: Name, claim: Claim) -> Iterator[Custom]:
    """A bar over a symbol that has entries is their mean."""
    notation, span = claim.record.context.notation, name.span
    plain = respelled(bare(name), accent="")
    if name.spelling.accent == "bar" and not name.subscripts and plain.name in notation.families:
        index, is_raised = symbol("sample", span), plain.name in notation.samples
        entry = replace(plain, subscripts=(index,), raised=is_raised)
        entries = Reduce(span, "array", (Quantifier(span, ("sample",)),), (), entry)
        yield Custom(name, op("mean", entries), message("checking.mean"))


def _spectrum(name: Name, claim: Claim) -> Iterator[Custom]:
    """The diagonal of a decomposition has the small letter of its middle factor."""
    matrix, label = claim.record.mentioned.get("spectrum"), name.spelling.label
    is_entry = label in ("max", "min") or (len(name.subscripts) == 1 and not label)
    if not (matrix and is_entry and name.spelling.letter == matrix.spelling.letter.lower()):
        return
    words = message("checking.spectrum", name=matrix.spelling.latex)
    aside = (own[-1] for own in claim.record.context.aside.values() if own)
    yield from (Custom(d.left, d.body, words) for d in aside if matrix in d.body.symbols)
    if label:
        yield Custom(name, op(f"lambda_{label}", matrix), words)
    else:
        index = symbol("i", name.span)
        yield Custom(replace(name, subscripts=(index,)), op("pick", matrix, index, index), words)


def _count(name: Name, claim: Claim) -> Iterator[Custom]:
    """N_k counts the members of the set k that a sum runs over."""
    if name.name not in conventions.SAMPLE_COUNTS or len(name.subscripts) != 1 or not name.indices:
        return
    parts = walk(claim.node)
    sums = [each for each in parts if isinstance(each, Reduce) and each.name == "sum"]
    sets = [
        e
        for e in sums
        if [(t.ops, t.parts[1].indices) for t in e.conditions] == [(("in",), name.indices)]
    ]
    if sets:
        words = message("checking.counts", name=name.span.text)
        yield Custom(name, replace(sets[0], body=number(1, name.span)), words)


def _moment(name: Name, claim: Claim) -> Iterator[Custom]:
    """Beside a moment, μ_X is the mean of X, and σ_X its standard deviation."""
    letter, label = name.spelling.letter, name.spelling.label
    of = [each for each in names_in(claim.node) if each.name == label and not each.subscripts]
    if of and not name.subscripts and has_op([claim.node], "E", "Var", "Cov"):
        words = message("checking.moment", name=name.span.text, of=label)
        if letter == conventions.MEAN:
            yield Custom(name, op("E", of[0]), words)
        elif letter == conventions.DEVIATION:
            yield Custom(name, op("sqrt", op("Var", of[0])), words)


def _function(claim: Claim) -> Iterator[Custom]:
    """The one function of a formula is that which its sentence names."""
    calls = [args_of(each, "call") for each in walk(claim.node)]
    heads = {own[0] for own in calls if own}
    if len(heads) != 1 or any(own[2:] for own in calls) or claim.is_introduction:
        return
    (head,) = heads
    is_plain = isinstance(head, Name) and not head.subscripts
    if (
        isinstance(head, Name)
        and is_plain
        and (own := named_function(head, facts_in(claim.block.lead), claim.block))
    ):
        yield Custom(own.left, own.body, message("checking.named", name=head.spelling.latex))

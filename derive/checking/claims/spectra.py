"""A formula in the eigenvalues or singular values of a matrix, which words have named."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from derive.checking.context.obligations import Blame, Claim, Obligation
from derive.evaluation.conditions import SIGNS
from derive.messages import message
from derive.semantics.notes.context import Defined
from derive.semantics.notes.facts import of_kind
from derive.semantics.notes.trees import bare, op, symbol
from derive.syntax.nodes import Name, Quantifier, Reduce

SPECTRA = ("eigenvalue", "singular_value")


def obligations(claim: Claim) -> Iterator[Obligation]:
    """Their order is not known, so they must all take part alike, or be called max or min."""
    if (
        claim.sign not in ("=", *SIGNS)
        or set(claim.node.indices) - claim.record.context.notation.sizes
    ):
        return
    matrices = {each.name: each for each in claim.node.symbols if each.name[:1].isupper()}
    for kind in SPECTRA if len(matrices) == 1 else ():
        named, (matrix,) = claim.record.mentioned.get(kind), matrices.values()
        letter = named.spelling.letter if named else ""
        uses = [each for each in claim.node.symbols if each.spelling.letter == letter]
        others = [each for each in claim.node.symbols if each.subscripts and each not in uses]
        known = {each.name: _definition(each, matrix, kind, claim) for each in uses}
        if uses and not others and all(known.values()):
            words = message("checking.spectrum_of", kind, name=matrix.spelling.latex)
            yield Obligation(
                claim.goals,
                blame=Blame.NEVER if claim.is_introduction else Blame.SLIP,
                definitions=known,
                traits={matrix.name: of_kind("symmetric")} if kind == "eigenvalue" else {},
                assuming=(words,),
            )


def _definition(use: Name, matrix: Name, kind: str, claim: Claim) -> list[Defined]:
    index, label = symbol("i", use.span), use.spelling.label
    entry = op("pick", op(f"{kind}s", matrix), index)
    if label in ("max", "min") and not use.subscripts:
        over = (Quantifier(use.span, ("i",)),)
        return [Defined(use, Reduce(use.span, label, over, (), entry), claim.block)]
    if label or len(use.indices) != 1:
        return []
    return [Defined(replace(bare(use), subscripts=(index,)), entry, claim.block)]

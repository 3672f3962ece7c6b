"""The kinds of claim, one to a file. Each turns a claim into obligations, the likeliest first."""

from __future__ import annotations

from collections.abc import Iterator

from derive.checking.claims import (
    approximations,
    consequences,
    distributions,
    entropies,
    gradients,
    identities,
    intervals,
    lagrangians,
    likelihoods,
    optimality,
    problems,
    rearrangements,
    spectra,
    splittings,
    subdifferentials,
    substitutions,
    summations,
    updates,
    variational,
)
from derive.checking.context.obligations import Claim, Obligation

KINDS = (
    lagrangians,
    subdifferentials,
    splittings,
    entropies,
    identities,
    spectra,
    approximations,
    distributions,
    likelihoods,
    gradients,
    substitutions,
    problems,
    updates,
    intervals,
    optimality,
    variational,
    rearrangements,
    consequences,
    summations,
)


def obligations_of(claim: Claim) -> Iterator[Obligation]:
    return (obligation for kind in KINDS for obligation in kind.obligations(claim))

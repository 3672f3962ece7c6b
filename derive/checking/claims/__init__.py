"""The kinds of claim, one to a file. Each turns a claim into obligations, the likeliest first."""

from __future__ import annotations

from collections.abc import Iterator

from derive.checking.claims import (
    approximations,
    consequences,
    gradients,
    identities,
    rearrangements,
    spectra,
    subdifferentials,
    substitutions,
    summations,
)
from derive.checking.claims.optimisation import (
    intervals,
    lagrangians,
    optimality,
    problems,
    splittings,
    updates,
    variational,
)
from derive.checking.claims.probability import distributions, entropies, likelihoods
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

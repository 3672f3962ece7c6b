"""The kinds of claim, one to a file. Each turns a claim into obligations, the likeliest first."""

from __future__ import annotations

from collections.abc import Iterator

from derive.checking.claims import (
    consequences,
    identities,
    lagrangians,
    optimality,
    problems,
    updates,
)
from derive.checking.obligations import Claim, Obligation

KINDS = (lagrangians, identities, problems, updates, optimality, consequences)


def obligations_of(claim: Claim) -> Iterator[Obligation]:
    return (obligation for kind in KINDS for obligation in kind.obligations(claim))

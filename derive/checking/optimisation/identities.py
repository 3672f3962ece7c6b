"""Relations that are to hold for all values which meet the assumptions."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from contextlib import suppress

from derive.algebra import equal
from derive.checking.optimisation.arrays import Point
from derive.checking.optimisation.proofs import Rules
from derive.checking.optimisation.samples import meeting
from derive.checking.optimisation.trials import Tally, Trial
from derive.errors import LimitError
from derive.problem import Problem

FEWEST = 3  # instances that must meet the conditions of a claim


def identity(trial: Trial, setting: Problem) -> Tally:
    tries, enough = (300, 24) if trial.premises or trial.claim.op != "=" else (36, 8)
    return trial.run(meeting(setting, trial.premises, tries), enough)


def small_first(trial: Trial, setting: Problem) -> Iterable[Point]:
    return itertools.chain(
        *(meeting(setting, trial.premises, 60, small) for small in (True, False))
    )


def is_proved(trial: Trial, setting: Problem) -> bool:
    claim, zeros = trial.claim, [p.excess for p in trial.premises if p.op == "="]
    with suppress(LimitError):
        if claim.op == "=" and zeros:
            unknowns = [q.symbol for q in setting.quantities.values() if q.role != "size"]
            return Rules(zeros, unknowns, setting.facts, len(unknowns)).proves(claim.excess)
        return claim.op == "=" and equal(claim.left, claim.right, setting.facts)
    return False

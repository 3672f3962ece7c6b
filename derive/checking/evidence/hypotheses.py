"""Move instances onto the hypotheses of an obligation, such as the KKT conditions."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from derive import limits
from derive.checking.context.obligations import Obligation
from derive.evaluation.equations import move_onto
from derive.evaluation.faults import OverBudget
from derive.evaluation.frames import Budget, Frame
from derive.evaluation.instances import Instance
from derive.evaluation.relations import Relation, side_by_side
from derive.semantics.notes.symbols import Symbols
from derive.semantics.notes.trees import has_derivative
from derive.syntax.nodes import Node

ROUNDINGS = (1, 0.25, 0.06, 0.015, 3e-3, 6e-4)  # of kinks


@dataclass(frozen=True)
class Hypotheses:
    """`relations` are the compiled `statements`. It is false if there are none."""

    statements: Sequence[Node]
    relations: Sequence[Relation]
    obligation: Obligation
    symbols: Symbols
    budget: Budget

    def __bool__(self) -> bool:
        return bool(self.relations)

    def residuals(self, frame: Frame, smoothing: float = 0) -> Any:
        frame.smoothing = smoothing
        return side_by_side([each.residuals(frame) for each in self.relations])

    def met_by(self, instance: Instance, known: dict[Hashable, Instance]) -> Instance:
        """The instance, moved. `known` has those that were moved for earlier claims."""
        start = self.residuals(Frame(instance, self.budget))
        shapes = ((key, raw.shape, instance.traits[key]) for key, raw in instance.raw.items())
        if (key := (start.tobytes(), *shapes)) not in known:
            known[key] = self.without_degenerate(self.moved(instance))
        instance = instance.with_raw(known[key].raw)
        instance.is_valid = known[key].is_valid
        return instance

    def moved(self, instance: Instance) -> Instance:
        """A problem is solved for its data as drawn. Only if few have an optimum do they move."""
        is_problem = self.symbols.has("complementary") or self.obligation.is_kinked
        budget = Budget(limits.SOLVING_STEPS if is_problem else limits.CHECKING_STEPS // 3)
        start = budget.steps
        try:
            if self.obligation.is_kinked:
                return self.through_roundings(instance, budget)
            if self.obligation.variables:
                found = move_onto(instance, self.residuals, budget, self.is_unknown)
                if found.is_valid.sum() <= 2 and is_problem:
                    found = self.with_feasible_data(instance, budget)
                    found = move_onto(found, self.residuals, budget, self.is_unknown)
                if found.is_valid.sum() > 2:
                    return found
            return move_onto(instance, self.residuals, budget, self.mobility)
        except OverBudget:
            return instance.selected(np.arange(instance.count), is_valid=False)
        finally:
            self.budget.steps -= (start - budget.steps) // (8 if is_problem else 1)

    def with_feasible_data(self, instance: Instance, budget: Budget) -> Instance:
        """With multipliers of 0, complementarity is feasibility."""
        pairs = zip(self.relations, self.statements, strict=True)
        constraints = [each for each, node in pairs if not has_derivative(node)]
        multipliers = {key: raw for key, raw in instance.raw.items() if _is_multiplier(key)}
        found = move_onto(
            instance.with_raw({key: 0 * raw for key, raw in multipliers.items()}),
            lambda frame: side_by_side([each.residuals(frame) for each in constraints]),
            budget,
            lambda key: 0.0 if key in multipliers else self.mobility(key),
        )
        return found.with_raw(multipliers)

    def through_roundings(self, instance: Instance, budget: Budget) -> Instance:
        """Stationarity at a kink is the limit of that with the kink rounded."""
        for smoothing in ROUNDINGS:
            residuals = partial(self.residuals, smoothing=smoothing)
            instance = move_onto(instance, residuals, budget, self.is_unknown)
        return instance

    def is_unknown(self, key: Hashable) -> bool:
        is_variable = isinstance(key, tuple) and key[0] in self.obligation.variables
        return is_variable or _is_multiplier(key)

    def mobility(self, key: Hashable) -> float:
        """If data moved as freely as variables, they would shrink to where all is trivial."""
        use, variables = self.symbols.free.get(key), self.obligation.variables  # type: ignore[call-overload]
        if not variables or not use or use.name in variables:
            return 1.0
        return 0.4 if key[1] else 0.1  # type: ignore[index]

    def without_degenerate(self, instance: Instance) -> Instance:
        """A solution on which a whole symbol is 0 is mostly not the one that is meant."""
        is_generic = instance.is_valid.copy()
        for key, raw in instance.raw.items():
            if key in self.symbols.free and instance.movable(key):
                is_apart = np.abs(raw).reshape(instance.count, -1).max(axis=1) > 1e-3
                is_generic &= is_apart | ((is_apart & instance.is_valid).sum() < 2)
        instance.is_valid = is_generic if is_generic.sum() > 1 else instance.is_valid
        return instance


def _is_multiplier(key: Hashable) -> bool:
    return isinstance(key, tuple) and str(key[0]).startswith("multiplier ")

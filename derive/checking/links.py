"""Judge one link of a chain: as an identity, then at the optimum, then under stated conditions."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from derive.checking.examined import Link, trial_of
from derive.checking.expansion import Known
from derive.checking.habits import Customary
from derive.checking.identities import FEWEST, identity, is_proved
from derive.checking.meaning import Meaning
from derive.checking.models import ENOUGH
from derive.checking.outcomes import Failure, Outcome, assuming
from derive.checking.refutation import Refutation
from derive.checking.scope import Expansion, Scope
from derive.checking.statements import is_case
from derive.checking.trials import SOLVED, Trial
from derive.errors import InputError, LimitError, ShapeError
from derive.syntax.nodes import (
    Name,
    Node,
    names_in,
    walk,
)


def judge_link(scope: Scope, link: Link, expansion: Expansion | None = None) -> Outcome:
    """`expansion` is that of the link and its premises."""
    return _Judge(
        scope, link, expansion or scope.expand(link.chain, *link.claim.premises)
    ).outcome()


class _Judge(Refutation):
    def done(self, proved: bool, reason: str, meaning: Meaning) -> Outcome:
        warnings = (*meaning.warnings, *self.expansion.expander.warnings)
        sets = [each.assumed for each in walk(self.link.chain) if isinstance(each, Customary)]
        proved, reason = proved and not sets, assuming(reason, list(dict.fromkeys(sets)))
        return Outcome("proved" if proved else "tested", reason, self.scope, None, warnings)

    def outcome(self) -> Outcome:
        if self.is_bound and not self.scope.symbols_in(*self.sides) & self.scope.varying:
            return Outcome("given", "an assumption", self.scope)
        try:
            meanings = self.meanings
        except ShapeError as error:
            return self.without_problem() or self.of_shapes(error)
        except InputError:
            if found := self.without_problem():
                return found
            raise
        for judge in (self.as_identity, self.at_optimum):
            if found := next(filter(None, map(judge, meanings)), None):
                return found
        return self.under_hints() or self.failed()

    def without_problem(self) -> Outcome | None:
        """The letters may have another meaning here than in the problem, or than z_i has."""
        bare = {name.name for name in names_in(self.link.chain) if not name.subscripts}
        plain = {n for n, known in self.scope.definitions.items() if known.head.subscripts} & bare
        if any(isinstance(e, Known) for s in self.sides for e in walk(s)):
            return None
        with suppress(InputError):
            typed = (self.link.chain, *self.link.claim.premises)
            for meaning in self.scope.meanings(self.scope.expand(*typed, withheld=plain)):
                if found := self.as_identity(meaning):
                    return replace(found, idle=True)
        return None

    def as_identity(self, meaning: Meaning, where: str = "") -> Outcome | None:
        trial, (generous, assumed) = trial_of(meaning), self.scope.customary(meaning)
        if self.is_bound:
            return None
        for setting, said in [(meaning.setting, ()), (generous, assumed)][: 1 + bool(assumed)]:
            tally = identity(trial, setting)
            if (
                tally.failure is None
                and tally.held >= FEWEST
                and (tally.slack or trial.claim.op == "=")
            ):
                reason = where or (
                    "it follows from its conditions" if trial.premises else "an identity"
                )
                found = self.done(is_proved(trial, setting), assuming(reason, said), meaning)
                is_empty = self.link.left == self.link.right
                return replace(found, idle=is_empty or trial.claim.op != "=")
        return None

    @property
    def is_bound(self) -> bool:
        """As in C > 0, which may be the very assumption that the samples meet."""
        is_alone = any(isinstance(side, Name) for side in self.sides)
        return self.link.op != "=" and is_alone and not self.link.claim.premises

    def at_optimum(self, meaning: Meaning, where: str = "") -> Outcome | None:
        model = self.model
        if model is None or self.is_strict:
            return None
        trial = replace(trial_of(meaning), tolerance=SOLVED, literal=not where)
        tally = trial.run(model.points(meaning.setting), ENOUGH)
        is_strict = trial.claim.op in ("<", ">") and tally.tight
        if tally.failure is not None or is_strict or (model.exists and tally.held < FEWEST):
            return None
        if trial.claim.op != "=" and not tally.slack and (turned := self.between_feasible(trial)):
            return turned
        proved = False
        with suppress(LimitError):
            proved = not trial.premises and model.proves(trial.claim)
        if not (proved or tally.held):
            return None
        how = "it follows from the KKT conditions" if proved else "it holds at the optimum"
        reason = f"{how} of the problem on line {model.line}{where}"
        found = self.done(proved, assuming(reason, model.assumed), meaning)
        if self.is_substitution and not proved:
            shifted = model.shifted(model.bindings).points(meaning.setting)
            return replace(found, idle=trial.run(shifted, FEWEST).failure is not None)
        return found

    def between_feasible(self, trial: Trial) -> Outcome | None:
        """Weak duality is tight at every optimum, so its direction shows at other points only."""
        model, names = self.model, names_in(self.link.chain)
        if not model or not {*model.multipliers} & {name.name for name in names}:
            return None
        if any(name.spelling.mark or name.spelling.accent for name in names):
            return None
        tight = model.tightened()
        if trial.run(tight.points(), FEWEST).failure is None:
            return None
        points = (point for small in (True, False) for point in tight.points(small=small))
        failure = Failure(
            lambda: trial.counterexample(points, model.setting.quantities),
            (self.link.right, self.link.left),
            kinds=["a direction"],
        )
        reason = f"it fails at feasible points of the problem on line {model.line} and its dual"
        return Outcome("wrong", reason, self.scope, failure)

    @property
    def is_substitution(self) -> bool:
        """Whether the chain starts from the Lagrangian at no particular multipliers."""
        first = (self.link.earlier or (self.link.left,))[0]
        names = names_in(first)
        is_named = any(self.model and name.name == self.model.lagrangian_name for name in names)
        return is_named and not self.link.slope and not any(name.spelling.mark for name in names)

    def under_hints(self) -> Outcome | None:
        """With a condition that stands nearby, with stationarity, or for an index on the margin."""
        claim, standing = self.link.claim, self.scope.conditions
        is_decided = self.is_strict or bool(self.model and self.model.exists)
        hints = [
            h
            for h in claim.hints
            if is_case(h) or not (is_decided and self.scope.symbols_in(h) & self.scope.varying)
        ]
        options: list[tuple[Node, ...]] = [(hint,) for hint in hints[:4]]
        options += [(case,) for case in self.scope.page.index_case(self.scope.place)]
        if not self.is_strict and not (
            self.model and self.model.exists and self.model.stated and not self.is_partial
        ):
            options += [standing] * bool(standing)
        own = self.scope.symbols_in(*self.sides)
        granted = tuple(p for p in self.scope.premises if self.scope.symbols_in(p) <= own)
        options += [granted] * (bool(granted) and granted not in options)
        for option in options:
            text = ", ".join(" ".join(each.span.text.split()) for each in option)
            with suppress(InputError):
                more = replace(claim, premises=claim.premises + option)
                link = replace(self.link, claim=more)
                judge = _Judge(self.scope, link, self.scope.expand(link.chain, *more.premises))
                for meaning in judge.meanings:
                    if found := judge.as_identity(meaning, f"it follows from {text}"):
                        return found
                    if not self.is_strict and (
                        found := judge.at_optimum(meaning, f", where {text}")
                    ):
                        return found
        return self.on_margin()

    def on_margin(self) -> Outcome | None:
        meaning, model = self.meanings[0], self.model
        trial = replace(trial_of(meaning), tolerance=SOLVED)
        if (
            not model
            or self.is_strict
            or trial.premises
            or trial.claim.op != "="
            or self.is_product
        ):
            return None
        for premises in model.inside(trial.claim):
            tally = replace(trial, premises=premises).run(model.points(meaning.setting), ENOUGH)
            if tally.failure is None and tally.held >= FEWEST:
                where = (
                    "at the optimum, for an index whose multiplier is strictly between its bounds"
                )
                among = self.link.claim.among
                if self.is_offset or among:
                    said = (*model.assumed, *[f"{among} holds just those"] * bool(among))
                    return self.done(False, assuming(f"it holds {where}", said), meaning)
                verdict = "given" if self.link.claim.leads else "unchecked"
                return Outcome(verdict, f"it holds {where}, but not for every index", self.scope)  # type: ignore[arg-type]
        return None

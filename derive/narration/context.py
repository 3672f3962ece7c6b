"""The symbols, names and equation numbers that all sections of one report share."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from sympy import Add, Expr, Mul

from derive.algebra import Relation, assignment, base_of, free_indices, substitute, symbols
from derive.duality import results
from derive.duality.results import Derivation
from derive.messages import message
from derive.narration.formulas.ordering import terms_in_order
from derive.narration.formulas.printer import Printer
from derive.narration.formulas.spelling import spelled
from derive.narration.prose import Phrase, listed, tell, unused
from derive_reports.document import Equation, Inline, Paragraph, Ref
from derive_reports.formula import Letter, MathNode


@dataclass(frozen=True)
class ReportContext:
    """A derivation, with the printer and the letters that its report uses."""

    derivation: Derivation

    @cached_property
    def printer(self) -> Printer:
        """Knows the multipliers and the new variables too."""
        typed, split = self.derivation.problem, self.derivation.split
        values = {s: v for f in split.definitions for s, v in assignment(f.target, f.value).items()}
        places = [symbols(term) for term in terms_in_order(typed, typed.objective)]

        def place(term: Expr) -> int:
            held = symbols(substitute(term, values))
            return next((k for k, each in enumerate(places) if held <= each), len(places))

        # The objective in new variables keeps the order of the typed one.
        order = tuple(map(symbols, sorted(Add.make_args(split.problem.objective), key=place)))
        orders = {frozenset(order): order, **typed.notation.term_order}
        return Printer(replace(split.problem, notation=replace(typed.notation, term_order=orders)))

    @cached_property
    def lagrangian(self) -> MathNode:
        letter = unused(self.printer.problem, "L", "Lambda", "H", "Lagr")
        typed = self.derivation.problem.notation.lagrangian
        return spelled(typed) if typed and typed.letter == letter else Letter(letter)

    @cached_property
    def companions(self) -> dict[str, list[results.Block]]:
        """For each variable, the blocks of all that share an atom with it, the leader first."""
        blocks = self.derivation.blocks
        places = {base_of(block.entry): k for k, block in enumerate(blocks)}
        groups: dict[str, list[results.Block]] = {}
        for leader in blocks:
            shared = symbols(Add(*(term.expr for term in leader.terms))) | {base_of(leader.entry)}
            group = [blocks[k] for k in sorted(places[s] for s in shared if s in places)]
            for member in group:
                groups.setdefault(member.name, group)
        return groups

    @property
    def sign(self) -> int:
        return self.derivation.problem.sign

    def either(self, for_minimum: str, for_maximum: str) -> str:
        return for_minimum if self.sign > 0 else for_maximum

    def tell(self, key: str, /, *forms: str, **phrases: Phrase) -> Paragraph:
        """A sentence that may differ between a minimum and a maximum."""
        return tell(key, *forms, self.derivation.problem.sense, **phrases)

    def number(self, key: str) -> str | None:
        return self.derivation.numbers.get(key)

    def cite(self, key: str, otherwise: str = "") -> Inline:
        if number := self.number(key):
            return Ref(number)
        return otherwise or message("words.unnumbered", key)

    def names(self, names: Iterable[str]) -> Paragraph:
        return listed(map(self.printer.symbol, names))

    def relations(self, relations: Iterable[Relation]) -> Paragraph:
        return listed(statement.formula for statement in self.printer.relations(relations))

    def eliminated(self, formulas: Iterable[results.Assignment]) -> list[results.Assignment]:
        """The multipliers that left the dual, as far as the formulas need them."""
        needed = set().union(*(symbols(formula.value) for formula in formulas))
        found = []
        for formula in reversed(self.derivation.eliminated):
            if base_of(formula.target) in needed:
                needed |= symbols(formula.value)
                found.append(formula)
        return found

    def solved(self, target: Expr, value: Expr, number: str | None = None) -> Equation:
        """target = value, with the numbers that all its terms share taken out."""
        terms = Add.make_args(value)
        factors = (set(Mul.make_args(term)) for term in terms)
        shared = Mul(*(f for f in set.intersection(*factors) if not free_indices(f)))
        if terms[1:] and not shared.is_number:
            value = shared * Add(*(term / shared for term in terms))
        return self.printer.equation(target, "=", value, number=number)

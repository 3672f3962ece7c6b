"""Letters for the symbols that a derivation introduces."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import replace

from sympy import Expr

from derive.algebra import Index, entry
from derive.problem import Problem, Quantity, Role, Spelling

MULTIPLIERS = ("alpha", "mu", "beta", "lambda", "nu", "theta", "kappa", "tau")
ARGUMENTS = ("z", "r", "u", "s", "v", "t", "q")
MATRIX_MULTIPLIERS = ("Z", "Y", "W", "U", "V", "Gamma")
MATRIX_ARGUMENTS = ("M", "R", "P", "Q", "V", "U")
BOLD = {"boldsymbol": "boldsymbol", "mathbf": "boldsymbol", "vec": "vec"}


class Namer:
    """Hands out unused letters, and keeps the problem whose table holds them."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem

    def free(self, letters: Sequence[str]) -> Spelling:
        problem = self.problem
        spellings = [q.spelling for q in problem.quantities.values()]
        spellings += [each for each in problem.notation.multipliers if each]
        taken = {Spelling(spelling.letter).name for spelling in spellings}
        taken |= {letter for some in problem.notation.letters.values() for letter in some}
        plain = (Spelling(letter) for letter in letters if letter not in taken)
        numbered = (Spelling(letters[0], label=str(k)) for k in itertools.count(1))
        names = {spelling.name for spelling in spellings}
        return next(each for each in itertools.chain(plain, numbered) if each.name not in names)

    def add_matrix(
        self, spelling: Spelling, role: Role, indices: Sequence[Index], symmetric: bool
    ) -> Expr:
        """As `add`, for a symbol whose last two axes are those of a matrix."""
        found, name = self.add(spelling, role, indices), spelling.name
        quantity = replace(self.problem.quantities[name], shown=len(indices) - 2)
        self.problem = self.problem.with_quantities(
            replace(quantity, structure="symmetric" if symmetric else "")
        )
        return found

    def add(self, spelling: Spelling, role: Role, indices: Sequence[Index]) -> Expr:
        """A new symbol's entry. It shows the indices that the author wrote, and hides the rest."""
        fonts = (self.problem.quantities[name].spelling.font for name in self.problem.variables)
        font = next((BOLD[font] for font in fonts if font in BOLD), "")
        spelling = replace(spelling, font=spelling.font or font) if indices else spelling
        shown = len(list(itertools.takewhile(lambda index: index.name, indices)))
        quantity = Quantity(
            spelling, role, tuple(i.range for i in indices), max(shown, len(indices) - 2)
        )
        self.problem = self.problem.with_quantities(quantity)
        return entry(quantity.symbol, *indices)

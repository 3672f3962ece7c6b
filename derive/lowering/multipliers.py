"""The method of multipliers, for constraints on a problem that has no dual."""

from __future__ import annotations

from sympy import Mul

from derive.duality.consequences.descent import is_smooth
from derive.duality.convexity import scope_of
from derive.duality.results import Derivation
from derive.errors import InputError
from derive.lowering.arrays import lower
from derive.lowering.citing import cite
from derive.lowering.descent import origin
from derive.lowering.forms import lower_convex
from derive.messages import message
from derive_numeric.assembly import render
from derive_numeric.specification import ArrayFunction, Method


def multiplier_method(derivation: Derivation) -> Method:
    """Raises `InputError` if the Lagrangian has a kink."""
    problem, constraints = derivation.problem, derivation.split.constraints
    _require_smooth(derivation)
    scope, blocks = scope_of(problem), derivation.blocks
    cited = cite(derivation, *(f"stationarity:{block.name}" for block in blocks))
    formulas = (
        ArrayFunction(
            "gradient",
            f"The gradient of the Lagrangian of what is minimised{cited}.",
            {b.name: lower(Mul(problem.sign, b.gradient), b.entry.args[1:]) for b in blocks},
        ),
        ArrayFunction(
            "constraints",
            "What each multiplier multiplies in the Lagrangian"
            f"{cite(derivation, 'lagrangian')}: zero or, for an inequality, at most zero.",
            {
                c.name: lower_convex(c.relation.residual, c.relation.indices, scope)
                for c in constraints
            },
        ),
        origin([block.entry for block in blocks]),
    )
    signed = [constraint.name for constraint in constraints if not constraint.is_equality]
    source = render("multipliers.py.j2", signed=signed, sign=problem.sign)
    return Method(
        "gradient", message("method.multipliers"), "by_multipliers", source, formulas, True
    )


def _require_smooth(derivation: Derivation) -> None:
    problem = derivation.problem
    places = [(derivation.objective, problem.span)]
    places += [(each.form, each.relation.span) for each in derivation.split.constraints]
    if derivation.split.cones or problem.unknowns & problem.facts.symmetric:
        message = "a solver for an abstract function with matrix constraints is not supported"
        raise InputError(message, problem.span, "Write the function out.")
    for form, span in places:
        for term in form.terms:
            if not is_smooth(term, scope_of(problem)):
                raise InputError(
                    "a solver for this problem is not supported: with an abstract function and "
                    f"constraints all terms must be smooth, but the {term.atom.name} has a kink",
                    span,
                    "Write the function out, square a norm, or bound the kink by a new variable. "
                    "`derive show` prints the KKT conditions as they are.",
                )

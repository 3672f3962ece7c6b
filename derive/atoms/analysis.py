"""Find the atoms in an expression."""

from __future__ import annotations

import importlib
import pkgutil
from dataclasses import replace
from functools import cache, lru_cache

from sympy import Add, Expr, Mul, S

from derive.algebra import (
    Index,
    Over,
    Sum,
    avoiding,
    canonical,
    free_indices,
    reindex,
    total,
    uses,
)
from derive.atoms import library
from derive.atoms.atom import Atom
from derive.atoms.form import Form, NoAtom, Term
from derive.atoms.library.quadratic_form import QuadraticForm
from derive.atoms.library.square import Square
from derive.atoms.scope import Scope
from derive.atoms.squares import as_squares, as_squares_of_brackets


@cache
def all_atoms() -> tuple[type[Atom], ...]:
    """The atoms of the library, special cases first."""
    for module in pkgutil.iter_modules(library.__path__):
        importlib.import_module(f"{library.__name__}.{module.name}")
    kinds = Atom.__subclasses__()
    kinds += [each for kind in kinds for each in kind.__subclasses__()]
    own = (kind for kind in kinds if kind.__module__.startswith(library.__name__))
    return tuple(sorted(own, key=lambda atom: (atom.general, atom.name)))


@lru_cache(1000)
def analyse(expr: Expr, scope: Scope) -> Form:
    """Split into an affine part and atoms; an operand that is not affine is analysed in turn.

    Free indices stay free. Raises `NoAtom`. Says nothing yet about the signs of the weights.
    """
    found = _Collector(scope, free_indices(expr))
    found.collect(expr, S.One, ())
    for under, products in found.products.items():
        found.add_quadratic(Add(*products), under)
    if not found.products and not _one_sign(found.quadratics(), scope):
        found.add_quadratic(S.Zero, S.One)
    return Form(Add(*found.affine), tuple(_merged(found.terms, scope)))


class _Collector:
    def __init__(self, scope: Scope, free: tuple[Index, ...]) -> None:
        self.scope, self.free = scope, free
        self.affine: list[Expr] = []
        self.terms: list[Term] = []
        self.products: dict[Expr, list[Expr]] = {}  # of degree two, by denominator

    def collect(self, expr: Expr, weight: Expr, indices: tuple[Index, ...]) -> None:
        """Take in the sum over `indices` of weight * expr."""
        if self.scope.affine(expr):
            self.affine.append(total(weight * expr, *indices))
            return
        constant, product = self.scope.split(expr)
        weight *= constant
        if self.recognise(product, weight, indices):
            return
        above, under = self.scope.fraction(product)
        factors = Mul.make_args(product)
        group = [
            f for f in factors if (f.is_Add or isinstance(f, Sum)) and not self.scope.affine(f)
        ]
        if group:
            rest = Mul(*(f for f in factors if f != group[0]))
            if group[0].is_Add:
                for term in group[0].args:
                    self.collect(term * rest, weight, indices)
            else:
                array = avoiding(group[0].args[0], self.free + indices)
                self.collect(array.body * rest, weight, indices + array.indices)
        elif self.scope.degree(above) == 2 and not uses(under, indices):
            self.products.setdefault(under, []).append(total(weight * above, *indices))
        elif self.scope.degree(above) == 2:  # a divisor for each member of a family of forms
            family = tuple(i for i in indices if uses(under, [i]))
            member = total(weight * above, *(i for i in indices if i not in family))
            form = analyse(member / under, self.scope)
            self.collect(form.affine, S.One, family)
            self.terms += [replace(t, indices=family + t.indices) for t in form.terms]
        else:
            raise NoAtom(product)

    def recognise(self, product: Expr, weight: Expr, indices: tuple[Index, ...]) -> bool:
        if product.is_Add:
            return False
        for kind in (kind for kind in all_atoms() if kind.of_sums == isinstance(product, Sum)):
            if match := kind.recognise_nested(product, self.scope, analyse):
                if match.atom:
                    over = indices + match.summed
                    self.add(Term(weight * match.scale, match.atom, over, weight * product))
                self.collect(match.rest, weight, indices)
                return True
        return False

    def add(self, term: Term) -> None:
        atom = term.atom.absorbing([i for i in term.indices if not uses(term.weight, [i])])
        indices = tuple(i for i in term.indices if i not in atom.inner)
        self.terms.append(replace(term, atom=atom, indices=indices))

    def quadratics(self) -> list[Term]:
        return [
            term
            for term in self.terms
            if isinstance(term.atom, Square | QuadraticForm) and self.scope.affine(term.atom.u)
        ]

    def add_quadratic(self, products: Expr, under: Expr) -> None:
        """Write products of two unknowns as squares, if need be with the squares found so far."""
        known = self.quadratics() if under == 1 else []
        whole = products + Add(*(term.expr for term in known))
        attempts = (
            (as_squares_of_brackets, products, known),
            (as_squares, products, known),
            (as_squares, whole, known[:0]),
        )
        results = []
        for method, expr, kept in attempts:
            if form := method(expr, self.scope):
                results.append((form, kept))
                if _one_sign([*form.terms, *kept], self.scope):
                    results = results[-1:]
                    break
        if not results:
            raise NoAtom(products)
        form, kept = results[0]
        self.terms = [term for term in self.terms if term in kept or term not in known]
        self.collect(form.affine / under, S.One, ())
        for term in form.terms:
            if under == 1:
                self.add(replace(term, origin=products))
            else:
                term = term.atom.as_squares(term) if isinstance(term.atom, QuadraticForm) else term
                self.collect(term.atom.value() / under, term.weight, term.indices)


def _one_sign(terms: list[Term], scope: Scope) -> bool:
    signs = {scope.facts.sign(term.weight) for term in terms}
    return len(signs) <= 1 and None not in signs


def _merged(terms: list[Term], scope: Scope) -> list[Term]:
    """Add up the weights of terms with one atom, as in y f(u) + (1 - y) f(u)."""
    merged: list[Term] = []
    for term in terms:
        twin = next((k for k, known in enumerate(merged) if _alike(known, term, scope)), None)
        if twin is None:
            merged.append(term)
        else:
            first = merged[twin]
            weight = reindex(term.weight, dict(zip(term.indices, first.indices, strict=True)))
            merged[twin] = replace(first, weight=first.weight + weight)
    return [term for term in merged if term.weight != 0]


def _alike(one: Term, other: Term, scope: Scope) -> bool:
    if type(one.atom) is not type(other.atom):
        return False
    if [i.range for i in one.indices] != [i.range for i in other.indices]:
        return False
    if isinstance(one.atom, Square) and not (one.atom.inner or other.atom.inner):
        # Multiplied out, the square of a long sum has too many terms.
        own = canonical(Over(one.atom.u, *one.indices), scope.facts)
        signed = (Over(sign * other.atom.u, *other.indices) for sign in (1, -1))
        return any(own == canonical(each, scope.facts) for each in signed)
    left, right = (Over(term.atom.value(), *term.indices) for term in (one, other))
    return canonical(left, scope.facts) == canonical(right, scope.facts)

"""The split problem as a conic model: each atom through its epigraph, quadratics as they are."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from functools import partial

from sympy import Add, Expr, S, Symbol, Tuple

from derive.algebra import Index, Range, entry, free_indices, total, uses
from derive.atoms import Cone, Form, QuadraticForm, Term
from derive.atoms.atom import rotated
from derive.duality.results import ConeConstraint, Derivation
from derive.lowering.arrays import blocks_of, lower, shape_of
from derive_numeric import program
from derive_numeric.program import Array
from derive_numeric.specification import ArrayFunction, Step

RANK = "feature_rank"  # the number of columns of the Gram matrix's factor
_CONES = {"second-order": "SecondOrder", "exponential": "Exponential"}


def conic_model(derivation: Derivation, doc: str, features: Range | None) -> ArrayFunction:
    split = derivation.split
    model = _Model(set(split.problem.quantities), features)
    for name in split.problem.variables:
        is_symmetric = bool(split.problem.quantities[name].structure)
        model.declare(name, split.problem.indices(name), is_symmetric)
    model.minimise(split.objective)
    for cone in split.cones:
        model.semidefinite(cone)
    for constraint in (each for each in split.constraints if not each.in_cone):
        indices = constraint.multiplier.args[1:]
        residual = lower(model.linearised(constraint.form), indices)
        model.call("equal" if constraint.is_equality else "less", residual, target=constraint.name)
    names = [*derivation.problem.variables, *(c.name for c in split.constraints)]
    names += [v for v in derivation.dual.variables if v not in names] if derivation.dual else []
    if needs_library(model.steps):
        model.steps[0] = Step("", program.word("model = LibraryModel()"))
    named = {"#model": program.word("model")} | {name: program.name(name) for name in names}
    return ArrayFunction("conic_model", doc, named, steps=tuple(model.steps))


def needs_library(steps: Sequence[Step]) -> bool:
    """Whether the model has a cone that the interior-point method lacks."""
    return any(step.value.detail in ("model.semidefinite", "model.power") for step in steps)


class _Model:
    def __init__(self, taken: set[str], features: Range | None) -> None:
        self.taken, self.features = taken, features
        self.steps = [Step("", program.word("model = Model()"))]
        self.comment = ""

    def call(self, method: str, *args: Array, target: str = "") -> None:
        self.steps.append(Step(target, program.call(f"model.{method}", *args), self.comment))
        self.comment = ""

    def declare(self, name: str, indices: Sequence[Index], symmetric: bool = False) -> Expr:
        sizes = zip(indices, shape_of(indices), strict=True)
        shape = [program.name(RANK) if i.range == self.features else size for i, size in sizes]
        self.call("symmetric" if symmetric else "variable", *shape, target=name)
        return entry(Symbol(name), *indices)

    def new(self, *indices: Index, symmetric: bool = False) -> Expr:
        return self.declare(self.free_name(), indices, symmetric)

    def semidefinite(self, cone: ConeConstraint) -> None:
        blocks, count = self.free_name(), len(cone.dual.left.grid)
        self.call("semidefinite", *blocks_of(cone.relation.left), target=blocks)
        upper = (a * count + b for a in range(count) for b in range(a, count))
        for name, k in zip(cone.names, upper, strict=True):
            shape = shape_of(cone.dual.left.args[k].body.args[1:])
            self.steps.append(
                Step(name, program.call("block_of", program.name(blocks), lower(k), *shape))
            )

    def free_name(self) -> str:
        names = ("t" if k == 1 else f"t_{k}" for k in itertools.count(1))
        name = next(name for name in names if name not in self.taken)
        self.taken.add(name)
        return name

    def minimise(self, form: Form) -> None:
        affine = Add(form.affine, *(self.objective_term(term) for term in form.terms))
        if affine != 0:
            self.call("minimise", lower(affine))

    def objective_term(self, term: Term) -> Expr:
        """Hand over what is quadratic in the term, and return the rest as an affine expression."""
        atom, weight, indices = term.atom, term.weight, term.indices
        if atom.primitive == "square":
            self.add_squares(weight, atom.u, indices)
        elif isinstance(atom, QuadraticForm):
            matrix = weight * atom.parameters[0]
            if uses(matrix, indices):
                return self.objective_term(atom.as_squares(term))
            vectors = lower(atom.u, (*indices, atom.inner[0]))
            self.call("add_quadratic", lower(matrix, atom.inner), vectors)
        elif atom.primitive == "pos_square":
            self.comment = "max(0, u)^2 is the least t^2 with t >= u."
            above = self.new(*atom.outer)
            self.inside(Cone("nonnegative", (above - atom.u,)))
            self.add_squares(weight, above, indices)
        elif atom.primitive == "huber":
            self.comment = "Huber's function is the least t^2 / 2 + threshold |u - t|."
            near, far = self.new(*atom.outer), self.new(*atom.outer)
            for sign in 1, -1:
                self.inside(Cone("nonnegative", (far - sign * (atom.u - near),)))
            self.add_squares(weight / 2, near, indices)
            return total(weight * atom.parameters[0] * far, *indices)
        else:
            return self.epigraph(term)
        return S.Zero

    def add_squares(self, weight: Expr, u: Expr, indices: Sequence[Index]) -> None:
        order = tuple(dict.fromkeys([*free_indices(u), *indices]))
        self.call("add_squares", lower(weight, order, full=False), lower(u, order))

    def linearised(self, form: Form) -> Expr:
        return Add(form.affine, *map(self.epigraph, form.terms))

    def epigraph(self, term: Term) -> Expr:
        """The term, with a new variable that bounds its atom from above."""
        if isinstance(term.atom, QuadraticForm):
            term = term.atom.as_squares(term)
        if term.atom.primitive == "square":
            return self.sum_of_squares(term)
        outer = term.atom.outer
        self.comment = f"An upper bound on the {term.atom.name}."
        bound = self.new(*outer)
        for cone in term.atom.epigraph(bound, partial(self.new, *outer)):
            self.inside(cone)
        return total(term.weight * bound, *term.indices)

    def sum_of_squares(self, term: Term) -> Expr:
        """One cone for all squares of one weight, and not one for each."""
        outer = term.atom.outer
        inner = tuple(i for i in term.indices if i in outer and not uses(term.weight, [i]))
        self.comment = "An upper bound on the sum of squares."
        bound = self.new(*(i for i in outer if i not in inner))
        self.inside(*rotated(term.atom.u, bound, S.One, inner))
        return total(term.weight * bound, *(i for i in term.indices if i not in inner))

    def inside(self, cone: Cone) -> None:
        outer = [i for i in free_indices(Tuple(*cone.entries)) if i not in cone.inner]
        if cone.kind == "nonnegative":
            self.call("less", lower(-cone.entries[0], [*outer, *cone.inner]))
            return
        if cone.kind == "semidefinite":
            self.call("semidefinite", *blocks_of(cone.entries[0]))
            return
        if cone.kind == "power":
            self.call(
                "power", *(lower(part, outer, full=False) for part in (*cone.entries, cone.weight))
            )
            return
        own = ([i for i in cone.inner if uses(part, [i])] for part in cone.entries)
        parts = (
            lower(part, [*outer, *inner], full=cone.kind == "second-order")
            for part, inner in zip(cone.entries, own, strict=True)
        )
        self.call("inside", program.word(_CONES[cone.kind]), *parts)

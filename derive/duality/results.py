"""What a derivation finds. Reports narrate these records, and solvers are generated from them."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from sympy import Add, Expr, Symbol

from derive.algebra import Apply, Index, Relation, at, base_of, total
from derive.atoms import Conjugate, Form, Term
from derive.errors import Notice
from derive.problem import Problem

Kind = Literal["linear", "quadratic", "conjugate", "stays", "open"]


@dataclass(frozen=True)
class Assignment:
    """`target = value`, where the target is a scalar or an entry such as w_j."""

    target: Expr
    value: Expr

    @property
    def name(self) -> str:
        return base_of(self.target).name

    @property
    def relation(self) -> Relation:
        return Relation(self.target, "=", self.value)


@dataclass(frozen=True)
class Constraint:
    """A constraint of the split problem. The Lagrangian gains multiplier * `form`.

    `form` is `relation.residual` in atoms, each on affine operands. The multiplier is an entry with
    the relation's indices. A constraint that ties a new variable to an argument `defines` it.
    One that is `in_cone` is only a block of a matrix inequality: see `ConeConstraint`.
    """

    relation: Relation
    form: Form
    multiplier: Expr
    defines: Assignment | None = None
    in_cone: bool = False

    @property
    def name(self) -> str:
        return base_of(self.multiplier).name

    @property
    def is_equality(self) -> bool:
        return self.relation.op == "="

    @property
    def is_signed(self) -> bool:
        """Whether each entry of the multiplier is at least 0."""
        return not (self.is_equality or self.in_cone)

    @property
    def indices(self) -> tuple[Index, ...]:
        return self.multiplier.args[1:]


@dataclass(frozen=True)
class ConeConstraint:
    """M ⪰ 0, whose multiplier Z lies in the dual cone: Z ⪰ 0. The Lagrangian gains -<Z, M>.

    `names` are those of the blocks of Z on and above its diagonal, row by row.
    """

    relation: Relation
    dual: Relation
    names: tuple[str, ...]

    @property
    def slackness(self) -> Iterator[Relation]:
        """M Z = 0, block by block."""
        axes, left, right = self.relation.left.axes, self.relation.left.grid, self.dual.left.grid
        for a, b in itertools.product(range(len(axes)), repeat=2):
            r, c = (tuple(i.fresh() for i in axes[k]) for k in (a, b))
            inner = (tuple(i.fresh() for i in axis) for axis in axes)
            terms = (
                total(at(left[a][k], r + i) * at(right[k][b], i + c), *i)
                for k, i in enumerate(inner)
            )
            yield Relation(Add(*terms), "=")


@dataclass(frozen=True)
class Split:
    """The problem with a new variable for each argument that couples variables.

    `objective` is what is minimised: for a maximum, the negated objective. The user's variables
    and constraints come first. `problem.quantities` holds the multipliers too.
    """

    problem: Problem
    objective: Form
    constraints: tuple[Constraint, ...]
    cones: tuple[ConeConstraint, ...] = ()
    implied: tuple[Relation, ...] = ()  # by a function's domain, and so without a multiplier

    @property
    def signs(self) -> list[Relation]:
        """That each multiplier of an inequality lies in its dual cone."""
        signed = (c for c in self.constraints if c.is_signed)
        plain = [Relation(c.multiplier, ">=") for c in signed]
        return plain + [cone.dual for cone in self.cones]

    @property
    def definitions(self) -> list[Assignment]:
        """Each new variable's value at an optimum, in terms of the user's variables."""
        return [constraint.defines for constraint in self.constraints if constraint.defines]


@dataclass(frozen=True)
class Block:
    """The least value of the (minimised) Lagrangian's terms in one variable.

    They are `terms` plus the sum of `coefficient` times the variable's `entry`. Their infimum is
    `value` where `conditions` hold. "stays" is a block that remains in the dual (Dorn's form).
    Variables under one atom share it: the first block has the value and conditions of all.
    """

    kind: Kind
    entry: Expr
    coefficient: Expr
    terms: tuple[Term, ...]
    value: Expr
    conditions: tuple[Relation, ...] = ()
    gradient: Expr | None = None  # of the Lagrangian as the report writes it; None at a kink
    minimiser: Expr | None = None
    divisor: Expr | None = None  # a quadratic's weight, where it is only known to be >= 0

    @property
    def name(self) -> str:
        return base_of(self.entry).name


@dataclass(frozen=True)
class ConjugateStep:
    """An atom's own conjugate, f*(v), for the report. `problem` holds the notation of u and v."""

    name: str
    function: Expr
    conjugate: Conjugate
    u: tuple[Expr, ...]
    v: tuple[Expr, ...]
    problem: Problem


@dataclass(frozen=True)
class Simplification:
    """One step from the dual function to the dual problem.

    uses: the equality `because` simplifies the objective.
    slack: a multiplier with a sign occurs in `because` alone, which becomes a bound.
    defined: `because` gives a multiplier outright.
    bound, ball, normaliser: a multiplier's best value has a closed form.
    support: a multiplier only counts on a subset, so it `gives` that it is zero elsewhere.
    """

    rule: Literal["uses", "support", "slack", "defined", "bound", "ball", "normaliser"]
    because: tuple[Relation, ...] = ()
    eliminated: Assignment | None = None
    gives: tuple[Relation, ...] = ()


@dataclass(frozen=True)
class Slackness:
    """multiplier * residual = 0."""

    multiplier: Expr
    residual: Expr


@dataclass(frozen=True)
class Case:
    """What the KKT conditions say where a multiplier is at an end of its box, or inside."""

    when: tuple[Relation, ...]
    then: tuple[Relation, ...]


@dataclass(frozen=True)
class Box:
    """The cases of a multiplier between two bounds, and a variable that the inside determines."""

    multiplier: Expr
    cases: tuple[Case, ...]
    offset: Assignment | None = None  # holds at any index that is strictly inside
    limit: tuple[Symbol, Problem] | None = None  # the dual as this bound grows without end


@dataclass(frozen=True)
class Update:
    """One variable's gradient step: `entry <- prox`, or `entry <- moved` where it has no penalty.

    `moved` is entry - step * gradient, collected as factor * entry - step * rest. `gradient` is
    that of the smooth part of what is minimised. `prox` is written in the entry `Descent.point`.
    """

    entry: Expr
    gradient: Expr
    factor: Expr
    rest: Expr
    moved: Expr
    step_bound: Expr | None = None  # the factor lies in (0, 1) for 0 < step < this
    penalty: Term | None = None  # its atom acts on `entry`
    point: Expr | None = None  # an entry that stands for `moved` in `prox`
    prox: Expr | None = None
    zero_from: Relation | None = None  # on the penalty's weight: all of the variable is 0

    @property
    def name(self) -> str:
        return base_of(self.entry).name


@dataclass(frozen=True)
class Descent:
    """The update rules of an unconstrained problem. `problem` has the step's notation too."""

    problem: Problem
    step: Symbol
    smooth: Form
    updates: tuple[Update, ...]
    multipliers: tuple[Assignment, ...] = ()  # of the split problem, from the user's variables
    closed_form: Assignment | None = None


@dataclass(frozen=True)
class Score:
    """`value`, with the free index `row`, is the one number by which a row of `data` enters."""

    data: str
    row: Index
    value: Expr


@dataclass(frozen=True)
class KernelForm:
    """The rows of `data` enter through inner products only.

    Each variable on the feature axis is a combination of rows: in `expansions`, the value of w_j
    is the sum over the rows i of a coefficient, which `weights` gives by name, times x_ij.
    Both are empty where the coefficients have no closed form.
    """

    data: str
    row: Index
    expansions: tuple[Assignment, ...]
    weights: Mapping[str, Expr]  # with the free index `row`, in the multipliers
    decision: Expr | None = None  # the score, with the expansions put in


@dataclass(frozen=True)
class StrongDuality:
    """Why primal and dual optima agree.

    always: the problem is feasible for all data; feasible: provided that it is feasible;
    slater: provided that some point meets the nonlinear constraints strictly, inside all domains.
    """

    condition: Literal["always", "feasible", "slater"]
    slacks: tuple[str, ...] = ()  # variables that can always be moved to meet the constraints


@dataclass(frozen=True)
class Derivation:
    """Everything derived from one problem.

    `dual` is None where an atom has no conjugate. Its variables are multipliers of `split`, or
    variables of a block that stays. `numbers` gives the report's equation numbers, by these keys:
    "problem", "lagrangian", "stationarity:NAME", "dual function", "dual", "kkt", "recovery:NAME",
    "gradient:NAME", "update:NAME", "closed form", "kernel dual" and "decision".
    """

    problem: Problem
    objective: Form  # what is minimised, in the user's variables
    split: Split
    lagrangian: Expr  # in the problem's own sense
    blocks: tuple[Block, ...]
    conjugates: tuple[ConjugateStep, ...] = ()
    dual_function: Problem | None = None  # the dual before it is simplified
    simplifications: tuple[Simplification, ...] = ()
    dual: Problem | None = None
    strong_duality: StrongDuality | None = None
    slackness: tuple[Slackness, ...] = ()
    recovery: tuple[Assignment, ...] = ()  # variables of `split`, from the multipliers
    boxes: tuple[Box, ...] = ()
    slacks: tuple[Assignment, ...] = ()  # each at its best value, given the other variables
    without_slacks: Problem | None = None
    descent: Descent | None = None
    no_descent: str = ""  # why there is no update rule
    score: Score | None = None
    kernel: KernelForm | None = None
    no_kernel: tuple[str, Expr] | None = None  # the data matrix, and the term that prevents it
    numbers: Mapping[str, str] = field(default_factory=dict)
    checks: int = 0  # steps that were confirmed numerically
    warnings: tuple[Notice, ...] = ()
    dual_in_roots: Problem | None = None  # which solvers use, if `dual` is rewritten without them
    changes: tuple[Assignment, ...] = ()  # the variables of `dual_in_roots`, in those of `dual`
    stated: Problem | None = None  # as it was read, if `problem` has squares for variables
    roots: tuple[Assignment, ...] = ()  # each variable that was replaced, from its square

    @property
    def convex(self) -> bool:
        return all(term.atom.convex for term in self.objective.terms)

    @property
    def is_general(self) -> bool:
        """Whether it has a set, a family of functions or an equality that is only named."""
        problem = self.problem
        return any(
            q.is_abstract and (q.role != "function" or q.shown) for q in problem.quantities.values()
        ) or any(c.op == "=" and c.residual.has(Apply) for c in problem.constraints)

    @property
    def for_solvers(self) -> Derivation:
        """With the dual whose variables are the multipliers that a method finds."""
        return replace(self, dual=self.dual_in_roots) if self.dual_in_roots else self

    @property
    def eliminated(self) -> list[Assignment]:
        """The multipliers that left the dual. Evaluate in this order, from the dual's variables."""
        return [step.eliminated for step in reversed(self.simplifications) if step.eliminated]

"""A differentiable loss of one score per row, with its first two derivatives."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from sympy import Add, Dummy, Expr, Mul, S, Symbol, exp, powsimp

from derive.algebra import Abs, Cases, Condition, Entry, Max, derivative, equal, total
from derive.atoms import Atom, Form, Term
from derive.duality.results import Assignment
from derive.lowering.algorithms import NotApplicable
from derive.lowering.rowwise.layout import Layout, at_zero, definitions_of, with_values
from derive.lowering.rowwise.linear import (
    Penalty,
    factors_in,
    matrix_of,
    own_multipliers,
    penalties_of,
    quotient,
    row_share,
)


class NotSmooth(NotApplicable):
    """The loss has a kink."""


@dataclass(frozen=True)
class SmoothLoss:
    """`value`, `slope` and `curvature` are in the `score` and in `parts`, named in order."""

    layout: Layout
    matrix: Expr
    score: Symbol
    factors: tuple[Expr, ...]  # in the score: of the row's product with the weights, of each scalar
    parts: dict[Symbol, Atom | Expr]
    value: Expr
    slope: Expr
    curvature: Expr
    penalties: tuple[Penalty, ...]
    variables: tuple[Assignment, ...]  # of the rows, from the score
    multipliers: tuple[Assignment, ...]  # of the split problem, from the score


class _Tape:
    """Names each function's value once, with its derivative by the score: the chain rule."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.score = Symbol(next(layout.free_names("u")))
        self.names = {stem: layout.free_names(stem) for stem in "fp"}
        self.parts: dict[Symbol, Atom | Expr] = {}
        self.rates: dict[Symbol, Expr] = {self.score: S.One}
        self.values: dict[Entry, Expr] = {}

    def rate(self, expr: Expr) -> Expr:
        return Add(*(derivative(expr, name) * rate for name, rate in self.rates.items()))

    def named(self, part: Atom | Expr, stem: str) -> Symbol:
        name = next((name for name, known in self.parts.items() if known == part), None)
        self.parts[name := name or Symbol(next(self.names[stem]))] = part
        return name

    def known(self, expr: Expr) -> Expr:
        return with_values(expr, *self.values.items())

    def of_atom(self, atom: Atom) -> tuple[Symbol, list[Expr]]:
        """Its value, and its derivative by each operand."""
        atom = atom.on(*map(self.known, atom.operands))
        name = self.named(atom, "f")
        own = {atom.value(): name, exp(atom.value()): exp(name)}
        slopes = [powsimp(each.xreplace(own)) for each in self.slopes(atom, name)]
        rules = {node: rule for each in slopes for node, rule in chain_rules(each, atom)}
        shares = {node: self.named(node, "p") for node in rules}
        slopes = [each.xreplace(shares) for each in slopes]
        pairs = zip(slopes, atom.operands, strict=True)
        self.rates[name] = Add(*(slope * self.rate(u) for slope, u in pairs))
        for node, (outer, inner) in rules.items():
            self.rates[shares[node]] = outer.xreplace(shares) * self.rate(inner)
        return name, slopes

    def slopes(self, atom: Atom, value: Symbol) -> tuple[Expr, ...]:
        if slopes := atom.slopes():
            return slopes
        # A norm's only kink is where all its entries vanish.
        if atom.primitive == "norm" and any(map(self.layout.problem.facts.nonzero, atom.operands)):
            return tuple(operand / value for operand in atom.operands)
        raise NotSmooth(f"the {atom.name} has a kink")

    def value(self, form: Form) -> Expr:
        terms = (term.weight * self.of_atom(term.atom)[0] for term in form.terms)
        return Add(self.known(form.affine), *terms)

    def partial(self, form: Form, variable: Expr) -> Expr:
        """The derivative of a form by one of the row's variables, with the others held."""
        parts = [derivative(form.affine, variable)]
        for term in form.terms:
            pairs = zip(self.of_atom(term.atom)[1], term.atom.operands, strict=True)
            parts += [term.weight * slope * derivative(u, variable) for slope, u in pairs]
        return Add(*parts)


def chain_rules(slope: Expr, atom: Atom) -> Iterator[tuple[Expr, tuple[Expr, Expr]]]:
    """The parts of a slope that get a name: each with its derivative by its argument, and that.

    Written so, a second derivative is short and cannot overflow.
    """
    for part in Mul.make_args(slope):
        if isinstance(part, exp):
            yield part, (part, part.args[0])
        elif part.is_Pow and part.exp == -1 and isinstance(power := part.base - 1, exp):
            yield part, (-part * (1 - part), power.args[0])
        for width in atom.parameters:
            if part == Max(-width, -Max(-atom.u, -width)):
                yield part, (Cases((1, Condition(Abs(atom.u), "<", width)), (0,)), atom.u)


def smooth_loss(layout: Layout) -> SmoothLoss:
    definitions, tape = definitions_of(layout, curved=True), _Tape(layout)
    if len(definitions) < max(len(layout.row_constraints), len(layout.row_variables)):
        raise NotSmooth("each row has a constraint or a slack, which puts a kink into its loss")
    costs = Add(*(layout.slope(layout.affine, each) * each for each in layout.row_variables))
    forms = [Form(costs, layout.row_terms), *(each.form for each in definitions.values())]
    if any(term.indices or term.atom.inner for form in forms for term in form.terms):
        raise NotApplicable("a row's loss is not a function of single numbers")
    affine = [form.affine for form in forms]
    affine += [u for form in forms for term in form.terms for u in term.atom.operands]
    matrix, factors = matrix_of(layout, affine), _score_factors(layout, affine)
    loss, *ties = (_form_in_score(layout, form, factors, tape.score) for form in forms)

    for variable, tie in zip(definitions, ties, strict=True):
        rest = tape.value(replace(tie, affine=at_zero(tie.affine, [variable])))
        tape.values[variable] = -rest / layout.slope(tie.affine, variable)
    # Stationarity in each variable gives the multiplier of its definition, last one first.
    weighted, multipliers = [(S.One, loss)], []
    for (variable, constraint), tie in reversed(list(zip(definitions.items(), ties, strict=True))):
        stationarity = Add(*(weight * tape.partial(form, variable) for weight, form in weighted))
        weighted.append((-stationarity / layout.slope(tie.affine, variable), tie))
        multipliers.append(Assignment(constraint.multiplier, weighted[-1][0]))

    # A linear cost of the scores belongs to the loss.
    linear = at_zero(layout.affine, layout.row_variables)
    cost = quotient(row_share(layout, matrix, linear), factors[0], layout.problem.facts) or S.Zero
    score = score_of(layout, matrix, factors)
    linear -= total(cost * score, layout.row)
    value = tape.value(loss) + cost * tape.score
    slope = tape.rate(value)
    adjoint = Entry(Dummy(), layout.row)
    for each in own_multipliers(layout, linear + total(adjoint * score, layout.row)):
        multipliers.append(Assignment(each.target, with_values(each.value, (adjoint, slope))))
    return SmoothLoss(
        layout,
        matrix,
        tape.score,
        factors,
        tape.parts,
        value,
        slope,
        layout.without_sign_squares(tape.rate(slope)),
        penalties_of(layout, linear),
        tuple(Assignment(*pair) for pair in tape.values.items()),
        tuple(multipliers),
    )


def score_of(layout: Layout, matrix: Expr, factors: tuple[Expr, ...]) -> Expr:
    terms = total(matrix * layout.weight, layout.column), *layout.scalars
    return Add(*(factor * term for factor, term in zip(factors, terms, strict=True)))


def _score_factors(layout: Layout, affine: list[Expr]) -> tuple[Expr, ...]:
    """Those of the first part with weights, divided so that the weights' is 1 if that is safe."""
    first = next(found for part in affine if (found := factors_in(layout, part))[0] != 0)
    divided = [quotient(each, first[0], layout.problem.facts) for each in first]
    return first if None in divided else tuple(divided)


def _form_in_score(layout: Layout, form: Form, factors: tuple[Expr, ...], score: Symbol) -> Form:
    def in_score(affine: Expr) -> Expr:
        own, facts = factors_in(layout, affine), layout.problem.facts
        ratio = quotient(own[0], factors[0], facts)
        pairs = zip(own, factors, strict=True)
        if ratio is None or not all(equal(one, ratio * other, facts) for one, other in pairs):
            raise NotApplicable("a row's loss depends on more than one score")
        return at_zero(affine, layout.coefficients) + ratio * score

    terms = (Term(t.weight, t.atom.on(*map(in_score, t.atom.operands))) for t in form.terms)
    return Form(in_score(form.affine), tuple(terms))

"""A dual with a box for each multiplier, separable but for the term that couples it to the weights.

Each kink or square of a row's loss gives one block of multipliers, whether it was written as a
function of the residual or through a slack variable. The problem's own multipliers follow from the
blocks by stationarity in the row's variables.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

from sympy import Add, Dummy, Expr, S, Symbol, oo

from derive.algebra import (
    NONNEGATIVE,
    Entry,
    Max,
    canonical,
    derivative,
    positive_part,
    total,
)
from derive.atoms import Form, Term
from derive.duality.results import Assignment, Constraint
from derive.lowering.algorithms import NotApplicable
from derive.lowering.rowwise.layout import Layout, at_zero, definitions_of, with_values
from derive.lowering.rowwise.linear import (
    Penalty,
    Slopes,
    bound_sign,
    factors_in,
    matrix_of,
    own_multipliers,
    penalties_of,
    quotient,
    row_share,
    slopes_of,
)


@dataclass(frozen=True)
class Block:
    """One multiplier for each row, which is the slope of the loss of `residual`."""

    multiplier: Entry
    residual: Expr  # affine in the weights and scalars
    slopes: Slopes


@dataclass(frozen=True)
class BoxDual:
    layout: Layout
    matrix: Expr
    blocks: tuple[Block, ...]
    penalties: tuple[Penalty, ...]
    variables: tuple[Assignment, ...]  # of the rows, from the weights, scalars and each other
    multipliers: tuple[Assignment, ...]  # of the split problem, from the blocks


@dataclass(frozen=True)
class _Piece:
    """One affine inequality, body <= 0, of a constraint or of a maximum in the objective."""

    body: Expr
    constraint: Constraint | None = None


class _Reduction:
    """Eliminates a row's variables one by one, and keeps what each step adds to the Lagrangian."""

    def __init__(self, layout: Layout) -> None:
        self.layout, self.facts = layout, layout.problem.facts
        self.definitions = definitions_of(layout, curved=False)
        self.values: dict[Entry, Expr] = {}
        for variable, constraint in self.definitions.items():
            form = constraint.form.affine
            rate = layout.slope(form, variable)
            self.values[variable] = self.resolved(-at_zero(form, [variable]) / rate)
        self.slacks = [each for each in layout.row_variables if each not in self.values]
        self.linear = self.resolved(layout.affine)
        self.blocks: list[Block] = []
        self.variables: list[Assignment] = []
        self.shares: list[tuple[Expr, _Piece]] = []  # the Lagrangian gains share * body

    def resolved(self, expr: Expr) -> Expr:
        return with_values(expr, *self.values.items())

    def slack_in(self, expr: Expr) -> Expr | None:
        resolved = self.resolved(expr)
        found = [each for each in self.slacks if self.layout.slope(resolved, each) != 0]
        if len(found) > 1:
            raise NotApplicable(f"{found[0].base} and {found[1].base} share a constraint or a term")
        return found[0] if found else None

    def block(self, residual: Expr, slopes: Slopes) -> Entry:
        multiplier = Entry(Dummy(), self.layout.row)
        self.blocks.append(Block(multiplier, at_zero(self.resolved(residual), self.slacks), slopes))
        return multiplier

    def run(self) -> None:
        layout = self.layout
        pieces: dict[Expr | None, list[_Piece]] = {each: [] for each in (None, *self.slacks)}
        costs: dict[Expr | None, list[Term]] = {each: [] for each in pieces}
        for constraint in layout.row_constraints:
            if constraint not in self.definitions.values():
                for body in _affine_pieces(constraint.form):
                    pieces[self.slack_in(body)].append(_Piece(body, constraint))
        for term in layout.row_terms:
            costs[self.slack_in(Add(*(Dummy() * u for u in term.atom.operands)))].append(term)
        for piece in pieces[None]:
            lower = -oo if piece.constraint and piece.constraint.is_equality else S.Zero
            self.shares.append((self.block(piece.body, Slopes(lower=lower)), piece))
        for term in costs[None]:
            self.add_loss(term)
        for slack in self.slacks:
            self.eliminate(slack, pieces[slack], costs[slack])

    def add_loss(self, term: Term) -> None:
        if slopes := slopes_of(term, self.facts):
            self.shares.append((self.block(term.atom.u, slopes), _Piece(term.atom.u)))
            return
        branches = _affine_pieces(Form(S.Zero, (replace(term, weight=S.One),)))
        shares = self.largest(list(map(self.resolved, branches)), term.weight)
        self.shares += zip(shares, map(_Piece, branches), strict=True)

    def largest(self, branches: Sequence[Expr], cost: Expr) -> list[Expr]:
        """Share out the cost of max(branches): it is one branch, plus a hinge for each other."""
        base = min(range(len(branches)), key=lambda k: (self.layout.scope.varies(branches[k]), -k))
        hinges = [branch - branches[base] for k, branch in enumerate(branches) if k != base]
        shares = self.rivals(hinges, Slopes(S.Zero, S.Zero, cost))
        self.linear += total(cost * branches[base], self.layout.row)
        return [*shares[:base], cost - Add(*shares), *shares[base:]]

    def rivals(self, residuals: Sequence[Expr], slopes: Slopes) -> list[Expr]:
        """Blocks for the loss of the largest residual. Of two, only one may ever be positive."""
        found = [self.block(residual, slopes) for residual in residuals]
        if len(found) < 2:
            return found
        layout, facts = self.layout, self.facts
        for bound in layout.bounds:
            for scalar in layout.among(bound.form.expr, layout.scalars):
                sign = bound_sign(layout, bound, scalar)
                facts = facts.within(scalar, NONNEGATIVE if sign > 0 else -NONNEGATIVE)
        one, other = (factors_in(layout, residual)[0] for residual in residuals[:2])
        ratio = quotient(-one, other, facts) if len(found) == 2 else None
        opposed = ratio is not None and facts.positive(ratio)
        if not opposed or facts.sign(canonical(-residuals[0] - ratio * residuals[1], facts)) != 1:
            raise NotApplicable(
                "a row's loss is the largest of several terms that can all be positive"
            )
        net = found[0] - found[1] / ratio
        return [positive_part(net), ratio * (positive_part(net) - net)]

    def eliminate(self, slack: Expr, pieces: list[_Piece], terms: list[Term]) -> None:
        """A slack sinks to the largest of its lower bounds, or to where its cost is least."""
        layout, facts = self.layout, self.facts
        rates = [-layout.slope(self.resolved(piece.body), slack) for piece in pieces]
        equal = any(piece.constraint and piece.constraint.is_equality for piece in pieces)
        if not pieces or equal or not all(map(facts.positive, rates)):
            raise NotApplicable(
                f"{slack.base} is not a slack that its constraints bound from below only"
            )
        floors = [
            at_zero(self.resolved(piece.body), self.slacks) / rate
            for piece, rate in zip(pieces, rates, strict=True)
        ]
        cost = layout.slope(self.linear, slack)
        self.linear, least = at_zero(self.linear, [slack]), list(floors)
        shares = self.largest(floors, cost) if cost != 0 or not terms else [S.Zero] * len(floors)
        for term in terms:
            operand, slopes = self.resolved(term.atom.u), slopes_of(term, facts)
            rate = layout.slope(operand, slack)
            rests = slopes and (slopes.lower == -oo or facts.nonnegative(-slopes.lower))
            if not (slopes and rests and facts.positive(rate)):
                raise NotApplicable(
                    f"the {term.atom.name} of {slack.base} is not made of kinks and squares"
                )
            rest = -at_zero(operand, self.slacks) / rate
            alone = len(terms) == 1 and cost == 0
            if layout.scope.varies(rest) or not (alone or (rest == 0 and 0 in floors)):
                raise NotApplicable(f"the costs of {slack.base} are not least at one point")
            moving = [k for k, floor in enumerate(floors) if floor != rest]
            residuals = [rate * (floors[k] - rest) for k in moving]
            parts = self.rivals(residuals, replace(slopes, lower=S.Zero))
            for k, part in zip(moving, parts, strict=True):
                shares[k] += rate * part
            self.shares.append((Add(*parts), _Piece(term.atom.u)))
            least.append(rest)
        self.shares += [(s / r, p) for s, r, p in zip(shares, rates, pieces, strict=True)]
        least = list(dict.fromkeys(least))
        self.variables.append(Assignment(slack, Max(*least) if least[1:] else least[0]))

    def multipliers(self) -> list[Assignment]:
        layout, found = self.layout, []
        for constraint in layout.row_constraints:
            if shares := [share for share, piece in self.shares if piece.constraint is constraint]:
                found.append(Assignment(constraint.multiplier, Add(*shares)))
        terms = Add(*(share * piece.body for share, piece in self.shares))
        for variable, constraint in reversed(self.definitions.items()):
            form = constraint.form.affine
            stationarity = derivative(layout.affine, variable) + derivative(terms, variable)
            found.append(
                Assignment(constraint.multiplier, -stationarity / layout.slope(form, variable))
            )
            terms += found[-1].value * form
        return found


def _affine_pieces(form: Form) -> list[Expr]:
    """The affine functions of which a form of polyhedral atoms is the largest."""
    level, choices = Dummy(), []
    for term in form.terms:
        if not term.atom.polyhedral or term.indices or term.atom.inner:
            raise NotApplicable(
                f"the {term.atom.name} is not made of kinks and squares of a residual"
            )
        cones = term.atom.epigraph(level, lambda *_: Dummy())
        choices.append([term.weight * (level - cone.entries[0]) for cone in cones])
    return [Add(form.affine, *choice) for choice in product(*choices)]


def box_dual(layout: Layout) -> BoxDual:
    found = _Reduction(layout)
    found.run()
    matrix = matrix_of(layout, [block.residual for block in found.blocks])
    defined = [Assignment(variable, value) for variable, value in found.values.items()]
    dual = BoxDual(
        layout,
        matrix,
        tuple(found.blocks),
        (),
        (*found.variables, *defined),
        (*found.multipliers(),),
    )
    dual, linear = _with_cost_in_box(dual, found.linear)
    dual = _named(dual)
    adjoint = total(Add(*(block.multiplier * block.residual for block in dual.blocks)), layout.row)
    return replace(
        dual,
        penalties=penalties_of(layout, linear),
        multipliers=(*dual.multipliers, *own_multipliers(layout, linear + adjoint)),
    )


def _with_cost_in_box(dual: BoxDual, linear: Expr) -> tuple[BoxDual, Expr]:
    """A linear cost of a row's residual moves that row's box."""
    layout, block = dual.layout, dual.blocks[0]
    share = row_share(layout, dual.matrix, linear)
    cost = quotient(share, factors_in(layout, block.residual)[0], layout.problem.facts)
    if cost is None or cost == 0:
        return dual, linear
    slopes = block.slopes
    lower, upper = (end if end.is_infinite else end + cost for end in (slopes.lower, slopes.upper))
    moved = Block(
        block.multiplier,
        block.residual + slopes.curvature * cost,
        Slopes(slopes.curvature, lower, upper),
    )
    dual = _replaced(dual, block, moved, block.multiplier - cost)
    return dual, linear - total(cost * block.residual, layout.row)


def _named(dual: BoxDual) -> BoxDual:
    """Give each block the name and sign of the multiplier that it is, or else a new name."""
    layout = dual.layout
    names = (name for name in layout.free_names("alpha") if name != "alpha")
    for block in dual.blocks:
        signs = {block.multiplier: 1, -block.multiplier: -1}
        values = ((f.target, canonical(f.value, layout.problem.facts)) for f in dual.multipliers)
        same = next(((target, signs[value]) for target, value in values if value in signs), None)
        target, sign = same or (Entry(Symbol(next(names)), layout.row), 1)
        lower, upper = (sign * block.slopes.lower, sign * block.slopes.upper)[::sign]
        named = Block(target, sign * block.residual, Slopes(block.slopes.curvature, lower, upper))
        dual = _replaced(dual, block, named, sign * target)
    own = [block.multiplier for block in dual.blocks]
    return replace(dual, multipliers=tuple(f for f in dual.multipliers if f.target not in own))


def _replaced(dual: BoxDual, old: Block, new: Block, value: Expr) -> BoxDual:
    """With a new block, in which the old one's multiplier has this value."""
    return replace(
        dual,
        blocks=tuple(new if block is old else block for block in dual.blocks),
        multipliers=tuple(
            Assignment(each.target, with_values(each.value, (old.multiplier, value)))
            for each in dual.multipliers
        ),
    )

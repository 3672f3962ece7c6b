"""Powers, named functions, and the author's abstract functions with their derivatives."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sympy import Expr, Pow, S, Symbol, log

from derive import algebra
from derive.algebra import Apply, Entry, Over, Support, uses
from derive.narration.formulas import matrices, reductions, sets
from derive.narration.formulas.ordering import is_negative
from derive.narration.formulas.pieces import NoArrayForm, Piece, Precedence, provided_that, raised
from derive.narration.formulas.spelling import quantity_of, subscript
from derive_reports.formula import (
    Cases,
    Letter,
    MathNode,
    Operator,
    Root,
    call,
    fenced,
    fraction,
    joined,
    row,
    script,
)

if TYPE_CHECKING:
    from derive.narration.formulas.writer import Hidden, Writer


def function(writer: Writer, expr: Expr) -> Piece:
    """A scalar that is neither a sum, a product nor a symbol."""
    if expr.is_Pow:
        return _power(writer, expr.base, expr.exp)
    if not expr.args:
        return _constant(writer, expr)
    match expr:
        case log():
            return _logarithm(writer, expr.args[0])
        case algebra.MaxOver():
            return reductions.extremum(writer, expr)
        case algebra.OfMatrix():
            least = matrices.least_eigenvalue(writer, expr)
            return -least if least else matrices.function(writer, expr)
        case algebra.Semidefinite():
            return Piece(
                call(script("lambda", Operator("min")), matrices.blocks(writer, expr).formula)
            )
        case algebra.Product():
            return reductions.product(writer, expr)
        case algebra.Cases():
            return Piece(Cases(tuple(_branch(writer, *b) for b in expr.branches)), Precedence.POWER)
    arguments = [writer.formula(argument) for argument in expr.args]
    match expr:
        case algebra.Abs():
            inside = -expr.args[0] if is_negative(expr.args[0]) else expr.args[0]
            return Piece(fenced(writer.formula(inside), "|"))
        case algebra.Nonzero():
            return Piece(fenced(row(arguments[0], "!=", 0), "["))
        case algebra.Delta():
            return Piece(script("delta", joined(arguments)))
        case algebra.Huber():
            return Piece(
                call(script(Operator("huber"), arguments[1]), arguments[0]), Precedence.POWER
            )
        case algebra.Max() if len(arguments) == 2 and 0 in expr.args:
            if writer.problem.notation.positive_part == "bracket":
                return Piece(script(fenced(arguments[expr.args[0] == 0], "["), "+"))
    return Piece(call(Operator(type(expr).__name__.lower()), *arguments), Precedence.POWER)


def _constant(writer: Writer, expr: Expr) -> Piece:
    if expr == S.Exp1:
        taken = "e" in writer.problem.quantities
        return Piece(call(Operator("exp"), 1), Precedence.POWER) if taken else Piece(Letter("e"))
    if expr.is_infinite:
        return Piece(row("infty"), negative=expr == S.NegativeInfinity)
    return Piece(Letter(str(expr)))


def _power(writer: Writer, base: Expr, power: Expr) -> Piece:
    halved = power.is_Rational and power.q == 2
    if halved and (norm := reductions.euclidean_norm(writer, base)):
        return norm if power.p == 1 else raised(norm, power.p)
    if norm := reductions.p_norm(writer, base, power):
        return norm
    if power == S.Half:
        return Piece(Root(writer.formula(base)), Precedence.POWER)
    return raised(writer.write(base), writer.exponent(power))


def under_one_root(factors: list[Expr]) -> list[Expr]:
    """√(2 c), which SymPy keeps as √2 √c."""
    roots = [f for f in factors if f.is_Pow and f.exp == S.Half and not f.has(Over)]
    if len(roots) != 2 or not any(root.is_number for root in roots):
        return factors
    merged = Pow(roots[0].base * roots[1].base, S.Half, evaluate=False)
    return [merged, *(factor for factor in factors if factor not in roots)]


def _logarithm(writer: Writer, argument: Expr) -> Piece:
    name, piece = Operator(writer.problem.notation.logarithm), writer.write(argument)
    bare = isinstance(argument, Symbol | Entry) or argument.is_Integer
    if isinstance(argument, algebra.Determinant):
        return Piece(row(name, piece.formula), piece.level)
    if bare or (isinstance(argument, algebra.Sum) and piece.level == Precedence.OPEN):
        return Piece(row(name, piece.formula), Precedence.OPEN)
    return Piece(call(name, piece.formula), Precedence.POWER)


def _branch(writer: Writer, value: Expr, conditions: tuple) -> tuple[MathNode, MathNode]:
    tests = [row(writer.formula(c.left), c.op, writer.formula(c.right)) for c in conditions]
    when = provided_that(tests)
    return writer.formula(value), when


def minimum(writer: Writer, expr: Expr) -> Piece | None:
    """The minimum that −expr is, if `expr` is a maximum of negated things."""
    if isinstance(expr, algebra.MaxOver) and algebra.mostly_negative(expr.body):
        return reductions.extremum(writer, algebra.MaxOver(Over(-expr.body, *expr.indices)), "min")
    if isinstance(expr, algebra.Max) and 0 not in expr.args and any(map(is_negative, expr.args)):
        return Piece(
            call(Operator("min"), *(writer.formula(-a) for a in expr.args)), Precedence.POWER
        )
    return None


def partial(function: MathNode, *targets: MathNode) -> MathNode:
    order = len(targets) if len(targets) > 1 else None
    below = (row("partial", target) for target in targets)
    return fraction(row(script("partial", sup=order), function), row(*below))


def application(writer: Writer, expr: Apply, hidden: Hidden) -> Piece:
    """L(ω), ∇L(ω), ∂L/∂ω_i or ℓ′(u)."""
    if any(uses(operand, hidden) for operand in expr.operands):
        raise NoArrayForm
    operands = [writer.array(x) if isinstance(x, Over) else writer.write(x) for x in expr.operands]
    count = quantity_of(writer.problem, expr.name).shown
    name = sets.set_of(writer.problem, expr, [operand.formula for operand in operands[:count]])
    if type(expr) is not Apply:
        name = script(Letter("sigma") if isinstance(expr, Support) else Letter("I"), name)
    partials = tuple((k - count, *along) for k, *along in expr.partials)
    expr, operands = Apply(expr.name, expr.operands[count:], partials), operands[count:]
    arguments = fenced(joined(operand.formula for operand in operands))
    indices = tuple(index for _, *along in expr.partials for index in along)
    if hidden:
        if indices != hidden or len(expr.partials) not in (1, len(indices)):
            raise NoArrayForm
        by = row(*(operands[k].formula for k, *_ in expr.partials)) if len(operands) > 1 else None
        return Piece(
            row(script("nabla", by, 2 if expr.partials[1:] else None), name, arguments),
            Precedence.PRODUCT,
        )
    if not expr.partials:
        return Piece(row(name, arguments))
    if len(operands) == 1 and not indices:
        return Piece(row(script(name, sup=row(*["prime"] * len(expr.partials))), arguments))
    targets = [_target(expr.operands[k], along) for k, *along in expr.partials]
    if all(isinstance(target, Symbol | Entry) for target in targets):
        return Piece(partial(name, *map(writer.formula, targets)), Precedence.POWER)
    places = []
    for k, *along in expr.partials:
        letters = [writer.letters[index] for index in along]
        places.append(subscript([row(int(k) + 1), *letters] if operands[1:] else letters))
    return Piece(row(*(script("partial", x) for x in places), name, arguments), Precedence.PRODUCT)


def _target(operand: Expr, indices: list) -> Expr:
    return algebra.at(operand, indices) if isinstance(operand, Over) else operand

"""A row-wise algorithm as a method, with the formulas of the structure that was found."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from sympy import Basic, Expr, S, Symbol, oo

from derive.algebra import (
    Cases,
    Condition,
    Entry,
    Index,
    MatrixPower,
    MaxOver,
    Sum,
    base_of,
    rebuild,
    symbols,
)
from derive.atoms import Atom, Form, Scope, Term
from derive.duality import results
from derive.duality.results import Derivation
from derive.lowering.arrays import laid_out, lower
from derive.lowering.citing import cite
from derive.lowering.forms import form_tensor
from derive.lowering.rowwise.boxes import BoxDual
from derive.lowering.rowwise.choice import Choice
from derive.lowering.rowwise.layout import Layout, at_zero
from derive.lowering.rowwise.linear import factors_in
from derive.lowering.rowwise.smooth import SmoothLoss
from derive.messages import message, speaking
from derive_numeric import program
from derive_numeric.assembly import render
from derive_numeric.printing import identifier, python
from derive_numeric.program import Array
from derive_numeric.specification import ArrayFunction, Method, Step, needed_steps


def lower_method(derivation: Derivation, choice: Choice) -> Method:
    found, algorithm = choice.structure, choice.algorithm
    layout = found.layout
    matrix = lower(found.matrix, (layout.row, layout.column))
    own = _box_formulas if isinstance(found, BoxDual) else _smooth_formulas
    formulas = [*own(derivation, found), _penalties(derivation, found)]  # type: ignore[arg-type]
    if matrix.op != "name":
        doc = f"The matrix whose rows multiply {layout.weight.base}."
        formulas.append(ArrayFunction("data_matrix", doc, matrix))
    with speaking("en"):
        title = message("method.title", algorithm.function)
    source = render(
        "rowwise.py.j2",
        algorithm=algorithm,
        title=title,
        optional=choice.optional,
        matrix=matrix.detail if matrix.op == "name" else "",
        score=found.score.name if isinstance(found, SmoothLoss) else "",
        factored=bool(derivation.problem.kernel) and algorithm.needs_features,
        formulas=[formula.name for formula in formulas],
    )
    function = f"by_{algorithm.function}"
    return Method(algorithm.kind, choice.reason, function, source, tuple(formulas), True)


def _keywords(function: str, *first: Array, **values: Array | None) -> Array:
    given = (program.keyword(name, value) for name, value in values.items() if value is not None)
    return program.call(function, *first, *given)


def _unless(default: Expr | None, value: Expr, indices: Sequence[Index]) -> Array | None:
    return None if value == default else lower(value, indices, full=False)


def _entering(layout: Layout, factors: Iterable[Expr]) -> Array:
    names = (identifier(base_of(each).name) for each in layout.coefficients)
    values = (lower(factor, (layout.row,), full=False) for factor in factors)
    return _keywords("score_factors", **dict(zip(names, values, strict=True)))


def _penalties(derivation: Derivation, found: BoxDual | SmoothLoss) -> ArrayFunction:
    table = {}
    for each in found.penalties:
        parts = {name: getattr(each, name) for name in ("ridge", "lower", "upper")}
        lowered = {k: _unless(S.Zero, v, each.entry.args[1:]) for k, v in parts.items()}
        table[base_of(each.entry).name] = _keywords("PenaltyTerm", **lowered)
    doc = (
        f"Each variable's own term in the objective{cite(derivation, 'problem')}: "
        "ridge t^2 / 2 + max(lower t, upper t)."
    )
    return ArrayFunction("penalty_terms", doc, table)


def _score_text(found: BoxDual | SmoothLoss) -> str:
    layout = found.layout
    rows = lower(found.matrix, (layout.row, layout.column))
    product = python(program.matmul(rows, lower(layout.weight, (layout.column,))))
    return " and ".join([product, *map(str, layout.scalars)])


def _box_formulas(derivation: Derivation, dual: BoxDual) -> list[ArrayFunction]:
    layout, rows, table = dual.layout, (dual.layout.row,), {}
    for block in dual.blocks:
        table[block.multiplier.base.name] = _keywords(
            "RowBox",
            _entering(layout, (-factor for factor in factors_in(layout, block.residual))),
            offset=_unless(S.Zero, at_zero(block.residual, layout.coefficients), rows),
            curvature=_unless(S.Zero, block.slopes.curvature, rows),
            lower=_unless(-oo, block.slopes.lower, rows),
            upper=_unless(oo, block.slopes.upper, rows),
        )
    doc = (
        f"The dual{cite(derivation, 'dual')}, row by row: each multiplier a maximises "
        "a (offset - score) - curvature a^2 / 2 between its bounds. The score is the sum of "
        f"{_score_text(dual)}, each times its factor."
    )
    return [ArrayFunction("row_boxes", doc, table), *_remaining(derivation, dual)]


def _remaining(
    derivation: Derivation, found: BoxDual | SmoothLoss, steps: Sequence[Step] = ()
) -> list[ArrayFunction]:
    """The problem's variables and the dual's that the algorithm does not hold itself."""
    layout = found.layout
    wanted = {*derivation.problem.variables, *(derivation.dual or derivation.problem).variables}
    shift = [layout.shift] if layout.shift else []
    formulas: list[results.Assignment] = [*found.variables, *found.multipliers, *shift]
    steps = [*steps, *(Step(f.name, _lowered(layout, f)) for f in formulas)]
    result = {f.name: program.name(f.name) for f in formulas if f.name in wanted}
    doc = (
        "The other variables at their best, and the other multipliers by stationarity"
        f"{cite(derivation, *(f'stationarity:{f.name}' for f in found.variables))}."
    )
    formula = ArrayFunction("remaining_values", doc, result)
    return [replace(formula, steps=needed_steps(steps, formula.arrays))] if result else []


def _lowered(layout: Layout, formula: results.Assignment) -> Array:
    value, problem = formula.value, layout.problem
    # A formula in the score has the score's shape, which the lowering does not know.
    shaped = any(each.name not in problem.quantities for each in symbols(value))
    rowwise = formula.target.args[1:] == (layout.row,)
    return lower(value, formula.target.args[1:], full=not (shaped and rowwise))


def _smooth_formulas(derivation: Derivation, loss: SmoothLoss) -> list[ArrayFunction]:
    layout, rows = loss.layout, (loss.layout.row,)
    columns: dict[Expr, Entry] = {}
    names = layout.free_names("column")

    def by_row(expr: Basic) -> Basic:
        """The loss is evaluated on slices of the rows: name whatever looks beyond its row."""
        own = isinstance(expr, Entry) and expr.indices == rows
        if own or not isinstance(expr, Entry | Index | Sum | MaxOver | MatrixPower):
            return expr if own else rebuild(expr, by_row)
        if expr not in columns:
            columns[expr] = Entry(Symbol(next(names)), *rows)
        return columns[expr]

    parts = {name: _mapped(part, by_row) for name, part in loss.parts.items()}
    result = tuple(
        lower(by_row(e), rows, full=False) for e in (loss.value, loss.slope, loss.curvature)
    )
    doc = (
        f"Each row's term in the objective{cite(derivation, 'problem')} at its score {loss.score}, "
        "and its first two derivatives."
    )
    steps = needed_steps(_steps(loss, parts), result)
    formulas = [ArrayFunction("row_loss", doc, result, (loss.score.name,), steps=steps)]
    if columns:
        table = {name.base.name: lower(expr, rows) for expr, name in columns.items()}
        formulas.append(ArrayFunction("loss_columns", "What `row_loss` needs of each row.", table))
    doc = f"The score {loss.score} is the sum of {_score_text(loss)}, each times its factor."
    formulas.append(ArrayFunction("row_score", doc, _entering(layout, loss.factors)))
    return [*formulas, *_remaining(derivation, loss, _steps(loss, loss.parts))]


def _mapped(part: Atom | Expr, change: Callable[[Expr], Expr]) -> Atom | Expr:
    if not isinstance(part, Atom):
        return change(part)
    operands, parameters = (tuple(map(change, each)) for each in (part.operands, part.parameters))
    return replace(part, operands=operands, parameters=parameters)


def _steps(loss: SmoothLoss, parts: dict[Symbol, Atom | Expr]) -> list[Step]:
    rows = (loss.layout.row,)
    scope = Scope(frozenset([loss.score, *parts]), loss.layout.problem.facts)
    steps = []
    for name, part in parts.items():
        if not isinstance(part, Atom):
            steps.append(Step(name.name, lower(part, rows, full=False)))
            continue
        value = form_tensor(Form(S.Zero, (Term(S.One, part),)), scope)
        steps.append(Step(name.name, laid_out(value, rows, full=False)))
        if tests := [each for each in part.domain() if scope.varies(each.residual)]:
            inside = Cases((name, *(Condition(t.left, t.op, t.right) for t in tests)))
            steps.append(
                Step(name.name, lower(inside, rows, full=False), "NaN outside the domain.")
            )
    return steps

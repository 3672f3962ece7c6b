"""Each row-wise method's update rule, derived in the problem's own symbols."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from sympy import Add, Expr

from derive.algebra import total
from derive.lowering.rowwise.linear import factors_in
from derive.messages import message
from derive.narration.formulas.printer import Link
from derive.narration.method.rowwise_notation import Rows, RowwiseNotation
from derive.narration.prose import sentences, tell
from derive_reports.document import Block, Equation, paragraph
from derive_reports.formula import Letter, fraction, joined, row, script


def _block_rows(notation: RowwiseNotation, curvatures: Sequence[Expr]) -> Rows:
    pairs = zip(notation.found.blocks, curvatures, strict=True)
    return [
        (-b.multiplier, d, [-f for f in factors_in(notation.layout, b.residual)]) for b, d in pairs
    ]


def _proximal_newton(notation: RowwiseNotation) -> list[Block]:
    blocks, sigma = notation.found.blocks, notation.new("sigma tau kappa pace")
    residuals, centres = notation.each_block("z r d e res"), notation.each_block("c o k old")
    curvatures, lines, rates = notation.each_block("d h k hess"), [], []
    for block, z, centre, curvature in zip(blocks, residuals, centres, curvatures, strict=True):
        slopes = block.slopes
        kinked = slopes.curvature == 0
        best = notation.inline([centre, sigma * z] if kinked else z / slopes.curvature)
        lines.append((block.multiplier, "=", notation.clip(best, slopes.lower, slopes.upper)))
        rates.append(notation.inline(curvature, "=", sigma if kinked else 1 / slopes.curvature))
    kinks = [c for b, c in zip(blocks, centres, strict=True) if b.slopes.curvature == 0]
    rounding = tell(
        "rowwise.rounding",
        centre=joined(map(notation.inline, kinks)),
        sigma=notation.inline(2 * sigma),
        plain=notation.inline(sigma),
    )
    factored = message("rowwise.factored")
    own = message("rowwise.own_kinks")
    return [
        sentences(
            factored if notation.problem.kernel else "",
            rounding if kinks else "",
            message("rowwise.best_multipliers"),
        ),
        notation.lines(*lines),
        tell(
            "rowwise.rates",
            rates=joined(rates),
        ),
        *notation.newton_step(_block_rows(notation, curvatures)),
        *([paragraph(own)] if any(each.kinked for each in notation.found.penalties) else []),
    ]


def _dual_coordinate(notation: RowwiseNotation) -> list[Block]:
    dual, layout = notation.found, notation.layout
    rho, penalty = notation.new("rho kappa tau pen"), dual.penalties[0]
    residuals, curvatures = notation.each_block("z r d e res"), notation.each_block("h k q curv")
    rows = _block_rows(notation, curvatures)
    lines: list[Sequence[Link]] = []
    for block, z, (_, h, factors) in zip(dual.blocks, residuals, rows, strict=True):
        slopes, alpha = block.slopes, block.multiplier
        square, *others = (layout.without_sign_squares(each**2) for each in factors)
        length = total(square * dual.matrix**2 / penalty.ridge, layout.column)
        coupled = rho * Add(*others)
        step = fraction(notation.inline([z, -slopes.curvature * alpha]), notation.inline(h))
        lines.append(
            (
                alpha,
                "<-",
                notation.clip(row(notation.inline(alpha), "+", step), slopes.lower, slopes.upper),
            )
        )
        lines.append((h, "=", [length, slopes.curvature, coupled]))
    adjoint = notation.new("v p e adj", layout.column)
    left = notation.soft_threshold(adjoint, penalty)
    weights = [(layout.weight, "=", -notation.adjoint(rows, 0) / penalty.ridge)]
    if penalty.kinked or penalty.lower != 0:
        weights = [
            (penalty.ridge * layout.weight, "=", left),
            (adjoint, "=", -notation.adjoint(rows, 0)),
        ]
    scalars = tell(
        "rowwise.augmented",
        rho=notation.inline(rho),
        names=joined(map(notation.inline, layout.scalars)),
    )
    return [
        tell("rowwise.weights"),
        notation.lines(*weights, vector=not weights[1:]),
        sentences(scalars if layout.scalars else "", message("rowwise.parabola")),
        notation.lines(*lines),
        tell("rowwise.relaxed"),
    ]


def _smo(notation: RowwiseNotation) -> list[Block]:
    blocks, i, paired = notation.found.blocks, notation.row, bool(notation.layout.scalars)
    signed, slope = notation.new("c o k old", i, accent="hat"), notation.new("g q e grad", i)
    lines, rows = [], _block_rows(notation, blocks)
    for block, z, (_, _, factors) in zip(
        blocks, notation.each_block("z r d e res"), rows, strict=True
    ):
        rate = (z - block.slopes.curvature * block.multiplier) / factors[0]
        lines.append((signed, "=", factors[0] * block.multiplier, ",", "quad", slope, "=", rate))
    t = notation.inline(notation.new("t eta s step"))
    c, g = (notation.printer.symbol(each.base.name) for each in (signed, slope))
    one = notation.inline(i)
    other = next(x for x in map(Letter, "jkl") if x != one)
    own, cross, second = (
        script(notation.problem.notation.kernel, row(*pair))
        for pair in ((one, one), (one, other), (other, other))
    )
    gain, curvature = script(g, one), own
    moves = [row(script(c, one), "<-", script(c, one), "+", t)]
    if paired:
        gain, curvature = row(gain, "-", script(g, other)), row(own, "+", second, "-", 2, cross)
        moves.append(row(script(c, other), "<-", script(c, other), "-", t))
    length = row(
        t, "=", *notation.times(notation.found.penalties[0].ridge), fraction(gain, curvature)
    )
    curved = any(block.slopes.curvature != 0 for block in blocks)
    return [
        tell("rowwise.coefficients"),
        notation.lines(*lines),
        sentences(
            message("rowwise.moves", "pair") if paired else message("rowwise.moves", "single"),
            message("rowwise.top"),
        ),
        Equation(joined([length, *moves], ",", "quad")),
        sentences(
            message("rowwise.shortened") if curved else "",
            message("rowwise.selection"),
        ),
    ]


def _smooth_newton(notation: RowwiseNotation) -> list[Block]:
    return notation.newton_step([(*notation.derivatives(), notation.found.factors)])


def _kernel_newton(notation: RowwiseNotation) -> list[Block]:
    (slope, curvature), i, ridge = (
        notation.derivatives(),
        notation.row,
        notation.found.penalties[0].ridge,
    )
    c, score = notation.new("c o k old", i), notation.new("u s t v score", i)
    change = [row("Delta", notation.inline(each)) for each in (c, score)]
    left = row(*notation.times(ridge), change[0], "+", notation.inline(curvature), change[1])
    return [
        tell(
            "rowwise.expansion",
            weights=notation.inline(
                notation.layout.weight, "=", total(c * notation.found.matrix, i)
            ),
            condition=notation.inline([ridge * c, slope], "=", 0),
        ),
        Equation(row(left, "=", notation.inline([-ridge * c, -slope]))),
        tell("rowwise.kernel_system"),
    ]


def _working_set(notation: RowwiseNotation) -> list[Block]:
    loss, weight, j = notation.found, notation.layout.weight, notation.layout.column
    (slope, curvature), penalty = notation.derivatives(), loss.penalties[0]
    h, v = notation.new("h k q curv", j), notation.new("v p e adj", j)
    column = loss.factors[0] * loss.matrix
    lines = [
        (h, "=", total(curvature * column**2, notation.row)),
        (v, "=", [h * weight, -total(slope * column, notation.row)]),
    ]
    step = fraction(
        notation.soft_threshold(v, penalty), notation.inline([h, penalty.ridge], vector=False)
    )
    return [
        tell("rowwise.one_weight"),
        notation.lines(*lines, vector=False),
        tell("rowwise.least_at"),
        notation.printer.equation(weight, "<-", step, vector=False),
        tell("rowwise.working_set"),
    ]


ROWWISE_RULES: dict[str, Callable[[RowwiseNotation], list[Block]]] = {
    "proximal_newton": _proximal_newton,
    "sieved_newton": _proximal_newton,
    "dual_coordinate_ascent": _dual_coordinate,
    "smo": _smo,
    "smooth_newton": _smooth_newton,
    "kernel_newton": _kernel_newton,
    "working_set_descent": _working_set,
}

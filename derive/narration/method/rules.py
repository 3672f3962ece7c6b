"""Each structured method's update rule, derived in the problem's own symbols."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from sympy import Add, Expr

from derive.algebra import total
from derive.lowering.structure import choice
from derive.lowering.structure.linear import factors_in
from derive.messages import message
from derive.narration.formulas.printer import Link
from derive.narration.method.words import Rows, Words
from derive.narration.prose import sentences, tell
from derive_reports.document import Block, Equation, paragraph
from derive_reports.formula import Letter, fraction, joined, row, script


def _block_rows(words: Words, bends: Sequence[Expr]) -> Rows:
    pairs = zip(words.found.blocks, bends, strict=True)
    return [
        (-b.multiplier, d, [-f for f in factors_in(words.layout, b.residual)]) for b, d in pairs
    ]


def _proximal_newton(words: Words) -> list[Block]:
    blocks, sigma = words.found.blocks, words.new("sigma tau kappa pace")
    residuals, centres = words.each_block("z r d e res"), words.each_block("c o k old")
    bends, lines, rates = words.each_block("d h k bend"), [], []
    for block, z, centre, bend in zip(blocks, residuals, centres, bends, strict=True):
        slopes = block.slopes
        kinked = slopes.curvature == 0
        best = words.inline([centre, sigma * z] if kinked else z / slopes.curvature)
        lines.append((block.multiplier, "=", words.clip(best, slopes.lower, slopes.upper)))
        rates.append(words.inline(bend, "=", sigma if kinked else 1 / slopes.curvature))
    kinks = [c for b, c in zip(blocks, centres, strict=True) if b.slopes.curvature == 0]
    rounding = tell(
        "rowwise.rounding",
        centre=joined(map(words.inline, kinks)),
        sigma=words.inline(2 * sigma),
        plain=words.inline(sigma),
    )
    factored = message("rowwise.factored")
    own = message("rowwise.own_kinks")
    return [
        sentences(
            factored * bool(words.problem.kernel),
            rounding if kinks else "",
            message("rowwise.best_multipliers"),
        ),
        words.lines(*lines),
        tell(
            "rowwise.rates",
            rates=joined(rates),
        ),
        *words.newton_step(_block_rows(words, bends)),
        *[paragraph(own)] * any(each.kinked for each in words.found.penalties),
    ]


def _dual_coordinate(words: Words) -> list[Block]:
    dual, layout = words.found, words.layout
    rho, penalty = words.new("rho kappa tau pen"), dual.penalties[0]
    residuals, bends = words.each_block("z r d e res"), words.each_block("h k q curv")
    rows = _block_rows(words, bends)
    lines: list[Sequence[Link]] = []
    for block, z, (_, h, factors) in zip(dual.blocks, residuals, rows, strict=True):
        slopes, alpha = block.slopes, block.multiplier
        square, *others = (layout.without_sign_squares(each**2) for each in factors)
        length = total(square * dual.matrix**2 / penalty.ridge, layout.column)
        coupled = rho * Add(*others)
        step = fraction(words.inline([z, -slopes.curvature * alpha]), words.inline(h))
        lines.append(
            (
                alpha,
                "<-",
                words.clip(row(words.inline(alpha), "+", step), slopes.lower, slopes.upper),
            )
        )
        lines.append((h, "=", [length, slopes.curvature, coupled]))
    pull = words.new("v p e pull", layout.column)
    left = words.shrunk(pull, penalty)
    weights = [(layout.weight, "=", -words.pull(rows, 0) / penalty.ridge)]
    if penalty.kinked or penalty.lower != 0:
        weights = [(penalty.ridge * layout.weight, "=", left), (pull, "=", -words.pull(rows, 0))]
    scalars = tell(
        "rowwise.augmented",
        rho=words.inline(rho),
        names=joined(map(words.inline, layout.scalars)),
    )
    return [
        tell("rowwise.weights"),
        words.lines(*weights, vector=not weights[1:]),
        sentences(scalars if layout.scalars else "", message("rowwise.parabola")),
        words.lines(*lines),
        tell("rowwise.relaxed"),
    ]


def _smo(words: Words) -> list[Block]:
    blocks, i, paired = words.found.blocks, words.row, bool(words.layout.scalars)
    signed, slope = words.new("c o k old", i, accent="hat"), words.new("g q e grad", i)
    lines, rows = [], _block_rows(words, blocks)
    for block, z, (_, _, factors) in zip(
        blocks, words.each_block("z r d e res"), rows, strict=True
    ):
        rate = (z - block.slopes.curvature * block.multiplier) / factors[0]
        lines.append((signed, "=", factors[0] * block.multiplier, ",", "quad", slope, "=", rate))
    t = words.inline(words.new("t eta s step"))
    c, g = (words.printer.symbol(each.base.name) for each in (signed, slope))
    one = words.inline(i)
    other = next(x for x in map(Letter, "jkl") if x != one)
    own, cross, second = (
        script(words.problem.notation.kernel, row(*pair))
        for pair in ((one, one), (one, other), (other, other))
    )
    gain, bend = script(g, one), own
    moves = [row(script(c, one), "<-", script(c, one), "+", t)]
    if paired:
        gain, bend = row(gain, "-", script(g, other)), row(own, "+", second, "-", 2, cross)
        moves.append(row(script(c, other), "<-", script(c, other), "-", t))
    length = row(t, "=", *words.times(words.found.penalties[0].ridge), fraction(gain, bend))
    curved = any(block.slopes.curvature != 0 for block in blocks)
    return [
        tell("rowwise.coefficients"),
        words.lines(*lines),
        sentences(
            message("rowwise.moves", "pair") if paired else message("rowwise.moves", "single"),
            message("rowwise.top"),
        ),
        Equation(joined([length, *moves], ",", "quad")),
        sentences(
            message("rowwise.shortened") * curved,
            message("rowwise.selection"),
        ),
    ]


def _smooth_newton(words: Words) -> list[Block]:
    return words.newton_step([(*words.derivatives(), words.found.factors)])


def _kernel_newton(words: Words) -> list[Block]:
    (slope, bend), i, ridge = words.derivatives(), words.row, words.found.penalties[0].ridge
    c, score = words.new("c o k old", i), words.new("u s t v score", i)
    change = [row("Delta", words.inline(each)) for each in (c, score)]
    left = row(*words.times(ridge), change[0], "+", words.inline(bend), change[1])
    return [
        tell(
            "rowwise.expansion",
            weights=words.inline(words.layout.weight, "=", total(c * words.found.matrix, i)),
            condition=words.inline([ridge * c, slope], "=", 0),
        ),
        Equation(row(left, "=", words.inline([-ridge * c, -slope]))),
        tell("rowwise.kernel_system"),
    ]


def _working_set(words: Words) -> list[Block]:
    loss, weight, j = words.found, words.layout.weight, words.layout.column
    (slope, bend), penalty = words.derivatives(), loss.penalties[0]
    h, v = words.new("h k q curv", j), words.new("v p e pull", j)
    column = loss.factors[0] * loss.matrix
    lines = [
        (h, "=", total(bend * column**2, words.row)),
        (v, "=", [h * weight, -total(slope * column, words.row)]),
    ]
    step = fraction(words.shrunk(v, penalty), words.inline([h, penalty.ridge], vector=False))
    return [
        tell("rowwise.one_weight"),
        words.lines(*lines, vector=False),
        tell("rowwise.least_at"),
        words.printer.equation(weight, "<-", step, vector=False),
        tell("rowwise.working_set"),
    ]


RULES: dict[str, Callable[[Words], list[Block]]] = {
    choice.PROXIMAL_NEWTON.function: _proximal_newton,
    choice.SIEVED_NEWTON.function: _proximal_newton,
    choice.DUAL_COORDINATE.function: _dual_coordinate,
    choice.SMO.function: _smo,
    choice.SMOOTH_NEWTON.function: _smooth_newton,
    choice.KERNEL_NEWTON.function: _kernel_newton,
    choice.WORKING_SET.function: _working_set,
}

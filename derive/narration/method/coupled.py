"""The update rules of the methods for coupled problems, derived in the problem's own symbols."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from sympy import Add, Dummy, Expr, Mul, S, Symbol, exp, oo

from derive.algebra import (
    Index,
    Relation,
    assignment,
    base_of,
    derivative,
    entry,
    fresh_index,
    split_factors,
    substitute,
    tidy,
    total,
)
from derive.atoms import Atom
from derive.atoms.spectral import Spectral
from derive.duality.linear import indices_of
from derive.lowering.coupled.composite import Composite, Piece, derivatives
from derive.lowering.coupled.marginals import Scalings
from derive.lowering.coupled.scores import ScoreMatrix
from derive.narration.method.notation import MethodNotation
from derive.narration.prose import listed, tell
from derive_reports.document import Block, Conditions, Equation, Statement
from derive_reports.formula import row, script


def _each(notation: MethodNotation, names: str, pieces: Sequence[Piece]) -> list[Expr]:
    """A new array in the shape of each piece's argument."""
    labels = map(str, range(1, len(pieces) + 1)) if pieces[1:] else [""] * len(pieces)
    return [notation.new(names, *p.indices, label=k) for p, k in zip(pieces, labels, strict=True)]


def _stationarity(
    notation: MethodNotation, composite: Composite, slopes: Iterable[tuple[Piece, Expr]]
) -> Conditions:
    """Of the linear and quadratic terms, plus pieces with these slopes in their arguments."""
    problem, pairing = composite.problem, S.Zero
    values: dict[Symbol, Expr] = {}
    for piece, slope in slopes:
        factor, rest = split_factors(slope, piece.indices)
        held = entry(Dummy(), *piece.indices)
        pairing += total(factor * held * piece.argument, *piece.indices)
        values |= assignment(held, rest)
    shown: list[Statement] = []
    for unknown in map(problem.entry, composite.variables):
        own = tidy(derivative(composite.smooth_part, unknown), problem.unknowns, problem.facts)
        others = substitute(derivative(pairing, unknown), values)
        shown += notation.printer.statements(own + others, "=", 0)
    return Conditions(tuple(shown))


def _proximal(notation: MethodNotation, atom: Atom, c: Expr, target: Expr) -> list[Block]:
    """target <- the proximal map of c times the atom, at the atom's operand."""
    if isinstance(atom, Spectral):
        k = fresh_index(atom.inner[1].range, "k")
        value = notation.new("sigma kappa omega value", k)
        names = (notation.printer.symbol(base_of(each).name) for each in (target, atom.u))
        form = "eigenvalues" if atom.symmetric else "singular"
        lead = tell("coupled.spectrum", form, z=next(names), v=next(names))
        moved = atom.on_values(value, k).prox(c)
        return [lead, notation.lines((value, "<-", moved), vector=False)]
    if (prox := atom.prox(c)) is not None:
        return [notation.lines((target, "<-", prox), vector=False)]
    slope = (atom.on(target).slopes() or ())[0]
    return [tell("coupled.root"), notation.lines(([target, c * slope], "=", atom.u), vector=False)]


def _admm(composite: Composite) -> list[Block]:
    notation, own = MethodNotation(composite.problem), composite.own
    pieces = [p for p in composite.pieces if not p.is_quadratic and p is not own]
    if not pieces:
        return [tell("coupled.only_quadratic"), _stationarity(notation, composite, ())]
    copies, scaled = _each(notation, "z c r copy", pieces), _each(notation, "u d q dual", pieces)
    points = _each(notation, "v p e point", pieces)
    labels = map(str, range(1, len(pieces) + 1)) if pieces[1:] else [""]
    rhos = [notation.new("rho kappa tau pen", label=label) for label in labels]
    parts = list(zip(pieces, copies, scaled, points, rhos, strict=True))
    squares = [total(rho * (p.argument - z + u) ** 2 / 2, *p.indices) for p, z, u, _, rho in parts]
    blocks: list[Block] = [
        tell("coupled.copies"),
        notation.lines(*((z, "=", p.argument) for p, z, *_ in parts)),
        tell(
            "coupled.augmented",
            rho=listed(map(notation.inline, rhos)),
            u=listed(map(notation.inline, scaled)),
        ),
        notation.printer.equation(squares),
        tell("coupled.variables", x=notation.printer.symbols(composite.variables)),
        _stationarity(
            notation, composite, ((p, Mul(rho, p.argument - z + u)) for p, z, u, _, rho in parts)
        ),
    ]
    if own and own.atom:
        slope = derivative(Add(composite.smooth_part, *squares), own.argument)
        stiffness = derivative(slope, own.argument)
        solution = notation.new("Y V W point", *own.indices)
        blocks.append(tell("coupled.own", v=notation.printer.symbol(base_of(solution).name)))
        blocks += _proximal(notation, own.atom.on(solution), own.weight / stiffness, own.argument)
    blocks += [
        tell("coupled.at_points"),
        notation.lines(*((v, "=", [p.argument, u]) for p, _, u, v, _ in parts)),
    ]
    blocks.append(tell("coupled.proximal"))
    for piece, z, _, v, rho in parts:
        if piece.atom:
            blocks += _proximal(notation, piece.atom.on(v), piece.weight / rho, z)
        elif piece.cone == "negative_semidefinite":
            names = (notation.printer.symbol(base_of(each).name) for each in (z, v))
            blocks.append(tell("coupled.spectrum", "cone", z=next(names), v=next(names)))
        else:
            value = notation.clip(notation.inline(v, vector=False), -oo, S.Zero)
            blocks.append(
                notation.lines((z, "<-", 0 if piece.cone == "zero" else value), vector=False)
            )
    steps = notation.lines(*((u, "<-", [v, -z]) for _, z, u, v, _ in parts))
    return [*blocks, tell("coupled.multipliers"), steps, tell("coupled.accelerated")]


def _box_path(composite: Composite) -> list[Block]:
    notation = MethodNotation(composite.problem)
    pieces = [piece for piece in composite.pieces if not piece.is_quadratic]
    arguments, slopes = _each(notation, "u r e arg", pieces), _each(notation, "s g q slope", pieces)
    weights, mu = _each(notation, "d h k weight", pieces), notation.new("mu nu kappa gap")
    bounds, central, rates = [], [], []
    for piece, u, y, d in zip(pieces, arguments, slopes, weights, strict=True):
        box = composite.box(piece)
        assert box
        ends = [
            (sign, end) for sign, end in ((1, box.lower), (-1, box.upper)) if not end.is_infinite
        ]
        bounds += [Relation(y, ">=" if sign > 0 else "<=", end) for sign, end in ends]
        rooms = [(sign, sign * (y - end)) for sign, end in ends]
        central.append((u, "=", [box.curvature * y, *(-sign * mu / room for sign, room in rooms)]))
        rates.append((1 / d, "=", [box.curvature, *(mu / room**2 for _, room in rooms)]))
    triples = list(zip(pieces, arguments, slopes, strict=True))
    defined = (notation.printer.statement(u, "=", piece.argument) for piece, u, _ in triples)
    y, u, d = (notation.inline(each[0], vector=False) for each in (slopes, arguments, weights))
    return [
        tell("coupled.boxes", y=y, u=u),
        Conditions((*defined, *notation.printer.relations(bounds))),
        tell("coupled.box_stationarity"),
        _stationarity(notation, composite, zip(pieces, slopes, strict=True)),
        tell("coupled.barrier", mu=notation.inline(mu)),
        notation.lines(*central, vector=False),
        tell("coupled.linearised", change=row("Delta", y, "=", d, "Delta", u)),
        notation.lines(*rates, vector=False),
        tell("coupled.banded", mu=notation.inline(mu)),
    ]


def _block_ascent(found: Scalings) -> list[Block]:
    notation, marginals = MethodNotation(found.composite.problem), found.marginals
    kernel = notation.new("K G M kernel", *indices_of(found.entry))
    names = ["u p r left", "v q s right"]
    scales = [
        notation.new(
            names[k] if len(marginals) == 2 else names[0],
            *indices_of(each.multiplier),
            label=str(k + 1) if len(marginals) > 2 else "",
        )
        for k, each in enumerate(marginals)
    ]
    pairs = list(zip(marginals, scales, strict=True))
    updates = []
    for each, scale in pairs:
        sums = total(kernel * Mul(*scales) / scale, *each.summed)
        ratio = exp(each.log_target) / sums
        own = notation.printer.statement(
            scale, "<-", ratio ** (1 / (1 + each.softness)), vector=False
        )
        updates.append(own)
    is_plain = len(marginals) == len(indices_of(found.entry)) == 2
    is_plain = is_plain and not any(each.signed or each.softness for each in marginals)
    clipped = [
        tell("coupled.clipped", scale=notation.inline(s, vector=False))
        for m, s in pairs
        if m.signed
    ]
    return [
        tell("coupled.factors"),
        notation.lines(
            (found.entry, "=", kernel * Mul(*scales)),
            (kernel, "=", exp(found.exponent)),
            *((scale, "=", exp(each.rate * each.multiplier)) for each, scale in pairs),
            vector=False,
        ),
        tell("coupled.scalings"),
        Conditions(tuple(updates)),
        *clipped,
        tell("coupled.sweeps", "plain" if is_plain else "other"),
    ]


def _score_loss(notation: MethodNotation, found: ScoreMatrix) -> tuple[list[Block], Expr]:
    """The loss's derivatives, and the gradient's entry."""
    grid: tuple[Index, ...] = (found.row, found.task)
    loss, weight = found.loss, found.unknowns[0]
    assert loss.atom
    score, share = notation.new("u s t score", *grid), notation.new("p q pi share", *grid)
    change, image = notation.new("d e delta change", *grid), notation.new("h c r image", *grid)
    argument = notation.new("z v a arg", *grid)
    atom = loss.atom.on(argument)
    _, second, coupling = derivatives(atom, notation.new("f l phi value", found.row), share)
    scale = loss.weight * found.factor
    along = total(found.factor * share * change, found.task)
    gradient = notation.new("G g Gamma grad", *indices_of(weight))
    terms = [
        total(scale * share * found.matrix, found.row),
        found.ridge(weight) * weight,
        derivative(found.composite.linear, weight),
    ]
    blocks: list[Block] = [
        tell(
            "coupled.scores",
            u=notation.inline(score, vector=False),
            z=notation.inline(argument, vector=False),
            p=notation.inline(share, vector=False),
        ),
        notation.lines(
            (score, "=", found.score),
            (argument, "=", found.factor * score + found.rest),
            (share, "=", (atom.slopes() or ())[0]),
            vector=False,
        ),
        tell(
            "coupled.score_derivatives",
            d=notation.inline(change, vector=False),
            h=notation.inline(image, vector=False),
        ),
        notation.lines(
            (gradient, "=", terms),
            (image, "=", [scale * found.factor * second * change, scale * coupling * along]),
            vector=False,
        ),
    ]
    return blocks, gradient


def _kronecker_newton(found: ScoreMatrix) -> list[Block]:
    notation = MethodNotation(found.composite.problem)
    blocks, gradient = _score_loss(notation, found)
    w, g = (notation.printer.symbol(base_of(each).name) for each in (found.unknowns[0], gradient))
    hessian, t = (notation.inline(notation.new(each)) for each in ("H B Hess", "t eta s step"))
    rule = Equation(row(w, "<-", w, "-", t, script(hessian, sup=-1), g))
    return [*blocks, tell("coupled.newton", H=hessian, t=t), rule, tell("coupled.kronecker")]


def _block_working_set(found: ScoreMatrix) -> list[Block]:
    notation, penalty, weight = (
        MethodNotation(found.composite.problem),
        found.penalty,
        found.unknowns[0],
    )
    assert penalty and penalty.atom
    blocks, gradient = _score_loss(notation, found)
    is_whole = isinstance(penalty.atom, Spectral)
    step = notation.new("t eta s step", *(() if is_whole else (found.column,)))
    point = notation.new("V v Z point", *indices_of(weight))
    atom = found.penalty_on(point)
    return [
        *blocks,
        tell("coupled.proximal_step", t=notation.inline(step, vector=False)),
        notation.lines((point, "=", [weight, -step * gradient]), vector=False),
        *_proximal(notation, atom, step * found.weight_of(penalty, weight), weight),
        tell("coupled.working_set", "whole" if is_whole else "other"),
    ]


COUPLED_RULES: dict[str, Callable[[Any], list[Block]]] = {
    "admm": _admm,
    "box_path": _box_path,
    "block_ascent": _block_ascent,
    "kronecker_newton": _kronecker_newton,
    "block_working_set": _block_working_set,
}

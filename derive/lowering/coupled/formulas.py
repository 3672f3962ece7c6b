"""A coupled problem's algorithm as a method, with the formulas of its structure."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from sympy import Expr, S, Symbol, Tuple

from derive.algebra import Index, base_of, derivative, entry, free_indices, uses
from derive.atoms import Atom, Form, QuadraticForm, Scope, Term
from derive.atoms.spectral import Spectral
from derive.duality.linear import indices_of, renamed
from derive.duality.results import Derivation
from derive.lowering.arrays import laid_out, lower, shape_of
from derive.lowering.citing import cite
from derive.lowering.coupled.choice import KINDS, Choice
from derive.lowering.coupled.composite import Composite, Piece, derivatives
from derive.lowering.coupled.marginals import Scalings
from derive.lowering.coupled.scores import ScoreMatrix
from derive.lowering.forms import form_tensor
from derive_numeric import program
from derive_numeric.assembly import render
from derive_numeric.printing import identifier
from derive_numeric.program import Array, call, keyword, name, word
from derive_numeric.specification import ArrayFunction, Method, Step, needed_steps

Lowered = tuple[list[ArrayFunction], dict[str, Any]]  # the formulas, and what the template needs


def lower_method(derivation: Derivation, choice: Choice, sparse: Sequence[str]) -> Method:
    """`sparse` are the variables whose small entries are likely zeros."""
    template, lower_formulas = _LOWERINGS[choice.function]
    formulas, context = lower_formulas(derivation, choice)
    source = render(f"{template}.py.j2", choice=choice, sparse=sparse, **context)
    return Method(
        KINDS[choice.function], choice.reason, f"by_{choice.function}", source, tuple(formulas)
    )


def _entry(composite: Composite, stem: str, indices: Sequence[Index]) -> Expr:
    return entry(Symbol(composite.free_name(stem)), *indices)


def _names(*entries: Expr) -> tuple[str, ...]:
    return tuple(base_of(each).name for each in entries)


def _value(composite: Composite, term: Term, indices: Sequence[Index] = ()) -> Array:
    scope = Scope(frozenset([base_of(term.atom.u)]), composite.problem.facts)
    return laid_out(form_tensor(Form(S.Zero, (term,)), scope), indices, full=False)


def _prox(
    composite: Composite, title: str, atom: Atom, indices: Sequence[Index], c: Expr
) -> tuple[ArrayFunction, str]:
    """A formula, and the function that makes the proximal map of c times the atom of it."""
    v = _entry(composite, "v", indices)
    doc, lifting = f"The proximal map of c times the {atom.name}.", ""
    if isinstance(atom, Spectral):
        doc = f"{doc[:-1]}, on the {'eigenvalues' if atom.symmetric else 'singular values'} v."
        lifting = "OnEigenvalues" if atom.symmetric else "on_singular_values"
        indices, c = atom.inner[1:], base_of(c)
        v = _entry(composite, "v", indices)
        atom = atom.on_values(v, indices[-1])
    if (prox := atom.on(v).prox(c)) is not None:
        return ArrayFunction(title, doc, lower(prox, indices, full=False), _names(v, c)), lifting
    slope = _entry(composite, "p", indices)
    first, second, _ = derivatives(atom.on(v), Symbol("(value)"), slope)
    result = tuple(lower(c * each, indices, full=False) for each in (slope, second))
    steps = (Step(base_of(slope).name, lower(first, indices, full=False)),)
    doc = f"The first two derivatives of c times the {atom.name}."
    return ArrayFunction(title, doc, result, _names(v, c), steps=steps), "by_root"


def _composite(derivation: Derivation, choice: Choice) -> Lowered:
    composite = choice.structure
    assert isinstance(composite, Composite)
    problem = composite.problem
    formulas: list[ArrayFunction] = []
    steps = [Step("", word("model = Composite()"))]
    named = {"#model": word("model")}
    for variable in composite.variables:
        # The variable's own proximal map keeps it symmetric.
        is_kept = choice.function == "admm" and composite.own
        kind = "symmetric" if problem.quantities[variable].structure and not is_kept else "variable"
        steps.append(Step(variable, call(f"model.{kind}", *shape_of(problem.indices(variable)))))
        named[variable] = name(variable)
    if composite.linear != 0:
        steps.append(Step("", call("model.minimise", lower(composite.linear))))
    for piece in composite.pieces:
        argument, atom = lower(piece.argument, piece.indices), piece.atom
        if isinstance(atom, QuadraticForm):
            matrix = lower(piece.weight * atom.parameters[0], atom.inner)
            added = call("model.add_quadratic", matrix, argument)
        elif piece.is_quadratic:
            added = call("model.add_squares", lower(piece.weight, piece.indices, False), argument)
        elif choice.function == "box_path":
            box = composite.box(piece)
            assert box
            parts = (lower(x, piece.indices, False) for x in (box.curvature, box.lower, box.upper))
            given = map(keyword, ("curvature", "lower", "upper"), parts)
            added = call("model.add_box", argument, *given)
        else:
            added = call(
                "model.add_own" if piece is composite.own else "model.add",
                argument,
                *_proximal(composite, piece, formulas),
            )
        steps.append(Step(piece.multiplier, added, f"The {atom.name}." if atom else ""))
        if piece.multiplier:
            own = name(piece.multiplier)
            named[piece.multiplier] = own if piece.sign > 0 else program.negate(own)
    stays = derivation.dual.variables if derivation.dual else ()
    for each in (each for each in derivation.split.definitions if each.name in stays):
        named[each.name] = lower(each.value, indices_of(each.target))
    doc = f"The problem{cite(derivation, 'problem')} as simple functions of affine arguments"
    doc += ", each by its conjugate." if choice.function == "box_path" else "."
    return [*formulas, ArrayFunction("composite_model", doc, named, steps=tuple(steps))], {}


def _proximal(composite: Composite, piece: Piece, formulas: list[ArrayFunction]) -> Iterator[Array]:
    """The arguments that give a piece its proximal map, whose formula joins `formulas`."""
    if piece.atom is None:
        yield word(f"onto_{piece.cone}")
        return
    varying = [i for i in piece.indices if uses(piece.weight, [i])]
    if varying and isinstance(piece.atom, Spectral):
        varying = list(piece.atom.outer)
    title, c = f"proximal_map_{len(formulas) + 1}", _entry(composite, "c", varying)
    formula, lifting = _prox(composite, title, piece.atom, piece.indices, c)
    formulas.append(formula)
    bound = [keyword(identifier(each), name(each)) for each in formula.parameters[2:]]
    prox = call("partial", word(title), *bound) if bound else word(title)
    yield call(lifting, prox) if lifting else prox
    if piece.weight != 1:
        yield keyword("weight", lower(piece.weight, varying))
    if piece.atom.primitive == "norm":
        yield keyword("keeps_zeros", program.literal(True))


def _scalings(derivation: Derivation, choice: Choice) -> Lowered:
    found = choice.structure
    assert isinstance(found, Scalings)
    indices, (array,), table = indices_of(found.entry), _names(found.entry), {}
    for each in found.marginals:
        kept = tuple(i for i in indices if i not in each.summed)
        axes = program.literal(tuple(map(indices.index, each.summed)))
        given = [
            keyword("rate", lower(each.rate)),
            keyword("log_target", lower(each.log_target, kept)),
        ]
        if each.softness != 0:
            given.append(keyword("softness", lower(each.softness)))
        if each.signed:
            given.append(keyword("signed", program.literal(True)))
        table[base_of(each.multiplier).name] = call("Marginal", axes, *given)
    cited = cite(derivation, f"recovery:{array}")
    doc = f"The logarithm of {array}{cited} where all multipliers are zero."
    exponent = lower(found.exponent, indices)
    if exponent.op not in ("add", "negate", "multiply", "divide"):  # the method overwrites it
        exponent = call("np.array", exponent, shape=exponent.shape)
    formulas = [ArrayFunction("exponent", doc, exponent)]
    formulas.append(
        ArrayFunction("array_shape", f"The shape of {array}.", tuple(shape_of(indices)))
    )
    doc = f"For each multiplier, the sums of {array} that its maximum of the dual sets."
    formulas.append(ArrayFunction("marginals", doc, table))
    if found.idle:
        zeros = {piece.multiplier: lower(S.Zero, piece.indices) for piece in found.idle}
        formulas.append(ArrayFunction("idle_multipliers", f"{array} is positive anyway.", zeros))
    return formulas, {"array": array, "idle": bool(found.idle)}


def _scores(derivation: Derivation, choice: Choice) -> Lowered:
    found = choice.structure
    assert isinstance(found, ScoreMatrix)
    composite, loss, weight = found.composite, found.loss, found.unknowns[0]
    grid, across = (found.task, found.row), (found.column, found.task)
    assert loss.atom
    score, argument, slope = (_entry(composite, stem, grid) for stem in "uzp")
    atom = loss.atom.on(argument)
    outer = tuple(i for i in grid if i not in atom.inner)
    value = _entry(composite, "f", outer)
    first, second, coupling = derivatives(atom, value, slope)
    steps = (
        Step(base_of(argument).name, lower(found.factor * score + found.rest, grid, False)),
        Step(base_of(value).name, _value(composite, Term(S.One, atom), outer)),
        Step(base_of(slope).name, lower(first, grid, False)),
    )
    scale = loss.weight * found.factor
    parts = [scale * slope, scale * found.factor * second]
    parts += [scale * coupling, found.factor * slope] if atom.inner else []
    total = program.reduce("sum", lower(loss.weight * value, outer), range(len(outer)))
    doc = (
        f"The loss in the objective{cite(derivation, 'problem')} at the scores, which have a "
        "column for each sample; its slopes; and its Hessian in the parts of `ScoreLoss`."
    )
    result = (total, *(lower(part, grid, full=False) for part in parts))
    formulas = [ArrayFunction("score_loss", doc, result, _names(score), steps=steps)]

    axes = [across, (found.task,)]
    pairs = list(zip(found.unknowns, axes, strict=False))
    ridges = [lower(found.ridge(each), own) for each, own in pairs]
    doc = "For the weights, a feature to a row, and for any offsets: the terms {}."
    formulas.append(ArrayFunction("ridges", doc.format("ridge t^2 / 2"), ridges))
    costs = [lower(derivative(composite.linear, each), own) for each, own in pairs]
    formulas.append(ArrayFunction("linear_costs", doc.format("cost t"), costs))
    matrix = lower(found.matrix, (found.row, found.column))
    doc = f"The matrix whose rows multiply {base_of(weight)}."
    if matrix.op != "name":
        formulas.append(ArrayFunction("data_matrix", doc, matrix))

    theta, gradient = (_entry(composite, stem, across) for stem in ("theta", "g"))
    offset = _entry(composite, "offset", (found.task,))
    named = {base_of(weight).name: lower(theta, indices_of(weight))}
    named |= {base_of(each).name: lower(offset, (found.task,)) for each in found.unknowns[1:]}
    if loss.multiplier:
        named[loss.multiplier] = lower(loss.sign * loss.weight * slope, loss.indices)
    lifting = ""
    if penalty := found.penalty:
        more, lifting = _penalty(found, penalty)
        formulas += more
        if penalty.multiplier:
            order = renamed(
                Tuple(*penalty.indices), indices_of(penalty.argument), indices_of(weight)
            )
            named[penalty.multiplier] = lower(-penalty.sign * gradient, tuple(order))
    doc = "The variables, and the multipliers by stationarity, from a point of the method."
    leading = _names(theta, offset, score, gradient)
    formulas.append(
        ArrayFunction(
            "named_values", doc, named, leading, steps=needed_steps(steps, named.values())
        )
    )
    starts = [(base_of(each).name, indices_of(each) != own) for each, own in pairs]
    return formulas, {
        "starts": starts,
        "lifting": lifting,
        "matrix": matrix.detail if matrix.op == "name" else "",
    }


def _penalty(found: ScoreMatrix, penalty: Piece) -> tuple[list[ArrayFunction], str]:
    composite, across = found.composite, (found.column, found.task)
    weight = found.weight_of(penalty, found.unknowns[0])
    atom = found.penalty_on(_entry(composite, "v", across))
    is_whole = isinstance(atom, Spectral)
    varying = () if is_whole else across[: 1 + (found.task in free_indices(weight))]
    c = _entry(composite, "c", varying)
    prox, lifting = _prox(composite, "proximal_map", atom, across, c)
    value = _value(composite, Term(c, atom, atom.outer))
    return [
        ArrayFunction(
            "penalty_weights", f"The weights c of the {atom.name}.", lower(weight, varying)
        ),
        ArrayFunction("penalty_value", "The penalty of the weights v.", value, _names(atom.u, c)),
        prox,
    ], lifting


_LOWERINGS: dict[str, tuple[str, Callable[[Derivation, Choice], Lowered]]] = {
    "kronecker_newton": ("scores", _scores),
    "block_working_set": ("scores", _scores),
    "block_ascent": ("block_ascent", _scalings),
    "box_path": ("composite", _composite),
    "admm": ("composite", _composite),
}

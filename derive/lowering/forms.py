"""Objectives and constraints through their atoms, which gives CVXPY programs it accepts as convex
and solvers formulas that hold at the ends of their domains."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction

from sympy import Add, Expr

from derive.algebra import Index, Relation
from derive.atoms import Atom, Form, Scope, Term, analyse
from derive.duality.convexity import scope_of
from derive.lowering.arrays import (
    applied,
    factors_of,
    laid_out,
    largest,
    lower,
    over_all,
    shape_of,
    summed,
    tensor,
)
from derive.lowering.tensors import Tensor, entrywise, product, sum_of
from derive.problem import Problem
from derive_numeric import program
from derive_numeric.program import Array


def lower_convex(expr: Expr, indices: Sequence[Index], scope: Scope, full: bool = True) -> Array:
    return laid_out(convex_tensor(expr, scope), indices, full)


def convex_tensor(expr: Expr, scope: Scope) -> Tensor:
    return tensor(expr) if scope.affine(expr) else form_tensor(analyse(expr, scope), scope)


def form_tensor(form: Form, scope: Scope) -> Tensor:
    parts = [tensor(part) for part in Add.make_args(form.affine)]
    return sum_of([*parts, *(_term(term, scope) for term in form.terms)])


def _term(term: Term, scope: Scope) -> Tensor:
    atom = term.atom
    if atom.primitive == "quad_form":
        return _quadratic_form(term, scope)
    if atom.primitive == "call":
        value = tensor(atom.value())
    elif atom.primitive in _CALLS:
        value = _call(atom, scope)
    else:
        operands = [convex_tensor(part, scope) for part in atom.operands + atom.parameters]
        value = _PRIMITIVES[atom.primitive](atom, *operands)
    weight, sign = (term.weight, 1) if term.weight.as_coeff_Mul()[0] > 0 else (-term.weight, -1)
    total = summed([*factors_of(weight), value], term.indices)
    return total if sign > 0 else _negated(total)


def _call(atom: Atom, scope: Scope) -> Tensor:
    """Its function gets each operand's own axes last, and then the exponent, if there is one."""
    family, args = atom.outer, []
    for k, operand in enumerate(atom.operands):
        inner = atom.inner if k in atom.symmetric else atom.inner_of(operand)
        args.append(lower_convex(operand, (*family, *inner), scope))
        if atom.primitive == "norm_p" and inner[1:]:
            args[-1] = program.call("merged_axes", args[-1], program.number(Fraction(len(inner))))
    args += map(lower, atom.parameters[:1])
    value = Tensor(program.call(_CALLS[atom.primitive], *args, shape=shape_of(family)), family)
    is_concave = atom.primitive.startswith("neg_") or atom.parameters[1:] == (0,)
    return _negated(value) if is_concave else value


def _quadratic_form(term: Term, scope: Scope) -> Tensor:
    atom = term.atom
    if atom.outer:
        return _term(atom.as_squares(term), scope)  # type: ignore[attr-defined]
    vector, matrix = lower(atom.u, atom.inner[:1]), lower(atom.parameters[0], atom.inner)
    value = Tensor(program.quadratic_form(vector, matrix))
    return summed([*factors_of(term.weight), value], term.indices)


def _negated(value: Tensor) -> Tensor:
    return entrywise(program.negate, value)


def _square(value: Tensor) -> Tensor:
    return entrywise(program.power, value, Tensor(program.TWO))


def _positive_part(value: Tensor) -> Tensor:
    return applied("maximum", Tensor(program.ZERO), value)


def _relative_entropy(atom: Atom, u: Tensor, t: Tensor) -> Tensor:
    return applied("xlogx", u) if t.array == program.ONE else applied("relative_entropy", u, t)


def _quad_over_lin(atom: Atom, u: Tensor, t: Tensor) -> Tensor:
    return applied("quad_over_lin", over_all("norm", u, atom.inner) if atom.inner else u, t)


def _in_parts(reduction: str, join: str) -> Callable[..., Tensor]:
    """A reduction over several operands: of each over its own indices, and then of the results."""

    def build(atom: Atom, *operands: Tensor) -> Tensor:
        pairs = zip(operands, map(atom.inner_of, atom.operands), strict=True)
        value, *others = (over_all(reduction, u, inner) if inner else u for u, inner in pairs)
        for other in others:
            value = applied(join, value, other)
        return value if others or atom.inner else over_all(reduction, value, ())

    return build


def _same(op: str) -> Callable[..., Tensor]:
    return lambda atom, *operands: applied(op, *operands)


def _opposite(op: str) -> Callable[..., Tensor]:
    return lambda atom, *operands: _negated(applied(op, *operands))


_CALLS = {
    **{op: op for op in ("abs_power", "power_perspective", "trace_inverse", "matrix_fraction")},
    **{f"neg_{op}": op for op in ("log_det", "log_det_perspective", "root_det", "trace_root")},
    "neg_trace_root_perspective": "trace_root_perspective",
    "neg_mean_of_entries": "mean_of_entries",
    "signed_power": "nonnegative_power",
    "norm_p": "p_norm",
}
_PRIMITIVES: dict[str, Callable[..., Tensor]] = {
    **{op: _same(op) for op in ("abs", "exp", "logistic", "huber", "nonzero", "exp_perspective")},
    "neg_log": _opposite("log"),
    "neg_sqrt": _opposite("sqrt"),
    "neg_geo_mean": _opposite("geometric_mean"),
    "inv_pos": lambda atom, u: entrywise(program.power, u, Tensor(program.number(-1))),
    "square": lambda atom, u: _square(u),
    "pos": lambda atom, u: _positive_part(u),
    "pos_square": lambda atom, u: _square(_positive_part(u)),
    "pinball": lambda atom, u, low, high: largest(product([high, u]), product([low, u])),
    "maximum": lambda atom, *operands: largest(*operands),
    "max": lambda atom, u: over_all("max", u, atom.inner),
    "norm_inf": lambda atom, u: over_all("max", applied("abs", u), atom.inner),
    "norm": _in_parts("norm", "hypot"),
    "log_sum_exp": _in_parts("logsumexp", "logaddexp"),
    "rel_entr": _relative_entropy,
    "quad_over_lin": _quad_over_lin,
}


def atoms_in(expr: Expr, scope: Scope) -> Iterator[Atom]:
    """Every atom, those inside operands too."""
    for term in () if scope.affine(expr) else analyse(expr, scope).terms:
        yield term.atom
        for operand in term.atom.operands:
            yield from atoms_in(operand, scope)


def domains(problem: Problem) -> list[Relation]:
    """What the variables must satisfy for the problem's functions to be finite."""
    scope = scope_of(problem)
    parts = [problem.objective, *(constraint.residual for constraint in problem.constraints)]
    found = (each for part in parts for atom in atoms_in(part, scope) for each in atom.domain())
    return [each for each in found if scope.varies(each.residual)]

"""What a problem learns from: one data matrix, one target, and scalars."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from sympy import Symbol

from derive.algebra import (
    Entry,
    assignment,
    canonical,
    equal,
    free_indices,
    mentions,
    substitute,
    total,
)
from derive.duality.results import Derivation, Score
from derive.errors import InputError
from derive.lowering import solver_source
from derive.lowering.inputs import free_sizes, undeclared_labels, used_data
from derive.lowering.scoring import affine_parts, score_of
from derive.problem import Quantity
from derive_numeric.assembly import KERNEL_OPTIONS, argument

# Two labels as two numbers; a class as its position, or as a row of such numbers; or real values.
Coding = Literal["pair", "position", "indicator", "value", "values"]
# The target is compared with the score itself, or with this function of it; or it is no such thing.
Link = Literal["identity", "exp", "logistic", ""]


@dataclass(frozen=True)
class Task:
    """All that an estimator needs. It is plain data, so it travels to other processes."""

    source: str  # of the solver
    matrix: str  # this and the other names are keywords of `solve`
    target: str
    coding: Coding
    codes: tuple[float, float]  # what stands for "no" and for "yes"
    link: Link
    classes: str  # the size that counts them, if the data do not show it
    defaults: tuple[tuple[str, float | None], ...]
    is_pairwise: bool  # the matrix is a Gram matrix

    @property
    def classifies(self) -> bool:
        return self.coding in ("pair", "position", "indicator")


def task_of(derivation: Derivation) -> Task:
    """Raises `InputError` unless the problem has one data matrix and one target."""
    problem, score = derivation.problem, score_of(derivation)
    if score is None or problem.having("function"):
        raise _unfit("the rows of its data do not enter through scores, such as w·x + b")
    data = used_data(problem)
    arrays = [each for each in data if each.axes and each.name != score.data]
    if len(arrays) != 1 or arrays[0].axes[0] != score.row.range:
        names = ", ".join(each.name for each in arrays) or "none"
        raise _unfit(
            f"beside {score.data} it must have just one array, the target, and has {names}"
        )
    (target,) = arrays
    tasks = [index.range for index in free_indices(score.value) if index != score.row]
    coding = _coding(derivation, target)
    if (coding == "position" or bool(target.axes[1:])) != bool(tasks) or target.axes[1:] not in (
        (),
        (*tasks,),
    ):
        raise _unfit(f"the target {target.name} does not match the scores of a row")
    link = _link(derivation, score, target)
    if not link and coding in ("value", "values"):
        raise _unfit(f"it is not clear which function of the score predicts {target.name}")
    sizes = free_sizes(problem)
    classes = str(tasks[0].size) if coding == "position" and str(tasks[0].size) in sizes else ""
    scalars = [each.name for each in data if not each.axes] + [s for s in sizes if s != classes]
    defaults = dict.fromkeys(map(argument, scalars)) | KERNEL_OPTIONS.get(problem.kernel, {})
    low, high = sorted(map(float, target.members)) if len(target.members) == 2 else (-1.0, 1.0)
    codes = (0.0, 1.0) if coding == "indicator" and not target.members else (low, high)
    return Task(
        solver_source(derivation),
        argument(score.data),
        argument(target.name),
        coding,
        codes,
        link,
        classes and argument(classes),
        tuple(defaults.items()),
        problem.kernel == "precomputed",
    )


def _unfit(reason: str) -> InputError:
    return InputError(f"this problem has no estimator: {reason}", hint="Use `solve`.")


def _coding(derivation: Derivation, target: Quantity) -> Coding:
    problem = derivation.problem
    if target.encoding == "position":
        return "position"
    if target.axes[1:]:
        is_share = any(term.atom.primitive == "log_sum_exp" for term in derivation.objective.terms)
        return "indicator" if len(target.members) == 2 or is_share else "values"
    return (
        "pair" if len(target.members) == 2 or target.name in undeclared_labels(problem) else "value"
    )


def _link(derivation: Derivation, score: Score, target: Quantity) -> Link:
    problem, value = derivation.problem, score.value
    indices = (score.row, *(index for index in free_indices(value) if index != score.row))
    if len(indices) != len(target.axes) or target.encoding:
        return ""
    wholes = (problem.objective, *(each.residual for each in problem.constraints))
    parts = [p for w in wholes for p in affine_parts(w, problem) if mentions(p, [target.symbol])]
    entry, matrix = Entry(target.symbol, *indices), [Symbol(score.data)]
    fitted = (
        canonical(substitute(part, assignment(entry, value)), problem.facts) for part in parts
    )
    if all(mentions(part, matrix) for part in parts) and not any(
        mentions(f, matrix) for f in fitted
    ):
        return "identity"
    # Under the loss f(score) - target * score, the best score has the slope f' = target.
    losses = [term for term in derivation.objective.terms if mentions(term.expr, matrix)]
    if len(losses) != 1 or losses[0].atom.primitive not in ("exp", "logistic") or parts[1:]:
        return ""
    (loss,), affine = losses, derivation.objective.affine
    if free_indices(loss.weight):
        return ""
    pairing = total(loss.weight * entry * value, *indices)
    is_own = equal(total(loss.atom.u, *loss.indices), total(value, *indices), problem.facts)
    is_own = is_own and not mentions(canonical(affine + pairing, problem.facts), matrix)
    return ("exp" if loss.atom.primitive == "exp" else "logistic") if is_own else ""

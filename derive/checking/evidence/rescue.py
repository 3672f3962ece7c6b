"""The facts under which a claim would hold. Some are so usual that they go without saying."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace

from derive.checking.evidence.trials import POSITIVE, Trial
from derive.evaluation.conditions import SIGNS
from derive.evaluation.functions import KINKS
from derive.evaluation.instances import Domain
from derive.messages import message
from derive.semantics.notes.facts import SQUARE, Traits, of_kind
from derive.semantics.notes.symbols import Key
from derive.semantics.notes.trees import literal
from derive.syntax.nodes import Chain, Name, Node, Piecewise, Reduce, args_of, is_op, walk

SYMBOLS = 8  # for which facts are tried


@dataclass(frozen=True)
class Rescue:
    words: str
    is_convention: bool
    latex: str | None = None
    traits: dict[Hashable, Traits] = field(default_factory=dict)
    is_likely: bool = True  # likelier than a slip that explains the failure as well


def narrowed(trial: Trial, domain: Domain) -> Rescue:
    """What it means that a claim holds on this domain only. Signs may be what it is about."""
    symbols, claim = trial.symbols, trial.claim
    is_inequality, is_open = claim.sign in SIGNS, not claim.words.is_universal
    if domain == Domain.WEIGHTS:
        numbers = [key for key in symbols.free if not key[1] and not symbols.traits(key).is_bounded]
        needed = next(
            (
                [k]
                for k in numbers
                if trial.test(trial.goals, {k: POSITIVE}, Domain.REAL).domain == Domain.REAL
            ),
            numbers,
        )
        latex = ", ".join(f"{symbols.free[key].spelling.latex} > 0" for key in needed)
        is_lone = len(symbols.free) == 1
        is_about_signs = bool(_under_kinks(trial) & set(needed))
        is_about_signs = is_about_signs and (is_lone or not set(needed) <= symbols.weights)
        is_open = is_open and not (is_about_signs and is_lone)
        is_weight = set(needed) <= symbols.weights or not is_inequality or len(symbols.free) > 2
        return Rescue(latex, is_open and is_weight and not is_about_signs, latex, is_likely=is_open)
    is_smooth = not is_inequality and not _under_kinks(trial)
    exponents = (args_of(each, "^")[1] for each in symbols.parts if is_op(each, "^"))
    has_roots = any(not (literal(each) or 0.5).is_integer() for each in exponents)
    has_domain = has_roots or symbols.has("log", "ln", "sqrt")
    key = "checking.all_positive" if domain == Domain.POSITIVE else "checking.all_unit"
    is_declared = any(symbols.traits(key).is_real for key in symbols.free)
    is_likely = is_open and not is_declared and claim.sign != "approx"
    is_likely = is_likely and not symbols.optimised  # a few sampled points may agree by chance
    return Rescue(message(key), is_open and is_smooth and has_domain, is_likely=is_likely)


def _under_kinks(trial: Trial) -> set[Key]:
    kinks = (e for e in trial.symbols.parts if is_op(e, *KINKS) or isinstance(e, Piecewise))
    return trial.symbols.behind(*(each for each in kinks if not _is_determinant(each, trial)))


def _is_determinant(node: Node, trial: Trial) -> bool:
    return any(isinstance(e, Name) and trial.symbols.key(e)[1] > 1 for e in args_of(node, "|"))


def rescues(trial: Trial) -> Iterator[Rescue]:
    """A convention never overrides the text: "for any A", or a declaration."""
    symbols, table, sizes = trial.symbols, trial.compiler.table, trial.compiler.sizes
    if trial.claim.words.is_universal or trial.obligation.role == "lagrangian":
        return
    free = {k: n for k, n in symbols.free.items() if k in table and not symbols.traits(k).kinds}
    free = {k: n for k, n in free.items() if not symbols.traits(k).members}
    labels = _labels(trial)
    has_logarithm = symbols.has("log", "ln")  # as a cross-entropy has
    if trial.is_moved and trial.obligation.role != "identity":
        for key in [
            k
            for k in free
            if k in labels
            and k[1] == 1
            and trial.obligation.variables
            and free[k].name not in trial.obligation.variables
            and _scales_a_score(k, trial)
        ][:1]:
            yield replace(next(_of_one_symbol(key, free[key], False, False)), is_convention=True)
        return
    whole = {symbols.key(use) for use in symbols.uses if not use.subscripts}
    squares = [k for k in free if k in whole and k[1] > 1 and sizes.are_equal(*table[k].axes[-2:])]
    for own in dict.fromkeys(filter(None, [tuple(trial.forms), tuple(squares)])):
        for kind, fact in ("symmetric", "{0} = {0}^T"), ("definite", r"{0} \succ 0"):
            latex = ", ".join(fact.format(free[key].spelling.latex) for key in own if key in free)
            traits: dict[Hashable, Traits] = dict.fromkeys(own, of_kind(kind))
            is_likely = _may_be_symmetric(set(own), trial)
            yield Rescue(latex, list(own) == trial.forms, latex, traits, is_likely)
    for key in list(free)[:SYMBOLS]:
        for each in _of_one_symbol(key, free[key], key in labels and has_logarithm, key in squares):
            is_label = key in labels and "labels" in trial.claim.words.passage
            is_of_labels = any(t.members or "one-hot" in t.kinds for t in each.traits.values())
            if any("orthonormal" in traits.kinds for traits in each.traits.values()):
                each = replace(
                    each,
                    is_likely=bool({"orthogonal", "decomposition"} & trial.claim.words.passage),
                )
            yield replace(each, is_likely=is_label) if is_of_labels else each


def _may_be_symmetric(matrices: set[Key], trial: Trial) -> bool:
    """Whether words that were not understood may have said so."""
    symbols, claim = trial.symbols, trial.claim
    if claim.block.parsed.remarks:
        return True
    if matrices & symbols.transposed:
        return False
    is_said_of_another = any(symbols.traits(key).kinds & SQUARE for key in symbols.free)
    if matrices <= trial.compiler.forms or is_said_of_another:
        return matrices <= trial.compiler.forms
    is_slope = claim.is_differentiation or trial.obligation.role == "update"
    is_plain_slope = is_slope and not matrices & trial.compiler.forms
    return not is_plain_slope and (len(matrices) == 1 or "symmetric" in claim.words.passage)


def _scales_a_score(key: Key, trial: Trial) -> bool:
    """Whether it multiplies more than a variable, as a label does and a price does not."""
    symbols, variables = trial.symbols, trial.obligation.variables
    for factors in (args_of(each, "*", "cdot", "odot") for each in symbols.parts):
        data = [each for each in factors if not (isinstance(each, Name) and each.name in variables)]
        if data[1:] and any(isinstance(each, Name) and symbols.key(each) == key for each in data):
            return True
    return False


def _labels(trial: Trial) -> set[Key]:
    """The numbers of each sample that are only factors, exponents, or compared with numbers."""
    symbols = trial.symbols
    places = [
        f for e in symbols.parts for f in args_of(e, "*", "cdot", "odot") or args_of(e, "^")[1:]
    ]
    places += [
        p
        for e in symbols.parts
        if isinstance(e, Piecewise | Reduce)
        for t in e.conditions
        for c in walk(t)
        if isinstance(c, Chain)
        for p in c.parts
    ]
    steps = symbols.context.notation.steps - symbols.bound  # these count no samples
    logarithms = {each for e in symbols.parts for each in args_of(e, "log", "ln")}
    names = [
        n
        for n in places
        if isinstance(n, Name) and n not in logarithms and not steps.intersection(n.indices)
    ]
    return {symbols.key(n) for n in names if symbols.key(n)[1] == len(symbols.form(n)[1])}


def _of_one_symbol(key: Key, use: Name, is_label: bool, is_square: bool) -> Iterator[Rescue]:
    typed = use.spelling.latex
    has_entries = bool(use.subscripts) and key[1] == len(use.subscripts)

    def rescue(latex: str, traits: Traits, is_convention: bool = False) -> Rescue:
        return Rescue(
            latex,
            is_convention,
            latex,
            {key: traits},
            is_likely=not traits.kinds & {"centred", "skew"},
        )

    if has_entries or not key[1]:
        entry = typed + ("_i" if key[1] == 1 else "")
        yield rescue(rf"{entry} \in \{{-1, 1\}}", Traits(members=(-1, 1)))
        yield rescue(rf"{entry} \in \{{0, 1\}}", Traits(members=(0, 1)), False)
    if key[1]:
        yield rescue(rf"\mathbf{{1}}^T {typed} = 1", of_kind("simplex"), is_label)
        yield Rescue(
            message("checking.one_hot", name=typed), is_label, None, {key: of_kind("one-hot")}
        )
        yield rescue(rf"\mathbf{{1}}^T {typed} = 0", of_kind("centred"))
        yield rescue(f"{typed}^T {typed} = {'I' if key[1] > 1 else 1}", of_kind("orthonormal"))
    if is_square:
        yield rescue(f"{typed} = -{typed}^T", of_kind("skew"))
        yield Rescue(
            message("checking.diagonal", name=typed), False, None, {key: of_kind("diagonal")}
        )

"""Which symbols are the variables: from the list under min, the words, and the problem's form."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from derive import messages
from derive.errors import InputError, Notice, Span
from derive.semantics import conventions
from derive.semantics.patterns.declarations import unprimed
from derive.semantics.patterns.usage import factors_in, sums_in, terms_of, values_in
from derive.semantics.roles.covers import (
    Part,
    ProblemForm,
    is_plain_name,
    objective_terms,
    parts_of,
    smallest_covers,
    value_names,
)
from derive.syntax.nodes import Chain, Name, Node, Op, Reduce, args_of, is_op, walk


@dataclass
class VariableHints:
    listed: Sequence[Name] = ()  # under min, or by an option
    exact: bool = False  # the user gave the list, so nothing is added to it
    worded: Sequence[str] = ()  # "the variables are"
    sought: Collection[str] = ()  # "we choose"
    data: Collection[str] = ()  # "given"; also sizes, indices and numbers written out
    declared: Collection[str] = ()
    are_under_min: bool = False  # the listed ones, rather than the parameters of a head J(w)


def choose_variables(
    evidence: VariableHints, objective: Node, constraints: Sequence[Node]
) -> tuple[list[str], list[Notice]]:
    """The names of the variables, and a warning for each guess."""
    form = ProblemForm(objective, constraints)
    found, warnings = _listed(evidence, form)
    if evidence.exact:
        return found, warnings
    if evidence.listed and not found and evidence.are_under_min:
        first = evidence.listed[0]
        raise InputError(f"the variable {first.name} does not occur in the problem", first.span)
    if not found:
        found = [name for name in evidence.worded if name in form.names]
        found = found if _fits(found, form) else []
    is_stated = bool(found)
    called = [a for each in walk(objective) for a in args_of(each, "call")[1:] if is_plain_name(a)]
    start = frozenset(found or (value_names(*called) - set(evidence.data)))
    parts = [
        replace(part, symbols=part.symbols - (set(evidence.data) - start))
        for part in parts_of(form, is_stated)
    ]
    parts.sort(key=lambda part: len(part.symbols))
    covers = smallest_covers(form, parts, start)
    if is_stated:
        # Where a list leaves a choice, what it leaves out stays data.
        chosen = frozenset.intersection(*covers) if covers else start
        chosen |= _offsets(chosen, form, evidence)
        for name in (name for name in form.names if name in chosen - start):
            why = next(
                (p.why for p in parts if name in p.symbols and not p.symbols & start), "offset"
            )
            message = messages.message("reading.unlisted", why, name=name)
            warnings.append(Notice(message, form.names[name].span))
        warnings += _unlisted_offsets(chosen, form, evidence)
    else:
        chosen, is_a_choice = _guessed(covers, form, evidence, parts)
        if is_a_choice:
            names = ", ".join(name for name in form.names if name in chosen)
            message = messages.message("reading.guessed", names=names)
            warnings.append(Notice(message, objective.span))
    return list(dict.fromkeys([*found, *(name for name in form.names if name in chosen)])), warnings


def _fits(worded: Sequence[str], form: ProblemForm) -> bool:
    """Words are doubted where they rule out the only symbol that a constraint bounds."""
    lone = (part.symbols for part in parts_of(form, has_list=False) if len(part.symbols) == 1)
    return all(
        name in worded or form.allows(worded, name) for (name,) in lone if name in form.bounded
    )


def _listed(evidence: VariableHints, form: ProblemForm) -> tuple[list[str], list[Notice]]:
    found, warnings = [], []
    for name in evidence.listed:
        family = [
            key
            for key, use in form.names.items()
            if replace(use.spelling, label="").name == name.name and key not in evidence.data
        ]
        is_whole = evidence.are_under_min and name.name.lower() in form.names
        if not family and name.name not in form.names and is_whole:
            family = [name.name.lower()]  # the W of w_1, ..., w_K
            message = messages.message("reading.family", name=name.name, family=family[0])
            warnings.append(Notice(message, name.span))
        found += [name.name] if name.name in form.names else family
        if name.name not in form.names and not family:
            if evidence.exact:
                raise InputError(
                    f"the variable {name.name} does not occur in the problem", name.span
                )
            warnings.append(Notice(messages.message("reading.absent", name=name.name), name.span))
    return list(dict.fromkeys(found)), warnings


def _usual(form: ProblemForm, evidence: VariableHints) -> list[str]:
    """The customary letters: w, θ or β, else α, else x."""
    names = [name for name in form.names.values() if name.name not in evidence.data]
    weights = [name for name in names if name.spelling.letter in conventions.WEIGHTS][:1]
    for letter in (*(name.spelling.letter for name in weights), *conventions.OTHER_VARIABLES):
        if family := [name for name in names if name.spelling.letter == letter]:
            return [name.name for name in family if name.name == letter] or [n.name for n in family]
    return []


def _guessed(
    covers: list[frozenset[str]], form: ProblemForm, evidence: VariableHints, parts: Sequence[Part]
) -> tuple[frozenset[str], bool]:
    """The set, and whether the letters had to choose it."""
    usual, sought = set(_usual(form, evidence)), set(evidence.sought)

    def best(sets: list[frozenset[str]], score: list[int]) -> list[frozenset[str]]:
        return [each for each, own in zip(sets, score, strict=True) if own == max(score)]

    covers = [each for each in covers if each]
    if not covers:
        hint = "List them under \\min, or give --variables."
        raise InputError("cannot tell which symbols are the variables", form.objective.span, hint)
    covers = best(covers, [len(each & sought) for each in covers])
    covers = best(covers, [sum(len(each & part.symbols) for part in parts) for each in covers])
    is_a_choice = len(covers) > 1
    covers = best(covers, [len(each & usual) for each in covers])
    mapped = value_names(*(factors_in(p)[-1] for p in form.products() if _is_matrix_product(p)))
    covers = best(covers, [len(each & mapped) for each in covers])
    if len(covers) > 1 and all(each - covers[0] <= sought >= covers[0] - each for each in covers):
        covers = covers[:1]  # the others are added below
    if len(covers) > 1:
        raise _ambiguous(covers, form, form.objective.span)
    (chosen,) = covers
    for product in form.products():  # in Ax - u, with u a variable, one of A and x is too
        own = value_names(product) - set(evidence.data)
        options = [name for name in form.names if name in own and form.allows(chosen, name)]
        if value_names(product) & chosen or not options or not _is_linear_map(product):
            continue
        if picked := [name for name in options if name in sought] or [
            n for n in options if n in usual
        ]:
            chosen, is_a_choice = chosen | {picked[0]}, is_a_choice or picked[0] not in sought
        elif not chosen & usual and len(own) > 1:
            raise _ambiguous([chosen | {options[-1]}, chosen], form, product.span)
    for name in (name for name in form.names if name in sought - set(evidence.data)):
        chosen |= {name} if form.allows(chosen, name) else set()
    offsets = _offsets(chosen, form, evidence) | _beside_weights(chosen, form, evidence)
    return chosen | offsets, is_a_choice or bool(offsets)


def _is_matrix_product(product: Node) -> bool:
    """Whether it is written as a matrix times a vector."""
    first, last = factors_in(product)[0], factors_in(product)[-1]
    return (
        is_plain_name(first)
        and is_plain_name(last)
        and min(value_names(first))[0].isupper()
        and min(value_names(last)).islower()
    )


def _is_linear_map(product: Node) -> bool:
    """Whether it is written like a matrix times a vector, or an inner product."""
    factors = [factor for factor in factors_in(product) if value_names(factor)]
    first = factors[0] if factors[1:] else None
    is_capital = isinstance(first, Name) and first.spelling.letter[0].isupper()
    return is_op(product, "inner") or is_capital or is_op(first, "T", "prime")


def _ambiguous(sets: Sequence[frozenset[str]], form: ProblemForm, span: Span) -> InputError:
    union = frozenset().union(*sets)
    sets = (
        [*sets[:3], union]
        if all(form.allows(union - {x}, x) for x in union) and union not in sets
        else sets
    )
    lists = [
        ", ".join(name.spelling.latex for key, name in form.names.items() if key in each)
        for each in sets[:4]
    ]
    options = " or ".join(f"--variables '{each}'" for each in lists)
    message = f"cannot tell which symbols are the variables: {' or '.join(lists)}"
    hint = f"List all of them under \\min, or by an option such as {options}."
    return InputError(message, span, hint)


def _added_to_a_product(chosen: Collection[str], form: ProblemForm) -> Iterator[Name]:
    """The b of w^T x + b and of y - Xw - b, but not that of Aw - b."""
    for node in (each for whole in (form.objective, *form.constraints) for each in walk(whole)):
        terms = terms_of(node) if is_op(node, "+") else []
        products = [t for t in terms if not isinstance(t, Name) and value_names(t) & set(chosen)]
        for term in terms if products else ():
            is_added = any(term is each for each in args_of(node, "+")[1:])
            is_indexed = any(name.subscripts for name in values_in(*products))
            if is_plain_name(term) and (is_added or is_indexed or len(terms) > 2):
                yield term  # type: ignore[misc]


def _offsets(chosen: Collection[str], form: ProblemForm, evidence: VariableHints) -> frozenset[str]:
    r"""The \beta_0 beside x^T \beta. In \beta - \beta_0 it is a fixed point instead."""
    points = {
        term.name
        for terms in sums_in([form.objective, *form.constraints])
        for term in terms
        if isinstance(term, Name)
        if any(is_plain_name(t) and value_names(t) == {term.spelling.letter} for t in terms)
    }
    return frozenset(
        name.name
        for name in _added_to_a_product(chosen, form)
        if name.spelling.label == "0" and name.spelling.letter in conventions.WEIGHTS
        if name.spelling.letter in chosen
        if name.name not in (*points, *evidence.data, *evidence.declared)
    )


def _beside_weights(
    chosen: Collection[str], form: ProblemForm, evidence: VariableHints
) -> frozenset[str]:
    if not any(form.names[name].spelling.letter in conventions.WEIGHTS for name in chosen):
        return frozenset()
    added = {name.name for name in _added_to_a_product(chosen, form)}
    added |= {
        name.name for t in objective_terms(form.objective) if isinstance(name := t, Name)
    } & value_names(*form.constraints)
    return frozenset(added & set(conventions.BESIDE_WEIGHTS)) - {*evidence.data, *chosen}


def _unlisted_offsets(
    chosen: Collection[str], form: ProblemForm, evidence: VariableHints
) -> list[Notice]:
    names = _beside_weights(chosen, form, evidence) - set(evidence.declared)
    return [
        Notice(messages.message("reading.unlisted", "data", name=name), form.names[name].span)
        for name in sorted(names)
    ]


def listed_names(items: Sequence[Node]) -> list[Name]:
    """The symbols of the items under min. Of `w_1, ..., w_K` that is w, and of `x >= 0` it is x."""
    found: list[Name] = []
    for item in items:
        if isinstance(item, Chain):
            is_first = item.ops[0] == "in" or len(item.parts) == 2
            sides = [
                side
                for side in (item.parts[:1] if is_first else item.parts[1:2])
                if value_names(side)
            ]
            found += listed_names(sides or item.parts[1:])
        elif isinstance(item, Reduce):
            found += [replace(name, subscripts=()) for name in listed_names([item.body])]
        elif isinstance(name := unprimed(item), Name):
            found.append(
                replace(name, subscripts=())
                if any(is_op(s, "slice") for s in name.subscripts)
                else name
            )
        elif isinstance(item, Op) and item.name in ("(", "{", "*", "pick", "^", "T"):
            found += listed_names(item.args[:1] if item.name in ("pick", "^", "T") else item.args)
    return found

"""Tell a call or an entry, f(x) or x(i), from a product."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, cast

from derive.semantics import conventions
from derive.semantics.notes import differentials
from derive.semantics.notes.notation import is_divergence, square_root, use_of
from derive.semantics.notes.probability import events, moments
from derive.semantics.notes.trees import (
    bare,
    has_derivative,
    has_op,
    literal,
    number,
    op,
    relation,
    replaced,
    respelled,
    symbols_in,
    unbracketed,
    with_blank,
)
from derive.semantics.patterns.usage import under_scripts, unscripted
from derive.syntax.nodes import (
    Chain,
    Derivative,
    Name,
    Node,
    Number,
    Op,
    Reduce,
    args_of,
    is_op,
    names_in,
    plain_letter,
    walk,
)

if TYPE_CHECKING:
    from derive.semantics.notes.desugaring import Desugarer


INDICATORS = ("I", "Ind", "delta", "chi")


def _without_data_sets(bracket: Op) -> Op:
    r"""`L(w; \{x_n, y_n\}_{n=1}^N)` is `L(w)`, and a family of parameters is its symbol."""

    def is_family(part: Node) -> bool:
        picks = (args_of(each, "pick") for each in (part, *args_of(part, "^")[:1]))
        return any(is_op(p[0], "{") and isinstance(p[1], Chain) for p in picks if p)

    arguments: list[Node] = []
    for k, part in enumerate(bracket.args):
        if is_family(part):
            arguments += [] if k else dict.fromkeys(map(bare, symbols_in(unscripted(part))))
        elif isinstance(part, Reduce) and part.name == "array" and isinstance(part.body, Name):
            arguments.append(bare(part.body))
        else:
            arguments.append(part)
    return replace(bracket, args=tuple(arguments))


def factors_of(desugarer: Desugarer, rest: list[Node]) -> list[Node]:
    found: list[Node] = []
    while rest:
        first = rest.pop(0)
        if rest and desugarer.varying and differentials.is_sign(first):
            body, *others = factors_of(desugarer, rest)
            whole = differentials.differential(body, [*map(desugarer.meaning, desugarer.varying)])
            return [*found, replace(whole, span=first.span.to(body.span)), *others]
        if rest and moments.takes_a_bar(unscripted(first)):
            rest[0] = _with_bar(rest[0])
        head, bracket = unscripted(first), unscripted(rest[0]) if rest else first
        if rest and (first, rest[0]) in desugarer.notation.applications:
            rest[0] = bracket = op("(", rest[0])  # the text has left out the brackets
        if rest and desugarer.notation.is_increment(first, rest[0]):
            rest[0] = _increment(first, rest[0])
            continue
        inside = args_of(bracket, "(", "[", "{") if rest else ()
        is_named = isinstance(head, Name) and head.name in INDICATORS
        is_sign = is_named or is_op(head, "ones") or literal(head) == 1
        if is_sign and inside and all(isinstance(each, Chain) for each in inside):
            continue
        if len(inside) == 1 and (slope := _slope_at(desugarer, first, inside[0], bracket)):
            found.append(_with_scripts(desugarer, rest.pop(0), slope))
            continue
        if isinstance(head, Name) and isinstance(bracket, Op) and inside:
            call = _call(desugarer, first, head, _without_data_sets(bracket), rest[0])
            if call:
                found.append(_with_scripts(desugarer, rest.pop(0), call))
                continue
        if inside and is_op(unbracketed(first), "odot") and r"\circ" in first.span.text:
            found.append(Op(first.span, "composition"))  # (f ∘ g)(x) is no product of entries
            continue
        if isinstance(first, Name) and rest and moments.is_operator(first):
            body = desugarer.product(Op(rest[0].span.to(rest[-1].span), "*", tuple(rest)))
            return [*found, moments.moment(first, body, desugarer)]
        if found and is_op(first, "pick") and literal(first.children[0]) == 0:  # as in A 0_n
            found += number(0, first.span), Op(first.span, "ones")
            continue
        is_ones = found and literal(first) == 1 and isinstance(first, Number)
        found.append(Op(first.span, "ones") if is_ones else desugarer.meaning(first))
    return found


def _with_bar(scripted: Node) -> Node:
    """The [Y | X] of an expectation or a divergence, which alone would be a matrix."""
    whole = unscripted(scripted)
    if not is_op(whole, "matrix") or r"\begin" in whole.span.text:
        return scripted
    cells = tuple(cell for row in whole.children for cell in row.children)
    return under_scripts(scripted, Op(whole.span, "[", cells))


def _increment(sign: Node, of: Node) -> Node:
    """Δx is a symbol of its own."""
    name = cast(Name, unscripted(of))
    own = respelled(name, label=name.spelling.label + "increment")
    return replace(
        under_scripts(of, replace(own, span=sign.span.to(name.span))), span=sign.span.to(of.span)
    )


def _is_call_of(point: Node, heads: Sequence[Node]) -> bool:
    """Whether it is the u(x) of dF/du (u(x))."""
    head, *brackets = args_of(point, "*") or (point,)
    return head in heads and len(brackets) == 1 and is_op(brackets[0], "(")


def _slope_at(desugarer: Desugarer, first: Node, point: Node, bracket: Node) -> Node | None:
    """∂f/∂x_i (a); and ∂f(x) or ∂|·|(x), as the derivative that it is almost everywhere."""
    if isinstance(first, Derivative) and _is_call_of(point, first.by):
        return desugarer.meaning(first)
    if isinstance(first, Derivative) and isinstance(first.body, Name) and isinstance(point, Name):
        by = desugarer.meaning(first.by[0]) if first.by else None
        if not isinstance(by, Name) or use_of(first.body) not in desugarer.notation.functions:
            return None
        own = replace(first, body=op("call", first.body, bare(by)), by=(by,))
        span = first.span.to(bracket.span)
        return Op(span, "at", (own, relation(bare(by), "=", desugarer.meaning(point))))
    if len(args_of(first, "partial")) != 1:
        return None
    of, span, point = (
        unbracketed(first.children[0]),
        first.span.to(bracket.span),
        desugarer.meaning(point),
    )
    if isinstance(of, Name):
        call = Op(span, "call", (desugarer.name(of, is_head=True), point))
        return Op(span, "gradient", (call, number(1, span)))
    return Derivative(span, with_blank(of, point), (point,)) if has_op([of], "blank") else None


def _with_scripts(desugarer: Desugarer, scripted: Node, core: Node) -> Node:
    """The scripts of `scripted`, on a `core` that has its meaning already."""
    if scripted is unscripted(scripted):
        return core
    stand_in = Op(core.span, "ones")
    whole = desugarer.meaning(under_scripts(scripted, stand_in))
    return replaced(whole, lambda each: core if each is stand_in else None)


def _call(
    desugarer: Desugarer, scripted: Node, head: Name, bracket: Op, typed: Node
) -> Node | None:
    """None if the two are factors. `typed` is the bracket with its scripts."""
    span = head.span.to(bracket.span)
    is_value = use_of(head) in desugarer.values or use_of(head) in desugarer.notation.values
    if moment := moments.moment_of(head, bracket, is_value, desugarer):
        return _with_scripts(desugarer, scripted, moment)
    if entry := _entry(desugarer, head, bracket):
        return _with_scripts(desugarer, scripted, entry)
    if not _is_function(desugarer, scripted, head, bracket, typed):
        return None
    if desugarer.notation.is_projection(head) and not bracket.args[1:]:
        onto = respelled(head, letter="proj", font="")
        return _with_scripts(
            desugarer, scripted, Op(span, "call", (onto, desugarer.meaning(bracket.args[0])))
        )
    if known := events.density_of(head, bracket, desugarer):
        return _with_scripts(desugarer, scripted, known)
    arguments = tuple(map(desugarer.meaning, bracket.args))
    if is_divergence(head) and (known := moments.divergence(arguments, span)):
        return _with_scripts(desugarer, scripted, known)
    if head.name in desugarer.notation.of_squares:  # L(μ, σ²) is a function of σ
        arguments = tuple(square_root(each) or each for each in arguments)
    if head.name == "prod" and has_derivative(*arguments):
        return Op(span, "chain", arguments)
    exponent = args_of(scripted, "^")[1:]
    if exponent and isinstance(raised := desugarer.power(scripted), Name):  # type: ignore[arg-type]
        return Op(span, "call", (raised, *arguments))
    call = Op(span, "call", (desugarer.name(head, is_head=True), *arguments))
    if not isinstance(call.args[0], Name):  # as the indicator of a set that a condition describes
        return Op(span, "restriction", (head,))
    primes = sum(is_op(each, "prime") for each in walk(scripted))
    if primes and not arguments[1:]:
        return Op(span, "slope", (call, number(primes, span)))
    if primes == 1 and len(arguments) == 2 and ";" in bracket.span.text:  # f'(x; d)
        slope = Op(span, "gradient", (replace(call, args=call.args[:2]), number(1, span)))
        return Op(span, "inner", (slope, arguments[1]))
    if exponent and literal(exponent[0]) == -1 and not head.name[:1].isupper():
        return replace(call, name="inverse")
    return _with_scripts(desugarer, scripted, call)


def _entry(desugarer: Desugarer, head: Name, bracket: Op) -> Node | None:
    """x(i) and A[i, j], of a symbol that is no function."""
    are_indices = all(plain_letter(each) in desugarer.notation.bound for each in bracket.args)
    letters = {plain_letter(each) for each in bracket.args} - conventions.INDICES
    are_indices = are_indices and not any((x, False) in desugarer.notation.arrays for x in letters)
    if not (are_indices and use_of(head) in desugarer.notation.values) or bracket.name == "{":
        return None
    if desugarer.notation.is_density(head):
        return None
    span = head.span.to(bracket.span)
    return desugarer.name(replace(head, span=span, subscripts=head.subscripts + bracket.args))


def _is_function(
    desugarer: Desugarer, scripted: Node, head: Name, bracket: Op, typed: Node
) -> bool:
    notation, use, first = desugarer.notation, use_of(head), bracket.args[0]
    first = unbracketed(first) if is_op(unbracketed(first), "+") else first
    is_word = head.spelling.font == "mathrm" or len(head.spelling.letter) > 7
    is_unused = use not in notation.values
    if is_divergence(head) and bracket.args[1:]:
        return True
    if bracket.name != "(":
        is_called = use in notation.functions and bracket.name == "[" and not is_op(typed, "T")
        return (is_unused and (is_word or notation.is_density(head))) or (
            is_called and head in notation.defined_functions and use not in desugarer.values
        )
    if bracket.args[1:] or isinstance(first, Chain):
        return not is_op(scripted, "T") and not any(is_op(a, "...") for a in bracket.args[:1])
    is_usual = is_word or head.spelling.letter in conventions.FUNCTIONS
    is_usual = is_usual or use == (conventions.THRESHOLD, True) or notation.is_projection(head)
    is_usual = is_usual or (head.spelling.font == "mathcal" and use in notation.functions)
    is_usual = is_usual or (head.name == conventions.GAMMA and is_unused)
    if is_op(scripted, "T"):
        return is_unused and ((is_usual and not is_op(first, "+")) or use in notation.functions)
    is_lone = isinstance(unscripted(first), Name) and not is_op(first, "T")
    is_defined = isinstance(desugarer.formula, Chain) and desugarer.formula.parts[0].children == (
        head,
        bracket,
    )
    if use in desugarer.values and not (is_defined and is_lone):
        return is_lone and typed == bracket and use in notation.functions
    if use in notation.functions:
        return is_unused or not is_op(first, "+") or (is_usual and head not in names_in(first))
    return is_unused and (is_usual or not is_op(first, "+", "neg", "/"))

"""What a symbol or a function means by custom, where the text does not define it."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import replace

from derive.semantics import conventions
from derive.semantics.notes.context import Context, Defined
from derive.semantics.notes.notation import Notation
from derive.semantics.notes.probability.laws import is_named_density, named_law
from derive.semantics.notes.trees import (
    bare,
    difference,
    has_op,
    number,
    op,
    replaced,
    respelled,
    symbol,
    symbols_in,
    with_blank,
)
from derive.semantics.prose import Block
from derive.syntax.nodes import Name, Node, Op, Optimum, args_of, is_op, names_in, plain_letter

FUNCTIONS = {
    "softmax": "softmax", "vec": "vec", "logit": "logit", "lambda_min": "lambda_min",
    "lambda_max": "lambda_max", conventions.SIGMOID: "sigmoid", "expit": "sigmoid",
}  # fmt: skip
IN_WORDS = {"sigmoid": "sigmoid", "relu": "pos", "softmax": "softmax"}  # by the fact of a lexicon
THRESHOLDS = ("softthreshold", "soft", "shrink", "softthresh")


def constant(name: Name, notation: Notation) -> Node | None:
    """The identity, Kronecker's delta, π, Euler's number, or the vector of ones."""
    spelling, count = name.spelling, len(name.subscripts)
    if spelling.accent or spelling.mark:
        return None
    is_sized = all(plain_letter(each) in notation.sizes for each in name.subscripts)
    is_sized = is_sized or (
        count == 1 and bool(getattr(name.subscripts[0], "subscripts", ()))
    )  # as D_l
    if spelling.letter == conventions.IDENTITY and is_sized and not name.raised:
        return Op(name.span, "identity")
    if name.name == conventions.KRONECKER and count == 2 and not name.raised:
        return Op(name.span, "delta", name.subscripts)
    if count or name.name in notation.families:
        return None
    if name.name == "pi" and not spelling.font:
        return Op(name.span, "pi")
    if name.name == conventions.ONES and (name.name, False) in notation.arrays:
        return None if name.name in notation.subjects else Op(name.span, "ones")
    is_euler = name.name == "e" and name.name not in notation.subjects
    return op("exp", number(1, name.span)) if is_euler else None


def function(call: Op, point: Callable[[Node], Name]) -> Node | None:
    """`point` gives a new symbol."""
    head, first, *others = call.args
    assert isinstance(head, Name)
    name, span = head.spelling.letter.lower().replace(" ", ""), call.span
    known = FUNCTIONS.get(head.name) or FUNCTIONS.get(name if name[1:] and name != "sigma" else "")
    if known and not others and not head.raised:
        whole = Op(span, known, (first,))
        return Op(span, "pick", (whole, *head.subscripts)) if head.subscripts else whole
    is_threshold = name in THRESHOLDS or (head.name == conventions.THRESHOLD and head.subscripts)
    levels = [*others, *head.subscripts]
    if (
        is_threshold
        and levels
        and not others[1:]
        and not {*map(plain_letter, levels)} <= conventions.INDICES
    ):
        above = difference(op("abs", first), op("*", *levels))
        return op("scaled", op("sign", first), op("pos", above))
    if is_named_density(call) and (law := named_law(name, others)):
        return law.density(op("(", first))
    if head.name in conventions.KERNELS and len(others) == 1 and not head.subscripts:
        images = (op("call", respelled(head, letter="phi", font=""), a) for a in (first, *others))
        return Op(span, "inner", tuple(images))
    if others:
        return None
    if name == "proj" and head.subscripts:
        return _onto_a_ball(first, names_in(*head.subscripts)[0])
    if head.name == conventions.GAMMA and not head.subscripts:
        return op("factorial", difference(op("(", first), number(1, span)))
    if head.spelling.mark == "*":
        at = point(call)
        gain = difference(op("inner", first, at), op("call", respelled(head, mark=""), at))
        return Optimum(span, "max", (op("row", at),), gain)
    return _proximal(head, first, point(call)) if name == conventions.PROX else None


def named_function(head: Name, facts: Collection[str], block: Block) -> Defined | None:
    """The definition that words such as "the sigmoid function" give it."""
    names = [name for fact, name in IN_WORDS.items() if fact in facts]
    if len(names) != 1 or "function" not in facts:
        return None
    point = symbol("point of", head.span)
    return Defined(op("call", head, point), op(names[0], point), block)


def centre_of(name: Name) -> Name:
    """Of the ball of radius 1 that stands in for a convex set with this name."""
    return symbol(f"centre of {name.name}", name.span)


def _onto_a_ball(point: Node, of: Name) -> Node:
    is_unit = of.spelling.letter == conventions.BALL
    away = op("(", point if is_unit else difference(point, centre_of(of)))
    shrunk = op("/", away, op("max", op("||", away), number(1, point.span)))
    return op("(", shrunk if is_unit else op("+", centre_of(of), shrunk))


def is_transform_of_known(head: Node, context: Context) -> bool:
    """Whether it is the prox or conjugate of a function with a formula, or a ball's projection."""
    if not isinstance(head, Name) or context.definitions.get(head.name):
        return False
    if head.spelling.letter == "proj":
        return any(
            name.spelling.letter == conventions.BALL for name in names_in(*head.subscripts)[:1]
        )
    if head.spelling.mark == "*":
        return bool(context.definitions.get(respelled(head, mark="").name))
    defined = (context.definitions.get(n.name, ())[-1:] for n in names_in(*head.subscripts))
    is_known = has_op(head.subscripts, "blank") or any(d.parameters for own in defined for d in own)
    return is_known and head.spelling.letter.lower() == conventions.PROX


def _proximal(head: Name, centre: Node, at: Name) -> Node | None:
    """Of prox_{t g}, prox_{g / t} or prox_{t ‖·‖}."""
    typed = [*head.subscripts] or [respelled(head, letter=head.spelling.label, label="", font="")]
    divisors = args_of(typed[-1], "/")
    *weights, of = (f for part in divisors[:1] or typed for f in _factors(part))
    is_named = isinstance(of, Name) and bool(of.spelling.letter)
    if not (is_named or has_op([of], "blank")):
        return None
    penalty: Node = op("*", *weights, op("call", of, at) if is_named else with_blank(of, at))
    penalty = op("/", penalty, divisors[1]) if divisors else penalty
    distance = op("^", op("||", difference(at, op("(", centre))), number(2, at.span))
    body = op("+", op("/", distance, number(2, at.span)), penalty)
    return Optimum(head.span, "argmin", (op("row", at),), body)


def _factors(node: Node) -> list[Node]:
    return [factor for part in args_of(node, "*", "cdot") for factor in _factors(part)] or [node]


def for_sample(body: Node, use: Name, notation: Notation) -> Node | None:
    """What is defined for any x holds for the sample x^{(i)}."""
    samples = {name.name for name in symbols_in(body) if not name.subscripts} & notation.samples
    if not samples or any(is_op(each, "P") for each in body.descendants):
        return None

    def indexed(node: Node) -> Node | None:
        is_sample = isinstance(node, Name) and node.name in samples and node == bare(node)
        return replace(node, subscripts=use.subscripts, raised=True) if is_sample else None  # type: ignore[call-arg]

    return op("(", replaced(body, indexed))

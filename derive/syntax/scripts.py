"""Subscripts, superscripts, fonts and accents."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from sympy import Integer

from derive import limits, messages
from derive.errors import InputError, LimitError
from derive.problem import Spelling
from derive.syntax.cursor import span_of, split
from derive.syntax.layout import has_relation
from derive.syntax.nodes import Chain, Name, Node, Number, Op, Reduce, args_of, is_op, rebuild
from derive.syntax.scanner import Token
from derive.syntax.vocabulary import BOLD

if TYPE_CHECKING:
    from derive.syntax.parser import Parser


SPELLED = ("letter", "digit")
HEIGHTS = dict.fromkeys([r"\land", r"\wedge", r"\uparrow"], "up")
HEIGHTS |= dict.fromkeys([r"\lor", r"\vee", r"\downarrow"], "down")


def is_compound(node: Node) -> bool:
    return isinstance(node, Reduce) or is_op(node, "+", "neg", "*", "cdot", "times")


def decorate(node: Node, mark: Token) -> Node:
    if isinstance(node, Number) and mark.kind == "font":
        is_vector = node.value == 1 and mark.text in (*BOLD, "mathbb")
        return Op(node.span, "ones") if is_vector else node
    if isinstance(node, Name):
        if mark.kind == "accent":
            return replace(node, spelling=replace(node.spelling, accent=mark.text))
        font = node.spelling.font if mark.text == "plain" else mark.text
        return replace(node, spelling=replace(node.spelling, font=font))
    if mark.kind == "accent" and not is_op(node, "^", "T"):
        raise InputError("an accent over more than one symbol is not supported", mark.span)
    if isinstance(node, Op) and node.name in ("^", "T"):
        return replace(node, args=(decorate(node.args[0], mark), *node.args[1:]))
    return rebuild(node, lambda child: decorate(child, mark))


def attach(parser: Parser, node: Node) -> Node:
    """Take the scripts that follow. Their order does not matter: x^2_i is x_i^2."""
    first = node.span
    lower: list[Sequence[Token]] = []
    upper: list[Sequence[Token]] = []
    while True:
        if parser.accept("_"):
            lower.append(_with_all_digits(parser))
        elif parser.accept("^"):
            upper.append(_with_all_digits(parser))
        elif parser.at("'", "top"):
            upper.append([parser.take()])
        elif not lower and not upper and _lost_underscore(parser, node):
            lower.append(parser.argument())
            typed = first.to(parser.peek(-1).span)
            parser.session.warn(messages.message("reading.underscore", typed=typed.text), typed)
        else:
            break
        if len(lower) > 1 or len(upper) > limits.AXES or not all(lower + upper):
            raise InputError("syntax error: a script is doubled or empty", parser.peek(-1).span)
    span = first.to(parser.peek(-1).span)
    for tokens in lower:
        node = replace(_subscripted(parser, node, tokens), span=span)
    for tokens in upper:
        node = replace(_superscripted(parser, node, tokens), span=span)
    return node


def _with_all_digits(parser: Parser) -> Sequence[Token]:
    """TeX raises one digit of 2^10, but whoever typed it meant both."""
    is_digit, tokens = parser.at("digit"), list(parser.argument())
    while is_digit and parser.at("digit") and parser.peek().span.start == tokens[-1].span.end:
        tokens.append(parser.take())
    if is_digit and tokens[1:]:
        message = f"all of {span_of(tokens).text} is read as the script, though it has no braces"
        parser.session.warn(message, span_of(tokens))
    return tokens


def _lost_underscore(parser: Parser, node: Node) -> bool:
    r"""Markdown eats pairs of underscores, which leaves |w|{1} and \gamma{1}."""
    shape = [parser.peek(k).kind for k in range(3)]
    touching = parser.peek().span.start == node.span.end
    is_base = is_op(node, "|", "||") or (
        isinstance(node, Name) and not node.span.text.endswith("}")
    )
    is_script = shape == ["{", "digit", "}"] or (shape == ["{", "letter", "}"] and is_base)
    return (
        touching and is_base and is_script and (shape[1] == "digit" or parser.peek(1).text in "ijk")
    )


def _subscripted(parser: Parser, node: Node, tokens: Sequence[Token]) -> Node:
    if isinstance(node, Op) and node.name in ("|", "||"):
        is_star = [token.kind for token in tokens] == ["*"]
        which = Op(span_of(tokens), "star") if is_star else parser.parse(tokens)
        return replace(node, args=(node.args[0], which))
    if [token.kind for token in tokens] == ["+"] and not isinstance(node, Name):
        return Op(node.span, "pos", (node,))
    parts = subscripts(parser, tokens)
    if isinstance(node, Name):
        return replace(node, subscripts=node.subscripts + parts)
    if isinstance(node, Op) and node.name == "ones":
        tests = [t for part in parts for t in args_of(part, "{", "(", "[") or (part,)]
        is_indicator = all(isinstance(test, Chain) for test in tests)
        return Op(node.span, "indicator", tuple(tests)) if is_indicator else node
    if isinstance(node, Op) and node.name in ("^", "T") and isinstance(node.args[0], Name):
        return replace(node, args=(_subscripted(parser, node.args[0], tokens), *node.args[1:]))
    return Op(node.span, "pick", (node, *parts))


def subscripts(parser: Parser, tokens: Sequence[Token]) -> tuple[Node, ...]:
    """ij and i,j are two; i+1 is one; a word, a sign or a|b is a label."""
    found: list[Node] = []
    if len(sides := split(tokens, "|")) == 2 and all(sides) and not has_relation(tokens):
        words = ("".join(t.text for t in side if t.kind in SPELLED) for side in sides)
        return (Name(span_of(tokens), Spelling("given".join(words), "mathrm")),)
    for part in split(tokens, ","):
        kinds = {token.kind for token in part}
        if [token.kind for token in part] in (["+", "+"], [">", "digit"], [">=", "digit"]):
            sign = "+" if ">=" in kinds else "++"  # of the orthant
            found.append(Name(span_of(part), Spelling(sign, "mathrm")))
        elif len(ends := split(part, ":")) == 2 and all(ends):
            found.append(Op(span_of(part), "slice", tuple(map(parser.parse, ends))))
        elif kinds == {"digit"} or (part[1:] and not kinds <= {"letter", "digit", ":", "cdot"}):
            found.append(parser.parse(part))
        else:
            found += map(_one_subscript, part)
    if len(found) > limits.NESTING:
        raise LimitError(f"a subscript past the limit of {limits.NESTING} parts", span_of(tokens))
    return tuple(found)


def _one_subscript(token: Token) -> Node:
    if token.kind in (":", "cdot", "*", "."):
        return Op(token.span, ":")
    if token.kind == "digit" and token.text.isdigit():
        return Number(token.span, Integer(token.text))
    if token.kind == "...":
        return Op(token.span, "...")
    if token.kind in ("+", "-", "infty", "perp"):
        return Name(token.span, Spelling(token.kind, "mathrm"))
    if not (token.text.isascii() and token.text.isalnum()):
        raise InputError(f"cannot read '{token.span.text}' as a subscript", token.span)
    return Name(token.span, Spelling(token.text, "" if token.kind == "letter" else "mathrm"))


def _superscripted(parser: Parser, node: Node, tokens: Sequence[Token]) -> Node:
    bare = [token for token in tokens if token.kind not in ("font", "{", "}")]
    kinds = [token.kind for token in bare]
    if not bare:
        raise InputError("syntax error: a script is empty", span_of(tokens))
    if kinds == ["top"] or (kinds == ["letter"] and bare[0].text == "T"):
        *first, last = args_of(node, "*") or (node,)
        if first == [last]:  # \mathbf{AA}^T, where one font command has both
            return Op(node.span, "*", (*first, Op(last.span, "T", (last,))))
        return Op(node.span, "T", (node,))
    if kinds == ["dagger"]:
        return Op(node.span, "pinv", (node,))
    if kinds[0] == "^" and bare[1:]:  # the rest of x^{(i)^T}
        return _superscripted(parser, node, bare[1:])
    if set(kinds) - {"(", ")"} == {"'"}:
        for _ in range(min(kinds.count("'"), limits.AXES)):
            node = Op(node.span, "prime", (node,))
        return node
    if kinds == ["+"] and not isinstance(node, Name):
        return Op(node.span, "pos", (node,))
    is_matrix = not isinstance(node, Name) or node.spelling.letter[0].isupper()
    if is_matrix and kinds[0] == "-" and (_is_transpose(bare[1:]) or kinds[1:] == ["*"]):
        inverse = Op(node.span, "^", (node, Number(span_of(tokens), Integer(-1))))
        return Op(node.span, "T", (inverse,))
    is_mark = kinds[0] == "*" or (kinds[0] in "+-" and (len(bare) == 1 or _is_transpose(bare[1:])))
    if isinstance(node, Name) and is_mark:
        node = replace(node, spelling=replace(node.spelling, mark=node.spelling.mark + kinds[0]))
        return _superscripted(parser, node, bare[1:]) if bare[1:] else node
    if isinstance(node, Name) and kinds == ["(", "*", ")"]:  # both x and x^*
        return replace(node, spelling=replace(node.spelling, mark="(*)"))
    if isinstance(node, Name) and (label := _as_label(bare)) and _takes_labels(node):
        return replace(
            node,
            spelling=replace(
                node.spelling, label=node.spelling.label + label, high=not node.spelling.label
            ),
        )
    closing = {"(": ")", "[": "]"}.get(kinds[0])  # a sample as x^{(i)}, or a layer as W^{[l]}
    closes = kinds.index(closing) if closing in kinds else 0
    is_index = closes and (closes in (len(bare) - 1, 2) or _is_transpose(bare[closes + 1 :]))
    if isinstance(node, Name) and is_index and _looks_like_index(bare[1:closes]):
        raised = subscripts(parser, bare[1:closes])
        node = replace(node, subscripts=raised + node.subscripts, raised=True)
        return _superscripted(parser, node, bare[closes + 1 :]) if bare[closes + 1 :] else node
    if args_of(node, "^"):
        raise InputError("syntax error: a superscript is doubled", span_of(tokens))
    return Op(node.span, "^", (node, parser.parse(tokens)))


def _takes_labels(name: Name) -> bool:
    """What is raised over the exponential's e, or over a set of numbers, is no word."""
    return name.name != "e" and name.spelling.font != "mathbb"


def _as_label(tokens: Sequence[Token]) -> str:
    r"""The word of x^{\max} or y^{obs}, and the 0 of x^0, which are no powers."""
    text, kinds = "".join(token.text for token in tokens), {token.kind for token in tokens}
    if len(tokens) == 1 and text in HEIGHTS:
        return HEIGHTS[text]
    is_long = len(text) > 2 and (kinds <= {"optimum", "word", "prose"} or len(text) == len(tokens))
    is_upright = len(text) == 2 and kinds <= {"word", "prose"}  # as \text{eq}
    is_acronym = len(tokens) == 2 and text.isupper() and "T" not in text  # as LS
    is_word = (is_long or is_upright or is_acronym) and text.isascii() and text.isalpha()
    return text if text == "0" or is_word else ""


def _is_transpose(tokens: Sequence[Token]) -> bool:
    return len(tokens) == 1 and (tokens[0].kind == "top" or tokens[0].text == "T")


def _looks_like_index(tokens: Sequence[Token]) -> bool:
    kinds = [token.kind for token in tokens]
    return kinds in (["letter"], ["digit"], ["letter", "+", "digit"], ["letter", "-", "digit"])

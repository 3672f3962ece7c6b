"""Cut a formula into its statements, and parse each."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from derive.documents.markup import Document, FormulaSpan
from derive.errors import InputError, LimitError, Notice
from derive.syntax.cursor import outermost, span_of, split
from derive.syntax.labels import without_labels
from derive.syntax.layout import ROW, ends_with_optimum, flattened, has_relation
from derive.syntax.nodes import Chain, Clause, Name, Node, Number, Unreadable, is_op
from derive.syntax.parser import STARTS, Parser, Session
from derive.syntax.quantifiers import encode, quantifier_at
from derive.syntax.scanner import WIDE, Token, scan
from derive.syntax.vocabulary import RELATIONS

OPERATORS = frozenset(["+", "-", "cdot", "times", "/", "*"])
SEPARATORS = frozenset(
    [ROW, ",", ";", ".", ":", "link", "prose", "implies", "iff", "forall", "and"]
)
ENDS_OPERAND = frozenset(
    ["letter", "digit", "word", ")", "]", "}", "\\}", "rangle", "|", "||", "top", "*"]
)


@dataclass(frozen=True)
class Parsed:
    """A formula's statements. One that cannot be read is an `Unreadable` in its place."""

    formula: FormulaSpan
    clauses: tuple[Clause, ...]
    tags: tuple[str, ...] = ()
    warnings: tuple[Notice, ...] = ()
    remarks: tuple[Chain, ...] = ()  # what stands under a brace, as a relation of what it spans


@dataclass
class _Piece:
    link: str = ""
    row: int = 0
    prose: str = ""
    after_comma: bool = False
    tokens: list[Token] = field(default_factory=list)
    node: Node | None = None


def parse_formula(document: Document, formula: FormulaSpan) -> Parsed:
    session = Session(_clauses)
    try:
        if not formula.closed:
            raise InputError("this formula is never closed", formula.span)
        tokens = scan(document.text, formula.body, document.macros)
        tokens, tags = without_labels(flattened(tokens))
        clauses = _clauses(tokens, session)
    except InputError as error:
        return Parsed(formula, (Clause(Unreadable(formula.span, error)),))
    warnings, remarks = dict.fromkeys(session.warnings), dict.fromkeys(session.remarks)
    return Parsed(formula, tuple(clauses), tags, tuple(warnings), tuple(remarks))


def _clauses(tokens: Sequence[Token], session: Session) -> list[Clause]:
    if not tokens:
        return []
    parser = Parser([], session, span_of(tokens))
    pieces = _pieces(tokens, parser)
    for piece in pieces:
        try:
            piece.node = piece.node or (parser.parse(piece.tokens) if piece.tokens else None)
        except LimitError:
            raise
        except InputError as error:
            piece.node = Unreadable(
                span_of(piece.tokens), error, _part_by_part(piece.tokens, parser)
            )
    _share_relations(pieces, session)
    clauses = [Clause(p.node, p.link, p.row, p.prose) for p in pieces if p.node]
    if clauses and pieces[-1].prose and not pieces[-1].node:  # words at the very end
        clauses[-1] = replace(clauses[-1], prose=f"{clauses[-1].prose} {pieces[-1].prose}".strip())
    return clauses


def _part_by_part(tokens: Sequence[Token], parser: Parser) -> list[Chain]:
    def part(own: Sequence[Token]) -> Node:
        try:
            return parser.parse(own)
        except InputError as error:
            return Unreadable(span_of(own or tokens[:1]), error)

    ops = tuple(token.kind for _, token in outermost(tokens) if token.kind in RELATIONS)
    return [Chain(span_of(tokens), tuple(map(part, split(tokens, *RELATIONS))), ops)] if ops else []


def _pieces(tokens: Sequence[Token], parser: Parser) -> list[_Piece]:
    codes, outside = encode(tokens), {position for position, _ in outermost(tokens)}
    pieces, position = [_Piece()], 0

    def cut() -> _Piece:
        if pieces[-1].tokens or pieces[-1].node:
            pieces.append(_Piece(row=pieces[-1].row))
        return pieces[-1]

    while position < len(tokens):
        token, piece = tokens[position], pieces[-1]
        position += 1
        if position - 1 not in outside:
            piece.tokens.append(token)
        elif token.kind == "&" or (
            token.kind == ROW and _continues(piece.tokens, tokens, position)
        ):
            continue
        elif (not piece.tokens or token.gap or codes[position - 1] in "A(") and (
            found := quantifier_at(tokens, codes, position - 1, parser.parse)
        ):
            cut().node, position = found
            cut()
        elif _separates(tokens, position - 1, piece.tokens):
            piece = cut()
            piece.row += token.kind == ROW
            piece.after_comma = token.kind == ","
            if token.kind == "prose":
                piece.prose = f"{piece.prose} {token.text}".strip()
            elif token.kind in ("link", "implies", "iff", "forall", "and"):
                piece.link = token.text if token.kind == "link" else token.kind
        else:
            (cut() if _starts_anew(piece.tokens, tokens, position - 1) else piece).tokens.append(
                token
            )
    return pieces


def _separates(tokens: Sequence[Token], position: int, before: list[Token]) -> bool:
    token, following = tokens[position], tokens[position + 1 : position + 2]
    follows = following[0].kind if following else ""
    if before and before[-1].kind in ("_", "^"):
        return False
    if token.kind == "." and follows == "digit":
        return False
    if token.kind == "prose" and token.text.isascii() and token.text.isalpha():
        is_operand = bool(before) and before[-1].kind in OPERATORS | RELATIONS | {"partial"}
        is_name = follows in ("_", "=", ":=") or (
            follows in ("(", "[", "\\{") and not following[0].gap
        )
        return not (is_operand or is_name)
    return token.kind in SEPARATORS and not (token.kind == ":" and ends_with_optimum(before))


def _next_statement(tokens: Sequence[Token], start: int) -> list[Token]:
    found = []
    for _, token in outermost(tokens[start : start + 400]):
        if token.kind in SEPARATORS and token.kind != ".":
            break
        if token.kind != "&":
            found.append(token)
    return found


def _is_statement(tokens: Sequence[Token]) -> bool:
    return any(token.kind == "optimum" or token.kind in RELATIONS for _, token in outermost(tokens))


def _continues(before: list[Token], tokens: Sequence[Token], start: int) -> bool:
    """Whether the row at `start` carries on the statement `before` it."""
    row = _next_statement(tokens, start)
    if not before:
        return False
    ends_open = before[-1].kind in OPERATORS | RELATIONS and before[-2:][0].kind != "^"
    if ends_open or ends_with_optimum(before):
        return True
    if not row:  # an empty row waits for the next
        return any(token.kind == ROW for token in tokens[start : start + 2])
    if row[0].kind == "-":
        return not any(token.kind in RELATIONS for token in row) or not _is_statement(before)
    return row[0].kind in OPERATORS | RELATIONS


def _starts_anew(before: list[Token], tokens: Sequence[Token], position: int) -> bool:
    """Whether mere space parts two statements, as in `x >= 0 \\quad y >= 0`."""
    token = tokens[position]
    last = [each.kind for each in before[-2:]]
    has_ended = bool(before) and (last[-1] in ENDS_OPERAND or last in (["_", "+"], ["^", "+"]))
    if not (token.gap and has_ended) or ends_with_optimum(before):
        return False
    if not (token.kind in STARTS or (token.kind == "-" and token.gap == WIDE)):
        return False
    if not any(each.kind in RELATIONS for each in _next_statement(tokens, position)):
        return False
    if token.gap != WIDE and _goes_on(before, token):
        return False
    if token.kind == "-":
        return has_relation(before) and not any(
            t.kind == "&" for t in tokens[position - 1 : position]
        )
    return has_relation(before) or token.gap == WIDE


def _goes_on(before: list[Token], token: Token) -> bool:
    """Whether a line of the source ends inside a product, or before the body of a sum."""
    kinds = [each.kind for _, each in outermost(before)]
    is_open = kinds[-3:-1] in (["sum", "_"], ["prod", "_"]) or kinds[-5:-3] == ["sum", "_"]
    relations = [kind for kind in kinds if kind in RELATIONS]
    is_factor = token.kind in ("{", "frac", "(") and relations[-1:] == ["="]
    return is_open or is_factor


def _share_relations(pieces: list[_Piece], session: Session) -> None:
    """`a, b >= 0` bounds both, and so does `0 <= a, b <= C`."""
    for left, right in reversed(list(itertools.pairwise(pieces))):
        first, second = left.node, right.node
        if not (right.after_comma and isinstance(second, Chain) and _is_plain(second.parts[0])):
            continue
        if first and _is_plain(first) and left.link != "forall":
            left.node = Chain(first.span, (first, *second.parts[1:]), second.ops)
        elif isinstance(first, Chain) and not right.tokens[0].gap and _encloses(first, second):
            left.node = Chain(first.span, first.parts + second.parts[1:], first.ops + second.ops)
            right.node = Chain(second.span, first.parts[:1] + second.parts, first.ops + second.ops)
            session.warn(
                "both bounds are read as holding for both symbols", first.span.to(second.span)
            )
    for left, right in itertools.pairwise(pieces):  # 0 <= a, b
        first, second = left.node, right.node
        is_bound = isinstance(first, Chain) and isinstance(first.parts[0], Number)
        if right.after_comma and is_bound and isinstance(second, Name) and isinstance(first, Chain):
            right.node = Chain(second.span, (first.parts[0], second), first.ops[:1])


def _is_plain(node: Node) -> bool:
    return isinstance(node, Name) or is_op(node, "...", "(", "prime")


def _encloses(first: Chain, second: Chain) -> bool:
    bounds = len(first.ops) == len(second.ops) == 1 and {*first.ops, *second.ops} <= {"<", "<="}
    return bounds and isinstance(first.parts[1], Name) and not isinstance(first.parts[0], Name)

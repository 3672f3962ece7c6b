"""A position in a list of tokens, and cutting such lists at their outermost level."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from derive.errors import InputError, Span
from derive.syntax.scanner import Token
from derive.syntax.vocabulary import CLOSERS

CLOSING = frozenset(CLOSERS.values())


class Cursor:
    def __init__(self, tokens: Sequence[Token], span: Span) -> None:
        self.tokens, self.position = tokens, 0
        self.end = Token("nothing", "", tokens[-1].span if tokens else span)

    def peek(self, ahead: int = 0) -> Token:
        position = self.position + ahead
        return self.tokens[position] if position < len(self.tokens) else self.end

    def at(self, *kinds: str) -> bool:
        return self.peek().kind in kinds

    def take(self) -> Token:
        token = self.peek()
        self.position += 1
        return token

    def accept(self, *kinds: str) -> Token | None:
        return self.take() if self.at(*kinds) else None

    def since(self, first: Token) -> Span:
        return first.span.to(self.tokens[min(self.position, len(self.tokens)) - 1].span)

    def bracketed(self) -> tuple[Sequence[Token], Token]:
        """What the bracket at the cursor encloses, and the bracket that closes it."""
        end = matching(self.tokens, self.position)
        inside, self.position = self.tokens[self.position + 1 : end], end + 1
        return inside, self.tokens[end]

    def argument(self) -> Sequence[Token]:
        """A braced group or one token, as TeX takes it; a font or accent keeps its own."""
        start = self.position
        if self.at("{"):
            return self.bracketed()[0]
        while self.at("font", "accent"):
            self.take()
        if self.at("nothing"):
            raise InputError("something is missing after this", self.end.span)
        if self.accept("frac"):
            self.argument(), self.argument()
        else:
            self.bracketed() if self.at("{", "(") else self.take()
        return self.tokens[start : self.position]


def matching(tokens: Sequence[Token], start: int) -> int:
    depth = 0
    for position in range(start, len(tokens)):
        depth += (tokens[position].kind in CLOSERS) - (tokens[position].kind in CLOSING)
        if depth == 0:
            return position
    raise InputError("this bracket is never closed", tokens[start].span)


def outermost(tokens: Sequence[Token]) -> Iterator[tuple[int, Token]]:
    """The tokens that no bracket encloses, with their positions. Openers count as outside."""
    depth = 0
    for position, token in enumerate(tokens):
        if depth <= 0:
            yield position, token
        depth += (token.kind in CLOSERS) - (token.kind in CLOSING)


def split(tokens: Sequence[Token], *kinds: str) -> list[Sequence[Token]]:
    cuts = [position for position, token in outermost(tokens) if token.kind in kinds]
    return [tokens[a + 1 : b] for a, b in zip([-1, *cuts], [*cuts, len(tokens)], strict=True)]


def span_of(tokens: Sequence[Token]) -> Span:
    return tokens[0].span.to(tokens[-1].span)

"""From the text of a formula to tokens, with macros expanded and spellings made uniform."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from derive import limits
from derive.documents.macros import COMMON, Macro, argument_at
from derive.errors import InputError, LimitError, Span
from derive.syntax import vocabulary as words

NONE, NARROW, WIDE = range(3)
LEXEME = re.compile(
    r"""(?P<space>\s+|%[^\n]*|\$|[\u2460-\u2473])
    | (?P<row>\\\\(?:\[\s*-?[\d.]+\s*[a-z]{2}\s*\])?)
    | (?P<raw>\\(?:text(?:rm|it|bf|sf|tt|normal|up)?|[mh]box|operatorname|tag|begin|end|intertext)
        \*?\s*(?=\{))
    | \\(?:math(?:rm|sf|it|bf|tt|op))\s*\{(?P<upright>(?:[A-Za-z.:\s~]|\\[ ,;]){3,}|tr|ln)\}
    | \{\\rm\s(?P<old>[A-Za-z.\s]{3,}|if|or)\}
    | (?P<phrase>(?<![A-Za-z])(?:[sS]\.\s*[tT]\b\.?|(?:[sS]ubject|such|for)(?:\s|\\[ ,;]|\\quad|~)+
        (?:to|that|all)\b):?|[\u3040-\u30ff\u4e00-\u9fff\uac00-\ud7af]+)
    | "(?P<quoted>[A-Za-z][A-Za-z ]+)"
    | (?P<remark>[(（][A-Z]*[\u3040-\u30ff\u4e00-\u9fff\uac00-\ud7af]+[)）])
    | (?P<number>\d+(?:\.\d+)?[eE]-\d+)
    | (?P<letters>[A-Za-z]+)
    | \\not\s*=|\\(?:operatorname|hspace)\*|\\[A-Za-z]+|\\.|&[lg]t;|&amp;
    | =+>|<=+>|[<>:!=]=|=:|\.\.+|\#\d|.
    """,
    re.VERBOSE | re.DOTALL,
)
NAMED = re.compile(r"Obj|obj|Loss|loss|Cost|cost|RSS|SSE|MSE|lb|ub")
CALLED = re.compile(
    r"(?:[A-Z]?[a-z]{2,}(?<=...)|[A-Z]{3,}|KL|SD)(?:\\left)?\(|(?:[Vv]ar|[Cc]ov)(?:\\left)?\["
)


@dataclass(frozen=True)
class Token:
    """Punctuation is its own `kind`. The other kinds have a `text`:

    letter, digit, word, function, optimum, link, prose, font, accent, begin, end, tag, command.
    """

    kind: str
    text: str
    span: Span
    gap: int = NONE  # the space typed before it
    side: int = 0  # 1 after \left, -1 after \right


def scan(text: str, body: Span, macros: Mapping[str, Macro]) -> list[Token]:
    """The tokens of `body`, whose characters are read from `text`."""
    raw = list(_lexemes(text, body))
    tokens = _uniform(_expanded(raw, {**COMMON, **macros}, body))
    _require_balanced_braces(tokens)
    return _with_double_bars(tokens)


def _lexemes(text: str, body: Span) -> Iterator[Token]:
    position = body.start
    while found := LEXEME.match(text, position, body.end):
        position, kind, lexeme = found.end(), found.lastgroup, found[0]
        if kind == "raw":
            content, position = argument_at(text, position)
            if content == "{" or position > body.end:
                raise _unclosed(Span(body.source, found.end(), found.end() + 1))
        span = Span(body.source, found.start(), position)
        if kind == "space":
            if "\n" in lexeme:
                yield Token("command", r"\;", span)
        elif kind == "row":
            yield Token("\\\\", "\\\\", span)
        elif kind == "raw":
            yield from _with_raw_argument(lexeme.strip("\\* \n"), content, text, span)
        elif kind in ("upright", "old", "phrase", "quoted"):
            yield from _phrase(found[kind], span, "prose" if kind == "phrase" else "word", lexeme)
        elif kind == "remark":
            yield Token("command", r"\;", span)
        elif kind == "letters":
            yield from _letters(text, span)
        elif kind == "number":
            yield Token("digit", lexeme, span)
        else:
            yield from _characters(re.sub(r"(?<=\w)[\s*]+", "", lexeme), span)


def _with_raw_argument(command: str, content: str, text: str, span: Span) -> Iterator[Token]:
    if command in ("tag", "begin", "end"):
        yield Token(command, content.strip(" *"), span)
        return
    start = span.end - 1 - len(content)
    for k, part in enumerate(content.split("$")):
        inner = Span(span.source, start, start + len(part))
        start = inner.end + 1
        if k % 2:
            yield from _lexemes(text, inner)
        else:
            yield from _phrase(
                part, span, "word" if command == "operatorname" else "prose", command
            )


def _phrase(phrase: str, span: Span, otherwise: str, command: str = "") -> Iterator[Token]:
    if switch := re.match(r"\s*\\(bf|rm|it|sf)\b", phrase):
        phrase, command = phrase[switch.end() :], f"text{switch[1]}"
    key, bare = words.squeezed(phrase), re.sub(r"\\?[\s~]|\\[,;]", "", phrase)
    if len(bare) == 1 and bare.isascii():
        if "bf" in command:
            yield Token("command", r"\mathbf", span)
        yield from _characters(bare, span)
    elif not key:
        yield Token("command", r"\;", span)
    elif tag := re.fullmatch(r"[(（]([\d.-]+[a-z]?|[A-Z]+[\d.-]*)[)）]'*", bare):
        yield Token("tag", tag[1], span)
    elif (
        re.fullmatch(r"\w+(?: [x×] \w+)+", phrase.strip())
        and len(bare) < 8
        and not bare[0].isdigit()
    ):  # sizes, as n x p
        for k, size in enumerate(re.split(" [x×] ", phrase.strip())):
            yield from _typed_at((r"\times " if k else "") + size, Token("prose", phrase, span))
    elif re.fullmatch(r"[A-Za-z][-+]\d+", bare):  # the end of a range, as M+1
        yield from _typed_at(bare, Token("prose", phrase, span))
    elif key == "const":
        yield Token("word", key, span)
    elif key in words.LINKS:
        yield Token("link", words.LINKS[key], span)
    elif known := _known_word(key, span):
        yield known
    elif "mathbf" in command and bare.isalpha():  # several symbols in one font
        for letter in bare:
            yield from (Token("command", r"\mathbf", span), Token("letter", letter, span))
    elif (lead := _leading_link(phrase)) and otherwise == "prose":
        yield Token("link", words.LINKS[words.squeezed(lead)], span)
        rest = phrase[len(lead) :].strip()
        is_range = words.LINKS[words.squeezed(lead)] == "forall" and len(rest) == 1
        yield from _characters(rest, span) if is_range else [Token("prose", rest, span)]
    else:
        yield Token(otherwise, phrase.strip(), span)


def _leading_link(phrase: str) -> str:
    """The 'for all ' of 'for all i', or the ', where ' of ', where the matrix'."""
    ends = [found.end() for found in re.finditer(r"[A-Za-z.]+\s+", phrase)][:2]
    return next((phrase[:k] for k in ends[::-1] if words.squeezed(phrase[:k]) in words.LINKS), "")


def _known_word(key: str, span: Span) -> Token | None:
    if key in words.OPTIMA:
        return Token("optimum", words.OPTIMA[key], span)
    return Token("function", words.FUNCTIONS[key], span) if key in words.FUNCTIONS else None


def _letters(text: str, span: Span) -> Iterator[Token]:
    """A run of letters is a product, unless it spells a word."""
    run = text[span.start : span.end]
    called = CALLED.match(text, span.start)
    tail = re.search(r"(?:log|exp|ln|max|min|Var|Cov)$", run)
    if run == "rac" and text.startswith("{", span.end):  # a string literal made \f a form feed
        raise InputError(r"this \frac has lost its \f", span, r"Write \frac again.")
    is_pair = len(run) == 2 and text.startswith(("(", "_", "^"), span.end)
    if text[span.start - 1] in "_^" and (is_pair or run[1:].startswith(("log", "ln", "exp"))):
        middle = span.start + 1  # y_if(x) is y_i f(x)
        yield Token("letter", run[0], replace(span, end=middle))
        yield from _letters(text, replace(span, start=middle))
    elif (len(run) > 2 or run == "ln") and (known := _known_word(run.lower(), span)):
        yield known
    elif run in ("for", "and", "if", "where", "with", "otherwise", "else"):
        yield Token("link", words.LINKS[run], span)
    elif tail and 0 < tail.start() <= 2:  # plog p
        middle = span.start + tail.start()
        yield from _letters(text, replace(span, end=middle))
        yield from _letters(text, replace(span, start=middle))
    elif head := re.match(r"(?:log|ln)(?=[A-Za-z]$)|tr(?=[A-Z]{1,4}$)", run):  # lnL and trAB
        middle = span.start + head.end()
        yield from filter(None, [_known_word(head[0], replace(span, end=middle))])
        for k, letter in enumerate(run[head.end() :], middle):
            yield Token("letter", letter, Span(span.source, k, k + 1))
    elif NAMED.fullmatch(run) or called or _is_upright_name(text, span):
        yield Token("word", run, span)
    elif len(run) > 4 and run[1:].islower():
        yield Token("prose", run, span)
    else:
        for k, letter in enumerate(run, span.start):
            yield Token("letter", letter, Span(span.source, k, k + 1))


def _is_upright_name(text: str, span: Span) -> bool:
    r"""As \mathrm{LL}(x) is."""
    is_upright = text.endswith((r"\mathrm{", r"\textrm{"), 0, span.start)
    return is_upright and span.end - span.start > 1 and text.startswith(("}(", "}["), span.end)


def _characters(lexeme: str, span: Span) -> Iterator[Token]:
    if lexeme.startswith(("\\", "#")) or lexeme in words.SYNONYMS or len(lexeme) > 1:
        yield Token("command", "..." if lexeme.startswith("..") else lexeme, span)
        return
    script = unicodedata.decomposition(lexeme).partition(" ")[0]
    plain = unicodedata.normalize("NFKC", lexeme)
    if script == "<fraction>":
        whole = r"\frac{" + plain.replace("\u2044", "}{") + "}"
        yield from _typed_at(whole, Token("command", lexeme, span))
        return
    if len(plain) > 1:
        yield Token("command", lexeme, span)
        return
    prefix = {"<super>": "^", "<sub>": "_"}.get(script) or (r"\mathbb" if lexeme == "ℝ" else "")
    if prefix:
        yield Token("command", prefix, span)
    greek = re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER (\w+)", unicodedata.name(plain, ""))
    if greek or lexeme == "ℓ":
        name = greek[2].lower().replace("lamda", "lambda") if greek else "ell"
        yield Token("command", "\\" + (name.title() if plain.isupper() else name), span)
    elif plain.isascii() and plain.isalnum():
        yield Token("digit" if plain.isdigit() else "letter", plain, span)
    else:
        yield Token("command", plain, span)


def _expanded(tokens: list[Token], macros: Mapping[str, Macro], body: Span) -> list[Token]:
    pending = [(token, 0) for token in reversed(tokens)]
    result: list[Token] = []
    for _ in range(4 * limits.FORMULA_TOKENS):
        if not pending or len(result) + len(pending) > limits.FORMULA_TOKENS:
            break
        token, depth = pending.pop()
        is_space = (
            token.text == r"\;"
        )  # which also stands for a line break, whatever a text makes it
        macro = macros.get(token.text) if token.kind == "command" and not is_space else None
        if macro is None:
            result.append(token)
            continue
        if depth >= limits.MACRO_DEPTH:
            message = f"the macro {token.text} calls itself, or is nested past the limit of {depth}"
            raise LimitError(message, token.span)
        arguments = _arguments(pending, macro, token, depth + 1)
        for part in reversed(_typed_at(macro.body, token)):
            pending += reversed(arguments.get(part.text, [(part, depth + 1)]))
            if len(pending) > limits.FORMULA_TOKENS:
                break
    if pending:
        raise LimitError(f"this formula is past the limit of {limits.FORMULA_TOKENS} tokens", body)
    return result


def _typed_at(text: str, call: Token) -> list[Token]:
    whole = Span(call.span.source, 0, len(text))
    return [replace(token, span=call.span) for token in _lexemes(text, whole)]


def _arguments(
    pending: list[tuple[Token, int]], macro: Macro, call: Token, depth: int
) -> dict[str, list[tuple[Token, int]]]:
    found = []
    if macro.arguments and pending and pending[-1][0].text == "*":
        pending.pop()
    if macro.default is not None:
        given = pending and pending[-1][0].text == "["
        default = [(token, depth) for token in _typed_at(macro.default, call)]
        found.append(_group(pending, "[", "]", call) if given else default)
    while len(found) < macro.arguments:
        found.append(_group(pending, "{", "}", call))
    return {f"#{k}": argument for k, argument in enumerate(found, 1)}


def _group(
    pending: list[tuple[Token, int]], opener: str, closer: str, call: Token
) -> list[tuple[Token, int]]:
    taken, depth = [], 0
    while pending:
        taken.append(pending.pop())
        depth += {opener: 1, closer: -1}.get(taken[-1][0].text, 0)
        if depth == 0:
            return taken[1:-1] if taken[0][0].text == opener else taken
    raise InputError(f"{call.text} lacks an argument, or a brace of it is never closed", call.span)


def _uniform(tokens: list[Token]) -> list[Token]:
    """Give commands their kinds. Spacing and sizing become marks on the next token."""
    pending = [(token, 0) for token in reversed(tokens)]
    result, gap, side = [], NONE, 0
    while pending:
        token = pending.pop()[0]
        text = token.text if token.kind == "command" else ""
        if text in words.IGNORED_WITH_ARGUMENT or text == r"\hspace":
            _group(pending, "{", "}", token)
        if text in words.WIDE_GAPS or words.SYNONYMS.get(text) == "&":
            if text[0] == "&":
                result.append(replace(token, kind="&"))
            gap = WIDE
        elif text in words.NARROW_GAPS:
            gap = max(gap, NARROW)
        elif text in words.OPENING or text in words.CLOSING:
            side = 1 if text in words.OPENING else -1
        elif text not in words.IGNORED and text not in words.IGNORED_WITH_ARGUMENT:
            token = _command(token, side) if text else token
            result.append(replace(token, gap=gap, side=side))
            gap, side = NONE, 0
    return result


def _command(token: Token, side: int) -> Token:
    text, name = token.text, token.text[1:] if token.text.startswith("\\") else ""
    text = words.SYNONYMS.get(text, text)
    if side:
        text = {"<": "langle", ">": "rangle", ".": "no bracket"}.get(text, text)
    if text in words.PUNCTUATION or text in words.STRUCTURAL or text == "no bracket":
        return Token(text, token.text, token.span)
    for kind, table in ("font", words.FONTS), ("accent", words.ACCENTS):
        if name in table:
            return Token(kind, table[name], token.span)
    if name in words.GREEK:
        return Token("letter", name, token.span)
    return _known_word(name, token.span) or token


def _unclosed(span: Span) -> InputError:
    return InputError("this brace is never closed", span, "Add the missing }.")


def _require_balanced_braces(tokens: list[Token]) -> None:
    opened = []
    for token in tokens:
        if token.kind == "{":
            opened.append(token)
        elif token.kind == "}":
            if not opened:
                raise InputError("this brace is unmatched: nothing opens it", token.span)
            opened.pop()
        if len(opened) > limits.NESTING:
            raise LimitError(f"nested past the limit of {limits.NESTING} levels", token.span)
    if opened:
        raise _unclosed(opened[-1].span)


def _with_double_bars(tokens: list[Token]) -> list[Token]:
    """Two bars in a row are a norm's, if that pairs them all up: not so in |a||b|."""
    merged: list[Token] = []
    for token in tokens:
        if token.kind == "|" and merged and merged[-1].kind == "|" and not token.gap:
            merged[-1] = replace(merged[-1], kind="||", span=merged[-1].span.to(token.span))
        else:
            merged.append(token)
    between_symbols = (k for k, t in enumerate(merged[1:-1], 1) if t.kind == "||")
    is_divergence = any(
        merged[k - 2].kind in ("(", "[")
        and merged[k - 1].kind == "letter" == merged[k + 1].kind
        and merged[k + 2 : k + 3]
        and merged[k + 2].kind in (")", "]")
        for k in between_symbols
    )
    return (
        tokens if sum(token.kind == "||" for token in merged) % 2 and not is_divergence else merged
    )

"""The terminal printer: one line of Unicode for each line of a formula."""

import re
import textwrap

from derive_reports import document as model
from derive_reports import formula as tree
from derive_reports import layout
from derive_reports.glyphs import ACCENTS, NAMED_LETTERS
from derive_reports.metrics import columns

_WIDTH = 88
_INDENT = "    "
_GLUE = "\ue000"  # a space at which running text is not wrapped
_WORD = re.compile(r"\s*（?(?:[^\s\u4e00-\u9fff（]+|\S)[，。：；、）]*")
_SUBSCRIPTS = dict(
    zip("0123456789+−aehijklmnoprstuvx", "₀₁₂₃₄₅₆₇₈₉₊₋ₐₑₕᵢⱼₖₗₘₙₒₚᵣₛₜᵤᵥₓ", strict=True)
)
_SUPERSCRIPTS = dict(zip("0123456789+−()T⊤∗⋆′ijklmnpd", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁽⁾ᵀᵀ**′ⁱʲᵏˡᵐⁿᵖᵈ", strict=True))
_BLACKBOARD = {"R": "ℝ", "N": "ℕ", "Z": "ℤ"}


def document(source: model.Document) -> str:
    head = [_underlined(source.title, "=") if source.title else "", _wrapped(source.subtitle)]
    return "\n\n".join(filter(None, [*head, *map(_block, source.blocks)])) + "\n"


def formula(node: tree.MathNode) -> str:
    match node:
        case tree.Letter(name, "mathbb"):
            return _BLACKBOARD.get(name, name)
        case tree.Letter(name):
            return NAMED_LETTERS.get(name, name)
        case tree.Number(text) | tree.Words(text):
            return text
        case tree.Sign() | tree.Bracket():
            return node.glyph.unicode
        case tree.Operator(name):
            return {"sum": "∑", "prod": "∏"}.get(name, name)
        case tree.Accent(base, name):
            return formula(base) + ACCENTS[name]
        case tree.Script(tree.Operator("sum", whole), sub, sup) if sub and sup:
            return _sum_sign(sub, sup, whole)
        case tree.Script(base, sub, sup):
            scripts = _script(sub, _SUBSCRIPTS, "_") + _script(sup, _SUPERSCRIPTS, "^")
            return formula(base) + scripts
        case tree.Fraction(numerator, denominator):
            return f"{_operand(numerator, _is_term(numerator))}/{_operand(denominator)}"
        case tree.Root(body):
            return "√" + _operand(body)
        case tree.Cases(rows):
            return "{" + "; ".join(f"{formula(v)} {formula(c)}" for v, c in rows) + "}"
        case tree.Matrix(entries):
            return "[" + "; ".join(", ".join(map(formula, each)) for each in entries) + "]"
        case tree.Row(parts):
            return "".join(_gap(parts, k) + _item(parts, k) for k in range(len(parts)))


def _sum_sign(lower: tree.MathNode, upper: tree.MathNode, whole: bool) -> str:
    """A sum over a whole range shows its index only."""
    index, *start = tree.items(lower)
    if whole and start == [tree.Sign("="), tree.Number("1")] and isinstance(upper, tree.Letter):
        return "∑" + _script(index, _SUBSCRIPTS, "_")
    return f"∑_{{{formula(lower)}..{formula(upper)}}}".replace(" ", "")


def _script(node: tree.MathNode | None, small: dict[str, str], mark: str) -> str:
    text = "" if node is None else formula(node).replace(" ", "")
    if all(character in small for character in text):
        return "".join(small[character] for character in text)
    return mark + text if columns(text) == 1 else f"{mark}{{{text}}}"


def _outer(node: tree.MathNode) -> list[tree.MathNode]:
    """The items outside brackets, with each pair of brackets standing as its closing one."""
    outer, depth = [], 0
    for part in tree.items(node):
        depth += tree.is_opening(part) - tree.is_closing(part)
        if depth == 0:
            outer.append(part)
    return outer


def _is_term(node: tree.MathNode) -> bool:
    return not any(
        tree.is_kind(part, "additive") or isinstance(tree.core(part), tree.Operator | tree.Fraction)
        for part in _outer(node)
    )


def _operand(node: tree.MathNode, bare: bool = False) -> str:
    first, *rest = _outer(node)
    single = len(rest) == (first == tree.Sign("partial")) and not isinstance(first, tree.Fraction)
    return formula(node) if bare or single else f"({formula(node)})"


def _item(parts: tuple[tree.MathNode, ...], k: int) -> str:
    """A fraction that a factor follows goes in brackets: 1/2 x would be ambiguous."""
    after = parts[k + 1] if k + 1 < len(parts) else tree.Sign(",")
    ends = tree.is_closing(after) or tree.is_kind(after, "relation", "additive", "punctuation")
    text = formula(parts[k])
    if not isinstance(parts[k], tree.Fraction) or ends or tree.is_kind(after, "space"):
        return text
    return "½" if text == "1/2" else f"({text})"


def _gap(parts: tuple[tree.MathNode, ...], k: int) -> str:
    if k == 0:
        return ""
    before, after = parts[k - 1], parts[k]
    if tree.is_kind(before, "space") or tree.is_kind(after, "space", "punctuation"):
        return ""
    if tree.is_infix(parts, k - 1) or tree.is_infix(parts, k):
        return " "
    if tree.is_opening(before) or tree.is_closing(after) or tree.is_kind(before, "additive"):
        return ""
    if isinstance(before, tree.Letter | tree.Operator) and formula(after) == "(":
        return ""
    transposed = isinstance(before, tree.Script) and formula(before).endswith("ᵀ")
    joined = before in (tree.Sign("partial"), tree.Sign("nabla"), tree.Sign("/"))
    spaced = formula(before).endswith(" ") or after in (tree.Sign("/"), tree.Sign("."))
    return "" if transposed or joined or spaced else " "


_TERMINAL = layout.Medium(lambda node: columns(formula(node)), _WIDTH - 12)


def _display(block: model.Display) -> str:
    lines = layout.lines(block, _TERMINAL)
    heads = [formula(line.left) for line in lines]
    margin = max(map(columns, heads), default=0)
    gap = " " if margin and not any(head.endswith(" ") for head in heads) else ""
    rows = [
        _INDENT + " " * (margin - columns(head)) + head + gap + formula(line.right)
        for head, line in zip(heads, lines, strict=True)
    ]
    if rows and block.number is not None:
        tag = f" ({block.number})"
        rows[0] = _padded(rows[0], _WIDTH - len(tag)) + tag
    return "\n".join(rows)


def _padded(text: str, width: int) -> str:
    return text + " " * (width - columns(text))


def _underlined(text: str, rule: str) -> str:
    return f"{text}\n{rule * min(columns(text), _WIDTH)}"


def _inline(part: model.Inline) -> str:
    match part:
        case str():
            return part
        case model.Ref(number):
            return f"({number})"
        case model.Emphasis(text) | model.Strong(text) | model.Code(text):
            return text
    return formula(part).replace(" ", _GLUE)


def _paragraph(block: model.Paragraph) -> str:
    return "".join(map(_inline, block.parts))


def _wrapped(text: str, first: str = "") -> str:
    """Lines end at spaces, and between Chinese characters. No line begins with a stop."""
    lines = [first]
    for word in _WORD.findall(text):
        if columns(lines[-1] + word) > _WIDTH and lines[-1] != first:
            lines.append(" " * len(first) + word.lstrip())
        else:
            lines[-1] += word
    return "\n".join(lines).replace(_GLUE, " ")


def _table(table: model.Table) -> str:
    header, *body = (
        [_paragraph(cell).replace(_GLUE, " ") for cell in cells]
        for cells in (table.titles, *table.rows)
    )
    widths = [max(map(columns, column)) for column in zip(header, *body, strict=True)]
    rows = [header, ["-" * width for width in widths], *body]
    return "\n".join((_INDENT + "  ".join(map(_padded, r, widths))).rstrip() for r in rows)


def _block(block: model.Block) -> str:
    match block:
        case model.Heading(text, level):
            return _underlined(text, "-") if level == 1 else text
        case model.Paragraph():
            return _wrapped(_paragraph(block))
        case model.Bullets(entries):
            return "\n".join(_wrapped(_paragraph(entry), "  • ") for entry in entries)
        case model.Table():
            return _table(block)
        case model.Listing(text):
            return textwrap.indent(text.rstrip(), _INDENT)
        case model.Note(label, body):
            return _wrapped(f"{label}: {_paragraph(body)}")
        case model.Figure(caption=caption):
            return _wrapped(f"Figure {block.file_name}: {_paragraph(caption)}")
    return _display(block)

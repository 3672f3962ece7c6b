"""A user's formula is typeset from its tree."""

import pytest

from derive.narration.typed import marked, typeset
from derive_reports import text
from derive_reports.formula import Accent, items


@pytest.mark.parametrize(
    ("latex", "shown"),
    [("a + b - c = 0", "a + b - c = 0"), (r"\|x\|^2 \le 1", "‖x‖² ≤ 1")],
)
def test_a_formula(latex, shown):
    assert text.formula(typeset(latex, {})).replace("−", "-") == shown


@pytest.mark.parametrize("latex", ["p(a | b, c)", r"I(U; V \mid W)", r"K(p \| q)", "E[Y | X]"])
def test_a_bar_or_a_semicolon_is_never_shown_as_a_comma(latex):
    found = typeset(latex, {})
    shown = text.formula(found).replace(" ", "").replace("∣", "|") if found else None
    assert shown in (None, latex.replace(r"\mid", "|").replace(" ", ""))


def test_what_cannot_be_read_is_not_typeset():
    assert typeset(r"a = \input{secret}", {}) is None


@pytest.mark.parametrize(
    ("written", "mended", "boxes"),
    [("a + b = c", "a - b = c", ["+", "-"]), ("a = b + c", "a = 2 b + c", ["b", "2b"])],
)
def test_the_box_holds_what_differs(written, mended, boxes):
    both = marked(typeset(written, {}), typeset(mended, {}))
    found = [text.formula(e) for each in both for e in items(each) if isinstance(e, Accent)]
    assert [each.replace("−", "-").replace(" ", "") for each in found] == boxes

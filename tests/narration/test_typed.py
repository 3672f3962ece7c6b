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

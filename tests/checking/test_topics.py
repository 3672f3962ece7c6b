"""Texts with several sections: letters may be reused, and a derivation may run across them."""

import pytest
from mutants import BLOCK, FOLDER

from derive.checking import check_notes
from derive.errors import Source

MARGIN = r"""# Primal
$$\min_{w,b} \frac12 \|w\|^2 \quad s.t. \quad y_i (w^T x_i + b) \ge 1, \ i = 1, \dots, m$$
"""
GAIN = r"\sum_i \alpha_i - \frac12 \sum_{i,j} \alpha_i \alpha_j y_i y_j x_i^T x_j"
DUAL = rf"$$\max_\alpha {GAIN} \quad s.t. \quad \alpha_i \ge 0, \ \sum_i \alpha_i y_i = 0$$"


def page(name):
    return (FOLDER / "pages" / f"{name}.md").read_text("utf-8")


def verdicts(*texts):
    """With "tested" for "proved" too: a reused letter may keep the algebra from a proof."""
    findings = check_notes(Source("notes.md", "\n".join(texts))).findings
    return [f.verdict.replace("proved", "tested") for f in findings]


@pytest.mark.parametrize(
    "names",
    [
        ("weighted-svm", "least-norm"),  # the offset b, then a vector b
        ("margin", "least-norm"),  # the same, in sections that share more letters
        ("least-norm", "portfolio"),  # a vector b, and then other data
        ("relative-entropy", "weighted-svm"),  # n is a size, then an index
        ("squared-slacks", "logistic-signs"),  # e is a variable, then Euler's number
        ("kernel-ridge", "softmax"),  # K is a matrix, then a size
    ],
)
def test_unrelated_sections_leave_each_others_verdicts_alone(names):
    first, second = map(page, names)
    assert verdicts(first, second) == verdicts(first) + verdicts(second)


@pytest.mark.parametrize("name", ["quantile", "least-norm", "softmax", "elastic-net"])
def test_a_heading_after_each_formula_changes_no_verdict(name):
    cut = BLOCK.sub(lambda display: display[0] + "\n\n## Next\n", page(name))
    assert verdicts(cut) == verdicts(page(name))


def test_a_dual_finds_its_problem_across_another_topic():
    before = (MARGIN, page("least-norm"), "# Back to the margin")
    assert verdicts(*before, DUAL)[-1] == "tested"
    slip = DUAL.replace(r"- \frac12", "-")
    assert verdicts(*before, "The dual is", slip)[-1] == "wrong"


def test_a_formula_that_holds_in_its_own_section_is_not_called_wrong():
    assert "wrong" not in verdicts(page("line-fit"), page("matrix-calculus"))
    assert verdicts(page("line-fit"), "# More", r"$$\nabla_u (c^T u) = 2 c$$")[-1] == "wrong"


def test_a_wrong_lagrangian_is_not_excused_by_a_true_rewrite_of_it():
    terms = r"\sum_{i=1}^m \alpha_i (y_i (w^T x_i + b) + 1)"
    chain = rf"$$L(w, b, \alpha) = \frac12 \|w\|^2 - {terms} = \frac12 w^T w - {terms}$$"
    assert verdicts(MARGIN, "# Lagrangian", chain)[-1] == "wrong"

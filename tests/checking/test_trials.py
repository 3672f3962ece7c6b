"""Claims that are judged on instances: each holds as written, and is refuted after one slip."""

import random
import re

import pytest

from derive.checking import check_notes
from derive.errors import Source

# The words before it, the formula, and the slip.
CLAIMS = {
    "trace": ("", r"\operatorname{tr}(A B D) = \operatorname{tr}(D A B)", ("D A B", "B A D")),
    "transpose": ("", r"(A B)^T = B^T A^T", ("B^T A^T", "A^T B^T")),
    "written matrix": (
        "",
        r"\det \begin{pmatrix} a & b \\ c & u \end{pmatrix} = a u - b c",
        ("- b c", "+ b c"),
    ),
    "numbers": ("", r"3 \cdot 4 + 2^3 = 20", ("20", "21")),
    "variance": ("", r"\operatorname{Var}(X) = E[X^2] - E[X]^2", ("- E", "+ E")),
    "conditional": (
        "",
        r"P(A | B) = \frac{P(B | A) P(A)}{P(B)}",
        (r"{P(B | A) P(A)}{P(B)}", r"{P(B)}{P(B | A) P(A)}"),
    ),
    "chain rule": (
        r"Let $z = W x$, with $W \in \mathbb{R}^{m \times n}$.",
        r"\frac{\partial J}{\partial x} = W^T \frac{\partial J}{\partial z}",
        ("W^T", "W"),
    ),
    "bold nabla": ("", r"\boldsymbol{\nabla}_x (x^T x) = 2 x", ("2 x", "3 x")),
    "far values": (r"For every $t \in \mathbb{R}$,", r"\min(t, 6) \le t", (r"\le", "=")),
    "inequality": (r"For any $a, b \in \mathbb{R}$,", r"2 a b \le a^2 + b^2", (r"\le", r"\ge")),
}


def page(words, formula):
    return f"{words}\n\n$${formula}$$\n"


def findings(text):
    return check_notes(Source("notes.md", text)).findings


def verdicts(text):
    return [finding.verdict for finding in findings(text)]


@pytest.mark.parametrize("name", CLAIMS)
def test_a_claim_holds_and_its_slip_does_not(name):
    words, formula, slip = CLAIMS[name]
    assert verdicts(page(words, formula)) in (["proved"], ["tested"])
    (found,) = findings(page(words, formula.replace(*slip)))
    assert found.verdict == "wrong"
    if found.correction:
        assert verdicts(page(words, found.correction)) in (["proved"], ["tested"])


@pytest.mark.parametrize("name", CLAIMS)
def test_other_letters_give_the_same_verdicts(name):
    words, formula, slip = CLAIMS[name]
    shuffled = random.Random(name).sample
    letters = dict(zip("abcuxz", shuffled("abcuvw", 6), strict=True))
    letters |= dict(zip("ABDWX", shuffled("ABCMW", 5), strict=True))

    def renamed(text):
        return re.sub(r"\\?[A-Za-z]+", lambda word: letters.get(word[0], word[0]), text)

    for text in page(words, formula), page(words, formula.replace(*slip)):
        assert verdicts(renamed(text)) == verdicts(text)


@pytest.mark.parametrize("seed", range(10))
def test_two_true_pages_raise_no_alarm(seed):
    pages = random.Random(seed).sample(list(CLAIMS.values()), 2)
    found = verdicts("\n".join(page(words, formula) for words, formula, _ in pages))
    assert len(found) == 2
    assert "wrong" not in found


def test_each_bad_link_is_reported_on_its_line():
    text = "$$\n(a + b)^2 - b^2\n= a^2 - 2 a b\n= a (a + 2 b)\n$$"
    assert [(each.line, each.verdict) for each in findings(text)] == [(3, "wrong"), (4, "wrong")]


def checked(text):
    return check_notes(Source("notes.md", text)).findings


def test_a_pasted_directive_settles_an_unchecked_formula():
    text = page("", r"\|Q x\|^2 = \|x\|^2")
    (before,) = checked(text)
    assert (before.verdict, before.holds_if) == ("unchecked", "Q^T Q = I")
    (after,) = checked(f"<!-- derive: assume ${before.holds_if}$ -->\n{text}")
    assert after.verdict == "tested"


def test_an_ignored_display_is_given():
    text = "<!-- derive: ignore -->\n$$1 + 1 = 3$$\n\n$$(a + b)^2 = a^2 + b^2$$"
    assert [each.verdict for each in checked(text)] == ["given", "wrong"]


def test_a_refutation_by_the_trials_alone_is_a_doubt():
    (found,) = checked(page("", r"\operatorname{Var}(X) = E[X^2] + E[X]^2"))
    assert (found.verdict, found.correction) == ("unchecked", None)
    assert found.reason.endswith("E[X^2] - E[X]^2")


def test_a_fact_in_words_is_named():
    (found,) = findings(page("Let $S$ be a symmetric matrix.", "x^T S y = y^T S x"))
    assert (found.verdict, found.assuming) == ("tested", ("S is symmetric",))

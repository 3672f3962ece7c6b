"""What cannot be used gets its cause and its place, and limits are met quickly."""

import pytest

from derive import limits
from derive.duality import derive
from derive.errors import InputError, LimitError, Source
from derive.semantics import read_problem


def refusal(text, **options):
    with pytest.raises(InputError) as caught:
        derive(read_problem(Source("problem.md", text), **options))
    return caught.value


@pytest.mark.parametrize(
    ("text", "cause", "place"),
    [
        (r"\min_w \frac{1}{2 \|w\|^2", "never closed", "{"),
        ("\\min_w \frac{1}{2} w^2", "lost its", "rac"),
        (r"\min_w \|w\|^2 + n^T w, w \in R^n", "both a size and an array", "n"),
        (r"\min_u \sum_{t=0}^{-1} u_t^2", "range is empty", None),
        (r"\min_w \loss(w)", "unknown macro", r"\loss"),
        (r"\min_\xi C \xi_i", "index i is free", "i"),
        (r"\min_x \|A^T x\|, A \in R^{m \times n}, x \in R^n", "sizes m and n", "A^T x"),
        (r"\min_x \sum_{i=1}^m x_i + \sum_{j=1}^n x_j", "shape mismatch", "x_j"),
        (r"\min_w \|Xw\|^2 + \lambda |w|", "a vector, not a number", None),
        (r"\min_w \sum_i \ell(y_i, w^T x_i)", "ell has no atom", r"\ell(y_i, w^T x_i)"),
        (r"\min_w w^2 + C (b)", "only take variables", "C (b)"),
        (r"\min_w \sin(w)", "sin has no atom", r"\sin(w)"),
        (r"\min_x \|x\|_*", "not supported", r"\|x\|_*"),
        (r"\min_x x^3", "odd power", "x^3"),
        (r"\min_x c^T x \text{ s.t. } x \in \{0, 1\}^n", "not convex", "x"),
        (r"\min_x c^T x \text{ s.t. } x \in C \cup D", "set is not supported", r"C \cup D"),
        (r"\min_x \|x\|^2 - \lambda \|x\|_1", "sign of its weight", None),
        (r"\min_x x \text{ s.t. } x \le 0 \text{ or } x \ge 1", "'or'", r"x \ge 1"),
        (r"\min_x \|x\|^2 - \|x\|_1", "is not convex", r"\|x\|_1"),
        (r"\max_x \|x\|^2", "is not concave", r"\|x\|^2"),
        (r"\min_x c^T x \text{ s.t. } \|x\| \ge 1", "is not convex", r"\|x\|"),
        (r"\min_x c^T x \text{ s.t. } \|x\| = 1", "not affine", r"\|x\| = 1"),
        (r"\min_x (\|x\| - 1)^2", "not proved convex", None),
        (r"\min_{x, y} x y", "not proved convex", None),
        (r"\min_x \|x\|^2 \text{ s.t. } \|x\|_0 \le 2", "is not convex", r"\|x\|_0"),
        (r"\min_{x, t} \|x\|^2 + t", "unbounded", None),
        (r"\min_x x^2 / 0", "divide", "0"),
    ],
)
def test_cause_and_place(text, cause, place):
    error = refusal(f"$$ {text} $$")
    assert cause in error.message
    assert place is None or error.span.text == place


def test_a_kernel_is_refused_at_the_term_that_prevents_it():
    text = r"$$ \min_w \sum_i (y_i - w^T x_i)^2 + \|w\|_1 $$"
    assert refusal(text, kernel="rbf").span.text == r"\|w\|_1"


def test_an_assumption_that_cannot_be_used_is_not_dropped():
    assert "does not occur" in refusal(r"$$ \min_x x^2 $$", assume=["c > 0"]).message
    assert "--set" in refusal(r"$$ \min_x c x^2 $$", assume=["c = 1"]).hint


@pytest.mark.parametrize(
    "text",
    [
        "$$ \\min_x " + "(" * 5000 + "x" + ")" * 5000 + " $$",
        "$$ \\min_x " + "{" * 5000 + "x" + "}" * 5000 + " $$",
        r"\newcommand{\a}{\a\a} $$ \min_x \a $$",
        r"$$ \min_a (a+b+c+d)^{1000} $$",
        r"$$ \min_x x^2 + 9^{9^{9^{9}}} $$",
        r"$$ \min_x x^2 + ((((9^{60})^{60})^{60})^{60})^{60} $$",
        r"$$ \min_x x^2 + x (a+b+c+d+f+g+h+p)^{60} $$",
        r"$f(x) = g(x) + g(x)$, $g(x) = f(x) + f(x)$. $$ \min_x f(x) $$",
        "x" * (limits.FILE_BYTES + 1),
    ],
    ids=lambda text: text[:30],
)
def test_past_a_limit(text):
    assert isinstance(refusal(text), LimitError)

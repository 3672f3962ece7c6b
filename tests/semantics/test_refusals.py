"""Refusals that rest on an option or a limit. The others are in `cases/refusals.toml`."""

import pytest

from derive import limits
from derive.duality import derive
from derive.errors import InputError, LimitError, Source
from derive.semantics import read_problem


def refusal(text, **options):
    with pytest.raises(InputError) as caught:
        derive(read_problem(Source("problem.md", text), **options))
    return caught.value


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

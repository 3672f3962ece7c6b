"""A text with several problems or penalties, and an objective that stands alone."""

import pytest

import derive
from derive.errors import InputError, Source
from derive.semantics import read_problem

PENALTIES = r"""A model $M(x; \theta) := \theta^T x$ may be kept sparse by
\[ P(M(x; \theta)) := a \|\theta\|_0, \quad a > 0 \]
or by
\[ P(M(x; \theta)) := c \|\theta\|_1, \quad c > 0 \]
or small by
\[ P(M(x; \theta)) := d \|\theta\|_2^2, \quad d > 0 \]
So the objective is
\[ J(M) = L(M) + d \|\theta\|_2^2 \]"""
CALLED = r"""\[ \min_w \|A w - y\|^2 + \lambda R(w) \] for $\lambda > 0$, with
\[ R(w) = \|w\|_1 \]
or, smoothly,
\[ R(w) = \|w\|_2^2 \]"""


def read(text, **options):
    return read_problem(Source("notes.md", text), **options)


def shown(text, **options):
    with pytest.warns(derive.InputWarning) as caught:
        problem = derive.read(text, **options)
    return repr(problem), [(w.message.line, w.message.message) for w in caught]


@pytest.mark.parametrize(("line", "penalty"), [(2, "a ‖θ‖₀"), (4, "c ‖θ‖₁"), (6, "d ‖θ‖₂²")])
def test_a_penalty_takes_the_place_of_the_objectives_own(line, penalty):
    printed, warnings = shown(PENALTIES, line=line)
    assert printed == f"min_θ  L(θ) + {penalty}"
    assert warnings[0][0] == line and "objective on line 8" in warnings[0][1]


@pytest.mark.parametrize(("line", "sign"), [(2, "a > 0"), (4, "c > 0")])
def test_a_penalty_brings_the_sign_that_its_line_states(line, sign):
    assumptions = read(PENALTIES, line=line).assumptions
    assert [f"{each.left} {each.op} {each.right}" for each in assumptions] == [sign]


def test_a_penalty_that_is_called_keeps_its_weight():
    assert shown(CALLED, line=4)[0].endswith("+ λ ‖w‖₂²")


def test_the_other_problems_are_named_with_their_lines():
    assert [span.line for span in read(PENALTIES).others] == [2, 4]
    assert r"line 4 (c \|\theta\|_1)" in shown(PENALTIES)[1][-1][1]
    first, second = r"\[ \min_x x^2 \]", r"\[ \max_u -u^4 \]"
    assert [span.line for span in read("\n".join([first, second, first])).others] == [2]
    assert read(first).others == read(PENALTIES, line=8).others == ()


def test_a_penalty_that_the_objective_lacks_is_not_put_in():
    with pytest.raises(InputError, match="no optimisation problem"):
        read(PENALTIES.replace("L(M) + d", "L(M) + 2 d"), line=4)


@pytest.mark.parametrize(
    "text",
    [
        "Obj(F) = L(F) + γ₁‖ω‖₁/n",
        r"$Obj(F) = L(F) + \gamma_1 \|\omega\|_1 / n$",
        r"\[ J(h) = E(h) + c \sum_{j=1}^d \|\omega_j\|_1 \]",
    ],
)
def test_an_objective_alone_is_minimised_over_what_its_penalty_acts_on(text):
    problem = read(text)
    assert problem.variables == ("omega",)
    assert any("read as a model" in warning.message for warning in problem.warnings)


def test_an_argument_that_the_text_declares_stays_the_variable():
    assert read(r"\[ J(u) = f(u) + \|b\|^2 \] for $u \in \mathbb{R}^n$").variables == ("u",)

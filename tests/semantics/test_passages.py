"""What words, directives and the form of a problem say of its symbols."""

import pytest

import derive
from derive import duality
from derive.errors import Source
from derive.semantics import read_problem


def read(text, **options):
    return read_problem(Source("problem.md", text), **options)


def said(problem):
    return " | ".join(warning.message for warning in problem.warnings)


@pytest.mark.parametrize(
    ("text", "variables"),
    [
        (r"$$\min \|Kq - d\|_1 + \|q\|^2$$ The variable is $q$.", "q"),
        (r"$$\min \|Kq - d\|_1$$", "q"),
        (r"$$\min c^T v \text{ s.t. } v^{\min} \le v \le v^{\max}$$", "v"),
        (r"$$\max_v r^T v \text{ s.t. } Kv - p + q = 0, \|q\| \le 1, p \ge 0$$", "v p q"),
        (r"We choose $v, d$ in $$\min \sum_i (v^T a_i - d - y_i)^2 + \|v\|^2$$", "v d"),
        (
            r"Variable cost $c_i$: $$\min \sum_i c_i p_i \text{ s.t. } l_i \le p_i \le u_i$$",
            "p",
        ),
        (r"<!-- derive: variables d --> $$\min \|Kq - d\|^2$$", "d"),
        ("% derive: variables d\n$$\\min d^2$$\n\n$$\\min_q \\|Kq - d\\|^2$$", "d"),
    ],
)
def test_variables_come_from_evidence(text, variables):
    assert sorted(read(text).variables) == sorted(variables.split())


def test_a_directive_for_variables_is_for_the_next_problem_only():
    text = "<!-- derive: variables d -->\n$$\\min d^2$$\n\n$$\\min_q \\|Kq - d\\|^2$$"
    assert read(text, line=4).variables == ("q",)


def test_directives_assume_ignore_and_reset():
    problem = r"$$\min_x x^T Q x + c\|x\|_1$$"
    assumed = r"<!-- derive: assume $Q \succ 0$, $c > 1$, $d > 0$ -->"
    assert read(assumed + problem).quantities["Q"].structure == "definite"
    assert not read(f"{assumed} <!-- derive: reset --> {problem}").assumptions
    assert read(rf"<!-- derive: ignore --> $$\min_u u^2$$ {problem}").variables == ("x",)


def test_an_assumed_equation_is_enforced():
    problem = derive.read(r"$$\min_x \|x - p\|^2$$ <!-- derive: assume $\sum_i p_i = 1$ -->")
    assert problem.solve(p=[0.5, 0.5]).status == "optimal"
    with pytest.raises(derive.InputError, match="assumption"):
        problem.solve(p=[1, 1])


@pytest.mark.parametrize(
    ("words", "structure"),
    [
        ("where $Q$ is a covariance matrix", "semidefinite"),
        ("with a positive definite matrix $Q$", "definite"),
        ("其中 $Q$ 是半正定矩阵", "semidefinite"),
        ("where $Q$ is not positive definite", ""),
    ],
)
def test_words_give_definiteness(words, structure):
    assert read(rf"$$\min_x x^T Q x + c^T x$$ {words}.").quantities["Q"].structure == structure


@pytest.mark.parametrize(
    ("text", "fact", "data"),
    [
        (r"\|x - v\|^2 + c \|x\|_1", "c > 0", {"v": [1], "c": -1}),
        (r"\|x - v\|^2 + (1 - c) \|x\|_1", "c ≤ 1", {"v": [1], "c": 2}),
        (r"\sum_i v_i |x_i - 1|", "v_{i} ≥ 0", {"v": [1, -1]}),
        (r"x^T Q x + v^T x", "positive semidefinite", {"Q": [[1, 2], [2, 1]], "v": [0, 0]}),
    ],
)
def test_what_convexity_needs_is_assumed_and_enforced(text, fact, data):
    with (
        pytest.warns(derive.InputWarning) as caught,
        pytest.raises(derive.InputError, match="assumption"),
    ):
        derive.read(rf"$$\min_x {text}$$").solve(data)
    assert any(fact in warning.message.message for warning in caught)


def test_a_definition_among_the_constraints_keeps_its_bound():
    problem = read(r"$$\min_x \|x\|^2 \text{ s.t. } g(x) = a^T x + 1 \le 0$$")
    assert [each.op for each in problem.constraints] == ["<="]


def test_a_model_of_the_data_is_no_definition():
    problem = read(r"Let $y = X\beta + e$. $$\min_\beta \|y - X\beta\|^2$$")
    assert {q.name for q in problem.having("data")} == {"X", "y"}


def test_a_label_names_the_multiplier():
    text = r"\begin{align} \min_x & \|x\|^2 \\ \text{s.t.} & Ax = b && (\pi) \end{align}"
    assert [each.name for each in duality.derive(read(text)).split.constraints] == ["pi"]


def test_a_sum_in_a_constraint_runs_on_where_its_index_would_be_free():
    text = r"$$\min_x \|x\|_F^2 \text{ s.t. } \sum_j x_{ij} - x_{ji} = b_i \ \forall i$$"
    (constraint,) = (problem := read(text)).constraints
    assert len(constraint.indices) == 1 and "part of the sum" in said(problem)


def test_a_set_that_is_also_a_count():
    problem = read(r"$$\min_w \sum_{j=1}^J (w_j - a_j)^2 \text{ s.t. } w_j \ge 0, j \in J$$")
    assert problem.quantities["J"].role == "size" and duality.derive(problem).dual


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (r"$$\max_x \mathbb{E}[\min(d, x) - cx]$$", "expectation"),
        (r"$$\max \sum_s p_s y_s \text{ s.t. } y_s \le d_s, \ y_s \in \mathbb{Z}_+$$", "whole"),
        (r"Let $x_i \in \{0, 1\}$. $$\min_x c^T x \text{ s.t. } Ax \ge b$$", "whole"),
        (r"$$\min_x c^T x \text{ s.t. } (a + u)^T x \le b \ \forall u \in U$$", "all points"),
        (r"$$\min_b \|r\|^2$$", "b does not occur"),
        (r"$$\min \|p - q\|^2$$", "q or p or p, q"),
        (r"<!-- derive: presume $c > 0$ --> $$\min_x x^2$$", "no directive"),
    ],
)
def test_refusals(text, cause):
    with pytest.raises(derive.InputError, match=cause):
        read(text)


def test_data_that_name_a_variable_and_a_keyword_close_to_an_option():
    with pytest.warns(derive.InputWarning):
        problem = derive.read(r"$$\min \|Ax - b\|^2$$")
    with pytest.warns(UserWarning) as caught:
        problem.solve(A=[[1.0]], b=[2.0], x=[5.0], tolerance=1e-3)
    messages = " ".join(str(each.message) for each in caught)
    assert "--variables" in messages and "Did you mean tol?" in messages


def test_a_model_stands_for_its_parameters():
    text = r"The model is $F(x; w) = w^T x$, and $$J(F) = L(F) + \|w\|^2$$"
    assert read(text).variables == ("w",)

"""A long problem is derived like a short one."""

import pytest

import derive


@pytest.mark.slow
def test_eighty_separate_constraints_have_a_dual():
    rows = ", ".join(rf"{k}x + {k * k + 1}y \ge {k + 1}" for k in range(1, 81))
    problem = derive.read(rf"\min_{{x,y}} x^2 + y^2 \text{{ s.t. }} {rows}")
    assert len(problem.dual.constraints) == 80

"""Problems of many kinds and notations: CVXPY agrees on the primal and on the derived dual."""

import re
from pathlib import Path

import pytest

from derive.crosscheck import crosscheck
from derive.duality import derive
from derive.errors import Source
from derive.lowering import solver_source
from derive.semantics import read_problem

BLOCKS = re.split(r"(?m)^% ", Path(__file__).with_name("problems.txt").read_text("utf-8"))[1:]
PROBLEMS = dict(block.split("\n", 1) for block in BLOCKS)


def derived(name):
    return derive(read_problem(Source("problem.md", PROBLEMS[name])))


@pytest.mark.parametrize("name", PROBLEMS)
def test_primal_dual_and_solver_agree(name):
    derivation = derived(name)
    result = crosscheck(derivation, solver_source(derivation))
    assert result.passed, result.reason
    assert result.dual == pytest.approx(result.primal, rel=1e-6, abs=1e-6)
    assert derivation.checks >= 4


@pytest.mark.parametrize(
    ("name", "variables", "constraints"),
    [
        ("least norm", 1, 0),
        ("a ball of the 1-norm", 1, 0),
        ("a nonnegative sparse fit", 1, 1),
        ("an insensitive loss", 1, 2),
        ("a squared hinge and two penalties", 1, 2),
        ("the nearest distribution", 1, 1),
        ("transport in matrix form", 2, 1),
        ("basis pursuit with noise", 1, 1),
    ],
)
def test_a_dual_has_nothing_needless(name, variables, constraints):
    dual = derived(name).dual
    assert (len(dual.variables), len(dual.constraints)) == (variables, constraints)

"""The cases in `cases/*.toml`. Each is a `text`, with what the reader must make of it.

value             the objective, as a NumPy expression in the arrays below
variables         their names, in order
structure         of each matrix that is named: "definite", "semidefinite", "symmetric" or ""
title             the report's
warning           words of one warning
error, hint       words of the refusal's message, or of its hint
derivation_error  words of the refusal, where the text is read but its problem is not derived
place             the text that the refusal marks
"""

import tomllib
from pathlib import Path

import numpy as np
import pytest

from derive.algebra import Over, evaluate
from derive.documents import decode
from derive.duality import derive
from derive.errors import InputError, Source
from derive.semantics import read_problem

RANDOM = np.random.default_rng(0)
X, W, Y = RANDOM.normal(size=(4, 3)), RANDOM.normal(size=(3, 2)), RANDOM.normal(size=(4, 2))
w, y, xi = RANDOM.normal(size=3), np.array([1.0, -1, -1, 1]), RANDOM.uniform(size=4)
P = np.eye(3) + np.outer(w, w)
b, C = 0.3, 1.7
VALUES = {"X": X, "x": X, "W": W, "Y": Y, "w": w, "y": y, "xi": xi, "P": P, "b": b, "C": C}
r = y - X @ w
CASES = {
    f"{path.stem}-{k}": case
    for path in sorted(Path(__file__).with_name("cases").glob("*.toml"))
    for k, case in enumerate(tomllib.loads(path.read_text("utf-8"))["case"], 1)
}
OF_A_REFUSAL = {"error", "hint", "derivation_error", "place"}
OF_A_PROBLEM = {"value", "variables", "structure", "title", "warning"}


def read(text, name="problem.md", **options):
    return read_problem(Source(name, text), **options)


def values_for(problem):
    values = {name: np.asarray(value).tolist() for name, value in VALUES.items()}
    for name, quantity in problem.quantities.items():
        for axis, length in zip(quantity.axes, np.shape(VALUES.get(name, 0)), strict=True):
            values[axis.last.name] = length
    return values


@pytest.mark.parametrize("name", CASES)
def test_case(name):
    expected = dict(CASES[name])
    text = expected.pop("text")
    assert expected
    if expected.keys() <= OF_A_REFUSAL:
        assert_refused(text, expected)
    else:
        assert_read(read(text), expected)


def assert_refused(text, expected):
    problem = read(text) if "derivation_error" in expected else None
    with pytest.raises(InputError) as caught:
        derive(problem) if problem else read(text)
    error = caught.value
    for key, said in {
        "error": error.message,
        "derivation_error": error.message,
        "hint": error.hint,
    }.items():
        if key in expected:
            assert expected[key] in said
    if "place" in expected:
        assert error.span.text == expected["place"]


def assert_read(problem, expected):
    assert expected.keys() <= OF_A_PROBLEM
    if "value" in expected:
        value = eval(expected["value"], {"np": np, "r": r, **VALUES})
        assert evaluate(problem.objective, values_for(problem)) == pytest.approx(value)
    if "variables" in expected:
        assert problem.variables == tuple(expected["variables"].split())
    for name, structure in expected.get("structure", {}).items():
        assert problem.quantities[name].structure == structure
    if "title" in expected:
        assert problem.title == expected["title"]
    if "warning" in expected:
        assert any(expected["warning"] in warning.message for warning in problem.warnings)


@pytest.mark.parametrize(
    "text",
    [
        r"$$ \min_{w,b,\xi} \|w\|^2 + C\sum_i \xi_i s.t. y_i(w^T x_i + b) \ge 1 - \xi_i,"
        r" \xi_i \ge 0 $$",
        "min_{w,b} ||w||^2 + C \\sum_i \\xi_i\ns.t. y_i(w x_i + b) >= 1 - \\xi_i, \\xi_i >= 0",
        "$$ \\min_{w,b,\\xi} \\|w\\|^2 + C \\mathbf{1}^T \\xi $$\n满足\n"
        "$$ y \\odot (Xw + b) \\succeq \\mathbf{1} - \\xi \\\\ \\xi \\succeq 0 $$",
        r"Minimize $\|w\|^2 + C\sum_i \xi_i$ subject to"
        r" $1 - \xi_i \le y_i(w^Tx_i + b)$ and $0 \le \xi_i$.",
    ],
)
def test_constraints_in_any_layout(text):
    problem = read(text)
    values = values_for(problem)
    margin, sign = (evaluate(Over(c.residual, *c.indices), values) for c in problem.constraints)
    assert set(problem.variables) == {"w", "b", "xi"}
    assert margin == pytest.approx(1 - xi - y * (X @ w + b))
    assert sign == pytest.approx(-xi)


def test_a_file_saved_another_way_reads_the_same():
    text = "Let $C > 0$.\n\\[\n\\min_w C \\|w\\|^2 \\\\\n\\text{s.t. } w \\ge 1\n\\]\n"
    saved = b"\xef\xbb\xbf" + text.replace("\n", "\r\n").replace(" ", "\u00a0").encode()
    problem = read_problem(decode("problem.tex", saved))
    assert evaluate(problem.objective, values_for(problem)) == pytest.approx(C * w @ w)
    assert (len(problem.constraints), [str(a) for a in problem.assumptions]) == (1, ["C > 0"])

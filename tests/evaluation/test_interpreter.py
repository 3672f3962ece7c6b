"""The interpreter against plain NumPy, and its instances against the facts that they must meet."""

import numpy as np
import pytest

from derive.checking.context.statements import typed_statements, with_meaning
from derive.documents import read_document
from derive.errors import Source
from derive.evaluation.compiler import Reading
from derive.evaluation.frames import Budget, Frame
from derive.evaluation.instances import Instance, Plan
from derive.evaluation.interpreter import compiler_for
from derive.evaluation.sizes import Lengths
from derive.semantics.notes.binding import bind
from derive.semantics.notes.context import Context
from derive.semantics.notes.facts import Traits, of_kind
from derive.semantics.notes.notation import Notation
from derive.semantics.notes.symbols import BindingMode
from derive.semantics.prose import blocks_of

PLAN = Plan((5, 0, 0, 0))
VALUES = {
    r"\|A x - b\|^2": lambda A, x, b: np.sum((A @ x - b) ** 2),
    r"\sum_{i=1}^n \sum_{j=i}^n u_i v_j": lambda u, v: sum(
        u[i] * v[j] for i in range(len(u)) for j in range(i, len(u))
    ),
    r"\operatorname{tr}(A^T B)": lambda A, B: np.sum(A * B),
    r"\det(A^T A + I)": lambda A: np.linalg.det(A.T @ A + np.eye(A.shape[1])),
    r"\|A\|_*": lambda A: np.linalg.svd(A, compute_uv=False).sum(),
    r"\max_{1 \le i \le n} |u_i|": lambda u: np.abs(u).max(),
    r"\nabla_x \|A x - b\|^2": lambda A, x, b: 2 * A.T @ (A @ x - b),
    r"\nabla^2_x \|A x\|^2": lambda A, x: 2 * A.T @ A,
    r"\int_0^1 (a t)^2 dt": lambda a, t: a**2 / 3,
    r"\begin{pmatrix} a & 1 \\ 0 & c \end{pmatrix}^2": lambda a, c: [[a * a, a + c], [0, c * c]],
}


def evaluated(latex):
    """Its values, and those of its symbols by name, each along a first axis of instances."""
    (block,) = blocks_of(read_document(Source("notes.md", f"$${latex}$$")))
    (statement,) = typed_statements(block)
    notation = Notation([statement.node], [block])
    bound = bind(
        [with_meaning(statement, notation).node], block, Context(notation), {}, {}, BindingMode()
    )
    compiler = compiler_for(bound.symbols, Reading())
    term = compiler.term(bound.statements[0], compiler.root)
    compiler.sizes.settle()
    frame = Frame(Instance(Lengths(compiler.sizes, (4, 2, 3)), PLAN, 0, {}), Budget(10_000))
    return term(frame), {key[0]: frame.entries(each) for key, each in compiler.table.items()}


@pytest.mark.parametrize("latex", VALUES)
def test_a_value(latex):
    values, symbols = evaluated(latex)
    assert len(values) == 5
    for k, value in enumerate(values):
        expected = VALUES[latex](**{name: each[k] for name, each in symbols.items()})
        assert np.squeeze(value) == pytest.approx(np.array(expected), abs=1e-6)


@pytest.mark.parametrize(
    ("traits", "shape", "holds"),
    [
        (of_kind("definite"), (3, 3), lambda a: np.linalg.eigvalsh(a).min() > 0),
        (of_kind("symmetric"), (3, 3), lambda a: np.allclose(a, a.T)),
        (of_kind("orthonormal"), (4, 2), lambda a: np.allclose(a.T @ a, np.eye(2))),
        (of_kind("simplex"), (4,), lambda a: a.min() > 0 and np.isclose(a.sum(), 1)),
        (of_kind("one-hot"), (4,), lambda a: sorted(a) == [0, 0, 0, 1]),
        (Traits(members=(-1, 1)), (4,), lambda a: set(a) == {-1, 1}),
        (Traits(2, 3), (4,), lambda a: 2 < a.min() <= a.max() < 3),
    ],
)
def test_an_instance_is_built_to_meet_a_fact(traits, shape, holds):
    drawn = Instance(None, PLAN, 1, {}).entries("a", shape, traits)
    assert len(drawn) == 5
    assert all(map(holds, drawn))

"""Array programs: expression trees over a closed set of primitives, at symbolic sizes.

The constructors keep a tree as a person would write it (no `1 * x`, no `x.T.T`) and work out
shapes. A shape is a tuple of scalar programs, so `n - 1` is a size. Broadcasting is NumPy's.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

Shape = tuple["Array", ...]

# Applied entry by entry. The printer and the CVXPY translation each have a table of these.
ELEMENTWISE = frozenset(
    {"abs", "exp", "log", "sqrt", "sign", "maximum", "minimum", "nonzero", "where", "sigmoid"}
    | {"logistic", "huber", "xlogx", "relative_entropy", "quad_over_lin", "exp_perspective"}
    | {"geometric_mean", "hypot", "logaddexp", "<", "<=", ">", ">=", "==", "!=", "&", "|"}
)
# Applied along axes, which `detail` lists.
REDUCTIONS = frozenset({"sum", "max", "min", "norm", "logsumexp"})


@dataclass(frozen=True)
class Array:
    """The primitive `op` applied to `args`. `detail` is its fixed part: a name, axes, a number."""

    op: str
    args: tuple[Array, ...] = ()
    shape: Shape = ()
    detail: Any = None

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def walk(self) -> Iterator[Array]:
        """This node and every node that its value is computed from."""
        yield self
        for arg in self.args:
            yield from arg.walk()

    @property
    def names(self) -> frozenset[str]:
        return frozenset(node.detail for node in self.walk() if node.op == "name")


def name(text: str, shape: Sequence[Array] = ()) -> Array:
    return Array("name", (), tuple(shape), text)


def number(value: Fraction | float) -> Array:
    if value < 0:
        return negate(number(-value))
    return Array("number", detail=value if isinstance(value, float) else Fraction(value))


def literal(value: str | bool | tuple[Any, ...] | None) -> Array:
    """A Python constant, as an argument of `call`."""
    return Array("literal", detail=value)


def word(text: str) -> Array:
    """A name that the solver file itself defines, as an argument of `call`."""
    return Array("word", detail=text)


def keyword(parameter: str, value: Array) -> Array:
    """`parameter=value`, as an argument of `call`."""
    return Array("keyword", (value,), value.shape, parameter)


def deferred(value: Array) -> Array:
    """`lambda: value`, for an argument that is costly and seldom needed."""
    return Array("deferred", (value,))


ZERO, ONE, TWO = (Array("number", detail=Fraction(k)) for k in range(3))
INFINITY = Array("number", detail=float("inf"))


def common_shape(args: Sequence[Array]) -> Shape:
    ndim = max(arg.ndim for arg in args)
    padded = [(ONE,) * (ndim - arg.ndim) + arg.shape for arg in args]
    return tuple(next((s for s in sizes if s != ONE), ONE) for sizes in zip(*padded, strict=True))


def negate(array: Array) -> Array:
    if array == ZERO:
        return array
    if array.op == "negate":
        return array.args[0]
    if array.op == "add":
        return add(*map(negate, array.args))
    return Array("negate", (array,), array.shape)


def summands(array: Array) -> tuple[Array, ...]:
    return array.args if array.op == "add" else (array,)


def _constant(array: Array) -> Any:
    if array.op == "negate" and array.args[0].op == "number":
        return -array.args[0].detail
    return array.detail if array.op == "number" else None


def add(*args: Array) -> Array:
    given = [term for arg in args for term in summands(arg)]
    constant = sum(value for value in map(_constant, given) if value is not None)
    terms = [term for term in given if _constant(term) is None]
    if constant != 0:
        terms.append(number(constant))
    if len(terms) < 2:
        return terms[0] if terms else ZERO
    # `1 - u`, not `-u + 1`.
    first = next((k for k, term in enumerate(terms) if term.op != "negate"), 0)
    terms.insert(0, terms.pop(first))
    return Array("add", tuple(terms), common_shape(terms))


def subtract(left: Array, right: Array) -> Array:
    return add(left, negate(right))


def multiply(*args: Array) -> Array:
    """A product, with signs and denominators moved outside and numbers first."""
    for k, arg in enumerate(args):
        before, after = args[:k], args[k + 1 :]
        if arg.op == "negate":
            return negate(multiply(*before, arg.args[0], *after))
        if arg.op == "multiply":
            return multiply(*before, *arg.args, *after)
        if arg.op == "divide":
            return divide(multiply(*before, arg.args[0], *after), arg.args[1])
    constant: Any = Fraction(1)
    for arg in args:
        constant *= arg.detail if arg.op == "number" else 1
    factors = [arg for arg in args if arg.op != "number"]
    if not factors or constant == 0:
        return number(constant)
    above, below = (constant, 1) if isinstance(constant, float) else constant.as_integer_ratio()
    if below > 12:  # a decimal as the author typed it
        above, below = constant, 1
    if above != 1:
        factors.insert(0, number(above))
    whole = Array("multiply", tuple(factors), common_shape(factors)) if factors[1:] else factors[0]
    return divide(whole, number(below))


def divide(above: Array, below: Array) -> Array:
    if below == ONE or above == ZERO:
        return above
    if above.op == "negate":
        return negate(divide(above.args[0], below))
    if below.op == "negate":
        return negate(divide(above, below.args[0]))
    if above.op == "divide":
        return divide(above.args[0], multiply(above.args[1], below))
    if below.op == "divide":
        return divide(multiply(above, below.args[1]), below.args[0])
    return Array("divide", (above, below), common_shape((above, below)))


def power(base: Array, exponent: Array) -> Array:
    if exponent == ONE:
        return base
    if exponent == TWO and base.op in ("negate", "abs"):
        return power(base.args[0], TWO)
    return Array("power", (base, exponent), common_shape((base, exponent)))


def elementwise(op: str, *args: Array) -> Array:
    if op not in ELEMENTWISE:
        raise KeyError(f"{op} is not an elementwise primitive")
    return Array(op, args, common_shape(args))


def reduce(op: str, array: Array, axes: Sequence[int]) -> Array:
    if op not in REDUCTIONS:
        raise KeyError(f"{op} is not a reduction")
    if not axes:
        return elementwise("abs", array) if op == "norm" else array
    if op == "sum" and array.op == "negate":
        return negate(reduce(op, array.args[0], axes))
    shape = tuple(size for k, size in enumerate(array.shape) if k not in axes)
    return Array(op, (array,), shape, tuple(sorted(axes)))


def matmul(left: Array, right: Array) -> Array:
    """`left @ right`, for vectors and matrices."""
    if left.op == "negate":
        return negate(matmul(left.args[0], right))
    if right.op == "negate":
        return negate(matmul(left, right.args[0]))
    return Array("matmul", (left, right), left.shape[:-1] + right.shape[1:])


def quadratic_form(vector: Array, matrix: Array) -> Array:
    """vᵀMv for a positive semidefinite M, summed over the rows of `vector` if it has any."""
    return Array("quadratic_form", (vector, matrix))


def transpose(array: Array, order: Sequence[int] = (1, 0)) -> Array:
    if list(order) == sorted(order):
        return array
    if array.op == "transpose":
        return transpose(array.args[0], [array.detail[k] for k in order])
    if array.op == "negate":
        return negate(transpose(array.args[0], order))
    return Array("transpose", (array,), tuple(array.shape[k] for k in order), tuple(order))


def expand(array: Array, new: Sequence[bool]) -> Array:
    """Insert an axis of length 1 wherever `new` is true, as `v[:, None]` does."""
    if not any(new):
        return array
    if array.op == "negate":
        return negate(expand(array.args[0], new))
    sizes = iter(array.shape)
    return Array("expand", (array,), tuple(ONE if n else next(sizes) for n in new), tuple(new))


def broadcast(array: Array, shape: Sequence[Array]) -> Array:
    if array.shape == tuple(shape):
        return array
    return Array("broadcast", (array, *shape), tuple(shape))


def window(array: Array, axis: int, start: Array, size: Array | None) -> Array:
    """`size` entries along an axis from `start` on; with no size, the one entry there."""
    kept = () if size is None else (size,)
    shape = array.shape[:axis] + kept + array.shape[axis + 1 :]
    return Array("window", (array, start, *kept), shape, axis)


def call(function: str, *args: Array, shape: Sequence[Array] = ()) -> Array:
    """A function of `methods` or NumPy. In CVXPY, those of `cvxpy_atoms` take variables."""
    return Array("call", args, tuple(shape), function)


def callback(function: str, args: Sequence[Array], part: int | None, shape: Shape) -> Array:
    """The value of a function that the caller supplies, or its gradient in argument `part`."""
    return Array("callback", (name(function), *args), shape, part)


def with_fused_sums(array: Array) -> Array:
    """The same value, where a sum of a matrix's exponentials or entropies stores none of them."""
    array = replace(array, args=tuple(map(with_fused_sums, array.args)))
    if array.op != "sum" or array.shape or array.args[0].ndim != 2:
        return array
    function = {"exp": "np.exp", "xlogx": "xlogx"}.get(array.args[0].op)
    if function is None:
        return array
    return call("entrywise_sum", word(function), *summands(array.args[0].args[0]))


def used_as_dense(array: Array, data: Collection[str]) -> set[str]:
    """The data matrices that enter other than by products, and so cannot stay sparse."""
    needed: set[str] = set()

    def sparse_sources(node: Array) -> frozenset[str]:
        """The matrices that, if sparse, would make this node's value sparse."""
        if node.op == "name":
            return node.names if node.ndim == 2 and node.detail in data else frozenset()
        each = [sparse_sources(arg) for arg in node.args]
        sources = frozenset().union(*each)
        if node.op == "matmul":
            return sources if all(each) else frozenset()
        if node.op in ("sum", "norm", "quadratic_form") or node.detail in _TAKE_SPARSE:
            return frozenset()
        if node.ndim == 2 and node.names <= set(data) and _keeps_zeros(node):
            return sources
        needed.update(sources)
        return frozenset()

    return needed.union(sparse_sources(array))


_TAKE_SPARSE = ("model.add_quadratic", "matrix_power", "spectrum_fault", "outside")


def _keeps_zeros(node: Array) -> bool:
    if node.op in ("power", "divide"):
        return node.args[1] == TWO or (node.op == "divide" and not node.args[1].shape)
    return node.op in ("transpose", "negate", "abs", "multiply")

"""Arrays whose axes are labelled by running indices, and sums of their products."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from derive.algebra import Index
from derive_numeric import program
from derive_numeric.printing import python
from derive_numeric.program import Array


@dataclass(frozen=True)
class Tensor:
    array: Array
    indices: tuple[Index, ...] = ()

    def along(self, order: Sequence[Index]) -> Array:
        """The array with its axes in this order, ready to broadcast over those it lacks."""
        array = _transposed(self.array, [self.indices.index(i) for i in order if i in self.indices])
        new = [i not in self.indices for i in order]
        return program.expand(array, new[new.index(False) :] if self.indices else [])


def _transposed(array: Array, order: list[int]) -> Array:
    if order == [1, 0] and array.op == "matmul" and any(a.op == "transpose" for a in array.args):
        return program.matmul(*map(program.transpose, reversed(array.args)))
    return program.transpose(array, order)


def joint_indices(tensors: Sequence[Tensor]) -> tuple[Index, ...]:
    """The indices of all, in the order of a stored array where there is one, to save transposes."""
    ranked = sorted(tensors, key=lambda t: (-len(t.indices), t.array.op == "matmul"))
    return tuple(dict.fromkeys(i for tensor in ranked for i in tensor.indices))


def entrywise(build: Callable[..., Array], *tensors: Tensor) -> Tensor:
    order = joint_indices(tensors)
    return Tensor(build(*(tensor.along(order) for tensor in tensors)), order)


def product(factors: Sequence[Tensor]) -> Tensor:
    """Scalars first and plain symbols before brackets, as people write products."""
    ordered = sorted(factors, key=lambda t: (len(t.indices), _weight(t.array), _text(t.array)))
    return entrywise(program.multiply, *ordered) if ordered else Tensor(program.ONE)


def sum_of(terms: Sequence[Tensor]) -> Tensor:
    """The terms with most axes first and numbers last."""

    def rank(term: Tensor) -> tuple[int, bool, int, str]:
        axes = max(node.ndim for node in term.array.walk())
        return -axes, not term.array.names, -len(term.indices), _text(term.array)

    return entrywise(program.add, *sorted(terms, key=rank)) if terms else Tensor(program.ZERO)


def _weight(array: Array) -> int:
    return sum(1 for _ in array.walk())


def _text(array: Array) -> str:
    return python(array).lower()


def reduced(op: str, tensor: Tensor, indices: Sequence[Index]) -> Tensor:
    axes = [tensor.indices.index(i) for i in indices]
    kept = tuple(i for i in tensor.indices if i not in indices)
    return Tensor(program.reduce(op, tensor.array, axes), kept)


def contracted(factors: Sequence[Tensor], indices: Sequence[Index]) -> Tensor:
    """The sum of a product, one index at a time, keeping every intermediate small."""
    factors, left = list(factors), list(indices)

    def cost(index: Index) -> tuple[int, bool]:
        reach = joint_indices([f for f in factors if index in f.indices])
        twins = len({i.range for i in reach if i != index}) < len(reach) - 1
        return len(reach), twins

    while left:
        index = min(left, key=cost)
        using = [f for f in factors if index in f.indices]
        factors = [f for f in factors if index not in f.indices]
        # Indices that run over the same factors, and no others, go in one step.
        together = [
            i
            for i in left
            if all(i in f.indices for f in using) and not any(i in f.indices for f in factors)
        ]
        by_product = _matrix_product(using, index) if together == [index] else None
        factors.append(by_product or reduced("sum", product(using), together))
        left = [i for i in left if i not in together]
    return product(factors)


def _matrix_product(factors: list[Tensor], index: Index) -> Tensor | None:
    """The sum over `index` as `left @ right`, where the factors fall into two such groups."""
    groups: dict[tuple[Index, ...], list[Tensor]] = {}
    for factor in sorted(factors, key=lambda f: (_weight(f.array), _text(f.array))):
        groups.setdefault(tuple(i for i in factor.indices if i != index), []).append(factor)
    vectors = groups.pop((), [])
    if len(groups) > 2 or any(len(other) > 1 for other in groups):
        return None
    sides = list(groups.values())
    if not sides:
        whole = [v for v in vectors if v.array.op != "divide"]
        if len(whole) < 2:
            return None
        sides = [[whole[0]], [v for v in vectors if v is not whole[0]]]
    elif len(sides) == 2:
        sides[1] += vectors
    elif vectors:
        sides.append(vectors)
    else:
        return None
    left, right = (product(side) for side in sides)
    rows, columns = ([i for i in side.indices if i != index] for side in (left, right))
    if left == right and left.array.op != "name":
        return reduced("sum", entrywise(program.power, left, Tensor(program.TWO)), [index])
    operands = left.along([*rows, index]), right.along([index, *columns])
    return Tensor(program.matmul(*map(_kept_sparse, operands)), (*rows, *columns))


def _kept_sparse(array: Array) -> Array:
    """A shift matrix need not be made dense for a product."""
    if array.op == "transpose":
        return program.transpose(_kept_sparse(array.args[0]), array.detail)
    return array.args[0] if (array.op, array.detail) == ("call", "dense") else array

"""Scalar loops, compiled only where that pays."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from types import FunctionType
from typing import Any

# About this many passes through a loop's body take Python as long as the compiler needs to start.
INTERPRETED_WORK = 1_000_000
COMPILED_LOOPS: dict[Callable[..., Any], Callable[..., Any]] = {}


def runnable(loop: Callable[..., Any], work: float) -> Callable[..., Any]:
    """The loop as it is while the work, done and expected, is small; from then on compiled."""
    if work > INTERPRETED_WORK:
        COMPILED_LOOPS[loop] = machine_code(loop)
    return COMPILED_LOOPS.get(loop, loop)


def prefetch(array: Any, position: int) -> None:
    """Hint that array[position] is needed soon. Only compiled code acts on it."""


def prefetch_instruction(typing_context: Any, array: Any, position: Any) -> Any:
    """What `prefetch` compiles to: LLVM's hint to read data into every level of the cache."""
    from numba import types
    from numba.core import cgutils

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        kind = cgutils.ir.FunctionType(
            cgutils.ir.VoidType(), [address.type, *[cgutils.int32_t] * 3]
        )
        hint = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(hint, [address, *map(cgutils.int32_t, (0, 3, 1))])

    return types.void(array, position), emit


@cache
def machine_code(loop: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a loop, and keep the result on disk if possible."""
    from numba import config

    if config.DISABLE_JIT:
        return loop
    try:
        compiled = jitted(loop, cached=True)
    except RuntimeError:  # there is no source file, or no folder to write to
        return jitted(loop)

    def run(*arguments: Any) -> Any:
        with suppress(Exception):  # loops raise nothing, but a damaged cache may raise anything
            return compiled(*arguments)
        with suppress(OSError):
            compiled.recompile()  # which empties the cache's index
        return compiled(*arguments)

    return run


def jitted(loop: Callable[..., Any], cached: bool = False) -> Any:
    """Numba's version of a function and of those that it calls."""
    from numba import extending, njit

    if loop is prefetch:
        return extending.intrinsic(prefetch_instruction)
    used = {name: loop.__globals__.get(name) for name in loop.__code__.co_names}
    names = {name: jitted(f) for name, f in used.items() if isinstance(f, FunctionType)}
    # The cache stores a module's name and imports it again, but a solver may be loaded under any.
    detached = FunctionType(loop.__code__, {**names, "__name__": "builtins"})
    return njit(detached, cache=cached, error_model="numpy")

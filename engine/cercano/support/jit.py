"""The one way in which loops are compiled."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])


def kernel(function: Function) -> Function:
    """Compile a plain loop over arrays, and keep the machine code on disk.

    There is no `fastmath`: sums keep their order, so a row's result never depends on its batch.
    Kernels are inlined in one another, which spares copying tuples of arrays at each call.
    """
    compiled = numba.njit(cache=True, nogil=True, error_model="numpy", forceinline=True)
    return cast(Function, compiled(function))


def summing_kernel(function: Function) -> Function:
    """As `kernel`, for a loop over one row whose sum may be reordered, so that it becomes SIMD."""
    compiled = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc"})
    return cast(Function, compiled(function))


def fused_kernel(function: Function) -> Function:
    """As `kernel`, with each multiplication fused into the addition after it."""
    compiled = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"})
    return cast(Function, compiled(function))

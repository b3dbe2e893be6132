"""The one way in which loops are compiled."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])


def kernel(function: Function) -> Function:
    """Compile a plain loop over arrays, and keep the machine code on disk.

    There is no `fastmath`: sums keep their order, so a row's result never depends on its batch.
    """
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def summing_kernel(function: Function) -> Function:
    """As `kernel`, for a loop over one row whose sum may be reordered, so that it becomes SIMD."""
    compiled = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc"})
    return cast(Function, compiled(function))

"""Checks on stored arrays. Compiled loops trust their shapes, so a loader must not."""

from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Arrays = TypeVar("Arrays", bound=tuple[Any, ...])


def alike(model: NDArray[Any], stored: Any, rows: int | None = None) -> NDArray[Any]:
    """`stored`, if it has the type and the shape of `model`, or that shape with `rows` rows."""
    shape = model.shape if rows is None else (rows, *model.shape[1:])
    if not (
        isinstance(stored, np.ndarray) and (stored.dtype, stored.shape) == (model.dtype, shape)
    ):
        raise ValueError(f"expected an array of {model.dtype} with shape {shape}")
    if stored.dtype.kind == "f" and not np.isfinite(stored).all():
        raise ValueError("an array holds a value that is not finite")
    return stored


def filled_like(model: Arrays, stored: Mapping[str, Any]) -> Arrays:
    """A named tuple of the stored arrays, each alike to its namesake in `model`."""
    fields: dict[str, Any] = model._asdict()  # type: ignore[attr-defined]
    return type(model)(*(alike(array, stored[name]) for name, array in fields.items()))

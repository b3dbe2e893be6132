"""A column of equally long lists of numbers, whose elements are `name[0]`, `name[1]` and so on."""

from collections import Counter
from collections.abc import Sequence
from itertools import filterfalse, islice
from typing import Any

import numpy as np

from cercano.columns.cells import Cells, as_text
from cercano.support.arrays import Floats

# Lists this long do not agree in length by chance, so the few that differ are mistakes.
_SURELY_A_VECTOR = 8
_GLANCE = 100  # cells that show a column of anything else for what it is
_BRACKETS = ("[]", "{}")  # PostgreSQL writes the second


def element_names(name: str, width: int) -> list[str]:
    return [f"{name}[{place}]" for place in range(width)]


def find_vectors(names: Sequence[str]) -> dict[str, slice]:
    """The place of each vector among these columns.

    >>> find_vectors(["rpm", "shake[0]", "shake[1]", "temp"])
    {'shake': slice(1, 3, None)}
    """
    vectors = {}
    for start, first in enumerate(names):
        if (name := first.removesuffix("[0]")) != first and name not in names:
            end = start + 1
            while end < len(names) and names[end] == f"{name}[{end - start}]":
                end += 1
            vectors[name] = slice(start, end)
    return vectors


def as_vector(cell: Any) -> Floats | None:
    """The numbers in a list, or in its text as JSON, Python or NumPy write it. A null is NaN.

    >>> as_vector("[1, 2.5]"), as_vector("[1.  2.5]"), as_vector(["a"])
    (array([1. , 2.5]), array([1. , 2.5]), None)
    """
    if isinstance(cell, str):
        text = cell.strip()
        if text[:1] + text[-1:] not in _BRACKETS:
            return None
        inner = text[1:-1].replace("null", "nan").replace("None", "nan")
        cell = inner.split("," if "," in inner else None)
    elif not isinstance(cell, list | tuple | np.ndarray):
        return None
    try:
        vector = np.asarray(cell, float)
    except (TypeError, ValueError, OverflowError):
        return None
    return vector if vector.ndim == 1 else None


def vector_width(cells: Cells) -> int | None:
    """The length of the column's vectors, or None if it is no column of vectors."""
    if all(as_vector(cell) is None for cell in islice(filterfalse(_is_gap, cells), _GLANCE)):
        return None
    filled = list(filterfalse(_is_gap, cells))
    vectors = (vector for vector in map(as_vector, filled) if vector is not None)
    for width, count in Counter(map(len, vectors)).most_common(1):
        if width and count > (len(filled) / 2 if width >= _SURELY_A_VECTOR else len(filled) - 1):
            return width
    return None


def stack_vectors(cells: Cells, width: int) -> tuple[Floats, dict[int, str]]:
    """A row for each cell, of NaN for a gap; and what is wrong with the cells that do not fit."""
    matrix, faults = np.full((len(cells), width), np.nan), {}
    for row, cell in enumerate(cells):
        if (vector := as_vector(cell)) is None:
            if not _is_gap(cell):
                faults[row] = f"needs a list of numbers, not {cell!r:.60}"
        elif len(vector) == width:
            matrix[row] = vector
        else:
            faults[row] = f"needs {width} numbers, not {len(vector)}"
    return matrix, faults


def _is_gap(cell: Any) -> bool:
    return not isinstance(cell, list | tuple | np.ndarray) and as_text(cell) is None

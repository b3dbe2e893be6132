"""How the cells of one column read as numbers, booleans or categories."""

from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

Cells = NDArray[Any]  # one column: a numeric array, or an object array of anything

BOOLEAN_WORDS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
# These mark a gap among numbers only: in a category, "NA" may be North America.
GAP_WORDS = frozenset({"", "na", "n/a", "#n/a", "<na>", "<null>", "nan", "null", "none", "?"})


class CellError(ValueError):
    """One cell that its column cannot hold. Rows count from 0."""

    def __init__(self, row: int, column: str, cause: str) -> None:
        super().__init__(f"row {row}: column {column!r} {cause}")
        self.row, self.column, self.cause = row, column, cause


def is_numeric(cells: Cells) -> bool:
    return cells.dtype.kind in "biuf"


def as_text(cell: object) -> str | None:
    """A cell as a category's level, or None for a gap. The number 3.0 is the level "3"."""
    if cell is None or (isinstance(cell, float | np.floating) and np.isnan(cell)):
        return None
    if isinstance(cell, bool | np.bool_):
        return str(cell).lower()
    if isinstance(cell, float | np.floating) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, Decimal) and "." in (text := f"{cell:f}"):
        return text.rstrip("0").rstrip(".")
    return str(cell).strip() or None


def as_number(text: str | None) -> float | None:
    """The number that a text spells: NaN for a gap, and None if it is some other word."""
    if text is None or text.lower() in GAP_WORDS:
        return np.nan
    try:
        return None if "_" in text else float(text)
    except ValueError:
        return None


def distinct_texts(cells: Cells) -> tuple[list[str | None], NDArray[np.int64]]:
    """The distinct cells as text, and each row's place among them."""
    values = cells.tolist()
    if not set(map(type, values)) <= {str, type(None)}:
        values = [as_text(value) for value in values]
    places: dict[str | None, int] = {}
    place = {cell: places.setdefault(as_text(cell), len(places)) for cell in dict.fromkeys(values)}
    return list(places), np.fromiter(map(place.__getitem__, values), np.int64, len(values))

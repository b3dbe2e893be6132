"""How the cells of one column read as numbers, booleans or categories."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Cells = NDArray[Any]  # one column: a numeric array, or an object array of anything

BOOLEAN_WORDS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
# These mark a gap among numbers only: in a category, "NA" may be North America.
GAP_WORDS = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "?"})


def is_table(data: object) -> bool:
    """Whether the data has named columns: a data frame, or a mapping of names to values."""
    return isinstance(data, Mapping) or hasattr(data, "columns")


def named_cells(table: Any) -> dict[str, Cells]:
    """The columns of a data frame or a mapping. A gap is NaN among numbers, and otherwise None."""
    if isinstance(table, Mapping):
        cells = {str(name): _from_values(values) for name, values in table.items()}
        if len({len(values) for values in cells.values()}) > 1:
            raise ValueError("the columns differ in length")
        return cells
    import narwhals

    frame = narwhals.from_native(table, eager_only=True)
    return {str(series.name): _from_series(series) for series in frame.iter_columns()}


def _from_values(values: Any) -> Cells:
    if hasattr(values, "__array__"):
        return np.asarray(values)
    return np.fromiter(values, object)


def _from_series(series: Any) -> Cells:
    cells = series.to_numpy()
    if cells.dtype.kind in "biufM":
        return cells
    return np.where(series.is_null().to_numpy(), None, cells.astype(object))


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
    places: dict[str | None, int] = {}
    rows = [places.setdefault(as_text(cell), len(places)) for cell in cells.tolist()]
    return list(places), np.array(rows, np.int64)

"""How the cells of one column read as numbers, booleans or categories."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Cells = NDArray[Any]  # one column: a numeric array, or an object array of anything

BOOLEAN_WORDS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
# These mark a gap among numbers only: in a category, "NA" may be North America.
GAP_WORDS = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "?"})


class CellError(ValueError):
    """One cell that its column cannot hold. Rows count from 0."""

    def __init__(self, row: int, column: str, cause: str) -> None:
        super().__init__(f"row {row}: column {column!r} {cause}")
        self.row, self.column, self.cause = row, column, cause


def is_table(data: object) -> bool:
    """Whether the data has named columns: a data frame, or a mapping of names to values."""
    return isinstance(data, Mapping) or hasattr(data, "columns")


def named_cells(table: Any) -> dict[str, Cells]:
    """The columns of a data frame or a mapping. A gap is NaN among numbers, and otherwise None."""
    if not isinstance(table, Mapping):
        return {str(series.name): _from_series(series) for series in _frame(table).iter_columns()}
    cells = {str(name): _from_values(values) for name, values in table.items()}
    for name, values in cells.items():
        if values.ndim != 1:
            raise ValueError(f"column {name!r} must be a sequence, with one value a row")
    if len({len(values) for values in cells.values()}) > 1:
        raise ValueError("the columns differ in length")
    return cells


def declared_categories(table: Any) -> Collection[str]:
    """The columns that a data frame's own types call categories, whatever they look like."""
    if isinstance(table, Mapping):
        return ()
    from narwhals import Categorical, Enum

    types = _frame(table).schema
    return {str(name) for name, dtype in types.items() if isinstance(dtype, Categorical | Enum)}


def _frame(table: Any) -> Any:
    import narwhals

    return narwhals.from_native(table, eager_only=True)


def _from_values(values: Any) -> Cells:
    if not isinstance(values, list | tuple) or set(map(type, values)) <= {int, float}:
        return np.asarray(values)
    return np.fromiter(values, object)


def _from_series(series: Any) -> Cells:
    cells = series.to_numpy()
    if cells.ndim > 1:
        return np.fromiter(cells, object)
    if cells.dtype.kind in "biufM":
        return cells
    cells = cells.astype(object)
    cells[series.is_null().to_numpy()] = None
    return cells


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
    values = cells.tolist()
    if not set(map(type, values)) <= {str, type(None)}:
        values = [as_text(value) for value in values]
    places: dict[str | None, int] = {}
    place = {cell: places.setdefault(as_text(cell), len(places)) for cell in dict.fromkeys(values)}
    return list(places), np.fromiter(map(place.__getitem__, values), np.int64, len(values))

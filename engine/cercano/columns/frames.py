"""The columns of a data frame or a mapping, as arrays of cells."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from cercano.columns.cells import Cells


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
        cells = np.asarray(values)
        return np.fromiter(cells, object) if cells.ndim == 2 else cells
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

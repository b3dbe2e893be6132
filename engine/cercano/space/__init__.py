"""From the columns of a record to the vectors among which distances are measured."""

from cercano.space.cells import CellError
from cercano.space.columns import Column, Columns
from cercano.space.space import Space

__all__ = ["CellError", "Column", "Columns", "Space"]

"""What each column holds, and how its cells become the raw matrix."""

from cercano.columns.cells import CellError
from cercano.columns.columns import Columns
from cercano.columns.kinds import Column

__all__ = ["CellError", "Column", "Columns"]

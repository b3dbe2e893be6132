"""Finding the header below titles, notes and empty rows."""

import re
import statistics
from collections.abc import Collection, Sequence

from cercano_connectors.tables.arrow import name_key

MAX_ROWS_ABOVE = 50

_DECIMAL_NUMBER = re.compile(r"\s*-?\d+[.,]\d+\s*")


def count_expected(row: Sequence[str], expected: Collection[str]) -> int:
    return len(set(map(name_key, expected)).intersection(map(name_key, row)))


def find_header(rows: Sequence[Sequence[str]], expected: Collection[str]) -> int:
    """The first row with the most expected names or, if none has any, the first wide row.

    >>> find_header([["Pumps", "", ""], [], ["a", "b", "c"], ["1", "2", "3"]], ())
    2
    """
    rows = rows[:MAX_ROWS_ABOVE]
    hits = [count_expected(row, expected) for row in rows]
    widths = [sum(bool(cell.strip()) for cell in row) for row in rows]
    # A title may hold an expected name too, but it has only one cell.
    hits = [hit * (width > 1) for hit, width in zip(hits, widths, strict=True)]
    if any(hits):
        return hits.index(max(hits))
    usual = statistics.median_high([width for width in widths if width] or [0])
    return next((place for place, width in enumerate(widths) if width > usual / 2), 0)


def check_header(names: Sequence[str], expected: Collection[str], source: str) -> None:
    if not any(name.strip() for name in names):
        raise ValueError(f"{source} is empty")
    if not count_expected(names, expected) and any(map(_DECIMAL_NUMBER.fullmatch, names)):
        raise ValueError(f"{source} starts with numbers; add a row of column names above them")

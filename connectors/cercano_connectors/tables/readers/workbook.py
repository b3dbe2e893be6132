"""A sheet of an Excel or OpenDocument workbook, read whole."""

import re
import zipfile
from collections.abc import Collection
from typing import Any

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook
from xlsxwriter.utility import xl_cell_to_rowcol

from cercano_connectors.tables.arrow import blank_rows, from_values
from cercano_connectors.tables.layout import Layout
from cercano_connectors.tables.numbers import Notation
from cercano_connectors.tables.readers import header
from cercano_connectors.tables.table import Table

MAX_UNPACKED_BYTES = 2**30
MAX_CELLS = 50_000_000

_LAST_CELL = re.compile(r'dimension ref="(?:\w+:)?([A-Z]{1,3}(\d+))"')

Rows = list[list[Any]]


def read_workbook(file: Any, source: str, layout: Layout, expected: Collection[str]) -> Table:
    try:
        rows = _choose_sheet(_open(file, source), source, layout, expected)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise ValueError(f"{source} cannot be read as a workbook: {error}") from None
    at, names = _header(rows, expected)
    header.check_header(names, expected, source)
    columns = list(zip(*rows[at + 1 :], strict=True)) or [()] * len(names)
    cells = pa.table([from_values(list(map(_plain, values))) for values in columns], names)
    kept = ~blank_rows(cells)
    notation = Notation(layout.decimal).shown_by(cells)
    return Table(source, cells.filter(kept), at + 2 + np.flatnonzero(kept), layout, notation)


def _open(file: Any, source: str) -> CalamineWorkbook:
    if zipfile.is_zipfile(file):
        _check_size(zipfile.ZipFile(file), source)
    file.seek(0)
    return CalamineWorkbook.from_filelike(file)


def _check_size(archive: zipfile.ZipFile, source: str) -> None:
    """A sheet is read as a full rectangle, which one stray cell can make enormous."""
    if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise ValueError(f"{source} unpacks to over 1 GiB, the limit; save it as CSV")
    for name in archive.namelist():
        with archive.open(name) as part:
            corner = _LAST_CELL.search(part.read(4096).decode("latin-1"))
        if corner and (xl_cell_to_rowcol(corner[1])[1] + 1) * int(corner[2]) > MAX_CELLS:
            raise ValueError(
                f"{source} reaches to cell {corner[1]}, past the limit of {MAX_CELLS:,} cells; "
                "delete the stray rows and columns, or save it as CSV"
            )


def _choose_sheet(
    workbook: CalamineWorkbook, source: str, layout: Layout, expected: Collection[str]
) -> Rows:
    """The sheet named, or else the only one that looks like the table."""
    titles = workbook.sheet_names
    if layout.sheet is not None:
        if layout.sheet not in titles:
            raise ValueError(f"{source} has no sheet {layout.sheet!r}, only {', '.join(titles)}")
        titles = [layout.sheet]
    sheets = {
        title: workbook.get_sheet_by_name(title, load_merged_cells=False).to_python(
            skip_empty_area=False
        )
        for title in titles
    }
    fits = {title: _fit(rows, expected) for title, rows in sheets.items()}
    best = [title for title, fit in fits.items() if fit == max(fits.values())]
    if len(best) > 1 and any(fits[best[0]]):
        raise ValueError(f"{source} has tables on {' and '.join(best)}; choose one with --sheet")
    return sheets[best[0]] if best else []


def _fit(rows: Rows, expected: Collection[str]) -> tuple[int, bool, bool]:
    names = _header(rows, expected)[1]
    return header.count_expected(names, expected), sum(map(bool, names)) > 1, bool(rows)


def _header(rows: Rows, expected: Collection[str]) -> tuple[int, list[str]]:
    top = [
        ["" if value == "" else str(_plain(value)) for value in row]
        for row in rows[: header.MAX_ROWS_ABOVE]
    ]
    at = header.find_header(top, expected)
    return at, top[at] if top else []


def _plain(value: Any) -> Any:
    """A workbook keeps every number as a float, but the label 7 was not typed as 7.0."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return int(value)
    return None if value == "" else value

"""A sheet of an Excel or OpenDocument workbook, read whole."""

import re
import subprocess
import sys
import zipfile
from collections.abc import Collection
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from cercano_connectors.tables.arrow import blank_rows, from_values
from cercano_connectors.tables.cells.numbers import Notation
from cercano_connectors.tables.cells.positions import position_names
from cercano_connectors.tables.layout import Layout
from cercano_connectors.tables.readers import limits
from cercano_connectors.tables.readers.binary import sheets
from cercano_connectors.tables.readers.binary.sheets import Sheet
from cercano_connectors.tables.readers.header import (
    MAX_ROWS_ABOVE,
    Header,
    check_header,
    count_expected,
    find_header,
)
from cercano_connectors.tables.table import Table

_LAST_CELL = re.compile(r'dimension ref="(?:\w+:)?([A-Z]{1,3}\d+)"')


def read_workbook(
    file: Any, source: str, layout: Layout, expected: Collection[str], allowed: int
) -> Table:
    sheet = _choose_sheet(_read_sheets(file, source, layout, allowed), source, layout, expected)
    header = _header(sheet, layout, expected)
    check_header(header, source)
    numbers = np.array([number for number, _ in sheet[header.rows :]], np.int64)
    columns = list(zip(*(row for _, row in sheet[header.rows :]), strict=True))
    if not header.named:
        columns = [cells for cells in columns if cells.count(None) < len(cells)]
    names = header.names if header.named else position_names(len(columns))
    cells = pa.table(list(map(from_values, columns or [()] * len(names))), names)
    kept = ~blank_rows(cells)
    notation = Notation(layout.decimal).shown_by(cells)
    return Table(source, cells.filter(kept), numbers[kept], layout, notation, named=header.named)


def _read_sheets(file: Any, source: str, layout: Layout, allowed: int) -> dict[str, Sheet]:
    wanted = [] if layout.sheet is None else [layout.sheet]
    command = [sys.executable, "-P", sheets.__file__, str(allowed), *wanted]
    done = subprocess.run(command, stdin=file, capture_output=True, check=False)
    if not done.returncode:
        return msgspec.msgpack.decode(done.stdout, type=dict[str, Sheet])
    said = done.stderr.decode(errors="replace").strip()
    if done.returncode != sheets.UNREADABLE and re.search("memory|null", said, re.IGNORECASE):
        advice = f"{_extent(file)}delete any stray rows and columns, or save it as CSV"
        raise limits.too_large(source, allowed, advice)
    raise ValueError(f"{source} cannot be read as a workbook: {said[-200:]}")


def _extent(file: Any) -> str:
    """How far the sheets say that they reach, since one stray cell can make them enormous."""
    corners = []
    if zipfile.is_zipfile(file):
        archive = zipfile.ZipFile(file)
        for name in archive.namelist():
            with archive.open(name) as part:
                corners += _LAST_CELL.findall(part.read(4096).decode("latin-1"))
    return f"it reaches to cell {max(corners, key=len)}: " if corners else ""


def _choose_sheet(
    workbook: dict[str, Sheet], source: str, layout: Layout, expected: Collection[str]
) -> Sheet:
    """The sheet named, or else the only one that looks like the table."""
    if layout.sheet is not None:
        if layout.sheet not in workbook:
            raise ValueError(f"{source} has no sheet {layout.sheet!r}, only {', '.join(workbook)}")
        return workbook[layout.sheet]
    fits = {title: _fit(sheet, layout, expected) for title, sheet in workbook.items()}
    best = [title for title, fit in fits.items() if fit == max(fits.values())]
    if len(best) > 1 and any(fits[best[0]]):
        raise ValueError(f"{source} has tables on {' and '.join(best)}; choose one with --sheet")
    return workbook[best[0]] if best else []


def _fit(sheet: Sheet, layout: Layout, expected: Collection[str]) -> tuple[int, bool, bool]:
    names, _, named = _header(sheet, layout, expected)
    return count_expected(names, expected) * named, sum(map(bool, names)) > 1, bool(sheet)


def _header(sheet: Sheet, layout: Layout, expected: Collection[str]) -> Header:
    top = [["" if cell is None else str(cell) for cell in row] for _, row in sheet[:MAX_ROWS_ABOVE]]
    return find_header(top, expected, layout.header)

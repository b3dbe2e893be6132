"""CSV and its relatives, in blocks. Arrow parses a clean block, and `csv` one with bad rows."""

import io
import itertools
import re
from collections.abc import Collection, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.csv

from cercano.support.arrays import Indices
from cercano_connectors.tables.arrow import blank_rows, unguard_formulas
from cercano_connectors.tables.cells.numbers import Notation
from cercano_connectors.tables.cells.values import Faults
from cercano_connectors.tables.layout import Layout
from cercano_connectors.tables.readers import chunks, limits
from cercano_connectors.tables.readers.dialect import Dialect, read_dialect
from cercano_connectors.tables.readers.header import check_header
from cercano_connectors.tables.table import Table

_Block = tuple[pa.Table, Indices, Faults]  # cells, the rows' places in their text, and faults


def read_delimited(
    texts: Iterator[str], source: str, layout: Layout, expected: Collection[str], live: bool = False
) -> Iterator[Table]:
    dialect, rest = read_dialect(texts, source, layout, expected, live)
    names, named = dialect.header.names, dialect.header.named
    top = "".join(names) if named else rest.partition("\n")[0]
    if not chunks.is_decoded(top) or "\0" in top:
        raise ValueError(f"{source} {chunks.NOT_TEXT.format(layout.encoding)}")
    check_header(dialect.header, source)
    size = limits.block_rows(len(names), source)
    notation = Notation(layout.decimal, doubts_points=dialect.separator == ";")
    next_row, wants_evidence = dialect.header.rows + 1, True
    for text, closed in _whole_rows(itertools.chain([rest], texts), dialect.separator):
        if closed:
            count, blocks = _parse(dialect.evened(text), dialect, layout.encoding, size)
        else:
            chunks.refuse_long_row(text, source, next_row)
            blank = pa.table([[""]] * len(names), names)
            count, blocks = 1, iter([(blank, np.arange(1), {0: "a quote is never closed"})])
        for cells, places, faults in blocks:
            columns = map(unguard_formulas, cells.columns) if "'" in text else cells.columns
            cells = pa.table(list(columns), names)
            if wants_evidence:
                notation = notation.shown_by(cells)
                wants_evidence = notation.doubts_points or not len(cells)
            yield Table(source, cells, next_row + places, layout, notation, faults, named=named)
        next_row += count


def _whole_rows(texts: Iterator[str], separator: str) -> Iterator[tuple[str, bool]]:
    """Cut the text between rows. A line whose quote never closes comes alone, with False."""
    mark = re.escape(separator)
    starts_cell = rf"(?:(?<![^{mark}\n])|(?<={mark} ))"
    rows = re.compile(rf'(?:(?:[^"\n]++|{starts_cell}"(?:[^"]++|"")*+"|(?!{starts_cell})")*+\n)*+')
    rest = ""
    for chunk in itertools.chain(texts, [None]):
        rest += chunk or ""
        while True:
            match = rows.match(rest) if '"' in rest else None
            end = match.end() if match else rest.rfind("\n") + 1
            yield rest[:end], True
            rest = rest[end:]
            if not rest or (chunk is not None and len(rest) <= chunks.MAX_ROW_LENGTH):
                break
            line, _, rest = rest.partition("\n")
            yield line, False


def _parse(text: str, dialect: Dialect, encoding: str, size: int) -> tuple[int, Iterator[_Block]]:
    """How many rows the text has, and those that are not blank, in blocks of at most `size`."""
    width = len(dialect.header.names)
    # Arrow would give each blank line a cell in every column.
    is_dense = text.count("\n") * width <= max(len(text), limits.BLOCK_CELLS)
    if is_dense and (cells := parse_clean(text, dialect.separator, width)) is not None:
        kept = ~blank_rows(cells)
        block = cells if kept.all() else cells.filter(kept), np.flatnonzero(kept), Faults()
        return len(cells), iter([block])
    count, places, rows = 0, [], []
    for count, row in enumerate(dialect.rows(io.StringIO(text)), 1):
        if "".join(row).strip():
            places.append(count - 1)
            rows.append(row)
    misread = None if chunks.is_decoded(text) else encoding
    parts = (slice(start, start + size) for start in range(0, len(rows) or 1, size))
    return count, (_block(rows[part], places[part], dialect, misread) for part in parts)


def parse_clean(text: str, separator: str, width: int) -> pa.Table | None:
    """All cells as text, or None unless each row is sound."""
    quoted = '"' in text
    if quoted and separator != " " and f'{separator} "' in text:
        return None
    places = list(map(str, range(width)))
    try:
        data = text.encode()
        return pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=places, block_size=len(data) + 1),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=quoted, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(places, pa.string()), check_utf8=False
            ),
        )
    except (pa.ArrowInvalid, UnicodeEncodeError):
        return None


def _block(
    rows: list[list[str]], places: list[int], dialect: Dialect, misread: str | None
) -> _Block:
    """`misread` names the encoding if some row is not in it."""
    names = dialect.header.names
    width, needed = len(names), max(place for place, name in enumerate(names) if name) + 1
    norm = "the header" if dialect.header.named else "the first row"
    faults: Faults = {}
    for place, row in enumerate(rows):
        if misread and not chunks.is_decoded("".join(row)):
            faults[place] = f"the row {chunks.NOT_TEXT.format(misread)}"
            row[:] = (cell.encode(errors="replace").decode() for cell in row)
        if len(row) < needed or "".join(row[width:]).strip():
            faults[place] = f"the row has {len(row)} cells, and {norm} has {needed}"
        del row[width:]
    columns = [pa.array(cells, pa.string()) for cells in itertools.zip_longest(*rows, fillvalue="")]
    columns += [pa.array([""] * len(rows), pa.string())] * (width - len(columns))
    return pa.table(columns, names), np.array(places, np.int64), faults

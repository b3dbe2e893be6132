"""CSV and its relatives, in blocks. Arrow parses a clean block, and `csv` one with bad rows."""

import csv
import io
import itertools
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.csv

from cercano_connectors.tables.arrow import blank_rows, unguard_formulas, unguard_name
from cercano_connectors.tables.layout import Layout
from cercano_connectors.tables.numbers import Notation
from cercano_connectors.tables.readers import chunks, header
from cercano_connectors.tables.table import Table
from cercano_connectors.tables.values import Faults

SEPARATORS = "\t;|,"

csv.field_size_limit(chunks.MAX_ROW_LENGTH + chunks.CHUNK_BYTES)


@dataclass(frozen=True)
class _Dialect:
    separator: str
    names: list[str]
    header_row: int


def read_delimited(
    texts: Iterator[str], source: str, layout: Layout, expected: Collection[str]
) -> Iterator[Table]:
    dialect, rest = _read_header(texts, expected)
    if not chunks.is_decoded("".join(dialect.names)) or "\0" in "".join(dialect.names):
        raise ValueError(f"{source} {chunks.NOT_TEXT.format(layout.encoding)}")
    header.check_header(dialect.names, expected, source)
    notation = Notation(layout.decimal, doubts_points=dialect.separator == ";")
    next_row, wants_evidence = dialect.header_row + 1, True
    for text, closed in _whole_rows(itertools.chain([rest], texts), dialect.separator):
        if closed:
            cells, faults = _parse(text, dialect, layout.encoding)
        else:
            chunks.refuse_long_row(text, source, next_row)
            cells, _ = _parse("\n", dialect, layout.encoding)
            faults = {0: "a quote is never closed"}
        if wants_evidence:
            notation = notation.shown_by(cells)
            wants_evidence = notation.doubts_points or not len(cells)
        kept = ~blank_rows(cells)
        kept[list(faults)] = True
        places = np.cumsum(kept) - 1
        faults = {int(places[row]): cause for row, cause in faults.items()}
        numbers = next_row + np.flatnonzero(kept)
        cells = cells if kept.all() else cells.filter(kept)
        yield Table(source, cells, numbers, layout, notation, faults)
        next_row += len(kept)


def _read_header(texts: Iterator[str], expected: Collection[str]) -> tuple[_Dialect, str]:
    """Stop reading once expected names show the header, since a pipe may be slow."""
    text = ""
    for chunk in texts:
        text += chunk
        lines = text.split("\n", header.MAX_ROWS_ABOVE)[:-1]
        fit, dialect, used = max((_try(mark, lines, expected) for mark in SEPARATORS), key=_fit)
        found = expected and fit[0] >= min(2, len(expected))
        if found or len(lines) == header.MAX_ROWS_ABOVE or len(text) > chunks.MAX_ROW_LENGTH:
            break
    return dialect, text[used:]


_Trial = tuple[tuple[int, ...], _Dialect, int]


def _fit(trial: _Trial) -> tuple[int, ...]:
    return trial[0]


def _try(separator: str, lines: list[str], expected: Collection[str]) -> _Trial:
    """How well a separator fits the first lines, the header it gives, and where that ends."""
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=separator, skipinitialspace=True)
    rows, ends = [], []
    for row in reader:
        rows.append(row)
        ends.append(reader.line_num)
    if not rows:
        return (0,), _Dialect(separator, [], 0), 0
    at = header.find_header(rows, expected)
    names = list(map(unguard_name, rows[at]))
    alike = sum(len(row) == len(names) for row in rows[at:]) if len(names) > 1 else 0
    # One column fits every separator, and a tab is the least likely to stand in its cells.
    fit = header.count_expected(names, expected), alike, len(names)
    return fit, _Dialect(separator, names, at + 1), sum(len(line) + 1 for line in lines[: ends[at]])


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


def _parse(text: str, dialect: _Dialect, encoding: str) -> tuple[pa.Table, Faults]:
    """Each row of the text, the empty ones too, so that rows keep their numbers."""
    cells, faults = _parse_clean(text, dialect), Faults()
    if cells is None:
        cells, faults = _parse_any(text, dialect, encoding)
    columns = map(unguard_formulas, cells.columns) if "'" in text else cells.columns
    return pa.table(list(columns), dialect.names), faults


def _parse_clean(text: str, dialect: _Dialect) -> pa.Table | None:
    quoted = '"' in text
    if quoted and f'{dialect.separator} "' in text:
        return None
    places = list(map(str, range(len(dialect.names))))
    try:
        data = text.encode()
        return pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=places, block_size=len(data) + 1),
            pyarrow.csv.ParseOptions(
                delimiter=dialect.separator, newlines_in_values=quoted, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(places, pa.string()), check_utf8=False
            ),
        )
    except (pa.ArrowInvalid, UnicodeEncodeError):
        return None


def _parse_any(text: str, dialect: _Dialect, encoding: str) -> tuple[pa.Table, Faults]:
    width = len(dialect.names)
    named = max(place for place, name in enumerate(dialect.names) if name.strip()) + 1
    rows = list(csv.reader(io.StringIO(text), delimiter=dialect.separator, skipinitialspace=True))
    faults: Faults = {}
    decoded = chunks.is_decoded(text)
    for place, row in enumerate(rows):
        if not (decoded or chunks.is_decoded("".join(row))):
            faults[place] = f"the row {chunks.NOT_TEXT.format(encoding)}"
            row[:] = (cell.encode(errors="replace").decode() for cell in row)
        if len(row) != width:
            if "".join(row if len(row) < named else row[width:]).strip():
                faults[place] = f"the row has {len(row)} cells, and the header has {named}"
            row[:] = (row + [""] * width)[:width]
    columns = list(zip(*rows, strict=True)) or [()] * width
    return pa.table([pa.array(cells, pa.string()) for cells in columns], dialect.names), faults

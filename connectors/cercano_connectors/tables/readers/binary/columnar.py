"""Parquet and Feather, in blocks. A nested field is a column with a dotted name."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cercano_connectors.tables.arrow import is_list, plain_cells
from cercano_connectors.tables.cells.numbers import Notation
from cercano_connectors.tables.layout import Layout
from cercano_connectors.tables.readers import limits
from cercano_connectors.tables.table import Table

BLOCK_ROWS = 8192
_FEW_ROWS = 64
_SHORT_CELL = 1024  # bytes
_FRAME_MARKS = (0xFD2FB528, 0x184D2204)  # Zstandard's and LZ4's
_ADVICE = "write it in smaller groups of rows, or without its longest column"


def read_parquet(
    file: Any, source: str, layout: Layout, allowed: int, progress: Callable[[float], None]
) -> Iterator[Table]:
    from pyarrow.parquet import ParquetFile

    described = ParquetFile(file)
    metadata, stored = described.metadata, described.schema
    options = {"metadata": metadata, "buffer_size": 2**16, "pre_buffer": False}
    rows = min(BLOCK_ROWS, limits.block_rows(metadata.num_columns, source))
    widest = max((stored.column(at).length for at in range(metadata.num_columns)), default=0)
    rows = min(rows, limits.BLOCK_BYTES // max(widest, 1) or 1)

    def batches(number: int) -> Iterator[pa.RecordBatch]:
        group = metadata.row_group(number)
        chunks = list(map(group.column, range(group.num_columns)))
        # A few bytes can stand for a list of any length.
        items = sum(chunk.num_values - group.num_rows for chunk in chunks)
        if 8 * items + sum(chunk.total_uncompressed_size for chunk in chunks) > allowed:
            raise limits.too_large(source, allowed, _ADVICE)
        reader = partial(ParquetFile, file, **options)
        shared = _long_texts(reader, number, chunks)
        size = min(rows, _rows_of_prefixed_texts(reader, number, chunks))
        return reader(read_dictionary=shared).iter_batches(size, [number])

    every = chain.from_iterable(map(batches, range(metadata.num_row_groups)))
    for block in _blocks(every, described.schema_arrow, source, layout, allowed):
        yield block
        progress(block.row_numbers[-1] / metadata.num_rows)


def _rows_of_prefixed_texts(reader: Callable[..., Any], group: int, chunks: list[Any]) -> int:
    """A text may repeat the start of the one before for free, so only reading shows its length."""
    paths = [chunk.path_in_schema for chunk in chunks if "DELTA_BYTE_ARRAY" in chunk.encodings]
    for batch in (
        reader().iter_batches(_FEW_ROWS, [group], paths, use_threads=False) if paths else ()
    ):
        if batch.get_total_buffer_size() > limits.BLOCK_BYTES * _FEW_ROWS / BLOCK_ROWS:
            return _FEW_ROWS
    return BLOCK_ROWS


def _long_texts(reader: Callable[..., Any], group: int, chunks: list[Any]) -> list[str]:
    """The columns to read as dictionaries, which hold a text once however many rows have it.

    That is slow for others. A group's first row brings the whole dictionary, or none.
    """
    paths = [
        chunk.path_in_schema
        for chunk in chunks
        if chunk.physical_type == "BYTE_ARRAY"
        and chunk.has_dictionary_page
        and "DELTA" not in "".join(chunk.encodings)
    ]
    flat = [path for path in paths if "." not in path]
    first = (
        next(reader(read_dictionary=flat).iter_batches(1, [group], flat), None) if flat else None
    )
    pairs = zip(first.column_names, first.columns, strict=True) if first else ()
    short = {name for name, cells in pairs if 0 < _longest(cells) <= _SHORT_CELL}
    return [path for path in paths if path not in short]


def read_feather(file: Any, source: str, layout: Layout, allowed: int) -> Iterator[Table]:
    """Arrow's own format, as a file or as a stream."""
    start = 8 if file.read(6) == b"ARROW1" else 0
    file.seek(start)
    messages = pa.ipc.MessageReader.open_stream(file)
    if any(message.body and _unpacked_size(message.body) > allowed for message in messages):
        raise limits.too_large(source, allowed, _ADVICE)
    file.seek(0)
    reader = pa.ipc.open_file(file) if start else pa.ipc.open_stream(file)
    batches = map(reader.get_batch, range(reader.num_record_batches)) if start else reader
    yield from _blocks(map(_validated, batches), reader.schema, source, layout, allowed)


def _unpacked_size(body: pa.Buffer) -> float:
    """Each compressed buffer starts on a word, with its unpacked length and then a frame."""
    words = np.frombuffer(body, "<i8", len(body) // 8)
    lengths = words[:-1][np.isin(words[1:] & 0xFFFFFFFF, _FRAME_MARKS)]
    return float(lengths[(lengths > 0) & (lengths < 2**40)].sum())


def _validated(batch: pa.RecordBatch) -> pa.RecordBatch:
    batch.validate(full=True)  # the reader trusts the file's offsets
    return batch


def _blocks(
    batches: Iterator[pa.RecordBatch], schema: pa.Schema, source: str, layout: Layout, allowed: int
) -> Iterator[Table]:
    declared = _flattened(schema.empty_table()).schema
    categories = frozenset(each.name for each in declared if pa.types.is_dictionary(each.type))
    done, notation = 0, Notation(layout.decimal)
    for batch in batches:
        table = _flattened(pa.Table.from_batches([batch]))
        sizes = [max(map(_longest, cells.chunks), default=0) for cells in table.columns]
        if sum(sizes) > allowed:
            raise limits.too_large(source, allowed, _ADVICE)
        rows = min(BLOCK_ROWS, limits.BLOCK_BYTES // (sum(sizes) or 1) or 1)
        for start in range(0, len(table), rows):
            # Long texts are spelled out only by whoever needs them.
            pairs = zip(table.slice(start, rows).columns, sizes, strict=True)
            columns = [cells if size > _SHORT_CELL else plain_cells(cells) for cells, size in pairs]
            cells = pa.table(columns, table.column_names)
            numbers = done + 1 + np.arange(len(cells))
            done += len(cells)
            yield Table(source, cells, numbers, layout, notation, categories=categories)


def _flattened(table: pa.Table) -> pa.Table:
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return table


def _longest(cells: pa.Array) -> int:
    """The most bytes that a cell can grow to when its dictionary is spelled out."""
    if pa.types.is_dictionary(cells.type):
        values = plain_cells(cells.dictionary)
        is_bytes = values.type in (pa.string(), pa.binary(), pa.large_binary())
        return pc.max(pc.binary_length(values)).as_py() or 0 if is_bytes else 0
    if pa.types.is_struct(cells.type):
        return sum(map(_longest, cells.flatten()))
    if is_list(cells) and (each := _longest(cells.values)):
        fixed = getattr(cells.type, "list_size", None)
        return each * int(fixed or np.diff(cells.offsets).max(initial=0))
    return 0

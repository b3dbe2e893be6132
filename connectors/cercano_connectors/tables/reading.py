"""Opening a table, whose format shows in its first bytes, whatever its name."""

import gzip
import io
import itertools
import os
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from cercano_connectors.tables.arrow import as_texts
from cercano_connectors.tables.layout import STANDARD_STREAM, Layout
from cercano_connectors.tables.readers.chunks import text_chunks
from cercano_connectors.tables.readers.delimited import read_delimited
from cercano_connectors.tables.readers.json_lines import read_json_lines
from cercano_connectors.tables.table import Table

_GZIP, _PARQUET, _WORKBOOKS = b"\x1f\x8b", b"PAR1", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_table(path: Path | str, layout: Layout | None = None) -> Table:
    """A whole table. A row that cannot be read is an error."""
    blocks = []
    for block in stream_table(path, layout):
        block.refuse(block.faults)
        blocks.append(block)
    if not any(blocks):
        raise ValueError(f"{_name(path)} has no rows")
    blocks = [block for block in blocks if block]
    numbers = np.concatenate([block.row_numbers for block in blocks])
    return replace(blocks[-1], cells=_join([block.cells for block in blocks]), row_numbers=numbers)


def stream_table(
    path: Path | str,
    layout: Layout | None = None,
    expected: Collection[str] = (),
    progress: Callable[[float], None] = lambda share: None,
) -> Iterator[Table]:
    """A table in blocks of bounded size, each as soon as it is there. A block may be empty.

    `expected` holds column names that mark the header, by default the label's.
    `progress` is told the share of a file that is done; of a pipe it hears nothing.
    """
    layout, source = layout or Layout(), _name(path)
    standard = str(path) == STANDARD_STREAM
    with open(sys.stdin.fileno() if standard else path, "rb", closefd=not standard) as file:
        try:
            yield from _blocks(file, source, layout, expected or [layout.label_column], progress)
        except (EOFError, zlib.error, gzip.BadGzipFile, UnicodeError, pa.ArrowException) as error:
            raise ValueError(f"{source} cannot be read: {error}") from None


def _name(path: Path | str) -> str:
    return "standard input" if str(path) == STANDARD_STREAM else str(path)


def _blocks(
    file: io.BufferedReader,
    source: str,
    layout: Layout,
    expected: Collection[str],
    progress: Callable[[float], None],
) -> Iterator[Table]:
    with ExitStack() as stack:
        content: Any = file
        if file.peek(2).startswith(_GZIP):
            content = stack.enter_context(gzip.GzipFile(fileobj=file))
        start = content.peek(4)
        if start.startswith((_PARQUET, *_WORKBOOKS)) and not (content is file and file.seekable()):
            # These formats are read from their end.
            copy = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(content, copy)
            content = copy
        if start.startswith(_PARQUET):
            from cercano_connectors.tables.readers.parquet import read_parquet

            yield from read_parquet(content, source, layout, progress)
        elif start.startswith(_WORKBOOKS):
            from cercano_connectors.tables.readers.workbook import read_workbook

            yield read_workbook(content, source, layout, expected)
        else:
            size = os.fstat(file.fileno()).st_size if file.seekable() else 0
            texts = text_chunks(content, layout.encoding, is_pipe=not file.seekable())
            for block in _text_blocks(texts, source, layout, expected):
                yield block
                if size:
                    progress(file.tell() / size)


def _text_blocks(
    texts: Iterator[str], source: str, layout: Layout, expected: Collection[str]
) -> Iterator[Table]:
    first = next(texts)
    texts = itertools.chain([first], texts)
    if re.match(r"\s*\[\s*\{", first):
        raise ValueError(f"{source} is one JSON array; put each object on a line: jq -c '.[]'")
    if re.match(r'\s*(\{|.*\n\s*\{\s*")', first):  # its first line may be the broken one
        return read_json_lines(texts, source, layout)
    return read_delimited(texts, source, layout, expected)


def _join(blocks: list[pa.Table]) -> pa.Table:
    """Blocks as one table. In JSON Lines, fields and their types may differ among them."""
    if all(block.schema == blocks[0].schema for block in blocks):
        return pa.concat_tables(blocks)
    types: dict[str, set[pa.DataType]] = {}
    for field in itertools.chain.from_iterable(block.schema for block in blocks):
        types.setdefault(field.name, set()).add(field.type)
    mixed = {name for name, kinds in types.items() if len(kinds - {pa.null()}) > 1}
    alike = [
        pa.table(
            {
                name: as_texts(block[name]) if name in mixed else block[name]
                for name in block.column_names
            }
        )
        for block in blocks
    ]
    return pa.concat_tables(alike, promote_options="default")

"""Parquet, in blocks. A nested field is a column with a dotted name."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from cercano_connectors.tables.layout import Layout
from cercano_connectors.tables.numbers import Notation
from cercano_connectors.tables.table import Table

BLOCK_ROWS = 8192


def read_parquet(
    file: Any, source: str, layout: Layout, progress: Callable[[float], None]
) -> Iterator[Table]:
    parquet = pyarrow.parquet.ParquetFile(file, buffer_size=2**16, pre_buffer=False)
    done = 0
    for batch in parquet.iter_batches(BLOCK_ROWS):
        cells = pa.Table.from_batches([batch])
        while any(map(pa.types.is_struct, cells.schema.types)):
            cells = cells.flatten()
        numbers = done + 1 + np.arange(len(cells))
        done += len(cells)
        yield Table(source, cells, numbers, layout, Notation(layout.decimal))
        progress(done / parquet.metadata.num_rows)

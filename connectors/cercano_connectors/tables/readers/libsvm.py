"""The sparse text format of libsvm and SVMlight: a label, then INDEX:VALUE for what is not zero."""

import io
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from cercano_connectors.tables.arrow import from_matrix
from cercano_connectors.tables.cells.values import Faults
from cercano_connectors.tables.layout import Layout
from cercano_connectors.tables.readers import chunks, limits
from cercano_connectors.tables.table import VECTOR, Table

START = re.compile(r"(([\d,]++|[^\s:;|,]++)\s++)?+(qid:\d++\s++)?+(\d++:[-+.\deE]++\s*+)++(#.*)?+$")


def read_libsvm(texts: Iterator[str], source: str, layout: Layout) -> Iterator[Table]:
    first, end = 1, 1  # the indices so far
    for numbers, lines in chunks.numbered_lines(texts, source):
        rows = [_label_and_pairs(line.partition("#")[0]) for line in lines]
        numbers = numbers[np.array(list(map(any, rows)), bool)]
        if not (rows := list(filter(any, rows))):
            continue
        labels, pairs = zip(*rows, strict=True)
        faults = Faults()
        matrix = _parse(pairs, 0, faults)
        first, end = int(matrix.indices.min(initial=first)), max(end, matrix.shape[1])
        size = limits.block_rows(end, source)
        for row, label in enumerate(labels):
            if not chunks.is_decoded(label):
                faults[row] = f"the row {chunks.NOT_TEXT.format(layout.encoding)}"
        labels = tuple("" if row in faults else label for row, label in enumerate(labels))
        for start in range(0, len(rows), size):
            part = slice(start, start + size)
            cells = {Layout.label_column: labels[part], VECTOR: from_matrix(matrix[part].toarray())}
            own = {row - start: why for row, why in faults.items() if 0 <= row - start < size}
            yield Table(
                source,
                pa.table(cells),
                numbers[part],
                layout,
                faults=own,
                indices=range(first, end),
            )


def _label_and_pairs(line: str) -> tuple[str, str]:
    """The label stays text as typed, and may be absent."""
    label, pairs = [*line.split(None, 1), "", ""][:2]
    return ("", line) if ":" in label else (label, pairs)


def _parse(pairs: tuple[str, ...], start: int, faults: Faults) -> Any:
    """A sparse matrix whose columns are the indices as written. A bad row is found by halving."""
    from scipy import sparse
    from sklearn.datasets import load_svmlight_file

    try:
        text = "".join(f"0 {row}\n" for row in pairs)
        return load_svmlight_file(io.BytesIO(text.encode()), zero_based=True)[0]
    except (ValueError, OverflowError) as error:
        if len(pairs) == 1:
            faults[start] = f"the row needs INDEX:VALUE pairs in rising order ({error!s:.100})"
            return sparse.csr_array((1, 1))
    half = len(pairs) // 2
    parts = _parse(pairs[:half], start, faults), _parse(pairs[half:], start + half, faults)
    width = max(part.shape[1] for part in parts)
    for part in parts:
        part.resize(part.shape[0], width)
    return sparse.vstack(parts, "csr")

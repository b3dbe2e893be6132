"""Tables without names: which column is the label, and which are the model's."""

import re
from collections.abc import Mapping

import numpy as np
import pyarrow.compute as pc

from cercano.base.classes import MAX_CLASSES
from cercano.columns import Column, Columns
from cercano.columns.cells import as_number
from cercano_connectors.tables.arrow import ArrowCells, tidy_texts

THE_LABEL, THE_ID = "the label", "the id"  # why a column without a name is left out


def position_names(width: int) -> list[str]:
    return [f"x{place}" for place in range(width)]


def guess_label(columns: Mapping[str, ArrowCells]) -> str | None:
    """The last column if it looks like classes, or else the first. None if that is open."""
    if len(names := list(columns)) < 2:
        return None
    first, last = _kind_of_classes(columns[names[0]]), _kind_of_classes(columns[names[-1]])
    if (first, last) == ("words", "numbers"):
        return None
    return names[-1] if last else names[0] if first in ("words", "numbers") else None


def _kind_of_classes(cells: ArrowCells) -> str | None:
    texts = tidy_texts(cells)
    texts = texts.filter(pc.not_equal(texts, ""))
    distinct = pc.unique(texts)
    if not 0 < len(distinct) <= MAX_CLASSES:
        return None
    numbers = [as_number(text.replace(",", ".")) for text in distinct.to_pylist()]
    repeat = len(distinct) <= len(texts) / 2
    if None in numbers:
        return "words" if repeat else "names"
    values = np.array(numbers, float)
    return "numbers" if repeat and np.all(values[~np.isnan(values)] % 1 == 0) else None


def names_by_width(width: int, columns: Columns) -> list[str] | None:
    """The model's names for a row of this width: of its features, or of all that its seed had."""
    choices = [list(columns.names), list(columns.fields)]
    seeds = [*columns.fields, *columns.left_out]
    if not columns.named and all(re.fullmatch(r"x\d+", name) for name in seeds):
        seeds.sort(key=lambda name: int(name[1:]))
        choices += [seeds, [name for name in seeds if columns.left_out.get(name) != THE_LABEL]]
    return next((names for names in choices if len(names) == width), None)


def indexed_columns(indices: range) -> Columns:
    """The columns of a sparse seed. Their names keep the file's own count, from 0 or from 1."""
    if not indices:
        raise ValueError("the rows have no features")
    return Columns(tuple(Column(f"f{index}") for index in indices), named=False)


def first_index(indices: range, columns: Columns, source: str) -> int:
    """The index of the model's first column in a sparse file that has shown these indices."""
    width = len(columns.used)
    for first in (0, 1):
        if columns.used == indexed_columns(range(first, first + width)).used:
            return first
    if (indices.start, indices.stop) == (1, width + 1) or (
        indices.start == 0 and indices.stop <= width
    ):
        return indices.start
    raise ValueError(
        f"{source} has the indices {indices.start} to {indices.stop - 1}, which do not show their "
        f"places among the model's {width} features; use a seed in the same format"
    )

"""From a column's cells to its values in the raw matrix. Only unusual cells meet Python."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cercano.columns import Column
from cercano.columns.cells import as_text
from cercano.columns.vectors import stack_vectors
from cercano.support.arrays import Floats, Indices
from cercano_connectors.tables.arrow import ArrowCells, is_list, is_text, tidy_texts
from cercano_connectors.tables.cells.numbers import Notation

Faults = dict[int, str]  # from a row's place in the table to what is wrong with it


def typed_values(cells: ArrowCells, notation: Notation) -> NDArray[Any]:
    """The cells as `Columns.infer` takes them: floats if all are plain numbers, else text."""
    if pa.types.is_nested(cells.type):
        return _objects(cells)
    numbers, unusual = _plain_numbers(cells, notation)
    if len(unusual) and pc.any(pc.not_equal(tidy_texts(cells.take(unusual)), "")).as_py():
        return np.asarray(notation.respell(tidy_texts(cells))[0])
    return numbers


def encode_cells(cells: ArrowCells, column: Column, notation: Notation) -> tuple[Floats, Faults]:
    if column.kind == "category":
        return _encode_unusual(cells, column, notation)
    numbers, unusual = _plain_numbers(cells, notation)
    if not len(unusual):
        return numbers, {}
    values = numbers.copy()
    values[unusual], faults = _encode_unusual(cells.take(unusual), column, notation)
    return values, {int(unusual[place]): cause for place, cause in faults.items()}


def encode_vectors(cells: ArrowCells, name: str, width: int) -> tuple[Floats, Faults]:
    """A row for each list, or for its text. The row of an empty cell is missing."""
    if not _has_number_lists(cells):
        matrix, causes = stack_vectors(_objects(cells), width)
        return matrix, {row: f"column {name!r} {cause}" for row, cause in causes.items()}
    lengths = np.asarray(pc.list_value_length(cells).fill_null(-1))
    fitting = lengths == width
    numbers = _flat_numbers(cells if fitting.all() else cells.filter(fitting)).reshape(-1, width)
    if fitting.all():
        return numbers, {}
    matrix = np.full((len(cells), width), np.nan)
    matrix[fitting] = numbers
    unfit = np.flatnonzero((lengths >= 0) & ~fitting).tolist()
    return matrix, {row: f"expected {width} features, not {lengths[row]}" for row in unfit}


def encode_sparse(cells: ArrowCells, first: int, width: int) -> Floats:
    """Lists of any length, from the index `first` on. What a list lacks is 0."""
    raw, done = np.zeros((len(cells), width)), 0
    for block in filter(len, cells.chunks):  # within one, all are equally long
        numbers = _flat_numbers(block).reshape(len(block), -1)[:, first : first + width]
        raw[done : done + len(block), : numbers.shape[1]] = numbers
        done += len(block)
    return raw


def _has_number_lists(cells: ArrowCells) -> bool:
    kinds = (pa.types.is_floating, pa.types.is_integer, pa.types.is_boolean, pa.types.is_null)
    return is_list(cells) and any(is_kind(cells.type.value_type) for is_kind in kinds)


def _flat_numbers(lists: ArrowCells) -> Floats:
    return np.asarray(pc.cast(pc.list_flatten(lists), pa.float64(), safe=False))


def _objects(cells: ArrowCells) -> NDArray[Any]:
    if _has_number_lists(cells) and not pa.types.is_null(cells.type.value_type):
        return cells.to_numpy(zero_copy_only=False)
    return np.fromiter(cells.to_pylist(), object)


def _plain_numbers(cells: ArrowCells, notation: Notation) -> tuple[Floats, Indices]:
    """The numbers, and the rows whose cells need a closer look."""
    if pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type):
        return np.asarray(pc.cast(cells, pa.float64(), safe=False)), np.arange(0)
    if not is_text(cells):
        return np.full(len(cells), np.nan), np.arange(len(cells))
    numbers = np.asarray(notation.parse(cells))
    return numbers, np.flatnonzero(np.isnan(numbers))


def _encode_unusual(cells: ArrowCells, column: Column, notation: Notation) -> tuple[Floats, Faults]:
    typed = tidy_texts(cells)
    distinct = pc.unique(typed)
    texts, ambiguous = notation.respell(distinct)
    values, causes = _encode_texts(texts.to_pylist(), column)
    if column.kind != "category":
        for place in np.flatnonzero(ambiguous).tolist():
            causes[place] = (
                f"column {column.name!r} has {distinct[place]}, whose mark may be for decimals "
                "or for thousands; pass --decimal point or --decimal comma"
            )
    places = np.asarray(pc.index_in(typed, distinct))
    faulty = np.flatnonzero(np.isin(places, list(causes))).tolist()
    return values[places], {row: causes[places[row]] for row in faulty}


def _encode_texts(texts: list[str], column: Column) -> tuple[Floats, Faults]:
    values = list(map(column.parse, texts))
    faults = {
        at: f"column {column.name!r} " + column.refusal(f"{as_text(texts[at])!r:.60}")
        for at, value in enumerate(values)
        if value is None
    }
    return np.array(values, float), faults

"""NumPy's .npy and .npz, in blocks. An array of Python objects is a pickle, and is never loaded."""

import math
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.lib import format as npy
from numpy.typing import NDArray

from cercano_connectors.tables.arrow import from_matrix
from cercano_connectors.tables.cells.positions import position_names
from cercano_connectors.tables.layout import Layout
from cercano_connectors.tables.readers import limits
from cercano_connectors.tables.table import VECTOR, Table

_FEATURES = ("X", "x", "data", "arr_0")
_LABELS = ("y", "Y", "labels", "target")


class _StoredArray:
    """An array in a file, of which only the header is read until rows are asked for."""

    def __init__(self, file: Any, source: str, allowed: int) -> None:
        try:
            first = npy.read_magic(file) == (1, 0)
            read_header = npy.read_array_header_1_0 if first else npy.read_array_header_2_0
            self.shape, self._by_column, self.dtype = read_header(file)
        except ValueError as error:
            raise ValueError(f"{source} cannot be read as a NumPy array: {error}") from None
        self._file, self._source, self._allowed = file, source, allowed
        self.width = math.prod(self.shape[1:])
        self._whole: NDArray[Any] | None = None

    def block_rows(self) -> int:
        by_bytes = limits.BLOCK_BYTES // (self.width * self.dtype.itemsize or 1) or 1
        return min(limits.block_rows(self.width, self._source), by_bytes)

    def rows(self, start: int, count: int) -> NDArray[Any]:
        """The next rows, each made flat."""
        if self._by_column:
            if self._whole is None:
                self._whole = self._read(math.prod(self.shape)).reshape(self.shape, order="F")
            values = self._whole[start : start + count]
        else:
            values = self._read(count * self.width)
        return values.reshape(count, self.width)

    def _read(self, count: int) -> NDArray[Any]:
        if self.dtype.hasobject:
            raise ValueError(
                f"{self._source} holds pickled objects, which are not safe to load; "
                "save the array after .astype(str) or .astype(float)"
            )
        if (size := count * self.dtype.itemsize) > self._allowed:
            raise limits.too_large(self._source, self._allowed, "save it in C order")
        if size <= 0 or len(data := self._file.read(size)) < size:
            raise ValueError(f"{self._source} is cut short, or has no values")
        values = np.frombuffer(data, self.dtype)
        return values.astype(values.dtype.newbyteorder("="), copy=False)


def read_npy(file: Any, source: str, layout: Layout, allowed: int) -> Iterator[Table]:
    """A matrix is a table without a header; a structured array has names."""
    array = _StoredArray(file, source, allowed)
    for numbers, (values,) in _blocks([array]):
        if names := values.dtype.names:
            cells = pa.table(
                {name: _cells(values[name].reshape(len(values), -1)) for name in names}
            )
        else:
            columns = np.ascontiguousarray(values.T)[:, :, None]
            cells = pa.table(list(map(_cells, columns)), position_names(array.width))
        yield Table(source, cells, numbers, layout, named=bool(names))


def read_npz(file: Any, source: str, layout: Layout, allowed: int) -> Iterator[Table]:
    """Each array with a row for each sample is a column. Others, such as class names, are not."""
    with zipfile.ZipFile(file) as archive, ExitStack() as stack:
        arrays = {
            name.removesuffix(".npy"): _StoredArray(
                stack.enter_context(archive.open(name)), f"{source}, array {name[:-4]!r},", allowed
            )
            for name in archive.namelist()
        }
        arrays = _of_samples(arrays, source, layout)
        names = list(arrays)
        matrices = [name for name in names if len(arrays[name].shape) > 1 and name not in _LABELS]
        others = [name for name in names if name not in (*matrices, "id", "ids", layout.id_column)]
        label = next((name for name in _LABELS if name in names), None)
        label = label or (others[0] if len(others) == 1 else None)
        renamed = {} if "id" in names else {"ids": "id"}
        if len(matrices) == 1 and matrices[0] in _FEATURES:
            renamed[matrices[0]] = VECTOR
        for numbers, parts in _blocks(list(arrays.values())):
            columns = [
                _cells(part, as_list=name in matrices)
                for name, part in zip(names, parts, strict=True)
            ]
            cells = pa.table(columns, [renamed.get(name, name) for name in names])
            yield Table(source, cells, numbers, layout, declared_label=label)


def _of_samples(
    arrays: dict[str, _StoredArray], source: str, layout: Layout
) -> dict[str, _StoredArray]:
    if {"format", "shape", "data"} <= arrays.keys():
        raise ValueError(f"{source} is a SciPy sparse matrix; save it dense, or in libsvm's format")
    arrays = {name: array for name, array in arrays.items() if array.shape}
    matrices = {name: array for name, array in arrays.items() if array.width > 1} or arrays
    chosen = [name for name in (layout.sheet, *_FEATURES) if name in matrices][:1] or matrices
    if len(lengths := {arrays[name].shape[0] for name in chosen}) != 1:
        shapes = ", ".join(f"{name} {array.shape}" for name, array in arrays.items())
        raise ValueError(f"{source} is not one table: {shapes:.300}; choose a matrix with --sheet")
    return {name: array for name, array in arrays.items() if array.shape[0] in lengths}


def _blocks(arrays: list[_StoredArray]) -> Iterator[tuple[NDArray[Any], list[NDArray[Any]]]]:
    """The numbers of each block's rows, and those rows of each array."""
    length = arrays[0].shape[0] if arrays[0].shape else 0
    size = max(1, min(array.block_rows() for array in arrays) // len(arrays))
    for start in range(0, length, size):
        count = min(size, length - start)
        yield start + 1 + np.arange(count), [array.rows(start, count) for array in arrays]


def _cells(values: NDArray[Any], as_list: bool = False) -> pa.Array:
    if values.dtype.kind == "S":
        values = np.strings.decode(values)
    if as_list or values.shape[1] > 1:
        return from_matrix(values)
    flat = values[:, 0]
    return pa.array(flat.astype(np.float32) if flat.dtype == np.float16 else flat)

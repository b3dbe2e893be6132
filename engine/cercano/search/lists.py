"""FAISS's inverted file, told by its caller into which cells to put and to look."""

import os
from typing import Any, Self

import faiss
import numpy as np

from cercano.support.arrays import Floats, Indices, Vectors

# Under this many queries, waking threads costs more than it saves, and they spin afterwards.
_THREADED_QUERIES = 1000
_ROWS_IN_HASH_TABLE = faiss.DirectMap.Hashtable  # type: ignore[attr-defined]
_THREAD_PER_QUERY = 3  # FAISS's parallel_mode; its 0 runs preassigned searches on one thread

# OpenMP's threads do not survive a fork, and a child that waited for them would hang.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: faiss.omp_set_num_threads(1))


class InvertedLists:
    """Vectors under row numbers, in one list a cell. Adding or removing a row costs O(1)."""

    def __init__(self, width: int, cells: int) -> None:
        self._faiss: Any = faiss.IndexIVFFlat(faiss.IndexFlatL2(width), width, cells)
        self._faiss.is_trained = True
        self._faiss.set_direct_map_type(_ROWS_IN_HASH_TABLE)

    def add(self, vectors: Vectors, rows: Indices, cells: Indices) -> None:
        vectors = np.ascontiguousarray(vectors, np.float32)
        pointers = faiss.swig_ptr(vectors), faiss.swig_ptr(rows), faiss.swig_ptr(cells)
        with _OneThread():
            self._faiss.add_core(len(vectors), *pointers)

    def remove(self, rows: Indices) -> None:
        self._faiss.remove_ids(faiss.IDSelectorArray(len(rows), faiss.swig_ptr(rows)))

    def scan(self, queries: Vectors, cells: Indices, k: int) -> tuple[Floats, Indices]:
        """Squared distances and rows of the k nearest in each query's cells, padded with -1."""
        squares = np.empty((len(queries), k), np.float32)
        rows = np.empty((len(queries), k), np.int64)
        unused = np.empty(cells.shape, np.float32)
        parameters = faiss.SearchParametersIVF()
        parameters.nprobe = cells.shape[1]
        threaded = len(queries) >= _THREADED_QUERIES
        self._faiss.parallel_mode = _THREAD_PER_QUERY if threaded else 0
        arrays: list[Any] = [queries, cells, unused, squares, rows]
        asked, *pointers = map(faiss.swig_ptr, arrays)
        self._faiss.search_preassigned_c(len(queries), asked, k, *pointers, False, parameters)
        return squares, rows

    def rows_in_order(self) -> Indices:
        """All rows in the order in which they are scanned, which settles ties."""
        lists = self._faiss.invlists
        filled = [(cell, size) for cell in range(lists.nlist) if (size := lists.list_size(cell))]
        rows = [faiss.rev_swig_ptr(lists.get_ids(cell), size) for cell, size in filled]
        return np.concatenate([np.empty(0, np.int64), *rows])


class _OneThread:
    """Keeps OpenMP from waking its threads for a small job."""

    def __enter__(self) -> Self:
        self._threads = faiss.omp_get_max_threads()
        faiss.omp_set_num_threads(1)
        return self

    def __exit__(self, *error: object) -> None:
        faiss.omp_set_num_threads(self._threads)

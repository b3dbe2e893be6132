"""A nearest-neighbour index that is exact while small, and holds its recall as it grows."""

import math
from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np

from cercano.search.centres import (
    cells_within,
    home_cells,
    reach_needed,
    spread_rows,
    train_centres,
)
from cercano.search.lists import InvertedLists
from cercano.support.arrays import Distances, Floats, Indices, Vectors

EXACT_UP_TO = 400  # vectors
_SIZES, _RECALLS = (2000, 10_000), (0.99, 0.95)  # the more vectors, the less one missed matters
_CELLS_PER_ROOT, _SIMD_LANES = 2, 16
_TUNING_QUERIES = 192
_TUNING_NEIGHBOURS = 7
_QUERIES_AT_ONCE = 16_384


class Index:
    """Vectors under the row numbers 0 to n - 1.

    A query's answer depends on the vectors alone, never on the queries that come with it.

    >>> index = Index.build(np.array([[0, 0], [3, 4], [6, 8]], np.float32))
    >>> distances, rows = index.search(np.array([[6, 8]], np.float32), 2)
    >>> distances.tolist(), rows.tolist()
    ([[0.0, 5.0]], [[2, 1]])
    """

    def __init__(self, centres: Vectors) -> None:
        self._centres = centres
        self._lists = InvertedLists(*centres.shape)
        self._cells = np.empty(0, np.int64)  # of each row
        self._probing = math.inf, 1  # the `reach` and the `most` of `cells_within`
        self._added = self._built_on = 0

    @classmethod
    def build(cls, vectors: Vectors) -> Self:
        if len(vectors) <= EXACT_UP_TO:
            return cls._over(vectors, np.zeros((vectors.shape[1], 1), np.float32))
        cells = _SIMD_LANES * int(_CELLS_PER_ROOT * math.sqrt(len(vectors)) / _SIMD_LANES)
        index = cls._over(vectors, train_centres(vectors, cells))
        index.tune(index._synthetic_queries(vectors))
        return index

    @classmethod
    def _over(cls, vectors: Vectors, centres: Vectors) -> Self:
        index = cls(centres)
        index.add(vectors)
        index._added, index._built_on = 0, len(vectors)
        return index

    def __len__(self) -> int:
        return len(self._cells)

    @property
    def is_exact(self) -> bool:
        return self._centres.shape[1] == 1

    @property
    def is_worn(self) -> bool:
        """Whether so much has been added that new cells would be worth their cost."""
        if self.is_exact:
            return len(self) > EXACT_UP_TO
        return self._added > self._built_on

    def add(self, vectors: Vectors) -> None:
        """Append vectors, under the next row numbers."""
        cells = home_cells(vectors, self._centres)
        self._lists.add(vectors, np.arange(len(self), len(self) + len(vectors)), cells)
        self._cells = np.concatenate([self._cells, cells])
        self._added += len(vectors)

    def remove(
        self, rows: Indices, vectors_of: Callable[[Indices], Vectors]
    ) -> tuple[Indices, Indices]:
        """Remove distinct rows. The last ones fill the holes: returns both."""
        size = len(self) - len(rows)
        holes = rows[rows < size]
        last = np.setdiff1d(np.arange(size, len(self)), rows, assume_unique=True)
        self._lists.remove(np.concatenate([rows, last]))
        self._lists.add(vectors_of(last), holes, self._cells[last])
        self._cells[holes] = self._cells[last]
        self._cells = self._cells[:size]
        return holes, last

    def search(self, queries: Vectors, k: int, exact: bool = False) -> tuple[Distances, Indices]:
        """Distances and rows of the nearest min(k, n) vectors, ordered by distance, then row."""
        k = min(k, len(self))
        if not (k and len(queries)):
            return np.empty((len(queries), k), np.float32), np.empty((len(queries), k), np.int64)
        if len(queries) > _QUERIES_AT_ONCE:
            blocks = np.array_split(queries, math.ceil(len(queries) / _QUERIES_AT_ONCE))
            distances, rows = zip(*(self.search(block, k, exact) for block in blocks), strict=True)
            return np.concatenate(distances), np.concatenate(rows)
        return self._search_block(np.ascontiguousarray(queries, np.float32), k, exact)

    def tune(self, queries: Vectors) -> None:
        """Search a sample of `queries` exactly, and look just far enough to hold the recall."""
        if self.is_exact:
            return
        queries = queries[spread_rows(len(queries), _TUNING_QUERIES)]
        _, rows = self.search(queries, _TUNING_NEIGHBOURS, exact=True)
        reach, most = reach_needed(queries, self._centres, self._cells[rows])
        misses = 1 - np.interp(len(self), _SIZES, _RECALLS)
        self._probing = (
            1.0001 * float(np.quantile(reach, 1 - 0.7 * misses, method="higher")),
            int(np.quantile(most, 1 - 0.2 * misses, method="higher")),
        )

    def state(self) -> dict[str, Any]:
        """All but the vectors, which the index's owner stores."""
        return {
            "centres": self._centres,
            "cells": self._cells,
            "order": self._lists.rows_in_order(),
            "tuning": np.array(self._probing, float),
            "wear": [self._added, self._built_on],
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any], vectors: Vectors) -> Self:
        centres, cells, order = state["centres"], state["cells"], state["order"]
        reach, most_cells = state["tuning"]
        width, cell_count = centres.shape
        if not (
            width == vectors.shape[1]
            and np.isfinite(centres).all()
            and reach >= 1
            and 1 <= most_cells <= cell_count
            and cells.shape == (len(vectors),)
            and np.isin(cells, np.arange(cell_count)).all()
            and np.array_equal(np.sort(order), np.arange(len(vectors)))
        ):
            raise ValueError("the index does not fit the prototypes")
        index = cls(centres.astype(np.float32))
        index._cells, order = cells.astype(np.int64), order.astype(np.int64)
        index._lists.add(vectors[order], order, index._cells[order])
        index._probing = float(reach), int(most_cells)
        index._added, index._built_on = map(int, state["wear"])
        return index

    def _search_block(self, queries: Vectors, k: int, exact: bool) -> tuple[Distances, Indices]:
        reach, most = (math.inf, self._centres.shape[1]) if exact else self._probing
        squares, rows = self._scan(queries, k, reach, most)
        # Cells that hold fewer than k vectors between them leave padding: look further.
        while most < self._centres.shape[1] or reach < math.inf:
            if not (short := np.flatnonzero(rows[:, -1] < 0)).size:
                break
            reach, most = math.inf, min(2 * most, self._centres.shape[1])
            squares[short], rows[short] = self._scan(queries[short], k, reach, most)
        return np.sqrt(squares, out=squares), rows

    def _scan(self, queries: Vectors, k: int, reach: float, most: int) -> tuple[Floats, Indices]:
        if reach == math.inf and most == self._centres.shape[1]:
            cells = np.arange(most)[None].repeat(len(queries), axis=0)
        else:
            cells = cells_within(queries, self._centres, reach, most)
        return self._lists.scan(queries, cells, k)

    def _synthetic_queries(self, vectors: Vectors) -> Vectors:
        """Stand-ins for queries not seen yet: points halfway between nearby vectors.

        The vectors themselves would overstate the recall wherever they have near copies.
        """
        starts = vectors[spread_rows(len(vectors), _TUNING_QUERIES)]
        cell_size = len(vectors) // self._centres.shape[1]
        _, rows = self.search(starts, 2 * cell_size)
        return (starts + vectors[rows[:, -1]]) / 2

"""Neighbours for about as many queries as there are vectors, as editing and condensing ask.

An index scans its cells query by query. Here all the queries that need a cell meet it in one
matrix product, which is several times as fast where the data leave an index little to skip.
The product only rules pairs out; those that remain are measured exactly.
"""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from cercano.search.centres import spread_rows, train_centres
from cercano.support.arrays import Distances, Floats, Indices, Vectors
from cercano.support.hashing import fingerprints
from cercano.support.jit import kernel

EXACT_UP_TO = 20_000  # vectors
EXACT_QUERIES = 1000  # so many are always searched exactly; they tune the search of the rest
RECALL = 0.995
# Where clusters rule little out, time grows with the square of the rows. This is half an hour.
MAX_MULTIPLICATIONS = 5e13
_EXACT_CELL = 512
_QUERIES_AT_ONCE = 16_384
_PRODUCT_SIZE = 2**18  # stays in the processor's cache
_TINY = 1e-30  # stands in for a distance of zero in a ratio


def nearest(vectors: Vectors, queries: Vectors, k: int) -> tuple[Distances, Indices]:
    """Each query's min(k, len(vectors)) nearest vectors, ordered by distance, then by row.

    Past `EXACT_UP_TO` vectors and `EXACT_QUERIES` queries, about `RECALL` of them are found.
    """
    vectors, queries = (np.ascontiguousarray(each, np.float32) for each in (vectors, queries))
    k = min(k, len(vectors))
    squares, found = _none_yet(len(queries), k)
    if found.size:
        rows = _first_copies(vectors, k)
        exact = len(rows) <= EXACT_UP_TO or len(queries) <= EXACT_QUERIES
        cells = _Cells(vectors, rows) if exact else _Clusters(vectors, rows, queries, k)
        for start in range(0, len(queries), _QUERIES_AT_ONCE):
            block = slice(start, start + _QUERIES_AT_ONCE)
            cells.search(queries[block], squares[block], found[block])
    return np.sqrt(squares, out=squares), found


def nearest_others(vectors: Vectors, k: int) -> tuple[Distances, Indices]:
    """As `nearest`, for the vectors themselves, each without its own row."""
    return without_own(*nearest(vectors, vectors, k + 1), np.arange(len(vectors)))


def without_own(distances: Distances, rows: Indices, own: Indices) -> tuple[Distances, Indices]:
    """Drop each query's own row, or its last neighbour where duplicates crowded its own out."""
    if not rows.size:
        return distances, rows
    dropped = rows == own[:, None]
    dropped[:, -1] = ~dropped[:, :-1].any(axis=1)
    shape = len(rows), rows.shape[1] - 1
    return distances[~dropped].reshape(shape), rows[~dropped].reshape(shape)


def _none_yet(queries: int, k: int) -> tuple[Floats, Indices]:
    return np.full((queries, k), np.inf, np.float32), np.full((queries, k), -1)


def _first_copies(vectors: Vectors, k: int) -> Indices:
    """All rows but the copies of a vector past its k-th, which are nobody's neighbours."""
    marks = fingerprints(vectors)
    order = np.argsort(marks, kind="stable")
    wanted = np.ones(len(order), bool)
    wanted[order[k:]] = marks[order[k:]] != marks[order[:-k]]
    return np.flatnonzero(wanted)


class _Cells:
    """Rows in runs. Each query is compared with every run."""

    def __init__(self, vectors: Vectors, rows: Indices, edges: Iterable[int] | None = None) -> None:
        self._vectors, self._rows = vectors, rows
        self._runs = list(pairwise(edges or [*range(0, len(rows), _EXACT_CELL), len(rows)]))
        # Products lose precision far from the origin.
        self._origin = np.median(vectors[:: 1 + len(vectors) // 100], axis=0)
        self._right = self._extended(vectors[rows])
        self._right[:, :-1] *= -2

    def search(self, queries: Vectors, squares: Floats, found: Indices) -> None:
        self._meet(queries, [np.arange(len(queries))] * len(self._runs), squares, found)

    def _extended(self, vectors: Vectors) -> Floats:
        """Centred, and followed by the squared length less all that rounding could add to it."""
        extended = np.empty((len(vectors), vectors.shape[1] + 1), np.float32)
        centred = np.subtract(vectors, self._origin, out=extended[:, :-1])
        slack = 2 * (vectors.shape[1] + 8) * np.finfo(np.float32).eps
        extended[:, -1] = np.einsum("ij,ij->i", centred, centred) * (1 - slack)
        return extended

    def _meet(
        self, queries: Vectors, query_rows: Iterable[Indices], squares: Floats, found: Indices
    ) -> None:
        """Compare each run with its queries in `query_rows`, and keep the nearest rows."""
        left = self._extended(queries)
        lengths, left[:, -1] = left[:, -1].copy(), 1
        for (start, end), asked in zip(self._runs, query_rows, strict=True):
            rows, right = self._rows[start:end], self._right[start:end].T
            step = max(16, _PRODUCT_SIZE // max(1, len(rows)))
            for first in range(0, len(asked), step):
                some = asked[first : first + step]
                products = left[some] @ right
                _collect(products, lengths, queries, some, self._vectors, rows, squares, found)


class _Clusters(_Cells):
    """Rows in clusters. A query searches its own, then those whose border is near enough."""

    def __init__(self, vectors: Vectors, rows: Indices, queries: Vectors, k: int) -> None:
        centres = train_centres(vectors[rows], round(np.sqrt(len(rows)) / 2)).T.astype(np.float64)
        self._middle = centres.mean(axis=0)
        self._centres = centres - self._middle
        self._apart = np.array([np.linalg.norm(centres - one, axis=1) for one in centres])
        blocks = np.array_split(vectors, 1 + len(vectors) // _QUERIES_AT_ONCE)
        homes = np.concatenate([self._remoteness(block).argmin(axis=1) for block in blocks])
        rows = rows[np.argsort(homes[rows], kind="stable")]
        edges = np.searchsorted(homes[rows], np.arange(len(centres) + 1))
        super().__init__(vectors, rows, edges.tolist())
        self._reach, met = self._tune(queries[spread_rows(len(queries), EXACT_QUERIES)], homes, k)
        if met * queries.size > MAX_MULTIPLICATIONS:
            raise ValueError(
                f"{len(vectors):,} rows are too many to search, as they form few clusters in "
                f"their {vectors.shape[1]} features: use fewer rows, or extract fewer features"
            )

    def search(self, queries: Vectors, squares: Floats, found: Indices) -> None:
        wanted = self._search_homes(queries, squares, found) <= self._reach
        self._meet(queries, map(np.flatnonzero, wanted.T), squares, found)

    def _search_homes(self, queries: Vectors, squares: Floats, found: Indices) -> Floats:
        """Return the distance to each other cell's border, in units of the k-th distance so far."""
        borders = self._remoteness(queries)
        own = np.arange(len(queries)), borders.argmin(axis=1)
        query_rows = (np.flatnonzero(own[1] == cell) for cell in range(len(self._runs)))
        self._meet(queries, query_rows, squares, found)
        borders -= borders[own][:, None]
        borders /= np.maximum(self._apart, _TINY)[own[1]]
        borders /= np.maximum(np.sqrt(squares[:, -1:]), _TINY)
        borders[own] = np.inf
        return borders

    def _tune(self, sample: Vectors, homes: Indices, k: int) -> tuple[float, float]:
        """The reach that holds the recall, and the other clusters' rows that a query then meets."""
        squares, found = _none_yet(len(sample), k)
        borders = self._search_homes(sample, squares, found)
        self._meet(sample, map(np.flatnonzero, np.isfinite(borders).T), squares, found)
        needed = np.take_along_axis(borders, homes[found], axis=1)
        reach = float(np.quantile(np.where(needed < np.inf, needed, 0), RECALL, method="higher"))
        return reach, (borders <= reach).mean(axis=0) @ np.diff(self._runs).ravel()

    def _remoteness(self, vectors: Vectors) -> Floats:
        """Half the squared distance to each centre, less a term that is the same for all."""
        products = (vectors - self._middle) @ self._centres.T
        return np.subtract((self._centres**2).sum(axis=1) / 2, products, out=products)


@kernel
def _collect(
    products: Floats,
    lengths: Floats,
    queries: Vectors,
    asked: Indices,
    vectors: Vectors,
    rows: Indices,
    squares: Floats,
    found: Indices,
) -> None:
    """A product plus its query's length is a lower bound on a squared distance."""
    for place, query in enumerate(asked):
        line, best, nearest = products[place], squares[query], found[query]
        bound = best[-1] - lengths[query]
        hopeful = np.int32(0)
        for column in range(len(line)):  # without a branch, this loop becomes SIMD
            hopeful = np.int32(hopeful + (line[column] <= bound))
        column = 0
        while hopeful and column < len(line):
            if line[column] <= bound:
                hopeful -= 1
                row = rows[column]
                square = np.float32(squared_distance(queries[query], vectors[row]))
                insert(square, row, best, nearest)
                bound = best[-1] - lengths[query]
            column += 1


@kernel
def squared_distance(one: Vectors, other: Vectors) -> float:
    total = 0.0
    for feature in range(len(one)):
        total += (np.float64(one[feature]) - other[feature]) ** 2
    return total


@kernel
def insert(square: np.float32, row: int, squares: Floats, rows: Indices) -> None:
    """Put a row among the nearest so far, if it belongs there: by distance, then by row."""
    for slot in range(len(rows)):
        if square < squares[slot] or (square == squares[slot] and row < rows[slot]):
            squares[slot], square = square, squares[slot]
            rows[slot], row = row, rows[slot]

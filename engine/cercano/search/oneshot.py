"""Neighbours among vectors that are searched once."""

import numpy as np

from cercano.arrays import Distances, Indices, Vectors
from cercano.search.index import Index

EXACT_UP_TO = 20_000  # vectors
_RECALL = 0.99


def nearest(
    vectors: Vectors, queries: Vectors, k: int, exact: bool = False
) -> tuple[Distances, Indices]:
    """Each query's min(k, len(vectors)) nearest vectors, ordered by distance, then by row.

    Among more than `EXACT_UP_TO` vectors 99% of the true neighbours are found, unless `exact`.
    """
    vectors = np.ascontiguousarray(vectors, np.float32)
    # Training cells costs about as much as a thousand exact queries.
    exact = exact or len(vectors) <= EXACT_UP_TO or len(queries) < 1000
    index = Index.build(vectors, 1 if exact else _RECALL, np.asarray(queries, np.float32))
    return index.search(queries, k)


def nearest_others(vectors: Vectors, k: int, exact: bool = False) -> tuple[Distances, Indices]:
    """As `nearest`, for the vectors themselves, each without its own row.

    >>> nearest_others(np.array([[0], [1], [5]], np.float32), 1)[1].tolist()
    [[1], [0], [1]]
    """
    return without_own(*nearest(vectors, vectors, k + 1, exact), np.arange(len(vectors)))


def without_own(distances: Distances, rows: Indices, own: Indices) -> tuple[Distances, Indices]:
    """Drop each query's own row, or its last neighbour where duplicates crowded its own out."""
    if not rows.size:
        return distances, rows
    dropped = rows == own[:, None]
    dropped[:, -1] = ~dropped[:, :-1].any(axis=1)
    shape = len(rows), rows.shape[1] - 1
    return distances[~dropped].reshape(shape), rows[~dropped].reshape(shape)

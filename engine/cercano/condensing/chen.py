"""Chen's method: split the rows into as many cells as asked, and stand for each by its mean."""

import heapq

import numpy as np

from cercano.condensing.scan import as_columns, scan
from cercano.support.arrays import Floats, Indices, Mask, Vectors
from cercano.support.jit import kernel


def chen(vectors: Vectors, codes: Indices, size: int) -> tuple[Vectors, Indices]:
    """Each cell's mean and commonest class. The widest cell of mixed classes is split first.

    >>> line = np.array([[0], [2], [10], [12]], dtype=np.float32)
    >>> means, classes = chen(line, np.array([0, 0, 1, 1]), 2)
    >>> means.tolist(), classes.tolist()
    ([[1.0], [11.0]], [0, 1])
    """
    queue: list[tuple[bool, float, int, Indices, Mask]] = []

    def enqueue(rows: Indices) -> None:
        cell = vectors[rows]
        diameter, side = _halve(cell, as_columns(cell))
        mixed = diameter > 0 and (codes[rows] != codes[rows[0]]).any()
        heapq.heappush(queue, (not mixed, -diameter, rows[0], rows, side))

    enqueue(np.arange(len(codes)))
    while len(queue) < size and queue[0][1] < 0:
        *_, rows, side = heapq.heappop(queue)
        enqueue(rows[side])
        enqueue(rows[~side])
    cells = sorted((entry[3] for entry in queue), key=lambda rows: rows[0])
    means = [vectors[rows].mean(axis=0, dtype=np.float64) for rows in cells]
    commonest = [np.bincount(codes[rows]).argmax() for rows in cells]
    return np.array(means, np.float32), np.array(commonest)


@kernel
def _halve(vectors: Vectors, columns: Floats) -> tuple[float, Mask]:
    """The squared diameter, and which rows are no nearer to its second end than to its first."""
    squares = np.empty(len(vectors), np.float32)
    diameter, first, second = 0.0, 0, 0
    for row in range(1, len(vectors)):
        scan(columns, vectors[row], squares[:row])
        for other in range(row):
            if squares[other] > diameter:
                diameter, first, second = squares[other], other, row
    from_second = np.empty_like(squares)
    scan(columns, vectors[first], squares)
    scan(columns, vectors[second], from_second)
    return diameter, squares <= from_second

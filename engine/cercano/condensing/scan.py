"""Distances from one point to many, for the methods that compare every pair of rows.

They hold one row of distances at a time, never the matrix. The vectors are transposed into
`columns`, so that the processor works on several rows at once and each sum keeps its order.
"""

import numpy as np

from cercano.support.arrays import Floats, Indices, Mask, Vectors
from cercano.support.jit import kernel


def as_columns(vectors: Vectors) -> Floats:
    return np.array(vectors.T, order="C")


@kernel
def scan(columns: Floats, point: Vectors, squares: Floats) -> None:
    """Write the squared distances from `point` to the first `len(squares)` columns."""
    squares[:] = 0
    for feature in range(len(point)):
        values, own = columns[feature], point[feature]
        for row in range(len(squares)):
            difference = values[row] - own
            squares[row] += difference * difference


@kernel
def enemy_squares(vectors: Vectors, columns: Floats, codes: Indices) -> Floats:
    """Each row's squared distance to the nearest row of another class; infinite without one."""
    enemy = np.full(len(codes), np.inf, np.float32)
    squares = np.empty_like(enemy)
    for row in range(len(codes)):
        scan(columns, vectors[row], squares)
        for other in range(len(codes)):
            if codes[other] != codes[row]:
                enemy[other] = min(enemy[other], squares[other])
    return enemy


@kernel
def closest(squares: Floats, allowed: Mask) -> int:
    """The first of the allowed places with the least distance, or -1."""
    best, least = -1, np.inf
    for place in range(len(squares)):
        if squares[place] < least and allowed[place]:
            best, least = place, squares[place]
    return best

"""Methods built on coverage: a row covers another if it is nearer to it than any enemy is."""

import numpy as np

from cercano.condensing.scan import as_columns, enemy_squares, scan
from cercano.support.arrays import Floats, Indices, Mask, Vectors
from cercano.support.jit import kernel


def modified_selective(vectors: Vectors, codes: Indices) -> Indices:
    """Visit the rows from the border inwards, and keep each that covers one not yet covered."""
    columns = as_columns(vectors)
    enemy = enemy_squares(vectors, columns, codes)
    return np.flatnonzero(_cover(vectors, columns, enemy, np.argsort(enemy, kind="stable")))


def icf(vectors: Vectors, codes: Indices, rows: Indices) -> Indices:
    """Of `rows`, drop again and again all that are covered by more rows than they cover."""
    while True:
        kept, columns = vectors[rows], as_columns(vectors[rows])
        surplus = _surplus(kept, columns, enemy_squares(kept, columns, codes[rows]))
        if not (surplus < 0).any():
            return rows
        rows = rows[surplus >= 0]


@kernel
def _cover(vectors: Vectors, columns: Floats, enemy: Floats, order: Indices) -> Mask:
    kept, covered = np.zeros(len(order), np.bool_), np.zeros(len(order), np.bool_)
    squares = np.empty_like(enemy)
    for row in order:
        scan(columns, vectors[row], squares)
        for other in range(len(order)):
            if squares[other] < enemy[other] and not covered[other]:
                kept[row] = covered[other] = True
    return kept


@kernel
def _surplus(vectors: Vectors, columns: Floats, enemy: Floats) -> Indices:
    """How many rows each row covers, less how many cover it."""
    surplus = np.zeros(len(enemy), np.int64)
    squares = np.empty_like(enemy)
    for row in range(len(enemy)):
        scan(columns, vectors[row], squares)
        balance = 0
        for other in range(len(enemy)):
            balance += (squares[other] < enemy[other]) - (squares[other] < enemy[row])
        surplus[row] = balance
    return surplus

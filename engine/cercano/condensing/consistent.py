"""Subsets on which 1-NN still labels every row rightly: Hart's and Gates's, and IB2's one pass.

Of two equally near prototypes the earlier row decides.
"""

import numpy as np

from cercano.condensing.scan import as_columns, closest, scan
from cercano.support.arrays import Floats, Indices, Mask, Vectors
from cercano.support.jit import kernel


def hart(vectors: Vectors, codes: Indices) -> Indices:
    """Start from each class's first row, and add each misjudged row until there is none.

    >>> line = np.array([[0], [1], [2], [3], [9]], dtype=np.float32)
    >>> hart(line, np.array([0, 0, 0, 1, 1]))
    array([0, 2, 3])
    """
    firsts = np.unique(codes, return_index=True)[1]
    return np.flatnonzero(_absorb(vectors, as_columns(vectors), codes, firsts, True))


def ib2(vectors: Vectors, codes: Indices) -> Indices:
    """Start from the first row, and pass over the others once."""
    first = np.zeros(1, np.int64)
    return np.flatnonzero(_absorb(vectors, as_columns(vectors), codes, first, False))


def reduced(vectors: Vectors, codes: Indices) -> Indices:
    """Hart's subset, less each prototype in turn whose loss turns no row from right to wrong."""
    stored = hart(vectors, codes)
    return stored[_shed(vectors, codes, as_columns(vectors[stored]), codes[stored])]


@kernel
def _absorb(
    vectors: Vectors, columns: Floats, codes: Indices, firsts: Indices, repeat: bool
) -> Mask:
    # Each row remembers its nearest prototype, so that only an addition costs a scan.
    stored = np.zeros(len(codes), np.bool_)
    nearest = np.zeros(len(codes), np.int64)
    least = np.full(len(codes), np.inf, np.float32)
    squares = np.empty_like(least)

    def store(row: int) -> None:
        stored[row] = True
        scan(columns, vectors[row], squares)
        for other in range(len(codes)):
            nearer = (squares[other] < least[other]) | (
                (squares[other] == least[other]) & (row < nearest[other])
            )
            nearest[other] = row if nearer else nearest[other]
            least[other] = min(least[other], squares[other])

    for row in firsts:
        store(row)
    again = True
    while again:
        again = False
        for row in range(len(codes)):
            if not stored[row] and codes[nearest[row]] != codes[row]:
                store(row)
                again = repeat
    return stored


@kernel
def _shed(vectors: Vectors, codes: Indices, columns: Floats, stored_codes: Indices) -> Mask:
    kept = np.ones(len(stored_codes), np.bool_)
    squares = np.empty(len(kept), np.float32)
    nearest = np.empty(len(codes), np.int64)
    for row in range(len(codes)):
        scan(columns, vectors[row], squares)
        nearest[row] = closest(squares, kept)
    for prototype in range(len(kept)):
        kept[prototype] = False
        orphans = np.flatnonzero(nearest == prototype)
        for orphan in orphans:
            scan(columns, vectors[orphan], squares)
            heir = nearest[orphan] = closest(squares, kept)
            was_right = stored_codes[prototype] == codes[orphan]
            if heir < 0 or (was_right and stored_codes[heir] != codes[orphan]):
                kept[prototype] = True
                nearest[orphans] = prototype
                break
    return kept

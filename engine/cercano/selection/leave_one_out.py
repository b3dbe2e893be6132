"""The leave-one-out accuracy of the stochastic rule, as a criterion for subsets of features."""

import numpy as np

from cercano.rules.vote import inverse_distance, vote
from cercano.support.arrays import Floats, Indices
from cercano.support.jit import kernel

NEIGHBOURS = 5
EPSILON = 0.1  # in deviations
GRID = 1024  # steps a deviation
MOST_ROWS = 2000
_BLOCK = 1000  # candidates whose neighbours are held at once


class LeaveOneOut:
    """The share of rows that the vote of the others gets right, for standardised features.

    Among subsets with equal hits the one with the surer votes wins. Values are rounded to a grid,
    on which sums of squares are exact: a subset's score does not depend on the way to it.
    """

    monotone = False
    affordable = 20_000

    def __init__(self, values: Floats, codes: Indices) -> None:
        # The first of equally near rows is taken, so the order must not follow the classes.
        rows = np.random.default_rng(0).permutation(len(values))[:MOST_ROWS]
        self.width = values.shape[1]
        self._columns = np.ascontiguousarray(np.round(values[rows].T * GRID), float)
        self._codes = np.unique(codes[rows], return_inverse=True)[1]
        self._memberships = np.eye(self._codes.max() + 1, dtype=np.float32)[self._codes]

    def adding(self, subset: Indices, candidates: Indices) -> Floats:
        blocks = np.array_split(candidates, len(candidates) // _BLOCK + 1)
        return np.concatenate([self._scores(subset, block, 1.0) for block in blocks])

    def removing(self, subset: Indices) -> Floats:
        return self._scores(subset, subset, -1.0)

    def _scores(self, subset: Indices, changed: Indices, sign: float) -> Floats:
        rows = np.arange(len(self._codes))
        shape = len(changed), len(rows), min(NEIGHBOURS, len(rows) - 1)
        squares, neighbours = np.full(shape, np.inf), np.full(shape, -1)
        if squares.size:
            _search(self._columns[subset], self._columns[changed], sign, squares, neighbours)
        weights = inverse_distance((np.sqrt(squares) / GRID).astype(np.float32), EPSILON)
        scores = np.empty(len(changed))
        for place in range(len(changed)):
            shares = vote(weights[place], neighbours[place], self._memberships)
            hits = np.count_nonzero(shares.argmax(axis=1) == self._codes)
            scores[place] = (hits + shares[rows, self._codes].mean() / 4) / len(rows)
        return scores


@kernel
def _search(kept: Floats, changed: Floats, sign: float, squares: Floats, found: Indices) -> None:
    """Each row's neighbours by the `kept` columns, with or without each `changed` one."""
    rows = changed.shape[1]
    shared, own = np.empty(rows), np.empty(rows)
    for row in range(rows):
        shared[:] = 0
        for place in range(len(kept)):
            _add_squares(shared, kept[place], row, 1.0, shared)
        shared[row] = np.inf
        for place in range(len(changed)):
            _add_squares(shared, changed[place], row, sign, own)
            # Any k rows bound the k-th distance, and the last subset's neighbours bound it closely.
            bound = np.inf if place == 0 else 0.0
            for other in found[place - 1, row]:
                bound = max(bound, own[other])
            _keep_least(own, bound + 1, squares[place, row], found[place, row])


@kernel
def _add_squares(squares: Floats, column: Floats, row: int, sign: float, sums: Floats) -> None:
    centre = column[row]
    for other in range(len(column)):
        sums[other] = squares[other] + sign * (column[other] - centre) ** 2


@kernel
def _keep_least(values: Floats, bound: float, least: Floats, places: Indices) -> None:
    """Insert the values under `bound` into the sorted `least`; of equal ones, the first."""
    for place in range(len(values)):
        if values[place] < bound:
            slot = len(least) - 1
            while slot and least[slot - 1] > values[place]:
                least[slot], places[slot] = least[slot - 1], places[slot - 1]
                slot -= 1
            least[slot], places[slot] = values[place], place
            bound = min(bound, least[-1])

"""Holding a base to its size: Dens(K2) picks the rows that the others can stand in for."""

import numpy as np

from cercano.base.prototypes import Prototypes, ranks_within
from cercano.condensing.density import climb_within_classes
from cercano.support.arrays import Indices

ANCHOR_SHARE = 0.75  # of the capacity, at most
_NEIGHBOURS = 3
_ROOM_TO_LEARN = 3000
_ROOM_PER_CLASS = 60


def default_capacity(seed_rows: int, classes: int) -> int:
    """Enough for the whole seed to stay anchors, with room to learn."""
    room = max(_ROOM_TO_LEARN, _ROOM_PER_CLASS * classes, seed_rows // 2)
    return seed_rows + room


def fair_shares(counts: Indices, total: int) -> Indices:
    """Cut the largest counts, and those alone, until all add up to no more than `total`.

    >>> fair_shares(np.array([1, 50, 400]), 81).tolist()
    [1, 40, 40]
    """
    rising = np.sort(counts)
    left = total - (np.cumsum(rising) - rising)
    levels = left // np.arange(len(counts), 0, -1)
    too_large = rising > levels
    return np.minimum(counts, levels[too_large.argmax()]) if too_large.any() else counts


def surplus(held: Prototypes, rows: Indices, total: int, epsilon: float) -> Indices:
    """Those of `rows` that must go for `total` to remain: the largest classes' most redundant.

    Redundant rows are those that Dens(K2) would merge into a denser neighbour. Of these the
    densest and oldest go first: by density alone, years of condensing would leave only outliers.
    """
    if len(rows) <= total:
        return rows[:0]
    codes = held.memberships[rows].argmax(axis=1)
    counts = np.bincount(codes)
    excess = counts - fair_shares(counts, total)
    kept = np.ones(len(rows), bool)
    while (open_rows := np.flatnonzero(kept & (excess[codes] > 0))).size:
        among, their_codes = rows[open_rows], codes[open_rows]
        density, links = climb_within_classes(
            held.vectors[among], their_codes, _NEIGHBOURS, epsilon
        )
        age = 1 + held.born[among].max() - held.born[among]
        redundancy = density * np.sqrt(age + age.mean()) * (links != np.arange(len(links)))
        order = np.argsort(-redundancy, kind="stable")
        # A quarter at a time, so that a dense region is thinned and not emptied.
        going = np.minimum(excess, 1 + np.bincount(their_codes, minlength=len(counts)) // 4)
        kept[open_rows[order]] = ranks_within(their_codes[order]) >= going[their_codes[order]]
        excess -= going
    return rows[~kept]

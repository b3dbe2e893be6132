"""Condensing by local density: each prototype climbs to a denser neighbour; the peaks stay."""

import numpy as np

from cercano.search.bulk import nearest_others
from cercano.support.arrays import Distances, Floats, Indices, Mask, Vectors
from cercano.support.jit import kernel


def dens_k(vectors: Vectors, codes: Indices, k: int, epsilon: float) -> Indices:
    """The rows that Dens(K) keeps, ascending. Its links cross classes, so a class may vanish."""
    distances, neighbours = nearest_others(vectors, k)
    density = _density(distances, epsilon, codes[neighbours] == codes[:, None])
    return np.unique(peaks(density, link_uphill(density, neighbours, level=False)))


def dens_k2(vectors: Vectors, codes: Indices, k: int, epsilon: float) -> Indices:
    """The rows that Dens(K2) keeps, ascending: at least one of each class.

    >>> line = np.array([[0], [1], [2], [10], [11], [12]], dtype=np.float32)
    >>> dens_k2(line, np.zeros(6, dtype=np.int64), k=2, epsilon=1.0)
    array([1, 4])
    """
    return np.unique(peaks(*climb_within_classes(vectors, codes, k, epsilon)))


def climb_within_classes(
    vectors: Vectors, codes: Indices, k: int, epsilon: float
) -> tuple[Floats, Indices]:
    """Each row's density among the `k` nearest of its class, and the row to which it links.

    A row links to the densest of those neighbours if that is at least as dense, else to itself.
    """
    density, links = np.zeros(len(codes)), np.arange(len(codes))
    order = np.argsort(codes, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1):
        if len(rows) > 1:
            distances, neighbours = nearest_others(vectors[rows], k)
            among_class = _density(distances, epsilon, True)
            density[rows] = among_class
            links[rows] = rows[link_uphill(among_class, neighbours, level=True)]
    return density, links


def link_uphill(density: Floats, neighbours: Indices, *, level: bool) -> Indices:
    """Link each row to its densest neighbour (the nearest, of equals) if that one is denser.

    With `level`, an equally dense neighbour will do. Other rows link to themselves.
    """
    rows = np.arange(len(density))
    densest = neighbours[rows, density[neighbours].argmax(axis=1)]
    rises = density[densest] >= density if level else density[densest] > density
    return np.where(rises, densest, rows)


@kernel
def peaks(density: Floats, links: Indices) -> Indices:
    """For each row, the densest row (the first, of equals) of the group that `links` join."""
    peak = np.arange(len(links))
    for row in range(len(links)):
        one, other = _summit(peak, row), _summit(peak, links[row])
        one, other = min(one, other), max(one, other)
        if density[other] > density[one]:
            peak[one] = other
        else:
            peak[other] = one
    for row in range(len(links)):
        peak[row] = _summit(peak, row)
    return peak


def _density(distances: Distances, epsilon: float, counted: Mask | bool) -> Floats:
    # Rounded, so that sums which differ only by the order of their terms are equal.
    total = (counted / (1 + distances.astype(np.float64) / epsilon)).sum(axis=1)
    return total.astype(np.float32).astype(np.float64) / epsilon


@kernel
def _summit(peak: Indices, row: int) -> int:
    while peak[row] != row:
        peak[row] = peak[peak[row]]  # halving the path keeps long slopes cheap
        row = peak[row]
    return row

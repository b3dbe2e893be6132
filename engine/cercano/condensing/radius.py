"""Dens(R): density within a fixed radius, blind to the classes."""

import numpy as np

from cercano.condensing.density import peaks
from cercano.condensing.scan import as_columns, scan
from cercano.search.bulk import nearest_others
from cercano.support.arrays import Floats, Indices, Vectors
from cercano.support.jit import kernel

RADIUS_NEIGHBOUR = 10


def dens_r(vectors: Vectors, radius: float | None) -> Indices:
    """The rows that Dens(R) keeps, ascending."""
    radius = radius or typical_radius(vectors)
    return np.unique(peaks(*_climb(vectors, as_columns(vectors), radius**2)))


def typical_radius(vectors: Vectors) -> float:
    """The median distance to the tenth neighbour, among distinct vectors."""
    distinct = np.unique(vectors, axis=0)
    if len(distinct) == 1:
        return 1.0
    distances, _ = nearest_others(distinct, RADIUS_NEIGHBOUR)
    return float(np.median(distances[:, -1]))


@kernel
def _climb(vectors: Vectors, columns: Floats, reach: float) -> tuple[Floats, Indices]:
    rows = len(vectors)
    squares = np.empty(rows, np.float32)
    density, links = np.zeros(rows), np.arange(rows)
    for row in range(rows):
        scan(columns, vectors[row], squares)
        for other in range(rows):
            if squares[other] <= reach:
                density[row] += np.exp(-squares[other] / reach)
    # Sums of the same terms in another order differ in their last bits, and must still tie.
    density = density.astype(np.float32).astype(np.float64)
    for row in range(rows):
        scan(columns, vectors[row], squares)
        for other in range(rows - 1, -1, -1):
            if squares[other] <= reach and density[other] >= density[links[row]]:
                links[row] = other
    return density, links

"""The latest few anchors of each class, where each account of drift would have them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np

from cercano.search import Index, nearest_others
from cercano.search.lanes import euclidean_distances
from cercano.support.arrays import Distances, Floats, Indices, Vectors
from cercano.support.jit import kernel


@dataclass
class Reference:
    home: Annotated[Vectors, "anchors width"]
    unshifted: Annotated[Vectors, "anchors width"]  # each less the offset of its own time
    carried: Annotated[Vectors, "anchors width"]
    codes: Annotated[Indices, "anchors", "classes"]
    serials: Annotated[Indices, "anchors"]
    scales: Annotated[Vectors, "width"]  # of the features, in every distance

    def move(self, carried: Vectors) -> None:
        self.carried = carried
        vars(self).pop("_index", None)

    def nearest(self, vectors: Vectors, k: int) -> tuple[Distances, Indices]:
        """Among the carried anchors."""
        return self._index.search(vectors * self.scales, k)

    def misfits(self, vectors: Vectors, offset: Vectors) -> tuple[Floats, Indices]:
        """For rest, a shift and carrying: how much further the samples lie from the anchors than
        these do from each other, as the log of a ratio of squares; and the nearest ones' classes.
        """
        places = self.home, self.unshifted + offset, self.carried
        squares, rows = zip(
            *(_three_nearest(anchors * self.scales, vectors * self.scales) for anchors in places),
            strict=True,
        )
        costs = self._costs(np.array(squares, float)).mean(axis=1)
        return costs - self._costs(self._usual_squares).mean(), self.codes[np.array(rows)]

    @cached_property
    def impurity(self) -> float:
        """The share of the anchors' neighbours that are of another class."""
        return float(np.mean(self.codes[self._fellows[1]] != self.codes[:, None]))

    def _costs(self, squares: Floats) -> Floats:
        """Floored and capped, so that neither copies nor glitches decide."""
        return np.log(np.minimum(squares, 100 * self._usual_square) + self._usual_square)

    @cached_property
    def _usual_square(self) -> float:
        return float(np.median(self._usual_squares)) + 1e-12

    @cached_property
    def _usual_squares(self) -> Floats:
        return np.square(self._fellows[0], dtype=float).mean(axis=1)

    @cached_property
    def _fellows(self) -> tuple[Distances, Indices]:
        return (
            nearest_others(self.unshifted * self.scales, 3)
            if len(self.home) > 1
            else self.nearest(self.home, 1)
        )

    @cached_property
    def _index(self) -> Index:
        return Index.build(self.carried * self.scales)


@kernel
def _three_nearest(anchors: Vectors, vectors: Vectors) -> tuple[Floats, Indices]:
    """For each vector, the mean square of the distances to them, and the row of the nearest."""
    origin = anchors[np.argsort(np.abs(anchors).sum(axis=1))[len(anchors) // 2]]  # spares digits
    points, columns = anchors - origin, np.ascontiguousarray((vectors - origin).T)
    distances = euclidean_distances(points, (points * points).sum(axis=1), columns)
    first, second, third = np.full((3, len(vectors)), np.inf, np.float32)
    rows = np.zeros(len(vectors), np.int64)
    for row in range(max(3, len(points))):
        apart = distances[row % len(points)]
        for lane in range(len(vectors)):
            rows[lane] = row if apart[lane] < first[lane] else rows[lane]
            third[lane] = min(third[lane], max(second[lane], apart[lane]))
            second[lane] = min(second[lane], max(first[lane], apart[lane]))
            first[lane] = min(first[lane], apart[lane])
    return (first**2 + second**2 + third**2) / 3, rows

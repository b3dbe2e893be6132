"""A learned metric: a second map, after the feature space, that is fitted again as labels come."""

from typing import Annotated, NamedTuple

import numpy as np

from cercano.search.lanes import LANES, product, write_rows
from cercano.support.arrays import Vectors
from cercano.support.jit import kernel

_FURTHEST = 1e6  # deviations; squared distances must fit in a float32


class Metric(NamedTuple):
    """Maps x to `matrix @ (weights * bent((x - centre) * gains))`: the *point* of the vector x.

    With a `bend` above 0, values far out grow as their square root, so that no glitch rules a
    distance. A matrix with no rows stands for the identity.
    """

    centre: Annotated[Vectors, "width"]
    gains: Annotated[Vectors, "width"]
    weights: Annotated[Vectors, "width"]
    matrix: Annotated[Vectors, "rank width"]
    bend: float

    @classmethod
    def identity(cls, width: int) -> "Metric":
        zeros, ones = np.zeros(width, np.float32), np.ones(width, np.float32)
        return cls(zeros, ones, ones, np.empty((0, width), np.float32), 0.0)

    @property
    def rank(self) -> int:
        """The width of a point."""
        return len(self.matrix) or len(self.centre)

    def points(self, vectors: Vectors) -> Vectors:
        points = np.empty((len(vectors), self.rank), np.float32)
        _fill_points(self, vectors, points)
        return points


@kernel
def as_columns(metric: Metric, vectors: Vectors) -> Vectors:
    """The points of a few vectors, one in each column."""
    columns = np.empty((vectors.shape[1], len(vectors)), np.float32)
    write_rows(vectors, columns)
    bend, furthest = np.float32(metric.bend), np.float32(_FURTHEST)
    for at in range(len(columns)):
        values, centre = columns[at], metric.centre[at]
        gain, weight = metric.gains[at], metric.weights[at]
        for lane in range(len(values)):
            value = min(max((values[lane] - centre) * gain, -furthest), furthest)
            values[lane] = weight * value / np.sqrt(np.float32(1) + bend * abs(value))
    return product(metric.matrix, columns) if len(metric.matrix) else columns


@kernel
def _fill_points(metric: Metric, vectors: Vectors, points: Vectors) -> None:
    for start in range(0, len(vectors), LANES):
        write_rows(as_columns(metric, vectors[start : start + LANES]), points[start:])

"""Votes among the latest true labels alone, which know of a change long before a fit does."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cercano.anchored.constants import FEW, LATEST_SAY
from cercano.anchored.referee import Judge
from cercano.base.prototypes import Prototypes
from cercano.search.centres import measure
from cercano.search.metric import Metric
from cercano.support.arrays import Indices, Memberships, Vectors
from cercano.support.jit import kernel

WINDOWS = (FEW, 4 * FEW, 16 * FEW)
LATEST = [Judge.LATEST_16, Judge.LATEST_64, Judge.LATEST_256, Judge.COPIES]


@dataclass(frozen=True)
class Latest:
    """Anchors in the order in which they were taught."""

    metric: Metric
    points: Vectors  # (axes, anchors)
    codes: Indices
    classes: int

    @classmethod
    def of(cls, metric: Metric, anchors: Prototypes) -> Self:
        points = np.ascontiguousarray(metric.points(anchors.vectors).T)
        return cls(metric, points, anchors.codes, anchors.memberships.shape[1])

    def votes(self, vectors: Vectors, spacing: float, ends: Indices | None = None) -> Memberships:
        """(4, vectors, classes): a vote for each window, then that of the sample's own copies.

        A sample hears only the anchors before its place in `ends`.
        """
        votes = np.zeros((len(WINDOWS) + 1, len(vectors), self.classes), np.float32)
        ends = np.full(len(vectors), len(self.codes)) if ends is None else ends
        _fill_votes(self.points, self.codes, self.metric.points(vectors), ends, spacing, votes)
        votes[: len(WINDOWS)] *= np.float32(LATEST_SAY)
        return votes


@kernel
def _fill_votes(
    points: Vectors, codes: Indices, queries: Vectors, ends: Indices, spacing: float, votes: Vectors
) -> None:
    squares, weights = np.empty((2, len(codes)), np.float32)
    floor, copy = np.float32(spacing**2 / 2 + 1e-12), np.float32((0.05 * spacing) ** 2)
    for row, end in enumerate(ends):
        measure(queries[row], points, squares)
        for judge, window in enumerate(WINDOWS):
            start = max(0, end - window)
            heard, shares = squares[start:end], votes[judge, row]
            if not len(heard):
                break
            least = heard.min() + floor
            for at in range(len(heard)):
                weight = least / (heard[at] + floor)
                weight *= weight
                weight *= weight
                weights[at] = weight * weight
            total = weights[: len(heard)].sum()
            for at in range(len(heard)):
                shares[codes[start + at]] += weights[at] / total
        copies = 0
        for at in range(max(0, end - WINDOWS[-1]), end):
            if squares[at] <= copy:
                votes[-1, row, codes[at]] += 1
                copies += 1
        votes[-1, row] /= max(1, copies)

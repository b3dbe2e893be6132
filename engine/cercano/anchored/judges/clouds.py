"""Each class as one Gaussian with its own spread in each feature: naive Bayes.

It sees what no vote of neighbours does, that one class is tighter than another.
"""

from typing import Annotated, NamedTuple

import numpy as np

from cercano.anchored.constants import CLOUD_PRIOR, OUTLIER
from cercano.search.lanes import LANES, product, write_rows
from cercano.search.metric import Metric, as_columns
from cercano.support.arrays import Memberships, Vectors
from cercano.support.jit import kernel


class Clouds(NamedTuple):
    metric: Metric
    linear: Annotated[Vectors, "classes width"]  # the terms of each class's log-density
    quadratic: Annotated[Vectors, "classes width"]
    constant: Annotated[Vectors, "classes"]

    @classmethod
    def fit(cls, metric: Metric, vectors: Vectors, targets: Memberships) -> "Clouds":
        points = metric.points(vectors).clip(-OUTLIER, OUTLIER)
        counts = targets.sum(axis=0, dtype=float)[:, None] + 1e-9
        means = targets.T @ points / counts
        own = np.maximum(targets.T @ np.square(points) / counts - np.square(means), 0)
        common = (own * counts).sum(axis=0) / counts.sum()
        common += 0.05 * common.mean() + 1e-3  # or a feature that hardly varies decides alone
        size = ((own / common).mean(axis=1, keepdims=True) * counts + 1) / (counts + 1)
        variances = (own * counts + CLOUD_PRIOR * common * size) / (counts + CLOUD_PRIOR)
        constant = -(means**2 / variances + np.log(variances)).sum(axis=1) / 2
        constant -= 1e9 * (counts[:, 0] < 1e-6)  # a class with no true label left
        terms = means / variances, -0.5 / variances, constant
        return cls(metric, *(term.astype(np.float32) for term in terms))

    def log_odds(self, vectors: Vectors) -> Memberships:
        """Of each class against the likeliest."""
        odds = np.empty((len(vectors), len(self.constant)), np.float32)
        _fill_log_odds(self, vectors, odds)
        return odds

    def vote(self, vectors: Vectors) -> Memberships:
        """Features are never independent, so long odds count for little more than short ones.

        In a few features the landmarks see all that the clouds do, and the clouds say less.
        """
        odds, width = self.log_odds(vectors), self.linear.shape[1]
        return np.float32(1.6 * width / (width + 10)) * odds / (8 - odds)


@kernel
def _fill_log_odds(clouds: Clouds, vectors: Vectors, odds: Memberships) -> None:
    limit = np.float32(OUTLIER)
    for start in range(0, len(vectors), LANES):
        columns = as_columns(clouds.metric, vectors[start : start + LANES])
        values = np.minimum(np.maximum(columns, -limit), limit)
        terms = product(clouds.linear, values) + product(clouds.quadratic, values * values)
        write_rows(terms, odds[start:])
    for row in range(len(odds)):
        most = np.float32(-np.inf)
        for code in range(odds.shape[1]):
            odds[row, code] += clouds.constant[code]
            most = max(most, odds[row, code])
        for code in range(odds.shape[1]):
            odds[row, code] -= most

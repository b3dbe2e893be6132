"""Selection without labels: the Laplacian score, and Solorio's two LS-CHNP methods.

All take standardised values. A feature with few distinct values would look perfectly smooth and
perfectly clustered, so both measures charge each feature the variance that rounding to its steps
hides: a binary column then counts as no better than a uniform one.
"""

import math

import numpy as np
from scipy import sparse

from cercano.search import nearest_others
from cercano.selection.clusters import cluster
from cercano.selection.supervised import require_keep
from cercano.space.scatter import Scatter
from cercano.support.arrays import Floats, Indices

NEIGHBOURS = 5
PATIENCE = 3  # backward elimination gives up after one more fruitless try in a row than this
METHODS = ("laplacian", "ls-chnp-rs", "ls-chnp-be")


def select(
    values: Floats, method: str, clusters: int, keep: int | None = None, seed: int = 0
) -> Indices:
    """The chosen features, in their own order. "laplacian" keeps half of them by default."""
    if method not in METHODS:
        raise ValueError(f"method must be one of {', '.join(METHODS)}, not {method!r}")
    require_keep(keep, values.shape[1])
    if method == "ls-chnp-be":
        return _eliminate(values, _ClusterIndex(values, clusters, seed), keep)
    ranking = _ranking(values)
    if method == "ls-chnp-rs" and not keep:
        index = _ClusterIndex(values, clusters, seed)
        keep = 1 + int(np.argmax([index(ranking[: last + 1]) for last in range(len(ranking))]))
    return np.sort(ranking[: keep or math.ceil(len(ranking) / 2)])


def laplacian_scores(values: Floats) -> Floats:
    """How much each feature varies among neighbours. Lower is better; a constant's is ∞."""
    graph = _heat_graph(values)
    degrees = graph.sum(axis=1)
    centred = values - degrees @ values / degrees.sum()
    spread = degrees @ np.square(centred)
    roughness = spread - np.einsum("ij,ij->j", centred, graph @ centred)
    roughness += degrees.sum() * rounding_variance(values)
    varies = (np.ptp(values, axis=0) > 0) & (spread > 0)
    return np.divide(roughness, spread, out=np.full(len(spread), np.inf), where=varies)


def rounding_variance(values: Floats) -> Floats:
    """A twelfth of the square of each feature's usual step between distinct values."""
    steps = [np.diff(np.unique(column)) for column in values.T]
    return np.array([np.median(step) ** 2 / 12 if len(step) else 0 for step in steps])


class _ClusterIndex:
    """The Calinski-Harabasz index of k-means on a subset, times its number of varying features."""

    def __init__(self, values: Floats, clusters: int, seed: int) -> None:
        if not 2 <= clusters < len(values):
            raise ValueError(
                f"LS-CHNP needs a number of clusters: 2 or more, and under the {len(values)} rows"
            )
        self._values, self._clusters, self._seed = values, clusters, seed
        self._rounding = rounding_variance(values)

    def __call__(self, subset: Indices) -> float:
        values, clusters = self._values[:, subset], self._clusters
        within, between = Scatter.of(
            values, cluster(values, clusters, self._seed)
        ).sums_of_squares()
        ratio = between.sum() / (within.sum() + len(values) * self._rounding[subset].sum() or 1)
        return (
            np.count_nonzero(self._rounding[subset])
            * ratio
            * (len(values) - clusters)
            / (clusters - 1)
        )


def _eliminate(values: Floats, index: _ClusterIndex, keep: int | None) -> Indices:
    """Drop one badly ranked feature at a time: down to `keep`, or while the clusters gain by it."""
    width, constant = values.shape[1], np.flatnonzero(np.ptp(values, axis=0) == 0)
    subset = np.delete(np.arange(width), constant[: width - (keep or 1)])
    record = index(subset)
    while len(subset) > (keep or 1):
        ranking, fruitless = subset[_ranking(values[:, subset])], 0
        best, record = None, -math.inf if keep else record
        for feature in ranking[::-1]:
            rest = subset[subset != feature]
            if (score := index(rest)) > record:
                best, record, fruitless = rest, score, 0
            elif (fruitless := fruitless + 1) > PATIENCE:
                break
        if best is None:
            break
        subset = best
    return subset


def _ranking(values: Floats) -> Indices:
    return np.argsort(laplacian_scores(values), kind="stable")


def _heat_graph(values: Floats) -> sparse.csr_array:
    """Rows are joined if either is among the other's nearest, by exp(-d² / the mean d²)."""
    rows = len(values)
    if rows < 2:
        raise ValueError("the Laplacian score needs more than one sample")
    distances, neighbours = nearest_others(values.astype(np.float32), NEIGHBOURS)
    squares = np.square(distances.ravel(), dtype=float)
    starts = np.arange(rows + 1) * neighbours.shape[1]
    heat = np.exp(-squares / (squares.mean() or 1))
    graph = sparse.csr_array((heat, neighbours.ravel(), starts), shape=(rows, rows))
    return graph.maximum(graph.T)

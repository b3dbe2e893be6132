"""K-means, and how well its clusters match the classes."""

import warnings
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn import metrics
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from cercano.support.arrays import Floats, Indices

_RESTARTS = 8
_SAMPLE_ROWS = 2000  # for the restarts and for the silhouette, whose cost is quadratic


class Quality(NamedTuple):
    """The first two need classes, and are None without."""

    accuracy: float | None  # once each cluster is matched to a class of its own
    jaccard: float | None  # over the pairs of rows that are together in either
    silhouette: float


def cluster(values: Floats, clusters: int, seed: int = 0) -> Indices:
    """Each row's cluster. The best of a few starts on a sample is refined on all rows."""
    sample = values[_sample_rows(len(values), clusters, seed)]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # fewer distinct rows than clusters
        centres = KMeans(clusters, n_init=_RESTARTS, random_state=seed).fit(sample).cluster_centers_
        return KMeans(clusters, init=centres, max_iter=20).fit_predict(values).astype(np.int64)


def quality(values: Floats, clusters: int, codes: Indices | None = None, seed: int = 0) -> Quality:
    found, rows = cluster(values, clusters, seed), _sample_rows(len(values), clusters, seed)
    measurable = 1 < len(np.unique(found[rows])) < len(rows)
    silhouette = float(metrics.silhouette_score(values[rows], found[rows])) if measurable else 0.0
    if codes is None:
        return Quality(None, None, silhouette)
    return Quality(matched_accuracy(codes, found), pair_jaccard(codes, found), silhouette)


def matched_accuracy(codes: Indices, found: Indices) -> float:
    table = metrics.cluster.contingency_matrix(codes, found)
    return float(table[linear_sum_assignment(table, maximize=True)].sum() / len(codes))


def pair_jaccard(codes: Indices, found: Indices) -> float:
    (_, only_found), (only_true, both) = metrics.pair_confusion_matrix(codes, found)
    return float(both / (both + only_found + only_true or 1))


def _sample_rows(rows: int, clusters: int, seed: int) -> Indices:
    return np.random.default_rng(seed).permutation(rows)[: max(_SAMPLE_ROWS, 10 * clusters)]

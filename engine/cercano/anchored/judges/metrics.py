"""Learning metrics from labelled vectors."""

import numpy as np

from cercano.anchored.constants import (
    BEND,
    FEW,
    LANDMARKS,
    LEAST_SHRINKAGE,
    LEAST_WEIGHT,
    OUTLIER,
    RANK,
    REWEIGHINGS,
)
from cercano.anchored.judges.landmarks import Landmarks
from cercano.anchored.witnesses import Witnesses
from cercano.base.prototypes import one_hot
from cercano.search.metric import Metric
from cercano.space.features import NO_LEVEL, deviations, varies
from cercano.space.space import Space
from cercano.support.arrays import Floats, Memberships, Vectors


def rescaled(space: Space, witnesses: Witnesses, raw: Floats, learned: bool) -> Metric:
    """Each number in its deviations among today's true labels. Unless `learned`, all alike."""
    vectors = witnesses.vectors
    centre = np.sort(vectors, axis=0)[len(vectors) // 2]
    metric = Metric.identity(space.width)._replace(centre=centre)
    if not learned or space.unit_length:
        size = np.median(np.abs(vectors - centre).mean(axis=1))
        return metric._replace(gains=metric.gains / (size or np.float32(1)))
    spread = deviations(vectors.astype(float), centre, witnesses.codes)
    if space.projection is None:
        features = space.features
        spread *= (features.level == NO_LEVEL) & varies(raw)[features.source]
    gains = 1 / np.where(spread > 1e-20, spread, 1)
    return metric._replace(gains=gains.astype(np.float32), bend=BEND)


def whitened(metric: Metric, vectors: Vectors, targets: Memberships, caution: float) -> Metric:
    """Makes the classes round, as far as their number of rows can tell their shape."""
    metric = _compacted(metric, vectors)
    points = metric._replace(matrix=metric.matrix[:0]).points(vectors).clip(-OUTLIER, OUTLIER)
    points = (points @ metric.matrix.T if len(metric.matrix) else points).astype(float)
    counts, width = targets.sum(axis=0), points.shape[1]
    means = targets.T @ points / np.maximum(counts, 1e-9)[:, None]
    within = (points.T @ points - (means.T * counts) @ means) / len(points)
    doubt = caution * width / (caution * width + len(points))
    doubt = max(doubt, LEAST_SHRINKAGE)
    floor = doubt * within.trace() / width + 1e-3 * points.var(axis=0).mean() + 1e-6
    root = np.linalg.inv(np.linalg.cholesky((1 - doubt) * within + floor * np.eye(width)))
    matrix = root @ metric.matrix if len(metric.matrix) else root
    return metric._replace(matrix=np.ascontiguousarray(matrix, np.float32))


def weighted(metric: Metric, witnesses: Witnesses) -> Metric:
    """Weighs each feature by how much a fit's scores change along it, and fits again.

    This is the diagonal recursive feature machine of Radhakrishnan and others.
    """
    sample = witnesses.at_most(LANDMARKS)
    least = LEAST_WEIGHT + (FEW / 2 / len(sample)) ** 2  # a handful of rows rules nothing out
    for _ in range(REWEIGHINGS):
        slopes = _squared_slopes(Landmarks.fit(metric, sample), sample.vectors) * metric.weights**2
        if not slopes.any():
            break
        metric = metric._replace(weights=np.sqrt(slopes / slopes.mean() + least).astype(np.float32))
    metric = metric._replace(bend=4 * BEND)  # a sum of plain differences is hurt more by a far one
    if metric.rank <= RANK // 2:
        return metric
    heaviest = np.argsort(-metric.points(sample.vectors).std(axis=0), stable=True)[: RANK // 2]
    return metric._replace(matrix=one_hot(heaviest, metric.rank))


def _compacted(metric: Metric, vectors: Vectors) -> Metric:
    """Keeps the directions of most variance, where there are so many that answers would be slow."""
    if metric.rank <= RANK // 2:
        return metric
    points = metric.points(vectors[: 2 * LANDMARKS]).clip(
        -OUTLIER * metric.weights, OUTLIER * metric.weights
    )
    points -= points.mean(axis=0)
    axes = np.random.default_rng(0).standard_normal(
        (metric.rank, min(RANK, metric.rank)), np.float32
    )
    for _ in range(2):  # subspace iteration
        axes = np.linalg.qr(points.T @ (points @ axes))[0]
    along = points @ axes
    variances, turn = np.linalg.eigh(along.T @ along)
    kept = max(RANK // 2, int((np.cumsum(variances) > 0.005 * variances.sum()).sum()))
    return metric._replace(matrix=np.ascontiguousarray((axes @ turn[:, -kept:]).T, np.float32))


def _squared_slopes(landmarks: Landmarks, vectors: Vectors) -> Floats:
    """Of the scores along each axis, summed over the landmarks, which are these vectors."""
    points, lengths = landmarks.points, landmarks.lengths
    at = points[: LANDMARKS // 2]
    squares = lengths[: len(at), None] + lengths - 2 * at @ points.T
    apart = squares > 1e-5 * (landmarks.width**2 + lengths)
    pulls = landmarks.closeness(vectors[: len(at)]) * apart / np.sqrt(np.where(apart, squares, 1))
    memberships = landmarks.memberships
    if len(memberships) > FEW:  # random mixtures of the classes have the same slopes on average
        mixtures = np.random.default_rng(0).standard_normal((FEW, len(memberships)), np.float32)
        memberships = mixtures @ memberships
    total = np.zeros(points.shape[1])
    for membership in memberships:
        slopes = pulls @ (membership[:, None] * points) - (pulls @ membership)[:, None] * at
        total += np.square(slopes).sum(axis=0)
    return total

"""The judges that are fitted to the true labels, and how each is fitted again."""

from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np

from cercano.anchored.constants import (
    DRIFT_FLOOR,
    EMBEDDING_CAUTION,
    FAMILIAR,
    FEW,
    LANDMARKS,
    OPINION_SHARPNESS,
    OUTLIER,
)
from cercano.anchored.judges import metrics
from cercano.anchored.judges.clouds import Clouds
from cercano.anchored.judges.landmarks import Landmarks
from cercano.anchored.referee import long_odds, softmax
from cercano.anchored.witnesses import Witnesses
from cercano.base.prototypes import Prototypes
from cercano.editing.judgement import upheld
from cercano.rules.vote import fading_weights, vote
from cercano.scheme.context import Context
from cercano.search import nearest, nearest_others
from cercano.search.metric import Metric
from cercano.support.arrays import Distances, Floats, Indices, Mask, Memberships, Vectors


@dataclass(frozen=True)
class Panel:
    whitened: Landmarks
    clouds: Clouds
    means: Annotated[Vectors, "classes width"]
    counts: Annotated[Indices, "classes"]  # of the anchors, when it was fitted
    spacing: float  # the usual distance between neighbouring landmarks of `whitened`
    fence: float  # a sample further than this from every anchor is novel
    reach: float  # beyond this the landmarks say nothing of a sample
    weighted: Landmarks | None  # if features are to be weighed

    def __post_init__(self) -> None:
        for landmarks in filter(None, (self.whitened, self.weighted)):
            if landmarks.metric.rank != landmarks.points.shape[1]:
                raise ValueError("the landmarks do not fit their metric")

    @classmethod
    def fit(cls, context: Context, witnesses: Witnesses) -> Self:
        return cls.fit_whitened(context, witnesses, None).with_weighted(context, witnesses)

    @classmethod
    def fit_whitened(
        cls, context: Context, witnesses: Witnesses, weighted: Landmarks | None
    ) -> Self:
        """One half of a fit. The halves take turns, so that neither holds answers back for long."""
        sample, learned = witnesses.at_most(LANDMARKS), context.options.learns_metric
        held = context.knowledge.held
        scales = metrics.rescaled(context.space, sample, held.raw[sample.rows], learned)
        whitened = Landmarks.fit(
            whitening(context, scales, witnesses.vectors, witnesses.targets), witnesses
        )
        means, distances = _measures(whitened, witnesses)
        # Corrections are hard cases. Self-labelled prototypes keep the clouds true to the stream.
        others = ~held.anchor
        every = (
            np.r_[witnesses.vectors, held.vectors[others]],
            np.r_[witnesses.targets, held.memberships[others]],
        )
        clouds, counts = Clouds.fit(scales, *every), _anchor_counts(held)
        return cls(whitened, clouds, means, counts, *distances, weighted)

    def with_weighted(self, context: Context, witnesses: Witnesses) -> Self:
        """The other half. An embedding's single features mean nothing, so they are not weighed."""
        if context.space.unit_length or not context.options.learns_metric:
            return self
        metric = metrics.weighted(self.clouds.metric, witnesses)
        return replace(self, weighted=Landmarks.fit(metric, witnesses, manhattan=True))

    def refitted(self, context: Context, witnesses: Witnesses, turn: int) -> Self:
        if turn % 2:
            return self.with_weighted(context, witnesses)
        return self.fit_whitened(context, witnesses, self.weighted)

    def knowing_only(self, witnesses: Witnesses) -> Self:
        """With the landmarks fitted to these witnesses, in the same metrics."""
        weighted = self.weighted and Landmarks.fit(self.weighted.metric, witnesses, manhattan=True)
        return replace(
            self, whitened=Landmarks.fit(self.whitened.metric, witnesses), weighted=weighted
        )

    def is_outgrown(self, held: Prototypes) -> bool:
        """Whether a rare class has doubled, which the pace of refits would be slow to notice."""
        if np.count_nonzero(held.anchor) - self.counts.sum() < self.counts.min():
            return False
        return bool((_anchor_counts(held) >= np.maximum(2 * self.counts, 1)).any())

    def uncontradicted(self, witnesses: Witnesses, later: Mask) -> Witnesses:
        """Editing by the `later` witnesses: an earlier one stays if they uphold it, or are far."""
        if later.all() or not later.any():
            return witnesses
        points = self.whitened.metric.points(witnesses.vectors)
        distances, rows = nearest(points[later], points, 3)
        votes = vote(fading_weights(distances), rows, witnesses.targets[later])
        return witnesses[later | upheld(votes, witnesses.codes) | (distances[:, 0] > self.reach)]

    def residuals(self, vectors: Vectors) -> Vectors:
        """From the mean of its class to each sample that is not far from all."""
        scores, apart = self.vote(vectors)
        limit = np.float32(4) / self.whitened.metric.gains
        return (vectors - self.means[scores.argmax(axis=1)]).clip(-limit, limit)[
            apart <= 1.5 * self.reach
        ]

    def vote(self, vectors: Vectors) -> tuple[Memberships, Distances]:
        """The mean score of the landmarks in both metrics, and the distance to the nearest."""
        scores, apart = self.whitened.vote(vectors)
        return (scores + self.weighted.vote(vectors)[0]) / 2 if self.weighted else scores, apart

    def opinions(self, vectors: Vectors) -> Memberships:
        """What the true labels alone make of samples, as memberships for self-labelling."""
        scores = self.vote(vectors)[0]
        scores *= np.float32(OPINION_SHARPNESS * long_odds(scores.shape[1]))
        softmax(scores)
        return scores

    def drift_scales(self) -> Vectors:
        """Drift in a few features that matter must not drown in the noise of many that do not.

        None is silenced, since classes that turn come to differ in others.
        """
        weights = (self.weighted or self.whitened).metric.weights
        return np.sqrt(np.square(weights) + np.float32(DRIFT_FLOOR))

    def familiarity(self, apart: Distances) -> Floats:
        """From 1 to 0, how much scores count at these distances from the nearest landmark."""
        usual = np.float32(self.spacing + FAMILIAR * (self.reach - self.spacing))
        return usual / np.maximum(apart, usual)


def whitening(context: Context, scales: Metric, vectors: Vectors, targets: Memberships) -> Metric:
    if not context.options.learns_metric:
        return scales
    caution = EMBEDDING_CAUTION if context.space.unit_length else 1.0
    return metrics.whitened(scales, vectors, targets, caution)


def _anchor_counts(held: Prototypes) -> Indices:
    return np.bincount(held.codes[held.anchor], minlength=held.memberships.shape[1])


def _measures(
    landmarks: Landmarks, witnesses: Witnesses
) -> tuple[Vectors, tuple[float, float, float]]:
    """The means of the classes, and the spacing, the fence and the reach."""
    metric, targets = landmarks.metric, witnesses.targets
    limit = OUTLIER / metric.gains
    sums = targets.T @ witnesses.vectors.clip(metric.centre - limit, metric.centre + limit)
    means = sums / np.maximum(targets.sum(axis=0), 1e-9)[:, None]
    if len(landmarks.points) < 2:
        return means, (1.0, 1.0, 1.0)
    apart = nearest_others(landmarks.points, 1)[0]
    low, spacing, high = np.quantile(apart, [0.25, 0.5, 0.75]).tolist()
    sample = witnesses.at_most(LANDMARKS)
    offsets = metric.points(sample.vectors) - metric.points(means)[sample.codes]
    # Near copies make neighbours close without making a class any smaller.
    deviation = float(np.sqrt(np.median(np.square(offsets).mean(axis=1))))
    fence = max(high + 3 * (high - low), deviation * metric.rank**0.5, 1e-6)
    fence *= 1 + (FEW / 2 / len(witnesses)) ** 2  # a handful of rows has not shown how far they go
    return means, (spacing, fence, max(fence, high + 3 * deviation))

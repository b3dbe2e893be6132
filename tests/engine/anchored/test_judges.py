"""The compiled judges and the referee, each beside a plain reference."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.special import log_softmax

from cercano.anchored.constants import LATEST_SAY, RIDGE
from cercano.anchored.judges.clouds import Clouds
from cercano.anchored.judges.landmarks import Landmarks
from cercano.anchored.judges.latest import WINDOWS, Latest
from cercano.anchored.referee import ALL, Judge, Prior, Referee
from cercano.anchored.witnesses import Witnesses
from cercano.base.prototypes import one_hot
from cercano.search.metric import Metric

shapes = given(rows=st.integers(2, 150), width=st.integers(1, 11), classes=st.integers(1, 6))
quick = settings(max_examples=20, derandomize=True, deadline=None)


def labelled(rows, width, classes, seed=0):
    rng = np.random.default_rng(seed)
    codes = np.arange(rows) % classes
    vectors = (rng.normal(size=(rows, width)) + codes[:, None]).astype(np.float32)
    return Witnesses(vectors, one_hot(codes, classes), np.arange(rows))


@quick
@shapes
def test_a_metric_bends_weighs_and_projects(rows, width, classes):
    rng, vectors = np.random.default_rng(0), labelled(rows, width, classes).vectors
    centre, gains, weights = rng.uniform(0.5, 2, (3, width)).astype(np.float32)
    matrix = rng.normal(size=(classes, width)).astype(np.float32)
    scaled = (vectors - centre) * gains
    plain = (weights * scaled / np.sqrt(1 + 0.2 * np.abs(scaled))) @ matrix.T
    points = Metric(centre, gains, weights, matrix, 0.2).points(vectors)
    np.testing.assert_allclose(points, plain, atol=1e-4)


@pytest.mark.parametrize("measure", ["euclidean", "cityblock"])
@quick
@shapes
def test_landmarks_vote_as_kernel_ridge_regression_does(measure, rows, width, classes):
    known, queries = labelled(rows, width, classes), labelled(131, width, classes, 1).vectors
    landmarks = Landmarks.fit(Metric.identity(width), known, measure == "cityblock")

    def closeness(vectors):
        return (1 + cdist(vectors, known.vectors, measure) / (8 * landmarks.width)) ** -8

    shares = known.targets.mean(axis=0)
    fitted = np.linalg.solve(
        closeness(known.vectors) + RIDGE * np.eye(rows), known.targets - shares
    )
    scores, apart = landmarks.vote(queries)
    np.testing.assert_allclose(scores, closeness(queries) @ fitted + shares, atol=0.02)
    if measure == "euclidean":
        np.testing.assert_allclose(apart, cdist(queries, known.vectors).min(axis=1), atol=0.01)
    singles = np.concatenate([landmarks.vote(query[None])[0] for query in queries])
    np.testing.assert_array_equal(singles, scores)


def test_a_few_hundred_landmarks_stand_for_thousands_of_true_labels():
    known, unknown = labelled(4000, 3, 3), labelled(3000, 3, 3, 1)
    landmarks = Landmarks.fit(Metric.identity(3), known)
    best = cdist(unknown.vectors, np.arange(3)[:, None].repeat(3, axis=1)).argmin(axis=1)
    assert len(landmarks.points) < 300
    verdicts = landmarks.vote(unknown.vectors)[0].argmax(axis=1)
    assert np.mean(verdicts == unknown.codes) > np.mean(best == unknown.codes) - 0.02


def test_clouds_are_gaussians_with_their_own_variances():
    rng, codes = np.random.default_rng(0), np.arange(20_000) % 2
    vectors = (rng.normal(size=(20_000, 3)) * (0.5 + codes[:, None])).astype(np.float32)
    odds = Clouds.fit(Metric.identity(3), vectors, one_hot(codes, 2)).log_odds(vectors[:100])
    plain = np.square(vectors[:100]).sum(axis=1) * (1 / 0.5 - 1 / 4.5) - 3 * np.log(3)
    np.testing.assert_allclose(odds[:, 1] - odds[:, 0], plain, rtol=0.1, atol=0.15)


def test_the_latest_labels_vote_within_their_windows():
    known, queries = labelled(300, 4, 3), labelled(20, 4, 3, 1).vectors
    queries[0] = known.vectors[70]
    ends = np.arange(100, 300, 10)
    latest = Latest(Metric.identity(4), np.ascontiguousarray(known.vectors.T), known.codes, 3)
    votes = latest.votes(queries, 0.5, ends)
    for row, end in enumerate(ends):
        for vote, window in zip(votes, WINDOWS, strict=False):
            heard = known[max(0, end - window) : end]
            weights = (np.square(heard.vectors - queries[row]).sum(axis=1) + 0.125) ** -8.0
            np.testing.assert_allclose(
                vote[row] / LATEST_SAY, weights @ heard.targets / weights.sum(), atol=1e-4
            )
    assert votes[-1].nonzero() == ([0], [known.codes[70]])


@pytest.mark.parametrize("classes", [2, 5])
def test_the_referee_finds_the_likeliest_weights_that_are_not_negative(classes):
    rng, referee = np.random.default_rng(0), Referee.blank(classes)
    referee.truths[:] = rng.integers(classes, size=len(referee.truths))
    skills = np.linspace(-0.2, 0.4, len(Judge))[:, None]
    referee.scores[:] = (
        rng.uniform(size=referee.scores.shape) + skills * one_hot(referee.truths, classes)[:, None]
    )
    referee.counts[:] = rng.uniform(0.1, 1, len(referee.counts))
    prior = Prior.favouring((Judge.WHITENED,), (True,) * len(Judge), classes)

    def cost(weights):
        odds = log_softmax(np.einsum("sjc,j->sc", referee.scores, weights), axis=1)
        gaps = weights - prior.means[ALL]
        return (
            gaps @ prior.precisions[ALL] @ gaps / 2
            - referee.counts @ odds[np.arange(len(odds)), referee.truths]
        )

    referee.weights[:] = 0
    referee.settle(prior)
    plain = minimize(cost, np.ones(len(Judge)), bounds=[(0, None)] * len(Judge)).x
    np.testing.assert_allclose(referee.weights[ALL], plain, atol=0.02)
    assert referee.weights[ALL, Judge.WEIGHTED] == 0

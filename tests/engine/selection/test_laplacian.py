import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_iris

from cercano.selection.clusters import matched_accuracy, pair_jaccard, quality
from cercano.selection.laplacian import METHODS, laplacian_scores, select
from tests.engine.space.samples import blobs, fit, standardised

LS_CHNP = ["ls-chnp-rs", "ls-chnp-be"]


def test_the_sparse_score_agrees_with_the_dense_definition():
    values = standardised(blobs(rows=200)[0])
    squares = cdist(values, values, "sqeuclidean")
    near = squares.argsort(axis=1).argsort(axis=1)
    near = (near > 0) & (near <= 5)
    weights = (near | near.T) * np.exp(-squares / squares[near].mean())
    degrees = np.diag(weights.sum(axis=1))
    centred = (values - np.average(values, axis=0, weights=degrees.diagonal())).T
    expected = [g @ (degrees - weights) @ g / (g @ degrees @ g) for g in centred]
    np.testing.assert_allclose(laplacian_scores(values), expected, rtol=1e-3)


@pytest.mark.parametrize("method", LS_CHNP)
def test_iris_keeps_its_petals(method):
    assert select(standardised(load_iris().data), method, clusters=3).tolist() == [2, 3]


@pytest.mark.parametrize("method", LS_CHNP)
@pytest.mark.parametrize(("telling", "clusters"), [(2, 2), (3, 3), (5, 4)])
def test_the_columns_of_gaussian_clusters_are_found_among_as_much_noise(method, telling, clusters):
    values, _ = blobs(rows=400, telling=telling, noise=telling, classes=clusters)
    assert select(standardised(values), method, clusters).tolist() == list(range(telling))


@pytest.mark.parametrize("method", LS_CHNP)
def test_columns_of_few_values_do_not_win(method):
    values, _ = blobs(rows=300, telling=2, noise=0)
    coins = np.random.default_rng(1).integers([2, 3], size=(300, 2))
    values = np.column_stack([standardised(np.hstack([values, coins])), np.zeros(300)])
    assert select(values, method, clusters=3).tolist() == [0, 1]


@pytest.mark.parametrize("method", METHODS)
def test_keep_sets_the_number_of_features(method):
    kept = select(standardised(blobs(rows=150)[0]), method, clusters=3, keep=4)
    assert len(kept) == 4
    assert {0, 1, 2} < set(kept)


def test_a_sample_of_the_stream_shows_what_a_tiny_seed_cannot():
    values, codes = blobs(rows=300)
    space = fit(values[:3], codes[:3], unlabelled=values[3:], space="ls-chnp-rs")
    assert space.features.source.tolist() == [0, 1, 2]


def test_clusters_are_judged_whatever_their_numbers():
    codes, found = np.array([0, 0, 0, 1, 1]), np.array([1, 1, 0, 0, 0])
    assert matched_accuracy(codes, found) == 4 / 5
    assert pair_jaccard(codes, found) == 2 / 6


def test_dropping_noise_improves_the_clusters():
    values, codes = blobs(rows=300, telling=1, noise=30)
    before, after = (quality(standardised(values[:, :end]), 3, codes) for end in (31, 1))
    assert np.all(np.array(after) > np.array(before) + 0.1)

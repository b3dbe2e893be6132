import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from cercano.search import bulk
from tests.engine.tables import blobs, quickly


def brute_force(vectors, queries, k):
    squares = cdist(queries, vectors, "sqeuclidean").astype(np.float32)
    rows = np.argsort(squares, axis=1, kind="stable")[:, :k]
    return np.sqrt(np.take_along_axis(squares, rows, axis=1)), rows


@quickly(40)
@given(
    st.sampled_from([700, 1, 2, 30]),
    st.sampled_from([3, 1, 40]),
    st.sampled_from([3, 1, 1000]),
    st.sampled_from([0, 1e6, 1e12]),
    st.integers(1, 9),
)
def test_it_is_exact_with_copies_ties_and_far_groups(rows, width, side, far, k):
    random = np.random.default_rng(k)
    points = random.integers(0, side, (rows + 50, width)) + far * (
        random.random((rows + 50, 1)) < 0.4
    )
    vectors, queries = np.split(points.astype(np.float32), [rows])
    distances, found = bulk.nearest(vectors, queries, k)
    expected_distances, expected = brute_force(vectors, queries, k)
    np.testing.assert_array_equal(found, expected)
    np.testing.assert_allclose(distances, expected_distances, rtol=1e-6)


@pytest.fixture
def clustered_early(monkeypatch):
    monkeypatch.setattr(bulk, "EXACT_UP_TO", 100)
    monkeypatch.setattr(bulk, "_QUERIES_AT_ONCE", 1500)


@pytest.mark.usefixtures("clustered_early")
@pytest.mark.parametrize(("width", "apart", "k"), [(2, 0, 3), (24, 0, 5), (8, 1e5, 4), (3, 0, 100)])
def test_clusters_hold_the_recall(width, apart, k):
    vectors = blobs(4000, width=width, apart=apart)[0].astype(np.float32)
    vectors[:500] = vectors[0]
    distances, found = bulk.nearest_others(vectors, k)
    true_distances, _ = brute_force(vectors, vectors[::4], k + 1)
    assert (found != np.arange(4000)[:, None]).all()
    assert (np.diff(np.sort(found)) > 0).all()
    assert np.mean(distances[::4] <= true_distances[:, -1:] * 1.000001) > 0.985


@pytest.mark.usefixtures("clustered_early")
def test_rows_without_clusters_are_refused_before_the_search_and_others_not(monkeypatch):
    monkeypatch.setattr(bulk, "MAX_MULTIPLICATIONS", 3000 * 3000 * 30 / 2)
    bulk.nearest_others(blobs(3000, classes=30, width=30, apart=50)[0], 3)
    with pytest.raises(ValueError, match="3,000 rows are too many to search"):
        bulk.nearest_others(blobs(3000, width=30)[0], 3)

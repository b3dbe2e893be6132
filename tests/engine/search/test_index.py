import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from cercano.base.knowledge import Knowledge
from cercano.base.prototypes import Samples, as_ids
from cercano.search import Index


def lumpy(rows, width=24, seed=0):
    centres = np.random.default_rng(0).normal(size=(30, 5)) * 3
    rng = np.random.default_rng(seed)
    latent = centres[rng.integers(30, size=rows)] + rng.normal(size=(rows, 5))
    return (latent @ np.random.default_rng(1).normal(size=(5, width))).astype(np.float32)


def recall(index, vectors, queries):
    truth = np.argsort(cdist(queries, vectors), axis=1)[:, :7]
    return (truth[:, :, None] == index.search(queries, 7)[1][:, None]).any(axis=2).mean()


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    rows=st.integers(1, 40), width=st.integers(1, 9), k=st.integers(1, 9), seed=st.integers(0, 99)
)
def test_exact_search_is_a_stable_sort_by_distance(rows, width, k, seed):
    rng = np.random.default_rng(seed)
    vectors, queries = rng.integers(3, size=(2, rows, width)).astype(np.float32)
    distances, found = Index.build(vectors).search(queries, k)
    plain = cdist(queries, vectors)
    np.testing.assert_array_equal(found, np.argsort(plain, axis=1, kind="stable")[:, :k])
    np.testing.assert_allclose(distances, np.take_along_axis(plain, found, 1), rtol=1e-6)


@pytest.mark.parametrize("shapeless", [False, True])
def test_recall_is_held_once_tuned_on_other_queries(shapeless):
    rows = lumpy(7000)
    rows = np.random.default_rng(0).normal(size=rows.shape).astype("f4") if shapeless else rows
    index = Index.build(rows[:6000])
    assert not index.is_exact
    assert recall(index, rows[:6000], rows[6500:]) > 0.85
    index.tune(rows[6000:6500])
    assert recall(index, rows[:6000], rows[6500:]) > 0.93


def test_a_query_gets_the_same_answer_in_any_batch():
    index, queries = Index.build(lumpy(3000).round() + 1000), lumpy(20_000, seed=1).round() + 1000
    distances, rows = index.search(queries, 7)
    for some in (slice(0, 1), slice(5, 30), slice(19_000, None)):
        np.testing.assert_array_equal(index.search(queries[some], 7)[0], distances[some])
        np.testing.assert_array_equal(index.search(queries[some], 7)[1], rows[some])


def test_sparse_cells_and_far_queries_still_get_k_neighbours():
    queries = np.concatenate([lumpy(50, seed=1), np.full((1, 24), 1e12, np.float32)])
    _, rows = Index.build(lumpy(500)).search(queries, 100)
    assert rows.min() >= 0
    assert all(len(set(row)) == 100 for row in rows.tolist())


def anchors(vectors):
    numbers = np.arange(len(vectors))
    samples = Samples(vectors, numbers, as_ids(numbers))
    return samples.as_anchors(np.ones((len(vectors), 1), np.float32), vectors, numbers, 0)


def test_the_index_matches_the_base_through_additions_and_removals():
    def prototypes(rows, seed):
        return anchors(lumpy(rows, seed=seed))

    knowledge, rng, indexes = Knowledge(prototypes(300, 0)), np.random.default_rng(0), []
    for seed in range(1, 40):
        knowledge.add(prototypes(100, seed))
        knowledge.remove(rng.choice(len(knowledge), 60, replace=False))
        distances, rows = knowledge.index.search(knowledge.held.vectors, 1)
        assert (rows[:, 0].tolist(), distances.max()) == (list(range(len(knowledge))), 0)
        if knowledge.index.is_worn:
            knowledge.measure_by(knowledge.metric)
        indexes.append(knowledge.index)
    assert len(set(indexes)) <= 7
    assert recall(knowledge.index, knowledge.held.vectors, lumpy(300, seed=99)) > 0.85


@pytest.mark.parametrize("share", [0.01, 0.3])
def test_search_among_chosen_rows_finds_only_those(share):
    vectors, queries = lumpy(5000), lumpy(200, seed=1)
    chosen = np.random.default_rng(0).random(5000) < share
    knowledge = Knowledge(anchors(vectors))
    _, rows = knowledge.nearest_among(chosen, queries, 3)
    truth = np.argsort(np.where(chosen, cdist(queries, vectors), np.inf), axis=1)[:, :3]
    assert chosen[rows].all()
    assert (rows[:, 0] == truth[:, 0]).mean() > 0.9

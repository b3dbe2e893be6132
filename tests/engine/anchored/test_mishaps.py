"""What happens to real streams and their labels, and must not ruin the default learner."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesClassifier

from cercano import Learner
from tests.engine.streams import Stream, clouds, table


def accuracy(learner, x, y):
    return np.mean(learner.process(x).labels == y)


@pytest.mark.parametrize("seed", range(12))
def test_it_comes_back_after_the_values_were_scaled_for_a_while(seed):
    rng, stream = np.random.default_rng(seed), clouds(17_000, width=2 + seed % 4, seed=seed)
    origin = rng.uniform(0, [15, 4][seed % 2], stream.x.shape[1])
    stream = replace(stream, seed_x=stream.seed_x + origin, x=stream.x + origin)
    stream.x[3000:7000] *= 1.5
    assert np.mean((stream.learner().process(stream.x).labels == stream.y)[-2000:]) > 0.96


def slow_series(seed, rows=15_000):
    """A switch that one noisy column shows, beside three that wander with the days."""
    rng = np.random.default_rng(seed)
    y = (np.arange(rows) % 1440 < 400).astype(int)
    wandering = (
        rng.normal(size=(rows, 3)).cumsum(axis=0) + 30 * np.sin(np.arange(rows) / 229)[:, None]
    )
    x = np.c_[400 * y + 60 * np.sin(np.arange(rows) / 97) + rng.normal(size=rows), wandering]
    in_seed = np.concatenate([rng.choice(np.flatnonzero(y == code), 10) for code in (0, 1)])
    return Stream(x[in_seed], y[in_seed], x, y)


@pytest.mark.parametrize("seed", range(6))
def test_a_slow_series_is_not_taken_for_drift(seed):
    stream = slow_series(seed)
    learning, still = (accuracy(stream.learner(learn=x), stream.x, stream.y) for x in (True, False))
    assert learning > max(still - 0.02, 0.95)


def test_copies_of_a_wrong_label_are_one_witness():
    stream = clouds(3000)
    learner, spot = stream.learner(), stream.seed_x[stream.seed_y == 0].mean(axis=0, keepdims=True)
    learner.process(stream.x[:1000])
    for _ in range(30):
        learner.teach(spot, [1])
    assert learner.stats().anchors[0] == np.sum(stream.seed_y == 0)
    assert accuracy(learner, stream.x[1000:], stream.y[1000:]) > 0.96


@pytest.mark.parametrize("size", [1e6, 1e30])
@pytest.mark.parametrize("drift", [{"slide": 2}, {"turn": 2}], ids=str)
def test_a_class_of_junk_hides_no_drift(drift, size):
    stream = clouds(8000, **drift)
    learner = stream.learner()
    learner.teach(size * np.random.default_rng(0).uniform(1, 2, (10, 2)), [9] * 10)
    assert accuracy(learner, stream.x, stream.y) > 0.93
    assert learner.stats().drift_events > 0
    assert learner.stats().displacement[0] > 1.5


def test_a_stream_that_is_mostly_one_class_is_learned_from():
    stream = clouds(6000, classes=2)
    stream = stream.resampled(6000, np.where(stream.y == 0, 3.0, 1.0))
    learner = stream.learner()
    assert accuracy(learner, stream.x, stream.y) > 0.98
    assert min(learner.stats().self_labelled.values()) > 300


def test_a_weak_seed_stays_in_doubt_through_drift():
    stream = clouds(8000, slide=2)
    learner = replace(stream, seed_y=np.random.default_rng(0).permutation(stream.seed_y)).learner()
    assert np.mean(learner.process(stream.x).status == "confident") < 0.05
    assert learner.awaits_true_labels()
    assert learner.stats().admitted == 0


@pytest.mark.parametrize("value", [14.3, 0.1, -1013.25 + 0.01])
def test_a_column_that_varies_only_by_rounding_counts_for_nothing(value):
    stream, rng = clouds(2000), np.random.default_rng(0)
    spellings = [value, float(np.float32(value))]
    seed_x, x = (
        np.c_[rows, rng.choice(spellings, len(rows))] for rows in (stream.seed_x, stream.x)
    )
    x[1000:, 2] = float(np.nextafter(np.float32(value), np.float32(np.inf)))
    for space in ("auto", "scale"):
        result = Learner.from_seed(seed_x, stream.seed_y, space=space).process(x)
        assert np.mean(result.labels == stream.y) > 0.97
        assert np.mean(result.status == "confident") > 0.8


@pytest.mark.parametrize("name", ["spambase", "satimage", "ring"])
def test_corrections_alone_raise_accuracy_and_keep_answers_confident(name):
    stream = table(name).take(slice(4000))

    def second_half(corrected):
        learner, results = stream.learner(), []
        for rows in np.split(np.arange(4000), 80):
            results.append(learner.process(stream.x[rows]))
            wrong = rows[results[-1].labels != stream.y[rows]]
            if corrected and len(wrong):
                learner.teach(stream.x[wrong], stream.y[wrong], ages=rows[-1] - wrong)
        right = np.concatenate([x.labels for x in results[40:]]) == stream.y[2000:]
        return right, np.concatenate([x.status for x in results[40:]]) == "confident"

    (right, confident), (corrected, still_confident) = second_half(False), second_half(True)
    assert corrected.mean() > right.mean()
    assert still_confident.mean() > 0.6 * confident.mean()
    assert corrected[still_confident].mean() > 0.9


def test_more_true_labels_do_not_cost_accuracy():
    stream = table("phoneme").take(slice(3000))
    scores = [np.mean(stream.taught(stream.learner(), rate) == stream.y) for rate in (0, 0.05, 1)]
    assert scores[0] < scores[1] < scores[2]


@pytest.mark.parametrize("name", ["ring", "penbased", "spambase"])
def test_it_beats_extra_trees_and_its_confidence_is_true(name):
    stream = table(name, per_class=100).take(slice(2500))
    result = stream.learner().process(stream.x)
    right = result.labels == stream.y
    trees = ExtraTreesClassifier(random_state=0).fit(stream.seed_x, stream.seed_y)
    assert right.mean() > trees.score(stream.x, stream.y) - 0.005
    assert abs(result.confidence.mean() - right.mean()) < 0.04
    assert right[result.status == "confident"].mean() > 0.93


def test_the_metric_is_learned_again_as_true_labels_accrue():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3000, 12))
    y = (x[:, 7] > 0).astype(int)
    x[:6, 7], y[:6] = 0, [0, 1] * 3  # the seed cannot tell
    learner = Learner.from_seed(x[:6], y[:6])
    learner.teach(x[6:300], y[6:300])
    assert learner.stats().column_weights["x7"] > 0.5
    assert accuracy(learner, x[300:], y[300:]) > 0.96

import random

import numpy as np
import pandas as pd
import polars as pl
import pytest
from river import checks, datasets, evaluate, feature_extraction, metrics, neighbors, preprocessing

from cercano.river import WARM_UP, CercanoClassifier
from tests.engine.tables import blobs

X, Y = blobs(3000, apart=3)
FRAME = pd.DataFrame(X, columns=list("abcd"))
SAMPLES = FRAME.to_dict("records")


def warm(labelled=30):
    model = CercanoClassifier()
    for row, x in enumerate(SAMPLES[:WARM_UP]):
        model.learn_one(x, Y[row] if row < labelled else None)
    return model


def test_rivers_own_checks_pass():
    random.seed(0)
    model = CercanoClassifier()
    assert not model._unit_test_skips()
    checks.check_estimator(model)


def test_it_keeps_up_with_rivers_knn_on_a_labelled_stream():
    knn = neighbors.KNNClassifier(engine=neighbors.LazySearch(window_size=200))
    ours, theirs = (
        evaluate.progressive_val_score(datasets.Phishing(), model, metrics.Accuracy()).get()
        for model in (CercanoClassifier(), preprocessing.StandardScaler() | knn)
    )
    assert ours > theirs - 0.02


def test_it_learns_from_unlabelled_samples():
    model = warm()
    for x in SAMPLES[WARM_UP:]:
        model.learn_one(x)
    assert model.learner.seen == 2970
    assert model.learner.stats().admitted > 0
    assert (model.predict_many(FRAME) == Y).mean() > 0.9


def test_an_occasional_label_counts_at_once():
    model, far = warm(), dict.fromkeys("abcd", 50.0)
    for label in (0, 1):
        model.learn_one(SAMPLES[0])
        for step in range(3):
            model.learn_one(far | {"a": 100.0 * label + step}, label)
        assert model.predict_one(far | {"a": 100.0 * label}) == label


def test_every_label_of_a_small_seed_counts_at_once():
    model = CercanoClassifier()
    for row in range(60):
        model.learn_one({"a": float(row)}, row // 10)
    assert model.predict_proba_one({"a": 58.0})[5] > 0.99


def test_a_new_class_counts_at_once_among_a_flood_of_labels():
    model = warm(labelled=WARM_UP)
    model.learn_one(SAMPLES[0], "new")
    assert "new" in model.predict_proba_one(SAMPLES[0])


@pytest.mark.parametrize("library", [pd, pl], ids=["pandas", "polars"])
def test_a_large_frame_is_all_seed_and_gaps_in_y_are_unlabelled(library):
    order = np.argsort(Y)
    frame = library.DataFrame(dict(zip("abcd", X[order].T, strict=True)))
    labels = [None if row % 2 else f"c{label}" for row, label in enumerate(Y[order])]
    model = CercanoClassifier()
    model.learn_many(frame, library.Series(labels))
    model.learn_many(frame[:100])
    assert (model.learner.seen, model.learner.stats().taught) == (1600, 0)
    assert np.mean(model.predict_many(frame).to_numpy()[::2] == labels[::2]) > 0.9
    assert sorted(model.predict_proba_many(frame).columns) == ["c0", "c1", "c2"]


def test_before_any_label_there_is_no_answer():
    model = CercanoClassifier()
    model.learn_one(SAMPLES[0])
    assert (model.predict_one(SAMPLES[0]), model.predict_proba_one(SAMPLES[0])) == (None, {})
    assert model.predict_many(FRAME[:2]).tolist() == [None, None]
    assert model.predict_proba_many(FRAME[:2]).shape == (2, 0)


@pytest.mark.parametrize("earlier", [3, WARM_UP + 5])
@pytest.mark.parametrize(
    ("change", "label", "message"),
    [
        ({"b": float("inf")}, None, "column 'b' is infinite"),
        ({"b": "high"}, 1, "column 'b' needs a number"),
        ({}, "", "the label is empty"),
    ],
)
def test_a_bad_sample_is_refused_at_once_and_leaves_no_trace(earlier, change, label, message):
    model, clean = CercanoClassifier(), CercanoClassifier()
    for row in range(earlier + 40):
        if row == earlier:
            with pytest.raises(ValueError, match=message):
                model.learn_one(SAMPLES[0] | change, label)
        for each in (model, clean):
            each.learn_one(SAMPLES[row], Y[row] if row < 20 else None)
    assert model.learner.to_bytes() == clean.learner.to_bytes()


def test_a_list_of_numbers_is_a_vector():
    model = CercanoClassifier()
    for step in range(8):
        model.learn_one({"shake": [step % 2, 0.5], "rpm": 9}, step % 2)
    assert [model.predict_one({"shake": [x, 0.5], "rpm": 9}) for x in (0.1, 0.9)] == [0, 1]


def later_accuracy(model, samples, labels):
    right = []
    for x, y in zip(samples, labels, strict=True):
        right.append(model.predict_one(x) == y)
        model.learn_one(x, y)
    return np.mean(right[len(right) // 2 :])


@pytest.mark.parametrize(
    "encoder",
    [
        preprocessing.OneHotEncoder(drop_zeros=True),
        (lambda x: " ".join(x.values())) | feature_extraction.BagOfWords(),
        (lambda x: " ".join(x.values())) | feature_extraction.TFIDF(),
    ],
    ids=["one-hot", "counts", "tf-idf"],
)
def test_what_a_sparse_sample_leaves_out_is_zero(encoder):
    levels = np.random.default_rng(0).integers(4, size=(600, 3)).tolist()
    samples = [{f"c{at}": f"c{at}is{level}" for at, level in enumerate(row)} for row in levels]
    labels = [row[0] > row[1] for row in levels]
    assert later_accuracy(encoder | CercanoClassifier(), samples, labels) > 0.95


def test_samples_of_nothing_but_text_are_learned_from_the_first():
    samples = [{"site": site} for site in ["north", "south"] * 10]
    assert later_accuracy(CercanoClassifier(), samples, [0, 1] * 10) == 1


def test_a_label_on_an_empty_first_sample_is_kept():
    model = CercanoClassifier()
    model.learn_one({}, "quiet")
    model.learn_one({"alarm": 1}, "loud")
    assert [model.predict_one(x) for x in ({}, {"alarm": 1})] == ["quiet", "loud"]


@pytest.mark.parametrize("stop", [100, WARM_UP + 100])
def test_learning_goes_on_when_a_feature_stops_arriving(stop):
    model = CercanoClassifier()
    samples = [x | {"e": 500 + x["a"]} if row < stop else x for row, x in enumerate(SAMPLES)]
    for row, x in enumerate(samples[:1200]):
        model.learn_one(x, Y[row] if row < 30 else None)
    admitted = model.learner.stats().admitted
    for x in samples[1200:]:
        model.learn_one(x)
    assert model.learner.stats().admitted > admitted
    assert (model.predict_many(FRAME) == Y).mean() > 0.9
    for step in range(5):
        model.learn_one(dict.fromkeys("abcd", 50.0 + step), "new")
    assert model.predict_one(dict.fromkeys("abcd", 52.5)) == "new"


def test_an_absent_feature_can_be_refused():
    model = CercanoClassifier(missing="invalid")
    model.learn_one({"a": 1, "b": 2.5}, "fine")
    with pytest.raises(ValueError, match="column 'a' is missing"):
        model.learn_one({"b": 2.5}, "fine")

import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from cercano.columns import Columns
from cercano.evaluation import rivals
from cercano.evaluation.rivals import run_rivals
from cercano.evaluation.streams import Feedback

X, Y = make_blobs(630, centers=3, cluster_std=4, random_state=1)
X *= [1, 1000]


@pytest.fixture(autouse=True)
def few_refits(monkeypatch):
    monkeypatch.setattr(rivals, "REFITS", 4)


def plainly(model, known, rows):
    return make_pipeline(StandardScaler(), model).fit(X[known], Y[known]).predict(X[rows]).tolist()


def test_frozen_rivals_are_scikit_learns_and_come_best_first():
    found = run_rivals(X[:30], Y[:30], X[30:], Y[30:])
    assert found["SVM"].tolist() == plainly(SVC(C=3), slice(30), slice(30, None))
    accuracies = [np.mean(labels == Y[30:]) for labels in found.values()]
    assert len(accuracies) == 6 and accuracies == sorted(accuracies, reverse=True)


def test_retrained_rivals_get_the_latest_labels_that_have_arrived():
    found = run_rivals(X[:30], Y[:30], X[30:], Y[30:], Feedback(1.0, delay=100))
    neighbours = KNeighborsClassifier(5, weights="distance")
    latest = found["5-NN on the latest 50 labels"].tolist()
    assert latest[:150] == plainly(neighbours, slice(30), slice(30, 180))
    assert latest[500:550] == plainly(neighbours, slice(380, 430), slice(530, 580))
    refitted = found["SVM on the latest 1,500 labels"].tolist()
    assert refitted[450:] == plainly(SVC(C=3), slice(380), slice(480, None))


@pytest.mark.parametrize("rate", [0, 0.3])
def test_the_winner_of_a_heat_answers_the_whole_stream(rate):
    task = X[:30], Y[:30], X[30:], Y[30:], Feedback(rate)
    everyone, ((name, labels),) = run_rivals(*task), run_rivals(*task, heat_rows=200).items()
    assert labels.tolist() == everyone[name].tolist()
    heat = np.arange(600) // 50 % 3 == 0
    assert (labels == Y[30:])[heat].sum() == max(
        (x == Y[30:])[heat].sum() for x in everyone.values()
    )


def test_levels_have_no_order_and_gaps_and_glitches_stop_no_rival():
    table = {"site": ["a", "b", "c"] * 30, "noise": np.resize([0, 1e-9], 90)}
    columns, labels = Columns.infer(table), np.array(["out", "in", "out"] * 30)
    raw = columns.encode(table)
    raw[[3, 70], 1], raw[80, 1] = np.nan, 3e38
    found = run_rivals(raw[:45], labels[:45], raw[45:], labels[45:], columns=columns)
    assert all(np.mean(guesses == labels[45:]) > 0.95 for guesses in found.values())


def test_under_cosine_only_the_direction_counts():
    lengths = np.geomspace(0.01, 100, 40)[:, None]
    rows, labels = lengths * np.resize([[1, 0.2], [0.2, 1]], (40, 2)), np.arange(40) % 2
    found = run_rivals(rows[:4], labels[:4], rows[4:], labels[4:], metric="cosine")
    assert [guesses.tolist() for guesses in found.values()] == [labels[4:].tolist()] * 3


def test_a_seed_of_one_class_gives_that_class():
    found = run_rivals(X[:1], Y[:1], X[1:], Y[1:])
    assert set(np.concatenate(list(found.values()))) == {Y[0]}

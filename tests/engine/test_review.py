import numpy as np

from cercano.review import ReviewPicker
from tests.engine.streams import clouds

STREAM = clouds(50_000)


def test_picks_keep_the_budget_and_go_to_the_doubtful():
    result = STREAM.learner().classify(STREAM.x)
    rows, random = ReviewPicker(0.01, 0.2).pick(result)
    assert 400 < len(rows) <= 500
    assert 0.15 < random.mean() < 0.3
    wrong = result.labels != STREAM.y
    assert wrong[rows[~random]].mean() > 10 * wrong.mean()
    assert wrong[rows[random]].mean() < 0.1


def test_a_rare_novelty_is_always_picked_but_a_crowd_takes_few_picks():
    learner, x = STREAM.learner(), STREAM.x.copy()
    x[5000::5000] = 50
    assert set(ReviewPicker().pick(learner.classify(x)).rows) >= set(range(5000, 50_000, 5000))
    x[::2] = 50
    rows, random = ReviewPicker().pick(learner.classify(x))
    assert 0 < np.mean(rows[~random] % 2 == 0) < 0.25

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.neighbors import KNeighborsClassifier

from cercano.examples import Examples
from cercano.rules import neighbourhoods
from cercano.rules.named import RULES
from cercano.rules.tuning import Tuning
from tests.engine.rules import plain
from tests.engine.tables import blobs, quickly, tables

REJECTS = [
    {},
    {"threshold": 0.6},
    {"threshold": 0.5, "class_thresholds": {"c0": 0.8}},
    {"min_votes": 3},
    {"min_lead": 2},
]


@pytest.mark.parametrize("name", RULES)
@quickly(25)
@given(tables(least=2), st.sampled_from([3, 4, 5]), st.sampled_from(REJECTS), st.booleans())
def test_a_rule_agrees_with_its_definition(name, base, k, reject, leave_one_out):
    tuning = Tuning(k=k, epsilon=1.0, **reject)
    X, rows = base.vectors, range(len(base))
    points = X if leave_one_out else X[::-1] + np.float32(0.5)
    verdict = RULES[name].classify(base, None if leave_one_out else points, tuning)
    for row, point in enumerate(points):
        jury = [other for other in rows if other != row or not leave_one_out]
        probabilities, code, accepted = plain.classify(
            name, X, base.codes, base.memberships, point, jury, tuning, rows
        )
        assert verdict.probabilities[row] == pytest.approx(probabilities, abs=1e-5)
        assert (verdict.codes[row], verdict.accepted[row]) == (code, accepted)


@pytest.mark.parametrize(
    ("name", "weights"), [("knn-prob", lambda d: 1 / (0.3 + d)), ("knn", "uniform")]
)
def test_the_votes_agree_with_scikit_learn(name, weights):
    (X, y), (queries, _) = blobs(400), blobs(200, seed=1)
    base = Examples.of(X, y)
    ours = RULES[name].classify(base, queries.astype(np.float32), Tuning(k=7, epsilon=0.3))
    theirs = KNeighborsClassifier(7, weights=weights).fit(X, base.codes).predict_proba(queries)
    np.testing.assert_allclose(ours.probabilities, theirs, atol=1e-5)


def test_the_default_epsilon_follows_the_unit_of_the_features():
    X, y = blobs(100)
    small, large = (
        RULES["knn-prob"].classify(Examples.of(X * unit, y), None, Tuning()).probabilities
        for unit in (1e-6, 1e6)
    )
    np.testing.assert_allclose(small, large, atol=1e-5)


def test_a_graph_is_the_same_in_many_blocks(monkeypatch):
    base = Examples.of(*blobs(90))
    in_blocks = RULES["gabriel-prob"].classify(base, None, Tuning())
    monkeypatch.setattr(neighbourhoods, "GRAPH_BLOCK", 1000)
    whole = RULES["gabriel-prob"].classify(base, None, Tuning())
    np.testing.assert_array_equal(whole.probabilities, in_blocks.probabilities)


@pytest.mark.parametrize(
    ("rows", "width", "message"), [(20_001, 2, "at most 20,000"), (20_000, 100, "too dense")]
)
def test_a_graph_that_would_take_too_long_is_refused(rows, width, message):
    with pytest.raises(ValueError, match=message):
        RULES["gabriel"].classify(Examples.of(*blobs(rows, width=width)), None, Tuning())

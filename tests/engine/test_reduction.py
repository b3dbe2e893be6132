import numpy as np
import pytest
from hypothesis import given

from cercano.examples import Examples
from cercano.reduction import METHODS, Reducer
from cercano.search import nearest
from tests.engine.tables import blobs, quickly, tables


@pytest.mark.parametrize("name", METHODS)
@quickly(8)
@given(tables())
def test_each_class_stays_and_its_name_does_not_matter(name, examples):
    reducer = Reducer.named(name)
    reduced = reducer(examples)
    renamed = reducer(Examples.of(examples.vectors, 10 - examples.codes))
    assert reduced.class_counts().all()
    assert renamed.vectors.tolist() == reduced.vectors.tolist()
    assert [10 - int(renamed.classes[code]) for code in renamed.codes] == reduced.codes.tolist()
    selected = reduced.rows[reduced.rows >= 0]
    assert (np.diff(selected) > 0).all()


@pytest.mark.parametrize("name", METHODS)
def test_each_method_reduces_and_still_classifies(name):
    (X, y), (queries, truth) = blobs(500, apart=3), blobs(300, apart=3, seed=1)
    reduced = Reducer.named(name)(Examples.of(X, y))
    _, indices = nearest(reduced.vectors, queries.astype(np.float32), 1)
    labels = np.array(reduced.classes, int)[reduced.codes]
    assert len(reduced) < 500 or name.endswith("relabel")
    assert np.mean(labels[indices[:, 0]] == truth) > 0.8


def test_a_lost_class_keeps_its_best_prototypes_unless_the_method_is_literal():
    # The rare class is outvoted everywhere; rows 61 to 63 at least lie near each other.
    places = [*range(60), 10.5, 30.5, 32.5, 34.5, 50.5]
    examples = Examples.of(np.array(places)[:, None], ["common"] * 60 + ["rare"] * 5)
    assert Reducer.named("wilson")(examples).rows[60:].tolist() == [61, 62, 63]
    assert Reducer.named("wilson:literal")(examples).class_counts().tolist() == [60, 0]


def test_a_chain_applies_each_step_with_its_own_parameters():
    examples = Examples.of(*blobs(300))
    edited = Reducer.named("wilson-prob", k=7, threshold=0.8)(examples)
    expected = Reducer.named("dens-k2", k=4)(edited)
    chained = Reducer.named("wilson-prob:k=7:threshold=0.8 + dens-k2", k=4)(examples)
    assert chained.rows.tolist() == expected.rows.tolist()


def test_multiedit_judges_by_the_nearest_alone():
    examples = Examples.of(*blobs(300))
    default, one, three = (Reducer.named(f"multiedit{k}")(examples) for k in ("", ":k=1", ":k=3"))
    assert default.rows.tolist() == one.rows.tolist() != three.rows.tolist()


@pytest.mark.parametrize(
    ("chain", "parameters", "message"),
    [
        ("wilsen", {}, "no method 'wilsen': try wilson"),
        ("wilson+", {}, "no method ''"),
        ("wilson:kk=3", {}, "no parameter 'kk': try k"),
        ("wilson:k=three", {}, "k cannot be 'three'"),
        ("wilson:literal=maybe", {}, "literal cannot be 'maybe'"),
        ("wilson:rule=knm", {}, "no rule 'knm': try knn"),
        ("wilson", {"k": 0}, "k must be a whole number from 1"),
        ("wilson", {"min_votes": 4}, "min_votes must be a whole number from 0 to 3"),
        ("dens-r", {"radius": float("nan")}, "radius must be from 1e-15 to"),
        ("wilson", {"class_thresholds": {"7": 0.5}}, "no class '7'"),
    ],
)
def test_a_mistake_is_named(chain, parameters, message):
    with pytest.raises(ValueError, match=message):
        Reducer.named(chain, **parameters)(Examples.of(*blobs(20)))

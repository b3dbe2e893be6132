import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cercano import Learner
from cercano.condensing.condensers import CONDENSERS
from cercano.editing.editors import EDITORS
from cercano.examples import Examples
from cercano.reduction import Reducer
from cercano.rules.named import RULES, epsilon_for
from cercano.rules.tuning import Tuning
from cercano.thesis.recipes import RECIPES
from tests.engine.tables import blobs, quickly, tables

SEED, (STREAM, TRUTH) = blobs(45), blobs(700, seed=1)

# Rule, its threshold; editor, its threshold on a batch; when the base is condensed.
PUBLISHED = {
    "general": ("knn-prob", 0, "wilson-prob", 0.6, lambda batch, size: size > 300),
    "v1": ("knn-prob", 0, "wilson-prob", 0, lambda batch, size: size > 300 or batch % 5 == 0),
    "v2": ("knn-prob", 0, "wilson-prob", 0, None),
    "algorithm-i": ("knn", 0, "wilsoncn", 0, None),
    "algorithm-ii": ("ncn", 0, "wilsoncn", 0, None),
    "algorithm-iii": ("knn-prob", 0.6, "wilson-prob", 0, None),
    "algorithm-iv": ("ncn-prob", 0.6, "wilsoncn-prob", 0, None),
}


def start(**options):
    return Learner.from_seed(*SEED, space="scale", **options)


def follow_the_thesis(name, seed, stream):
    """The steps of chapter 9, from parts that have their own references."""
    rule, rule_threshold, editor, batch_threshold, condenses = PUBLISHED[name]
    epsilon = epsilon_for(seed.vectors, Tuning())
    edit, condense = (Reducer.named(each, epsilon=epsilon) for each in (editor, "dens-k2"))
    edit_batch = Reducer.named(editor, epsilon=epsilon, threshold=batch_threshold, literal=True)
    base, codes = edit(seed), []
    for number, vectors in enumerate(np.split(stream, 7), 1):
        verdict = RULES[rule].classify(
            base, vectors, Tuning(epsilon=epsilon, threshold=rule_threshold)
        )
        codes += verdict.codes.tolist()
        memberships = verdict.probabilities if "prob" in rule else np.eye(3)[verdict.codes]
        batch = Examples(
            vectors, verdict.codes, memberships.astype(np.float32), np.arange(100), base.classes
        )
        batch = edit_batch(batch.take(verdict.accepted))
        batch = condense(batch) if name == "v2" else batch
        base = base.join(batch if condenses else batch.take(slice(300 - len(base))))
        base = base if name == "v2" else edit(base)
        base = condense(base) if condenses and condenses(number, len(base)) else base
    return codes, base


@pytest.mark.parametrize("name", RECIPES)
def test_a_scheme_follows_its_published_steps(name):
    learner = start(scheme=name, capacity=300)
    seed = Examples.of(learner.space.transform(SEED[0]), SEED[1])
    codes, base = follow_the_thesis(name, seed, learner.space.transform(STREAM))
    assert learner.process(STREAM).codes.tolist() == codes
    assert learner.prototypes().vectors.tolist() == base.vectors.tolist()
    stats = learner.stats()
    assert stats.admitted > 0
    assert stats.edited > 0


@pytest.mark.parametrize("name", RECIPES)
def test_cuts_and_restarts_change_no_answer(name):
    whole = start(scheme=name).process(STREAM)
    learner, parts = start(scheme=name), []
    for rows in np.split(STREAM, [1, 99, 100, 333, 520]):
        parts.append(learner.process(rows).probabilities)
        learner = Learner.from_bytes(learner.to_bytes())
    np.testing.assert_array_equal(np.concatenate(parts), whole.probabilities)


PARTS = [
    *({"rule": name} for name in ("ncn-prob-shares", "gabriel", "knn:k=5:min-votes=4")),
    *({"editor": name} for name in ("relative-prob", "multiedit", "wilson-prob-relabel+wilson")),
    *({"condenser": name} for name in CONDENSERS),
]


@pytest.mark.parametrize("part", PARTS, ids=str)
def test_any_part_can_be_replaced(part):
    learner, usual = (start(scheme="general", capacity=150, **each) for each in (part, {}))
    result = learner.process(STREAM[:400], explain=True)
    usual.process(STREAM[:400])
    differs = learner.prototypes().vectors.tolist() != usual.prototypes().vectors.tolist()
    # On an edited base the nearest rows are of one's own class, so the two are one method.
    assert differs or part.get("condenser") in ("dens-k", "dens-k2")
    assert np.mean(result.labels == TRUTH[:400]) > 0.6
    assert len(learner) <= 150
    assert set(learner.prototypes().labels) == {0, 1, 2}


def test_a_moved_or_relabelled_prototype_is_no_anchor():
    learner = start(scheme="v1", condenser="lvq1", ids=range(45))
    assert learner.prototypes().anchor.all()
    learner.process(STREAM[:500])
    held = learner.prototypes()
    assert not held.anchor.any()
    assert set(held.ids) == {None}
    assert learner.nearest_anchors(STREAM[:2]).labels.shape == (2, 0)


@pytest.mark.parametrize("name", ["general", "algorithm-iii"])
def test_a_class_is_admitted_by_its_own_threshold(name):
    learner = start(scheme=name, class_thresholds={"1": 1.0})
    learner.process(STREAM[:100])
    admitted = learner.stats().self_labelled
    assert admitted[1] == 0 < min(admitted[0], admitted[2])


def test_a_frozen_class_neither_gains_nor_loses():
    learner = start(scheme="v1", frozen_classes=("0",))
    learner.process(STREAM)
    held = learner.prototypes()
    assert held.anchor[held.labels == 0].tolist() == [True] * (SEED[1] == 0).sum()


def test_true_labels_found_a_class_within_the_capacity():
    learner = start(scheme="algorithm-i", capacity=60)
    learner.process(STREAM[:300])
    learner.teach(STREAM[:30] + 20, ["new"] * 30)
    assert len(learner) <= 60
    assert set(learner.process(STREAM[30:260] + 20).labels) == {"new"}


def test_batches_with_nothing_to_learn_are_harmless():
    learner = start(scheme="v2", missing="impute")
    size = len(learner)
    assert len(learner.process(np.full((200, 4), np.nan))) == 200
    assert len(learner.classify(STREAM[:0])) == 0
    assert len(learner) == size


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scheme": "v3"}, "no scheme 'v3': try anchored, general, v1"),
        ({"scheme": "v1", "rule": "knm"}, "no rule 'knm'"),
        ({"scheme": "v1", "condenser": "heart"}, "no method 'heart': try hart"),
        ({"editor": "wilson"}, "parts of a thesis scheme"),
    ],
)
def test_a_wrong_name_is_refused_at_the_start(options, message):
    with pytest.raises(ValueError, match=message):
        start(**options)


def test_a_seed_too_large_for_a_part_is_refused_at_the_start():
    with pytest.raises(ValueError, match="take at most 4,541 prototypes"):
        Learner.from_seed(*blobs(5000), space="scale", scheme="v1", editor="gabriel")


@quickly(40)
@given(
    tables(),
    st.sampled_from(sorted(RECIPES)),
    st.sampled_from(sorted(RULES)),
    st.sampled_from(sorted(EDITORS)),
    st.sampled_from(sorted(CONDENSERS)),
    st.sampled_from(["", ":literal"]),
)
def test_any_mix_of_parts_bears_any_seed(seed, scheme, rule, editor, condenser, literal):
    parts = {"rule": rule, "editor": editor + literal, "condenser": condenser + literal}
    learner = Learner.from_seed(seed.vectors, seed.codes, scheme=scheme, capacity=40, **parts)
    stream = np.resize(seed.vectors, (110, seed.vectors.shape[1]))
    learner.process(stream)
    learner.teach(stream[:3] + 1, ["new"] * 3)
    learner.freeze("new")
    learner.process(stream + 0.5)
    learner.rename("new", 0)
    result = learner.process(stream, explain=True)
    np.testing.assert_allclose(result.probabilities.sum(axis=1), 1, atol=1e-5)
    assert 0 < len(learner) <= 40

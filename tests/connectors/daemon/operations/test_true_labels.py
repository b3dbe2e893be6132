"""True labels through imports, renames and rollbacks, and how they are read and scored."""

import logging

import numpy as np
import pytest

from cercano import Learner
from cercano_connectors.client.tables import feedback_records, review_table
from cercano_connectors.daemon.control.commands import (
    Forget,
    Freeze,
    Import,
    Rename,
    Rollback,
    Threshold,
)
from cercano_connectors.daemon.store.store import IMPORT
from cercano_connectors.monitoring import catalogue
from cercano_connectors.tables.layout import Layout
from cercano_connectors.tables.reading import read_table
from cercano_connectors.tables.writing import write_table
from tests.connectors.daemon.world import World, as_samples, blobs, seed_learner, started


def label(identity, name="a", x=0.5):
    return {"id": identity, "x": x, "y": 0.5, "label": name}


def import_(world, learner, **options):
    blob = world.remote().store.write(learner.to_bytes(), IMPORT)
    outcome = world.order(Import(blob, **options))
    assert outcome.is_done
    return outcome.message


def steered():
    world = started()
    world.teach(label("t1"), label("t2", "d", x=30), label("secret"))
    for command in Threshold(0.7), Rename("b", "beta"), Threshold(0.9, "beta"), Freeze("d"):
        assert world.order(command).is_done
    world.teach(label("t3", "beta", x=6))
    assert world.order(Forget(["secret"])).is_done
    return world


def test_an_import_keeps_what_was_taught_and_set():
    world = steered()
    assert "taught 3 true labels again" in import_(world, seed_learner())
    taught = {identity: name for identity, name in world.anchors.items() if "seed" not in identity}
    assert taught == {"t1": "a", "t2": "d", "t3": "b"}
    options = world.model.learner.options
    assert (options.threshold, options.class_thresholds) == (0.7, {"b": 0.9})
    assert options.frozen_classes == ("d",)
    world.teach(label("t4", "beta", x=6))
    assert world.anchors["t4"] == "b"


def test_an_import_can_start_afresh_and_its_own_threshold_wins():
    world = steered()
    import_(world, seed_learner(threshold=0.6))
    assert world.model.learner.options.threshold == 0.6
    import_(world, seed_learner(), reteach=False)
    assert (len(world.anchors), world.model.learner.options) == (30, seed_learner().options)


def test_an_import_says_what_it_could_not_keep():
    message = import_(steered(), Learner.from_seed(np.eye(3), ["a", "b", "c"]))
    assert "could not learn 4 feedback records (missing_feature: 4)" in message
    assert "lacks 1 of the former classes, such as 'd'" in message


def test_importing_an_export_learns_no_label_twice():
    world = started()
    world.teach(label("t1"), label(None, x=0.25))
    assert "taught 0 true labels" in import_(world, world.remote().learner())


@pytest.mark.parametrize("name", ["a", "z"])
@pytest.mark.parametrize("has_control", [True, False])
def test_a_class_forgotten_under_either_name_stays_forgotten(name, has_control):
    world = started()
    world.teach(label("t1", "a"))
    world.order(Rename("a", "z"))
    world.teach(label("t2", "z"))
    assert "cleaned 4 kept versions" in world.order(Forget(label=name)).message
    remote = world.remote()
    for version in remote.manifest.versions:
        assert sorted(remote.learner(version.number).classes) == ["b", "c"]
    if not has_control:
        world.remake("n.control")
    world.teach(label("t3", "b", x=6))
    assert world.order(Rollback(1)).is_done
    assert (sorted(world.model.learner.classes), world.anchors["t3"]) == (["b", "c"], "b")


@pytest.mark.parametrize(("name", "other"), [(7, "7.0"), ("7.0", 7), ("True", "true")])
def test_a_class_is_the_same_under_any_spelling(name, other):
    world = started()
    world.order(Rename("a", name))
    world.teach(label("t1", other))
    assert world.order(Rollback(1)).is_done
    assert (sorted(world.model.learner.classes), world.anchors["t1"]) == (["a", "b", "c"], "a")
    assert "dropped" not in world.order(Forget(label=other)).message
    remote = world.remote()
    for version in remote.manifest.versions:
        assert sorted(remote.learner(version.number).classes) == ["b", "c"]
    assert "taught 0 true labels" in world.order(Rollback(1)).message


def test_a_name_that_was_used_twice_hides_no_class_from_a_forget():
    world = started()
    for command in Rename("a", "z"), Rename("b", "a"):
        world.order(command)
    assert "dropped 2" in world.order(Forget(label="z")).message
    remote, secret = world.remote(), {id_ for id_, x in started().anchors.items() if x == "a"}
    for version in remote.manifest.versions:
        assert secret.isdisjoint(remote.learner(version.number).prototypes().ids)


def test_a_rollback_across_a_rename_keeps_the_class_whole_and_frozen():
    world = started()
    world.order(Rename("a", "z"))
    world.order(Freeze("z"))
    world.teach(label("t1", "z"))
    assert world.order(Rollback(1)).is_done
    learner = world.model.learner
    assert (sorted(learner.classes), learner.options.frozen_classes) == (["a", "b", "c"], ("a",))
    assert world.anchors["t1"] == "a"


def test_a_rollback_undoes_a_merge():
    world = started()
    world.teach(label("t1", "d", x=30))
    world.order(Rename("d", "a"))
    assert world.order(Rollback(1)).is_done
    assert world.anchors["t1"] == "d"


@pytest.mark.parametrize("way", ["record", "answer", "table"])
@pytest.mark.parametrize(
    "names", [("temp", "model", "status"), ("confidence", "model"), ("source", "random", "guess")]
)
def test_a_feature_may_have_the_name_of_one_of_our_fields(names, way, tmp_path):
    seed = {name: [1.0, 2.0, 30.0, 31.0] for name in names}
    learner = Learner.from_seed(seed, list("aabb"), space="none")
    world = started(learner=learner, id_field="serial", review_budget=1, review_random_share=1)
    row = [22.0, 2.0, 5.0][: len(names)]
    world.write("in", [dict(zip(names, row, strict=True)) | {"serial": "it"}])
    world.settle()
    (record,) = world.values("labels" if way == "answer" else "review")
    if way == "table":
        write_table(tmp_path / "t.csv", review_table([record], learner.columns) | {"label": ["b"]})
        table = read_table(tmp_path / "t.csv", Layout())
        (record,) = feedback_records(table, learner.columns, world.remote().manifest)
    world.teach(record | {"label": "b"})
    held = world.model.learner.prototypes()
    assert world.anchors["it"] == "b"
    assert learner.space.restore(held.vectors[held.ids == "it"])[0] == pytest.approx(row, rel=1e-4)


def test_one_samples_id_with_anothers_source_is_a_dead_letter():
    world = started()
    world.write("in", [{"id": 7, "x": 0, "y": 0}, {"id": 8, "x": 6, "y": 0}])
    world.teach(
        {"id": 8, "source": "0:0:0", "label": "b"}, {"id": "8", "source": "0:1:0", "label": "b"}
    )
    assert (world.causes(), world.model.learner.stats().taught) == (["bad_source"], 1)


@pytest.mark.parametrize("instances", [1, 2])
@pytest.mark.parametrize("known_by", ["source", "id", "features"])
def test_a_late_label_is_scored_against_the_answer_that_was_served(known_by, instances):
    world = started(2, instances, learn=False, learner=seed_learner(learn=False))
    samples = as_samples(np.random.default_rng(0).normal((-9, -9), 1, (100, 2)))
    world.feed(samples)
    world.settle()
    answers = {answer["id"]: answer for answer in world.values("labels")}
    assert {answer["label"] for answer in answers.values()} == {"a"}
    world.teach(*({"x": -9 + at / 10, "y": -9, "label": "d"} for at in range(20)))
    world.order(Rename("a", "alpha"))
    for at, sample in enumerate(samples):
        sample["label"] = "d" if at < 70 else "alpha"
        if known_by == "source":
            samples[at] = {"source": answers[sample["id"]]["source"], "label": sample["label"]}
        elif known_by == "features":
            del sample["id"]
    world.teach(*samples)
    readings = world.leader.instance.monitor.readings()
    assert readings[catalogue.ACCURACY]["all",] == pytest.approx(0.3, abs=0.02)
    assert readings[catalogue.SCORED]["all",] >= 98  # two answers may share a slot
    assert sum(readings[catalogue.SCORED].values()) == 120


def test_a_review_record_brings_its_own_answer_across_a_restart():
    world = started(review_budget=1, review_random_share=1)
    world.write("in", [{"x": 0, "y": 0}] * 2)
    world.settle()
    world.stop(world.leader)
    world.start()
    first, second = world.values("review")
    world.teach(first | {"label": "b"}, {"source": second["source"], "label": "a"})
    accuracy = world.leader.instance.monitor.readings()[catalogue.ACCURACY]
    assert accuracy == {("all",): 0, ("random",): 0, ("unserved",): 1}


def test_the_log_counts_only_true_labels_as_such(caplog):
    learner = seed_learner()
    learner.process(blobs(3000)[0])
    with caplog.at_level(logging.INFO):
        World(learner=learner).start()
    assert len(learner) > 30
    assert f"30 true labels among {len(learner)} prototypes" in caplog.text

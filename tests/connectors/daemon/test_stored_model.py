"""The model topic, and the commands that change it."""

import json

import numpy as np
import pytest

from cercano import Learner
from cercano.snapshot import ModelFormatError
from cercano_connectors.daemon.control import commands
from cercano_connectors.daemon.control.commands import (
    Forget,
    Freeze,
    Import,
    Rename,
    Resume,
    Rollback,
)
from cercano_connectors.daemon.store import store
from cercano_connectors.kafka import Partition
from tests.connectors.daemon.world import World, as_samples, blobs, fingerprint, seed_learner

MODEL = Partition("n.model")


@pytest.fixture
def world(monkeypatch):
    monkeypatch.setattr(store, "CHUNK_BYTES", 1500)
    world = World(keep_versions=4)
    world.start()
    world.settle()
    return world


def teach(world, identity, label="a", x=0.5):
    world.write("n.feedback", [{"id": identity, "x": x, "y": 0.5, "label": label}])
    world.clock.sleep(3)
    world.settle()


def ids(learner):
    return set(learner.prototypes().ids.tolist())


def keys_after_compaction(world):
    world.log.clean(retained=10**6)
    return {key for key, _, _ in world.read("model")}


def listed_keys(world):
    return {b"manifest"}.union(*(blob.keys for blob in world.remote().manifest.blobs))


def test_a_calm_model_is_stored_seldom_and_a_taught_one_soon():
    world = World(learner=seed_learner(learn=False))
    world.start()
    for start in range(0, 500, 50):
        world.feed(as_samples(blobs(50, seed=start)[0], start))
        world.settle()
    assert world.model.number == 1
    world.clock.sleep(60)
    world.settle()
    assert (world.model.number, world.remote().learner().seen) == (2, 500)
    world.clock.sleep(600)
    world.settle()
    assert world.model.number == 2
    teach(world, "new")
    assert "new" in ids(world.remote().learner())


def test_only_the_kept_versions_outlive_compaction(world):
    world.remote().store.write(bytes(4000))  # as a leader leaves them that dies before its commit
    for number in range(10):
        teach(world, f"t{number}")
    versions = [version.number for version in world.remote().manifest.versions]
    assert (len(versions), versions[0], versions[-2:]) == (4, 1, [10, 11])
    assert keys_after_compaction(world) == listed_keys(world)
    before = fingerprint(world.model.learner)
    world.kill(world.leader)
    world.start()
    world.settle()
    assert fingerprint(world.model.learner) == before


def test_a_copied_topic_with_other_offsets_restores(world):
    teach(world, "new")
    world.stop(world.leader)
    partition = world.log.partitions[MODEL]
    partition.records[:] = [
        each._replace(offset=at) for at, each in enumerate(partition.records[3:])
    ]
    partition.end = len(partition.records)
    assert "new" in ids(world.remote().learner())


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ("chunk", "n.model is damaged: a chunk"),
        ("lost chunk", "n.model is damaged: a chunk"),
        ("manifest", "n.model is damaged"),
        ("lost manifest", "n.model is damaged"),
        ("newer", "n.model has the newer format 3"),
    ],
)
def test_a_damaged_or_newer_model_is_refused_and_left_alone(world, damage, message):
    chunk = world.remote().manifest.newest.blob.keys[1]
    world.stop(world.leader)
    key, value = {
        "chunk": (chunk, b"garbage"),
        "lost chunk": (chunk, None),
        "manifest": (b"manifest", b'{"format": 1, "versions": []}'),
        "lost manifest": (b"manifest", None),
        "newer": (b"manifest", b'{"format": 3}'),
    }[damage]
    world.write("n.model", [value], keys=[key])
    before = world.log.bounds([MODEL])
    with pytest.raises(ModelFormatError, match=message):
        world.start()
    assert world.log.bounds([MODEL]) == before


def test_a_compacted_topic_of_someone_else_is_left_alone():
    world = World()
    world.log.create("n.model", 1, {"cleanup.policy": "compact"})
    world.write("n.model", [b"weights"], keys=[b"theirs"])
    with pytest.raises(ModelFormatError, match="not a model's"):
        world.start()


def test_freeze_resume_and_threshold_reach_replicas_and_outlive_a_crash(world):
    assert world.order(Freeze()).is_done
    assert world.order(commands.Threshold(0.99, "b")).is_done
    world.kill(world.leader)
    world.start(), world.start()
    world.settle()
    for daemon in world.daemons:
        options = daemon.role.model.learner.options
        assert (options.learn, options.class_thresholds) == (False, {"b": 0.99})
    assert world.order(Resume()).is_done
    assert all(daemon.role.model.learner.options.learn for daemon in world.daemons)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (b"freeze", "JSON"),
        ({"command": "explode"}, "explode"),
        ({"command": "freeze", "class": "a"}, "unknown field"),
        (Freeze("z"), "there is no class 'z'"),
        (commands.Threshold(2), "from 0 to 1"),
        (Rollback(9), "the kept versions are 1"),
        (Rename("a", " "), "label"),
        (Forget(), "needs ids or a label"),
        (Forget([f"seed{row}" for row in range(30)]), "every true label"),
    ],
)
def test_a_bad_command_is_refused_once_and_changes_nothing(world, command, message):
    before = fingerprint(world.model.learner), world.model.learner.options
    outcome = world.order(command)
    assert not outcome.is_done
    assert message in outcome.message
    world.kill(world.leader)
    world.start()
    world.settle()
    assert (fingerprint(world.model.learner), world.model.learner.options) == before
    assert world.causes() == ["bad_command"]


def test_a_rename_stays_on_as_an_alias(world):
    assert world.order(Rename("a", "b")).is_done
    teach(world, "late", "a")
    assert sorted(world.model.learner.classes) == ["b", "c"]


@pytest.mark.parametrize("reteach", [True, False])
def test_a_rollback_drops_what_was_self_learned(world, reteach):
    world.feed(as_samples(blobs(1000)[0]))
    teach(world, "later")
    world.order(Freeze("b"))
    assert world.order(Rollback(1, reteach)).is_done
    world.kill(world.leader)
    world.start()
    world.settle()
    learner = world.model.learner
    assert ids(learner) == ids(seed_learner()) | ({"later"} if reteach else set())
    assert learner.options.frozen_classes == ("b",)


def test_what_is_forgotten_is_in_no_version_and_no_rollback_brings_it_back(world, monkeypatch):
    monkeypatch.setattr(store, "CHUNK_BYTES", 100_000)
    teach(world, "private-1")
    world.remote().store.write(world.model.learner.to_bytes(), store.IMPORT)  # never followed up
    world.write("n.feedback", [{"id": "private-2", "x": 1, "y": 1, "label": "a"}])
    assert any(b"private-1" in (value or b"") for _, value, _ in world.read("model"))
    assert world.order(Forget(["private-1", "private-2", "seed3"])).is_done
    assert keys_after_compaction(world) == listed_keys(world)
    assert not any(b"private-" in value for _, value, _ in world.read("model"))
    teach(world, "kept")
    assert world.order(Rollback(1)).is_done
    assert ids(world.model.learner) == ids(seed_learner()) - {"seed3"} | {"kept"}


def test_a_forgotten_class_is_in_no_version_under_any_name(world):
    world.order(Rename("a", "secret"))
    assert world.order(Forget(label="secret")).is_done
    remote = world.remote()
    assert [version.number for version in remote.manifest.versions] == [1, 2, 3]
    assert all(sorted(remote.learner(number).classes) == ["b", "c"] for number in (1, 2, 3))


def test_an_import_may_bring_other_features(world):
    other = Learner.from_seed(np.eye(3), ["p", "q", "r"])
    blob = world.remote().store.write(other.to_bytes(), store.IMPORT)
    assert world.order(Import(blob, "v2")).is_done
    world.write("in", [{"x": 0, "y": 0}, {"features": [0, 1, 0], "embedding_version": "v2"}])
    world.settle()
    assert [answer["label"] for answer in world.values("labels")] == ["q"]
    assert world.causes() == ["missing_feature"]
    assert keys_after_compaction(world) == listed_keys(world)
    junk = world.remote().store.write(json.dumps({}).encode(), store.IMPORT)
    assert not world.order(Import(junk)).is_done
    assert keys_after_compaction(world) == listed_keys(world)

"""What format 1 stored must keep opening. The files here are never written again.

Beside most lies a JSON file with later `rows` of its stream, their `truth`, and the labels that
their writer gave them: `classified` without learning, and `processed` with it. Today's learner
weighs the stored labels anew, so it need not agree on every row, but must be as accurate.
"""

import gzip
import json
from pathlib import Path

import msgspec
import numpy as np
import pytest

from cercano import Learner, snapshot
from cercano_connectors.daemon.control.commands import Rollback
from cercano_connectors.daemon.store.journal import JournalEntry
from cercano_connectors.daemon.store.manifest import Manifest
from cercano_connectors.daemon.store.versioning import read_stored
from cercano_connectors.kafka import Partition, WriteBatch
from tests.connectors.daemon.world import World, as_samples
from tests.engine.streams import clouds

FOLDER = Path(__file__).parent


def recorded(name):
    return json.loads((FOLDER / f"format-1-{name}.json").read_text())


def load(name):
    return Learner.load(FOLDER / f"format-1-{name}.cercano")


def anchor_ids(learner):
    held = learner.prototypes()
    return set(held.ids[held.anchor].tolist())


def assert_as_good(labels, former, truth):
    assert np.mean(np.equal(labels, former)) > 0.9
    assert np.mean(np.equal(labels, truth)) > np.mean(np.equal(former, truth)) - 0.01


@pytest.mark.parametrize("name", ["whitened", "categories", "cosine", "resting", "moving"])
def test_every_prototype_is_kept_as_it_was_stored(name):
    with snapshot.opened((FOLDER / f"format-1-{name}.cercano").read_bytes()) as state:
        stored = state["knowledge"]["prototypes"]
    for learner in (load(name), Learner.from_bytes(load(name).to_bytes())):
        held = learner.prototypes()
        assert held.ids.tolist() == stored["ids"]
        for column in ("vectors", "memberships", "anchor"):
            np.testing.assert_array_equal(getattr(held, column), stored[column])
        assert (learner.seen - held.ages).tolist() == stored["born"].tolist()
        assert learner.stats().admitted == state["tally"]["admitted"]


@pytest.mark.parametrize("name", ["whitened", "categories", "cosine"])
def test_a_model_answers_and_learns_as_well_as_it_did(name):
    learner, then = load(name), recorded(name)
    assert (learner.seen, len(anchor_ids(learner))) == (900, 70)
    assert_as_good(learner.classify(then["rows"]).labels, then["classified"], then["truth"])
    assert_as_good(learner.process(then["rows"]).labels, then["processed"], then["truth"])


@pytest.mark.parametrize("name", ["resting", "moving"])
def test_a_model_at_rest_or_under_drift_keeps_opening(name):
    learner = load(name)
    stream = clouds(3000, turn=5 if name == "moving" else 0)
    assert (learner.seen, learner.classes.tolist()) == (1510, [0, 1, 2])
    assert sum(learner.stats().anchors.values()) == 50
    assert np.mean(learner.process(stream.x[1510:]).labels == stream.y[1510:]) > 0.95


def test_a_model_keeps_its_space_columns_and_metric():
    assert load("whitened").space.name == "whitened"
    kinds = [column.kind for column in load("categories").columns.used]
    assert kinds == ["number", "number", "category", "boolean"]
    assert load("cosine").options.metric == "cosine"


def test_records_of_the_first_format_still_read():
    manifest, entry = (FOLDER / "format-1.jsonl").read_bytes().splitlines()
    assert read_stored(Manifest, manifest, "").version(2).blob.keys[0].endswith(b"/0")
    assert read_stored(JournalEntry, entry, "").spans == [("in", 0, 0, 50, 50)]


@pytest.fixture
def world():
    """The topics of a daemon that was killed after 600 samples, the last 200 in its journal."""
    packed = (FOLDER / "format-1-topics.msgpack.gz").read_bytes()
    stored, world = msgspec.msgpack.decode(gzip.decompress(packed)), World()
    for name, topic in stored["topics"].items():
        world.log.create(name, 1, topic["config"])
        held = world.log.partitions[Partition(name)]
        for offset, timestamp, key, value, headers in topic["records"]:
            held.end = offset  # transaction markers leave gaps
            world.clock.seconds = (timestamp + 0.5) / 1000
            headers = headers and list(map(tuple, headers))
            world.log.write(WriteBatch(Partition(name), [value], [key], [headers]))
        held.end = topic["end"]
    for group, topic, number, offset in stored["offsets"]:
        world.log.offsets[group, Partition(topic, number)] = offset
    world.clock.seconds = stored["seconds"]
    return world


def test_every_kept_version_opens(world):
    then, remote = recorded("topics"), world.remote()
    assert [version.number for version in remote.manifest.versions] == [1, 2, 3, 4, 5, 6]
    for version in then["versions"]:
        learner = remote.learner(version["number"])
        assert learner.seen == version["seen"]
        labels = learner.classify(np.array(then["rows"])).labels
        assert_as_good(labels, version["classified"], then["truth"])


def test_a_daemon_replays_the_journal_and_goes_on(world):
    then = recorded("topics")
    assert world.remote().learner().seen == 400
    world.start()
    world.settle()
    learner = world.model.learner
    assert (learner.seen, learner.options.class_thresholds) == (600, {"b": 0.8})
    assert {"s150", "s350", "s420"} <= anchor_ids(learner)
    world.feed(as_samples(np.array(then["rows"]), 600))
    world.settle()
    answers = world.values("labels")
    assert [answer["id"] for answer in answers] == [f"s{at}" for at in range(900)]
    assert_as_good([answer["label"] for answer in answers[600:]], then["processed"], then["truth"])


def test_a_daemon_rolls_back_to_a_kept_version(world):
    world.start()
    world.settle()
    assert world.order(Rollback(2)).is_done
    assert {"s150", "s350", "s420"} <= anchor_ids(world.model.learner)


def test_two_spellings_that_were_two_classes_stay_so_until_merged():
    learner, labels, rows = load("spellings"), [True, "true", 2.0, "2"], [[0], [9], [18], [27]]
    assert learner.classify(rows).labels.tolist() == labels
    assert learner.options.class_thresholds == {"2": 0.3}
    assert learner.teach(rows, labels).truth.tolist() == labels
    learner.rename("true", True)
    learner.rename(2.0, "2")
    assert learner.stats().anchors == {True: 4, "2": 4}

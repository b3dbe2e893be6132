"""Several instances on a stream whose classes move, against the same stream as a file."""

from functools import cache
from itertools import count

import numpy as np
import pytest

from cercano_connectors.kafka import Partition
from cercano_connectors.kafka.memory import MemoryReader
from tests.connectors.daemon.world import as_samples, blobs, outcomes, seed_learner, started

YEAR = 365 * 86_400
CALM, MOVING = 6000, 12_000


@cache
def stream():
    """It rests and then drifts. Also gives the accuracy of a file."""
    parts = blobs(CALM, seed=1), blobs(MOVING, drift=12)
    rows, labels = (np.concatenate(each) for each in zip(*parts, strict=True))
    assert np.mean(seed_learner().classify(rows).labels == labels) < 0.8
    of_file = np.mean(seed_learner().process(rows).labels == labels)
    assert of_file > 0.95
    return as_samples(rows), labels, of_file


def shortfall(world):
    _, labels, of_file = stream()
    world.wait(12)
    answers = [each for each in world.values("labels") if each["id"]]
    assert set(outcomes(world.log, "n", "in", world.clock).values()) == {1}
    assert len(answers) == len(labels)
    return of_file - np.mean([each["label"] == labels[int(each["id"][1:])] for each in answers])


def flow(world, rows_a_turn, at_turn=lambda turn: None):
    samples = stream()[0]
    for turn, start in enumerate(range(0, len(samples), rows_a_turn)):
        world.feed(samples[start : start + rows_a_turn], chunk=10)
        at_turn(turn)
        world.clock.sleep(0.1)
        world.step()


@pytest.mark.parametrize("instances", [1, 2, 3])
@pytest.mark.parametrize("rows_a_turn", [120, 1200, CALM + MOVING])
def test_at_any_rate_instances_follow_drift_as_a_file_does(instances, rows_a_turn):
    world = started(4, instances)
    flow(world, rows_a_turn)
    assert shortfall(world) < (0.005 if instances == 1 else 0.01)


@pytest.mark.parametrize("instances", [1, 2])
def test_a_burst_is_taken_in_order_though_the_client_knows_of_no_lag(instances, monkeypatch):
    """As a real client does when one partition comes first, and fills its poll."""
    world = started(4, instances)
    poll, turns = MemoryReader.poll, count()

    def one_input_at_a_time(reader, *arguments):
        paused, turn = reader._paused, next(turns) // 3 % 4
        reader.pause([*paused, *(Partition("in", each) for each in range(4) if each != turn)])
        batches = poll(reader, *arguments)
        reader.pause(paused)
        return batches

    monkeypatch.setattr(MemoryReader, "is_behind", lambda *_: False)
    monkeypatch.setattr(MemoryReader, "poll", one_input_at_a_time)
    flow(world, CALM + MOVING)
    assert shortfall(world) < 0.01


@pytest.mark.parametrize("victim", ["leader", "replica"])
def test_the_partitions_of_a_dead_instance_are_answered_with_the_model_of_their_time(victim):
    world = started(4, 3)

    def kill(turn):
        if turn in (45, 200, 350):
            world.settle()
            others = [each for each in world.daemons if each is not world.leader]
            world.daemons.remove(world.leader if victim == "leader" else others[0])
            world.start()

    flow(world, 40, kill)
    assert shortfall(world) < 0.01


@pytest.mark.parametrize("rows_a_turn", [120, CALM + MOVING])
@pytest.mark.parametrize("instances", [1, 2])
def test_one_producers_clock_does_not_matter(instances, rows_a_turn):
    world = started(4, instances)
    world.clock.seconds += YEAR
    for partition in range(2):
        world.write("in", [{"x": 0, "y": 0}] * 100, partition)
    world.clock.seconds -= YEAR
    flow(world, rows_a_turn)
    assert shortfall(world) < 0.01


def shares(world):
    return sorted(len(daemon.role.term.own) for daemon in world.daemons)


def test_the_partitions_are_shared_but_while_the_classes_move():
    world, samples = started(4, 2), stream()[0]
    for start in range(0, CALM, 200):
        world.feed(samples[start : start + 200])
        world.settle()
        assert shares(world) == [2, 2]
    assert world.model.learner.seen == CALM  # the leader hears of the replica's samples
    world.feed(samples[CALM:], chunk=10)
    world.settle()
    assert shares(world) == [0, 4]
    world.wait(70)
    assert shares(world) == [2, 2]
    assert shortfall(world) < 0.01


def test_a_replica_that_meets_a_backlog_first_answers_none_of_its_drift():
    world = started(4, 3)
    world.log.group_timeout = 1000
    world.feed(as_samples(blobs(60_000, drift=240)[0]), chunk=25)
    for replica in set(world.daemons) - {world.leader}:
        for _ in range(4):
            world.clock.sleep(0.1)
            replica.step()
    assert world.read("labels") == []


def test_true_labels_do_not_pass_for_drift():
    world = started(4, 2)
    rows, labels = blobs(600, seed=5)
    pairs = zip(as_samples(rows), labels[::-1], strict=True)
    world.teach(*(sample | {"label": label} for sample, label in pairs))
    assert shares(world) == [2, 2]

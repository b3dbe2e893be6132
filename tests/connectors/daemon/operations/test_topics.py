"""What operators do to topics, under a running daemon or between two runs."""

import json

import pytest

from cercano_connectors.daemon.control.commands import Forget, Freeze, Rollback
from cercano_connectors.daemon.provisioning import ESSENTIAL
from cercano_connectors.kafka import AccessError, Partition, PolicyError, WriteBatch
from cercano_connectors.monitoring import catalogue
from tests.connectors.daemon.world import World, as_samples, blobs, seed_learner, started

GOOD = {"x": 0, "y": 0}


def ids_answered(world):
    return sorted(int(answer["id"][1:]) for answer in world.values("labels"))


def send(world, first, count):
    world.feed(as_samples(blobs(count, seed=first)[0], first))


def label(identity, name="a", x=0.5):
    return {"id": identity, "x": x, "y": 0.5, "label": name}


@pytest.mark.parametrize("is_running", [True, False])
@pytest.mark.parametrize(("before", "after", "instances"), [(1, 1, 1), (3, 3, 2), (3, 2, 2)])
def test_an_input_that_is_made_again_is_read_from_its_start(is_running, before, after, instances):
    world = started(before, instances)
    send(world, 0, 1000)
    world.settle()
    for daemon in [] if is_running else list(world.daemons):
        world.stop(daemon)
    world.remake("in", after)
    send(world, 1000, 3000)
    while len(world.daemons) < instances:
        world.start(start="latest")
    world.wait(3)
    assert ids_answered(world) == list(range(4000))


def test_an_offset_committed_for_the_old_input_counts_for_nothing():
    world = started()
    send(world, 0, 100)
    world.settle()
    world.stop(world.leader)
    offsets = dict(world.log.offsets)
    world.remake("in")
    world.log.offsets = offsets  # a last transaction came after the deletion
    send(world, 100, 300)
    world.start()
    world.settle()
    assert ids_answered(world) == list(range(400))


def test_a_source_of_the_old_input_teaches_nothing_of_the_new():
    world = started()
    world.write("in", [GOOD | {"id": "old"}])
    world.settle()
    world.remake("in")
    world.write("in", [GOOD | {"id": "new"}, [GOOD, {}]])
    world.wait(3)
    old, new, array = world.values("labels")
    assert [each["source"] for each in (old, new, *array)] == [
        "0:0:0",
        "0:0:0:1",
        "0:1:0:1",
        "0:1:1:1",
    ]
    world.teach({"source": old["source"], "label": "b"})
    assert (world.causes(), world.model.learner.stats().taught) == (["source_gone"], 0)
    world.teach({"source": new["source"], "label": "c"})
    assert world.anchors["new"] == "c"


@pytest.mark.parametrize("start", [None, "earliest"])
@pytest.mark.parametrize("is_running", [True, False])
@pytest.mark.parametrize("suffix", sorted(ESSENTIAL.keys() - {"model", "labels"}))
def test_deleting_a_topic_of_the_daemon_moves_no_other_position(suffix, is_running, start):
    world = started(2, 2, start=start)
    send(world, 0, 200)
    world.teach(*map(label, ["t1", "t2", "t3"]))
    assert world.order(Freeze("b")).is_done
    for daemon in [] if is_running else list(world.daemons):
        world.stop(daemon)
    world.log.delete(f"n.{suffix}")
    while len(world.daemons) < 2:
        world.start()
    send(world, 200, 200)
    world.wait(3)
    world.teach(*map(label, ["t4", "t5", "t6", "t7"]))
    assert world.order(Forget(["t1"])).message.startswith("forgot 1 ")
    assert ids_answered(world) == list(range(400))
    assert {each for each in world.anchors if each[0] == "t"} == {f"t{n}" for n in range(2, 8)}


def test_a_new_control_topic_does_not_bring_back_an_old_outcome():
    world = started()
    assert world.order(Freeze()).is_done
    world.remake("n.control")
    identity = world.remote().send(Forget(["seed1"]))
    assert world.remote().outcome(identity, 1) is None
    world.wait(3)
    assert world.remote().outcome(identity, 1).message.startswith("forgot 1 ")


def test_a_rollback_says_when_true_labels_went_with_their_topic():
    world = started()
    world.teach(label("gone"))
    world.remake("n.feedback")
    world.teach(label("kept"))
    assert "deleted from the feedback topic" in world.order(Rollback(1)).message
    assert "kept" in world.anchors


def test_a_deleted_model_stops_the_daemon_and_only_a_new_start_takes_the_seed():
    world = started(1, 2)
    send(world, 0, 100)
    world.teach(label("t1"))
    world.log.delete("n.model")
    with pytest.raises(ValueError, match="the model has vanished"):
        world.wait(5)
    while world.daemons:
        world.daemons.pop().close()
    send(world, 100, 100)
    world.start()
    world.wait(3)
    assert (ids_answered(world), world.anchors["t1"]) == (list(range(200)), "a")


def test_topics_copied_to_another_cluster_keep_their_positions():
    world = started(2)
    send(world, 0, 200)
    world.teach({"x": 1, "y": 1, "label": "a"})
    world.stop(world.leader)
    for name, topic in world.log.topics.items():
        world.log.topics[name] = topic._replace(id=topic.id[::-1])
    send(world, 200, 200)
    world.start(), world.start()
    world.settle()
    assert (ids_answered(world), world.model.learner.stats().taught) == (list(range(400)), 1)


def test_start_moves_only_the_position_that_is_lost():
    world = started(2)
    send(world, 0, 100)
    world.settle()
    world.stop(world.leader)
    del world.log.offsets["n", Partition("in", 1)]
    send(world, 100, 100)
    with pytest.raises(ValueError, match="--start"):
        world.start().step()
    world.daemons.pop().close()
    world.start(start="latest")
    world.settle()
    assert ids_answered(world) == list(range(150))


@pytest.mark.parametrize("instances", [1, 3])
def test_a_partition_added_later_has_its_own_for_the_answers(instances):
    world = started(2, instances, start="latest")
    world.log.add_partitions("in", 5)
    send(world, 0, 250)
    world.wait(3)
    assert ids_answered(world) == list(range(250))
    held = [world.log.partitions[Partition("n.labels", each)].records for each in range(5)]
    assert [json.loads(records[0].value)["source"][0] for records in held] == list("01234")


def refuse(error):
    def refusing(*_):
        raise error("not allowed")

    return refusing


@pytest.mark.parametrize("config", [{}, {"retention.ms": "-1", "retention.bytes": "1000000"}])
def test_a_feedback_topic_that_would_expire_is_repaired_or_refused(config, monkeypatch):
    world = World()
    world.log.create("n.feedback", 1, config)
    with monkeypatch.context() as patch:
        patch.setattr(world.log, "configure", refuse(AccessError))
        with pytest.raises(ValueError, match=r"n\.feedback must have retention\.ms=-1"):
            world.start()
    world.start()
    assert ESSENTIAL["feedback"].items() <= world.log.settings("n.feedback").items()


@pytest.mark.parametrize(
    ("brokers", "setting", "replicas"),
    [(1, None, 1), (2, None, 2), (5, None, 3), (5, 4, 4), (3, 1, 1)],
)
def test_topics_get_three_replicas_where_there_are_three_brokers(brokers, setting, replicas):
    world = World(replication_factor=setting)
    world.log.brokers = brokers
    world.log.create("n.feedback", 1, {})
    world.start()
    assert {world.log.topics[f"n.{suffix}"].replicas for suffix in ESSENTIAL} == {replicas}


def test_a_lone_replica_that_cannot_be_repaired_is_refused(monkeypatch):
    world = started()
    world.log.brokers = 3
    monkeypatch.setattr(world.log, "replicate", refuse(PolicyError))
    with pytest.raises(ValueError, match=r"must have 3 replicas.*--replication-factor"):
        world.start()
    world.start(replication_factor=1)


def test_a_broker_may_hide_settings_or_be_slow_to_know_a_topic(monkeypatch):
    world, answers = World(), iter([None, None])
    monkeypatch.setattr(world.log, "settings", lambda _: next(answers, {}))
    world.start()
    send(world, 0, 10)
    world.settle()
    assert ids_answered(world) == list(range(10))


@pytest.mark.parametrize(
    "setting", [{"id_field": "serial"}, {"embedding_version": "2"}, {"metric": "cosine"}]
)
def test_of_two_first_starts_with_different_settings_the_second_is_refused(setting):
    world = World()
    first = world.start()
    world.learner = seed_learner(metric=setting.get("metric", "euclidean"))
    second = world.start(**setting)
    first.step()
    with pytest.raises(ValueError, match=f"has {next(iter(setting))} = "):
        second.step()


def test_a_first_start_that_comes_second_takes_the_stored_settings():
    world = World()
    first, _ = world.start(id_field="serial"), world.start()
    first.step()
    world.kill(first)
    world.write("in", [GOOD | {"serial": 7}])
    assert world.order(Freeze()).is_done
    assert (world.remote().manifest.intake.id_field, world.values("labels")[0]["id"]) == (
        "serial",
        7,
    )


def test_a_long_upstream_transaction_holds_up_only_what_is_in_it(monkeypatch, caplog):
    monkeypatch.setattr("cercano_connectors.kafka.memory.TRANSACTION_TIMEOUT", 900)
    world = started(2)
    role, upstream = world.leader.role, world.log.transactor("upstream")
    upstream.begin()
    upstream.send([WriteBatch(Partition("in", 0), [json.dumps(GOOD | {"id": "s1"}).encode()])])
    world.write("n.feedback", [{"source": "0:0:0", "label": "b"}])
    world.wait(3)
    world.write("in", [GOOD | {"id": "s0"}], 1)
    world.wait(120)
    readings = world.leader.instance.monitor.readings()
    assert (ids_answered(world), readings[catalogue.LAG]) == ([0], {("0",): 0, ("1",): 0})
    assert readings[catalogue.PROGRESS_AGE][()] < 5
    upstream.commit()
    world.wait(3)
    assert (ids_answered(world), world.anchors["s1"], world.causes()) == ([0, 1], "b", [])
    assert (world.leader.role, caplog.messages) == (role, [])
